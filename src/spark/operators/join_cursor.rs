//! The part that all join algorithms share: turning candidate pairs into output rows.
//!
//! An algorithm's own job is only to say which *build* rows are candidates for each *probe* row. It
//! does so with chains: each probe row has a first candidate, and `next[build row]` is the
//! candidate after that one. A [`JoinCursor`] walks the chains, tests the rest of the join's
//! condition on each pair, and applies the join type:
//!
//! | Join type | A probe row with matches | A probe row without |
//! |---|---|---|
//! | Inner | one row for each match | nothing |
//! | Outer | one row for each match | one row, padded with NULLs |
//! | Semi | the row, once | nothing |
//! | Anti | nothing | the row |
//! | Existence | the row, once, and `true` | the row, and `false` |

use std::ops::Range;

use super::operator::{BATCH_ROWS, TaskContext};
use crate::base::error::{Class, Result};
use crate::data::{Batch, BatchBuilder, Cell, Column, DataType, NO_ROW};
use crate::expr::{Attribute, Expr, types_of};
use crate::plan::{JoinKind, Side};
use crate::spark::cost;
use crate::spark::physical::{PhysicalJoin, PhysicalPlan};

/// What a join computes, in terms of its probe and build sides.
pub struct JoinSpec {
    pub probe: JoinInput,
    pub build: JoinInput,
    /// Whether a NULL key matches every row, as it does for `NOT IN`.
    pub is_null_aware: bool,
    kind: JoinKind,
    build_side: Side,
    /// What the condition asks beyond equal keys.
    residual: Option<Expr>,
    /// The columns that `residual` reads: the left side's, and then the right's.
    pair_layout: Vec<Attribute>,
}

/// The columns and the join keys of one side.
pub struct JoinInput {
    layout: Vec<Attribute>,
    keys: Vec<Expr>,
}

impl JoinInput {
    pub fn keys_of(&self, batch: &Batch, context: &TaskContext<'_>) -> Result<Batch> {
        context.evaluator(&self.layout).batch(&self.keys, batch)
    }

    pub fn types(&self) -> impl Iterator<Item = DataType> {
        types_of(&self.layout)
    }
}

impl JoinSpec {
    /// `join` is the operator of `node`.
    pub fn new(join: &PhysicalJoin, node: &PhysicalPlan) -> JoinSpec {
        let input = |side: Side| JoinInput {
            layout: node.side(side).output.clone(),
            keys: join.keys[side].clone(),
        };
        let pair_columns = node.inputs.iter().flat_map(|input| input.output.clone());
        JoinSpec {
            probe: input(join.probe_side()),
            build: input(join.build_side()),
            is_null_aware: join.is_null_aware(),
            kind: join.kind,
            build_side: join.build_side(),
            residual: join.residual.clone(),
            pair_layout: pair_columns.collect(),
        }
    }

    pub fn keeps_unmatched_build_rows(&self) -> bool {
        self.kind.keeps_unmatched(self.build_side)
    }

    /// The output for those rows of `build`, among `rows`, that are not `matched`.
    pub fn pad_unmatched(&self, build: &Batch, rows: Range<usize>, matched: &[bool]) -> Batch {
        let unmatched: Vec<u32> = rows
            .filter(|&row| !matched[row])
            .map(|row| row as u32)
            .collect();
        let no_probe_rows = BatchBuilder::new(self.probe.types()).finish();
        let nulls = no_probe_rows.take(&vec![NO_ROW; unmatched.len()]);
        self.side_by_side(nulls, build.take(&unmatched))
    }

    /// Puts the left side's columns first, whichever side that is.
    fn side_by_side(&self, probe: Batch, build: Batch) -> Batch {
        match self.build_side {
            Side::Right => probe.concat_columns(build),
            Side::Left => build.concat_columns(probe),
        }
    }
}

/// The build rows that an algorithm holds.
pub struct BuildRows<'a> {
    pub rows: &'a Batch,
    /// For each row, the next candidate in its chain, or [`NO_ROW`].
    pub next: &'a [u32],
    /// For each row, whether it has had a match. It may be empty if the join need not know.
    pub matched: &'a mut [bool],
}

/// Pairs of a probe row and a build row, in order of probe row. A build row of [`NO_ROW`] stands
/// for NULLs.
#[derive(Default)]
struct JoinPairs {
    probe: Vec<u32>,
    build: Vec<u32>,
}

impl JoinPairs {
    #[inline]
    fn push(&mut self, probe_row: u32, build_row: u32) {
        self.probe.push(probe_row);
        self.build.push(build_row);
    }
}

/// A cursor through the candidates of one batch of probe rows. It can stop in the middle of a
/// chain, since one probe row may have millions of matches.
pub struct JoinCursor {
    probe: Batch,
    /// For each probe row, its next candidate, or [`NO_ROW`].
    candidates: Vec<u32>,
    /// The probe row at the cursor. Those before it have been through all their candidates.
    row: usize,
    /// Whether the first probe row that is not yet settled has had a match, perhaps in an earlier
    /// step.
    row_has_match: bool,
}

