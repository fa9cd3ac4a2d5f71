//! The driver: cuts the plan into stages, runs their tasks on slots, and plans again whenever a
//! stage ends.

mod queries;
mod slots;

use std::cell::Cell;
use std::rc::Rc;

use super::cost;
use super::event::BatchEvent;
use super::reruns::Reruns;
use super::stage::{Stage, StagePhase, TaskOutput};
use super::task::BatchTask;
use crate::base::error::Result;
use crate::base::small_map::SmallMap;
use crate::base::{limits, settings};
use crate::data::{Batch, Row};
use crate::expr::SubqueryId;
use crate::plan::{Plan, Script};
use crate::protocol::StageId;
use crate::sim::{Log, Rank, Scheduler, Time, Trace};
use crate::spark::CodegenId;
use crate::spark::adaptive::replan::{self, Plans};
use crate::spark::adaptive::{self};
use crate::spark::physical::{Physical, PhysicalOp, Scan, ScanSource, codegen};
use crate::spark::planner::Planner;
use crate::spark::planner::reuse::{self, Fingerprint};

#[derive(Clone)]
enum Tick {
    /// The driver looks at the stages that have finished.
    Plan,
    Step {
        slot: usize,
    },
    Finish {
        slot: usize,
        output: TaskOutput,
    },
    Slow {
        stage: StageId,
        factor: u32,
    },
}

/// The plan as it stood from some moment on.
#[derive(Clone)]
pub struct PlanVersion {
    pub since: Time,
    pub plan: Rc<Physical>,
}

/// One task's stay on a slot.
#[derive(Clone)]
pub struct TaskRun {
    pub stage: StageId,
    pub phase: StagePhase,
    pub partition: u32,
    pub slot: usize,
    pub started: Time,
    pub ended: Option<Time>,
}

#[derive(Clone)]
pub struct Execution {
    pub script: Rc<Script>,
    pub initial_plan: Rc<Physical>,
    pub initial_subqueries: Vec<(SubqueryId, Rc<Physical>)>,
    /// Of the query or the subquery that is running, with each exchange that has been started
    /// replaced by its stage.
    pub plan: Rc<Physical>,
    pub versions: Log<PlanVersion>,
    /// Of the subqueries that have run.
    values: Vec<Row>,
    /// The optimised plan, less what has turned out to be empty.
    logical: Rc<Plan>,
    pub stages: Vec<Stage>,
    /// Of each stage that can be reused.
    fingerprints: Vec<(Rc<Fingerprint>, StageId)>,
    pub task_runs: Log<TaskRun>,
    pub trace: Trace<BatchEvent>,
    /// The stage that gives the rows of `plan`. Once it has started, that plan is final.
    result_stage: Option<StageId>,
    last_group: CodegenId,
    /// How many times longer a stage's work takes.
    slowed: SmallMap<StageId, u32>,
    /// What each slot is running, with its place in `task_runs`.
    slots: Vec<Option<(BatchTask, usize)>>,
    reruns: Reruns,
    driver_is_due: bool,
    scheduler: Scheduler<Tick>,
}

impl Execution {
    pub fn new(script: Rc<Script>) -> Execution {
        let shows_reuse = script.settings.get(&settings::REUSE_EXCHANGES)
            && !script.settings.get(&settings::ADAPTIVE);
        let first_plan = |logical: &Rc<Plan>| {
            let plan = Planner::new(&script.settings, &[], None).plan(logical);
            let plan = if shows_reuse {
                reuse::mark_repeats(&plan, &mut Vec::new())
            } else {
                plan
            };
            if script.settings.get(&settings::ADAPTIVE) {
                plan
            } else {
                codegen::marked(&plan, &script.settings, &mut CodegenId::default())
            }
        };
        let initial_plan = first_plan(&script.optimized);
        let mut execution = Execution {
            plan: initial_plan.clone(),
            initial_plan,
            initial_subqueries: script
                .scalars
                .iter()
                .map(|(id, plan)| (*id, first_plan(plan)))
                .collect(),
            versions: Log::default(),
            values: Vec::new(),
            logical: script.optimized.clone(),
            fingerprints: Vec::new(),
            stages: Vec::new(),
            task_runs: Log::default(),
            trace: Trace::default(),
            result_stage: None,
            last_group: CodegenId::default(),
            slowed: SmallMap::default(),
            slots: vec![None; script.settings.get(&settings::SLOTS) as usize],
            reruns: Reruns::default(),
            driver_is_due: false,
            scheduler: Scheduler::default(),
            script,
        };
        execution.begin_next_query();
        if !execution.is_adaptive() {
            execution.record(BatchEvent::AdaptiveOff);
        }
        execution
    }

