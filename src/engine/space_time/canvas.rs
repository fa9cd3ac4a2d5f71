//! Lays out a [`Diagram`] and draws it.
//!
//! A run can have hundreds of arrows, so not every label fits. Labels claim their places in order
//! of importance, and one that would cover an earlier label is left out.

use std::cmp::Reverse;

use super::arrow_style::{ArrowStyle, arrow_head, cross};
use super::diagram::{Arrow, ArrowEnd, ArrowKind, Diagram, DiagramCut, LaneInterval};
use crate::base::sorting::Sorting;
use crate::engine::curve::between;
use crate::protocol::scene::{group, layer, point, polyline, rect};
use crate::protocol::{Anchor, Font, Point, Scene, Shape, Tone};
use crate::sim::{Duration, Time};

const WIDTH_MIN: f64 = 800.0;
/// A tall diagram is shrunk to fit its panel, so it is made wider too, and still fills the panel.
const WIDTH_PER_HEIGHT: f64 = 3.6;
const RIGHT_MARGIN: f64 = 24.0;
const TOP: f64 = 20.0;
/// The room under the lanes, for the clock and the legend.
const FOOT: f64 = 38.0;
const LANES_HEIGHT_MIN: f64 = 140.0;
/// The room above the first lane, and below the last.
const LANE_MARGIN: f64 = 18.0;
const LANE_GAP_MIN: f64 = 16.0;
const NAME_WIDTH_MAX: f64 = 110.0;
/// Past this many arrows, the plain ones are faint and have no head, so that the others stand out.
const CROWDED_ARROWS: usize = 48;
/// Past this many arrows, the plain ones have no label.
const LABELLED_ARROWS_MAX: usize = 10;
const TICKS_MAX: u64 = 8;
/// How far towards its lane an arrow gets if its message is lost.
const LOST_PROGRESS: f64 = 0.6;
/// How far an arrow can get while nobody knows when its message will arrive.
const WAITING_PROGRESS_MAX: f64 = 0.85;

pub fn space_time(diagram: &Diagram) -> Scene {
    let canvas = DiagramCanvas::new(diagram);
    let clock = canvas.clock();
    canvas.into_scene(clock)
}

/// Draws a diagram whose times only give an order, and so has no time axis.
pub fn space_time_without_clock(diagram: &Diagram) -> Scene {
    DiagramCanvas::new(diagram).into_scene(Vec::new())
}

/// The scales of a diagram, and the labels written on it so far.
struct DiagramCanvas<'a> {
    diagram: &'a Diagram,
    /// The edges of the area that holds the lanes.
    left: f64,
    right: f64,
    bottom: f64,
    lane_gap: f64,
    labels: Vec<Shape>,
    label_places: Vec<LabelPlace>,
    /// The styles of the arrows drawn so far, for the legend.
    styles_used: Vec<ArrowStyle>,
}

#[derive(Clone, Copy)]
struct LabelPlace {
    /// The middle of the label's baseline.
    at: Point,
    width: f64,
}

impl LabelPlace {
    fn is_clear_of(self, other: LabelPlace) -> bool {
        let is_beside = (self.at.x - other.at.x).abs() > (self.width + other.width) / 2.0 + 3.0;
        is_beside || (self.at.y - other.at.y).abs() > 12.0
    }
}

/// The part of an arrow that lies between the diagram's edges.
struct VisibleArrow<'a> {
    arrow: &'a Arrow,
    start: Point,
    end: Point,
}

