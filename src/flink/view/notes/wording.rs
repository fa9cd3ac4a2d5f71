//! Phrases that several families of notes use.

use crate::base::units::counted;
use crate::engine::wording::and_list;
use crate::flink::view::names::Names;
use crate::protocol::{Note, Subtask};

/// Marks a note as one that the report lists among its warnings.
pub(super) fn warning(note: Note) -> Note {
    Note {
        is_warning: true,
        ..note
    }
}

/// "1 row", or "2 rows".
pub(super) fn row_count(rows: u64) -> String {
    counted(rows, "row")
}

/// "offset 3", or "offsets 3 and 5".
pub(super) fn offset_list(offsets: &[u64]) -> String {
    let noun = if offsets.len() == 1 {
        "offset"
    } else {
        "offsets"
    };
    format!("{noun} {}", and_list(offsets))
}

/// "clicks.0 and window.0".
pub(super) fn task_list(tasks: &[Subtask], names: Names<'_>) -> String {
    and_list(tasks.iter().map(|task| names.task_name(*task)))
}
