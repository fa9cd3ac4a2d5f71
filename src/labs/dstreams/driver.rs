//! The driver of micro-batches: Spark Streaming's `JobScheduler`.
//!
//! It runs one batch's job at a time, which is why a slow batch delays all later ones. A receiver
//! starts its next batch only when the driver has told it that every stage has finished the last,
//! and that the checkpoint of that batch, if it has one, is over.

use std::collections::{BTreeMap, BTreeSet};

use super::receiver::{BatchSignal, ReceiverProgress};
use crate::flink::checkpoint::CheckpointTrigger;
use crate::flink::graph::JobGraph;
use crate::flink::network::TaskId;
use crate::flink::runtime::{Job, PendingInput, Task};
use crate::flink::time::EventTime;
use crate::labs::lab_operator::LabOperator;
use crate::labs::planner::LabPlan;
use crate::plan::dataflow::Schedule;
use crate::protocol::VertexId;

#[derive(Clone)]
pub struct BatchDriver {
    receivers: BTreeMap<VertexId, Schedule>,
    stages: Vec<VertexId>,
    /// The vertices that are fed by a receiver, however indirectly.
    behind_receivers: BTreeSet<VertexId>,
    /// The time of the latest batch for which a checkpoint has been asked.
    checkpointed: Option<EventTime>,
}

/// What the driver wants done for a receiver.
pub enum DriverAction {
    /// Request a checkpoint.
    Checkpoint,
    /// Put this in the receiver's mailbox.
    Tell(PendingInput),
}

impl BatchDriver {
    pub fn new(graph: &JobGraph, plan: &LabPlan) -> BatchDriver {
        let mut receivers = BTreeMap::new();
        let mut stages = Vec::new();
        for (vertex, operator) in plan.operators() {
            if let LabOperator::Receiver(schedule) = operator {
                receivers.insert(vertex, *schedule);
            } else if let LabOperator::Stage = operator {
                stages.push(vertex);
            }
        }

        // The edges into a vertex come before those out of it, so one pass is enough.
        let mut behind_receivers = BTreeSet::new();
        for edge in graph.edges.iter().filter(|edge| !edge.is_feedback) {
            if receivers.contains_key(&edge.from) || behind_receivers.contains(&edge.from) {
                behind_receivers.insert(edge.to);
            }
        }
        BatchDriver {
            receivers,
            stages,
            behind_receivers,
            checkpointed: None,
        }
    }

    /// The receivers to attend to. There are none while the sources are paused for a checkpoint,
    /// since a job that kept starting batches would never come to rest.
    pub fn receivers(&self, job: &Job) -> Vec<TaskId> {
        if job.checkpoints().source_pause().is_some() {
            return Vec::new();
        }
        self.receiver_tasks(job).map(Task::id).collect()
    }

    /// The next thing to do for a receiver. `None` if it has to wait.
    pub fn next_action(&mut self, receiver: TaskId, job: &Job) -> Option<DriverAction> {
        let task = job.execution_graph().task(receiver);
        // Its progress is out of date until it has handled what it was last told.
        if !task.is_running() || task.mailbox().has_control_message() {
            return None;
        }
        let schedule = self.receivers[&task.subtask().vertex];
        let tell = |signal| Some(DriverAction::Tell(PendingInput::Signal(signal)));

        if let Some(batch) = progress_of(task).running()
            && self.has_finished(schedule.time_of(batch), task, job)
        {
            if !schedule.is_checkpointed(batch) {
                return tell(BatchSignal::BatchDone);
            }
            let time = Some(schedule.time_of(batch));
            if self.checkpointed < time {
                self.checkpointed = time;
                return Some(DriverAction::Checkpoint);
            }
            if !job
                .checkpoints()
                .coordinator()
                .is_under_way(CheckpointTrigger::Requested)
            {
                return tell(BatchSignal::BatchDone);
            }
        }
        tell(BatchSignal::LastBatch(self.last_batch(task, job)?))
    }

    /// Whether a receiver and every stage have done all their work for the batch of this time.
    fn has_finished(&self, batch: EventTime, receiver: &Task, job: &Job) -> bool {
        let is_done = |task: &Task| {
            task.chain().sent_watermark() >= batch && task.work_clock().works_until() <= job.now()
        };
        let mut stage_tasks = self
            .stages
            .iter()
            .flat_map(|stage| job.execution_graph().subtasks(*stage));
        is_done(receiver) && stage_tasks.all(is_done)
    }

    /// The batch with which a receiver is to end, once that is known and unless it has been told.
    ///
    /// A job has one clock. So a receiver whose input has ended goes on with empty batches until
    /// the inputs of the others have ended too, and its windows go on sliding.
    fn last_batch(&self, receiver: &Task, job: &Job) -> Option<i64> {
        let has_ended = |task: &Task| task.is_running() && task.watermark().time == EventTime::END;
        if !has_ended(receiver) || progress_of(receiver).last != 0 {
            return None;
        }
        let mut last = progress_of(receiver).cut + 1;
        // A receiver that is fed by another's batches is not waited for, as it ends only after
        // that.
        for other in self
            .receiver_tasks(job)
            .filter(|other| !self.behind_receivers.contains(&other.subtask().vertex))
        {
            let progress = progress_of(other);
            let its_last = match progress.last {
                0 if has_ended(other) => progress.cut + 1,
                0 => return None,
                known => known,
            };
            last = last.max(its_last);
        }
        Some(last)
    }

    fn receiver_tasks<'a>(&self, job: &'a Job) -> impl Iterator<Item = &'a Task> {
        self.receivers
            .keys()
            .flat_map(|vertex| job.execution_graph().subtasks(*vertex))
    }
}

fn progress_of(receiver: &Task) -> ReceiverProgress {
    ReceiverProgress::of(
        receiver
            .keyed_state()
            .expect("a receiver is a stateful operator"),
    )
}
