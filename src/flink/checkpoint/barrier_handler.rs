//! What a task does with its inputs between the first barrier of a checkpoint and the last.
//!
//! This is Flink's `SingleCheckpointBarrierHandler`, and its `CheckpointBarrierTracker` for
//! at-least-once. The handler is told of each barrier, and answers with effects for the task to
//! carry out. Before the task reads an input it asks [`BarrierHandler::is_blocked`], and that
//! question is the whole of how a barrier blocks an input.
//!
//! Checkpoints can fail, and the handler must then never leave an input blocked. It gives up on a
//! checkpoint when the coordinator aborts it, when a cancel marker comes from upstream, and when a
//! newer barrier shows that some input has skipped it.
//!
//! The head of a loop cannot wait for the barrier of its back edge, since that is the barrier which
//! it has yet to send. So, after Carbone and others (2015), it saves its state once its other
//! inputs are aligned, and records the back edge until the barrier has come round.

use super::barrier::Barrier;
use crate::protocol::CheckpointId;
use crate::sim::Time;

/// How a task treats its inputs while it waits for the rest of a checkpoint's barriers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Handling {
    /// Read nothing behind a barrier, and save at the last one.
    Block,
    /// Read on, and save at the last barrier. The rows behind an early barrier are then both saved
    /// and replayed, so they count twice after a crash.
    Count,
    /// Save at the first barrier, and record what each other input brings before its own.
    Record,
}

/// The barriers of one checkpoint, as they come in.
#[derive(Clone, Debug, PartialEq)]
pub struct Alignment {
    pub barrier: Barrier,
    pub handling: Handling,
    /// When the first barrier came.
    pub began: Time,
    /// For each input, whether its barrier is still to come.
    is_awaited: Vec<bool>,
}

impl Alignment {
    /// The inputs whose barrier has not come.
    pub fn awaited(&self) -> impl Iterator<Item = usize> {
        (0..self.is_awaited.len()).filter(|&input| self.is_awaited[input])
    }

    fn id(&self) -> CheckpointId {
        self.barrier.id
    }

    fn is_complete(&self) -> bool {
        self.awaited().next().is_none()
    }
}

/// What the task has to do, in the order given.
#[derive(Clone, Debug, PartialEq)]
pub enum BarrierEffect {
    /// Pass the barrier on, and then copy the state.
    TakeSnapshot(Alignment),
    /// The recording of an input ends here, with whatever rows its barrier has overtaken.
    EndRecording,
    /// Nothing more belongs to the snapshot: write it to storage, and acknowledge.
    FinishSnapshot(Alignment),
    /// The checkpoint cannot complete. Tell the coordinator, and send a cancel marker downstream in
    /// place of the barrier.
    Decline(CheckpointId),
}

#[derive(Clone)]
pub struct BarrierHandler {
    /// For each input, whether its sender is still there. One that has exited sends no barrier, and
    /// needs none.
    is_open: Vec<bool>,
    /// The inputs after this many are back edges, which are recorded and never waited for.
    aligned_inputs: usize,
    /// Oldest first. There can be several only if they count, and do not block or record.
    alignments: Vec<Alignment>,
    /// The newest checkpoint that it has heard of from any input.
    newest: Option<CheckpointId>,
    /// Checkpoints that were aborted before any of their barriers came.
    aborted_early: Vec<CheckpointId>,
}

impl BarrierHandler {
    pub fn new(inputs: usize, aligned_inputs: usize) -> BarrierHandler {
        BarrierHandler {
            is_open: vec![true; inputs],
            aligned_inputs,
            alignments: Vec::new(),
            newest: None,
            aborted_early: Vec::new(),
        }
    }

    /// Whether the task has to leave an input unread, because its barrier has come and others have
    /// not.
    pub fn is_blocked(&self, input: usize) -> bool {
        self.alignment().is_some_and(|alignment| {
            alignment.handling == Handling::Block
                && !alignment.is_awaited[input]
                && self.is_open[input]
        })
    }

    /// Whether the rows that the task reads from an input also go into its snapshot.
    pub fn is_recording(&self, input: usize) -> bool {
        self.alignment().is_some_and(|alignment| {
            alignment.handling == Handling::Record && alignment.is_awaited[input]
        })
    }

    /// The newest checkpoint whose barriers are coming in.
    pub fn alignment(&self) -> Option<&Alignment> {
        self.alignments.last()
    }

    /// A barrier has come by `input`, or with `None`, in a call from the coordinator. The first
    /// barrier of a checkpoint decides its `handling`.
    pub fn on_barrier(
        &mut self,
        input: Option<usize>,
        barrier: Barrier,
        handling: Handling,
        now: Time,
    ) -> Vec<BarrierEffect> {
        let mut effects = Vec::new();
        if self.is_newer_than_all(barrier.id) {
            let was_aborted = self.aborted_early.contains(&barrier.id);
            self.move_on_to(barrier.id, &mut effects);
            if was_aborted {
                self.decline(barrier.id, &mut effects);
                return effects;
            }
            let alignment = Alignment {
                barrier,
                handling,
                began: now,
                is_awaited: self.is_open.clone(),
            };
            if handling == Handling::Record {
                effects.push(BarrierEffect::TakeSnapshot(alignment.clone()));
            }
            self.alignments.push(alignment);
        }

        // A barrier without an alignment is a straggler of a checkpoint that has been given up.
        let alignment = self
            .alignments
            .iter_mut()
            .find(|alignment| alignment.id() == barrier.id);
        if let (Some(alignment), Some(input)) = (alignment, input) {
            assert!(
                alignment.is_awaited[input],
                "two barriers of one checkpoint on one input"
            );
            alignment.is_awaited[input] = false;
            if alignment.handling == Handling::Record {
                effects.push(BarrierEffect::EndRecording);
            }
        }
        self.finish_complete_alignments(&mut effects);
        effects
    }

