//! A graph as it grows, beside the summary that is kept of it.
//!
//! The vertices stand on a line, and each edge that has come is an arc above it. For connected
//! components, each vertex has the colour of its label, and an arc below the line points to that
//! label. For a spanner, the edges that were dropped are dashed.
//!
//! A summary may be built in two steps: partitions sum up their share of the edges, and now and
//! then hand their summaries to one *merger*. The edges are then drawn from the log of the first
//! step, and the summary from the state of the second.

use super::focus::{LoggedEvent, OperatorFocus};
use crate::base::error::comma_list;
use crate::base::sorting::{Sorting, distinct};
use crate::base::units::counted;
use crate::data::Value;
use crate::engine::marks::KEY_COLOURS;
use crate::engine::sheet::{HEIGHT, LEFT, LINE, RIGHT, Sheet, WIDTH};
use crate::flink::state::StateEntries;
use crate::labs::graphs::{self, GraphSummaryOperator};
use crate::labs::operator_event::EdgeOutcome;
use crate::labs::view::names::graph_vertex;
use crate::labs::{LabOperator, LabOperatorEvent};
use crate::plan::dataflow::GraphAlgorithm;
use crate::protocol::scene::{group, layer, point, rect};
use crate::protocol::{Anchor, Font, Point, Shape, VertexId};

const VERTICES_MAX: usize = 28;
const EDGES_MAX: usize = 120;
const PARTITIONS_MAX: usize = 3;
/// How much of a partition's summary is listed.
const PAIRS_MAX: usize = 24;
/// The height of the line on which the vertices stand.
const AXIS: f64 = 116.0;
/// How far the longest arc of an edge, and of a pointer to a label, is pulled from the line.
const EDGE_RISE: f64 = 120.0;
const POINTER_RISE: f64 = -70.0;
/// The last colour is kept for vertices that have no label.
const LABEL_COLOURS: usize = KEY_COLOURS.len() - 1;

/// An edge, and what an operator did with it.
#[derive(Clone, Copy)]
struct SeenEdge<'a> {
    ends: &'a [Value; 2],
    outcome: &'a EdgeOutcome,
}

struct GraphPicture<'a> {
    /// The operator that the edges come to. It is the merger itself if there are no partitions.
    entry: OperatorFocus<'a>,
    merger: OperatorFocus<'a>,
    is_spanner: bool,
    /// Oldest first.
    edges: Vec<SeenEdge<'a>>,
    /// The vertices that are drawn, in order.
    vertices: Vec<&'a Value>,
    /// The merger's label for each vertex, by vertex. A spanner has none.
    labels: Vec<[Value; 2]>,
    /// The distinct labels among those, in order.
    labels_in_use: Vec<Value>,
    /// How many edges the merger holds.
    kept_edges: usize,
}

pub(super) fn draw(focus: OperatorFocus<'_>) -> Option<Sheet> {
    let picture = GraphPicture::new(focus)?;
    let mut sheet = Sheet::default();
    sheet.add(picture.edge_arcs());
    sheet.add(picture.latest_detour());
    sheet.add(picture.latest_edge());
    sheet.add(picture.label_pointers());
    sheet.add(layer(
        picture
            .vertices
            .iter()
            .filter_map(|vertex| picture.disc(vertex)),
    ));
    sheet.small(point(LEFT, 16.0), RIGHT - LEFT, "muted", &picture.caption());
    for (line, sentence) in (0..).zip(picture.unmerged_summaries()) {
        let at = point(LEFT, HEIGHT - 48.0 + LINE * f64::from(line));
        sheet.small(at, RIGHT - LEFT, "decision toned", &sentence);
    }
    Some(sheet)
}

