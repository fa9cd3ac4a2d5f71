//! The analyser turns syntax into a logical plan in which every name is a column and every
//! expression has a type.

mod aggregate;
mod arrangement;
mod boxes;
mod expression;
mod flink_functions;
mod flink_hints;
mod flink_insert;
mod flink_store;
mod flink_variance;
mod from;
mod hints;
mod lake;
mod micro_batches;
mod panes;
mod pipelines;
mod pivot;
mod program;
mod query;
mod recognize;
mod recursion;
mod scope;
mod select;
mod set_operation;
mod statement;
mod subquery;
mod table_function;
mod time_windows;
mod window;

use std::rc::Rc;

pub use pipelines::StreamHandle;

use super::catalog::Catalog;
use super::columns::Columns;
use super::{Analyzed, Subquery, UserAggregate};
use crate::base::error::{Class, Error, Result, Span};
use crate::base::files::Files;
use crate::base::limits;
use crate::base::settings::Settings;
use crate::data::{Batch, DataType, Dialect, Length};
use crate::expr::{Attribute, Expr, Named};
use crate::sim::Duration;
use crate::sql::ast::{Name, Query};

/// Runs a query to its end, and gives the rows of each of its last tasks.
type Run<'r> = &'r dyn Fn(Analyzed) -> Result<Vec<Batch>>;

pub struct Analyzer<'a> {
    run: Run<'a>,
    dialect: Dialect,
    settings: &'a Settings,
    files: &'a Files,
    /// The script's tables and views so far.
    declared: Catalog<'a>,
    /// Those, and the WITH queries in reach.
    catalog: Catalog<'a>,
    /// The columns of the query around the subquery that is being analysed.
    outer: Option<Rc<scope::NameScope>>,
    columns: Columns,
    subqueries: Vec<Subquery>,
    /// The Spark tables that the script has written to, each by its name in its CREATE, with its
    /// `path`.
    written_paths: Vec<(Name, String)>,
    /// Views are expanded where they are used, so a short script can describe a vast plan. These
    /// two stop that.
    tables_read: u64,
    depth: u64,
    /// The window in the GROUP BY of the SELECT that is being analysed.
    group_window: Option<super::Windows>,
    /// Set inside MEASURES and DEFINE.
    pattern: Option<recognize::PatternScope>,
    /// What a program's block can name besides columns.
    variables: Vec<Named>,
    is_in_program: bool,
    aggregates: Vec<Rc<UserAggregate>>,
    pub graph: pipelines::PipelineGraph<'a>,
    pub ttl_hints: Vec<(super::TtlTarget, Duration)>,
    pub warnings: Vec<String>,
}

impl<'a> Analyzer<'a> {
    pub fn new(settings: &'a Settings, files: &'a Files, run: Run<'a>) -> Analyzer<'a> {
        let (declared, catalog, outer, columns, subqueries, tables_read, depth, warnings) =
            Default::default();
        let (group_window, pattern, variables, aggregates, graph, ttl_hints) = Default::default();
        Analyzer {
            run,
            dialect: Dialect::of(settings),
            settings,
            files,
            declared,
            catalog,
            outer,
            columns,
            subqueries,
            written_paths: Vec::new(),
            tables_read,
            depth,
            group_window,
            pattern,
            variables,
            is_in_program: false,
            aggregates,
            graph,
            ttl_hints,
            warnings,
        }
    }

    /// Analyses the query of one statement.
    pub fn statement(&mut self, query: &'a Query) -> Result<Analyzed> {
        (self.catalog, self.columns, self.tables_read) =
            (self.declared.clone(), Columns::default(), 0);
        let plan = self.query(query)?;
        Ok(Analyzed {
            plan,
            subqueries: std::mem::take(&mut self.subqueries),
            columns: self.columns,
        })
    }

    fn new_column(&mut self, name: &str, data_type: DataType) -> Attribute {
        self.columns.make(name, data_type)
    }

    fn named(&mut self, name: &str, expr: Expr) -> Named {
        let mut named = self.columns.named(name, expr);
        // In Spark, CHAR(n) and VARCHAR(n) belong to a table's column and its aliases. Any
        // expression is a STRING.
        if self.dialect.is_spark() && named.expr.as_column().is_none() {
            named.column.length = Length::Any;
        }
        named
    }

    /// A column that holds `expr`: a new one, unless it is one already.
    fn column_for(&mut self, name: &str, expr: Expr) -> Named {
        expr.as_column()
            .map(Named::same)
            .unwrap_or_else(|| self.named(name, expr))
    }

    fn check_distinct<'n>(
        &self,
        names: impl Iterator<Item = &'n Name>,
        class: Class,
    ) -> Result<()> {
        let mut seen: Vec<&Name> = Vec::new();
        for name in names {
            if seen
                .iter()
                .any(|earlier| self.dialect.same_name(&earlier.text, &name.text))
            {
                return Err(class.at(
                    name.span,
                    format!("The name `{}` is used twice.", name.text),
                ));
            }
            seen.push(name);
            limits::COLUMNS.check(seen.len() as u64)?;
        }
        Ok(())
    }

    /// Analyses one level further in.
    fn nested<T>(&mut self, span: Span, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += 1;
        self.tables_read += 1;
        let within_limits = limits::NESTING
            .check(self.depth)
            .and(limits::TABLES.check(self.tables_read));
        let result = within_limits
            .and_then(|()| inner(self))
            .map_err(|error: Error| error.at(span));
        self.depth -= 1;
        result
    }
}
