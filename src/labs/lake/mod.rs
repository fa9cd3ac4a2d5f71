//! Lake tables, as in Iceberg and Paimon: a table that is a set of files which never change.
//!
//! A stream of changes cannot edit such a file. Either each commit rewrites the files that it
//! touches (*copy on write*), or it adds files of deletes that every reader has to apply until a
//! compaction (*merge on read*). The one makes writing dear, and the other reading.
//!
//! `files.rs` has the table, and `writer.rs` the operator that changes it. `commits.rs` decides
//! when readers see a change.

mod commits;
pub mod files;
mod writer;

pub(super) use commits::LakeCommits;
pub use commits::PreparedCommit;
pub use files::LakeFile;
pub use writer::LakeWriter;
