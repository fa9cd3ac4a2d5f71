//! Hash and sort aggregation. They differ only in how a row finds its group, and so in when a group
//! is finished.

use std::rc::Rc;

use super::{BatchOperator, Input, Poll, TaskContext};
use crate::base::error::Result;
use crate::data::{Batch, BatchBuilder, Column, Dialect, KeyIndex, Keys, OwnedKey};
use crate::expr::aggregate::GroupsAccumulator;
use crate::expr::{Attribute, types_of};
use crate::spark::BATCH_ROWS;
use crate::spark::physical::{self, AggregateInput};
use crate::spark::scheduler::cost;

pub struct AggregateExec {
    /// `None` once it has given all its rows.
    input: Option<Input>,
    layout: Vec<Attribute>,
    plan: physical::PhysicalAggregate,
    finder: Finder,
    /// A row for each group. The first `emitted` are only waiting to be forgotten.
    keys: Batch,
    /// For each call.
    accumulators: Vec<GroupsAccumulator>,
    emitted: usize,
}

enum Finder {
    Hash(KeyIndex),
    /// Rows arrive in key order, so a row is of the latest group or starts a new one.
    Latest(Option<OwnedKey>),
}

impl AggregateExec {
    pub fn new(
        input: Input,
        layout: Vec<Attribute>,
        plan: physical::PhysicalAggregate,
        dialect: Dialect,
    ) -> AggregateExec {
        let finder = if plan.sorted {
            Finder::Latest(None)
        } else {
            Finder::Hash(KeyIndex::default())
        };
        let accumulators = plan
            .calls
            .iter()
            .map(|(named, _)| GroupsAccumulator::new(&named.call, dialect))
            .collect();
        let keys = BatchBuilder::new(types_of(&plan.finished_layout()[..plan.keys.len()])).finish();
        AggregateExec {
            input: Some(input),
            layout,
            plan,
            finder,
            keys,
            accumulators,
            emitted: 0,
        }
    }

    fn open_groups(&mut self, keys: &Batch) {
        let canonical = |column: &Rc<Column>| match column.data_type().is_floating() {
            true => Rc::new(Column::from_cells(
                column.data_type(),
                column.cells().map(|cell| cell.canonical()),
            )),
            false => column.clone(),
        };
        self.keys.extend(&Batch::new(
            keys.columns().iter().map(canonical).collect(),
            keys.rows(),
        ));
        self.accumulators
            .iter_mut()
            .for_each(|groups| groups.open(keys.rows()));
    }

    /// The group of each row, opening new ones as needed.
    fn find_groups(&mut self, keys: &Batch) -> Vec<u32> {
        let (packed, held) = (Keys::pack(keys, &[]), self.keys.rows() as u32);
        let groups = match &mut self.finder {
            _ if self.plan.keys.is_empty() => vec![0; keys.rows()],
            Finder::Hash(index) => index.insert_all(&packed),
            Finder::Latest(latest) => {
                let mut count = held;
                let group = |row: usize| {
                    if latest
                        .as_ref()
                        .is_none_or(|latest| latest.get() != packed.get(row))
                    {
                        (*latest, count) = (Some(packed.get(row).owned()), count + 1);
                    }
                    count - 1
                };
                (0..keys.rows()).map(group).collect()
            }
        };
        let mut firsts = Vec::new();
        for (row, &group) in groups.iter().enumerate() {
            if group == held + firsts.len() as u32 {
                firsts.push(row as u32);
            }
        }
        self.open_groups(&keys.take(&firsts));
        groups
    }

    fn absorb(&mut self, batch: &Batch, context: &mut TaskContext<'_>) -> Result<()> {
        context.charge(
            if self.plan.sorted {
                cost::MERGE_ROW
            } else {
                cost::HASH_ROW
            },
            batch.rows(),
        );
        let emitted = std::mem::take(&mut self.emitted);
        self.accumulators
            .iter_mut()
            .for_each(|groups| groups.close(emitted));
        self.keys = self.keys.slice(emitted..self.keys.rows());
        let groups = self.find_groups(&context.over(&self.layout).project(&self.plan.keys, batch)?);
        for ((named, feed), accumulators) in self.plan.calls.iter().zip(&mut self.accumulators) {
            let sources = named.sources(*feed);
            context.charge(cost::of_calls(&sources), batch.rows());
            let values = context.over(&self.layout).batch(&sources, batch)?;
            match feed {
                AggregateInput::Rows => accumulators.add_all(&groups, &values)?,
                AggregateInput::Accumulators => accumulators.merge_all(&groups, &values)?,
            }
        }
        Ok(())
    }

    fn emit(&mut self, count: usize, context: &mut TaskContext<'_>) -> Result<Batch> {
        let groups = self.emitted..self.emitted + count;
        let mut rows = self.keys.slice(groups.clone());
        for accumulators in &mut self.accumulators {
            rows = rows.beside(match self.plan.results {
                Some(_) => accumulators.results(groups.clone())?,
                None => accumulators.states(groups.clone()),
            });
        }
        self.emitted = groups.end;
        let Some(results) = &self.plan.results else {
            return Ok(rows);
        };
        context.charge(cost::of_calls(results.iter().map(|item| &item.expr)), count);
        context
            .over(&self.plan.finished_layout())
            .project(results, &rows)
    }
}

impl BatchOperator for AggregateExec {
    fn poll(&mut self, context: &mut TaskContext<'_>) -> Result<Poll> {
        let finished = match self
            .input
            .as_mut()
            .map(|input| input.poll(context))
            .transpose()?
        {
            Some(Poll::Rows(batch)) => {
                self.absorb(&batch, context)?;
                if self.plan.sorted {
                    self.keys.rows() - 1
                } else {
                    0
                }
            }
            Some(Poll::Busy) => 0,
            Some(Poll::Done) => {
                self.input = None;
                // Without GROUP BY there is one group even if there is no row.
                if self.plan.keys.is_empty() && self.keys.rows() == 0 {
                    self.open_groups(&Batch::unit());
                }
                0
            }
            None if self.keys.rows() == self.emitted => return Ok(Poll::Done),
            None => (self.keys.rows() - self.emitted).min(BATCH_ROWS),
        };
        Ok(if finished == 0 {
            Poll::Busy
        } else {
            self.emit(finished, context)?.into()
        })
    }
}
