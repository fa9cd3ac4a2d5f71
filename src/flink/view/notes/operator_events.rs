//! Sentences for what operators and state backends say of their own work.

use super::wording::row_count;
use crate::base::units::{counted, thousands};
use crate::data::{Row, Value};
use crate::engine::wording::{and_list, capitalised};
use crate::flink::operators::event::{OperatorEvent, Pane, Timing};
use crate::flink::state::{FileName, LsmEvent};
use crate::flink::time::EventTime;
use crate::flink::view::extension::ViewExtension;
use crate::flink::view::names::Names;
use crate::plan::dataflow::Cadence;
use crate::plan::program::Block;
use crate::protocol::{CheckpointId, Moment, Note, Subject, Subtask, Tone, VertexId};
use crate::sim::Duration;

pub(super) fn note(
    event: &OperatorEvent,
    task: Subtask,
    names: Names<'_>,
    extension: &dyn ViewExtension,
) -> Note {
    let place = names.describe(task);
    let note = match event {
        OperatorEvent::Pane(pane) => pane_fired(pane, task.vertex, names),
        OperatorEvent::Folded { rows } => {
            let why = format!("On {place} it is row {rows} since the window's last pane.");
            Tone::Progress.note("In the global window.", why)
        }
        OperatorEvent::Ran {
            key,
            block,
            emitted,
        } => block_ran(*block, key, *emitted, task, names),
        OperatorEvent::Lsm(event) => lsm_note(event, &place),
        OperatorEvent::Stored {
            id,
            uploaded,
            shared,
            deleted,
        } => files_stored(*id, uploaded, shared, deleted, &place),
        OperatorEvent::Extension(event) => extension.operator_note(event, task, names.plan()),
    };
    note.about(Subject::Task(task))
}

fn pane_fired(pane: &Pane, vertex: VertexId, names: Names<'_>) -> Note {
    let results =
        |rows: &[Row]| and_list(rows.iter().map(|row| names.pane_result(vertex, pane, row)));

    let mut heading = match pane.window {
        Some(_) => format!("{} pane", capitalised(pane.timing.name())),
        None => "Pane".into(),
    };
    let key = names.key(vertex, &pane.key);
    if !key.is_empty() {
        heading += &format!(" of {key}");
    }
    if let Some(window) = pane.window {
        heading += &format!(" of {}", names.span(window));
    }

    let mut why = format!(
        "{}. It sums up {}, held in {}.",
        pane_cause(pane, names),
        row_count(pane.rows),
        entry_count(pane.entries)
    );
    if !pane.retracted.is_empty() {
        why += &format!(" It takes back {}.", results(&pane.retracted));
    }

    let tone = if pane.timing == Timing::Late {
        Tone::Decision
    } else {
        Tone::Progress
    };
    tone.note(format!("{heading}: {}.", results(&pane.emitted)), why)
        .being(Moment::Pane)
}

fn pane_cause(pane: &Pane, names: Names<'_>) -> String {
    match (pane.cadence, pane.window) {
        (Some(Cadence::Rows(1)), _) => "Its trigger fires for each row".into(),
        (Some(Cadence::Rows(rows)), _) => format!("It has had {rows} rows since its last pane"),
        (Some(Cadence::Period(period_ms)), _) => format!(
            "It has changed, and its trigger fires every {}",
            Duration::millis(period_ms as u64)
        ),
        _ if pane.progress == EventTime::END => "Its input ended".into(),
        (_, Some(window)) if pane.timing == Timing::OnTime => {
            format!(
                "Time, at {}, reached {}",
                names.clock(pane.progress),
                names.clock(window.last())
            )
        }
        _ => "Its allowed lateness ran out".into(),
    }
}

fn block_ran(block: Block, key: &[Value], emitted: u64, task: Subtask, names: Names<'_>) -> Note {
    let title = match key {
        [] => format!("{} ran.", block.words()),
        _ => format!("{} ran for {}.", block.words(), names.key(task.vertex, key)),
    };
    let cause = match block {
        Block::Initialize => "the group's first row came",
        Block::Row | Block::Iterate => "a row came",
        Block::Broadcast => "a row was broadcast",
        Block::Timer => "the watermark reached its timer",
        Block::ProcessingTimer => "the clock reached its timer",
        _ => "the input ended",
    };
    let (tone, output) = match emitted {
        0 => (Tone::Quiet, "nothing".into()),
        rows => (Tone::Progress, row_count(rows)),
    };
    let why = format!(
        "On {} {cause}, and the block gave {output}.",
        names.describe(task)
    );
    tone.note(title, why).being(Moment::BlockRan)
}

fn lsm_note(event: &LsmEvent, place: &str) -> Note {
    match event {
        LsmEvent::Flushed {
            file,
            entries,
            is_full,
        } => {
            let cause = if *is_full {
                "was full"
            } else {
                "is in no checkpoint, and so had to be emptied"
            };
            let why = format!(
                "The memtable of {place} {cause}. The file has {}.",
                entry_count(*entries)
            );
            Tone::Quiet
                .note(format!("File {file} written."), why)
                .being(Moment::Flushed)
        }
        LsmEvent::Compacted {
            file,
            files,
            before,
            after,
        } => {
            let why = format!(
                "On {place}, {files} files with {} became one with {}.",
                entry_count(*before),
                thousands(*after)
            );
            Tone::Decision
                .note(format!("Compacted into file {file}."), why)
                .being(Moment::Compacted)
                .marked("compacted")
        }
    }
}

fn files_stored(
    id: CheckpointId,
    uploaded: &[FileName],
    shared: &[FileName],
    deleted: &[FileName],
    place: &str,
) -> Note {
    let mut clauses = Vec::new();
    if !uploaded.is_empty() {
        clauses.push(format!("uploaded {}", and_list(uploaded)));
    }
    if !shared.is_empty() {
        clauses.push(format!("only refers to {}", and_list(shared)));
    }
    let mut why = format!("Of the files of {place} it {}.", clauses.join(", and "));
    if !deleted.is_empty() {
        why += &format!(
            " No checkpoint refers any more to what is now deleted: {}.",
            and_list(deleted)
        );
    }
    Tone::Barrier.note(
        format!(
            "Checkpoint {id} uploaded {}.",
            counted(uploaded.len() as u64, "file")
        ),
        why,
    )
}

fn entry_count(entries: u64) -> String {
    let noun = if entries == 1 { "entry" } else { "entries" };
    format!("{} {noun}", thousands(entries))
}
