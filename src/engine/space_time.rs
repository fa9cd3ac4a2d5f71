//! A space-time diagram: a lane for each process or task, time from left to right, and an arrow for
//! each message.
//!
//! A snapshot is a *cut* through the lanes. An arrow that crosses it forwards was in flight and
//! must be stored; one that crosses it backwards is an orphan, and makes the cut inconsistent. This
//! file draws, and judges nothing.

use crate::base::sorting::Sorting;
use crate::protocol::scene::{group, layer, point, polyline, rect};
use crate::protocol::{Anchor, Font, Point, Scene, Shape, Subject, Tone};
use crate::sim::{Duration, Time};

const WIDTH_MIN: f64 = 800.0;
/// A tall diagram is shrunk to fit its panel, so it is made wider too, and still fills it.
const WIDTH_PER_HEIGHT: f64 = 3.6;
const RIGHT_MARGIN: f64 = 24.0;
const TOP: f64 = 20.0;
/// The room under the lanes, for the clock and the legend.
const FOOT: f64 = 38.0;
const LANES_HEIGHT_MIN: f64 = 140.0;
/// The room above the first lane, and below the last.
const MARGIN: f64 = 18.0;
const PITCH_MIN: f64 = 16.0;
const NAME_WIDTH_MAX: f64 = 110.0;
/// Past this many arrows, the ordinary ones are faint and bare, so that the others stand out.
const CROWD: usize = 48;
/// And past this many, they go without their labels.
const LABELLED_MAX: usize = 10;
const TICKS_MAX: u64 = 8;

