//! A running job: all of its state, and the events that move it on.

use std::collections::VecDeque;
use std::rc::Rc;

use super::ending::Stalemate;
use super::event::Event;
use super::execution_graph::{Deployment, TaskId};
use super::intervention::{Drag, Intervention, Part};
use crate::base::error::Result;
use crate::base::{limits, settings};
use crate::data::Row;
use crate::flink::audit::Audit;
use crate::flink::audit::row_trace::Fate;
use crate::flink::audit::traffic::Traffic;
use crate::flink::checkpoint::stop_the_world::Halt;
use crate::flink::checkpoint::{Abort, Acknowledgement, Barrier, Coordinator, Occasion, Storage};
use crate::flink::connectors::Outside;
use crate::flink::connectors::source::Inbox;
use crate::flink::failover::{Chaos, Outage, Phase, Recovery, Restarts, Takeover};
use crate::flink::graph::{Blueprint, Layout};
use crate::flink::time::EventTime;
use crate::labs::iteration::Deadlock;
use crate::labs::lake::PreparedCommit;
use crate::labs::load::{Controls, Meter, Migration, Move, RoadMap};
use crate::plan::Script;
use crate::protocol::{CheckpointId, Subtask};
use crate::sim::{Duration, Random, Rank, Scheduler, Time, Trace};

/// Past this, routine events are left out.
const EVENTS_KEPT: usize = 5_000;

/// How long an endless generator is run, unless the settings say.
const ENDLESS_RUN: Duration = Duration::millis(60_000);

#[derive(Clone)]
pub enum Tick {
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
        occasion: Occasion,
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
    Takeover(Phase),
    /// The tasks have waited too long for a heartbeat from the coordinator.
    HeartbeatMissed,
    Restart(Outage),
    /// The time is up.
    Stop,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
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
    pub blueprint: Rc<Blueprint>,
    pub status: Status,
    pub deployment: Deployment,
    pub halt: Option<Halt>,
    /// These outlive a crash of the tasks.
    pub coordinator: Coordinator,
    /// Which of the coordinators leads, from 0, and how far the next has got if that one is lost.
    pub leader: u32,
    pub(crate) leader_since: Time,
    pub takeover: Option<Takeover>,
    /// These outlive everything.
    pub storage: Storage,
    pub outside: Outside,
    pub prepared_commits: Vec<PreparedCommit>,
    pub inbox: Inbox,
    pub drags: Vec<(Part, Drag)>,
    /// What the policies have decided, and are doing.
    pub controls: Controls,
    pub road_map: RoadMap,
    pub(crate) moves: VecDeque<Move>,
    pub migration: Option<Migration>,
    /// What the job will be once it has stopped at a savepoint, and what it was before its latest change.
    pub(crate) planned: Option<Rc<Layout>>,
    pub former: Option<Rc<Layout>>,
    /// These only watch.
    pub meter: Meter,
    pub audit: Audit,
    pub traffic: Traffic,
    pub recoveries: Vec<Recovery>,
    pub trace: Trace<Event>,
    pub fates: Trace<Fate>,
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
    pub(crate) scheduler: Scheduler<Tick>,
}

impl Job {
    pub fn new(script: Rc<Script>, seed: u64) -> Result<Job> {
        let parallelism = script.settings.count(&settings::PARALLELISM);
        let blueprint = Rc::new(Blueprint::new(script, seed)?);
        blueprint
            .graph
            .vertices
            .iter()
            .filter_map(|it| it.stated_width)
            .try_for_each(|it| blueprint.check_width(it))?;
        let stated = blueprint.script.settings.duration(&settings::RUN_DURATION).unless_zero();
        let length = stated.or(blueprint.is_endless().then_some(ENDLESS_RUN));
        let mut job = Job::start(Rc::new(Layout::new(&blueprint, parallelism)?), blueprint);
        job.schedule_chaos();
        length.into_iter().for_each(|length| job.scheduler.schedule(Time::START + length, Rank::LAST, Tick::Stop));
        Ok(job)
    }

    /// The same job, undisturbed and dropping nothing, over just the rows that this one has read.
    pub fn without_shedding(&self) -> Job {
        let mut exact = Job::start(self.deployment.layout.clone(), self.blueprint.clone());
        exact.road_map.is_closed = true;
        exact.read_as_far_as(self);
        exact
    }

