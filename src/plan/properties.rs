//! What the shape of a plan proves about its rows, without running it.
//!
//! Rules change results if these are wrong, so each errs on the safe side: a column may be NULL,
//! the rows have no bound, and there may be duplicates, unless the plan shows otherwise. Guesses
//! belong in [`super::estimate`].

use super::exprs::can_be_null;
use super::{Join, Node, Plan, Side};
use crate::expr::aggregate::AggregateFunction;
use crate::expr::{Attribute, Expr, NamedExpr};

impl Plan {
    /// The output columns that can hold NULL, as by Catalyst's `nullable`.
    pub fn nullable_columns(&self) -> Vec<Attribute> {
        let of_inputs: Vec<Vec<Attribute>> = self
            .inputs
            .iter()
            .map(|input| input.nullable_columns())
            .collect();
        (0..self.output.len())
            .filter(|&position| self.is_nullable_at(position, &of_inputs))
            .map(|position| self.output[position].clone())
            .collect()
    }

    /// Whether one output column can hold NULL, given the nullable columns of each input.
    fn is_nullable_at(&self, position: usize, of_inputs: &[Vec<Attribute>]) -> bool {
        let column = &self.output[position];
        let computes_null = |items: &[NamedExpr], nullable: &[Attribute]| {
            items
                .iter()
                .any(|item| item.column == *column && can_be_null(&item.expr, nullable))
        };
        match &self.node {
            Node::Range(_) | Node::Empty | Node::OneRow => false,
            Node::Values(rows) => rows.columns()[position].cells().any(|cell| cell.is_null()),
            Node::Scan(..)
            | Node::Stream(..)
            | Node::State(_)
            | Node::TemporalJoin(_)
            | Node::Recognize(_) => true,
            Node::Window(window) => {
                window.columns().contains(column) || of_inputs[0].contains(column)
            }
            Node::Expand(copies) => copies
                .iter()
                .any(|copy| can_be_null(&copy[position], &of_inputs[0])),
            Node::Project(items) => computes_null(items, &of_inputs[0]),
            Node::Aggregate(aggregate) => {
                let mut nullable = of_inputs[0].clone();
                for named in &aggregate.calls {
                    if named.call.function != AggregateFunction::Count {
                        nullable.push(named.column.clone());
                    }
                }
                computes_null(&aggregate.results, &nullable)
            }
            Node::Join(join) => Side::BOTH.into_iter().any(|side| {
                let is_padded = join.kind.pads(side) && self.side(side).output.contains(column);
                is_padded || of_inputs[side.index()].contains(column)
            }),
            Node::Union => {
                let mut inputs = self.inputs.iter().zip(of_inputs);
                inputs.any(|(input, nullable)| nullable.contains(&input.output[position]))
            }
            _ => of_inputs[0].contains(column),
        }
    }

    /// Whether the plan is sure to emit no more than this many rows.
    pub(super) fn has_at_most(&self, rows: u64) -> bool {
        self.max_rows(&|_| None).is_some_and(|most| most <= rows)
    }

    /// The most rows that the plan can emit, if there is a bound, like Catalyst's `maxRows`.
    /// `measured` knows the rows of the parts that have already run.
    pub(super) fn max_rows(&self, measured: &dyn Fn(&Plan) -> Option<u64>) -> Option<u64> {
        if let Some(rows) = measured(self) {
            return Some(rows);
        }
        match &self.node {
            Node::Range(range) => Some(range.rows),
            Node::Values(rows) => Some(rows.rows() as u64),
            Node::Empty => Some(0),
            Node::OneRow => Some(1),
            Node::Aggregate(aggregate) if aggregate.has_user_call() => None,
            Node::Aggregate(aggregate) if aggregate.keys.is_empty() => Some(1),
            Node::Limit(rows) => Some(*rows),
            Node::Offset(rows) => Some(self.input().max_rows(measured)?.saturating_sub(*rows)),
            Node::Union => {
                let mut total: u64 = 0;
                for input in &self.inputs {
                    total = total.checked_add(input.max_rows(measured)?)?;
                }
                Some(total)
            }
            Node::Join(join) if !join.kind.decides_per_left_row() => {
                let left = self.left().max_rows(measured)?;
                let right = self.right().max_rows(measured)?;
                let kept = |side, rows| {
                    if join.kind.keeps_unmatched(side) {
                        rows
                    } else {
                        0
                    }
                };
                let if_all_match = left.checked_mul(right)?;
                let if_none_match = kept(Side::Left, left).checked_add(kept(Side::Right, right))?;
                Some(if_all_match.max(if_none_match))
            }
            Node::Scan(..)
            | Node::Stream(..)
            | Node::State(_)
            | Node::TimeWindows(_)
            | Node::Expand(_)
            | Node::Replicate(_)
            | Node::LocalLimit(_) => None,
            _ => self.input().max_rows(measured),
        }
    }

