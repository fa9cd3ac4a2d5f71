//! A running job: all of its state, and the events that move it on.

use std::collections::VecDeque;
use std::rc::Rc;

use super::ending::Stalemate;
use super::event::TraceEvent;
use super::execution_graph::{ExecutionGraph, TaskId};
use super::intervention::{Intervention, JobComponent, Slowdown};
use crate::base::error::Result;
use crate::base::{limits, settings};
use crate::data::Row;
use crate::flink::audit::Audit;
use crate::flink::audit::row_trace::RowTrace;
use crate::flink::audit::traffic::Traffic;
use crate::flink::checkpoint::stop_the_world::Halt;
use crate::flink::checkpoint::{
    AbortReason, Acknowledgement, Barrier, CheckpointCoordinator, CheckpointStorage,
    CheckpointTrigger,
};
use crate::flink::connectors::ExternalSink;
use crate::flink::connectors::source::Inbox;
use crate::flink::failover::{Chaos, FailoverPhase, LeaderFailover, Outage, Recovery, Restarts};
use crate::flink::graph::{JobPlan, Placement};
use crate::flink::time::EventTime;
use crate::labs::iteration::Deadlock;
use crate::labs::lake::PreparedCommit;
use crate::labs::load::{Controls, KeyGroupMove, Meter, Migration, RoadMap};
use crate::plan::Script;
use crate::protocol::{CheckpointId, Subtask};
use crate::sim::{Duration, Random, Rank, Scheduler, Time, Trace};

/// Past this, routine events are left out.
const EVENTS_KEPT: usize = 5_000;

/// How long an endless generator is run, unless the settings say.
const ENDLESS_RUN: Duration = Duration::millis(60_000);

#[derive(Clone)]
pub enum JobEvent {
    /// The task may have something to do.
    Wake(TaskId),
    /// A source's next row or a timer is due, or else only some state expires.
    Alarm {
        task: TaskId,
        is_expiry: bool,
    },
    CheckpointDue,
    /// The coordinator's call reaches the sources.
    Trigger {
        barrier: Barrier,
        occasion: CheckpointTrigger,
    },
    /// An unaligned checkpoint stops aligning.
    Overdue(Barrier),
    Expire(CheckpointId),
    /// These two reach the coordinator.
    Acknowledge(Acknowledgement),
    Decline {
        id: CheckpointId,
        task: Subtask,
    },
    /// Word of a completed checkpoint reaches the sink.
    Notify {
        id: CheckpointId,
        is_final: bool,
    },
    /// Word of an aborted one reaches the tasks.
    Aborted(CheckpointId),
    /// Halted sources hear that they may go on.
    Release(CheckpointId),
    Intervene(Intervention),
    Chaos,
    Takeover(FailoverPhase),
    /// The tasks have waited too long for a heartbeat from the coordinator.
    HeartbeatMissed,
    Restart(Outage),
    /// The time is up.
    Stop,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum JobStatus {
    Running,
    /// All of it, between a fault and the restart, which never comes if `until` is [`Time::NEVER`].
    Down {
        until: Time,
    },
    Finished,
    /// The run is over, with the job still up.
    Stopped,
}

#[derive(Clone)]
pub struct Job {
    pub blueprint: Rc<JobPlan>,
    pub status: JobStatus,
    pub deployment: ExecutionGraph,
    pub halt: Option<Halt>,
    /// These outlive a crash of the tasks.
    pub coordinator: CheckpointCoordinator,
    /// Which of the coordinators leads, from 0, and how far the next has got if that one is lost.
    pub leader: u32,
    pub(crate) leader_since: Time,
    pub takeover: Option<LeaderFailover>,
    /// These outlive everything.
    pub storage: CheckpointStorage,
    pub outside: ExternalSink,
    pub prepared_commits: Vec<PreparedCommit>,
    pub inbox: Inbox,
    pub drags: Vec<(JobComponent, Slowdown)>,
    /// What the policies have decided, and are doing.
    pub controls: Controls,
    pub road_map: RoadMap,
    pub(crate) moves: VecDeque<KeyGroupMove>,
    pub migration: Option<Migration>,
    /// What the job will be once it has stopped at a savepoint, and what it was before its latest
    /// change.
    pub(crate) planned: Option<Rc<Placement>>,
    pub former: Option<Rc<Placement>>,
    /// These only watch.
    pub meter: Meter,
    pub audit: Audit,
    pub traffic: Traffic,
    pub recoveries: Vec<Recovery>,
    pub trace: Trace<TraceEvent>,
    pub fates: Trace<RowTrace>,
    /// Whether the time is up. No more is read, and what is on its way is delivered.
    pub(crate) is_winding_down: bool,
    /// What waits for the job to be back, in order.
    pub(crate) postponed: Vec<Intervention>,
    /// What waits for stalled storage.
    pub(crate) stalled_writes: Vec<Acknowledgement>,
    /// Whether word of the next completed checkpoint will go astray.
    pub loses_notice: bool,
    pub deadlock: Option<Deadlock>,
    /// The latest micro-batch for which a checkpoint has been asked.
    pub(crate) checkpointed_batch: Option<EventTime>,
    pub(crate) stalemate: Stalemate,
    pub(crate) restarts: Restarts,
    pub(crate) chaos: Chaos,
    pub(crate) victims: Random,
    pub(crate) scheduler: Scheduler<JobEvent>,
}

impl Job {
    pub fn new(script: Rc<Script>, seed: u64) -> Result<Job> {
        let parallelism = script.settings.get(&settings::PARALLELISM);
        let blueprint = Rc::new(JobPlan::new(script, seed)?);
        blueprint
            .graph
            .vertices
            .iter()
            .filter_map(|it| it.stated_width)
            .try_for_each(|it| blueprint.check_width(it))?;
        let stated = blueprint
            .script
            .settings
            .get(&settings::RUN_DURATION)
            .unwrap_or_default()
            .unless_zero();
        let length = stated.or(blueprint.is_endless().then_some(ENDLESS_RUN));
        let mut job = Job::start(Rc::new(Placement::new(&blueprint, parallelism)?), blueprint);
        job.schedule_chaos();
        length.into_iter().for_each(|length| {
            job.scheduler
                .schedule(Time::START + length, Rank::LAST, JobEvent::Stop)
        });
        Ok(job)
    }

