//! A running job: the parts that it is made of, and the step that moves it on.
//!
//! A clone of a job is an independent copy of the whole simulated cluster. Rows and state are
//! shared behind reference counts, so a clone is cheap, and that is how the page goes back in time.

use std::rc::Rc;

use super::cluster::Cluster;
use super::control::JobControl;
use super::environment::{Environment, ExternalSystems, Observers};
use super::event::JobEvent;
use super::execution_graph::ExecutionGraph;
use super::intervention::Intervention;
use super::job_master::{JobManager, JobMaster};
use super::trace::TraceEvent;
use crate::base::error::Result;
use crate::base::{limits, settings};
use crate::data::Row;
use crate::flink::checkpoint::CheckpointDriver;
use crate::flink::connectors::source::Addition;
use crate::flink::extension::Extension;
use crate::flink::failover::{Failover, Leadership, Outage};
use crate::flink::graph::{JobPlan, Placement};
use crate::protocol::VertexId;
use crate::sim::{Duration, Time, Trace};

/// How long a job with an endless source is run, unless the settings say.
const ENDLESS_RUN: Duration = Duration::millis(60_000);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum JobStatus {
    Running,
    /// Every task is down until a restart, which never comes if `until` is [`Time::NEVER`].
    Down {
        until: Time,
    },
    /// The job has handled all its input.
    Finished,
    /// The run is over, with the job still up.
    Stopped,
}

#[derive(Clone)]
pub struct Job {
    plan: Rc<JobPlan>,
    graph: ExecutionGraph,
    manager: JobManager,
    env: Environment,
}

/// Running.
impl Job {
    /// Deploys a job at the parallelism of its settings.
    pub fn new(plan: Rc<JobPlan>, extension: &mut dyn Extension) -> Result<Job> {
        let settings = &plan.script.settings;
        for stated in plan
            .graph
            .vertices
            .iter()
            .filter_map(|vertex| vertex.stated_parallelism)
        {
            plan.check_parallelism(stated)?;
        }
        let placement = Placement::new(&plan, settings.get(&settings::PARALLELISM))?;
        let stated_length = settings
            .get(&settings::RUN_DURATION)
            .and_then(Duration::unless_zero);
        let length = stated_length.or(plan.is_endless().then_some(ENDLESS_RUN));

        let mut job = Job::deploy(plan, Rc::new(placement), extension);
        job.master(extension).schedule_chaos();
        if let Some(length) = length {
            job.env.schedule_in(length, JobEvent::TimeUp);
        }
        Ok(job)
    }

    /// The same job from its start, undisturbed, over just the rows that this one has read so far.
    pub fn rerun_on_rows_read(&self, extension: &mut dyn Extension) -> Job {
        let mut rerun = Job::deploy(self.plan.clone(), self.graph.placement().clone(), extension);
        rerun.read_as_far_as(self);
        rerun
    }

    /// Makes this job, which has not started, read just the rows that `other` has read so far. The
    /// two need to have the same sources.
    pub fn read_as_far_as(&mut self, other: &Job) {
        let inbox = &mut self.env.external.inbox;
        *inbox = other.env.external.inbox.clone();
        for task in other.graph.tasks() {
            for split in task.splits() {
                inbox.add(
                    task.subtask().vertex,
                    split.partition(),
                    split.position().offset,
                    Addition::Close,
                );
            }
        }
    }

    fn deploy(plan: Rc<JobPlan>, placement: Rc<Placement>, extension: &mut dyn Extension) -> Job {
        let mut job = Job {
            graph: ExecutionGraph::new(&plan, placement, Time::START, Time::START),
            manager: JobManager::new(&plan),
            env: Environment::new(&plan),
            plan,
        };
        job.master(extension).start();
        job
    }

    /// Plans an intervention. It comes after everything else that happens at that moment.
    pub fn inject(&mut self, at: Time, intervention: Intervention) {
        self.env.schedule(at, JobEvent::Intervene(intervention));
    }

    /// Handles the next event, and whatever that makes possible.
    pub fn step(&mut self, extension: &mut dyn Extension) -> Result<()> {
        let Some(event) = self.env.pop_event() else {
            return Ok(());
        };
        extension.before_event(&mut JobControl::new(self));
        self.master(extension).handle(event)?;

        if self.status() == JobStatus::Running {
            self.master(extension).snapshot_stopped_world()?;
            extension.before_checkpoint_start(&mut JobControl::new(self))?;
            self.master(extension).start_requested_checkpoint()?;
            extension.after_event(&mut JobControl::new(self))?;
        }
        self.master(extension).stop_if_quiet();
        limits::TIME_MS.check(self.now().millis())
    }

    pub(super) fn master<'a>(&'a mut self, extension: &'a mut dyn Extension) -> JobMaster<'a> {
        let cluster = Cluster {
            plan: &self.plan,
            graph: &mut self.graph,
            env: &mut self.env,
            extension,
        };
        JobMaster::new(&mut self.manager, cluster)
    }

    pub(super) fn parts_mut(&mut self) -> (&mut ExecutionGraph, &mut Environment) {
        (&mut self.graph, &mut self.env)
    }

    pub(super) fn failover_mut(&mut self) -> &mut Failover {
        self.manager.failover_mut()
    }
}

/// Looking in.
impl Job {
    pub fn now(&self) -> Time {
        self.env.now()
    }

    /// The time of the next event. `None` once the run is over.
    pub fn next_time(&self) -> Option<Time> {
        self.env.next_event_time()
    }

    pub fn status(&self) -> JobStatus {
        self.manager.status()
    }

    pub fn plan(&self) -> &Rc<JobPlan> {
        &self.plan
    }

    pub fn execution_graph(&self) -> &ExecutionGraph {
        &self.graph
    }

    pub fn checkpoints(&self) -> &CheckpointDriver {
        self.manager.checkpoints()
    }

    pub fn failover(&self) -> &Failover {
        self.manager.failover()
    }

    pub fn leadership(&self) -> &Leadership {
        self.manager.leadership()
    }

    pub fn environment(&self) -> &Environment {
        &self.env
    }

    pub fn external(&self) -> &ExternalSystems {
        &self.env.external
    }

    pub fn observers(&self) -> &Observers {
        &self.env.observers
    }

    pub fn log(&self) -> &Trace<TraceEvent> {
        self.env.log()
    }

    /// When the job is up again, if all of it is down or it has no JobManager.
    pub fn back_at(&self) -> Option<Time> {
        self.manager.back_at()
    }

    /// Whether the time is up, so that no more is read and what is on its way is delivered.
    pub fn is_winding_down(&self) -> bool {
        self.manager.is_winding_down()
    }

    /// Whether the restart strategy would bring the job back from a crash at this moment.
    pub fn would_restart(&self) -> bool {
        self.failover().would_restart(&self.plan, self.now())
    }

    /// The outages that have not ended.
    pub fn outages(&self) -> impl Iterator<Item = &Outage> {
        self.env
            .pending_events()
            .filter_map(|(_, event)| match event {
                JobEvent::Restart(outage) => Some(outage),
                _ => None,
            })
    }

    /// The table that readers of a sink see.
    pub fn table(&self, sink: VertexId) -> Vec<&Row> {
        let changes = self.env.external.sinks.get(sink).changes();
        self.plan.graph.sink(sink).table(changes)
    }
}
