//! Hash and sort aggregation. Spark's `HashAggregateExec` and `SortAggregateExec`.
//!
//! Each batch is aggregated in two moves. Every row first gets the number of its group. Each call
//! then updates its accumulators, which are stored by group number, for the whole batch at once.
//!
//! The two algorithms differ only in how a row finds its group, and so in when a group is finished.
//! A hash aggregate can emit nothing until its input has ended. A sort aggregate gets its rows in
//! key order, so it emits every group but the latest after each batch, and holds almost nothing.

use std::rc::Rc;

use super::operator::{BATCH_ROWS, BatchOperator, BoxedOperator, Poll, TaskContext};
use crate::base::error::Result;
use crate::data::{Batch, BatchBuilder, Column, Dialect, KeyIndex, Keys, OwnedKey};
use crate::expr::Attribute;
use crate::expr::aggregate::GroupsAccumulator;
use crate::spark::cost;
use crate::spark::physical::{AggregateInput, PhysicalAggregate};

/// One step of an aggregation, partial or final.
pub struct AggregateExec {
    /// `None` once it has ended.
    input: Option<BoxedOperator>,
    layout: Vec<Attribute>,
    plan: PhysicalAggregate,
    finder: GroupFinder,
    /// The key of each group that is held, by group number.
    group_keys: Batch,
    /// The accumulators of each call, by group number.
    accumulators: Vec<GroupsAccumulator>,
    /// How many of the first groups have been emitted, and are only waiting to be dropped.
    groups_emitted: usize,
}

/// How a row finds the number of its group.
enum GroupFinder {
    Hash(KeyIndex),
    /// Rows arrive in key order, so a row belongs to the latest group or starts a new one.
    Sorted {
        latest_key: Option<OwnedKey>,
    },
}

impl GroupFinder {
    /// The group of each key. New groups are numbered from `group_count` up, in order of
    /// appearance.
    fn find(&mut self, keys: &Keys, mut group_count: u32) -> Vec<u32> {
        let latest_key = match self {
            GroupFinder::Hash(index) => return index.insert_all(keys),
            GroupFinder::Sorted { latest_key } => latest_key,
        };
        let mut groups = Vec::with_capacity(keys.len());
        for row in 0..keys.len() {
            let key = keys.get(row);
            if latest_key
                .as_ref()
                .is_none_or(|latest| latest.as_key() != key)
            {
                *latest_key = Some(key.to_owned_key());
                group_count += 1;
            }
            groups.push(group_count - 1);
        }
        groups
    }
}

impl AggregateExec {
    pub fn new(
        input: BoxedOperator,
        layout: Vec<Attribute>,
        plan: PhysicalAggregate,
        dialect: Dialect,
    ) -> AggregateExec {
        let finder = if plan.is_sort_based {
            GroupFinder::Sorted { latest_key: None }
        } else {
            GroupFinder::Hash(KeyIndex::default())
        };
        let accumulators = plan
            .calls
            .iter()
            .map(|call| GroupsAccumulator::new(&call.named.call, dialect))
            .collect();
        let key_types = plan.keys.iter().map(|key| key.column.data_type);
        let group_keys = BatchBuilder::new(key_types).finish();
        AggregateExec {
            input: Some(input),
            layout,
            plan,
            finder,
            group_keys,
            accumulators,
            groups_emitted: 0,
        }
    }

    /// Adds the rows of `batch` to the accumulators of their groups.
    fn absorb(&mut self, batch: &Batch, context: &mut TaskContext<'_>) -> Result<()> {
        let row_cost = if self.plan.is_sort_based {
            cost::MERGE_ROW
        } else {
            cost::HASH_ROW
        };
        context.charge(row_cost, batch.rows());
        self.drop_emitted_groups();

        let keys = context
            .evaluator(&self.layout)
            .project(&self.plan.keys, batch)?;
        let groups = self.find_groups(&keys);
        for (call, accumulators) in self.plan.calls.iter().zip(&mut self.accumulators) {
            let exprs = call.input_exprs();
            context.charge(cost::of_calls(&exprs), batch.rows());
            let values = context.evaluator(&self.layout).batch(&exprs, batch)?;
            match call.input {
                AggregateInput::Rows => accumulators.add_all(&groups, &values)?,
                AggregateInput::Accumulators => accumulators.merge_all(&groups, &values)?,
            }
        }
        Ok(())
    }

