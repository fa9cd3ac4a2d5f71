//! The five operations on an accumulator: `initial`, `add`, `merge`, `retract` and `result`.
//!
//! An accumulator is a slice of values, laid out as the call's `state_types` say. The caller owns
//! it, and may keep it in a hash table, in keyed state or in a shuffled row. Each operation hands
//! the slice to the file with the function's algorithm.
//!
//! The simplest family is handled here. MIN, MAX, FIRST, LAST, `min_by` and `max_by` hold one
//! *candidate*, and replace it when they are offered a better one. For them `add` and `merge` are
//! the same step, since another accumulator is just another candidate.
//!
//! Functions that [collect](AggregateCall::collects) their rows do not fit in a few values. Their
//! state lives in a [`GroupsAccumulator`](super::GroupsAccumulator).

use std::cmp::Ordering;

use super::call::AggregateCall;
use super::cells::{Cells, overwrite};
use super::function::AggregateFunction;
use super::user::UserAggregateFunction;
use super::{approx_distinct, moments, totals};
use crate::base::error::Result;
use crate::data::{Cell, Dialect, Value};
use crate::expr::operand::Operand;

impl AggregateCall {
    /// The accumulator of a group that has no rows yet.
    pub fn initial(&self) -> Vec<Value> {
        use AggregateFunction::{
            ApproxCountDistinct, Avg, CentralMoment, Count, Covariance, FirstOrLast, Sketch, Sum,
        };
        let initial_value = |position: usize| match (&self.function, position) {
            (CentralMoment(_) | Covariance(_), _) => Value::Float(0.0),
            (Count | ApproxCountDistinct | Sketch(_), _) => Value::Int(0),
            // The second value of an average is its count, that of a sum says "is empty", and that
            // of FIRST or LAST says "is set".
            (Avg, 1) => Value::Int(0),
            (Sum, 1) => Value::Bool(true),
            (FirstOrLast { .. }, 1) => Value::Bool(false),
            _ => Value::Null,
        };
        (0..self.state_types.len()).map(initial_value).collect()
    }

    /// Folds one row's arguments into `state`.
    #[inline]
    pub fn add<'a>(
        &self,
        dialect: Dialect,
        state: &mut [Value],
        row: impl Cells<'a>,
    ) -> Result<()> {
        let positions = 0..self.arguments.len();
        match &self.function {
            // These two can hold a NULL as their value.
            AggregateFunction::FirstOrLast { skips_nulls, .. }
                if !(*skips_nulls && row(0).is_null()) =>
            {
                let value_and_is_set = [row(0), Cell::Bool(true)];
                self.offer(state, |position| value_and_is_set[position]);
            }
            AggregateFunction::ValueAtExtreme(_) => self.offer(state, row),

            // Every other function ignores a row in which an argument is NULL.
            _ if positions.clone().any(|position| row(position).is_null()) => {}

            AggregateFunction::Count | AggregateFunction::Sum | AggregateFunction::Avg => {
                let value = Operand::new(row(0), self.arguments[0].data_type);
                totals::add(self, dialect, state, value, 1)?;
            }
            AggregateFunction::CentralMoment(_) if dialect.is_spark() => {
                moments::add(state, row(0).float())
            }
            AggregateFunction::CentralMoment(_) => {
                moments::add_weighted(state, row(0).float(), 1.0)
            }
            AggregateFunction::Covariance(_) => {
                moments::add_pair(state, row(0).float(), row(1).float())
            }
            AggregateFunction::ApproxCountDistinct => {
                approx_distinct::add(state, row(0).int() as u64)
            }
            AggregateFunction::Sketch(sketch) => sketch.add(state, row(0).text()),
            AggregateFunction::User(UserAggregateFunction(user)) => {
                let arguments = positions.map(|position| row(position).to_value()).collect();
                state[0] = user.add(&state[0], arguments)?;
            }
            _ => self.offer(state, row),
        }
        Ok(())
    }

    /// Folds another accumulator of the same call into `state`.
    pub fn merge<'a>(
        &self,
        dialect: Dialect,
        state: &mut [Value],
        other: impl Cells<'a>,
    ) -> Result<()> {
        match &self.function {
            AggregateFunction::Count | AggregateFunction::Sum | AggregateFunction::Avg => {
                totals::merge(self, dialect, state, other)?;
            }
            AggregateFunction::CentralMoment(_) => moments::merge(state, other),
            AggregateFunction::Covariance(_) => moments::merge_pairs(state, other),
            AggregateFunction::ApproxCountDistinct => approx_distinct::merge(state, other),
            AggregateFunction::Sketch(sketch) => sketch.merge(state, other),
            AggregateFunction::User(UserAggregateFunction(user)) => {
                state[0] = user.merge(&state[0], &other(0).to_value())?;
            }
            _ => self.offer(state, other),
        }
        Ok(())
    }

    /// Undoes the `add` of `value`. Only a count, a sum, an average and a variance can do this: a
    /// MIN, for example, has forgotten the runner-up that it would need.
    pub fn retract(&self, dialect: Dialect, state: &mut [Value], value: Cell<'_>) -> Result<()> {
        if let AggregateFunction::CentralMoment(_) = self.function {
            moments::add_weighted(state, value.float(), -1.0);
            return Ok(());
        }
        let value = Operand::new(value, self.arguments[0].data_type);
        totals::add(self, dialect, state, value, -1)
    }

    /// The function's answer for the rows that `state` has seen.
    pub fn result(&self, dialect: Dialect, state: &[Value]) -> Result<Value> {
        Ok(match &self.function {
            AggregateFunction::Avg => totals::average(self, dialect, state)?,
            AggregateFunction::CentralMoment(statistic) => statistic.result(state),
            AggregateFunction::Covariance(statistic) => statistic.result(state),
            AggregateFunction::ApproxCountDistinct => Value::Int(approx_distinct::estimate(state)),
            AggregateFunction::Sketch(sketch) => Value::Text(sketch.to_text(state).into()),
            AggregateFunction::User(UserAggregateFunction(user)) => user.result(&state[0])?,
            _ => state[0].clone(),
        })
    }

    /// Replaces the candidate in `state` if the `offered` one is better.
    fn offer<'a>(&self, state: &mut [Value], offered: impl Cells<'a>) {
        let compares_as = |position: usize, wanted: Ordering| {
            let held = &state[position];
            let offered = offered(position);
            !offered.is_null() && (held.is_null() || offered.compare(held.cell()) == wanted)
        };
        let is_better = match &self.function {
            AggregateFunction::Min => compares_as(0, Ordering::Less),
            AggregateFunction::Max => compares_as(0, Ordering::Greater),
            // On a tie the later row wins, as in Spark.
            AggregateFunction::ValueAtExtreme(wanted) => {
                compares_as(1, *wanted) || compares_as(1, Ordering::Equal)
            }
            AggregateFunction::FirstOrLast { last, .. } => {
                let is_set = state[1].cell().is_true();
                offered(1).is_true() && (*last || !is_set)
            }
            // A bitwise aggregate takes its first value as a candidate, and combines the rest.
            AggregateFunction::Bitwise(operator)
                if let (&Value::Int(held), Cell::Int(bits)) = (&state[0], offered(0)) =>
            {
                state[0] = Value::Int(operator.apply(held, bits));
                return;
            }
            _ => state[0].is_null(),
        };
        if is_better {
            overwrite(state, offered);
        }
    }
}
