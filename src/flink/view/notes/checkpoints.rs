//! Sentences for the steps of a checkpoint.

use crate::base::settings;
use crate::base::units::counted;
use crate::engine::wording::{and_list, capitalised};
use crate::flink::checkpoint::{
    AbortReason, Barrier, CheckpointStats, CheckpointStatus, CheckpointTrigger, Protocol, Refusal,
};
use crate::flink::graph::JobPlan;
use crate::flink::runtime::CheckpointEvent as Event;
use crate::protocol::{Moment, Note, Subject, Tone};

pub fn note(event: &Event, job: &JobPlan) -> Note {
    let rows = |count: &u64| counted(*count, "row");
    match event {
        Event::Refused { occasion, why } => refused(*occasion, *why, job),
        Event::Started {
            barrier,
            occasion,
            offsets,
        } => started(*barrier, *occasion, offsets),
        Event::InputBlocked {
            task,
            id,
            input,
            awaited,
            rows_ahead,
        } => {
            let other = match rows_ahead {
                None => format!("the one for input {awaited} has not been sent yet"),
                Some(0) => format!("the one for input {awaited} is still on its way"),
                Some(ahead) => format!("input {awaited} has {} ahead of its own", rows(ahead)),
            };
            let why = format!("Barrier {id} reached {}, and {other}.", job.describe(*task));
            Tone::Barrier
                .note(format!("Input {input} blocked."), why)
                .being(Moment::InputBlocked)
                .about(Subject::Task(*task))
        }
        Event::Aligned {
            task,
            id,
            waited,
            rows_held,
            state,
            blocking,
        } => {
            let meanwhile = match blocking {
                true if *rows_held == 0 => "no row had to wait".into(),
                true => format!("{} had to wait", rows(rows_held)),
                false => {
                    "the rows behind the first were let in: a replay would count them twice".into()
                }
            };
            let why = format!(
                "The last barrier came {waited} after the first, and {meanwhile}. Then {} saved \
                 {state}.",
                job.describe(*task)
            );
            Tone::Barrier
                .note(format!("State saved for {id}."), why)
                .being(Moment::Aligned)
                .about(Subject::Task(*task))
        }
        Event::Recording {
            task,
            barrier,
            input,
            awaited,
        } => {
            let (id, noun) = (barrier.id, barrier_noun(barrier.protocol));
            let why = format!(
                "The first {noun} reached {} on input {input}. Nothing waits: it records what \
                 comes on {} until the {noun} does.",
                job.describe(*task),
                counted(*awaited as u64, "other input")
            );
            Tone::Barrier
                .note(format!("State saved for {id}."), why)
                .being(Moment::Recording)
                .about(Subject::Task(*task))
        }
        Event::Logging { task, id } => {
            let why = format!(
                "{} has saved its state and sent the barrier on. Each row that comes back before \
                 it belongs to checkpoint {id}.",
                capitalised(&job.describe(*task))
            );
            Tone::Barrier
                .note("Logging the back edge.", why)
                .being(Moment::Recording)
                .about(Subject::Task(*task))
        }
        Event::Switched {
            task,
            barrier,
            awaited,
        } => {
            let why = format!(
                "Checkpoint {} is {} old, and {} still lacks {}. It saves its state now, and \
                 records those inputs.",
                barrier.id,
                barrier.overtakes_from() - barrier.triggered,
                job.describe(*task),
                counted(*awaited as u64, "barrier")
            );
            Tone::Decision
                .note("Alignment given up.", why)
                .being(Moment::Recording)
                .about(Subject::Task(*task))
        }
        Event::Overtaken {
            task,
            id,
            input,
            rows: count,
        } => {
            let why = format!(
                "What was sent before it and is still queued for input {input} of {} is copied \
                 into the checkpoint.",
                job.describe(*task)
            );
            Tone::Barrier
                .note(format!("Barrier {id} overtook {}.", rows(count)), why)
                .being(Moment::Overtaken)
                .about(Subject::Task(*task))
        }
        Event::InFlightSaved {
            task,
            id,
            rows: count,
        } => {
            let why = format!(
                "Every input of {} has reached the cut of {id}. A restore feeds them in first.",
                job.describe(*task)
            );
            Tone::Barrier
                .note(format!("{} in flight saved.", rows(count)), why)
                .about(Subject::Task(*task))
        }
        Event::Drained { id, waited } => {
            let why = format!(
                "The last channel ran empty after {waited}. Every task copies its state for {id}, \
                 and no row has to be saved."
            );
            Tone::Barrier
                .note("The world is still.", why)
                .being(Moment::Drained)
        }
        Event::Released { id, halted } => Tone::Decision.note(
            "The sources go on.",
            format!("They stood still for {halted}, until {id} was over."),
        ),
        Event::Completed(record) => {
            let in_flight = match record.in_flight_rows {
                0 => String::new(),
                count => format!(
                    ", with {} that {} in flight",
                    rows(&count),
                    if count == 1 { "was" } else { "were" }
                ),
            };
            let why = format!(
                "Every task has acknowledged it; {} are in storage{in_flight}.",
                record.size
            );
            let note = Tone::Progress.note(
                format!(
                    "{} {} complete.",
                    capitalised(record.occasion.noun()),
                    record.id
                ),
                why,
            );
            note.being(Moment::CheckpointCompleted)
                .marked(format!("✓ {}", record.id))
        }
        Event::Aborted(record) => aborted(record, job)
            .expect("it has been aborted")
            .being(Moment::CheckpointAborted),
        Event::LeftPending(id) => {
            let why = "Nothing that is still to happen lets it complete, and the run does not \
                       wait for its timeout.";
            Note {
                is_warning: true,
                ..Tone::Trouble.note(format!("Checkpoint {id} is still pending."), why)
            }
        }
        Event::OffInBatchMode => {
            let why = format!(
                "Flink takes no checkpoints in batch mode, so `{}` has no effect.",
                settings::CHECKPOINT_INTERVAL.key
            );
            Note {
                is_warning: true,
                ..Tone::Quiet.note("Checkpoints are off.", why)
            }
        }
        Event::NoticeDoomed => Tone::Decision
            .note(
                "A notice will be lost.",
                "The sink will not hear of the next checkpoint that completes.",
            )
            .being(Moment::Acted),
        Event::NoticeLost(id) => Tone::Trouble.note(
            format!("Word of checkpoint {id} was lost."),
            "The sink keeps its prepared rows. The next notice commits them, and so would a \
             restore.",
        ),
        Event::Committed { id, rows: count } => {
            let why = id.map_or(
                "The input has ended, and there are no checkpoints to commit at.".into(),
                |id| {
                    format!(
                        "Checkpoint {id} is complete, so nothing before its barrier can be \
                         replayed."
                    )
                },
            );
            Tone::Progress
                .note(format!("The sink committed {}.", rows(count)), why)
                .being(Moment::Committed)
        }
        Event::Exited { tasks, id } => {
            let why = format!(
                "Checkpoint {id} holds all that {} will ever do. Later ones start at the first \
                 tasks that still run.",
                and_list(tasks.iter().map(|task| job.task_name(*task)))
            );
            Tone::Quiet.note(
                format!("{} exited.", counted(tasks.len() as u64, "task")),
                why,
            )
        }
    }
}

