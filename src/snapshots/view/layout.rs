//! Where processes and their channels go: the processes on a ring, and each channel on an arc of
//! its own.

use std::f64::consts::PI;

use crate::protocol::scene::point;
use crate::protocol::{ChannelId, Point};
use crate::snapshots::System;

pub const CARD_WIDTH: f64 = 136.0;
pub const CARD_HEIGHT: f64 = 84.0;
const WIDTH: f64 = 800.0;
const HEIGHT: f64 = 400.0;
/// Each process past this many makes the picture larger, by this share.
const ROOMY: f64 = 6.0;
const GROWTH: f64 = 0.1;
/// How far a channel from a process to itself reaches out of its card.
const LOOP_REACH: f64 = 64.0;
const SEGMENTS: u32 = 48;

pub struct RingLayout {
    pub width: f64,
    pub height: f64,
    /// The middle of each process's card.
    pub centres: Vec<Point>,
    pub arcs: Vec<Arc>,
}

/// A line from under one card to under another.
pub struct Arc {
    pub points: Vec<Point>,
    /// Those of them that no card hides, each with its distance from the first.
    open: Vec<(f64, Point)>,
}

/// A rectangle, by its middle.
#[derive(Clone, Copy)]
pub struct Area {
    pub centre: Point,
    pub width: f64,
    pub height: f64,
}

impl Area {
    pub fn card(centre: Point) -> Area {
        Area {
            centre,
            width: CARD_WIDTH,
            height: CARD_HEIGHT,
        }
    }

    pub fn square(centre: Point, side: f64) -> Area {
        Area {
            centre,
            width: side,
            height: side,
        }
    }

    pub fn meets(&self, other: &Area) -> bool {
        (self.centre.x - other.centre.x).abs() * 2.0 < self.width + other.width
            && (self.centre.y - other.centre.y).abs() * 2.0 < self.height + other.height
    }
}

fn distance(from: Point, to: Point) -> f64 {
    libm::hypot(to.x - from.x, to.y - from.y)
}

/// One unit to the left of the way from `from` to `to`.
fn leftward(from: Point, to: Point) -> Point {
    let length = distance(from, to).max(0.01);
    point((to.y - from.y) / length, (from.x - to.x) / length)
}

impl RingLayout {
    pub fn new(system: &System) -> RingLayout {
        let count = system.processes.len() as f64;
        let loops = if system
            .channels
            .iter()
            .any(|channel| channel.from == channel.to)
        {
            LOOP_REACH
        } else {
            0.0
        };
        let scale = 1.0 + GROWTH * (count - ROOMY).max(0.0);
        let (width, height) = (WIDTH * scale, HEIGHT * scale + 2.0 * loops);
        // The first two lie side by side at the top, and the ring is stretched to fill the picture.
        let angle = |position: usize| PI * ((2.0 * position as f64 - 1.0) / count - 0.5);
        let stretched = |wave: fn(f64) -> f64, length: f64, margin: f64| -> Vec<f64> {
            let all: Vec<f64> = (0..system.processes.len())
                .map(|position| wave(angle(position)))
                .collect();
            let (least, most) = all.iter().fold((1.0, -1.0), |(least, most), it| {
                (it.min(least), it.max(most))
            });
            let share = |value: f64| {
                if most - least < 0.01 {
                    0.5
                } else {
                    (value - least) / (most - least)
                }
            };
            all.into_iter()
                .map(|value| margin + (length - 2.0 * margin) * share(value))
                .collect()
        };
        let xs = stretched(libm::cos, width, CARD_WIDTH / 2.0 + 40.0);
        let ys = stretched(libm::sin, height, CARD_HEIGHT / 2.0 + 30.0 + loops);
        let centres = xs.into_iter().zip(ys).map(|(x, y)| point(x, y)).collect();
        let mut layout = RingLayout {
            width,
            height,
            centres,
            arcs: Vec::new(),
        };
        layout.arcs = system
            .channel_ids()
            .map(|channel| layout.arc(system, channel))
            .collect();
        layout
    }

