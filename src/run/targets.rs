//! The names by which a scenario points at a part of a run.
//!
//! An action's target and a lesson's highlight are written as text:
//!
//! ```text
//!   window.1              subtask 1 of the vertex `window`; a bare `window` is subtask 0
//!   source.0->window.1    the channel between two tasks
//!   table.clicks          every partition of a source table; `table.clicks.1` is one of them
//!   storage, coordinator  checkpoint storage, and the JobManager
//!   stage.2               a stage of a batch query
//! ```
//!
//! A name that stands for nothing is refused, with a message that says what there is.

use super::world::{Run, World};
use crate::base::error::{Class, Error, Result, comma_list};
use crate::base::{limits, sorting};
use crate::flink::connectors::source::Source;
use crate::flink::graph::{Exchange, JobGraph, Parallelism};
use crate::flink::slowdown::JobComponent;
use crate::labs::StreamRun;
use crate::protocol::{StageId, Subject, Subtask, VertexId};
use crate::snapshots::SystemPart;

/// How an action names the JobManager.
pub const COORDINATOR: &str = "coordinator";
/// How an action names checkpoint storage.
pub const STORAGE: &str = "storage";

/// How many of a job's tasks a refusal lists.
const TASKS_LISTED_MAX: usize = 12;

/// The error for a scenario that cannot be run as it is written.
pub(super) fn refusal(message: impl Into<String>) -> Error {
    Class::WeirInvalidScenario.error(message)
}

pub(super) fn stage_named(name: &str) -> Option<StageId> {
    let number = name.strip_prefix("stage.")?.parse().ok()?;
    Some(StageId(number))
}

impl Run {
    /// What the page selects for a name, if the name stands for anything that can be selected.
    pub fn subject_named(&self, name: &str) -> Option<Subject> {
        match &self.world {
            World::Batch(_) => stage_named(name).map(Subject::Stage),
            World::Stream(_) if name == COORDINATOR => Some(Subject::Coordinator),
            World::Stream(stream) => match JobTargets::of(stream).components(name).ok()?[..] {
                [JobComponent::Task(task)] => Some(Subject::Task(task)),
                [JobComponent::Channel(from, to)] => Some(Subject::Channel(from, to)),
                _ => None,
            },
            World::Processes(network) => match network.system.find(name)? {
                SystemPart::Process(process) => Some(Subject::Process(process)),
                SystemPart::Channel(channel) => Some(Subject::ProcessChannel(channel)),
            },
        }
    }
}

/// Looks names up in a job.
pub(super) struct JobTargets<'a> {
    stream: &'a StreamRun,
    /// The greatest parallelism that the job will have. An action may name a subtask that exists
    /// only after a rescale.
    max_parallelism: u32,
}

/// A source table that an action names.
pub(super) struct TableTarget<'a> {
    /// Every source that reads the table. A query that names it twice may have two.
    pub readers: Vec<VertexId>,
    /// The first of those.
    pub source: &'a Source,
    /// `None` if the action names no partition.
    pub partition: Option<usize>,
}

