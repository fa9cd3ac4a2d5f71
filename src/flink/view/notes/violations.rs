//! Sentences for what the audit finds: a cut that does not add up, or rows that are lost or
//! repeated.

use super::wording::row_count;
use crate::base::units::counted;
use crate::engine::wording::capitalised;
use crate::flink::audit::{AuditViolation, Flaw, Remnant, StateCount};
use crate::flink::network::Change;
use crate::flink::view::names::Names;
use crate::protocol::{CheckpointId, Note, Subject, Tone, VertexId};

pub(super) fn note(violation: &AuditViolation, names: Names<'_>) -> Note {
    let note = match *violation {
        AuditViolation::Inconsistent { id, ref flaw } => verdict(id, Some(flaw), names),
        AuditViolation::Miscounted { id, ref flaw } => {
            let effect = if flaw.is_surplus {
                "counts rows twice"
            } else {
                "loses rows"
            };
            flawed(
                format!("Going back to checkpoint {id} {effect}."),
                flaw,
                names,
            )
        }
        AuditViolation::StateLost {
            id,
            vertex,
            saved,
            restored,
        } => {
            let operator = &names.plan().graph.vertex(vertex).name;
            let why = format!(
                "At checkpoint {id}, {operator} had {}. It has come back with {}.",
                state_words(saved),
                state_words(restored)
            );
            Tone::Trouble.note("State is missing.", why)
        }
        AuditViolation::Repeated {
            sink,
            checkpoint,
            rows,
            ref first,
        } => repeated(sink, checkpoint, rows, first.as_ref(), names),
        AuditViolation::NeverShown { sink, rows } => {
            let why = format!(
                "{} was given {} that it has never committed.",
                capitalised(&names.describe_sink(sink)),
                counted(rows, "change")
            );
            Tone::Trouble.note("Rows are lost.", why)
        }
        AuditViolation::LeftBehind { sink, ref remnant } => left_behind(sink, remnant, names),
    };
    note.breaking(violation.invariant())
}

/// Whether a checkpoint is a consistent cut, given the first flaw that the audit found in it.
pub fn verdict(id: CheckpointId, first_flaw: Option<&Flaw>, names: Names<'_>) -> Note {
    match first_flaw {
        Some(flaw) => flawed(format!("Cut {id} is not consistent."), flaw, names),
        None => {
            let why = "On every channel, the rows sent before it are just those handled before it \
                       and those that it holds.";
            Tone::Progress.note(format!("Cut {id} is consistent."), why)
        }
    }
}

/// Says what is wrong with a cut at one channel, and points to the first row that it concerns.
fn flawed(title: String, flaw: &Flaw, names: Names<'_>) -> Note {
    let rows = capitalised(&match flaw.first {
        Some(row) if flaw.rows == 1 => format!("one row, {},", names.row_name(row)),
        Some(row) => format!("{}, from {} on,", row_count(flaw.rows), names.row_name(row)),
        None => row_count(flaw.rows),
    });
    let from = names.task_name(flaw.from);
    let to = names.task_name(flaw.to);
    let why = if flaw.is_surplus {
        format!(
            "{rows} left {from} after it had saved its state, yet reached the saved state of {to}."
        )
    } else {
        format!(
            "{rows} left {from} before it saved its state, and reached {to} too late for its own. \
             No copy was saved."
        )
    };
    let subject = flaw
        .first
        .map_or(Subject::Channel(flaw.from, flaw.to), Subject::Row);
    Tone::Trouble.note(title, why).about(subject)
}

fn state_words(count: StateCount) -> String {
    format!(
        "{} of state and {}",
        counted(count.entries, "value"),
        counted(count.timers, "timer")
    )
}

fn repeated(
    sink: VertexId,
    checkpoint: Option<CheckpointId>,
    changes: u64,
    first: Option<&Change>,
    names: Names<'_>,
) -> Note {
    let since = match checkpoint {
        Some(id) => format!("checkpoint {id}"),
        None => "the start".into(),
    };
    let mut why = format!(
        "{} has shown {} since {since}, and a restart cannot take that back.",
        capitalised(&names.describe_sink(sink)),
        counted(changes, "change")
    );
    if let Some(change) = first {
        why += &format!(
            " The first is {}({})",
            change.kind.short_string(),
            names.full_sink_row(sink, &change.row)
        );
        if let Some(row) = change.origin {
            why += &format!(", from {}", names.row_name(row));
        }
        why.push('.');
    }
    let subject = first.and_then(|change| change.origin).map(Subject::Row);
    Note {
        subject,
        ..Tone::Trouble.note("Rows will show twice.", why)
    }
}

/// How an upsert sink's table differs from the job's result after a restart.
fn left_behind(sink: VertexId, remnant: &Remnant, names: Names<'_>) -> Note {
    let (fault, row, verb) = match remnant {
        Remnant::Stale(row) => ("keeps a stale row", row, "written"),
        Remnant::Missing(row) => ("lacks a row", row, "deleted"),
    };
    let why = format!(
        "The row ({}) was {verb} before a restart. The replay took another course and never wrote \
         that key, and a sink without transactions cannot undo a change.",
        names.full_sink_row(sink, row)
    );
    let title = format!("{} {fault}.", capitalised(&names.describe_sink(sink)));
    Tone::Trouble.note(title, why)
}
