//! One task's part in a move of state.
//!
//! Each sender puts a marker in its channels where it begins to route by the new owners. A task
//! aligns those as it would barriers, so the old owner and the new one both come to the same point
//! of the stream: all rows before it are in the state that is shipped, and both have the same
//! watermark. Until that state is there, the new owner holds back the rows that need it, and every
//! watermark, which would otherwise pass timers that are still on their way.

use std::collections::VecDeque;

use crate::flink::graph::JobPlan;
use crate::flink::network::Changes;
use crate::flink::runtime::{PendingInput, Task, TaskRole};
use crate::flink::state::KeyGroup;

#[derive(Clone)]
pub struct Handover {
    /// For each input, whether its marker is still to come.
    pub(super) awaits: Vec<bool>,
    /// Whether it reads nothing behind the markers until the move is over.
    pub pauses: bool,
    /// Those that it is to get, in order.
    pub incoming: Vec<KeyGroup>,
    pub(super) held: VecDeque<PendingInput>,
}

impl Handover {
    pub fn is_aligned(&self) -> bool {
        !self.awaits.contains(&true)
    }

    pub fn blocks(&self, input: usize) -> bool {
        !self.awaits[input] && (self.pauses || !self.is_aligned())
    }

    pub fn held_rows(&self) -> u64 {
        self.held
            .iter()
            .map(|held| {
                if let PendingInput::Rows { changes, .. } = held {
                    changes.len() as u64
                } else {
                    0
                }
            })
            .sum()
    }
}

impl Task {
    /// Puts aside those of the elements just read that have to wait for state.
    pub(crate) fn hold_for_handover(&mut self, blueprint: &JobPlan) {
        let (Some(handover), TaskRole::Keyed(operator, _)) = (&mut self.handover, &self.role)
        else {
            return;
        };
        if !handover.is_aligned() || handover.incoming.is_empty() {
            return;
        }
        for unread in std::mem::take(&mut self.unread) {
            let PendingInput::Rows {
                input,
                port,
                changes,
            } = unread
            else {
                handover.held.push_back(unread);
                continue;
            };
            let group = |row: &u32| {
                operator
                    .layout()
                    .key(
                        port,
                        &changes.rows,
                        *row as usize,
                        blueprint.grouping(self.subtask.vertex),
                    )
                    .group()
            };
            let (held, free): (Vec<u32>, Vec<u32>) = (0..changes.len() as u32)
                .partition(|row| handover.incoming.binary_search(&group(row)).is_ok());
            let part = |rows: Vec<u32>| {
                Some(changes.take(&rows))
                    .filter(|it| it.len() > 0)
                    .map(|changes: Changes| PendingInput::Rows {
                        input,
                        port,
                        changes,
                    })
            };
            handover.held.extend(part(held));
            self.unread.extend(part(free));
        }
    }
}
