//! Turns each event of a batch run into a [`Note`]: what happened, and why.
//!
//! The notes about joins are worded in `join_notes.rs`, and those of the other adaptive rules in
//! `rule_notes.rs`.

use super::{history, join_notes, rule_notes};
use crate::base::units::{Bytes, counted};
use crate::data::Dialect;
use crate::engine::wording::and_list;
use crate::protocol::{Moment, Note, StageId, Subject, Tone};
use crate::spark::event::BatchEvent;

/// The note for `event`. The caller sets its time.
pub fn note(event: &BatchEvent, dialect: Dialect) -> Note {
    match event {
        BatchEvent::JoinPlanned(choice) => join_notes::planned(choice),
        BatchEvent::JoinReplanned(replanning) => join_notes::replanned(replanning),
        BatchEvent::Eliminated(elimination) => rule_notes::eliminated(elimination, dialect),
        BatchEvent::Skew(finding) => rule_notes::skew(finding),
        BatchEvent::Coalescing(coalescing) => rule_notes::coalescing(coalescing),
        BatchEvent::LocalRead(read) => rule_notes::local_read(read),
        BatchEvent::AdaptiveOff => adaptive_off(),
        BatchEvent::StageFinished {
            stage,
            rows,
            size,
            is_broadcast,
        } => {
            let verb = if *is_broadcast {
                "broadcast"
            } else {
                "shuffled"
            };
            stage_finished(*stage, verb, *rows, *size)
        }
        BatchEvent::FilesChecked {
            stage,
            table,
            skipped,
            files,
        } => files_checked(table, *skipped, *files).about(Subject::Stage(*stage)),
        BatchEvent::SubqueryFinished { subquery, row } => {
            let values = and_list(history::printed_values(row, dialect));
            let title = format!("Subquery #{} finished.", subquery.0);
            let why = format!("The query goes on with {values} in its place.");
            Tone::Progress.note(title, why).marked("subquery")
        }
        BatchEvent::Slowed { stage, factor } => slowed(*stage, *factor),
        BatchEvent::SlowingMissed { stage } => slowing_missed(*stage),
        BatchEvent::StageCancelled { stage } => {
            let title = format!("Stage {stage} cancelled.");
            Tone::Quiet.note(title, "The new plan does not read it.")
        }
        BatchEvent::StageReused { stage } => stage_reused(*stage),
        BatchEvent::FinalPlan { stage } => final_plan(*stage),
        BatchEvent::Finished { rows } => {
            let why = format!("It gave {}.", counted(*rows, "row"));
            Tone::Progress
                .note("Query finished.", why)
                .being(Moment::Finished)
        }
    }
}

fn adaptive_off() -> Note {
    let why = "The first plan will run as it is, whatever the stages measure.";
    Tone::Quiet
        .note("Adaptive execution is off.", why)
        .by("AdaptiveExecution", false)
}

fn stage_finished(stage: StageId, verb: &str, rows: u64, size: Bytes) -> Note {
    let why = format!("It {verb} {}, {size}.", counted(rows, "row"));
    Tone::Progress
        .note(format!("Stage {stage} finished."), why)
        .being(Moment::StageFinished)
        .marked(format!("stage {stage}"))
        .about(Subject::Stage(stage))
}

fn files_checked(table: &str, skipped: usize, files: usize) -> Note {
    let note = if skipped == 0 {
        let why = format!("By their least and greatest values, each file of {table} can match.");
        Tone::Quiet.note("No file skipped.", why)
    } else {
        let title = format!("{skipped} of {} skipped.", counted(files as u64, "file"));
        let why = format!(
            "The least and greatest values that {table} keeps for them rule out the filter."
        );
        Tone::Decision.note(title, why)
    };
    note.by("SkipFiles", skipped > 0)
        .being(Moment::FilesChecked)
}

fn slowed(stage: StageId, factor: u32) -> Note {
    let why = format!("Its work takes {factor} times as long.");
    Tone::Trouble
        .note(format!("Stage {stage} slowed."), why)
        .marked("slow")
        .about(Subject::Stage(stage))
}

fn slowing_missed(stage: StageId) -> Note {
    let why = format!("Stage {stage} had no work left, or never came to be.");
    Note {
        is_warning: true,
        ..Tone::Quiet.note("Nothing to slow.", why)
    }
}

fn stage_reused(stage: StageId) -> Note {
    let why = "Another exchange of the plan would compute the same rows.";
    Tone::Decision
        .note(format!("Stage {stage} reused."), why)
        .by("ReuseExchange", true)
        .about(Subject::Stage(stage))
}

fn final_plan(stage: StageId) -> Note {
    let why = format!("Stage {stage} gives the result, so no measurement is left to come.");
    Tone::Quiet
        .note("The plan is final.", why)
        .being(Moment::FinalPlan)
        .marked("final plan")
}
