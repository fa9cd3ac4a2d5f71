//! Splits an aggregate in two, so that a hot key need not overload one subtask.
//!
//! ```text
//! senders ──spread──► partial results ──hash──► aggregate
//! ```
//!
//! The partitioner may send the rows of one key to several subtasks of the first phase. Each adds
//! up its share, and the aggregate merges those sums. Flink's own local aggregate runs in the
//! senders instead.

use crate::expr::aggregate::{AggregateCall, AggregateFunction};
use crate::flink::graph::{Exchange, Head, Parallelism};
use crate::flink::operators::{Accumulators, LocalAggregateBundle};
use crate::flink::planner::{GraphBuilder, OperatorInput};
use crate::flink::time::WindowAssigner;

/// `None` if the aggregate has no key to spread, or its results cannot be merged from parts.
pub(super) fn first_phase(
    input: &OperatorInput,
    accumulators: &Accumulators,
    windows: Option<WindowAssigner>,
) -> Option<LocalAggregateBundle> {
    let needs_order =
        |call: &AggregateCall| matches!(call.function, AggregateFunction::FirstOrLast { .. });
    if input.key.is_empty() || accumulators.calls.iter().any(needs_order) {
        return None;
    }
    LocalAggregateBundle::new(accumulators, windows, &input.key_types())
}

/// Sends `input` through a new vertex that runs `bundle`.
pub(super) fn add_first_phase(
    builder: &mut GraphBuilder,
    input: &mut OperatorInput,
    bundle: LocalAggregateBundle,
) {
    let vertex = builder.add_keyed_vertex(
        "partial",
        "Partial results".into(),
        Head::Relay,
        Parallelism::Job,
    );
    builder.vertex_mut(vertex).local_aggregate = Some(bundle);

    // A partial result stands for many rows, so it has none of their own columns.
    input.row.clear();
    builder.chain(&input.stream, input.preparation());
    builder.connect(
        &input.stream,
        vertex,
        0,
        &Exchange::Custom(input.key_types()),
    );
    input.stream = input.stream.clone().emitted_by(vertex);
    input.is_prepared = true;
}
