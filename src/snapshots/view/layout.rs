//! Decides where processes and channels go: the processes on a ring, and each channel on an arc of
//! its own. A ring suits any graph, with or without cycles.

use std::f64::consts::PI;

use crate::engine::curve::{MeasuredPath, distance, weighted_sum};
use crate::protocol::scene::point;
use crate::protocol::{ChannelId, Point, ProcessId};
use crate::snapshots::System;

pub const CARD_WIDTH: f64 = 136.0;
pub const CARD_HEIGHT: f64 = 84.0;
const BASE_WIDTH: f64 = 800.0;
const BASE_HEIGHT: f64 = 400.0;
/// This many processes fit into the base size.
const BASE_PROCESSES: f64 = 6.0;
/// Each further process makes the picture larger by this share.
const GROWTH_PER_PROCESS: f64 = 0.1;
/// How far a channel from a process to itself reaches out of its card.
const LOOP_REACH: f64 = 64.0;
const ARC_SEGMENTS: u32 = 48;

pub struct RingLayout {
    pub width: f64,
    pub height: f64,
    /// The middle of each process's card.
    pub centres: Vec<Point>,
    pub arcs: Vec<ChannelArc>,
}

impl RingLayout {
    pub fn new(system: &System) -> RingLayout {
        let count = system.processes.len() as f64;
        let has_loops = system
            .channels
            .iter()
            .any(|channel| channel.from == channel.to);
        let loop_room = if has_loops { LOOP_REACH } else { 0.0 };
        let scale = 1.0 + GROWTH_PER_PROCESS * (count - BASE_PROCESSES).max(0.0);
        let width = BASE_WIDTH * scale;
        let height = BASE_HEIGHT * scale + 2.0 * loop_room;

        // The first two processes lie side by side at the top.
        let angle = |process: ProcessId| PI * ((2.0 * process.0 as f64 - 1.0) / count - 0.5);
        let cosines = system.process_ids().map(angle).map(libm::cos).collect();
        let sines = system.process_ids().map(angle).map(libm::sin).collect();
        let xs = stretch(cosines, width, CARD_WIDTH / 2.0 + 40.0);
        let ys = stretch(sines, height, CARD_HEIGHT / 2.0 + 30.0 + loop_room);
        let mut layout = RingLayout {
            width,
            height,
            centres: xs.into_iter().zip(ys).map(|(x, y)| point(x, y)).collect(),
            arcs: Vec::new(),
        };
        for channel in system.channel_ids() {
            layout.arcs.push(layout.arc(system, channel));
        }
        layout
    }

    pub fn contains(&self, area: &Area) -> bool {
        let across = area.width / 2.0..self.width - area.width / 2.0;
        let down = area.height / 2.0..self.height - area.height / 2.0;
        across.contains(&area.centre.x) && down.contains(&area.centre.y)
    }

    fn arc(&self, system: &System, id: ChannelId) -> ChannelArc {
        let channel = &system[id];
        let from = self.centres[channel.from.0];
        let to = self.centres[channel.to.0];
        let siblings = Siblings::of(system, id);
        let controls = if channel.from == channel.to {
            self.loop_controls(from, siblings)
        } else {
            // Siblings fan out from the straight line. They agree on which side is which, whichever
            // way each of them goes.
            let side = if channel.from < channel.to {
                leftward(from, to)
            } else {
                leftward(to, from)
            };
            self.bow_controls(from, to, side, siblings)
        };
        ChannelArc::new(controls, &[Area::card(from), Area::card(to)])
    }

    /// The control points of a loop, which points away from the middle of the ring. Each later
    /// sibling is a little smaller.
    fn loop_controls(&self, centre: Point, siblings: Siblings) -> [Point; 4] {
        let size = 1.0 - siblings.rank / siblings.count / 2.0;
        // The curve gets three quarters of the way to its inner control points.
        let mut reach = (CARD_HEIGHT / 2.0 + LOOP_REACH * size) * 4.0 / 3.0;
        if centre.y <= self.height / 2.0 {
            reach = -reach;
        }
        [
            centre.plus(-30.0, 0.0),
            centre.plus(-90.0, reach),
            centre.plus(90.0, reach),
            centre.plus(30.0, 0.0),
        ]
    }

    /// The control points of an arc between two cards, which bows along the unit vector `side`.
    fn bow_controls(&self, from: Point, to: Point, side: Point, siblings: Siblings) -> [Point; 4] {
        let Siblings { rank, count } = siblings;
        let fan = ((count - 1.0) / 2.0 - rank) * (3.0 / count).min(1.0);
        // Two processes have the whole picture to themselves.
        let bow = if self.centres.len() == 2 { 190.0 } else { 40.0 };
        let control = |share: f64, aside: f64| {
            from.plus(
                (to.x - from.x) * share + side.x * fan * aside,
                (to.y - from.y) * share + side.y * fan * aside,
            )
        };
        [
            control(0.0, 26.0),
            control(0.3, bow),
            control(0.7, bow),
            control(1.0, 26.0),
        ]
    }
}

