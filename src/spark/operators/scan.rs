//! Where a task's rows come from: a range, literal rows, a file, or an earlier stage.

use std::collections::VecDeque;
use std::ops::Range;
use std::rc::Rc;

use super::{BatchOperator, Input, Poll, TaskContext};
use crate::base::error::Result;
use crate::data::{Batch, BatchBuilder, Column, DataType, Values};
use crate::expr::types_of;
use crate::sim::Duration;
use crate::spark::physical::{FileScan, Read, Scan, ScanSource, Split};
use crate::spark::scheduler::cost;
use crate::spark::shuffle::MapOutput;
use crate::spark::{BATCH_ROWS, Stage};

pub fn scan(scan: &Scan, partition: u32) -> Input {
    let share = |rows: u64| {
        rows * u64::from(partition) / u64::from(scan.tasks)
            ..rows * u64::from(partition + 1) / u64::from(scan.tasks)
    };
    let (source, positions) = match &scan.source {
        ScanSource::Range(range) => (
            Rows::Counted {
                start: range.start,
                step: range.step,
            },
            share(range.rows),
        ),
        ScanSource::Empty => (Rows::Stored(Batch::unit()), 0..0),
        ScanSource::Values(rows) => (Rows::Stored(rows.clone()), share(rows.rows() as u64)),
        ScanSource::OneRow => (Rows::Stored(Batch::unit()), 0..1),
        ScanSource::Files(files) => {
            let splits = files.tasks[partition as usize]
                .iter()
                .filter(|split| !files.skipped.contains(&split.file));
            return Box::new(
                splits
                    .map(|split| Box::new(read_split(files, split)) as Input)
                    .collect::<VecDeque<_>>(),
            );
        }
    };
    Box::new(Scanner { source, positions })
}

/// A split cannot know whether it starts with a whole line. So it skips its first, and reads one
/// line past its end.
fn read_split(scan: &FileScan, split: &Split) -> Scanner {
    let file = &scan.table.partitions[split.file];
    let first_after = |byte: u64| match &file.offsets {
        _ if byte == 0 => 0,
        Some(offsets) => offsets.partition_point(|start| *start <= byte) as u64,
        None => file.rows.rows() as u64,
    };
    let positions = first_after(split.bytes.start)..first_after(split.bytes.end);
    let rows = file.rows.select(&scan.columns);
    if file.malformed.is_empty() {
        return Scanner {
            source: Rows::Stored(rows),
            positions,
        };
    }
    let dropped = file
        .malformed
        .iter()
        .filter(|it| it.is_dropped(&scan.columns, scan.table.fields.len()));
    let dropped: Vec<u64> = dropped.map(|it| it.row as u64).collect();
    let kept: Vec<u32> = positions
        .filter(|row| dropped.binary_search(row).is_err())
        .map(|row| row as u32)
        .collect();
    Scanner {
        source: Rows::Stored(rows.take(&kept)),
        positions: 0..kept.len() as u64,
    }
}

enum Rows {
    Counted { start: i64, step: i64 },
    Stored(Batch),
}

struct Scanner {
    source: Rows,
    positions: Range<u64>,
}

impl BatchOperator for Scanner {
    fn poll(&mut self, context: &mut TaskContext<'_>) -> Result<Poll> {
        if self.positions.is_empty() {
            return Ok(Poll::Done);
        }
        let (first, end) = (
            self.positions.start,
            self.positions
                .end
                .min(self.positions.start + BATCH_ROWS as u64),
        );
        self.positions.start = end;
        context.cost += cost::SCAN_ROW * (end - first);
        Ok(Poll::Rows(match &self.source {
            Rows::Stored(rows) => rows.slice(first as usize..end as usize),
            Rows::Counted { start, step } => {
                let ids = (first..end)
                    .map(|position| start.wrapping_add(step.wrapping_mul(position as i64)))
                    .collect();
                Batch::new(
                    vec![Rc::new(Column::without_nulls(
                        DataType::BigInt,
                        Values::Int(ids),
                    ))],
                    (end - first) as usize,
                )
            }
        }))
    }
}

/// Gives these batches again.
pub fn replay(batches: Vec<Batch>) -> Input {
    Box::new(batches.into_iter())
}

impl BatchOperator for std::vec::IntoIter<Batch> {
    fn poll(&mut self, _: &mut TaskContext<'_>) -> Result<Poll> {
        Ok(self.next().map_or(Poll::Done, Poll::Rows))
    }
}

pub fn read_shuffle(stage: &Stage, read: &Read) -> Input {
    let (mappers, reducers) = read.blocks(stage.partitions);
    Box::new(ShuffleReader {
        outputs: mappers
            .rev()
            .map(|mapper| stage.map_output(mapper))
            .collect(),
        next_chunk: 0,
        reducers,
        types: types_of(&stage.plan.output).collect(),
        byte_cost: if read.is_local() {
            cost::LOCAL_READ_BYTE
        } else {
            cost::REMOTE_READ_BYTE
        },
    })
}

/// Gathers some reducers' slices of each mapper's chunks into full batches.
struct ShuffleReader {
    /// The mapper being read is last.
    outputs: Vec<Rc<MapOutput>>,
    next_chunk: usize,
    reducers: Range<u32>,
    types: Vec<DataType>,
    byte_cost: Duration,
}

impl BatchOperator for ShuffleReader {
    fn poll(&mut self, context: &mut TaskContext<'_>) -> Result<Poll> {
        if self.outputs.is_empty() {
            return Ok(Poll::Done);
        }
        let mut gathered = BatchBuilder::new(self.types.iter().copied());
        while let Some(output) = self.outputs.last().filter(|_| gathered.rows() < BATCH_ROWS) {
            if let Some(chunk) = output.chunks.get(self.next_chunk) {
                gathered.append(&chunk.rows, chunk.rows_for(&self.reducers));
                self.next_chunk += 1;
            } else {
                context.cost += self.byte_cost
                    * self
                        .reducers
                        .clone()
                        .map(|reducer| output.blocks[reducer as usize].0)
                        .sum();
                self.outputs.pop();
                self.next_chunk = 0;
            }
        }
        Ok(gathered.finish().into())
    }
}
