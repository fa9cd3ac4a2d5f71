//! Event time against arrival: where each row belongs, when it came, and where the watermark stood
//! by then.
//!
//! ```text
//!      now │  ●          │      ◇   ●  │       ● is a row, and ◇ the tip of the watermark
//!          │         ┌───┼──────┘●     │
//!          │     ┌───┘ ● │             │       A row to the left of the stairs is behind the
//!  earlier │ ────┘ ●     │             │       watermark. If its window has fired, it is late.
//!          0:00          0:10          event time →
//! ```
//!
//! This is the diagram of *The Dataflow Model* (Akidau and others, 2015). Rows that came in order
//! would lie on a diagonal, so the scatter is the disorder that the watermark has to allow for.

mod axes;

use self::axes::{ArrivalAxis, BOTTOM, EventTimeAxis, HEIGHT, WIDTH};
use super::extension::ViewExtension;
use super::names::Names;
use crate::base::sorting::Sorting;
use crate::engine::marks;
use crate::flink::audit::row_trace::{Retention, RowOutcome, RowTrace, TimeSample};
use crate::flink::graph::JobPlan;
use crate::flink::runtime::{Job, JobStatus, Task};
use crate::flink::time::{Clock, EventTime, WindowAssigner};
use crate::plan::WindowKind;
use crate::protocol::scene::{group, layer, point, polyline, rect};
use crate::protocol::{Anchor, Font, Point, Scene, Shape, Subject, VertexId};
use crate::sim::Time;

/// The picture reaches back for as long as its longest partition takes, within these numbers of
/// rows.
const ROWS_BACK_MIN: u64 = 4;
const ROWS_BACK_MAX: u64 = 12;
/// It also reaches back far enough for this many rows, however long ago they came.
const ROWS_KEPT: usize = 8;
const DOTS_MAX: usize = 120;
/// Of the ring around the selected row.
const RING_RADIUS: f64 = 12.0;

/// The lengths that a band may have if it is no window, from 10 ms to a day.
const ROUND_LENGTHS_MS: [i64; 13] = [
    10, 100, 1_000, 2_000, 5_000, 10_000, 30_000, 60_000, 300_000, 900_000, 3_600_000, 21_600_000,
    86_400_000,
];

pub fn has_event_time_plane(job: &Job, extension: &dyn ViewExtension) -> bool {
    job.plan()
        .graph
        .ids()
        .any(|vertex| is_drawn(job.plan(), extension, vertex))
}

/// Shows the rows of one operator that goes by event time, and the watermark of one of its
/// subtasks: the `selected` task if it is such a subtask, or else the first. `None` if the job has
/// none.
pub fn event_time_plane(
    job: &Job,
    extension: &dyn ViewExtension,
    now: Time,
    selected: Option<Subject>,
) -> Option<Scene> {
    let tasks = job.execution_graph().tasks().iter();
    let mut candidates =
        tasks.filter(|task| is_drawn(job.plan(), extension, task.subtask().vertex));
    let is_selected = |task: &&Task| {
        selected.is_some_and(|subject| Subject::Task(task.subtask()).includes(subject))
    };
    let task = candidates
        .clone()
        .find(is_selected)
        .or_else(|| candidates.next())?;

    let shapes = if let JobStatus::Down { .. } = job.status() {
        let text = "The job is down, and its windows and watermarks went with it.";
        vec![Font::Body.at(
            point(WIDTH / 2.0, HEIGHT / 2.0),
            Anchor::Middle,
            "muted",
            text,
        )]
    } else {
        EventTimePlane::new(job, task, now).draw(now, selected)
    };
    Some(Scene {
        width: WIDTH,
        height: HEIGHT,
        description: "Rows by event time and arrival, with the watermark",
        shapes,
    })
}

