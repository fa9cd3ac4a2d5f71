//! Finds what a scenario's actions name, and refuses those that name nothing.

use super::{Run, World};
use crate::base::error::{Class, Error, Result, comma_list};
use crate::base::{limits, sorting};
use crate::data::RowKind;
use crate::flink::checkpoint::CheckpointTrigger;
use crate::flink::connectors::Source;
use crate::flink::connectors::source::{Addition, partition_of};
use crate::flink::graph::{Exchange, Parallelism};
use crate::flink::runtime::{Intervention, Job, JobComponent, Slowdown};
use crate::flink::time::EventTime;
use crate::labs::load::KeyGroupMove;
use crate::protocol::{StageId, Subject, Subtask, VertexId};
use crate::scenario::Action;
use crate::sim::{Duration, Time};
use crate::snapshots;
use crate::spark::Execution;

/// How an action names the two things outside the job's graph.
pub const COORDINATOR: &str = "coordinator";
pub const STORAGE: &str = "storage";

/// When an action on a stream takes place.
pub fn time_of(action: &Action) -> Time {
    let plus_us = if let Action::Crash { plus_us, .. } = action {
        *plus_us
    } else {
        0
    };
    Time::from_millis(action.at_ms()) + Duration::micros(plus_us.into())
}

fn refusal(message: String) -> Error {
    Class::WeirInvalidScenario.error(message)
}

pub fn slow_stage(action: &Action, execution: &mut Execution) -> Result<()> {
    let Action::Slow {
        at_ms,
        target,
        factor,
    } = action
    else {
        return Err(Error::unsupported("any action on a batch query but `slow`"));
    };
    limits::TIME_MS
        .check(*at_ms)
        .and(limits::SLOWING.check(factor.get().into()))?;
    let stage = target
        .strip_prefix("stage.")
        .and_then(|number| number.parse().ok());
    let stage = stage.ok_or_else(|| {
        refusal(format!(
            "An action's target is `{target}`, and a stage is named as `stage.0`."
        ))
    })?;
    execution.slow(Time::from_millis(*at_ms), StageId(stage), factor.get());
    Ok(())
}

