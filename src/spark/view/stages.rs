//! The main picture of a batch run: a card for each stage, laid out from left to right, and an edge
//! for each exchange between them.
//!
//! A shuffle's edge grows wider with its bytes, and specks move along it while it is being read.

use super::context::PictureContext;
use super::stage_layout::{CARD_WIDTH, JOIN_GAP, StageLayout};
use super::stage_tree::{self, StageCard};
use crate::base::units::Bytes;
use crate::engine::curve::Curve;
use crate::protocol::scene::{layer, point, polyline, rect};
use crate::protocol::{Anchor, Font, Point, Scene, Shape};
use crate::sim::Time;
use crate::spark::execution::Execution;

/// The height over which the edges that enter one card are spread.
const ENTRY_SPREAD: f64 = 40.0;
const SPECK_SIZE: f64 = 4.0;
const SPECK_PITCH: f64 = 26.0;
/// How far a speck moves in a simulated second.
const SPECK_SPEED: f64 = 900.0;

/// The stages as they stand `now`.
pub fn current_plan(execution: &Execution, has_failed: bool, now: Time) -> Scene {
    let roots = stage_tree::current(execution);
    let cards = roots.iter().flat_map(StageCard::with_all_inputs);
    let largest_partition = cards.map(StageCard::largest_partition).max();
    let context = PictureContext {
        execution,
        is_live: true,
        has_failed,
        largest_partition: largest_partition.unwrap_or_default(),
    };
    draw(&roots, &context, now)
}

/// The stages as they were planned before anything ran.
pub fn initial_plan(execution: &Execution) -> Scene {
    let context = PictureContext {
        execution,
        is_live: false,
        has_failed: false,
        largest_partition: Bytes(0),
    };
    draw(&stage_tree::initial(execution), &context, Time::START)
}

fn draw(roots: &[StageCard<'_>], context: &PictureContext<'_>, now: Time) -> Scene {
    let layout = StageLayout::new(roots, context);
    let corners = layout.corners();

    let mut edges = Vec::new();
    for (reader, reader_corner) in layout.cards.iter().zip(&corners) {
        let is_reading = reader.card.is_running() && !context.has_failed;
        for (number, &input) in reader.inputs.iter().enumerate() {
            let writer = &layout.cards[input];
            let writer_corner = corners[input];
            let is_stacked = writer.column == reader.column && !reader.is_in_gap;
            let edge = if is_stacked {
                let from = writer_corner.plus(CARD_WIDTH / 2.0, writer.drawn.height);
                let to = reader_corner.plus(CARD_WIDTH / 2.0, 0.0);
                downward_edge(writer.card, from, to)
            } else {
                let entry_y = reader.drawn.entry_y + entry_offset(number, reader.inputs.len());
                let from = writer_corner.plus(writer.drawn.width, writer.drawn.exit_y);
                let to = reader_corner.plus(0.0, entry_y);
                curved_edge(writer.card, from, to, is_reading.then_some(now))
            };
            edges.push(edge);
        }
    }

    let cards = layout
        .cards
        .iter()
        .zip(corners)
        .map(|(card, corner)| card.drawn.at(corner));
    Scene {
        width: layout.width(),
        height: layout.height(),
        description: "The query's stages, and the shuffles between them",
        shapes: vec![layer(edges), layer(cards)],
    }
}

/// How far below a card's entry the edge with this `number`, of this many `edges`, comes in.
fn entry_offset(number: usize, edges: usize) -> f64 {
    let pitch = ENTRY_SPREAD / edges as f64;
    (number as f64 - (edges - 1) as f64 / 2.0) * pitch
}

/// How the edge that leaves a card is drawn.
struct ExchangeStroke {
    width: f64,
    class: &'static str,
}

impl ExchangeStroke {
    fn of(writer: &StageCard<'_>) -> ExchangeStroke {
        let bytes = writer.stage.map_or(0, |stage| stage.stats.data_size.0);
        if writer.is_broadcast() {
            return ExchangeStroke {
                width: 2.5,
                class: "shuffle broadcast",
            };
        }
        if bytes == 0 {
            return ExchangeStroke {
                width: 2.0,
                class: "shuffle planned",
            };
        }
        // The width goes by the fourth root, so that a kilobyte and a gigabyte can share a picture.
        let fourth_root = (bytes as f64).sqrt().sqrt();
        ExchangeStroke {
            width: (fourth_root * 0.55).clamp(3.0, 30.0),
            class: "shuffle",
        }
    }
}

/// The edge to a card that stands right below its `writer`.
fn downward_edge(writer: &StageCard<'_>, from: Point, to: Point) -> Shape {
    let stroke = ExchangeStroke::of(writer);
    layer([polyline([from, to], stroke.width, stroke.class)])
}

/// The edge to a card further right. `read_at` is the time, if the edge is being read.
fn curved_edge(writer: &StageCard<'_>, from: Point, to: Point, read_at: Option<Time>) -> Shape {
    let stroke = ExchangeStroke::of(writer);
    let curve = Curve::new(from, to);
    let mut shapes = vec![curve.shape(stroke.width, stroke.class)];
    if let Some(now) = read_at
        && !writer.is_broadcast()
    {
        shapes.extend(specks(&curve, now));
    }
    let has_room_for_label = to.x - from.x >= JOIN_GAP;
    if writer.is_read_locally() && has_room_for_label {
        let above = point(
            f64::midpoint(from.x, to.x),
            from.y.min(to.y) - stroke.width / 2.0 - 10.0,
        );
        let words = "read locally, not over the network";
        shapes.push(Font::Small.at(above, Anchor::Middle, "muted halo", words));
    }
    layer(shapes)
}

/// Evenly spaced dots, which move along `curve` as time passes.
fn specks(curve: &Curve, now: Time) -> impl Iterator<Item = Shape> {
    const RADIUS: f64 = SPECK_SIZE / 2.0;
    let first = (now.seconds() * SPECK_SPEED) % SPECK_PITCH;
    (0..)
        .map(move |speck| first + SPECK_PITCH * f64::from(speck))
        .take_while(|distance| *distance < curve.length())
        .map(|distance| {
            let corner = curve.at(distance).plus(-RADIUS, -RADIUS);
            rect(corner, SPECK_SIZE, SPECK_SIZE, RADIUS, "speck")
        })
}
