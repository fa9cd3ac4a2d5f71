//! A stateless operator joins the chain of the vertex before it, unless the settings give it one of
//! its own.

use std::rc::Rc;

use super::stream::{Stream, Tap};
use super::{Lowering, boxes, processing_times};
use crate::base::settings;
use crate::expr::{Attribute, Expr, Named, columns_of};
use crate::flink::graph::{
    ChainedOperator, EdgeId, Exchange, Head, JobEdge, JobVertex, Parallelism,
};
use crate::flink::operators::StatelessOperator;
use crate::protocol::VertexId;

impl Lowering<'_> {
    pub(super) fn chain(&mut self, stream: &Stream, step: StatelessOperator) {
        self.link(stream, step, None);
    }

    pub(super) fn link(&mut self, stream: &Stream, step: StatelessOperator, name: Option<Rc<str>>) {
        for &Tap { vertex, branch } in &stream.from {
            let chain = branch.map_or(&mut self.graph.vertices[vertex.0].chain, |branch| {
                &mut self.branches[branch].1
            });
            chain.push(ChainedOperator {
                step: step.clone(),
                name: name.clone(),
                station: None,
            });
        }
    }

    pub(super) fn connect(
        &mut self,
        stream: &Stream,
        to: VertexId,
        port: usize,
        exchange: &Exchange,
    ) {
        for &Tap {
            vertex: from,
            branch,
        } in &stream.from
        {
            let (side, chain) = branch
                .map(|branch| std::mem::take(&mut self.branches[branch]))
                .unwrap_or_default();
            self.graph.vertices[from.0]
                .branches
                .extend(branch.map(|_| EdgeId(self.graph.edges.len())));
            let (exchange, has_updates) = (exchange.clone(), stream.updated_by.is_some());
            self.graph.edges.push(JobEdge {
                from,
                to,
                port,
                exchange,
                side,
                chain,
                is_feedback: false,
                has_updates,
            });
        }
    }

    pub(super) fn then(&mut self, stream: Stream, step: StatelessOperator) -> Stream {
        let name = self.next_name(step.kind());
        self.add_stateless(stream, step, name)
    }

    /// It needs a vertex of its own with chaining off, with subtasks or a slot of its own, and
    /// after a source of its own width or the head of a loop.
    pub(super) fn add_stateless(
        &mut self,
        mut stream: Stream,
        step: StatelessOperator,
        name: Rc<str>,
    ) -> Stream {
        let (is_chaining, is_placed) = (
            self.script.settings.get(&settings::CHAINING),
            self.is_placed(&name),
        );
        let stands_apart = |tap: &Tap| match self.graph.vertex(tap.vertex) {
            JobVertex {
                head: Head::Source(_),
                width: Parallelism::Fixed(_),
                ..
            }
            | JobVertex {
                head: Head::Loop, ..
            } => true,
            // The stateless operators of a query are one, as in Flink.
            JobVertex {
                head: Head::Relay,
                chain,
                ..
            } if self.pipeline.is_none() || chain.iter().all(|it| it.name.is_none()) => is_placed,
            _ => is_placed || !is_chaining,
        };
        if stream.from.iter().any(stands_apart) && !self.dissolves(&name, &stream) {
            let is_free = is_placed && stream.updated_by.is_none();
            let (width, exchange) = if is_free {
                (Parallelism::Job, Exchange::Forward)
            } else {
                self.onward(&stream)
            };
            let own = if self.pipeline.is_some() {
                &name
            } else {
                "calc"
            };
            let relay = self
                .graph
                .add(own, boxes::UNTITLED.into(), Head::Relay, width);
            self.connect(&stream, relay, 0, &exchange);
            stream.from = vec![relay.into()];
        }
        self.link(&stream, step, Some(name));
        stream
    }

    /// The width of an operator that needs no key, and how rows get to it. Dealt out in turn, a row
    /// and its retraction could overtake each other.
    pub(super) fn onward(&self, stream: &Stream) -> (Parallelism, Exchange) {
        let senders = || stream.from.iter().map(|tap| self.graph.vertex(tap.vertex));
        if senders().all(|sender| {
            sender.width != Parallelism::Job && !matches!(sender.head, Head::Source(_))
        }) {
            (Parallelism::Fixed(1), Exchange::Forward)
        } else if stream.updated_by.is_none()
            || senders().all(|sender| sender.width == Parallelism::Job)
        {
            (Parallelism::Job, Exchange::Forward)
        } else {
            (Parallelism::Fixed(1), Exchange::Hash(Vec::new()))
        }
    }

    pub(super) fn project(&mut self, input: Stream, items: &[Named]) -> Stream {
        let computed = |item: &Named| {
            if item.expr.as_column().is_some() {
                item.expr.clone()
            } else {
                input.reading(&item.expr)
            }
        };
        let step = StatelessOperator::Project {
            layout: input.layout.clone(),
            exprs: items.iter().map(computed).collect(),
        };
        let copied: Vec<Option<&Attribute>> =
            items.iter().map(|item| item.expr.as_column()).collect();
        let input = if copied.contains(&None) {
            self.then(input, step)
        } else {
            // Picking columns is an operator only if it is drawn as a box, and needs a task only if
            // it is told to.
            match self.pipeline.is_some().then(|| self.next_name("")) {
                Some(name)
                    if self.is_placed(&name) || !self.script.settings.get(&settings::CHAINING) =>
                {
                    self.add_stateless(input, step, name)
                }
                name => {
                    self.link(&input, step, name);
                    input
                }
            }
        };
        let mut stream = input.renamed(&columns_of(items), &copied);
        stream.roles.extend(processing_times(items));
        stream
    }

    pub(super) fn filter(&mut self, input: Stream, condition: &Expr) -> Stream {
        let step = input.filtering(condition);
        self.then(input, step).filtered(condition)
    }

    pub(super) fn expand(
        &mut self,
        input: Stream,
        copies: &[Vec<Expr>],
        output: &[Attribute],
    ) -> Stream {
        let in_all = |at: usize| {
            copies[0][at]
                .as_column()
                .filter(|_| copies.iter().all(|copy| copy[at] == copies[0][at]))
        };
        let copied: Vec<Option<&Attribute>> = (0..output.len()).map(in_all).collect();
        let step = StatelessOperator::Expand {
            layout: input.layout.clone(),
            copies: copies.to_vec(),
        };
        Stream {
            unique_key: None,
            ..self.then(input, step).renamed(output, &copied)
        }
    }
}
