//! A graph as it grows: vertices on a line, the edges that have come as arcs above, and what is
//! kept below.

use super::Sight;
use crate::base::error::comma_list;
use crate::base::sorting::{Sorting, distinct};
use crate::base::units::counted;
use crate::data::{Row, Value};
use crate::engine::marks::KEY_COLOURS;
use crate::engine::sheet::{HEIGHT, LEFT, LINE, RIGHT, Sheet, WIDTH};
use crate::flink::operators::event::OperatorEvent;
use crate::flink::state::StateEntries;
use crate::labs::operator_event::EdgeOutcome;
use crate::labs::{LabOperator, LabOperatorEvent, graphs};
use crate::plan::dataflow::GraphAlgorithm;
use crate::protocol::scene::{group, layer, point, rect};
use crate::protocol::{Anchor, Font, Point, Shape, VertexId};

const VERTICES_MAX: usize = 28;
const EDGES_MAX: usize = 120;
const AXIS: f64 = 116.0;

/// Above the line, or with a negative `rise` below it.
fn arc(from: f64, to: f64, rise: f64, width: f64, class: &'static str) -> Shape {
    let peak = AXIS - rise * (0.35 + (to - from).abs() / (RIGHT - LEFT)).min(1.0);
    Shape::Path {
        data: format!("M{from:.1} {AXIS}C{from:.1} {peak:.1} {to:.1} {peak:.1} {to:.1} {AXIS}"),
        width,
        class,
    }
}

fn edge(remark: &OperatorEvent) -> Option<(&[Value; 2], &EdgeOutcome)> {
    if let OperatorEvent::Extension(LabOperatorEvent::Edge { ends, outcome }) = remark {
        Some((ends, outcome))
    } else {
        None
    }
}

