//! The *selectivity* of a condition: the share of rows that it keeps. The counterpart is Catalyst's
//! `FilterEstimation`.
//!
//! The formulas go back to System R. They assume that a column's values are spread evenly, and that
//! columns are independent of each other. Real data often breaks both assumptions.
//!
//! | Condition | Selectivity |
//! |---|---|
//! | `x = 5` | 1 / distinct values |
//! | `x < 5` | (5 - least) / (greatest - least) |
//! | `x < y` | 1/3, if their ranges overlap |
//! | `p AND q` | p * q |
//! | `p OR q` | p + q - p * q |
//! | Anything else | 1 |

use super::figures::{Count, Estimate, StatisticsByColumn, scale};
use crate::base::sorting::tree;
use crate::data::{DataType, Value};
use crate::expr::{Attribute, Comparison, Expr, ExprOp};
use crate::plan::Plan;
use crate::plan::statistics::{ColumnStatistics, position_on_number_line};

/// The guess for comparing two columns whose ranges overlap.
const OVERLAP_SELECTIVITY: f64 = 1.0 / 3.0;

/// The estimate for the filter `plan`, if its input has a row count.
pub fn by_rows(plan: &Plan, condition: &Expr, input: &Estimate) -> Option<Estimate> {
    let input_rows = input.rows?;
    let mut estimation = FilterEstimation {
        input_rows,
        trusts_null_counts: plan.input().inputs.is_empty(),
        columns: input.columns.clone(),
    };
    let rows = scale(input_rows, estimation.selectivity_or_all(condition));
    let columns = if rows == 0 {
        StatisticsByColumn::default()
    } else {
        let narrowed = estimation.columns.iter();
        tree(
            narrowed.map(|(id, column)| (*id, column.thinned(input.columns[id], input_rows, rows))),
        )
    };
    Some(Estimate::of_rows(&plan.output, rows, columns))
}

#[derive(Clone)]
struct FilterEstimation {
    input_rows: Count,
    /// Counts of NULLs are trusted only straight above a leaf, since an outer join may add NULLs.
    trusts_null_counts: bool,
    /// Each part of an AND narrows these for the parts after it, so that `x > 3 AND x < 5` is
    /// estimated as one range.
    columns: StatisticsByColumn,
}

impl FilterEstimation {
    /// A condition that cannot be estimated is taken to keep every row.
    fn selectivity_or_all(&mut self, condition: &Expr) -> f64 {
        self.selectivity(condition).unwrap_or(1.0)
    }

    fn selectivity(&mut self, condition: &Expr) -> Option<f64> {
        match (&condition.op, condition.args.as_slice()) {
            (ExprOp::And, parts) => {
                let mut selectivity = 1.0;
                for part in parts {
                    selectivity *= self.selectivity_or_all(part);
                }
                Some(selectivity)
            }
            // What stands under an OR or a NOT need not hold for the rows that pass, so it narrows
            // only a copy of the statistics.
            (ExprOp::Or, parts) => parts
                .iter()
                .map(|part| self.clone().selectivity_or_all(part))
                .reduce(|p, q| p + q - p * q),
            (ExprOp::Not, [operand]) => Some(1.0 - self.clone().selectivity(operand)?),
            (ExprOp::IsNull | ExprOp::IsNotNull, [operand]) if self.trusts_null_counts => {
                self.of_null_test(operand.as_column()?, &condition.op)
            }
            (ExprOp::In, [operand, listed @ ..]) => {
                let values: Vec<&Value> =
                    listed.iter().map(Expr::as_literal).collect::<Option<_>>()?;
                self.of_values(operand.as_column()?, &values)
            }
            (ExprOp::Compare(comparison), [left, right]) => match condition.as_test_of_column() {
                Some((column, Comparison::Equal | Comparison::NullSafeEqual, value)) => {
                    self.of_values(column, &[value])
                }
                Some((column, comparison, value)) => self.of_bound(column, comparison, value),
                None => self.of_two_columns(left.as_column()?, *comparison, right.as_column()?),
            },
            _ => None,
        }
    }

    fn of_null_test(&mut self, column: &Attribute, test: &ExprOp) -> Option<f64> {
        let statistics = self.columns.get_mut(&column.id)?;
        let null_share = (statistics.nulls as f64 / self.input_rows.max(1) as f64).min(1.0);
        if *test == ExprOp::IsNull {
            statistics.distinct = 0;
            statistics.range = None;
            Some(null_share)
        } else {
            statistics.nulls = 0;
            Some(1.0 - null_share)
        }
    }

