//! Something done to a running job, at a moment of simulated time.

use std::num::{NonZeroU32, NonZeroU64};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::is_default;

/// A `target` is a task, a channel, a partition or a stage. Without a `partition`, a row goes to
/// the one that its data names or to the first, and anything else to all.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    remote = "Self",
    tag = "do",
    rename_all = "kebab-case",
    deny_unknown_fields
)]
pub enum Action {
    Crash {
        at_ms: u64,
        #[serde(default, skip_serializing_if = "is_default")]
        target: Option<String>,
        /// Places it between the steps of one millisecond.
        #[serde(default, skip_serializing_if = "is_default")]
        plus_us: u32,
    },
    Rescale {
        at_ms: u64,
        parallelism: u32,
        /// Whether to stop with a savepoint, so that nothing is read again.
        #[serde(default, skip_serializing_if = "is_default")]
        savepoint: bool,
    },
    /// Gives the task these key groups, both included, from whichever subtasks have them.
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
    /// The sink does not hear of the next checkpoint that completes.
    LoseNotification {
        at_ms: u64,
    },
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
    /// Its receiver takes the oldest message or marker, or the one at `position`.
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

/// By way of one kind of value, since the derived reader is large, and would be compiled once for
/// each format.
impl<'de> Deserialize<'de> for Action {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Action, D::Error> {
        Action::deserialize(serde_json::Value::deserialize(deserializer)?)
            .map_err(serde::de::Error::custom)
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

    /// The same, at another moment.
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
