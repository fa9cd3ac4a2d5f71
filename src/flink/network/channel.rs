//! One FIFO channel from a task to another: a `ResultSubpartition` and its `InputChannel` in Flink.
//!
//! A message is *written* to the sender's backlog, *sent* when there is credit, *arrives* after the
//! latency, and is *read* when the receiver gets to it. Only the barrier of an unaligned checkpoint
//! ever leaves that order.

use std::collections::VecDeque;

use super::element::Changes;
use super::payload::Payload;
use crate::flink::checkpoint::Barrier;
use crate::flink::graph::EdgeId;
use crate::flink::slowdown::Slowdown;
use crate::protocol::{CheckpointId, Subtask};
use crate::sim::{Duration, Time};

/// A task, by its position in the execution graph. A rescale numbers the tasks anew, so whatever
/// has to outlast one uses a [`Subtask`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TaskId(pub usize);

/// The task at one end of a channel.
#[derive(Clone, Copy, Debug)]
pub struct ChannelEnd {
    pub task: TaskId,
    pub subtask: Subtask,
}

/// A message that has been sent.
#[derive(Clone, Debug)]
pub struct ChannelMessage {
    pub payload: Payload,
    pub written: Time,
    pub sent: Time,
    pub arrives: Time,
}

/// An unaligned barrier, which Flink sends as a *priority event*. It leaves ahead of what waits for
/// credit, and is read ahead of what has arrived.
#[derive(Clone, Debug)]
pub struct PriorityBarrier {
    pub barrier: Barrier,
    pub written: Time,
    pub sent: Time,
    pub arrives: Time,
    /// How many messages had been written to the channel before it.
    messages_before: u64,
}

/// The link under a channel. It keeps order by itself, also for a barrier that overtakes.
#[derive(Clone)]
struct Wire {
    latency: Duration,
    slowdown: Slowdown,
    latest_sent: Time,
    latest_arrival: Time,
}

impl Wire {
    /// Puts a message on the wire no earlier than `now`. Returns when it leaves, and when it
    /// arrives.
    fn transmit(&mut self, now: Time) -> (Time, Time) {
        self.latest_sent = self.latest_sent.max(now);
        let arrives = self.latest_sent + self.slowdown.stretch(self.latency);
        self.latest_arrival = self.latest_arrival.max(arrives);
        (self.latest_sent, self.latest_arrival)
    }

    fn has_delivered(&self, arrives: Time, now: Time) -> bool {
        arrives <= now && self.slowdown != Slowdown::Stalled
    }
}

#[derive(Clone)]
pub struct Channel {
    edge: EdgeId,
    sender: ChannelEnd,
    receiver: ChannelEnd,
    wire: Wire,
    /// Whether both ends share a core, so that rows do not cross the network.
    is_local: bool,
    /// Whether its receiver takes unaligned barriers.
    allows_overtaking: bool,
    has_sender_exited: bool,
    credits: u32,
    /// Waiting at the sender, each with the time at which it was written.
    backlog: VecDeque<(Payload, Time)>,
    /// On the wire, or arrived and not yet read.
    sent: VecDeque<ChannelMessage>,
    priority: VecDeque<PriorityBarrier>,
    messages_read: u64,
    rows_written: u64,
    rows_read: u64,
}

/// Sending and receiving.
impl Channel {
    pub fn new(
        edge: EdgeId,
        sender: ChannelEnd,
        receiver: ChannelEnd,
        latency: Duration,
        credits: u32,
    ) -> Channel {
        let wire = Wire {
            latency,
            slowdown: Slowdown::NONE,
            latest_sent: Time::START,
            latest_arrival: Time::START,
        };
        Channel {
            edge,
            sender,
            receiver,
            wire,
            is_local: false,
            allows_overtaking: true,
            has_sender_exited: false,
            credits,
            backlog: VecDeque::new(),
            sent: VecDeque::new(),
            priority: VecDeque::new(),
            messages_read: 0,
            rows_written: 0,
            rows_read: 0,
        }
    }

    pub fn make_local(&mut self) {
        self.is_local = true;
        self.wire.latency = Duration::ZERO;
    }

    pub fn forbid_overtaking(&mut self) {
        self.allows_overtaking = false;
    }

