//! The labs as the runtime sees them: one [`Extension`].
//!
//! [`Labs`] has no logic of its own. It owns one part for each lab, hands each of the runtime's
//! calls to the parts that it concerns, and so fixes the order in which they act. The parts keep
//! their state private. Where one has to know of another, it is lent that one for the call.
//!
//! Some things that a part may want, such as a checkpoint, make the runtime call the extension
//! back. A part therefore does not do those itself. It returns its wish, and `Labs` carries it out.
//!
//! Every job has the labs attached, and most use none of them. The runtime makes some of these
//! calls for every event and every step, so a part that is not in use has to return at once.

use std::rc::Rc;

use super::dstreams::{BatchDriver, DriverAction};
use super::iteration::{Deadlock, LoopTally, LoopWatch};
use super::lake::{LakeCommits, PreparedCommit};
use super::load::{
    Declines, Dropper, Handover, KeyGroupMove, LoadModel, LoadPolicy, Meter, Migration, Migrator,
    Policies, PolicyObstacle, Reorderer, RoadMap, SharedCores, Shedder, Sizing, Spreader,
    Spreaders, Standby, Standbys, advice, autoscaler, rereading,
};
use super::operator_event::LabOperatorEvent;
use super::planner::LabPlan;
use crate::base::error::Result;
use crate::flink::audit::CheckpointCut;
use crate::flink::checkpoint::{CheckpointTrigger, CompletedCheckpoint};
use crate::flink::extension::{Extension, FilteredRows, TurnDecision};
use crate::flink::failover::Outage;
use crate::flink::graph::{EdgeId, JobPlan, Placement};
use crate::flink::network::{Changes, Network, Payload, TaskId};
use crate::flink::operators::ExtensionFilterId;
use crate::flink::runtime::{
    Environment, ExecutionGraph, Job, JobControl, JobStatus, JournalEntry, Task,
};
use crate::protocol::{CheckpointId, Subtask};
use crate::sim::{Duration, Time};

#[derive(Clone)]
pub struct Labs {
    job_plan: Rc<JobPlan>,
    plan: Rc<LabPlan>,
    policies: Policies,
    declines: Declines,
    meter: Meter,
    reorderer: Reorderer,
    shedder: Shedder,
    spreaders: Spreaders,
    cores: SharedCores,
    migrator: Migrator,
    standbys: Standbys,
    loops: LoopWatch,
    loop_tally: LoopTally,
    batches: BatchDriver,
    commits: LakeCommits,
}

/// Setting up.
impl Labs {
    /// Returns an error if the settings of the policies contradict each other.
    pub fn new(job_plan: Rc<JobPlan>, plan: LabPlan) -> Result<Labs> {
        let is_plain = plan.loops().is_empty() && !plan.has_micro_batches();
        let policies = Policies::new(&job_plan.script.settings, is_plain)?;
        Ok(Labs::with_policies(job_plan, Rc::new(plan), policies))
    }

    /// Labs for another run of the same job, which drops no rows however overloaded it is.
    pub(super) fn afresh_without_shedding(&self) -> Labs {
        let mut labs = Labs::with_policies(self.job_plan.clone(), self.plan.clone(), self.policies);
        labs.shedder.switch_off();
        labs
    }

    fn with_policies(job_plan: Rc<JobPlan>, plan: Rc<LabPlan>, policies: Policies) -> Labs {
        Labs {
            declines: Declines::default(),
            meter: Meter::new(job_plan.clone()),
            reorderer: Reorderer::default(),
            shedder: Shedder::new(plan.clone(), job_plan.seed),
            spreaders: Spreaders::new(job_plan.clone(), policies),
            cores: SharedCores::new(job_plan.clone()),
            migrator: Migrator::new(job_plan.clone(), policies),
            standbys: Standbys::new(job_plan.clone(), policies),
            loops: LoopWatch::default(),
            loop_tally: LoopTally::default(),
            batches: BatchDriver::new(&job_plan.graph, &plan),
            commits: LakeCommits::default(),
            job_plan,
            plan,
            policies,
        }
    }

