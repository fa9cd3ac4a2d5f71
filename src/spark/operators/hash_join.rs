//! Joins that hold one side whole and stream the other past it.
//!
//! With keys this is a hash join. With none, every build row has the same empty key, so each is a
//! candidate for every probe row: a nested loop.

use std::rc::Rc;

use super::join_output::{JoinCursor, JoinShape};
use super::{BatchOperator, Input, Poll, TaskContext};
use crate::base::error::Result;
use crate::data::{Batch, BatchBuilder, Cell, DataType, KeyIndex, Keys, NO_ROW};
use crate::spark::BATCH_ROWS;
use crate::spark::scheduler::cost;

/// Rows, chained by key.
pub struct BuildTable {
    rows: Batch,
    index: KeyIndex,
    /// The first and last row of each key's chain.
    ends: Vec<(u32, u32)>,
    next: Vec<u32>,
    has_null_key: bool,
}

impl BuildTable {
    pub fn new(types: impl Iterator<Item = DataType>) -> BuildTable {
        BuildTable {
            rows: BatchBuilder::new(types).finish(),
            index: KeyIndex::default(),
            ends: Vec::new(),
            next: Vec::new(),
            has_null_key: false,
        }
    }

    pub fn has_null_key(&self) -> bool {
        self.has_null_key
    }

    pub fn add(&mut self, batch: &Batch, keys: &Batch) {
        let has_nulls = keys.has_nulls();
        self.has_null_key |= has_nulls;
        for (position, key) in self
            .index
            .insert_all(&Keys::pack(keys, &[]))
            .into_iter()
            .enumerate()
        {
            let row = self.next.len() as u32;
            self.next.push(NO_ROW);
            match self.ends.get_mut(key as usize) {
                // NULL equals nothing, so the chain of such a key stays empty.
                None if has_nulls && keys.cells(position).any(Cell::is_null) => {
                    self.ends.push((NO_ROW, NO_ROW))
                }
                None => self.ends.push((row, row)),
                Some((NO_ROW, _)) => {}
                Some((_, last)) => self.next[std::mem::replace(last, row) as usize] = row,
            }
        }
        self.rows.extend(batch);
    }

    /// For a join that `is_null_aware`, any row will do as the match of a key that might equal it.
    fn heads(&self, keys: &Batch, is_null_aware: bool) -> Vec<u32> {
        let mut heads = self.index.find_all(&Keys::pack(keys, &[]));
        for (row, head) in heads.iter_mut().enumerate() {
            let might_equal = || {
                self.has_null_key || (!self.next.is_empty() && keys.cells(row).any(Cell::is_null))
            };
            *head = if is_null_aware && might_equal() {
                0
            } else {
                self.ends.get(*head as usize).map_or(NO_ROW, |ends| ends.0)
            };
        }
        heads
    }
}

pub struct ProbeJoin {
    shape: JoinShape,
    /// The side still to be read into `table`, when this task has to build its own.
    build: Option<Input>,
    table: Rc<BuildTable>,
    /// `None` once it has given all its rows.
    probe: Option<Input>,
    pairing: Option<JoinCursor>,
    /// Empty unless unmatched build rows are kept. Those are emitted last, from the end.
    matched: Vec<bool>,
}

fn no_matches(shape: &JoinShape, table: &BuildTable) -> Vec<bool> {
    vec![
        false;
        if shape.keeps_unmatched_build_rows() {
            table.next.len()
        } else {
            0
        }
    ]
}

impl ProbeJoin {
    pub fn new(shape: JoinShape, probe: Input, table: Rc<BuildTable>) -> ProbeJoin {
        let matched = no_matches(&shape, &table);
        ProbeJoin {
            shape,
            build: None,
            table,
            probe: Some(probe),
            pairing: None,
            matched,
        }
    }

    /// A join that first reads all of `build`.
    pub fn building(shape: JoinShape, probe: Input, build: Input) -> ProbeJoin {
        let table = Rc::new(BuildTable::new(shape.build.types()));
        ProbeJoin {
            build: Some(build),
            ..ProbeJoin::new(shape, probe, table)
        }
    }
}

impl BatchOperator for ProbeJoin {
    fn poll(&mut self, context: &mut TaskContext<'_>) -> Result<Poll> {
        if let Some(build) = &mut self.build {
            match build.poll(context)? {
                Poll::Rows(batch) => {
                    context.charge(cost::HASH_ROW, batch.rows());
                    let table = Rc::get_mut(&mut self.table)
                        .expect("a table that is being built is not shared");
                    table.add(&batch, &self.shape.build.keys_of(&batch, context)?);
                }
                Poll::Busy => {}
                Poll::Done => {
                    (self.build, self.matched) = (None, no_matches(&self.shape, &self.table))
                }
            }
        } else if let Some(pairing) = self.pairing.as_mut().filter(|pairing| !pairing.is_done()) {
            return Ok(pairing
                .advance(
                    &self.shape,
                    &self.table.rows,
                    &self.table.next,
                    &mut self.matched,
                    context,
                )?
                .into());
        } else if let Some(probe) = &mut self.probe {
            match probe.poll(context)? {
                Poll::Rows(batch) => {
                    context.charge(cost::HASH_ROW, batch.rows());
                    let heads = self.table.heads(
                        &self.shape.probe.keys_of(&batch, context)?,
                        self.shape.is_null_aware,
                    );
                    self.pairing = Some(JoinCursor::new(batch, heads));
                }
                Poll::Busy => {}
                Poll::Done => self.probe = None,
            }
        } else if self.matched.is_empty() {
            return Ok(Poll::Done);
        } else {
            let rows = self.matched.len().saturating_sub(BATCH_ROWS)..self.matched.len();
            let unmatched = self
                .shape
                .unmatched(&self.table.rows, rows.clone(), &self.matched);
            self.matched.truncate(rows.start);
            return Ok(unmatched.into());
        }
        Ok(Poll::Busy)
    }
}
