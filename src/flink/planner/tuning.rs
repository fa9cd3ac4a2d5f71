//! Names the operators, and gives each what the settings state for it: a cost, a weight, subtasks
//! or a slot.

use std::rc::Rc;

use super::Lowering;
use super::stream::Stream;
use crate::base::error::{Class, Error, Result, comma_list};
use crate::base::settings::{self, ByOperator, Setting, SettingInfo};
use crate::base::sorting;
use crate::flink::graph::job_graph::free_name;
use crate::flink::graph::{Exchange, Head, JobGraph, OperatorId, OperatorInfo, Parallelism};
use crate::flink::operators::StatelessOperator;
use crate::labs::load::LoadEvent;
use crate::protocol::VertexId;
use crate::sim::Duration;

fn refusal(setting: &SettingInfo, name: &str, problem: &str) -> Error {
    Class::InvalidConfValue.error(format!("`{}` names `{name}`, {problem}.", setting.key))
}

fn add_stations(graph: &mut JobGraph, drop_time: Duration) {
    let station = |name: Rc<str>, vertex: VertexId| OperatorInfo {
        name,
        vertex,
        row_time: Duration::ZERO,
        weight: 1.0,
    };
    let head = |id: VertexId| {
        // A first phase does the work of the operator behind it.
        let is_partial = graph
            .edges_to(id)
            .any(|edge| matches!(edge.exchange, Exchange::Spread(_)));
        let own = graph.vertex(
            graph
                .edges_from(id)
                .next()
                .filter(|_| is_partial)
                .map_or(id, |(_, edge)| edge.to),
        );
        let name = if let Head::Relay = own.head {
            ""
        } else {
            own.box_name.as_deref().unwrap_or(&own.name)
        };
        station(name.into(), id)
    };
    let mut stations: Vec<OperatorInfo> = graph
        .ids()
        .map(head)
        .chain(graph.edges.iter().map(|edge| station("".into(), edge.from)))
        .collect();
    let of_vertices = (0..)
        .map(VertexId)
        .zip(&mut graph.vertices)
        .map(|(id, vertex)| (id, &mut vertex.chain));
    for (vertex, chain) in of_vertices.chain(
        graph
            .edges
            .iter_mut()
            .map(|edge| (edge.from, &mut edge.chain)),
    ) {
        for link in chain {
            let Some(name) = link.name.clone() else {
                continue;
            };
            let row_time = if let StatelessOperator::Drop(_) = link.step {
                drop_time
            } else {
                Duration::ZERO
            };
            link.station = Some(OperatorId(stations.len()));
            stations.push(OperatorInfo {
                row_time,
                ..station(name, vertex)
            });
        }
    }
    graph.stations = stations;
}

/// Those of an operator, of which a union or a first phase makes several; or else the head of a
/// vertex.
fn stations_named(graph: &JobGraph, setting: &SettingInfo, name: &str) -> Result<Vec<OperatorId>> {
    let is_it =
        |id: &OperatorId| !name.is_empty() && graph.station(*id).name.eq_ignore_ascii_case(name);
    let mut found: Vec<OperatorId> = (0..graph.stations.len())
        .map(OperatorId)
        .filter(is_it)
        .collect();
    if found.is_empty() {
        found.extend(
            graph
                .vertices
                .iter()
                .position(|vertex| vertex.name.eq_ignore_ascii_case(name))
                .map(OperatorId),
        );
    }
    if found.is_empty() {
        let known = sorting::distinct(
            graph
                .stations
                .iter()
                .map(|it| &*it.name)
                .filter(|it| !it.is_empty()),
        );
        return Err(refusal(
            setting,
            name,
            &format!("and the job's operators are {}", comma_list(known)),
        ));
    }
    Ok(found)
}

