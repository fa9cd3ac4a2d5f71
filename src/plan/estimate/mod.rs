//! How large the planner believes a plan's output is.
//!
//! By default Spark knows only the sizes of the leaves and the widths of rows. So a filter never
//! shrinks an estimate, and a join multiplies its sides: errors that only a measurement can put
//! right. With `spark.sql.cbo.enabled` it counts rows instead, as far up the plan as
//! `ANALYZE TABLE` has given it figures.

mod filter;
mod join;

use super::statistics::ColumnStatistics;
use super::{Aggregate, Node, Plan, Range};
use crate::base::settings::{self, Settings};
use crate::base::small_map::SmallMap;
use crate::base::sorting::tree;
use crate::base::units::Bytes;
use crate::data::{DataType, unsafe_row};
use crate::expr::{Attribute, ColumnId, Named};

/// Wider than a real size, since products of sizes soon pass 64 bits.
type Count = u128;
type ByColumn = SmallMap<ColumnId, ColumnStatistics>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Estimate {
    pub bytes: Count,
    pub rows: Option<Count>,
    columns: ByColumn,
}

#[derive(Clone, Copy)]
pub struct Estimator<'a> {
    by_rows: bool,
    /// The figures of the parts of a plan that have run.
    measured: &'a dyn Fn(&Plan) -> Option<Estimate>,
}

/// A string in a row also takes an offset and a length.
const STRING_OVERHEAD: u64 = 12;

fn row_width(output: &[Attribute], known: &ByColumn) -> Count {
    let width = |column: &Attribute| match known.get(&column.id) {
        Some(known) if column.data_type == DataType::String => known.bytes + STRING_OVERHEAD,
        Some(known) => known.bytes,
        None => unsafe_row::assumed_width(column.data_type),
    };
    (8 + output.iter().map(width).sum::<u64>()).into()
}

/// Rounds up. Spark multiplies by the share's printed digits, so an error in the last of them can
/// add a row.
fn share_of(count: Count, share: f64) -> Count {
    let printed = share.to_string();
    let (whole, fraction) = printed.split_once('.').unwrap_or((&printed, ""));
    let exact = || {
        let digits: Count = [whole, fraction].concat().parse().ok()?;
        Some(
            count
                .checked_mul(digits)?
                .div_ceil(Count::checked_pow(10, fraction.len() as u32)?),
        )
    };
    exact().unwrap_or((count as f64 * share).ceil() as Count)
}

impl ColumnStatistics {
    /// The counts that are left of the `original` ones when rows go from `before` to `after`.
    fn thinned(self, original: ColumnStatistics, before: Count, after: Count) -> ColumnStatistics {
        let thin = |own: Count, original: Count| {
            if own > 1 && after < before {
                original.saturating_mul(after).div_ceil(before)
            } else {
                own
            }
        };
        ColumnStatistics {
            distinct: thin(self.distinct, original.distinct),
            nulls: thin(self.nulls, original.nulls),
            ..self
        }
    }
}

impl Estimate {
    pub fn measured(size: Bytes, rows: u64) -> Estimate {
        Estimate {
            bytes: size.0.into(),
            rows: Some(rows.into()),
            columns: ByColumn::default(),
        }
    }

    fn of_bytes(bytes: Count) -> Estimate {
        Estimate {
            bytes,
            ..Estimate::default()
        }
    }

    fn of_rows(plan: &Plan, rows: Count, mut columns: ByColumn) -> Estimate {
        columns.retain(|id, _| plan.output.iter().any(|column| column.id == *id));
        Estimate {
            bytes: rows
                .saturating_mul(row_width(&plan.output, &columns))
                .max(1),
            rows: Some(rows),
            columns,
        }
    }

    pub fn size(&self) -> Bytes {
        Bytes(self.bytes.try_into().unwrap_or(u64::MAX))
    }

    /// What is known of the columns that `items` pass on.
    fn renamed(&self, items: &[Named]) -> ByColumn {
        tree(items.iter().filter_map(|item| {
            Some((
                item.column.id,
                *self.columns.get(&item.expr.as_column()?.id)?,
            ))
        }))
    }
}

impl<'a> Estimator<'a> {
    pub fn new(settings: &Settings) -> Estimator<'a> {
        Estimator {
            by_rows: settings.get_if_applicable(&settings::COST_BASED) == Some(true),
            measured: &|_| None,
        }
    }

    pub fn knowing(self, measured: &'a dyn Fn(&Plan) -> Option<Estimate>) -> Estimator<'a> {
        Estimator { measured, ..self }
    }

    pub fn of(self, plan: &Plan) -> Estimate {
        (self.measured)(plan).unwrap_or_else(|| self.unmeasured(plan))
    }

    /// From the figures of the node's inputs, which may themselves be measured.
    pub fn unmeasured(self, plan: &Plan) -> Estimate {
        self.above(
            plan,
            &plan
                .inputs
                .iter()
                .map(|input| self.of(input))
                .collect::<Vec<_>>(),
        )
    }

    pub fn above(self, plan: &Plan, inputs: &[Estimate]) -> Estimate {
        self.by_rows
            .then(|| by_rows(plan, inputs))
            .flatten()
            .unwrap_or_else(|| by_size(plan, inputs))
    }
}