    /// Tells the meter of a move ahead of its time, so that it can measure what came before, too.
    pub(super) fn expect_move(&mut self, planned: KeyGroupMove) {
        self.meter.watch(planned);
    }
}

/// Looking in.
impl Labs {
    pub fn plan(&self) -> &LabPlan {
        &self.plan
    }

    pub fn policies(&self) -> &Policies {
        &self.policies
    }

    pub fn meter(&self) -> &Meter {
        &self.meter
    }

    /// The model of the job's load, by the latest measurements.
    pub fn model<'a>(&'a self, job: &'a Job) -> LoadModel<'a> {
        LoadModel::new(job, &self.meter).dropping(self.shedder.shares())
    }

    /// For each vertex, the parallelism that DS2 would give it if it stood alone.
    pub fn sizings(&self, job: &Job) -> Vec<Sizing> {
        autoscaler::ds2_sizings(job, &self.meter)
    }

    pub fn road_map(&self) -> &RoadMap {
        self.shedder.road_map()
    }

    /// One for each place at which rows can be dropped.
    pub fn droppers(&self) -> &[Dropper] {
        self.shedder.droppers()
    }

    /// One for each edge over which a task spreads its rows.
    pub fn spreaders(&self, task: Subtask) -> &[Spreader] {
        self.spreaders.of(task)
    }

    /// The move of state that is under way.
    pub fn migration(&self) -> Option<&Migration> {
        self.migrator.migration()
    }

    /// A task's part in that move.
    pub fn handover(&self, task: Subtask) -> Option<&Handover> {
        self.migrator.handover(task)
    }

    /// The first and the last of a few key groups that could be moved to a task.
    pub fn groups_to_offer(&self, to: Subtask, job: &Job) -> Option<(u32, u32)> {
        self.migrator.groups_to_offer(to, job.execution_graph())
    }

    pub fn standby(&self, task: Subtask) -> Option<&Standby> {
        self.standbys.of(task)
    }

    pub fn deadlock(&self) -> Option<&Deadlock> {
        self.loops.deadlock()
    }

    pub fn prepared_commits(&self) -> &[PreparedCommit] {
        self.commits.prepared()
    }
}

/// What takes several parts, or calls back into the runtime.
impl Labs {
    /// Closes the periods that have ended since the last event, and lets the policies act.
    fn close_periods(&mut self, control: &mut JobControl<'_>) {
        let period = self.policies.period;
        self.take_sample(self.meter.period_start() + period, control.job());
        let job = control.job();
        if job.status() == JobStatus::Running && job.leadership().failover().is_none() {
            self.apply_policies(control);
        }

        // Nothing happened in the other periods, so together they make one sample.
        let start = self.meter.period_start();
        let quiet_periods = (control.job().now() - start).ratio(period) as u64;
        if quiet_periods > 0 {
            self.take_sample(start + period * quiet_periods, control.job());
        }
    }

    fn take_sample(&mut self, until: Time, job: &Job) {
        let period = self.meter.close_period(until, job);
        let capacity = self.model(job).capacity();
        self.meter
            .add_sample(period, capacity, self.standbys.logged_rows());
    }

    /// Tries the remedies from the cheapest to the dearest: a better order loses nothing, shedding
    /// loses rows, and a rescale stops the job.
    fn apply_policies(&mut self, control: &mut JobControl<'_>) {
        self.reorderer.reorder(
            &self.job_plan,
            &self.meter,
            &mut self.declines,
            control.env(),
        );
        self.shedder.shed(&self.meter, control);
        if self.migrator.migration().is_some() {
            return;
        }
        if let Some(placement) =
            autoscaler::decide(self.policies, &self.meter, &mut self.declines, control)
        {
            control.redeploy(placement, self);
        }
        advice::explain_lag(
            self.policies,
            &self.plan,
            &self.meter,
            &mut self.declines,
            control,
        );
    }

