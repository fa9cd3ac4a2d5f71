//! The scenario: everything that a run depends on, as a file or as a link.

mod action;
mod at_step;
mod contrast;
pub mod lessons;
pub mod link;
mod step;

use std::collections::BTreeMap;

pub use action::Action;
pub use at_step::{Covered, LessonPart};
pub use contrast::Contrast;
use serde::{Deserialize, Deserializer, Serialize};
pub use step::{Choice, LessonStep, LowerTab, UpperTab};

use crate::base::error::{Class, Result};
use crate::base::files::Files;
use crate::base::settings::Engine;
use crate::plan;

/// The newest format that this release reads, and the one that it writes.
const VERSION: u32 = 1;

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
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) seed: u64,
    #[serde(default)]
    pub(crate) sql: String,
    /// In place of SQL: the processes and their channels.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) system: String,
    #[serde(
        default,
        skip_serializing_if = "is_default",
        deserialize_with = "settings"
    )]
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

/// Read before the rest, since a newer format may have fields that would otherwise be blamed.
#[derive(Deserialize)]
struct Header {
    version: u32,
    sql: Option<serde::de::IgnoredAny>,
}

impl Header {
    /// Only processes do without the field.
    fn require_sql(&self, scenario: Scenario) -> Result<Scenario> {
        if self.sql.is_none() && scenario.mode != Mode::Processes {
            return Err(Class::WeirInvalidScenario
                .error("The scenario cannot be read: missing field `sql`."));
        }
        Ok(scenario)
    }

    fn check(&self) -> Result<()> {
        if (1..=VERSION).contains(&self.version) {
            return Ok(());
        }
        let message = format!(
            "The scenario is of version {}, and this release of Weir reads version {VERSION}.",
            self.version
        );
        Err(Class::WeirInvalidScenario.error(message))
    }
}

impl Scenario {
    pub(crate) fn new(mode: Mode, source: String) -> Scenario {
        let (title, topic, seed, sql, system, settings, files, actions, knobs, choices, steps) =
            Default::default();
        let version = VERSION;
        let mut scenario = Scenario {
            version,
            mode,
            title,
            topic,
            seed,
            sql,
            system,
            settings,
            files,
            actions,
            knobs,
            choices,
            steps,
        };
        *scenario.source_mut() = source;
        scenario
    }

    /// The text that is run, and that the span of an error points into: the SQL, or the system of
    /// processes.
    pub(crate) fn source(&self) -> &str {
        if self.mode == Mode::Processes {
            &self.system
        } else {
            &self.sql
        }
    }

    pub(crate) fn source_mut(&mut self) -> &mut String {
        if self.mode == Mode::Processes {
            &mut self.system
        } else {
            &mut self.sql
        }
    }

