//! Sentences for what the passing of time does: windows fire, state goes, and partitions fall idle.
//! And for why it sometimes does not pass.

use super::wording::row_count;
use crate::data::Value;
use crate::engine::wording::capitalised;
use crate::flink::runtime::{Holdup, PendingTimer};
use crate::flink::slowdown::JobComponent;
use crate::flink::time::{Clock, EventTime, Window};
use crate::flink::view::names::Names;
use crate::protocol::{Moment, Note, Subject, Subtask, Tone};
use crate::sim::Duration;

pub(super) fn window_fired(
    task: Subtask,
    window: Window,
    progress: EventTime,
    rows: u64,
    names: Names<'_>,
) -> Note {
    let last = names.clock(window.last());
    let cause = if names.plan().graph.clock(task.vertex) == Some(Clock::Processing) {
        format!("the clock passed {last}")
    } else if progress == EventTime::END {
        "its input ended".into()
    } else {
        format!("the watermark, {}, reached {last}", names.clock(progress))
    };
    let why = format!(
        "It gave {} on {} when {cause}.",
        row_count(rows),
        names.describe(task)
    );
    Tone::Quiet
        .note(format!("Window {} fired.", names.span(window)), why)
        .being(Moment::WindowFired)
        .about(Subject::Window(task, window.into()))
}

pub(super) fn evicted(
    task: Subtask,
    key: &[Value],
    time: EventTime,
    reach: EventTime,
    names: Names<'_>,
) -> Note {
    let row = if key.is_empty() {
        "A row".into()
    } else {
        names.key(task.vertex, key)
    };
    let why = format!(
        "{row} at {} could have a partner up to {}, and time has passed that.",
        names.clock(time),
        names.clock(reach)
    );
    Tone::Quiet
        .note("Row let go.", why)
        .about(Subject::Task(task))
}

pub(super) fn expired(task: Subtask, key: &[Value], others: u64, names: Names<'_>) -> Note {
    let mut state = "State".to_owned();
    if !key.is_empty() {
        state += &format!(" of {}", names.key(task.vertex, key));
    }
    if others > 0 {
        state += &format!(", and {others} more");
    }
    let why = format!(
        "{state} on {} had not been written for its whole time to live.",
        names.describe(task)
    );
    Tone::Decision
        .note("State expired.", why)
        .being(Moment::StateExpired)
        .about(Subject::Task(task))
}

pub(super) fn went_idle(
    task: Subtask,
    partition: Option<usize>,
    timeout: Duration,
    names: Names<'_>,
) -> Note {
    let silent = match partition {
        Some(partition) => names.partition_name(task.vertex, partition),
        None => names.describe(task),
    };
    let why = format!(
        "Nothing has come from {silent} for {timeout}, so the watermark no longer waits for it."
    );
    Tone::Decision
        .note("Marked idle.", why)
        .being(Moment::WentIdle)
        .about(Subject::Task(task))
}

pub(super) fn woke(task: Subtask, partition: usize, names: Names<'_>) -> Note {
    let why = format!(
        "It is {}, which counts again once it has caught up with the watermark.",
        names.partition_name(task.vertex, partition)
    );
    Tone::Quiet
        .note("An idle partition woke.", why)
        .about(Subject::Task(task))
}

/// For the inspector, while the job runs.
pub fn still_waiting(timer: &PendingTimer, names: Names<'_>) -> Note {
    let title = match timer.window {
        Some(window) => format!("Window {} waits.", names.span(window)),
        None => "Rows wait.".into(),
    };
    Tone::Quiet.note(title, why_waiting(timer, names))
}

/// What a timer needs, and what stands in the way.
pub(super) fn why_waiting(timer: &PendingTimer, names: Names<'_>) -> String {
    let needs = names.clock(timer.needs);
    let sentence_subject = |task: Subtask| capitalised(&names.describe(task));
    let cause = match timer.holdup {
        // These two timers do not wait for a watermark.
        Holdup::ProcessingTime => {
            return format!(
                "It needs the clock to pass {needs}. A job whose input ends does not wait for \
                 that."
            );
        }
        Holdup::OpenInput => {
            return format!(
                "{} answers only when its input ends, and that is still open.",
                sentence_subject(timer.task)
            );
        }

        Holdup::Loop(head) => format!(
            "{} holds a newer one back until its loop is empty.",
            sentence_subject(head)
        ),
        Holdup::Stalled(component) => {
            format!("{} is stalled.", capitalised(&names.part_name(component)))
        }
        Holdup::InChannel(from, to) => format!(
            "A newer one is in {}.",
            names.part_name(JobComponent::Channel(from, to))
        ),
        Holdup::NoWatermarkRule(source) => format!(
            "The table {} has no WATERMARK.",
            names.table_name(source.vertex)
        ),
        Holdup::NoPartition(source) => format!(
            "{} has no partition to read, and so sends none. An idle timeout would leave it out.",
            sentence_subject(source)
        ),
        Holdup::Period(source) => format!(
            "{} has a newer one, and sends it when its period is over.",
            sentence_subject(source)
        ),
        Holdup::Partition {
            task,
            partition,
            watermark,
            is_behind,
        } => {
            let name = names.partition_name(task.vertex, partition);
            if !is_behind {
                format!("Only a later row in {name} can raise it: waiting does not.")
            } else if watermark == EventTime::NONE {
                format!(
                    "It is the least of all partitions', and {name} has sent none. An idle \
                     timeout would leave it out."
                )
            } else {
                format!("It is the least of all partitions', and {name} is furthest behind.")
            }
        }
    };
    format!(
        "It needs a watermark of {needs}, and {} has {}. {cause}",
        names.describe(timer.task),
        names.clock(timer.watermark)
    )
}