    /// Frees the groups that a sort aggregate has emitted. The others are numbered from 0 again.
    fn drop_emitted_groups(&mut self) {
        let emitted = std::mem::take(&mut self.groups_emitted);
        for accumulators in &mut self.accumulators {
            accumulators.close(emitted);
        }
        self.group_keys = self.group_keys.slice(emitted..self.group_keys.rows());
    }

    /// The group of each row of `keys`. Groups that are new are opened.
    fn find_groups(&mut self, keys: &Batch) -> Vec<u32> {
        let group_count = self.group_keys.rows() as u32;
        let groups = if self.plan.keys.is_empty() {
            vec![0; keys.rows()]
        } else {
            self.finder.find(&Keys::pack(keys, &[]), group_count)
        };
        // New groups are numbered in order, so a row with the next unused number is its group's
        // first.
        let mut first_rows = Vec::new();
        for (row, &group) in groups.iter().enumerate() {
            if group == group_count + first_rows.len() as u32 {
                first_rows.push(row as u32);
            }
        }
        self.open_groups(&keys.take(&first_rows));
        groups
    }

    /// Opens a group for each row of `keys`.
    fn open_groups(&mut self, keys: &Batch) {
        let columns = keys.columns().iter().map(normalize_floats).collect();
        self.group_keys.extend(&Batch::new(columns, keys.rows()));
        for accumulators in &mut self.accumulators {
            accumulators.open(keys.rows());
        }
    }

    /// Emits the next `count` groups: their accumulators in a partial step, or else their results.
    fn emit(&mut self, count: usize, context: &mut TaskContext<'_>) -> Result<Poll> {
        if count == 0 {
            return Ok(Poll::Busy);
        }
        let groups = self.groups_emitted..self.groups_emitted + count;
        let mut rows = self.group_keys.slice(groups.clone());
        for accumulators in &mut self.accumulators {
            let columns = match self.plan.results {
                Some(_) => accumulators.results(groups.clone())?,
                None => accumulators.states(groups.clone()),
            };
            rows = rows.concat_columns(columns);
        }
        self.groups_emitted = groups.end;

        if let Some(results) = &self.plan.results {
            context.charge(cost::of_calls(results.iter().map(|item| &item.expr)), count);
            let layout = self.plan.finished_layout();
            rows = context.evaluator(&layout).project(results, &rows)?;
        }
        Ok(Poll::emit(rows))
    }
}

/// `0.0` and `-0.0` are one group, and so are all NaNs. The group shows the normal form, whichever
/// came first.
fn normalize_floats(column: &Rc<Column>) -> Rc<Column> {
    if !column.data_type().is_floating() {
        return column.clone();
    }
    let cells = column.cells().map(|cell| cell.canonical());
    Rc::new(Column::from_cells(column.data_type(), cells))
}

impl BatchOperator for AggregateExec {
    fn poll(&mut self, context: &mut TaskContext<'_>) -> Result<Poll> {
        let Some(input) = &mut self.input else {
            let groups_left = self.group_keys.rows() - self.groups_emitted;
            if groups_left == 0 {
                return Ok(Poll::Done);
            }
            return self.emit(groups_left.min(BATCH_ROWS), context);
        };
        match input.poll(context)? {
            Poll::Rows(batch) => {
                self.absorb(&batch, context)?;
                if self.plan.is_sort_based {
                    // Only the latest group can get more rows.
                    return self.emit(self.group_keys.rows() - 1, context);
                }
            }
            Poll::Busy => {}
            Poll::Done => {
                self.input = None;
                // Without GROUP BY there is one group even if there is no row.
                if self.plan.keys.is_empty() && self.group_keys.rows() == 0 {
                    self.open_groups(&Batch::unit());
                }
            }
        }
        Ok(Poll::Busy)
    }
}
