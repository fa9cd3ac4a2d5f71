//! Keyed state: everything that a stateful operator remembers between rows.
//!
//! An operator keeps nothing in its own fields. It declares typed handles, such as a
//! [`ValueState`] for a running total, and the runtime hands it the [`KeyedState`] of its subtask.
//! Because the runtime owns all state, it can snapshot that state, restore it, and move it to
//! another subtask without knowing what any of it means.
//!
//! Every entry has the same four-part address, as it has in Flink's RocksDB backend:
//!
//! ```text
//!   key group ─► key ─► window (if any) ─► which handle, and the key within a map  =  value
//!   └────── Key ─────┘
//!   └─────────── KeyNamespace ─────────┘   └────────────── EntryKey ─────────────┘
//! ```
//!
//! A *key group* is a fixed share of all possible keys. A job has a fixed number of them, and each
//! subtask owns some. Snapshots are filed by key group and never by subtask, which is what lets a
//! job come back at another parallelism.
//!
//! | File | Holds |
//! |---|---|
//! | `handles.rs` | `ValueState`, `ListState`, `MapState`: what an operator's author uses. Read this first. |
//! | `keyed.rs` | `KeyedState`: one subtask's backend and timers together |
//! | `backend.rs` | The `StateBackend` trait, which `heap.rs` and `lsm/` implement |
//! | `timers.rs` | The timer service, which also expires state that has a time to live |
//! | `key_groups.rs`, `owners.rs` | Which key group a key is in, and which subtask owns that group |
//! | `size.rs` | What a snapshot is charged for |

mod backend;
mod codec;
mod entries;
mod handles;
mod heap;
mod key;
mod key_group_state;
mod key_groups;
mod keyed;
pub mod lsm;
mod owners;
pub mod size;
mod timers;

pub(crate) use codec::state_value;
pub use codec::{AsTimestamp, StateField, StateValue};
pub use entries::{EntryKey, StateEntries, StateId};
pub use handles::{ListState, MapState, MultiMapState, SortPosition, ValueState};
pub use key::{Key, KeyGroup, KeyNamespace};
pub use key_group_state::KeyGroupState;
pub use key_groups::{Hashing, KeyGroupAssignment};
pub use keyed::{KeyedState, KeyedStateSnapshot};
pub use lsm::{FileName, LsmEvent};
pub use owners::{Owners, Ownership};
pub use timers::{TimeDomain, Timer, TimerService};
