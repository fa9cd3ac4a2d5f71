//! One call's accumulators for many groups, side by side.

use std::cmp::Ordering;
use std::ops::Range;
use std::rc::Rc;

use super::quantiles::QuantileSummary;
use super::totals::PlainTotal;
use super::{AggregateCall, AggregateFunction};
use crate::base::error::Result;
use crate::data::{Batch, Cell, Column, Dialect, Row, Value};

pub struct GroupsAccumulator {
    call: AggregateCall,
    dialect: Dialect,
    initial: Vec<Value>,
    /// Each group's accumulator in turn.
    states: Vec<Value>,
    /// Each group's rows, if the call collects them.
    rows: Vec<Vec<Row>>,
    /// Each group's summary, if the call is `percentile_approx`.
    summaries: Vec<QuantileSummary>,
}

impl GroupsAccumulator {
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

    /// With group 0 open.
    pub fn single(call: &AggregateCall, dialect: Dialect) -> GroupsAccumulator {
        let mut only = GroupsAccumulator::new(call, dialect);
        only.open(1);
        only
    }

    /// The call's result over `inputs`, whose columns are those of [`AggregateCall::inputs`].
    pub fn over(
        call: &AggregateCall,
        dialect: Dialect,
        inputs: impl IntoIterator<Item = Batch>,
    ) -> Result<Value> {
        let mut only = GroupsAccumulator::single(call, dialect);
        for batch in inputs {
            only.add_all(&vec![0; batch.rows()], &batch)?;
        }
        only.result(0)
    }

