//! What is in a channel, drawn on its band.
//!
//! Each message is as far along as its time on the wire allows, but never passes the one ahead of
//! it. So messages that have arrived and are not read yet line up at the receiver, and backpressure
//! is a queue that grows towards the sender. Only an unaligned barrier is drawn outside that queue.

use crate::base::units::{counted, thousands};
use crate::data::DataType;
use crate::engine::curve::Curve;
use crate::engine::marks;
use crate::flink::graph::{Exchange, JobEdge, JobPlan};
use crate::flink::network::{Changes, Channel, Payload, StreamElement};
use crate::flink::view::names::Names;
use crate::flink::view::shapes::selectable;
use crate::protocol::{Anchor, CheckpointId, Font, Point, Shape, Subject};
use crate::sim::Time;

/// Between the centres of two messages that queue.
const SPACING: f64 = 21.0;
/// A buffer of several rows is this much wider than a single row.
const BUFFER_EXTRA_WIDTH: f64 = 8.0;

/// What does not fit on a band is counted at the sender's end. These are distances from that end.
const OVERFLOW_COUNT: f64 = 16.0;
const OVERFLOW_END: f64 = SPACING * 2.0;
/// The same, where a barrier divides the count in two.
const COUNT_BEHIND_BARRIER: f64 = 15.0;
const OVERFLOW_BARRIER: f64 = 37.0;
const COUNT_AHEAD_OF_BARRIER: f64 = 59.0;
const DIVIDED_OVERFLOW_END: f64 = SPACING * 3.9;

/// A band on which messages are drawn, at one moment.
pub(super) struct ChannelTrack<'a> {
    pub curve: &'a Curve,
    pub barrier_height: f64,
    pub now: Time,
}

