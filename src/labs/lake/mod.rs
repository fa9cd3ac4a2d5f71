//! Lake tables.

mod commits;
pub mod files;
mod writer;

pub use commits::PreparedCommit;
pub use files::LakeFile;
pub use writer::LakeWriter;
