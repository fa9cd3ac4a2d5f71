//! Finds the two ways in which a loop can be stuck for good.
//!
//! Both come of treating the back edge like any other. A setting asks for each, to show why real
//! engines neither align barriers on a back edge nor limit its buffers.

use crate::flink::checkpoint::Handling;
use crate::flink::network::Channel;
use crate::flink::runtime::{Job, Task};
use crate::protocol::{CheckpointId, Subtask};
use crate::sim::Time;

#[derive(Clone, Debug, PartialEq)]
pub enum Deadlock {
    /// The head of a loop waits for a barrier that only it can send.
    Alignment { head: Subtask, id: CheckpointId },
    /// Each of these tasks waits for credit from another of them.
    FullBuffers(Vec<Subtask>),
}

impl Deadlock {
    pub(super) fn find(job: &Job) -> Option<Deadlock> {
        let mut tasks = job.execution_graph().tasks().iter();
        tasks
            .find_map(stuck_alignment)
            .or_else(|| full_buffers(job))
    }

    pub fn tasks(&self) -> &[Subtask] {
        match self {
            Deadlock::Alignment { head, .. } => std::slice::from_ref(head),
            Deadlock::FullBuffers(tasks) => tasks,
        }
    }
}

/// A task is stuck if it blocks, with no timeout, for barriers that can only come by back edges.
fn stuck_alignment(task: &Task) -> Option<Deadlock> {
    let alignment = task.checkpointer().handler().alignment()?;
    let blocks_for_ever =
        alignment.handling == Handling::Block && alignment.barrier.overtakes_from() == Time::NEVER;
    // Back edges are a task's last inputs, so if the first that it awaits is one, all are.
    let awaits_only_back_edges = task.input_gate().is_back_edge(alignment.awaited().next()?);
    (blocks_for_ever && awaits_only_back_edges).then_some(Deadlock::Alignment {
        head: task.subtask(),
        id: alignment.barrier.id,
    })
}

/// A task that waits for credit reads nothing, and so gives no credit. Take away each task that
/// does not both wait for another and keep one waiting, and what is left is a ring.
fn full_buffers(job: &Job) -> Option<Deadlock> {
    let graph = job.execution_graph();
    let full = || {
        graph
            .network()
            .channels()
            .iter()
            .filter(|channel| !channel.backlog().is_empty())
    };
    let is_back_edge = |channel: &Channel| job.plan().graph.edge(channel.edge()).is_feedback;
    if !full().any(is_back_edge) {
        return None;
    }

    let mut is_stuck = vec![true; graph.tasks().len()];
    let is_in_ring = |task: usize, is_stuck: &[bool]| {
        let waits = full()
            .any(|channel| channel.sender().task.0 == task && is_stuck[channel.receiver().task.0]);
        waits
            && full().any(|channel| {
                channel.receiver().task.0 == task && is_stuck[channel.sender().task.0]
            })
    };
    while let Some(free) =
        (0..is_stuck.len()).find(|&task| is_stuck[task] && !is_in_ring(task, &is_stuck))
    {
        is_stuck[free] = false;
    }
    let stuck = graph.tasks().iter().filter(|task| is_stuck[task.id().0]);
    let ring: Vec<Subtask> = stuck.map(Task::subtask).collect();
    (!ring.is_empty()).then_some(Deadlock::FullBuffers(ring))
}
