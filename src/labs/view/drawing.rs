//! Small things that several of the labs' pictures need.

use crate::data::Dialect;
use crate::flink::network::Changes;
use crate::protocol::{Subject, Subtask};

/// A line of a sheet's table: the class that colours it, and its cells.
pub(super) type SheetLine = (&'static str, Vec<String>);

/// The class of text that stands out only if something is amiss.
pub(super) fn trouble_if(is_amiss: bool) -> &'static str {
    if is_amiss { "trouble toned" } else { "" }
}

pub(super) fn selected_task(selected: Option<Subject>) -> Option<Subtask> {
    match selected? {
        Subject::Task(task) => Some(task),
        _ => None,
    }
}

/// The label of a row's dot, which is the row's first column. NULL has no label.
pub(super) fn dot_label(changes: &Changes, row: usize, dialect: Dialect) -> String {
    let column = changes.rows.columns().first();
    let text = column.and_then(|column| dialect.print(column.get(row), column.data_type()));
    text.unwrap_or_default()
}