    /// Adds groups that have no rows yet.
    pub fn open(&mut self, groups: usize) {
        (0..groups).for_each(|_| self.states.extend_from_slice(&self.initial));
        match &self.call.function {
            AggregateFunction::Collected(_) => {
                self.rows.resize(self.rows.len() + groups, Vec::new())
            }
            AggregateFunction::ApproxPercentile(percentile) => {
                self.summaries.resize(
                    self.summaries.len() + groups,
                    QuantileSummary::new(percentile.relative_error),
                );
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

    fn slots(&self, group: usize) -> Range<usize> {
        group * self.initial.len()..(group + 1) * self.initial.len()
    }

    /// Takes in one row of `inputs`, whose columns are those of [`AggregateCall::inputs`].
    #[inline]
    pub fn add(&mut self, group: usize, inputs: &Batch, row: usize) -> Result<()> {
        let (cell, arguments) = (
            |position: usize| inputs.columns()[position].get(row),
            self.call.arguments.len(),
        );
        if self.call.filter.is_some() && !cell(arguments).is_true() {
            return Ok(());
        }
        if let Some(rows) = self.rows.get_mut(group) {
            rows.extend(
                (!cell(0).is_null())
                    .then(|| (0..arguments).map(|at| cell(at).to_value()).collect()),
            );
            return Ok(());
        }
        if let Some(summary) = self.summaries.get_mut(group) {
            summary.add(cell(0), self.call.data_type);
            return Ok(());
        }
        let slots = self.slots(group);
        self.call.add(self.dialect, &mut self.states[slots], cell)
    }

    /// Takes in each row of `inputs`, for the group at its position in `groups`.
    pub fn add_all(&mut self, groups: &[u32], inputs: &Batch) -> Result<()> {
        let (values, width) = (&inputs.columns()[0], self.initial.len());
        match (&self.call.function, PlainTotal::of(&self.call)) {
            (AggregateFunction::Count, Some(_)) => {
                for (row, &group) in groups.iter().enumerate() {
                    if let Value::Int(count) = &mut self.states[group as usize] {
                        *count += i64::from(!values.is_null(row));
                    }
                }
                Ok(())
            }
            (_, Some(total)) => self.unless_settled(
                groups,
                inputs,
                GroupsAccumulator::add,
                |states, group, row| {
                    total.add(&mut states[group * width..][..width], values.get(row), 1)
                },
            ),
            (function @ (AggregateFunction::Min | AggregateFunction::Max), _) => {
                let better = if *function == AggregateFunction::Min {
                    Ordering::Less
                } else {
                    Ordering::Greater
                };
                self.unless_settled(
                    groups,
                    inputs,
                    GroupsAccumulator::add,
                    |states, group, row| {
                        !states[group].is_null()
                            && values.get(row).compare(states[group].cell()) != better
                    },
                )
            }
            _ => self.unless_settled(groups, inputs, GroupsAccumulator::add, |_, _, _| false),
        }
    }

    /// The same for rows that [`GroupsAccumulator::states`] gave.
    pub fn merge_all(&mut self, groups: &[u32], partials: &Batch) -> Result<()> {
        let (total, width) = (PlainTotal::of(&self.call), self.initial.len());
        let counts = (self.call.function == AggregateFunction::Avg).then(|| &partials.columns()[1]);
        self.unless_settled(
            groups,
            partials,
            GroupsAccumulator::merge,
            |states, group, row| {
                let rows = counts.map_or(1, |counts| counts.get(row).int());
                total.is_some_and(|total| {
                    total.add(
                        &mut states[group * width..][..width],
                        partials.columns()[0].get(row),
                        rows,
                    )
                })
            },
        )
    }

    /// Most rows need only a comparison or an addition, which `settles` makes. The rest go the
    /// general way.
    #[inline(always)]
    fn unless_settled(
        &mut self,
        groups: &[u32],
        batch: &Batch,
        general: fn(&mut GroupsAccumulator, usize, &Batch, usize) -> Result<()>,
        settles: impl Fn(&mut [Value], usize, usize) -> bool,
    ) -> Result<()> {
        for (row, &group) in groups.iter().enumerate() {
            if !settles(&mut self.states, group as usize, row) {
                general(self, group as usize, batch, row)?;
            }
        }
        Ok(())
    }

    fn merge(&mut self, group: usize, states: &Batch, row: usize) -> Result<()> {
        let cell = |part: usize| states.columns()[part].get(row);
        if let AggregateFunction::Collected(summary) = &self.call.function {
            self.rows[group].extend(summary.unpack(cell(0).text()));
            return Ok(());
        }
        if let AggregateFunction::ApproxPercentile(percentile) = &self.call.function {
            self.summaries[group].merge(QuantileSummary::unpack(
                cell(0).text(),
                percentile.relative_error,
            ));
            return Ok(());
        }
        let slots = self.slots(group);
        self.call.merge(self.dialect, &mut self.states[slots], cell)
    }

    /// The accumulators as they cross a shuffle. Collected rows go as one serialised value.
    pub fn states(&mut self, groups: Range<usize>) -> Batch {
        let mut columns: Vec<Column> = self
            .call
            .state_types
            .iter()
            .copied()
            .map(Column::new)
            .collect();
        for group in groups.clone() {
            match &self.call.function {
                AggregateFunction::Collected(summary) => {
                    columns[0].push(Cell::Text(&summary.pack(&self.rows[group])))
                }
                AggregateFunction::ApproxPercentile(_) => {
                    columns[0].push(Cell::Text(&self.summaries[group].pack()))
                }
                _ => columns
                    .iter_mut()
                    .zip(&self.states[self.slots(group)])
                    .for_each(|(it, part)| it.push(part.cell())),
            }
        }
        Batch::new(columns.into_iter().map(Rc::new).collect(), groups.len())
    }

    pub fn results(&mut self, groups: Range<usize>) -> Result<Batch> {
        let mut column = Column::new(self.call.data_type);
        for group in groups.clone() {
            column.push(self.result(group)?.cell());
        }
        Ok(Batch::new(vec![Rc::new(column)], groups.len()))
    }

    pub fn result(&mut self, group: usize) -> Result<Value> {
        match &self.call.function {
            AggregateFunction::Collected(summary) => summary.of(&self.rows[group]),
            // Reading a summary compresses it, which shows in the later results of a growing window
            // frame.
            AggregateFunction::ApproxPercentile(percentile) => {
                self.summaries[group].result(self.dialect, percentile.share, self.call.data_type)
            }
            _ => self
                .call
                .result(self.dialect, &self.states[self.slots(group)]),
        }
    }
}
