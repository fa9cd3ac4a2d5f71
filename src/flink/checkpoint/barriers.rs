//! The tasks' side of checkpoints: carries barriers to each gate, and does what the gate says.

use super::{
    Acknowledgement, Alignment, Barrier, BarrierEffect, BarrierHandler, CompletedCheckpoint,
    Handling, InFlight, OmittedStep, Protocol, StoredFile, SubtaskState,
};
use crate::base::error::Result;
use crate::flink::audit::traffic::Cargo;
use crate::flink::network::{Changes, Payload};
use crate::flink::operators::LocalAggregateBundle;
use crate::flink::runtime::{
    CheckpointEvent, ExecutionGraph, Job, JobEvent, PendingInput, StepOutput, TaskId, cost,
};
use crate::sim::Duration;

/// A snapshot whose state has been copied, and to which rows in flight can still be added.
#[derive(Clone)]
pub struct Saving {
    pub part: SubtaskState,
    pub in_flight: Vec<InFlight>,
    blocked: Duration,
    overtaken_rows: u64,
}

impl Job {
    fn handling(&self, id: TaskId, input: Option<usize>, barrier: Barrier) -> Handling {
        let task = &self.deployment.tasks[id.0];
        let is_unaligned = task.allows_overtaking && self.now() >= barrier.overtakes_from();
        // The coordinator calls a task whose senders have exited. Only the head of a loop still
        // gets rows then.
        let gets_no_rows = input.is_none() && task.forward_inputs == task.inputs.len();
        match barrier.protocol {
            Protocol::ChandyLamport => Handling::Record,
            _ if is_unaligned => Handling::Record,
            Protocol::AtLeastOnce => Handling::Count,
            _ if gets_no_rows
                || self.blueprint.checkpoints.omission == Some(OmittedStep::Alignment) =>
            {
                Handling::Count
            }
            _ => Handling::Block,
        }
    }

    /// `input` is `None` for the coordinator's call to a task that has no running sender.
    pub(crate) fn on_barrier(
        &mut self,
        id: TaskId,
        input: Option<usize>,
        barrier: Barrier,
        overtaken: Vec<Changes>,
    ) -> Result<()> {
        let (now, handling) = (self.now(), self.handling(id, input, barrier));
        let was_waiting = self.deployment.tasks[id.0]
            .gate
            .round()
            .is_some_and(|round| round.barrier == barrier);
        self.drive_gate(id, input.map(|input| (input, overtaken)), |gate| {
            gate.on_barrier(input, barrier, handling, now)
        })?;

        let task = &self.deployment.tasks[id.0];
        let round = task
            .gate
            .round()
            .filter(|round| round.barrier == barrier && round.handling == handling && !was_waiting);
        let Some((input, awaited)) = input.zip(round.and_then(|round| round.awaited().next()))
        else {
            return Ok(());
        };
        let (id, rows_ahead) = (
            barrier.id,
            self.deployment.channels[task.inputs[awaited]].rows_before_barrier(),
        );
        let (task, rows_ahead, awaited_inputs) = (
            task.subtask,
            rows_ahead.map(|rows| rows as u64),
            round.map_or(0, |it| it.awaited().count()),
        );
        match handling {
            Handling::Block => self.record(CheckpointEvent::InputBlocked {
                task,
                id,
                input,
                awaited,
                rows_ahead,
            }),
            Handling::Record => self.record(CheckpointEvent::Recording {
                task,
                barrier,
                input,
                awaited: awaited_inputs,
            }),
            Handling::Count => {}
        }
        Ok(())
    }