    /// Whether no two rows can agree on all of `columns`, as by Catalyst's `distinctKeys`.
    pub fn is_distinct_on(&self, columns: &[Attribute]) -> bool {
        match &self.node {
            Node::Aggregate(aggregate) => {
                let sources = source_columns(&aggregate.results, columns);
                aggregate.keys.iter().all(|key| sources.contains(key))
            }
            Node::Project(items) => self.input().is_distinct_on(&source_columns(items, columns)),
            Node::Limit(0 | 1) => true,
            Node::Join(join) if join.kind.decides_per_left_row() => {
                self.left().is_distinct_on(columns)
            }
            // A side stays distinct if it is never padded, and each of its rows has at most one
            // match.
            Node::Join(join) => Side::BOTH.into_iter().any(|side| {
                !join.kind.pads(side)
                    && self.is_distinct_on_keys(join, side.other())
                    && self.side(side).is_distinct_on(columns)
            }),
            Node::Filter(_)
            | Node::Sort(_)
            | Node::LocalSort(_)
            | Node::Limit(_)
            | Node::Repartition(_)
            | Node::Window(_) => self.input().is_distinct_on(columns),
            _ => false,
        }
    }

    /// Whether no two rows of `side` have the same keys in this node's `join`.
    pub fn is_distinct_on_keys(&self, join: &Join, side: Side) -> bool {
        let columns = self.key_columns(join, side);
        !columns.is_empty() && self.side(side).is_distinct_on(&columns)
    }

    /// Those keys of `side` in this node's `join` that are plain columns.
    pub(super) fn key_columns(&self, join: &Join, side: Side) -> Vec<Attribute> {
        let (keys, _) = join.keys(&self.left().output, &self.right().output);
        keys[side.index()]
            .iter()
            .filter_map(Expr::as_column)
            .cloned()
            .collect()
    }

    /// The column that a table's watermarks follow, if this plan passes it on untouched.
    pub fn event_time(&self) -> Option<Attribute> {
        match &self.node {
            Node::Watermark { time, .. } => Some(time.clone()),
            Node::Project(items) => {
                let time = self.input().event_time()?;
                let item = items
                    .iter()
                    .find(|item| item.expr.as_column() == Some(&time))?;
                Some(item.column.clone())
            }
            Node::Alias(_) | Node::Filter(_) | Node::Window(_) | Node::Union => {
                self.input().event_time()
            }
            _ => None,
        }
    }

    /// Whether `column` is the start, the end or the time of a window that is assigned in this
    /// plan.
    pub fn makes_window_column(&self, column: &Attribute) -> bool {
        self.nodes().any(|plan| match &plan.node {
            Node::TimeWindows(windows) => windows.columns.contains(column),
            _ => false,
        })
    }
}

/// The input columns that `columns` are plain copies of, among `items`. Computed ones are left out.
pub(super) fn source_columns(items: &[NamedExpr], columns: &[Attribute]) -> Vec<Attribute> {
    items
        .iter()
        .filter(|item| columns.contains(&item.column))
        .filter_map(|item| item.expr.as_column().cloned())
        .collect()
}