/// What `action`, one of `all`, does to `job`.
pub fn intervention(action: &Action, all: &[Action], job: &Job) -> Result<Intervention> {
    limits::TIME_MS.check(action.at_ms())?;
    let rescaled = all.iter().filter_map(|it| {
        if let Action::Rescale { parallelism, .. } = it {
            Some(*parallelism)
        } else {
            None
        }
    });
    let names = Names {
        job,
        widest: rescaled.fold(job.deployment.layout.parallelism, u32::max),
    };
    Ok(match action {
        Action::Crash {
            plus_us: 1000.., ..
        } => {
            return Err(refusal(
                "A crash's `plus_us` is below 1000. Whole milliseconds go in `at_ms`.".into(),
            ));
        }
        Action::Crash {
            target: Some(name), ..
        } if name.trim() == COORDINATOR => Intervention::CrashCoordinator,
        Action::Crash { target, .. } => {
            Intervention::Crash(target.as_deref().map(|name| names.task(name)).transpose()?)
        }
        Action::Rescale {
            parallelism,
            savepoint,
            ..
        } => {
            job.blueprint.check_parallelism(*parallelism)?;
            if *savepoint {
                Intervention::Checkpoint(CheckpointTrigger::Rescale(*parallelism))
            } else {
                Intervention::Rescale(*parallelism)
            }
        }
        &Action::Move {
            ref target,
            first_group,
            last_group,
            ..
        } => {
            let groups = job.blueprint.ownership.groups().min(32_768);
            if first_group > last_group || last_group >= groups {
                return Err(refusal(format!(
                    "A move names the key groups {first_group} to {last_group}, and the job's are \
                     0 to {}.",
                    groups - 1
                )));
            }
            Intervention::Move(KeyGroupMove {
                to: names.task(target)?,
                groups: first_group..=last_group,
            })
        }
        Action::Slow { target, factor, .. } => {
            limits::SLOWING.check(factor.get().into())?;
            Intervention::Drag(names.parts(target)?, Slowdown::Slowed(factor.get()))
        }
        Action::Checkpoint { .. } => Intervention::Checkpoint(CheckpointTrigger::Requested),
        Action::Savepoint { .. } => Intervention::Checkpoint(CheckpointTrigger::Savepoint),
        Action::AbortCheckpoint { .. } => Intervention::AbortCheckpoint,
        Action::LoseNotification { .. } => Intervention::LoseNotice,
        Action::Stall { target, .. } => Intervention::Drag(names.parts(target)?, Slowdown::Stalled),
        Action::Resume { target, .. } => Intervention::Drag(names.parts(target)?, Slowdown::NONE),
        Action::Send { .. } | Action::Deliver { .. } | Action::Record { .. } => {
            return Err(refusal(
                "`send`, `deliver` and `record` are actions of the mode `processes`.".into(),
            ));
        }
        Action::Close {
            table, partition, ..
        } => {
            let (sources, _, partition) = names.table(table, *partition)?;
            Intervention::Feed {
                sources,
                partition,
                additions: vec![Addition::Close],
            }
        }
        Action::Watermark {
            table,
            partition,
            time,
            ..
        } => {
            let (sources, source, partition) = names.table(table, *partition)?;
            let rule = source
                .watermark
                .as_ref()
                .ok_or_else(|| refusal(format!("The table `{table}` has no WATERMARK to move.")))?;
            let value = job.blueprint.dialect.read(time.trim(), rule.time.data_type);
            let value = value.ok_or_else(|| {
                refusal(format!(
                    "A watermark is a timestamp such as 2025-01-01 00:00:10, and not '{time}'."
                ))
            })?;
            Intervention::Feed {
                sources,
                partition,
                additions: vec![Addition::Watermark(EventTime::of(&value))],
            }
        }
        Action::AddRow {
            table,
            partition,
            row,
            at_ms,
        } => {
            let (sources, source, stated) = names.table(table, *partition)?;
            let (table, place) = (
                source.table.as_ref().expect("it was found by its table"),
                format!("the row added at {at_ms} ms"),
            );
            if source.is_passive && table.feed().has_lookup_cache {
                return Err(Error::unsupported(format!(
                    "adding a row to `{}`, whose lookups are cached,",
                    table.name
                )));
            }
            let read = table.feed().format.read(&place, row, &table.fields)?;
            if read.rows.rows() == 0 {
                return Err(refusal(
                    read.warnings
                        .first()
                        .cloned()
                        .unwrap_or(format!("There is nothing in {place}.")),
                ));
            }
            let named = || {
                partition_of(table, &read.rows, 0)
                    .map_err(|problem| refusal(format!("The row added at {at_ms} ms {problem}.")))
            };
            let partition = stated.map_or_else(|| Ok(named()?.unwrap_or(0)), Ok::<_, Error>)?;
            names.table(&table.name, Some(partition as u32))?;
            let added = |row: usize| {
                Addition::Row(
                    read.kinds.get(row).copied().unwrap_or(RowKind::Insert),
                    read.rows.slice(row..row + 1),
                )
            };
            Intervention::Feed {
                sources,
                partition: Some(partition),
                additions: (0..read.rows.rows()).map(added).collect(),
            }
        }
    })
}

impl Run {
    /// What a name such as an action's target stands for, if anything.
    pub fn subject_named(&self, name: &str) -> Option<Subject> {
        match &self.world {
            World::Batch(_) => Some(Subject::Stage(StageId(
                name.strip_prefix("stage.")?.parse().ok()?,
            ))),
            World::Stream(_) if name == COORDINATOR => Some(Subject::Coordinator),
            World::Stream(job) => {
                match (Names {
                    job,
                    widest: job.deployment.layout.parallelism,
                })
                .parts(name)
                .ok()?[..]
                {
                    [JobComponent::Task(task)] => Some(Subject::Task(task)),
                    [JobComponent::Channel(from, to)] => Some(Subject::Channel(from, to)),
                    _ => None,
                }
            }
            World::Processes(network) => network.system.find(name).map(|part| match part {
                snapshots::SystemPart::Process(process) => Subject::Process(process),
                snapshots::SystemPart::Channel(channel) => Subject::ProcessChannel(channel),
            }),
        }
    }
}

struct Names<'a> {
    job: &'a Job,
    /// The greatest parallelism that the job will have.
    widest: u32,
}

