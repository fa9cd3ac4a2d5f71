//! [`Execution`], the state of one batch run, and the adaptive loop that moves it on.
//!
//! [`Execution::step`] handles one piece of due work. Most are steps of tasks. The interesting one
//! is the driver's turn, `advance_plan`, which comes at the start and after each stage.

use std::cell::Cell;
use std::rc::Rc;

use super::stage_cache::StageCache;
use super::subqueries::ScalarSubqueries;
use crate::base::error::Result;
use crate::base::limits;
use crate::base::settings::{self, Settings};
use crate::data::Batch;
use crate::expr::SubqueryId;
use crate::plan::{Plan, Script};
use crate::protocol::StageId;
use crate::sim::{Log, Time, Trace};
use crate::spark::adaptive;
use crate::spark::event::BatchEvent;
use crate::spark::physical::codegen::CodegenIds;
use crate::spark::physical::{PhysicalOp, PhysicalPlan};
use crate::spark::planner::{Fingerprint, Planner, StartedStages, mark_reused_exchanges};
use crate::spark::scheduler::{DueWork, TaskRun, TaskScheduler, WorkQueue};
use crate::spark::stage::Stage;

/// One run of a batch script on the simulated cluster. A clone is cheap, and goes on by itself.
///
/// The public fields are what the report and the page read. Only the driver writes them.
#[derive(Clone)]
pub struct Execution {
    pub script: Rc<Script>,
    /// The query's plan as it was made from estimates, before anything ran.
    pub initial_plan: Rc<PhysicalPlan>,
    /// The plan of the query or subquery that is running. Each exchange that has been started is
    /// replaced by its stage.
    pub plan: Rc<PhysicalPlan>,
    /// Each form that `plan` has had.
    pub versions: Log<PlanVersion>,
    /// Every stage that has been started, by id.
    pub stages: Vec<Stage>,
    /// Every task that has been launched.
    pub task_runs: Log<TaskRun>,
    pub trace: Trace<BatchEvent>,

    initial_subqueries: Vec<(SubqueryId, Rc<PhysicalPlan>)>,
    subqueries: ScalarSubqueries,
    query: RunningQuery,
    codegen_ids: CodegenIds,
    tasks: TaskScheduler,
    queue: WorkQueue,
}

/// The plan as it stood from some moment on.
#[derive(Clone)]
pub struct PlanVersion {
    pub since: Time,
    pub plan: Rc<PhysicalPlan>,
}

/// The driver's state for one query or subquery. It starts afresh with the next.
#[derive(Clone)]
struct RunningQuery {
    /// The optimized logical plan, less what AQE has eliminated.
    logical: Rc<Plan>,
    stage_cache: StageCache,
    /// The stage that produces the query's rows. Once it has started, the plan is final.
    result_stage: Option<StageId>,
}

impl RunningQuery {
    fn new(logical: Rc<Plan>) -> RunningQuery {
        RunningQuery {
            logical,
            stage_cache: StageCache::default(),
            result_stage: None,
        }
    }
}

/// A subtree of the plan, after its ready exchanges have become stages.
struct StagedPlan {
    plan: Rc<PhysicalPlan>,
    /// Whether every exchange in the subtree has finished, so that an operator above it can run.
    is_ready: bool,
}

// Starting and stepping.
impl Execution {
    /// Plans the script. Nothing runs until the first [`Execution::step`].
    pub fn new(script: Rc<Script>) -> Execution {
        let settings = &script.settings;
        let initial_plan = plan_for_display(&script.optimized, settings);
        let initial_subqueries = script
            .scalars
            .iter()
            .map(|(id, logical)| (*id, plan_for_display(logical, settings)))
            .collect();
        let slots = settings.get(&settings::SLOTS) as usize;
        let mut execution = Execution {
            plan: initial_plan.clone(),
            initial_plan,
            versions: Log::default(),
            stages: Vec::new(),
            task_runs: Log::default(),
            trace: Trace::default(),
            initial_subqueries,
            subqueries: ScalarSubqueries::new(script.clone()),
            query: RunningQuery::new(script.optimized.clone()),
            codegen_ids: CodegenIds::default(),
            tasks: TaskScheduler::new(slots, script.dialect),
            queue: WorkQueue::default(),
            script,
        };
        execution.begin_next_query();
        if !execution.is_adaptive() {
            execution.record(BatchEvent::AdaptiveOff);
        }
        execution
    }

