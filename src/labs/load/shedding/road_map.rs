//! Aurora's *load shedding road map*: where to drop rows, and how many, for each amount of
//! overload.
//!
//! The first row of the map drops nothing. Each later one drops one step more than the row before
//! it, at the place with the best *loss/gain ratio*: the least utility lost for the time that is
//! saved. The job then follows the first row whose load it can bear.
//!
//! A drop near a source saves the most work, but takes rows from every query that reads the source.
//! A drop further on can spare the queries that matter most.
//!
//! Aurora has one processor. Here the time that counts is that of the busiest core, and which core
//! that is may change from row to row.

use std::rc::Rc;

use crate::base::settings;
use crate::flink::graph::OperatorId;
use crate::flink::operators::StatelessOperator;
use crate::flink::runtime::Job;
use crate::labs::load::event::RoadRow;
use crate::labs::load::meter::Meter;
use crate::labs::load::model::{Flows, LoadModel};
use crate::labs::load::policies::ROUNDING_SLACK;
use crate::labs::planner::LabPlan;

/// How many rows are drawn past the one that is needed, for the page to show what would come next.
const ROWS_AHEAD: usize = 4;

/// Measurements are noisy, so the job goes back to dropping fewer rows only if its load then stays
/// under this share of the limit.
const RELIEF: f64 = 0.9;

#[derive(Clone, Default)]
pub struct RoadMap {
    rows: Rc<[RoadRow]>,
    active: usize,
}

impl RoadMap {
    /// Empty until the job has been measured.
    pub fn rows(&self) -> &[RoadRow] {
        &self.rows
    }

    /// The number of the row that the job follows.
    pub fn active(&self) -> usize {
        self.active
    }

    /// The map for the latest measurements, with the row to follow from now on.
    pub(super) fn redrawn(&self, job: &Job, plan: &LabPlan, meter: &Meter) -> RoadMap {
        let limit = job.plan().script.settings.get(&settings::HEADROOM) + ROUNDING_SLACK;
        let rows = Surveyor::new(job, plan, meter).draw(limit);
        let is_bearable = |number: &usize| {
            let limit = if *number < self.active {
                limit * RELIEF
            } else {
                limit
            };
            rows[*number].load <= limit
        };
        let active = (0..rows.len()).find(is_bearable).unwrap_or(rows.len() - 1);
        RoadMap {
            rows: rows.into(),
            active,
        }
    }
}

/// Works out the load and the utility that any choice of drops would bring.
struct Surveyor<'a> {
    job: &'a Job,
    plan: &'a LabPlan,
    model: LoadModel<'a>,
    /// By vertex. The core that counts is that of the busiest subtask.
    skews: Vec<f64>,
    /// How many steps take a place from dropping nothing to dropping everything.
    steps: u32,
}

impl<'a> Surveyor<'a> {
    fn new(job: &'a Job, plan: &'a LabPlan, meter: &'a Meter) -> Surveyor<'a> {
        let model = LoadModel::new(job, meter);
        let skews = job
            .plan()
            .graph
            .ids()
            .map(|vertex| model.skew(vertex))
            .collect();
        let steps = job.plan().script.settings.get(&settings::SHEDDING_STEPS);
        Surveyor {
            job,
            plan,
            model,
            skews,
            steps,
        }
    }

    /// Goes on until a few rows are within `limit`, or no further drop would save any time.
    fn draw(&self, limit: f64) -> Vec<RoadRow> {
        let mut steps_taken = vec![0; self.plan.drop_places().len()];
        let full_utility = self.utility(&steps_taken);
        let mut rows: Vec<RoadRow> = Vec::new();
        loop {
            rows.push(RoadRow {
                shares: self.shares(&steps_taken),
                load: self.model.bottleneck(&self.flows(&steps_taken)).load,
                utility: if full_utility > 0.0 {
                    self.utility(&steps_taken) / full_utility
                } else {
                    1.0
                },
            });
            if rows.iter().filter(|row| row.load <= limit).count() > ROWS_AHEAD {
                return rows;
            }
            match self.cheapest_place(&steps_taken) {
                Some(place) => steps_taken[place] += 1,
                None => return rows,
            }
        }
    }

    /// The place at which one more step has the lowest loss/gain ratio. A tie goes to the first.
    fn cheapest_place(&self, steps_taken: &[u32]) -> Option<usize> {
        let busiest = self.model.bottleneck(&self.flows(steps_taken));
        let utility = self.utility(steps_taken);
        let mut cheapest = None;
        let mut lowest_ratio = f64::INFINITY;
        for place in (0..steps_taken.len()).filter(|place| steps_taken[*place] < self.steps) {
            let mut one_more = steps_taken.to_vec();
            one_more[place] += 1;
            let gain = busiest.load - self.model.load_of(busiest.vertex, &self.flows(&one_more));
            let loss = utility - self.utility(&one_more);
            if gain > ROUNDING_SLACK && loss / gain < lowest_ratio - ROUNDING_SLACK {
                cheapest = Some(place);
                lowest_ratio = loss / gain;
            }
        }
        cheapest
    }

    fn shares(&self, steps_taken: &[u32]) -> Vec<f64> {
        steps_taken
            .iter()
            .map(|taken| f64::from(*taken) / f64::from(self.steps))
            .collect()
    }

    fn flows(&self, steps_taken: &[u32]) -> Flows {
        let mut flows = self
            .model
            .dropping(self.shares(steps_taken))
            .offered_flows();
        for (work, skew) in flows.work.iter_mut().zip(&self.skews) {
            *work *= skew;
        }
        flows
    }

    /// What the results are worth. Each path from a source to a sink counts as a query, whose
    /// utility falls in line with the rows that it loses.
    fn utility(&self, steps_taken: &[u32]) -> f64 {
        let graph = &self.job.plan().graph;
        let shares = self.shares(steps_taken);
        // By vertex: the worth of all the paths that lead on from it.
        let mut worth = vec![0.0; graph.vertices.len()];
        let vertices: Vec<_> = graph.ids().collect();
        for &vertex in vertices.iter().rev() {
            let by_edge = graph.edges_from(vertex).map(|(id, edge)| {
                self.worth_kept(graph.operator_of_edge(id), &shares) * worth[edge.to.0]
            });
            let onward = by_edge.reduce(|sum, next| sum + next).unwrap_or(1.0);
            worth[vertex.0] = self.worth_kept(graph.operator_of_head(vertex), &shares) * onward;
        }
        graph.sources().map(|(vertex, _)| worth[vertex.0]).sum()
    }

    /// The factor by which `start` and its chain change the worth of a path: by their weights, and
    /// by the rows that they drop.
    fn worth_kept(&self, start: OperatorId, shares: &[f64]) -> f64 {
        let mut factor = 1.0;
        for chained in &self.job.environment().chains()[start.0] {
            if let StatelessOperator::ExtensionFilter(place) = chained.operator {
                factor *= 1.0 - shares[place.0];
            } else if let Some(id) = chained.id {
                factor *= self.plan.weight(id);
            }
        }
        self.plan.weight(start) * factor
    }
}
