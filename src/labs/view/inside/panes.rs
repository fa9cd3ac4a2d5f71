//! The plane of *The Dataflow Model* (Akidau and others, 2015): event time across, and processing
//! time upwards.
//!
//! ```text
//!   arrival ↑   ┌── 12 ──┐   ┌───── the watermark
//!               │    ●  ┌┼───┘
//!               ├── 5 ──┼┤           ●  a row
//!               │ ●  ┌──┘│           5  the result of a pane
//!               └────┴───┴────────► event time
//! ```
//!
//! A *pane* is one firing of a window. It is drawn as a box that is as wide as its window, and that
//! ends above at the moment of the firing. A row to the left of the watermark is late. A table
//! beside the plane lists the latest panes.

use super::focus::OperatorFocus;
use crate::base::error::comma_list;
use crate::data::Row;
use crate::engine::marks;
use crate::engine::sheet::{HEIGHT, RIGHT, Sheet};
use crate::flink::audit::row_trace::{RowOutcome, RowTrace, TimeSample};
use crate::flink::operators::event::{OperatorEvent, Pane, Timing};
use crate::flink::runtime::Task;
use crate::flink::runtime::task::TIME_SAMPLES_KEPT;
use crate::flink::time::{Clock, EventTime};
use crate::labs::view::drawing::SheetLine;
use crate::protocol::scene::{group, layer, point, polyline, rect};
use crate::protocol::{Anchor, Font, Point, Shape};
use crate::sim::{Duration, Time};

const PLANE_LEFT: f64 = 62.0;
const PLANE_RIGHT: f64 = 500.0;
const TOP: f64 = 16.0;
const BOTTOM: f64 = HEIGHT - 24.0;
const PANES_MAX: usize = 40;
const LISTED_MAX: usize = 10;

#[derive(Clone, Copy)]
struct FiredPane<'a> {
    at: Time,
    pane: &'a Pane,
}

#[derive(Clone, Copy)]
struct ArrivedRow<'a> {
    at: Time,
    time: EventTime,
    trace: &'a RowTrace,
}

/// The rows and panes of one key, and the stretch of both times that they cover. The windows of
/// several keys would lie on top of each other, so only the key of the latest row is drawn.
struct PanePlane<'a> {
    focus: OperatorFocus<'a>,
    /// The key, and the task that has it. `None` until a row has come.
    key: Option<&'a Row>,
    task: Option<&'a Task>,
    rows: Vec<ArrivedRow<'a>>,
    /// Newest first.
    panes: Vec<FiredPane<'a>>,
    first_arrival: Time,
    last_arrival: Time,
    least_time: EventTime,
    greatest_time: EventTime,
}

pub(super) fn draw(focus: OperatorFocus<'_>) -> Sheet {
    let newest_first = focus.events().filter_map(|logged| match logged.event {
        OperatorEvent::Pane(pane) => Some(FiredPane {
            at: logged.at,
            pane,
        }),
        _ => None,
    });
    let panes: Vec<FiredPane<'_>> = newest_first.take(PANES_MAX).collect();

    let mut sheet = Sheet::default();
    let listed = panes.iter().take(LISTED_MAX).rev();
    let lines: Vec<SheetLine> = listed.map(|fired| table_line(fired.pane, focus)).collect();
    let columns = [
        ("window", 84.0),
        ("pane", 56.0),
        ("gives", 88.0),
        ("state", 40.0),
    ];
    sheet.table(point(RIGHT - 256.0, TOP + 6.0), &columns, &lines);

    match PanePlane::new(focus, panes) {
        Some(plane) => plane.draw(&mut sheet),
        None => {
            let centre = point(PLANE_RIGHT / 2.0, HEIGHT / 2.0);
            sheet.text(
                Font::Body,
                centre,
                Anchor::Middle,
                "muted",
                "No row with an event time has come.",
            );
        }
    }
    sheet
}

fn table_line(pane: &Pane, focus: OperatorFocus<'_>) -> SheetLine {
    let names = focus.names();
    let key = names.key(focus.vertex, &pane.key);
    // The global window has no end, so its panes are neither early nor late.
    let (window, timing) = match pane.window {
        Some(window) => (names.span(window), pane.timing.name()),
        None => (String::new(), ""),
    };
    let result = |row: &Row| names.pane_result(focus.vertex, pane, row);
    let retracted = pane.retracted.iter().map(|row| format!("−{}", result(row)));
    let cells = vec![
        format!("{key} {window}").trim().into(),
        timing.into(),
        comma_list(retracted.chain(pane.emitted.iter().map(result))),
        pane.entries.to_string(),
    ];
    (text_class(pane.timing), cells)
}

