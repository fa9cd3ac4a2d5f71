//! Aggregation: folding the rows of a key into *accumulators*, from which the results follow.
//!
//! Read `group.rs` first. It is the simplest stateful operator, and shows what a changelog is.
//! `accumulators.rs` has the accumulators, which windows and OVER use too. `bundle.rs` adds rows up
//! before the exchange, so that fewer have to cross it.

mod accumulators;
mod bundle;
mod group;

pub use accumulators::{Accumulators, SketchContents};
pub use bundle::LocalAggregateBundle;
pub use group::GroupAggregate;
