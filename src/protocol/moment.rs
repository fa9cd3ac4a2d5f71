//! The kinds of event at which a lesson's step can pause.

use serde::{Deserialize, Serialize};

/// The kinds of event that a step can pause at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Moment {
    /// Planning is over, and nothing has run.
    Planned,
    FilesChecked,
    StageFinished,
    JoinChanged,
    Emptied,
    SkewChecked,
    LocalRead,
    Coalesced,
    FinalPlan,
    WindowFired,
    RowDropped,
    WentIdle,
    StateExpired,
    /// An action fed, closed, stalled or slowed something.
    Acted,
    LeftWaiting,
    Pane,
    /// A block of a program ran.
    BlockRan,
    BatchCut,
    BatchFinished,
    /// A memtable became a file.
    Flushed,
    /// The files of an LSM tree or of a table were merged.
    Compacted,
    Deadlock,
    /// A partition sent its summary of a graph to be merged.
    HandedOver,
    EdgeDropped,
    Round,
    TableCommitted,
    Reordered,
    HeavyKeys,
    /// Another row of the road map came into force.
    Shed,
    /// An autoscaler decided.
    Scaled,
    MoveBegan,
    Moved,
    /// A task sent its state to its standby.
    Copied,
    TookOver,
    CheckpointStarted,
    InputBlocked,
    Aligned,
    /// An unaligned barrier passed queued rows.
    Overtaken,
    /// A task saved its state at its first barrier or marker, and began to record its other inputs.
    Recording,
    /// The sources stopped, for a checkpoint that stops the world.
    Halted,
    /// Nothing is in flight any more, so the state of a stopped world is copied.
    Drained,
    CheckpointCompleted,
    CheckpointAborted,
    Committed,
    Crashed,
    /// A standby coordinator became the leader.
    Elected,
    /// It found the job and its latest checkpoint in storage.
    JobFound,
    Restored,
    /// An invariant was broken.
    Violation,
    Finished,
    /// A process sent a message that is no marker.
    Sent,
    Received,
    /// A copy of a message was put by for the state of its channel.
    MessageKept,
    ChannelSaved,
    SnapshotCompleted,
}
