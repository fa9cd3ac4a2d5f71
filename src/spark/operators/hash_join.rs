//! Joins that hold one side whole and stream the other past it.
//!
//! With keys, this is Spark's `BroadcastHashJoinExec` or `ShuffledHashJoinExec`, which differ only
//! in who builds the hash table. Without keys, every build row has the same empty key, and so is a
//! candidate for every probe row. That makes the same code a nested loop: Spark's
//! `BroadcastNestedLoopJoinExec` or `CartesianProductExec`.

use std::rc::Rc;

use super::join_cursor::{BuildRows, JoinCursor, JoinSpec};
use super::operator::{BATCH_ROWS, BatchOperator, BoxedOperator, Poll, TaskContext};
use crate::base::error::Result;
use crate::data::Batch;
use crate::spark::cost;
use crate::spark::shuffle::HashedRelation;

/// Builds a hash table unless it was given one, probes it, and last emits its unmatched rows.
pub struct HashJoinExec {
    spec: JoinSpec,
    /// The build side, while this task is still reading it into `relation`.
    build: Option<BoxedOperator>,
    relation: Rc<HashedRelation>,
    /// The probe side, until it has ended.
    probe: Option<BoxedOperator>,
    cursor: Option<JoinCursor>,
    /// Whether each build row has had a match. It is empty unless unmatched build rows are kept.
    matched: Vec<bool>,
}

impl HashJoinExec {
    /// A join that probes a broadcast `relation`.
    pub fn probing(
        spec: JoinSpec,
        probe: BoxedOperator,
        relation: Rc<HashedRelation>,
    ) -> HashJoinExec {
        let mut join = HashJoinExec {
            spec,
            build: None,
            relation,
            probe: Some(probe),
            cursor: None,
            matched: Vec::new(),
        };
        join.start_tracking_matches();
        join
    }

    /// A join that first reads all of `build` into a hash table of its own.
    pub fn building(spec: JoinSpec, probe: BoxedOperator, build: BoxedOperator) -> HashJoinExec {
        let empty = Rc::new(HashedRelation::new(spec.build.types()));
        HashJoinExec {
            build: Some(build),
            ..HashJoinExec::probing(spec, probe, empty)
        }
    }

    fn start_tracking_matches(&mut self) {
        if self.spec.keeps_unmatched_build_rows() {
            self.matched = vec![false; self.relation.next_rows().len()];
        }
    }

    fn add_build_rows(&mut self, batch: &Batch, context: &mut TaskContext<'_>) -> Result<()> {
        context.charge(cost::HASH_ROW, batch.rows());
        let keys = self.spec.build.keys_of(batch, context)?;
        let relation =
            Rc::get_mut(&mut self.relation).expect("a table that is being built is not shared");
        relation.add(batch, &keys);
        Ok(())
    }

    /// Looks up the keys of `batch`. The following steps walk the chains that were found.
    fn look_up(&mut self, batch: Batch, context: &mut TaskContext<'_>) -> Result<()> {
        context.charge(cost::HASH_ROW, batch.rows());
        let keys = self.spec.probe.keys_of(&batch, context)?;
        let first_candidates = if self.spec.is_null_aware {
            self.relation.first_possible_matches(&keys)
        } else {
            self.relation.first_matches(&keys)
        };
        self.cursor = Some(JoinCursor::new(batch, first_candidates));
        Ok(())
    }

    /// Emits the unmatched build rows batch by batch from the end, so `matched` is its own cursor.
    fn emit_unmatched(&mut self) -> Poll {
        if self.matched.is_empty() {
            return Poll::Done;
        }
        let end = self.matched.len();
        let start = end.saturating_sub(BATCH_ROWS);
        let unmatched = self
            .spec
            .pad_unmatched(self.relation.rows(), start..end, &self.matched);
        self.matched.truncate(start);
        Poll::emit(unmatched)
    }
}

impl BatchOperator for HashJoinExec {
    fn poll(&mut self, context: &mut TaskContext<'_>) -> Result<Poll> {
        if let Some(build) = &mut self.build {
            match build.poll(context)? {
                Poll::Rows(batch) => self.add_build_rows(&batch, context)?,
                Poll::Busy => {}
                Poll::Done => {
                    self.build = None;
                    self.start_tracking_matches();
                }
            }
            return Ok(Poll::Busy);
        }

        if let Some(cursor) = &mut self.cursor
            && !cursor.is_done()
        {
            let build = BuildRows {
                rows: self.relation.rows(),
                next: self.relation.next_rows(),
                matched: &mut self.matched,
            };
            return Ok(Poll::emit(cursor.advance(&self.spec, build, context)?));
        }

        if let Some(probe) = &mut self.probe {
            match probe.poll(context)? {
                Poll::Rows(batch) => self.look_up(batch, context)?,
                Poll::Busy => {}
                Poll::Done => self.probe = None,
            }
            return Ok(Poll::Busy);
        }

        Ok(self.emit_unmatched())
    }
}
