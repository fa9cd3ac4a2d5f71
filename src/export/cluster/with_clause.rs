//! The `WITH` clause of a Flink table, and how a `CREATE TABLE` is rewritten to have another.

use std::mem::take;

use serde_json::{Value as Json, json};

use super::rewrite::{ScriptRewrite, quoted};
use crate::base::error::{Span, comma_list};
use crate::sql::ast::CreateTable;

/// A table's options, in the order in which each key was first set.
#[derive(Default)]
pub struct WithClause(Vec<(String, String)>);

impl WithClause {
    pub fn declared_by(create: &CreateTable) -> WithClause {
        let mut options = WithClause::default();
        for option in &create.options {
            options.set(&option.key.text, &option.value.text);
        }
        options
    }

    pub fn for_connector(name: &str) -> WithClause {
        WithClause(vec![("connector".into(), name.into())])
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0
            .iter()
            .map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// Returns an option's value, which is empty if the option is not set.
    pub fn get(&self, key: &str) -> &str {
        let found = self.iter().find(|(own, _)| *own == key);
        found.map_or("", |(_, value)| value)
    }

    pub fn is_filesystem(&self) -> bool {
        self.get("connector") == "filesystem"
    }

    pub fn set(&mut self, key: &str, value: &str) {
        match self.0.iter_mut().find(|(own, _)| own == key) {
            Some((_, old)) => *old = value.into(),
            None => self.0.push((key.into(), value.into())),
        }
    }

    pub fn remove(&mut self, key: &str) {
        self.0.retain(|(own, _)| own != key);
    }

    pub fn to_json(&self) -> Json {
        self.iter()
            .map(|(key, value)| json!([key, value]))
            .collect()
    }

    fn to_sql(&self) -> String {
        let pairs = self
            .iter()
            .map(|(key, value)| format!("{} = {}", quoted(key, "'"), quoted(value, "'")));
        format!("WITH ({})", comma_list(pairs))
    }
}

/// Rewrites a `CREATE TABLE` so that the table has these options and no others.
///
/// No connector of an export has a message's metadata, so a `METADATA` column becomes an ordinary
/// one. A table that is `LIKE` another stops inheriting its options.
pub fn redeclare(script: &mut ScriptRewrite, statement: Span, options: &WithClause) {
    let tokens = script.tokens_in(statement);
    let words = UppercaseTokens(
        tokens
            .iter()
            .map(|token| script.text(*token).to_uppercase())
            .collect(),
    );
    // The clause is written once: in place of WITH, or before LIKE if there is no WITH.
    let mut clause = options.to_sql();
    let mut depth = 0;
    let mut first = 0;
    while first < tokens.len() {
        let mut last = first;
        match (words.0[first].as_str(), depth) {
            ("(", _) => depth += 1,
            (")", _) => depth -= 1,
            // After a bracket or a comma, the word is the name of a column.
            ("METADATA", 1) if !words.is(first - 1, "(") && !words.is(first - 1, ",") => {
                last = words.end_of_metadata(first);
                let with_space_before = tokens[first - 1].end..tokens[last].end;
                script.replace(with_space_before.into(), String::new());
            }
            ("WITH", 0) => {
                last = words.closing_bracket(first);
                script.replace(tokens[first].to(tokens[last]), take(&mut clause));
            }
            ("LIKE", 0) => {
                let has_choices = words.is(first + 2, "(");
                last = if has_choices {
                    words.closing_bracket(first)
                } else {
                    first + 1
                };
                let base = script.text(tokens[first + 1]);
                let kept = words.choices_except_options(first + 3, last);
                let like = format!(
                    "{} LIKE {base} ({kept}EXCLUDING OPTIONS)",
                    take(&mut clause)
                );
                script.replace(tokens[first].to(tokens[last]), like);
            }
            _ => {}
        }
        first = last + 1;
    }
}

/// The text of each token of a statement.
struct UppercaseTokens(Vec<String>);

impl UppercaseTokens {
    fn is(&self, position: usize, word: &str) -> bool {
        self.0.get(position).is_some_and(|own| own == word)
    }

    fn closing_bracket(&self, from: usize) -> usize {
        let found = (from..self.0.len()).find(|position| self.is(*position, ")"));
        found.unwrap_or(self.0.len() - 1)
    }

    /// Finds the last token of `METADATA [FROM 'key'] [VIRTUAL]`.
    fn end_of_metadata(&self, first: usize) -> usize {
        let mut last = first;
        if self.is(last + 1, "FROM") {
            last += 2;
        }
        if self.is(last + 1, "VIRTUAL") {
            last += 1;
        }
        last
    }

    /// Returns the choices of a `LIKE` clause, such as `INCLUDING WATERMARKS`, that are not about
    /// options. A space follows each.
    fn choices_except_options(&self, start: usize, end: usize) -> String {
        let mut kept = String::new();
        for pair in self.0.get(start..end).unwrap_or_default().chunks(2) {
            let choice = pair.join(" ");
            if !choice.ends_with("OPTIONS") {
                kept += &format!("{choice} ");
            }
        }
        kept
    }
}
