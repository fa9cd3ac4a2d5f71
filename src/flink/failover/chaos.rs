//! Faults that the seed chooses.

use crate::base::error::Result;
use crate::base::settings::{self, Settings};
use crate::flink::checkpoint::CheckpointTrigger;
use crate::flink::runtime::{FaultEvent, Intervention, Job, JobComponent, JobEvent, Slowdown};
use crate::sim::{Random, Rank};

/// The time between faults, in rows of the slowest source, for a job without checkpoints.
const BEATS_APART: u64 = 10;

#[derive(Clone)]
pub struct Chaos {
    random: Random,
    struck: u32,
    most: u32,
}

impl Chaos {
    pub fn new(settings: &Settings, seed: u64) -> Chaos {
        let most = if settings.get(&settings::CHAOS) {
            settings.get(&settings::CHAOS_FAULTS)
        } else {
            0
        };
        Chaos {
            random: Random::new(seed, "chaos"),
            struck: 0,
            most,
        }
    }
}

impl Job {
    /// Counts from when the job is up, so that it has time to get somewhere between faults.
    pub(crate) fn schedule_chaos(&mut self) {
        if self.chaos.struck < self.chaos.most {
            let usual = self
                .blueprint
                .checkpoints
                .interval
                .unwrap_or(self.blueprint.beat() * BEATS_APART);
            let at = self.back_at().unwrap_or(self.now())
                + usual.scaled(self.chaos.random.around_one(0.9));
            self.scheduler.schedule(at, Rank::LAST, JobEvent::Chaos);
        }
    }

    pub(crate) fn strike(&mut self) -> Result<()> {
        self.chaos.struck += 1;
        self.record(FaultEvent::Chaos {
            number: self.chaos.struck,
            most: self.chaos.most,
        });
        let fault = self.choose_fault();
        self.intervene(fault)?;
        self.schedule_chaos();
        Ok(())
    }

    /// Only one that the job can survive.
    fn choose_fault(&mut self) -> Intervention {
        let survives_crash = self.would_restart();
        let (has_standby, random, deployment) = (
            self.is_highly_available(),
            &mut self.chaos.random,
            &self.deployment,
        );
        let (parallelism, slowing) = (
            1 + random.below(deployment.layout.parallelism + 2),
            Slowdown::Slowed(1 + random.below(6)),
        );
        let channel = &deployment.channels[random.below(deployment.channels.len() as u32) as usize];
        let [from, to] = [channel.from, channel.to].map(|end| deployment.tasks[end.0].subtask);
        match random.below(12) {
            0 if has_standby => Intervention::CrashCoordinator,
            0..=3 if survives_crash => Intervention::Crash(None),
            4 if self.blueprint.check_parallelism(parallelism).is_ok() => {
                Intervention::Rescale(parallelism)
            }
            5 if self.blueprint.check_parallelism(parallelism).is_ok() => {
                Intervention::Checkpoint(CheckpointTrigger::Rescale(parallelism))
            }
            6 | 7 if self.coordinator.pending().next().is_some() => Intervention::AbortCheckpoint,
            8 => Intervention::LoseNotice,
            9 => Intervention::Drag(vec![JobComponent::Channel(from, to)], slowing),
            10 => Intervention::Drag(vec![JobComponent::Storage], slowing),
            11 => Intervention::Checkpoint(CheckpointTrigger::Savepoint),
            _ => Intervention::Checkpoint(CheckpointTrigger::Requested),
        }
    }
}