    fn start(layout: Rc<Layout>, blueprint: Rc<Blueprint>) -> Job {
        let seed = blueprint.seed;
        let mut job = Job {
            status: Status::Running,
            deployment: Deployment::new(&blueprint, layout, Time::START, Time::START),
            controls: Controls::new(&blueprint),
            road_map: RoadMap::default(),
            moves: VecDeque::new(),
            migration: None,
            planned: None,
            former: None,
            meter: Meter::new(&blueprint),
            halt: None,
            coordinator: Coordinator::default(),
            leader: 0,
            leader_since: Time::START,
            takeover: None,
            storage: Storage::default(),
            audit: Audit::default(),
            traffic: Traffic::default(),
            outside: Outside::default(),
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
        let Some(tick) = self.scheduler.pop() else { return Ok(()) };
        self.measure();
        match tick {
            Tick::Wake(task) | Tick::Alarm { task, .. } => self.wake(task)?,
            Tick::CheckpointDue => self.on_checkpoint_due(),
            Tick::Trigger { barrier, occasion } => self.trigger(barrier, occasion)?,
            Tick::Overdue(barrier) => self.on_overdue(barrier),
            Tick::Expire(id) => self.expire(id)?,
            Tick::Acknowledge(word) => self.acknowledge(word),
            Tick::Decline { id, task } => self.abort(id, Abort::Declined(task)),
            Tick::Notify { id, is_final } => self.notify(id, is_final),
            Tick::Aborted(id) => self.on_aborted(id)?,
            Tick::Release(id) => self.on_release(id),
            Tick::Intervene(intervention) => self.intervene(intervention)?,
            Tick::Chaos => self.strike()?,
            Tick::Takeover(phase) => self.enter_phase(phase),
            Tick::HeartbeatMissed => self.on_heartbeat_missed(),
            Tick::Restart(outage) => self.restart(outage),
            Tick::Stop => self.wind_down(),
        }
        if self.status == Status::Running {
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

    pub(crate) fn record(&mut self, event: impl Into<Event>) {
        let event = event.into();
        if self.trace.len() < EVENTS_KEPT || !event.is_routine() {
            self.trace.record(self.scheduler.now(), event);
        }
        if self.trace.len() == EVENTS_KEPT {
            self.trace.record(self.scheduler.now(), Event::LogThinned);
        }
    }

    pub(crate) fn schedule(&mut self, at: Time, tick: Tick) {
        self.scheduler.schedule(at, Rank::FIRST, tick);
    }

    /// The table that readers of the sink see.
    pub fn table(&self) -> Vec<&Row> {
        self.blueprint.graph.sink().table(self.outside.changelog.iter().map(|shown| &shown.event))
    }

    pub(crate) fn start_tasks(&mut self) {
        self.status = Status::Running;
        self.apply_drags();
        self.start_standbys();
        self.wake_all();
    }

    pub(crate) fn wake_all(&mut self) {
        self.deployment.ids().for_each(|task| self.schedule(self.now(), Tick::Wake(task)));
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
            CREATE TABLE t (k INT, ts TIMESTAMP_LTZ(3), WATERMARK FOR ts AS ts) WITH ('connector' = 'datagen',
                'number-of-rows' = '100000', 'rows-per-second' = '1000', 'fields.k.min' = '1', 'fields.k.max' = '5');
            CREATE TABLE nowhere (n BIGINT) WITH ('connector' = 'blackhole');
            INSERT INTO nowhere SELECT COUNT(*)
            FROM HOP(TABLE t, DESCRIPTOR(ts), INTERVAL '0.01' SECOND, INTERVAL '0.03' SECOND) GROUP BY k, window_start, window_end";
        let mut run = Run::start(&Scenario::new(Mode::Stream, sql.into())).unwrap();
        let mut held_at = |seconds: u64| {
            run.advance_to(Time::from_millis(seconds * 1000), || true);
            let World::Stream(job) = &run.world else { unreachable!() };
            let state = job
                .deployment
                .tasks
                .iter()
                .filter_map(|task| task.state())
                .map(|it| it.entry_count() + it.timer_count());
            assert!(
                job.status == Status::Running && state.sum::<usize>() < 500 && job.scheduler.pending().count() < 100
            );
            (job.trace.len(), job.fates.len(), job.outside.changelog.len())
        };
        assert_eq!(held_at(50), held_at(99));
    }
}
