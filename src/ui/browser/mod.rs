//! What the page needs from the browser, apart from drawing.
//!
//! The page may run in a sandboxed frame, which denies storage, the clipboard and more. So a
//! refusal by the browser is an ordinary outcome here, and never a panic.
//!
//! Read `budget.rs` first, which is how the engine shares one thread with the page. `storage.rs`
//! keeps drafts, `rescue.rs` saves the user's work when the engine panics, `upload.rs` reads files,
//! and `dom.rs` has the small helpers.

pub mod budget;
pub mod dom;
pub mod rescue;
pub mod storage;
pub mod upload;
