//! The value of one window function for one row. Spark's `WindowFunctionFrame` and its subclasses.
//!
//! A ranking function is arithmetic on the row's position. `lag`, `lead` and `nth_value` look up
//! another row. An aggregate runs over the row's *frame*, a range of rows such as
//! `ROWS BETWEEN 2 PRECEDING AND CURRENT ROW`. While the frame only grows at its end, the aggregate
//! keeps its accumulator, so a running total visits each row once. When the frame's start moves,
//! the aggregate begins again, since an accumulator cannot give a row back.

use std::ops::Range;

use super::operator::{BATCH_ROWS, TaskContext};
use crate::base::error::Result;
use crate::data::{Batch, Column, Keys, Value};
use crate::expr::aggregate::{AggregateCall, AggregateFunction, GroupsAccumulator};
use crate::expr::{Evaluator, Expr};
use crate::plan::{FrameBound, SortKey, WindowCall, WindowFunction};
use crate::spark::cost;

/// How many rows of frames one step may visit.
const STEP_VISITS_MAX: usize = 16 * BATCH_ROWS;

/// The row that is next to get its values, and the rows around it.
#[derive(Default)]
pub struct WindowPosition {
    pub row: usize,
    pub partition: Range<usize>,
    /// The rows that tie with this one in the window's order.
    pub peers: Range<usize>,
    /// How many runs of peers the partition has had so far.
    pub dense_rank: i64,
}

impl WindowPosition {
    fn partition_size(&self) -> i64 {
        self.partition.len() as i64
    }

    fn row_number(&self) -> i64 {
        (self.row - self.partition.start) as i64 + 1
    }

    fn rank(&self) -> i64 {
        (self.peers.start - self.partition.start) as i64 + 1
    }

    /// The share of the partition's other rows that rank before this one.
    fn percent_rank(&self) -> f64 {
        let other_rows = (self.partition_size() - 1).max(1);
        (self.rank() - 1) as f64 / other_rows as f64
    }

    /// The share of the partition's rows that rank before this one, or tie with it.
    fn cumulative_distribution(&self) -> f64 {
        let rows_up_to_last_peer = self.peers.end - self.partition.start;
        rows_up_to_last_peer as f64 / self.partition_size() as f64
    }

    /// The row at this `distance` from the current one, if the partition has it.
    fn row_at(&self, distance: i64) -> Option<usize> {
        let row = usize::try_from(self.row as i64 + distance).ok()?;
        self.partition.contains(&row).then_some(row)
    }

    /// The position at this `distance` from the current row, but not outside the partition.
    fn clamped(&self, distance: i64) -> usize {
        let start = self.partition.start as i64;
        let end = self.partition.end as i64;
        (self.row as i64 + distance).clamp(start, end) as usize
    }
}

/// Counts the rows that one step has visited. One frame can have millions of rows, so counting only
/// the rows that are emitted would not keep a step short.
#[derive(Default)]
pub struct VisitBudget {
    visits: usize,
}

impl VisitBudget {
    pub fn is_spent(&self) -> bool {
        self.visits >= STEP_VISITS_MAX
    }
}

/// What one call of a window function keeps from row to row.
#[derive(Default)]
pub struct WindowFunctionState {
    /// The function's arguments for every row, once there is a row.
    arguments: Option<Batch>,
    start_keys: RangeBoundKeys,
    end_keys: RangeBoundKeys,
    aggregate: FrameAggregate,
}

/// For one end of a `RANGE` frame, such as `10 PRECEDING`: every row's key `x`, and the limit that
/// it sets for its own frame, `x - 10`. Both stay empty for any other kind of bound.
#[derive(Default)]
struct RangeBoundKeys {
    keys: Keys,
    limits: Keys,
}

