//! One life of a job: its graph spread over parallel tasks and their channels. This is Flink's
//! `ExecutionGraph`, together with the tasks that it has deployed.
//!
//! A job graph has one vertex for each chain of operators. Here each vertex has become as many
//! tasks as its parallelism, and each edge has become channels between them:
//!
//! ```text
//!   forward:  0 ──► 0        hash, rebalance, broadcast:  0 ──┬─► 0
//!             1 ──► 1                                     1 ──┴─► 1     (all to all)
//! ```
//!
//! A crash throws the affected tasks and channels away, and fresh ones take their place.

use std::ops::Range;
use std::rc::Rc;

use super::task::{ExecutionState, Task, TaskChannels};
use crate::base::settings;
use crate::flink::checkpoint::{CompletedCheckpoint, StateAssignment};
use crate::flink::connectors::SinkWriter;
use crate::flink::failover::{FailureCause, Outage};
use crate::flink::graph::{EdgeId, Exchange, JobPlan, Placement};
use crate::flink::network::{Channel, ChannelEnd, Network, Payload, TaskId};
use crate::flink::slowdown::Slowdowns;
use crate::protocol::{CheckpointId, Subtask, VertexId};
use crate::sim::{Random, Time};

#[derive(Clone)]
pub struct ExecutionGraph {
    placement: Rc<Placement>,
    /// By vertex, and then by index.
    tasks: Vec<Task>,
    network: Network,
}

/// Deploying, and changing what is deployed.
impl ExecutionGraph {
    /// Fresh tasks that run from `up_since`, and empty channels. The sources' first rows are due at
    /// `first_row`.
    pub fn new(
        plan: &JobPlan,
        placement: Rc<Placement>,
        up_since: Time,
        first_row: Time,
    ) -> ExecutionGraph {
        let mut ends = Vec::new();
        for vertex in plan.graph.ids() {
            for index in 0..placement.parallelism_of(vertex) {
                ends.push(ChannelEnd {
                    task: TaskId(ends.len()),
                    subtask: Subtask { vertex, index },
                });
            }
        }

        let mut network = Network::new(ends.len());
        let mut wiring = vec![TaskChannels::default(); ends.len()];
        for edge in plan.graph.edge_ids() {
            for channel in channels_of(edge, &ends, plan, &placement) {
                let sender = channel.sender().task;
                let receiver = channel.receiver().task;
                let index = network.add(channel);
                wiring[sender.0].outputs.push(index);
                wiring[receiver.0].inputs.push(index);
            }
        }

        let mut tasks = Vec::new();
        for (end, channels) in ends.into_iter().zip(wiring) {
            let parallelism = placement.parallelism_of(end.subtask.vertex);
            let head = super::task::HeadOperator::new(plan, end.subtask, parallelism, first_row);
            tasks.push(Task::new(end, head, channels, plan, &network, up_since));
        }
        ExecutionGraph {
            placement,
            tasks,
            network,
        }
    }

    /// Marks every task as waiting for its restart.
    pub fn mark_down(&mut self, until: Time, cause: FailureCause) {
        for task in &mut self.tasks {
            let has_crashed = cause == FailureCause::Crash(task.subtask());
            task.set_execution_state(ExecutionState::Down { until, has_crashed });
        }
    }

    /// Takes the tasks of an outage, and their channels, from a fresh graph of the same shape.
    pub fn replace_region(&mut self, fresh: ExecutionGraph, outage: &Outage) {
        self.network
            .replace_region(fresh.network, |task| outage.includes(task));
        for (old, new) in self.tasks.iter_mut().zip(fresh.tasks) {
            if outage.includes(old.subtask()) {
                *old = new;
            }
        }
    }

    /// Starts the tasks that an outage stopped, from a checkpoint or else from nothing.
    pub fn restore(
        &mut self,
        outage: &Outage,
        checkpoint: Option<&CompletedCheckpoint>,
        plan: &JobPlan,
    ) {
        for vertex in plan.graph.ids() {
            let owners = self.placement.owners(vertex);
            let assignment = checkpoint.map(|checkpoint| {
                (
                    checkpoint.id,
                    StateAssignment::read(checkpoint, vertex, owners, plan),
                )
            });
            let range = self.range_of(vertex);
            for task in self.tasks[range]
                .iter_mut()
                .filter(|task| outage.includes(task.subtask()))
            {
                task.set_execution_state(ExecutionState::Running);
                if let Some((id, assignment)) = &assignment {
                    task.restore(*id, assignment.share_of(task.subtask().index));
                }
            }
        }
    }

