//! Predicts a job's load from the measured cost and selectivity of each operator.
//!
//! If the operators of a chain have the costs `c1, c2, …` and the selectivities `s1, s2, …`, then a
//! row that enters the chain costs
//!
//! ```text
//!   c1 + s1·c2 + s1·s2·c3 + …
//! ```
//!
//! Given the rates of the sources, one pass over the graph thus finds the rate that reaches every
//! vertex, and the work that this brings. A core whose *load* is more than one second of work per
//! second falls behind. The policies use the model to ask "what if?" without trying it.
//!
//! The model assumes that rows are spread evenly, that operators are independent of each other, and
//! that no channel is a limit.

use super::meter::Meter;
use crate::flink::graph::{Exchange, JobGraph, OperatorId};
use crate::flink::operators::StatelessOperator;
use crate::flink::runtime::Job;
use crate::protocol::VertexId;

pub struct LoadModel<'a> {
    job: &'a Job,
    graph: &'a JobGraph,
    meter: &'a Meter,
    /// The share of the rows that is dropped, by place. A place that is left out drops none.
    dropped: Vec<f64>,
}

/// What given rates at the sources mean for each vertex.
pub struct Flows {
    /// By vertex: the rows per second that reach it.
    pub demand: Vec<f64>,
    /// By vertex: the seconds of work per second, for all its subtasks together.
    pub work: Vec<f64>,
}

/// The vertex with the busiest core, and the load of that core.
#[derive(Clone, Copy)]
pub struct Bottleneck {
    pub vertex: VertexId,
    pub load: f64,
}

/// Predicting flows.
impl<'a> LoadModel<'a> {
    /// The model of a job that drops no rows.
    pub fn new(job: &'a Job, meter: &'a Meter) -> LoadModel<'a> {
        LoadModel {
            job,
            graph: &job.plan().graph,
            meter,
            dropped: Vec::new(),
        }
    }

    /// The same job, if it dropped these shares of its rows, by place.
    pub fn dropping(&self, shares: Vec<f64>) -> LoadModel<'a> {
        LoadModel {
            dropped: shares,
            ..*self
        }
    }

    /// The flows if the sources read all that they are offered.
    pub fn offered_flows(&self) -> Flows {
        self.flows(self.meter.offered())
    }

    /// The same, while any rows are offered. After that, the flows of what the sources still read.
    pub fn present_flows(&self) -> Flows {
        self.flows(self.present_rates())
    }

    /// The rows per second at which the sources would keep the busiest core just busy.
    pub fn capacity(&self) -> f64 {
        let rates = self.present_rates();
        let total = rates.iter().sum();
        ratio(total, self.bottleneck(&self.flows(rates)).load)
    }

    fn present_rates(&self) -> Vec<f64> {
        let offered = self.meter.offered();
        if offered.iter().any(|rate| *rate > 0.0) {
            return offered;
        }
        let rows_read = |vertex: VertexId| match self.graph.source(vertex) {
            Some(_) => {
                self.meter
                    .profile(self.graph.operator_of_head(vertex))
                    .rows_in
            }
            None => 0.0,
        };
        self.graph.ids().map(rows_read).collect()
    }

    /// `source_rates` is by vertex. A vertex comes after all that feed it, so one pass is enough.
    fn flows(&self, source_rates: Vec<f64>) -> Flows {
        let mut flows = Flows {
            work: vec![0.0; source_rates.len()],
            demand: source_rates,
        };
        for vertex in self.graph.ids() {
            self.pass_through_vertex(vertex, &mut flows);
        }
        flows
    }

    /// Works out the work of a vertex from its demand, and adds its output to the demand of its
    /// receivers.
    fn pass_through_vertex(&self, vertex: VertexId, flows: &mut Flows) {
        let head_id = self.graph.operator_of_head(vertex);
        let head = self.meter.profile(head_id);
        let input = flows.demand[vertex.0];
        let mut work = input * head.cost();
        let output = self.pass_through_chain(head_id, input * head.selectivity(), &mut work);

        for (id, edge) in self.graph.edges_from(vertex) {
            if edge.is_feedback {
                continue;
            }
            let edge_id = self.graph.operator_of_edge(id);
            // A side output and a local aggregate have no counts of their own, so the share that
            // they pass on is found from what has been measured on either side of them.
            let first_on_edge = self.measured_operators(edge_id).next().unwrap_or(edge_id);
            let rows_on_edge = self.meter.profile(first_on_edge).rows_in;
            let entering = if edge.side > 0 {
                input * ratio(rows_on_edge, head.rows_in)
            } else if self.graph.vertex(vertex).local_aggregate.is_some() {
                let last_in_chain = self.measured_operators(head_id).last().unwrap_or(head_id);
                output * ratio(rows_on_edge, self.meter.profile(last_in_chain).rows_out)
            } else {
                output
            };

            let sent = self.pass_through_chain(edge_id, entering, &mut work);
            work += sent * self.meter.profile(edge_id).cost();
            let copies = match edge.exchange {
                Exchange::Broadcast => self
                    .job
                    .execution_graph()
                    .placement()
                    .parallelism_of(edge.to),
                _ => 1,
            };
            flows.demand[edge.to.0] += sent * f64::from(copies);
        }
        flows.work[vertex.0] = work;
    }

    /// Returns the rate that leaves the chain behind `start`, and adds what the chain costs to
    /// `work`.
    fn pass_through_chain(&self, start: OperatorId, mut rate: f64, work: &mut f64) -> f64 {
        for chained in &self.job.environment().chains()[start.0] {
            let Some(id) = chained.id else {
                continue;
            };
            if let StatelessOperator::ExtensionFilter(place) = chained.operator {
                // What a place has dropped so far says nothing of what it is asked to drop here.
                let share = self.dropped.get(place.0).copied().unwrap_or(0.0);
                if share > 0.0 {
                    *work += rate * self.graph.operator_info(id).row_time.seconds();
                    rate *= 1.0 - share;
                }
            } else {
                let profile = self.meter.profile(id);
                *work += rate * profile.cost();
                rate *= profile.selectivity();
            }
        }
        rate
    }

    /// Those operators of the chain behind `start` that have counts of their own.
    fn measured_operators(&self, start: OperatorId) -> impl Iterator<Item = OperatorId> {
        self.job.environment().chains()[start.0]
            .iter()
            .filter_map(|chained| chained.id)
    }
}

