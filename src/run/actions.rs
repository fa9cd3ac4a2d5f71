//! Puts a scenario's timed actions in an engine's event queue.
//!
//! An [`Action`] is what a file says: a time, a verb and some names. An [`Intervention`] is the
//! same thing in a job's own terms, with each name looked up and each row parsed. An action that
//! could never work is refused here, before the run begins. The actions of processes are in
//! `processes.rs`.

use super::targets::{COORDINATOR, JobTargets, TableTarget, refusal, stage_named};
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::data::RowKind;
use crate::flink::checkpoint::CheckpointTrigger;
use crate::flink::connectors::source::{Addition, partition_of};
use crate::flink::graph::{JobPlan, Placement};
use crate::flink::runtime::Intervention;
use crate::flink::slowdown::Slowdown;
use crate::flink::time::EventTime;
use crate::labs::StreamRun;
use crate::labs::load::KeyGroupMove;
use crate::scenario::Action;
use crate::sim::{Duration, Time};
use crate::spark::Execution;

/// Flink's upper bound on the number of key groups.
const KEY_GROUPS_MAX: u32 = 32_768;

/// All that can be done to a batch query is to slow one of its stages.
pub(super) fn schedule_on_query(action: &Action, execution: &mut Execution) -> Result<()> {
    let Action::Slow {
        at_ms,
        target,
        factor,
    } = action
    else {
        return Err(Error::unsupported("any action on a batch query but `slow`"));
    };
    limits::TIME_MS.check(*at_ms)?;
    limits::SLOWING.check(factor.get().into())?;
    let Some(stage) = stage_named(target) else {
        return Err(refusal(format!(
            "An action's target is `{target}`, and a stage is named as `stage.0`."
        )));
    };
    execution.schedule_slowdown(Time::from_millis(*at_ms), stage, factor.get());
    Ok(())
}

pub(super) fn schedule_on_stream(actions: &[Action], stream: &mut StreamRun) -> Result<()> {
    let mut targets = JobTargets::of(stream);
    for action in actions {
        if let Action::Rescale { parallelism, .. } = action {
            targets.allow_parallelism(*parallelism);
        }
    }

    let mut interventions = Vec::new();
    for action in actions {
        limits::TIME_MS.check(action.at_ms())?;
        interventions.push(intervention(action, &targets, stream.job().plan())?);
    }
    for (action, intervention) in actions.iter().zip(interventions) {
        stream.inject(time_of(action), intervention);
    }
    Ok(())
}

/// Only a crash can be placed more finely than to the millisecond.
fn time_of(action: &Action) -> Time {
    let time = Time::from_millis(action.at_ms());
    match action {
        Action::Crash { plus_us, .. } => time + Duration::micros((*plus_us).into()),
        _ => time,
    }
}

fn intervention(action: &Action, targets: &JobTargets<'_>, plan: &JobPlan) -> Result<Intervention> {
    Ok(match action {
        Action::Crash {
            plus_us: 1000.., ..
        } => {
            return Err(refusal(
                "A crash's `plus_us` is below 1000. Whole milliseconds go in `at_ms`.",
            ));
        }
        Action::Crash { target, .. } => match target {
            None => Intervention::Crash(None),
            Some(name) if name.trim() == COORDINATOR => Intervention::CrashCoordinator,
            Some(name) => Intervention::Crash(Some(targets.task(name)?)),
        },
        Action::Rescale {
            parallelism,
            savepoint,
            ..
        } => {
            // Placing the job checks the parallelism, and the number of channels that it leads to.
            Placement::new(plan, *parallelism)?;
            if *savepoint {
                Intervention::Checkpoint(CheckpointTrigger::Rescale(*parallelism))
            } else {
                Intervention::Rescale(*parallelism)
            }
        }
        Action::Move {
            target,
            first_group,
            last_group,
            ..
        } => {
            check_key_groups(*first_group, *last_group, plan)?;
            Intervention::Extension(KeyGroupMove {
                to: targets.task(target)?,
                groups: *first_group..=*last_group,
            })
        }

        Action::Checkpoint { .. } => Intervention::Checkpoint(CheckpointTrigger::Requested),
        Action::Savepoint { .. } => Intervention::Checkpoint(CheckpointTrigger::Savepoint),
        Action::AbortCheckpoint { .. } => Intervention::AbortCheckpoint,
        Action::LoseNotification { .. } => Intervention::LoseNotice,

        Action::Slow { target, factor, .. } => {
            limits::SLOWING.check(factor.get().into())?;
            Intervention::SlowDown(targets.components(target)?, Slowdown::Slowed(factor.get()))
        }
        Action::Stall { target, .. } => {
            Intervention::SlowDown(targets.components(target)?, Slowdown::Stalled)
        }
        Action::Resume { target, .. } => {
            Intervention::SlowDown(targets.components(target)?, Slowdown::NONE)
        }

        Action::AddRow {
            table,
            partition,
            row,
            at_ms,
        } => {
            let target = targets.table(table, *partition)?;
            add_rows(target, row, *at_ms, targets)?
        }
        Action::Watermark {
            table,
            partition,
            time,
            ..
        } => {
            let target = targets.table(table, *partition)?;
            let time = parse_watermark(time, &target, plan)?;
            feed(target, vec![Addition::Watermark(time)])
        }
        Action::Close {
            table, partition, ..
        } => feed(targets.table(table, *partition)?, vec![Addition::Close]),

        Action::Send { .. } | Action::Deliver { .. } | Action::Record { .. } => {
            return Err(refusal(
                "`send`, `deliver` and `record` are actions of the mode `processes`.",
            ));
        }
    })
}

