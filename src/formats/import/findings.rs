//! What an import has to ask or tell its user.
//!
//! A doubt never ends the reading. It becomes a [`Question`], and the reading goes on with a guess,
//! so that there is a table to look at while answering. Every answer is an [`ImportChoice`], which
//! the page offers as a button and the command as a flag.

use super::choices::ImportChoice;
use crate::base::error::{Class, Error};

/// A doubt that has to be settled before the table can be used.
#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    /// The line of the file that raised it.
    pub line: Option<u64>,
    /// The heading of the column that raised it.
    pub column: Option<String>,
    pub problem: String,
    pub answers: Vec<Answer>,
}

/// One way to settle a question.
#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub label: String,
    pub choice: ImportChoice,
}

impl Question {
    pub(super) fn new(line: impl Into<Option<u64>>, problem: impl Into<String>) -> Question {
        Question {
            line: line.into(),
            column: None,
            problem: problem.into(),
            answers: Vec::new(),
        }
    }

    /// Ties the question to the column with this heading.
    pub(super) fn about(self, column: &str) -> Question {
        Question {
            column: Some(column.to_owned()),
            ..self
        }
    }

    /// Offers one more answer.
    pub(super) fn answer(mut self, label: impl Into<String>, choice: ImportChoice) -> Question {
        self.answers.push(Answer {
            label: label.into(),
            choice,
        });
        self
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Findings {
    /// The questions, in the order in which they should be answered, since an answer may do away
    /// with later ones.
    pub questions: Vec<Question>,
    /// Sentences on what was left out, or read as something that it does not spell.
    pub notes: Vec<String>,
}

/// Lists lines in a sentence: "line 4", "lines 4, 9 and 12", or the first few and a count.
pub(super) fn listed(lines: &[u64]) -> String {
    const LISTED_MAX: usize = 5;
    let mut parts: Vec<String> = lines.iter().take(LISTED_MAX).map(u64::to_string).collect();
    if lines.len() > LISTED_MAX {
        parts.push(format!("{} more", lines.len() - LISTED_MAX));
    }
    let last = parts.pop().unwrap_or_default();
    if parts.is_empty() {
        format!("line {last}")
    } else {
        format!("lines {} and {last}", parts.join(", "))
    }
}

/// The error for a problem that no answer could settle.
pub(super) fn invalid_line(file: &str, line: u64, problem: &str) -> Error {
    Class::WeirInvalidData.error(format!("{file}, line {line}: {problem}"))
}
