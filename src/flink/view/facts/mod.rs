//! What the inspector says of the thing that is selected: a few named figures, and notes that tell
//! its story or say what it is waiting for.

mod checkpoints;
mod sheet;
mod tasks;

use self::sheet::FactSheet;
use super::extension::ViewExtension;
use super::names::Names;
use super::notes::row_traces;
use crate::engine::wording::capitalised;
use crate::flink::runtime::Job;
use crate::protocol::{Facts, RowId, Subject};
use crate::sim::Time;

/// A row that goes round a loop can have any number of notes.
const ROW_NOTES_MAX: usize = 40;

/// With nothing selected that the job has, these are the facts of its first stateful task, or else
/// of its first task.
pub fn facts(
    job: &Job,
    extension: &dyn ViewExtension,
    selected: Option<Subject>,
    now: Time,
) -> Option<Facts> {
    if let Some(facts) = selected.and_then(|subject| of_subject(job, extension, subject, now)) {
        return Some(facts);
    }
    let all = job.execution_graph().tasks();
    let stateful = all.iter().find(|task| task.keyed_state().is_some());
    Some(tasks::of_task(job, stateful.or(all.first())?, now))
}

/// `None` if the job has no such thing. The selection may have been made in an earlier run.
fn of_subject(
    job: &Job,
    extension: &dyn ViewExtension,
    subject: Subject,
    now: Time,
) -> Option<Facts> {
    match subject {
        Subject::Task(subtask) => Some(tasks::of_task(
            job,
            job.execution_graph().find(subtask)?,
            now,
        )),
        Subject::Channel(from, to) => tasks::of_channel(job, from, to, now),
        Subject::Window(subtask, window) => tasks::of_window(job, subtask, window.into()),
        Subject::Checkpoint(id) => checkpoints::of_checkpoint(job, id, now),
        Subject::Coordinator => Some(checkpoints::of_coordinator(job)),
        Subject::Row(row) => of_row(job, extension, row),
        _ => None,
    }
}

fn of_row(job: &Job, extension: &dyn ViewExtension, row: RowId) -> Option<Facts> {
    let plan = job.plan();
    if !plan.graph.sources().any(|(source, _)| source == row.source) {
        return None;
    }
    let mut sheet = FactSheet::new(Subject::Row(row), capitalised(&Names(plan).row_name(row)));
    for note in row_traces::story(job, row, extension).take(ROW_NOTES_MAX) {
        sheet.tell(note);
    }
    Some(sheet.finish())
}
