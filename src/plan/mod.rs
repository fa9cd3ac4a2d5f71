//! From a script to an optimized logical plan: the front end that batch and streaming queries
//! share.
//!
//! A logical plan is a tree of relational operators that says what to compute and nothing about
//! how. It has joins but no hash tables, and aggregates but no shuffles. A query gets there in
//! three steps, which Spark's `EXPLAIN EXTENDED` shows as its first three plans:
//!
//! ```text
//! SQL text --parser--> syntax tree --analyzer--> logical plan --optimizer--> logical plan
//! ```
//!
//! 1. The parser, in [`crate::sql`], checks the grammar.
//! 2. The [`analyzer`] looks up every name and types every expression. A mistake stops here, before
//!    any task starts. From then on a column is known by a unique id and not by its name, so rules
//!    can move an expression anywhere without changing what it refers to.
//! 3. The [`optimizer`] rewrites the plan, one rule at a time, and says why.
//!
//! The result is a [`Script`], which `spark` or `flink` turns into a physical plan.
//!
//! Read [`logical`] first, for the plan itself, then [`compile`](mod@compile), which drives the
//! steps, and then [`optimizer`]. The other files fall into three groups:
//!
//! - What is known of a plan's rows. [`properties`] and [`constraints`] prove facts, [`declared`]
//!   trusts what tables declare, and [`estimate`] guesses sizes from [`statistics`].
//! - Where rows come from and go to: [`catalog`], [`table`] and [`connector`].
//! - Weir's own `dataflow` notation, which neither Spark nor Flink has: [`dataflow`] and
//!   [`program`].

mod analyze_table;
mod analyzed;
mod analyzer;
mod catalog;
mod columns;
mod compile;
mod connector;
mod constraints;
pub mod dataflow;
mod declared;
pub mod estimate;
mod exprs;
mod interpreter;
mod join;
mod json_projection;
mod local;
mod logical;
mod operators;
pub mod optimizer;
mod outlet;
pub mod outline;
pub mod program;
mod properties;
mod script;
mod statistics;
mod streaming;
mod subquery;
mod table;
mod unresolved;
mod user_aggregate;
pub mod window;

pub use analyzed::Analyzed;
pub use compile::compile;
pub use connector::{
    Accepts, ConnectorOptions, End, Guarantee, RollingPolicy, SinkTable, StartupMode,
    WatermarkEmission,
};
pub use exprs::in_terms_of;
pub use join::{Join, JoinHint, Side};
pub use logical::{Node, Plan};
pub use operators::{Aggregate, Range, Repartition, RepartitionKind, SortKey};
pub use script::Script;
pub use streaming::{
    MatchRecognize, PatternTerm, Pick, Probe, Skip, TemporalJoin, TimeWindows, TtlTarget,
    WindowKind,
};
pub use subquery::Subquery;
pub use table::{FileFormat, Table, TableFile};
pub use user_aggregate::UserAggregate;
pub use window::{FrameBound, GroupLimit, WindowCall, WindowFunction};

pub use crate::sql::ast::{ExplainMode, JoinKind};