/// The rows that the tasks in focus remember, task by task.
fn arrived_rows(focus: OperatorFocus<'_>) -> Vec<ArrivedRow<'_>> {
    let mut rows = Vec::new();
    for sample in focus.tasks().flat_map(|task| task.metrics().time_samples()) {
        if let TimeSample::Row(trace) = &sample.event
            && let Some(time) = trace.time
        {
            rows.push(ArrivedRow {
                at: sample.at,
                time,
                trace,
            });
        }
    }
    rows
}

/// Choosing what to show.
impl<'a> PanePlane<'a> {
    /// `None` if there is no event time by which to scale the plane.
    fn new(focus: OperatorFocus<'a>, mut panes: Vec<FiredPane<'a>>) -> Option<PanePlane<'a>> {
        let mut rows = arrived_rows(focus);
        let latest = rows.iter().max_by_key(|row| row.at).map(|row| row.trace);
        let key = latest.map(|trace| &trace.key);
        let task = latest.and_then(|trace| focus.job.execution_graph().find(trace.task));
        rows.retain(|row| Some(&row.trace.key) == key);

        // Once the task has begun to forget its oldest rows, the plane scrolls.
        let is_whole_run =
            task.is_none_or(|task| task.metrics().time_samples().len() < TIME_SAMPLES_KEPT);
        let first_arrival = if is_whole_run {
            Time::START
        } else {
            rows[0].at
        };
        let last_arrival = if is_whole_run {
            focus.horizon.max(focus.now)
        } else {
            focus.now
        };
        panes.retain(|fired| Some(&fired.pane.key) == key && fired.at >= first_arrival);

        let mut times: Vec<EventTime> = rows.iter().map(|row| row.time).collect();
        for window in panes.iter().filter_map(|fired| fired.pane.window) {
            times.extend([window.start, window.end]);
        }
        let plan = focus.plan();
        if is_whole_run && plan.graph.clock(focus.vertex) != Some(Clock::Processing) {
            // The times of the rows still to come keep the axis from growing as they arrive.
            times.extend(&plan.first_times);
        }
        let least_time = *times.iter().min()?;
        let greatest_time = *times.iter().max()?;
        Some(PanePlane {
            focus,
            key,
            task,
            rows,
            panes,
            first_arrival,
            last_arrival,
            least_time,
            greatest_time,
        })
    }

    /// A watermark can be far outside the plane, and is then drawn at its edge.
    fn x(&self, time: EventTime) -> f64 {
        let least = self.least_time.0 as f64;
        let span = (self.greatest_time.0 as f64 - least).max(1.0);
        let share = ((time.0 as f64 - least) / span).clamp(-0.03, 1.03);
        PLANE_LEFT + 14.0 + (PLANE_RIGHT - PLANE_LEFT - 28.0) * share
    }

    fn y(&self, at: Time) -> f64 {
        let span = (self.last_arrival - self.first_arrival).max(Duration::millis(1));
        BOTTOM - (BOTTOM - TOP - 12.0) * (at - self.first_arrival).ratio(span)
    }
}

