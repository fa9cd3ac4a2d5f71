//! Operators that compute nothing new, and only repair a changelog.
//!
//! `normalize.rs` stands behind a source whose changes can come twice. `materialize.rs` stands
//! before a sink whose key is not the query's.

mod materialize;
mod normalize;

pub use materialize::{MaterializerInput, SinkUpsertMaterializer};
pub use normalize::ChangelogNormalize;
