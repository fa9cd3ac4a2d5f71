//! The files that a scenario carries with it.

use std::collections::BTreeMap;

/// The text of each file that a table's `path` can name.
pub type Files = BTreeMap<String, String>;
