//! The two dialogs that the top bar opens.
//!
//! `add_data/` brings data in: it makes a table of a file or of pasted text. `share.rs` takes the
//! scenario out, as a link or as a snippet to embed. Each dialog keeps its own form while it is
//! open, and sends a message only when the user has decided. Read `share.rs` first, which is the
//! simpler of the two.

pub mod add_data;
pub mod share;
