//! The line between two cards, and places along it.

use crate::protocol::scene::point;
use crate::protocol::{Point, Shape};

const SEGMENTS: usize = 16;
/// How far a back edge swings out to turn round.
pub const TURN: f64 = 44.0;

/// Leaves its first point and reaches its last horizontally.
pub struct Curve {
    /// Cubic Bézier curves, each as its start, two control points and end.
    pieces: Vec<[Point; 4]>,
    /// Points along it, each with its distance from the start.
    samples: Vec<(f64, Point)>,
}

fn ease(from: Point, to: Point) -> [Point; 4] {
    let middle = f64::midpoint(from.x, to.x);
    [from, point(middle, from.y), point(middle, to.y), to]
}

impl Curve {
    pub fn new(from: Point, to: Point) -> Curve {
        Curve::of(vec![ease(from, to)])
    }

    /// By way of a lane at the height `y`, past the cards in between. It may lead backwards.
    pub fn by_lane(from: Point, to: Point, y: f64) -> Curve {
        if from.x < to.x {
            let (down, up) = (point(from.x + 96.0, y), point(to.x - 96.0, y));
            return Curve::of(vec![ease(from, down), ease(down, up), ease(up, to)]);
        }
        let turn = |a: Point, b: Point, out: f64| [a, a.plus(out, 0.0), b.plus(out, 0.0), b];
        let (down, up) = (point(from.x, y), point(to.x, y));
        Curve::of(vec![
            turn(from, down, 1.5 * TURN),
            ease(down, up),
            turn(up, to, -1.5 * TURN),
        ])
    }

    fn of(pieces: Vec<[Point; 4]>) -> Curve {
        let mut samples = vec![(0.0, pieces[0][0])];
        for (piece, step) in pieces
            .iter()
            .flat_map(|piece| (1..=SEGMENTS).map(move |step| (piece, step)))
        {
            let t = step as f64 / SEGMENTS as f64;
            let weights = [
                (1.0 - t) * (1.0 - t) * (1.0 - t),
                3.0 * t * (1.0 - t) * (1.0 - t),
                3.0 * t * t * (1.0 - t),
                t * t * t,
            ];
            let next = piece
                .iter()
                .zip(weights)
                .fold(Point::default(), |sum, (it, weight)| {
                    sum.plus(it.x * weight, it.y * weight)
                });
            let (distance, last) = samples[samples.len() - 1];
            samples.push((
                distance + libm::hypot(next.x - last.x, next.y - last.y),
                next,
            ));
        }
        Curve { pieces, samples }
    }

    pub fn length(&self) -> f64 {
        self.samples[self.samples.len() - 1].0
    }

    pub fn at(&self, distance: f64) -> Point {
        let after = self
            .samples
            .partition_point(|(passed, _)| *passed < distance)
            .clamp(1, self.samples.len() - 1);
        let ((start, a), (end, b)) = (self.samples[after - 1], self.samples[after]);
        let share = (distance - start) / (end - start);
        a.plus((b.x - a.x) * share, (b.y - a.y) * share)
    }

    pub fn shape(&self, width: f64, class: &'static str) -> Shape {
        let mut data = format!("M{:.1} {:.1}", self.pieces[0][0].x, self.pieces[0][0].y);
        for [_, a, b, end] in &self.pieces {
            data += &format!(
                "C{:.1} {:.1} {:.1} {:.1} {:.1} {:.1}",
                a.x, a.y, b.x, b.y, end.x, end.y
            );
        }
        Shape::Path { data, width, class }
    }
}