/// Chandy and Lamport's own word for it is a marker.
pub fn barrier_noun(protocol: Protocol) -> &'static str {
    if protocol == Protocol::ChandyLamport {
        "marker"
    } else {
        "barrier"
    }
}

pub(crate) fn offset_list(offsets: &[u64]) -> String {
    format!(
        "{} {}",
        if offsets.len() == 1 {
            "offset"
        } else {
            "offsets"
        },
        and_list(offsets)
    )
}

fn started(
    Barrier { id, protocol, .. }: Barrier,
    occasion: CheckpointTrigger,
    offsets: &[u64],
) -> Note {
    let cause = match occasion {
        CheckpointTrigger::Periodic => String::new(),
        CheckpointTrigger::Requested => "It was asked for. ".into(),
        CheckpointTrigger::Final => "All input has been handled. ".into(),
        CheckpointTrigger::Savepoint => "It was asked for, and will commit nothing. ".into(),
        CheckpointTrigger::Reshape => {
            "The job stops at it, to start again with other subtasks or owners. ".into()
        }
        CheckpointTrigger::Rescale(to) => {
            format!("The job stops at it, to start again at parallelism {to}. ")
        }
    };
    let (title, offsets) = (
        format!("{} {id} started.", capitalised(occasion.noun())),
        offset_list(offsets),
    );
    if protocol == Protocol::StopTheWorld {
        let why = format!(
            "{cause}The sources halt at {offsets}, and the rows in flight are handled first."
        );
        return Tone::Barrier.note(title, why).being(Moment::Halted);
    }
    let why = format!(
        "{cause}The sources saved {offsets} and sent the {}.",
        barrier_noun(protocol)
    );
    Tone::Barrier
        .note(title, why)
        .being(Moment::CheckpointStarted)
}

