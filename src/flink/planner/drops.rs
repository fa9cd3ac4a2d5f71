//! The places at which an overloaded job may drop rows. As in Aurora, they are its inputs and the
//! branches of its splits.

use super::Lowering;
use crate::base::error::{Class, Result};
use crate::base::settings;
use crate::base::settings::SheddingMode;
use crate::flink::graph::{ChainedOperator, EdgeId, Exchange, Head, JobGraph};
use crate::flink::operators::StatelessOperator;
use crate::flink::time::{Clock, WindowAssigner};
use crate::labs::load::{DropPlace, LoadEvent, LoadPolicy, PlaceId, PolicyObstacle, Victims};
use crate::plan::WindowKind;
use crate::protocol::VertexId;

/// The tumbling windows that all rows of these edges end in, and that no other rows do.
fn windows_behind(graph: &JobGraph, edges: Vec<EdgeId>) -> Option<WindowAssigner> {
    let of_edge = |edge: EdgeId| {
        let to = graph.edge(edge).to;
        match &graph.vertex(to).head {
            _ if graph.edges_to(to).count() > 1 => None,
            Head::Relay => windows_behind(graph, graph.edges_from(to).map(|(id, _)| id).collect()),
            Head::Keyed(operator) if operator.clock() == Some(Clock::Event) => {
                operator.logic().window_assigner()
            }
            _ => None,
        }
    };
    let all: Vec<WindowAssigner> = edges.into_iter().map(of_edge).collect::<Option<_>>()?;
    all.first().copied().filter(|first| {
        matches!(first.shape, WindowKind::Tumble { .. }) && all.iter().all(|it| it == first)
    })
}

/// The operators that the rows of a vertex, or of one of its edges, meet within its task.
fn links(
    graph: &JobGraph,
    vertex: VertexId,
    only: Option<EdgeId>,
) -> impl Iterator<Item = &ChainedOperator> {
    let edges = graph
        .edges_from(vertex)
        .filter(move |(id, _)| only.is_none_or(|only| only == *id));
    graph
        .vertex(vertex)
        .chain
        .iter()
        .filter(move |_| only.is_none())
        .chain(edges.flat_map(|(_, edge)| &edge.chain))
}

impl Lowering<'_> {
    pub(super) fn place_drops(&mut self) -> Result<()> {
        let settings = &self.script.settings;
        if settings.get(&settings::SHEDDING) == SheddingMode::Off || !self.graph.loops.is_empty() {
            return Ok(());
        }
        if settings.get(&settings::SHEDDING) == SheddingMode::Semantic
            && settings.names(&settings::SHEDDING_VALUE).count() != 1
        {
            let message = format!(
                "Semantic shedding needs one column in `{}`.",
                settings::SHEDDING_VALUE.key
            );
            return Err(Class::InvalidConfValue.error(message));
        }
        let inputs = self
            .graph
            .sources()
            .filter(|(_, source)| !source.is_passive)
            .map(|(vertex, _)| (vertex, None));
        let splits = self
            .graph
            .ids()
            .filter(|vertex| self.graph.vertex(*vertex).branches.len() > 1);
        let branches = splits.flat_map(|vertex| {
            self.graph
                .edges_from(vertex)
                .map(move |(edge, _)| (vertex, Some(edge)))
        });
        for (vertex, edge) in inputs.chain(branches).collect::<Vec<_>>() {
            let name = match (edge, self.graph.source(vertex)) {
                (None, Some(source)) => format!("at {}", source.name()),
                _ => {
                    let first =
                        links(&self.graph, vertex, edge).find_map(|link| link.name.as_deref());
                    let to = self
                        .graph
                        .vertex(edge.map_or(vertex, |edge| self.graph.edge(edge).to));
                    format!(
                        "before {}",
                        first.or(to.box_name.as_deref()).unwrap_or(&to.name)
                    )
                }
            };
            match self.victims(vertex, edge) {
                Ok(victims) => {
                    let step = StatelessOperator::Drop(PlaceId(self.graph.drop_places.len()));
                    let chain = edge.map_or(&mut self.graph.vertices[vertex.0].chain, |edge| {
                        &mut self.graph.edges[edge.0].chain
                    });
                    chain.insert(
                        0,
                        ChainedOperator {
                            step,
                            name: Some("".into()),
                            station: None,
                        },
                    );
                    self.graph.drop_places.push(DropPlace { name, victims });
                }
                Err(why) => self.graph.advice.push(LoadEvent::Declined {
                    rule: LoadPolicy::Shedding,
                    subject: name.into(),
                    why,
                }),
            }
        }
        Ok(())
    }

    fn victims(&self, vertex: VertexId, only: Option<EdgeId>) -> Result<Victims, PolicyObstacle> {
        let (graph, settings) = (&self.graph, &self.script.settings);
        let edges = || {
            graph
                .edges_from(vertex)
                .filter(|(id, _)| only.is_none_or(|only| only == *id))
        };
        if edges().any(|(_, edge)| edge.has_updates) {
            Err(PolicyObstacle::Updates)
        } else if edges().any(|(_, edge)| edge.exchange == Exchange::Broadcast) {
            Err(PolicyObstacle::Broadcast)
        } else if settings.get(&settings::SHEDDING) == SheddingMode::Window {
            windows_behind(graph, edges().map(|(id, _)| id).collect())
                .map(Victims::Windows)
                .ok_or(PolicyObstacle::NoWindows)
        } else if let Some(name) = settings
            .names(&settings::SHEDDING_VALUE)
            .next()
            .filter(|_| settings.get(&settings::SHEDDING) == SheddingMode::Semantic)
        {
            let columns = links(graph, vertex, only)
                .find_map(|link| link.step.layout())
                .unwrap_or_default();
            // A drop comes first in its chain, before any column of time is added.
            let before_layout =
                links(graph, vertex, only).take_while(|link| link.step.layout().is_none());
            let added = before_layout
                .filter(|link| matches!(link.step, StatelessOperator::Timestamp(_)))
                .count();
            columns
                .iter()
                .take(columns.len().saturating_sub(added))
                .position(|column| &*column.name == name)
                .map(Victims::LeastValued)
                .ok_or(PolicyObstacle::NoValue)
        } else {
            Ok(Victims::Any)
        }
    }
}
