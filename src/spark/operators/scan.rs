//! The operators that read a task's share of a source: a range of numbers, literal rows, or files.
//!
//! A table's files are parsed before the query runs. A scan only works out which of their
//! rows a real task would have found in its splits, and charges for those.

use std::ops::Range;
use std::rc::Rc;

use super::operator::{BATCH_ROWS, BatchOperator, BoxedOperator, Poll, TaskContext};
use super::row_wise::ConcatExec;
use crate::base::error::Result;
use crate::data::{Batch, Column, DataType, Values};
use crate::spark::cost;
use crate::spark::physical::{FileScan, FileSplit, Scan, ScanSource};

/// The operator that reads one `partition` of `scan`.
pub fn build_scan(scan: &Scan, partition: u32) -> BoxedOperator {
    let even_share = |rows: u64| {
        let start = |partition: u32| rows * u64::from(partition) / u64::from(scan.tasks);
        start(partition)..start(partition + 1)
    };
    match &scan.source {
        ScanSource::Range(range) => Box::new(ScanExec {
            rows: ScannedRows::Sequence {
                start: range.start,
                step: range.step,
            },
            remaining: even_share(range.rows),
        }),
        ScanSource::Values(rows) => scan_stored(rows.clone(), even_share(rows.rows() as u64)),
        ScanSource::OneRow => scan_stored(Batch::unit(), 0..1),
        ScanSource::Empty => scan_stored(Batch::unit(), 0..0),
        ScanSource::Files(files) => {
            let splits = files.tasks[partition as usize]
                .iter()
                .filter(|split| !files.skipped.contains(&split.file));
            Box::new(ConcatExec::new(
                splits.map(|split| scan_split(files, split)),
            ))
        }
    }
}

fn scan_stored(rows: Batch, positions: Range<u64>) -> BoxedOperator {
    Box::new(ScanExec {
        rows: ScannedRows::Stored(rows),
        remaining: positions,
    })
}

/// A split cannot know whether it starts with a whole line. So it skips its first line, and reads
/// one line past its end. That way each line is read by exactly one split.
fn scan_split(scan: &FileScan, split: &FileSplit) -> BoxedOperator {
    let file = &scan.table.files[split.file];
    let first_row_after = |byte: u64| match &file.offsets {
        _ if byte == 0 => 0,
        Some(offsets) => offsets.partition_point(|start| *start <= byte) as u64,
        None => file.rows.rows() as u64,
    };
    let positions = first_row_after(split.bytes.start)..first_row_after(split.bytes.end);
    let rows = file.rows.select(&scan.columns);
    if file.malformed.is_empty() {
        return scan_stored(rows, positions);
    }

    // Whether a malformed record is dropped depends on which of its columns the scan reads.
    let dropped: Vec<u64> = file
        .malformed
        .iter()
        .filter(|record| record.is_dropped(&scan.columns, scan.table.fields.len()))
        .map(|record| record.row as u64)
        .collect();
    let kept: Vec<u32> = positions
        .filter(|row| dropped.binary_search(row).is_err())
        .map(|row| row as u32)
        .collect();
    scan_stored(rows.take(&kept), 0..kept.len() as u64)
}

/// Emits a range of the rows of a source, one batch at a time.
struct ScanExec {
    rows: ScannedRows,
    /// The positions that are still to be emitted.
    remaining: Range<u64>,
}

enum ScannedRows {
    /// The numbers of `range(...)`, which are made as they are needed.
    Sequence {
        start: i64,
        step: i64,
    },
    Stored(Batch),
}

impl BatchOperator for ScanExec {
    fn poll(&mut self, context: &mut TaskContext<'_>) -> Result<Poll> {
        if self.remaining.is_empty() {
            return Ok(Poll::Done);
        }
        let first = self.remaining.start;
        let end = self.remaining.end.min(first + BATCH_ROWS as u64);
        let count = (end - first) as usize;
        self.remaining.start = end;
        context.charge(cost::SCAN_ROW, count);
        let batch = match &self.rows {
            ScannedRows::Stored(rows) => rows.slice(first as usize..end as usize),
            ScannedRows::Sequence { start, step } => {
                let ids = (first..end)
                    .map(|position| start.wrapping_add(step.wrapping_mul(position as i64)))
                    .collect();
                let column = Column::without_nulls(DataType::BigInt, Values::Int(ids));
                Batch::new(vec![Rc::new(column)], count)
            }
        };
        Ok(Poll::Rows(batch))
    }
}

/// An operator that emits batches which the driver already holds, at no cost.
pub fn replay(batches: Vec<Batch>) -> BoxedOperator {
    Box::new(ReplayExec(batches.into_iter()))
}

struct ReplayExec(std::vec::IntoIter<Batch>);

impl BatchOperator for ReplayExec {
    fn poll(&mut self, _: &mut TaskContext<'_>) -> Result<Poll> {
        Ok(self.0.next().map_or(Poll::Done, Poll::Rows))
    }
}
