//! Window functions, over rows that arrive sorted by partition and then by the window's order.
//!
//! Since the rows are sorted, a partition, a run of peers and a RANGE frame are each found by
//! binary search. An aggregate whose frame only grows keeps its accumulator; one whose start has
//! moved begins again.

use std::ops::Range;

use super::{BatchOperator, Input, Poll, TaskContext};
use crate::base::error::Result;
use crate::data::{Batch, BatchBuilder, Key, Keys, Row, Value};
use crate::expr::aggregate::{AggregateFunction, GroupsAccumulator};
use crate::expr::{Attribute, Expr, types_of};
use crate::plan::{self, FrameBound, WindowCall, WindowFunction};
use crate::spark::BATCH_ROWS;
use crate::spark::scheduler::cost;
use crate::spark::shuffle::writer::sort_keys;

/// How many rows of frames one step may visit.
const VISITS_MAX: usize = 16 * BATCH_ROWS;

pub struct WindowExec {
    /// `None` once it has given all its rows.
    input: Option<Input>,
    layout: Vec<Attribute>,
    plan: plan::window::WindowCalls,
    rows: Batch,
    partition_keys: Keys,
    order_keys: Keys,
    calls: Vec<Running>,
    at: Position,
}

/// The row that is next to get its values, and what surrounds it.
#[derive(Default)]
struct Position {
    row: usize,
    partition: Range<usize>,
    peers: Range<usize>,
    /// How many runs of peers the partition has had so far.
    dense_rank: i64,
}

#[derive(Default)]
struct Running {
    /// For every row, the function's arguments.
    arguments: Option<Batch>,
    /// For each end of a RANGE frame: every row's key, and the limit that it sets.
    ranges: [(Keys, Keys); 2],
    /// The rows that `state` has taken in.
    covered: Range<usize>,
    state: Option<GroupsAccumulator>,
    /// Of `state`, since peers and whole partitions ask for it again and again.
    result: Option<Value>,
}

/// The first row in `rows` whose key is past `key`, or with `or_equal` is not before it.
fn first_past(keys: &Keys, rows: &Range<usize>, key: Key<'_>, or_equal: bool) -> usize {
    let (mut low, mut high) = (rows.start, rows.end);
    while low < high {
        let middle = usize::midpoint(low, high);
        let order = keys.get(middle).cmp(&key);
        (low, high) = if order.is_gt() || (or_equal && order.is_eq()) {
            (low, middle)
        } else {
            (middle + 1, high)
        };
    }
    low
}

impl WindowExec {
    pub fn new(
        input: Input,
        layout: Vec<Attribute>,
        plan: plan::window::WindowCalls,
    ) -> WindowExec {
        let (rows, calls) = (
            BatchBuilder::new(types_of(&layout)).finish(),
            plan.calls.iter().map(|_| Running::default()).collect(),
        );
        let (partition_keys, order_keys, at) = Default::default();
        WindowExec {
            input: Some(input),
            layout,
            plan,
            rows,
            partition_keys,
            order_keys,
            calls,
            at,
        }
    }

    fn absorb(&mut self, batch: &Batch, context: &mut TaskContext<'_>) -> Result<()> {
        context.charge(cost::MERGE_ROW, batch.rows());
        let evaluator = context.over(&self.layout);
        self.partition_keys.extend(&Keys::pack(
            &evaluator.batch(&self.plan.partition, batch)?,
            &[],
        ));
        self.order_keys
            .extend(&sort_keys(&self.plan.order, evaluator, batch)?);
        for (call, running) in self.plan.calls.iter().zip(&mut self.calls) {
            let arguments = evaluator.batch(&call.function.inputs(), batch)?;
            match &mut running.arguments {
                Some(earlier) => earlier.extend(&arguments),
                none => *none = Some(arguments),
            }
            for (edge, (keys, limits)) in call.frame.iter().zip(&mut running.ranges) {
                if let FrameBound::Range { key, limit } = edge {
                    let pack = |expr: &Expr| {
                        evaluator
                            .batch([expr], batch)
                            .map(|values| Keys::pack(&values, &[self.plan.order[0].direction]))
                    };
                    keys.extend(&pack(key)?);
                    limits.extend(&pack(limit)?);
                }
            }
        }
        self.rows.extend(batch);
        Ok(())
    }

    /// Brings the partition and the peers up to the current row.
    fn locate(&mut self) {
        let at = &mut self.at;
        if at.row == at.partition.end {
            let end = first_past(
                &self.partition_keys,
                &(at.row..self.rows.rows()),
                self.partition_keys.get(at.row),
                false,
            );
            (at.partition, at.dense_rank) = (at.row..end, 0);
        }
        if at.row == at.peers.end {
            at.peers = at.row
                ..first_past(
                    &self.order_keys,
                    &(at.row..at.partition.end),
                    self.order_keys.get(at.row),
                    false,
                );
            at.dense_rank += 1;
        }
    }
}

impl Running {
    fn frame(&self, call: &WindowCall, at: &Position) -> Range<usize> {
        let [start, end] = [0, 1].map(|side: usize| {
            let of = |rows: &Range<usize>| [rows.start, rows.end][side];
            match &call.frame[side] {
                FrameBound::Unbounded => of(&at.partition),
                FrameBound::Peers => of(&at.peers),
                FrameBound::Rows(rows) => (at.row as i64 + rows + side as i64)
                    .clamp(at.partition.start as i64, at.partition.end as i64)
                    as usize,
                FrameBound::Range { .. } => first_past(
                    &self.ranges[side].0,
                    &at.partition,
                    self.ranges[side].1.get(at.row),
                    side == 0,
                ),
            }
        });
        start..end.max(start)
    }