    /// Runs a query that nobody watches, such as that of a `CREATE TABLE ... AS`, and returns the
    /// rows of each result task. Nobody can stop such a query either, so all those of one script
    /// count their `steps` against one limit.
    pub fn collect(script: Script, steps: &Cell<u64>) -> Result<Vec<Batch>> {
        let mut execution = Execution::new(Rc::new(script));
        while execution.next_time().is_some() {
            steps.update(|steps| steps + 1);
            limits::SETUP_STEPS.check(steps.get())?;
            execution.step()?;
        }
        Ok(execution
            .result_stage()
            .map(Stage::rows_by_task)
            .unwrap_or_default())
    }

    /// Does the next piece of due work, and moves the clock to its time.
    pub fn step(&mut self) -> Result<()> {
        match self.queue.pop() {
            Some(DueWork::Plan) => self.advance_plan()?,
            // A step neither frees a slot nor adds a task, so there is nothing to launch after it.
            Some(DueWork::StepTask { slot }) => {
                return self
                    .tasks
                    .step_task(slot, &mut self.stages, &mut self.queue);
            }
            Some(DueWork::FinishTask { slot, output }) => {
                let now = self.now();
                let stage = self.tasks.finish_task(
                    slot,
                    output,
                    &mut self.stages,
                    &mut self.task_runs,
                    now,
                );
                self.handle_stage_if_done(stage)?;
            }
            Some(DueWork::SlowStage { stage, factor }) => self.apply_slowdown(stage, factor),
            None => {}
        }
        self.tasks
            .launch_tasks(&mut self.stages, &mut self.task_runs, &mut self.queue);
        Ok(())
    }

    /// Arranges that from `at` on, the stage's work takes `factor` times as long.
    pub fn schedule_slowdown(&mut self, at: Time, stage: StageId, factor: u32) {
        self.queue.schedule_slowdown(at, stage, factor);
    }

    fn apply_slowdown(&mut self, stage: StageId, factor: u32) {
        let started = self.stages.get(stage.index());
        if started.is_some_and(|stage| !stage.is_active()) {
            self.record(BatchEvent::SlowingMissed { stage });
        } else {
            self.tasks.slow(stage, factor);
            self.record(BatchEvent::Slowed { stage, factor });
        }
    }

    fn record(&mut self, event: BatchEvent) {
        self.trace.record(self.queue.now(), event);
    }
}

// The adaptive loop.
impl Execution {
    /// Plans the next scalar subquery, or after the last of them the query itself.
    fn begin_next_query(&mut self) {
        self.query = RunningQuery::new(self.subqueries.current_plan());
        let settings = &self.script.settings;
        let plan = Planner::new(settings, &StartedStages::default()).plan(&self.query.logical);
        let plan = with_static_codegen(plan, settings);
        for join in plan.joins() {
            self.record(BatchEvent::JoinPlanned(join.choice.clone()));
        }
        self.set_plan(plan);
        self.queue.request_planning();
    }

    /// One turn of the driver: plans again with what has been measured, and starts all that can
    /// start.
    fn advance_plan(&mut self) -> Result<()> {
        let has_stages = self.plan.nodes().any(|node| node.stage_id().is_some());
        if self.is_adaptive() && has_stages {
            self.replan();
            self.cancel_unneeded_stages();
        }

        let staged = self.start_ready_exchanges(&self.plan.clone())?;
        if !staged.is_ready {
            self.set_plan(staged.plan);
            return Ok(());
        }

        // No exchange is left to wait for, so the rest of the plan is the result stage.
        let plan = self.optimize_stage(&staged.plan);
        self.set_plan(plan.clone());
        let stage = self.next_stage_id();
        self.query.result_stage = Some(stage);
        if self.is_adaptive() && !self.stages.is_empty() && self.subquery().is_none() {
            self.record(BatchEvent::FinalPlan { stage });
        }
        self.start_stage(plan)?;
        Ok(())
    }

    fn replan(&mut self) {
        let replanned = adaptive::replan(
            &self.query.logical,
            &self.plan,
            &self.stages,
            &self.script.settings,
        );
        if let Some(adopted) = replanned.adopted {
            self.query.logical = adopted.logical;
            self.plan = adopted.physical;
            for elimination in adopted.eliminations {
                self.record(BatchEvent::Eliminated(elimination));
            }
        }
        for join in replanned.joins {
            self.record(BatchEvent::JoinReplanned(join));
        }
    }