#[derive(Clone, Debug, PartialEq)]
pub struct Diagram {
    /// The times at the left and right edges. What lies outside them is clipped.
    pub from: Time,
    pub to: Time,
    pub now: Time,
    pub lanes: Vec<DiagramLane>,
    pub arrows: Vec<Arrow>,
    pub cut: Option<DiagramCut>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DiagramLane {
    pub name: String,
    pub subject: Option<Subject>,
    pub spells: Vec<Spell>,
    pub incidents: Vec<Incident>,
}

/// A stretch of time for which a lane was blocked, halted, down or recording.
#[derive(Clone, Debug, PartialEq)]
pub struct Spell {
    pub from: Time,
    /// `None` while it lasts.
    pub to: Option<Time>,
    pub tone: Tone,
    pub word: String,
}

/// Something that happened on one lane. A troubling one is drawn as a cross, and any other as a
/// dot.
#[derive(Clone, Debug, PartialEq)]
pub struct Incident {
    pub at: Time,
    pub tone: Tone,
    pub label: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Arrow {
    /// Positions in [`Diagram::lanes`].
    pub from_lane: usize,
    pub to_lane: usize,
    pub sent: Time,
    pub arrival: ArrowEnd,
    pub kind: ArrowKind,
    pub role: ArrowRole,
    pub subject: Option<Subject>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ArrowEnd {
    At(Time),
    /// It is still on its way. A time that is known, and still to come, sets its slope.
    Due(Option<Time>),
    /// It vanished on the way, at this time.
    Never(Time),
}

#[derive(Clone, Debug, PartialEq)]
pub enum ArrowKind {
    /// With a few letters to write on it, or none.
    Message(Option<String>),
    Marker,
    Barrier,
}

/// What an arrow is to the cut. Later ones are drawn over earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ArrowRole {
    Ordinary,
    /// Sent before the cut, received after it, and kept in the snapshot.
    Stored,
    /// Gone in a crash, or missing from a snapshot that should hold it.
    Lost,
    /// Sent after the cut, and yet received before it or kept in the snapshot.
    Orphan,
    /// Received before the cut, and kept in the snapshot as well.
    Doubled,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DiagramCut {
    pub label: String,
    pub tone: Tone,
    /// When each lane recorded its state, if it has.
    pub times: Vec<Option<Time>>,
}

/// How a sort of arrow is drawn. Each has a dash or a weight of its own, as well as a colour.
#[derive(Clone, Copy, PartialEq)]
struct Stroke {
    class: &'static str,
    width: f64,
    meaning: &'static str,
}

impl Arrow {
    fn stroke(&self) -> Stroke {
        let (class, width, meaning) = match (self.role, &self.kind) {
            (ArrowRole::Stored, _) => ("arrow decision", 2.6, "stored in the snapshot"),
            (ArrowRole::Lost, _) => ("arrow lost trouble", 2.0, "lost"),
            (ArrowRole::Orphan, _) => (
                "arrow orphan trouble",
                2.6,
                "sent after the cut, counted before it",
            ),
            (ArrowRole::Doubled, _) => ("arrow trouble", 2.6, "counted twice"),
            (ArrowRole::Ordinary, ArrowKind::Marker) => ("arrow signal barrier", 1.6, "marker"),
            (ArrowRole::Ordinary, ArrowKind::Barrier) => ("arrow signal barrier", 1.6, "barrier"),
            (ArrowRole::Ordinary, ArrowKind::Message(_)) => ("arrow quiet", 1.2, "message"),
        };
        Stroke {
            class,
            width,
            meaning,
        }
    }

    fn is_plain(&self) -> bool {
        self.role == ArrowRole::Ordinary && matches!(self.kind, ArrowKind::Message(_))
    }
}

pub fn space_time(diagram: &Diagram) -> Scene {
    draw(diagram, Sheet::clock)
}

/// For a diagram whose times only give an order.
pub fn space_time_without_clock(diagram: &Diagram) -> Scene {
    draw(diagram, |_| Vec::new())
}

fn draw<'a>(diagram: &'a Diagram, clock: fn(&Sheet<'a>) -> Vec<Shape>) -> Scene {
    let mut sheet = Sheet::new(diagram);
    // Words take their places in order of importance, which is not the order in which their shapes
    // are stacked.
    let (past, cut) = diagram.cut.as_ref().map(|cut| sheet.cut(cut)).unzip();
    let incidents = sheet.incidents();
    let arrows = sheet.arrows();
    let shapes = vec![
        layer(past),
        layer(clock(&sheet)),
        layer((0..diagram.lanes.len()).map(|lane| sheet.lane(lane))),
        layer(arrows),
        layer(cut.into_iter().chain(incidents)),
        layer(sheet.legend()),
        layer(std::mem::take(&mut sheet.words)),
    ];
    let description =
        "A space-time diagram: a lane for each process, its messages, and the cut of the snapshot";
    Scene {
        width: sheet.right + RIGHT_MARGIN,
        height: sheet.bottom + FOOT,
        description,
        shapes,
    }
}

/// The scales of a diagram, and the words written on it so far.
struct Sheet<'a> {
    diagram: &'a Diagram,
    left: f64,
    right: f64,
    pitch: f64,
    bottom: f64,
    words: Vec<Shape>,
    /// The middle of each word's baseline, and its width.
    taken: Vec<(Point, f64)>,
    strokes: Vec<Stroke>,
}

impl<'a> Sheet<'a> {
    fn new(diagram: &'a Diagram) -> Sheet<'a> {
        let widest = diagram
            .lanes
            .iter()
            .map(|lane| Font::SmallStrong.width(&lane.name))
            .fold(12.0, f64::max);
        let gaps = diagram.lanes.len().max(2) as f64 - 1.0;
        let pitch = ((LANES_HEIGHT_MIN - 2.0 * MARGIN) / gaps).max(PITCH_MIN);
        let (left, bottom) = (
            32.0 + widest.min(NAME_WIDTH_MAX),
            TOP + 2.0 * MARGIN + pitch * gaps,
        );
        let right = WIDTH_MIN.max((bottom + FOOT) * WIDTH_PER_HEIGHT) - RIGHT_MARGIN;
        Sheet {
            diagram,
            left,
            right,
            pitch,
            bottom,
            words: Vec::new(),
            taken: Vec::new(),
            strokes: Vec::new(),
        }
    }

    /// Not clamped, so that an arrow from before the left edge keeps its slope.
    fn x(&self, time: Time) -> f64 {
        let Diagram { from, to, .. } = *self.diagram;
        self.left
            + (self.right - self.left)
                * ((time - from).ratio(to - from) - (from - time).ratio(to - from))
    }

    fn x_within(&self, time: Time) -> f64 {
        self.x(time).clamp(self.left, self.right)
    }

    fn y(&self, lane: usize) -> f64 {
        TOP + MARGIN + self.pitch * lane as f64
    }

    /// Centres `text` on the first of `places` where it covers no other word. With no such place it
    /// is left out.
    fn write(
        &mut self,
        font: Font,
        tone: Tone,
        text: &str,
        places: impl IntoIterator<Item = Point>,
    ) {
        let width = font.width(text);
        let within = |at: Point| {
            point(
                at.x.min(self.right + RIGHT_MARGIN - 4.0 - width / 2.0)
                    .max(self.left + width / 2.0),
                at.y,
            )
        };
        let is_clear = |at: &Point, (other, other_width): &(Point, f64)| {
            (at.x - other.x).abs() > (width + other_width) / 2.0 + 3.0
                || (at.y - other.y).abs() > 12.0
        };
        let free = places
            .into_iter()
            .map(within)
            .find(|at| self.taken.iter().all(|word| is_clear(at, word)));
        if let Some(at) = free.filter(|_| !text.is_empty()) {
            self.taken.push((at, width));
            self.words.push(group(
                at,
                tone.name(),
                vec![font.at(Point::default(), Anchor::Middle, "toned halo", text)],
            ));
        }
    }

    /// The tinted past, and the line that ends it. A lane that has not recorded is all past, and
    /// has no line yet.
    fn cut(&mut self, cut: &DiagramCut) -> (Shape, Shape) {
        let (last, reach) = (
            self.diagram.lanes.len().saturating_sub(1),
            (self.pitch * 0.25).min(14.0),
        );
        let (mut edge, mut line) = (Vec::new(), Vec::new());
        let mut above: Option<(Point, bool)> = None;
        for lane in 0..=last {
            let recorded = cut.times.get(lane).copied().flatten();
            let x = self.x_within(recorded.unwrap_or(self.diagram.now));
            let top = point(x, if lane == 0 { TOP } else { self.y(lane) - reach });
            let foot = point(
                x,
                if lane == last {
                    self.bottom
                } else {
                    self.y(lane) + reach
                },
            );
            if let Some((before, had_recorded)) = above.replace((foot, recorded.is_some())) {
                let is_settled = had_recorded && recorded.is_some();
                line.push(polyline(
                    [before, top],
                    if is_settled { 3.0 } else { 1.2 },
                    cut_class(is_settled),
                ));
            }
            if recorded.is_some() {
                line.push(polyline([top, foot], 3.0, cut_class(true)));
                line.push(rect(
                    point(x - 4.5, self.y(lane) - 4.5),
                    9.0,
                    9.0,
                    2.0,
                    "recorded",
                ));
            }
            edge.extend([top, foot]);
        }
        self.write(
            Font::SmallStrong,
            cut.tone,
            &cut.label,
            [point(edge[0].x, TOP - 6.0)],
        );
        let outline = [point(self.left, TOP)]
            .into_iter()
            .chain(edge)
            .chain([point(self.left, self.bottom)]);
        let toned = |shapes| group(Point::default(), cut.tone.name(), shapes);
        (toned(vec![polyline(outline, 0.0, "past")]), toned(line))
    }

    fn clock(&self) -> Vec<Shape> {
        let Diagram { from, to, now, .. } = *self.diagram;
        let rounds = (0..12).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_u64.pow(power)));
        let gap_ms = { rounds }
            .find(|gap| gap * TICKS_MAX >= (to - from).whole_millis())
            .unwrap_or(u64::MAX);
        let mut shapes = Vec::new();
        for tick in from.millis().div_ceil(gap_ms)..=to.millis() / gap_ms {
            let time = Time::from_millis(tick * gap_ms);
            let (x, label) = (
                self.x_within(time),
                format!("{} s", (tick * gap_ms) as f64 / 1000.0),
            );
            let at = point(
                x.min(self.right + RIGHT_MARGIN - 2.0 - Font::Tiny.width(&label) / 2.0),
                self.bottom + 13.0,
            );
            shapes.push(polyline(
                [point(x, TOP), point(x, self.bottom + 2.0)],
                1.0,
                "tick",
            ));
            shapes.push(Font::Tiny.at(at, Anchor::Middle, "muted", label));
        }
        shapes.push(polyline(
            [TOP, self.bottom + 2.0].map(|y| point(self.x_within(now), y)),
            1.0,
            "now-line",
        ));
        shapes
    }

