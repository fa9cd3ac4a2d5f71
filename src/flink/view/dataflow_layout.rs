//! Where a job's cards stand. A vertex with many subtasks is folded into one card.

use std::ops::Range;

use super::{folded_card, task_cards};
use crate::base::sorting::Sorting;
use crate::flink::graph::{EdgeId, Head, JobGraph};
use crate::flink::runtime::Job;
use crate::labs::view::policy::has_policy;
use crate::protocol::scene::point;
use crate::protocol::{Anchor, Font, Point, Shape, VertexId};
use crate::sim::Duration;

pub const MARGIN: f64 = 24.0;
const TITLE_HEIGHT: f64 = 30.0;
const WIDTH_MIN: f64 = 800.0;
const CARDS_HEIGHT_MIN: f64 = 416.0;
/// The same where the picture shares the page with that of a box's inside.
const BOXES_HEIGHT_MIN: f64 = 230.0;
/// Of one vertex. With more, it is folded.
const CARDS_MAX: u32 = 6;

#[derive(Clone, Copy)]
pub struct CardFrame {
    pub at: Point,
    pub width: f64,
    pub height: f64,
}

pub struct TaskCard {
    /// Positions among the deployment's tasks: one, or all of a folded vertex's.
    pub tasks: Range<usize>,
    pub frame: CardFrame,
    pub column: usize,
}

pub struct DataflowLayout {
    /// In the order of their tasks.
    pub cards: Vec<TaskCard>,
    pub titles: Vec<Shape>,
    pub width: f64,
    pub height: f64,
}

/// Puts each vertex as far to the right as it can stand, to the left of all that it feeds.
fn columns(graph: &JobGraph) -> Vec<Vec<VertexId>> {
    let (sink, mut depths) = (graph.vertices.len() - 1, vec![1; graph.vertices.len()]);
    depths[sink] = 0;
    for vertex in graph.ids().collect::<Vec<_>>().into_iter().rev() {
        let fed = graph
            .edges
            .iter()
            .filter(|edge| edge.from == vertex && !edge.is_feedback);
        depths[vertex.0] = fed
            .map(|edge| depths[edge.to.0] + 1)
            .fold(depths[vertex.0], usize::max);
    }
    let mut columns = vec![Vec::new(); depths.iter().max().map_or(0, |deepest| deepest + 1)];
    for vertex in graph
        .edges
        .iter()
        .map(|edge| edge.from)
        .chain([VertexId(sink)])
    {
        let column = &mut columns[depths[vertex.0]];
        column.extend((!column.contains(&vertex)).then_some(vertex));
    }
    columns.reverse();
    columns
}

pub fn layout(job: &Job) -> DataflowLayout {
    let (graph, widths) = (&job.blueprint.graph, &job.deployment.layout);
    let columns = columns(graph);
    let is_folded = |vertex: VertexId| widths.width(vertex) > CARDS_MAX;
    let shown = |vertex: VertexId| {
        if is_folded(vertex) {
            1
        } else {
            widths.width(vertex)
        }
    };
    let crowd = |column: &[VertexId]| column.iter().map(|vertex| shown(*vertex)).sum::<u32>();
    let size = |vertex: VertexId, column: &[VertexId]| {
        if is_folded(vertex) {
            folded_card::SIZE
        } else {
            task_cards::size(&graph.vertex(vertex).head, crowd(column))
        }
    };
    let column_width = |column: &[VertexId]| {
        column
            .iter()
            .map(|vertex| size(*vertex, column).0)
            .fold(0.0, f64::max)
    };
    let cards_height = |column: &[VertexId]| -> f64 {
        column
            .iter()
            .map(|vertex| TITLE_HEIGHT + f64::from(shown(*vertex)) * size(*vertex, column).1)
            .sum()
    };
    let height = columns
        .iter()
        .map(|column| cards_height(column) + 10.0 * f64::from(crowd(column)))
        .fold(
            if job.blueprint.script.boxes.is_empty() && !has_policy(job) {
                CARDS_HEIGHT_MIN
            } else {
                BOXES_HEIGHT_MIN
            },
            f64::max,
        );
    let gap_before = |column: &[VertexId]| {
        if matches!(&graph.vertex(column[0]).head, Head::Sink(sink) if sink.row_time == Duration::ZERO)
        {
            104.0
        } else {
            212.0
        }
    };
    let (cards_width, gaps): (f64, f64) = (
        columns.iter().map(|c| column_width(c)).sum(),
        columns[1..].iter().map(|c| gap_before(c)).sum(),
    );
    let width = WIDTH_MIN.max(cards_width + gaps + 2.0 * MARGIN);
    let stretch = (width - cards_width - 2.0 * MARGIN) / gaps;

    let (mut cards, mut titles, mut x) = (Vec::new(), Vec::new(), MARGIN);
    for (position, column) in columns.iter().enumerate() {
        x += if position == 0 {
            0.0
        } else {
            gap_before(column) * stretch
        };
        let (mut y, spare) = (
            8.0,
            (height - cards_height(column)) / f64::from(crowd(column)),
        );
        for &vertex in column {
            let ((card_width, card_height), all) = (size(vertex, column), widths.width(vertex));
            let title = &graph.vertex(vertex).title;
            // In a column with few cards, a title stays near its own.
            let baseline = y + 18.0 + if spare > 130.0 { spare / 2.0 } else { 0.0 };
            let ahead = columns
                .get(position + 1)
                .map_or(120.0, |next| gap_before(next) * stretch);
            let room = (card_width + ahead
                - if position + 2 == columns.len() {
                    8.0
                } else {
                    92.0
                })
            .min(width - x);
            titles.push(Font::Strong.within(point(x, baseline), room, "muted", title));
            let mut exchanges: Vec<&str> = (0..graph.edges.len())
                .map(EdgeId)
                .filter(|id| graph.edge(*id).to == vertex && !graph.edge(*id).is_feedback)
                .map(|id| widths.exchange(graph, id).name())
                .collect();
            exchanges.dedup();
            if !exchanges.is_empty() && position + 1 < columns.len() {
                titles.push(Font::Small.at(
                    point(x - 10.0, baseline),
                    Anchor::End,
                    "muted",
                    Font::Small.fit(&format!("{} →", exchanges[exchanges.len() - 1]), 80.0),
                ));
            }
            y += TITLE_HEIGHT;
            let first = job
                .deployment
                .tasks
                .partition_point(|task| task.subtask.vertex < vertex);
            let tasks_on_card = (all / shown(vertex)) as usize;
            for first in (first..first + all as usize).step_by(tasks_on_card) {
                let frame = CardFrame {
                    at: point(x, y + spare / 2.0),
                    width: card_width,
                    height: card_height,
                };
                cards.push(TaskCard {
                    tasks: first..first + tasks_on_card,
                    frame,
                    column: position,
                });
                y += card_height + spare;
            }
        }
        x += column_width(column);
    }
    cards.order_by_key(|card| card.tasks.start);
    DataflowLayout {
        cards,
        titles,
        width,
        height: height + 18.0,
    }
}
