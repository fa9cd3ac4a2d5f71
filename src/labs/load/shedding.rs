//! Aurora's road map (Tatbul and others, 2003): where to drop rows, and how many, for each amount
//! of overload.
//!
//! Each row of the map drops one step more than the last, at the place that loses the least utility
//! for the time that it saves. Aurora has one processor. Here the time is that of the busiest core,
//! which may change from row to row.

use std::rc::Rc;

use super::{HAIR, LoadEvent, PlaceId};
use crate::base::settings;
use crate::flink::graph::OperatorId;
use crate::flink::operators::StatelessOperator;
use crate::flink::runtime::Job;

#[derive(Clone, Debug, Default)]
pub struct RoadRow {
    /// By place.
    pub shares: Vec<f64>,
    /// Of the busiest core, in seconds a second.
    pub load: f64,
    /// As a share of that with nothing dropped.
    pub utility: f64,
}

#[derive(Clone, Default)]
pub struct RoadMap {
    /// The first drops nothing.
    pub rows: Rc<[RoadRow]>,
    pub active: usize,
    /// Whether this job is the one that another's accuracy is measured by.
    pub(crate) is_closed: bool,
}

/// Rows past the one that is needed, for the page to show what would come next.
const ROWS_AHEAD: usize = 4;
/// Fewer rows are dropped again only if the load then stays under this share of the limit. Measures
/// are noisy.
const RELIEF: f64 = 0.9;

impl Job {
    pub(super) fn shed(&mut self) {
        if self.controls.droppers.is_empty() || self.road_map.is_closed || self.is_input_over() {
            return;
        }
        let capacity = self.blueprint.script.settings.get(&settings::HEADROOM) + HAIR;
        let rows = self.draw_road_map(capacity);
        let fits = |(number, row): &(usize, &RoadRow)| {
            row.load
                <= capacity
                    * if *number < self.road_map.active {
                        RELIEF
                    } else {
                        1.0
                    }
        };
        let active = rows
            .iter()
            .enumerate()
            .find(fits)
            .map_or(rows.len() - 1, |(number, _)| number);
        if self
            .controls
            .droppers
            .iter()
            .zip(&rows[active].shares)
            .any(|(dropper, share)| dropper.share != *share)
        {
            self.controls
                .droppers
                .iter_mut()
                .zip(&rows[active].shares)
                .for_each(|(dropper, share)| dropper.share = *share);
            self.record(LoadEvent::Shedding {
                number: active,
                row: rows[active].clone(),
                load: rows[0].load,
            });
        }
        self.road_map = RoadMap {
            rows: rows.into(),
            active,
            is_closed: false,
        };
    }

    /// Whether every row has arrived. A rate that is measured after that says nothing of the work
    /// that is left.
    pub(super) fn is_input_over(&self) -> bool {
        self.blueprint.graph.sources().all(|(_, source)| {
            let mut partitions = source.partitions.iter().enumerate();
            partitions.all(|(number, partition)| {
                Some(source.due_before(number, self.now())) == partition.len()
            })
        })
    }

    fn draw_road_map(&self, capacity: f64) -> Vec<RoadRow> {
        let steps = self
            .blueprint
            .script
            .settings
            .get(&settings::SHEDDING_STEPS);
        let skews: Vec<f64> = self
            .blueprint
            .graph
            .ids()
            .map(|vertex| self.skew(vertex))
            .collect();
        let flows = |shares: &[f64]| {
            let mut flows = self.flows(&self.meter.offered, shares);
            flows
                .work
                .iter_mut()
                .zip(&skews)
                .for_each(|(work, skew)| *work *= skew);
            flows
        };
        let (whole, mut taken) = (self.utility(&[]), vec![0_u32; self.controls.droppers.len()]);
        let shares_of = |taken: &[u32]| -> Vec<f64> {
            taken
                .iter()
                .map(|it| f64::from(*it) / f64::from(steps))
                .collect()
        };
        let mut rows: Vec<RoadRow> = Vec::new();
        loop {
            let shares = shares_of(&taken);
            let ((busiest, load), utility) =
                (self.bottleneck(&flows(&shares)), self.utility(&shares));
            rows.push(RoadRow {
                shares,
                load,
                utility: if whole > 0.0 { utility / whole } else { 1.0 },
            });
            let price = |place: usize| {
                let mut more = taken.clone();
                more[place] += 1;
                let saved = load - self.load_of(busiest, &flows(&shares_of(&more)));
                (taken[place] < steps && saved > HAIR)
                    .then(|| (place, (utility - self.utility(&shares_of(&more))) / saved))
            };
            let cheapest = (0..taken.len())
                .filter_map(price)
                .reduce(|best, next| if next.1 < best.1 - HAIR { next } else { best });
            match cheapest {
                Some((place, _))
                    if rows.iter().filter(|row| row.load <= capacity).count() <= ROWS_AHEAD =>
                {
                    taken[place] += 1
                }
                _ => return rows,
            }
        }
    }

    /// Each way from a source to the sink is a query, whose utility falls in line with the rows
    /// that it loses.
    fn utility(&self, dropped: &[f64]) -> f64 {
        let graph = &self.blueprint.graph;
        let left_by = |start: OperatorId| {
            let links = self.controls.chains[start.0]
                .iter()
                .filter_map(|link| match link.step {
                    StatelessOperator::Drop(PlaceId(place)) => Some(1.0 - dropped.get(place)?),
                    _ => Some(graph.station(link.station?).weight),
                });
            graph.station(start).weight * links.product::<f64>()
        };
        let mut worth = vec![0.0; graph.vertices.len()];
        for vertex in graph.ids().collect::<Vec<_>>().into_iter().rev() {
            let onward = graph
                .edges_from(vertex)
                .map(|(id, edge)| left_by(graph.edge_station(id)) * worth[edge.to.0]);
            worth[vertex.0] =
                left_by(OperatorId(vertex.0)) * onward.reduce(|a, b| a + b).unwrap_or(1.0);
        }
        graph.sources().map(|(vertex, _)| worth[vertex.0]).sum()
    }
}
