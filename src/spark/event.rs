//! What happens in a batch run, as typed events.
//!
//! An event holds the numbers that a rule compared, also when the rule declined to act. Only
//! `view/event_notes.rs` turns events into sentences.

use std::rc::Rc;

use super::adaptive::{Coalescing, Elimination, LocalRead, Replanning, StageDecision};
use super::physical::{JoinChoice, SkewFinding};
use crate::base::units::Bytes;
use crate::data::Batch;
use crate::expr::SubqueryId;
use crate::protocol::StageId;

/// One entry in the trace of a batch run.
#[derive(Clone, Debug)]
pub enum BatchEvent {
    /// A join's algorithm was first chosen, from estimates alone.
    JoinPlanned(Rc<JoinChoice>),
    /// AQE is off, so the first plan will also be the last.
    AdaptiveOff,
    /// A stage other than a query's result stage has finished.
    StageFinished {
        stage: StageId,
        rows: u64,
        size: Bytes,
        is_broadcast: bool,
    },
    /// A join's algorithm was chosen again, with measured sizes.
    JoinReplanned(Replanning),
    /// A measured row count showed a part of the plan to be needless.
    Eliminated(Elimination),
    /// A scan's filter was checked against the least and greatest values of each file.
    FilesChecked {
        stage: StageId,
        table: String,
        skipped: usize,
        files: usize,
    },
    /// A scalar subquery has produced the one row that stands in for it.
    SubqueryFinished {
        subquery: SubqueryId,
        row: Batch,
    },
    /// The user slowed a stage, whose work takes `factor` times as long from here on.
    Slowed {
        stage: StageId,
        factor: u32,
    },
    /// The stage that the user wanted to slow had already finished, or was never created.
    SlowingMissed {
        stage: StageId,
    },
    /// A running stage was stopped, because the new plan does not read it.
    StageCancelled {
        stage: StageId,
    },
    /// An exchange would compute the same rows as this stage, and reads its output instead.
    StageReused {
        stage: StageId,
    },
    Skew(SkewFinding),
    Coalescing(Coalescing),
    LocalRead(LocalRead),
    /// The result stage has started, so nothing is left to plan.
    FinalPlan {
        stage: StageId,
    },
    Finished {
        rows: u64,
    },
}

impl From<StageDecision> for BatchEvent {
    fn from(decision: StageDecision) -> BatchEvent {
        match decision {
            StageDecision::Skew(finding) => BatchEvent::Skew(finding),
            StageDecision::Coalescing(coalescing) => BatchEvent::Coalescing(coalescing),
            StageDecision::LocalRead(read) => BatchEvent::LocalRead(read),
        }
    }
}
