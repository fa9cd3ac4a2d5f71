//! A chart with a line for each micro-batch, along the processing clock.
//!
//! ```text
//!   batch 1  ░░░░░░████
//!   batch 2        ░░░░░░█████████          ░ gathered   ▒ queued   █ its job
//!   batch 3              ░░░░░░▒▒▒████
//! ```
//!
//! One job runs at a time. So a job that takes longer than the interval makes the next batch queue,
//! and that wait is Spark Streaming's *scheduling delay*. If it keeps growing, the job is unstable.

use super::focus::OperatorFocus;
use crate::engine::sheet::{HEIGHT, LEFT, LINE, RIGHT, Sheet, figures};
use crate::labs::dstreams::ReceiverProgress;
use crate::labs::operator_event::BatchRun;
use crate::labs::view::drawing::{SheetLine, trouble_if};
use crate::labs::{LabOperator, LabOperatorEvent};
use crate::plan::dataflow::Schedule;
use crate::protocol::scene::{point, polyline, rect};
use crate::protocol::{Anchor, Font, VertexId};
use crate::sim::{Duration, Time};

const BATCHES_MAX: i64 = 10;
/// However long the queue is, this many batches before the one that runs stay in view.
const FINISHED_IN_VIEW: i64 = 4;
const BARS_LEFT: f64 = 250.0;
const TOP: f64 = 18.0;

/// The classes of the bars.
const GATHERED: &str = "bar empty";
const QUEUED: &str = "bar held-up";
const JOB: &str = "bar";
const JOB_WITH_CHECKPOINT: &str = "barrier pane";

struct BatchChart<'a> {
    focus: OperatorFocus<'a>,
    receiver: VertexId,
    schedule: Schedule,
    progress: ReceiverProgress,
}

/// What the log says of one batch.
#[derive(Default)]
struct BatchFigures {
    rows: u64,
    /// How often the user's function was called: by the stage in focus, or else by all.
    calls: u64,
    run: Option<BatchRun>,
}

/// The stretch of time that the chart covers.
struct BatchAxis {
    from: Time,
    to: Time,
    now: Time,
}

pub(super) fn draw(focus: OperatorFocus<'_>) -> Option<Sheet> {
    let (receiver, schedule) = focus
        .labs
        .plan()
        .operators()
        .find_map(|(vertex, operator)| match operator {
            LabOperator::Receiver(schedule) => Some((vertex, *schedule)),
            _ => None,
        })?;
    let progress = ReceiverProgress::of(focus.on_all_of(receiver).states().next()?);
    let chart = BatchChart {
        focus,
        receiver,
        schedule,
        progress,
    };

    let newest = chart.newest_batch();
    let first = (newest - BATCHES_MAX + 1)
        .min(chart.progress.started - FINISHED_IN_VIEW)
        .max(1);
    let last = newest.min(first + BATCHES_MAX - 1);
    let axis = chart.axis_from(first);

    let mut sheet = Sheet::default();
    let mut lines = Vec::new();
    for (line, batch) in (1..).zip(first..=last) {
        let y = TOP + LINE * f64::from(line) - 11.0;
        lines.push(chart.draw_batch(&mut sheet, batch, y, &axis));
    }
    let columns = [
        ("batch", 50.0),
        ("rows", 50.0),
        ("calls", 54.0),
        ("delay", 72.0),
    ];
    sheet.table(point(LEFT, TOP), &columns, &lines);
    draw_legend(&mut sheet);
    axis.draw(&mut sheet);
    Some(sheet)
}

