//! Sentences for the events of a streaming run.

use super::sinks::why_uncommitted;
use super::{checkpoints, faults, operator_events, row_traces};
use crate::base::settings;
use crate::base::units::counted;
use crate::engine::wording::capitalised;
use crate::flink::connectors::source::Addition;
use crate::flink::graph::JobPlan;
use crate::flink::runtime::{Holdup, JobComponent, Miss, PendingTimer, Slowdown, TraceEvent};
use crate::flink::time::{Clock, EventTime};
use crate::protocol::{Moment, Note, Subject, Tone};

pub fn note(event: &TraceEvent, job: &JobPlan) -> Note {
    let rows = |count: &u64| counted(*count, "row");
    match event {
        TraceEvent::Checkpoint(event) => checkpoints::note(event, job),
        TraceEvent::Fault(event) => faults::note(event, job),
        TraceEvent::Load(event) => crate::labs::view::load_notes::note(event, job),
        TraceEvent::Violated(violation) => {
            faults::violation(violation, job).breaking(violation.invariant())
        }
        TraceEvent::WindowFired {
            task,
            window,
            progress,
            rows: count,
        } => {
            let by_machine = job.graph.clock(task.vertex) == Some(Clock::Processing);
            let cause = match *progress {
                _ if by_machine => format!("the clock passed {}", job.clock(window.last())),
                EventTime::END => "its input ended".into(),
                _ => format!(
                    "the watermark, {}, reached {}",
                    job.clock(*progress),
                    job.clock(window.last())
                ),
            };
            let why = format!(
                "It gave {} on {} when {cause}.",
                rows(count),
                job.describe(*task)
            );
            Tone::Quiet
                .note(format!("Window {} fired.", job.span(*window)), why)
                .being(Moment::WindowFired)
                .about(Subject::Window(*task, (*window).into()))
        }
        TraceEvent::Remarked(task, remark) => operator_events::note(remark, *task, job),
        TraceEvent::Deadlocked(deadlock) => operator_events::deadlock(deadlock, job),
        TraceEvent::RowDropped(fate) => {
            let note = Tone::Trouble.note("Row dropped.", row_traces::note(fate, job).why);
            note.being(Moment::RowDropped)
                .about(Subject::Task(fate.task))
        }
        TraceEvent::WentIdle {
            task,
            partition,
            timeout,
        } => {
            let who = partition.map_or(job.describe(*task), |partition| {
                job.partition_name(task.vertex, partition)
            });
            let why = format!(
                "Nothing has come from {who} for {timeout}, so the watermark no longer waits for \
                 it."
            );
            Tone::Decision
                .note("Marked idle.", why)
                .being(Moment::WentIdle)
                .about(Subject::Task(*task))
        }
        TraceEvent::Woke { task, partition } => {
            let why = format!(
                "It is {}, which counts again once it has caught up with the watermark.",
                job.partition_name(task.vertex, *partition)
            );
            Tone::Quiet
                .note("An idle partition woke.", why)
                .about(Subject::Task(*task))
        }
        TraceEvent::Evicted {
            task,
            key,
            time,
            reach,
        } => {
            let row = if key.is_empty() {
                "A row".into()
            } else {
                job.key(task.vertex, key)
            };
            let why = format!(
                "{row} at {} could have a partner up to {}, and time has passed that.",
                job.clock(*time),
                job.clock(*reach)
            );
            Tone::Quiet
                .note("Row let go.", why)
                .about(Subject::Task(*task))
        }
        TraceEvent::Expired { task, key, others } => {
            let whose = if key.is_empty() {
                "State".into()
            } else {
                format!("State of {}", job.key(task.vertex, key))
            };
            let more = if *others == 0 {
                String::new()
            } else {
                format!(", and {others} more")
            };
            let why = format!(
                "{whose}{more} on {} had not been written for its whole time to live.",
                job.describe(*task)
            );
            Tone::Decision
                .note("State expired.", why)
                .being(Moment::StateExpired)
                .about(Subject::Task(*task))
        }
        TraceEvent::Fed {
            source,
            partition,
            addition,
        } => {
            let place = partition.map_or(job.table_name(*source).into(), |partition| {
                job.partition_name(*source, partition)
            });
            let (title, why, mark) = match addition {
                Addition::Row(_, row) => (
                    "Row added.",
                    format!(
                        "{} goes into {place}.",
                        job.values(row.row(0).iter().zip(row.types()))
                    ),
                    "row",
                ),
                Addition::Watermark(time) => (
                    "Watermark sent.",
                    format!("The watermark of {place} is at least {}.", job.clock(*time)),
                    "watermark",
                ),
                Addition::Close => (
                    "Source closed.",
                    format!(
                        "No more rows come from {place}, so its watermark goes to the end of time."
                    ),
                    "closed",
                ),
            };
            Tone::Decision
                .note(title, why)
                .being(Moment::Acted)
                .marked(mark)
        }
        TraceEvent::Dragged { part, drag } => {
            let (title, effect) = match *drag {
                Slowdown::Stalled => ("Stalled", "passes nothing on until it is resumed".into()),
                Slowdown::NONE => ("Resumed", "is back at its usual speed".into()),
                Slowdown::Slowed(factor) => ("Slowed", format!("takes {factor} times as long")),
            };
            let note = Tone::Decision.note(
                format!("{title}."),
                format!("From now on {} {effect}.", job.part_name(*part)),
            );
            let subject = match *part {
                JobComponent::Task(task) => Some(Subject::Task(task)),
                JobComponent::Channel(from, to) => Some(Subject::Channel(from, to)),
                JobComponent::Partition(..) | JobComponent::Storage => None,
            };
            Note {
                subject,
                ..note.being(Moment::Acted).marked(title.to_lowercase())
            }
        }
        TraceEvent::TimeUp {
            is_stated,
            backpressured_percent: held_up,
            bottleneck,
        } => {
            let length = if *is_stated {
                String::new()
            } else {
                format!(
                    " An endless source is read for a minute, unless `{}` is set.",
                    settings::RUN_DURATION.key
                )
            };
            let pace = match (held_up, bottleneck) {
                (..50, _) => String::new(),
                (_, Some(task)) => format!(
                    " Backpressure held a source up for {held_up}% of the time, and {} was the \
                     busy one.",
                    job.describe(*task)
                ),
                _ => format!(
                    " Backpressure held a source up for {held_up}% of the time; a larger `{}` \
                     lets more rows through.",
                    settings::BUFFER_ROWS.key
                ),
            };
            let note = Tone::Decision.note(
                "Time is up.",
                format!("The sources stop, and what is on its way is delivered.{length}{pace}"),
            );
            Note {
                is_warning: !is_stated,
                ..note
            }
        }
        TraceEvent::Stopped { rows: count } => {
            let why = format!(
                "The job is still up, and the sink has shown {}.",
                counted(*count, "change")
            );
            Tone::Progress
                .note("Nothing more can happen.", why)
                .being(Moment::Finished)
        }
        TraceEvent::LeftStalled(part) => Note {
            is_warning: true,
            ..Tone::Trouble.note(
                "Something is still stalled.",
                format!("It is {}.", job.part_name(*part)),
            )
        },
        TraceEvent::LeftUncommitted(count) => {
            let why = why_uncommitted(job);
            Note {
                is_warning: true,
                ..Tone::Trouble.note(format!("The sink has not committed {}.", rows(count)), why)
            }
        }
        TraceEvent::LeftWaiting(wait) => {
            let title = wait
                .window
                .map_or("Rows are left waiting.".into(), |window| {
                    format!("Window {} has not fired.", job.span(window))
                });
            let note = Tone::Trouble
                .note(title, waiting(wait, job))
                .being(Moment::LeftWaiting)
                .about(wait.window.map_or(Subject::Task(wait.task), |window| {
                    Subject::Window(wait.task, window.into())
                }));
            Note {
                is_warning: true,
                ..note
            }
        }
        TraceEvent::LogThinned => Tone::Quiet.note(
            "The log is long.",
            "From here on it leaves out routine events.",
        ),
        TraceEvent::ActionMissed { at_ms, why } => {
            let why = match why {
                Miss::JobOver => "The run was over by then.".into(),
                Miss::SourceEnded(source) => format!(
                    "The table {} had ended. With the option 'weir.stay-open' = 'true' it would \
                     stay open.",
                    job.table_name(*source)
                ),
                Miss::TaskExited(task) => {
                    format!(
                        "The task {} had finished its work and exited.",
                        job.task_name(*task)
                    )
                }
                Miss::RequestLost(occasion) => {
                    format!(
                        "Its {} still waited when the coordinator was lost.",
                        occasion.noun()
                    )
                }
                Miss::BatchMode(occasion) => {
                    format!("Flink takes no {} of a job in batch mode.", occasion.noun())
                }
                Miss::NothingPending => "No checkpoint was pending.".into(),
                Miss::NoSuchSubtask(task) => {
                    format!("The job had no task {} then.", job.task_name(*task))
                }
            };
            Note {
                is_warning: true,
                ..Tone::Quiet.note(format!("The action at {at_ms} ms did nothing."), why)
            }
        }
        TraceEvent::Finished {
            rows: count,
            late_rows,
        } => {
            let late = if *late_rows == 0 {
                String::new()
            } else {
                format!(", and {} came too late", rows(late_rows))
            };
            Tone::Progress
                .note(
                    "Job finished.",
                    format!("The sink showed {}{late}.", counted(*count, "change")),
                )
                .being(Moment::Finished)
        }
    }
}

