//! Takes a line of JSON apart, one level deep. The values stay text until their column's type is
//! known, so that a long number loses no digit on its way into a DECIMAL.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

/// The members of an object, with each value as it is written.
pub type JsonObject<'t> = BTreeMap<String, &'t RawValue>;

/// Parses one object, or an array of objects. Both engines read such an array as several rows.
pub fn parse_objects(record: &str) -> serde_json::Result<Vec<JsonObject<'_>>> {
    if record.trim_start().starts_with('[') {
        serde_json::from_str(record)
    } else {
        Ok(vec![serde_json::from_str(record)?])
    }
}

/// The content of `json` without its quotes and escapes, if it is a string.
pub fn as_string(json: &str) -> Option<String> {
    serde_json::from_str(json).ok()
}

/// Whether a number is written with a fraction or an exponent, and so not as an integer.
pub fn is_floating(number: &str) -> bool {
    number.contains(['.', 'e', 'E'])
}