fn check_key_groups(first: u32, last: u32, plan: &JobPlan) -> Result<()> {
    let groups = plan.ownership.groups().min(KEY_GROUPS_MAX);
    if first > last || last >= groups {
        return Err(refusal(format!(
            "A move names the key groups {first} to {last}, and the job's are 0 to {}.",
            groups - 1
        )));
    }
    Ok(())
}

fn feed(target: TableTarget<'_>, additions: Vec<Addition>) -> Intervention {
    Intervention::Feed {
        sources: target.readers,
        partition: target.partition,
        additions,
    }
}

/// Reads a time as a value of the table's event-time column.
fn parse_watermark(time: &str, target: &TableTarget<'_>, plan: &JobPlan) -> Result<EventTime> {
    let Some(strategy) = &target.source.watermark else {
        return Err(refusal(format!(
            "The table `{}` has no WATERMARK to move.",
            target.source.name()
        )));
    };
    match plan.dialect.read(time.trim(), strategy.time.data_type) {
        Some(value) => Ok(EventTime::of(&value)),
        None => Err(refusal(format!(
            "A watermark is a timestamp such as 2025-01-01 00:00:10, and not '{time}'."
        ))),
    }
}

/// Parses a record in the table's own format. One record can hold several rows, as a Debezium
/// update does.
fn add_rows(
    target: TableTarget<'_>,
    record: &str,
    at_ms: u64,
    targets: &JobTargets<'_>,
) -> Result<Intervention> {
    let table = target
        .source
        .table
        .as_ref()
        .expect("the source was found by its table");
    if target.source.is_passive && table.connector().has_lookup_cache {
        return Err(Error::unsupported(format!(
            "adding a row to `{}`, whose lookups are cached,",
            table.name
        )));
    }

    let origin = format!("the row added at {at_ms} ms");
    let parsed = table
        .connector()
        .format
        .read(&origin, record, &table.fields)?;
    if parsed.rows.rows() == 0 {
        return Err(match parsed.warnings.first() {
            Some(warning) => refusal(warning),
            None => refusal(format!("There is nothing in {origin}.")),
        });
    }

    // If the action names no partition, a column of the row may.
    let partition = match target.partition {
        Some(stated) => stated,
        None => partition_of(table, &parsed.rows, 0)
            .map_err(|problem| refusal(format!("The row added at {at_ms} ms {problem}.")))?
            .unwrap_or(0),
    };
    let target = targets.table(&table.name, Some(partition as u32))?;

    let addition = |row: usize| {
        let kind = parsed.kinds.get(row).copied().unwrap_or(RowKind::Insert);
        Addition::Row(kind, parsed.rows.slice(row..row + 1))
    };
    Ok(feed(
        target,
        (0..parsed.rows.rows()).map(addition).collect(),
    ))
}
