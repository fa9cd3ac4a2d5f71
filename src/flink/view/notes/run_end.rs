//! Sentences for the end of a run, and for what it leaves undone.

use super::sinks::why_uncommitted;
use super::time::why_waiting;
use super::wording::{row_count, warning};
use crate::base::settings;
use crate::base::units::counted;
use crate::flink::graph::JobPlan;
use crate::flink::runtime::PendingTimer;
use crate::flink::slowdown::JobComponent;
use crate::flink::view::names::Names;
use crate::protocol::{Moment, Note, Subject, Subtask, Tone};

/// Less backpressure than this does not explain why a run read fewer rows than its rate promised.
const BACKPRESSURE_MENTIONED_PERCENT: u32 = 50;

/// The note is a warning unless a setting has stated the length of the run.
pub(super) fn time_up(
    is_stated: bool,
    backpressured_percent: u32,
    bottleneck: Option<Subtask>,
    names: Names<'_>,
) -> Note {
    let mut why = "The sources stop, and what is on its way is delivered.".to_owned();
    if !is_stated {
        why += &format!(
            " An endless source is read for a minute, unless `{}` is set.",
            settings::RUN_DURATION.key
        );
    }
    if backpressured_percent >= BACKPRESSURE_MENTIONED_PERCENT {
        why += &format!(" Backpressure held a source up for {backpressured_percent}% of the time");
        why += &match bottleneck {
            Some(task) => format!(", and {} was the busy one.", names.describe(task)),
            None => format!(
                "; a larger `{}` lets more rows through.",
                settings::BUFFER_ROWS.key
            ),
        };
    }
    Note {
        is_warning: !is_stated,
        ..Tone::Decision.note("Time is up.", why)
    }
}

pub(super) fn left_stalled(component: JobComponent, names: Names<'_>) -> Note {
    let why = format!("It is {}.", names.part_name(component));
    warning(Tone::Trouble.note("Something is still stalled.", why))
}

pub(super) fn left_uncommitted(rows: u64, plan: &JobPlan) -> Note {
    let title = format!("The sink has not committed {}.", row_count(rows));
    warning(Tone::Trouble.note(title, why_uncommitted(plan)))
}

pub(super) fn left_waiting(timer: &PendingTimer, names: Names<'_>) -> Note {
    let (title, subject) = match timer.window {
        Some(window) => (
            format!("Window {} has not fired.", names.span(window)),
            Subject::Window(timer.task, window.into()),
        ),
        None => ("Rows are left waiting.".into(), Subject::Task(timer.task)),
    };
    let note = Tone::Trouble.note(title, why_waiting(timer, names));
    warning(note.being(Moment::LeftWaiting).about(subject))
}

pub(super) fn stopped(changes: u64) -> Note {
    let why = format!(
        "The job is still up, and the sink has shown {}.",
        counted(changes, "change")
    );
    Tone::Progress
        .note("Nothing more can happen.", why)
        .being(Moment::Finished)
}

pub(super) fn finished(changes: u64, late_rows: u64) -> Note {
    let shown = counted(changes, "change");
    let why = match late_rows {
        0 => format!("The sink showed {shown}."),
        _ => format!(
            "The sink showed {shown}, and {} came too late.",
            row_count(late_rows)
        ),
    };
    Tone::Progress
        .note("Job finished.", why)
        .being(Moment::Finished)
}