/// From flows to cores.
impl LoadModel<'_> {
    /// The seconds of work per second for one core of a vertex, which other vertices may share.
    pub fn load_of(&self, vertex: VertexId, flows: &Flows) -> f64 {
        let slot = self.graph.vertex(vertex).slot;
        let shares_core = |other: &VertexId| {
            *other == vertex || (slot.is_some() && self.graph.vertex(*other).slot == slot)
        };
        let neighbours = self.graph.ids().filter(shares_core);
        neighbours
            .map(|neighbour| flows.work[neighbour.0] / f64::from(self.workers(neighbour)))
            .sum()
    }

    pub fn bottleneck(&self, flows: &Flows) -> Bottleneck {
        let mut busiest = Bottleneck {
            vertex: VertexId(0),
            load: 0.0,
        };
        for vertex in self.graph.ids() {
            let load = self.load_of(vertex, flows);
            if load > busiest.load {
                busiest = Bottleneck { vertex, load };
            }
        }
        busiest
    }

    /// How many times its even share the busiest subtask of a vertex has had to do of late.
    pub(super) fn skew(&self, vertex: VertexId) -> f64 {
        let tasks = self.job.execution_graph().subtasks(vertex).iter();
        let busy = tasks.filter_map(|task| self.meter.busy_of_late(task));
        let most = busy.clone().fold(0.0, f64::max);
        ratio(most * f64::from(self.workers(vertex)), busy.sum()).max(1.0)
    }

    /// How many subtasks of a vertex can get rows. A source's need a partition for that.
    fn workers(&self, vertex: VertexId) -> u32 {
        let subtasks = self
            .job
            .execution_graph()
            .placement()
            .parallelism_of(vertex);
        match self.graph.source(vertex) {
            Some(source) => subtasks.min(source.partitions.len() as u32).max(1),
            None => subtasks,
        }
    }
}

/// Whether every row has arrived at its source. A rate that is measured after that says nothing of
/// the work that is left.
pub(super) fn is_input_over(job: &Job) -> bool {
    job.plan().graph.sources().all(|(_, source)| {
        let mut partitions = source.partitions.iter().enumerate();
        partitions.all(|(number, partition)| {
            partition.len() == Some(source.due_before(number, job.now()))
        })
    })
}

/// Zero if nothing has been measured to divide by.
pub(super) fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}
