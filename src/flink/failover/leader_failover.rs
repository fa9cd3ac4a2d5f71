//! Losing the coordinator.
//!
//! It alone knows which checkpoint is the latest, so without high availability the job is lost with
//! it. With it, the job graph and the checkpoints are files in storage, and ZooKeeper holds a
//! pointer to each. A pointer is written only when its checkpoint is complete, so a successor never
//! finds one that was pending.

use super::recovery::FailureCause;
use super::restart_strategy::Restarts;
use crate::base::error::{Class, Result};
use crate::base::settings;
use crate::base::settings::HighAvailabilityMode;
use crate::base::units::Bytes;
use crate::flink::checkpoint::{AbortReason, CheckpointTrigger};
use crate::flink::runtime::{
    FaultEvent, Intervention, Job, JobComponent, JobEvent, JobStatus, Miss, Task, TraceEvent, cost,
};
use crate::sim::Time;

/// In the order in which they follow each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FailoverPhase {
    /// ZooKeeper has not yet given the leader up. No checkpoint is taken, and the tasks run on
    /// until they miss the leader's heartbeat.
    Unnoticed,
    Electing,
    /// The new leader follows the pointers to the job graph and the latest checkpoint.
    Reading,
    RequestingSlots,
    Deploying,
}

#[derive(Clone, Copy)]
pub struct LeaderFailover {
    pub phase: FailoverPhase,
    /// When each phase ends. Without high availability, the first never does.
    ends: [Time; 5],
}

impl LeaderFailover {
    pub fn end_of(self, phase: FailoverPhase) -> Time {
        self.ends[phase as usize]
    }
}

impl Job {
    pub fn is_highly_available(&self) -> bool {
        self.blueprint
            .script
            .settings
            .get(&settings::HIGH_AVAILABILITY)
            == Some(HighAvailabilityMode::ZooKeeper)
    }

    pub(crate) fn crash_coordinator(&mut self) -> Result<()> {
        if let Some(takeover) = self
            .takeover
            .filter(|takeover| takeover.phase <= FailoverPhase::Electing)
        {
            self.inject(
                takeover.end_of(FailoverPhase::Electing),
                Intervention::CrashCoordinator,
            );
            return Ok(());
        }
        let (now, settings) = (self.now(), &self.blueprint.script.settings);
        let noticed_in = self
            .is_highly_available()
            .then(|| settings.get(&settings::SESSION_TIMEOUT));
        let reading = self
            .drag_of(JobComponent::Storage)
            .stretch(self.blueprint.checkpoints.storage_time(Bytes(0)) * 2);
        let mut end = noticed_in.map_or(Time::NEVER, |_| now);
        let ends = [
            noticed_in.unwrap_or_default(),
            cost::ELECTION,
            reading,
            cost::SLOTS,
            cost::DEPLOY,
        ]
        .map(|length| {
            end = end + length;
            end
        });
        self.restarts = Restarts::new(&self.blueprint);
        self.record(FaultEvent::CoordinatorLost { noticed_in });
        self.abort_all(AbortReason::CoordinatorLost);
        if let Some(occasion) = self
            .coordinator
            .next_request()
            .filter(|it| !matches!(it, CheckpointTrigger::Periodic | CheckpointTrigger::Final))
        {
            self.record(TraceEvent::ActionMissed {
                at_ms: now.millis(),
                why: Miss::RequestLost(occasion),
            });
        }
        self.coordinator = self.coordinator.successor();
        self.scheduler.retain(|tick| {
            !matches!(
                tick,
                JobEvent::CheckpointDue | JobEvent::Restart(_) | JobEvent::Takeover(_)
            )
        });
        self.takeover = Some(LeaderFailover {
            phase: FailoverPhase::Unnoticed,
            ends,
        });
        if noticed_in.is_none() || self.deployment.tasks.iter().any(Task::is_down) {
            self.go_down(FailureCause::CoordinatorLost, None, None, end);
        } else {
            self.schedule(
                self.blueprint.heartbeats.missed_at(self.leader_since, now),
                JobEvent::HeartbeatMissed,
            );
        }
        let phases = [
            FailoverPhase::Electing,
            FailoverPhase::Reading,
            FailoverPhase::RequestingSlots,
            FailoverPhase::Deploying,
        ];
        phases
            .into_iter()
            .zip(ends)
            .for_each(|(phase, begins)| self.schedule(begins, JobEvent::Takeover(phase)));
        noticed_in.map(drop).ok_or_else(|| {
            Class::WeirJobFailed.error(format!(
                "The coordinator was lost, and the job with it: nothing else knows the job or its \
                 latest checkpoint. With `{}` set to zookeeper, a standby would take over.",
                settings::HIGH_AVAILABILITY.key
            ))
        })
    }

    /// The tasks fail by themselves, before ZooKeeper has told them that the leader is gone.
    pub(crate) fn on_heartbeat_missed(&mut self) {
        let Some(takeover) = self.takeover else {
            return;
        };
        self.record(FaultEvent::HeartbeatMissed {
            rows_in_flight: self.deployment.rows_in_flight(),
        });
        self.go_down(
            FailureCause::CoordinatorLost,
            None,
            None,
            takeover.end_of(FailoverPhase::Deploying),
        );
    }

    pub(crate) fn enter_phase(&mut self, phase: FailoverPhase) {
        let Some(takeover) = &mut self.takeover else {
            return;
        };
        takeover.phase = phase;
        let back = takeover.end_of(FailoverPhase::Deploying);
        if phase == FailoverPhase::Reading {
            self.leader += 1;
            self.leader_since = self.now();
        }
        let (leader, latest, slots) = (
            self.leader,
            self.storage.latest().map(|it| it.id),
            self.deployment.slots(),
        );
        self.record(FaultEvent::TakingOver {
            phase,
            leader,
            latest,
            slots,
        });
        // The old leader is fenced off, and the tasks that it had started go with it.
        if self.status == JobStatus::Running {
            self.go_down(FailureCause::CoordinatorLost, None, None, back);
        }
    }
}
