//! Windows: aggregates that can be finished, because the watermark says when a group is complete.
//!
//! As in Flink there are two operators, a fast one and a general one.
//!
//! [`SlicingWindowOperator`] (`slicing.rs`, read this first) serves tumbling, hopping and
//! cumulating windows that fire once. It adds each row to one slice of time, however many windows
//! hold the row.
//!
//! [`WindowOperator`] (`general.rs`) serves all others. It keeps each window apart, and is put
//! together from parts that answer the questions of *The Dataflow Model* (Akidau and others, 2015):
//!
//! | Question | Part | File |
//! |---|---|---|
//! | *Where* in event time does a row belong? | [`WindowAssignment`] | `assignment.rs` |
//! | *What* is computed from a window's rows? | [`WindowedFunction`] | `function.rs` |
//! | *When* does a window emit a result? | `WindowTrigger`, and the allowed lateness | `trigger.rs` |
//! | *How* does a result relate to the earlier ones? | [`WindowOutput`] | `output.rs` |

mod assignment;
mod function;
mod general;
mod output;
mod slicing;
mod trigger;

pub use assignment::{MergeWrite, WindowAssignment, WindowOrder};
pub use function::{CountEvictor, SessionRows, WindowedFunction, windowed_function};
pub use general::{LateRows, WindowOperator};
pub use output::WindowOutput;
pub use slicing::{SlicingInput, SlicingWindowOperator};
pub use trigger::{CadenceTrigger, EventTimeTrigger};
