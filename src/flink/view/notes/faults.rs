//! Sentences for faults, for recovery, and for the invariants that they break.

use super::checkpoints::offset_list;
use super::sinks::left_behind;
use crate::base::error::comma_list;
use crate::base::settings;
use crate::base::units::counted;
use crate::data::Value;
use crate::engine::wording::{and_list, capitalised};
use crate::flink::audit::{AuditViolation, Flaw, Holdings};
use crate::flink::failover::{FailoverPhase, FailureCause, Recovery};
use crate::flink::graph::JobPlan;
use crate::flink::runtime::FaultEvent as Event;
use crate::protocol::{CheckpointId, Moment, Note, Subject, Tone};

/// Coordinators go by letters.
pub fn coordinator_name(number: u32) -> String {
    format!("coordinator {}", char::from(b'A' + (number % 26) as u8))
}

pub fn note(event: &Event, job: &JobPlan) -> Note {
    match event {
        Event::Failed {
            cause,
            stopped,
            rows_in_flight,
            restart_in,
        } => {
            let who = stopped.map_or("All tasks stop".into(), |(region, all)| {
                format!(
                    "Only its region stops, {region} of {all} tasks, as no channel leads to the \
                     rest. They"
                )
            });
            let (lose, subject) = if stopped.is_some() {
                ("lose", "They restart")
            } else {
                ("and lose", "The job restarts")
            };
            let next = restart_in.map_or(
                "With no restart left, the job has failed.".into(),
                |delay| format!("{subject} in {delay}."),
            );
            let loss = format!(
                "{who} {lose} their state and {} in flight. {next}",
                counted(*rows_in_flight, "row")
            );
            let note = match *cause {
                FailureCause::Crash(task) => Tone::Trouble
                    .note(
                        "Task crashed.",
                        format!("It was {}. {loss}", job.describe(task)),
                    )
                    .marked("crash")
                    .about(Subject::Task(task)),
                FailureCause::StopFailed(id) => {
                    let why = format!(
                        "The tasks were stopping at savepoint #{id}, so they fail with it. {loss}"
                    );
                    Tone::Trouble
                        .note("The job fails over.", why)
                        .marked("failover")
                }
                _ => {
                    let (key, tolerated) = (
                        settings::TOLERABLE_FAILURES.key,
                        job.checkpoints.tolerable_failures,
                    );
                    Tone::Trouble
                        .note(
                            "The job fails over.",
                            format!(
                                "More checkpoints have expired than `{key}`, {tolerated}. {loss}"
                            ),
                        )
                        .marked("failover")
                }
            };
            note.being(Moment::Crashed)
        }
        Event::Rescaling { from, to, moved } => {
            let why = match moved {
                None => "The job stops, and its keys are dealt out again.".into(),
                Some(0) => "The job stops. No key gets a new owner, because no keyed operator \
                            changes its parallelism."
                    .into(),
                Some(moved) => {
                    format!(
                        "The job stops, and {moved} of its {} key groups get a new owner.",
                        job.ownership.groups()
                    )
                }
            };
            Tone::Decision
                .note(format!("Rescaling from {from} to {to}."), why)
                .being(Moment::Acted)
        }
        Event::CoordinatorLost { noticed_in } => {
            let why = noticed_in.map_or(
                "There is no standby, and nothing else knows the job or where its checkpoints are."
                    .into(),
                |wait| {
                    format!(
                        "No checkpoint can complete without it. ZooKeeper will give it up after \
                         {wait} of silence."
                    )
                },
            );
            Tone::Trouble
                .note("The coordinator is lost.", why)
                .being(Moment::Crashed)
                .marked("coordinator lost")
        }
        Event::HeartbeatMissed { rows_in_flight } => {
            let why = format!(
                "No heartbeat has come from the coordinator for {}, which is `{}`. All tasks \
                 stop, and lose their state and {} in flight.",
                job.heartbeats.timeout(),
                settings::HEARTBEAT_TIMEOUT.key,
                counted(*rows_in_flight, "row")
            );
            Tone::Trouble
                .note("The tasks fail.", why)
                .marked("heartbeat lost")
        }
        Event::AlreadyDown { task, restart_in } => {
            let who = task.map_or("Every task".into(), |task| {
                format!("The task {}", job.task_name(task))
            });
            let why = format!(
                "{who} has already stopped. The restart in {restart_in} covers both failures, as \
                 one attempt."
            );
            Tone::Decision
                .note("The crash joins the pending restart.", why)
                .being(Moment::Crashed)
        }
        Event::TakingOver {
            phase,
            leader,
            latest,
            slots,
        } => match phase {
            FailoverPhase::Unnoticed | FailoverPhase::Electing => Tone::Trouble.note(
                "The coordinator's session has expired.",
                "The old leader is fenced off, any tasks that still run are stopped, and the \
                 standbys hold an election.",
            ),
            FailoverPhase::Reading => Tone::Decision
                .note(
                    format!("{} leads.", capitalised(&coordinator_name(*leader))),
                    "It knows nothing of the job, and asks ZooKeeper for the pointers.",
                )
                .being(Moment::Elected),
            FailoverPhase::RequestingSlots => {
                let found = latest.map_or("No checkpoint had completed".into(), |id| {
                    format!("The newest pointer is to checkpoint {id}")
                });
                let why = format!(
                    "{found}: a pending one has no pointer. It asks for {}.",
                    counted((*slots).into(), "slot")
                );
                Tone::Decision
                    .note("Job graph read from storage.", why)
                    .being(Moment::JobFound)
            }
            FailoverPhase::Deploying => {
                Tone::Quiet.note("Slots granted.", "The tasks are deployed to them.")
            }
        },
        Event::Restored {
            recovery,
            noun,
            rewinds,
            stored_rows,
        } => restored(recovery, noun, rewinds, *stored_rows, job).being(Moment::Restored),
        Event::Chaos { number, most } => Tone::Quiet.note(
            "Chaos strikes.",
            format!("The seed picks fault {number} of at most {most}."),
        ),
        Event::GaveUp { tries, fails_over } => {
            let what = if *fails_over {
                "Each restart meets the same load, and its"
            } else {
                "Even with no row on its way, each"
            };
            let why = format!(
                "{what} checkpoint expires: {tries} times now, with nothing gained. A real job \
                 would go on like this for ever."
            );
            Note {
                is_warning: true,
                ..Tone::Trouble.note("The run is stopped.", why)
            }
        }
    }
}