/// Reading the job.
impl<'a> GraphPicture<'a> {
    fn new(focus: OperatorFocus<'a>) -> Option<GraphPicture<'a>> {
        let summary_at = |vertex: VertexId| -> Option<&GraphSummaryOperator> {
            match focus.labs.plan().operator(vertex)? {
                LabOperator::GraphSummary(summary) => Some(summary),
                _ => None,
            }
        };
        let is_partition = |vertex| summary_at(vertex).is_some_and(|summary| summary.is_partition);
        // The planner puts a merger straight after its partitions.
        let merger = VertexId(focus.vertex.0 + usize::from(is_partition(focus.vertex)));
        let before_merger = VertexId(merger.0 - 1);
        let entry = if is_partition(before_merger) {
            before_merger
        } else {
            merger
        };
        let is_spanner = matches!(summary_at(entry)?.algorithm, GraphAlgorithm::Spanner { .. });

        let entry = focus.on_all_of(entry);
        let merger = focus.on_all_of(merger);
        let mut edges: Vec<SeenEdge<'a>> = entry.events().filter_map(seen_edge).collect();
        edges.reverse();
        let vertices = first_vertices(&edges);

        let mut labels = Vec::new();
        let mut kept_edges = 0;
        for (_, entries) in merger.states().flat_map(|state| state.namespaces()) {
            labels.extend(graphs::labels(&entries));
            kept_edges += graphs::kept_edges(&entries).count();
        }
        let labels_in_use = distinct(labels.iter().map(|[_, label]| label.clone()));
        Some(GraphPicture {
            entry,
            merger,
            is_spanner,
            edges,
            vertices,
            labels,
            labels_in_use,
            kept_edges,
        })
    }

    /// The start of a partition's summary: the ends of its kept edges, or its vertices with their
    /// labels.
    fn first_pairs(&self, entries: &StateEntries) -> Vec<[Value; 2]> {
        if self.is_spanner {
            graphs::kept_edges(entries).take(PAIRS_MAX).collect()
        } else {
            graphs::labels(entries).take(PAIRS_MAX).collect()
        }
    }

    fn name(&self, vertex: &Value) -> String {
        graph_vertex(self.merger.plan(), self.merger.vertex, vertex)
    }
}

/// Shapes.
impl GraphPicture<'_> {
    /// `None` for a vertex that is not drawn.
    fn x(&self, vertex: &Value) -> Option<f64> {
        let position = self.vertices.binary_search(&vertex).ok()?;
        let pitch = ((RIGHT - LEFT) / self.vertices.len() as f64).min(84.0);
        let middle = (self.vertices.len() - 1) as f64 / 2.0;
        Some(WIDTH / 2.0 + pitch * (position as f64 - middle))
    }

    /// An arc above the line, or with a negative `rise` below it. A longer arc rises further, so
    /// that arcs nest.
    fn arc(
        &self,
        from: &Value,
        to: &Value,
        rise: f64,
        width: f64,
        class: &'static str,
    ) -> Option<Shape> {
        let from = self.x(from)?;
        let to = self.x(to)?;
        let peak = AXIS - rise * (0.35 + (to - from).abs() / (RIGHT - LEFT)).min(1.0);
        let data =
            format!("M{from:.1} {AXIS}C{from:.1} {peak:.1} {to:.1} {peak:.1} {to:.1} {AXIS}");
        Some(Shape::Path { data, width, class })
    }

    fn highlight(&self, from: &Value, to: &Value) -> Option<Shape> {
        self.arc(from, to, EDGE_RISE, 8.0, "reach")
    }

    fn edge_arcs(&self) -> Shape {
        // The merger may drop an edge that its partition kept. If its excuse is a path of one hop,
        // it has dropped only a second copy of the edge.
        let mut dropped_by_merger = Vec::new();
        for edge in self.merger.events().filter_map(seen_edge) {
            if matches!(edge.outcome, EdgeOutcome::Excused(path) if path.len() > 2) {
                dropped_by_merger.push(edge.ends);
            }
        }

        layer(self.edges.iter().take(EDGES_MAX).filter_map(|edge| {
            let is_dropped = matches!(edge.outcome, EdgeOutcome::Excused(_))
                || dropped_by_merger.contains(&edge.ends);
            let [from, to] = edge.ends;
            if is_dropped {
                self.arc(from, to, EDGE_RISE, 1.5, "arc dropped")
            } else if self.is_spanner {
                self.arc(from, to, EDGE_RISE, 2.5, "arc kept")
            } else {
                self.arc(from, to, EDGE_RISE, 1.5, "arc")
            }
        }))
    }