    /// The same job, undisturbed and dropping nothing, over just the rows that this one has read.
    pub fn without_shedding(&self) -> Job {
        let mut exact = Job::start(self.deployment.layout.clone(), self.blueprint.clone());
        exact.road_map.is_closed = true;
        exact.read_as_far_as(self);
        exact
    }

    fn start(layout: Rc<Placement>, blueprint: Rc<JobPlan>) -> Job {
        let seed = blueprint.seed;
        let mut job = Job {
            status: JobStatus::Running,
            deployment: ExecutionGraph::new(&blueprint, layout, Time::START, Time::START),
            controls: Controls::new(&blueprint),
            road_map: RoadMap::default(),
            moves: VecDeque::new(),
            migration: None,
            planned: None,
            former: None,
            meter: Meter::new(&blueprint),
            halt: None,
            coordinator: CheckpointCoordinator::default(),
            leader: 0,
            leader_since: Time::START,
            takeover: None,
            storage: CheckpointStorage::default(),
            audit: Audit::default(),
            traffic: Traffic::default(),
            outside: ExternalSink::default(),
            prepared_commits: Vec::new(),
            inbox: Inbox::default(),
            drags: Vec::new(),
            recoveries: Vec::new(),
            fates: Trace::default(),
            trace: Trace::default(),
            is_winding_down: false,
            postponed: Vec::new(),
            stalled_writes: Vec::new(),
            loses_notice: false,
            deadlock: None,
            checkpointed_batch: None,
            stalemate: Stalemate::default(),
            restarts: Restarts::new(&blueprint),
            chaos: Chaos::new(&blueprint.script.settings, seed),
            victims: Random::new(seed, "crash victims"),
            scheduler: Scheduler::default(),
            blueprint,
        };
        job.give_advice();
        job.start_tasks();
        job.schedule_first_checkpoint();
        job
    }

    pub fn now(&self) -> Time {
        self.scheduler.now()
    }

    pub fn next_time(&self) -> Option<Time> {
        self.scheduler.next_time()
    }