    /// Stops the stages that the plan no longer reads, and frees their slots.
    fn cancel_unneeded_stages(&mut self) {
        let needed: Vec<StageId> = self
            .plan
            .nodes()
            .filter_map(|node| node.stage_id())
            .collect();
        for stage in &mut self.stages {
            if stage.is_active() && !needed.contains(&stage.id) {
                stage.cancel();
                self.query.stage_cache.remove(stage.id);
                self.tasks
                    .kill_tasks(stage.id, &mut self.task_runs, &mut self.queue);
                self.trace.record(
                    self.queue.now(),
                    BatchEvent::StageCancelled { stage: stage.id },
                );
            }
        }
    }

    /// Turns each exchange at or below `node` whose own inputs are ready into a stage. Spark's
    /// `createQueryStages`.
    fn start_ready_exchanges(&mut self, node: &Rc<PhysicalPlan>) -> Result<StagedPlan> {
        if let Some(id) = node.stage_id() {
            return Ok(StagedPlan {
                plan: node.clone(),
                is_ready: self.stages[id.index()].is_done(),
            });
        }
        let mut inputs = Vec::new();
        let mut is_ready = true;
        for input in &node.inputs {
            let staged = self.start_ready_exchanges(input)?;
            is_ready &= staged.is_ready;
            inputs.push(staged.plan);
        }
        let plan = node.with_inputs(inputs);
        if plan.is_exchange() && is_ready {
            return self.start_exchange(&plan);
        }
        Ok(StagedPlan { plan, is_ready })
    }

    /// Starts a stage for `exchange`, unless an earlier stage computes the same rows.
    fn start_exchange(&mut self, exchange: &PhysicalPlan) -> Result<StagedPlan> {
        let stage_node = |id, plan| {
            PhysicalPlan::new(
                PhysicalOp::Stage { id, plan },
                Vec::new(),
                exchange.output.clone(),
                None,
            )
        };
        let fingerprint = Fingerprint::of(exchange);
        if let Some(id) = self.query.stage_cache.find(&fingerprint) {
            self.record(BatchEvent::StageReused { stage: id });
            return Ok(StagedPlan {
                plan: stage_node(id, exchange.marked_as_reused()),
                is_ready: self.stages[id.index()].is_done(),
            });
        }

        let plan = exchange.with_inputs(vec![self.optimize_stage(exchange.input())]);
        let id = self.start_stage(plan.clone())?;
        if self.script.settings.get(&settings::REUSE_EXCHANGES) {
            self.query.stage_cache.insert(fingerprint, id);
        }
        // Even a stage without tasks is not ready yet, so that the next turn sees its statistics.
        Ok(StagedPlan {
            plan: stage_node(id, plan),
            is_ready: false,
        })
    }

    /// Applies the adaptive rules to the operators of a stage that is about to start. Only then is
    /// it known which of them Spark would compile together.
    fn optimize_stage(&mut self, body: &Rc<PhysicalPlan>) -> Rc<PhysicalPlan> {
        if !self.is_adaptive() {
            return body.clone();
        }
        let (body, decisions) = adaptive::optimize_stage(body, &self.stages, &self.script.settings);
        for decision in decisions {
            self.record(decision.into());
        }
        self.codegen_ids.assign(&body, &self.script.settings)
    }

    fn next_stage_id(&self) -> StageId {
        StageId(self.stages.len() as u32)
    }

    fn start_stage(&mut self, plan: Rc<PhysicalPlan>) -> Result<StageId> {
        limits::OPERATORS.check(self.stages.len() as u64)?;
        let id = self.next_stage_id();
        for node in plan.nodes() {
            if let PhysicalOp::Scan(scan) = &node.op
                && let Some(files) = node.as_file_scan()
                && files.is_checked
            {
                self.record(BatchEvent::FilesChecked {
                    stage: id,
                    table: scan.name.clone(),
                    skipped: files.skipped.len(),
                    files: files.table.files.len(),
                });
            }
        }
        self.stages.push(Stage::new(id, plan)?);
        self.handle_stage_if_done(id)?;
        Ok(id)
    }

    /// A finished exchange gives the driver another turn. A finished result stage ends its query.
    fn handle_stage_if_done(&mut self, id: StageId) -> Result<()> {
        let stage = &self.stages[id.index()];
        let Some(stats) = stage.measured() else {
            return Ok(());
        };
        if self.query.result_stage != Some(id) {
            self.record(BatchEvent::StageFinished {
                stage: id,
                rows: stats.rows,
                size: stats.data_size,
                is_broadcast: stage.is_broadcast(),
            });
            self.queue.request_planning();
        } else if let Some(subquery) = self.subquery() {
            let row = self.subqueries.finish(subquery, stage)?;
            self.record(BatchEvent::SubqueryFinished { subquery, row });
            self.begin_next_query();
        } else {
            self.finish(stats.rows);
        }
        Ok(())
    }

