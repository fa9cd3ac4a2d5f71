//! The line between two cards, and places along it.
//!
//! A row should glide along its channel at an even speed, but a Bézier curve's own parameter does
//! not advance evenly. So a curve is also sampled into short straight segments, and a place on it
//! is found by distance along those.

use crate::protocol::scene::point;
use crate::protocol::{Point, Shape};

const SEGMENTS_PER_PIECE: usize = 16;
/// How far a back edge swings out to turn round.
pub const TURN: f64 = 44.0;
/// The horizontal distance in which a forward edge joins or leaves a lane.
const RAMP: f64 = 96.0;

/// A smooth line that leaves its first point and reaches its last horizontally.
pub struct Curve {
    pieces: Vec<CubicBezier>,
    path: MeasuredPath,
}

impl Curve {
    pub fn new(from: Point, to: Point) -> Curve {
        Curve::of(vec![CubicBezier::ease(from, to)])
    }

    /// Goes by way of a lane at the height `y`, past the cards in between. It may lead backwards.
    pub fn by_lane(from: Point, to: Point, y: f64) -> Curve {
        if from.x < to.x {
            let entry = point(from.x + RAMP, y);
            let exit = point(to.x - RAMP, y);
            return Curve::of(vec![
                CubicBezier::ease(from, entry),
                CubicBezier::ease(entry, exit),
                CubicBezier::ease(exit, to),
            ]);
        }
        let entry = point(from.x, y);
        let exit = point(to.x, y);
        Curve::of(vec![
            CubicBezier::u_turn(from, entry, 1.5 * TURN),
            CubicBezier::ease(entry, exit),
            CubicBezier::u_turn(exit, to, -1.5 * TURN),
        ])
    }

    fn of(pieces: Vec<CubicBezier>) -> Curve {
        let mut samples = vec![pieces[0].start];
        for piece in &pieces {
            for step in 1..=SEGMENTS_PER_PIECE {
                samples.push(piece.at(step as f64 / SEGMENTS_PER_PIECE as f64));
            }
        }
        Curve {
            pieces,
            path: MeasuredPath::through(samples),
        }
    }

    pub fn length(&self) -> f64 {
        self.path.length()
    }

    /// The point at this distance from the start.
    pub fn at(&self, distance: f64) -> Point {
        self.path.at(distance)
    }

    /// Draws the curve as an SVG path.
    pub fn shape(&self, width: f64, class: &'static str) -> Shape {
        let pair = |at: Point| format!("{:.1} {:.1}", at.x, at.y);
        let mut data = format!("M{}", pair(self.pieces[0].start));
        for piece in &self.pieces {
            data += &format!(
                "C{} {} {}",
                pair(piece.leaving),
                pair(piece.arriving),
                pair(piece.end)
            );
        }
        Shape::Path { data, width, class }
    }
}

/// A curve that leaves `start` towards `leaving`, and reaches `end` from the direction of
/// `arriving`.
struct CubicBezier {
    start: Point,
    leaving: Point,
    arriving: Point,
    end: Point,
}

impl CubicBezier {
    /// An S that is level at both ends.
    fn ease(start: Point, end: Point) -> CubicBezier {
        let middle = f64::midpoint(start.x, end.x);
        CubicBezier {
            start,
            leaving: point(middle, start.y),
            arriving: point(middle, end.y),
            end,
        }
    }

    /// A U on its side, which swings out to the right if `swing` is positive.
    fn u_turn(start: Point, end: Point, swing: f64) -> CubicBezier {
        CubicBezier {
            start,
            leaving: start.plus(swing, 0.0),
            arriving: end.plus(swing, 0.0),
            end,
        }
    }

    /// The point at the parameter `t`, which runs from 0 to 1.
    fn at(&self, t: f64) -> Point {
        let s = 1.0 - t;
        weighted_sum([
            (self.start, s * s * s),
            (self.leaving, 3.0 * t * s * s),
            (self.arriving, 3.0 * t * t * s),
            (self.end, t * t * t),
        ])
    }
}

/// A line of straight segments, on which a place can be found by its distance from the start.
pub struct MeasuredPath {
    points: Vec<Point>,
    /// How far along the line each point is.
    distances: Vec<f64>,
}

impl MeasuredPath {
    pub fn through(points: Vec<Point>) -> MeasuredPath {
        assert!(points.len() >= 2, "a path has two ends");
        let mut travelled = 0.0;
        let mut distances = vec![travelled];
        for segment in points.windows(2) {
            travelled += distance(segment[0], segment[1]);
            distances.push(travelled);
        }
        MeasuredPath { points, distances }
    }

    pub fn length(&self) -> f64 {
        self.distances[self.distances.len() - 1]
    }

    /// The point at this distance from the start. Beyond either end, the line goes straight on.
    pub fn at(&self, distance: f64) -> Point {
        let passed = self.distances.partition_point(|along| *along < distance);
        let after = passed.clamp(1, self.points.len() - 1);
        let before = after - 1;
        let segment_length = self.distances[after] - self.distances[before];
        let share = (distance - self.distances[before]) / segment_length;
        between(self.points[before], self.points[after], share)
    }
}

pub fn distance(from: Point, to: Point) -> f64 {
    libm::hypot(to.x - from.x, to.y - from.y)
}

/// The point at this share of the way from `start` to `end`.
pub fn between(start: Point, end: Point, share: f64) -> Point {
    start.plus((end.x - start.x) * share, (end.y - start.y) * share)
}

pub fn weighted_sum(terms: impl IntoIterator<Item = (Point, f64)>) -> Point {
    let mut sum = Point::default();
    for (term, weight) in terms {
        sum = sum.plus(term.x * weight, term.y * weight);
    }
    sum
}