fn restored(
    recovery: &Recovery,
    noun: &str,
    rewinds: &[(u64, u64)],
    stored_rows: u64,
    job: &JobPlan,
) -> Note {
    let (from, to): (Vec<u64>, Vec<u64>) = rewinds.iter().copied().unzip();
    let region = recovery
        .outage
        .region
        .as_ref()
        .map_or(String::new(), |tasks| {
            format!(
                "Only {} restart. ",
                and_list(tasks.iter().map(|task| job.task_name(*task)))
            )
        });
    let sources = match rewinds
        .iter()
        .map(|(from, to)| from.saturating_sub(*to))
        .sum()
    {
        0 => "No row has to be read again.".into(),
        rows => format!(
            "The sources rewind from {} to {}, and read {} again.",
            offset_list(&from),
            and_list(&to),
            counted(rows, "row")
        ),
    };
    let stored = match stored_rows {
        0 => String::new(),
        rows => format!(
            " The tasks first handle {} saved in flight.",
            counted(rows, "row")
        ),
    };
    let why = format!("{region}{sources}{stored}");
    match recovery.checkpoint {
        Some(id) => Tone::Decision
            .note(format!("Restored from {noun} {id}."), why)
            .marked(format!("restored {id}")),
        None => Tone::Decision
            .note(
                "Restarted from nothing.",
                format!("No checkpoint had completed. {why}"),
            )
            .marked("restarted"),
    }
}

