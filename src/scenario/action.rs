//! Something that is done to a run at a moment of simulated time, such as crashing a task.
//!
//! A click on the page does not reach into the running engine. It adds an action to the scenario,
//! at the playhead's time. That is how a crash that was made by hand survives a rewind, and travels
//! in a link. A file writes one as `{ at_ms = 1500, do = "crash", target = "sink.0" }`.

use std::num::{NonZeroU32, NonZeroU64};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::fields::is_default;

/// A `target` is a task, a channel, a partition or a stage. Without a `partition`, a row goes to
/// the one that its data names or to the first, and anything else to all.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    remote = "Self",
    tag = "do",
    rename_all = "kebab-case",
    deny_unknown_fields
)]
/// A `target` names a task, a channel, a partition or a stage. An action on a table that names no
/// `partition` applies to all of them. A row is the exception: it goes to the partition that its
/// data names, or else to the first.
pub enum Action {
    Crash {
        at_ms: u64,
        #[serde(default, skip_serializing_if = "is_default")]
        target: Option<String>,
        /// Microseconds after `at_ms`, which place the crash between the steps of one millisecond.
        #[serde(default, skip_serializing_if = "is_default")]
        plus_us: u32,
    },
    /// Restarts the job with another parallelism.
    Rescale {
        at_ms: u64,
        parallelism: u32,
        /// Whether to stop with a savepoint, so that nothing is read again.
        #[serde(default, skip_serializing_if = "is_default")]
        savepoint: bool,
    },
    /// Moves these key groups, both ends included, to the target from whichever subtasks own them.
    Move {
        at_ms: u64,
        target: String,
        first_group: u32,
        last_group: u32,
    },
    Checkpoint {
        at_ms: u64,
    },
    Savepoint {
        at_ms: u64,
    },
    AbortCheckpoint {
        at_ms: u64,
    },
    /// The sink is not notified of the next checkpoint that completes.
    LoseNotification {
        at_ms: u64,
    },
    /// Makes the target take `factor` times as long.
    Slow {
        at_ms: u64,
        target: String,
        factor: NonZeroU32,
    },
    Stall {
        at_ms: u64,
        target: String,
    },
    Resume {
        at_ms: u64,
        target: String,
    },
    /// Adds a row to a source table.
    AddRow {
        at_ms: u64,
        table: String,
        #[serde(default, skip_serializing_if = "is_default")]
        partition: Option<u32>,
        /// One record in the table's own format.
        row: String,
    },
    Watermark {
        at_ms: u64,
        table: String,
        #[serde(default, skip_serializing_if = "is_default")]
        partition: Option<u32>,
        time: String,
    },
    /// Ends a source table's input.
    Close {
        at_ms: u64,
        table: String,
        #[serde(default, skip_serializing_if = "is_default")]
        partition: Option<u32>,
    },
    /// The sender of a channel between processes puts something on it.
    Send {
        at_ms: u64,
        target: String,
        #[serde(default, skip_serializing_if = "is_default")]
        amount: Option<NonZeroU64>,
        #[serde(default, skip_serializing_if = "is_default")]
        message: Option<String>,
    },
    /// The receiver of a channel between processes takes the oldest message or marker, or the one
    /// at `position`, counted from 1.
    Deliver {
        at_ms: u64,
        target: String,
        #[serde(default, skip_serializing_if = "is_default")]
        position: Option<NonZeroU32>,
    },
    /// A process starts the snapshot. With markers off, a process or a channel is saved as it
    /// stands.
    Record {
        at_ms: u64,
        target: String,
    },
}

impl Serialize for Action {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Action::serialize(self, serializer)
    }
}

/// The derived reader is large, and would be compiled once for each format. So every format is read
/// into a JSON value first. `remote = "Self"` makes the derived code an ordinary function to call.
impl<'de> Deserialize<'de> for Action {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Action, D::Error> {
        let value = serde_json::Value::deserialize(deserializer)?;
        Action::deserialize(value).map_err(serde::de::Error::custom)
    }
}

impl Action {
    pub fn crash(at_ms: u64, target: Option<String>) -> Action {
        Action::Crash {
            at_ms,
            target,
            plus_us: 0,
        }
    }

    pub fn at_ms(&self) -> u64 {
        *self.clone().at_ms_mut()
    }

    /// The same action at another moment.
    pub fn at(mut self, at_ms: u64) -> Action {
        *self.at_ms_mut() = at_ms;
        self
    }

    fn at_ms_mut(&mut self) -> &mut u64 {
        use Action::*;
        let (Crash { at_ms, .. }
        | Rescale { at_ms, .. }
        | Move { at_ms, .. }
        | Checkpoint { at_ms }
        | Savepoint { at_ms }
        | AbortCheckpoint { at_ms }
        | LoseNotification { at_ms }
        | Slow { at_ms, .. }
        | Stall { at_ms, .. }
        | Resume { at_ms, .. }
        | AddRow { at_ms, .. }
        | Watermark { at_ms, .. }
        | Close { at_ms, .. }
        | Send { at_ms, .. }
        | Deliver { at_ms, .. }
        | Record { at_ms, .. }) = self;
        at_ms
    }
}
