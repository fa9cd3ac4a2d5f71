//! The ways in which a job can be found to have broken its guarantees.

use super::rollbacks::Remnant;
use crate::base::invariant::Invariant;
use crate::flink::network::Change;
use crate::protocol::{CheckpointId, RowId, Subtask, VertexId};

#[derive(Clone, Debug)]
pub enum AuditViolation {
    /// A completed checkpoint is no consistent cut. That does no harm until a restart uses it.
    Inconsistent { id: CheckpointId, flaw: Flaw },
    /// The job has gone back to a cut with this flaw.
    Miscounted { id: CheckpointId, flaw: Flaw },
    /// An operator has not got back all that it had at the checkpoint.
    StateLost {
        id: CheckpointId,
        vertex: VertexId,
        saved: StateCount,
        restored: StateCount,
    },
    /// A sink has shown more changes than the job, as it now is, has written to it.
    Repeated {
        sink: VertexId,
        checkpoint: Option<CheckpointId>,
        rows: u64,
        first: Option<Change>,
    },
    /// A sink has shown fewer changes than the job has written to it, and never will show them.
    NeverShown { sink: VertexId, rows: u64 },
    /// An upsert sink ends with a trace of changes that a restart disowned.
    LeftBehind { sink: VertexId, remnant: Remnant },
}

impl AuditViolation {
    pub fn invariant(&self) -> Invariant {
        match self {
            AuditViolation::Inconsistent { .. } => Invariant::ConsistentCut,
            _ => Invariant::ExactlyOnce,
        }
    }
}

/// A channel whose rows do not add up at a cut.
#[derive(Clone, Copy, Debug)]
pub struct Flaw {
    pub from: Subtask,
    pub to: Subtask,
    /// True if some rows are both before the cut and after it, and false if they are on neither
    /// side.
    pub is_surplus: bool,
    pub rows: u64,
    /// The first of those rows, if it is still remembered.
    pub first: Option<RowId>,
}

/// How much state a task or a vertex has.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct StateCount {
    pub entries: u64,
    pub timers: u64,
}