    fn lane(&mut self, position: usize) -> Shape {
        let (
            Diagram {
                from,
                to,
                now,
                lanes,
                ..
            },
            y,
        ) = (self.diagram, self.y(position));
        let (lane, present) = (&lanes[position], self.x_within(*now));
        let name = Font::SmallStrong.fit(&lane.name, NAME_WIDTH_MAX);
        let mut shapes = vec![
            Font::SmallStrong.at(
                point(self.left - 12.0, y + 4.0),
                Anchor::End,
                "lane-name",
                name,
            ),
            polyline(
                [point(present, y), point(self.right, y)],
                1.0,
                "lane to-come",
            ),
            polyline([point(self.left, y), point(present, y)], 1.5, "lane"),
        ];
        for spell in lane
            .spells
            .iter()
            .filter(|spell| spell.from < *to && spell.to.is_none_or(|end| end > *from))
        {
            let (start, end) = (
                self.x_within(spell.from),
                self.x_within(spell.to.unwrap_or(*now)),
            );
            let bar = rect(
                point(start, y - 7.0),
                (end - start).max(2.0),
                14.0,
                3.0,
                "spell",
            );
            shapes.push(group(Point::default(), spell.tone.name(), vec![bar]));
            if Font::Tiny.width(&spell.word) + 12.0 < end - start {
                self.write(
                    Font::Tiny,
                    spell.tone,
                    &spell.word,
                    [point(f64::midpoint(start, end), y + 3.5)],
                );
            }
        }
        let label = Some(lane.name.clone());
        Shape::Group {
            at: Point::default(),
            class: "",
            key: None,
            subject: lane.subject,
            label,
            shapes,
        }
    }

