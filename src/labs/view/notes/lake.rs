//! Sentences for a lake table: what a change does to its row, and the two phases of a commit.

use crate::base::units::counted;
use crate::labs::operator_event::{Commit, MergeOutcome};
use crate::protocol::{CheckpointId, Moment, Note, Tone};

pub(super) fn merged(outcome: MergeOutcome) -> Note {
    match outcome {
        MergeOutcome::Inserted => Tone::Progress.note(
            "Inserted.",
            "The table had no row of its key. Readers see it from the next commit.",
        ),
        MergeOutcome::Updated => Tone::Progress.note(
            "Updated.",
            "It replaces the row of its key at the next commit.",
        ),
        MergeOutcome::Deleted => {
            Tone::Progress.note("Deleted.", "The row of its key goes at the next commit.")
        }
        MergeOutcome::Ignored { is_matched: true } => Tone::Decision.note(
            "Ignored.",
            "Its key has a row, and no WHEN MATCHED applies.",
        ),
        MergeOutcome::Ignored { is_matched: false } => Tone::Decision.note(
            "Ignored.",
            "Its key has no row, and nothing says to insert one.",
        ),
    }
}

/// The first phase, in which the files are written and nobody sees them.
pub(super) fn files_written(commit: Commit) -> Note {
    let written = rows_and_deletes(commit.rows_written, commit.deletes_written);
    let title = format!("{} wrote {written}.", commit_name(commit));
    let mut why = if commit.is_compaction {
        "Delete files had piled up.".into()
    } else {
        format!("It has {}.", counted(commit.changes, "change"))
    };
    if commit.files_replaced > 0 {
        let rows = counted(commit.rows_read, "row");
        let files = counted(commit.files_replaced, "file");
        why += &format!(" It read {rows} to replace {files}.");
    }
    why += " Readers cannot see the new files yet.";
    Tone::Decision.note(title, why)
}

/// The second phase, in which the files become visible.
pub(super) fn committed(commit: Commit, checkpoint: Option<CheckpointId>) -> Note {
    let mut why = match checkpoint {
        Some(id) => format!("Checkpoint #{id} is complete."),
        None => "The input has ended.".into(),
    };
    if !commit.is_compaction {
        why += &format!(" The oldest change was unseen for {}.", commit.staleness);
    }
    let scanned = rows_and_deletes(commit.scan_rows, commit.scan_deletes);
    why += &format!(" A scan now reads {scanned}.");

    let note = Tone::Progress.note(format!("{} is visible.", commit_name(commit)), why);
    if commit.is_compaction {
        note.being(Moment::Compacted).marked("compacted")
    } else {
        note.being(Moment::TableCommitted)
    }
}

fn commit_name(commit: Commit) -> String {
    let noun = if commit.is_compaction {
        "Compaction"
    } else {
        "Commit"
    };
    format!("{noun} #{}", commit.number)
}

fn rows_and_deletes(rows: u64, deletes: u64) -> String {
    let rows = counted(rows, "row");
    match deletes {
        0 => rows,
        _ => format!("{rows} and {}", counted(deletes, "delete")),
    }
}
