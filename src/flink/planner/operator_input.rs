//! Describes one input of a stateful operator.
//!
//! The senders compute everything that the operator needs from a row, in the layout that
//! `operators/input.rs` describes. So the key is ready for the exchange to hash, and the columns
//! that the operator does not need never cross the network.

use super::stream::Stream;
use crate::data::DataType;
use crate::expr::{Attribute, Expr};
use crate::flink::graph::Exchange;
use crate::flink::operators::{StateDistribution, StatelessOperator};
use crate::flink::time::Clock;
use crate::sim::Duration;

/// One input of a stateful operator, and what to compute from each of its rows.
pub struct OperatorInput {
    pub stream: Stream,
    pub key: Vec<Expr>,
    /// The row's event time, or the bounds of its window, as the operator's `Stamp` needs.
    pub stamp: Vec<Expr>,
    /// One for each of the stream's columns, or none if the operator keeps no rows.
    pub row: Vec<Expr>,
    pub operands: Vec<Expr>,
    /// What a `STATE_TTL` hint says in place of the job's own time to live.
    pub ttl: Option<Duration>,
    /// Whether a first phase emits the rows, already in the layout that the operator takes.
    pub is_prepared: bool,
}

impl OperatorInput {
    /// The input of an operator that needs whole rows.
    pub fn of_rows(stream: &Stream, key: Vec<Expr>) -> OperatorInput {
        OperatorInput {
            row: stream.materialized_columns(),
            ..OperatorInput::of_operands(stream, key, Vec::new())
        }
    }

    /// The input of an operator that keeps no rows, and needs only some values computed from each.
    pub fn of_operands(stream: &Stream, key: Vec<Expr>, operands: Vec<Expr>) -> OperatorInput {
        OperatorInput {
            stream: stream.clone(),
            key,
            stamp: Vec::new(),
            row: Vec::new(),
            operands,
            ttl: None,
            is_prepared: false,
        }
    }

    pub fn with_operands(self, operands: Vec<Expr>) -> OperatorInput {
        OperatorInput { operands, ..self }
    }

    /// Places each row in time. An operator of processing time reads its own clock instead.
    pub(super) fn with_time(self, clock: Clock, time: &Expr) -> OperatorInput {
        let stamp = match clock {
            Clock::Event => vec![time.clone()],
            Clock::Processing => Vec::new(),
        };
        OperatorInput { stamp, ..self }
    }

    /// For rows that bring their window with them, as its start and its end.
    pub(super) fn with_window(self, bounds: Vec<Expr>) -> OperatorInput {
        OperatorInput {
            stamp: bounds,
            ..self
        }
    }

    pub fn key_types(&self) -> Vec<DataType> {
        self.key.iter().map(|part| part.data_type).collect()
    }

    /// The projection that puts each row in the layout that the operator takes.
    pub fn preparation(&self) -> StatelessOperator {
        let materialized = |expr: &Expr| self.stream.materialize_time(expr);
        let mut exprs: Vec<Expr> = self.key.iter().map(materialized).collect();
        exprs.extend_from_slice(&self.stamp);
        exprs.extend_from_slice(&self.row);
        exprs.extend(self.operands.iter().map(materialized));
        self.stream.projection(exprs)
    }

    /// The columns that the operator gets whole.
    pub(super) fn row_layout(&self) -> Vec<Attribute> {
        self.stream.layout[..self.row.len()].to_vec()
    }
}

/// An input, with how its rows get to the operator's subtasks and where their state then lives.
pub struct RoutedInput {
    pub input: OperatorInput,
    pub exchange: Exchange,
    pub distribution: StateDistribution,
}

impl RoutedInput {
    /// An input of which every subtask gets every row.
    pub fn broadcast(input: OperatorInput) -> RoutedInput {
        RoutedInput {
            input,
            exchange: Exchange::Broadcast,
            distribution: StateDistribution::Broadcast,
        }
    }
}
