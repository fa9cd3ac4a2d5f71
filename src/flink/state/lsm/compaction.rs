//! Tiered compaction: when enough files of one tier have gathered, they are merged into one file of
//! the next tier.
//!
//! With four files to a merge, a file of tier 1 holds 4 flushes and one of tier 2 holds 16. So the
//! number of files, and the number of times that an entry is rewritten, both grow only with the
//! logarithm of the number of flushes. RocksDB calls this family *universal* compaction. Its
//! default, *leveled* compaction, rewrites more in order to read less.

use std::ops::Range;
use std::rc::Rc;

use super::entry::{LsmEntry, LsmItem};
use super::event::LsmEvent;
use super::merge::merge_runs;
use super::options::LsmOptions;
use super::sst_file::{FileName, SstFile, newest_first};
use crate::flink::time::EventTime;

/// A merge that is under way. Until it is done, reads and checkpoints use the old files.
#[derive(Clone)]
pub(super) struct Compaction {
    /// Where its files are among the tree's. A flush only appends, so these positions stay valid.
    pub positions: Range<usize>,
    pub done_at: EventTime,
}

impl Compaction {
    /// Picks the oldest tier that has enough files. The files of one tier always stand together.
    pub fn pick(files: &[Rc<SstFile>], options: LsmOptions, now: EventTime) -> Option<Compaction> {
        let enough = options.compaction_files?;
        let mut start = 0;
        for tier in files.chunk_by(|a, b| a.tier() == b.tier()) {
            let end = start + tier.len();
            if tier.len() >= enough {
                return Some(Compaction {
                    positions: start..end,
                    done_at: now.plus(options.compaction_ms),
                });
            }
            start = end;
        }
        None
    }

    /// Replaces its files by the merged one.
    pub fn finish(self, files: &mut Vec<Rc<SstFile>>) -> LsmEvent {
        let older = &files[..self.positions.start];
        let inputs = &files[self.positions.clone()];

        let mut items = Vec::new();
        for (key, entry) in merge_runs(newest_first(inputs).collect()) {
            // With nothing older to hide or to add to, a tombstone can go, and a merge operand
            // becomes a value.
            if older.iter().any(|file| file.may_hold(key)) {
                items.push(LsmItem {
                    key: key.clone(),
                    entry,
                });
            } else if let Some(value) = entry.into_value() {
                items.push(LsmItem {
                    key: key.clone(),
                    entry: LsmEntry::Put(value),
                });
            }
        }

        let name = FileName {
            first_flush: inputs[0].name().first_flush,
            last_flush: inputs[inputs.len() - 1].name().last_flush,
        };
        let event = LsmEvent::Compacted {
            file: name,
            files: inputs.len() as u64,
            before: inputs.iter().map(|file| file.items().len() as u64).sum(),
            after: items.len() as u64,
        };
        let merged = SstFile::write(name, inputs[0].tier() + 1, items);
        files.splice(self.positions, [merged]);
        event
    }
}