impl JoinCursor {
    pub fn new(probe: Batch, first_candidates: Vec<u32>) -> JoinCursor {
        JoinCursor {
            probe,
            candidates: first_candidates,
            row: 0,
            row_has_match: false,
        }
    }

    pub fn is_done(&self) -> bool {
        self.row == self.candidates.len()
    }

    /// Tests a batch of candidates, and returns the output rows in the order of the probe side.
    pub fn advance(
        &mut self,
        spec: &JoinSpec,
        build: BuildRows<'_>,
        context: &mut TaskContext<'_>,
    ) -> Result<Batch> {
        let first_row = self.row;
        let mut pairs = self.next_candidates(spec, build.next);
        context.charge(cost::JOIN_PAIR, pairs.probe.len());
        if let Some(residual) = &spec.residual {
            let rows = self.gather(spec, build.rows, &pairs);
            let passing = context
                .evaluator(&spec.pair_layout)
                .matching_rows(residual, &rows)?;
            let keep_passing =
                |rows: &[u32]| passing.iter().map(|&pair| rows[pair as usize]).collect();
            pairs = JoinPairs {
                probe: keep_passing(&pairs.probe),
                build: keep_passing(&pairs.build),
            };
        }
        if spec.kind.is_inner() {
            return Ok(self.gather(spec, build.rows, &pairs));
        }

        let output = self.apply_join_type(spec, first_row, &pairs, build.matched)?;
        Ok(match spec.kind {
            JoinKind::LeftSemi | JoinKind::LeftAnti => self.probe.take(&output.probe),
            JoinKind::Existence => {
                let marks = output.build.iter().map(|&row| Cell::Bool(row != NO_ROW));
                let marks = Column::from_cells(DataType::Boolean, marks);
                let marks = Batch::new(vec![marks.into()], output.build.len());
                self.probe.take(&output.probe).concat_columns(marks)
            }
            _ => self.gather(spec, build.rows, &output),
        })
    }

    /// Moves the cursor on by at most one batch of pairs.
    fn next_candidates(&mut self, spec: &JoinSpec, next: &[u32]) -> JoinPairs {
        // Without a residual condition every candidate is a match, and these types need only one.
        let asks_only_for_existence =
            spec.kind.is_semi_or_anti() || spec.kind == JoinKind::Existence;
        let one_is_enough = asks_only_for_existence && spec.residual.is_none();
        let mut pairs = JoinPairs {
            probe: Vec::with_capacity(BATCH_ROWS),
            build: Vec::with_capacity(BATCH_ROWS),
        };
        while !self.is_done() && pairs.probe.len() < BATCH_ROWS {
            match self.candidates[self.row] {
                NO_ROW => self.row += 1,
                candidate => {
                    pairs.push(self.row as u32, candidate);
                    self.candidates[self.row] = if one_is_enough {
                        NO_ROW
                    } else {
                        next[candidate as usize]
                    };
                }
            }
        }
        pairs
    }

    /// The pairs to emit for the probe rows from `first_row` to the cursor, which had these
    /// `matches`.
    fn apply_join_type(
        &mut self,
        spec: &JoinSpec,
        first_row: usize,
        matches: &JoinPairs,
        matched: &mut [bool],
    ) -> Result<JoinPairs> {
        let keeps_unmatched_probe_rows = spec.kind.keeps_unmatched(spec.build_side.other());
        let mut output = JoinPairs::default();
        let mut next_match = 0;
        let end_row = self.candidates.len().min(self.row + 1);
        for row in first_row as u32..end_row as u32 {
            while matches.probe.get(next_match) == Some(&row) {
                let partner = matches.build[next_match];
                next_match += 1;
                match spec.kind {
                    JoinKind::LeftSingle if self.row_has_match => {
                        let message = "A subquery that is used as a value gave more than one row.";
                        return Err(Class::ScalarSubqueryTooManyRows.error(message));
                    }
                    JoinKind::LeftSemi | JoinKind::Existence if self.row_has_match => {}
                    JoinKind::LeftAnti => {}
                    _ => output.push(row, partner),
                }
                self.row_has_match = true;
                if let Some(is_matched) = matched.get_mut(partner as usize) {
                    *is_matched = true;
                }
            }
            // The row at the cursor may still find a match in a later step.
            if (row as usize) < self.row {
                if !self.row_has_match && keeps_unmatched_probe_rows {
                    output.push(row, NO_ROW);
                }
                self.row_has_match = false;
            }
        }
        Ok(output)
    }

    /// The columns of both sides, for each of `pairs`.
    fn gather(&self, spec: &JoinSpec, build: &Batch, pairs: &JoinPairs) -> Batch {
        spec.side_by_side(self.probe.take(&pairs.probe), build.take(&pairs.build))
    }
}