    /// Runs a query that nobody watches, and gives the rows of each of its last tasks. Nobody can
    /// stop it either, so all such queries of a script count their `steps` against one limit.
    pub fn collect(script: Script, steps: &Cell<u64>) -> Result<Vec<Batch>> {
        let mut execution = Execution::new(Rc::new(script));
        while execution.next_time().is_some() {
            steps.update(|steps| steps + 1);
            limits::SETUP_STEPS.check(steps.get())?;
            execution.step()?;
        }
        Ok(execution
            .answer()
            .map(Stage::rows_by_task)
            .unwrap_or_default())
    }

    pub fn is_adaptive(&self) -> bool {
        self.script.settings.get(&settings::ADAPTIVE)
    }

    pub fn is_final_plan(&self) -> bool {
        self.answer().is_some()
    }

    /// The last stage of `plan`, once that has started.
    pub fn result_stage(&self) -> Option<&Stage> {
        self.result_stage.map(|id| &self.stages[id.index()])
    }

    /// The last stage of the query itself.
    pub fn answer(&self) -> Option<&Stage> {
        self.result_stage().filter(|_| self.subquery().is_none())
    }

    pub fn slots(&self) -> usize {
        self.slots.len()
    }

    pub fn now(&self) -> Time {
        self.scheduler.now()
    }

    pub fn next_time(&self) -> Option<Time> {
        self.scheduler.next_time()
    }

    pub fn step(&mut self) -> Result<()> {
        match self.scheduler.pop() {
            Some(Tick::Plan) => self.drive()?,
            Some(Tick::Step { slot }) => return self.step_task(slot),
            Some(Tick::Finish { slot, output }) => self.finish_task(slot, output)?,
            Some(Tick::Slow { stage, .. })
                if self
                    .stages
                    .get(stage.index())
                    .is_some_and(|stage| stage.tasks() == 0) =>
            {
                self.record(BatchEvent::SlowingMissed { stage });
            }
            Some(Tick::Slow { stage, factor }) => {
                self.slowed.insert(stage, factor);
                self.record(BatchEvent::Slowed { stage, factor });
            }
            None => {}
        }
        self.fill_slots();
        Ok(())
    }

    fn record(&mut self, event: BatchEvent) {
        self.trace.record(self.scheduler.now(), event);
    }

    fn keep_version(&mut self) {
        let labels = |plan: &Rc<Physical>| {
            plan.all_nodes()
                .map(|(_, node)| node.label())
                .collect::<Vec<_>>()
        };
        if self
            .versions
            .iter()
            .next_back()
            .is_none_or(|latest| labels(&latest.plan) != labels(&self.plan))
        {
            self.versions.push(PlanVersion {
                since: self.now(),
                plan: self.plan.clone(),
            });
        }
    }

    fn wake_driver(&mut self) {
        if !std::mem::replace(&mut self.driver_is_due, true) {
            self.scheduler
                .schedule(self.now() + cost::PLANNING, Rank::LAST, Tick::Plan);
        }
    }

    /// One turn of the adaptive loop: plan again with what has been measured, then start all that
    /// can start.
    fn drive(&mut self) -> Result<()> {
        self.driver_is_due = false;
        if self.is_adaptive()
            && self
                .plan
                .nodes()
                .any(|node| matches!(node.op, PhysicalOp::Stage { .. }))
        {
            let current = Plans {
                logical: self.logical.clone(),
                physical: self.plan.clone(),
            };
            let (next, events) = replan::replan(&current, &self.stages, &self.script.settings);
            Plans {
                logical: self.logical,
                physical: self.plan,
            } = next;
            events.into_iter().for_each(|event| self.record(event));
            self.cancel_unneeded_stages();
        }
        let (plan, inputs_done) = self.start_ready_stages(&self.plan.clone())?;
        self.plan = if inputs_done { self.tuned(&plan) } else { plan };
        self.keep_version();
        if inputs_done {
            let stage = StageId(self.stages.len() as u32);
            self.result_stage = Some(stage);
            if self.is_adaptive() && stage.0 > 0 && self.subquery().is_none() {
                self.record(BatchEvent::FinalPlan { stage });
            }
            self.start_stage(self.plan.clone())?;
        }
        Ok(())
    }