    /// Gets on with the moves of state that the scenario has asked for, one at a time.
    fn drive_moves(&mut self, control: &mut JobControl<'_>) -> Result<()> {
        if let Some(freed) = self.migrator.end_leg(&mut self.standbys, control) {
            for task in freed {
                let now = control.job().now();
                control.env().wake(task, now);
                if control.job().execution_graph().task(task).is_running() {
                    control.drain_if_finished(task, self);
                }
            }
            // A checkpoint that has waited for this leg goes before the next one.
            control.start_requested_checkpoint(self)?;
        }
        if let Some(placement) = self.migrator.begin_next_move(control) {
            control.redeploy(placement, self);
        }
        self.migrator.begin_leg(&self.standbys, control);
        Ok(())
    }

    fn drive_batches(&mut self, control: &mut JobControl<'_>) {
        for receiver in self.batches.receivers(control.job()) {
            while let Some(action) = self.batches.next_action(receiver, control.job()) {
                match action {
                    DriverAction::Checkpoint => {
                        control.request_checkpoint(CheckpointTrigger::Requested, self);
                        let now = control.job().now();
                        control.env().wake(receiver, now);
                    }
                    DriverAction::Tell(message) => {
                        let (graph, env) = control.graph_and_env();
                        graph.task_mut(receiver).post(message, env);
                    }
                }
            }
        }
    }
}

impl Extension for Labs {
    fn on_start(&mut self, graph: &ExecutionGraph, env: &mut Environment) {
        advice::give(
            self.policies,
            &self.job_plan,
            &self.plan,
            &mut self.declines,
            env,
        );
        self.spreaders.start(graph, |_| true);
        self.standbys.start(graph);
    }

    fn before_event(&mut self, control: &mut JobControl<'_>) {
        if control.job().now() >= self.meter.period_start() + self.policies.period {
            self.close_periods(control);
        }
    }

    fn before_checkpoint_start(&mut self, control: &mut JobControl<'_>) -> Result<()> {
        let job = control.job();
        let has_savepoint_failed = job.failover().is_redeployment_planned()
            && !job
                .checkpoints()
                .coordinator()
                .is_under_way(CheckpointTrigger::Redeploy);
        if has_savepoint_failed {
            control.cancel_redeployment();
            self.migrator
                .give_up(PolicyObstacle::NoSavepoint, control.env());
        }
        if self.migrator.has_work() {
            self.drive_moves(control)?;
        }
        Ok(())
    }

    fn after_event(&mut self, control: &mut JobControl<'_>) -> Result<()> {
        if self.policies.is_plain {
            return Ok(());
        }
        self.drive_batches(control);
        self.loops.watch(self.plan.loops(), control)
    }

    fn on_action(&mut self, planned: KeyGroupMove) {
        self.migrator.enqueue(planned);
    }

    fn on_end(&mut self, env: &mut Environment) {
        self.migrator.give_up_all(&mut self.declines, env);
    }

    fn before_turn(
        &mut self,
        task: TaskId,
        graph: &mut ExecutionGraph,
        env: &mut Environment,
    ) -> Result<TurnDecision> {
        if self.cores.must_wait(graph.task(task), graph, env) {
            return Ok(TurnDecision::Skip);
        }
        self.standbys.replay_next(graph.task_mut(task), env)
    }

    fn on_buffer(&mut self, task: &mut Task, buffer: &Payload, now: Time) {
        self.migrator.hold_back(task);
        self.meter.on_buffer(buffer, now);
    }

    fn on_marker(
        &mut self,
        task: &mut Task,
        input: usize,
        network: &Network,
        env: &mut Environment,
    ) -> Result<()> {
        self.migrator
            .on_marker(task, input, &mut self.standbys, network, env)
    }

    fn wants_journal(&self, task: &Task) -> bool {
        self.standbys.of(task.subtask()).is_some() || self.meter.watches(task.subtask().vertex)
    }

    fn after_step(
        &mut self,
        task: &mut Task,
        journal: Vec<JournalEntry>,
        network: &Network,
        env: &mut Environment,
    ) -> Result<()> {
        self.meter.on_journal(task.subtask().vertex, &journal);
        self.standbys.after_step(task, journal, network, env)
    }

