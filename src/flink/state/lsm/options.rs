//! The settings of an LSM tree.

use crate::base::settings::{self, Settings, StateBackendType};

#[derive(Clone, Copy)]
pub struct LsmOptions {
    /// The memtable is flushed when it has this many entries.
    pub(super) memtable_entries: usize,
    /// How many files of one tier start a compaction. `None` if files are never compacted.
    pub(super) compaction_files: Option<usize>,
    /// How long a compaction takes.
    pub(super) compaction_ms: i64,
}

impl LsmOptions {
    /// `None` if state is kept on the heap.
    pub fn of(settings: &Settings) -> Option<LsmOptions> {
        if settings.get(&settings::STATE_BACKEND) == StateBackendType::HashMap {
            return None;
        }
        let compaction_files = match settings.get(&settings::COMPACTION_FILES) as usize {
            0 => None,
            // Merging a single file would only make another that is due to be merged.
            files => Some(files.max(2)),
        };
        Some(LsmOptions {
            memtable_entries: settings.get(&settings::MEMTABLE_ENTRIES) as usize,
            compaction_files,
            compaction_ms: settings.get(&settings::COMPACTION_TIME).whole_millis() as i64,
        })
    }
}
