//! The strip of the latest checkpoints, and of what a crash would go back to.

use super::frame::{INDENT, PAD, STRIP_HEIGHT, background, coordinator_card};
use crate::base::units::counted;
use crate::flink::checkpoint::{CheckpointStats, CheckpointStatus};
use crate::flink::runtime::{Job, JobStatus};
use crate::flink::slowdown::{JobComponent, Slowdown};
use crate::flink::view::shapes::{Caption, Pill};
use crate::protocol::scene::point;
use crate::protocol::{Anchor, Font, Point, Shape, Tone};
use crate::sim::Time;

const MIDDLE: f64 = STRIP_HEIGHT / 2.0;
const PILL_GAP: f64 = 8.0;
const CHECKPOINTS_SHOWN: usize = 3;

/// `None` for a job that takes no checkpoints and is not down.
pub(super) fn draw(job: &Job, now: Time, width: f64) -> Option<Shape> {
    let has_history = job.checkpoints().coordinator().history().len() > 0;
    let is_down = matches!(job.status(), JobStatus::Down { .. });
    if job.plan().checkpoints.interval.is_none() && !has_history && !is_down {
        return None;
    }

    let status = status(job, now);
    let room = width - INDENT - 2.0 * PAD - Font::SmallStrong.width(&status.text);
    let mut shapes = vec![
        background(width, STRIP_HEIGHT),
        Font::Strong.at(
            point(PAD, MIDDLE + 4.5),
            Anchor::Start,
            "muted",
            "Checkpoints",
        ),
        status.at(
            Font::SmallStrong,
            point(width - PAD, MIDDLE + 4.0),
            Anchor::End,
        ),
    ];
    let mut x = INDENT;
    for pill in latest_that_fit(job, room) {
        shapes.push(pill.at(point(x, MIDDLE)));
        x += pill.width() + PILL_GAP;
    }
    Some(coordinator_card(
        "checkpoints",
        "",
        Point::default(),
        shapes,
    ))
}

/// Oldest first.
fn latest_that_fit(job: &Job, mut room: f64) -> Vec<Pill> {
    let mut pills = Vec::new();
    for stats in job
        .checkpoints()
        .coordinator()
        .history()
        .iter()
        .rev()
        .take(CHECKPOINTS_SHOWN)
    {
        let pill = summary(stats);
        room -= pill.width() + PILL_GAP;
        if room < 0.0 {
            break;
        }
        pills.push(pill);
    }
    pills.reverse();
    pills
}

fn summary(stats: &CheckpointStats) -> Pill {
    let name = if stats.trigger.is_savepoint() {
        format!("savepoint {}", stats.id)
    } else {
        stats.id.to_string()
    };
    match stats.status {
        CheckpointStatus::Pending => {
            let text = format!(
                "{name} pending · {} of {} acknowledged",
                stats.acknowledged, stats.needed
            );
            Pill::new(Tone::Barrier, text)
        }
        CheckpointStatus::Completed(_) => {
            let contents = match stats.in_flight_rows {
                0 => stats.size.to_string(),
                rows => format!("{} in flight", counted(rows, "row")),
            };
            Pill::new(Tone::Progress, format!("✓ {name} complete · {contents}"))
        }
        CheckpointStatus::Aborted(_, reason) => {
            Pill::new(Tone::Trouble, format!("{name} {}", reason.verb()))
        }
    }
}

/// Why no checkpoint can complete, or else what the audit makes of the latest one.
fn status(job: &Job, now: Time) -> Caption {
    match job.status() {
        JobStatus::Down { until: Time::NEVER } => return Caption::trouble("the job has failed"),
        JobStatus::Down { until } => {
            return Caption::trouble(format!("restarting in {}", until - now));
        }
        JobStatus::Running | JobStatus::Finished | JobStatus::Stopped => {}
    }
    if job.leadership().failover().is_some() {
        return Caption::trouble("no coordinator");
    }
    if job.external().slowdowns.of(JobComponent::Storage) == Slowdown::Stalled {
        return Caption::trouble("storage is stalled");
    }
    latest_verdict(job).unwrap_or_else(|| Caption::muted("a crash now starts again"))
}

fn latest_verdict(job: &Job) -> Option<Caption> {
    let id = job.external().storage.latest()?.id;
    let verdict = match job.observers().audit.cuts().get(&id)?.flaws()? {
        [] => Caption::new("progress toned", format!("✓ cut {id} is consistent")),
        _ => Caption::trouble(format!("× cut {id} is not consistent")),
    };
    Some(verdict)
}
