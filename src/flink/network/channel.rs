//! A FIFO channel from one task to another, with credit-based flow control.
//!
//! A credit is room for one buffer at the receiver. A buffer without a credit waits at the sender,
//! and a sender with a waiting buffer stops reading. That is all there is to backpressure.

use std::collections::VecDeque;
use std::rc::Rc;

use super::element::{Changes, StreamElement};
use crate::flink::checkpoint::Barrier;
use crate::flink::graph::EdgeId;
use crate::flink::runtime::{Slowdown, TaskId};
use crate::protocol::CheckpointId;
use crate::sim::{Duration, Time};

#[derive(Clone, Debug)]
pub enum Payload {
    /// Watermarks keep their places between the rows, so the size of a buffer never changes which
    /// rows are late.
    Buffer(Rc<[StreamElement]>),
    Barrier(Barrier),
    /// In place of the barrier of a checkpoint that has been given up.
    Cancel(CheckpointId),
    /// The rows behind it are routed by new owners of some key groups.
    Switch,
    /// No more rows will come. Barriers still can.
    End,
    /// The sender has exited.
    Closed,
}

impl Payload {
    fn needs_credit(&self) -> bool {
        matches!(self, Payload::Buffer(_))
    }

    pub fn changes(&self) -> impl Iterator<Item = &Changes> {
        let elements: &[StreamElement] = if let Payload::Buffer(elements) = self {
            elements
        } else {
            &[]
        };
        elements.iter().filter_map(StreamElement::rows)
    }

    pub fn rows(&self) -> usize {
        self.changes().map(Changes::len).sum()
    }
}

#[derive(Clone, Debug)]
pub struct ChannelMessage {
    pub payload: Payload,
    /// When its sender was done with it. It is sent once there is credit.
    pub written: Time,
    pub sent: Time,
    pub arrives: Time,
}

/// An unaligned barrier. It leaves ahead of what waits for credit, and is read ahead of what has
/// arrived.
#[derive(Clone, Debug)]
pub struct PriorityBarrier {
    pub barrier: Barrier,
    pub written: Time,
    pub sent: Time,
    pub arrives: Time,
    /// How many messages had been written before it.
    follows: u64,
}

#[derive(Clone)]
pub struct Channel {
    pub edge: EdgeId,
    pub from: TaskId,
    pub to: TaskId,
    pub latency: Duration,
    /// Whether both its ends are on one core.
    pub is_local: bool,
    pub drag: Slowdown,
    credits: u32,
    /// Waiting at the sender, each with the time at which it was written.
    pub backlog: VecDeque<(Payload, Time)>,
    /// On the way, or arrived and not yet read.
    pub sent: VecDeque<ChannelMessage>,
    pub express: VecDeque<PriorityBarrier>,
    /// When the latest message left and arrives. The wire itself keeps order, also for a barrier
    /// that overtakes.
    latest: (Time, Time),
    messages_read: u64,
    pub rows_written: u64,
    pub rows_read: u64,
}

impl Channel {
    pub fn rows_in_flight(&self) -> u64 {
        self.rows_written - self.rows_read
    }
    pub fn new(edge: EdgeId, from: TaskId, to: TaskId, latency: Duration, credits: u32) -> Channel {
        let (backlog, sent, express, latest, messages_read, rows_written, rows_read) =
            Default::default();
        let drag = Slowdown::NONE;
        Channel {
            edge,
            from,
            to,
            latency,
            is_local: false,
            drag,
            credits,
            backlog,
            sent,
            express,
            latest,
            messages_read,
            rows_written,
            rows_read,
        }
    }

    pub fn local(self) -> Channel {
        Channel {
            is_local: true,
            latency: Duration::ZERO,
            ..self
        }
    }

    pub fn write(&mut self, payload: Payload, now: Time) {
        self.rows_written += payload.rows() as u64;
        self.backlog.push_back((payload, now));
    }

    /// When something that is put on the wire at `now` leaves, and when it arrives.
    fn crossing(&mut self, now: Time) -> (Time, Time) {
        let sent = self.latest.0.max(now);
        self.latest = (
            sent,
            self.latest.1.max(sent + self.drag.stretch(self.latency)),
        );
        self.latest
    }

    /// Sends what there is credit for. Gives the time at which it arrives, if anything was sent.
    pub fn flush(&mut self, now: Time) -> Option<Time> {
        let mut arrival = None;
        while let Some((payload, written)) = self
            .backlog
            .pop_front_if(|(next, _)| self.credits > 0 || !next.needs_credit())
        {
            let (sent, arrives) = self.crossing(now);
            self.credits -= u32::from(payload.needs_credit());
            self.sent.push_back(ChannelMessage {
                payload,
                written,
                sent,
                arrives: *arrival.insert(arrives),
            });
        }
        arrival
    }

    /// Lets the barrier of a checkpoint overtake, if it is in the channel. Gives the time at which
    /// it arrives.
    pub fn hurry(&mut self, id: CheckpointId, now: Time) -> Option<Time> {
        let is_it = |(place, payload): (usize, &Payload)| match payload {
            Payload::Barrier(barrier) if barrier.id == id => Some((place, *barrier)),
            _ => None,
        };
        let (place, barrier) = self.payloads().enumerate().find_map(is_it)?;
        let (written, (sent, arrives)) = match self.sent.remove(place) {
            Some(message) => (message.written, (message.sent, message.arrives)),
            None => self
                .backlog
                .remove(place - self.sent.len())
                .map(|(_, written)| (written, self.crossing(now.max(written))))?,
        };
        self.express.push_back(PriorityBarrier {
            barrier,
            written,
            sent,
            arrives,
            follows: self.messages_read + place as u64,
        });
        Some(arrives.max(now))
    }

