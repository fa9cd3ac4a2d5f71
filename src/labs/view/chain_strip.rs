//! A strip below the dataflow, which opens up the task with the most chained operators.
//!
//! Chained operators have no cards of their own, yet they are what reordering and shedding change.
//! Here each is a pill, in the order in which they now run, with its cost or the share that it
//! drops.

use crate::base::units::{cost, percent};
use crate::engine::marks;
use crate::flink::graph::{ChainedOperator, OperatorId};
use crate::flink::operators::StatelessOperator;
use crate::flink::runtime::Job;
use crate::flink::view::dataflow::strips::{INDENT, PAD, RADIUS, STRIP_HEIGHT};
use crate::labs::Labs;
use crate::protocol::scene::{layer, point, rect};
use crate::protocol::{Font, Point, Shape, VertexId};

const PILL_GAP: f64 = 4.0;
const BRANCH_GAP: f64 = 18.0;

/// The chains that a vertex runs, in their present order: its own, and then that of each edge out.
pub(super) fn chains_of(job: &Job, vertex: VertexId) -> impl Iterator<Item = &[ChainedOperator]> {
    let graph = &job.plan().graph;
    let of_edges = graph
        .edges_from(vertex)
        .map(|(edge, _)| graph.operator_of_edge(edge));
    let starts = std::iter::once(graph.operator_of_head(vertex)).chain(of_edges);
    starts.map(|start| &job.environment().chains()[start.0][..])
}

/// `None` if no task has more than one operator to show.
pub(super) fn draw(job: &Job, labs: &Labs, width: f64) -> Option<Shape> {
    let graph = &job.plan().graph;
    let length = |vertex: VertexId| {
        chains_of(job, vertex)
            .flatten()
            .filter(|chained| is_shown(chained))
            .count()
    };
    let vertex = graph.ids().max_by_key(|&vertex| length(vertex))?;
    if length(vertex) <= 1 {
        return None;
    }

    let mut pills = Vec::new();
    let mut x = INDENT;
    for chain in chains_of(job, vertex) {
        for chained in chain.iter().filter(|chained| is_shown(chained)) {
            let id = chained.id?;
            let (pill, pill_width) = pill(chained, id, labs)?;
            let at = point(x, STRIP_HEIGHT / 2.0);
            x += pill_width + PILL_GAP;
            if x < width {
                // The key lets the page slide a pill to its new place when the chain is reordered.
                let key = Some(format!("link {}", id.0));
                pills.push(Shape::Group {
                    at,
                    class: "",
                    key,
                    subject: None,
                    label: None,
                    shapes: vec![pill],
                });
            }
        }
        x += BRANCH_GAP;
    }

    let ground = rect(Point::default(), width, STRIP_HEIGHT, RADIUS, "card");
    let name = format!("In {}", graph.vertex(vertex).name);
    let title = Font::Strong.within(point(PAD, 28.5), INDENT - PAD - 4.0, "muted", &name);
    Some(layer([ground, title, layer(pills)]))
}

/// An operator that only arranges columns for the next has no name, and is left out.
fn is_shown(chained: &ChainedOperator) -> bool {
    let is_named = chained.name.as_ref().is_some_and(|name| !name.is_empty());
    is_named || matches!(chained.operator, StatelessOperator::ExtensionFilter(_))
}

/// The pill of an operator, and its width.
fn pill(chained: &ChainedOperator, id: OperatorId, labs: &Labs) -> Option<(Shape, f64)> {
    if let StatelessOperator::ExtensionFilter(filter) = chained.operator {
        let share = labs.droppers()[filter.0].share();
        let tone = if share == 0.0 { "quiet" } else { "trouble" };
        return Some(marks::pill(
            Point::default(),
            tone,
            &format!("drop {}", percent(share)),
        ));
    }
    let name = chained.name.as_deref()?;
    let row_cost = cost(labs.meter().profile(id).cost());
    Some(marks::pill(
        Point::default(),
        "decision",
        &format!("{name} · {row_cost}"),
    ))
}
