//! What the translations of the dataflow notation's operators have in common.

use super::lab_planner::LabPlanner;
use crate::base::error::Span;
use crate::data::DataType;
use crate::expr::{Attribute, Expr};
use crate::flink::operators::{Accumulators, Stamp, StatelessOperator, StreamOperator};
use crate::flink::planner::{ColumnRole, OperatorInput, StatefulNode, Stream, hidden_column};
use crate::flink::time::Clock;
use crate::plan::dataflow::{DataflowOperator, WindowSummary};

/// The title of a vertex that begins with this operator.
pub(super) fn title_of(flow_box: &DataflowOperator) -> String {
    format!("{}: {}", flow_box.name, flow_box.title)
}

pub(super) fn key_of(flow_box: &DataflowOperator) -> Vec<Expr> {
    flow_box.key.iter().map(Attribute::expr).collect()
}

pub(super) fn stateful_node(
    name: &'static str,
    flow_box: &DataflowOperator,
    stamp: Stamp,
    logic: impl StreamOperator + 'static,
) -> StatefulNode {
    StatefulNode::new(name, title_of(flow_box), stamp, logic)
        .with_side_outputs(&flow_box.outputs[1..])
}

/// In SQL a row's event time is one of its columns. In a dataflow, as in Flink's DataStream API,
/// the row carries it on the side. This copies it into a new last column.
pub(super) fn add_time_column(
    planner: &mut LabPlanner<'_>,
    mut stream: Stream,
    column: Attribute,
    span: Span,
) -> Stream {
    planner
        .builder
        .chain(&stream, StatelessOperator::Timestamp(span));
    stream.layout.push(column.clone());
    stream.roles.push((column, ColumnRole::Time(Clock::Event)));
    stream
}

/// The whole rows of a stream, each placed by the event time that it carries.
pub(super) fn rows_by_event_time(
    planner: &mut LabPlanner<'_>,
    stream: &Stream,
    key: Vec<Expr>,
    span: Span,
) -> OperatorInput {
    let time = hidden_column("row_time", DataType::TimestampNtz(3));
    OperatorInput {
        stamp: vec![time.expr()],
        stream: add_time_column(planner, stream.clone(), time, span),
        ..OperatorInput::of_rows(stream, key)
    }
}

/// A summary that is not an aggregate has no calls, and so empty accumulators.
pub(super) fn accumulators_of(planner: &LabPlanner<'_>, summary: &WindowSummary) -> Accumulators {
    match summary {
        WindowSummary::Aggregate(calls) => planner.accumulators(calls.clone()),
        WindowSummary::Reduce { .. } | WindowSummary::Whole(_) => planner.accumulators(Vec::new()),
    }
}