    /// If the latest edge was dropped, lights the path of kept edges that made it needless.
    fn latest_detour(&self) -> Shape {
        let is_ours = |logged: &LoggedEvent<'_>| {
            self.entry.includes(logged.task) || self.merger.includes(logged.task)
        };
        let latest = self
            .entry
            .events_of_job()
            .filter(is_ours)
            .find_map(seen_edge);
        let Some(SeenEdge {
            outcome: EdgeOutcome::Excused(path),
            ..
        }) = latest
        else {
            return layer([]);
        };
        layer(
            path.windows(2)
                .filter_map(|hop| self.highlight(&hop[0], &hop[1])),
        )
    }

    fn latest_edge(&self) -> Shape {
        match self.edges.last() {
            Some(SeenEdge {
                ends: [from, to], ..
            }) if !self.is_spanner => layer(self.highlight(from, to)),
            _ => layer([]),
        }
    }

    fn label_pointers(&self) -> Shape {
        let pointing = self.labels.iter().filter(|[vertex, label]| vertex != label);
        layer(pointing.filter_map(|[vertex, label]| {
            let arc = self.arc(vertex, label, POINTER_RISE, 2.0, "arc pointer")?;
            Some(group(Point::default(), self.colour_of(label), vec![arc]))
        }))
    }

    /// The labels in use take the colours in turn.
    fn colour_of(&self, label: &Value) -> &'static str {
        let rank = self.labels_in_use.partition_point(|other| other < label);
        KEY_COLOURS[rank % LABEL_COLOURS]
    }

    /// A vertex that the merger has not heard of yet is hollow.
    fn disc(&self, vertex: &Value) -> Option<Shape> {
        let labels = &self.labels;
        let position = labels
            .binary_search_by(|[labelled, _]| labelled.cmp(vertex))
            .ok();
        let label = position.map(|position| &labels[position][1]);
        let (disc_class, text_class) = if label.is_some() || self.is_spanner {
            ("disc", "on-fill")
        } else {
            ("disc hollow", "on-hollow")
        };
        let disc = rect(point(-13.0, -13.0), 26.0, 26.0, 13.0, disc_class);
        let name = Font::SmallStrong.fit(&self.name(vertex), 24.0);
        let text = Font::SmallStrong.at(point(0.0, 4.0), Anchor::Middle, text_class, name);
        let colour = label.map_or(KEY_COLOURS[LABEL_COLOURS], |label| self.colour_of(label));
        Some(group(
            point(self.x(vertex)?, AXIS),
            colour,
            vec![disc, text],
        ))
    }
}

/// Sentences.
impl GraphPicture<'_> {
    fn caption(&self) -> String {
        let mut caption = format!("{} so far, and ", counted(self.edges.len() as u64, "edge"));
        if self.is_spanner {
            let kept = counted(self.kept_edges as u64, "edge");
            caption += &format!("{kept} kept. A dashed one was dropped.");
        } else {
            let roots = self
                .labels
                .iter()
                .filter(|[vertex, label]| vertex == label)
                .count();
            caption += &format!("{} in use", counted(roots as u64, "label"));
            if let Some(round) = self.latest_round() {
                caption += &format!(", after round {round}");
            }
            caption += ". Below the line, each vertex points at its own.";
        }
        if self.vertices.len() == VERTICES_MAX {
            caption += &format!(" The first {VERTICES_MAX} vertices are drawn.");
        }
        caption
    }

    fn latest_round(&self) -> Option<i64> {
        self.merger.lab_events().find_map(|event| match event {
            LabOperatorEvent::Round { round, .. } => Some(*round),
            _ => None,
        })
    }

    /// What each of the first few partitions holds that the merger has not seen.
    fn unmerged_summaries(&self) -> Vec<String> {
        if self.entry.vertex == self.merger.vertex {
            return Vec::new();
        }
        let states = self.entry.states();
        let mut partitions: Vec<_> = states
            .flat_map(|state| state.namespaces().take(PARTITIONS_MAX))
            .collect();
        partitions.order_by_key(|(namespace, _)| namespace.key().values().to_vec());

        let link = if self.is_spanner { "–" } else { " → " };
        let pair = |[from, to]: &[Value; 2]| format!("{}{link}{}", self.name(from), self.name(to));
        let mut sentences = Vec::new();
        for (namespace, entries) in partitions.iter().take(PARTITIONS_MAX) {
            let partition = self
                .entry
                .names()
                .key(self.entry.vertex, namespace.key().values());
            let pairs = comma_list(self.first_pairs(entries).iter().map(pair));
            sentences.push(format!(
                "Partition {partition} has yet to hand over {pairs}"
            ));
        }
        sentences
    }
}

fn seen_edge(logged: LoggedEvent<'_>) -> Option<SeenEdge<'_>> {
    match logged.lab_event()? {
        LabOperatorEvent::Edge { ends, outcome } => Some(SeenEdge { ends, outcome }),
        _ => None,
    }
}

/// The vertices that came first, in order of their values.
fn first_vertices<'a>(edges: &[SeenEdge<'a>]) -> Vec<&'a Value> {
    let mut vertices = Vec::new();
    for end in edges.iter().take(EDGES_MAX).flat_map(|edge| edge.ends) {
        if vertices.len() < VERTICES_MAX && !vertices.contains(&end) {
            vertices.push(end);
        }
    }
    vertices.order();
    vertices
}
