//! Puts a scenario together from a file, a link, a lesson or the command's own flags.

use std::num::NonZeroUsize;
use std::path::Path;

use clap::{ArgGroup, Args};

use super::data_files::{FileAccess, read};
use super::tables::Tables;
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
    tables: Tables,
    /// A step of the lesson, from 1, whose settings, choices, actions and crash are then in force.
    #[arg(long, value_name = "NUMBER", conflicts_with = "sql")]
    step: Option<NonZeroUsize>,
    /// A setting. It wins over the scenario's own.
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    set: Vec<(String, String)>,
}

pub(super) fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text
        .split_once('=')
        .filter(|(key, _)| !key.is_empty())
        .ok_or("it needs a name, `=` and a value")?;
    Ok((key.trim().to_owned(), value.to_owned()))
}

impl ScenarioInput {
    /// The scenario to run.
    pub fn scenario(&self) -> Result<Scenario> {
        Ok(self.shared()?.scenario)
    }

    /// The scenario to run, and the step that it is at.
    pub fn shared(&self) -> Result<Shared> {
        let (mut shared, reach) = self.source()?;
        if let Some(step) = self.step {
            let steps = shared.scenario.steps.len();
            if step.get() > steps {
                let known = counted(steps as u64, "step");
                return Err(Class::WeirInvalidScenario.error(format!(
                    "--step names step {step}, and the scenario has {known}."
                )));
            }
            shared.turn_to(step.get() as u32 - 1);
        }
        let scenario = &mut shared.scenario;
        scenario.settings.extend(self.set.iter().cloned());
        if scenario.mode != Mode::Processes {
            reach.add_files_to(scenario)?;
            self.tables.add_to(scenario)?;
        } else if !self.tables.is_empty() {
            return Err(Class::WeirInvalidScenario
                .error("Processes have no tables, so `--table` does not apply."));
        }
        shared.scenario = run::scenario_of_link(&shared)?;
        Ok(shared)
    }

    fn source(&self) -> Result<(Shared, FileAccess)> {
        let as_written = |scenario| Shared::new(scenario, LinkView::default());
        match (
            &self.scenario,
            &self.lesson,
            self.mode.zip(self.sql.clone()),
        ) {
            // A link comes from someone else, so it never gets to read this machine's files.
            (Some(link), ..) if link.contains('#') && !Path::new(link).exists() => {
                Ok((link::decode(link)?, FileAccess::Nowhere))
            }
            (Some(file), ..) => {
                let path = Path::new(file);
                let is_json = path
                    .extension()
                    .is_some_and(|extension| extension.eq_ignore_ascii_case("json"));
                let parse = if is_json {
                    Scenario::from_json
                } else {
                    Scenario::from_toml
                };
                Ok((
                    as_written(parse(&read(path)?)?),
                    FileAccess::of_scenario_file(path)?,
                ))
            }
            (_, Some(id), _) => Ok((as_written(lessons::find(id)?), FileAccess::Nowhere)),
            (.., Some((mode, sql))) => {
                Ok((as_written(Scenario::new(mode, sql)), FileAccess::Anywhere))
            }
            _ => unreachable!("the argument parser requires one source"),
        }
    }
}
