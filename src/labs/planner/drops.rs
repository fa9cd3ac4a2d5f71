//! The places at which an overloaded job may drop rows.
//!
//! The earlier a row is dropped, the more work is saved. So, as in Aurora, the places are the job's
//! inputs and the branches of its splits, where dropping a row for one reader leaves it for the
//! others. Each place gets a filter that passes every row until the running job decides to shed
//! some.

use super::lab_plan::{DropPlace, LabPlan, Victims};
use crate::base::error::{Class, Result};
use crate::base::settings::{self, Settings, SheddingMode};
use crate::flink::graph::{ChainedOperator, EdgeId, Exchange, Head, JobEdge, JobGraph};
use crate::flink::operators::{ExtensionFilterId, StatelessOperator};
use crate::flink::time::{Clock, WindowAssigner};
use crate::labs::load::{LoadEvent, LoadPolicy, PolicyObstacle};
use crate::plan::WindowKind;
use crate::protocol::VertexId;

pub(super) fn add_drop_places(
    graph: &mut JobGraph,
    lab_plan: &mut LabPlan,
    settings: &Settings,
) -> Result<()> {
    let mode = settings.get(&settings::SHEDDING);
    if mode == SheddingMode::Off || graph.has_loop() {
        return Ok(());
    }
    let value_column = match mode {
        SheddingMode::Semantic => Some(value_column(settings)?),
        _ => None,
    };
    for site in DropSite::all(graph) {
        let name = site.name(graph);
        match site.victims(graph, mode, value_column) {
            Ok(victims) => {
                site.insert_filter(graph, ExtensionFilterId(lab_plan.drop_places.len()));
                lab_plan.drop_places.push(DropPlace { name, victims });
            }
            Err(why) => lab_plan.advice.push(LoadEvent::Declined {
                rule: LoadPolicy::Shedding,
                subject: name.into(),
                why,
            }),
        }
    }
    Ok(())
}

/// The column that says what a row is worth.
fn value_column(settings: &Settings) -> Result<&str> {
    let names: Vec<&str> = settings.names(&settings::SHEDDING_VALUE).collect();
    match names[..] {
        [name] => Ok(name),
        _ => Err(Class::InvalidConfValue.error(format!(
            "Semantic shedding needs one column in `{}`.",
            settings::SHEDDING_VALUE.key
        ))),
    }
}

/// Where a filter could go.
#[derive(Clone, Copy)]
enum DropSite {
    /// At the start of a source's chain.
    Input(VertexId),
    /// At the start of the chain of one edge out of a split.
    Branch(EdgeId),
}

impl DropSite {
    fn all(graph: &JobGraph) -> Vec<DropSite> {
        let mut sites = Vec::new();
        for (vertex, source) in graph.sources() {
            if !source.is_passive {
                sites.push(DropSite::Input(vertex));
            }
        }
        for vertex in graph.ids() {
            if graph.vertex(vertex).branches.len() > 1 {
                sites.extend(
                    graph
                        .edges_from(vertex)
                        .map(|(edge, _)| DropSite::Branch(edge)),
                );
            }
        }
        sites
    }

    fn name(self, graph: &JobGraph) -> String {
        match self {
            DropSite::Input(vertex) => {
                let source = graph.source(vertex).expect("an input is a source");
                format!("at {}", source.name())
            }
            DropSite::Branch(id) => {
                let edge = graph.edge(id);
                let first_chained = edge
                    .chain
                    .iter()
                    .find_map(|chained| chained.name.as_deref());
                format!(
                    "before {}",
                    first_chained.unwrap_or(graph.operator_name(edge.to))
                )
            }
        }
    }

    /// The edges that the rows from here leave their task by.
    fn edges(self, graph: &JobGraph) -> Vec<&JobEdge> {
        match self {
            DropSite::Input(vertex) => edges_out_of(graph, vertex),
            DropSite::Branch(edge) => vec![graph.edge(edge)],
        }
    }

