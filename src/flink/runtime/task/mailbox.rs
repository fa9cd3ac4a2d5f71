//! What a task has taken on and not yet handled, after Flink's `TaskMailbox`.
//!
//! A buffer can hold more than fits in one step, and one watermark can fire a million timers. So a
//! task unpacks each buffer into its mailbox, and a step that runs out of room puts the rest back
//! at the front. The task reads no new buffer until the mailbox is empty.
//!
//! Flink's mailbox holds only actions, such as timers and checkpoint calls, and never rows.

use std::collections::VecDeque;

use crate::flink::extension_types::ExtensionSignal;
use crate::flink::network::{Changes, StreamElement};
use crate::flink::operators::ClockAdvance;
use crate::flink::time::Watermark;

/// One thing for a task to handle.
#[derive(Clone)]
pub enum PendingInput {
    Rows {
        /// The input of the task that they came by. `None` for rows restored from a checkpoint.
        input: Option<usize>,
        /// The input of the operator that they are for, such as the left or the right of a join.
        port: usize,
        changes: Changes,
    },
    Watermark {
        input: usize,
        watermark: Watermark,
    },
    /// An input has become idle, or is so no longer.
    Idleness {
        input: usize,
        is_idle: bool,
    },
    /// A clock has moved on, so timers may be due. A watermark that moved it goes downstream only
    /// behind all that those timers emit.
    Timers(ClockAdvance),
    /// The task itself has become idle, or is so no longer, and has to tell its receivers.
    OwnIdleness(bool),
    /// The task has just started, and its operator has asked to be told.
    Open,
    /// A barrier is about to pass, and the operator has changes buffered.
    BeforeBarrier,
    /// A message from an extension to the operator.
    Signal(ExtensionSignal),
    /// An element that an extension wants sent downstream.
    Emit(StreamElement),
}

#[derive(Clone, Default)]
pub struct Mailbox {
    pending: VecDeque<PendingInput>,
    /// What came from a checkpoint. It is taken up one item at a time, before any new input.
    restored: VecDeque<PendingInput>,
}

impl Mailbox {
    pub fn push(&mut self, input: PendingInput) {
        self.pending.push_back(input);
    }

    /// Puts something at the front, to be handled next.
    pub(super) fn push_front(&mut self, input: PendingInput) {
        self.pending.push_front(input);
    }

    /// Unpacks a buffer that came by `input`, for the operator's input `port`.
    pub(super) fn push_buffer(&mut self, elements: &[StreamElement], input: usize, port: usize) {
        for element in elements {
            self.push(match element {
                StreamElement::Rows(changes) => PendingInput::Rows {
                    input: Some(input),
                    port,
                    changes: changes.clone(),
                },
                StreamElement::Watermark(watermark) => PendingInput::Watermark {
                    input,
                    watermark: *watermark,
                },
                StreamElement::Idle(is_idle) => PendingInput::Idleness {
                    input,
                    is_idle: *is_idle,
                },
            });
        }
    }

    pub(super) fn pop(&mut self) -> Option<PendingInput> {
        self.pending.pop_front()
    }

    /// Empties the mailbox, for an extension that wants to hold some of it back.
    pub fn take_all(&mut self) -> VecDeque<PendingInput> {
        std::mem::take(&mut self.pending)
    }

    pub(super) fn push_restored(&mut self, input: PendingInput) {
        self.restored.push_back(input);
    }

    pub(super) fn pop_restored(&mut self) -> Option<PendingInput> {
        self.restored.pop_front()
    }

    /// Whether nothing is left of what the task has taken up. Restored rows may still be waiting.
    pub fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }

    /// Whether the task is in the middle of firing timers.
    pub fn is_firing_timers(&self) -> bool {
        matches!(self.pending.front(), Some(PendingInput::Timers(_)))
    }

    /// Whether the operator has yet to be opened, or to get something that an extension has sent.
    pub fn has_control_message(&self) -> bool {
        let is_control = |input: &PendingInput| {
            matches!(
                input,
                PendingInput::Open | PendingInput::Signal(_) | PendingInput::Emit(_)
            )
        };
        self.pending.iter().any(is_control)
    }

    /// The rows that have been read from a channel and not yet handled, each with its input.
    pub fn unhandled_rows(&self) -> impl Iterator<Item = (usize, &Changes)> {
        self.pending.iter().filter_map(|pending| match pending {
            PendingInput::Rows {
                input: Some(input),
                changes,
                ..
            } => Some((*input, changes)),
            _ => None,
        })
    }

    /// How many rows that were in flight at the restored checkpoint have not been handled since.
    pub fn restored_rows(&self) -> u64 {
        let rows = self
            .pending
            .iter()
            .chain(&self.restored)
            .map(|pending| match pending {
                PendingInput::Rows {
                    input: None,
                    changes,
                    ..
                } => changes.len() as u64,
                _ => 0,
            });
        rows.sum()
    }
}