impl ChannelTrack<'_> {
    /// For many channels on one band: the number of their rows, and the barrier that arrives last.
    pub fn summary(&self, channels: &[&Channel]) -> Vec<Shape> {
        let mut shapes = Vec::new();
        let rows: u64 = channels
            .iter()
            .map(|channel| channel.rows_in_flight())
            .sum();
        if rows > 0 {
            shapes.push(self.curve.shape(3.0, "current"));
            shapes.push(self.text(self.curve.length() / 2.0, "", counted(rows, "row")));
        }

        let mut last = None;
        for channel in channels {
            for message in channel.sent() {
                if let Payload::Barrier(barrier) = message.payload {
                    last = last.max(Some((message.arrives, message.sent, barrier.id)));
                }
            }
            for priority in channel.priority_barriers() {
                last = last.max(Some((priority.arrives, priority.sent, priority.barrier.id)));
            }
        }
        if let Some((arrives, sent, id)) = last {
            shapes.push(self.barrier(self.distance(sent, arrives).max(SPACING / 2.0), id));
        }
        shapes
    }

    /// Every message of one channel. The barrier that it is `blocked_by` has been read, but is
    /// still drawn at the receiver, with the queue behind it.
    pub fn contents(
        &self,
        plan: &JobPlan,
        channel: &Channel,
        blocked_by: Option<CheckpointId>,
    ) -> Vec<Shape> {
        let mut shapes = Vec::new();
        let mut furthest = self.curve.length() - SPACING / 2.0;
        if let Some(id) = blocked_by {
            shapes.push(self.barrier(furthest, id));
            furthest -= SPACING;
        }

        let overflows = !channel.backlog().is_empty()
            || channel.sent().len() as f64 * SPACING > self.curve.length();
        let nearest = if !overflows {
            -SPACING / 2.0
        } else if channel.rows_before_barrier().is_some() {
            DIVIDED_OVERFLOW_END
        } else {
            OVERFLOW_END
        };

        let mut drawn = 0;
        for message in channel.sent() {
            let distance = self.distance(message.sent, message.arrives).min(furthest);
            if distance < nearest {
                break;
            }
            shapes.push(self.message(plan, channel, &message.payload, distance));
            drawn += 1;
            furthest = distance - SPACING;
            if message.payload.rows() > 1 {
                furthest -= BUFFER_EXTRA_WIDTH;
            }
        }
        if overflows {
            let hidden: Vec<&Payload> = channel.payloads().skip(drawn).collect();
            shapes.extend(self.overflow(&hidden));
        }

        for priority in channel.priority_barriers() {
            let at = self
                .curve
                .at(self.distance(priority.sent, priority.arrives).max(0.0));
            shapes.push(marks::priority_barrier(
                at,
                priority.barrier.id,
                self.barrier_height,
            ));
        }
        shapes
    }

    /// How far along the band a message is, if nothing is in its way.
    fn distance(&self, sent: Time, arrives: Time) -> f64 {
        let share = if self.now >= arrives {
            1.0
        } else {
            (self.now - sent).ratio(arrives - sent)
        };
        share * self.curve.length() - SPACING / 2.0
    }

    /// Counts the rows that are not drawn, on either side of the first barrier among them.
    fn overflow(&self, hidden: &[&Payload]) -> Vec<Shape> {
        let mut shapes = Vec::new();
        for (position, payload) in hidden.iter().enumerate() {
            if let Payload::Barrier(barrier) = payload {
                let (ahead, behind) = hidden.split_at(position);
                shapes.extend(self.row_count(COUNT_BEHIND_BARRIER, behind));
                shapes.push(self.barrier(OVERFLOW_BARRIER, barrier.id));
                shapes.extend(self.row_count(COUNT_AHEAD_OF_BARRIER, ahead));
                return shapes;
            }
        }
        shapes.extend(self.row_count(OVERFLOW_COUNT, hidden));
        shapes
    }

    fn row_count(&self, distance: f64, payloads: &[&Payload]) -> Option<Shape> {
        let rows: u64 = payloads.iter().map(|payload| payload.rows() as u64).sum();
        let text = match rows {
            0 => return None,
            1..1000 => format!("+{rows}"),
            _ => format!("+{}k", thousands(rows / 1000)),
        };
        Some(self.text(distance, "trouble toned", text))
    }

    fn text(&self, distance: f64, class: &'static str, text: String) -> Shape {
        Font::SmallStrong.at(
            self.curve.at(distance).plus(0.0, 4.0),
            Anchor::Middle,
            class,
            text,
        )
    }

    fn barrier(&self, distance: f64, id: CheckpointId) -> Shape {
        let mark = marks::barrier(self.curve.at(distance), id, self.barrier_height);
        selectable(
            Point::default(),
            Subject::Checkpoint(id),
            format!("checkpoint {id}"),
            vec![mark],
        )
    }

    fn message(
        &self,
        plan: &JobPlan,
        channel: &Channel,
        payload: &Payload,
        distance: f64,
    ) -> Shape {
        let at = self.curve.at(distance);
        match payload {
            Payload::Barrier(barrier) => self.barrier(distance, barrier.id),
            Payload::Cancel(_) => marks::cancel_marker(at, self.barrier_height),
            Payload::Marker => marks::routing_switch(at, self.barrier_height),
            Payload::EndOfData | Payload::EndOfPartition => marks::end_of_input(at),
            Payload::Buffer(_) if payload.rows() > 1 => marks::bundle(at, payload.rows()),
            Payload::Buffer(elements) => match payload.changes().next() {
                Some(changes) => row_dot(plan, plan.graph.edge(channel.edge()), changes, at),
                None if matches!(elements[..], [StreamElement::Idle(_)]) => {
                    marks::watermark_status(at)
                }
                None => marks::watermark(at),
            },
        }
    }
}

/// The dot of a single row, which is hollow for a retraction.
fn row_dot(plan: &JobPlan, edge: &JobEdge, changes: &Changes, at: Point) -> Shape {
    let meta = changes.meta[0];
    let is_retraction = !meta.kind.is_accumulate();
    let receiver_has_clock = plan.graph.clock(edge.to).is_some();
    let dot = match (row_letters(plan, edge, changes), meta.time) {
        (None, Some(time)) if receiver_has_clock => marks::timed_dot(at, time.0, is_retraction),
        (letters, _) => marks::dot(at, &letters.unwrap_or_default(), is_retraction),
    };
    let dot = marks::replayed(at, dot, meta.is_replay);
    match meta.origin {
        Some(row) if plan.is_followed(meta.origin) => selectable(
            Point::default(),
            Subject::Row(row),
            Names(plan).row_name(row),
            vec![dot],
        ),
        _ => dot,
    }
}

/// A row on its way to a keyed operator is lettered by its key, and any other by its first string.
fn row_letters(plan: &JobPlan, edge: &JobEdge, changes: &Changes) -> Option<String> {
    let is_keyed =
        matches!(&edge.exchange, Exchange::Hash(key) | Exchange::Custom(key) if !key.is_empty());
    let mut columns = changes.rows.columns().iter();
    let column = columns.find(|column| is_keyed || column.data_type() == DataType::String)?;
    plan.dialect.print(column.get(0), column.data_type())
}
