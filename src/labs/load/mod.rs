//! What a job can do under pressure.
//!
//! The [`meter`] counts rows and time at every operator, and the [`model`] works out from those
//! counts what load some other rate, order or width would bring. Three policies decide by it:
//! [`reorder`] moves filters forward, [`shedding`] drops rows, and [`scaling`] adds subtasks.
//! [`spreading`] shares a hot key out. The rest is about state: [`migration`] moves it while the
//! job runs, [`rereading`] counts what a rescale reads of it, and a [`standby`] keeps it at hand.

mod dropper;
mod event;
mod handover;
mod journal;
mod lossy;
mod meter;
mod migration;
mod model;
mod reorder;
mod rereading;
mod scaling;
mod shedding;
mod spreading;
mod standby;

use std::rc::Rc;

pub use dropper::{DropPlace, Dropper, PlaceId, Victims};
pub use event::{LoadEvent, LoadPolicy, PolicyObstacle};
pub use handover::Handover;
pub(crate) use journal::Handled;
pub use meter::{FlowCount, LatencyPoint, Meter, MeterSample};
pub use migration::{KeyGroupMove, Migration, MigrationStrategy};
pub use rereading::Rereading;
pub use scaling::{Autoscaler, Sizing};
pub use shedding::{RoadMap, RoadRow};
pub use spreading::{Partitioner, Spreader};
pub use standby::{Standby, StandbyScheme};

use crate::base::error::{Class, Result};
use crate::base::settings::{self, AutoscalerType, Settings, SheddingMode, StandbyMode};
use crate::flink::graph::{ChainedOperator, Exchange, JobPlan, OperatorId};
use crate::flink::runtime::{Job, JobStatus};
use crate::protocol::VertexId;
use crate::sim::Duration;

const USUAL_PERIOD: Duration = Duration::millis(1000);
/// Keeps the rounding of sums from tipping a load that is just at a limit over it.
const HAIR: f64 = 1e-6;
/// The periods for which a lag has to grow before its cause is looked for.
const PATIENCE: usize = 5;

/// What the settings ask for.
pub struct Policies {
    pub period: Duration,
    pub hop_time: Duration,
    pub partitioner: Option<Partitioner>,
    pub merge_interval: Duration,
    pub support: f64,
    pub counting_error: f64,
    pub autoscaler: Option<Autoscaler>,
    pub strategy: MigrationStrategy,
    pub scheme: Option<StandbyScheme>,
    /// False for a job that the simulator drives from outside its channels, as it does loops and
    /// micro-batches.
    pub is_plain: bool,
}

impl Policies {
    pub fn new(settings: &Settings, is_plain: bool) -> Result<Policies> {
        let (support, counting_error) = (
            settings.get(&settings::HEAVY_SUPPORT),
            settings.get(&settings::HEAVY_ERROR),
        );
        let refusal = |key: &str, need: &str| {
            Err(Class::InvalidConfValue.error(format!("`{key}` has to be {need}.")))
        };
        if counting_error == 0.0 || counting_error >= support {
            return refusal(
                settings::HEAVY_ERROR.key,
                &format!("above 0, and below `{}`", settings::HEAVY_SUPPORT.key),
            );
        }
        if let Some(share) = [&settings::UTILIZATION, &settings::HEADROOM]
            .into_iter()
            .find(|it| settings.get(it) == 0.0)
        {
            return refusal(share.key, "above 0");
        }

        Ok(Policies {
            period: settings
                .get(&settings::MEASURE_PERIOD)
                .unwrap_or_default()
                .unless_zero()
                .unwrap_or(USUAL_PERIOD),
            hop_time: settings.get(&settings::HOP_TIME),
            partitioner: settings.get(&settings::PARTITIONER),
            merge_interval: settings
                .get(&settings::MERGE_INTERVAL)
                .max(Duration::millis(1)),
            support,
            counting_error,
            autoscaler: match settings.get(&settings::AUTOSCALER) {
                AutoscalerType::Off => None,
                AutoscalerType::Ds2 => Some(Autoscaler::Ds2),
                AutoscalerType::Threshold => Some(Autoscaler::Threshold),
            },
            strategy: settings.get(&settings::MIGRATION),
            scheme: match settings.get(&settings::STANDBY) {
                StandbyMode::Off => None,
                StandbyMode::Passive => Some(StandbyScheme::Passive),
                StandbyMode::Active => Some(StandbyScheme::Active),
                StandbyMode::UpstreamBackup => Some(StandbyScheme::UpstreamBackup),
            },
            is_plain,
        })
    }
}

/// What tasks and policies share. It outlives a crash.
#[derive(Clone)]
pub struct Controls {
    /// By the station at which each begins, in the order in which they now run.
    pub chains: Rc<Vec<Vec<ChainedOperator>>>,
    /// By place.
    pub droppers: Vec<Dropper>,
    /// By station, since the run began.
    pub counts: Vec<FlowCount>,
    declined: Vec<(LoadPolicy, Rc<str>, PolicyObstacle)>,
    /// The pairs of operators that have changed places. None does so twice, or correlated filters
    /// might never settle.
    swapped: Vec<[OperatorId; 2]>,
}