    /// The field that holds [`Scenario::source`].
    pub(crate) fn source_field(&self) -> &'static str {
        if self.mode == Mode::Processes {
            "system"
        } else {
            "sql"
        }
    }

    /// Refuses the text of another mode, which would otherwise be ignored.
    pub(crate) fn check_source(&self) -> Result<()> {
        let (other, text) = if self.mode == Mode::Processes {
            ("sql", &self.sql)
        } else {
            ("system", &self.system)
        };
        let message = format!(
            "A scenario of this mode has `{}`, and no `{other}`.",
            self.source_field()
        );
        if text.is_empty() {
            Ok(())
        } else {
            Err(Class::WeirInvalidScenario.error(message))
        }
    }

    /// Reads a scenario written in TOML.
    pub fn from_toml(text: &str) -> Result<Scenario> {
        // Otherwise the line breaks that Windows saves would become part of every multi-line
        // string.
        let text = &text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let refusal = |error: toml::de::Error| {
            let cause = error
                .message()
                .trim_end()
                .replace("invalid basic string", "a string lacks its closing quote");
            let refusal =
                Class::WeirInvalidScenario.error(format!("The scenario cannot be read: {cause}."));
            let located = refusal
                .with_span(error.span().map(Into::into))
                .located_in(text);
            // A span always points into the source.
            located.with_span(None)
        };
        let header = toml::from_str::<Header>(text).map_err(refusal)?;
        header.check()?;
        header.require_sql(toml::from_str(text).map_err(refusal)?)
    }

    /// Reads a scenario written in JSON.
    pub fn from_json(text: &str) -> Result<Scenario> {
        let text = text.trim_start_matches('\u{feff}');
        let refusal = |error: serde_json::Error| {
            let message = error.to_string();
            let message = message
                .rsplit_once(" at line ")
                .map_or(message.as_str(), |(cause, _)| cause);
            let mut refusal = Class::WeirInvalidScenario
                .error(format!("The scenario cannot be read: {message}."));
            (refusal.line, refusal.column) =
                (Some(error.line() as u32), Some(error.column() as u32));
            refusal
        };
        let header = serde_json::from_str::<Header>(text).map_err(refusal)?;
        header.check()?;
        header.require_sql(serde_json::from_str(text).map_err(refusal)?)
    }

    /// The files that a table names, in the script or in an option of a choice. No run reads any
    /// other.
    pub(crate) fn named_files(&self) -> impl Iterator<Item = (&String, &String)> {
        let paths = self.paths_named();
        self.files
            .iter()
            .filter(move |(name, _)| paths.iter().any(|path| plan::is_under(name, path)))
    }

    pub(crate) fn paths_named(&self) -> Vec<String> {
        let options = self
            .choices
            .iter()
            .flat_map(|choice| &choice.options)
            .map(|option| &option.sql);
        let scripts = [&self.sql].into_iter().chain(options);
        scripts
            .flat_map(|sql| plan::paths_named(self.mode.engine(), sql))
            .collect()
    }

    /// The fragment, starting with `#`, of a link that opens this scenario. It holds only the files
    /// that a table names.
    pub fn link(&self) -> String {
        link::encode(self, &link::LinkView::default())
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Takes settings as people write them: `2` for `"2"`, and a dotted key without its quotes, which
/// TOML nests.
fn settings<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<String, String>, D::Error> {
    use serde_json::Value;
    let mut unread: Vec<(String, Value)> =
        BTreeMap::deserialize(deserializer)?.into_iter().collect();
    let mut settings = BTreeMap::new();
    while let Some((key, value)) = unread.pop() {
        match value {
            Value::Object(nested) => unread.extend(
                nested
                    .into_iter()
                    .map(|(rest, value)| (format!("{key}.{rest}"), value)),
            ),
            Value::String(text) => drop(settings.insert(key, text)),
            Value::Bool(_) | Value::Number(_) => drop(settings.insert(key, value.to_string())),
            Value::Null | Value::Array(_) => {
                return Err(serde::de::Error::custom(format!(
                    "the setting `{key}` needs one value"
                )));
            }
        }
    }
    Ok(settings)
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEAD: &str = "version = 1\nmode = 'stream'\nsql = 'SELECT 1'\n";

    #[test]
    fn settings_may_be_bare_and_the_file_may_come_from_windows() {
        let clean =
            Scenario::from_toml(&format!("{HEAD}[settings]\n'parallelism.default' = '2'")).unwrap();
        let typed =
            format!("\u{feff}{HEAD}[settings]\nparallelism.default = 2").replace('\n', "\r\n");
        assert_eq!(Scenario::from_toml(&typed).unwrap(), clean);
    }

    #[test]
    fn a_lesson_that_was_saved_on_windows_is_the_same_lesson() {
        let lesson = lessons::find("stream-joins").unwrap();
        assert_eq!(
            Scenario::from_toml(&lessons::text_of(&lesson).unwrap().replace('\n', "\r\n")).unwrap(),
            lesson
        );
    }

    #[test]
    fn an_unknown_field_is_named_with_its_line() {
        let error = Scenario::from_toml(&format!("{HEAD}sed = 4")).unwrap_err();
        assert!(error.message.contains("unknown field `sed`"), "{error}");
        assert_eq!((error.line, error.column), (Some(4), Some(1)));
        let error = Scenario::from_toml(&format!(
            "{HEAD}[[actions]]\nat_ms = 1\ndo = 'crash'\nwho = 'x'"
        ))
        .unwrap_err();
        assert!(error.message.contains("unknown field `who`"), "{error}");
    }

    #[test]
    fn a_newer_version_is_blamed_before_its_fields() {
        let error = Scenario::from_json(r#"{"graph": [], "version": 2}"#).unwrap_err();
        assert!(error.message.contains("version 2"), "{error}");
    }
}
