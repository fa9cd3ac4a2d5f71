//! Aggregate functions, as accumulators that batch and stream operators share.
//!
//! An aggregate turns many rows into one value without holding the rows. It folds each row into a
//! small *accumulator*, and reads the result from that at the end. Five operations make this work
//! on a cluster and on a stream:
//!
//! | Operation | Meaning                                  | For AVG                    |
//! |-----------|------------------------------------------|----------------------------|
//! | `initial` | The accumulator of an empty group        | `(NULL, 0)`                |
//! | `add`     | Folds in one row                         | `(sum + x, count + 1)`     |
//! | `merge`   | Folds in another task's accumulator      | `(sum + s, count + c)`     |
//! | `retract` | Undoes `add`, when a stream drops a row  | `(sum - x, count - 1)`     |
//! | `result`  | Reads the answer                         | `sum / count`              |
//!
//! `merge` is why an average is kept as a sum and a count: those can be combined, and two averages
//! cannot. It lets each task aggregate its own rows first and shuffle only the accumulators. An
//! accumulator is a few plain [`Value`](crate::data::Value)s, so it can cross a shuffle as a row
//! and be stored in keyed state as it is.
//!
//! The counterparts are Spark's `DeclarativeAggregate` and `ImperativeAggregate`, which call the
//! accumulator an aggregation buffer, and Flink's `AggsHandleFunction`.
//!
//! Read `accumulator.rs` first, which has the five operations. Then:
//!
//! - `registry.rs` lists the functions by name, and `resolve.rs` types a call of one. The outcome
//!   is an [`AggregateCall`].
//! - `groups.rs` keeps one call's accumulators for many groups, as a hash aggregate needs them.
//! - The other files each hold an algorithm: `totals.rs` (COUNT, SUM and AVG), `moments.rs`
//!   (variance in one pass), `quantiles.rs` (Greenwald-Khanna), `approx_distinct.rs`
//!   (HyperLogLog++), `sketches.rs` (count-min and HyperLogLog), and `collected.rs` (aggregates
//!   that need every value).

mod accumulator;
mod approx_distinct;
mod call;
mod cells;
mod collected;
mod function;
mod groups;
mod moments;
mod quantiles;
mod registry;
mod resolve;
mod sketches;
mod syntax;
mod totals;
mod user;

pub use call::{AggregateCall, BufferStorage, NamedCall};
pub use collected::CollectedAggregate;
pub use function::AggregateFunction;
pub use groups::GroupsAccumulator;
pub use moments::{MomentStatistic, VarianceBasis};
pub use registry::{is_aggregate, names};
pub use sketches::Sketch;
pub use syntax::AggregateSyntax;
pub use user::{UserAggregateDefinition, UserAggregateFunction};
