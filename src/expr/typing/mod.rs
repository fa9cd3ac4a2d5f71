//! Builds typed expressions: checks the operands, casts them, and works out the result's type.
//!
//! SQL lets a query add an INT to a DOUBLE, but the evaluator only adds two values of one type. So
//! each constructor here finds a type that the operands share, and wraps them in implicit casts to
//! it. This is *type coercion*. It happens once, during analysis, and operands that share no type
//! are refused before any row is read.
//!
//! There are three sets of rules, and the same query can mean something else under each:
//!
//! |                    | `1 = '1.5'`                             | Counterpart          |
//! |--------------------|-----------------------------------------|----------------------|
//! | Spark, ANSI mode   | fails while running: '1.5' is no BIGINT | `AnsiTypeCoercion`   |
//! | Spark, legacy mode | true: '1.5' is cast to the INT 1        | `TypeCoercion`       |
//! | Flink              | refused during analysis                 | `LogicalTypeMerging` |
//!
//! Read [`common_type`] in `coercion.rs` first, since the other files build on it: `numbers.rs` and
//! `times.rs` type arithmetic, `comparisons.rs` comparisons and IN, `conditions.rs` CASE and
//! COALESCE, and `casts.rs` the casts that a query writes itself.

mod casts;
mod coercion;
mod comparisons;
mod conditions;
mod errors;
mod numbers;
mod times;

pub use casts::{explicit_cast, zoned_timestamp};
pub use coercion::{common_type, numeric, unify, unify_widely};
pub use comparisons::{compare, compare_unpadded, unify_membership};
pub use conditions::{boolean, case, coalesce};
pub use errors::{mismatch, refuse_bare_null, type_with_article};
pub use numbers::{arithmetic, negate};
