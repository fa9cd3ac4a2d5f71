//! The syntax tree: what was written, with no name looked up and no type known. The counterparts
//! are Calcite's `SqlNode` and the unresolved plans that Spark's `AstBuilder` makes.
//!
//! A script is a list of [`Statement`]s, most of which hold a [`Query`]. Queries, tables and
//! expressions contain each other. Nearly every node has the span of its text, so that the analyzer
//! can point at a mistake. Read `query.rs` first.

mod expression;
mod name;
mod operator;
mod query;
mod statement;
mod table;

pub use expression::{
    Bound, ExprKind, FunctionCall, OverClause, ParsedExpr, SubqueryKind, WindowFrame,
};
pub use name::{Alias, Name};
pub use operator::{Arithmetic, Comparison};
pub use query::{Hint, Query, QueryBody, Select, SelectItem, SetOperator};
pub use statement::{
    Analysis, ColumnDefinition, CreateTable, ExplainMode, IfExists, Property, Statement,
    StatementKind,
};
pub use table::{
    Argument, ArgumentValue, JoinKind, JoinOn, MatchRecognizeClause, Pivot, Quantifier, Skip,
    TableKind, TableReference, Unpivot,
};
