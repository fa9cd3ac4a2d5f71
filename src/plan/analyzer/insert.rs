//! Fits the query of an INSERT to its table.
//!
//! The query's columns go to the table's by position, or to those in the statement's column list.
//! The other columns get NULL. Each value is then cast to its column's type, if the engine allows
//! that cast without the user writing it. With a table `t(a INT, b STRING, c DOUBLE)`:
//!
//! ```text
//! INSERT INTO t (c, a) SELECT x, y ...   ==>   Project [CAST(y) AS a, NULL AS b, CAST(x) AS c]
//! ```
//!
//! Spark does this in `TableOutputResolver`, and Flink in `DynamicSinkUtils`. Flink allows other
//! casts than Spark does, and those are in `flink/store.rs`.

use super::Analyzer;
use super::scope::NameScope;
use crate::base::error::{Class, Result};
use crate::base::units::counted;
use crate::data::{Batch, DataType, Field, Value};
use crate::expr::{CastMode, Expr, typing};
use crate::plan::{Analyzed, Node, Table};
use crate::sql::ast::{Name, Query};

impl<'a> Analyzer<'a> {
    /// Analyzes the query of an INSERT, and puts its columns in the order and the types of the
    /// table's `fields`. `column_list` is empty if the statement has none.
    pub(super) fn resolve_insert_query(
        &mut self,
        table_name: &str,
        fields: &[Field],
        column_list: &[Name],
        query: &'a Query,
    ) -> Result<Analyzed> {
        let source = self.analyze_query(query)?;
        let given = &source.plan.output;
        let targets = self.resolve_column_list(fields, column_list)?;
        if targets.len() != given.len() {
            let message = format!(
                "This gives {}, and `{table_name}` takes {}.",
                counted(given.len() as u64, "column"),
                targets.len()
            );
            return Err(Class::InsertColumnArityMismatch.at(query.span, message));
        }

        let mut values = vec![Expr::literal(Value::Null, DataType::Null); fields.len()];
        for (target, column) in targets.into_iter().zip(given) {
            values[target] = column.expr();
        }
        let mut items = Vec::new();
        for (value, field) in values.into_iter().zip(fields) {
            let value = if self.dialect.is_spark() {
                self.cast_for_spark_table(value, field, query)?
            } else {
                self.cast_for_flink_table(value, field)
                    .map_err(|error| error.at(query.span))?
            };
            items.push(self.alias(&field.name, value));
        }
        Ok(Analyzed {
            plan: source.plan.then(Node::Project(items)),
            columns: self.columns,
            ..source
        })
    }

    /// Runs the query of Spark's INSERT, and returns the rows that each task writes.
    pub(super) fn run_insert_query(
        &mut self,
        table: &Table,
        column_list: &[Name],
        query: &'a Query,
    ) -> Result<Vec<Batch>> {
        let query = self.resolve_insert_query(&table.name, &table.fields, column_list, query)?;
        (self.run)(query).map_err(|error| match error.class {
            Class::CastOverflow => error.with_class(Class::CastOverflowInTableInsert),
            _ => error,
        })
    }

    /// Returns the position among `fields` of each name in a column list. An empty list stands for
    /// all the fields.
    pub(super) fn resolve_column_list(
        &mut self,
        fields: &[Field],
        names: &[Name],
    ) -> Result<Vec<usize>> {
        self.check_distinct(names, Class::ColumnAlreadyExists)?;
        let columns = self.new_columns(fields);
        if names.is_empty() {
            return Ok((0..columns.len()).collect());
        }
        let listed = NameScope::new(None, &columns).require_all(self.dialect, names)?;
        Ok(listed
            .iter()
            .map(|column| column.position_in(&columns))
            .collect())
    }

    fn cast_for_spark_table(&self, value: Expr, field: &Field, query: &Query) -> Result<Expr> {
        if !self.can_store(value.data_type, field.data_type) {
            let message = format!(
                "`{}` is {}, and {} is not stored in one without a CAST.",
                field.name,
                typing::type_with_article(self.dialect, field.data_type),
                typing::type_with_article(self.dialect, value.data_type)
            );
            return Err(Class::IncompatibleDataForTable.at(query.span, message));
        }
        typing::explicit_cast(self.dialect, value, field.data_type, CastMode::Implicit)
    }

    /// Whether a value of type `from` can be stored as type `to` without a CAST. This follows
    /// Spark's `Cast.canANSIStoreAssign`. Programs use it too, but cannot store just any value as a
    /// string.
    pub(super) fn can_store(&self, from: DataType, to: DataType) -> bool {
        from == to
            || from == DataType::Null
            || (to == DataType::String && self.dialect.is_spark())
            || (from.is_numeric() && to.is_numeric())
            || (from.is_datetime() && to.is_datetime())
    }
}
