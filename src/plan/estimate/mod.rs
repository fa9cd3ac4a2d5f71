//! How large the planner believes a plan's output is. The estimate decides whether a side of a join
//! is broadcast, and in which order tables are joined.
//!
//! Spark has two ways to estimate, and Weir follows both, errors included:
//!
//! - **By size**, the default, as in `SizeInBytesOnlyStatsPlanVisitor`. It knows only the sizes of
//!   the leaves and the widths of rows. So a filter never shrinks an estimate, and a join
//!   multiplies its sides. Those are the errors that adaptive execution puts right by measuring.
//! - **By rows**, with `spark.sql.cbo.enabled`, as in `BasicStatsPlanVisitor`. It carries row
//!   counts and column statistics up the plan, as far as `ANALYZE TABLE` has supplied them, and
//!   falls back on sizes from there.
//!
//! Read [`estimator`] first. [`filter`] and [`join`] hold the textbook formulas for selectivity.

mod estimator;
mod figures;
mod filter;
mod join;

pub use estimator::Estimator;
pub use figures::Estimate;
