//! Infers each column's type, and rewrites its cells in the spelling that both engines read.
//!
//! A column is tried as numbers, then as times, then as booleans, and is otherwise text. What makes
//! that hard is convention: `1.234` and `01/02/2024` mean different things in different countries.
//! So a column is read under every convention, and `readings.rs` weighs the results.
//!
//! Start with `infer.rs`, which decides and asks. `parser.rs` reads one column's cells, `typed.rs`
//! picks the exact type and spells the cells in it, and `why_text.rs` explains why a column that
//! looks like numbers or dates has stayed text.

mod infer;
mod parser;
mod readings;
mod typed;
mod why_text;

pub use infer::{UNIT_SUFFIX, infer};
pub use typed::TypedColumn;
