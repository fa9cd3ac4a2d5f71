//! Sentences for failures, and for the job's way back from them.

use super::wording::{offset_list, row_count, task_list, warning};
use crate::base::settings;
use crate::base::units::counted;
use crate::engine::wording::{and_list, capitalised};
use crate::flink::checkpoint::CheckpointTrigger;
use crate::flink::failover::{FailoverPhase, FailureCause, FaultEvent, Recovery, Rewind};
use crate::flink::graph::JobPlan;
use crate::flink::view::names::{Names, coordinator_name};
use crate::protocol::{CheckpointId, Moment, Note, Subject, Subtask, Tone};
use crate::sim::Duration;

pub(super) fn note(event: &FaultEvent, names: Names<'_>) -> Note {
    match *event {
        FaultEvent::Failed {
            cause,
            stopped,
            rows_in_flight,
            ref restart_in,
        } => {
            let loss = loss(stopped, rows_in_flight, restart_in.as_ref().ok().copied());
            failed(cause, &loss, names)
        }
        FaultEvent::AlreadyDown { task, restart_in } => already_down(task, restart_in, names),
        FaultEvent::Rescaling { from, to, moved } => rescaling(from, to, moved, names.plan()),
        FaultEvent::Restored {
            ref recovery,
            trigger,
            ref rewinds,
            stored_rows,
        } => restored(recovery, trigger, rewinds, stored_rows, names),
        FaultEvent::CoordinatorLost { noticed_in } => coordinator_lost(noticed_in),
        FaultEvent::HeartbeatMissed { rows_in_flight } => {
            heartbeat_missed(rows_in_flight, names.plan())
        }
        FaultEvent::TakingOver {
            phase,
            leader,
            latest,
            slots,
        } => taking_over(phase, leader, latest, slots),
        FaultEvent::Chaos { number, most } => Tone::Quiet.note(
            "Chaos strikes.",
            format!("The seed picks fault {number} of at most {most}."),
        ),
        FaultEvent::GaveUp { tries, fails_over } => {
            let whose = if fails_over {
                "Each restart meets the same load, and its"
            } else {
                "Even with no row on its way, each"
            };
            let why = format!(
                "{whose} checkpoint expires: {tries} times now, with nothing gained. A real job \
                 would go on like this for ever."
            );
            warning(Tone::Trouble.note("The run is stopped.", why))
        }
    }
}

/// What a failure costs, and what comes next. `stopped` is as in [`FaultEvent::Failed`].
fn loss(
    stopped: Option<(usize, usize)>,
    rows_in_flight: u64,
    restart_in: Option<Duration>,
) -> String {
    let who_loses = match stopped {
        Some((region, all)) => format!(
            "Only its region stops, {region} of {all} tasks, as no channel leads to the rest. \
             They lose"
        ),
        None => "All tasks stop and lose".into(),
    };
    let next = match restart_in {
        Some(delay) if stopped.is_some() => format!("They restart in {delay}."),
        Some(delay) => format!("The job restarts in {delay}."),
        None => "With no restart left, the job has failed.".into(),
    };
    format!(
        "{who_loses} their state and {} in flight. {next}",
        row_count(rows_in_flight)
    )
}

fn failed(cause: FailureCause, loss: &str, names: Names<'_>) -> Note {
    let fails_over = |why: String| {
        Tone::Trouble
            .note("The job fails over.", why)
            .marked("failover")
    };
    let note = match cause {
        FailureCause::Crash(task) => {
            let why = format!("It was {}. {loss}", names.describe(task));
            Tone::Trouble
                .note("Task crashed.", why)
                .marked("crash")
                .about(Subject::Task(task))
        }
        FailureCause::StopFailed(id) => fails_over(format!(
            "The tasks were stopping at savepoint #{id}, so they fail with it. {loss}"
        )),
        // A rescale and the loss of the coordinator have events of their own, which leaves
        // expiries.
        _ => {
            let key = settings::TOLERABLE_FAILURES.key;
            let tolerated = names.plan().checkpoints.tolerable_failures;
            fails_over(format!(
                "More checkpoints have expired than `{key}`, {tolerated}. {loss}"
            ))
        }
    };
    note.being(Moment::Crashed)
}

fn already_down(task: Option<Subtask>, restart_in: Duration, names: Names<'_>) -> Note {
    let who = match task {
        Some(task) => format!("The task {}", names.task_name(task)),
        None => "Every task".into(),
    };
    let why = format!(
        "{who} has already stopped. The restart in {restart_in} covers both failures, as one \
         attempt."
    );
    Tone::Decision
        .note("The crash joins the pending restart.", why)
        .being(Moment::Crashed)
}