/// What is wrong with a cut at one channel.
fn flaw(
    Flaw {
        from,
        to,
        is_surplus,
        rows,
        first,
    }: &Flaw,
    job: &JobPlan,
) -> String {
    let (from, to) = (job.task_name(*from), job.task_name(*to));
    let which = match (first, rows) {
        (Some(row), 1) => format!("one row, {},", job.row_name(*row)),
        (Some(row), _) => format!("{}, from {} on,", counted(*rows, "row"), job.row_name(*row)),
        (None, _) => counted(*rows, "row"),
    };
    match is_surplus {
        true => format!(
            "{} left {from} after it had saved its state, yet reached the saved state of {to}.",
            capitalised(&which)
        ),
        false => format!(
            "{} left {from} before it saved its state, and reached {to} too late for its own. No \
             copy was saved.",
            capitalised(&which)
        ),
    }
}

fn at_flaw(title: String, found: &Flaw, job: &JobPlan) -> Note {
    let subject = found
        .first
        .map_or(Subject::Channel(found.from, found.to), Subject::Row);
    Tone::Trouble.note(title, flaw(found, job)).about(subject)
}

pub fn verdict(id: CheckpointId, first: Option<&Flaw>, job: &JobPlan) -> Note {
    let why = "On every channel, the rows sent before it are just those handled before it and \
               those that it holds.";
    first.map_or_else(
        || Tone::Progress.note(format!("Cut {id} is consistent."), why),
        |flaw| at_flaw(format!("Cut {id} is not consistent."), flaw, job),
    )
}

pub fn violation(violation: &AuditViolation, job: &JobPlan) -> Note {
    match violation {
        AuditViolation::Inconsistent { id, flaw } => verdict(*id, Some(flaw), job),
        AuditViolation::Miscounted { id, flaw } => at_flaw(
            format!(
                "Going back to checkpoint {id} {}.",
                if flaw.is_surplus {
                    "counts rows twice"
                } else {
                    "loses rows"
                }
            ),
            flaw,
            job,
        ),
        AuditViolation::StateLost {
            id,
            vertex,
            saved,
            restored,
        } => {
            let held = |it: &Holdings| {
                format!(
                    "{} of state and {}",
                    counted(it.entries, "value"),
                    counted(it.timers, "timer")
                )
            };
            let why = format!(
                "At checkpoint {id}, {} had {}. It has come back with {}.",
                job.graph.vertex(*vertex).name,
                held(saved),
                held(restored)
            );
            Tone::Trouble.note("State is missing.", why)
        }
        AuditViolation::Repeated {
            checkpoint,
            rows,
            first,
        } => {
            let since = checkpoint.map_or("the start".into(), |id| format!("checkpoint {id}"));
            let example = first.as_ref().map_or(String::new(), |change| {
                let values = job.script.print_row(change.row.iter().map(Value::cell));
                let origin = change
                    .origin
                    .map_or(String::new(), |row| format!(", from {}", job.row_name(row)));
                format!(
                    " The first is {}({}){origin}.",
                    change.kind.symbol(),
                    comma_list(values.iter().map(|it| it.as_deref().unwrap_or("NULL")))
                )
            });
            let why = format!(
                "The sink has shown {} since {since}, and a restart cannot take that \
                 back.{example}",
                counted(*rows, "change")
            );
            Note {
                subject: first
                    .as_ref()
                    .and_then(|change| change.origin)
                    .map(Subject::Row),
                ..Tone::Trouble.note("Rows will show twice.", why)
            }
        }
        AuditViolation::LeftBehind(remnant) => left_behind(remnant, job),
        AuditViolation::NeverShown { rows } => Tone::Trouble.note(
            "Rows are lost.",
            format!(
                "The sink was given {} that it has never committed.",
                counted(*rows, "change")
            ),
        ),
    }
}
