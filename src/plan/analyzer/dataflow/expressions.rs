//! The kinds of expression that several operators take: lists of items, counts, lengths of time,
//! and values that are stored in a column or a state of a declared type.

use std::fmt;
use std::rc::Rc;

use super::graph::invalid;
use crate::base::error::{Class, Result, comma_list};
use crate::base::units::counted;
use crate::data::{DataType, Value};
use crate::expr::{Attribute, CastMode, Expr, ExprOp, NamedExpr, typing};
use crate::plan::analyzer::Analyzer;
use crate::plan::analyzer::scope::NameScope;
use crate::plan::{Node, Plan};
use crate::sql::ast::{Name, ParsedExpr, SelectItem};

/// The largest number of rows or batches that an operator can be given.
const COUNT_MAX: i64 = 1_000_000_000;

/// Where a value is stored, for the error about a value of the wrong type.
#[derive(Clone, Copy)]
pub(in crate::plan::analyzer) enum StoreTarget<'n> {
    /// The column or the state of this name.
    Named(&'n str),
    /// A parameter of the function of this name.
    ArgumentOf(&'n str),
}

impl fmt::Display for StoreTarget<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            StoreTarget::Named(name) => write!(formatter, "`{name}`"),
            StoreTarget::ArgumentOf(function) => write!(formatter, "An argument of `{function}`"),
        }
    }
}

impl<'a> Analyzer<'a> {
    /// Resolves an expression over one row, in a place that has no name of its own.
    pub(super) fn resolve_value(
        &mut self,
        syntax: &'a ParsedExpr,
        scope: &NameScope,
    ) -> Result<Expr> {
        self.resolve_scalar(syntax, scope, "this place")
    }

    /// Resolves a list of items that each read one row, such as those of MAP.
    pub(super) fn resolve_row_items(
        &mut self,
        items: &'a [SelectItem],
        scope: &NameScope,
        clause: &'static str,
    ) -> Result<Vec<NamedExpr>> {
        self.resolve_items(items, scope, &mut |this, syntax, _| {
            this.resolve_scalar(syntax, scope, clause)
        })
    }

    /// Evaluates a positive number of rows or batches.
    pub(super) fn evaluate_count(&mut self, syntax: &'a ParsedExpr) -> Result<i64> {
        match self.evaluate_constant(syntax, "a count")? {
            (Value::Int(count @ 1..=COUNT_MAX), data_type) if data_type.is_integer() => Ok(count),
            _ => {
                let message = "This has to be a whole number from 1 to 1,000,000,000.";
                Err(Class::DatatypeMismatch.at(syntax.span, message))
            }
        }
    }

    /// Evaluates a positive interval.
    pub(super) fn evaluate_duration_ms(&mut self, syntax: &'a ParsedExpr) -> Result<i64> {
        let millis = self.evaluate_interval_ms(syntax)?;
        if millis <= 0 {
            return Err(invalid("This has to be at least a millisecond long.").at(syntax.span));
        }
        Ok(millis)
    }

    /// Casts `value` to the type of the place that stores it, if that takes no explicit CAST.
    pub(in crate::plan::analyzer) fn cast_for_store(
        &self,
        value: Expr,
        to: DataType,
        target: StoreTarget<'_>,
    ) -> Result<Expr> {
        let from = value.data_type;
        let span = value.span;
        if !self.can_store(from, to) {
            let message = format!(
                "{target} is {}, and this is {}.",
                typing::type_with_article(self.dialect, to),
                typing::type_with_article(self.dialect, from)
            );
            return Err(Class::DatatypeMismatch.error(message).at(span));
        }
        // This cast fails on a number that does not fit, where Flink's would wrap around or give
        // NULL.
        let is_exact = to.is_integer() || matches!(to, DataType::Decimal(_));
        let cast = if is_exact && from.is_numeric() && from != to {
            Expr::new(ExprOp::Cast(CastMode::Stored), vec![value], to)
        } else {
            typing::explicit_cast(self.dialect, value, to, CastMode::Implicit)?
        };
        Ok(Expr { span, ..cast })
    }

    /// Checks that each of the `given` columns can be stored in the `wanted` column at its
    /// position. `owner` says in words what has the wanted columns.
    pub(super) fn check_rows_fit(
        &self,
        given: &[Attribute],
        wanted: &[Attribute],
        owner: &str,
    ) -> Result<()> {
        if given.len() != wanted.len() {
            let message = format!(
                "This has {}, and {owner} has these: {}.",
                counted(given.len() as u64, "column"),
                comma_list(wanted.iter().map(|column| &column.name))
            );
            return Err(Class::NumColumnsMismatch.error(message));
        }
        for (from, to) in given.iter().zip(wanted) {
            self.cast_for_store(from.expr(), to.data_type, StoreTarget::Named(&to.name))?;
        }
        Ok(())
    }

    /// Gives `rows` the names and the types of the `wanted` columns, if they fit.
    pub(super) fn fit_rows(
        &mut self,
        rows: &Rc<Plan>,
        wanted: &[Attribute],
        owner: &str,
    ) -> Result<Rc<Plan>> {
        self.check_rows_fit(&rows.output, wanted, owner)?;
        let mut items = Vec::new();
        for (from, to) in rows.output.iter().zip(wanted) {
            items.push(self.alias(&to.name, from.expr().cast(to.data_type)));
        }
        Ok(rows.then(Node::Project(items)))
    }

    /// Resolves `SET name = value, ...`, and returns the new value of each of `columns`. A column
    /// that is not assigned keeps its value.
    pub(super) fn resolve_assignments(
        &mut self,
        assignments: &'a [(Name, ParsedExpr)],
        columns: &[Attribute],
        scope: &NameScope,
    ) -> Result<Vec<Expr>> {
        self.check_distinct(
            assignments.iter().map(|(name, _)| name),
            Class::ColumnAlreadyExists,
        )?;
        let assignable = NameScope::new(None, columns);
        let mut values: Vec<Expr> = columns.iter().map(Attribute::expr).collect();
        for (name, syntax) in assignments {
            let column = assignable.require(self.dialect, name)?;
            let value = self.resolve_value(syntax, scope)?;
            values[column.position_in(columns)] =
                self.cast_for_store(value, column.data_type, StoreTarget::Named(&name.text))?;
        }
        Ok(values)
    }
}
