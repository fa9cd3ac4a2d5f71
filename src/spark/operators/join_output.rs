//! The part that all join algorithms share: turning candidate pairs into output rows.
//!
//! An algorithm's own job is only to say which *build* rows are candidates for each *probe* row. It
//! does so with chains: `heads[probe row]` is the first candidate, and `next[build row]` the one
//! after it.

use super::TaskContext;
use crate::base::error::{Class, Result};
use crate::data::{Batch, BatchBuilder, Cell, Column, DataType, NO_ROW};
use crate::expr::{Attribute, Expr, types_of};
use crate::plan::{JoinKind, Side};
use crate::spark::BATCH_ROWS;
use crate::spark::physical::{Physical, PhysicalJoin};
use crate::spark::scheduler::cost;

/// What a join computes, in terms of its probe and build sides.
pub struct JoinShape {
    kind: JoinKind,
    pub is_null_aware: bool,
    build_side: Side,
    pub probe: JoinInput,
    pub build: JoinInput,
    rest: Option<Expr>,
    /// The left side's columns, then the right's.
    both: Vec<Attribute>,
}

pub struct JoinInput {
    pub layout: Vec<Attribute>,
    keys: Vec<Expr>,
}

impl JoinInput {
    pub fn keys_of(&self, batch: &Batch, context: &TaskContext<'_>) -> Result<Batch> {
        context.over(&self.layout).batch(&self.keys, batch)
    }

    pub fn types(&self) -> impl Iterator<Item = DataType> {
        types_of(&self.layout)
    }
}

impl JoinShape {
    pub fn new(join: &PhysicalJoin, node: &Physical) -> JoinShape {
        let input = |side: Side| JoinInput {
            layout: node.inputs[side.index()].output.clone(),
            keys: join.keys[side.index()].clone(),
        };
        let build_side = join.build_side();
        let both = node
            .inputs
            .iter()
            .flat_map(|input| input.output.clone())
            .collect();
        JoinShape {
            kind: join.kind,
            is_null_aware: join.is_null_aware(),
            build_side,
            probe: input(build_side.other()),
            build: input(build_side),
            rest: join.rest.clone(),
            both,
        }
    }

    pub fn keeps_unmatched_build_rows(&self) -> bool {
        self.kind.keeps_unmatched(self.build_side)
    }

    fn side_by_side(&self, probe: Batch, build: Batch) -> Batch {
        if self.build_side == Side::Right {
            probe.beside(build)
        } else {
            build.beside(probe)
        }
    }

    /// Those of the build `rows` that matched nothing, padded with NULLs.
    pub fn unmatched(
        &self,
        build: &Batch,
        rows: std::ops::Range<usize>,
        matched: &[bool],
    ) -> Batch {
        let lonely: Vec<u32> = rows
            .filter(|&row| !matched[row])
            .map(|row| row as u32)
            .collect();
        let padding = BatchBuilder::new(self.probe.types())
            .finish()
            .take(&vec![NO_ROW; lonely.len()]);
        self.side_by_side(padding, build.take(&lonely))
    }
}

/// A cursor through the candidates of one batch of probe rows.
pub struct JoinCursor {
    probe: Batch,
    /// Each probe row's next candidate.
    heads: Vec<u32>,
    row: usize,
    /// Whether the probe row at the cursor has had a match in an earlier step.
    row_has_match: bool,
}

impl JoinCursor {
    pub fn new(probe: Batch, heads: Vec<u32>) -> JoinCursor {
        JoinCursor {
            probe,
            heads,
            row: 0,
            row_has_match: false,
        }
    }

    pub fn is_done(&self) -> bool {
        self.row == self.heads.len()
    }

    /// Tests a batch of candidates and gives the output rows, in the order of the probe side.
    /// `matched` has an entry for each build row if the join needs to know.
    pub fn advance(
        &mut self,
        shape: &JoinShape,
        build: &Batch,
        next: &[u32],
        matched: &mut [bool],
        context: &mut TaskContext<'_>,
    ) -> Result<Batch> {
        let first_row = self.row;
        let (probe_rows, build_rows) = self.candidates(shape, next);
        context.charge(cost::PAIR, probe_rows.len());
        let passing = match &shape.rest {
            Some(rest) => {
                let pairs =
                    shape.side_by_side(self.probe.take(&probe_rows), build.take(&build_rows));
                context.over(&shape.both).matching_rows(rest, &pairs)?
            }
            None => (0..probe_rows.len() as u32).collect(),
        };

        if matches!(shape.kind, JoinKind::Inner | JoinKind::Cross) {
            let side = |rows: &Batch, paired: &[u32]| {
                rows.take(
                    &passing
                        .iter()
                        .map(|&pair| paired[pair as usize])
                        .collect::<Vec<u32>>(),
                )
            };
            return Ok(shape.side_by_side(side(&self.probe, &probe_rows), side(build, &build_rows)));
        }

        let mut matches = passing
            .iter()
            .map(|&pair| (probe_rows[pair as usize], build_rows[pair as usize]))
            .peekable();
        let mut output: (Vec<u32>, Vec<u32>) = Default::default();
        for row in first_row as u32..self.heads.len().min(self.row + 1) as u32 {
            while let Some((_, partner)) = matches.next_if(|(probe_row, _)| *probe_row == row) {
                match (shape.kind, self.row_has_match) {
                    (JoinKind::LeftSingle, true) => {
                        return Err(Class::ScalarSubqueryTooManyRows
                            .error("A subquery that is used as a value gave more than one row."));
                    }
                    (JoinKind::LeftAnti, _) | (JoinKind::LeftSemi | JoinKind::Existence, true) => {}
                    _ => output.extend([(row, partner)]),
                }
                self.row_has_match = true;
                matched
                    .get_mut(partner as usize)
                    .into_iter()
                    .for_each(|flag| *flag = true);
            }
            let is_finished = (row as usize) < self.row;
            if is_finished
                && !std::mem::take(&mut self.row_has_match)
                && shape.kind.keeps_unmatched(shape.build_side.other())
            {
                output.extend([(row, NO_ROW)]);
            }
        }
        let probe = self.probe.take(&output.0);
        Ok(match shape.kind {
            JoinKind::LeftSemi | JoinKind::LeftAnti => probe,
            JoinKind::Existence => {
                let marks = Column::from_cells(
                    DataType::Boolean,
                    output.1.iter().map(|row| Cell::Bool(*row != NO_ROW)),
                );
                probe.beside(Batch::new(vec![marks.into()], output.1.len()))
            }
            _ => shape.side_by_side(probe, build.take(&output.1)),
        })
    }

    fn candidates(&mut self, shape: &JoinShape, next: &[u32]) -> (Vec<u32>, Vec<u32>) {
        let one_is_enough =
            (shape.kind.only_tests() || shape.kind == JoinKind::Existence) && shape.rest.is_none();
        let (mut probe_rows, mut build_rows) = (
            Vec::with_capacity(BATCH_ROWS),
            Vec::with_capacity(BATCH_ROWS),
        );
        while !self.is_done() && probe_rows.len() < BATCH_ROWS {
            match self.heads[self.row] {
                NO_ROW => self.row += 1,
                candidate => {
                    probe_rows.push(self.row as u32);
                    build_rows.push(candidate);
                    self.heads[self.row] = if one_is_enough {
                        NO_ROW
                    } else {
                        next[candidate as usize]
                    };
                }
            }
        }
        (probe_rows, build_rows)
    }
}
