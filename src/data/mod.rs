//! How Weir holds data: SQL types, single values, columns, and the keys that order and group rows.
//!
//! Both engines compute on columns. A [`Batch`] is a few [`Column`]s of equal length, and a column
//! is a plain vector of numbers or one long string, so an operator decides what to do once for
//! each batch and then runs a tight loop. Where rows are handled one at a time, as in Flink's
//! state, a row is a vector of [`Value`]s.
//!
//! The real engines hold rows in binary formats of their own. Weir never stores those, but it must
//! know them, because they decide how large a shuffle is and which partition a key goes to.
//!
//! Read `column.rs` first, then `keys.rs`, on which the sort and the hash table are built.
//!
//! | Topic | Files |
//! |---|---|
//! | Types | `types`, `decimal`, `interval`, `datetime`, `length`, `binary` |
//! | Values and columns | `value`, `column`, `batch`, `row_kind` |
//! | Sorting and grouping | `keys`, `radix`, `key_index`, `words` |
//! | The real engines' sizes and hashes | `unsafe_row`, `binary_row`, `java_hash`, `murmur` |
//! | Where Spark and Flink differ | `dialect` |
//! | Values as text | `text`, `java_float`, `time_pattern`, `number_picture`, `json`, `charset` |

mod batch;
pub mod binary;
pub mod binary_row;
pub mod charset;
mod column;
pub mod datetime;
pub mod decimal;
mod dialect;
mod interval;
pub mod java_float;
pub mod java_hash;
pub mod json;
mod key_index;
mod keys;
mod length;
pub mod murmur;
pub mod number_picture;
pub mod radix;
mod row_kind;
mod text;
pub mod time_pattern;
mod types;
pub mod unsafe_row;
mod value;
pub mod words;

pub use batch::{Batch, BatchBuilder};
pub use column::{Column, NO_ROW, Values};
pub use dialect::Dialect;
pub use interval::{IntervalField, IntervalType};
pub use key_index::KeyIndex;
pub use keys::{Direction, Keys, OwnedKey, PackedKey, heads, sort_key_value};
pub use length::Length;
pub use row_kind::RowKind;
pub use types::{DataType, Field};
pub use value::{Cell, Row, Value};