    /// Starts every exchange whose own inputs are done. Gives the plan, and whether all stages in
    /// it are done.
    fn start_ready_stages(&mut self, node: &Rc<Physical>) -> Result<(Rc<Physical>, bool)> {
        if let PhysicalOp::Stage { id, .. } = node.op {
            return Ok((node.clone(), self.stages[id.index()].is_done()));
        }
        let (inputs, done): (Vec<_>, Vec<bool>) = node
            .inputs
            .iter()
            .map(|input| self.start_ready_stages(input))
            .collect::<Result<_>>()?;
        let inputs_done = !done.contains(&false);
        if !node.is_exchange() || !inputs_done {
            return Ok((node.with_inputs(inputs), inputs_done));
        }
        let exchange = node.with_inputs(inputs);
        let fingerprint = Rc::new(Fingerprint::of(&exchange));
        let (id, plan, is_done) = if let Some(&(_, id)) = self
            .fingerprints
            .iter()
            .find(|(known, _)| *known == fingerprint)
        {
            self.record(BatchEvent::StageReused { stage: id });
            (id, exchange.as_reused(), self.stages[id.index()].is_done())
        } else {
            let plan = exchange.with_inputs(vec![self.tuned(exchange.input())]);
            let id = self.start_stage(plan.clone())?;
            self.fingerprints.extend(
                self.script
                    .settings
                    .get(&settings::REUSE_EXCHANGES)
                    .then_some((fingerprint, id)),
            );
            (id, plan, false)
        };
        Ok((
            Physical::leaf(PhysicalOp::Stage { id, plan }, node.output.clone(), None),
            is_done,
        ))
    }

    /// Stops the stages that the plan no longer reads, and frees their slots.
    fn cancel_unneeded_stages(&mut self) {
        let needed: Vec<StageId> = self
            .plan
            .nodes()
            .filter_map(|node| {
                if let PhysicalOp::Stage { id, .. } = node.op {
                    Some(id)
                } else {
                    None
                }
            })
            .collect();
        let running = self
            .stages
            .iter()
            .filter(|stage| stage.tasks() > 0)
            .map(|stage| stage.id);
        for stage in running
            .filter(|id| !needed.contains(id))
            .collect::<Vec<_>>()
        {
            self.stages[stage.index()].phase = StagePhase::Cancelled;
            self.fingerprints.retain(|(_, id)| *id != stage);
            self.record(BatchEvent::StageCancelled { stage });
            for slot in 0..self.slots.len() {
                if self.slots[slot]
                    .as_ref()
                    .is_some_and(|(task, _)| task.key.stage == stage)
                {
                    self.vacate(slot);
                    self.scheduler.retain(
                        |tick| !matches!(tick, Tick::Step { slot: of } | Tick::Finish { slot: of, .. } if *of == slot),
                    );
                }
            }
        }
    }

    fn tuned(&mut self, body: &Rc<Physical>) -> Rc<Physical> {
        if !self.is_adaptive() {
            return body.clone();
        }
        let mut events = Vec::new();
        let tuned = adaptive::tune(body, &self.stages, &self.script.settings, &mut events);
        events.into_iter().for_each(|event| self.record(event));
        codegen::marked(&tuned, &self.script.settings, &mut self.last_group)
    }

    fn start_stage(&mut self, plan: Rc<Physical>) -> Result<StageId> {
        limits::OPERATORS.check(self.stages.len() as u64)?;
        let id = StageId(self.stages.len() as u32);
        for node in plan.nodes() {
            if let PhysicalOp::Scan(Scan {
                source: ScanSource::Files(scan),
                name,
                ..
            }) = &node.op
                && scan.is_checked
            {
                let (skipped, files) = (scan.skipped.len(), scan.table.partitions.len());
                self.record(BatchEvent::FilesChecked {
                    stage: id,
                    table: name.clone(),
                    skipped,
                    files,
                });
            }
        }
        self.stages.push(Stage::new(id, plan)?);
        self.notice_if_done(id)?;
        Ok(id)
    }
}
