//! The script as the page shows it, in two fields: the statements that set things up, and the
//! query.
//!
//! A scenario has one script. Where the query begins can usually be told from its text, but not
//! while a field is empty or a quote is open. So the fields are kept as they were typed, and the
//! script is made by joining them.

use serde::{Deserialize, Serialize};

use crate::base::lexer::{self, Token, TokenKind};
use crate::base::settings::Engine;

/// The first words of statements that are never a query.
const SETUP_WORDS: [&str; 4] = ["CREATE", "SET", "DROP", "ANALYZE"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ScriptParts {
    setup: String,
    /// What stands between the two fields, and ends the last statement of the setup. Neither field
    /// shows it.
    gap: String,
    query: String,
    /// The white space after the query, which its field does not show.
    ending: String,
}

impl ScriptParts {
    /// Splits a script before its query. Joining the parts gives exactly `text` again.
    pub(super) fn split(text: &str, engine: Engine) -> ScriptParts {
        let (before, after) = text.split_at(query_start(text, engine));
        let (setup, gap) = before.split_at(before.trim_end().len());
        let (query, ending) = after.split_at(after.trim_end().len());
        ScriptParts {
            setup: setup.into(),
            gap: gap.into(),
            query: query.into(),
            ending: ending.into(),
        }
    }

    pub(super) fn text(&self) -> String {
        [&self.setup, &self.gap, &self.query, &self.ending]
            .map(String::as_str)
            .concat()
    }

    pub fn setup(&self) -> &str {
        &self.setup
    }

    pub fn query(&self) -> &str {
        &self.query
    }

    /// Where the query begins in the whole script, in bytes.
    pub fn query_start(&self) -> usize {
        self.setup.len() + self.gap.len()
    }

    pub(super) fn set_setup(&mut self, setup: String, engine: Engine) {
        self.setup = setup;
        self.gap = gap_after(&self.setup, engine).into();
    }

    pub(super) fn set_query(&mut self, query: String, engine: Engine) {
        self.query = query;
        self.gap = gap_after(&self.setup, engine).into();
    }

    /// The setup with one more statement at its end.
    pub fn setup_with(&self, statement: &str, engine: Engine) -> String {
        let setup = self.setup.trim_end();
        format!("{setup}{}{}", gap_after(setup, engine), statement.trim())
    }
}

fn words_and_symbols(text: &str, engine: Engine) -> impl DoubleEndedIterator<Item = Token> {
    lexer::tokens(text, engine)
        .into_iter()
        .filter(|token| !matches!(token.kind, TokenKind::Comment | TokenKind::End))
}

/// The query is the last statement, unless that is one that sets things up.
fn query_start(text: &str, engine: Engine) -> usize {
    // A system of processes has no SQL, and so is all query.
    if engine == Engine::Processes {
        return 0;
    }
    let start = lexer::last_statement_start(text, engine);
    let last_statement = &text[start..];
    let first_word = words_and_symbols(last_statement, engine)
        .next()
        .map_or("", |token| token.span.of(last_statement));
    // If a definition were shown as the query, the next query that is typed would overwrite it.
    let is_setup = SETUP_WORDS
        .iter()
        .any(|word| word.eq_ignore_ascii_case(first_word));
    if is_setup { text.len() } else { start }
}

/// What to put between the setup and the query. The end of the field ends its last statement, so
/// this supplies a missing semicolon.
fn gap_after(setup: &str, engine: Engine) -> &'static str {
    match words_and_symbols(setup, engine).next_back() {
        None if setup.is_empty() => "",
        None => "\n\n",
        Some(last) if last.span.of(setup) == ";" => "\n\n",
        Some(last) if last.span.end == setup.len() => ";\n\n",
        // A comment follows, which would swallow a semicolon on the same line.
        Some(_) => "\n;\n\n",
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sql::parse;

    #[test]
    fn splitting_loses_no_character_and_never_takes_a_definition_for_the_query() {
        for (text, query) in [
            ("SET a = 1;\n\n-- Why\nSELECT 1\n", "-- Why\nSELECT 1"),
            ("SET a = 1;\ncreate table t (a INT);\n\n", ""),
            ("  ", ""),
        ] {
            let script = ScriptParts::split(text, Engine::Spark);
            assert_eq!(script.text(), text);
            assert_eq!(script.query(), query);
        }
    }

    #[test]
    fn a_setup_without_its_last_semicolon_still_ends_before_the_query() {
        for setup in [
            "CREATE TABLE t (a INT)",
            "CREATE TABLE t (a INT) -- mine",
            "CREATE TABLE t (a INT);",
        ] {
            let mut script = ScriptParts::split("SELECT 1", Engine::Spark);
            script.set_setup(setup.into(), Engine::Spark);
            assert_eq!(parse(&script.text(), Engine::Spark).unwrap().len(), 2);
            let split_again = ScriptParts::split(&script.text(), Engine::Spark);
            assert_eq!(split_again.query(), "SELECT 1");
        }
    }
}