fn by_size(plan: &Plan, inputs: &[Estimate]) -> Estimate {
    let width = |columns: &[Attribute]| row_width(columns, &ByColumn::default());
    let reshaped = || {
        (inputs[0].bytes.saturating_mul(width(&plan.output)) / width(&plan.input().output)).max(1)
    };
    let counted = |rows: Count| Estimate::of_rows(plan, rows, ByColumn::default());
    match &plan.node {
        Node::Empty => Estimate::measured(Bytes(0), 0),
        Node::OneRow | Node::Stream(..) | Node::State(_) => Estimate::of_bytes(1),
        Node::Range(range) => of_range(range, &plan.output[0]),
        Node::Values(rows) => Estimate::measured(
            Bytes(rows.rows() as u64 * width(&plan.output) as u64),
            rows.rows() as u64,
        ),
        Node::Scan(table, _) => Estimate::of_bytes(table.size().0.into()),
        Node::Aggregate(aggregate) if aggregate.keys.is_empty() => counted(1),
        Node::Limit(limit) => counted(inputs[0].rows.unwrap_or(Count::MAX).min((*limit).into())),
        Node::Offset(skipped) => counted(
            inputs[0]
                .rows
                .unwrap_or(0)
                .saturating_sub((*skipped).into()),
        ),
        Node::LocalLimit(_) => Estimate {
            columns: ByColumn::default(),
            ..inputs[0].clone()
        },
        Node::Sort(_) | Node::LocalSort(_) | Node::Repartition(_) | Node::Replicate(_) => {
            inputs[0].clone()
        }
        Node::Expand(copies) => {
            Estimate::of_bytes(reshaped().saturating_mul(copies.len() as Count))
        }
        Node::Union => Estimate::of_bytes(
            inputs
                .iter()
                .fold(0, |total: Count, input| total.saturating_add(input.bytes)),
        ),
        Node::Join(join) => join::by_size(plan, join, inputs),
        _ => Estimate::of_bytes(reshaped()),
    }
}

fn of_range(range: &Range, id: &Attribute) -> Estimate {
    let (first, last) = (
        range.start as f64,
        range.start as f64 + range.step as f64 * (range.rows as f64 - 1.0),
    );
    let known = ColumnStatistics {
        distinct: range.rows.into(),
        nulls: 0,
        range: Some((first.min(last), first.max(last))),
        bytes: 8,
    };
    Estimate {
        columns: tree([(id.id, known)]),
        ..Estimate::measured(Bytes(8 * range.rows), range.rows)
    }
}

/// `None` where a figure that it needs is missing.
fn by_rows(plan: &Plan, inputs: &[Estimate]) -> Option<Estimate> {
    let (rows, columns) = match &plan.node {
        Node::Scan(table, _) => {
            let known = table.statistics.as_ref()?;
            let columns = plan
                .output
                .iter()
                .zip(&known.columns)
                .filter_map(|(column, known)| Some((column.id, (*known)?)));
            (known.rows.into(), tree(columns))
        }
        Node::Project(items) => (inputs[0].rows?, inputs[0].renamed(items)),
        Node::Filter(condition) => {
            filter::apply(condition, &inputs[0], plan.input().inputs.is_empty())?
        }
        Node::Join(join) => join::by_rows(plan, join, inputs)?,
        Node::Aggregate(Aggregate { keys, results, .. }) => {
            let values = |key: &Attribute| {
                inputs[0]
                    .columns
                    .get(&key.id)
                    .map(|it| it.distinct + Count::from(it.nulls > 0))
            };
            let groups = keys.iter().try_fold(1, |groups: Count, key| {
                Some(groups.saturating_mul(values(key)?))
            })?;
            (
                groups.min(inputs[0].rows?).max(keys.is_empty().into()),
                inputs[0].renamed(results),
            )
        }
        Node::Union => {
            let rows = inputs.iter().try_fold(0, |total: Count, input| {
                Some(total.saturating_add(input.rows?))
            })?;
            return Some(Estimate {
                rows: Some(rows),
                ..by_size(plan, inputs)
            });
        }
        _ => return None,
    };
    Some(Estimate::of_rows(plan, rows, columns))
}
