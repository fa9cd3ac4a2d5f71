//! The size of a join. The counterpart is Catalyst's `JoinEstimation`.
//!
//! With row counts, the estimate assumes *containment*: each key of the side with fewer distinct
//! keys also occurs on the other side. Then
//!
//! ```text
//! matches = rows(left) * rows(right) / max(distinct(left key), distinct(right key))
//! ```
//!
//! For a foreign key that joins 1,000 orders to 50 customers, that is 1,000 * 50 / 50: every order
//! finds one customer. Of several keys only the most selective counts, since keys tend to be
//! correlated.

use super::figures::{Count, Estimate, StatisticsByColumn};
use crate::expr::ColumnId;
use crate::plan::statistics::ColumnStatistics;
use crate::plan::{Join, JoinKind, Plan, Side};

/// Without row counts, a join is taken to be the product of its sides, unless one side is known to
/// have each key only once.
pub fn by_size(plan: &Plan, join: &Join, inputs: &[Estimate]) -> Estimate {
    if join.kind.is_semi_or_anti() {
        return inputs[0].clone();
    }
    let left = inputs[0].bytes;
    let right = inputs[1].bytes;
    let has_unique_key = !matches!(join.kind, JoinKind::Cross | JoinKind::Existence)
        && Side::BOTH
            .into_iter()
            .any(|side| plan.is_distinct_on_keys(join, side));
    if has_unique_key {
        Estimate::of_bytes(left.saturating_add(right))
    } else {
        Estimate::of_bytes(left.max(1).saturating_mul(right.max(1)))
    }
}

/// The estimate by row counts, if the inputs have them and there is a formula for the join's kind.
pub fn by_rows(plan: &Plan, join: &Join, inputs: &[Estimate]) -> Option<Estimate> {
    match join.kind {
        // These are taken to keep every left row.
        JoinKind::LeftSemi | JoinKind::LeftAnti => {
            return Some(Estimate::of_rows(
                &plan.output,
                inputs[0].rows?,
                inputs[0].columns.clone(),
            ));
        }
        JoinKind::Existence | JoinKind::LeftSingle => return None,
        _ => {}
    }
    let input_rows = [inputs[0].rows?, inputs[1].rows?];
    let pairs = input_rows[0].saturating_mul(input_rows[1]);

    let mut matches = pairs;
    let mut joined_keys = StatisticsByColumn::default();
    for key in keys_with_statistics(plan, join, inputs) {
        matches = matches.min(key.matches_among(pairs));
        joined_keys.extend(key.columns.map(|id| (id, key.after_join())));
    }

    // An outer join emits at least every row of a side that it keeps.
    let mut rows = matches;
    for side in Side::BOTH {
        if join.kind.keeps_unmatched(side) {
            rows = rows.saturating_add(input_rows[side.index()].saturating_sub(matches));
        }
    }
    if rows == 0 {
        return Some(Estimate::of_rows(
            &plan.output,
            0,
            StatisticsByColumn::default(),
        ));
    }

    let mut columns = StatisticsByColumn::default();
    for side in Side::BOTH {
        let keeps_every_row = join.kind.keeps_unmatched(side) || matches == pairs;
        for (id, before) in inputs[side.index()].columns.iter() {
            let after = match joined_keys.get(id) {
                _ if keeps_every_row => *before,
                Some(key) => *key,
                None => before.thinned(*before, input_rows[side.index()], rows),
            };
            columns.insert(*id, after);
        }
    }
    Some(Estimate::of_rows(&plan.output, rows, columns))
}

/// Two columns that a join equates.
struct KeyPair {
    columns: [ColumnId; 2],
    left: ColumnStatistics,
    right: ColumnStatistics,
}

fn keys_with_statistics(plan: &Plan, join: &Join, inputs: &[Estimate]) -> Vec<KeyPair> {
    let ([left_keys, right_keys], _) = join.keys(&plan.left().output, &plan.right().output);
    left_keys
        .iter()
        .zip(&right_keys)
        .filter_map(|(left, right)| {
            let left = left.as_column()?.id;
            let right = right.as_column()?.id;
            Some(KeyPair {
                columns: [left, right],
                left: *inputs[0].columns.get(&left)?,
                right: *inputs[1].columns.get(&right)?,
            })
        })
        .collect()
}

impl KeyPair {
    /// How many of all `pairs` of rows have equal values in these two columns.
    fn matches_among(&self, pairs: Count) -> Count {
        let joined = self.after_join();
        let ranges_are_disjoint = joined
            .range
            .is_some_and(|(least, greatest)| least > greatest);
        if ranges_are_disjoint || joined.distinct == 0 {
            return 0;
        }
        pairs.div_ceil(self.left.distinct.max(self.right.distinct))
    }

    /// In the rows that match, both columns hold only the values that they have in common.
    fn after_join(&self) -> ColumnStatistics {
        let ranges = self.left.range.zip(self.right.range);
        ColumnStatistics {
            distinct: self.left.distinct.min(self.right.distinct),
            nulls: 0,
            range: ranges.map(|(left, right)| (left.0.max(right.0), left.1.min(right.1))),
            bytes: u64::midpoint(self.left.bytes, self.right.bytes),
        }
    }
}
