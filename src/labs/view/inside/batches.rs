//! One line for each micro-batch: its interval, its wait in the queue and its job, on the
//! processing clock.

use super::Sight;
use crate::engine::sheet::{HEIGHT, LEFT, LINE, RIGHT, Sheet, figures};
use crate::flink::operators::event::OperatorEvent;
use crate::labs::dstreams::ReceiverProgress;
use crate::labs::{LabOperator, LabOperatorEvent};
use crate::protocol::scene::{point, polyline, rect};
use crate::protocol::{Anchor, Font};
use crate::sim::{Duration, Time};

const BATCHES_MAX: i64 = 10;
const BARS_LEFT: f64 = 250.0;
const TOP: f64 = 18.0;

pub(super) fn draw(sight: Sight<'_>, sheet: &mut Sheet) -> Option<()> {
    let (job, now) = (sight.job, sight.now);
    let (vertex, schedule) =
        job.blueprint
            .graph
            .lab_operators
            .iter()
            .find_map(|(vertex, operator)| match operator {
                LabOperator::Receiver(schedule) => Some((*vertex, *schedule)),
                _ => None,
            })?;
    let progress = ReceiverProgress::of(
        Sight {
            vertex,
            chosen: None,
            ..sight
        }
        .states()
        .next()?
        .1,
    );
    let end_of = |batch: i64| Time::at_wall_clock(schedule.time_of(batch).0);
    // The one that is being gathered is shown too, and the one that runs stays in view.
    let newest = progress.cut
        + i64::from(
            job.deployment
                .subtasks(vertex)
                .any(|it| it.state().is_some_and(|it| it.timers().count() > 0)),
        );
    let first = (newest - BATCHES_MAX + 1).min(progress.started - 4).max(1);
    let from = end_of(first - 1);
    let to = if first == 1 && sight.horizon <= end_of(2 * BATCHES_MAX) {
        sight.horizon.max(now)
    } else {
        now.max(end_of(first + BATCHES_MAX))
    };
    let x = |time: Time| {
        BARS_LEFT
            + (RIGHT - BARS_LEFT)
                * (time.min(now) - from).ratio((to - from).max(Duration::millis(1)))
    };

    let mut lines = Vec::new();
    for (line, batch) in (1..).zip(first..=newest.min(first + BATCHES_MAX - 1)) {
        let (mut rows, mut calls, mut run) = (0, 0, None);
        // What was said of this batch before its latest cut, a crash has undone.
        for (_, task, remark) in sight.all_remarks() {
            match *remark {
                OperatorEvent::Extension(LabOperatorEvent::StageRan {
                    batch: of,
                    calls: more,
                    ..
                }) if of == batch && (sight.vertex == vertex || task.vertex == sight.vertex) => {
                    calls += more
                }
                OperatorEvent::Extension(LabOperatorEvent::BatchDone(done))
                    if done.batch == batch =>
                {
                    run = run.or(Some(done))
                }
                OperatorEvent::Extension(LabOperatorEvent::BatchCut {
                    batch: of,
                    rows: count,
                    ..
                }) if of == batch => {
                    rows += count;
                    if task.vertex == vertex {
                        break;
                    }
                }
                _ => {}
            }
        }
        let (cut, run) = (end_of(batch), run.filter(|_| batch <= progress.finished));
        let started = match run {
            Some(run) => cut + run.delay,
            None if batch == progress.started => Time::at_wall_clock(progress.started_at_ms),
            None => now.max(cut),
        };
        let (ended, y) = (
            run.map_or(now.max(started), |run| started + run.took),
            TOP + LINE * f64::from(line) - 11.0,
        );
        let job_class = if run.is_some_and(|run| run.is_checkpointed) {
            "barrier pane"
        } else {
            "bar"
        };
        for (start, end, class) in [
            (end_of(batch - 1), cut, "bar empty"),
            (cut, started, "bar held-up"),
            (started, ended, job_class),
        ] {
            sheet.add(rect(
                point(x(start), y),
                x(end) - x(start),
                13.0,
                2.0,
                class,
            ));
        }
        let delay = started - cut;
        let cells = match batch <= progress.cut {
            true => [
                figures([batch as u64, rows, calls]),
                vec![delay.to_string()],
            ]
            .concat(),
            false => vec![batch.to_string(), "…".into(), String::new(), String::new()],
        };
        lines.push((
            if delay > Duration::millis(schedule.interval_ms as u64 / 10) {
                "trouble toned"
            } else {
                ""
            },
            cells,
        ));
    }
    sheet.table(
        point(LEFT, TOP),
        &[
            ("batch", 50.0),
            ("rows", 50.0),
            ("calls", 54.0),
            ("delay", 72.0),
        ],
        &lines,
    );
    let legend = [
        ("bar empty", "gathered"),
        ("bar held-up", "queued"),
        ("bar", "its job"),
        ("barrier pane", "with a checkpoint"),
    ];
    for (place, (class, words)) in (0..).zip(legend) {
        let at = point(BARS_LEFT + 96.0 * f64::from(place), TOP);
        sheet.add(rect(at.plus(0.0, -9.0), 14.0, 10.0, 2.0, class));
        sheet.text(
            Font::Small,
            at.plus(19.0, 0.0),
            Anchor::Start,
            "muted",
            words,
        );
    }
    sheet.add(polyline(
        [point(x(now), TOP + 6.0), point(x(now), HEIGHT - 24.0)],
        1.0,
        "median",
    ));
    sheet.small(
        point(BARS_LEFT, HEIGHT - 7.0),
        100.0,
        "muted",
        &from.to_string(),
    );
    sheet.text(
        Font::Small,
        point(RIGHT, HEIGHT - 7.0),
        Anchor::End,
        "muted",
        &format!("time, to {to} →"),
    );
    Some(())
}
