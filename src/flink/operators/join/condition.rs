//! What all joins share: finding which rows of a key are partners, and putting two rows side by
//! side. Flink has `JoinConditionWithNullFilters` and `OuterJoinPaddingUtil` for these.

use crate::base::error::{Class, Result};
use crate::data::{Batch, Dialect, Row, RowKind, Value};
use crate::expr::{Attribute, Evaluator, Expr, types_of};
use crate::flink::operators::context::OperatorContext;
use crate::flink::state::{Key, StateId};
use crate::plan::{JoinKind, Side};

pub struct JoinCondition {
    pub kind: JoinKind,
    /// What the condition asks beyond equal keys.
    pub rest: Option<Expr>,
    /// The left side's columns, then the right's.
    pub layout: Vec<Attribute>,
}

/// The id of the state in which a join keeps the rows of one side.
pub(super) const fn state_id_of(side: Side) -> StateId {
    StateId::Operator(side as u32)
}

impl JoinCondition {
    /// A row of `side` beside its partner.
    pub fn joined(&self, side: Side, row: &[Value], partner: &[Value]) -> Row {
        match side {
            Side::Left => [row, partner].concat(),
            Side::Right => [partner, row].concat(),
        }
    }

    /// A row of `side` beside NULLs, as an outer join emits it if it has no partner.
    pub(super) fn padded(&self, side: Side, row: &[Value]) -> Row {
        self.joined(side, row, &vec![Value::Null; self.layout.len() - row.len()])
    }

    /// The positions of the partners that a row of `side` has among `candidates`, which are rows of
    /// the other side with the same key.
    pub fn partners(
        &self,
        key: &Key,
        side: Side,
        row: &[Value],
        candidates: &[&[Value]],
        dialect: Dialect,
    ) -> Result<Vec<usize>> {
        // NULL equals nothing, not even a NULL that has come to the same key.
        if key.values().iter().any(Value::is_null) {
            return Ok(Vec::new());
        }
        let Some(rest) = &self.rest else {
            return Ok((0..candidates.len()).collect());
        };
        let pairs: Vec<Row> = candidates
            .iter()
            .map(|other| self.joined(side, row, other))
            .collect();
        let pairs = Batch::from_rows(types_of(&self.layout), &pairs);
        let evaluator = Evaluator {
            dialect,
            layout: &self.layout,
        };
        let matching = evaluator.matching_rows(rest, &pairs)?;
        Ok(matching.into_iter().map(|pair| pair as usize).collect())
    }

    /// Emits a left row with each of its partners among the rows of a table, or else padded if the
    /// join is outer. Returns the number of partners.
    pub(super) fn probe(
        &self,
        key: &Key,
        kind: RowKind,
        row: &[Value],
        table_rows: &[&[Value]],
        context: &mut OperatorContext<'_>,
    ) -> Result<u64> {
        let partners = self.partners(key, Side::Left, row, table_rows, context.dialect())?;
        for &partner in &partners {
            context.emit(kind, self.joined(Side::Left, row, table_rows[partner]));
        }
        if partners.is_empty() && self.kind.keeps_unmatched(Side::Left) {
            context.emit(kind, self.padded(Side::Left, row));
        }
        Ok(partners.len() as u64)
    }

    /// Whether the join only asks if a left row has any partner, as for IN and EXISTS.
    pub(super) fn tests_existence(&self) -> bool {
        self.kind.is_semi_or_anti() || self.kind == JoinKind::Existence
    }

    /// What such a join emits for a left row, if anything.
    pub(super) fn existence_result(&self, row: &[Value], has_partner: bool) -> Option<Row> {
        let is_emitted = match self.kind {
            JoinKind::Existence => return Some([row, &[Value::Bool(has_partner)]].concat()),
            JoinKind::LeftSemi => has_partner,
            _ => !has_partner,
        };
        is_emitted.then(|| row.to_vec())
    }

    /// Fails if the join stands for a scalar subquery, and a left row has several partners.
    pub(super) fn check_single(&self, partners: i64) -> Result<()> {
        if self.kind == JoinKind::LeftSingle && partners > 1 {
            let message = "A subquery that is used as a value gave more than one row.";
            return Err(Class::WeirJobFailed.error(message));
        }
        Ok(())
    }
}