impl<'a> Names<'a> {
    /// An autoscaler may give it any number.
    fn most_subtasks(&self, vertex: VertexId) -> u32 {
        let vertex = self.job.blueprint.graph.vertex(vertex);
        let is_scaled =
            self.job.blueprint.policies.autoscaler.is_some() && vertex.width == Parallelism::Job;
        if is_scaled {
            limits::PARALLELISM.most as u32
        } else {
            vertex.subtasks(self.widest)
        }
    }

    /// A vertex's bare name is its first task. It also goes by the name of its box.
    fn task(&self, name: &str) -> Result<Subtask> {
        let Job {
            blueprint,
            deployment,
            ..
        } = self.job;
        let (vertex, index) = name.trim().split_once('.').unwrap_or((name.trim(), "0"));
        let graph = &blueprint.graph;
        let vertex = graph
            .ids()
            .find(|id| graph.vertex(*id).name == vertex)
            .or_else(|| graph.ids().find(|id| graph.operator_name(*id) == vertex));
        let subtask = vertex
            .zip(index.parse().ok())
            .map(|(vertex, index)| Subtask { vertex, index });
        subtask
            .filter(|task| task.index < self.most_subtasks(task.vertex))
            .ok_or_else(|| {
                let known = comma_list(
                    deployment
                        .tasks
                        .iter()
                        .take(12)
                        .map(|task| blueprint.task_name(task.subtask)),
                );
                refusal(format!(
                    "An action names the task `{name}`. The job's tasks are {known}."
                ))
            })
    }

    /// Every source that reads a table, the first of them, and the partition if the table has it.
    fn table(
        &self,
        name: &str,
        partition: Option<u32>,
    ) -> Result<(Vec<VertexId>, &'a Source, Option<usize>)> {
        let tables = || {
            self.job
                .blueprint
                .graph
                .sources()
                .filter(|(_, source)| source.table.is_some())
        };
        let readers = || tables().filter(|(_, source)| source.name() == name);
        let (_, source) = readers().next().ok_or_else(|| {
            let known = comma_list(sorting::distinct(tables().map(|(_, source)| source.name())));
            refusal(format!(
                "An action names the table `{name}`. The query reads {}.",
                if known.is_empty() { "none" } else { &known }
            ))
        })?;
        match partition.map(|number| number as usize) {
            Some(number) if number >= source.partitions.len() => Err(refusal(format!(
                "An action names partition {number} of `{name}`, whose last is {}.",
                source.partitions.len() - 1
            ))),
            partition => Ok((readers().map(|(id, _)| id).collect(), source, partition)),
        }
    }

    /// `window.1`, `source.0->window.1`, `table.clicks`, `table.clicks.1` or `storage`.
    fn parts(&self, target: &str) -> Result<Vec<JobComponent>> {
        if target.trim() == STORAGE {
            return Ok(vec![JobComponent::Storage]);
        }
        if let Some(table) = target.strip_prefix("table.") {
            let numbered = table
                .rsplit_once('.')
                .and_then(|(name, number)| Some((name, Some(number.parse().ok()?))));
            let (name, partition) = numbered.unwrap_or((table, None));
            let (sources, source, partition) = self.table(name, partition)?;
            let partitions = partition.map_or(0..source.partitions.len(), |only| only..only + 1);
            return Ok(sources
                .into_iter()
                .flat_map(|id| {
                    partitions
                        .clone()
                        .map(move |number| JobComponent::Partition(id, number))
                })
                .collect());
        }
        let Some((from, to)) = target.split_once("->") else {
            return Ok(vec![JobComponent::Task(self.task(target)?)]);
        };
        let (from, to, graph) = (self.task(from)?, self.task(to)?, &self.job.blueprint.graph);
        let is_uneven = self.most_subtasks(from.vertex) != self.most_subtasks(to.vertex)
            || self.job.blueprint.policies.autoscaler.is_some();
        match graph
            .edges
            .iter()
            .find(|edge| (edge.from, edge.to) == (from.vertex, to.vertex))
        {
            Some(edge)
                if edge.exchange != Exchange::Forward || is_uneven || from.index == to.index =>
            {
                Ok(vec![JobComponent::Channel(from, to)])
            }
            _ => Err(refusal(format!(
                "An action names the channel `{target}`, and there is none between those tasks."
            ))),
        }
    }
}
