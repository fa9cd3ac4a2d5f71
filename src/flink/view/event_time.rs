//! Event time against arrival: where each row belongs, when it came, and where the watermark stood
//! by then.

use crate::base::sorting::{self, Sorting};
use crate::base::zone::Zone;
use crate::engine::marks;
use crate::flink::audit::row_trace::{Retention, RowOutcome, RowTrace, TimeSample};
use crate::flink::operators::KeyedOperator;
use crate::flink::runtime::{Job, JobStatus, Task};
use crate::flink::time::{Clock, EventTime, Window, WindowAssigner};
use crate::labs::LabOperator;
use crate::plan::WindowKind as WindowShape;
use crate::protocol::scene::{group, layer, point, polyline, rect};
use crate::protocol::{Anchor, Font, Point, Scene, Shape, Subject, Subtask, VertexId};
use crate::sim::{Time, Timed};

const WIDTH: f64 = 800.0;
const HEIGHT: f64 = 172.0;
const LEFT: f64 = 64.0;
const RIGHT: f64 = 776.0;
const TOP: f64 = 4.0;
const BOTTOM: f64 = 148.0;
/// The picture reaches back as long as a partition takes to give this many rows, if it has them.
const ROWS_BACK: u64 = 12;
/// And at least far enough for this many, however long ago they came.
const ROWS_KEPT: usize = 8;
const ROUND_LENGTHS_MS: [i64; 13] = [
    10, 100, 1_000, 2_000, 5_000, 10_000, 30_000, 60_000, 300_000, 900_000, 3_600_000, 21_600_000,
    86_400_000,
];
const BANDS_MIN: usize = 3;
const BANDS_MAX: usize = 5;
const DOTS_MAX: usize = 120;

/// Only stretches of time that have rows get a band, so one row with a wild clock does not squeeze
/// out the others.
struct Bands(Vec<Window>, Zone);

impl Bands {
    fn width(&self) -> f64 {
        (RIGHT - LEFT) / self.0.len() as f64
    }

    fn x(&self, time: EventTime) -> f64 {
        self.x_of_reading(time.reading(self.1))
    }

    fn x_of_reading(&self, time: EventTime) -> f64 {
        let passed = |window: &Window| {
            ((time.0 as f64 - window.start.0 as f64) / (window.end.0 - window.start.0) as f64)
                .clamp(0.0, 1.0)
        };
        LEFT + self.width() * self.0.iter().map(passed).sum::<f64>()
    }
}

/// A micro-batch's stages go by the time of their batch, and a batch job's watermark says nothing
/// until the end.
fn is_drawn(job: &Job, vertex: VertexId, operator: &KeyedOperator) -> bool {
    operator.clock() == Some(Clock::Event)
        && !matches!(
            job.blueprint.graph.lab_operators.get(&vertex),
            Some(LabOperator::Stage)
        )
        && (!job.blueprint.is_batch || operator.logic().window_assigner().is_some())
}

pub fn has_event_time_plane(job: &Job) -> bool {
    job.blueprint
        .graph
        .operators()
        .any(|(vertex, operator)| is_drawn(job, vertex, operator))
}

