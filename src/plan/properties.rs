//! What is known about a plan's rows without running it.

use super::{Aggregate, Join, Node, Plan, Side};
use crate::base::error::Result;
use crate::data::Dialect;
use crate::expr::aggregate::{AggregateFunction, GroupsAccumulator, NamedCall};
use crate::expr::{Attribute, Expr, Named};

impl Plan {
    /// The output columns that can hold NULL.
    pub fn nullable_columns(&self) -> Vec<Attribute> {
        let below: Vec<Vec<Attribute>> = self
            .inputs
            .iter()
            .map(|input| input.nullable_columns())
            .collect();
        let computed = |items: &[Named], nullable: &[Attribute], column: &Attribute| {
            items.iter().any(|item| {
                item.column == *column && item.expr.is_nullable(&|read| nullable.contains(read))
            })
        };
        let is_nullable = |&(position, column): &(usize, &Attribute)| match &self.node {
            Node::Range(_) | Node::Empty | Node::OneRow => false,
            Node::Values(rows) => rows.columns()[position].cells().any(|cell| cell.is_null()),
            Node::Scan(..)
            | Node::Stream(..)
            | Node::State(_)
            | Node::TemporalJoin(_)
            | Node::Recognize(_) => true,
            Node::Window(window) => window.columns().contains(column) || below[0].contains(column),
            Node::Expand(copies) => copies
                .iter()
                .any(|copy| copy[position].is_nullable(&|read| below[0].contains(read))),
            Node::Project(items) => computed(items, &below[0], column),
            Node::Aggregate(Aggregate { calls, results, .. }) => {
                let calls = calls
                    .iter()
                    .filter(|named| named.call.function != AggregateFunction::Count);
                let nullable: Vec<_> = calls
                    .map(|named| &named.column)
                    .chain(&below[0])
                    .cloned()
                    .collect();
                computed(results, &nullable, column)
            }
            Node::Join(join) => Side::BOTH.into_iter().any(|side| {
                let padded = join.kind.keeps_unmatched(side.other())
                    && self.inputs[side.index()].output.contains(column);
                padded || below[side.index()].contains(column)
            }),
            Node::Union => self
                .inputs
                .iter()
                .zip(&below)
                .any(|(input, nullable)| nullable.contains(&input.output[position])),
            _ => below[0].contains(column),
        };
        self.output
            .iter()
            .enumerate()
            .filter(is_nullable)
            .map(|(_, column)| column.clone())
            .collect()
    }

    /// The most rows that it can give, if that is known. `measured` knows of the parts that have
    /// run.
    pub fn most_rows(&self, measured: &dyn Fn(&Plan) -> Option<u64>) -> Option<u64> {
        let input = |position: usize| self.inputs[position].most_rows(measured);
        measured(self).or_else(|| match &self.node {
            Node::Range(range) => Some(range.rows),
            Node::Values(rows) => Some(rows.rows() as u64),
            Node::Empty => Some(0),
            Node::OneRow => Some(1),
            // On a stream, a user aggregate can give any number of rows.
            Node::Aggregate(aggregate)
                if aggregate
                    .calls
                    .iter()
                    .any(|named| named.call.user().is_some()) =>
            {
                None
            }
            Node::Aggregate(aggregate) if aggregate.keys.is_empty() => Some(1),
            Node::Limit(rows) => Some(*rows),
            Node::Offset(rows) => Some(input(0)?.saturating_sub(*rows)),
            Node::Union => {
                (0..self.inputs.len()).try_fold(0_u64, |total, at| total.checked_add(input(at)?))
            }
            Node::Join(join) if join.kind.decides_per_left_row() => input(0),
            Node::Join(join) => {
                let (left, right) = (input(0)?, input(1)?);
                let kept = |side: Side, rows: u64| {
                    if join.kind.keeps_unmatched(side) {
                        rows
                    } else {
                        0
                    }
                };
                Some(
                    left.checked_mul(right)?
                        .max(kept(Side::Left, left).checked_add(kept(Side::Right, right))?),
                )
            }
            Node::Scan(..)
            | Node::Windows(_)
            | Node::Expand(_)
            | Node::Replicate(_)
            | Node::LocalLimit(_) => None,
            _ => input(0),
        })
    }

    /// Whether no two rows can agree on all of `columns`.
    pub fn is_distinct_on(&self, columns: &[Attribute]) -> bool {
        let sources = |items: &[Named]| -> Vec<Attribute> {
            let wanted = items.iter().filter(|item| columns.contains(&item.column));
            wanted
                .filter_map(|item| item.expr.as_column().cloned())
                .collect()
        };
        match &self.node {
            Node::Aggregate(Aggregate { keys, results, .. }) => {
                keys.iter().all(|key| sources(results).contains(key))
            }
            Node::Project(items) => self.input().is_distinct_on(&sources(items)),
            Node::Limit(0 | 1) => true,
            Node::Join(join) if join.kind.decides_per_left_row() => {
                self.input().is_distinct_on(columns)
            }
            // A side stays distinct if each of its rows has at most one match, and it is never
            // padded.
            Node::Join(join) => Side::BOTH.into_iter().any(|side| {
                !join.kind.keeps_unmatched(side.other())
                    && self.is_distinct_on_keys(join, side.other())
                    && self.inputs[side.index()].is_distinct_on(columns)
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
        let (keys, _) = join.keys(&self.inputs[0].output, &self.inputs[1].output);
        let columns: Vec<Attribute> = keys[side.index()]
            .iter()
            .filter_map(Expr::as_column)
            .cloned()
            .collect();
        !columns.is_empty() && self.inputs[side.index()].is_distinct_on(&columns)
    }
}

impl Aggregate {
    /// Whether it only removes duplicates.
    pub fn only_groups(&self) -> bool {
        self.calls.is_empty() && !self.keys.is_empty()
    }

    /// What each call gives for no rows.
    pub fn calls_over_nothing(&self, dialect: Dialect) -> Result<Vec<Named>> {
        let over_nothing = |named: &NamedCall| {
            let expr = Expr::literal(
                GroupsAccumulator::over(&named.call, dialect, [])?,
                named.column.data_type,
            );
            Ok(Named {
                expr,
                column: named.column.clone(),
            })
        };
        self.calls.iter().map(over_nothing).collect()
    }
}

/// Replaces the parts of `expr` that `items` compute by the columns that hold them.
pub fn in_terms_of(expr: &Expr, items: &[Named]) -> Expr {
    expr.rewrite(&mut |node| {
        items
            .iter()
            .find(|item| item.expr == *node && !node.is_constant())
            .map(|item| item.column.expr())
    })
}
