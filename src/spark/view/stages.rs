//! A batch plan cut into stages, laid out left to right, with the shuffles between them as wide as
//! their bytes.

use super::card_stack::Drawn;
use super::stage_cards::{Picture, is_shown};
use super::stage_tree::{self, StageCard};
use crate::engine::curve::Curve;
use crate::protocol::scene::{layer, point, polyline, rect};
use crate::protocol::{Anchor, Font, Point, Scene, Shape};
use crate::sim::Time;
use crate::spark::Execution;
use crate::spark::physical::Read;

const MARGIN: f64 = 24.0;
const WIDTH_MIN: f64 = 800.0;
const HEIGHT_MIN: f64 = 470.0;
const CARD_WIDTH: f64 = 236.0;
const BROADCAST_WIDTH: f64 = 180.0;
const GAP: f64 = 130.0;
/// Before a join, room is kept for the broadcast that it may come to need, so that nothing has to
/// move aside.
const JOIN_GAP: f64 = 280.0;
const STACK_GAP: f64 = 30.0;

pub fn current_plan(execution: &Execution, has_failed: bool, now: Time) -> Scene {
    let roots = stage_tree::current(execution);
    let sizes = roots
        .iter()
        .flat_map(StageCard::all)
        .flat_map(StageCard::partition_sizes);
    let largest_partition = sizes.max().copied().unwrap_or_default();
    draw(
        &roots,
        &Picture {
            execution,
            is_live: true,
            has_failed,
            largest_partition,
        },
        now,
    )
}

pub fn initial_plan(execution: &Execution) -> Scene {
    let picture = Picture {
        execution,
        is_live: false,
        has_failed: false,
        largest_partition: Default::default(),
    };
    draw(&stage_tree::initial(execution), &picture, Time::START)
}

struct Placed<'a> {
    card: &'a StageCard<'a>,
    drawn: Drawn,
    column: usize,
    /// A broadcast of a shuffle stands in the gap after its column.
    in_gap: bool,
    y: f64,
    /// Positions in the list of placed cards.
    inputs: Vec<usize>,
}

