//! How serde reads and writes the fields that several parts of a scenario share.

use std::collections::BTreeMap;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use serde_json::Value as Json;

/// A field at its default is not written, which keeps files and links short.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Reads settings as people write them: `2` for `"2"`, and a dotted key without its quotes, which
/// TOML takes for nested tables.
pub fn read_settings<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<String, String>, D::Error> {
    let mut unread: Vec<(String, Json)> =
        BTreeMap::deserialize(deserializer)?.into_iter().collect();
    let mut settings = BTreeMap::new();
    while let Some((key, value)) = unread.pop() {
        let text = match value {
            Json::String(text) => text,
            Json::Bool(_) | Json::Number(_) => value.to_string(),
            Json::Object(nested) => {
                for (rest, value) in nested {
                    unread.push((format!("{key}.{rest}"), value));
                }
                continue;
            }
            Json::Null | Json::Array(_) => {
                let message = format!("the setting `{key}` needs one value");
                return Err(D::Error::custom(message));
            }
        };
        settings.insert(key, text);
    }
    Ok(settings)
}
