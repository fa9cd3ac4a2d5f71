//! Turns an optimized logical plan into a job graph, and refuses what cannot run on a stream.
//!
//! A batch planner picks operators by cost. A stream planner picks them by what it can prove about
//! each input, because the input never ends: an operator has to know when a result is final, and
//! when it may forget a row. Three properties decide nearly everything, and a [`Stream`] carries
//! them up from the sources:
//!
//! - The **changelog mode** says whether a stream only inserts, or also retracts rows. A GROUP BY
//!   without a window retracts its earlier results, and each operator after it has to cope with
//!   that or refuse. Flink works this out in `FlinkChangelogModeInferenceProgram`.
//! - A **time attribute** is a column that a watermark or the machine's clock bounds. Only an
//!   operator that goes by one can finish a result and clear its state. Flink tracks them in
//!   `RelTimeIndicatorConverter`.
//! - An **upsert key** is a unique key whose changes still come in order. A sink with that key can
//!   simply overwrite rows. Flink derives it in `FlinkRelMdUpsertKeys`.
//!
//! So the same SQL construct gets different operators on different inputs:
//!
//! | SQL | If | Flink's exec node | File |
//! |---|---|---|---|
//! | GROUP BY | it groups by a window | `StreamExecWindowAggregate` | `window_aggregate.rs` |
//! | | otherwise | `StreamExecGroupAggregate` | `aggregate.rs` |
//! | JOIN | it equates the windows of both sides | `StreamExecWindowJoin` | `join.rs` |
//! | | it bounds one side's time by the other's | `StreamExecIntervalJoin` | `join.rs` |
//! | | it is AS OF an event time | `StreamExecTemporalJoin` | `temporal_join.rs` |
//! | | it is AS OF a processing time | `StreamExecLookupJoin` | `temporal_join.rs` |
//! | | otherwise | `StreamExecJoin` | `join.rs` |
//! | A limit on ROW_NUMBER | it is partitioned by a window | `StreamExecWindowRank` | `rank.rs` |
//! | | it keeps the first or last row in time | `StreamExecDeduplicate` | `rank.rs` |
//! | | otherwise | `StreamExecRank` | `rank.rs` |
//! | OVER | | `StreamExecOverAggregate` | `over.rs` |
//! | ORDER BY | it sorts by a time attribute | `StreamExecTemporalSort` | `sort.rs` |
//! | MATCH_RECOGNIZE | | `StreamExecMatch` | `pattern.rs` |
//!
//! Flink goes from the logical plan through physical nodes, exec nodes, transformations and a
//! stream graph to the job graph. Weir does it in one walk, from the leaves up. A stateless
//! operator joins the *chain* of the vertex before it. A stateful one starts a new vertex, behind
//! an edge that hashes rows by its key:
//!
//! ```text
//! SELECT page, COUNT(*) FROM clicks WHERE ms > 100 GROUP BY page
//!
//! [ source → filter ] ──hash by page──► [ group aggregate ] ──forward──► [ sink ]
//!     only inserts                    retracts; upsert key: page
//! ```
//!
//! Read `stream.rs` first, then `stream_planner.rs` for the walk, and `aggregate.rs` for a typical
//! operator. `chaining.rs` and `stateful.rs` decide where vertices begin.

mod aggregate;
mod calc;
mod chaining;
mod column_role;
mod constraints;
mod extension;
mod graph_builder;
mod join;
mod means;
mod normalize;
mod operator_input;
mod over;
mod pattern;
mod predicates;
mod rank;
mod sink;
mod sort;
mod source;
mod stateful;
mod stream;
mod stream_planner;
mod temporal_join;
mod time_bounds;
mod window_aggregate;
mod windows;

pub use column_role::ColumnRole;
pub use extension::PlannerExtension;
pub use graph_builder::{GraphBuilder, OperatorScope, Route, UNTITLED};
pub use operator_input::{OperatorInput, RoutedInput};
pub use stateful::StatefulNode;
pub use stream::{ChangelogKind, Stream, hidden_column};
pub use stream_planner::StreamPlanner;
