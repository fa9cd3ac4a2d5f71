//! Sentences for what a sink table promises after a crash, and why.

use crate::base::settings;
use crate::flink::connectors::Sink;
use crate::flink::graph::JobPlan;
use crate::plan::{Guarantee, RollingPolicy, SinkTable};
use crate::protocol::{Note, Subject, Subtask, Tone};
use crate::sim::Duration;

const MINUTE_MS: u64 = 60_000;

/// The delivery guarantee of the job's result. `None` for a job that writes to no table, or to one
/// that keeps nothing.
pub fn guarantee(plan: &JobPlan) -> Option<Note> {
    let table = plan.script.sink.as_ref().filter(|table| table.keeps_rows)?;
    let vertex = plan.graph.result_sink();
    let sink = plan.graph.sink(vertex);

    let promise = if sink.is_transactional {
        "exactly once"
    } else {
        "at least once"
    };
    let cause = match plan.script.settings.text(&settings::SINK_KIND) {
        Some(kind) => format!(
            "`{}` is `{kind}`, which overrules the `{}` connector.",
            settings::SINK_KIND.key,
            table.connector
        ),
        None => connector_reason(table),
    };
    let title = format!("The sink {} writes {promise}.", table.name.text);
    let note = Tone::Decision.note(title, format!("{cause} {}", what_readers_see(sink, plan)));
    Some(
        note.by("SinkGuarantee", true)
            .about(Subject::Task(Subtask { vertex, index: 0 })),
    )
}

/// Why a run has ended with rows that a sink still hides.
pub(super) fn why_uncommitted(plan: &JobPlan) -> String {
    match plan
        .graph
        .sinks()
        .find_map(|(_, sink)| sink.rolling.as_ref())
    {
        Some(rolling) if plan.checkpoints.interval.is_some() => when_files_close(rolling.policy),
        _ => "A transactional sink shows rows only when a checkpoint completes, or its input ends."
            .into(),
    }
}

fn what_readers_see(sink: &Sink, plan: &JobPlan) -> &'static str {
    if sink.is_transactional && plan.checkpoints.interval.is_none() {
        "Checkpoints are off, so rows stay hidden until the input ends."
    } else if sink.is_transactional {
        "Rows stay hidden until they are committed, so a replay never repeats them."
    } else if sink.upsert_key.is_some() {
        "A replay writes rows again, and each replaces the row with its key."
    } else {
        "Rows show at once, so those that are replayed after a crash show twice."
    }
}

fn connector_reason(table: &SinkTable) -> String {
    let connector = &table.connector;
    match table.guarantee {
        Guarantee::AtLeastOnce => format!("The `{connector}` connector has no transactions."),
        Guarantee::TransactionsOff { option } => format!(
            "The `{connector}` connector uses transactions only with '{option}' = 'exactly-once'."
        ),
        Guarantee::TransactionsOn { option } => {
            format!("With '{option}' = 'exactly-once', each checkpoint commits a transaction.")
        }
        Guarantee::ExactlyOnce => {
            format!("The `{connector}` connector commits its rows when a checkpoint completes.")
        }
        Guarantee::Files(None) => {
            "Each checkpoint closes the sink's file, and commits it on completion.".into()
        }
        Guarantee::Files(Some(policy)) => when_files_close(policy),
    }
}

fn when_files_close(policy: RollingPolicy) -> String {
    format!(
        "A checkpoint commits only closed files. By `sink.rolling-policy.*`, a file is closed \
         when it is larger than {}, is {} old, or has had no row for {}. Its age is checked every \
         {}.",
        policy.file_size,
        in_minutes_if_whole(policy.rollover_interval),
        in_minutes_if_whole(policy.inactivity_interval),
        in_minutes_if_whole(policy.check_interval),
    )
}

fn in_minutes_if_whole(duration: Duration) -> String {
    match duration.whole_millis() {
        millis if millis % MINUTE_MS == 0 => format!("{} min", millis / MINUTE_MS),
        _ => duration.to_string(),
    }
}
