//! The walk that estimates a plan from the leaves up: each node's estimate is a function of its
//! inputs' estimates.

use super::figures::{Count, Estimate, StatisticsByColumn, row_width};
use super::{filter, join};
use crate::base::settings::{self, Settings};
use crate::base::sorting::tree;
use crate::base::units::Bytes;
use crate::expr::{Attribute, NamedExpr};
use crate::plan::statistics::ColumnStatistics;
use crate::plan::{Aggregate, Node, Plan, Range};

/// The size of each number of a range.
const BIGINT_BYTES: u64 = 8;

/// Estimates plans under one query's settings.
#[derive(Clone, Copy)]
pub struct Estimator<'a> {
    is_cost_based: bool,
    /// The figures of the parts of a plan that have already run.
    measured: &'a dyn Fn(&Plan) -> Option<Estimate>,
}

impl<'a> Estimator<'a> {
    pub fn new(settings: &Settings) -> Estimator<'a> {
        Estimator {
            is_cost_based: settings.get_if_applicable(&settings::COST_BASED) == Some(true),
            measured: &|_| None,
        }
    }

    /// An estimator that prefers measurements where there are any, as adaptive execution does.
    pub fn with_measurements(
        self,
        measured: &'a dyn Fn(&Plan) -> Option<Estimate>,
    ) -> Estimator<'a> {
        Estimator { measured, ..self }
    }

    pub fn of(self, plan: &Plan) -> Estimate {
        (self.measured)(plan).unwrap_or_else(|| self.unmeasured(plan))
    }

    /// The estimate that ignores any measurement of this node, though not those of its inputs.
    pub fn unmeasured(self, plan: &Plan) -> Estimate {
        let inputs: Vec<Estimate> = plan.inputs.iter().map(|input| self.of(input)).collect();
        self.of_node(plan, &inputs)
    }

    /// The estimate of one node, given those of its inputs.
    pub fn of_node(self, plan: &Plan, inputs: &[Estimate]) -> Estimate {
        if self.is_cost_based
            && let Some(estimate) = by_rows(plan, inputs)
        {
            return estimate;
        }
        by_size(plan, inputs)
    }
}

fn by_size(plan: &Plan, inputs: &[Estimate]) -> Estimate {
    let width = |plan: &Plan| row_width(&plan.output, &StatisticsByColumn::default());
    let of_rows =
        |rows: Count| Estimate::of_rows(&plan.output, rows, StatisticsByColumn::default());
    // Most operators are taken to keep every row, and to change only its width.
    let resized_input =
        || (inputs[0].bytes.saturating_mul(width(plan)) / width(plan.input())).max(1);
    match &plan.node {
        Node::Empty => Estimate::measured(Bytes(0), 0),
        Node::OneRow | Node::Stream(..) | Node::State(_) => Estimate::of_bytes(1),
        Node::Range(range) => of_range(range, &plan.output[0]),
        Node::Values(values) => {
            let rows = values.rows() as u64;
            Estimate::measured(Bytes(rows * width(plan) as u64), rows)
        }
        Node::Scan(table, _) => Estimate::of_bytes(table.size().0.into()),
        Node::Aggregate(aggregate) if aggregate.keys.is_empty() => of_rows(1),
        Node::Limit(limit) => of_rows(inputs[0].rows.unwrap_or(Count::MAX).min((*limit).into())),
        Node::Offset(skipped) => of_rows(
            inputs[0]
                .rows
                .unwrap_or(0)
                .saturating_sub((*skipped).into()),
        ),
        Node::LocalLimit(_) => Estimate {
            columns: StatisticsByColumn::default(),
            ..inputs[0].clone()
        },
        Node::Sort(_) | Node::LocalSort(_) | Node::Repartition(_) | Node::Replicate(_) => {
            inputs[0].clone()
        }
        Node::Expand(copies) => {
            Estimate::of_bytes(resized_input().saturating_mul(copies.len() as Count))
        }
        Node::Union => {
            let sizes = inputs.iter().map(|input| input.bytes);
            Estimate::of_bytes(sizes.fold(0, Count::saturating_add))
        }
        Node::Join(join) => join::by_size(plan, join, inputs),
        _ => Estimate::of_bytes(resized_input()),
    }
}

/// Everything is known about a range, without any ANALYZE.
fn of_range(range: &Range, column: &Attribute) -> Estimate {
    let first = range.start as f64;
    let last = first + range.step as f64 * (range.rows as f64 - 1.0);
    let statistics = ColumnStatistics {
        distinct: range.rows.into(),
        nulls: 0,
        range: Some((first.min(last), first.max(last))),
        bytes: BIGINT_BYTES,
    };
    Estimate {
        columns: tree([(column.id, statistics)]),
        ..Estimate::measured(Bytes(BIGINT_BYTES * range.rows), range.rows)
    }
}

/// The estimate by row counts, or `None` if a figure that it needs is missing.
fn by_rows(plan: &Plan, inputs: &[Estimate]) -> Option<Estimate> {
    match &plan.node {
        Node::Scan(table, _) => {
            let analyzed = table.statistics.as_ref()?;
            let columns = plan
                .output
                .iter()
                .zip(&analyzed.columns)
                .filter_map(|(column, statistics)| Some((column.id, (*statistics)?)));
            Some(Estimate::of_rows(
                &plan.output,
                analyzed.rows.into(),
                tree(columns),
            ))
        }
        Node::Project(items) => Some(Estimate::of_rows(
            &plan.output,
            inputs[0].rows?,
            passed_on(items, &inputs[0]),
        )),
        Node::Filter(condition) => filter::by_rows(plan, condition, &inputs[0]),
        Node::Join(join) => join::by_rows(plan, join, inputs),
        Node::Aggregate(aggregate) => {
            let columns = passed_on(&aggregate.results, &inputs[0]);
            Some(Estimate::of_rows(
                &plan.output,
                groups(aggregate, &inputs[0])?,
                columns,
            ))
        }
        Node::Union => {
            let mut rows: Count = 0;
            for input in inputs {
                rows = rows.saturating_add(input.rows?);
            }
            Some(Estimate {
                rows: Some(rows),
                ..by_size(plan, inputs)
            })
        }
        _ => None,
    }
}

/// The number of groups, if every combination of the keys' values occurs, as far as the rows
/// suffice. The counterpart is Catalyst's `AggregateEstimation`.
fn groups(aggregate: &Aggregate, input: &Estimate) -> Option<Count> {
    let rows = input.rows?;
    if aggregate.keys.is_empty() {
        return Some(1);
    }
    let mut combinations: Count = 1;
    for key in &aggregate.keys {
        let statistics = input.columns.get(&key.id)?;
        let null_group = Count::from(statistics.nulls > 0);
        combinations = combinations.saturating_mul(statistics.distinct + null_group);
    }
    Some(combinations.min(rows))
}

/// The statistics of the columns that `items` copy from the input. Computed columns have none.
fn passed_on(items: &[NamedExpr], input: &Estimate) -> StatisticsByColumn {
    tree(items.iter().filter_map(|item| {
        let source = item.expr.as_column()?;
        Some((item.column.id, *input.columns.get(&source.id)?))
    }))
}