/// In batch mode the watermark says nothing until the end, so only windows are worth drawing.
fn is_drawn(plan: &JobPlan, extension: &dyn ViewExtension, vertex: VertexId) -> bool {
    let Some(operator) = plan.graph.keyed_operator(vertex) else {
        return false;
    };
    operator.clock() == Some(Clock::Event)
        && !extension.hides_event_time(vertex)
        && (!plan.is_batch || operator.logic().window_assigner().is_some())
}

struct PlottedRow<'a> {
    arrived: Time,
    time: EventTime,
    trace: &'a RowTrace,
}

struct EventTimePlane<'a> {
    names: Names<'a>,
    /// The subtask whose watermark is shown.
    task: &'a Task,
    /// In the order of their arrival.
    rows: Vec<PlottedRow<'a>>,
    arrival: ArrivalAxis,
    event_time: EventTimeAxis,
    /// Whether the bands are the operator's own windows.
    has_fixed_windows: bool,
}

impl<'a> EventTimePlane<'a> {
    fn new(job: &'a Job, task: &'a Task, now: Time) -> EventTimePlane<'a> {
        let plan = job.plan();
        let mut rows = recent_rows(job.execution_graph().subtasks(task.subtask().vertex));
        let arrival = arrival_axis(plan, &rows, now);
        rows.retain(|row| arrival.includes(row.arrived));

        let windows = fixed_windows(task);
        let watermark = task.watermark().time;
        let fallback = if watermark.is_finite() {
            watermark
        } else {
            plan.first_time
        };
        let assigner = windows.unwrap_or_else(|| round_bands(plan));
        let event_time = EventTimeAxis::new(assigner, rows.iter().map(|row| row.time), fallback);
        rows.retain(|row| event_time.includes(row.time));
        rows.drain(..rows.len().saturating_sub(DOTS_MAX));

        EventTimePlane {
            names: Names(plan),
            task,
            rows,
            arrival,
            event_time,
            has_fixed_windows: windows.is_some(),
        }
    }

    fn draw(&self, now: Time, selected: Option<Subject>) -> Vec<Shape> {
        let owner = self.has_fixed_windows.then_some(self.task.subtask());
        let mut shapes = self
            .event_time
            .draw(self.names, self.task.watermark().time, owner);

        let stairs = self.watermark_corners();
        if let Some(last) = stairs.last() {
            let tip = point(last.x, self.arrival.y(now));
            shapes.push(polyline(stairs.into_iter().chain([tip]), 2.5, "stairs"));
            shapes.push(marks::watermark(tip));
        }

        shapes.push(layer(self.rows.iter().filter_map(|row| self.reach(row))));
        let dots = self.rows.iter().map(|row| self.dot(row, selected));
        shapes.push(group(Point::default(), "message", dots.collect()));
        shapes
    }

    /// The watermark stands still and then jumps, so its history is a flight of stairs.
    fn watermark_corners(&self) -> Vec<Point> {
        let mut corners: Vec<Point> = Vec::new();
        for sample in self.task.metrics().time_samples() {
            let TimeSample::Watermark(time) = sample.event else {
                continue;
            };
            let y = self.arrival.y(sample.at).min(BOTTOM);
            if let Some(previous) = corners.last() {
                corners.push(point(previous.x, y));
            }
            corners.push(point(self.event_time.x(time), y));
        }
        // The stairs begin where they come up through the bottom of the picture.
        let entry = corners
            .iter()
            .rposition(|corner| corner.y >= BOTTOM)
            .unwrap_or(0);
        corners.split_off(entry)
    }

    /// A bar for the time that a row reaches over: its session, or its wait for a partner in a
    /// join.
    fn reach(&self, row: &PlottedRow<'_>) -> Option<Shape> {
        let axis = &self.event_time;
        let (left, right) = match row.trace.outcome {
            RowOutcome::InWindow(session) if !self.has_fixed_windows => (
                axis.x_of_reading(session.start),
                axis.x_of_reading(session.end),
            ),
            RowOutcome::Joined {
                kept: Retention::Until(last),
                ..
            } => (axis.x(row.time), axis.x(last)),
            _ => return None,
        };
        let y = self.arrival.y(row.arrived);
        Some(polyline([point(left, y), point(right, y)], 6.0, "reach"))
    }

    fn dot(&self, row: &PlottedRow<'_>, selected: Option<Subject>) -> Shape {
        let trace = row.trace;
        let centre = Point::default();
        let dot = if trace.key.is_empty() {
            marks::timed_dot(centre, row.time.0, false)
        } else {
            marks::dot(
                centre,
                &self.names.key_head(trace.task.vertex, &trace.key),
                false,
            )
        };
        let dot = marks::replayed(centre, dot, trace.is_replay);
        let remark = |text: &str| {
            Font::SmallStrong.at(point(13.0, 4.0), Anchor::Start, "trouble toned halo", text)
        };
        let mut shapes = match trace.outcome {
            RowOutcome::Late(_) => vec![group(centre, "faded", vec![dot]), remark("dropped")],
            RowOutcome::Refired(..) => vec![dot, remark("late, but allowed")],
            _ => vec![dot],
        };

        let followed = trace
            .origin
            .filter(|_| self.names.plan().is_followed(trace.origin));
        let subject = followed.map(Subject::Row);
        if subject.is_some() && subject == selected {
            let size = 2.0 * RING_RADIUS;
            shapes.push(rect(
                point(-RING_RADIUS, -RING_RADIUS),
                size,
                size,
                RING_RADIUS,
                "ring",
            ));
        }
        Shape::Group {
            at: point(self.event_time.x(row.time), self.arrival.y(row.arrived)),
            class: "",
            key: None,
            subject,
            label: followed.map(|row| self.names.row_name(row)),
            shapes,
        }
    }
}

