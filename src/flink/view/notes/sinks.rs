//! Sentences for what a sink table promises after a crash, and why.

use crate::base::error::comma_list;
use crate::base::settings;
use crate::data::Value;
use crate::flink::audit::rollbacks::Remnant;
use crate::flink::graph::JobPlan;
use crate::plan::{Guarantee, RollingPolicy, SinkTable};
use crate::protocol::{Note, Subject, Subtask, Tone, VertexId};
use crate::sim::Duration;

/// `None` for a job that writes to no table, or to one that keeps nothing.
pub fn guarantee(job: &JobPlan) -> Option<Note> {
    let table = job.script.sink.as_ref().filter(|table| table.keeps_rows)?;
    let sink = job.graph.sink();
    let cause = match job.script.settings.text(&settings::SINK_KIND) {
        Some(kind) => {
            format!(
                "`{}` is `{kind}`, which overrules the `{}` connector.",
                settings::SINK_KIND.key,
                table.connector
            )
        }
        None => connectors_reason(table),
    };
    let (promise, effect) = match (sink.is_transactional, &sink.upsert_key) {
        (true, _) if job.checkpoints.interval.is_none() => (
            "exactly once",
            "Checkpoints are off, so rows stay hidden until the input ends.",
        ),
        (true, _) => (
            "exactly once",
            "Rows stay hidden until they are committed, so a replay never repeats them.",
        ),
        (false, Some(_)) => (
            "at least once",
            "A replay writes rows again, and each replaces the row with its key.",
        ),
        (false, None) => (
            "at least once",
            "Rows show at once, so those that are replayed after a crash show twice.",
        ),
    };
    let title = format!("The sink {} writes {promise}.", table.name.text);
    let task = Subtask {
        vertex: VertexId(job.graph.vertices.len() - 1),
        index: 0,
    };
    Some(
        Tone::Decision
            .note(title, format!("{cause} {effect}"))
            .by("SinkGuarantee", true)
            .about(Subject::Task(task)),
    )
}

/// Why a run ended with rows that the sink still hides.
pub fn why_uncommitted(job: &JobPlan) -> String {
    match &job.graph.sink().rolling {
        Some(files) if job.checkpoints.interval.is_some() => rolling(files.policy),
        _ => "A transactional sink shows rows only when a checkpoint completes, or its input ends."
            .into(),
    }
}

/// How an upsert sink's table differs from the job's result after a restart.
pub fn left_behind(remnant: &Remnant, job: &JobPlan) -> Note {
    let (title, row, write) = match remnant {
        Remnant::Stale(row) => ("The sink keeps a stale row.", row, "written"),
        Remnant::Missing(row) => ("The sink lacks a row.", row, "deleted"),
    };
    let values = job.script.print_row(row.iter().map(Value::cell));
    let why = format!(
        "The row ({}) was {write} before a restart. The replay took another course and never \
         wrote that key, and a sink without transactions cannot undo a change.",
        comma_list(
            values
                .iter()
                .map(|value| value.as_deref().unwrap_or("NULL"))
        )
    );
    Tone::Trouble.note(title, why)
}

fn connectors_reason(table: &SinkTable) -> String {
    let connector = &table.connector;
    match table.guarantee {
        Guarantee::AtLeastOnce => format!("The `{connector}` connector has no transactions."),
        Guarantee::TransactionsOff { option } => {
            format!(
                "The `{connector}` connector uses transactions only with '{option}' = \
                 'exactly-once'."
            )
        }
        Guarantee::TransactionsOn { option } => {
            format!("With '{option}' = 'exactly-once', each checkpoint commits a transaction.")
        }
        Guarantee::ExactlyOnce => {
            format!("The `{connector}` connector commits its rows when a checkpoint completes.")
        }
        Guarantee::Files(None) => {
            "Each checkpoint closes the sink's file, and commits it on completion.".into()
        }
        Guarantee::Files(Some(policy)) => rolling(policy),
    }
}

fn rolling(policy: RollingPolicy) -> String {
    format!(
        "A checkpoint commits only closed files. By `sink.rolling-policy.*`, a file is closed \
         when it is larger than {}, is {} old, or has had no row for {}. Its age is checked every \
         {}.",
        policy.file_size,
        length(policy.rollover_interval),
        length(policy.inactivity_interval),
        length(policy.check_interval),
    )
}

fn length(duration: Duration) -> String {
    match duration.whole_millis() {
        millis if millis % 60_000 == 0 => format!("{} min", millis / 60_000),
        _ => duration.to_string(),
    }
}