    pub(super) fn write(&mut self, payload: Payload, now: Time) {
        self.rows_written += payload.rows() as u64;
        self.backlog.push_back((payload, now));
    }

    /// Sends what there is credit for. Returns when it arrives, if anything was sent.
    pub(super) fn flush(&mut self, now: Time) -> Option<Time> {
        let mut arrival = None;
        while let Some((payload, written)) = self
            .backlog
            .pop_front_if(|(next, _)| self.credits > 0 || !next.needs_credit())
        {
            let (sent, arrives) = self.wire.transmit(now);
            self.credits -= u32::from(payload.needs_credit());
            self.sent.push_back(ChannelMessage {
                payload,
                written,
                sent,
                arrives,
            });
            arrival = Some(arrives);
        }
        arrival
    }

    /// When the next message arrived, if it has.
    pub fn ready_since(&self, now: Time) -> Option<Time> {
        let arrives = self.sent.front()?.arrives;
        self.wire.has_delivered(arrives, now).then_some(arrives)
    }

    /// Takes the next message, which returns its credit to the sender.
    pub(super) fn receive(&mut self) -> Option<ChannelMessage> {
        let message = self.sent.pop_front()?;
        self.credits += u32::from(message.payload.needs_credit());
        self.messages_read += 1;
        self.rows_read += message.payload.rows() as u64;
        Some(message)
    }

    /// Turns the barrier of a checkpoint into a priority barrier, if it is in the channel and the
    /// receiver allows that. Returns when the receiver can read it.
    pub(super) fn overtake(&mut self, id: CheckpointId, now: Time) -> Option<Time> {
        if !self.allows_overtaking {
            return None;
        }
        let (position, barrier) = self
            .payloads()
            .enumerate()
            .find_map(|(position, payload)| match payload {
                Payload::Barrier(barrier) if barrier.id == id => Some((position, *barrier)),
                _ => None,
            })?;
        let messages_before = self.messages_read + position as u64;
        let priority = match self.sent.remove(position) {
            Some(ChannelMessage {
                written,
                sent,
                arrives,
                ..
            }) => PriorityBarrier {
                barrier,
                written,
                sent,
                arrives,
                messages_before,
            },
            None => {
                let (_, written) = self.backlog.remove(position - self.sent.len())?;
                let (sent, arrives) = self.wire.transmit(now.max(written));
                PriorityBarrier {
                    barrier,
                    written,
                    sent,
                    arrives,
                    messages_before,
                }
            }
        };
        let readable = priority.arrives.max(now);
        self.priority.push_back(priority);
        Some(readable)
    }

    /// Takes a priority barrier that has arrived, with a copy of the rows that it has overtaken.
    /// Those stay in the channel, to be read as usual.
    pub(super) fn receive_priority(
        &mut self,
        now: Time,
    ) -> Option<(PriorityBarrier, Vec<Changes>)> {
        let priority = self
            .priority
            .pop_front_if(|next| self.wire.has_delivered(next.arrives, now))?;
        let overtaken = priority.messages_before.saturating_sub(self.messages_read) as usize;
        let rows = self.payloads().take(overtaken).flat_map(Payload::changes);
        Some((priority, rows.cloned().collect()))
    }

    pub(super) fn set_slowdown(&mut self, slowdown: Slowdown) {
        self.wire.slowdown = slowdown;
    }

    pub(super) fn note_sender_exited(&mut self) {
        self.has_sender_exited = true;
    }
}

/// Looking in.
impl Channel {
    pub fn edge(&self) -> EdgeId {
        self.edge
    }

    pub fn sender(&self) -> ChannelEnd {
        self.sender
    }

    pub fn receiver(&self) -> ChannelEnd {
        self.receiver
    }

    pub fn latency(&self) -> Duration {
        self.wire.latency
    }

    pub fn slowdown(&self) -> Slowdown {
        self.wire.slowdown
    }

    pub fn is_local(&self) -> bool {
        self.is_local
    }

    pub fn allows_overtaking(&self) -> bool {
        self.allows_overtaking
    }

    pub fn has_sender_exited(&self) -> bool {
        self.has_sender_exited
    }

    pub fn credits(&self) -> u32 {
        self.credits
    }

