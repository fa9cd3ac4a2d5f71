//! Keeping drafts, so that no edit is lost to a reload, to the Back button or to a crash.
//!
//! ```text
//! entry of the history ──names──► DraftId ──► DraftStore ──► journal, at once
//!      (BrowserTab)                                     └──► database, a little later
//! ```
//!
//! The browser is reached only through two small traits, [`BrowserHistory`] and [`BrowserStorage`].
//! So a native test can reload, go Back and deny storage, with the browser of `fake_browser.rs`.
//!
//! Read `tab.rs` first, which ties drafts to the history, and then `store.rs`, which writes them.
//! `record.rs` and `history.rs` are the saved formats, and `labels.rs` decides which stored drafts
//! to offer and which to delete.

#[cfg(test)]
pub mod fake_browser;
mod history;
mod labels;
mod record;
mod store;
mod tab;

pub use history::BrowserHistory;
pub use labels::{DraftLabel, DraftLabels};
pub use record::{DraftId, DraftRecord, TextId};
pub use store::{BrowserStorage, DraftSafety};
pub use tab::{BrowserTab, OpenedEntry};