    /// The call's value for the current row. `None` if the step ran out of `visits` first.
    fn value(
        &mut self,
        call: &WindowCall,
        at: &Position,
        visits: &mut usize,
        context: &mut TaskContext<'_>,
    ) -> Result<Option<Value>> {
        let (frame, inputs) = (
            self.frame(call, at),
            self.arguments.as_ref().expect("there is a row"),
        );
        let arguments = inputs.columns();
        let [size, number, rank] = [at.partition.end, at.row + 1, at.peers.start + 1]
            .map(|row| (row - at.partition.start) as i64);
        Ok(Some(match &call.function {
            WindowFunction::RowNumber => Value::Int(number),
            WindowFunction::Rank => Value::Int(rank),
            WindowFunction::DenseRank => Value::Int(at.dense_rank),
            WindowFunction::PercentRank => {
                Value::Float((rank - 1) as f64 / (size - 1).max(1) as f64)
            }
            WindowFunction::CumeDist => {
                Value::Float((at.peers.end - at.partition.start) as f64 / size as f64)
            }
            WindowFunction::Ntile(tiles) => {
                // The first `longer` tiles have one row more than the rest.
                let (length, longer) = (size / i64::from(*tiles), size % i64::from(*tiles));
                let past_longer = number - longer * (length + 1);
                Value::Int(if past_longer <= 0 {
                    (number - 1) / (length + 1) + 1
                } else {
                    longer + (past_longer - 1) / length + 1
                })
            }
            WindowFunction::Shift {
                rows, skips_nulls, ..
            } => {
                let within = |distance: i64| {
                    usize::try_from(at.row as i64 + distance)
                        .ok()
                        .filter(|row| at.partition.contains(row))
                };
                let onwards = (1..)
                    .map_while(|step| within(step * rows.signum()))
                    .inspect(|_| *visits += 1);
                let found = match rows.unsigned_abs().checked_sub(1).filter(|_| *skips_nulls) {
                    Some(passed) => onwards
                        .filter(|&row| !arguments[0].is_null(row))
                        .nth(passed as usize),
                    None => within(*rows),
                };
                match found {
                    Some(row) => arguments[0].get(row).to_value(),
                    None => arguments[1].get(at.row).to_value(),
                }
            }
            WindowFunction::Nth {
                position,
                from_end,
                skips_nulls,
                ..
            } => {
                let in_order = (0..frame.len()).map(|step| {
                    if *from_end {
                        frame.end - 1 - step
                    } else {
                        frame.start + step
                    }
                });
                let mut counted = in_order
                    .inspect(|_| *visits += 1)
                    .filter(|&row| !(*skips_nulls && arguments[0].is_null(row)));
                counted
                    .nth(*position as usize - 1)
                    .map_or(Value::Null, |row| arguments[0].get(row).to_value())
            }
            WindowFunction::Aggregate(aggregate) => {
                // Spark starts a sliding frame afresh for each row. That shows only where a result
                // alters the state.
                let starts_afresh =
                    matches!(aggregate.function, AggregateFunction::ApproxPercentile(_))
                        && call.frame[0] != FrameBound::Unbounded
                        && self.result.is_some()
                        && self.covered != frame;
                if starts_afresh
                    || self.covered.start != frame.start
                    || self.covered.end > frame.end
                {
                    (self.covered, self.state, self.result) =
                        (frame.start..frame.start, None, None);
                }
                let state = self
                    .state
                    .get_or_insert_with(|| GroupsAccumulator::single(aggregate, context.dialect));
                while self.covered.end < frame.end {
                    if *visits >= VISITS_MAX {
                        return Ok(None);
                    }
                    state.add(0, inputs, self.covered.end)?;
                    self.result = None;
                    context.cost += cost::COMPUTE_ROW;
                    (self.covered.end, *visits) = (self.covered.end + 1, *visits + 1);
                }
                if self.result.is_none() {
                    *visits += if aggregate.collects() { frame.len() } else { 0 };
                    self.result = Some(state.result(0)?);
                }
                self.result.clone().expect("it was just worked out")
            }
        }))
    }
}

impl BatchOperator for WindowExec {
    fn poll(&mut self, context: &mut TaskContext<'_>) -> Result<Poll> {
        if let Some(input) = &mut self.input {
            match input.poll(context)? {
                Poll::Rows(batch) => self.absorb(&batch, context)?,
                Poll::Busy => {}
                Poll::Done => self.input = None,
            }
            return Ok(Poll::Busy);
        }
        if self.at.row == self.rows.rows() {
            return Ok(Poll::Done);
        }
        let (first, mut visits, mut values) = (
            self.at.row,
            0,
            BatchBuilder::new(types_of(&self.plan.columns())),
        );
        while self.at.row < self.rows.rows() && values.rows() < BATCH_ROWS && visits < VISITS_MAX {
            self.locate();
            let row = self
                .plan
                .calls
                .iter()
                .zip(&mut self.calls)
                .map(|(call, running)| running.value(call, &self.at, &mut visits, context));
            let Some(row) = row.collect::<Result<Option<Row>>>()? else {
                break;
            };
            values.push(row.iter().map(Value::cell));
            self.at.row += 1;
        }
        Ok(self
            .rows
            .slice(first..self.at.row)
            .beside(values.finish())
            .into())
    }
}