    /// Handles what goes before any row, even under backpressure: an alignment that has taken too
    /// long, or an unaligned barrier. True if there was any.
    pub(crate) fn take_urgent(&mut self, id: TaskId) -> Result<bool> {
        let (
            now,
            ExecutionGraph {
                tasks, channels, ..
            },
        ) = (self.scheduler.now(), &mut self.deployment);
        let task = &tasks[id.0];
        // As in Flink, a burst of timers is not interrupted.
        if !task.allows_overtaking
            || matches!(task.unread.front(), Some(PendingInput::Timers { .. }))
        {
            return Ok(false);
        }
        let is_overdue = |round: &Alignment| {
            round.handling == Handling::Block && now >= round.barrier.overtakes_from()
        };
        if task.gate.round().is_some_and(is_overdue) {
            self.finish_step(id, StepOutput::default(), cost::MESSAGE);
            self.drive_gate(id, None, BarrierHandler::on_overdue)?;
            return Ok(true);
        }
        let arrived = |(input, &channel): (usize, &usize)| {
            Some((input, channel, channels[channel].receive_express(now)?))
        };
        let Some((input, channel, (express, overtaken))) =
            task.inputs.iter().enumerate().find_map(arrived)
        else {
            return Ok(false);
        };
        self.traffic.note(
            &self.deployment,
            channel,
            Cargo::Barrier(express.barrier.id),
            express.written,
            now,
        );
        self.finish_step(id, StepOutput::default(), cost::MESSAGE);
        self.on_barrier(id, Some(input), express.barrier, overtaken)?;
        Ok(true)
    }

    /// Gives an event to a task's gate. With a barrier come its input and the rows that it has
    /// overtaken.
    pub(crate) fn drive_gate(
        &mut self,
        id: TaskId,
        mut passed: Option<(usize, Vec<Changes>)>,
        event: impl FnOnce(&mut BarrierHandler) -> Vec<BarrierEffect>,
    ) -> Result<()> {
        let (
            now,
            ExecutionGraph {
                tasks, channels, ..
            },
        ) = (self.scheduler.now(), &mut self.deployment);
        let task = &mut tasks[id.0];
        let held = task
            .inputs
            .iter()
            .enumerate()
            .filter(|(input, _)| task.gate.is_blocked(*input));
        let (subtask, rows_held) = (
            task.subtask,
            held.map(|(_, &it)| channels[it].rows_arrived(now) as u64)
                .sum(),
        );
        for effect in event(&mut task.gate) {
            match effect {
                BarrierEffect::Save(round) => self.save(id, &round, rows_held)?,
                BarrierEffect::EndRecording => passed
                    .take()
                    .into_iter()
                    .for_each(|(input, rows)| self.keep_overtaken(id, input, rows)),
                BarrierEffect::Seal(round) => self.seal(id, &round),
                BarrierEffect::Decline(checkpoint) => {
                    self.deployment.tasks[id.0].saving = None;
                    self.send(id, Some(Payload::Cancel(checkpoint)));
                    self.schedule(
                        now + cost::CALL,
                        JobEvent::Decline {
                            id: checkpoint,
                            task: subtask,
                        },
                    );
                }
            }
        }
        Ok(())
    }

    /// Sends on what the first phase of an aggregate holds, which is no part of any snapshot. True
    /// if it held any.
    pub(crate) fn flush_combiner(&mut self, id: TaskId) -> bool {
        let Some(held) = self.deployment.tasks[id.0]
            .combiner
            .as_mut()
            .and_then(LocalAggregateBundle::flush)
        else {
            return false;
        };
        self.route(id, &[(None, held)]);
        self.send(id, None);
        true
    }