/// Drawing.
impl PanePlane<'_> {
    fn draw(&self, sheet: &mut Sheet) {
        self.draw_axes(sheet);
        let oldest_first = (0..self.panes.len()).rev();
        sheet.add(layer(oldest_first.map(|position| self.pane_box(position))));
        sheet.add(self.watermark());
        let now = self.y(self.focus.now);
        sheet.add(polyline(
            [point(PLANE_LEFT, now), point(PLANE_RIGHT, now)],
            1.0,
            "median",
        ));

        let mut marks: Vec<Shape> = self.rows.iter().map(|row| self.dot(row)).collect();
        marks.extend(self.pane_results());
        sheet.add(group(Point::default(), "message", marks));
    }

    fn draw_axes(&self, sheet: &mut Sheet) {
        let corner = point(PLANE_LEFT, TOP - 8.0);
        sheet.add(rect(
            corner,
            PLANE_RIGHT - PLANE_LEFT,
            BOTTOM - TOP + 8.0,
            4.0,
            "band",
        ));
        let mut label = |at: Point, anchor: Anchor, room: f64, text: &str| {
            sheet.text(
                Font::Small,
                at,
                anchor,
                "muted",
                &Font::Small.fit(text, room),
            );
        };

        let x = PLANE_LEFT - 6.0;
        label(
            point(x, TOP + 6.0),
            Anchor::End,
            55.0,
            &self.last_arrival.to_string(),
        );
        label(
            point(x, f64::midpoint(TOP, BOTTOM)),
            Anchor::End,
            55.0,
            "arrival ↑",
        );
        label(
            point(x, BOTTOM),
            Anchor::End,
            55.0,
            &self.first_arrival.to_string(),
        );

        let names = self.focus.names();
        let title = match self.key.map(|key| names.key(self.focus.vertex, key)) {
            Some(key) if !key.is_empty() => format!("event time of {key} →"),
            _ => "event time →".into(),
        };
        let y = HEIGHT - 7.0;
        label(
            point(PLANE_LEFT, y),
            Anchor::Start,
            130.0,
            &names.clock(self.least_time),
        );
        label(point(280.0, y), Anchor::Middle, 160.0, &title);
        label(
            point(PLANE_RIGHT, y),
            Anchor::End,
            130.0,
            &names.clock(self.greatest_time),
        );
    }

    /// The upper right corner of a pane's box. That of the global window spans the whole plane.
    fn top_right(&self, fired: FiredPane<'_>) -> Point {
        let right = fired
            .pane
            .window
            .map_or(PLANE_RIGHT - 2.0, |window| self.x(window.end));
        point(right, self.y(fired.at) - 2.0)
    }

    /// A pane's box stands on that of its window's previous pane, or else begins at its first row.
    fn pane_box(&self, position: usize) -> Shape {
        let fired = self.panes[position];
        let window = fired.pane.window;
        let previous = self.panes[position + 1..]
            .iter()
            .find(|earlier| earlier.pane.window == window);
        let is_inside = |row: &&ArrivedRow<'_>| {
            window.is_none_or(|window| (window.start..window.end).contains(&row.time))
        };
        let bottom = if let Some(previous) = previous {
            self.y(previous.at) - 2.0
        } else if let Some(first_row) = self.rows.iter().find(is_inside) {
            self.y(first_row.at) + 11.0
        } else {
            BOTTOM
        };

        let left = window.map_or(PLANE_LEFT + 2.0, |window| self.x(window.start));
        let Point { x: right, y: top } = self.top_right(fired);
        let height = (bottom.min(BOTTOM) - top).max(2.0);
        rect(
            point(left, top),
            right - left,
            height,
            3.0,
            box_class(fired.pane.timing),
        )
    }

    /// The result of each pane, above its box. Where two would overlap, the newer one is shown.
    fn pane_results(&self) -> Vec<Shape> {
        let mut labels = Vec::new();
        let mut taken: Vec<Point> = Vec::new();
        for &fired in &self.panes {
            let Some(row) = fired.pane.emitted.first() else {
                continue;
            };
            let at = self.top_right(fired).plus(-3.0, -3.0);
            let is_near =
                |other: &Point| (other.x - at.x).abs() <= 40.0 && (other.y - at.y).abs() <= 12.0;
            if taken.iter().any(is_near) {
                continue;
            }
            let result = self
                .focus
                .names()
                .pane_result(self.focus.vertex, fired.pane, row);
            let text = Font::Strong.at(
                at,
                Anchor::End,
                "toned halo",
                Font::Strong.fit(&result, 60.0),
            );
            labels.push(group(
                Point::default(),
                text_class(fired.pane.timing),
                vec![text],
            ));
            taken.push(at);
        }
        labels
    }

    /// The watermark climbs as a staircase: straight up while it stands still, and to the right
    /// when it advances.
    fn watermark(&self) -> Shape {
        let mut stairs = Vec::new();
        let mut x = PLANE_LEFT;
        for sample in self
            .task
            .iter()
            .flat_map(|task| task.metrics().time_samples())
        {
            if let TimeSample::Watermark(time) = sample.event {
                let y = self.y(sample.at);
                stairs.push(point(x, y));
                x = self.x(time);
                stairs.push(point(x, y));
            }
        }
        if stairs.is_empty() {
            return layer([]);
        }
        let tip = point(x, self.y(self.focus.now));
        stairs.push(tip);
        layer([polyline(stairs, 2.0, "stairs"), marks::watermark(tip)])
    }

    /// A row shows the value that it adds to its window. One that came too late is hollow.
    fn dot(&self, row: &ArrivedRow<'_>) -> Shape {
        let at = point(self.x(row.time), self.y(row.at));
        let is_lost = matches!(
            row.trace.outcome,
            RowOutcome::Late(_) | RowOutcome::SetAside(_)
        );
        match &row.trace.operand {
            Some((value, data_type)) => marks::valued_dot(
                at,
                &self.focus.names().values([(value, *data_type)]),
                is_lost,
            ),
            None => marks::timed_dot(at, row.time.0, is_lost),
        }
    }
}

fn box_class(timing: Timing) -> &'static str {
    match timing {
        Timing::Early => "decision pane",
        Timing::OnTime => "progress pane",
        Timing::Late => "trouble pane",
    }
}

fn text_class(timing: Timing) -> &'static str {
    match timing {
        Timing::Early => "decision toned",
        Timing::OnTime => "progress toned",
        Timing::Late => "trouble toned",
    }
}