    fn arc(&self, system: &System, id: ChannelId) -> Arc {
        let ends = |id: ChannelId| {
            (
                system[id].from.min(system[id].to),
                system[id].from.max(system[id].to),
            )
        };
        let siblings = || {
            system
                .channel_ids()
                .filter(|&other| ends(other) == ends(id))
        };
        let (rank, count) = (
            siblings().filter(|&other| other < id).count() as f64,
            siblings().count() as f64,
        );
        let [from, to] = [system[id].from, system[id].to].map(|process| self.centres[process.0]);
        let controls = if system[id].from == system[id].to {
            let out = (CARD_HEIGHT / 2.0 + LOOP_REACH * (1.0 - rank / count / 2.0)) * 4.0 / 3.0;
            let out = if from.y > self.height / 2.0 {
                out
            } else {
                -out
            };
            [
                from.plus(-30.0, 0.0),
                from.plus(-90.0, out),
                from.plus(90.0, out),
                from.plus(30.0, 0.0),
            ]
        } else {
            // Channels between the same two processes fan out from the straight line, whichever way
            // they go.
            let side = leftward(self.centres[ends(id).0.0], self.centres[ends(id).1.0]);
            let fan = ((count - 1.0) / 2.0 - rank) * (3.0 / count).min(1.0);
            let bow = if self.centres.len() == 2 { 190.0 } else { 40.0 };
            [(0.0, 26.0), (0.3, bow), (0.7, bow), (1.0, 26.0)].map(|(share, aside)| {
                from.plus(
                    (to.x - from.x) * share + side.x * fan * aside,
                    (to.y - from.y) * share + side.y * fan * aside,
                )
            })
        };
        Arc::through(controls, [from, to].map(Area::card))
    }
}

impl Arc {
    /// A cubic Bézier curve.
    fn through(controls: [Point; 4], cards: [Area; 2]) -> Arc {
        let at = |step: u32| {
            let (t, s) = (
                f64::from(step) / f64::from(SEGMENTS),
                f64::from(SEGMENTS - step) / f64::from(SEGMENTS),
            );
            let weighted =
                controls
                    .iter()
                    .zip([s * s * s, 3.0 * s * s * t, 3.0 * s * t * t, t * t * t]);
            weighted.fold(Point::default(), |sum, (control, weight)| {
                sum.plus(control.x * weight, control.y * weight)
            })
        };
        let points: Vec<Point> = (0..=SEGMENTS).map(at).collect();
        let mut open: Vec<(f64, Point)> = Vec::new();
        for &next in points
            .iter()
            .filter(|&&at| !cards.iter().any(|card| card.meets(&Area::square(at, 4.0))))
        {
            open.push((
                open.last()
                    .map_or(0.0, |&(passed, last)| passed + distance(last, next)),
                next,
            ));
        }
        assert!(
            open.len() >= 2,
            "the ring leaves room between any two cards"
        );
        Arc { points, open }
    }

    pub fn length(&self) -> f64 {
        self.open[self.open.len() - 1].0
    }

    /// One unit to the left of the way that it goes there.
    pub fn leftward(&self, along: f64) -> Point {
        leftward(self.at(along - 4.0), self.at(along + 4.0))
    }

    pub fn at(&self, along: f64) -> Point {
        let after = self
            .open
            .partition_point(|(passed, _)| *passed < along)
            .clamp(1, self.open.len() - 1);
        let ((start, a), (end, b)) = (self.open[after - 1], self.open[after]);
        let share = (along - start) / (end - start);
        a.plus((b.x - a.x) * share, (b.y - a.y) * share)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::limits;

    #[test]
    fn no_cards_meet_and_every_channel_can_be_seen() {
        for count in 1..=limits::PROCESSES.most {
            for (skip, copies) in (0..count).flat_map(|skip| [(skip, 1), (skip, 2), (skip, 12)]) {
                let processes = (0..count).map(|n| format!("process p{n}\n"));
                let channels = (0..count * copies)
                    .map(|n| format!("channel c{n}: p{} -> p{}\n", n % count, (n + skip) % count));
                let layout = RingLayout::new(
                    &System::parse(&processes.chain(channels).collect::<String>()).unwrap(),
                );
                for (position, &centre) in layout.centres.iter().enumerate() {
                    assert!(
                        !layout.centres[..position]
                            .iter()
                            .any(|&other| Area::card(other).meets(&Area::card(centre)))
                    );
                }
                assert!(
                    layout.arcs.iter().all(|arc| arc.length() > 20.0),
                    "{count} processes, {skip} apart"
                );
            }
        }
    }
}