impl WindowFunctionState {
    /// Evaluates what `call` will need of the rows in `batch`. `order` is the window's order.
    pub fn absorb(
        &mut self,
        call: &WindowCall,
        order: &[SortKey],
        batch: &Batch,
        evaluator: Evaluator<'_>,
    ) -> Result<()> {
        let arguments = evaluator.batch(&call.function.inputs(), batch)?;
        match &mut self.arguments {
            Some(earlier) => earlier.extend(&arguments),
            None => self.arguments = Some(arguments),
        }
        let pack = |expr: &Expr| -> Result<Keys> {
            let values = evaluator.batch([expr], batch)?;
            Ok(Keys::pack(&values, &[order[0].direction]))
        };
        for (bound, packed) in call
            .frame
            .iter()
            .zip([&mut self.start_keys, &mut self.end_keys])
        {
            if let FrameBound::Range { key, limit } = bound {
                packed.keys.extend(&pack(key)?);
                packed.limits.extend(&pack(limit)?);
            }
        }
        Ok(())
    }

    /// The value of `call` for the row `at` the cursor. Returns `None` if the `budget` ran out
    /// first, and the next step then goes on from there.
    pub fn evaluate(
        &mut self,
        call: &WindowCall,
        at: &WindowPosition,
        budget: &mut VisitBudget,
        context: &mut TaskContext<'_>,
    ) -> Result<Option<Value>> {
        let frame = self.frame(call, at);
        let arguments = self.arguments.as_ref().expect("there is a row");
        let argument = |index: usize| -> &Column { &arguments.columns()[index] };
        let value = match &call.function {
            WindowFunction::RowNumber => Value::Int(at.row_number()),
            WindowFunction::Rank => Value::Int(at.rank()),
            WindowFunction::DenseRank => Value::Int(at.dense_rank),
            WindowFunction::PercentRank => Value::Float(at.percent_rank()),
            WindowFunction::CumeDist => Value::Float(at.cumulative_distribution()),
            WindowFunction::Ntile(tiles) => Value::Int(ntile(i64::from(*tiles), at)),
            // This is `lag` or `lead`. The second argument is the default.
            WindowFunction::Shift {
                rows, skips_nulls, ..
            } => {
                let found = if *skips_nulls && *rows != 0 {
                    let onwards = (1..).map_while(|step| at.row_at(step * rows.signum()));
                    let skipped = (rows.unsigned_abs() - 1) as usize;
                    nth_row(onwards, skipped, Some(argument(0)), budget)
                } else {
                    at.row_at(*rows)
                };
                match found {
                    Some(row) => argument(0).get(row).to_value(),
                    None => argument(1).get(at.row).to_value(),
                }
            }
            WindowFunction::Nth {
                position,
                from_end,
                skips_nulls,
                ..
            } => {
                let skipped = *position as usize - 1;
                let non_null = skips_nulls.then(|| argument(0));
                let found = if *from_end {
                    nth_row(frame.rev(), skipped, non_null, budget)
                } else {
                    nth_row(frame, skipped, non_null, budget)
                };
                found.map_or(Value::Null, |row| argument(0).get(row).to_value())
            }
            WindowFunction::Aggregate(aggregate) => {
                self.aggregate
                    .reset_unless_reusable(aggregate, &call.frame[0], &frame);
                return self
                    .aggregate
                    .evaluate(aggregate, arguments, frame, budget, context);
            }
        };
        Ok(Some(value))
    }

    /// The rows that `call` sees from the row `at` the cursor.
    fn frame(&self, call: &WindowCall, at: &WindowPosition) -> Range<usize> {
        let [start_bound, end_bound] = &call.frame;
        let start = match start_bound {
            FrameBound::Unbounded => at.partition.start,
            FrameBound::Peers => at.peers.start,
            FrameBound::Rows(distance) => at.clamped(*distance),
            FrameBound::Range { .. } => {
                let RangeBoundKeys { keys, limits } = &self.start_keys;
                let limit = limits.get(at.row);
                first_row_where(at.partition.clone(), |row| keys.get(row) >= limit)
            }
        };
        let end = match end_bound {
            FrameBound::Unbounded => at.partition.end,
            FrameBound::Peers => at.peers.end,
            FrameBound::Rows(distance) => at.clamped(distance + 1),
            FrameBound::Range { .. } => {
                let RangeBoundKeys { keys, limits } = &self.end_keys;
                let limit = limits.get(at.row);
                first_row_where(at.partition.clone(), |row| keys.get(row) > limit)
            }
        };
        start..end.max(start)
    }
}

