//! Sentences for the life of a micro-batch: it gathers rows, is cut, runs its stages and finishes.

use crate::base::units::{counted, thousands};
use crate::labs::operator_event::BatchRun;
use crate::protocol::{Moment, Note, Tone};

pub(super) fn row_in_batch(batch: i64, task: &str) -> Note {
    Tone::Progress.note(
        format!("In batch {batch}."),
        format!("It waits on {task} for that batch to run."),
    )
}

/// A batch that has to queue is the first sign that the job cannot keep up.
pub(super) fn cut(batch: i64, rows: u64, batches_ahead: u64) -> Note {
    let (tone, turn) = match batches_ahead {
        0 => (Tone::Quiet, "starts at once".into()),
        _ => (
            Tone::Trouble,
            format!("waits behind {} more", thousands(batches_ahead)),
        ),
    };
    let why = format!(
        "Its interval brought {}, and its job {turn}.",
        counted(rows, "row")
    );
    tone.note(format!("Batch {batch} cut."), why)
        .being(Moment::BatchCut)
}

pub(super) fn stage_ran(batch: i64, rows: u64, calls: u64, timed_out: u64, task: &str) -> Note {
    let calls = counted(calls, "call");
    let rows = counted(rows, "row");
    let mut why = format!("With all its senders done, {task} made {calls} for {rows}.");
    if timed_out > 0 {
        why += &format!(" {} timed out.", counted(timed_out, "key"));
    }
    Tone::Quiet.note(format!("A stage ran batch {batch}."), why)
}

pub(super) fn finished(run: BatchRun) -> Note {
    let BatchRun {
        batch,
        delay,
        took,
        is_checkpointed,
    } = run;
    let with = if is_checkpointed {
        ", with its checkpoint"
    } else {
        ""
    };
    let why = format!("It took {took}{with}, after a scheduling delay of {delay}.");
    Tone::Progress
        .note(format!("Batch {batch} finished."), why)
        .being(Moment::BatchFinished)
}