    /// Lets each task exit that had handled all its input when it saved a completed checkpoint, and
    /// returns those.
    ///
    /// Such a task stays until its receivers have read all its rows, because it still has to send
    /// barriers, which can overtake those rows. Sinks stay for the final checkpoint.
    pub fn exit_finished_tasks(&mut self, completed: CheckpointId) -> Vec<TaskId> {
        let mut exited = Vec::new();
        for id in self.running() {
            let task = &self.tasks[id.0];
            let mut unread = task
                .outputs()
                .iter()
                .flat_map(|&output| self.network[output].payloads());
            let may_exit = task.was_drained_at(completed)
                && task.sink_writer().is_none()
                && !unread.any(|payload| matches!(payload, Payload::EndOfData))
                && !self.has_running_sender(id);
            drop(unread);
            if may_exit {
                self.tasks[id.0].exit(&mut self.network);
                exited.push(id);
            }
        }
        exited
    }

    pub fn apply_slowdowns(&mut self, slowdowns: &Slowdowns) {
        self.network.apply_slowdowns(slowdowns);
        for task in &mut self.tasks {
            task.apply_slowdowns(slowdowns);
        }
    }

    /// Routes rows by other owners from now on. The parallelism of every vertex has to stay the
    /// same.
    pub fn set_placement(&mut self, placement: Rc<Placement>) {
        self.placement = placement;
    }

    pub fn task_mut(&mut self, id: TaskId) -> &mut Task {
        &mut self.tasks[id.0]
    }

    pub fn network_mut(&mut self) -> &mut Network {
        &mut self.network
    }

    /// One task, and all that it may touch of the graph during its turn.
    pub(super) fn lend(&mut self, id: TaskId) -> (&mut Task, &mut Network, &Placement) {
        (&mut self.tasks[id.0], &mut self.network, &self.placement)
    }

    pub(super) fn sink_writers_mut(&mut self) -> impl Iterator<Item = &mut SinkWriter> {
        self.tasks.iter_mut().filter_map(Task::sink_writer_mut)
    }
}

/// Looking in.
impl ExecutionGraph {
    pub fn placement(&self) -> &Rc<Placement> {
        &self.placement
    }

    pub fn network(&self) -> &Network {
        &self.network
    }

    pub fn tasks(&self) -> &[Task] {
        &self.tasks
    }

    pub fn task(&self, id: TaskId) -> &Task {
        &self.tasks[id.0]
    }

    /// The subtasks of one vertex, by index.
    pub fn subtasks(&self, vertex: VertexId) -> &[Task] {
        &self.tasks[self.range_of(vertex)]
    }

    /// `None` if the vertex has fewer subtasks, as it may have after a rescale.
    pub fn find(&self, subtask: Subtask) -> Option<&Task> {
        self.subtasks(subtask.vertex).get(subtask.index as usize)
    }

    pub fn running(&self) -> Vec<TaskId> {
        let running = self.tasks.iter().filter(|task| task.is_running());
        running.map(Task::id).collect()
    }

    pub fn has_running_sender(&self, id: TaskId) -> bool {
        self.task(id).input_gate().has_running_sender(&self.network)
    }

    pub fn has_running_receiver(&self, id: TaskId) -> bool {
        let mut receivers = self
            .task(id)
            .outputs()
            .iter()
            .map(|&output| self.network[output].receiver());
        receivers.any(|receiver| self.task(receiver.task).is_running())
    }

    pub fn sink_writers(&self) -> impl Iterator<Item = &SinkWriter> {
        self.tasks.iter().filter_map(Task::sink_writer)
    }

    /// Whether the end of the input has come all the way through to every sink.
    pub fn is_drained(&self) -> bool {
        let mut sinks = self
            .tasks
            .iter()
            .rev()
            .filter(|task| task.sink_writer().is_some());
        sinks.all(Task::is_drained)
    }

    /// The rows that wait for a checkpoint before anybody can see them: those in the sinks'
    /// transactions, and those that operators hold back for a barrier.
    pub fn uncommitted_rows(&self) -> u64 {
        let buffered: u64 = self
            .tasks
            .iter()
            .map(|task| task.head().buffered_changes())
            .sum();
        buffered
            + self
                .sink_writers()
                .map(SinkWriter::uncommitted_rows)
                .sum::<u64>()
    }