    fn incidents(&mut self) -> Vec<Shape> {
        let Diagram {
            from, to, lanes, ..
        } = self.diagram;
        let mut shapes = Vec::new();
        for (position, lane) in lanes.iter().enumerate() {
            for incident in lane
                .incidents
                .iter()
                .filter(|incident| (*from..=*to).contains(&incident.at))
            {
                let at = point(self.x(incident.at), self.y(position));
                let mark = match incident.tone {
                    Tone::Trouble => cross(at, 5.0),
                    _ => rect(at.plus(-3.0, -3.0), 6.0, 6.0, 3.0, "incident"),
                };
                shapes.push(group(Point::default(), incident.tone.name(), vec![mark]));
                // Arrows keep between the lanes, so the outer side of the last lane is the quiet
                // one.
                let side = if position + 1 == lanes.len() {
                    17.0
                } else {
                    -10.0
                };
                self.write(
                    Font::SmallStrong,
                    incident.tone,
                    &incident.label,
                    [at.plus(0.0, side)],
                );
            }
        }
        shapes
    }

    /// The visible part of an arrow's line. `None` if there is none.
    fn course(&self, arrow: &Arrow) -> Option<(Point, Point)> {
        let Diagram { from, to, now, .. } = *self.diagram;
        let (ended, share) = match arrow.arrival {
            ArrowEnd::At(time) => (time, 1.0),
            ArrowEnd::Never(time) => (time, 0.6),
            ArrowEnd::Due(Some(due)) if due > now => {
                (now, (now - arrow.sent).ratio(due - arrow.sent))
            }
            // With no time to aim at, it draws ever nearer to its lane without touching it.
            ArrowEnd::Due(_) => {
                let waited = now - arrow.sent;
                (
                    now,
                    0.85 * waited.ratio(waited + (to - from).scaled(0.04) + Duration::nanos(1)),
                )
            }
        };
        if ended < from || arrow.sent > to.min(now) {
            return None;
        }
        let start = point(self.x(arrow.sent), self.y(arrow.from_lane));
        let end = point(
            self.x(ended),
            start.y + (self.y(arrow.to_lane) - start.y) * share,
        );
        let clipped = |at: Point| match at.x.clamp(self.left, self.right) {
            x if x == at.x || start.x == end.x => at,
            x => between(start, end, (x - start.x) / (end.x - start.x)),
        };
        Some((clipped(start), clipped(end)))
    }

