//! The files that a scenario carries with it. The engine never reads a disk: a table's `path` names
//! these, so a run is the same wherever it is opened.

use std::collections::BTreeMap;

/// The text of each file, by its path.
pub type Files = BTreeMap<String, String>;
