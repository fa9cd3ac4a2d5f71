//! Faults that the seed chooses, for testing a job in the manner of a chaos monkey.
//!
//! Only faults that the job can survive are chosen, so its result has to come out the same.

use super::event::FaultEvent;
use super::recovery::Failover;
use crate::base::settings;
use crate::flink::checkpoint::{CheckpointCoordinator, CheckpointTrigger};
use crate::flink::graph::{JobPlan, Placement};
use crate::flink::runtime::{Cluster, Intervention};
use crate::flink::slowdown::{JobComponent, Slowdown};
use crate::sim::{Duration, Random};

/// The time between faults in a job without checkpoints, in rows of its slowest source.
const ROWS_BETWEEN_FAULTS: u64 = 10;

/// By what share the time between two faults can differ from the usual.
const DELAY_SPREAD: f64 = 0.9;

#[derive(Clone)]
pub struct Chaos {
    random: Random,
    injected: u32,
    most: u32,
}

impl Chaos {
    pub fn new(plan: &JobPlan) -> Chaos {
        let settings = &plan.script.settings;
        let most = if settings.get(&settings::CHAOS) {
            settings.get(&settings::CHAOS_FAULTS)
        } else {
            0
        };
        Chaos {
            random: Random::new(plan.seed, "chaos"),
            injected: 0,
            most,
        }
    }

    /// The time to the next fault, which is about one checkpoint interval. `None` if none is left.
    pub fn next_delay(&mut self, plan: &JobPlan) -> Option<Duration> {
        if self.injected >= self.most {
            return None;
        }
        let usual = plan
            .checkpoints
            .interval
            .unwrap_or(plan.slowest_row_interval() * ROWS_BETWEEN_FAULTS);
        Some(usual.scaled(self.random.around_one(DELAY_SPREAD)))
    }

    pub fn choose_fault(
        &mut self,
        failover: &Failover,
        coordinator: &CheckpointCoordinator,
        cluster: &mut Cluster<'_>,
    ) -> Intervention {
        self.injected += 1;
        cluster.env.record(FaultEvent::Chaos {
            number: self.injected,
            most: self.most,
        });

        // Every fault draws the same numbers, whichever of them it uses.
        let plan = cluster.plan;
        let channels = cluster.graph.network().channels();
        let parallelism = 1 + self
            .random
            .below(cluster.graph.placement().job_parallelism() + 2);
        let slowdown = Slowdown::Slowed(1 + self.random.below(6));
        let channel = &channels[self.random.below(channels.len() as u32) as usize];
        let channel = JobComponent::Channel(channel.sender().subtask, channel.receiver().subtask);
        let can_rescale = || Placement::new(plan, parallelism).is_ok();

        match self.random.below(12) {
            0 if plan.is_highly_available() => Intervention::CrashCoordinator,
            0..=3 if failover.would_restart(plan, cluster.now()) => Intervention::Crash(None),
            4 if can_rescale() => Intervention::Rescale(parallelism),
            5 if can_rescale() => Intervention::Checkpoint(CheckpointTrigger::Rescale(parallelism)),
            6 | 7 if coordinator.has_pending() => Intervention::AbortCheckpoint,
            8 => Intervention::LoseNotice,
            9 => Intervention::SlowDown(vec![channel], slowdown),
            10 => Intervention::SlowDown(vec![JobComponent::Storage], slowdown),
            11 => Intervention::Checkpoint(CheckpointTrigger::Savepoint),
            _ => Intervention::Checkpoint(CheckpointTrigger::Requested),
        }
    }
}