    /// The operators that the rows from here meet within their task.
    fn operators(self, graph: &JobGraph) -> Vec<&StatelessOperator> {
        let shared: &[ChainedOperator] = match self {
            DropSite::Input(vertex) => &graph.vertex(vertex).chain,
            DropSite::Branch(_) => &[],
        };
        let on_edges = self.edges(graph).into_iter().flat_map(|edge| &edge.chain);
        shared
            .iter()
            .chain(on_edges)
            .map(|chained| &chained.operator)
            .collect()
    }

    fn victims(
        self,
        graph: &JobGraph,
        mode: SheddingMode,
        value_column: Option<&str>,
    ) -> Result<Victims, PolicyObstacle> {
        let edges = self.edges(graph);
        // To drop a row and not its retraction, or the other way round, would corrupt the result.
        if edges.iter().any(|edge| edge.has_updates) {
            return Err(PolicyObstacle::Updates);
        }
        if edges
            .iter()
            .any(|edge| edge.exchange == Exchange::Broadcast)
        {
            return Err(PolicyObstacle::Broadcast);
        }
        if mode == SheddingMode::Window {
            let windows = common_windows(graph, &edges).ok_or(PolicyObstacle::NoWindows)?;
            return Ok(Victims::Windows(windows));
        }
        let Some(name) = value_column else {
            return Ok(Victims::Any);
        };
        let position = self
            .position_of(graph, name)
            .ok_or(PolicyObstacle::NoValue)?;
        Ok(Victims::LeastValued(position))
    }

    /// The position of a column in the rows that pass here. Their layout is known from the first
    /// operator that reads columns by name, less the columns of time that are added on the way
    /// there.
    fn position_of(self, graph: &JobGraph, name: &str) -> Option<usize> {
        let mut added_columns = 0;
        for operator in self.operators(graph) {
            if let Some(layout) = operator.layout() {
                let own_columns = &layout[..layout.len().saturating_sub(added_columns)];
                return own_columns.iter().position(|column| &*column.name == name);
            }
            if let StatelessOperator::Timestamp(_) = operator {
                added_columns += 1;
            }
        }
        None
    }

    fn insert_filter(self, graph: &mut JobGraph, filter: ExtensionFilterId) {
        let chain = match self {
            DropSite::Input(vertex) => &mut graph.vertices[vertex.0].chain,
            DropSite::Branch(edge) => &mut graph.edges[edge.0].chain,
        };
        // An empty name has the filter's rows counted, without making it one that the settings can
        // name.
        let chained = ChainedOperator {
            operator: StatelessOperator::ExtensionFilter(filter),
            name: Some("".into()),
            id: None,
        };
        chain.insert(0, chained);
    }
}

fn edges_out_of(graph: &JobGraph, vertex: VertexId) -> Vec<&JobEdge> {
    graph.edges_from(vertex).map(|(_, edge)| edge).collect()
}

/// The tumbling windows that all rows of these edges end in, and that no other rows do.
fn common_windows(graph: &JobGraph, edges: &[&JobEdge]) -> Option<WindowAssigner> {
    let each = edges.iter().map(|edge| windows_behind(graph, edge));
    let all: Vec<WindowAssigner> = each.collect::<Option<_>>()?;
    let first = *all.first()?;
    let is_common = all.iter().all(|windows| *windows == first);
    (is_common && matches!(first.shape, WindowKind::Tumble { .. })).then_some(first)
}

fn windows_behind(graph: &JobGraph, edge: &JobEdge) -> Option<WindowAssigner> {
    if graph.edges_to(edge.to).count() > 1 {
        return None;
    }
    match &graph.vertex(edge.to).head {
        Head::Relay => common_windows(graph, &edges_out_of(graph, edge.to)),
        Head::Keyed(operator) if operator.clock() == Some(Clock::Event) => {
            operator.logic().window_assigner()
        }
        _ => None,
    }
}
