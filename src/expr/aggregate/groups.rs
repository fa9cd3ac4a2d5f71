//! One call's accumulators for many groups, side by side.
//!
//! A hash aggregate first maps each row's key to a group number, counting from 0. It then hands
//! each call a batch together with the group number of every row. The accumulators lie end to end
//! in one vector, so a new group needs no allocation of its own. For an AVG:
//!
//! ```text
//! group      0            1            2
//! states   [ sum, count,  sum, count,  sum, count ]
//! ```
//!
//! A partial aggregate calls `add_all` and ships `states`. The final aggregate, on the other side
//! of the shuffle, calls `merge_all` and emits `results`.

use std::cmp::Ordering;
use std::ops::Range;
use std::rc::Rc;

use super::call::AggregateCall;
use super::function::AggregateFunction;
use super::quantiles::QuantileSummary;
use super::totals::PlainTotal;
use crate::base::error::Result;
use crate::data::{Batch, Cell, Column, Dialect, Row, Value};

/// The accumulators of one aggregate call, addressed by group number.
pub struct GroupsAccumulator {
    call: AggregateCall,
    dialect: Dialect,
    /// The accumulator that each new group starts with.
    initial: Vec<Value>,
    /// Each group's accumulator in turn.
    states: Vec<Value>,
    /// Each group's rows, if the call collects them. Otherwise this is empty.
    rows: Vec<Vec<Row>>,
    /// Each group's summary, if the call is `percentile_approx`. Otherwise this is empty.
    summaries: Vec<QuantileSummary>,
}

impl GroupsAccumulator {
    /// Starts with no groups.
    pub fn new(call: &AggregateCall, dialect: Dialect) -> GroupsAccumulator {
        GroupsAccumulator {
            call: call.clone(),
            dialect,
            initial: call.initial(),
            states: Vec::new(),
            rows: Vec::new(),
            summaries: Vec::new(),
        }
    }

    /// Starts with one empty group, whose number is 0.
    pub fn single(call: &AggregateCall, dialect: Dialect) -> GroupsAccumulator {
        let mut accumulator = GroupsAccumulator::new(call, dialect);
        accumulator.open(1);
        accumulator
    }

    /// The call's result over `inputs`, whose columns are those of [`AggregateCall::inputs`].
    pub fn over(
        call: &AggregateCall,
        dialect: Dialect,
        inputs: impl IntoIterator<Item = Batch>,
    ) -> Result<Value> {
        let mut accumulator = GroupsAccumulator::single(call, dialect);
        for batch in inputs {
            accumulator.add_all(&vec![0; batch.rows()], &batch)?;
        }
        accumulator.result(0)
    }

    /// Appends this many groups, which have no rows yet.
    pub fn open(&mut self, groups: usize) {
        for _ in 0..groups {
            self.states.extend_from_slice(&self.initial);
        }
        match &self.call.function {
            AggregateFunction::Collected(_) => {
                self.rows.resize(self.rows.len() + groups, Vec::new())
            }
            AggregateFunction::ApproxPercentile(percentile) => {
                let empty = QuantileSummary::new(percentile.relative_error);
                self.summaries.resize(self.summaries.len() + groups, empty);
            }
            _ => {}
        }
    }

    /// Forgets the first `groups`, so that the next becomes group 0.
    pub fn close(&mut self, groups: usize) {
        self.states.drain(..groups * self.initial.len());
        self.rows.drain(..groups.min(self.rows.len()));
        self.summaries.drain(..groups.min(self.summaries.len()));
    }

    /// Where a group's accumulator lies in `states`.
    fn slots(&self, group: usize) -> Range<usize> {
        let width = self.initial.len();
        group * width..(group + 1) * width
    }

    /// Folds one row of `inputs` into `group`. The columns are those of [`AggregateCall::inputs`].
    #[inline]
    pub fn add(&mut self, group: usize, inputs: &Batch, row: usize) -> Result<()> {
        let cell = |position: usize| inputs.columns()[position].get(row);
        let arguments = self.call.arguments.len();
        // The filter's column follows those of the arguments.
        if self.call.filter.is_some() && !cell(arguments).is_true() {
            return Ok(());
        }
        if let Some(rows) = self.rows.get_mut(group) {
            if !cell(0).is_null() {
                rows.push((0..arguments).map(|at| cell(at).to_value()).collect());
            }
            return Ok(());
        }
        if let Some(summary) = self.summaries.get_mut(group) {
            summary.add(cell(0), self.call.data_type);
            return Ok(());
        }
        let slots = self.slots(group);
        self.call.add(self.dialect, &mut self.states[slots], cell)
    }

