//! Finds in a join's condition how far apart in time two matching rows can be, as Flink's
//! `IntervalJoinUtil` does.
//!
//! `l.ts BETWEEN r.ts - INTERVAL '1' SECOND AND r.ts + INTERVAL '5' SECOND` says that `l.ts - r.ts`
//! is from -1000 to 5000 ms. With both bounds, the watermark tells when a row can have no more
//! partners.

use super::predicates::ShiftedTime;
use super::stream::Stream;
use crate::expr::{Comparison, Expr, ExprOp};
use crate::flink::time::Clock;

/// A time attribute of each input, on the same clock.
#[derive(PartialEq)]
pub(super) struct JoinTimes {
    pub left: Expr,
    pub right: Expr,
    pub clock: Clock,
}

/// The least and the most that the left time can be after the right one. Both are inclusive.
pub(super) struct TimeBounds {
    pub times: JoinTimes,
    pub lower_ms: i64,
    pub upper_ms: i64,
    /// The parts of the condition that say something else.
    pub rest: Vec<Expr>,
}

impl TimeBounds {
    /// `None` unless the conjuncts bound the first pair of times that they compare from both sides.
    pub fn of(conjuncts: Vec<Expr>, left: &Stream, right: &Stream) -> Option<TimeBounds> {
        let times = conjuncts
            .iter()
            .find_map(|conjunct| TimeComparison::of(conjunct, left, right))?
            .times;
        let mut lower_bounds = Vec::new();
        let mut upper_bounds = Vec::new();
        let mut rest = Vec::new();
        for conjunct in conjuncts {
            match TimeComparison::of(&conjunct, left, right) {
                Some(comparison) if comparison.times == times => {
                    lower_bounds.extend(comparison.lower_ms);
                    upper_bounds.extend(comparison.upper_ms);
                }
                _ => rest.push(conjunct),
            }
        }
        Some(TimeBounds {
            times,
            lower_ms: lower_bounds.into_iter().max()?,
            upper_ms: upper_bounds.into_iter().min()?,
            rest,
        })
    }
}

/// What one comparison says of how far the left time is after the right one.
struct TimeComparison {
    times: JoinTimes,
    lower_ms: Option<i64>,
    upper_ms: Option<i64>,
}

impl TimeComparison {
    fn of(conjunct: &Expr, left: &Stream, right: &Stream) -> Option<TimeComparison> {
        let (&ExprOp::Compare(mut comparison), [first, second]) =
            (&conjunct.op, conjunct.args.as_slice())
        else {
            return None;
        };
        let mut left_time = ShiftedTime::of(first)?;
        let mut right_time = ShiftedTime::of(second)?;
        if !left.layout.contains(left_time.column) {
            std::mem::swap(&mut left_time, &mut right_time);
            comparison = comparison.mirrored();
        }

        // `l + a < r + b` is `l - r < b - a`.
        let limit_ms = right_time.shift_ms.saturating_sub(left_time.shift_ms);
        let (lower_ms, upper_ms) = match comparison {
            Comparison::Equal => (Some(limit_ms), Some(limit_ms)),
            Comparison::GreaterOrEqual => (Some(limit_ms), None),
            Comparison::Greater => (Some(limit_ms + 1), None),
            Comparison::LessOrEqual => (None, Some(limit_ms)),
            Comparison::Less => (None, Some(limit_ms - 1)),
            _ => return None,
        };

        let left_time = left_time.column.expr();
        let right_time = right_time.column.expr();
        let clock = left.clock_of(&left_time)?;
        if right.clock_of(&right_time) != Some(clock) {
            return None;
        }
        Some(TimeComparison {
            times: JoinTimes {
                left: left_time,
                right: right_time,
                clock,
            },
            lower_ms,
            upper_ms,
        })
    }
}
