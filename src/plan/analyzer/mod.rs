//! The analyzer turns a syntax tree into a logical plan in which every name is bound to a column
//! and every expression has a type.
//!
//! The parser knows that `SELECT price + 1 FROM orders` is well formed. It does not know whether
//! `orders` exists, which of its columns `price` means, or whether 1 can be added to that column.
//! The analyzer answers those questions, so that a mistake is reported before any task starts:
//!
//! ```text
//! Project [price + 1]                  Project [(price#2 + cast(1 as double)) AS (price + 1)#3]
//! +- UnresolvedRelation [orders]  ==>  +- SubqueryAlias orders
//!                                         +- Relation [id#1, price#2]
//! ```
//!
//! The number after `#` is a column id. From here on a column is identified by its id and never by
//! its name, so the two sides of a self-join stay apart and the optimizer can move an expression
//! without changing what it reads. Ids are handed out in order and appear in `EXPLAIN`, so the
//! order in which the analyzer visits the parts of a query is visible to users.
//!
//! Spark's counterpart is Catalyst's `Analyzer`, which applies rules to the whole tree until
//! nothing changes, and then validates the result in `CheckAnalysis`. Flink uses Calcite's
//! `SqlValidatorImpl` and `SqlToRelConverter`. Weir makes one recursive pass: it resolves an
//! operator's input first, which yields a [`NameScope`], and then resolves the operator's
//! expressions in that scope. Each file names the rules whose work it does.
//!
//! Read `select.rs` first, and then `scope.rs` and `expression.rs`.
//!
//! | Files | What they resolve |
//! |---|---|
//! | `statement.rs`, `insert.rs` | CREATE, DROP, ANALYZE and INSERT |
//! | `query.rs`, `recursion.rs`, `values.rs`, `set_operation.rs` | WITH, LIMIT, VALUES and UNION |
//! | `from.rs`, `join.rs`, `table_function.rs`, `pivot.rs`, `unpivot.rs` | The FROM clause |
//! | `select.rs`, `select_list.rs`, `projection.rs`, `order_by.rs`, `hints.rs` | One SELECT |
//! | `group_by.rs`, `grouping_sets.rs`, `aggregate.rs` | Aggregation |
//! | `expression.rs`, `context.rs`, `subquery.rs`, `window/` | Expressions |
//! | `scope.rs`, `naming.rs` | Column names |
//! | `flink/` | What only Flink SQL has |
//! | `dataflow/` | Weir's own `dataflow` notation |

mod aggregate;
mod context;
mod dataflow;
mod expression;
mod flink;
mod from;
mod group_by;
mod grouping_sets;
mod hints;
mod insert;
mod join;
mod naming;
mod order_by;
mod pivot;
mod projection;
mod query;
mod recursion;
mod scope;
mod select;
mod select_list;
mod set_operation;
mod statement;
mod subquery;
mod table_function;
mod unpivot;
mod values;
mod window;

use std::rc::Rc;

use dataflow::PipelineGraph;
pub use dataflow::StreamHandle;
use flink::PatternScope;
use scope::NameScope;

use super::catalog::Catalog;
use super::columns::Columns;
use super::{Analyzed, Subquery, TimeWindows, TtlTarget, UserAggregate};
use crate::base::error::{Result, Span};
use crate::base::files::Files;
use crate::base::limits;
use crate::base::settings::Settings;
use crate::data::{Batch, Dialect};
use crate::expr::NamedExpr;
use crate::sim::Duration;
use crate::sql::ast::{Name, Query};

/// Runs a query to its end, and returns the rows of each task of its last stage.
type QueryRunner<'r> = &'r dyn Fn(Analyzed) -> Result<Vec<Batch>>;

/// Resolves the statements of one script, in order. Spark's counterpart is Catalyst's `Analyzer`.
pub struct Analyzer<'a> {
    /// Runs the queries whose rows later statements need: those of `CREATE TABLE ... AS`, of
    /// `INSERT`, and of each level of a recursive CTE.
    run: QueryRunner<'a>,
    dialect: Dialect,
    settings: &'a Settings,
    files: &'a Files,

    /// The tables, views and streams that the script has declared so far.
    declared: Catalog<'a>,
    /// Everything in `declared`, and the CTEs that are visible at the current place.
    catalog: Catalog<'a>,
    /// The aggregate functions that the script has declared so far.
    pub(super) user_aggregates: Vec<Rc<UserAggregate>>,
    /// The Spark tables with a `path` that the script has written to.
    written_paths: Vec<WrittenPath>,

    /// Hands out the column ids of the current statement.
    columns: Columns,
    /// The subqueries of the current statement. A subquery's id is its position here.
    subqueries: Vec<Subquery>,
    /// The queries and table references that the current statement has resolved so far.
    relations_resolved: u64,
    /// The queries and table references that enclose the current place.
    depth: u64,

    /// Inside a subquery, the columns of the enclosing query.
    outer: Option<Rc<NameScope>>,
    /// The time window in the GROUP BY of the current SELECT, if it has one.
    group_window: Option<TimeWindows>,
    /// Inside MEASURES and DEFINE, the pattern of the MATCH_RECOGNIZE.
    pattern: Option<PatternScope>,
    /// Inside a block of a program, the arguments and the VALUE states that it can name.
    variables: Vec<NamedExpr>,
    is_in_program: bool,

    /// The operators of the script's pipelines.
    pub graph: PipelineGraph<'a>,
    /// What the `STATE_TTL` hints ask for.
    pub ttl_hints: Vec<(TtlTarget, Duration)>,
    pub warnings: Vec<String>,
}

/// The `path` of a Spark table that the script has written to.
struct WrittenPath {
    /// The table's name in its CREATE. The span tells it from a later table of the same name.
    table: Name,
    path: String,
}

impl<'a> Analyzer<'a> {
    pub fn new(settings: &'a Settings, files: &'a Files, run: QueryRunner<'a>) -> Analyzer<'a> {
        Analyzer {
            run,
            dialect: Dialect::of(settings),
            settings,
            files,
            declared: Catalog::default(),
            catalog: Catalog::default(),
            user_aggregates: Vec::new(),
            written_paths: Vec::new(),
            columns: Columns::default(),
            subqueries: Vec::new(),
            relations_resolved: 0,
            depth: 0,
            outer: None,
            group_window: None,
            pattern: None,
            variables: Vec::new(),
            is_in_program: false,
            graph: PipelineGraph::default(),
            ttl_hints: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// Analyzes the query of one statement. Its column ids start again from 1.
    pub fn analyze_query(&mut self, query: &'a Query) -> Result<Analyzed> {
        self.catalog = self.declared.clone();
        self.columns = Columns::default();
        self.relations_resolved = 0;
        let plan = self.resolve_query(query)?;
        Ok(Analyzed {
            plan,
            subqueries: std::mem::take(&mut self.subqueries),
            columns: self.columns,
        })
    }

    /// Runs `resolve` one level deeper, and points at `span` if its error has no better place.
    ///
    /// A view is expanded wherever it is used, so a short script can describe a vast plan. The
    /// limits on depth and on the number of relations refuse such a script.
    fn nested<T>(&mut self, span: Span, resolve: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += 1;
        self.relations_resolved += 1;
        let result = self.check_plan_size().and_then(|()| resolve(self));
        self.depth -= 1;
        result.map_err(|error| error.at(span))
    }

    fn check_plan_size(&self) -> Result<()> {
        limits::NESTING.check(self.depth)?;
        limits::TABLES.check(self.relations_resolved)
    }

    /// Adds a warning unless it has been added before, as happens when a view is used twice.
    fn warn_once(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }
}
