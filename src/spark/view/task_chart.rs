//! Which slot ran which task, and when. A task that takes far longer than the others of its stage
//! is called out.

use crate::base::sorting::Sorting;
use crate::protocol::scene::{group, layer, point, polyline, rect};
use crate::protocol::{Anchor, Font, Scene};
use crate::sim::{Duration, Time};
use crate::spark::adaptive::replan::ReplanOutcome;
use crate::spark::{BatchEvent, Execution, StagePhase, TaskRun};

const WIDTH: f64 = 800.0;
const HEIGHT: f64 = 172.0;
const LEFT: f64 = 70.0;
const RIGHT: f64 = 772.0;
const BOTTOM: f64 = 148.0;
const BARS_MAX: usize = 800;
/// A straggler has taken at least this many times as long as the median task of its stage.
const STRAGGLER_RATIO: f64 = 3.0;
/// Amber is kept for trouble.
const STAGE_COLOURS: [&str; 5] = ["key key0", "key key2", "key key3", "key key4", "key key5"];

/// The axis reaches to `horizon`, so that it stays still while the run plays.
pub fn task_chart(execution: &Execution, has_failed: bool, now: Time, horizon: Time) -> Scene {
    let x = |time: Time| {
        LEFT + (RIGHT - LEFT) * (time - Time::START).ratio(horizon.max(now) - Time::START)
    };
    let pitch = (BOTTOM / execution.slots() as f64).min(36.0);
    let (height, has_room) = (pitch * 0.8, pitch >= 18.0);
    let baseline = |slot: usize| pitch * slot as f64 + 3.0 + height / 2.0 + 4.0;
    let slots = (0..execution.slots()).filter(|_| has_room);
    let mut shapes: Vec<_> = slots
        .map(|slot| {
            Font::Small.at(
                point(20.0, baseline(slot)),
                Anchor::Start,
                "muted",
                format!("slot {slot}"),
            )
        })
        .collect();

    let runs: Vec<&TaskRun> = execution
        .task_runs
        .since(execution.task_runs.len().saturating_sub(BARS_MAX))
        .collect();
    let stragglers = stragglers(&runs, now);
    let bar = |run: &TaskRun| {
        let (left, width) = (x(run.started), x(run.ended.unwrap_or(now)) - x(run.started));
        let ratio = stragglers
            .iter()
            .find(|(slowest, _)| std::ptr::eq(*slowest, run))
            .map(|(_, ratio)| ratio);
        let (fill, ink) = match (run.ended, ratio) {
            (None, _) if has_failed => ("task-bar aborted", ""),
            (None, None) => ("task-bar running", "on-fill"),
            (None, Some(_)) => ("task-bar running straggler", "on-fill"),
            (Some(_), None) => ("task-bar", ""),
            (Some(_), Some(_)) => ("task-bar straggler", ""),
        };
        let mut shapes = vec![rect(
            point(0.0, pitch * run.slot as f64 + 3.0),
            (width - 1.5).max(width / 2.0),
            height,
            (width / 4.0).min(4.0),
            fill,
        )];
        let name = match run.phase {
            StagePhase::Merge => "merge".into(),
            StagePhase::Build => "build".into(),
            StagePhase::Sample | StagePhase::Resample => "sample".into(),
            _ => format!("{}.{}", run.stage, run.partition),
        };
        let remark = match (ratio, execution.slowed_by(run.stage)) {
            _ if has_failed && run.ended.is_none() => Some("aborted".into()),
            (Some(ratio), _) => Some(format!("straggler: {ratio:.1}× the median task")),
            (None, factor @ 2..) if was_slowed(execution, run) => Some(format!("slowed {factor}×")),
            _ if execution.stages[run.stage.index()].partitions == 1 => {
                Some("the only task of its stage".into())
            }
            _ => None,
        };
        let remarked = remark.map(|remark| format!("{name} · {remark}"));
        let name = remarked
            .filter(|words| Font::Small.width(words) + 16.0 < width)
            .unwrap_or(name);
        let spare = width - 1.5 - Font::Small.width(&name);
        shapes.extend((has_room && spare > 3.0).then(|| {
            Font::Small.at(
                point((spare / 2.0).min(8.0), baseline(run.slot)),
                Anchor::Start,
                ink,
                name,
            )
        }));
        group(
            point(left, 0.0),
            STAGE_COLOURS[run.stage.index() % STAGE_COLOURS.len()],
            shapes,
        )
    };
    shapes.push(layer(runs.iter().rev().copied().map(bar)));

    let mut label_free_from = 0.0;
    for timed in execution.trace.iter().filter(
        |timed| matches!(&timed.event, BatchEvent::JoinReplanned(join) if join.outcome == ReplanOutcome::Changed),
    ) {
        let at = x(timed.at);
        shapes.push(polyline([point(at, 0.0), point(at, BOTTOM + 2.0)], 1.5, "replan-line"));
        if at >= label_free_from {
            shapes.push(Font::SmallStrong.at(point(at, HEIGHT - 7.0), Anchor::Middle, "decision toned", "re-plan"));
            label_free_from = at + 50.0;
        }
    }
    shapes.push(polyline(
        [point(x(now), 0.0), point(x(now), BOTTOM + 2.0)],
        1.5,
        "now-line",
    ));
    Scene {
        width: WIDTH,
        height: HEIGHT,
        description: "The tasks on each slot, over time",
        shapes,
    }
}

/// Whether the stage was slowed before this task of it had ended.
fn was_slowed(execution: &Execution, run: &TaskRun) -> bool {
    let mut before_end = execution
        .trace
        .iter()
        .take_while(|timed| run.ended.is_none_or(|ended| timed.at < ended));
    before_end
        .any(|timed| matches!(timed.event, BatchEvent::Slowed { stage, .. } if stage == run.stage))
}

/// The slowest task of each stage that has a straggler, with how many times the median it has
/// taken.
fn stragglers<'a>(runs: &[&'a TaskRun], now: Time) -> Vec<(&'a TaskRun, f64)> {
    let length = |run: &TaskRun| -> Duration { run.ended.unwrap_or(now) - run.started };
    let mut runs: Vec<&TaskRun> = runs
        .iter()
        .copied()
        .filter(|run| run.phase == StagePhase::Run)
        .collect();
    runs.order_by_key(|run| (run.stage, length(run)));
    let of_stage = |runs: &[&'a TaskRun]| {
        // A task that has only just started says nothing about what is usual.
        let ended: Vec<&TaskRun> = runs
            .iter()
            .copied()
            .filter(|run| run.ended.is_some())
            .collect();
        let (median, slowest) = (ended.get(ended.len().saturating_sub(1) / 2)?, *runs.last()?);
        Some((slowest, length(slowest).ratio(length(median))))
            .filter(|(_, ratio)| *ratio >= STRAGGLER_RATIO)
    };
    runs.chunk_by(|a, b| a.stage == b.stage)
        .filter_map(of_stage)
        .collect()
}