/// Scales coordinates on the unit circle so that they fill `length`, but for a margin at each end.
fn stretch(coordinates: Vec<f64>, length: f64, margin: f64) -> Vec<f64> {
    let least = coordinates.iter().copied().fold(1.0, f64::min);
    let most = coordinates.iter().copied().fold(-1.0, f64::max);
    let range = most - least;
    let place = |coordinate: f64| {
        let share = if range < 0.01 {
            0.5
        } else {
            (coordinate - least) / range
        };
        margin + (length - 2.0 * margin) * share
    };
    coordinates.into_iter().map(place).collect()
}

/// A channel's place among all those between the same two processes, in either direction.
#[derive(Clone, Copy)]
struct Siblings {
    rank: f64,
    count: f64,
}

impl Siblings {
    fn of(system: &System, id: ChannelId) -> Siblings {
        let ends = |id: ChannelId| {
            let channel = &system[id];
            (channel.from.min(channel.to), channel.from.max(channel.to))
        };
        let all = || {
            system
                .channel_ids()
                .filter(|&other| ends(other) == ends(id))
        };
        Siblings {
            rank: all().filter(|&other| other < id).count() as f64,
            count: all().count() as f64,
        }
    }
}

/// A channel's line, which starts under one card and ends under another.
pub struct ChannelArc {
    pub points: Vec<Point>,
    /// The part of the line that no card hides. Distances are measured along this part.
    visible: MeasuredPath,
}

impl ChannelArc {
    /// Samples a cubic Bézier curve. The ring leaves room between any two cards, so some of it is
    /// always visible.
    fn new(controls: [Point; 4], cards: &[Area]) -> ChannelArc {
        let sample = |step: u32| {
            let t = f64::from(step) / f64::from(ARC_SEGMENTS);
            let s = f64::from(ARC_SEGMENTS - step) / f64::from(ARC_SEGMENTS);
            let weights = [s * s * s, 3.0 * s * s * t, 3.0 * s * t * t, t * t * t];
            weighted_sum(controls.into_iter().zip(weights))
        };
        let points: Vec<Point> = (0..=ARC_SEGMENTS).map(sample).collect();
        let mut visible = points.clone();
        visible.retain(|&at| {
            !cards
                .iter()
                .any(|card| card.overlaps(&Area::square(at, 4.0)))
        });
        ChannelArc {
            points,
            visible: MeasuredPath::through(visible),
        }
    }

    pub fn length(&self) -> f64 {
        self.visible.length()
    }

    pub fn at(&self, along: f64) -> Point {
        self.visible.at(along)
    }

    /// The unit vector that points to the left of the line, at this distance along it.
    pub fn leftward(&self, along: f64) -> Point {
        leftward(self.at(along - 4.0), self.at(along + 4.0))
    }
}

/// The unit vector that points to the left of the way from `from` to `to`.
fn leftward(from: Point, to: Point) -> Point {
    let length = distance(from, to).max(0.01);
    point((to.y - from.y) / length, (from.x - to.x) / length)
}

/// A rectangle, placed by its middle.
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

    pub fn overlaps(&self, other: &Area) -> bool {
        (self.centre.x - other.centre.x).abs() * 2.0 < self.width + other.width
            && (self.centre.y - other.centre.y).abs() * 2.0 < self.height + other.height
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::limits;

    /// A system in which each process has `copies` channels to the one `skip` places on.
    fn ring(count: u64, skip: u64, copies: u64) -> System {
        let mut text = String::new();
        for number in 0..count {
            text += &format!("process p{number}\n");
        }
        for number in 0..count * copies {
            let from = number % count;
            let to = (number + skip) % count;
            text += &format!("channel c{number}: p{from} -> p{to}\n");
        }
        System::parse(&text).unwrap()
    }

    fn assert_uncluttered(layout: &RingLayout, case: &str) {
        for (position, &centre) in layout.centres.iter().enumerate() {
            for &earlier in &layout.centres[..position] {
                assert!(!Area::card(earlier).overlaps(&Area::card(centre)), "{case}");
            }
        }
        assert!(layout.arcs.iter().all(|arc| arc.length() > 20.0), "{case}");
    }

    #[test]
    fn no_cards_overlap_and_every_channel_can_be_seen() {
        for count in 1..=limits::PROCESSES.max {
            for skip in 0..count {
                for copies in [1, 2, 12] {
                    let layout = RingLayout::new(&ring(count, skip, copies));
                    assert_uncluttered(&layout, &format!("{count} processes, {skip} apart"));
                }
            }
        }
    }
}