    fn arrows(&mut self) -> Vec<Shape> {
        let mut visible: Vec<_> = self
            .diagram
            .arrows
            .iter()
            .filter_map(|arrow| Some((arrow, self.course(arrow)?)))
            .collect();
        visible.order_by_key(|(arrow, _)| std::cmp::Reverse((arrow.role, !arrow.is_plain())));
        let (is_crowded, has_room) = (visible.len() > CROWD, visible.len() <= LABELLED_MAX);
        let mut shapes = Vec::new();
        for (arrow, (start, end)) in visible {
            let stroke = arrow.stroke();
            if !self.strokes.contains(&stroke) {
                self.strokes.push(stroke);
            }
            if is_crowded && arrow.is_plain() {
                shapes.push(polyline([start, end], 1.0, "faint-arrow"));
                continue;
            }
            let tip = match arrow.arrival {
                ArrowEnd::At(_) => head(start, end, 5.0 + stroke.width * 1.5),
                ArrowEnd::Due(_) => rect(end.plus(-3.0, -3.0), 6.0, 6.0, 3.0, "on-its-way"),
                ArrowEnd::Never(_) => cross(end, 3.5),
            };
            let mut parts = vec![polyline([start, end], stroke.width, "shaft"), tip];
            parts.extend(
                arrow
                    .subject
                    .map(|_| polyline([start, end], 10.0, "reach-of-click")),
            );
            let (class, subject, label) =
                (stroke.class, arrow.subject, Some(stroke.meaning.into()));
            shapes.push(Shape::Group {
                at: Point::default(),
                class,
                key: None,
                subject,
                label,
                shapes: parts,
            });
            if let ArrowKind::Message(Some(label)) = &arrow.kind
                && (has_room || !arrow.is_plain())
                && (end.y - start.y).abs() > 14.0
            {
                let tone = match arrow.role {
                    ArrowRole::Ordinary => Tone::Quiet,
                    ArrowRole::Stored => Tone::Decision,
                    ArrowRole::Lost | ArrowRole::Orphan | ArrowRole::Doubled => Tone::Trouble,
                };
                let places = [0.3, 0.5, 0.7].map(|share| between(start, end, share).plus(0.0, 4.0));
                self.write(
                    Font::SmallStrong,
                    tone,
                    &Font::SmallStrong.fit(label, 64.0),
                    places,
                );
            }
        }
        shapes.reverse();
        shapes
    }

    /// Names each sort of arrow that is in sight.
    fn legend(&self) -> Vec<Shape> {
        let (mut x, y) = (self.left, self.bottom + FOOT - 10.0);
        let entry = |stroke: &Stroke| {
            let sample = polyline([Point::default(), point(22.0, 0.0)], stroke.width, "shaft");
            let meaning = Font::Tiny.at(point(27.0, 3.5), Anchor::Start, "muted", stroke.meaning);
            let at = point(x, y);
            x += 41.0 + Font::Tiny.width(stroke.meaning);
            group(at, stroke.class, vec![sample, meaning])
        };
        self.strokes.iter().rev().map(entry).collect()
    }
}

fn cut_class(is_settled: bool) -> &'static str {
    if is_settled {
        "cut-line"
    } else {
        "cut-line open"
    }
}