/// The rows that these tasks remember, in the order of their arrival.
fn recent_rows(tasks: &[Task]) -> Vec<PlottedRow<'_>> {
    let mut rows = Vec::new();
    for sample in tasks.iter().flat_map(|task| task.metrics().time_samples()) {
        if let TimeSample::Row(trace) = &sample.event
            && let Some(time) = trace.time
        {
            rows.push(PlottedRow {
                arrived: sample.at,
                time,
                trace,
            });
        }
    }
    rows.order_by_key(|row| row.arrived);
    rows
}

fn arrival_axis(plan: &JobPlan, rows: &[PlottedRow<'_>], now: Time) -> ArrivalAxis {
    let partitions = plan
        .graph
        .sources()
        .flat_map(|(_, source)| &source.partitions);
    let longest = partitions
        .map(|partition| partition.len().unwrap_or(ROWS_BACK_MAX))
        .max();
    let usual_span =
        plan.slowest_row_interval() * longest.unwrap_or(0).clamp(ROWS_BACK_MIN, ROWS_BACK_MAX);
    let oldest_kept = rows
        .get(rows.len().saturating_sub(ROWS_KEPT))
        .map_or(now, |row| row.arrived);
    ArrivalAxis::new(now, usual_span.max(now - oldest_kept))
}

/// The task's windows, unless it has none, or has sessions, whose bounds depend on the rows.
fn fixed_windows(task: &Task) -> Option<WindowAssigner> {
    let assigner = task.head().keyed_operator()?.logic().window_assigner()?;
    let is_session = matches!(assigner.shape, WindowKind::Session { .. });
    (!is_session).then_some(assigner)
}

/// Bands of a round length that usually holds at least two rows.
fn round_bands(plan: &JobPlan) -> WindowAssigner {
    let [.., longest] = ROUND_LENGTHS_MS;
    let size = ROUND_LENGTHS_MS
        .into_iter()
        .find(|length| *length >= 2 * plan.usual_gap_ms)
        .unwrap_or(longest);
    WindowAssigner {
        shape: WindowKind::Tumble { size },
        offset_ms: 0,
        zone: plan.clock_zone,
    }
}
