//! What every other module needs: errors, limits, simulated time, units, time zones, settings and
//! the tokens of SQL.
//!
//! This is the lowest layer, and it imports nothing from the rest of the crate. Start with
//! [`error`], whose `Result` nearly every function returns.

pub mod error;
pub mod files;
pub mod invariant;
pub mod lexer;
pub mod limits;
pub mod settings;
pub mod small_map;
pub mod sorting;
pub mod time;
pub mod units;
pub mod zone;