/// The rows of the first operator that goes by event time, or of the `selected` task's if that
/// does, with one subtask's watermark. `None` if the job has no such operator.
pub fn event_time_plane(job: &Job, now: Time, selected: Option<Subject>) -> Option<Scene> {
    let operator = |task: &Task| {
        job.blueprint
            .graph
            .operator(task.subtask.vertex)
            .filter(|it| is_drawn(job, task.subtask.vertex, it))
    };
    let chosen = job
        .deployment
        .tasks
        .iter()
        .filter(|task| selected.is_some_and(|it| Subject::Task(task.subtask).includes(it)));
    let (shown, operator) = chosen
        .chain(&job.deployment.tasks)
        .find_map(|task| Some((task, operator(task)?)))?;

    // Fixed windows give the bands. Without any, they are round lengths of time.
    let own = operator
        .logic()
        .window_assigner()
        .filter(|it| !matches!(it.shape, WindowShape::Session { .. }));
    let size = ROUND_LENGTHS_MS
        .into_iter()
        .find(|length| *length >= 2 * job.blueprint.usual_gap_ms)
        .unwrap_or(ROUND_LENGTHS_MS[12]);
    let windowing = own.unwrap_or(WindowAssigner {
        shape: WindowShape::Tumble { size },
        offset_ms: 0,
        zone: job.blueprint.clock_zone,
    });

    let scene = |shapes: Vec<Shape>| Scene {
        width: WIDTH,
        height: HEIGHT,
        description: "Rows by event time and arrival, with the watermark",
        shapes,
    };
    if let JobStatus::Down { .. } = job.status {
        let note = "The job is down, and its windows and watermarks went with it.";
        return Some(scene(vec![Font::Body.at(
            point(WIDTH / 2.0, HEIGHT / 2.0),
            Anchor::Middle,
            "muted",
            note,
        )]));
    }

    let siblings = job.deployment.subtasks(shown.subtask.vertex);
    let mut rows: Vec<(Time, EventTime, &RowTrace)> = siblings
        .flat_map(|task| &task.sightings)
        .filter_map(sighted_row)
        .collect();
    rows.order_by_key(|(at, ..)| *at);
    let oldest_kept = rows
        .get(rows.len().saturating_sub(ROWS_KEPT))
        .map_or(now, |(at, ..)| *at);
    let partitions = job
        .blueprint
        .graph
        .sources()
        .flat_map(|(_, source)| &source.partitions);
    let longest = partitions
        .map(|partition| partition.len().unwrap_or(ROWS_BACK))
        .max()
        .unwrap_or(0);
    let span = (job.blueprint.beat() * longest.clamp(4, ROWS_BACK)).max(now - oldest_kept);
    let top = now.max(Time::START + span);
    let y = |at: Time| TOP + 11.0 + (BOTTOM - TOP - 40.0) * (top - at).ratio(span);
    rows.retain(|(at, ..)| top - *at <= span);

    let watermark = shown.watermark.time;
    let slices = rows.iter().map(|(_, time, _)| windowing.slice(*time));
    let mut windows: Vec<Window> = sorting::distinct(slices);
    windows.drain(..windows.len().saturating_sub(BANDS_MAX));
    while windows.len() < BANDS_MIN {
        let first = if watermark.is_finite() {
            watermark
        } else {
            job.blueprint.first_time
        };
        // A gap is filled before the axis is made longer.
        let gap = windows
            .windows(2)
            .position(|pair| pair[0].end < pair[1].start)
            .map_or(windows.len(), |before| before + 1);
        windows.insert(
            gap,
            windows[..gap]
                .last()
                .map_or(windowing.slice(first), |last| windowing.slice_at(last.end)),
        );
    }
    let bands = Bands(windows, windowing.zone);

    let mut shapes = band_shapes(job, &bands, watermark, own.map(|_| shown.subtask));
    let mut stairs: Vec<Point> = Vec::new();
    for seen in &shown.sightings {
        if let TimeSample::Watermark(time) = seen.event {
            let corner = point(bands.x(time), y(seen.at).min(BOTTOM));
            stairs.extend(
                stairs
                    .last()
                    .map(|last| point(last.x, corner.y))
                    .into_iter()
                    .chain([corner]),
            );
        }
    }
    stairs.drain(
        ..stairs
            .iter()
            .rposition(|corner| corner.y >= BOTTOM)
            .unwrap_or(0),
    );
    if let Some(&last) = stairs.last() {
        let tip = point(last.x, y(now));
        shapes.extend([
            polyline(stairs.into_iter().chain([tip]), 2.5, "stairs"),
            marks::diamond(tip),
        ]);
    }

    rows.retain(|(_, time, _)| bands.0.contains(&windowing.slice(*time)));
    rows.drain(..rows.len().saturating_sub(DOTS_MAX));
    // How far a row reaches: its session, or the time for which it waits for a partner.
    let reach = |&(at, time, fate): &(Time, EventTime, &RowTrace)| {
        let ends = match fate.verdict {
            RowOutcome::InWindow(session) if own.is_none() => {
                [session.start, session.end].map(|end| bands.x_of_reading(end))
            }
            RowOutcome::Joined {
                kept: Retention::Until(last),
                ..
            } => [time, last].map(|end| bands.x(end)),
            _ => return None,
        };
        Some(polyline(ends.map(|x| point(x, y(at))), 6.0, "reach"))
    };
    shapes.push(layer(rows.iter().filter_map(reach)));
    let dots = rows
        .iter()
        .map(|&(at, time, fate)| dot(job, fate, point(bands.x(time), y(at)), selected));
    shapes.push(group(Point::default(), "message", dots.collect()));
    Some(scene(shapes))
}

