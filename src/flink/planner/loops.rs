//! Loops: a head that rows enter by, and a feedback edge that brings them back to it.

use super::Lowering;
use super::stream::Stream;
use crate::base::error::Result;
use crate::data::{DataType, Value};
use crate::expr::{Arithmetic, Expr, ExprOp};
use crate::flink::graph::{Exchange, Head, JobGraph, Loop, Parallelism};
use crate::flink::operators::StatelessOperator;
use crate::plan::dataflow::{BoxId, FlowBox, StageWork};
use crate::protocol::VertexId;

fn number(value: i64) -> Expr {
    Expr::literal(Value::Int(value), DataType::BigInt)
}

impl Lowering<'_> {
    pub(super) fn loop_head(
        &mut self,
        input: Stream,
        has_counter: bool,
        (id, of): (BoxId, &FlowBox),
    ) -> Stream {
        let head = self.graph.add(
            "loop",
            format!("{}: {}", of.name, of.title),
            Head::Loop,
            Parallelism::Job,
        );
        let exprs = input
            .columns()
            .iter()
            .map(|column| input.reading(column))
            .chain(has_counter.then(|| number(0)))
            .collect();
        self.chain(
            &input,
            StatelessOperator::Project {
                layout: input.layout.clone(),
                exprs,
            },
        );
        self.connect(&input, head, 0, &Exchange::Forward);
        self.open_loops.push((id, head));
        Stream {
            from: vec![head.into()],
            layout: of.outputs[0].clone(),
            ..Stream::default()
        }
    }

    pub(super) fn close_loops(&mut self) -> Result<()> {
        let mut closed = Vec::new();
        while let Some((id, head)) = self.open_loops.pop() {
            let (of, first_edge) = (&self.script.boxes[id.0], self.graph.edges.len());
            let back = self.stream(&of.inputs[1])?;
            self.require_inserts(&back, "A loop")
                .map_err(|error| error.at(of.span))?;
            let mut exprs = back.columns();
            if let Some(counter) = exprs
                .last_mut()
                .filter(|_| matches!(of.work, StageWork::Loop { has_counter: true }))
            {
                *counter = Expr::new(
                    ExprOp::Arithmetic(Arithmetic::Add),
                    vec![counter.clone(), number(1)],
                    DataType::BigInt,
                );
            }
            self.chain(
                &back,
                StatelessOperator::Project {
                    layout: back.layout.clone(),
                    exprs,
                },
            );
            self.connect(&back, head, 0, &Exchange::Forward);
            self.graph.edges[first_edge..]
                .iter_mut()
                .for_each(|edge| edge.is_feedback = edge.to == head);
            closed.push((head, of));
        }
        for (head, of) in closed {
            let members = self
                .members(head)
                .map_err(|message| self.refusal(message).at(of.inputs[1].span))?;
            self.graph.loops.push(Loop {
                head,
                members,
                span: of.span,
            });
        }
        Ok(())
    }

    /// The head ends its output once the loop is empty. That is sound only if no row can turn up in
    /// it after that.
    fn members(&self, head: VertexId) -> Result<Vec<VertexId>, String> {
        let graph: &JobGraph = &self.graph;
        let (mut members, mut next) = (vec![head], 0);
        while let Some(&vertex) = members.get(next) {
            for edge in graph
                .edges_to(vertex)
                .filter(|edge| edge.is_feedback >= (vertex == head))
            {
                members.extend((!members.contains(&edge.from)).then_some(edge.from));
            }
            next += 1;
        }
        for vertex in members.iter().map(|id| graph.vertex(*id)) {
            let problem = match &vertex.head {
                Head::Source(_) => "brings rows that did not enter by the loop's head",
                Head::Keyed(operator)
                    if operator.clock().is_some() || operator.logic().traits().waits_for_time =>
                {
                    "keeps rows back for a time, so the loop could not tell when it is empty"
                }
                _ => continue,
            };
            return Err(format!(
                "What comes back to a loop has to be made at once of what goes round it. `{}` \
                 {problem}.",
                vertex.title
            ));
        }
        Ok(members)
    }
}
