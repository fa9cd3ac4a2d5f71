//! Types, values and columns; their text forms; and the byte layouts by which Spark and Flink hash
//! and size rows.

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
pub use keys::{Direction, Key, Keys, OwnedKey, heads, sort_value};
pub use length::Length;
pub use row_kind::RowKind;
pub use types::{DataType, Field};
pub use value::{Cell, Row, Value};
