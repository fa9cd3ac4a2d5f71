//! Which slot ran which task, and when, like the event timeline of the Spark UI.
//!
//! Each slot is a row, and each task a bar in its stage's colour. A *straggler*, a task that takes
//! far longer than the others of its stage, is called out: it is what skew looks like from here.

use super::history;
use crate::base::sorting::Sorting;
use crate::protocol::scene::{group, layer, point, polyline, rect};
use crate::protocol::{Anchor, Font, Scene, Shape};
use crate::sim::{Duration, Time};
use crate::spark::execution::Execution;
use crate::spark::scheduler::TaskRun;
use crate::spark::stage::StagePhase;

const WIDTH: f64 = 800.0;
const HEIGHT: f64 = 172.0;
/// The edges of the area that holds the bars.
const LEFT: f64 = 70.0;
const RIGHT: f64 = 772.0;
const TOP: f64 = 3.0;
const BOTTOM: f64 = 148.0;
const ROW_PITCH_MAX: f64 = 36.0;
/// Rows that are closer together than this have no room for words.
const LABELLED_ROW_PITCH_MIN: f64 = 18.0;
/// The space between one task's bar and the next.
const BAR_GAP: f64 = 1.5;
const REPLAN_LABEL_WIDTH: f64 = 50.0;
/// Only this many of the latest tasks are drawn.
const BARS_MAX: usize = 800;
/// A straggler has taken at least this many times as long as the median task of its stage.
const STRAGGLER_RATIO: f64 = 3.0;
/// The colour `key1` is amber, which is kept for trouble.
const STAGE_COLOURS: [&str; 5] = ["key key0", "key key2", "key key3", "key key4", "key key5"];

/// The chart as it stands `now`. Its axis reaches to `horizon`, so that it stays still while the
/// run plays.
pub fn task_chart(execution: &Execution, has_failed: bool, now: Time, horizon: Time) -> Scene {
    let chart = TaskChart {
        execution,
        has_failed,
        now,
        span: horizon.max(now) - Time::START,
        row_pitch: (BOTTOM / execution.slots() as f64).min(ROW_PITCH_MAX),
    };
    let mut shapes = chart.slot_labels();
    shapes.push(chart.bars());
    shapes.extend(chart.replan_marks());
    shapes.push(chart.vertical_line(now, "now-line"));
    Scene {
        width: WIDTH,
        height: HEIGHT,
        description: "The tasks on each slot, over time",
        shapes,
    }
}

struct TaskChart<'a> {
    execution: &'a Execution,
    has_failed: bool,
    now: Time,
    /// The time that the axis covers.
    span: Duration,
    row_pitch: f64,
}

/// The slowest task of a stage, and how many times as long as the median task it has taken.
struct Straggler<'a> {
    run: &'a TaskRun,
    ratio: f64,
}

