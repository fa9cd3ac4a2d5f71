//! The pattern variables that MEASURES and DEFINE can name.
//!
//! In `LAST(Down.price)` the qualifier `Down` is no table. It says whose rows of the match the
//! expression reads, and a column without a qualifier reads all of them.

use crate::base::error::{Class, Error, Result, did_you_mean};
use crate::expr::Expr;
use crate::plan::{Probe, Skip};
use crate::sql::ast::{ExprKind, Name, ParsedExpr};

/// What the analyzer knows of a pattern while it resolves MEASURES and DEFINE. Calcite's
/// counterpart is `MatchRecognizeScope`.
pub(in crate::plan::analyzer) struct PatternScope {
    /// The pattern variables. From here on a variable is known by its position in this list.
    pub(super) variables: Vec<String>,
    /// The first key of the ORDER BY.
    pub(super) time: Expr,
    /// The probes that have been extracted so far.
    pub(super) probes: Vec<Probe>,
}

impl PatternScope {
    pub(super) fn position(&self, variable: &Name) -> Result<usize> {
        let name = &variable.text;
        self.variables
            .iter()
            .position(|known| known == name)
            .ok_or_else(|| {
                let hint = did_you_mean(name, self.variables.iter().map(String::as_str));
                invalid(
                    variable,
                    format!("The pattern has no variable `{name}`.{hint}"),
                )
            })
    }

    /// The variable whose rows `syntax` reads, or `None` if it reads all rows of the match. Every
    /// column in `syntax` has to have the same qualifier.
    pub(super) fn variable_read_by(&self, syntax: &ParsedExpr) -> Result<Option<usize>> {
        let mut first_found = None;
        let mut pending = vec![syntax];
        while let Some(node) = pending.pop() {
            pending.extend(&node.args);
            let ExprKind::Column { table, name } = &node.kind else {
                continue;
            };
            let variable = match table {
                Some(table) => Some(self.position(table)?),
                None => None,
            };
            if *first_found.get_or_insert(variable) != variable {
                let message = "FIRST, LAST and aggregates read the rows of one variable at a time.";
                return Err(invalid(name, message));
            }
        }
        Ok(first_found.flatten())
    }

    /// Resolves AFTER MATCH SKIP.
    pub(super) fn resolve_skip(&self, skip: &Skip<Name>) -> Result<Skip<usize>> {
        Ok(match skip {
            Skip::PastLastRow => Skip::PastLastRow,
            Skip::ToNextRow => Skip::ToNextRow,
            Skip::ToFirst(variable) => Skip::ToFirst(self.position(variable)?),
            Skip::ToLast(variable) => Skip::ToLast(self.position(variable)?),
        })
    }
}

/// An error in a MATCH_RECOGNIZE clause, which points at `name`.
pub(super) fn invalid(name: &Name, message: impl Into<String>) -> Error {
    Class::WeirInvalidQuery.at(name.span, message)
}