    /// `column IN (values)`. Each value within the column's range is taken to be one that occurs.
    fn of_values(&mut self, column: &Attribute, values: &[&Value]) -> Option<f64> {
        let statistics = self.columns.get_mut(&column.id)?;
        let is_in_range = |position: &f64| {
            statistics
                .range
                .is_some_and(|(least, greatest)| (least..=greatest).contains(position))
        };
        let positions: Vec<f64> = values
            .iter()
            .filter_map(|value| position_on_number_line(value, column.data_type))
            .filter(is_in_range)
            .collect();
        // Strings have no range to rule a value out.
        let possible = match column.data_type {
            DataType::String => values.len(),
            _ => positions.len(),
        };
        let distinct = statistics.distinct.min(possible as Count);
        if distinct == 0 {
            return Some(0.0);
        }

        let selectivity = distinct as f64 / statistics.distinct as f64;
        let least = positions.iter().copied().reduce(f64::min);
        let greatest = positions.iter().copied().reduce(f64::max);
        statistics.distinct = distinct;
        statistics.nulls = 0;
        statistics.range = least.zip(greatest);
        Some(selectivity)
    }

    /// `column < value` and its like: the share of the column's range that passes.
    fn of_bound(
        &mut self,
        column: &Attribute,
        comparison: Comparison,
        value: &Value,
    ) -> Option<f64> {
        let statistics = self.columns.get_mut(&column.id)?;
        let bound = position_on_number_line(value, column.data_type)?;
        let (least, greatest) = statistics.range?;
        let keeps_low_end = matches!(comparison, Comparison::Less | Comparison::LessOrEqual);
        let is_strict = matches!(comparison, Comparison::Less | Comparison::Greater);

        // `reach` is how far the bound lies into the range, from the end that passes.
        let reach = if keeps_low_end {
            bound - least
        } else {
            greatest - bound
        };
        let width = greatest - least;
        if reach < 0.0 || (is_strict && reach == 0.0) {
            return Some(0.0);
        }
        if reach > width || (!is_strict && reach == width) {
            return Some(1.0);
        }
        // A bound at an end of the range drops or keeps exactly one value.
        let one_value = 1.0 / statistics.distinct as f64;
        let selectivity = if reach == width {
            1.0 - one_value
        } else if reach == 0.0 {
            one_value
        } else {
            reach / width
        };

        statistics.distinct = scale(statistics.distinct, selectivity);
        statistics.nulls = 0;
        statistics.range = Some(if keeps_low_end {
            (least, bound)
        } else {
            (bound, greatest)
        });
        Some(selectivity)
    }

    /// `left < right` and its like. The ranges show only whether it holds never, always or
    /// sometimes.
    fn of_two_columns(
        &mut self,
        left: &Attribute,
        comparison: Comparison,
        right: &Attribute,
    ) -> Option<f64> {
        if matches!(comparison, Comparison::Greater | Comparison::GreaterOrEqual) {
            return self.of_two_columns(right, comparison.mirrored(), left);
        }
        let of_left = *self.columns.get(&left.id)?;
        let of_right = *self.columns.get(&right.id)?;
        let (left_least, left_greatest) = of_left.range?;
        let (right_least, right_greatest) = of_right.range?;
        let never_holds = match comparison {
            Comparison::Less => left_least >= right_greatest,
            Comparison::LessOrEqual => left_least > right_greatest,
            _ => left_greatest < right_least || right_greatest < left_least,
        };
        let always_holds = match comparison {
            Comparison::Less => left_greatest < right_least,
            Comparison::LessOrEqual => left_greatest <= right_least,
            _ => of_left.range == of_right.range && of_left.distinct == of_right.distinct,
        };
        if never_holds {
            return Some(0.0);
        }
        if always_holds && of_left.nulls + of_right.nulls == 0 {
            return Some(1.0);
        }
        for (column, statistics) in [(left, of_left), (right, of_right)] {
            let distinct = scale(statistics.distinct, OVERLAP_SELECTIVITY).max(1);
            self.columns.insert(
                column.id,
                ColumnStatistics {
                    distinct,
                    ..statistics
                },
            );
        }
        Some(OVERLAP_SELECTIVITY)
    }
}