fn rescaling(from: u32, to: u32, moved_groups: Option<u32>, plan: &JobPlan) -> Note {
    let why = match moved_groups {
        None => "The job stops, and its keys are dealt out again.".into(),
        Some(0) => "The job stops. No key gets a new owner, because no keyed operator changes its \
                    parallelism."
            .into(),
        Some(moved) => format!(
            "The job stops, and {moved} of its {} key groups get a new owner.",
            plan.ownership.groups()
        ),
    };
    Tone::Decision
        .note(format!("Rescaling from {from} to {to}."), why)
        .being(Moment::Acted)
}

fn restored(
    recovery: &Recovery,
    trigger: Option<CheckpointTrigger>,
    rewinds: &[Rewind],
    stored_rows: u64,
    names: Names<'_>,
) -> Note {
    let mut why = String::new();
    if let Some(region) = &recovery.outage.region {
        why += &format!("Only {} restart. ", task_list(region, names));
    }
    why += &rewinding(rewinds);
    if stored_rows > 0 {
        why += &format!(
            " The tasks first handle {} saved in flight.",
            row_count(stored_rows)
        );
    }

    let note = match recovery.checkpoint {
        Some(id) => {
            let noun = trigger.map_or("checkpoint", CheckpointTrigger::noun);
            Tone::Decision
                .note(format!("Restored from {noun} {id}."), why)
                .marked(format!("restored {id}"))
        }
        None => {
            let why = format!("No checkpoint had completed. {why}");
            Tone::Decision
                .note("Restarted from nothing.", why)
                .marked("restarted")
        }
    };
    note.being(Moment::Restored)
}

fn rewinding(rewinds: &[Rewind]) -> String {
    let rows = rewinds
        .iter()
        .map(|rewind| rewind.from.saturating_sub(rewind.to))
        .sum();
    if rows == 0 {
        return "No row has to be read again.".into();
    }
    let from: Vec<u64> = rewinds.iter().map(|rewind| rewind.from).collect();
    let to = and_list(rewinds.iter().map(|rewind| rewind.to));
    format!(
        "The sources rewind from {} to {to}, and read {} again.",
        offset_list(&from),
        row_count(rows)
    )
}

fn coordinator_lost(noticed_in: Option<Duration>) -> Note {
    let why = match noticed_in {
        Some(wait) => format!(
            "No checkpoint can complete without it. ZooKeeper will give it up after {wait} of \
             silence."
        ),
        None => "There is no standby, and nothing else knows the job or where its checkpoints are."
            .into(),
    };
    Tone::Trouble
        .note("The coordinator is lost.", why)
        .being(Moment::Crashed)
        .marked("coordinator lost")
}

fn heartbeat_missed(rows_in_flight: u64, plan: &JobPlan) -> Note {
    let why = format!(
        "No heartbeat has come from the coordinator for {}, which is `{}`. All tasks stop, and \
         lose their state and {} in flight.",
        plan.heartbeats.timeout(),
        settings::HEARTBEAT_TIMEOUT.key,
        row_count(rows_in_flight)
    );
    Tone::Trouble
        .note("The tasks fail.", why)
        .marked("heartbeat lost")
}

/// A phase's note tells what has just ended, and what the phase will do.
fn taking_over(
    phase: FailoverPhase,
    leader: u32,
    latest: Option<CheckpointId>,
    slots: u32,
) -> Note {
    match phase {
        FailoverPhase::Unnoticed | FailoverPhase::Electing => {
            let why = "The old leader is fenced off, any tasks that still run are stopped, and \
                       the standbys hold an election.";
            Tone::Trouble.note("The coordinator's session has expired.", why)
        }
        FailoverPhase::Reading => {
            let title = format!("{} leads.", capitalised(&coordinator_name(leader)));
            let why = "It knows nothing of the job, and asks ZooKeeper for the pointers.";
            Tone::Decision.note(title, why).being(Moment::Elected)
        }
        FailoverPhase::RequestingSlots => {
            let found = match latest {
                Some(id) => format!("The newest pointer is to checkpoint {id}"),
                None => "No checkpoint had completed".into(),
            };
            let why = format!(
                "{found}: a pending one has no pointer. It asks for {}.",
                counted(slots.into(), "slot")
            );
            Tone::Decision
                .note("Job graph read from storage.", why)
                .being(Moment::JobFound)
        }
        FailoverPhase::Deploying => {
            Tone::Quiet.note("Slots granted.", "The tasks are deployed to them.")
        }
    }
}
