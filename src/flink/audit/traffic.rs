//! The latest messages that tasks have read. The space-time diagram draws them, and a violation
//! points to one of them.

use crate::flink::network::{Channel, Payload, PriorityBarrier};
use crate::protocol::{CheckpointId, RowId, Subtask};
use crate::sim::{Log, Time};

const PASSAGES_KEPT: usize = 2_048;

/// How many of the messages lost in one outage are kept.
const LOSSES_KEPT: usize = 200;

/// What a message carries, as far as the diagram shows it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cargo {
    Rows {
        /// The number of the first of them, among all the rows of the channel.
        first: u64,
        count: u64,
        /// Where that first row came from.
        origin: Option<RowId>,
    },
    Barrier(CheckpointId),
}

impl Cargo {
    /// `None` for a message that has neither rows nor a barrier. `rows_before` have gone through
    /// the channel ahead of it.
    fn of(payload: &Payload, rows_before: u64) -> Option<Cargo> {
        if let Payload::Barrier(barrier) = payload {
            return Some(Cargo::Barrier(barrier.id));
        }
        let first_row = payload.changes().find_map(|changes| changes.meta.first())?;
        Some(Cargo::Rows {
            first: rows_before,
            count: payload.rows() as u64,
            origin: first_row.origin,
        })
    }
}

/// One message's way through a channel.
#[derive(Clone, Copy, Debug)]
pub struct Passage {
    pub from: Subtask,
    pub to: Subtask,
    pub cargo: Cargo,
    pub written: Time,
    /// `None` while it is in its channel.
    pub read: Option<Time>,
    /// Whether it was not read at that time, but lost with its channel.
    pub is_lost: bool,
}

impl Passage {
    fn unread(channel: &Channel, cargo: Cargo, written: Time) -> Passage {
        Passage {
            from: channel.sender().subtask,
            to: channel.receiver().subtask,
            cargo,
            written,
            read: None,
            is_lost: false,
        }
    }

    /// The messages that are still in a channel.
    pub fn all_in(channel: &Channel) -> Vec<Passage> {
        let mut passages = Vec::new();
        let mut rows_before = channel.rows_read();
        for (payload, written) in channel.unread() {
            if let Some(cargo) = Cargo::of(payload, rows_before) {
                passages.push(Passage::unread(channel, cargo, written));
            }
            rows_before += payload.rows() as u64;
        }
        for priority in channel.priority_barriers() {
            passages.push(Passage::unread(
                channel,
                Cargo::Barrier(priority.barrier.id),
                priority.written,
            ));
        }
        passages
    }
}

#[derive(Clone, Default)]
pub struct Traffic(Log<Passage>);

impl Traffic {
    /// A task has read a message, which had `rows_before` ahead of it in its channel.
    pub fn note_read(
        &mut self,
        channel: &Channel,
        payload: &Payload,
        rows_before: u64,
        written: Time,
        now: Time,
    ) {
        if let Some(cargo) = Cargo::of(payload, rows_before) {
            self.note(Passage::unread(channel, cargo, written), now);
        }
    }

    pub fn note_priority_barrier(
        &mut self,
        channel: &Channel,
        priority: &PriorityBarrier,
        now: Time,
    ) {
        self.note(
            Passage::unread(
                channel,
                Cargo::Barrier(priority.barrier.id),
                priority.written,
            ),
            now,
        );
    }

    /// These channels are lost, with all that is in them.
    pub fn note_lost<'a>(&mut self, channels: impl Iterator<Item = &'a Channel>, now: Time) {
        for passage in channels.flat_map(Passage::all_in).take(LOSSES_KEPT) {
            self.0.push(Passage {
                read: Some(now),
                is_lost: true,
                ..passage
            });
        }
    }

    pub fn newest_first(&self) -> impl Iterator<Item = Passage> {
        self.0.iter().rev().copied()
    }

    /// Where the row with this number in a channel came from, if it began a buffer that is still
    /// remembered. The numbers started again when the receiver came up.
    pub(super) fn origin_of_row(
        &self,
        channel: &Channel,
        number: u64,
        up_since: Time,
    ) -> Option<RowId> {
        let is_of_channel = |passage: &Passage| {
            passage.from == channel.sender().subtask && passage.to == channel.receiver().subtask
        };
        let read = self
            .newest_first()
            .take_while(|passage| passage.read >= Some(up_since))
            .filter(is_of_channel);
        Passage::all_in(channel)
            .into_iter()
            .chain(read)
            .find_map(|passage| match passage.cargo {
                Cargo::Rows { first, origin, .. } if first == number => origin,
                _ => None,
            })
    }

    fn note(&mut self, passage: Passage, now: Time) {
        self.0.push(Passage {
            read: Some(now),
            ..passage
        });
        self.0.keep_last(PASSAGES_KEPT);
    }
}