fn draw(roots: &[StageCard<'_>], picture: &Picture<'_>, now: Time) -> Scene {
    let mut placed = Vec::new();
    for root in roots {
        // Each query starts below the subqueries before it.
        let top = placed
            .iter()
            .map(|card: &Placed<'_>| card.y + card.drawn.height + STACK_GAP)
            .fold(0.0, f64::max);
        place(root, None, picture, top, &mut placed);
    }

    let columns = placed.iter().map(|card| card.column).max().unwrap_or(0) + 1;
    let gap_after = |column: usize| {
        let joins = |card: &Placed<'_>| card.column == column + 1 && card.card.inputs.len() > 1;
        if placed
            .iter()
            .any(|card| joins(card) || (card.in_gap && card.column == column))
        {
            JOIN_GAP
        } else {
            GAP
        }
    };
    let offset = |column: usize| -> f64 {
        (0..column)
            .map(|before| CARD_WIDTH + gap_after(before))
            .sum()
    };
    let (used_width, used_height) = (
        offset(columns - 1) + CARD_WIDTH,
        placed
            .iter()
            .map(|card| card.y + card.drawn.height)
            .fold(0.0, f64::max),
    );
    let (width, height) = (
        WIDTH_MIN.max(used_width + 2.0 * MARGIN),
        HEIGHT_MIN.max(used_height + MARGIN),
    );
    let corner = |card: &Placed<'_>| {
        let into_gap = if card.in_gap {
            CARD_WIDTH + (JOIN_GAP - BROADCAST_WIDTH) / 2.0
        } else {
            0.0
        };
        point(
            (width - used_width) / 2.0 + offset(card.column) + into_gap,
            MARGIN / 2.0 + card.y,
        )
    };

    let mut edges = Vec::new();
    for reader in &placed {
        for (position, writer) in reader
            .inputs
            .iter()
            .map(|&input| &placed[input])
            .enumerate()
        {
            let is_stacked = writer.column == reader.column && !reader.in_gap;
            let pitch = 40.0 / reader.inputs.len() as f64;
            let spread = (position as f64 - (reader.inputs.len() - 1) as f64 / 2.0) * pitch;
            let ends = match is_stacked {
                true => [
                    corner(writer).plus(CARD_WIDTH / 2.0, writer.drawn.height),
                    corner(reader).plus(CARD_WIDTH / 2.0, 0.0),
                ],
                false => [
                    corner(writer).plus(writer.drawn.width, writer.drawn.exit_y),
                    corner(reader).plus(0.0, reader.drawn.entry_y + spread),
                ],
            };
            let is_flowing = reader.card.is_running() && !picture.has_failed;
            edges.push(edge(
                writer.card,
                ends,
                is_stacked,
                is_flowing.then_some(now),
            ));
        }
    }
    let cards = placed.iter().map(|card| card.drawn.at(corner(card)));
    let shapes = vec![layer(edges), layer(cards)];
    Scene {
        width,
        height,
        description: "The query's stages, and the shuffles between them",
        shapes,
    }
}

/// Places a card after its inputs and no higher than `top`, and gives its position in `placed`.
fn place<'a>(
    card: &'a StageCard<'a>,
    reader: Option<&StageCard<'_>>,
    picture: &Picture<'_>,
    top: f64,
    placed: &mut Vec<Placed<'a>>,
) -> usize {
    let in_gap = card.is_broadcast()
        && card
            .nodes()
            .all(|(_, node)| node.is_exchange() || !is_shown(node))
        && card.inputs.len() == 1;
    // A shuffle that is only broadcast was still written for the join beyond.
    let next = if in_gap { reader } else { Some(card) };
    let inputs: Vec<usize> = card
        .inputs
        .iter()
        .map(|input| place(input, next, picture, top, placed))
        .collect();
    let is_later_input = reader.is_some_and(|reader| !std::ptr::eq(&reader.inputs[0], card));
    let mut drawn = card.draw(
        picture,
        reader,
        if in_gap { BROADCAST_WIDTH } else { CARD_WIDTH },
    );
    drawn.distinguish_from(placed.iter().map(|other| &other.drawn));
    let free_from = |column: usize| {
        let above = placed
            .iter()
            .filter(|other| other.column == column && other.in_gap == in_gap);
        above
            .map(|other| other.y + other.drawn.height + 14.0)
            .fold(0.0, f64::max)
    };
    let room = placed
        .iter()
        .map(|other| other.y + other.drawn.height)
        .fold(HEIGHT_MIN, f64::max);
    let (column, y) = match inputs
        .iter()
        .map(|&input| &placed[input])
        .collect::<Vec<_>>()[..]
    {
        [] => (0, top),
        [only] if in_gap => (
            only.column,
            only.y
                + if is_later_input {
                    only.drawn.exit_y - drawn.entry_y
                } else {
                    0.0
                },
        ),
        // A chain of stages turns downwards where there is room, rather than making everything
        // smaller.
        [only]
            if only.column > 0 && only.y + only.drawn.height + drawn.height < room + STACK_GAP =>
        {
            (only.column, only.y + only.drawn.height + STACK_GAP)
        }
        ref several => (
            several
                .iter()
                .map(|input| input.column + 1)
                .max()
                .unwrap_or(0),
            several.iter().map(|input| input.y).fold(f64::MAX, f64::min),
        ),
    };
    let y = y.max(free_from(column));
    placed.push(Placed {
        card,
        drawn,
        column,
        in_gap,
        y,
        inputs,
    });
    placed.len() - 1
}

/// `flowing_at` is the time, if the edge is being read.
fn edge(
    writer: &StageCard<'_>,
    [from, to]: [Point; 2],
    is_stacked: bool,
    flowing_at: Option<Time>,
) -> Shape {
    let bytes = writer.stage.map_or(0, |stage| stage.stats.data_size.0);
    let (width, class) = match (writer.is_broadcast(), bytes) {
        (true, _) => (2.5, "shuffle broadcast"),
        (false, 0) => (2.0, "shuffle planned"),
        // By the fourth root, so that a kilobyte and a gigabyte can share a picture.
        (false, _) => (
            ((bytes as f64).sqrt().sqrt() * 0.55).clamp(3.0, 30.0),
            "shuffle",
        ),
    };
    let curve = Curve::new(from, to);
    let mut shapes = vec![if is_stacked {
        polyline([from, to], width, class)
    } else {
        curve.shape(width, class)
    }];
    if let Some(now) = flowing_at
        && !writer.is_broadcast()
        && !is_stacked
    {
        const PITCH: f64 = 26.0;
        let first = (now.seconds() * 900.0) % PITCH;
        let specks = (0..)
            .map(|speck| first + PITCH * f64::from(speck))
            .take_while(|distance| *distance < curve.length());
        shapes.extend(
            specks
                .map(|distance| rect(curve.at(distance).plus(-2.0, -2.0), 4.0, 4.0, 2.0, "speck")),
        );
    }
    if writer
        .reads
        .is_some_and(|reads| reads.iter().any(Read::is_local))
        && to.x - from.x >= JOIN_GAP
    {
        let above = point(
            f64::midpoint(from.x, to.x),
            from.y.min(to.y) - width / 2.0 - 10.0,
        );
        shapes.push(Font::Small.at(
            above,
            Anchor::Middle,
            "muted halo",
            "read locally, not over the network",
        ));
    }
    layer(shapes)
}
