//! Puts a scenario together from a file, a link, a lesson or the command's own flags.
//!
//! The layers are applied in this order: the source, then `--step`, then `--set`, then the data
//! files that tables name, then `--table`. The doc comments on the flags are their help text.

use std::num::NonZeroUsize;
use std::path::Path;

use clap::{ArgGroup, Args};

use super::data_files::{FileAccess, read};
use super::pairs::pair;
use super::tables::TableFlags;
use crate::base::error::{Class, Result};
use crate::base::units::counted;
use crate::run;
use crate::scenario::link::{self, LinkView, Shared};
use crate::scenario::{Mode, Scenario, lessons};

#[derive(Args)]
#[command(group(ArgGroup::new("source").required(true).args(["scenario", "lesson", "sql"])))]
pub struct ScenarioInput {
    /// A .toml or .json scenario file, or a link.
    scenario: Option<String>,
    /// A built-in lesson; see `weir lessons`.
    #[arg(long, value_name = "ID")]
    lesson: Option<String>,
    /// A script whose last statement is the query.
    #[arg(
        long,
        value_name = "TEXT",
        requires = "mode",
        allow_hyphen_values = true
    )]
    sql: Option<String>,
    /// The dialect of --sql.
    #[arg(long, conflicts_with_all = ["scenario", "lesson"])]
    mode: Option<Mode>,
    #[command(flatten)]
    tables: TableFlags,
    /// A step of the lesson, from 1, whose settings, choices, actions and crash are then in force.
    #[arg(long, value_name = "NUMBER", conflicts_with = "sql")]
    step: Option<NonZeroUsize>,
    /// A setting. It wins over the scenario's own.
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    set: Vec<(String, String)>,
}

impl ScenarioInput {
    /// Builds the scenario to run, with the step that it is at.
    pub fn shared(&self) -> Result<Shared> {
        let (mut shared, access) = self.source()?;
        if let Some(step) = self.step {
            turn_to_step(&mut shared, step)?;
        }
        let scenario = &mut shared.scenario;
        scenario.settings.extend(self.set.iter().cloned());
        if scenario.mode != Mode::Processes {
            access.add_files_to(scenario)?;
            self.tables.add_to(scenario)?;
        } else if !self.tables.is_empty() {
            let message = "Processes have no tables, so `--table` does not apply.";
            return Err(Class::WeirInvalidScenario.error(message));
        }
        shared.scenario = run::scenario_of_link(&shared)?;
        Ok(shared)
    }

    /// Reads the scenario as it was written. Where it came from decides which files it may read.
    fn source(&self) -> Result<(Shared, FileAccess)> {
        let as_written = |scenario| Shared::new(scenario, LinkView::default());
        if let Some(argument) = &self.scenario {
            let path = Path::new(argument);
            if argument.contains('#') && !path.exists() {
                // A link comes from someone else, so it never gets to read the user's files.
                return Ok((link::decode(argument)?, FileAccess::Nowhere));
            }
            let scenario = read_scenario_file(path)?;
            return Ok((as_written(scenario), FileAccess::of_scenario_file(path)?));
        }
        if let Some(id) = &self.lesson {
            return Ok((as_written(lessons::find(id)?), FileAccess::Nowhere));
        }
        let mode = self.mode.expect("clap requires --mode beside --sql");
        let sql = self.sql.clone().expect("clap requires one source");
        Ok((as_written(Scenario::new(mode, sql)), FileAccess::Anywhere))
    }
}

fn read_scenario_file(path: &Path) -> Result<Scenario> {
    let text = read(path)?;
    match path.extension() {
        Some(extension) if extension.eq_ignore_ascii_case("json") => Scenario::from_json(&text),
        _ => Scenario::from_toml(&text),
    }
}

/// Turns to a step that is counted from 1. Unlike in a link, a step past the last is an error.
fn turn_to_step(shared: &mut Shared, step: NonZeroUsize) -> Result<()> {
    let steps = shared.scenario.steps.len();
    if step.get() > steps {
        let known = counted(steps as u64, "step");
        let message = format!("--step names step {step}, and the scenario has {known}.");
        return Err(Class::WeirInvalidScenario.error(message));
    }
    shared.turn_to(step.get() as u32 - 1);
    Ok(())
}
