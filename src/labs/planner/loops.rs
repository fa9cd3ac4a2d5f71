//! Loops: a head that rows enter by, and a feedback edge that brings them back to it.
//!
//! The feedback is made from the head's own output, so a loop is planned in two steps. The head is
//! added when it is first read, and the feedback once the rest of the job is there.

use super::flow_box::title_of;
use super::lab_plan::Loop;
use super::lab_planner::{LabPlanner, UnclosedLoop};
use crate::base::error::Result;
use crate::data::{DataType, Value};
use crate::expr::{Arithmetic, Expr, ExprOp};
use crate::flink::graph::{Exchange, Head, JobGraph, JobVertex, Parallelism};
use crate::flink::planner::Stream;
use crate::plan::dataflow::{DataflowOperator, DataflowOperatorId, OperatorWork};
use crate::protocol::VertexId;

pub(super) fn add_loop_head(
    planner: &mut LabPlanner<'_>,
    id: DataflowOperatorId,
    input: &Stream,
) -> Stream {
    let flow_box = &planner.script.dataflow_operators[id.0];
    let builder = &mut planner.builder;
    let head = builder.add_vertex("loop", title_of(flow_box), Head::Loop, Parallelism::Job);
    let mut columns = input.materialized_columns();
    if has_counter(flow_box) {
        columns.push(count(0));
    }
    builder.chain(input, input.projection(columns));
    builder.connect(input, head, 0, &Exchange::Forward);
    planner
        .extension
        .unclosed_loops
        .push(UnclosedLoop { id, head });
    Stream::new(head, &flow_box.outputs[0])
}

pub(super) fn close_loops(planner: &mut LabPlanner<'_>) -> Result<()> {
    // The feedback of one loop can open another.
    let mut closed = Vec::new();
    while let Some(UnclosedLoop { id, head }) = planner.extension.unclosed_loops.pop() {
        let flow_box = &planner.script.dataflow_operators[id.0];
        add_feedback(planner, flow_box, head)?;
        closed.push((head, flow_box));
    }

    for (head, flow_box) in closed {
        let graph = planner.builder.graph();
        let members = members_of(graph, head);
        for member in members.iter().map(|id| graph.vertex(*id)) {
            if let Some(problem) = problem_in_loop(member) {
                let message = format!(
                    "What comes back to a loop has to be made at once of what goes round it. `{}` \
                     {problem}.",
                    member.title
                );
                return Err(planner.refusal(message).at(flow_box.inputs[1].span));
            }
        }
        planner.extension.lab_plan.loops.push(Loop {
            head,
            members,
            span: flow_box.span,
        });
    }
    Ok(())
}

fn add_feedback<'a>(
    planner: &mut LabPlanner<'a>,
    flow_box: &'a DataflowOperator,
    head: VertexId,
) -> Result<()> {
    let feedback = planner.translate(&flow_box.inputs[1])?;
    planner
        .require_inserts(&feedback, "A loop")
        .map_err(|error| error.at(flow_box.span))?;
    let mut columns = feedback.columns();
    if has_counter(flow_box)
        && let Some(counter) = columns.last_mut()
    {
        let terms = vec![counter.clone(), count(1)];
        *counter = Expr::new(ExprOp::Arithmetic(Arithmetic::Add), terms, DataType::BigInt);
    }

    let builder = &mut planner.builder;
    builder.chain(&feedback, feedback.projection(columns));
    let earlier_edges = builder.graph().edges.len();
    builder.connect(&feedback, head, 0, &Exchange::Forward);
    for edge in builder.graph().edge_ids().skip(earlier_edges) {
        builder.edge_mut(edge).is_feedback = true;
    }
    Ok(())
}

/// Whether a row's last column counts the times that it has gone round.
fn has_counter(flow_box: &DataflowOperator) -> bool {
    matches!(flow_box.work, OperatorWork::Loop { has_counter: true })
}

fn count(value: i64) -> Expr {
    Expr::literal(Value::Int(value), DataType::BigInt)
}

/// The head, and every vertex from which rows come back to it, by a search against the flow.
fn members_of(graph: &JobGraph, head: VertexId) -> Vec<VertexId> {
    let mut members = vec![head];
    let mut next = 0;
    while let Some(&vertex) = members.get(next) {
        for edge in graph.edges_to(vertex) {
            let is_entrance = vertex == head && !edge.is_feedback;
            if !is_entrance && !members.contains(&edge.from) {
                members.push(edge.from);
            }
        }
        next += 1;
    }
    members
}

/// The head ends its output once the loop is empty. That is sound only if no row can turn up in the
/// loop later.
fn problem_in_loop(member: &JobVertex) -> Option<&'static str> {
    match &member.head {
        Head::Source(_) => Some("brings rows that did not enter by the loop's head"),
        Head::Keyed(operator)
            if operator.clock().is_some() || operator.logic().traits().waits_for_time =>
        {
            Some("keeps rows back for a time, so the loop could not tell when it is empty")
        }
        _ => None,
    }
}