impl<'a> JobTargets<'a> {
    /// The names of the job as it is deployed.
    pub fn of(stream: &'a StreamRun) -> JobTargets<'a> {
        let max_parallelism = stream.job().execution_graph().placement().job_parallelism();
        JobTargets {
            stream,
            max_parallelism,
        }
    }

    /// Also accepts the subtasks that the job has at this parallelism.
    pub fn allow_parallelism(&mut self, parallelism: u32) {
        self.max_parallelism = self.max_parallelism.max(parallelism);
    }

    /// What can be slowed or stalled under a name.
    pub fn components(&self, target: &str) -> Result<Vec<JobComponent>> {
        if target.trim() == STORAGE {
            return Ok(vec![JobComponent::Storage]);
        }
        if let Some(table) = target.strip_prefix("table.") {
            return self.partitions(table);
        }
        let Some((from, to)) = target.split_once("->") else {
            return Ok(vec![JobComponent::Task(self.task(target)?)]);
        };
        let from = self.task(from)?;
        let to = self.task(to)?;
        if !self.may_have_channel(from, to) {
            return Err(refusal(format!(
                "An action names the channel `{target}`, and there is none between those tasks."
            )));
        }
        Ok(vec![JobComponent::Channel(from, to)])
    }

    pub fn task(&self, name: &str) -> Result<Subtask> {
        self.find_task(name.trim()).ok_or_else(|| {
            let job = self.stream.job();
            let tasks = job.execution_graph().tasks().iter().take(TASKS_LISTED_MAX);
            let known = comma_list(tasks.map(|task| job.plan().task_name(task.subtask())));
            refusal(format!(
                "An action names the task `{name}`. The job's tasks are {known}."
            ))
        })
    }

    /// Finds a source table, and checks that it has the partition.
    pub fn table(&self, name: &str, partition: Option<u32>) -> Result<TableTarget<'a>> {
        let tables = || {
            self.graph()
                .sources()
                .filter(|(_, source)| source.table.is_some())
        };
        let readers = || tables().filter(|(_, source)| source.name() == name);
        let Some((_, source)) = readers().next() else {
            let names = comma_list(sorting::distinct(tables().map(|(_, source)| source.name())));
            let known = if names.is_empty() { "none" } else { &names };
            return Err(refusal(format!(
                "An action names the table `{name}`. The query reads {known}."
            )));
        };
        let partition = partition.map(|number| number as usize);
        if let Some(number) = partition
            && number >= source.partitions.len()
        {
            let last = source.partitions.len() - 1;
            return Err(refusal(format!(
                "An action names partition {number} of `{name}`, whose last is {last}."
            )));
        }
        Ok(TableTarget {
            readers: readers().map(|(vertex, _)| vertex).collect(),
            source,
            partition,
        })
    }

    /// A vertex goes by its own name, and also by the name of the operator at its head.
    fn find_task(&self, name: &str) -> Option<Subtask> {
        let (vertex_name, index) = name.split_once('.').unwrap_or((name, "0"));
        let graph = self.graph();
        let by_own_name = graph.ids().find(|&id| graph.vertex(id).name == vertex_name);
        let vertex = by_own_name.or_else(|| {
            graph
                .ids()
                .find(|&id| graph.operator_name(id) == vertex_name)
        })?;
        let index = index.parse().ok()?;
        (index < self.max_subtasks(vertex)).then_some(Subtask { vertex, index })
    }

    /// The partitions that `clicks` or `clicks.1` stands for, at each source that reads the table.
    fn partitions(&self, name: &str) -> Result<Vec<JobComponent>> {
        let table = match name.rsplit_once('.') {
            Some((table, number)) if let Ok(number) = number.parse() => {
                self.table(table, Some(number))?
            }
            _ => self.table(name, None)?,
        };
        let numbers = match table.partition {
            Some(number) => number..number + 1,
            None => 0..table.source.partitions.len(),
        };
        let mut partitions = Vec::new();
        for reader in table.readers {
            partitions.extend(
                numbers
                    .clone()
                    .map(|number| JobComponent::Partition(reader, number)),
            );
        }
        Ok(partitions)
    }

    /// A forward edge links only subtasks of the same index. But it becomes a rebalance, which
    /// links them all, whenever its two vertices differ in parallelism.
    fn may_have_channel(&self, from: Subtask, to: Subtask) -> bool {
        let mut edges = self.graph().edges_from(from.vertex);
        let Some((_, edge)) = edges.find(|(_, edge)| edge.to == to.vertex) else {
            return false;
        };
        let may_differ =
            self.has_autoscaler() || self.max_subtasks(from.vertex) != self.max_subtasks(to.vertex);
        edge.exchange != Exchange::Forward || may_differ || from.index == to.index
    }

    /// The most subtasks that a vertex can ever have. An autoscaler may give it any number.
    fn max_subtasks(&self, vertex: VertexId) -> u32 {
        let vertex = self.graph().vertex(vertex);
        if self.has_autoscaler() && vertex.parallelism == Parallelism::Job {
            limits::PARALLELISM.max as u32
        } else {
            vertex.subtasks(self.max_parallelism)
        }
    }

    fn has_autoscaler(&self) -> bool {
        self.stream.labs().policies().autoscaler.is_some()
    }

    fn graph(&self) -> &'a JobGraph {
        &self.stream.job().plan().graph
    }
}
