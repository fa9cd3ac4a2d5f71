//! Keyed state.

mod key_groups;
mod keyed;
pub mod lsm;
pub mod maps;
mod owners;
pub mod size;

pub use key_groups::{Hashing, KeyGroupAssignment};
pub use keyed::{GroupState, KeyGroup, KeyNamespace, KeyedState, Purpose};
pub use lsm::{FileName, LsmEntry, LsmItem, LsmTree, SstFile};
pub use maps::{MapId, Maps};
pub use owners::{Owners, Ownership};
