//! One task's part in a leg of a move.
//!
//! Each sender puts a marker in its channels where it begins to route by the new owners. A task
//! aligns those markers as it would barriers, so the old owner and the new one both come to the
//! same point of the stream: all rows before it are in the state that is shipped, and both have the
//! same watermark.
//!
//! Until that state is there, the new owner holds back the rows that need it. It also holds back
//! every watermark, which would otherwise pass timers that are still on their way.

use crate::flink::graph::JobPlan;
use crate::flink::runtime::{PendingInput, Task};
use crate::flink::state::KeyGroup;
use crate::labs::load::row_key::key_groups_of;

#[derive(Clone)]
pub struct Handover {
    /// For each input, whether its marker has come.
    has_marker: Vec<bool>,
    waiting: HeldInput,
    /// The groups that the task is to get, in order.
    incoming: Vec<KeyGroup>,
    held: Vec<PendingInput>,
}

/// What waits, behind the markers, for the leg to end.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum HeldInput {
    All,
    /// Only the rows of the groups that are coming to the task.
    MovedRows,
}

impl Handover {
    /// Holds the task open, so that it does not end its output while its state is not settled.
    pub(super) fn begin(task: &mut Task, waiting: HeldInput, incoming: Vec<KeyGroup>) -> Handover {
        let handover = Handover {
            has_marker: vec![false; task.inputs().len()],
            waiting,
            incoming,
            held: Vec::new(),
        };
        handover.update_hold(task);
        handover
    }

    pub(super) fn on_marker(&mut self, task: &mut Task, input: usize) {
        self.has_marker[input] = true;
        self.update_hold(task);
    }

    /// Takes those of the elements that the task has just read out of its mailbox that have to wait
    /// for state.
    pub(super) fn hold_back(&mut self, task: &mut Task, plan: &JobPlan) {
        // Until the last marker, the task reads only what was routed by the old owners.
        if !self.is_aligned() || self.incoming.is_empty() {
            return;
        }
        let vertex = task.subtask().vertex;
        let mailbox = task.mailbox_mut();
        for pending in mailbox.take_all() {
            let PendingInput::Rows {
                input,
                port,
                changes,
            } = pending
            else {
                self.held.push(pending);
                continue;
            };
            let mut held = Vec::new();
            let mut free = Vec::new();
            for (row, group) in (0..).zip(key_groups_of(&changes, port, vertex, plan)) {
                if self.incoming.binary_search(&group).is_ok() {
                    held.push(row);
                } else {
                    free.push(row);
                }
            }
            if !held.is_empty() {
                self.held.push(PendingInput::Rows {
                    input,
                    port,
                    changes: changes.take(&held),
                });
            }
            if !free.is_empty() {
                mailbox.push(PendingInput::Rows {
                    input,
                    port,
                    changes: changes.take(&free),
                });
            }
        }
    }

    /// Lets the task go on, starting with what was held back.
    pub(super) fn end(self, task: &mut Task) {
        for pending in self.held {
            task.mailbox_mut().push(pending);
        }
        task.set_hold(None);
    }

    /// Blocks each input at its marker, until all have theirs or, for a task that pauses, until the
    /// end.
    fn update_hold(&self, task: &mut Task) {
        let stops_at_markers = self.pauses() || !self.is_aligned();
        let blocked = self
            .has_marker
            .iter()
            .map(|has_marker| *has_marker && stops_at_markers);
        task.set_hold(Some(blocked.collect()));
    }

    /// Whether the marker of every input has come.
    pub fn is_aligned(&self) -> bool {
        !self.has_marker.contains(&false)
    }

    /// Whether the task reads nothing behind the markers until the leg is over.
    pub fn pauses(&self) -> bool {
        self.waiting == HeldInput::All
    }

    /// The rows that the task has read, and put aside.
    pub fn held_rows(&self) -> u64 {
        let rows = self.held.iter().map(|pending| match pending {
            PendingInput::Rows { changes, .. } => changes.len() as u64,
            _ => 0,
        });
        rows.sum()
    }
}
