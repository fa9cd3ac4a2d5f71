//! The driver of micro-batches. It runs one batch's job at a time, which is why a slow batch delays
//! all later ones.

use super::{BatchSignal, ReceiverProgress};
use crate::flink::checkpoint::CheckpointTrigger;
use crate::flink::graph::JobGraph;
use crate::flink::runtime::{ExecutionState, Job, JobEvent, Signal, Task, TaskId};
use crate::flink::time::EventTime;
use crate::labs::LabOperator;
use crate::plan::dataflow::Schedule;
use crate::protocol::VertexId;

/// Whether a vertex is fed by a receiver, however indirectly.
fn is_behind_receiver(graph: &JobGraph, vertex: VertexId) -> bool {
    let mut behind = vec![false; graph.vertices.len()];
    // The edges into a vertex come before those out of it.
    for edge in graph.edges.iter().filter(|edge| !edge.is_feedback) {
        let is_receiver = schedule_of(graph, edge.from).is_some();
        behind[edge.to.0] |= is_receiver || behind[edge.from.0];
    }
    behind[vertex.0]
}

/// The schedule of a vertex, if it is a receiver.
fn schedule_of(graph: &JobGraph, vertex: VertexId) -> Option<Schedule> {
    match graph.lab_operators.get(&vertex) {
        Some(LabOperator::Receiver(schedule)) => Some(*schedule),
        _ => None,
    }
}

fn progress_of(graph: &JobGraph, task: &Task) -> Option<ReceiverProgress> {
    schedule_of(graph, task.subtask.vertex)?;
    task.state().map(ReceiverProgress::of)
}

impl Job {
    /// Tells each receiver once every stage has finished its batch, and the batch's checkpoint, if
    /// it has one, is over.
    pub(crate) fn drive_batches(&mut self) {
        // A world that is being stopped would never come to rest.
        if !self.blueprint.has_batches || self.halt.is_some() {
            return;
        }
        for id in self.deployment.ids() {
            if let Some((time, is_checkpointed)) = self.finished_batch(id)
                && (!is_checkpointed || self.has_checkpointed(time, id))
            {
                self.signal(id, Signal::Extension(BatchSignal::BatchDone));
            } else if let Some(last) = self.last_batch(id) {
                self.signal(id, Signal::Extension(BatchSignal::LastBatch(last)));
            }
        }
    }

    /// A job has one clock. So a receiver whose input has ended goes on with empty batches until
    /// the others' have too, and its windows go on sliding. One that is fed by another's batches is
    /// not waited for: it ends only after that.
    fn last_batch(&self, id: TaskId) -> Option<i64> {
        let has_ended = |task: &Task| {
            task.life == ExecutionState::Running && task.watermark.time == EventTime::END
        };
        let task =
            Some(&self.deployment.tasks[id.0]).filter(|it| has_ended(it) && !it.has_signal())?;
        let own = progress_of(&self.blueprint.graph, task).filter(|progress| progress.last == 0)?;
        let receivers = self
            .deployment
            .tasks
            .iter()
            .filter_map(|task| Some((task, progress_of(&self.blueprint.graph, task)?)));
        let mut awaited = receivers
            .filter(|(task, _)| !is_behind_receiver(&self.blueprint.graph, task.subtask.vertex));
        awaited.try_fold(own.cut + 1, |last, (task, theirs)| match theirs.last {
            0 => has_ended(task).then_some(last.max(theirs.cut + 1)),
            known => Some(last.max(known)),
        })
    }

    fn finished_batch(&self, id: TaskId) -> Option<(EventTime, bool)> {
        let task = Some(&self.deployment.tasks[id.0])
            .filter(|it| it.life == ExecutionState::Running && !it.has_signal())?;
        let graph = &self.blueprint.graph;
        let schedule = schedule_of(graph, task.subtask.vertex)?;
        let batch = progress_of(graph, task)?.running()?;
        let time = schedule.time_of(batch);
        let is_checkpointed = schedule.is_checkpointed(batch);
        let is_part = |task: &&Task| {
            matches!(
                graph.lab_operators.get(&task.subtask.vertex),
                Some(LabOperator::Stage)
            )
        };
        let is_done = |task: &Task| task.sent_watermark >= time && task.works_until <= self.now();
        self.deployment
            .tasks
            .iter()
            .filter(is_part)
            .chain([task])
            .all(is_done)
            .then_some((time, is_checkpointed))
    }

    fn has_checkpointed(&mut self, batch: EventTime, receiver: TaskId) -> bool {
        if self.checkpointed_batch < Some(batch) {
            self.checkpointed_batch = Some(batch);
            self.request_checkpoint(CheckpointTrigger::Requested);
            self.schedule(self.now(), JobEvent::Wake(receiver));
        }
        !self.coordinator.is_under_way(CheckpointTrigger::Requested)
    }
}
