//! Sentences for the steps of a checkpoint, from its trigger to the sinks' commit. The steps that
//! one task takes are in `barriers.rs`.

use super::barriers::BarrierNotes;
use super::wording::{offset_list, row_count, task_list, warning};
use crate::base::settings;
use crate::base::units::counted;
use crate::engine::wording::capitalised;
use crate::flink::checkpoint::{
    AbortReason, Barrier, CheckpointConfig, CheckpointEvent, CheckpointRefusal, CheckpointStats,
    CheckpointStatus, CheckpointTrigger, Protocol,
};
use crate::flink::view::names::{Names, barrier_noun};
use crate::protocol::{CheckpointId, Moment, Note, Subtask, Tone};

pub(super) fn note(event: &CheckpointEvent, names: Names<'_>) -> Note {
    let at = |task: Subtask| BarrierNotes::new(task, names);
    match *event {
        CheckpointEvent::Refused { trigger, why } => {
            refused(trigger, why, &names.plan().checkpoints)
        }
        CheckpointEvent::Started {
            barrier,
            trigger,
            ref offsets,
        } => started(barrier, trigger, offsets),

        CheckpointEvent::InputBlocked {
            task,
            id,
            input,
            awaited,
            rows_ahead,
        } => at(task).input_blocked(id, input, awaited, rows_ahead),
        CheckpointEvent::Aligned {
            task,
            id,
            waited,
            rows_held,
            state,
            blocking,
        } => at(task).aligned(id, waited, blocking.then_some(rows_held), state),
        CheckpointEvent::Recording {
            task,
            barrier,
            input,
            awaited,
        } => at(task).recording(barrier, input, awaited),
        CheckpointEvent::RecordingBackEdge { task, id } => at(task).recording_back_edge(id),
        CheckpointEvent::SwitchedToUnaligned {
            task,
            barrier,
            awaited,
        } => at(task).switched_to_unaligned(barrier, awaited),
        CheckpointEvent::Overtaken {
            task,
            id,
            input,
            rows,
        } => at(task).overtaken(id, input, rows),
        CheckpointEvent::InFlightSaved { task, id, rows } => at(task).in_flight_saved(id, rows),

        CheckpointEvent::Drained { id, waited } => {
            let why = format!(
                "The last channel ran empty after {waited}. Every task copies its state for {id}, \
                 and no row has to be saved."
            );
            Tone::Barrier
                .note("The world is still.", why)
                .being(Moment::Drained)
        }
        CheckpointEvent::Released { id, halted } => {
            let why = format!("They stood still for {halted}, until {id} was over.");
            Tone::Decision.note("The sources go on.", why)
        }

        CheckpointEvent::Completed(ref stats) => completed(stats),
        CheckpointEvent::Aborted(ref stats) => aborted(stats, names)
            .expect("the checkpoint has been aborted")
            .being(Moment::CheckpointAborted),
        CheckpointEvent::LeftPending(id) => {
            let why = "Nothing that is still to happen lets it complete, and the run does not \
                       wait for its timeout.";
            warning(Tone::Trouble.note(format!("Checkpoint {id} is still pending."), why))
        }
        CheckpointEvent::OffInBatchMode => {
            let why = format!(
                "Flink takes no checkpoints in batch mode, so `{}` has no effect.",
                settings::CHECKPOINT_INTERVAL.key
            );
            warning(Tone::Quiet.note("Checkpoints are off.", why))
        }

        CheckpointEvent::NoticeWillBeLost => {
            let why = "The sink will not hear of the next checkpoint that completes.";
            Tone::Decision
                .note("A notice will be lost.", why)
                .being(Moment::Acted)
        }
        CheckpointEvent::NoticeLost(id) => {
            let why = "The sink keeps its prepared rows. The next notice commits them, and so \
                       would a restore.";
            Tone::Trouble.note(format!("Word of checkpoint {id} was lost."), why)
        }
        CheckpointEvent::Committed { sink, id, rows } => {
            committed(&names.describe_sink(sink), id, rows)
        }
        CheckpointEvent::Exited { ref tasks, id } => exited(tasks, id, names),
    }
}

/// "Checkpoint 3", or "Savepoint 3".
pub fn heading(trigger: CheckpointTrigger, id: CheckpointId) -> String {
    format!("{} {id}", capitalised(trigger.noun()))
}

fn refused(
    trigger: CheckpointTrigger,
    refusal: CheckpointRefusal,
    config: &CheckpointConfig,
) -> Note {
    let noun = trigger.noun();
    let waits = |why: &str| Tone::Quiet.note(format!("The next {noun} waits."), why);
    match refusal {
        CheckpointRefusal::Pending(oldest) => waits(&format!(
            "Checkpoint {oldest} is still pending, and at most {} may be.",
            config.max_concurrent
        )),
        CheckpointRefusal::Stopping(id) => {
            waits(&format!("The job is stopping at savepoint {id}."))
        }
        CheckpointRefusal::Recovering => {
            waits("A task is down, or has not yet handled the rows that it restored.")
        }
        CheckpointRefusal::StateInTransit => {
            let why =
                "Some key groups are between two owners, and a snapshot has to hold each once.";
            Tone::Quiet.note("A checkpoint waits.", why)
        }
        CheckpointRefusal::TooSoon(until) => {
            let why = format!(
                "The least pause after the last one is {}, and lasts until {until}.",
                config.min_pause
            );
            Tone::Quiet.note(format!("The next {noun} is put off."), why)
        }
        CheckpointRefusal::TaskFinished => {
            let why = format!(
                "A task has finished, and `{}` is off.",
                settings::CHECKPOINTS_AFTER_FINISH.key
            );
            warning(Tone::Trouble.note(format!("No {noun} is taken."), why))
        }
    }
}

