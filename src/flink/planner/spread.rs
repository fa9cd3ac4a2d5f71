//! Splits an aggregate in two, so that the rows of one key can be added up by several subtasks and
//! merged by one.

use super::Lowering;
use super::stateful::OperatorInput;
use super::stream::Stream;
use crate::data::DataType;
use crate::expr::aggregate::AggregateFunction;
use crate::flink::graph::{Exchange, Head, Parallelism};
use crate::flink::operators::{Accumulators, LocalAggregateBundle};
use crate::flink::time::WindowAssigner;
use crate::labs::load::{LoadEvent, Partitioner};

impl Lowering<'_> {
    /// Puts a first phase before the operator of `input`, if the partitioner asks for one and the
    /// calls can be merged.
    pub(super) fn spread(
        &mut self,
        input: OperatorInput,
        accumulators: &mut Accumulators,
        windowing: Option<WindowAssigner>,
    ) -> OperatorInput {
        let key_types: Vec<DataType> = input.key.iter().map(|key| key.data_type).collect();
        let needs_order = accumulators
            .calls
            .iter()
            .any(|call| matches!(call.function, AggregateFunction::End { .. }));
        let is_wanted = self
            .script
            .settings
            .get(&crate::base::settings::PARTITIONER)
            .is_some_and(Partitioner::spreads)
            && !key_types.is_empty();
        let Some(partials) = LocalAggregateBundle::new(accumulators, windowing, &key_types)
            .filter(|_| is_wanted && !needs_order)
        else {
            return input;
        };
        let (input, vertex) = (
            OperatorInput {
                row: Vec::new(),
                ..input
            },
            self.graph.add(
                "partial",
                "Partial results".into(),
                Head::Relay,
                Parallelism::Job,
            ),
        );
        self.chain(&input.stream, input.preparation());
        self.connect(&input.stream, vertex, 0, &Exchange::Spread(key_types));
        (
            self.graph.vertices[vertex.0].combiner,
            self.graph.vertices[vertex.0].hashing,
        ) = (Some(partials), self.hashing);
        self.graph.advice.push(LoadEvent::Spread);
        accumulators.takes_partials = true;
        OperatorInput {
            stream: Stream {
                from: vec![vertex.into()],
                ..input.stream
            },
            is_prepared: true,
            ..input
        }
    }
}