impl BatchChart<'_> {
    /// The end of a batch's interval.
    fn end_of(&self, batch: i64) -> Time {
        Time::at_wall_clock(self.schedule.time_of(batch).0)
    }

    /// The batch that is being gathered, if the receiver has a timer set to cut one. Otherwise the
    /// last that was cut.
    fn newest_batch(&self) -> i64 {
        let mut states = self.focus.on_all_of(self.receiver).states();
        let is_gathering = states.any(|state| state.timers().count() > 0);
        self.progress.cut + i64::from(is_gathering)
    }

    /// A short run is shown whole, and a long one scrolls.
    fn axis_from(&self, first: i64) -> BatchAxis {
        let OperatorFocus { now, horizon, .. } = self.focus;
        let is_short = first == 1 && horizon <= self.end_of(2 * BATCHES_MAX);
        let end = if is_short {
            horizon
        } else {
            self.end_of(first + BATCHES_MAX)
        };
        BatchAxis {
            from: self.end_of(first - 1),
            to: end.max(now),
            now,
        }
    }

    /// Draws the three bars of a batch, and returns its line of the table.
    fn draw_batch(&self, sheet: &mut Sheet, batch: i64, y: f64, axis: &BatchAxis) -> SheetLine {
        let now = self.focus.now;
        let BatchFigures { rows, calls, run } = self.figures_of(batch);
        let cut = self.end_of(batch);
        let started = match run {
            Some(run) => cut + run.delay,
            None if batch == self.progress.started => {
                Time::at_wall_clock(self.progress.started_at_ms)
            }
            None => now.max(cut),
        };
        let ended = run.map_or(now.max(started), |run| started + run.took);

        let mut bar = |start: Time, end: Time, class: &'static str| {
            let left = axis.x(start);
            sheet.add(rect(point(left, y), axis.x(end) - left, 13.0, 2.0, class));
        };
        let is_checkpointed = run.is_some_and(|run| run.is_checkpointed);
        bar(self.end_of(batch - 1), cut, GATHERED);
        bar(cut, started, QUEUED);
        bar(
            started,
            ended,
            if is_checkpointed {
                JOB_WITH_CHECKPOINT
            } else {
                JOB
            },
        );

        let delay = started - cut;
        let cells = if batch <= self.progress.cut {
            let mut cells = figures([batch as u64, rows, calls]);
            cells.push(delay.to_string());
            cells
        } else {
            vec![batch.to_string(), "…".into(), String::new(), String::new()]
        };
        let tolerated_delay = Duration::millis(self.schedule.interval_ms as u64 / 10);
        (trouble_if(delay > tolerated_delay), cells)
    }

    /// Reads the log backwards, as far as the batch's latest cut. What was logged of the batch
    /// before that, a crash has undone.
    fn figures_of(&self, wanted: i64) -> BatchFigures {
        let mut found = BatchFigures::default();
        for logged in self.focus.events_of_job() {
            let vertex = logged.task.vertex;
            match logged.lab_event() {
                Some(&LabOperatorEvent::StageRan { batch, calls, .. })
                    if batch == wanted && self.counts_calls_of(vertex) =>
                {
                    found.calls += calls;
                }
                Some(&LabOperatorEvent::BatchDone(run))
                    if run.batch == wanted && wanted <= self.progress.finished =>
                {
                    found.run.get_or_insert(run);
                }
                Some(&LabOperatorEvent::BatchCut { batch, rows, .. }) if batch == wanted => {
                    found.rows += rows;
                    if vertex == self.receiver {
                        break;
                    }
                }
                _ => {}
            }
        }
        found
    }

    fn counts_calls_of(&self, stage: VertexId) -> bool {
        self.focus.vertex == self.receiver || self.focus.vertex == stage
    }
}

impl BatchAxis {
    /// Nothing is drawn to the right of the present.
    fn x(&self, time: Time) -> f64 {
        let length = (self.to - self.from).max(Duration::millis(1));
        BARS_LEFT + (RIGHT - BARS_LEFT) * (time.min(self.now) - self.from).ratio(length)
    }

    fn draw(&self, sheet: &mut Sheet) {
        let now = self.x(self.now);
        sheet.add(polyline(
            [point(now, TOP + 6.0), point(now, HEIGHT - 24.0)],
            1.0,
            "median",
        ));
        let y = HEIGHT - 7.0;
        sheet.small(point(BARS_LEFT, y), 100.0, "muted", &self.from.to_string());
        let end = format!("time, to {} →", self.to);
        sheet.text(Font::Small, point(RIGHT, y), Anchor::End, "muted", &end);
    }
}

fn draw_legend(sheet: &mut Sheet) {
    let legend = [
        (GATHERED, "gathered"),
        (QUEUED, "queued"),
        (JOB, "its job"),
        (JOB_WITH_CHECKPOINT, "with a checkpoint"),
    ];
    for (column, (class, meaning)) in (0..).zip(legend) {
        let at = point(BARS_LEFT + 96.0 * f64::from(column), TOP);
        sheet.add(rect(at.plus(0.0, -9.0), 14.0, 10.0, 2.0, class));
        sheet.text(
            Font::Small,
            at.plus(19.0, 0.0),
            Anchor::Start,
            "muted",
            meaning,
        );
    }
}
