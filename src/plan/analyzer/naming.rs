//! Creates columns and names them.
//!
//! Each new column takes the next id, as a Catalyst `Alias` takes the next `ExprId`. Its name is
//! only a label, but users see it in results and outer queries refer to it, so Weir makes up the
//! same names as the real engines do.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::Analyzer;
use crate::base::error::{Class, Result};
use crate::base::limits;
use crate::data::{DataType, Field, Length};
use crate::expr::{Attribute, Expr, NamedExpr};
use crate::sql::ast::Name;

impl Analyzer<'_> {
    pub(super) fn new_column(&mut self, name: &str, data_type: DataType) -> Attribute {
        self.columns.make(name, data_type)
    }

    /// Creates a column with the name and the type of each field.
    pub(super) fn new_columns(&mut self, fields: &[Field]) -> Vec<Attribute> {
        let mut columns = Vec::new();
        for field in fields {
            columns.push(self.new_column(&field.name, field.data_type));
        }
        columns
    }

    /// Like [`Analyzer::new_columns`], but also keeps the length of each CHAR(n) and VARCHAR(n).
    pub(super) fn new_columns_with_lengths(&mut self, fields: &[Field]) -> Vec<Attribute> {
        let mut columns = self.new_columns(fields);
        for (column, field) in columns.iter_mut().zip(fields) {
            column.length = field.length;
        }
        columns
    }

    /// Creates a column that holds the values of `expr`, as `expr AS name` does.
    pub(super) fn alias(&mut self, name: &str, expr: Expr) -> NamedExpr {
        let mut named = self.columns.named(name, expr);
        // In Spark, CHAR(n) and VARCHAR(n) belong to a table's column and its aliases. Any other
        // expression is a STRING.
        if self.dialect.is_spark() && named.expr.as_column().is_none() {
            named.column.length = Length::Any;
        }
        named
    }

    /// Passes `expr` through if it is a column already, and otherwise creates a column for it.
    pub(super) fn column_for(&mut self, name: &str, expr: Expr) -> NamedExpr {
        match expr.as_column() {
            Some(column) => NamedExpr::passthrough(column),
            None => self.alias(name, expr),
        }
    }

    /// Refuses a list of names in which one appears twice, with an error of the given class.
    pub(super) fn check_distinct<'n>(
        &self,
        names: impl IntoIterator<Item = &'n Name>,
        class: Class,
    ) -> Result<()> {
        let mut seen: Vec<&str> = Vec::new();
        for Name { text, span } in names {
            if seen
                .iter()
                .any(|earlier| self.dialect.same_name(earlier, text))
            {
                return Err(class.at(*span, format!("The name `{text}` is used twice.")));
            }
            seen.push(text);
            limits::COLUMNS.check(seen.len() as u64)?;
        }
        Ok(())
    }
}

/// How the names that Flink makes up begin.
const MADE_UP_PREFIX: &str = "EXPR$";

/// Whether `name` has the form of one that Flink makes up, whoever wrote it.
pub(super) fn looks_made_up(name: &str) -> bool {
    name.starts_with(MADE_UP_PREFIX)
}

/// The name that Flink makes up for a column without one. Positions count from 0.
pub(super) fn flink_column_name(position: usize) -> String {
    format!("{MADE_UP_PREFIX}{position}")
}

/// Makes the names of `items` distinct in Flink's way: a second `id` becomes `id0`, and a third
/// becomes `id1`. Calcite does this in `SqlValidatorUtil.uniquify`.
pub(super) fn number_duplicate_names(items: &mut [NamedExpr]) {
    let mut taken: BTreeSet<Rc<str>> = BTreeSet::new();
    for NamedExpr { column, .. } in items {
        let mut name = column.name.clone();
        let mut suffix = 0;
        while !taken.insert(name.clone()) {
            name = format!("{}{suffix}", column.name).into();
            suffix += 1;
        }
        column.name = name;
    }
}