    /// The alignment has taken too long, and turns unaligned: save now, and record the inputs that
    /// are still awaited.
    pub fn on_alignment_timeout(&mut self) -> Vec<BarrierEffect> {
        match self.alignments.last_mut() {
            Some(alignment) if alignment.handling == Handling::Block => {
                let snapshot = BarrierEffect::TakeSnapshot(alignment.clone());
                alignment.handling = Handling::Record;
                vec![snapshot]
            }
            _ => Vec::new(),
        }
    }

    /// A task upstream has sent a cancel marker.
    pub fn on_cancel_marker(&mut self, id: CheckpointId) -> Vec<BarrierEffect> {
        if !self.is_newer_than_all(id) {
            return self.on_abort(id);
        }
        let mut effects = Vec::new();
        self.move_on_to(id, &mut effects);
        self.decline(id, &mut effects);
        effects
    }

    /// The coordinator has given a checkpoint up. Its word can come before the first barrier does.
    pub fn on_abort(&mut self, id: CheckpointId) -> Vec<BarrierEffect> {
        let mut effects = Vec::new();
        if self.is_newer_than_all(id) {
            self.aborted_early.push(id);
        } else if self.alignments.iter().any(|alignment| alignment.id() == id) {
            self.decline(id, &mut effects);
        }
        effects
    }

    /// The sender of an input has exited, which is as good as a barrier for every checkpoint.
    pub fn on_end_of_partition(&mut self, input: usize) -> Vec<BarrierEffect> {
        self.is_open[input] = false;
        for alignment in &mut self.alignments {
            alignment.is_awaited[input] = false;
        }
        let mut effects = Vec::new();
        self.finish_complete_alignments(&mut effects);
        effects
    }

    /// Whether `id` is later than every checkpoint whose barrier or cancel marker has come.
    fn is_newer_than_all(&self, id: CheckpointId) -> bool {
        Some(id) > self.newest
    }

    /// The input that brought `id` has skipped the older checkpoints, so a task that blocked or
    /// recorded for one of those would do so for ever.
    fn move_on_to(&mut self, id: CheckpointId, effects: &mut Vec<BarrierEffect>) {
        self.newest = Some(id);
        self.aborted_early.retain(|aborted| *aborted > id);
        self.give_up(|alignment| alignment.handling != Handling::Count, effects);
    }

    /// Older alignments are declined too. Their barriers would leave behind the cancel marker of
    /// `id`, and the tasks downstream would take them for stragglers.
    fn decline(&mut self, id: CheckpointId, effects: &mut Vec<BarrierEffect>) {
        self.alignments.retain(|alignment| alignment.id() != id);
        self.give_up(|alignment| alignment.id() < id, effects);
        effects.push(BarrierEffect::Decline(id));
    }

    fn give_up(&mut self, is_lost: impl Fn(&Alignment) -> bool, effects: &mut Vec<BarrierEffect>) {
        for lost in self
            .alignments
            .extract_if(.., |alignment| is_lost(alignment))
        {
            effects.push(BarrierEffect::Decline(lost.id()));
        }
    }

    /// Ends each alignment that has all its barriers. Older ones that do not are of no more use.
    fn finish_complete_alignments(&mut self, effects: &mut Vec<BarrierEffect>) {
        if let Some(newest_complete) = self.alignments.iter().rposition(Alignment::is_complete) {
            for alignment in self.alignments.drain(..=newest_complete) {
                if !alignment.is_complete() {
                    continue;
                }
                // A task that records has taken its snapshot already, at the first barrier.
                if alignment.handling != Handling::Record {
                    effects.push(BarrierEffect::TakeSnapshot(alignment.clone()));
                }
                effects.push(BarrierEffect::FinishSnapshot(alignment));
            }
        }
        self.start_recording_back_edges(effects);
    }

    /// At the head of a loop, saves the state once only back edges are awaited.
    fn start_recording_back_edges(&mut self, effects: &mut Vec<BarrierEffect>) {
        let awaits_only_back_edges = |alignment: &&Alignment| {
            alignment.handling != Handling::Record
                && alignment
                    .awaited()
                    .all(|input| input >= self.aligned_inputs)
        };
        let Some(ready) = self
            .alignments
            .iter()
            .rfind(awaits_only_back_edges)
            .cloned()
        else {
            return;
        };
        // A task records for one checkpoint at a time, and that has to be its newest.
        if self.alignment() != Some(&ready) {
            return self.decline(ready.id(), effects);
        }
        self.give_up(|other| *other != ready, effects);
        self.alignments[0].handling = Handling::Record;
        effects.push(BarrierEffect::TakeSnapshot(ready));
    }
}
