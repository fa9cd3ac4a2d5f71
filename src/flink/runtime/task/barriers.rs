//! A task's side of a checkpoint: it brings each barrier to the barrier handler, and carries out
//! the effects that come back.
//!
//! The handler decides *when* the task saves its state. What saving means is here, in
//! `take_snapshot` and `finish_snapshot`, which follow Flink's
//! `SubtaskCheckpointCoordinatorImpl.checkpointState`.

use super::head::InputProgress;
use super::step::StepOutput;
use super::stream_task::StreamTask;
use crate::base::error::Result;
use crate::base::settings::LeftOutStep;
use crate::base::units::Bytes;
use crate::flink::checkpoint::{
    Alignment, Barrier, BarrierEffect, BarrierHandler, CheckpointEvent, CompletedCheckpoint,
    Handling, InFlightRows, Protocol, StoredFile, SubtaskState,
};
use crate::flink::network::{Changes, Payload};
use crate::flink::runtime::cost;
use crate::flink::runtime::event::JobEvent;
use crate::protocol::CheckpointId;

pub struct BarrierProcessor<'a> {
    stream: StreamTask<'a>,
    /// The input of the barrier in hand, and the rows that this barrier has overtaken.
    overtaken: Option<(usize, Vec<Changes>)>,
}

/// What can happen to a task's checkpoint.
impl<'a> BarrierProcessor<'a> {
    pub fn new(stream: StreamTask<'a>) -> BarrierProcessor<'a> {
        BarrierProcessor {
            stream,
            overtaken: None,
        }
    }

    /// The coordinator calls a task that will get no barrier from upstream, such as a source.
    pub fn on_trigger(mut self, barrier: Barrier) -> Result<()> {
        // Of the tasks that are called directly, only the head of a loop can still get rows, by its
        // back edge. Any other has no input to block.
        let gets_rows = self.stream.task.input_gate.has_back_edges();
        let handling = match self.handling_of(barrier) {
            Handling::Block if !gets_rows => Handling::Count,
            handling => handling,
        };
        let now = self.stream.now();
        self.drive(|handler| handler.on_barrier(None, barrier, handling, now))
    }

    /// A barrier has been read from an input.
    pub(super) fn on_barrier(mut self, input: usize, barrier: Barrier) -> Result<()> {
        let now = self.stream.now();
        let handling = self.handling_of(barrier);
        let is_first = self.alignment_of(barrier).is_none();
        self.drive(|handler| handler.on_barrier(Some(input), barrier, handling, now))?;
        if is_first {
            self.log_first_barrier(input, barrier, handling);
        }
        Ok(())
    }

    /// A buffer has been read from an input. If that input is being recorded, its rows were sent
    /// before the cut and are handled after it, so they go into the snapshot.
    pub(super) fn on_buffer(mut self, input: usize, buffer: &Payload) {
        if self.stream.task.checkpointer.handler().is_recording(input) {
            self.record_in_flight(input, buffer.changes().cloned());
        }
    }

    /// Handles what goes before any row: an alignment that has taken too long, or a barrier that
    /// has overtaken. Returns true if there was either.
    pub(super) fn handle_priority_event(mut self) -> Result<bool> {
        let now = self.stream.now();
        let task = &*self.stream.task;
        // As in Flink, a burst of timers is not interrupted.
        if !task.checkpointer.allows_unaligned() || task.mailbox.is_firing_timers() {
            return Ok(false);
        }

        let has_timed_out = |alignment: &Alignment| {
            alignment.handling == Handling::Block && now >= alignment.barrier.overtakes_from()
        };
        if task
            .checkpointer
            .handler()
            .alignment()
            .is_some_and(has_timed_out)
        {
            self.stream
                .finish_step(StepOutput::default(), cost::MESSAGE);
            self.drive(BarrierHandler::on_alignment_timeout)?;
            return Ok(true);
        }

        for input in 0..task.inputs().len() {
            let StreamTask {
                task, network, env, ..
            } = &mut self.stream;
            let channel = task.inputs()[input];
            if let Some((priority, overtaken)) = network.receive_priority(channel, now) {
                env.observers
                    .traffic
                    .note_priority_barrier(&network[channel], &priority, now);
                self.stream
                    .finish_step(StepOutput::default(), cost::MESSAGE);
                self.overtaken = Some((input, overtaken));
                self.on_barrier(input, priority.barrier)?;
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn on_cancel_marker(mut self, id: CheckpointId) -> Result<()> {
        self.drive(|handler| handler.on_cancel_marker(id))
    }

    pub(super) fn on_end_of_partition(mut self, input: usize) -> Result<()> {
        self.drive(|handler| handler.on_end_of_partition(input))
    }

    /// The coordinator's word of an abort has come.
    pub fn on_abort(mut self, id: CheckpointId) -> Result<()> {
        self.drive(|handler| handler.on_abort(id))
    }

    /// The world has been stopped, so there is no input to wait for.
    pub fn snapshot_without_barriers(mut self, barrier: Barrier) -> Result<()> {
        let now = self.stream.now();
        self.drive(|_| BarrierHandler::new(0, 0).on_barrier(None, barrier, Handling::Count, now))
    }

    fn handling_of(&self, barrier: Barrier) -> Handling {
        let is_unaligned = self.stream.task.checkpointer.allows_unaligned()
            && self.stream.now() >= barrier.overtakes_from();
        let skips_alignment = self.stream.plan.checkpoints.left_out == LeftOutStep::Alignment;
        if is_unaligned || barrier.protocol == Protocol::ChandyLamport {
            Handling::Record
        } else if skips_alignment || barrier.protocol == Protocol::AtLeastOnce {
            Handling::Count
        } else {
            Handling::Block
        }
    }

    fn alignment_of(&self, barrier: Barrier) -> Option<&Alignment> {
        let newest = self.stream.task.checkpointer.handler().alignment();
        newest.filter(|alignment| alignment.barrier == barrier)
    }
}

/// Carrying out the handler's effects.
impl BarrierProcessor<'_> {
    /// Tells the handler of something, and does what it says.
    fn drive(
        &mut self,
        tell: impl FnOnce(&mut BarrierHandler) -> Vec<BarrierEffect>,
    ) -> Result<()> {
        // Counted first, because the last barrier unblocks the inputs.
        let rows_held = self.rows_on_blocked_inputs();
        for effect in tell(self.stream.task.checkpointer.handler_mut()) {
            match effect {
                BarrierEffect::TakeSnapshot(alignment) => {
                    let size = self.take_snapshot(&alignment)?;
                    self.log_snapshot(&alignment, size, rows_held);
                }
                BarrierEffect::EndRecording => self.record_overtaken_rows(),
                BarrierEffect::FinishSnapshot(alignment) => self.finish_snapshot(&alignment),
                BarrierEffect::Decline(id) => self.decline(id),
            }
        }
        Ok(())
    }

    /// The synchronous phase. Returns the size of the state that it has copied.
    fn take_snapshot(&mut self, alignment: &Alignment) -> Result<Bytes> {
        let barrier = alignment.barrier;
        // The barrier goes out first, so that the tasks downstream need not wait for this one's
        // state.
        self.send_barrier(barrier)?;
        let state = self.copy_state(barrier);
        let size = state.size();
        let now = self.stream.now();
        self.stream.task.checkpointer.open(alignment, state, now);

        // An unaligned barrier can come in the middle of a buffer, whose rest is then in flight.
        let unhandled = self.stream.task.mailbox.unhandled_rows();
        let unhandled: Vec<(usize, Changes)> = unhandled
            .map(|(input, rows)| (input, rows.clone()))
            .collect();
        for (input, rows) in unhandled {
            self.record_in_flight(input, [rows]);
        }

        let StreamTask {
            task,
            network,
            env,
            extension,
            ..
        } = &mut self.stream;
        extension.on_snapshot(task.subtask(), barrier.id);
        env.observers
            .audit
            .on_snapshot(alignment, task, network, &env.external.sinks, now);
        for event in self.stream.run_background_work() {
            self.stream.env.record(event);
        }
        Ok(size)
    }

    fn send_barrier(&mut self, barrier: Barrier) -> Result<()> {
        if barrier.protocol == Protocol::StopTheWorld {
            return Ok(());
        }
        self.stream.flush_before_barrier()?;
        self.stream.broadcast(Payload::Barrier(barrier));

        let StreamTask {
            task, network, env, ..
        } = &mut self.stream;
        if env.now() >= barrier.overtakes_from() {
            for &output in task.outputs() {
                env.wake_for(network.overtake(output, barrier.id, env.now()));
            }
        }
        Ok(())
    }

    fn copy_state(&mut self, barrier: Barrier) -> SubtaskState {
        let StreamTask {
            task, env, plan, ..
        } = &mut self.stream;
        let progress = InputProgress {
            watermark: task.watermark().time,
            late_rows: task.metrics.late_rows(),
            is_drained: task.is_drained(),
        };
        let (snapshot, files) = task.head.snapshot(barrier, progress, env.now());
        task.note_snapshot(barrier.id);

        let state = SubtaskState::new(task.subtask(), &snapshot);
        if !plan.checkpoints.is_incremental || barrier.is_savepoint {
            return state.with_copies_of(&files);
        }
        // Only the files of a completed checkpoint are sure to stay in storage.
        let latest = env.external.storage.latest();
        let uploaded: Vec<&StoredFile> = latest
            .into_iter()
            .flat_map(CompletedCheckpoint::files)
            .collect();
        state.with_references_to(&files, &uploaded)
    }

    fn record_in_flight(&mut self, input: usize, batches: impl IntoIterator<Item = Changes>) {
        let StreamTask {
            task,
            network,
            plan,
            ..
        } = &mut self.stream;
        if plan.checkpoints.left_out == LeftOutStep::ChannelState {
            return;
        }
        let channel = &network[task.inputs()[input]];
        let sender = channel.sender().subtask.index;
        for changes in batches {
            task.checkpointer.record(InFlightRows {
                edge: channel.edge(),
                sender,
                changes,
            });
        }
    }

    /// The rows that a barrier has overtaken were sent before it, so they belong to its checkpoint.
    fn record_overtaken_rows(&mut self) {
        let Some((input, batches)) = self.overtaken.take() else {
            return;
        };
        let rows: u64 = batches.iter().map(|changes| changes.len() as u64).sum();
        if rows > 0
            && let Some(id) = self.stream.task.checkpointer.count_overtaken(rows)
        {
            let task = self.stream.task.subtask();
            self.stream.env.record(CheckpointEvent::Overtaken {
                task,
                id,
                input,
                rows,
            });
            self.record_in_flight(input, batches);
        }
    }

    /// Starts the asynchronous phase: the snapshot is written in the background, and the task reads
    /// on.
    fn finish_snapshot(&mut self, alignment: &Alignment) {
        let StreamTask {
            task, env, plan, ..
        } = &mut self.stream;
        let now = env.now();
        let ack = task.checkpointer.finish(alignment, now);
        let rows = ack.state.in_flight_rows();
        if rows > 0 {
            env.record(CheckpointEvent::InFlightSaved {
                task: task.subtask(),
                id: ack.id,
                rows,
            });
        }
        env.observers
            .audit
            .on_snapshot_finished(ack.id, task.id(), now);
        env.write_snapshot(ack, &plan.checkpoints);
    }

    fn decline(&mut self, id: CheckpointId) {
        self.stream.task.checkpointer.discard();
        self.stream.broadcast(Payload::Cancel(id));
        let task = self.stream.task.subtask();
        self.stream
            .env
            .schedule_in(cost::CALL, JobEvent::Decline(id, task));
    }
}

/// Explaining it in the log.
impl BarrierProcessor<'_> {
    fn rows_on_blocked_inputs(&self) -> u64 {
        let StreamTask {
            task, network, env, ..
        } = &self.stream;
        let blocked =
            (0..task.inputs().len()).filter(|&input| task.checkpointer.handler().is_blocked(input));
        blocked
            .map(|input| network[task.inputs()[input]].rows_arrived(env.now()) as u64)
            .sum()
    }

    /// Says what the task does while it waits for the other barriers, if there are any.
    fn log_first_barrier(&mut self, input: usize, barrier: Barrier, handling: Handling) {
        let Some(alignment) = self
            .alignment_of(barrier)
            .filter(|alignment| alignment.handling == handling)
        else {
            return;
        };
        let Some(awaited) = alignment.awaited().next() else {
            return;
        };
        let task = self.stream.task.subtask();
        let event = match handling {
            Handling::Block => {
                let channel = &self.stream.network[self.stream.task.inputs()[awaited]];
                let rows_ahead = channel.rows_before_barrier().map(|rows| rows as u64);
                CheckpointEvent::InputBlocked {
                    task,
                    id: barrier.id,
                    input,
                    awaited,
                    rows_ahead,
                }
            }
            Handling::Record => CheckpointEvent::Recording {
                task,
                barrier,
                input,
                awaited: alignment.awaited().count(),
            },
            Handling::Count => return,
        };
        self.stream.env.record(event);
    }

    /// Says what ended a task's wait for barriers, if it had to wait.
    fn log_snapshot(&mut self, alignment: &Alignment, state: Bytes, rows_held: u64) {
        let barrier = alignment.barrier;
        if alignment.handling == Handling::Record || barrier.protocol == Protocol::StopTheWorld {
            return;
        }
        let gate = &self.stream.task.input_gate;
        let task = self.stream.task.subtask();
        let id = barrier.id;
        let event = match alignment.awaited().next() {
            Some(input) if gate.is_back_edge(input) => {
                CheckpointEvent::RecordingBackEdge { task, id }
            }
            Some(_) => CheckpointEvent::SwitchedToUnaligned {
                task,
                barrier,
                awaited: alignment.awaited().count(),
            },
            None if gate.channels().len() > 1 && gate.has_running_sender(self.stream.network) => {
                CheckpointEvent::Aligned {
                    task,
                    id,
                    waited: self.stream.now() - alignment.began,
                    rows_held,
                    state,
                    blocking: alignment.handling == Handling::Block,
                }
            }
            None => return,
        };
        self.stream.env.record(event);
    }
}
