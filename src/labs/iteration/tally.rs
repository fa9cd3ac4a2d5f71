//! Counts the rows of each loop in a completed checkpoint.
//!
//! The head of a loop cannot wait for a barrier on its back edge. It saves its state first, and
//! then logs what comes back until its own barrier has gone round (Carbone and others, 2015). The
//! tally shows what that log is for. If the loop neither multiplies nor filters its rows, then
//!
//! ```text
//!   entered = exited + logged
//! ```
//!
//! Channels count from zero again after a restart, so the tally keeps each checkpoint's counts, and
//! a restore carries on from those.

use std::collections::BTreeMap;

use crate::flink::audit::CheckpointCut;
use crate::flink::checkpoint::CompletedCheckpoint;
use crate::flink::failover::Outage;
use crate::flink::graph::JobGraph;
use crate::flink::runtime::{Environment, ExecutionGraph, TraceEvent};
use crate::labs::operator_event::LabOperatorEvent;
use crate::labs::planner::Loop;
use crate::protocol::{CheckpointId, Subtask, VertexId};

#[derive(Clone, Default)]
pub struct LoopTally {
    /// The counts from before each task last started.
    at_start: Crossings,
    /// What a restore from each checkpoint in storage starts the counts at.
    saved: BTreeMap<CheckpointId, Crossings>,
}

/// The rows that have entered and left a loop by one of its tasks, since the job first started.
#[derive(Clone, Copy, Default)]
struct Crossed {
    entered: u64,
    exited: u64,
}

/// By the head of a loop, and a task in that loop.
#[derive(Clone, Default)]
struct Crossings(BTreeMap<(VertexId, Subtask), Crossed>);

impl LoopTally {
    /// Logs the counts of each loop in a checkpoint that has just completed.
    pub fn count(
        &mut self,
        loops: &[Loop],
        checkpoint: &CompletedCheckpoint,
        cut: &CheckpointCut,
        job_graph: &JobGraph,
        graph: &ExecutionGraph,
        env: &mut Environment,
    ) {
        if loops.is_empty() {
            return;
        }
        let mut crossings = self.at_start.clone();
        for cycle in loops {
            crossings.add_cut(cycle, cut, graph);
            let Crossed { entered, exited } = crossings.total(cycle);
            let logged = crossings.add_rows_in_flight(cycle, checkpoint, job_graph);
            let event = LabOperatorEvent::LoopSaved {
                id: checkpoint.id,
                entered,
                exited,
                logged,
            };
            env.record(TraceEvent::Operator(
                Subtask {
                    vertex: cycle.head,
                    index: 0,
                },
                Box::new(event.into()),
            ));
        }
        self.saved
            .retain(|id, _| env.external.storage.find(*id).is_some());
        self.saved.insert(checkpoint.id, crossings);
    }

    pub fn on_tasks_restored(&mut self, outage: &Outage, checkpoint: Option<CheckpointId>) {
        if let Some(saved) = checkpoint.and_then(|id| self.saved.get(&id)) {
            let restored = saved
                .0
                .iter()
                .filter(|((_, task), _)| outage.includes(*task));
            self.at_start.0.extend(restored);
        }
    }
}

impl Crossings {
    /// Adds the rows that had crossed the border of a loop when its tasks saved their state.
    fn add_cut(&mut self, cycle: &Loop, cut: &CheckpointCut, graph: &ExecutionGraph) {
        let network = graph.network();
        let is_inside = |task: Subtask| cycle.members.contains(&task.vertex);
        for (id, point) in cut
            .points()
            .iter()
            .filter(|(_, point)| is_inside(point.task))
        {
            let task = graph.task(*id);
            let crossed = self.of(cycle, task.subtask());
            for (&input, rows) in task.inputs().iter().zip(&point.handled) {
                if !is_inside(network[input].sender().subtask) {
                    crossed.entered += rows;
                }
            }
            for (&output, rows) in task.outputs().iter().zip(&point.written) {
                if !is_inside(network[output].receiver().subtask) {
                    crossed.exited += rows;
                }
            }
        }
    }

    /// Adds the rows that a checkpoint has caught on their way into a loop. After a restore they
    /// enter from storage, where no channel counts them. Returns how many it has caught inside the
    /// loop.
    fn add_rows_in_flight(
        &mut self,
        cycle: &Loop,
        checkpoint: &CompletedCheckpoint,
        job_graph: &JobGraph,
    ) -> u64 {
        let mut inside = 0;
        for state in cycle
            .members
            .iter()
            .flat_map(|vertex| checkpoint.states_of(*vertex))
        {
            for in_flight in state.read_in_flight() {
                let rows = in_flight.changes.len() as u64;
                if cycle.members.contains(&job_graph.edge(in_flight.edge).from) {
                    inside += rows;
                } else {
                    self.of(cycle, state.subtask()).entered += rows;
                }
            }
        }
        inside
    }

    fn of(&mut self, cycle: &Loop, task: Subtask) -> &mut Crossed {
        self.0.entry((cycle.head, task)).or_default()
    }

    fn total(&self, cycle: &Loop) -> Crossed {
        let mut total = Crossed::default();
        for (_, crossed) in self.0.iter().filter(|((head, _), _)| *head == cycle.head) {
            total.entered += crossed.entered;
            total.exited += crossed.exited;
        }
        total
    }
}
