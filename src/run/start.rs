//! From a scenario to a run that has not yet taken a step.
//!
//! The scenario's mode picks the engine. Its SQL is compiled and planned, and its actions are put
//! in the engine's event queue. All that can be checked is checked here, so that a mistake is
//! refused at once, and not halfway through a run.

use std::cell::Cell;
use std::rc::Rc;

use super::world::{Run, World};
use super::{actions, processes};
use crate::base::error::{Class, Result, did_you_mean};
use crate::base::settings::{Engine, REGISTRY, SettingInfo};
use crate::labs::StreamRun;
use crate::plan::{self, Script};
use crate::scenario::{Mode, Scenario};
use crate::spark::Execution;

impl Run {
    /// Plans the query. Nothing has run yet, so an error here is a refusal and not a failure.
    pub fn start(scenario: &Scenario) -> Result<Run> {
        match world_of(scenario) {
            Ok(world) => Ok(Run::new(world)),
            Err(error) => Err(error.located_in(scenario.source())),
        }
    }
}

fn world_of(scenario: &Scenario) -> Result<World> {
    scenario.check_source()?;
    check_knobs(scenario)?;
    Ok(match scenario.mode.engine() {
        Engine::Spark => World::Batch(Box::new(start_query(scenario)?)),
        Engine::Flink => World::Stream(Box::new(start_stream(scenario)?)),
        Engine::Processes => World::Processes(Box::new(processes::network(scenario)?)),
    })
}

/// Refuses a knob that names no setting of the scenario's engine.
fn check_knobs(scenario: &Scenario) -> Result<()> {
    let engine = scenario.mode.engine();
    for key in &scenario.knobs {
        if SettingInfo::find(key).is_some_and(|setting| setting.engine == engine) {
            continue;
        }
        let known = REGISTRY.iter().filter(|setting| setting.engine == engine);
        let hint = did_you_mean(key, known.map(|setting| setting.key));
        let message = format!("A knob names `{key}`, which is no setting of this mode.{hint}");
        return Err(Class::WeirUnknownSetting.error(message));
    }
    Ok(())
}

fn compile(scenario: &Scenario) -> Result<Rc<Script>> {
    // A statement before the last may need a query's rows, as `CREATE TABLE AS` does. All such
    // queries of a script share one budget of steps.
    let setup_steps = Cell::new(0);
    let run_setup_query = |script| Execution::collect(script, &setup_steps);
    let engine = scenario.mode.engine();
    let script = plan::compile(
        engine,
        &scenario.sql,
        &scenario.settings,
        &scenario.files,
        run_setup_query,
    )?;
    Ok(Rc::new(script))
}

fn start_query(scenario: &Scenario) -> Result<Execution> {
    let script = compile(scenario)?;
    let mut execution = Execution::new(script.clone());
    if let Some(mode) = script.explain {
        // What runs for an EXPLAIN is a query whose result is the text of the plan.
        let plan_text = execution.explain(mode);
        execution = Execution::new(Rc::new(script.with_text_result(&plan_text)));
    }
    for action in &scenario.actions {
        actions::schedule_on_query(action, &mut execution)?;
    }
    Ok(execution)
}

fn start_stream(scenario: &Scenario) -> Result<StreamRun> {
    let script = compile(scenario)?;
    if scenario.mode != Mode::Dataflow
        && let Some(first) = script.dataflow_operators.first()
    {
        let message =
            "Pipelines and MERGE INTO are not Flink SQL. They belong to the mode `dataflow`.";
        return Err(Class::WeirUnsupported.at(first.span, message));
    }
    let mut stream = StreamRun::new(script, scenario.seed)?;
    actions::schedule_on_stream(&scenario.actions, &mut stream)?;
    Ok(stream)
}