    fn on_operator_event(&mut self, task: Subtask, event: &LabOperatorEvent, now: Time) {
        if let LabOperatorEvent::FilesWritten(commit) = event {
            self.commits.prepare(task, *commit, now);
        }
    }

    fn filter_rows(
        &mut self,
        filter: ExtensionFilterId,
        changes: &Changes,
    ) -> Option<FilteredRows> {
        Some(self.shedder.filter_rows(filter, changes))
    }

    fn partition_rows(
        &mut self,
        sender: Subtask,
        edge: EdgeId,
        changes: &Changes,
        placement: &Placement,
    ) -> Option<Vec<u32>> {
        self.spreaders
            .partition_rows(sender, edge, changes, placement)
    }

    fn after_output(&mut self, task: Subtask, env: &mut Environment) {
        self.spreaders.report_heavy_keys(task, env);
    }

    fn is_replaying(&self, task: Subtask) -> bool {
        self.standbys.is_replaying(task)
    }

    fn has_state_in_transit(&self) -> bool {
        self.migrator.is_in_leg()
    }

    fn on_snapshot(&mut self, task: Subtask, checkpoint: CheckpointId) {
        self.commits.on_snapshot(task, checkpoint);
    }

    fn on_checkpoint_completed(
        &mut self,
        checkpoint: &CompletedCheckpoint,
        cut: &CheckpointCut,
        graph: &ExecutionGraph,
        env: &mut Environment,
    ) {
        self.loop_tally.count(
            self.plan.loops(),
            checkpoint,
            cut,
            &self.job_plan.graph,
            graph,
            env,
        );
    }

    fn on_commit(&mut self, checkpoint: Option<CheckpointId>, env: &mut Environment) {
        self.commits.publish(checkpoint, env);
    }

    fn replace_crashed_task(
        &mut self,
        task: TaskId,
        graph: &mut ExecutionGraph,
        env: &mut Environment,
    ) -> bool {
        if self.policies.failover_scheme().is_none() {
            return false;
        }
        let subtask = graph.task(task).subtask();
        let obstacle = if self.standbys.of(subtask).is_none() {
            PolicyObstacle::Stateless
        } else if self.migrator.is_in_leg() {
            PolicyObstacle::MidMove
        } else {
            self.standbys.take_over(task, graph, env);
            return true;
        };
        self.declines.say(
            LoadPolicy::Standby,
            &self.job_plan.task_name(subtask),
            obstacle,
            env,
        );
        false
    }

    fn before_rescale(&mut self, env: &mut Environment) {
        self.migrator.give_up(PolicyObstacle::Rescaled, env);
    }

    fn target_placement(&self, outage: &Outage, graph: &ExecutionGraph) -> Option<Rc<Placement>> {
        if !self.migrator.is_completed_by(outage) {
            return None;
        }
        self.migrator
            .final_placement(graph.placement())
            .map(Rc::new)
    }

    fn redeployment_time(&self, graph: &ExecutionGraph) -> Duration {
        self.migrator.time_to_ship_all(graph)
    }

    fn on_tasks_stopped(&mut self, outage: &Outage, graph: &ExecutionGraph) {
        self.spreaders.start(graph, |task| outage.includes(task));
        self.cores.on_tasks_stopped(outage);
        self.migrator.on_tasks_stopped(outage);
        self.standbys.on_tasks_stopped(outage);
        self.loops.on_tasks_stopped();
    }

    fn on_tasks_restored(
        &mut self,
        outage: &Outage,
        checkpoint: Option<&CompletedCheckpoint>,
        graph: &mut ExecutionGraph,
        env: &mut Environment,
    ) {
        self.commits.on_tasks_restored(outage);
        self.loop_tally
            .on_tasks_restored(outage, checkpoint.map(|checkpoint| checkpoint.id));
        if let Some(checkpoint) = checkpoint {
            rereading::pay_for_reads(checkpoint, outage, &self.job_plan, graph, env);
        }
        self.migrator.on_tasks_restored(outage, env);
        self.standbys.start(graph);
    }
}