    pub fn step(&mut self) -> Result<()> {
        let Some(tick) = self.scheduler.pop() else {
            return Ok(());
        };
        self.measure();
        match tick {
            JobEvent::Wake(task) | JobEvent::Alarm { task, .. } => self.wake(task)?,
            JobEvent::CheckpointDue => self.on_checkpoint_due(),
            JobEvent::Trigger { barrier, occasion } => self.trigger(barrier, occasion)?,
            JobEvent::Overdue(barrier) => self.on_overdue(barrier),
            JobEvent::Expire(id) => self.expire(id)?,
            JobEvent::Acknowledge(word) => self.acknowledge(word),
            JobEvent::Decline { id, task } => self.abort(id, AbortReason::Declined(task)),
            JobEvent::Notify { id, is_final } => self.notify(id, is_final),
            JobEvent::Aborted(id) => self.on_aborted(id)?,
            JobEvent::Release(id) => self.on_release(id),
            JobEvent::Intervene(intervention) => self.intervene(intervention)?,
            JobEvent::Chaos => self.strike()?,
            JobEvent::Takeover(phase) => self.enter_phase(phase),
            JobEvent::HeartbeatMissed => self.on_heartbeat_missed(),
            JobEvent::Restart(outage) => self.restart(outage),
            JobEvent::Stop => self.wind_down(),
        }
        if self.status == JobStatus::Running {
            self.copy_if_drained()?;
            self.drive_moves()?;
            self.start_checkpoint()?;
            self.drive_batches();
            self.watch_loops()?;
        }
        if self.is_quiet() {
            self.stop();
        }
        limits::TIME_MS.check(self.now().millis())
    }

    pub(crate) fn record(&mut self, event: impl Into<TraceEvent>) {
        let event = event.into();
        if self.trace.len() < EVENTS_KEPT || !event.is_routine() {
            self.trace.record(self.scheduler.now(), event);
        }
        if self.trace.len() == EVENTS_KEPT {
            self.trace
                .record(self.scheduler.now(), TraceEvent::LogThinned);
        }
    }

    pub(crate) fn schedule(&mut self, at: Time, tick: JobEvent) {
        self.scheduler.schedule(at, Rank::FIRST, tick);
    }

    /// The table that readers of the sink see.
    pub fn table(&self) -> Vec<&Row> {
        self.blueprint
            .graph
            .sink()
            .table(self.outside.changelog.iter().map(|shown| &shown.event))
    }

    pub(crate) fn start_tasks(&mut self) {
        self.status = JobStatus::Running;
        self.apply_drags();
        self.start_standbys();
        self.wake_all();
    }

    pub(crate) fn wake_all(&mut self) {
        self.deployment
            .ids()
            .for_each(|task| self.schedule(self.now(), JobEvent::Wake(task)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::run::{Run, World};
    use crate::scenario::{Mode, Scenario};

    #[test]
    fn what_a_long_stream_holds_stops_growing() {
        let sql = "SET 'weir.channel.buffer-rows' = '100'; SET 'parallelism.default' = '2';
            CREATE TABLE t (k INT, ts TIMESTAMP_LTZ(3), WATERMARK FOR ts AS ts) WITH ('connector' \
                   = 'datagen',
                'number-of-rows' = '100000', 'rows-per-second' = '1000', 'fields.k.min' = '1', \
                   'fields.k.max' = '5');
            CREATE TABLE nowhere (n BIGINT) WITH ('connector' = 'blackhole');
            INSERT INTO nowhere SELECT COUNT(*)
            FROM HOP(TABLE t, DESCRIPTOR(ts), INTERVAL '0.01' SECOND, INTERVAL '0.03' SECOND) \
                   GROUP BY k, window_start, window_end";
        let mut run = Run::start(&Scenario::new(Mode::Stream, sql.into())).unwrap();
        let mut held_at = |seconds: u64| {
            run.advance_to(Time::from_millis(seconds * 1000), || true);
            let World::Stream(job) = &run.world else {
                unreachable!()
            };
            let state = job
                .deployment
                .tasks
                .iter()
                .filter_map(|task| task.state())
                .map(|it| it.entry_count() + it.timers().count());
            assert!(
                job.status == JobStatus::Running
                    && state.sum::<usize>() < 500
                    && job.scheduler.pending().count() < 100
            );
            (
                job.trace.len(),
                job.fates.len(),
                job.outside.changelog.len(),
            )
        };
        assert_eq!(held_at(50), held_at(99));
    }
}