fn started(barrier: Barrier, trigger: CheckpointTrigger, offsets: &[u64]) -> Note {
    let cause = match trigger {
        CheckpointTrigger::Periodic => String::new(),
        CheckpointTrigger::Requested => "It was asked for. ".into(),
        CheckpointTrigger::Final => "All input has been handled. ".into(),
        CheckpointTrigger::Savepoint => "It was asked for, and will commit nothing. ".into(),
        CheckpointTrigger::Redeploy => {
            "The job stops at it, to start again with other subtasks or owners. ".into()
        }
        CheckpointTrigger::Rescale(to) => {
            format!("The job stops at it, to start again at parallelism {to}. ")
        }
    };
    let title = format!("{} started.", heading(trigger, barrier.id));
    let offsets = offset_list(offsets);
    if barrier.protocol == Protocol::StopTheWorld {
        let why = format!(
            "{cause}The sources halt at {offsets}, and the rows in flight are handled first."
        );
        Tone::Barrier.note(title, why).being(Moment::Halted)
    } else {
        let why = format!(
            "{cause}The sources saved {offsets} and sent the {}.",
            barrier_noun(barrier.protocol)
        );
        Tone::Barrier
            .note(title, why)
            .being(Moment::CheckpointStarted)
    }
}

fn completed(stats: &CheckpointStats) -> Note {
    let in_flight = match stats.in_flight_rows {
        0 => String::new(),
        1 => ", with 1 row that was in flight".into(),
        rows => format!(", with {} that were in flight", row_count(rows)),
    };
    let title = format!("{} complete.", heading(stats.trigger, stats.id));
    let why = format!(
        "Every task has acknowledged it; {} are in storage{in_flight}.",
        stats.size
    );
    Tone::Progress
        .note(title, why)
        .being(Moment::CheckpointCompleted)
        .marked(format!("✓ {}", stats.id))
}

/// `None` for a checkpoint that has not been aborted.
pub fn aborted(stats: &CheckpointStats, names: Names<'_>) -> Option<Note> {
    let CheckpointStatus::Aborted(at, reason) = stats.status else {
        return None;
    };
    let cause = match reason {
        AbortReason::Expired => format!("Its time of {} is up", at - stats.triggered),
        AbortReason::Subsumed(newer) => format!("Checkpoint {newer} is newer and has completed"),
        AbortReason::Declined(task) => format!(
            "A later checkpoint, or its end, reached {} first",
            names.describe(task)
        ),
        AbortReason::Requested => "That was asked for".into(),
        AbortReason::TasksStopped => "Tasks have stopped".into(),
        AbortReason::CoordinatorLost => "Only the coordinator knew of it".into(),
    };
    let mut why = format!(
        "{cause}, and {} of {} tasks had acknowledged it.",
        stats.acknowledged, stats.needed
    );

    let barriers_queue = matches!(
        stats.protocol,
        Protocol::Aligned | Protocol::AtLeastOnce | Protocol::ChandyLamport
    );
    if let CheckpointTrigger::Rescale(to) = stats.trigger {
        why += &format!(" So the job is not rescaled to {to}.");
    } else if reason == AbortReason::Expired && barriers_queue && stats.rows_queued > 0 {
        why += &format!(
            " The channels hold {}, and a {} keeps its place in the queue.",
            row_count(stats.rows_queued),
            barrier_noun(stats.protocol)
        );
    }

    let title = format!("{} {}.", heading(stats.trigger, stats.id), reason.verb());
    Some(Note {
        is_warning: stats.trigger.stops_job(),
        ..Tone::Trouble.note(title, why)
    })
}

fn committed(sink: &str, id: Option<CheckpointId>, rows: u64) -> Note {
    let why = match id {
        Some(id) => {
            format!("Checkpoint {id} is complete, so nothing before its barrier can be replayed.")
        }
        None => "The input has ended, and there are no checkpoints to commit at.".into(),
    };
    Tone::Progress
        .note(
            format!("{} committed {}.", capitalised(sink), row_count(rows)),
            why,
        )
        .being(Moment::Committed)
}

fn exited(tasks: &[Subtask], id: CheckpointId, names: Names<'_>) -> Note {
    let why = format!(
        "Checkpoint {id} holds all that {} will ever do. Later ones start at the first tasks that \
         still run.",
        task_list(tasks, names)
    );
    Tone::Quiet.note(
        format!("{} exited.", counted(tasks.len() as u64, "task")),
        why,
    )
}
