//! Experiments from the literature, which run on the Flink engine.

pub mod dstreams;
mod extension_types;
pub mod graphs;
pub mod iteration;
mod lab_operator;
pub mod lake;
pub mod load;
pub mod operator_event;
pub mod view;

pub use lab_operator::LabOperator;
pub use operator_event::LabOperatorEvent;
