//! Reads a scenario from TOML or JSON.
//!
//! The text is read twice, first for its version alone. A newer format may have fields that this
//! release does not know, and the message should then blame the version and not a field.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::definition::{Mode, Scenario, VERSION};
use crate::base::error::{Class, Error, Result};

const BYTE_ORDER_MARK: char = '\u{feff}';

/// The part of a scenario that is read first.
#[derive(Deserialize)]
pub struct Header {
    version: u32,
    /// This tells a missing `sql` from an empty one.
    sql: Option<IgnoredAny>,
}

impl Header {
    pub fn check_version(&self) -> Result<()> {
        let version = self.version;
        if (1..=VERSION).contains(&version) {
            return Ok(());
        }
        let message = format!(
            "The scenario is of version {version}, and this release of Weir reads version \
             {VERSION}."
        );
        Err(Class::WeirInvalidScenario.error(message))
    }

    /// Only a scenario of processes may do without `sql`.
    fn check_has_sql(&self, mode: Mode) -> Result<()> {
        if self.sql.is_none() && mode != Mode::Processes {
            return Err(unreadable("missing field `sql`"));
        }
        Ok(())
    }
}

impl Scenario {
    /// Reads a scenario written in TOML.
    pub fn from_toml(text: &str) -> Result<Scenario> {
        // The line breaks that Windows saves would otherwise become part of every multi-line
        // string.
        let text = &text
            .trim_start_matches(BYTE_ORDER_MARK)
            .replace("\r\n", "\n");
        let header: Header = toml::from_str(text).map_err(|error| toml_error(error, text))?;
        header.check_version()?;
        let scenario: Scenario = toml::from_str(text).map_err(|error| toml_error(error, text))?;
        header.check_has_sql(scenario.mode)?;
        Ok(scenario)
    }

    /// Reads a scenario written in JSON.
    pub fn from_json(text: &str) -> Result<Scenario> {
        let text = text.trim_start_matches(BYTE_ORDER_MARK);
        let header: Header = serde_json::from_str(text).map_err(json_error)?;
        header.check_version()?;
        let scenario: Scenario = serde_json::from_str(text).map_err(json_error)?;
        header.check_has_sql(scenario.mode)?;
        Ok(scenario)
    }
}

fn unreadable(cause: &str) -> Error {
    Class::WeirInvalidScenario.error(format!("The scenario cannot be read: {cause}."))
}

fn toml_error(error: toml::de::Error, text: &str) -> Error {
    let cause = error
        .message()
        .trim_end()
        .replace("invalid basic string", "a string lacks its closing quote");
    let span = error.span().map(Into::into);
    let located = unreadable(&cause).with_span(span).located_in(text);
    // Only the line and column are kept. An error's span always points into a scenario's source,
    // and this one points into the file.
    located.with_span(None)
}

fn json_error(error: serde_json::Error) -> Error {
    // The message ends with the line and column, which an `Error` holds apart.
    let message = error.to_string();
    let mut located = match message.rsplit_once(" at line ") {
        Some((cause, _)) => unreadable(cause),
        None => unreadable(&message),
    };
    located.line = Some(error.line() as u32);
    located.column = Some(error.column() as u32);
    located
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scenario::lessons;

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
        let saved = lessons::text_of(&lesson).unwrap().replace('\n', "\r\n");
        assert_eq!(Scenario::from_toml(&saved).unwrap(), lesson);
    }

    #[test]
    fn an_unknown_field_is_named_with_its_line() {
        let error = Scenario::from_toml(&format!("{HEAD}sed = 4")).unwrap_err();
        assert!(error.message.contains("unknown field `sed`"), "{error}");
        assert_eq!(error.line, Some(4));
        assert_eq!(error.column, Some(1));
    }

    #[test]
    fn an_unknown_field_of_an_action_is_named() {
        let text = format!("{HEAD}[[actions]]\nat_ms = 1\ndo = 'crash'\nwho = 'x'");
        let error = Scenario::from_toml(&text).unwrap_err();
        assert!(error.message.contains("unknown field `who`"), "{error}");
    }

    #[test]
    fn a_newer_version_is_blamed_before_its_fields() {
        let error = Scenario::from_json(r#"{"graph": [], "version": 2}"#).unwrap_err();
        assert!(error.message.contains("version 2"), "{error}");
    }
}
