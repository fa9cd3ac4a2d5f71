//! The share of rows that a condition keeps, taking values to be spread evenly and columns to be
//! independent.

use super::{ByColumn, Count, Estimate, share_of};
use crate::base::sorting::tree;
use crate::data::{DataType, Value};
use crate::expr::{Attribute, Comparison, Expr, ExprOp};
use crate::plan::statistics::{ColumnStatistics, magnitude};

/// The guess for comparing two columns whose ranges overlap.
const OVERLAP_SHARE: f64 = 1.0 / 3.0;

/// The rows that are left, and what is known of their columns. Counts of NULLs are trusted only
/// `over_leaf`.
pub fn apply(condition: &Expr, input: &Estimate, over_leaf: bool) -> Option<(Count, ByColumn)> {
    let mut filter = Filter {
        rows: input.rows?,
        over_leaf,
        columns: input.columns.clone(),
    };
    let rows = share_of(filter.rows, filter.share(condition).unwrap_or(1.0));
    let thinned = filter
        .columns
        .iter()
        .map(|(id, known)| (*id, known.thinned(input.columns[id], filter.rows, rows)));
    Some((rows, tree(thinned.filter(|_| rows > 0))))
}

#[derive(Clone)]
struct Filter {
    rows: Count,
    over_leaf: bool,
    /// Narrowed by each part of an AND, for the parts after it.
    columns: ByColumn,
}

impl Filter {
    fn share(&mut self, condition: &Expr) -> Option<f64> {
        match (&condition.op, condition.args.as_slice()) {
            (ExprOp::And, parts) => Some(
                parts
                    .iter()
                    .map(|part| self.share(part).unwrap_or(1.0))
                    .product(),
            ),
            (ExprOp::Or, parts) => parts
                .iter()
                .map(|part| self.clone().share(part).unwrap_or(1.0))
                .reduce(|a, b| a + b - a * b),
            (ExprOp::Not, [opposite]) => Some(1.0 - self.clone().share(opposite)?),
            (ExprOp::IsNull | ExprOp::IsNotNull, [tested]) if self.over_leaf => {
                let known = self.columns.get_mut(&tested.as_column()?.id)?;
                let nulls = (known.nulls as f64 / self.rows.max(1) as f64).min(1.0);
                if condition.op == ExprOp::IsNull {
                    (known.distinct, known.range) = (0, None);
                    return Some(nulls);
                }
                known.nulls = 0;
                Some(1.0 - nulls)
            }
            (ExprOp::In, [tested, listed @ ..]) => self.one_of(
                tested.as_column()?,
                &listed
                    .iter()
                    .map(Expr::as_literal)
                    .collect::<Option<Vec<_>>>()?,
            ),
            (ExprOp::Compare(comparison), [a, b]) => match condition.as_test_of_column() {
                Some((column, Comparison::Equal | Comparison::NullSafeEqual, value)) => {
                    self.one_of(column, &[value])
                }
                Some((column, comparison, value)) => self.bounded(column, comparison, value),
                None => self.between_columns(a.as_column()?, *comparison, b.as_column()?),
            },
            _ => None,
        }
    }

    fn one_of(&mut self, column: &Attribute, values: &[&Value]) -> Option<f64> {
        let known = self.columns.get_mut(&column.id)?;
        let in_range = |place: &f64| {
            known
                .range
                .is_some_and(|(least, most)| (least..=most).contains(place))
        };
        let places: Vec<f64> = values
            .iter()
            .filter_map(|value| magnitude(value, column.data_type))
            .filter(in_range)
            .collect();
        let possible = if column.data_type == DataType::String {
            values.len()
        } else {
            places.len()
        };
        let distinct = known.distinct.min(possible as Count);
        if distinct == 0 {
            return Some(0.0);
        }
        let share = distinct as f64 / known.distinct as f64;
        let range = places
            .iter()
            .copied()
            .reduce(f64::min)
            .zip(places.iter().copied().reduce(f64::max));
        *known = ColumnStatistics {
            distinct,
            nulls: 0,
            range,
            ..*known
        };
        Some(share)
    }

    fn bounded(
        &mut self,
        column: &Attribute,
        comparison: Comparison,
        value: &Value,
    ) -> Option<f64> {
        let (known, bound) = (
            self.columns.get_mut(&column.id)?,
            magnitude(value, column.data_type)?,
        );
        let (least, most) = known.range?;
        let is_below = matches!(comparison, Comparison::Less | Comparison::LessOrEqual);
        let is_strict = matches!(comparison, Comparison::Less | Comparison::Greater);
        // How far the bound lies into the range, from the end that passes.
        let (reach, width) = (
            if is_below {
                bound - least
            } else {
                most - bound
            },
            most - least,
        );
        let share = match is_strict {
            _ if reach < 0.0 || (is_strict && reach == 0.0) => return Some(0.0),
            _ if reach > width || (!is_strict && reach == width) => return Some(1.0),
            true if reach == width => 1.0 - 1.0 / known.distinct as f64,
            false if reach == 0.0 => 1.0 / known.distinct as f64,
            _ => reach / width,
        };
        let range = Some(if is_below {
            (least, bound)
        } else {
            (bound, most)
        });
        *known = ColumnStatistics {
            distinct: share_of(known.distinct, share),
            nulls: 0,
            range,
            ..*known
        };
        Some(share)
    }

    fn between_columns(
        &mut self,
        a: &Attribute,
        comparison: Comparison,
        b: &Attribute,
    ) -> Option<f64> {
        if matches!(comparison, Comparison::Greater | Comparison::GreaterOrEqual) {
            return self.between_columns(b, comparison.mirrored(), a);
        }
        let (low, high) = (*self.columns.get(&a.id)?, *self.columns.get(&b.id)?);
        let ((a_least, a_most), (b_least, b_most)) = (low.range?, high.range?);
        let (never, always) = match comparison {
            Comparison::Less => (a_least >= b_most, a_most < b_least),
            Comparison::LessOrEqual => (a_least > b_most, a_most <= b_least),
            _ => (
                a_most < b_least || b_most < a_least,
                low.range == high.range && low.distinct == high.distinct,
            ),
        };
        if never || (always && low.nulls + high.nulls == 0) {
            return Some(if never { 0.0 } else { 1.0 });
        }
        for (column, known) in [(a, low), (b, high)] {
            let distinct = share_of(known.distinct, OVERLAP_SHARE).max(1);
            self.columns
                .insert(column.id, ColumnStatistics { distinct, ..known });
        }
        Some(OVERLAP_SHARE)
    }
}