    /// Takes an unaligned barrier that has arrived, and gives the unread rows that were written
    /// before it.
    pub fn receive_express(&mut self, now: Time) -> Option<(PriorityBarrier, Vec<Changes>)> {
        let express = self
            .express
            .pop_front_if(|next| next.arrives <= now && self.drag != Slowdown::Stalled)?;
        let overtaken = self
            .payloads()
            .take(express.follows.saturating_sub(self.messages_read) as usize);
        Some((
            express,
            overtaken.flat_map(Payload::changes).cloned().collect(),
        ))
    }

    pub fn credits(&self) -> u32 {
        self.credits
    }

    /// When the next message arrived, if it has.
    pub fn ready_since(&self, now: Time) -> Option<Time> {
        self.sent
            .front()
            .map(|message| message.arrives)
            .filter(|arrived| *arrived <= now && self.drag != Slowdown::Stalled)
    }

    /// Takes the next message, which returns its credit.
    pub fn receive(&mut self) -> Option<ChannelMessage> {
        let message = self.sent.pop_front()?;
        self.credits += u32::from(message.payload.needs_credit());
        self.messages_read += 1;
        self.rows_read += message.payload.rows() as u64;
        Some(message)
    }

    /// All that has not been read, in order, with the time at which each was written.
    pub fn unread(&self) -> impl Iterator<Item = (&Payload, Time)> {
        let waiting = self
            .backlog
            .iter()
            .map(|(payload, written)| (payload, *written));
        self.sent
            .iter()
            .map(|message| (&message.payload, message.written))
            .chain(waiting)
    }

    fn payloads(&self) -> impl Iterator<Item = &Payload> {
        self.unread().map(|(payload, _)| payload)
    }

    /// Whether the sender's end of data is still queued. The receiver reads it only after all the
    /// rows before it.
    pub fn holds_end(&self) -> bool {
        self.payloads()
            .any(|payload| matches!(payload, Payload::End))
    }

    pub fn rows_arrived(&self, now: Time) -> usize {
        self.sent
            .iter()
            .filter(|message| message.arrives <= now)
            .map(|message| message.payload.rows())
            .sum()
    }

    /// The rows that have to be read before the first barrier can be. `None` if no barrier is in
    /// the channel.
    pub fn rows_before_barrier(&self) -> Option<usize> {
        let position = self
            .payloads()
            .position(|payload| matches!(payload, Payload::Barrier(_)))?;
        Some(self.payloads().take(position).map(Payload::rows).sum())
    }
}

/// Cuts one channel's elements into buffers of at most `rows_max` rows.
pub fn into_buffers(elements: Vec<StreamElement>, rows_max: usize) -> Vec<Payload> {
    let (mut buffers, mut open, mut room) = (Vec::new(), Vec::new(), rows_max);
    for element in elements {
        let StreamElement::Rows(changes) = element else {
            open.push(element);
            continue;
        };
        let mut start = 0;
        while start < changes.len() {
            let end = changes.len().min(start + room);
            open.push(StreamElement::Rows(changes.slice(start..end)));
            (room, start) = (room - (end - start), end);
            if room == 0 {
                buffers.push(Payload::Buffer(std::mem::take(&mut open).into()));
                room = rows_max;
            }
        }
    }
    buffers.extend((!open.is_empty()).then(|| Payload::Buffer(open.into())));
    buffers
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Batch;
    use crate::flink::checkpoint::Protocol;
    use crate::flink::network::element::{Lane, RowMeta};

    /// One credit, and two rows before a barrier and one behind it.
    fn crowded() -> Channel {
        let row = Changes {
            rows: Batch::unit(),
            meta: vec![RowMeta::insert(None, Lane::Partition(0))],
        };
        let buffer = || Payload::Buffer([StreamElement::Rows(row.clone())].into());
        let barrier = Barrier {
            id: CheckpointId(1),
            protocol: Protocol::Aligned,
            triggered: Time::START,
        };
        let mut channel = Channel::new(EdgeId(0), TaskId(0), TaskId(1), Duration::millis(10), 1);
        [buffer(), buffer(), Payload::Barrier(barrier), buffer()]
            .into_iter()
            .for_each(|it| channel.write(it, Time::START));
        assert_eq!(channel.flush(Time::START), Some(Time::from_millis(10)));
        channel
    }

    #[test]
    fn a_buffer_waits_for_credit_and_a_barrier_waits_behind_it() {
        let mut channel = crowded();
        assert_eq!((channel.sent.len(), channel.backlog.len()), (1, 3));
        assert_eq!(channel.flush(Time::from_millis(15)), None);

        channel.receive();
        assert_eq!(
            channel.flush(Time::from_millis(20)),
            Some(Time::from_millis(30))
        );
        assert_eq!((channel.sent.len(), channel.backlog.len()), (2, 1));
    }

    #[test]
    fn a_hurried_barrier_needs_no_credit_and_overtakes_only_what_is_unread_before_it() {
        for (read, overtaken) in [(0, 2), (1, 1)] {
            let mut channel = crowded();
            assert_eq!(
                channel.hurry(CheckpointId(1), Time::from_millis(5)),
                Some(Time::from_millis(15))
            );
            assert!(channel.receive_express(Time::from_millis(14)).is_none());
            (0..read).for_each(|_| drop(channel.receive()));
            assert_eq!(
                channel
                    .receive_express(Time::from_millis(15))
                    .unwrap()
                    .1
                    .len(),
                overtaken
            );
        }
    }
}