impl Lowering<'_> {
    /// A box's operators are called after its pipeline, and a query's after their kind. The second
    /// gets a 2.
    pub(super) fn next_name(&mut self, kind: &str) -> Rc<str> {
        let is_taken = |name: &str| self.names.iter().any(|taken| **taken == *name);
        let name: Rc<str> = free_name(self.pipeline.as_deref().unwrap_or(kind), &is_taken).into();
        self.names.push(name.clone());
        name
    }

    fn stated(&self, setting: &Setting<ByOperator<u32>>, name: &str) -> Option<u32> {
        let all = self.script.settings.by_operator(setting);
        all.into_iter()
            .rfind(|(known, _)| known.eq_ignore_ascii_case(name))
            .map(|(_, value)| value)
    }

    pub(super) fn is_placed(&self, name: &str) -> bool {
        self.stated(&settings::OPERATOR_PARALLELISM, name)
            .or(self.stated(&settings::OPERATOR_SLOT, name))
            .is_some()
    }

    /// Whether a stateless operator is a merge that its senders can run instead, each for its own
    /// rows.
    pub(super) fn dissolves(&mut self, name: &Rc<str>, input: &Stream) -> bool {
        let is_merge = self.stated(&settings::OPERATOR_PARALLELISM, name) == Some(1)
            && input
                .from
                .iter()
                .all(|tap| self.graph.vertex(tap.vertex).width == Parallelism::Job);
        let dissolves = is_merge && self.script.settings.get(&settings::SPLIT_MERGE);
        self.dissolved.extend(dissolves.then(|| name.clone()));
        dissolves
    }

    pub(super) fn tune(&mut self) -> Result<()> {
        let settings = &self.script.settings;
        add_stations(&mut self.graph, settings.get(&settings::DROP_TIME));
        for (name, time) in settings.by_operator(&settings::OPERATOR_TIME) {
            for OperatorId(id) in stations_named(&self.graph, &settings::OPERATOR_TIME, name)? {
                let station = &mut self.graph.stations[id];
                station.row_time = time;
                self.graph.vertices[station.vertex.0].is_priced = true;
            }
        }
        for (name, weight) in settings.by_operator(&settings::SHEDDING_WEIGHTS) {
            for OperatorId(id) in stations_named(&self.graph, &settings::SHEDDING_WEIGHTS, name)? {
                self.graph.stations[id].weight = weight;
            }
        }
        for (name, slot) in settings.by_operator(&settings::OPERATOR_SLOT) {
            for OperatorId(id) in stations_named(&self.graph, &settings::OPERATOR_SLOT, name)? {
                let station = &self.graph.stations[id];
                if !self.dissolved.contains(&station.name) {
                    self.graph.vertices[station.vertex.0].slot = Some(slot);
                }
            }
        }
        for (name, subtasks) in settings.by_operator(&settings::OPERATOR_PARALLELISM) {
            for id in stations_named(&self.graph, &settings::OPERATOR_PARALLELISM, name)? {
                if !self.dissolved.contains(&self.graph.station(id).name) {
                    self.widen(id, subtasks).map_err(|problem| {
                        refusal(&settings::OPERATOR_PARALLELISM, name, problem)
                    })?;
                }
            }
        }
        self.advise();
        Ok(())
    }

    fn widen(&mut self, station: OperatorId, subtasks: u32) -> Result<(), &'static str> {
        let own = self.graph.station(station).vertex;
        for vertex in self.graph.tied_to(own).into_iter().map(|id| id.0) {
            let vertex = &mut self.graph.vertices[vertex];
            match vertex.width {
                Parallelism::Fixed(fixed) if fixed == subtasks => return Ok(()),
                Parallelism::Fixed(_) => {
                    return Err(
                        "whose subtasks are fixed. An operator without a key is one task, and so \
                         is a stateless one that takes its updates. A source follows \
                         `scan.parallelism`, and the sink `weir.sink.parallel`",
                    );
                }
                Parallelism::Job
                    if vertex
                        .stated_width
                        .replace(subtasks)
                        .is_some_and(|other| other != subtasks) =>
                {
                    return Err(
                        "which has to be as wide as the operator next to it. Dealt out in turn, a \
                         row and its retraction could overtake each other",
                    );
                }
                Parallelism::Job => {}
            }
        }
        let is_first_phase = self
            .graph
            .edges_to(own)
            .any(|edge| matches!(edge.exchange, Exchange::Spread(_)));
        self.graph.advice.extend(
            (subtasks > 1 && !is_first_phase).then_some(LoadEvent::Split { station, subtasks }),
        );
        Ok(())
    }

    /// Tells of the fusions, placements and merges of a job whose operators have been tuned.
    fn advise(&mut self) {
        let (graph, parallelism, mut advice) = (
            &self.graph,
            self.script.settings.get(&settings::PARALLELISM),
            Vec::new(),
        );
        for (id, vertex) in graph.ids().zip(&graph.vertices) {
            let own = (0..)
                .map(OperatorId)
                .zip(&graph.stations)
                .filter(|(_, it)| it.vertex == id);
            let priced: Vec<OperatorId> = own
                .clone()
                .filter(|(_, it)| it.row_time > Duration::ZERO && !it.name.is_empty())
                .map(|(id, _)| id)
                .collect();
            advice.extend((priced.len() > 1).then_some(LoadEvent::Fused(priced)));
            let mates: Vec<VertexId> = graph
                .ids()
                .filter(|other| vertex.slot.is_some() && graph.vertex(*other).slot == vertex.slot)
                .collect();
            advice.extend((mates.len() > 1 && mates[0] == id).then_some(LoadEvent::Placed(mates)));
            for (station, _) in own.filter(|(_, it)| self.dissolved.contains(&it.name)) {
                let is_direct = graph.edges_from(id).all(|(_, edge)| {
                    edge.exchange == Exchange::Forward
                        && graph.vertex(edge.to).subtasks(parallelism)
                            == vertex.subtasks(parallelism)
                });
                advice.push(LoadEvent::Dissolved { station, is_direct });
            }
        }
        self.graph.advice.extend(advice);
    }
}
