//! Losing the JobManager, and electing another: Flink's high availability.
//!
//! Only the JobManager knows which checkpoint is the latest, so without high availability the job
//! is lost with it. With it, the job graph and the checkpoints are files in storage, and ZooKeeper
//! holds a pointer to each. A pointer is written only when its checkpoint is complete, so a
//! successor never finds one that was pending.
//!
//! ```text
//!   crash      session timeout     election   read pointers   get slots   deploy
//!     ✕──────────Unnoticed───────┼─Electing─┼───Reading────┼─Requesting─┼─Deploying─► running
//!                     ▲
//!                     the tasks miss their heartbeat, and fail by themselves
//! ```

use super::event::FaultEvent;
use super::outage::{FailoverPhase, FailureCause};
use super::recovery::{Failover, Shutdown};
use crate::base::error::{Class, Result};
use crate::base::settings;
use crate::base::units::Bytes;
use crate::flink::checkpoint::CheckpointDriver;
use crate::flink::runtime::{Cluster, Intervention, JobEvent, MissedAction, Task, cost};
use crate::flink::slowdown::JobComponent;
use crate::sim::{Duration, Time};

const PHASES: [FailoverPhase; 5] = [
    FailoverPhase::Unnoticed,
    FailoverPhase::Electing,
    FailoverPhase::Reading,
    FailoverPhase::RequestingSlots,
    FailoverPhase::Deploying,
];

/// A new leader reads the job graph and the metadata of the latest checkpoint.
const FILES_READ_BY_NEW_LEADER: u64 = 2;

/// Which JobManager leads the job.
#[derive(Clone, Default)]
pub struct Leadership {
    /// Counts from 0, and goes up with each election.
    leader: u32,
    elected: Time,
    failover: Option<LeaderFailover>,
}

/// How far the replacement of a lost leader has got.
#[derive(Clone, Copy)]
pub struct LeaderFailover {
    phase: FailoverPhase,
    /// When each phase ends. Without high availability, the first never does.
    ends: [Time; PHASES.len()],
}

impl LeaderFailover {
    /// `noticed_in` is `None` if no standby is watching.
    fn starting_now(noticed_in: Option<Duration>, cluster: &Cluster<'_>) -> LeaderFailover {
        let storage = cluster.env.external.slowdowns.of(JobComponent::Storage);
        let reading = storage
            .stretch(cluster.plan.checkpoints.storage_time(Bytes(0)) * FILES_READ_BY_NEW_LEADER);
        let noticed = noticed_in.map_or(Time::NEVER, |delay| cluster.now() + delay);
        let elected = noticed + cost::ELECTION;
        let has_read = elected + reading;
        let has_slots = has_read + cost::SLOTS;
        LeaderFailover {
            phase: FailoverPhase::Unnoticed,
            ends: [
                noticed,
                elected,
                has_read,
                has_slots,
                has_slots + cost::DEPLOY,
            ],
        }
    }

    pub fn phase(self) -> FailoverPhase {
        self.phase
    }

    pub fn end_of(self, phase: FailoverPhase) -> Time {
        self.ends[phase as usize]
    }

    /// The old leader's tasks go down, until the new leader has deployed its own.
    fn stop_tasks(
        self,
        failover: &mut Failover,
        checkpoints: &mut CheckpointDriver,
        cluster: &mut Cluster<'_>,
    ) {
        let shutdown = Shutdown {
            cause: FailureCause::CoordinatorLost,
            region: None,
            placement: None,
            restart_at: self.end_of(FailoverPhase::Deploying),
        };
        failover.stop_tasks(shutdown, checkpoints, cluster);
    }
}

impl Leadership {
    /// Crashes the leader. Returns an error if there is no standby to take over.
    pub fn crash_leader(
        &mut self,
        failover: &mut Failover,
        checkpoints: &mut CheckpointDriver,
        cluster: &mut Cluster<'_>,
    ) -> Result<()> {
        // Until the election there is no leader to crash, so the crash waits for the next one.
        if let Some(under_way) = self
            .failover
            .filter(|under_way| under_way.phase <= FailoverPhase::Electing)
        {
            let elected = under_way.end_of(FailoverPhase::Electing);
            cluster
                .env
                .schedule(elected, JobEvent::Intervene(Intervention::CrashCoordinator));
            return Ok(());
        }

        let plan = cluster.plan;
        let noticed_in = plan
            .is_highly_available()
            .then(|| plan.script.settings.get(&settings::SESSION_TIMEOUT));
        let takeover = LeaderFailover::starting_now(noticed_in, cluster);
        self.failover = Some(takeover);
        cluster
            .env
            .record(FaultEvent::CoordinatorLost { noticed_in });

        // All that the leader had in its memory is gone.
        failover.forget_failures(plan);
        if let Some(request) = checkpoints.on_leader_lost(cluster) {
            cluster
                .env
                .record_missed_action(MissedAction::RequestLost(request));
        }
        cluster
            .env
            .cancel(|event| matches!(event, JobEvent::Restart(_) | JobEvent::LeaderFailover(_)));

        if noticed_in.is_none() || cluster.graph.tasks().iter().any(Task::is_down) {
            takeover.stop_tasks(failover, checkpoints, cluster);
        } else {
            let missed_at = plan.heartbeats.missed_at(self.elected, cluster.now());
            cluster.env.schedule(missed_at, JobEvent::HeartbeatMissed);
        }
        for [previous, phase] in PHASES.array_windows() {
            cluster
                .env
                .schedule(takeover.end_of(*previous), JobEvent::LeaderFailover(*phase));
        }

        if noticed_in.is_none() {
            return Err(Class::WeirJobFailed.error(format!(
                "The coordinator was lost, and the job with it: nothing else knows the job or its \
                 latest checkpoint. With `{}` set to zookeeper, a standby would take over.",
                settings::HIGH_AVAILABILITY.key
            )));
        }
        Ok(())
    }

    /// The tasks fail by themselves, before ZooKeeper has told them that the leader is gone.
    pub fn on_heartbeat_missed(
        &self,
        failover: &mut Failover,
        checkpoints: &mut CheckpointDriver,
        cluster: &mut Cluster<'_>,
    ) {
        let Some(takeover) = self.failover else {
            return;
        };
        let rows_in_flight = cluster.graph.network().rows_in_flight();
        cluster
            .env
            .record(FaultEvent::HeartbeatMissed { rows_in_flight });
        takeover.stop_tasks(failover, checkpoints, cluster);
    }

    pub fn enter_phase(
        &mut self,
        phase: FailoverPhase,
        failover: &mut Failover,
        checkpoints: &mut CheckpointDriver,
        cluster: &mut Cluster<'_>,
    ) {
        let Some(takeover) = &mut self.failover else {
            return;
        };
        takeover.phase = phase;
        if phase == FailoverPhase::Reading {
            self.leader += 1;
            self.elected = cluster.now();
        }
        cluster.env.record(FaultEvent::TakingOver {
            phase,
            leader: self.leader,
            latest: cluster
                .env
                .external
                .storage
                .latest()
                .map(|checkpoint| checkpoint.id),
            slots: cluster.graph.slots(),
        });
        // The old leader is fenced off, and any tasks that it had started go with it.
        if failover.down_until().is_none() {
            takeover.stop_tasks(failover, checkpoints, cluster);
        }
    }

    /// The new leader has deployed the job.
    pub fn on_restart(&mut self) {
        self.failover = None;
    }

    pub fn leader(&self) -> u32 {
        self.leader
    }

    /// Set from the loss of a leader until its successor has restarted the job.
    pub fn failover(&self) -> Option<LeaderFailover> {
        self.failover
    }
}
