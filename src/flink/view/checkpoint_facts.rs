//! What there is to know about the coordinator, a checkpoint, and the files that a checkpoint
//! holds.

use super::notes::{checkpoints, faults};
use super::tables::state_lines;
use super::task_cards::drag_words;
use crate::base::error::comma_list;
use crate::base::sorting::Sorting;
use crate::base::units::{counted, thousands};
use crate::data::Value;
use crate::engine::wording::capitalised;
use crate::flink::checkpoint::{CheckpointStats, CheckpointStatus, OperatorSnapshot, SubtaskState};
use crate::flink::connectors::Transaction;
use crate::flink::graph::JobPlan;
use crate::flink::network::Change;
use crate::flink::runtime::Job;
use crate::flink::state::KeyedState;
use crate::protocol::{CheckpointId, Facts, Note, Subject, Subtask};
use crate::sim::Time;

/// Under the names that Flink's web interface gives them.
pub fn metrics(record: &CheckpointStats, now: Time) -> [(&'static str, String); 9] {
    let status = match record.outcome {
        CheckpointStatus::Pending => "in progress",
        CheckpointStatus::Completed(_) => "completed",
        CheckpointStatus::Aborted(_, why) => why.verb(),
    };
    let in_flight = match record.in_flight_rows {
        0 => record.in_flight_size.to_string(),
        rows => format!("{}, {}", record.in_flight_size, counted(rows, "row")),
    };
    [
        ("Status", status.into()),
        (
            "Acknowledged",
            format!("{}/{}", record.acknowledged, record.needed),
        ),
        ("Trigger Time", record.triggered.to_string()),
        (
            "End to End Duration",
            (record.ended().unwrap_or(now) - record.triggered).to_string(),
        ),
        ("Checkpointed Data Size", record.size.to_string()),
        ("Persisted in-flight data", in_flight),
        ("Start Delay", record.start_delay.to_string()),
        ("Alignment Duration", record.alignment.to_string()),
        (
            "Checkpoint Type",
            if record.occasion.is_savepoint() {
                "savepoint"
            } else {
                record.protocol.name()
            }
            .into(),
        ),
    ]
}

fn owned(lines: impl IntoIterator<Item = (&'static str, String)>) -> Vec<(String, String)> {
    lines
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value))
        .collect()
}

pub fn of_checkpoint(job: &Job, id: CheckpointId, now: Time) -> Option<Facts> {
    let record = job.coordinator.record(id)?;
    let flaws = job.audit.cuts.get(&id).and_then(|cut| cut.flaws.as_ref());
    let verdict = flaws.map(|flaws| faults::verdict(id, flaws.first(), &job.blueprint));
    let story: Vec<Note> = verdict
        .into_iter()
        .chain(checkpoints::aborted(record, &job.blueprint))
        .collect();
    let title = format!("{} {id}", capitalised(record.occasion.noun()));
    Some(Facts {
        subject: Subject::Checkpoint(id),
        title,
        lines: owned(metrics(record, now)),
        considered: Vec::new(),
        story,
    })
}

pub fn of_coordinator(job: &Job) -> Facts {
    let (policy, or_none) = (&job.blueprint.checkpoints, |list: String| {
        if list.is_empty() { "none".into() } else { list }
    });
    let storage = or_none(comma_list(
        job.storage
            .held
            .iter()
            .rev()
            .take(6)
            .rev()
            .map(|held| held.id),
    ));
    let lines = [
        ("Protocol", policy.protocol.name().into()),
        (
            "Interval",
            policy
                .interval
                .map_or("off".into(), |interval| interval.to_string()),
        ),
        (
            "Pending",
            or_none(comma_list(job.coordinator.pending().take(6))),
        ),
        (
            "In storage",
            drag_words(job.drag_of(crate::flink::runtime::JobComponent::Storage))
                .map_or(storage.clone(), |drag| format!("{storage}; {drag}")),
        ),
        (
            "A crash returns to",
            job.storage
                .latest()
                .map_or("the start".into(), |latest| latest.id.to_string()),
        ),
        ("Restarts", job.recoveries.len().to_string()),
        (
            "High availability",
            if job.is_highly_available() {
                "ZooKeeper"
            } else {
                "none"
            }
            .into(),
        ),
    ];
    let title = capitalised(&faults::coordinator_name(job.leader));
    Facts {
        subject: Subject::Coordinator,
        title,
        lines: owned(lines),
        considered: Vec::new(),
        story: Vec::new(),
    }
}

/// The selected checkpoint, or else the newest that is pending or in storage.
pub fn in_focus(job: &Job, selected: Option<Subject>) -> Option<CheckpointId> {
    let chosen = if let Some(Subject::Checkpoint(id)) = selected {
        job.coordinator.record(id)
    } else {
        None
    };
    chosen.map(|record| record.id).or(job
        .coordinator
        .pending()
        .last()
        .max(job.storage.held.last().map(|held| held.id)))
}

