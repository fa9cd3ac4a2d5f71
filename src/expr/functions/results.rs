//! Strings as a kernel's result.
//!
//! Strings are limited in length, so that one call such as `repeat(s, 2000000000)` cannot exhaust
//! the browser's memory. A result that is no longer than an argument needs no check, and uses
//! [`text`]. One that can be a few times longer uses [`checked_text`]. A kernel that can multiply
//! its input's length without bound checks the limit itself, before it builds the string.

use crate::base::error::Result;
use crate::base::limits;
use crate::data::Value;

pub fn text(text: &str) -> Result<Value> {
    Ok(Value::Text(text.into()))
}

pub fn text_or_null(found: Option<&str>) -> Result<Value> {
    found.map_or(Ok(Value::Null), text)
}

/// A string that may have outgrown the arguments that it was made of.
pub fn checked_text(grown: &str) -> Result<Value> {
    limits::STRING_BYTES.check(grown.len() as u64)?;
    text(grown)
}