    /// What waits at the sender, each with the time at which it was written.
    pub fn backlog(&self) -> &VecDeque<(Payload, Time)> {
        &self.backlog
    }

    /// What has been sent and not yet read.
    pub fn sent(&self) -> &VecDeque<ChannelMessage> {
        &self.sent
    }

    pub fn priority_barriers(&self) -> &VecDeque<PriorityBarrier> {
        &self.priority
    }

    /// All that has not been read, in order, each with the time at which it was written.
    pub fn unread(&self) -> impl Iterator<Item = (&Payload, Time)> {
        let sent = self
            .sent
            .iter()
            .map(|message| (&message.payload, message.written));
        sent.chain(
            self.backlog
                .iter()
                .map(|(payload, written)| (payload, *written)),
        )
    }

    pub fn payloads(&self) -> impl Iterator<Item = &Payload> {
        self.unread().map(|(payload, _)| payload)
    }

    pub fn rows_written(&self) -> u64 {
        self.rows_written
    }

    pub fn rows_read(&self) -> u64 {
        self.rows_read
    }

    pub fn rows_in_flight(&self) -> u64 {
        self.rows_written - self.rows_read
    }

    /// The rows that are at the receiver, and wait to be read.
    pub fn rows_arrived(&self, now: Time) -> usize {
        let arrived = self.sent.iter().filter(|message| message.arrives <= now);
        arrived.map(|message| message.payload.rows()).sum()
    }

    /// The rows that have to be read before the first barrier can be. `None` if there is no
    /// barrier.
    pub fn rows_before_barrier(&self) -> Option<usize> {
        let position = self
            .payloads()
            .position(|payload| matches!(payload, Payload::Barrier(_)))?;
        Some(self.payloads().take(position).map(Payload::rows).sum())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Batch;
    use crate::flink::checkpoint::Protocol;
    use crate::flink::network::{Lane, RowMeta, StreamElement};
    use crate::protocol::VertexId;

    /// A channel with one credit, which holds two rows before a barrier and one behind it.
    fn crowded_channel() -> Channel {
        let end = |number| ChannelEnd {
            task: TaskId(number),
            subtask: Subtask {
                vertex: VertexId(number),
                index: 0,
            },
        };
        let row = Changes {
            rows: Batch::unit(),
            meta: vec![RowMeta::insert(None, Lane::Partition(0))],
        };
        let buffer = || Payload::Buffer([StreamElement::Rows(row.clone())].into());
        let barrier = Barrier {
            id: CheckpointId(1),
            protocol: Protocol::Aligned,
            triggered: Time::START,
            is_savepoint: false,
        };

        let mut channel = Channel::new(EdgeId(0), end(0), end(1), Duration::millis(10), 1);
        for payload in [buffer(), buffer(), Payload::Barrier(barrier), buffer()] {
            channel.write(payload, Time::START);
        }
        assert_eq!(channel.flush(Time::START), Some(Time::from_millis(10)));
        channel
    }

    #[test]
    fn a_buffer_waits_for_credit_and_a_barrier_waits_behind_it() {
        let mut channel = crowded_channel();
        assert_eq!(channel.sent.len(), 1);
        assert_eq!(channel.backlog.len(), 3);
        assert_eq!(channel.flush(Time::from_millis(15)), None);

        channel.receive();
        assert_eq!(
            channel.flush(Time::from_millis(20)),
            Some(Time::from_millis(30))
        );
        assert_eq!(channel.sent.len(), 2);
        assert_eq!(channel.backlog.len(), 1);
    }

    #[test]
    fn a_priority_barrier_needs_no_credit_and_overtakes_only_what_is_unread_before_it() {
        for (messages_read, overtaken) in [(0, 2), (1, 1)] {
            let mut channel = crowded_channel();
            let arrival = channel.overtake(CheckpointId(1), Time::from_millis(5));
            assert_eq!(arrival, Some(Time::from_millis(15)));
            assert!(channel.receive_priority(Time::from_millis(14)).is_none());

            for _ in 0..messages_read {
                channel.receive();
            }
            let (_, rows) = channel.receive_priority(Time::from_millis(15)).unwrap();
            assert_eq!(rows.len(), overtaken);
        }
    }
}
