//! Loops: knowing when one is empty, and when it is stuck.
//!
//! A row can go round any number of times, so the head of a loop holds its watermarks, and the end
//! of its input, until no row is left inside. Real engines find that out by counting rows in and
//! out. Here the simulator looks.

use crate::base::error::Result;
use crate::base::limits;
use crate::flink::checkpoint::Handling;
use crate::flink::graph::Loop;
use crate::flink::runtime::{
    ExecutionState, Job, JobEvent, PendingInput, Signal, Task, TaskId, TraceEvent,
};
use crate::flink::time::EventTime;
use crate::protocol::{CheckpointId, Subtask};
use crate::sim::Time;

#[derive(Clone, Debug, PartialEq)]
pub enum Deadlock {
    /// The head waits for a barrier that only it can send.
    Alignment { head: Subtask, id: CheckpointId },
    /// Each of these waits for credit from another of them.
    FullBuffers(Vec<Subtask>),
}

impl Deadlock {
    pub fn tasks(&self) -> &[Subtask] {
        match self {
            Deadlock::Alignment { head, .. } => std::slice::from_ref(head),
            Deadlock::FullBuffers(tasks) => tasks,
        }
    }
}

impl Job {
    pub(crate) fn watch_loops(&mut self) -> Result<()> {
        let blueprint = self.blueprint.clone();
        if blueprint.graph.loops.is_empty() {
            return Ok(());
        }
        blueprint
            .graph
            .loops
            .iter()
            .for_each(|circuit| self.release_watermark(circuit));
        let found = self.stuck_alignment().or_else(|| self.stuck_buffers());
        if let Some(deadlock) = found.clone().filter(|_| self.deadlock.is_none()) {
            self.record(TraceEvent::Deadlocked(deadlock));
        }
        self.deadlock = found;
        let back_edges = self
            .deployment
            .channels
            .iter()
            .filter(|it| blueprint.graph.edge(it.edge).is_feedback);
        let Some(busiest) = back_edges.max_by_key(|channel| channel.rows_read) else {
            return Ok(());
        };
        limits::LOOP_ROWS.check(busiest.rows_read).map_err(|error| {
            let circuit = blueprint
                .graph
                .loops
                .iter()
                .find(|it| it.head == blueprint.graph.edge(busiest.edge).to);
            let message = format!(
                "{} Does each row leave this loop in the end?",
                error.message
            );
            error.with_message(message).at(circuit.map(|it| it.span))
        })
    }

    /// The rows that have entered a loop and not yet left it.
    pub fn rows_circling(&self, circuit: &Loop) -> u64 {
        let of_task = |(_, task): (TaskId, &Task)| {
            let inner = &task.inputs[if task.subtask.vertex == circuit.head {
                task.forward_inputs
            } else {
                0
            }..];
            let queued = inner
                .iter()
                .map(|&it| &self.deployment.channels[it])
                .map(|it| it.rows_in_flight());
            queued.sum::<u64>()
                + task.stored_rows()
                + task
                    .unread_rows()
                    .map(|(_, rows)| rows.len() as u64)
                    .sum::<u64>()
        };
        circuit
            .members
            .iter()
            .flat_map(|vertex| self.deployment.tasks_of(*vertex))
            .map(of_task)
            .sum()
    }

    /// A row that enters by one subtask of the head can come back to another, so all go by the
    /// least watermark.
    fn release_watermark(&mut self, circuit: &Loop) {
        let heads = self.deployment.tasks_of(circuit.head);
        let open = heads
            .clone()
            .map(|(_, head)| head)
            .filter(|head| head.watermark.time != EventTime::END);
        let awake = open
            .clone()
            .filter(|head| !head.valve.is_idle())
            .map(|head| head.watermark.time)
            .min();
        // As in a valve: with nothing left to wait for, what any of them was promised holds.
        let least = awake
            .or(open.map(|head| head.watermark.time).max())
            .unwrap_or(EventTime::END);
        let is_idle = awake.is_none() && least != EventTime::END;
        let word = |(id, head): (TaskId, &Task)| match head.life == ExecutionState::Running
            && !head.has_signal()
        {
            true if head.has_sent_idle && !is_idle => Some((id, Signal::LoopIdle(false))),
            true if head.sent_watermark < least => Some((id, Signal::LoopEmpty(least))),
            true if is_idle && !head.has_sent_idle => Some((id, Signal::LoopIdle(true))),
            _ => None,
        };
        let due: Vec<(TaskId, Signal)> = heads.filter_map(word).collect();
        if !due.is_empty() && self.rows_circling(circuit) == 0 {
            due.into_iter()
                .for_each(|(head, signal)| self.signal(head, signal));
        }
    }

    pub(crate) fn signal(&mut self, task: TaskId, signal: Signal) {
        self.deployment.tasks[task.0]
            .unread
            .push_back(PendingInput::Signal(signal));
        self.schedule(self.now(), JobEvent::Wake(task));
    }

    fn stuck_alignment(&self) -> Option<Deadlock> {
        self.deployment.tasks.iter().find_map(|task| {
            let round = task.gate.round().filter(|round| {
                round.handling == Handling::Block && round.barrier.overtakes_from() == Time::NEVER
            })?;
            (round.awaited().next()? >= task.forward_inputs).then_some(Deadlock::Alignment {
                head: task.subtask,
                id: round.barrier.id,
            })
        })
    }

    /// A task that waits for credit reads nothing, and so gives none. Take away each that does not
    /// both wait for another and keep one waiting, and what is left is a ring.
    fn stuck_buffers(&self) -> Option<Deadlock> {
        let (tasks, channels) = (&self.deployment.tasks, &self.deployment.channels);
        let waits = || {
            channels
                .iter()
                .filter(|channel| !channel.backlog.is_empty())
        };
        waits().find(|channel| self.blueprint.graph.edge(channel.edge).is_feedback)?;
        let mut is_stuck = vec![true; tasks.len()];
        let is_in_ring = |id: usize, is_stuck: &[bool]| {
            waits().any(|it| it.from.0 == id && is_stuck[it.to.0])
                && waits().any(|it| it.to.0 == id && is_stuck[it.from.0])
        };
        while let Some(free) =
            (0..tasks.len()).find(|id| is_stuck[*id] && !is_in_ring(*id, &is_stuck))
        {
            is_stuck[free] = false;
        }
        let ring: Vec<Subtask> = tasks
            .iter()
            .zip(is_stuck)
            .filter(|(_, is_stuck)| *is_stuck)
            .map(|(task, _)| task.subtask)
            .collect();
        (!ring.is_empty()).then_some(Deadlock::FullBuffers(ring))
    }
}