fn refused(occasion: CheckpointTrigger, why: Refusal, job: &JobPlan) -> Note {
    let (noun, policy) = (occasion.noun(), &job.checkpoints);
    match why {
        Refusal::Pending(oldest) => Tone::Quiet.note(
            format!("The next {noun} waits."),
            format!(
                "Checkpoint {oldest} is still pending, and at most {} may be.",
                policy.most_pending
            ),
        ),
        Refusal::Stopping(id) => Tone::Quiet.note(
            format!("The next {noun} waits."),
            format!("The job is stopping at savepoint {id}."),
        ),
        Refusal::Moving => Tone::Quiet.note(
            "A checkpoint waits.",
            "Some key groups are between two owners, and a snapshot has to hold each once.",
        ),
        Refusal::Recovering => Tone::Quiet.note(
            format!("The next {noun} waits."),
            "A task is down, or has not yet handled the rows that it restored.",
        ),
        Refusal::TooSoon(until) => Tone::Quiet.note(
            format!("The next {noun} is put off."),
            format!(
                "The least pause after the last one is {}, and lasts until {until}.",
                policy.min_pause
            ),
        ),
        Refusal::TaskFinished => {
            let why = format!(
                "A task has finished, and `{}` is off.",
                settings::CHECKPOINTS_AFTER_FINISH.key
            );
            Note {
                is_warning: true,
                ..Tone::Trouble.note(format!("No {noun} is taken."), why)
            }
        }
    }
}

/// `None` if it was not.
pub fn aborted(record: &CheckpointStats, job: &JobPlan) -> Option<Note> {
    let CheckpointStatus::Aborted(at, why) = record.outcome else {
        return None;
    };
    let cause = match why {
        AbortReason::Expired => format!("Its time of {} is up", at - record.triggered),
        AbortReason::Subsumed(by) => format!("Checkpoint {by} is newer and has completed"),
        AbortReason::Declined(task) => format!(
            "A later checkpoint, or its end, reached {} first",
            job.describe(task)
        ),
        AbortReason::Requested => "That was asked for".into(),
        AbortReason::TasksStopped => "Tasks have stopped".into(),
        AbortReason::CoordinatorLost => "Only the coordinator knew of it".into(),
    };
    let verb = why.verb();
    let overload = match (why, record.protocol, record.occasion) {
        (.., CheckpointTrigger::Rescale(to)) => format!(" So the job is not rescaled to {to}."),
        (
            AbortReason::Expired,
            Protocol::Aligned | Protocol::AtLeastOnce | Protocol::ChandyLamport,
            _,
        ) if record.rows_queued > 0 => {
            let noun = barrier_noun(record.protocol);
            format!(
                " The channels hold {}, and a {noun} keeps its place in the queue.",
                counted(record.rows_queued, "row")
            )
        }
        _ => String::new(),
    };
    let why = format!(
        "{cause}, and {} of {} tasks had acknowledged it.{overload}",
        record.acknowledged, record.needed
    );
    let note = Tone::Trouble.note(
        format!(
            "{} {} {verb}.",
            capitalised(record.occasion.noun()),
            record.id
        ),
        why,
    );
    Some(Note {
        is_warning: record.occasion.stops_job(),
        ..note
    })
}