    /// The offset of every partition, by source and then by partition.
    pub fn offsets(&self) -> Vec<u64> {
        let mut offsets = std::collections::BTreeMap::new();
        for task in &self.tasks {
            for split in task.splits() {
                offsets.insert(
                    (task.subtask().vertex, split.partition()),
                    split.position().offset,
                );
            }
        }
        offsets.into_values().collect()
    }

    pub fn late_rows(&self) -> u64 {
        self.tasks
            .iter()
            .map(|task| task.metrics().late_rows())
            .sum()
    }

    /// The rows in a task's input channels.
    pub fn rows_bound_for(&self, task: &Task) -> u64 {
        task.inputs()
            .iter()
            .map(|&input| self.network[input].rows_in_flight())
            .sum()
    }

    /// How many slots the job needs. As in Flink, one slot holds a subtask of every vertex.
    pub fn slots(&self) -> u32 {
        self.tasks
            .iter()
            .map(|task| task.subtask().index + 1)
            .max()
            .unwrap_or(1)
    }

    /// The *failover region* of a task: all the tasks that channels link it to, in either
    /// direction. `None` if that is the whole job.
    pub fn region_of(&self, start: TaskId) -> Option<Rc<[Subtask]>> {
        let mut is_member = vec![false; self.tasks.len()];
        let mut frontier = vec![start];
        while let Some(id) = frontier.pop() {
            if std::mem::replace(&mut is_member[id.0], true) {
                continue;
            }
            let task = self.task(id);
            frontier.extend(
                task.inputs()
                    .iter()
                    .map(|&input| self.network[input].sender().task),
            );
            frontier.extend(
                task.outputs()
                    .iter()
                    .map(|&output| self.network[output].receiver().task),
            );
        }
        if !is_member.contains(&false) {
            return None;
        }
        let members = self.tasks.iter().filter(|task| is_member[task.id().0]);
        Some(members.map(Task::subtask).collect())
    }

    fn range_of(&self, vertex: VertexId) -> Range<usize> {
        let start = self
            .tasks
            .partition_point(|task| task.subtask().vertex < vertex);
        let end = self
            .tasks
            .partition_point(|task| task.subtask().vertex <= vertex);
        start..end
    }
}

/// The channels that an edge becomes, by sender and then by receiver.
fn channels_of(
    id: EdgeId,
    ends: &[ChannelEnd],
    plan: &JobPlan,
    placement: &Placement,
) -> Vec<Channel> {
    let graph = &plan.graph;
    let settings = &plan.script.settings;
    let edge = graph.edge(id);
    let is_pointwise = *placement.exchange(graph, id) == Exchange::Forward;
    let credits = match settings.get(if edge.is_feedback {
        &settings::BACK_EDGE_CREDITS
    } else {
        &settings::CHANNEL_CREDITS
    }) {
        0 => u32::MAX,
        credits => credits,
    };
    let usual_latency = settings.get(&settings::CHANNEL_LATENCY);
    let latency_spread = settings.get(&settings::LATENCY_SPREAD);
    let allows_overtaking = has_only_shuffled_inputs(edge.to, plan, placement);
    let ends_of = |vertex: VertexId| {
        ends.iter()
            .copied()
            .filter(move |end| end.subtask.vertex == vertex)
    };

    let mut channels = Vec::new();
    for sender in ends_of(edge.from) {
        for receiver in ends_of(edge.to) {
            if is_pointwise && sender.subtask.index != receiver.subtask.index {
                continue;
            }
            // Each channel draws from a stream of its own, so it has the same latency after a
            // restart.
            let purpose = format!(
                "latency of edge {} from {} to {}",
                id.0, sender.subtask.index, receiver.subtask.index
            );
            let latency =
                usual_latency.scaled(Random::new(plan.seed, &purpose).around_one(latency_spread));
            let mut channel = Channel::new(id, sender, receiver, latency, credits);
            let core = graph.core_of(sender.subtask);
            if core.is_some() && core == graph.core_of(receiver.subtask) {
                channel.make_local();
            }
            if !allows_overtaking {
                channel.forbid_overtaking();
            }
            channels.push(channel);
        }
    }
    channels
}

/// Flink takes unaligned checkpoints only at such a vertex.
fn has_only_shuffled_inputs(vertex: VertexId, plan: &JobPlan, placement: &Placement) -> bool {
    let edges = plan.graph.edge_ids();
    let mut inputs = edges.filter(|edge| plan.graph.edge(*edge).to == vertex);
    inputs.all(|edge| {
        !matches!(
            placement.exchange(&plan.graph, edge),
            Exchange::Forward | Exchange::Broadcast
        )
    })
}
