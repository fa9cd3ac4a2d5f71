//! What a job's load would be, from the measured cost and selectivity of each operator.
//!
//! A chain costs `c1 + s1 c2 + s1 s2 c3 + ...` for each row that enters it, and a task is as loaded
//! as its share of that. This assumes that rows are spread evenly, that operators are independent,
//! and that no channel is a limit.

use super::PlaceId;
use crate::flink::graph::{Exchange, OperatorId};
use crate::flink::operators::StatelessOperator;
use crate::flink::runtime::Job;
use crate::protocol::VertexId;

pub struct Flows {
    /// By vertex: the rows a second that come to it.
    pub demand: Vec<f64>,
    /// By vertex: the seconds of work that each second brings its subtasks together.
    pub work: Vec<f64>,
}

fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

impl Job {
    /// With the sources at these rates, by vertex, and these shares dropped, by place. A share that
    /// is left out is 0.
    pub fn flows(&self, sources: &[f64], dropped: &[f64]) -> Flows {
        let (graph, profile) = (&self.blueprint.graph, &self.meter.profile);
        let mut flows = Flows {
            demand: sources.to_vec(),
            work: vec![0.0; sources.len()],
        };
        for vertex in graph.ids() {
            let (input, head, work) = (
                flows.demand[vertex.0],
                profile[vertex.0],
                &mut flows.work[vertex.0],
            );
            *work += input * head.cost();
            let (output, measured) = self.through(
                OperatorId(vertex.0),
                (input * head.selectivity(), head.rows_out),
                dropped,
                work,
            );
            for (id, edge) in graph
                .edges_from(vertex)
                .filter(|(_, edge)| !edge.is_feedback)
            {
                let station = graph.edge_station(id);
                let first = self.controls.chains[station.0]
                    .iter()
                    .find_map(|link| link.station)
                    .unwrap_or(station);
                let entering = match graph.vertex(vertex).combiner {
                    _ if edge.side > 0 => input * ratio(profile[first.0].rows_in, head.rows_in),
                    Some(_) => output * ratio(profile[first.0].rows_in, measured),
                    None => output,
                };
                let (sent, _) = self.through(station, (entering, 0.0), dropped, work);
                let copies = if edge.exchange == Exchange::Broadcast {
                    self.deployment.layout.width(edge.to)
                } else {
                    1
                };
                *work += sent * profile[station.0].cost();
                flows.demand[edge.to.0] += sent * f64::from(copies);
            }
        }
        flows
    }

    /// Takes a rate through a chain, and adds to `work`. The second figure is the rows that were
    /// measured at that point.
    fn through(
        &self,
        start: OperatorId,
        (mut rate, mut measured): (f64, f64),
        dropped: &[f64],
        work: &mut f64,
    ) -> (f64, f64) {
        for (link, station) in self.controls.chains[start.0]
            .iter()
            .filter_map(|link| Some((link, link.station?)))
        {
            let count = self.meter.profile[station.0];
            let (cost, selectivity) = match link.step {
                StatelessOperator::Drop(PlaceId(place)) => {
                    match dropped.get(place).filter(|share| **share > 0.0) {
                        Some(share) => (
                            self.blueprint.graph.station(station).row_time.seconds(),
                            1.0 - share,
                        ),
                        None => (0.0, 1.0),
                    }
                }
                _ => (count.cost(), count.selectivity()),
            };
            *work += rate * cost;
            (rate, measured) = (rate * selectivity, count.rows_out);
        }
        (rate, measured)
    }

    /// The subtasks of a vertex that can get rows.
    pub fn workers(&self, vertex: VertexId) -> u32 {
        let partitions = self
            .blueprint
            .graph
            .source(vertex)
            .map_or(u32::MAX, |source| source.partitions.len() as u32);
        self.deployment.layout.width(vertex).min(partitions).max(1)
    }

    /// How many times its even share the busiest subtask of a vertex has had to do of late.
    pub(super) fn skew(&self, vertex: VertexId) -> f64 {
        let shares = self
            .deployment
            .tasks_of(vertex)
            .filter_map(|(id, _)| self.meter.busy_of_late.get(id.0).copied());
        ratio(
            shares.clone().fold(0.0, f64::max) * f64::from(self.workers(vertex)),
            shares.sum(),
        )
        .max(1.0)
    }

    /// The seconds of work that each second brings to a core of this vertex. Over 1, it falls
    /// behind.
    pub fn load_of(&self, vertex: VertexId, flows: &Flows) -> f64 {
        let graph = &self.blueprint.graph;
        let shares_core = |other: &VertexId| {
            *other == vertex
                || graph
                    .vertex(vertex)
                    .slot
                    .is_some_and(|slot| graph.vertex(*other).slot == Some(slot))
        };
        graph
            .ids()
            .filter(shares_core)
            .map(|id| flows.work[id.0] / f64::from(self.workers(id)))
            .sum()
    }

    pub fn bottleneck(&self, flows: &Flows) -> (VertexId, f64) {
        let loads = self
            .blueprint
            .graph
            .ids()
            .map(|vertex| (vertex, self.load_of(vertex, flows)));
        loads.fold((VertexId(0), 0.0), |most, next| {
            if next.1 > most.1 { next } else { most }
        })
    }

    /// The flows of the job as it now drops rows, at the rates that its sources are offered; or,
    /// once no more rows arrive, at those at which they are read.
    pub fn present_flows(&self) -> (Flows, f64) {
        let (graph, meter) = (&self.blueprint.graph, &self.meter);
        let read = |vertex: VertexId| {
            graph
                .source(vertex)
                .map_or(0.0, |_| meter.profile[vertex.0].rows_in)
        };
        let rates = if meter.offered.iter().any(|rate| *rate > 0.0) {
            meter.offered.clone()
        } else {
            graph.ids().map(read).collect()
        };
        let dropped: Vec<f64> = self
            .controls
            .droppers
            .iter()
            .map(|dropper| dropper.share)
            .collect();
        (self.flows(&rates, &dropped), rates.iter().sum())
    }

    /// The rows a second at which the sources would keep the busiest core just busy.
    pub fn capacity(&self) -> f64 {
        let (flows, rate) = self.present_flows();
        ratio(rate, self.bottleneck(&flows).1)
    }
}