    /// The barrier goes out first, so that the tasks downstream need not wait for this one's state
    /// to be written.
    fn save(&mut self, id: TaskId, round: &Alignment, rows_held: u64) -> Result<()> {
        let (now, barrier) = (self.now(), round.barrier);
        if barrier.protocol != Protocol::StopTheWorld {
            self.flush_lake_writer(id)?;
            self.flush_combiner(id);
            self.send(id, Some(Payload::Barrier(barrier)));
        }
        if now >= barrier.overtakes_from() {
            self.deployment.tasks[id.0]
                .outputs
                .clone()
                .into_iter()
                .for_each(|channel| self.hurry(channel, barrier));
        }
        let is_savepoint = self
            .coordinator
            .record(barrier.id)
            .is_some_and(|it| it.occasion.is_savepoint());
        let uploaded: Vec<&StoredFile> = self
            .storage
            .latest()
            .into_iter()
            .flat_map(CompletedCheckpoint::files)
            .collect();
        let uploaded = Some(&uploaded[..])
            .filter(|_| self.blueprint.checkpoints.is_incremental && !is_savepoint);
        let (task, waited) = (&mut self.deployment.tasks[id.0], now - round.began);
        let (part, blocking) = (
            task.snapshot(barrier.id, uploaded, now),
            round.handling == Handling::Block,
        );
        let (subtask, state, blocked) = (
            task.subtask,
            part.size(),
            if blocking { waited } else { Duration::ZERO },
        );
        task.saving = Some(Saving {
            part,
            in_flight: Vec::new(),
            blocked,
            overtaken_rows: 0,
        });
        // An unaligned barrier can come in the middle of a buffer.
        for (input, changes) in task
            .unread_rows()
            .map(|(input, changes)| (input, changes.clone()))
            .collect::<Vec<_>>()
        {
            self.keep_in_flight(id, input, [changes]);
        }
        self.attach_prepared_commits(subtask, barrier.id);
        self.audit
            .saw_snapshot(round, id, &self.deployment, &self.outside, now);

        self.deployment.tasks[id.0]
            .tend_files(now)
            .into_iter()
            .for_each(|event| self.record(event));

        let is_logging = round.awaited().next() >= Some(self.deployment.tasks[id.0].forward_inputs);
        let has_aligned =
            self.deployment.tasks[id.0].inputs.len() > 1 && self.deployment.has_running_sender(id);
        let (task, id) = (subtask, barrier.id);
        match round.awaited().count() {
            _ if round.handling == Handling::Record
                || barrier.protocol == Protocol::StopTheWorld => {}
            _ if is_logging => self.record(CheckpointEvent::Logging { task, id }),
            0 if has_aligned => self.record(CheckpointEvent::Aligned {
                task,
                id,
                waited,
                rows_held,
                state,
                blocking,
            }),
            0 => {}
            awaited => self.record(CheckpointEvent::Switched {
                task,
                barrier,
                awaited,
            }),
        }
        Ok(())
    }

    /// Lets a barrier overtake in one channel, if its receiver allows that.
    pub(crate) fn hurry(&mut self, channel: usize, barrier: Barrier) {
        let (now, channel) = (self.scheduler.now(), &mut self.deployment.channels[channel]);
        let receiver = channel.to;
        if self.deployment.tasks[receiver.0].allows_overtaking
            && let Some(arrival) = channel.hurry(barrier.id, now)
        {
            self.schedule(arrival, JobEvent::Wake(receiver));
        }
    }

    pub(crate) fn keep_in_flight(
        &mut self,
        id: TaskId,
        input: usize,
        runs: impl IntoIterator<Item = Changes>,
    ) {
        let channel = &self.deployment.channels[self.deployment.tasks[id.0].inputs[input]];
        let (edge, sender) = (
            channel.edge,
            self.deployment.tasks[channel.from.0].subtask.index,
        );
        if let Some(saving) = &mut self.deployment.tasks[id.0].saving
            && self.blueprint.checkpoints.omission != Some(OmittedStep::ChannelState)
        {
            saving
                .in_flight
                .extend(runs.into_iter().map(|changes| InFlight {
                    edge,
                    sender,
                    changes,
                }));
        }
    }

    fn keep_overtaken(&mut self, id: TaskId, input: usize, runs: Vec<Changes>) {
        let (rows, task) = (
            runs.iter().map(|run| run.len() as u64).sum(),
            &mut self.deployment.tasks[id.0],
        );
        if let (Some(saving), Some((checkpoint, _)), 1..) = (&mut task.saving, task.saved, rows) {
            saving.overtaken_rows += rows;
            let task = task.subtask;
            self.record(CheckpointEvent::Overtaken {
                task,
                id: checkpoint,
                input,
                rows,
            });
            self.keep_in_flight(id, input, runs);
        }
    }

    /// The files are written in the background, and the task reads on.
    fn seal(&mut self, id: TaskId, round: &Alignment) {
        let (now, task) = (self.now(), &mut self.deployment.tasks[id.0]);
        let Saving {
            part,
            in_flight,
            blocked,
            overtaken_rows,
        } = task.saving.take().expect("a gate saves before it seals");
        let (part, checkpoint) = (part.with_in_flight(&in_flight), round.barrier.id);
        task.saved = Some((checkpoint, part.size()));
        if let rows @ 1.. = part.in_flight_rows() {
            self.record(CheckpointEvent::InFlightSaved {
                task: part.task,
                id: checkpoint,
                rows,
            });
        }
        self.audit.saw_seal(checkpoint, id, now);
        let (first_barrier, alignment) = (round.began, now - round.began);
        self.write(Acknowledgement {
            id: checkpoint,
            part,
            first_barrier,
            alignment,
            blocked,
            overtaken_rows,
        });
    }
}