fn sighted_row(seen: &Timed<TimeSample>) -> Option<(Time, EventTime, &RowTrace)> {
    if let TimeSample::Row(fate) = &seen.event {
        Some((seen.at, fate.time?, fate))
    } else {
        None
    }
}

fn dot(job: &Job, fate: &RowTrace, at: Point, selected: Option<Subject>) -> Shape {
    let dot = match (&fate.key[..], fate.time) {
        ([], Some(time)) => marks::timed_dot(Point::default(), time, false),
        (key, _) => marks::dot(
            Point::default(),
            &job.blueprint
                .key(fate.task.vertex, &key[..key.len().min(1)]),
            false,
        ),
    };
    let dot = marks::replayed(Point::default(), dot, fate.is_replay);
    let note = |text: &str| {
        Font::SmallStrong.at(point(13.0, 4.0), Anchor::Start, "trouble toned halo", text)
    };
    let mut shapes = match fate.verdict {
        RowOutcome::Late(_) => vec![group(Point::default(), "faded", vec![dot]), note("dropped")],
        RowOutcome::Refired(..) => vec![dot, note("late, but allowed")],
        _ => vec![dot],
    };
    let origin = fate
        .origin
        .filter(|_| job.blueprint.is_followed(fate.origin));
    let (subject, label) = (
        origin.map(Subject::Row),
        origin.map(|row| job.blueprint.row_name(row)),
    );
    shapes.extend(
        (subject.is_some() && subject == selected)
            .then(|| rect(point(-12.0, -12.0), 24.0, 24.0, 12.0, "ring")),
    );
    Shape::Group {
        at,
        class: "",
        key: None,
        subject,
        label,
        shapes,
    }
}

/// `owner` is the task whose windows the bands are, if they are windows.
fn band_shapes(
    job: &Job,
    bands: &Bands,
    watermark: EventTime,
    owner: Option<Subtask>,
) -> Vec<Shape> {
    let mut shapes = vec![
        Font::Small.at(point(LEFT - 12.0, TOP + 15.0), Anchor::End, "muted", "now"),
        Font::Small.at(
            point(LEFT - 12.0, BOTTOM - 24.0),
            Anchor::End,
            "muted",
            "earlier",
        ),
        Font::Small.at(
            point(RIGHT, HEIGHT - 6.0),
            Anchor::End,
            "muted",
            "event time →",
        ),
    ];
    for (position, window) in bands.0.iter().enumerate() {
        let (x, fired) = (
            LEFT + bands.width() * position as f64,
            window.last() <= watermark,
        );
        let state = match (owner.is_some(), fired) {
            (false, _) => String::new(),
            (_, true) => "fired".into(),
            (_, false) => format!("waits for {}", job.blueprint.clock(window.last())),
        };
        let band = rect(
            Point::default(),
            bands.width() - 2.0,
            BOTTOM - TOP,
            3.0,
            if fired { "band fired" } else { "band" },
        );
        let (subject, label) = (
            owner.map(|task| Subject::Window(task, (*window).into())),
            Some(job.blueprint.span(*window)),
        );
        shapes.push(Shape::Group {
            at: point(x, TOP),
            class: "",
            key: None,
            subject,
            label,
            shapes: vec![band],
        });
        shapes.push(Font::Small.at(
            point(x + bands.width() - 9.0, BOTTOM - 7.0),
            Anchor::End,
            "muted",
            Font::Small.fit(&state, bands.width() - 14.0),
        ));
        if position > 0 && bands.0[position - 1].end < window.start {
            let teeth = (0..=12).map(|tooth| {
                point(
                    x - 4.0 + 6.0 * f64::from(tooth % 2),
                    TOP + (BOTTOM - TOP) * f64::from(tooth) / 12.0,
                )
            });
            shapes.push(polyline(teeth, 1.5, "break"));
        }
        let room = bands.width()
            - if position + 1 == bands.0.len() {
                84.0
            } else {
                6.0
            };
        shapes.push(Font::Small.within(
            point(x, HEIGHT - 6.0),
            room,
            "muted",
            &job.blueprint.reading(window.start),
        ));
    }
    shapes
}
