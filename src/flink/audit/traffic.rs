//! The latest messages that tasks have read. The space-time diagram draws them, and a violation
//! points into them.

use crate::flink::network::{Channel, Payload};
use crate::flink::runtime::ExecutionGraph;
use crate::protocol::{CheckpointId, RowId, Subtask};
use crate::sim::{Log, Time};

const PASSAGES_KEPT: usize = 2_048;
/// Of one outage.
const LOSSES_KEPT: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cargo {
    /// `first` counts the rows of the channel from 0, and `origin` is that row's.
    Rows {
        first: u64,
        count: u64,
        origin: Option<RowId>,
    },
    Barrier(CheckpointId),
}

#[derive(Clone, Copy, Debug)]
pub struct Passage {
    pub from: Subtask,
    pub to: Subtask,
    pub cargo: Cargo,
    pub written: Time,
    /// `None` while it is in its channel.
    pub read: Option<Time>,
    /// Whether it was not read then, but lost with its channel.
    pub is_lost: bool,
}

#[derive(Clone, Default)]
pub struct Traffic(Log<Passage>);

impl Cargo {
    /// `None` for what is neither rows nor a barrier. `rows_before` have gone through the channel
    /// ahead of it.
    pub fn of(payload: &Payload, rows_before: u64) -> Option<Cargo> {
        if let Payload::Barrier(barrier) = payload {
            return Some(Cargo::Barrier(barrier.id));
        }
        let origin = payload
            .changes()
            .find_map(|changes| changes.meta.first())?
            .origin;
        Some(Cargo::Rows {
            first: rows_before,
            count: payload.rows() as u64,
            origin,
        })
    }
}

impl Traffic {
    pub(crate) fn note(
        &mut self,
        deployment: &ExecutionGraph,
        channel: usize,
        cargo: Cargo,
        written: Time,
        now: Time,
    ) {
        let (from, to) = deployment.ends(&deployment.channels[channel]);
        self.0.push(Passage {
            from,
            to,
            cargo,
            written,
            read: Some(now),
            is_lost: false,
        });
        self.0.keep_last(PASSAGES_KEPT);
    }

    pub(crate) fn note_losses(&mut self, unread: impl Iterator<Item = Passage>, now: Time) {
        unread.take(LOSSES_KEPT).for_each(|passage| {
            self.0.push(Passage {
                read: Some(now),
                is_lost: true,
                ..passage
            })
        });
    }

    pub fn newest_first(&self) -> impl Iterator<Item = Passage> {
        self.0.iter().rev().copied()
    }
}

impl ExecutionGraph {
    /// What a channel holds, in the form that it will have once read.
    pub fn passages(&self, channel: &Channel) -> impl Iterator<Item = Passage> {
        let ((from, to), mut rows_before) = (self.ends(channel), channel.rows_read);
        let queued = channel.unread().filter_map(move |(payload, written)| {
            rows_before += payload.rows() as u64;
            Some((
                Cargo::of(payload, rows_before - payload.rows() as u64)?,
                written,
            ))
        });
        let express = channel
            .express
            .iter()
            .map(|it| (Cargo::Barrier(it.barrier.id), it.written));
        queued.chain(express).map(move |(cargo, written)| Passage {
            from,
            to,
            cargo,
            written,
            read: None,
            is_lost: false,
        })
    }
}
