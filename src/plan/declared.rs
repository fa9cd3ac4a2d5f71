//! What Flink's planner concludes from the constraints that tables declare.
//!
//! Flink never checks a `PRIMARY KEY ... NOT ENFORCED` or a source's `NOT NULL`. It trusts them,
//! and follows them up through the query. The conclusions decide which operators a job gets, so
//! they also show in its changelog.

use super::{Join, Node, Plan, Side, Table};
use crate::expr::{Attribute, CastMode, Expr, ExprOp, Named};

/// The columns that `columns` are plain copies of. Computed ones are left out.
fn originals(items: &[Named], columns: &[Attribute]) -> Vec<Attribute> {
    let wanted = items.iter().filter(|item| columns.contains(&item.column));
    wanted
        .filter_map(|item| item.expr.as_column().cloned())
        .collect()
}

impl Plan {
    /// The primary key of the changelog table that this plan reads, if all it adds are computed
    /// columns and a watermark. It is empty if the table declares no key.
    pub fn changelog_key(&self) -> Option<Vec<Attribute>> {
        match &self.node {
            Node::Watermark { .. } | Node::Project(_) => self.input().changelog_key(),
            Node::Scan(table, read) if table.feed().format.is_changelog() => {
                Some(self.primary_key(table, read).unwrap_or_default())
            }
            _ => None,
        }
    }

    /// For a scan of the columns at `read`. `None` unless the table has a key and the scan reads
    /// all of it.
    fn primary_key(&self, table: &Table, read: &[usize]) -> Option<Vec<Attribute>> {
        let column =
            |stored: &usize| Some(self.output[read.iter().position(|it| it == stored)?].clone());
        let key: Vec<Attribute> = table
            .feed()
            .primary_key
            .iter()
            .map(column)
            .collect::<Option<_>>()?;
        (!key.is_empty()).then_some(key)
    }

    /// Whether a primary key or a GROUP BY promises that no two rows agree on all of `columns`.
    ///
    /// Flink asks this before it recognises a top-N, so the partition of a top-1 does not count.
    pub fn is_unique_on(&self, columns: &[Attribute]) -> bool {
        let covers =
            |key: &[Attribute], given: &[Attribute]| key.iter().all(|part| given.contains(part));
        match &self.node {
            Node::Scan(table, read) => self
                .primary_key(table, read)
                .is_some_and(|key| covers(&key, columns)),
            Node::Project(items) => self.input().is_unique_on(&originals(items, columns)),
            // A user aggregate can emit any number of rows for a group.
            Node::Aggregate(aggregate)
                if aggregate
                    .calls
                    .iter()
                    .any(|named| named.call.user().is_some()) =>
            {
                false
            }
            Node::Aggregate(aggregate) => {
                covers(&aggregate.keys, &originals(&aggregate.results, columns))
            }
            Node::Join(join) => self.is_join_unique_on(join, columns),
            _ => self.only_passes_rows_on() && self.input().is_unique_on(columns),
        }
    }

    fn is_join_unique_on(&self, join: &Join, columns: &[Attribute]) -> bool {
        let input = |side: Side| &self.inputs[side.index()];
        if join.kind.decides_per_left_row() {
            return input(Side::Left).is_unique_on(columns);
        }
        let has_columns_of = |side: &Side| {
            columns
                .iter()
                .any(|column| input(*side).output.contains(column))
        };
        let sides: Vec<Side> = Side::BOTH.into_iter().filter(has_columns_of).collect();
        let [side] = sides[..] else {
            return Side::BOTH
                .into_iter()
                .all(|side| input(side).is_unique_on(columns));
        };
        // A key of one side stays a key if that side is never padded with NULLs and each row has at
        // most one partner.
        let (keys, _) = join.keys(&input(Side::Left).output, &input(Side::Right).output);
        let other_key: Vec<Attribute> = keys[side.other().index()]
            .iter()
            .filter_map(|key| key.as_column().cloned())
            .collect();
        !join.kind.keeps_unmatched(side.other())
            && input(side).is_unique_on(columns)
            && input(side.other()).is_unique_on(&other_key)
    }

    /// Whether `column` comes from a constant, or from a table's column that is NOT NULL or part of
    /// the primary key.
    pub fn is_declared_not_null(&self, column: &Attribute) -> bool {
        let Some(position) = self.output.iter().position(|own| own == column) else {
            return false;
        };
        match &self.node {
            Node::Scan(table, read) => table.feed().not_null.contains(&read[position]),
            Node::Project(items) => self.input().is_declared_present(&items[position].expr),
            Node::Aggregate(aggregate) => self
                .input()
                .is_declared_present(&aggregate.results[position].expr),
            Node::Union => self
                .inputs
                .iter()
                .all(|input| input.is_declared_not_null(&input.output[position])),
            Node::Join(join) => Side::BOTH.into_iter().any(|side| {
                !join.kind.keeps_unmatched(side.other())
                    && self.inputs[side.index()].is_declared_not_null(column)
            }),
            Node::Windows(_) => self.input().is_declared_not_null(column),
            _ => self.only_passes_rows_on() && self.input().is_declared_not_null(column),
        }
    }

    /// The same for an expression over this plan's rows. Flink's type of a CAST is NOT NULL if its
    /// operand's is, even where the CAST can give NULL.
    fn is_declared_present(&self, expr: &Expr) -> bool {
        match &expr.op {
            ExprOp::Column(column) => self.is_declared_not_null(column),
            ExprOp::Literal(value) => !value.is_null(),
            ExprOp::Cast(CastMode::Explicit) => self.is_declared_present(&expr.args[0]),
            _ => false,
        }
    }

    /// Whether each of its rows is one row of its input, perhaps with columns added, and no row is
    /// repeated.
    fn only_passes_rows_on(&self) -> bool {
        matches!(
            self.node,
            Node::Alias(_)
                | Node::Filter(_)
                | Node::Hint(_)
                | Node::Limit(_)
                | Node::Offset(_)
                | Node::Sort(_)
                | Node::Watermark { .. }
                | Node::Window(_)
        )
    }
}