/// An aggregate over the latest frame.
#[derive(Default)]
struct FrameAggregate {
    /// The rows that have been added to the accumulator.
    covered: Range<usize>,
    accumulator: Option<GroupsAccumulator>,
    /// The accumulator's result. It is kept because peers, or a whole partition, share one frame.
    result: Option<Value>,
}

impl FrameAggregate {
    /// Begins again, unless the rows covered so far are the first rows of `frame`.
    fn reset_unless_reusable(
        &mut self,
        call: &AggregateCall,
        start_bound: &FrameBound,
        frame: &Range<usize>,
    ) {
        let is_prefix = self.covered.start == frame.start && self.covered.end <= frame.end;
        // Spark begins a sliding frame afresh whenever it changes. That shows only in a function
        // whose accumulator is altered by taking its result.
        let is_altered = matches!(call.function, AggregateFunction::ApproxPercentile(_))
            && self.result.is_some();
        let has_slid = *start_bound != FrameBound::Unbounded && self.covered != *frame;
        if !is_prefix || (is_altered && has_slid) {
            *self = FrameAggregate {
                covered: frame.start..frame.start,
                accumulator: None,
                result: None,
            };
        }
    }

    /// Adds the rest of `frame` and returns the result, or `None` if the `budget` ran out first.
    fn evaluate(
        &mut self,
        call: &AggregateCall,
        arguments: &Batch,
        frame: Range<usize>,
        budget: &mut VisitBudget,
        context: &mut TaskContext<'_>,
    ) -> Result<Option<Value>> {
        let accumulator = self
            .accumulator
            .get_or_insert_with(|| GroupsAccumulator::single(call, context.dialect));
        while self.covered.end < frame.end {
            if budget.is_spent() {
                return Ok(None);
            }
            accumulator.add(0, arguments, self.covered.end)?;
            self.covered.end += 1;
            self.result = None;
            budget.visits += 1;
            context.cost += cost::COMPUTE_ROW;
        }
        if self.result.is_none() {
            // A function that collects its rows goes through all of them for each result.
            if call.collects() {
                budget.visits += frame.len();
            }
            self.result = Some(accumulator.result(0)?);
        }
        Ok(self.result.clone())
    }
}

/// The number of the current row's tile, when the partition is cut into this many `tiles`. If they
/// cannot be equal, the first tiles have one row more than the rest.
fn ntile(tiles: i64, at: &WindowPosition) -> i64 {
    let short_length = at.partition_size() / tiles;
    let long_tiles = at.partition_size() % tiles;
    let rows_in_long_tiles = long_tiles * (short_length + 1);
    let rows_before = at.row_number() - 1;
    if rows_before < rows_in_long_tiles {
        rows_before / (short_length + 1) + 1
    } else {
        long_tiles + (rows_before - rows_in_long_tiles) / short_length + 1
    }
}

/// The first of `rows` after `skipped` others. With `non_null`, only the rows in which that column
/// is not NULL count.
fn nth_row(
    rows: impl Iterator<Item = usize>,
    mut skipped: usize,
    non_null: Option<&Column>,
    budget: &mut VisitBudget,
) -> Option<usize> {
    for row in rows {
        budget.visits += 1;
        if non_null.is_some_and(|column| column.is_null(row)) {
            continue;
        }
        if skipped == 0 {
            return Some(row);
        }
        skipped -= 1;
    }
    None
}

/// Finds by binary search the first of `rows` that passes `test`, or their end if none does. Every
/// later row must pass too.
pub fn first_row_where(rows: Range<usize>, test: impl Fn(usize) -> bool) -> usize {
    let mut low = rows.start;
    let mut high = rows.end;
    while low < high {
        let middle = usize::midpoint(low, high);
        if test(middle) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    low
}