impl TaskChart<'_> {
    fn x(&self, time: Time) -> f64 {
        LEFT + (RIGHT - LEFT) * (time - Time::START).ratio(self.span)
    }

    fn bar_top(&self, slot: usize) -> f64 {
        self.row_pitch * slot as f64 + TOP
    }

    fn bar_height(&self) -> f64 {
        self.row_pitch * 0.8
    }

    fn baseline(&self, slot: usize) -> f64 {
        self.bar_top(slot) + self.bar_height() / 2.0 + 4.0
    }

    fn has_room_for_words(&self) -> bool {
        self.row_pitch >= LABELLED_ROW_PITCH_MIN
    }

    fn vertical_line(&self, time: Time, class: &'static str) -> Shape {
        let x = self.x(time);
        polyline([point(x, 0.0), point(x, BOTTOM + 2.0)], 1.5, class)
    }

    fn slot_labels(&self) -> Vec<Shape> {
        if !self.has_room_for_words() {
            return Vec::new();
        }
        let label = |slot| {
            let baseline = point(20.0, self.baseline(slot));
            Font::Small.at(baseline, Anchor::Start, "muted", format!("slot {slot}"))
        };
        (0..self.execution.slots()).map(label).collect()
    }

    /// A line at each moment at which a join changed its algorithm, with a label where one fits.
    fn replan_marks(&self) -> Vec<Shape> {
        let mut shapes = Vec::new();
        let mut next_free_x = 0.0;
        for (time, _) in history::join_changes(self.execution) {
            shapes.push(self.vertical_line(time, "replan-line"));
            let x = self.x(time);
            if x >= next_free_x {
                let baseline = point(x, HEIGHT - 7.0);
                shapes.push(Font::SmallStrong.at(
                    baseline,
                    Anchor::Middle,
                    "decision toned",
                    "re-plan",
                ));
                next_free_x = x + REPLAN_LABEL_WIDTH;
            }
        }
        shapes
    }

    fn bars(&self) -> Shape {
        let all_runs = &self.execution.task_runs;
        let first_drawn = all_runs.len().saturating_sub(BARS_MAX);
        let runs: Vec<&TaskRun> = all_runs.since(first_drawn).collect();
        let stragglers = self.stragglers(&runs);
        layer(runs.iter().rev().map(|&run| {
            let straggler = stragglers
                .iter()
                .find(|straggler| std::ptr::eq(straggler.run, run));
            self.bar(run, straggler)
        }))
    }

    fn bar(&self, run: &TaskRun, straggler: Option<&Straggler<'_>>) -> Shape {
        let left = self.x(run.started);
        let width = self.x(run.ended.unwrap_or(self.now)) - left;
        let (bar_class, text_class) = match (run.ended, straggler) {
            (None, _) if self.has_failed => ("task-bar aborted", ""),
            (None, None) => ("task-bar running", "on-fill"),
            (None, Some(_)) => ("task-bar running straggler", "on-fill"),
            (Some(_), None) => ("task-bar", ""),
            (Some(_), Some(_)) => ("task-bar straggler", ""),
        };
        let corner = point(0.0, self.bar_top(run.slot));
        let drawn_width = (width - BAR_GAP).max(width / 2.0);
        let radius = (width / 4.0).min(4.0);
        let mut shapes = vec![rect(
            corner,
            drawn_width,
            self.bar_height(),
            radius,
            bar_class,
        )];

        // The bar shows as much as fits: the name and a remark, the name alone, or nothing.
        let mut words = task_name(run);
        if let Some(remark) = self.remark(run, straggler) {
            let with_remark = format!("{words} · {remark}");
            if Font::Small.width(&with_remark) + 16.0 < width {
                words = with_remark;
            }
        }
        let spare_width = width - BAR_GAP - Font::Small.width(&words);
        if self.has_room_for_words() && spare_width > 3.0 {
            let baseline = point((spare_width / 2.0).min(8.0), self.baseline(run.slot));
            shapes.push(Font::Small.at(baseline, Anchor::Start, text_class, words));
        }
        let colour = STAGE_COLOURS[run.stage.index() % STAGE_COLOURS.len()];
        group(point(left, 0.0), colour, shapes)
    }

    /// What is worth saying about a task, such as why it takes long.
    fn remark(&self, run: &TaskRun, straggler: Option<&Straggler<'_>>) -> Option<String> {
        if self.has_failed && run.ended.is_none() {
            return Some("aborted".into());
        }
        if let Some(Straggler { ratio, .. }) = straggler {
            return Some(format!("straggler: {ratio:.1}× the median task"));
        }
        let slowed_by = self.execution.slowed_by(run.stage);
        if slowed_by > 1
            && let Some(slowed_at) = history::first_slowed_at(self.execution, run.stage)
            && run.ended.is_none_or(|ended| slowed_at < ended)
        {
            return Some(format!("slowed {slowed_by}×"));
        }
        let is_only_task = self.execution.stages[run.stage.index()].partitions == 1;
        is_only_task.then(|| "the only task of its stage".into())
    }

    /// The straggler of each stage that has one among `runs`.
    fn stragglers<'r>(&self, runs: &[&'r TaskRun]) -> Vec<Straggler<'r>> {
        let duration = |run: &TaskRun| run.ended.unwrap_or(self.now) - run.started;
        let mut runs = runs.to_vec();
        runs.retain(|run| run.phase == StagePhase::Run);
        runs.order_by_key(|run| (run.stage, duration(run)));

        let mut stragglers = Vec::new();
        for stage_runs in runs.chunk_by(|a, b| a.stage == b.stage) {
            // A task that has only just started says nothing about what is usual.
            let ended: Vec<_> = stage_runs
                .iter()
                .filter(|run| run.ended.is_some())
                .collect();
            if ended.is_empty() {
                continue;
            }
            let median = ended[(ended.len() - 1) / 2];
            let slowest = stage_runs[stage_runs.len() - 1];
            let ratio = duration(slowest).ratio(duration(median));
            if ratio >= STRAGGLER_RATIO {
                stragglers.push(Straggler {
                    run: slowest,
                    ratio,
                });
            }
        }
        stragglers
    }
}

/// An ordinary task is called by its stage and its partition, as in `2.17`.
fn task_name(run: &TaskRun) -> String {
    match run.phase {
        StagePhase::Merge => "merge".into(),
        StagePhase::Build => "build".into(),
        StagePhase::Sample | StagePhase::Resample => "sample".into(),
        _ => format!("{}.{}", run.stage, run.partition),
    }
}
