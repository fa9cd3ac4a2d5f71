//! What is in a channel: each message where its time puts it, or for many channels together, a
//! count.

use crate::base::units::{counted, thousands};
use crate::data::DataType;
use crate::engine::curve::Curve;
use crate::engine::marks;
use crate::flink::graph::Exchange;
use crate::flink::network::{Channel, Payload, PriorityBarrier, RowMeta, StreamElement};
use crate::flink::runtime::Job;
use crate::protocol::{Anchor, CheckpointId, Font, Point, Shape, Subject};
use crate::sim::Time;

/// Between the centres of two things that queue in a channel.
const SPACING: f64 = 21.0;

fn about(subject: Subject, label: String, mark: Shape) -> Shape {
    Shape::Group {
        at: Point::default(),
        class: "",
        key: None,
        subject: Some(subject),
        label: Some(label),
        shapes: vec![mark],
    }
}

fn barrier(at: Point, id: CheckpointId, height: f64) -> Shape {
    about(
        Subject::Checkpoint(id),
        format!("checkpoint {id}"),
        marks::barrier(at, id, height),
    )
}

/// How far along its channel something is.
fn along(curve: &Curve, sent: Time, arrives: Time, now: Time) -> f64 {
    let share = if now >= arrives {
        1.0
    } else {
        (now - sent).ratio(arrives - sent)
    };
    share * curve.length() - SPACING / 2.0
}

/// The rows in all of `channels`, and the barrier that is furthest behind.
pub fn flow(channels: &[&Channel], curve: &Curve, bar_height: f64, now: Time) -> Vec<Shape> {
    let rows: u64 = channels
        .iter()
        .map(|channel| channel.rows_in_flight())
        .sum();
    let queued = channels
        .iter()
        .flat_map(|channel| &channel.sent)
        .filter_map(|message| match message.payload {
            Payload::Barrier(barrier) => Some((message.arrives, message.sent, barrier.id)),
            _ => None,
        });
    let express = channels
        .iter()
        .flat_map(|channel| &channel.express)
        .map(|it| (it.arrives, it.sent, it.barrier.id));
    let last = queued.chain(express).max().map(|(arrives, sent, id)| {
        barrier(
            curve.at(along(curve, sent, arrives, now).max(SPACING / 2.0)),
            id,
            bar_height,
        )
    });
    let count = Font::SmallStrong.at(
        curve.at(curve.length() / 2.0).plus(0.0, 4.0),
        Anchor::Middle,
        "",
        counted(rows, "row"),
    );
    (rows > 0)
        .then(|| [curve.shape(3.0, "current"), count])
        .into_iter()
        .flatten()
        .chain(last)
        .collect()
}

