//! A join in a physical plan: what it computes, and by which algorithm.
//!
//! Every algorithm treats its inputs differently. Rows of the *build* side are held and looked up,
//! while rows of the *probe* side stream past. Spark calls the probe side the streamed side.

use std::rc::Rc;

use super::join_choice::{ChoiceBasis, JoinChoice, JoinStrategy, PerSide};
use super::skew_finding::SkewFinding;
use crate::expr::{Attribute, Expr};
use crate::plan::{JoinKind, Side};

/// A join whose algorithm has been chosen. Spark's `BaseJoinExec`.
#[derive(Clone, Debug)]
pub struct PhysicalJoin {
    pub kind: JoinKind,
    /// The expressions that have to be equal, pair by pair.
    pub keys: PerSide<Vec<Expr>>,
    /// What the condition asks beyond equal keys.
    pub residual: Option<Expr>,
    /// The column in which an existence join says whether a row has a match.
    pub mark: Option<Attribute>,
    pub choice: Rc<JoinChoice>,
    /// What the skew rule found in the join's shuffles. It is empty until they have all finished.
    pub skew_findings: Vec<SkewFinding>,
}

impl PhysicalJoin {
    pub fn strategy(&self) -> JoinStrategy {
        self.choice.strategy
    }

    /// The side whose rows are looked up. A sort-merge join builds no hash table, but it buffers
    /// the rows of this side that share the current key.
    pub fn build_side(&self) -> Side {
        match self.strategy().build_side() {
            Some(side) => side,
            None if self.kind == JoinKind::RightOuter => Side::Left,
            None => Side::Right,
        }
    }

    /// The side whose rows stream past, and keep their order.
    pub fn probe_side(&self) -> Side {
        self.build_side().other()
    }

    /// Whether a NULL key matches every row, as it does for `NOT IN`.
    pub fn is_null_aware(&self) -> bool {
        self.choice.basis == ChoiceBasis::NullAware
    }

    /// Whether a skewed partition of either side has been split.
    pub fn is_skewed(&self) -> bool {
        self.skew_findings.iter().any(SkewFinding::is_split)
    }

    /// Whether the join emits the unmatched rows of a broadcast side. Only a task that sees every
    /// probe row can tell which those are.
    pub fn needs_one_task(&self) -> bool {
        let broadcast_side = self.strategy().broadcast_side();
        broadcast_side.is_some_and(|side| self.kind.keeps_unmatched(side))
    }
}
