//! Keyed state.

mod key_groups;
mod keyed;
pub mod lsm;
pub mod maps;
mod owners;
pub mod size;

pub use key_groups::{Grouping, Hashing};
pub use keyed::{GroupState, KeyGroup, KeyedState, Purpose, Scope};
pub use lsm::{Entry, File, FileName, Item, Tree};
pub use maps::{MapId, Maps};
pub use owners::{Owners, Ownership};
