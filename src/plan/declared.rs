//! What Flink's planner concludes from the constraints that tables declare.
//!
//! Flink never checks a `PRIMARY KEY ... NOT ENFORCED` or a source's `NOT NULL`. It trusts them,
//! and follows them up through the query. The conclusions decide which operators a job gets, so
//! they also show in its changelog. In Flink, the metadata handlers `FlinkRelMdUniqueKeys` and
//! `FlinkRelMdColumnUniqueness` draw those about keys.

use super::properties::source_columns;
use super::{Join, Node, Plan, Side, Table};
use crate::expr::{Attribute, CastMode, Expr, ExprOp};

impl Plan {
    /// The primary key of the changelog table that this plan reads, if all it adds are computed
    /// columns and a watermark. It is empty if the table declares no key.
    pub fn changelog_key(&self) -> Option<Vec<Attribute>> {
        match &self.node {
            Node::Watermark { .. } | Node::Project(_) => self.input().changelog_key(),
            Node::Scan(table, read) if table.connector().format.is_changelog() => {
                Some(self.primary_key(table, read).unwrap_or_default())
            }
            _ => None,
        }
    }

    /// The primary key of the table that this node scans, if there is one and the scan reads all of
    /// it. `read` holds the positions of the columns that it reads.
    fn primary_key(&self, table: &Table, read: &[usize]) -> Option<Vec<Attribute>> {
        let mut key = Vec::new();
        for stored in &table.connector().primary_key {
            let position = read.iter().position(|column| column == stored)?;
            key.push(self.output[position].clone());
        }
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
            Node::Project(items) => self.input().is_unique_on(&source_columns(items, columns)),
            Node::Aggregate(aggregate) => {
                !aggregate.has_user_call()
                    && covers(
                        &aggregate.keys,
                        &source_columns(&aggregate.results, columns),
                    )
            }
            Node::Join(join) => self.is_join_unique_on(join, columns),
            _ => self.only_passes_rows_on() && self.input().is_unique_on(columns),
        }
    }

    fn is_join_unique_on(&self, join: &Join, columns: &[Attribute]) -> bool {
        if join.kind.decides_per_left_row() {
            return self.left().is_unique_on(columns);
        }
        let has_columns_of = |side: Side| {
            columns
                .iter()
                .any(|column| self.side(side).output.contains(column))
        };
        let side = match (has_columns_of(Side::Left), has_columns_of(Side::Right)) {
            (true, false) => Side::Left,
            (false, true) => Side::Right,
            // A key of each side together identify a pair of rows.
            _ => return self.left().is_unique_on(columns) && self.right().is_unique_on(columns),
        };
        // A key of one side stays a key if that side is never padded with NULLs, and each of its
        // rows has at most one match.
        let other_keys = self.key_columns(join, side.other());
        !join.kind.pads(side)
            && self.side(side).is_unique_on(columns)
            && self.side(side.other()).is_unique_on(&other_keys)
    }

    /// Whether `column` comes from a constant, or from a table's column that is NOT NULL or part of
    /// the primary key.
    pub fn is_declared_not_null(&self, column: &Attribute) -> bool {
        let Some(position) = self.output.iter().position(|own| own == column) else {
            return false;
        };
        match &self.node {
            Node::Scan(table, read) => table.connector().not_null.contains(&read[position]),
            Node::Project(items) => self.input().is_typed_not_null(&items[position].expr),
            Node::Aggregate(aggregate) => self
                .input()
                .is_typed_not_null(&aggregate.results[position].expr),
            Node::Union => self
                .inputs
                .iter()
                .all(|input| input.is_declared_not_null(&input.output[position])),
            Node::Join(join) => Side::BOTH
                .into_iter()
                .any(|side| !join.kind.pads(side) && self.side(side).is_declared_not_null(column)),
            Node::TimeWindows(_) => self.input().is_declared_not_null(column),
            _ => self.only_passes_rows_on() && self.input().is_declared_not_null(column),
        }
    }

    /// Whether Flink types an expression over this plan's rows as NOT NULL. It does so for a CAST
    /// of a NOT NULL operand, even where the CAST can return NULL.
    fn is_typed_not_null(&self, expr: &Expr) -> bool {
        match &expr.op {
            ExprOp::Column(column) => self.is_declared_not_null(column),
            ExprOp::Literal(value) => !value.is_null(),
            ExprOp::Cast(CastMode::Explicit) => self.is_typed_not_null(&expr.args[0]),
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
