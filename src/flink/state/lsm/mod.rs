//! A log-structured merge tree (O'Neil and others, 1996): the backend that stands for Flink's
//! `EmbeddedRocksDBStateBackend`.
//!
//! Nothing is changed in place. A write goes to the *memtable*, and a full memtable is *flushed* to
//! an immutable sorted file, an *SST file*. One key can therefore stand in many places:
//!
//! ```text
//!            newest ──────────────────────────────► oldest
//!            memtable     file 4      file 3      file 1–2
//!   cat      add 1                    put 7       put 2        a read finds 1 + 7, and stops
//!   dog                   delete                  put 5        a read finds nothing, and stops
//! ```
//!
//! A read goes from the newest place to the oldest, until it knows the answer. *Compaction* merges
//! files in the background, to keep that path short and to drop what is hidden. Because a file
//! never changes, a checkpoint has to upload only the files that the last one did not have.
//!
//! | File | Holds |
//! |---|---|
//! | `entry.rs` | Puts, tombstones and merge operands. Read this first. |
//! | `tree.rs` | The write path and the read path |
//! | `merge.rs` | The merge of sorted runs, which serves both scans and compaction |
//! | `compaction.rs` | Which files are merged, and what the merge may drop |
//! | `sst_file.rs` | A file, and its bytes in checkpoint storage |
//! | `backend.rs` | The tree as a `StateBackend` |
//! | `testscripts/` | A flush, a read and a compaction, step by step |

mod backend;
mod compaction;
mod entry;
mod event;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod golden;
mod merge;
mod options;
mod sst_file;
mod tree;

pub(super) use backend::LsmBackend;
pub use backend::key_groups_in_files;
pub use entry::{LsmEntry, LsmItem, LsmKey};
pub use event::LsmEvent;
pub use options::LsmOptions;
pub use sst_file::{FileName, SstFile};
pub use tree::LsmTree;
