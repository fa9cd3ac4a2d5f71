//! What an LSM tree tells the job's log.

use super::sst_file::FileName;

#[derive(Clone, Copy, Debug)]
pub enum LsmEvent {
    /// The memtable has become a file.
    Flushed {
        file: FileName,
        entries: u64,
        /// False if a checkpoint or a restore forced the flush.
        is_full: bool,
    },
    /// Several files have been merged into one.
    Compacted {
        file: FileName,
        /// How many files were merged.
        files: u64,
        /// How many entries those files had.
        before: u64,
        /// How many entries the new file has.
        after: u64,
    },
}