fn between(start: Point, end: Point, share: f64) -> Point {
    start.plus((end.x - start.x) * share, (end.y - start.y) * share)
}

/// The head of an arrow that runs from `start` to `tip`.
pub fn head(start: Point, tip: Point, size: f64) -> Shape {
    let length = libm::hypot(tip.x - start.x, tip.y - start.y).max(0.01);
    let (x, y) = (
        (tip.x - start.x) / length * size,
        (tip.y - start.y) / length * size,
    );
    polyline(
        [
            tip,
            tip.plus(-x - y * 0.42, -y + x * 0.42),
            tip.plus(-x + y * 0.42, -y - x * 0.42),
        ],
        0.0,
        "arrow-head",
    )
}

fn cross(at: Point, arm: f64) -> Shape {
    let corners = [
        (-arm, -arm),
        (arm, arm),
        (0.0, 0.0),
        (arm, -arm),
        (-arm, arm),
    ];
    polyline(corners.map(|(x, y)| at.plus(x, y)), 2.2, "cross")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::pictures::tests::assert_legible;
    use crate::sim::Random;

    fn busy(lanes: u32, arrows: u32) -> Diagram {
        let (mut random, at) = (Random::new(1, "diagram"), |millis: u32| {
            Time::from_millis(millis.into())
        });
        let lane = |number: u32| DiagramLane {
            name: format!("a task with a long name {number}"),
            subject: None,
            spells: vec![Spell {
                from: at(number * 500),
                to: None,
                tone: Tone::Barrier,
                word: "blocked".into(),
            }],
            incidents: vec![Incident {
                at: at(9_000),
                tone: Tone::Trouble,
                label: "crash".into(),
            }],
        };
        let arrow = |number: u32| {
            let sent = random.below(9_000);
            Arrow {
                from_lane: random.below(lanes) as usize,
                to_lane: random.below(lanes) as usize,
                sent: at(sent),
                arrival: [
                    ArrowEnd::At(at(sent + 900)),
                    ArrowEnd::Due(None),
                    ArrowEnd::Never(at(sent + 500)),
                ][number as usize % 3],
                kind: if number % 7 == 6 {
                    ArrowKind::Marker
                } else {
                    ArrowKind::Message(Some(format!("m{number}")))
                },
                role: [
                    ArrowRole::Ordinary,
                    ArrowRole::Stored,
                    ArrowRole::Lost,
                    ArrowRole::Orphan,
                ][number as usize % 4],
                subject: None,
            }
        };
        let times = (0..lanes)
            .map(|lane| (lane != 1).then(|| at(lane * 700)))
            .collect();
        Diagram {
            from: at(2_000),
            to: at(10_000),
            now: at(9_900),
            lanes: (0..lanes).map(lane).collect(),
            arrows: (0..arrows).map(arrow).collect(),
            cut: Some(DiagramCut {
                label: "checkpoint 3".into(),
                tone: Tone::Barrier,
                times,
            }),
        }
    }

    #[test]
    fn no_word_covers_another_however_busy_the_diagram() {
        for (lanes, arrows) in [(2, 0), (2, 12), (3, 300), (6, 40), (14, 400)] {
            assert_legible(
                &space_time(&busy(lanes, arrows)),
                &format!("{lanes} lanes and {arrows} arrows"),
            );
        }
    }

    #[test]
    fn an_arrow_from_before_the_left_edge_keeps_its_slope() {
        let mut diagram = busy(2, 1);
        let (sent, arrival) = (
            Time::from_millis(1_000),
            ArrowEnd::At(Time::from_millis(3_000)),
        );
        diagram.arrows[0] = Arrow {
            from_lane: 0,
            to_lane: 1,
            sent,
            arrival,
            ..diagram.arrows[0].clone()
        };
        let sheet = Sheet::new(&diagram);
        let (start, _) = sheet.course(&diagram.arrows[0]).unwrap();
        assert!(
            (start.x - sheet.left).abs() < 1e-6
                && (start.y - f64::midpoint(sheet.y(0), sheet.y(1))).abs() < 1e-6
        );
    }
}
