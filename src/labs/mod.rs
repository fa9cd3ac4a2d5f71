//! Experiments from the literature, which run on the Flink engine.

pub mod dstreams;
pub mod graphs;
pub mod iteration;
pub mod lake;
pub mod load;
pub mod view;
