//! Adds a stateful operator, which starts a vertex of its own behind an edge for each of its
//! inputs.
//!
//! All rows of a key have to meet the same state, so the edges hash rows by that key. In Flink's
//! plans this is the `StreamExecExchange` below each stateful node. An operator without a key has a
//! single subtask.

use std::rc::Rc;

use super::extension::PlannerExtension;
use super::operator_input::{OperatorInput, RoutedInput};
use super::stream::Stream;
use super::stream_planner::StreamPlanner;
use crate::base::settings;
use crate::data::DataType;
use crate::expr::{Attribute, types_of};
use crate::flink::graph::{Exchange, Head, Parallelism};
use crate::flink::operators::{
    InputLayout, KeyedOperator, Stamp, StateDistribution, StreamOperator,
};
use crate::plan::TtlTarget;
use crate::sim::Duration;

/// A stateful operator, and what to call it.
pub struct StatefulNode {
    /// The stem of its vertex's name.
    name: &'static str,
    title: String,
    stamp: Stamp,
    logic: Box<dyn StreamOperator>,
    /// The column types of each side output.
    side_types: Vec<Vec<DataType>>,
}

impl StatefulNode {
    pub fn new(
        name: &'static str,
        title: impl Into<String>,
        stamp: Stamp,
        logic: impl StreamOperator + 'static,
    ) -> StatefulNode {
        StatefulNode {
            name,
            title: title.into(),
            stamp,
            logic: Box::new(logic),
            side_types: Vec::new(),
        }
    }

    pub fn with_side_outputs(mut self, layouts: &[Vec<Attribute>]) -> StatefulNode {
        self.side_types = layouts
            .iter()
            .map(|layout| types_of(layout).collect())
            .collect();
        self
    }
}

impl<E: PlannerExtension> StreamPlanner<'_, E> {
    /// Adds an operator behind hash edges. The result has the columns `output`, and the caller adds
    /// what else is known of it.
    pub fn add_keyed(
        &mut self,
        node: StatefulNode,
        inputs: Vec<OperatorInput>,
        output: &[Attribute],
    ) -> Stream {
        let key_types = inputs[0].key_types();
        let parallelism = if key_types.is_empty() {
            Parallelism::Fixed(1)
        } else {
            Parallelism::Job
        };
        let hashed = |input: OperatorInput| RoutedInput {
            input,
            exchange: Exchange::Hash(key_types.clone()),
            distribution: StateDistribution::Keyed,
        };
        self.add_stateful(
            node,
            inputs.into_iter().map(hashed).collect(),
            output,
            parallelism,
        )
    }

    /// As [`StreamPlanner::add_keyed`], for an operator whose inputs are not all hashed.
    pub fn add_stateful(
        &mut self,
        node: StatefulNode,
        inputs: Vec<RoutedInput>,
        output: &[Attribute],
        parallelism: Parallelism,
    ) -> Stream {
        let layout = InputLayout {
            key_types: inputs[0].input.key_types(),
            stamp: node.stamp,
            columns: inputs
                .iter()
                .map(|routed| routed.input.row_layout())
                .collect(),
            distributions: inputs.iter().map(|routed| routed.distribution).collect(),
            ttls: inputs
                .iter()
                .map(|routed| self.ttl_of(&routed.input))
                .collect(),
        };
        let mut output_types = vec![types_of(output).collect()];
        output_types.extend(node.side_types);
        let head = Head::Keyed(Rc::new(KeyedOperator::new(
            layout,
            output_types,
            node.logic,
        )));

        let vertex = self
            .builder
            .add_keyed_vertex(node.name, node.title, head, parallelism);
        let given_name = self.builder.next_given_name();
        self.builder.vertex_mut(vertex).given_name = given_name;
        for (
            port,
            RoutedInput {
                input, exchange, ..
            },
        ) in inputs.iter().enumerate()
        {
            if !input.is_prepared {
                self.builder.chain(&input.stream, input.preparation());
            }
            self.builder.connect(&input.stream, vertex, port, exchange);
        }
        Stream::new(vertex, output)
    }

    pub(super) fn hinted_ttl(&self, target: TtlTarget) -> Option<Duration> {
        let hint = self
            .script
            .ttl_hints
            .iter()
            .find(|(hinted, _)| *hinted == target);
        hint.map(|(_, ttl)| *ttl)
    }

    /// A time to live of zero means for ever, and in batch mode nothing expires.
    fn ttl_of(&self, input: &OperatorInput) -> Option<Duration> {
        if self.is_batch {
            return None;
        }
        let job_ttl = self.settings().get(&settings::STATE_TTL);
        input.ttl.unwrap_or(job_ttl).unless_zero()
    }
}
