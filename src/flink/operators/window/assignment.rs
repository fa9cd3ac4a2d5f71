//! Which windows a row belongs to: Flink's `WindowAssigner` and `MergingWindowAssigner`.
//!
//! Most windows are fixed before any row comes. *Sessions* are drawn by the rows themselves. Each
//! row opens a window as long as the gap, which merges with every session of its key that it
//! touches:
//!
//! ```text
//! open sessions    [-------)       [-------)
//! a new row               [--------)
//! after merging    [-----------------------)
//! ```

use crate::flink::state::{Key, KeyedState};
use crate::flink::time::{EventTime, Window, WindowAssigner};

#[derive(Clone, Copy)]
pub enum WindowAssignment {
    /// All the rows of a key are in one window, which ends with the input.
    Global,
    /// Tumbling, hopping or cumulating windows.
    Fixed(WindowAssigner, WindowOrder),
    /// Sessions.
    Merging(WindowAssigner, MergeWrite),
}

/// The order in which a row goes into its windows, and so in which a late row fires them.
#[derive(Clone, Copy, PartialEq)]
pub enum WindowOrder {
    EarliestFirst,
    /// As in Flink's `SlidingWindowAssigner`.
    LatestFirst,
}

/// When the merged state of a session is written. No result depends on this, but the number of
/// writes does, and with it when an LSM tree flushes.
#[derive(Clone, Copy, PartialEq)]
pub enum MergeWrite {
    /// At once. Adding the row that caused the merge is a second write.
    BeforeRow,
    /// Once that row has been added.
    WithRow,
}

impl WindowAssignment {
    pub(super) fn assigner(self) -> Option<WindowAssigner> {
        match self {
            WindowAssignment::Global => None,
            WindowAssignment::Fixed(assigner, _) | WindowAssignment::Merging(assigner, _) => {
                Some(assigner)
            }
        }
    }
}

/// The session that a new row is in.
pub(super) struct MergedSession {
    pub window: Window,
    /// The sessions that it replaces, earliest first.
    pub parts: Vec<Window>,
}

impl MergedSession {
    /// Finds the sessions that a row touches, as Flink's `MergingWindowSet` does. A session that
    /// has closed has no state any more, and so is not among them.
    pub fn around(
        time: EventTime,
        key: &Key,
        assigner: WindowAssigner,
        state: &KeyedState,
    ) -> MergedSession {
        let own = assigner.slice(time);
        let mut merged = MergedSession {
            window: own,
            parts: Vec::new(),
        };
        for (session, _) in state.windows_of(key, EventTime::NONE) {
            if session.start <= own.end && own.start <= session.end {
                let start = merged.window.start.min(session.start);
                let end = merged.window.end.max(session.end);
                merged.window = Window::between(start, end, assigner.zone);
                merged.parts.push(session);
            }
        }
        merged
    }
}