/// Each message is as far along as its time allows, but only an unaligned barrier passes the one
/// ahead of it.
pub fn contents(
    job: &Job,
    channel: &Channel,
    blocked_at: Option<CheckpointId>,
    curve: &Curve,
    bar_height: f64,
    now: Time,
) -> Vec<Shape> {
    let (mut shapes, mut limit) = (Vec::new(), curve.length() - SPACING / 2.0);
    if let Some(id) = blocked_at {
        shapes.push(barrier(curve.at(limit), id, bar_height));
        limit -= SPACING;
    }
    // What does not fit, or waits for credit, is counted at the channel's mouth, on either side of
    // a barrier.
    let is_crowded =
        !channel.backlog.is_empty() || channel.sent.len() as f64 * SPACING > curve.length();
    let has_barrier = is_crowded && channel.rows_before_barrier().is_some();
    let mouth = if is_crowded {
        SPACING * if has_barrier { 3.9 } else { 2.0 }
    } else {
        -SPACING / 2.0
    };
    for message in &channel.sent {
        let distance = along(curve, message.sent, message.arrives, now).min(limit);
        if distance < mouth {
            break;
        }
        limit = distance - SPACING - if message.payload.rows() > 1 { 8.0 } else { 0.0 };

        shapes.push(mark(
            job,
            channel,
            &message.payload,
            curve.at(distance),
            bar_height,
        ));
    }
    let unseen: Vec<&Payload> = channel
        .unread()
        .map(|(it, _)| it)
        .skip(shapes.len() - usize::from(blocked_at.is_some()))
        .filter(|_| is_crowded)
        .collect();
    let count = |distance: f64, payloads: &[&Payload]| {
        let rows: u64 = payloads.iter().map(|payload| payload.rows() as u64).sum();
        let text = if rows < 1000 {
            format!("+{rows}")
        } else {
            format!("+{}k", thousands(rows / 1000))
        };
        (rows > 0).then(|| {
            Font::SmallStrong.at(
                curve.at(distance).plus(0.0, 4.0),
                Anchor::Middle,
                "trouble toned",
                text,
            )
        })
    };
    match unseen.iter().enumerate().find_map(|(at, it)| {
        if let Payload::Barrier(it) = it {
            Some((at, it.id))
        } else {
            None
        }
    }) {
        Some((at, id)) => {
            let hidden = [
                count(15.0, &unseen[at..]),
                Some(barrier(curve.at(37.0), id, bar_height)),
                count(59.0, &unseen[..at]),
            ];
            shapes.extend(hidden.into_iter().flatten());
        }
        None => shapes.extend(count(16.0, &unseen)),
    }
    let express = |it: &PriorityBarrier| {
        marks::express_barrier(
            curve.at(along(curve, it.sent, it.arrives, now).max(0.0)),
            it.barrier.id,
            bar_height,
        )
    };
    shapes.extend(channel.express.iter().map(express));
    shapes
}

fn mark(job: &Job, channel: &Channel, payload: &Payload, at: Point, bar_height: f64) -> Shape {
    let elements = match payload {
        Payload::Barrier(it) => return barrier(at, it.id, bar_height),
        Payload::Cancel(_) => return marks::cancel_marker(at, bar_height),
        Payload::Switch => return marks::switch(at, bar_height),
        Payload::End | Payload::Closed => return marks::full_stop(at),
        Payload::Buffer(_) if payload.rows() > 1 => return marks::bundle(at, payload.rows()),
        Payload::Buffer(elements) => elements,
    };
    let Some(changes) = elements.iter().find_map(StreamElement::rows) else {
        let is_status = matches!(elements[..], [StreamElement::Idle(_)]);
        return if is_status {
            marks::pause(at)
        } else {
            marks::diamond(at)
        };
    };
    // A row on its way to a keyed operator is lettered by its key, and any other by its first
    // string.
    let is_keyed = matches!(&job.blueprint.graph.edge(channel.edge).exchange, Exchange::Hash(key) | Exchange::Spread(key) if !key.is_empty());
    let column = changes
        .rows
        .columns()
        .iter()
        .find(|column| is_keyed || column.data_type() == DataType::String);
    let key = column.and_then(|column| {
        job.blueprint
            .dialect
            .print(column.get(0), column.data_type())
    });
    let goes_by_time = job
        .blueprint
        .graph
        .clock(job.blueprint.graph.edge(channel.edge).to)
        .is_some();
    let dot = match (key, changes.meta[0]) {
        (
            None,
            RowMeta {
                time: Some(time),
                kind,
                ..
            },
        ) if goes_by_time => marks::timed_dot(at, time, !kind.adds()),
        (key, meta) => marks::dot(at, &key.unwrap_or_default(), !meta.kind.adds()),
    };
    let dot = marks::replayed(at, dot, changes.meta[0].is_replay);
    match changes.meta[0]
        .origin
        .filter(|row| job.blueprint.is_followed(Some(*row)))
    {
        Some(row) => about(Subject::Row(row), job.blueprint.row_name(row), dot),
        None => dot,
    }
}
