//! What all joins share: finding which rows of a key are partners, and putting two rows side by
//! side.

use crate::base::error::{Class, Result};
use crate::data::{Batch, Dialect, Row, Value};
use crate::expr::{Attribute, Evaluator, Expr, types_of};
use crate::flink::state::{KeyNamespace, MapId};
use crate::plan::{JoinKind, Side};

pub struct JoinCondition {
    pub kind: JoinKind,
    /// What the condition asks beyond equal keys.
    pub rest: Option<Expr>,
    /// The left side's columns, then the right's.
    pub layout: Vec<Attribute>,
}

/// Where a join keeps the rows of one side.
pub(super) const fn map_of(side: Side) -> MapId {
    MapId(side as u32)
}

impl JoinCondition {
    /// `row` of `side` beside `other`, or beside NULLs.
    pub fn joined(&self, side: Side, row: &[Value], other: Option<&[Value]>) -> Row {
        let padding = vec![Value::Null; self.layout.len() - row.len()];
        let other = other.unwrap_or(&padding);
        if side == Side::Left {
            [row, other].concat()
        } else {
            [other, row].concat()
        }
    }

    /// The positions of those `candidates`, rows of the other side with the same key, that `row` of
    /// `side` joins.
    pub fn partners(
        &self,
        scope: &KeyNamespace,
        (side, row): (Side, &[Value]),
        candidates: &[&[Value]],
        dialect: Dialect,
    ) -> Result<Vec<usize>> {
        // NULL equals nothing, not even a NULL of the same key.
        if scope.key.iter().any(Value::is_null) {
            return Ok(Vec::new());
        }
        let Some(rest) = &self.rest else {
            return Ok((0..candidates.len()).collect());
        };
        let pairs: Vec<Row> = candidates
            .iter()
            .map(|other| self.joined(side, row, Some(other)))
            .collect();
        let pairs = Batch::from_rows(types_of(&self.layout), &pairs);
        let passing = Evaluator {
            dialect,
            layout: &self.layout,
        }
        .matching_rows(rest, &pairs)?;
        Ok(passing.into_iter().map(|pair| pair as usize).collect())
    }

    /// Whether it only asks if a left row has a partner, as for IN and EXISTS.
    pub(super) fn only_asks(&self) -> bool {
        self.kind.only_tests() || self.kind == JoinKind::Existence
    }

    /// What such a join gives for a left row.
    pub(super) fn answer(&self, row: &[Value], has_partner: bool) -> Option<Row> {
        match self.kind {
            JoinKind::Existence => Some([row, &[Value::Bool(has_partner)]].concat()),
            kind => (has_partner == (kind == JoinKind::LeftSemi)).then(|| row.to_vec()),
        }
    }

    pub(super) fn check_single(&self, partners: i64) -> Result<()> {
        let message = "A subquery that is used as a value gave more than one row.";
        if self.kind == JoinKind::LeftSingle && partners > 1 {
            Err(Class::WeirJobFailed.error(message))
        } else {
            Ok(())
        }
    }
}