impl<'a> DiagramCanvas<'a> {
    fn new(diagram: &'a Diagram) -> DiagramCanvas<'a> {
        let name_widths = diagram
            .lanes
            .iter()
            .map(|lane| Font::SmallStrong.width(&lane.name));
        let widest_name = name_widths.fold(12.0, f64::max);
        let gaps = diagram.lanes.len().max(2) as f64 - 1.0;
        let lane_gap = ((LANES_HEIGHT_MIN - 2.0 * LANE_MARGIN) / gaps).max(LANE_GAP_MIN);
        let bottom = TOP + 2.0 * LANE_MARGIN + lane_gap * gaps;
        DiagramCanvas {
            diagram,
            left: 32.0 + widest_name.min(NAME_WIDTH_MAX),
            right: WIDTH_MIN.max((bottom + FOOT) * WIDTH_PER_HEIGHT) - RIGHT_MARGIN,
            bottom,
            lane_gap,
            labels: Vec::new(),
            label_places: Vec::new(),
            styles_used: Vec::new(),
        }
    }

    fn into_scene(mut self, clock: Vec<Shape>) -> Scene {
        // The parts are drawn in the order in which their labels matter, and stacked in another.
        let (past, cut_line) = self.diagram.cut.as_ref().map(|cut| self.cut(cut)).unzip();
        let incidents = self.incidents();
        let arrows = self.arrows();
        let mut lanes = Vec::new();
        for position in 0..self.diagram.lanes.len() {
            lanes.push(self.lane(position));
        }
        let legend = self.legend();
        Scene {
            width: self.right + RIGHT_MARGIN,
            height: self.bottom + FOOT,
            description: "A space-time diagram: a lane for each process, its messages, and the \
                          cut of the snapshot",
            shapes: vec![
                layer(past),
                layer(clock),
                layer(lanes),
                layer(arrows),
                layer(cut_line.into_iter().chain(incidents)),
                layer(legend),
                layer(self.labels),
            ],
        }
    }

    /// Places a time. The result is not clamped, so that an arrow from before the left edge keeps
    /// its slope.
    fn x(&self, time: Time) -> f64 {
        let Diagram { from, to, .. } = *self.diagram;
        // A duration is never negative, so at most one of these two is not zero.
        let share = (time - from).ratio(to - from) - (from - time).ratio(to - from);
        self.left + (self.right - self.left) * share
    }

    fn clamped_x(&self, time: Time) -> f64 {
        self.x(time).clamp(self.left, self.right)
    }

    fn y(&self, lane: usize) -> f64 {
        TOP + LANE_MARGIN + self.lane_gap * lane as f64
    }

    /// Centres `text` on the first of `candidates` where it covers no other label. If there is no
    /// such place, the label is left out.
    fn label(&mut self, font: Font, tone: Tone, text: &str, candidates: &[Point]) {
        if text.is_empty() {
            return;
        }
        let width = font.width(text);
        let leftmost = self.left + width / 2.0;
        let rightmost = self.right + RIGHT_MARGIN - 4.0 - width / 2.0;
        for candidate in candidates {
            let at = point(candidate.x.min(rightmost).max(leftmost), candidate.y);
            let place = LabelPlace { at, width };
            if self
                .label_places
                .iter()
                .all(|other| place.is_clear_of(*other))
            {
                let text = font.at(Point::default(), Anchor::Middle, "toned halo", text);
                self.labels.push(group(at, tone.name(), vec![text]));
                self.label_places.push(place);
                return;
            }
        }
    }

    /// Draws the tinted past, and the line that ends it. A lane that has not recorded yet is past
    /// up to the present, and the line leads to it only faintly.
    fn cut(&mut self, cut: &DiagramCut) -> (Shape, Shape) {
        let recorded_at = |lane: usize| cut.times.get(lane).copied().flatten();
        let last_lane = self.diagram.lanes.len().saturating_sub(1);
        // The line crosses each lane upright, from this far above it to this far below.
        let reach = (self.lane_gap * 0.25).min(14.0);
        let mut edge: Vec<Point> = Vec::new();
        let mut line = Vec::new();
        for lane in 0..=last_lane {
            let has_recorded = recorded_at(lane).is_some();
            let x = self.clamped_x(recorded_at(lane).unwrap_or(self.diagram.now));
            let y = self.y(lane);
            let top = point(x, if lane == 0 { TOP } else { y - reach });
            let foot_y = if lane == last_lane {
                self.bottom
            } else {
                y + reach
            };
            let foot = point(x, foot_y);
            if let Some(&foot_above) = edge.last() {
                if has_recorded && recorded_at(lane - 1).is_some() {
                    line.push(polyline([foot_above, top], 3.0, "cut-line"));
                } else {
                    line.push(polyline([foot_above, top], 1.2, "cut-line open"));
                }
            }
            if has_recorded {
                line.push(polyline([top, foot], 3.0, "cut-line"));
                line.push(rect(point(x - 4.5, y - 4.5), 9.0, 9.0, 2.0, "recorded"));
            }
            edge.extend([top, foot]);
        }
        let above_line = point(edge[0].x, TOP - 6.0);
        self.label(Font::SmallStrong, cut.tone, &cut.label, &[above_line]);

        let mut outline = vec![point(self.left, TOP)];
        outline.extend(edge);
        outline.push(point(self.left, self.bottom));
        let toned = |shapes| group(Point::default(), cut.tone.name(), shapes);
        (toned(vec![polyline(outline, 0.0, "past")]), toned(line))
    }

    /// Draws the time axis, and a line at the present.
    fn clock(&self) -> Vec<Shape> {
        let Diagram { from, to, now, .. } = *self.diagram;
        let upright =
            |x: f64, class| polyline([point(x, TOP), point(x, self.bottom + 2.0)], 1.0, class);
        let gap_ms = tick_gap_ms(to - from);
        let mut shapes = Vec::new();
        for tick in from.millis().div_ceil(gap_ms)..=to.millis() / gap_ms {
            let millis = tick * gap_ms;
            let x = self.clamped_x(Time::from_millis(millis));
            let label = format!("{} s", millis as f64 / 1000.0);
            let rightmost = self.right + RIGHT_MARGIN - 2.0 - Font::Tiny.width(&label) / 2.0;
            let label_at = point(x.min(rightmost), self.bottom + 13.0);
            shapes.push(upright(x, "tick"));
            shapes.push(Font::Tiny.at(label_at, Anchor::Middle, "muted", label));
        }
        shapes.push(upright(self.clamped_x(now), "now-line"));
        shapes
    }

    fn lane(&mut self, position: usize) -> Shape {
        let diagram = self.diagram;
        let lane = &diagram.lanes[position];
        let y = self.y(position);
        let present = point(self.clamped_x(diagram.now), y);
        let name = Font::SmallStrong.fit(&lane.name, NAME_WIDTH_MAX);
        let name_at = point(self.left - 12.0, y + 4.0);
        let mut shapes = vec![
            Font::SmallStrong.at(name_at, Anchor::End, "lane-name", name),
            polyline([present, point(self.right, y)], 1.0, "lane to-come"),
            polyline([point(self.left, y), present], 1.5, "lane"),
        ];
        for spell in &lane.intervals {
            if spell.from < diagram.to && spell.to.is_none_or(|end| end > diagram.from) {
                shapes.push(self.spell(spell, y));
            }
        }
        Shape::Group {
            at: Point::default(),
            class: "",
            key: None,
            subject: lane.subject,
            label: Some(lane.name.clone()),
            shapes,
        }
    }

    fn spell(&mut self, spell: &LaneInterval, y: f64) -> Shape {
        let start = self.clamped_x(spell.from);
        let end = self.clamped_x(spell.to.unwrap_or(self.diagram.now));
        let width = end - start;
        if Font::Tiny.width(&spell.label) + 12.0 < width {
            let middle = point(f64::midpoint(start, end), y + 3.5);
            self.label(Font::Tiny, spell.tone, &spell.label, &[middle]);
        }
        let bar = rect(point(start, y - 7.0), width.max(2.0), 14.0, 3.0, "spell");
        group(Point::default(), spell.tone.name(), vec![bar])
    }

    fn incidents(&mut self) -> Vec<Shape> {
        let diagram = self.diagram;
        let mut shapes = Vec::new();
        for (position, lane) in diagram.lanes.iter().enumerate() {
            // Arrows run between the lanes, so the last lane has the most room below it.
            let is_last = position + 1 == diagram.lanes.len();
            let label_offset = if is_last { 17.0 } else { -10.0 };
            for incident in &lane.incidents {
                if !(diagram.from..=diagram.to).contains(&incident.at) {
                    continue;
                }
                let at = point(self.x(incident.at), self.y(position));
                let mark = match incident.tone {
                    Tone::Trouble => cross(at, 5.0),
                    _ => rect(at.plus(-3.0, -3.0), 6.0, 6.0, 3.0, "incident"),
                };
                shapes.push(group(Point::default(), incident.tone.name(), vec![mark]));
                let label_at = at.plus(0.0, label_offset);
                self.label(
                    Font::SmallStrong,
                    incident.tone,
                    &incident.label,
                    &[label_at],
                );
            }
        }
        shapes
    }

    /// Returns the time at which an arrow ends, and what share of the way to its lane it has got by
    /// then.
    fn progress(&self, arrow: &Arrow) -> (Time, f64) {
        let Diagram { from, to, now, .. } = *self.diagram;
        let travelled = now - arrow.sent;
        match arrow.arrival {
            ArrowEnd::At(time) => (time, 1.0),
            ArrowEnd::Never(time) => (time, LOST_PROGRESS),
            ArrowEnd::Due(Some(due)) if due > now => (now, travelled.ratio(due - arrow.sent)),
            // With no time to aim at, the arrow draws ever nearer to its lane without touching it.
            ArrowEnd::Due(_) => {
                let ahead = (to - from).scaled(0.04) + Duration::nanos(1);
                (
                    now,
                    WAITING_PROGRESS_MAX * travelled.ratio(travelled + ahead),
                )
            }
        }
    }

    fn visible_part(&self, arrow: &'a Arrow) -> Option<VisibleArrow<'a>> {
        let Diagram { from, to, now, .. } = *self.diagram;
        let (ended, share) = self.progress(arrow);
        if ended < from || arrow.sent > to.min(now) {
            return None;
        }
        let start = point(self.x(arrow.sent), self.y(arrow.from_lane));
        let rise = (self.y(arrow.to_lane) - start.y) * share;
        let end = point(self.x(ended), start.y + rise);
        let clip = |at: Point| {
            let x = at.x.clamp(self.left, self.right);
            if x == at.x || start.x == end.x {
                return at;
            }
            between(start, end, (x - start.x) / (end.x - start.x))
        };
        Some(VisibleArrow {
            arrow,
            start: clip(start),
            end: clip(end),
        })
    }

    fn arrows(&mut self) -> Vec<Shape> {
        let all = self.diagram.arrows.iter();
        let mut visible: Vec<_> = all.filter_map(|arrow| self.visible_part(arrow)).collect();
        // The arrows that matter most are labelled first, and are drawn last, on top.
        visible.order_by_key(|part| Reverse((part.arrow.role, !part.arrow.is_plain())));
        let mut shapes = Vec::new();
        for part in &visible {
            let style = part.arrow.style();
            if !self.styles_used.contains(&style) {
                self.styles_used.push(style);
            }
            let is_plain = part.arrow.is_plain();
            if is_plain && visible.len() > CROWDED_ARROWS {
                shapes.push(polyline([part.start, part.end], 1.0, "faint-arrow"));
                continue;
            }
            shapes.push(part.shape());
            if !is_plain || visible.len() <= LABELLED_ARROWS_MAX {
                self.label_arrow(part);
            }
        }
        shapes.reverse();
        shapes
    }

    fn label_arrow(&mut self, part: &VisibleArrow) {
        let VisibleArrow { arrow, start, end } = *part;
        let has_left_its_lane = (end.y - start.y).abs() > 14.0;
        if let ArrowKind::Message(Some(label)) = &arrow.kind
            && has_left_its_lane
        {
            let text = Font::SmallStrong.fit(label, 64.0);
            let candidates = [0.3, 0.5, 0.7].map(|share| between(start, end, share).plus(0.0, 4.0));
            self.label(Font::SmallStrong, arrow.label_tone(), &text, &candidates);
        }
    }

    /// Names each sort of arrow that is in sight.
    fn legend(&self) -> Vec<Shape> {
        let mut at = point(self.left, self.bottom + FOOT - 10.0);
        let mut entries = Vec::new();
        for style in self.styles_used.iter().rev() {
            let sample = polyline([Point::default(), point(22.0, 0.0)], style.width, "shaft");
            let meaning = Font::Tiny.at(point(27.0, 3.5), Anchor::Start, "muted", style.meaning);
            entries.push(group(at, style.class, vec![sample, meaning]));
            at.x += 41.0 + Font::Tiny.width(style.meaning);
        }
        entries
    }
}

impl VisibleArrow<'_> {
    fn shape(&self) -> Shape {
        let VisibleArrow { arrow, start, end } = *self;
        let style = arrow.style();
        let tip = match arrow.arrival {
            ArrowEnd::At(_) => arrow_head(start, end, 5.0 + style.width * 1.5),
            ArrowEnd::Due(_) => rect(end.plus(-3.0, -3.0), 6.0, 6.0, 3.0, "on-its-way"),
            ArrowEnd::Never(_) => cross(end, 3.5),
        };
        let mut shapes = vec![polyline([start, end], style.width, "shaft"), tip];
        if arrow.subject.is_some() {
            shapes.push(polyline([start, end], 10.0, "reach-of-click"));
        }
        Shape::Group {
            at: Point::default(),
            class: style.class,
            key: None,
            subject: arrow.subject,
            label: Some(style.meaning.into()),
            shapes,
        }
    }
}

/// Finds the shortest gap of 1, 2 or 5 times a power of ten with which few enough ticks cover
/// `span`.
fn tick_gap_ms(span: Duration) -> u64 {
    let mut round_gaps = (0..12).flat_map(|power| [1, 2, 5].map(|digit| digit * 10_u64.pow(power)));
    round_gaps
        .find(|gap| gap * TICKS_MAX >= span.whole_millis())
        .unwrap_or(u64::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::space_time::{ArrowRole, DiagramLane, Incident};
    use crate::host::pictures::tests::assert_legible;
    use crate::sim::Random;

    fn at(millis: u32) -> Time {
        Time::from_millis(millis.into())
    }

    fn busy_lane(number: u32) -> DiagramLane {
        DiagramLane {
            name: format!("a task with a long name {number}"),
            subject: None,
            intervals: vec![LaneInterval {
                from: at(number * 500),
                to: None,
                tone: Tone::Barrier,
                label: "blocked".into(),
            }],
            incidents: vec![Incident {
                at: at(9_000),
                tone: Tone::Trouble,
                label: "crash".into(),
            }],
        }
    }

    fn random_arrow(number: usize, lanes: u32, random: &mut Random) -> Arrow {
        let sent = random.below(9_000);
        let arrivals = [
            ArrowEnd::At(at(sent + 900)),
            ArrowEnd::Due(None),
            ArrowEnd::Never(at(sent + 500)),
        ];
        let roles = [
            ArrowRole::Ordinary,
            ArrowRole::Stored,
            ArrowRole::Lost,
            ArrowRole::Orphan,
        ];
        Arrow {
            from_lane: random.below(lanes) as usize,
            to_lane: random.below(lanes) as usize,
            sent: at(sent),
            arrival: arrivals[number % arrivals.len()],
            kind: match number % 7 {
                6 => ArrowKind::Marker,
                _ => ArrowKind::Message(Some(format!("m{number}"))),
            },
            role: roles[number % roles.len()],
            subject: None,
        }
    }

    fn busy_diagram(lanes: u32, arrows: usize) -> Diagram {
        let mut random = Random::new(1, "diagram");
        let times = (0..lanes)
            .map(|lane| (lane != 1).then(|| at(lane * 700)))
            .collect();
        Diagram {
            from: at(2_000),
            to: at(10_000),
            now: at(9_900),
            lanes: (0..lanes).map(busy_lane).collect(),
            arrows: (0..arrows)
                .map(|number| random_arrow(number, lanes, &mut random))
                .collect(),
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
            let scene = space_time(&busy_diagram(lanes, arrows));
            assert_legible(&scene, &format!("{lanes} lanes and {arrows} arrows"));
        }
    }

    #[test]
    fn an_arrow_from_before_the_left_edge_keeps_its_slope() {
        let diagram = busy_diagram(2, 1);
        let arrow = Arrow {
            from_lane: 0,
            to_lane: 1,
            sent: at(1_000),
            arrival: ArrowEnd::At(at(3_000)),
            ..diagram.arrows[0].clone()
        };
        let canvas = DiagramCanvas::new(&diagram);
        let start = canvas.visible_part(&arrow).unwrap().start;
        assert!((start.x - canvas.left).abs() < 1e-6);
        assert!((start.y - f64::midpoint(canvas.y(0), canvas.y(1))).abs() < 1e-6);
    }
}