pub fn still_waiting(wait: &PendingTimer, job: &JobPlan) -> Note {
    let title = wait.window.map_or("Rows wait.".into(), |window| {
        format!("Window {} waits.", job.span(window))
    });
    Tone::Quiet.note(title, waiting(wait, job))
}

/// What a timer needs, and what stands in the way.
fn waiting(
    PendingTimer {
        task,
        needs,
        watermark,
        holdup,
        ..
    }: &PendingTimer,
    job: &JobPlan,
) -> String {
    let cause = match *holdup {
        Holdup::ProcessingTime => {
            return format!(
                "It needs the clock to pass {}. A job whose input ends does not wait for that.",
                job.clock(*needs)
            );
        }
        Holdup::OpenInput => {
            return format!(
                "{} answers only when its input ends, and that is still open.",
                capitalised(&job.describe(*task))
            );
        }
        Holdup::Loop(head) => {
            format!(
                "{} holds a newer one back until its loop is empty.",
                capitalised(&job.describe(head))
            )
        }
        Holdup::Stalled(part) => format!("{} is stalled.", capitalised(&job.part_name(part))),
        Holdup::InChannel(from, to) => format!(
            "A newer one is in {}.",
            job.part_name(JobComponent::Channel(from, to))
        ),
        Holdup::NoWatermarkRule(source) => format!(
            "The table {} has no WATERMARK.",
            job.table_name(source.vertex)
        ),
        Holdup::NoPartition(source) => {
            format!(
                "{} has no partition to read, and so sends none. An idle timeout would leave it \
                 out.",
                capitalised(&job.describe(source))
            )
        }
        Holdup::Period(source) => {
            format!(
                "{} has a newer one, and sends it when its period is over.",
                capitalised(&job.describe(source))
            )
        }
        Holdup::Partition {
            task,
            partition,
            watermark,
            is_behind,
        } => {
            let name = job.partition_name(task.vertex, partition);
            match (is_behind, watermark) {
                (true, EventTime::NONE) => format!(
                    "It is the least of all partitions', and {name} has sent none. An idle \
                     timeout would leave it out."
                ),
                (true, _) => {
                    format!("It is the least of all partitions', and {name} is furthest behind.")
                }
                (false, _) => format!("Only a later row in {name} can raise it: waiting does not."),
            }
        }
    };
    let has = if *watermark == EventTime::NONE {
        "none".into()
    } else {
        job.clock(*watermark)
    };
    format!(
        "It needs a watermark of {}, and {} has {has}. {cause}",
        job.clock(*needs),
        job.describe(*task)
    )
}
