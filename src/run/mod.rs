//! Running a scenario: step by step, to any moment, or to its report.

pub mod accuracy;
mod actions;
pub mod notes;
pub mod processes;
mod report;
pub mod search;
mod staged_crash;
pub mod step_problems;
mod timeline;

use std::cell::Cell;
use std::rc::Rc;

pub use actions::{COORDINATOR, STORAGE};
pub use report::{Report, TextRow, report_json};
pub use staged_crash::{CrashSearch, find_crash, scenario_of_link};
pub use timeline::Timeline;

use crate::base::error::{Class, Error, Result, did_you_mean};
use crate::base::settings::{
    CONCURRENT_CHECKPOINTS, Engine, REGISTRY, SINK_KIND, STAY_OPEN, SettingInfo, Settings,
};
use crate::flink::runtime::Job;
use crate::plan::{self, Script};
use crate::scenario::{Mode, Scenario};
use crate::sim::Time;
use crate::snapshots::Network;
use crate::spark::Execution;

/// A run at one moment. Cloning it is cheap, which is how keyframes are made.
#[derive(Clone)]
pub struct Run {
    pub world: World,
    /// What stopped the query, if anything has.
    pub failure: Option<Error>,
}

#[derive(Clone)]
pub enum World {
    Batch(Box<Execution>),
    Stream(Box<Job>),
    Processes(Box<Network>),
}

impl Run {
    /// Plans the query. Nothing has run yet, so an error here is a refusal and not a failure.
    pub fn start(scenario: &Scenario) -> Result<Run> {
        let world = World::new(scenario).map_err(|error| error.located_in(scenario.source()))?;
        Ok(Run {
            world,
            failure: None,
        })
    }

    /// `None` for processes, which have no SQL.
    pub fn script(&self) -> Option<&Rc<Script>> {
        match &self.world {
            World::Batch(execution) => Some(&execution.script),
            World::Stream(job) => Some(&job.blueprint.script),
            World::Processes(_) => None,
        }
    }

    pub fn settings(&self) -> &Settings {
        match &self.world {
            World::Batch(execution) => &execution.script.settings,
            World::Stream(job) => &job.blueprint.script.settings,
            World::Processes(network) => &network.settings,
        }
    }

    /// What the scenario holds that has no effect.
    pub fn warnings(&self) -> Vec<String> {
        let warnings = self.script().map_or_else(
            || self.settings().warnings(),
            |script| script.warnings.clone(),
        );
        self.overridden_by_loop()
            .into_iter()
            .chain(warnings)
            .collect()
    }

    /// A warning if a loop keeps checkpoints from overlapping although a setting allows it.
    fn overridden_by_loop(&self) -> Option<String> {
        let World::Stream(job) = &self.world else {
            return None;
        };
        let setting = &CONCURRENT_CHECKPOINTS;
        let allowed = self.settings().get(setting);
        (allowed > 1 && !job.blueprint.graph.loops.is_empty()).then(|| {
            format!(
                "`{}` = `{allowed}` has no effect, because a loop takes one checkpoint at a time.",
                setting.key
            )
        })
    }

    /// The time of the latest step.
    pub fn now(&self) -> Time {
        match &self.world {
            World::Batch(execution) => execution.now(),
            World::Stream(job) => job.now(),
            World::Processes(network) => network.now(),
        }
    }

    /// The time of the next step. `None` once the run is over.
    pub fn next_time(&self) -> Option<Time> {
        let next = match &self.world {
            World::Batch(execution) => execution.next_time(),
            World::Stream(job) => job.next_time(),
            World::Processes(network) => network.next_time(),
        };
        next.filter(|_| self.failure.is_none())
    }

    /// A setting's value. For one that is left to the connectors, it is what the job got from them.
    pub fn in_force(&self, setting: &SettingInfo) -> Option<&str> {
        match &self.world {
            World::Stream(job) if setting.key == SINK_KIND.key => {
                job.blueprint.graph.sink().kind().split(' ').next()
            }
            World::Stream(job) if setting.key == STAY_OPEN.key => {
                let is_open = job
                    .blueprint
                    .graph
                    .sources()
                    .any(|(_, source)| source.stays_open && !source.is_passive);
                self.settings()
                    .text(setting)
                    .or(Some(if is_open { "true" } else { "false" }))
            }
            _ => self.settings().text(setting),
        }
    }

    pub fn is_over(&self) -> bool {
        self.next_time().is_none()
    }

    /// Does one bounded piece of work.
    pub fn step(&mut self) {
        let outcome = match &mut self.world {
            World::Batch(execution) => execution.step(),
            World::Stream(job) => job.step(),
            World::Processes(network) => return network.step(),
        };
        self.failure = outcome
            .err()
            .map(|error| error.located_in(self.script().map_or("", |script| &script.sql)));
    }

    /// Takes every step up to and including `time`, while `may_go_on` allows. True if it got there.
    pub fn advance_to(&mut self, time: Time, mut may_go_on: impl FnMut() -> bool) -> bool {
        while self.next_time().is_some_and(|next| next <= time) {
            if !may_go_on() {
                return false;
            }
            self.step();
        }
        true
    }
}

impl World {
    fn new(scenario: &Scenario) -> Result<World> {
        let engine = scenario.mode.engine();
        scenario.check_source()?;
        let setup_steps = Cell::new(0);
        let set_up = |script| Execution::collect(script, &setup_steps);
        let compile = || {
            plan::compile(
                engine,
                &scenario.sql,
                &scenario.settings,
                &scenario.files,
                set_up,
            )
            .map(Rc::new)
        };
        if let Some(key) = scenario
            .knobs
            .iter()
            .find(|key| SettingInfo::find(key).is_none_or(|setting| setting.engine != engine))
        {
            let hint = did_you_mean(
                key,
                REGISTRY
                    .iter()
                    .filter(|setting| setting.engine == engine)
                    .map(|setting| setting.key),
            );
            return Err(Class::WeirUnknownSetting.error(format!(
                "A knob names `{key}`, which is no setting of this mode.{hint}"
            )));
        }
        match engine {
            Engine::Spark => {
                let script = compile()?;
                let mut execution = Execution::new(script.clone());
                if let Some(mode) = script.explain {
                    execution = Execution::new(Rc::new(script.answering(&execution.explain(mode))));
                }
                scenario
                    .actions
                    .iter()
                    .try_for_each(|action| actions::slow_stage(action, &mut execution))?;
                Ok(World::Batch(Box::new(execution)))
            }
            Engine::Flink => {
                let script = compile()?;
                if let Some(first) = script
                    .boxes
                    .first()
                    .filter(|_| scenario.mode != Mode::Dataflow)
                {
                    let message = "Pipelines and MERGE INTO are not Flink SQL. They belong to the \
                                   mode `dataflow`.";
                    return Err(Class::WeirUnsupported.at(first.span, message));
                }
                let mut job = Job::new(script, scenario.seed)?;
                for action in &scenario.actions {
                    job.inject(
                        actions::time_of(action),
                        actions::intervention(action, &scenario.actions, &job)?,
                    );
                }
                Ok(World::Stream(Box::new(job)))
            }
            Engine::Processes => Ok(World::Processes(Box::new(processes::network(scenario)?))),
        }
    }
}