pub(super) fn draw(sight: Sight<'_>, sheet: &mut Sheet) -> Option<()> {
    let job = &sight.job.blueprint;
    let logic = |vertex: VertexId| match job.graph.lab_operators.get(&vertex) {
        Some(LabOperator::GraphSummary(summary)) => Some(summary),
        _ => None,
    };
    // The merging task is the vertex straight after its partitions.
    let merger = VertexId(sight.vertex.0 + usize::from(logic(sight.vertex)?.is_partition));
    let first = Some(VertexId(merger.0 - 1))
        .filter(|it| logic(*it).is_some_and(|it| it.is_partition))
        .unwrap_or(merger);
    let [first, merger] = [first, merger].map(|vertex| Sight {
        vertex,
        chosen: None,
        ..sight
    });
    let (algorithm, name) = (logic(first.vertex)?.algorithm, |vertex: &Value| {
        job.graph_vertex(merger.vertex, vertex)
    });

    let mut edges: Vec<(&[Value; 2], &EdgeOutcome)> = first
        .remarks()
        .filter_map(|(.., remark)| edge(remark))
        .collect();
    let (latest, seen) = (edges.first().copied(), edges.len());
    edges.reverse();
    let mut vertices: Vec<&Value> = Vec::new();
    for end in edges.iter().take(EDGES_MAX).flat_map(|(ends, _)| *ends) {
        vertices.extend((vertices.len() < VERTICES_MAX && !vertices.contains(&end)).then_some(end));
    }
    vertices.order();
    let pitch = ((RIGHT - LEFT) / vertices.len() as f64).min(84.0);
    let x = |vertex: &Value| {
        Some(
            WIDTH / 2.0
                + pitch
                    * (vertices.binary_search(&vertex).ok()? as f64
                        - (vertices.len() - 1) as f64 / 2.0),
        )
    };
    let above = |a: &Value, b: &Value, width: f64, class: &'static str| {
        Some(arc(x(a)?, x(b)?, 120.0, width, class))
    };

    let held = |pairs: fn(&StateEntries) -> Vec<Row>| {
        merger
            .states()
            .flat_map(|(_, state)| state.namespaces())
            .flat_map(move |(_, maps)| pairs(&maps))
            .collect::<Vec<Row>>()
    };
    let labels = held(|state| graphs::labels(state).map(Row::from).collect());
    let kept = held(|state| graphs::kept_edges(state).map(Row::from).collect());
    let is_spanner = matches!(algorithm, GraphAlgorithm::Spanner { .. });
    let dropped_later: Vec<_> = merger
        .remarks()
        .filter_map(|(.., remark)| edge(remark))
        .filter(|(_, it)| matches!(it, EdgeOutcome::Excused(path) if path.len() > 2))
        .collect();
    let drawn = |&([a, b], outcome): &(&[Value; 2], &EdgeOutcome)| match outcome {
        _ if dropped_later
            .iter()
            .any(|(ends, _)| ends[0] == *a && ends[1] == *b) =>
        {
            above(a, b, 1.5, "arc dropped")
        }
        EdgeOutcome::Excused(_) => above(a, b, 1.5, "arc dropped"),
        _ => above(
            a,
            b,
            if is_spanner { 2.5 } else { 1.5 },
            if is_spanner { "arc kept" } else { "arc" },
        ),
    };
    sheet.add(layer(edges.iter().take(EDGES_MAX).filter_map(drawn)));
    let excuse = sight
        .all_remarks()
        .filter(|(_, task, _)| [first.vertex, merger.vertex].contains(&task.vertex))
        .find_map(|(.., remark)| edge(remark));
    let path = if let Some((_, EdgeOutcome::Excused(path))) = excuse {
        &path[..]
    } else {
        &[]
    };
    sheet.add(layer(
        path.windows(2)
            .filter_map(|hop| above(&hop[0], &hop[1], 8.0, "reach")),
    ));
    sheet.add(layer(
        latest
            .filter(|_| !is_spanner)
            .and_then(|([a, b], _)| above(a, b, 8.0, "reach")),
    ));

    let in_use = distinct(labels.iter().map(|row| &row[1]));
    let colour =
        |label: &Value| KEY_COLOURS[in_use.iter().take_while(|other| **other != label).count() % 5];
    let pointer = |row: &Row| {
        Some(group(
            Point::default(),
            colour(&row[1]),
            vec![arc(x(&row[0])?, x(&row[1])?, -70.0, 2.0, "arc pointer")],
        ))
    };
    sheet.add(layer(
        labels
            .iter()
            .filter(|row| row[0] != row[1])
            .filter_map(pointer),
    ));
    let node = |vertex: &&Value| {
        let label = labels
            .binary_search_by(|row| row[0].cmp(vertex))
            .ok()
            .map(|at| &labels[at][1]);
        let is_filled = label.is_some() || is_spanner;
        let text = Font::SmallStrong.at(
            point(0.0, 4.0),
            Anchor::Middle,
            if is_filled { "on-fill" } else { "on-hollow" },
            Font::SmallStrong.fit(&name(vertex), 24.0),
        );
        let disc = rect(
            point(-13.0, -13.0),
            26.0,
            26.0,
            13.0,
            if is_filled { "disc" } else { "disc hollow" },
        );
        Some(group(
            point(x(vertex)?, AXIS),
            label.map_or(KEY_COLOURS[5], colour),
            vec![disc, text],
        ))
    };
    sheet.add(layer(vertices.iter().filter_map(node)));

    let round = merger.remarks().find_map(|(.., it)| {
        if let OperatorEvent::Extension(LabOperatorEvent::Round { round, .. }) = it {
            Some(format!(", after round {round}"))
        } else {
            None
        }
    });
    let summary = match algorithm {
        GraphAlgorithm::Spanner { .. } => {
            format!(
                "{} kept. A dashed one was dropped.",
                counted(kept.len() as u64, "edge")
            )
        }
        _ => {
            let roots = labels.iter().filter(|row| row[0] == row[1]).count();
            format!(
                "{} in use{}. Below the line, each vertex points at its own.",
                counted(roots as u64, "label"),
                round.unwrap_or_default()
            )
        }
    };
    let cut = if vertices.len() == VERTICES_MAX {
        format!(" The first {VERTICES_MAX} vertices are drawn.")
    } else {
        String::new()
    };
    sheet.small(
        point(LEFT, 16.0),
        RIGHT - LEFT,
        "muted",
        &format!(
            "{} so far, and {summary}{cut}",
            counted(seen as u64, "edge")
        ),
    );
    let mut locals: Vec<_> = first
        .states()
        .filter(|_| first.vertex != merger.vertex)
        .flat_map(|(_, state)| state.namespaces().take(3))
        .collect();
    locals.order_by_key(|(scope, _)| scope.key().values().to_vec());
    for (line, (scope, maps)) in (0..).zip(locals.iter().take(3)) {
        let pairs: Vec<_> = if is_spanner {
            graphs::kept_edges(maps).take(24).collect()
        } else {
            graphs::labels(maps).take(24).collect()
        };
        let pairs = comma_list(pairs.iter().map(|row| {
            format!(
                "{}{}{}",
                name(&row[0]),
                if is_spanner { "–" } else { " → " },
                name(&row[1])
            )
        }));
        let words = format!(
            "Partition {} has yet to hand over {pairs}",
            job.key(first.vertex, scope.key().values())
        );
        sheet.small(
            point(LEFT, HEIGHT - 48.0 + LINE * f64::from(line)),
            RIGHT - LEFT,
            "decision toned",
            &words,
        );
    }
    Some(())
}
