//! What happens in a batch run.

use std::rc::Rc;

use crate::base::units::Bytes;
use crate::data::Batch;
use crate::expr::SubqueryId;
use crate::plan::optimizer::{EmptyInputEffect, RewriteReason};
use crate::protocol::StageId;
use crate::spark::adaptive::coalesce::Coalescing;
use crate::spark::adaptive::local_read::LocalRead;
use crate::spark::adaptive::replan::Replanning;
use crate::spark::adaptive::skew::Skew;
use crate::spark::planner::JoinChoice;

#[derive(Clone, Debug)]
pub enum BatchEvent {
    JoinPlanned(Rc<JoinChoice>),
    /// The first plan will also be the last.
    AdaptiveOff,
    StageFinished {
        stage: StageId,
        rows: u64,
        size: Bytes,
        is_broadcast: bool,
    },
    JoinReplanned(Replanning),
    /// An empty stage did away with a part of the plan.
    Emptied {
        stage: StageId,
        effect: EmptyInputEffect,
    },
    /// The broadcast of a NOT IN holds a NULL, so no row can pass.
    NullInNotIn {
        stage: StageId,
    },
    Shrunk(RewriteReason),
    /// A scan's filter was held against the extents of its files.
    FilesChecked {
        stage: StageId,
        table: String,
        skipped: usize,
        files: usize,
    },
    SubqueryFinished {
        subquery: SubqueryId,
        row: Batch,
    },
    Slowed {
        stage: StageId,
        factor: u32,
    },
    /// The stage to slow had finished, or never came to be.
    SlowingMissed {
        stage: StageId,
    },
    /// Nothing needs its rows any more.
    StageCancelled {
        stage: StageId,
    },
    /// An exchange was found to be the same as this stage's.
    StageReused {
        stage: StageId,
    },
    Skew(Skew),
    Coalescing(Coalescing),
    LocalRead(LocalRead),
    /// The last stage has started, so nothing is left to plan.
    FinalPlan {
        stage: StageId,
    },
    Finished {
        rows: u64,
    },
}
