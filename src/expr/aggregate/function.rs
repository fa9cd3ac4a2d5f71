//! The kinds of accumulator. There are far fewer kinds than function names, because many names are
//! one kind over a rewritten argument: `bool_and(c)` is the `Min` of a boolean, and `count_if(c)`
//! is the `Count` of `CASE WHEN c THEN c END`.

use std::cmp::Ordering;

use super::collected::CollectedAggregate;
use super::moments::{MomentStatistic, PairStatistic};
use super::quantiles::ApproxPercentile;
use super::sketches::Sketch;
use super::user::UserAggregateFunction;

/// What an aggregate computes, with its constant arguments already evaluated.
#[derive(Clone, Debug, PartialEq)]
pub enum AggregateFunction {
    Count,
    Sum,
    Avg,
    Min,
    Max,
    /// `min_by` and `max_by`: the first argument, from the row where the second is least or
    /// greatest. The accumulator holds both.
    ValueAtExtreme(Ordering),
    /// `first` and `last`. The accumulator holds the value and whether any row has set it, since
    /// the value itself may be NULL.
    FirstOrLast {
        last: bool,
        skips_nulls: bool,
    },
    /// The one value that a PIVOT has for a case. It stands for Spark's `PivotFirst`.
    PivotFirst,
    Bitwise(BitwiseOperator),
    /// A statistic of how one column spreads around its mean.
    CentralMoment(MomentStatistic),
    /// A statistic of how two columns vary together.
    Covariance(PairStatistic),
    /// HyperLogLog++. The argument is the 64-bit hash of the value to count.
    ApproxCountDistinct,
    /// A function that keeps all its rows.
    Collected(CollectedAggregate),
    ApproxPercentile(ApproxPercentile),
    /// Builds a sketch. The argument is the value spelt as a string.
    Sketch(Sketch),
    User(UserAggregateFunction),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BitwiseOperator {
    And,
    Or,
    Xor,
}

impl BitwiseOperator {
    pub(super) fn apply(self, left: i64, right: i64) -> i64 {
        match self {
            BitwiseOperator::And => left & right,
            BitwiseOperator::Or => left | right,
            BitwiseOperator::Xor => left ^ right,
        }
    }
}
