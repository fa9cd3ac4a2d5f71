//! A stateful operator starts a vertex of its own, behind an edge for each of its inputs.

use std::rc::Rc;

use super::Lowering;
use super::stream::Stream;
use crate::base::settings;
use crate::data::DataType;
use crate::expr::{Attribute, Expr, types_of};
use crate::flink::graph::{Exchange, Head, Parallelism};
use crate::flink::operators::{
    InputLayout, KeyedOperator, Stamp, StateDistribution, StatelessOperator, StreamOperator,
};
use crate::flink::time::Clock;
use crate::labs::LabOperator;
use crate::plan::TtlTarget;
use crate::sim::Duration;

/// One input of a stateful operator, and what to compute from each of its rows.
#[derive(Default)]
pub(super) struct OperatorInput {
    pub stream: Stream,
    pub key: Vec<Expr>,
    pub stamp: Vec<Expr>,
    /// One for each of the stream's columns, or none if the operator keeps no rows.
    pub row: Vec<Expr>,
    pub operands: Vec<Expr>,
    /// In place of the job's own time to live.
    pub ttl: Option<Duration>,
    /// Whether a first phase gives its rows, in the form that the operator takes.
    pub is_prepared: bool,
}

impl OperatorInput {
    pub(super) fn of_rows(stream: &Stream, key: Vec<Expr>) -> OperatorInput {
        let row = stream
            .columns()
            .iter()
            .map(|column| stream.reading(column))
            .collect();
        OperatorInput {
            stream: stream.clone(),
            key,
            row,
            ..OperatorInput::default()
        }
    }

    /// Placed in time by `time`, which an operator that goes by its own clock does not need.
    pub(super) fn at(self, clock: Clock, time: &Expr) -> OperatorInput {
        OperatorInput {
            stamp: if clock == Clock::Event {
                vec![time.clone()]
            } else {
                Vec::new()
            },
            ..self
        }
    }

    /// The step that gives each row the form in which its operator takes it.
    pub(super) fn preparation(&self) -> StatelessOperator {
        let read = |exprs: &[Expr]| {
            exprs
                .iter()
                .map(|expr| self.stream.reading(expr))
                .collect::<Vec<_>>()
        };
        let exprs = [
            read(&self.key),
            self.stamp.clone(),
            self.row.clone(),
            read(&self.operands),
        ]
        .concat();
        StatelessOperator::Project {
            layout: self.stream.layout.clone(),
            exprs,
        }
    }

    pub(super) fn with_operands(self, operands: Vec<Expr>) -> OperatorInput {
        OperatorInput { operands, ..self }
    }
}

/// A stateful operator, and what to call it.
pub(super) struct Stateful {
    pub name: &'static str,
    pub title: String,
    pub stamp: Stamp,
    pub logic: Box<dyn StreamOperator>,
    /// For each input. Empty if all go by key.
    pub homes: Vec<StateDistribution>,
    pub side_types: Vec<Vec<DataType>>,
    pub lab: Option<LabOperator>,
}

impl Stateful {
    pub(super) fn new(
        name: &'static str,
        title: impl Into<String>,
        stamp: Stamp,
        logic: impl StreamOperator + 'static,
    ) -> Stateful {
        Stateful {
            name,
            title: title.into(),
            stamp,
            logic: Box::new(logic),
            homes: Vec::new(),
            side_types: Vec::new(),
            lab: None,
        }
    }

    pub(super) fn known_to_labs(self, lab: LabOperator) -> Stateful {
        Stateful {
            lab: Some(lab),
            ..self
        }
    }
}

impl Lowering<'_> {
    pub(super) fn hinted_ttl(&self, target: TtlTarget) -> Option<Duration> {
        self.script
            .ttl_hints
            .iter()
            .find(|(known, _)| *known == target)
            .map(|(_, ttl)| *ttl)
    }

    pub(super) fn ttl_of(&self, input: &OperatorInput) -> Option<Duration> {
        let ttl = input
            .ttl
            .unwrap_or(self.script.settings.get(&settings::STATE_TTL));
        ttl.unless_zero().filter(|_| !self.is_batch)
    }

    /// Adds a vertex behind hash edges. Its rows have the columns `output`, and only insert unless
    /// the caller says more.
    pub(super) fn keyed(
        &mut self,
        operator: Stateful,
        inputs: Vec<OperatorInput>,
        output: &[Attribute],
    ) -> Stream {
        let key_types: Vec<DataType> = inputs[0].key.iter().map(|expr| expr.data_type).collect();
        let width = if key_types.is_empty() {
            Parallelism::Fixed(1)
        } else {
            Parallelism::Job
        };
        let exchanges = vec![Exchange::Hash(key_types); inputs.len()];
        self.stateful(
            operator,
            inputs.into_iter().zip(exchanges).collect(),
            output,
            width,
        )
    }

    pub(super) fn stateful(
        &mut self,
        operator: Stateful,
        inputs: Vec<(OperatorInput, Exchange)>,
        output: &[Attribute],
        width: Parallelism,
    ) -> Stream {
        let Stateful {
            name,
            title,
            stamp,
            logic,
            mut homes,
            side_types,
            lab,
        } = operator;
        homes.resize(inputs.len(), StateDistribution::Keyed);
        let layout = InputLayout {
            key_types: inputs[0].0.key.iter().map(|expr| expr.data_type).collect(),
            stamp,
            columns: inputs
                .iter()
                .map(|(input, _)| input.stream.layout[..input.row.len()].to_vec())
                .collect(),

            ttls: inputs.iter().map(|(input, _)| self.ttl_of(input)).collect(),
            distributions: homes,
        };
        let output_types = [vec![types_of(output).collect()], side_types].concat();
        let operator = KeyedOperator::new(layout, output_types, logic);
        let vertex = self
            .graph
            .add(name, title, Head::Keyed(Rc::new(operator)), width);
        if let Some(lab) = lab {
            self.graph.lab_operators.insert(vertex, lab);
        }
        self.graph.vertices[vertex.0].hashing = self.hashing;
        self.graph.vertices[vertex.0].box_name =
            self.pipeline.is_some().then(|| self.next_name(""));
        for (port, (input, exchange)) in inputs.into_iter().enumerate() {
            if !input.is_prepared {
                self.chain(&input.stream, input.preparation());
            }
            self.connect(&input.stream, vertex, port, &exchange);
        }
        Stream {
            from: vec![vertex.into()],
            layout: output.to_vec(),
            ..Stream::default()
        }
    }
}
