//! What a stage makes of one key's share of a micro-batch.

use crate::data::Row;
use crate::flink::state::Key;

#[derive(Default)]
pub(super) struct KeyOutcome {
    pub rows: Vec<Row>,
    /// How often the user's function was called, which is what the work costs.
    pub calls: u64,
    pub has_timed_out: bool,
    /// The next batch in which the key has work to do, even if it has no rows in that batch.
    pub next_batch: Option<i64>,
}

impl KeyOutcome {
    /// Puts the key in front of each row.
    pub fn with_key(mut self, key: &Key) -> KeyOutcome {
        for row in &mut self.rows {
            *row = [key.values(), row].concat();
        }
        self
    }
}