impl Controls {
    pub fn new(JobPlan { graph, seed, .. }: &JobPlan) -> Controls {
        let chains = graph
            .vertices
            .iter()
            .map(|it| it.chain.clone())
            .chain(graph.edges.iter().map(|it| it.chain.clone()));
        Controls {
            chains: Rc::new(chains.collect()),
            droppers: (0..graph.drop_places.len())
                .map(|place| Dropper::new(*seed, PlaceId(place)))
                .collect(),
            counts: vec![FlowCount::default(); graph.stations.len()],
            declined: Vec::new(),
            swapped: Vec::new(),
        }
    }

    pub fn count(&mut self, station: OperatorId, rows_in: u64, rows_out: u64, spent: Duration) {
        let more = FlowCount {
            rows_in: rows_in as f64,
            rows_out: rows_out as f64,
            seconds: spent.seconds(),
        };
        self.counts[station.0] = self.counts[station.0].plus(more, 1.0);
    }
}

impl Job {
    /// Called before each tick. Closes the periods that have ended since the last, and lets the
    /// policies act.
    pub(crate) fn measure(&mut self) {
        let (period, now) = (self.blueprint.policies.period, self.now());
        if now < self.meter.since + period {
            return;
        }
        self.take_sample(self.meter.since + period);
        if self.status == JobStatus::Running && self.takeover.is_none() {
            self.reorder();
            self.shed();
            self.autoscale();
            self.explain_lag();
        }
        // Nothing happened in the others, so they make one sample.
        if let periods @ 1.. = (now - self.meter.since).ratio(period) as u64 {
            self.take_sample(self.meter.since + period * periods);
        }
    }
    /// Says so if the lag keeps growing for a cause that neither shedding nor scaling goes by.
    fn explain_lag(&mut self) {
        let (blueprint, samples) = (
            self.blueprint.clone(),
            Vec::from_iter(self.meter.samples.iter().rev().take(PATIENCE + 1)),
        );
        let is_scaled = blueprint.policies.autoscaler.is_some();
        let is_falling_behind = samples.len() > PATIENCE
            && samples
                .windows(2)
                .all(|it| it[0].lag > it[1].lag && it[0].read < 0.8 * it[0].offered);
        let is_steady = self.planned.is_none()
            && self.migration.is_none()
            && self.deployment.tasks.iter().all(|task| {
                task.up_since + blueprint.policies.period * PATIENCE as u64 <= self.now()
            });
        if !is_falling_behind || !is_steady || (!is_scaled && self.controls.droppers.is_empty()) {
            return;
        }
        if samples.iter().all(|sample| sample.busiest < 0.7) {
            return self.decline(LoadPolicy::Model, "", PolicyObstacle::NoCoreIsBusy);
        }
        let is_saturated = |vertex: VertexId| {
            self.deployment
                .tasks_of(vertex)
                .any(|(id, _)| self.meter.busy.get(id.0).is_some_and(|busy| *busy > 0.95))
        };
        let skewed = blueprint
            .graph
            .ids()
            .find(|vertex| is_scaled && is_saturated(*vertex) && self.skew(*vertex) > 1.25);
        skewed.into_iter().for_each(|vertex| {
            self.decline(
                LoadPolicy::Autoscaler,
                blueprint.graph.operator_name(vertex),
                PolicyObstacle::Skew,
            )
        });
    }

    /// Logs what the policies have made of the graph, and where they could do nothing.
    pub(crate) fn give_advice(&mut self) {
        let blueprint = self.blueprint.clone();
        let (graph, policies) = (&blueprint.graph, &blueprint.policies);
        graph
            .advice
            .iter()
            .for_each(|event| self.record(event.clone()));
        for (vertex, operator) in graph
            .operators()
            .filter(|_| policies.partitioner.is_some_and(Partitioner::spreads))
        {
            let is_merge = graph.edges.iter().any(|edge| {
                matches!(edge.exchange, Exchange::Spread(_))
                    && graph.edges_from(edge.to).any(|(_, on)| on.to == vertex)
            });
            if operator.layout().has_keys() && !is_merge {
                let why = match operator.logic().accumulators() {
                    None => PolicyObstacle::NoAggregate,
                    Some(_) if graph.edges_to(vertex).any(|edge| edge.has_updates) => {
                        PolicyObstacle::Updates
                    }
                    Some(_) => PolicyObstacle::NoMerge,
                };
                self.decline(LoadPolicy::Partitioner, graph.operator_name(vertex), why);
            }
        }
        let has_loops = !graph.loops.is_empty();
        for (rule, is_hindered) in [
            (
                LoadPolicy::Shedding,
                has_loops
                    && blueprint.script.settings.get(&settings::SHEDDING) != SheddingMode::Off,
            ),
            (
                LoadPolicy::Autoscaler,
                has_loops && policies.autoscaler == Some(Autoscaler::Ds2),
            ),
            (
                LoadPolicy::Standby,
                !policies.is_plain && policies.scheme.is_some(),
            ),
        ] {
            if is_hindered {
                self.decline(
                    rule,
                    "this job",
                    if rule == LoadPolicy::Standby {
                        PolicyObstacle::NotPlain
                    } else {
                        PolicyObstacle::Loop
                    },
                );
            }
        }
    }

    /// Says why a policy does not act, unless that has been said.
    fn decline(&mut self, rule: LoadPolicy, subject: &str, why: PolicyObstacle) {
        let said = (rule, Rc::from(subject), why);
        if !self.controls.declined.contains(&said) {
            self.record(LoadEvent::Declined {
                rule,
                subject: said.1.clone(),
                why,
            });
            self.controls.declined.push(said);
        }
    }
}