    /// Ends the run, and warns of each slowdown that never met its stage.
    fn finish(&mut self, rows: u64) {
        let never_started = self
            .tasks
            .slowed_stages()
            .filter(|stage| stage.index() >= self.stages.len());
        let mut missed: Vec<StageId> = never_started.collect();
        missed.extend(self.queue.clear());
        for stage in missed {
            self.record(BatchEvent::SlowingMissed { stage });
        }
        self.record(BatchEvent::Finished { rows });
    }

    /// Makes `plan` the current one. It is a new version only if it prints differently.
    fn set_plan(&mut self, plan: Rc<PhysicalPlan>) {
        let labels = |plan: &Rc<PhysicalPlan>| -> Vec<String> {
            plan.shown_nodes().map(|(_, node)| node.label()).collect()
        };
        let latest = self.versions.iter().next_back();
        if latest.is_none_or(|latest| labels(&latest.plan) != labels(&plan)) {
            self.versions.push(PlanVersion {
                since: self.now(),
                plan: plan.clone(),
            });
        }
        self.plan = plan;
    }
}

// What others may ask.
impl Execution {
    pub fn now(&self) -> Time {
        self.queue.now()
    }

    /// When the next work is due, or `None` if the run is over.
    pub fn next_time(&self) -> Option<Time> {
        self.queue.next_time()
    }

    pub fn is_adaptive(&self) -> bool {
        self.script.settings.get(&settings::ADAPTIVE)
    }

    /// Whether the plan can no longer change: the `isFinalPlan` that `EXPLAIN` prints.
    pub fn is_final_plan(&self) -> bool {
        self.result_stage().is_some()
    }

    /// The plan as Spark would show it now. Without AQE, stages are not part of a plan.
    pub fn current_plan(&self) -> &Rc<PhysicalPlan> {
        if self.is_adaptive() {
            &self.plan
        } else {
            &self.initial_plan
        }
    }

    /// The plan of each scalar subquery as it was before anything ran, in the order in which they
    /// run.
    pub fn initial_subqueries(&self) -> &[(SubqueryId, Rc<PhysicalPlan>)] {
        &self.initial_subqueries
    }

    /// The scalar subquery that is running, if the query itself is not yet.
    pub fn subquery(&self) -> Option<SubqueryId> {
        self.subqueries.current()
    }

    /// The result stage of the query itself, once it has started.
    pub fn result_stage(&self) -> Option<&Stage> {
        if self.subquery().is_some() {
            return None;
        }
        self.query.result_stage.map(|id| &self.stages[id.index()])
    }

    /// How many tasks the cluster runs at once.
    pub fn slots(&self) -> usize {
        self.tasks.slots()
    }

    /// How many times as long as usual the stage's work takes.
    pub fn slowed_by(&self, stage: StageId) -> u32 {
        self.tasks.slowed_by(stage)
    }

    /// Whether a clone would have to repeat some of a running task's work before it could go on.
    pub fn is_costly_to_copy(&self) -> bool {
        self.tasks.is_costly_to_copy()
    }
}

/// The plan that Spark would show before the query runs. Without AQE, that plan already marks the
/// exchanges that will be reused.
fn plan_for_display(logical: &Rc<Plan>, settings: &Settings) -> Rc<PhysicalPlan> {
    let mut plan = Planner::new(settings, &StartedStages::default()).plan(logical);
    if settings.get(&settings::REUSE_EXCHANGES) && !settings.get(&settings::ADAPTIVE) {
        plan = mark_reused_exchanges(&plan);
    }
    with_static_codegen(plan, settings)
}

/// Without AQE, a plan gets its codegen groups as a whole. With AQE, each stage gets them as it
/// starts.
fn with_static_codegen(plan: Rc<PhysicalPlan>, settings: &Settings) -> Rc<PhysicalPlan> {
    if settings.get(&settings::ADAPTIVE) {
        plan
    } else {
        CodegenIds::default().assign(&plan, settings)
    }
}

#[cfg(test)]
impl Execution {
    /// Compiles a script, and runs its last query to the end.
    pub(in crate::spark) fn run_to_end(sql: &str) -> Result<Execution> {
        let setup_steps = Cell::new(0);
        let script = crate::plan::compile(
            settings::Engine::Spark,
            sql,
            &Default::default(),
            &Default::default(),
            |script| Execution::collect(script, &setup_steps),
        )?;
        let mut execution = Execution::new(Rc::new(script));
        while execution.next_time().is_some() {
            execution.step()?;
        }
        Ok(execution)
    }
}
