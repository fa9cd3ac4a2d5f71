//! What is in a checkpoint. It is read back from the bytes in storage, so the table shows just what
//! a restore would find.

use super::keyed_state::{NamespaceLine, namespace_lines};
use crate::base::sorting::Sorting;
use crate::base::units::thousands;
use crate::flink::checkpoint::{OperatorSnapshot, SubtaskState};
use crate::flink::connectors::SinkSnapshot;
use crate::flink::graph::JobPlan;
use crate::flink::network::Change;
use crate::flink::state::KeyedState;
use crate::flink::view::names::Names;
use crate::protocol::{Subtask, VertexId};

/// However many tasks there are, each gets this many lines of state.
const LINES_PER_TASK_MIN: usize = 4;

/// One thing that a task has saved.
struct SavedLine {
    what: String,
    contents: String,
}

/// About `most` lines of state and as many of rows in flight, shared among the tasks. The cells of
/// a line are its task, what was saved, and the contents of that.
pub fn snapshot_contents(plan: &JobPlan, states: &[SubtaskState], most: usize) -> Vec<[String; 3]> {
    let names = Names(plan);
    let mut states: Vec<&SubtaskState> = states.iter().collect();
    states.order_by_key(|state| state.subtask());
    let share = (most / states.len().max(1)).max(LINES_PER_TASK_MIN);

    let cells = states.into_iter().flat_map(|state| {
        let lines = task_lines(names, state, share).into_iter();
        lines.map(move |line| [names.task_name(state.subtask()), line.what, line.contents])
    });
    cells.take(2 * most).collect()
}

fn task_lines(names: Names<'_>, state: &SubtaskState, share: usize) -> Vec<SavedLine> {
    // One line more than its share is read of each kind, to tell whether there are more.
    let mut lines = operator_lines(names, state, share + 1);
    if lines.is_empty() {
        lines.push(SavedLine {
            what: "no state".into(),
            contents: String::new(),
        });
    }
    lines.extend(in_flight_lines(names, state, share + 1));
    if lines.len() > 2 * share {
        lines.truncate(2 * share - 1);
        lines.push(SavedLine {
            what: "and more".into(),
            contents: format!("{} in all", state.size()),
        });
    }
    lines
}

fn operator_lines(names: Names<'_>, saved: &SubtaskState, most: usize) -> Vec<SavedLine> {
    match saved.read() {
        OperatorSnapshot::Source(positions) => {
            let lines = positions.iter().map(|(partition, position)| SavedLine {
                what: format!("partition {partition}"),
                contents: format!("offset {}", thousands(position.offset)),
            });
            lines.take(most).collect()
        }
        OperatorSnapshot::Keyed { groups, .. } => {
            let mut state = KeyedState::default();
            for (group, group_state) in groups {
                state.import(group, group_state);
            }
            let lines = namespace_lines(names, saved.subtask(), &state, most);
            lines.into_iter().map(keyed_line).collect()
        }
        OperatorSnapshot::Sink(sink) => sink_lines(names, saved.subtask().vertex, &sink, most),
        OperatorSnapshot::Stateless => Vec::new(),
    }
}

fn keyed_line(line: NamespaceLine) -> SavedLine {
    let key = if line.key.is_empty() {
        "all rows"
    } else {
        &line.key
    };
    let mut what = format!("state of {key}");
    if !line.window.is_empty() {
        what += &format!(" in {}", line.window);
    }

    let mut contents = line.held;
    if !line.timers.is_empty() {
        let separator = if contents.is_empty() { "" } else { "; " };
        contents += &format!("{separator}timer {}", line.timers);
    }
    SavedLine { what, contents }
}

/// A sink's prepared rows, and then those of its file in progress.
fn sink_lines(
    names: Names<'_>,
    vertex: VertexId,
    sink: &SinkSnapshot,
    most: usize,
) -> Vec<SavedLine> {
    let line = |what: String, change: &Change| SavedLine {
        what,
        contents: format!(
            "{} {}",
            change.kind.short_string(),
            names.sink_row(vertex, &change.row)
        ),
    };
    let prepared = sink.prepared.iter().flat_map(|transaction| {
        let changes = transaction.changes.iter();
        changes.map(|change| line(format!("prepared for {}", transaction.checkpoint), change))
    });
    let in_file = sink.open_file.iter().flat_map(|file| &file.changes);
    let in_progress = in_file.map(|change| line("file in progress".into(), change));
    prepared.chain(in_progress).take(most).collect()
}

fn in_flight_lines(names: Names<'_>, state: &SubtaskState, most: usize) -> Vec<SavedLine> {
    let mut lines = Vec::new();
    for rows in state.read_in_flight() {
        let vertex = names.plan().graph.edge(rows.edge).from;
        let sender = names.task_name(Subtask {
            vertex,
            index: rows.sender,
        });
        for position in 0..rows.changes.len().min(most - lines.len()) {
            let change = rows.changes.change(position);
            let mut contents = format!(
                "{} {}",
                change.kind.short_string(),
                names.brief(&change.row, rows.changes.rows.types())
            );
            if let Some(origin) = change.origin {
                contents += &format!(" ({})", names.row_name(origin));
            }
            lines.push(SavedLine {
                what: format!("in flight from {sender}"),
                contents,
            });
        }
    }
    lines
}
