//! The fields of a scenario, which are the same in a TOML file, in JSON and in a link.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::action::Action;
use super::choice::Choice;
use super::fields::{is_default, read_settings};
use super::step::LessonStep;
use crate::base::error::{Class, Result};
use crate::base::files::{self, Files};
use crate::base::settings::Engine;

/// The newest format that this release reads, and the one that it writes.
pub const VERSION: u32 = 1;

/// The SQL, data, settings, seed and timed actions of one run. `docs/scenarios.md` lists the
/// fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scenario {
    pub(crate) version: u32,
    pub(crate) mode: Mode,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) title: Option<String>,
    /// The part of a course that a lesson belongs to.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) topic: Option<String>,
    /// Every random stream of the run is derived from this.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) seed: u64,
    #[serde(default)]
    pub(crate) sql: String,
    /// The processes and their channels, which that mode has in place of SQL.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) system: String,
    #[serde(
        default,
        skip_serializing_if = "is_default",
        deserialize_with = "read_settings"
    )]
    /// These win over the script's own `SET` statements.
    pub(crate) settings: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) files: Files,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) actions: Vec<Action>,
    /// The keys of the settings that the page offers to change.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) knobs: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) choices: Vec<Choice>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) steps: Vec<LessonStep>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Spark SQL.
    Batch,
    /// Flink SQL.
    Stream,
    /// Boxes and arrows, with Flink SQL around and inside them.
    Dataflow,
    #[cfg_attr(not(target_arch = "wasm32"), value(hide = true))]
    Processes,
}

impl Mode {
    pub fn engine(self) -> Engine {
        match self {
            Mode::Batch => Engine::Spark,
            Mode::Stream | Mode::Dataflow => Engine::Flink,
            Mode::Processes => Engine::Processes,
        }
    }
}

impl Scenario {
    /// A scenario with nothing but its source text.
    pub(crate) fn new(mode: Mode, source: String) -> Scenario {
        let mut scenario = Scenario {
            version: VERSION,
            mode,
            title: None,
            topic: None,
            seed: 0,
            sql: String::new(),
            system: String::new(),
            settings: BTreeMap::new(),
            files: Files::new(),
            actions: Vec::new(),
            knobs: Vec::new(),
            choices: Vec::new(),
            steps: Vec::new(),
        };
        *scenario.source_mut() = source;
        scenario
    }

    /// The text that is run, and that the span of an error points into: the SQL, or the system of
    /// processes.
    pub(crate) fn source(&self) -> &str {
        match self.mode {
            Mode::Processes => &self.system,
            _ => &self.sql,
        }
    }

    pub(crate) fn source_mut(&mut self) -> &mut String {
        match self.mode {
            Mode::Processes => &mut self.system,
            _ => &mut self.sql,
        }
    }

    /// The name of the field that holds [`Scenario::source`].
    pub(crate) fn source_field(&self) -> &'static str {
        match self.mode {
            Mode::Processes => "system",
            _ => "sql",
        }
    }

    /// Refuses text in the other mode's field, which would otherwise be ignored.
    pub(crate) fn check_source(&self) -> Result<()> {
        let (other_field, other_text) = match self.mode {
            Mode::Processes => ("sql", &self.sql),
            _ => ("system", &self.system),
        };
        if other_text.is_empty() {
            return Ok(());
        }
        let field = self.source_field();
        let message = format!("A scenario of this mode has `{field}`, and no `{other_field}`.");
        Err(Class::WeirInvalidScenario.error(message))
    }

    /// Lists the name and text of each file that some table names. No run reads any other file.
    pub(crate) fn named_files(&self) -> impl Iterator<Item = (&String, &String)> {
        let paths = self.paths_named();
        self.files
            .iter()
            .filter(move |(name, _)| paths.iter().any(|path| files::is_under(name, path)))
    }

    /// Lists the paths that tables name, in the script or in any option of a choice.
    pub(crate) fn paths_named(&self) -> Vec<String> {
        let engine = self.mode.engine();
        let mut paths = files::paths_named(engine, &self.sql);
        for option in self.choices.iter().flat_map(|choice| &choice.options) {
            paths.extend(files::paths_named(engine, &option.sql));
        }
        paths
    }
}
