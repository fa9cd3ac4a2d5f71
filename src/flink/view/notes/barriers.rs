//! Sentences for what one task does as the barriers of a checkpoint reach it.

use super::wording::row_count;
use crate::base::units::{Bytes, counted};
use crate::engine::wording::capitalised;
use crate::flink::checkpoint::Barrier;
use crate::flink::view::names::{Names, barrier_noun};
use crate::protocol::{CheckpointId, Moment, Note, Subject, Subtask, Tone};
use crate::sim::Duration;

/// Tells of one task's part in checkpoints.
pub(super) struct BarrierNotes {
    task: Subtask,
    /// The task, as a sentence names it.
    name: String,
}

impl BarrierNotes {
    pub fn new(task: Subtask, names: Names<'_>) -> BarrierNotes {
        BarrierNotes {
            task,
            name: names.describe(task),
        }
    }

    pub fn input_blocked(
        &self,
        id: CheckpointId,
        input: usize,
        awaited: usize,
        rows_ahead: Option<u64>,
    ) -> Note {
        let other = match rows_ahead {
            None => format!("the one for input {awaited} has not been sent yet"),
            Some(0) => format!("the one for input {awaited} is still on its way"),
            Some(rows) => format!("input {awaited} has {} ahead of its own", row_count(rows)),
        };
        let why = format!("Barrier {id} reached {}, and {other}.", self.name);
        self.note(Tone::Barrier, format!("Input {input} blocked."), why)
            .being(Moment::InputBlocked)
    }

    /// `rows_held` is `None` if the task only counted its barriers, and blocked no input.
    pub fn aligned(
        &self,
        id: CheckpointId,
        waited: Duration,
        rows_held: Option<u64>,
        state: Bytes,
    ) -> Note {
        let meanwhile = match rows_held {
            None => "the rows behind the first were let in: a replay would count them twice".into(),
            Some(0) => "no row had to wait".into(),
            Some(rows) => format!("{} had to wait", row_count(rows)),
        };
        let why = format!(
            "The last barrier came {waited} after the first, and {meanwhile}. Then {} saved \
             {state}.",
            self.name
        );
        self.note(Tone::Barrier, format!("State saved for {id}."), why)
            .being(Moment::Aligned)
    }

    pub fn recording(&self, barrier: Barrier, input: usize, awaited: usize) -> Note {
        let noun = barrier_noun(barrier.protocol);
        let why = format!(
            "The first {noun} reached {} on input {input}. Nothing waits: it records what comes \
             on {} until the {noun} does.",
            self.name,
            counted(awaited as u64, "other input")
        );
        self.note(
            Tone::Barrier,
            format!("State saved for {}.", barrier.id),
            why,
        )
        .being(Moment::Recording)
    }

    pub fn recording_back_edge(&self, id: CheckpointId) -> Note {
        let why = format!(
            "{} has saved its state and sent the barrier on. Each row that comes back before it \
             belongs to checkpoint {id}.",
            capitalised(&self.name)
        );
        self.note(Tone::Barrier, "Logging the back edge.", why)
            .being(Moment::Recording)
    }

    pub fn switched_to_unaligned(&self, barrier: Barrier, awaited: usize) -> Note {
        let why = format!(
            "Checkpoint {} is {} old, and {} still lacks {}. It saves its state now, and records \
             those inputs.",
            barrier.id,
            barrier.overtakes_from() - barrier.triggered,
            self.name,
            counted(awaited as u64, "barrier")
        );
        self.note(Tone::Decision, "Alignment given up.", why)
            .being(Moment::Recording)
    }

    pub fn overtaken(&self, id: CheckpointId, input: usize, rows: u64) -> Note {
        let title = format!("Barrier {id} overtook {}.", row_count(rows));
        let why = format!(
            "What was sent before it and is still queued for input {input} of {} is copied into \
             the checkpoint.",
            self.name
        );
        self.note(Tone::Barrier, title, why)
            .being(Moment::Overtaken)
    }

    pub fn in_flight_saved(&self, id: CheckpointId, rows: u64) -> Note {
        let why = format!(
            "Every input of {} has reached the cut of {id}. A restore feeds them in first.",
            self.name
        );
        self.note(
            Tone::Barrier,
            format!("{} in flight saved.", row_count(rows)),
            why,
        )
    }

    fn note(&self, tone: Tone, title: impl Into<String>, why: String) -> Note {
        tone.note(title, why).about(Subject::Task(self.task))
    }
}
