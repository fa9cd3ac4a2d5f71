//! A summary of a graph whose edges are a stream's rows.
//!
//! Without a key, one task sees every edge. With a key, each of its values is a partition of the
//! graph that has its own summary, and one more task merges those summaries.

use super::flow_box::{key_of, title_of};
use super::lab_planner::LabPlanner;
use crate::expr::Attribute;
use crate::flink::operators::Stamp;
use crate::flink::planner::{ChangelogKind, OperatorInput, StatefulNode, Stream};
use crate::labs::LabOperator;
use crate::labs::graphs::GraphSummaryOperator;
use crate::plan::dataflow::{DataflowOperator, GraphAlgorithm, GraphSummary};

pub(super) fn add_graph_summary(
    planner: &mut LabPlanner<'_>,
    flow_box: &DataflowOperator,
    input: Stream,
    summary: &GraphSummary,
) -> Stream {
    let output = &flow_box.outputs[0];
    let mut edges = OperatorInput::of_operands(&input, key_of(flow_box), summary.ends.to_vec());
    let mut operator = GraphSummaryOperator {
        algorithm: summary.algorithm,
        is_partition: false,
        period_ms: summary.period_ms,
    };
    if !flow_box.key.is_empty() {
        let of_partition = GraphSummaryOperator {
            is_partition: true,
            ..operator
        };
        let title = format!("{} of each partition", flow_box.title);
        let summaries = add_operator(planner, "partition", title, of_partition, edges, output);
        edges = OperatorInput::of_operands(&summaries, Vec::new(), summaries.columns());
        // With a stretch of 1, the merge leaves out only an edge that it has already.
        if let GraphAlgorithm::Spanner {
            stretch,
            filters_again: false,
        } = &mut operator.algorithm
        {
            *stretch = 1;
        }
    }

    let stream = add_operator(
        planner,
        "graph",
        title_of(flow_box),
        operator,
        edges,
        output,
    );
    match summary.algorithm {
        // A spanner only gains edges.
        GraphAlgorithm::Spanner { .. } => stream,
        // A vertex's component changes when an edge joins it to another.
        GraphAlgorithm::UnionFind | GraphAlgorithm::Iteration => Stream {
            changelog: ChangelogKind::Updating("COMPONENTS"),
            unique_key: Some(output[..1].to_vec()),
            pairs_updates: true,
            ..stream
        },
    }
}

fn add_operator(
    planner: &mut LabPlanner<'_>,
    name: &'static str,
    title: String,
    operator: GraphSummaryOperator,
    edges: OperatorInput,
    output: &[Attribute],
) -> Stream {
    let node = StatefulNode::new(name, title, Stamp::None, operator);
    let stream = planner.add_keyed(node, vec![edges], output);
    planner
        .extension
        .register(stream.vertex(), LabOperator::GraphSummary(operator));
    stream
}
