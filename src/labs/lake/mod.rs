//! Lake tables.

mod commits;
pub mod files;
mod writer;

pub use commits::PreparedCommit;
pub use files::File;
pub use writer::LakeWriter;
