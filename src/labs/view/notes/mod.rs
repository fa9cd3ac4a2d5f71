//! A sentence for each event of the labs. Each lab has a file, and this one picks the sentence.

mod batches;
mod declined;
mod graphs;
mod lake;
mod load;
mod loops;

use crate::flink::graph::JobPlan;
use crate::flink::view::Names;
use crate::labs::planner::LabPlan;
use crate::labs::{LabEvent, LabOperatorEvent, Labs};
use crate::protocol::{Note, Subtask};

pub(super) fn of_event(event: &LabEvent, plan: &JobPlan, labs: &Labs) -> Note {
    match event {
        LabEvent::Load(event) => load::note(event, plan, labs),
        LabEvent::Deadlocked(deadlock) => loops::deadlock(deadlock, Names(plan)),
    }
}

/// Explains what an operator of `task` has said of its work, or of one row.
pub(super) fn of_operator_event(
    event: &LabOperatorEvent,
    task: Subtask,
    plan: &JobPlan,
    lab_plan: &LabPlan,
) -> Note {
    let names = Names(plan);
    match *event {
        LabOperatorEvent::InBatch(batch) => batches::row_in_batch(batch, &names.describe(task)),
        LabOperatorEvent::BatchCut {
            batch,
            rows,
            behind,
        } => batches::cut(batch, rows, behind),
        LabOperatorEvent::StageRan {
            batch,
            rows,
            calls,
            timed_out,
        } => batches::stage_ran(batch, rows, calls, timed_out, &names.describe(task)),
        LabOperatorEvent::BatchDone(run) => batches::finished(run),

        LabOperatorEvent::Edge {
            ref ends,
            ref outcome,
        } => graphs::edge(ends, outcome, task, plan, lab_plan),
        LabOperatorEvent::HandedOver { ref key, edges } => {
            graphs::handed_over(key, edges, task, names)
        }
        LabOperatorEvent::Round { round, changed } => graphs::round(round, changed),

        LabOperatorEvent::Merged(outcome) => lake::merged(outcome),
        LabOperatorEvent::FilesWritten(commit) => lake::files_written(commit),
        LabOperatorEvent::Commit(commit, checkpoint) => lake::committed(commit, checkpoint),

        LabOperatorEvent::LoopSaved {
            id,
            entered,
            exited,
            logged,
        } => loops::saved(id, entered, exited, logged),
        LabOperatorEvent::Shed(filter) => load::row_shed(lab_plan.drop_place(filter)),
    }
}