/// Its files so far. `None` once they have been deleted.
pub fn parts(job: &Job, id: CheckpointId) -> Option<&[SubtaskState]> {
    job.coordinator
        .parts(id)
        .or_else(|| job.storage.find(id).map(|held| &*held.parts))
}

/// What the files hold, read back from their bytes: whose each thing is, what it is, and its
/// contents.
pub fn contents(job: &JobPlan, parts: &[SubtaskState], most: usize) -> Vec<[String; 3]> {
    let mut parts: Vec<&SubtaskState> = parts.iter().collect();
    parts.order_by_key(|part| part.task);
    let share = (most / parts.len().max(1)).max(4);
    let of_part = |part: &SubtaskState| {
        let mut lines = saved_state(job, part, share + 1);
        lines.extend(saved_rows(job, part).take(share + 1));
        if lines.len() > 2 * share {
            lines[2 * share - 1] = ("and more".into(), format!("{} in all", part.size()));
            lines.truncate(2 * share);
        }
        let task = job.task_name(part.task);
        lines
            .into_iter()
            .map(move |(what, held)| [task.clone(), what, held])
    };
    parts.into_iter().flat_map(of_part).take(2 * most).collect()
}

fn saved_state(job: &JobPlan, part: &SubtaskState, most: usize) -> Vec<(String, String)> {
    let lines: Vec<(String, String)> = match part.read() {
        OperatorSnapshot::Source(positions) => (positions.iter().take(most))
            .map(|(partition, at)| {
                (
                    format!("partition {partition}"),
                    format!("offset {}", thousands(at.offset)),
                )
            })
            .collect(),
        OperatorSnapshot::Keyed { groups, .. } => {
            let mut state = KeyedState::default();
            groups
                .into_iter()
                .for_each(|(group, saved)| state.import(group, saved));
            let line = |[_, key, window, held, timers]: [String; 5]| {
                let timers = if timers.is_empty() {
                    timers
                } else {
                    format!("timer {timers}")
                };
                let words = |parts: [String; 2], between: &str| {
                    parts
                        .into_iter()
                        .filter(|it| !it.is_empty())
                        .collect::<Vec<_>>()
                        .join(between)
                };
                (
                    format!(
                        "state of {}",
                        words(
                            [
                                if key.is_empty() {
                                    "all rows".into()
                                } else {
                                    key
                                },
                                window
                            ],
                            " in "
                        )
                    ),
                    words([held, timers], "; "),
                )
            };
            state_lines(job, [(part.task, &state)].into_iter(), most)
                .into_iter()
                .map(line)
                .collect()
        }
        OperatorSnapshot::Sink(prepared) => held_rows(job, &prepared, &[], most),
        OperatorSnapshot::FileSink {
            prepared, changes, ..
        } => held_rows(job, &prepared, &changes, most),
        OperatorSnapshot::Stateless => Vec::new(),
    };
    if lines.is_empty() {
        vec![("no state".into(), String::new())]
    } else {
        lines
    }
}

/// A sink's prepared rows, and then those of its file in progress.
fn held_rows(
    job: &JobPlan,
    prepared: &[Transaction],
    in_progress: &[Change],
    most: usize,
) -> Vec<(String, String)> {
    let prepared = prepared.iter().flat_map(|held| {
        held.changes
            .iter()
            .map(|change| (format!("prepared for {}", held.checkpoint), change))
    });
    let in_progress = in_progress
        .iter()
        .map(|change| ("file in progress".to_owned(), change));
    let line = |(state, change): (String, &Change)| {
        let types = job.script.fields.iter().map(|field| field.data_type);
        (
            state,
            format!("{} {}", change.kind.symbol(), job.brief(&change.row, types)),
        )
    };
    prepared.chain(in_progress).take(most).map(line).collect()
}

fn saved_rows(job: &JobPlan, part: &SubtaskState) -> impl Iterator<Item = (String, String)> {
    part.read_in_flight().into_iter().flat_map(move |run| {
        let sender = job.task_name(Subtask {
            vertex: job.graph.edge(run.edge).from,
            index: run.sender,
        });
        (0..run.changes.len()).map(move |row| {
            let (meta, values): (_, Vec<Value>) =
                (run.changes.meta[row], run.changes.rows.row(row));
            let origin = meta
                .origin
                .map_or(String::new(), |row| format!(" ({})", job.row_name(row)));
            (
                format!("in flight from {sender}"),
                format!(
                    "{} {}{origin}",
                    meta.kind.symbol(),
                    job.brief(&values, run.changes.rows.types())
                ),
            )
        })
    })
}