    /// Folds each row of `inputs` into the group at the same position in `groups`.
    ///
    /// This is the inner loop of a GROUP BY, so it looks at the function once for the whole batch,
    /// and has a fast path for the common ones. The fast paths need not read the filter, because a
    /// row that the filter rejects has NULL arguments.
    pub fn add_all(&mut self, groups: &[u32], inputs: &Batch) -> Result<()> {
        let values = &inputs.columns()[0];
        let width = self.initial.len();
        match (&self.call.function, PlainTotal::of(&self.call)) {
            (AggregateFunction::Count, Some(_)) => {
                for (row, &group) in groups.iter().enumerate() {
                    if let Value::Int(count) = &mut self.states[group as usize] {
                        *count += i64::from(!values.is_null(row));
                    }
                }
                Ok(())
            }
            (_, Some(total)) => {
                let add_plainly = |states: &mut [Value], group: usize, row: usize| {
                    total.try_add(&mut states[group * width..][..width], values.get(row), 1)
                };
                self.fold_rows(groups, inputs, add_plainly, Self::add)
            }
            (AggregateFunction::Min | AggregateFunction::Max, _) => {
                let better = match self.call.function {
                    AggregateFunction::Min => Ordering::Less,
                    _ => Ordering::Greater,
                };
                // Most rows do not beat the extreme so far, and so change nothing.
                let changes_nothing = |states: &mut [Value], group: usize, row: usize| {
                    let extreme = &states[group];
                    !extreme.is_null() && values.get(row).compare(extreme.cell()) != better
                };
                self.fold_rows(groups, inputs, changes_nothing, Self::add)
            }
            _ => self.fold_rows(groups, inputs, |_, _, _| false, Self::add),
        }
    }

    /// Like [`Self::add_all`], for rows that are accumulators, as [`Self::states`] returns them.
    pub fn merge_all(&mut self, groups: &[u32], partials: &Batch) -> Result<()> {
        let total = PlainTotal::of(&self.call);
        let width = self.initial.len();
        let counts = match self.call.function {
            AggregateFunction::Avg => Some(&partials.columns()[1]),
            _ => None,
        };
        let add_plainly = |states: &mut [Value], group: usize, row: usize| {
            let Some(total) = total else {
                return false;
            };
            let sum = partials.columns()[0].get(row);
            let rows = counts.map_or(1, |counts| counts.get(row).int());
            total.try_add(&mut states[group * width..][..width], sum, rows)
        };
        self.fold_rows(groups, partials, add_plainly, Self::merge)
    }

    /// Offers each row to `fast_path`, which gets all the states, the group and the row, and
    /// returns whether it has dealt with the row. The rows that it declines go to `general_path`.
    #[inline(always)]
    fn fold_rows(
        &mut self,
        groups: &[u32],
        batch: &Batch,
        fast_path: impl Fn(&mut [Value], usize, usize) -> bool,
        general_path: fn(&mut GroupsAccumulator, usize, &Batch, usize) -> Result<()>,
    ) -> Result<()> {
        for (row, &group) in groups.iter().enumerate() {
            if !fast_path(&mut self.states, group as usize, row) {
                general_path(self, group as usize, batch, row)?;
            }
        }
        Ok(())
    }

    /// Folds the accumulator in one row of `partials` into `group`.
    fn merge(&mut self, group: usize, partials: &Batch, row: usize) -> Result<()> {
        let cell = |position: usize| partials.columns()[position].get(row);
        match &self.call.function {
            AggregateFunction::Collected(function) => {
                self.rows[group].extend(function.unpack(cell(0).text()));
            }
            AggregateFunction::ApproxPercentile(percentile) => {
                let other = QuantileSummary::unpack(cell(0).text(), percentile.relative_error);
                self.summaries[group].merge(other);
            }
            _ => {
                let slots = self.slots(group);
                self.call
                    .merge(self.dialect, &mut self.states[slots], cell)?;
            }
        }
        Ok(())
    }

    /// The accumulators of `groups` as they cross a shuffle, one in each row. Collected rows and
    /// summaries are each packed into a single value.
    pub fn states(&mut self, groups: Range<usize>) -> Batch {
        let types = self.call.state_types.iter().copied();
        let mut columns: Vec<Column> = types.map(Column::new).collect();
        for group in groups.clone() {
            match &self.call.function {
                AggregateFunction::Collected(function) => {
                    columns[0].push(Cell::Text(&function.pack(&self.rows[group])));
                }
                AggregateFunction::ApproxPercentile(_) => {
                    columns[0].push(Cell::Text(&self.summaries[group].pack()));
                }
                _ => {
                    let state = &self.states[self.slots(group)];
                    for (column, value) in columns.iter_mut().zip(state) {
                        column.push(value.cell());
                    }
                }
            }
        }
        Batch::new(columns.into_iter().map(Rc::new).collect(), groups.len())
    }

    /// The results of `groups`, as a batch of one column.
    pub fn results(&mut self, groups: Range<usize>) -> Result<Batch> {
        let mut column = Column::new(self.call.data_type);
        for group in groups.clone() {
            column.push(self.result(group)?.cell());
        }
        Ok(Batch::new(vec![Rc::new(column)], groups.len()))
    }

    /// The result of one group. This takes `&mut self` because reading a quantile summary
    /// compresses it, which shows in the later results of a growing window frame.
    pub fn result(&mut self, group: usize) -> Result<Value> {
        match &self.call.function {
            AggregateFunction::Collected(function) => function.result(&self.rows[group]),
            AggregateFunction::ApproxPercentile(percentile) => {
                self.summaries[group].result(self.dialect, percentile.share, self.call.data_type)
            }
            _ => {
                let state = &self.states[self.slots(group)];
                self.call.result(self.dialect, state)
            }
        }
    }
}
