//! The size of a join. With counts, each key of the side with fewer distinct keys is taken to occur
//! on the other.

use super::{ByColumn, Count, Estimate};
use crate::plan::statistics::ColumnStatistics;
use crate::plan::{Join, JoinKind, Plan, Side};

pub fn by_size(plan: &Plan, join: &Join, inputs: &[Estimate]) -> Estimate {
    let (left, right) = (inputs[0].bytes, inputs[1].bytes);
    let has_one_match = !matches!(join.kind, JoinKind::Cross | JoinKind::Existence)
        && Side::BOTH
            .into_iter()
            .any(|side| plan.is_distinct_on_keys(join, side));
    match join.kind {
        JoinKind::LeftSemi | JoinKind::LeftAnti => inputs[0].clone(),
        _ if has_one_match => Estimate::of_bytes(left.saturating_add(right)),
        _ => Estimate::of_bytes(left.max(1).saturating_mul(right.max(1))),
    }
}

pub fn by_rows(plan: &Plan, join: &Join, inputs: &[Estimate]) -> Option<(Count, ByColumn)> {
    match join.kind {
        JoinKind::LeftSemi | JoinKind::LeftAnti => {
            return Some((inputs[0].rows?, inputs[0].columns.clone()));
        }
        JoinKind::Existence | JoinKind::LeftSingle => return None,
        _ => {}
    }
    let rows = [inputs[0].rows?, inputs[1].rows?];
    let pairs = rows[0].saturating_mul(rows[1]);
    let (mut matches, mut of_keys) = (pairs, ByColumn::default());
    let ([left_keys, right_keys], _) = join.keys(&plan.inputs[0].output, &plan.inputs[1].output);
    for (a, b) in left_keys
        .iter()
        .zip(&right_keys)
        .filter_map(|(a, b)| a.as_column().zip(b.as_column()))
    {
        let Some((left, right)) = inputs[0]
            .columns
            .get(&a.id)
            .zip(inputs[1].columns.get(&b.id))
        else {
            continue;
        };
        let range = left
            .range
            .zip(right.range)
            .map(|(a, b)| (a.0.max(b.0), a.1.min(b.1)));
        let is_disjoint = range.is_some_and(|(least, most)| least > most)
            || left.distinct.min(right.distinct) == 0;
        matches = if is_disjoint {
            0
        } else {
            matches.min(pairs.div_ceil(left.distinct.max(right.distinct)))
        };
        let (distinct, bytes) = (
            left.distinct.min(right.distinct),
            u64::midpoint(left.bytes, right.bytes),
        );
        of_keys.extend([a.id, b.id].map(|id| {
            (
                id,
                ColumnStatistics {
                    distinct,
                    nulls: 0,
                    range,
                    bytes,
                },
            )
        }));
    }

    let is_kept = |side: Side| join.kind.keeps_unmatched(side);
    let unmatched = |side: Side| {
        if is_kept(side) {
            rows[side.index()].saturating_sub(matches)
        } else {
            0
        }
    };
    let total = matches
        .saturating_add(unmatched(Side::Left))
        .saturating_add(unmatched(Side::Right));
    let mut columns = ByColumn::default();
    for side in Side::BOTH.into_iter().filter(|_| total > 0) {
        let after = |(id, known): (_, &ColumnStatistics)| match of_keys.get(id) {
            _ if is_kept(side) || matches == pairs => (*id, *known),
            Some(key) => (*id, *key),
            None => (*id, known.thinned(*known, rows[side.index()], total)),
        };
        columns.extend(inputs[side.index()].columns.iter().map(after));
    }
    Some((total, columns))
}
