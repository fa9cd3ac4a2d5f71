//! One life of a job: its graph spread over subtasks and channels. A crash throws all of it away.

use std::rc::Rc;

use super::stream_task::{PendingInput, RoutedElement, Signal};
use super::task::{ExecutionState, Task, TaskRole};
use crate::base::settings;
use crate::base::sorting::Sorting;
use crate::flink::connectors::SinkWriter;
use crate::flink::connectors::source::SourceReader;
use crate::flink::graph::{EdgeId, Exchange, Head, JobPlan, Placement};
use crate::flink::network::channel::into_buffers;
use crate::flink::network::{Channel, StreamElement};
use crate::flink::operators::KeyedOperator;
use crate::flink::state::KeyedState;
use crate::labs::load::Spreader;
use crate::protocol::{Subtask, VertexId};
use crate::sim::{Random, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TaskId(pub usize);

#[derive(Clone)]
pub struct ExecutionGraph {
    pub layout: Rc<Placement>,
    pub tasks: Vec<Task>,
    pub channels: Vec<Channel>,
}

impl ExecutionGraph {
    /// Fresh tasks that run from `up_since`, and empty channels. The sources' first rows are due at
    /// `start`.
    pub fn new(
        blueprint: &JobPlan,
        layout: Rc<Placement>,
        up_since: Time,
        start: Time,
    ) -> ExecutionGraph {
        let (graph, settings) = (&blueprint.graph, &blueprint.script.settings);
        let subtasks_of = |vertex: VertexId| {
            (0..layout.width(vertex)).map(move |index| Subtask { vertex, index })
        };
        let subtasks: Vec<Subtask> = graph.ids().flat_map(subtasks_of).collect();
        let ids = |vertex: VertexId| {
            subtasks
                .iter()
                .enumerate()
                .filter(move |(_, task)| task.vertex == vertex)
        };

        let mut channels = Vec::new();
        let (mut inputs, mut outputs) = (
            vec![Vec::new(); subtasks.len()],
            vec![Vec::new(); subtasks.len()],
        );
        for (number, edge) in graph.edges.iter().enumerate() {
            let is_pointwise = *layout.exchange(graph, EdgeId(number)) == Exchange::Forward;
            let credits = match settings.get(if edge.is_feedback {
                &settings::BACK_EDGE_CREDITS
            } else {
                &settings::CHANNEL_CREDITS
            }) {
                0 => u32::MAX,
                credits => credits,
            };
            let pairs = ids(edge.from).flat_map(|from| ids(edge.to).map(move |to| (from, to)));
            for ((from, sender), (to, receiver)) in
                pairs.filter(|((_, from), (_, to))| !is_pointwise || from.index == to.index)
            {
                let purpose = format!(
                    "latency of edge {number} from {} to {}",
                    sender.index, receiver.index
                );
                let factor = Random::new(blueprint.seed, &purpose)
                    .around_one(settings.get(&settings::LATENCY_SPREAD));
                let latency = settings.get(&settings::CHANNEL_LATENCY).scaled(factor);
                outputs[from].push(channels.len());
                inputs[to].push(channels.len());
                let channel =
                    Channel::new(EdgeId(number), TaskId(from), TaskId(to), latency, credits);
                let is_local = graph
                    .core_of(*sender)
                    .is_some_and(|core| graph.core_of(*receiver) == Some(core));
                channels.push(if is_local { channel.local() } else { channel });
            }
        }

        let task = |(&subtask, (inputs, outputs)): (&Subtask, (Vec<usize>, Vec<usize>))| {
            let vertex = graph.vertex(subtask.vertex);
            let role = match &vertex.head {
                Head::Source(source) => TaskRole::Source(
                    source.clone(),
                    SourceReader::new(source, subtask, layout.width(subtask.vertex), start),
                ),
                Head::Keyed(operator) => {
                    TaskRole::Keyed(operator.clone(), KeyedState::new(blueprint.lsm))
                }
                Head::Relay | Head::Loop => TaskRole::Relay,
                Head::Sink(sink) => TaskRole::Sink(SinkWriter {
                    sink: sink.clone(),
                    index: subtask.index,
                    ..SinkWriter::default()
                }),
            };
            let is_shuffled = |&channel: &usize| {
                !matches!(
                    layout.exchange(graph, channels[channel].edge),
                    Exchange::Forward | Exchange::Broadcast
                )
            };
            let allows_overtaking = inputs.iter().all(is_shuffled);
            let back_edges = inputs
                .iter()
                .filter(|&&channel| graph.edge(channels[channel].edge).is_feedback)
                .count();
            let mut task = Task::new(
                subtask,
                role,
                vertex.combiner.clone(),
                allows_overtaking,
                [inputs, outputs],
            );
            let is_started = |operator: &&Rc<KeyedOperator>| operator.logic().traits().needs_open;
            task.unread.extend(
                graph
                    .operator(subtask.vertex)
                    .filter(is_started)
                    .map(|_| PendingInput::Signal(Signal::Started)),
            );
            let spread = graph
                .edges_from(subtask.vertex)
                .filter(|(_, edge)| matches!(edge.exchange, Exchange::Spread(_)));
            task.spreaders = spread
                .map(|(id, edge)| Spreader::new(id, layout.width(edge.to), subtask.index))
                .collect();
            Task {
                up_since,
                ..task.with_back_edges(back_edges, settings.get(&settings::ALIGN_BACK_EDGE))
            }
        };
        let tasks = subtasks
            .iter()
            .zip(inputs.into_iter().zip(outputs))
            .map(task)
            .collect();
        ExecutionGraph {
            layout,
            tasks,
            channels,
        }
    }

    pub fn ids(&self) -> impl Iterator<Item = TaskId> + use<> {
        (0..self.tasks.len()).map(TaskId)
    }

    pub fn id_of(&self, subtask: Subtask) -> Option<TaskId> {
        self.tasks
            .iter()
            .position(|task| task.subtask == subtask)
            .map(TaskId)
    }

    pub fn subtasks(&self, vertex: VertexId) -> impl Iterator<Item = &Task> + Clone {
        self.tasks
            .iter()
            .filter(move |task| task.subtask.vertex == vertex)
    }

    pub fn find(&self, subtask: Subtask) -> Option<&Task> {
        self.tasks.iter().find(|task| task.subtask == subtask)
    }

    pub fn tasks_of(&self, vertex: VertexId) -> impl Iterator<Item = (TaskId, &Task)> + Clone {
        (0..)
            .map(TaskId)
            .zip(&self.tasks)
            .filter(move |(_, task)| task.subtask.vertex == vertex)
    }

    pub fn running(&self) -> impl Iterator<Item = TaskId> + use<> {
        self.ids()
            .filter(|id| self.tasks[id.0].life == ExecutionState::Running)
            .collect::<Vec<_>>()
            .into_iter()
    }

    pub fn ends(&self, channel: &Channel) -> (Subtask, Subtask) {
        (
            self.tasks[channel.from.0].subtask,
            self.tasks[channel.to.0].subtask,
        )
    }

    pub fn has_running_sender(&self, task: TaskId) -> bool {
        let task = &self.tasks[task.0];
        task.inputs[..task.forward_inputs].iter().any(|&channel| {
            self.tasks[self.channels[channel].from.0].life != ExecutionState::Exited
        })
    }

    /// The subtasks of the sink, which come last.
    pub fn sinks(&self) -> &[Task] {
        &self.tasks[self.tasks.partition_point(|task| task.writer().is_none())..]
    }

    pub fn writers(&self) -> impl Iterator<Item = &SinkWriter> {
        self.sinks().iter().filter_map(Task::writer)
    }

    pub fn writers_mut(&mut self) -> impl Iterator<Item = &mut SinkWriter> {
        self.tasks.iter_mut().filter_map(|task| {
            if let TaskRole::Sink(writer) = &mut task.role {
                Some(writer)
            } else {
                None
            }
        })
    }

    /// The rows that the sink holds, open or prepared, and the changes that wait for a lake table's
    /// next commit.
    pub fn uncommitted_rows(&self) -> u64 {
        let unwritten: u64 = self.tasks.iter().map(Task::buffered_changes).sum();
        unwritten
            + self
                .writers()
                .map(|writer| (writer.open.len() + writer.prepared_rows()) as u64)
                .sum::<u64>()
    }

    /// Whether the end of the input has come all the way through.
    pub fn is_drained(&self) -> bool {
        self.sinks().iter().all(|sink| sink.is_drained)
    }

    /// One slot holds a subtask of every vertex.
    pub fn slots(&self) -> u32 {
        self.tasks
            .iter()
            .map(|task| task.subtask.index + 1)
            .max()
            .unwrap_or(1)
    }

    /// The tasks that channels link to `task`, in either direction. `None` if that is all of them.
    pub fn region_of(&self, task: Subtask) -> Option<Rc<[Subtask]>> {
        let (mut is_member, mut frontier) = (
            vec![false; self.tasks.len()],
            Vec::from_iter(self.id_of(task)),
        );
        while let Some(TaskId(next)) = frontier.pop() {
            if !std::mem::replace(&mut is_member[next], true) {
                let channels = self.tasks[next]
                    .inputs
                    .iter()
                    .chain(&self.tasks[next].outputs)
                    .map(|&it| &self.channels[it]);
                frontier.extend(
                    channels
                        .flat_map(|channel| [channel.from, channel.to])
                        .filter(|end| !is_member[end.0]),
                );
            }
        }
        let members = self
            .tasks
            .iter()
            .zip(&is_member)
            .filter(|(_, is_member)| **is_member)
            .map(|(task, _)| task.subtask);
        is_member.contains(&false).then(|| members.collect())
    }

    /// Takes the tasks of one region, and their channels, from a deployment of the same shape.
    pub fn replace(&mut self, fresh: ExecutionGraph, is_member: impl Fn(Subtask) -> bool) {
        for (old, new) in self
            .channels
            .iter_mut()
            .zip(fresh.channels)
            .filter(|(old, _)| is_member(fresh.tasks[old.to.0].subtask))
        {
            *old = new;
        }
        self.tasks
            .iter_mut()
            .zip(fresh.tasks)
            .filter(|(old, _)| is_member(old.subtask))
            .for_each(|(old, new)| *old = new);
    }

    pub fn is_backpressured(&self, task: &Task) -> bool {
        task.outputs
            .iter()
            .any(|&channel| !self.channels[channel].backlog.is_empty())
    }

    /// The offset of every partition, by source and then by partition.
    pub fn offsets(&self) -> Vec<u64> {
        let mut cursors: Vec<_> = self
            .tasks
            .iter()
            .flat_map(|task| {
                task.cursors()
                    .iter()
                    .map(|c| (task.subtask.vertex, c.partition, c.position.offset))
            })
            .collect();
        cursors.order();
        cursors.into_iter().map(|(.., offset)| offset).collect()
    }

    pub fn late_rows(&self) -> u64 {
        self.tasks.iter().map(|task| task.late_rows).sum()
    }

    pub fn rows_bound_for(&self, task: &Task) -> u64 {
        task.inputs
            .iter()
            .map(|&channel| self.channels[channel].rows_in_flight())
            .sum()
    }

    pub fn rows_in_flight(&self) -> u64 {
        self.tasks
            .iter()
            .map(|task| self.rows_bound_for(task))
            .sum()
    }

    /// Puts a task's output in its channels' backlogs: rows as each edge deals them out, and all
    /// else in every channel.
    pub(crate) fn route(
        &mut self,
        task: TaskId,
        output: &[RoutedElement],
        blueprint: &JobPlan,
        now: Time,
    ) {
        let ExecutionGraph {
            tasks,
            channels,
            layout,
        } = self;
        let (
            Task {
                outputs,
                rows_out,
                subtask,
                spreaders,
                ..
            },
            mut start,
        ) = (&mut tasks[task.0], 0);
        while let Some(id) = outputs.get(start).map(|&channel| channels[channel].edge) {
            let own = &outputs[start
                ..start
                    + outputs[start..].partition_point(|&channel| channels[channel].edge == id)];
            let (edge, exchange) = (
                blueprint.graph.edge(id),
                layout.exchange(&blueprint.graph, id),
            );
            let (owners, mut spreader) = (
                layout.owners(edge.to),
                spreaders.iter_mut().find(|it| it.edge == id),
            );
            let (grouping, mut routed) = (blueprint.grouping(edge.to), vec![Vec::new(); own.len()]);
            let mut turn = u64::from(subtask.index)
                + own
                    .iter()
                    .map(|&channel| channels[channel].rows_written)
                    .sum::<u64>();
            for (_, element) in output
                .iter()
                .filter(|(only, _)| only.is_none_or(|only| only == id))
            {
                let count = element.rows().map_or(0, |changes| changes.len() as u64);
                match element {
                    StreamElement::Rows(changes)
                        if own.len() > 1 && *exchange != Exchange::Broadcast =>
                    {
                        let mut receiver = |row: usize| match (exchange, &mut spreader) {
                            (Exchange::Hash(key_types), _) => owners
                                .of(grouping.of(changes.rows.cells(row), key_types))
                                .into(),
                            (Exchange::Spread(key_types), Some(spreader)) => {
                                let hash = grouping.hash(changes.rows.cells(row), key_types);
                                let key = changes
                                    .rows
                                    .cells(row)
                                    .take(key_types.len())
                                    .map(|cell| cell.to_value())
                                    .collect();
                                spreader
                                    .choose(
                                        key,
                                        hash,
                                        owners.of(grouping.of_hash(hash)),
                                        &blueprint.policies,
                                    )
                                    .into()
                            }
                            _ => (turn + row as u64) % own.len() as u64,
                        };
                        let mut rows: Vec<Vec<u32>> = vec![Vec::new(); own.len()];
                        (0..changes.len())
                            .for_each(|row| rows[receiver(row) as usize].push(row as u32));
                        let shares = routed
                            .iter_mut()
                            .zip(rows)
                            .filter(|(_, rows)| !rows.is_empty());
                        shares.for_each(|(share, rows)| {
                            share.push(StreamElement::Rows(changes.take(&rows)))
                        });
                    }
                    StreamElement::Watermark(_) | StreamElement::Idle(_) if edge.is_feedback => {}
                    for_all => routed
                        .iter_mut()
                        .for_each(|share| share.push(for_all.clone())),
                }
                (turn, *rows_out) = (turn + count, *rows_out + count);
            }
            for (&channel, elements) in own.iter().zip(routed) {
                into_buffers(elements, blueprint.buffer_rows)
                    .into_iter()
                    .for_each(|it| channels[channel].write(it, now));
            }
            start += own.len();
        }
    }
}
