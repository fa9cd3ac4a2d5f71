//! Deals a table's rows into partitions, and works out when each row arrives.
//!
//! Without options that say otherwise, each subtask has one partition: its files, or its share of a
//! generator. A table can instead state how many partitions it has, and can have columns that give
//! each row's partition and time of arrival. That is how a file stands in for a topic.

use super::pace::Pace;
use crate::base::error::{Class, Result};
use crate::base::limits;
use crate::base::settings::{self, Settings};
use crate::base::sorting::Sorting;
use crate::data::{Batch, RowKind};
use crate::formats::generator::Generator;
use crate::plan::{Table, TableFile};
use crate::sim::{Duration, Time};

pub struct SourcePartition {
    pub name: String,
    pub rows: PartitionRows,
}

pub enum PartitionRows {
    Stored {
        /// All of the table's columns.
        rows: Batch,
        /// Empty if all rows insert.
        kinds: Vec<RowKind>,
        /// In ascending order. Empty if the rows come at the source's pace.
        arrivals: Vec<Time>,
    },
    /// The count is `None` if there is no end to the rows.
    Generated { count: Option<u64> },
}

impl SourcePartition {
    /// A partition whose rows come at the source's pace.
    pub(super) fn stored(name: String, rows: Batch, kinds: Vec<RowKind>) -> SourcePartition {
        let rows = PartitionRows::Stored {
            rows,
            kinds,
            arrivals: Vec::new(),
        };
        SourcePartition { name, rows }
    }

    /// `None` if it is endless.
    pub fn len(&self) -> Option<u64> {
        match &self.rows {
            PartitionRows::Stored { rows, .. } => Some(rows.rows() as u64),
            PartitionRows::Generated { count } => *count,
        }
    }

    /// The offset after its last row, which an endless partition never reaches.
    pub(super) fn end_offset(&self) -> u64 {
        self.len().unwrap_or(u64::MAX)
    }
}

pub(super) fn of_table(
    table: &Table,
    pace: Pace,
    settings: &Settings,
) -> Result<Vec<SourcePartition>> {
    let options = table.connector();
    let subtasks = options
        .parallelism
        .unwrap_or(settings.get(&settings::PARALLELISM));
    if let Some(generator) = &options.generator {
        let count = options.partitions.unwrap_or(subtasks);
        return Ok(generated(table, generator, count.into()));
    }
    if has_stated_partitions(table) || options.arrival_column.is_some() {
        return dealt_row_by_row(table, pace);
    }
    Ok(dealt_file_by_file(table, subtasks as usize))
}

/// Whether the table's options say what its partitions are, whatever its files.
fn has_stated_partitions(table: &Table) -> bool {
    table.connector().partitions.is_some() || table.connector().partition_column.is_some()
}

fn numbered_name(table: &Table, number: u64) -> String {
    format!("{}, partition {number}", table.name)
}

fn generated(table: &Table, generator: &Generator, partitions: u64) -> Vec<SourcePartition> {
    let partition = |number: u64| {
        let share_of = |rows: u64| rows.saturating_sub(number).div_ceil(partitions);
        SourcePartition {
            name: numbered_name(table, number),
            rows: PartitionRows::Generated {
                count: generator.rows.map(share_of),
            },
        }
    };
    (0..partitions).map(partition).collect()
}

fn dealt_file_by_file(table: &Table, subtasks: usize) -> Vec<SourcePartition> {
    let files = &table.files;
    let count = if table.connector().has_partition_per_file {
        files.len()
    } else {
        files.len().min(subtasks)
    };
    let partition = |number: usize| {
        let share: Vec<&TableFile> = files[number..].iter().step_by(count).collect();
        concatenated(&share)
    };
    (0..count).map(partition).collect()
}

/// A subtask of Flink's file source reads a file to its end before it opens the next, and has one
/// watermark for them all. So the rows of a later file can be late. Flink promises no order of the
/// files, and Weir takes that of their names.
fn concatenated(files: &[&TableFile]) -> SourcePartition {
    let mut rows = files[0].rows.clone();
    let mut kinds = files[0].kinds.clone();
    for file in &files[1..] {
        // A file without kinds has only inserts.
        if !file.kinds.is_empty() {
            kinds.resize(rows.rows(), RowKind::Insert);
        }
        kinds.extend(&file.kinds);
        rows.extend(&file.rows);
    }
    if !kinds.is_empty() {
        kinds.resize(rows.rows(), RowKind::Insert);
    }
    let name = match files {
        [only] => only.path.clone(),
        [first, second] => format!("{} and {}", first.path, second.path),
        _ => format!("{} and {} more files", files[0].path, files.len() - 1),
    };
    SourcePartition::stored(name, rows, kinds)
}

/// A row that has been dealt to a partition. Rows sort by their arrival, and then as they were
/// written.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct DealtRow {
    arrival: Time,
    /// Its position among the rows of all the table's files.
    number: u32,
}

/// A row goes to the partition that it names. Failing that, rows go to the stated partitions in
/// turn, or else each file is a partition.
fn dealt_row_by_row(table: &Table, pace: Pace) -> Result<Vec<SourcePartition>> {
    let is_stated = has_stated_partitions(table);
    let count = if is_stated {
        table.connector().partitions.unwrap_or(1) as usize
    } else {
        table.files.len()
    };
    let mut dealt: Vec<Vec<DealtRow>> = vec![Vec::new(); count];
    let mut all_rows = Batch::from_rows(table.fields.iter().map(|field| field.data_type), []);
    let mut all_kinds: Vec<RowKind> = Vec::new();
    let arrival_column = ArrivalColumn::of(table);

    for (file_number, file) in table.files.iter().enumerate() {
        for row in 0..file.rows.rows() {
            let number = all_rows.rows() + row;
            let refusal = |problem: String| {
                Class::WeirInvalidQuery.error(format!(
                    "Row {} of {} {problem}.",
                    row + 1,
                    file.path
                ))
            };
            let partition = match partition_of(table, &file.rows, row).map_err(refusal)? {
                Some(named) => named,
                None if is_stated => number % dealt.len(),
                None => file_number,
            };
            let arrival = match &arrival_column {
                Some(column) => column.arrival(&file.rows, row).map_err(refusal)?,
                None => Time::START + pace.row * number as u64,
            };
            if partition >= dealt.len() {
                dealt.resize(partition + 1, Vec::new());
            }
            dealt[partition].push(DealtRow {
                arrival,
                number: number as u32,
            });
            all_kinds.extend(file.kinds.get(row));
        }
        all_rows.extend(&file.rows);
    }

    let mut partitions = Vec::new();
    for (number, share) in dealt.into_iter().enumerate() {
        let name = if is_stated {
            numbered_name(table, number as u64)
        } else {
            table.files[number].path.clone()
        };
        let rows = in_order_of_arrival(share, &all_rows, &all_kinds);
        partitions.push(SourcePartition { name, rows });
    }
    Ok(partitions)
}

fn in_order_of_arrival(
    mut share: Vec<DealtRow>,
    all_rows: &Batch,
    all_kinds: &[RowKind],
) -> PartitionRows {
    share.order();
    let numbers: Vec<u32> = share.iter().map(|row| row.number).collect();
    let kind_of = |number: &u32| all_kinds.get(*number as usize).copied();
    PartitionRows::Stored {
        rows: all_rows.take(&numbers),
        kinds: numbers.iter().filter_map(kind_of).collect(),
        arrivals: share.iter().map(|row| row.arrival).collect(),
    }
}

/// The partition that a row names, if its table has a column for that. An error ends a sentence
/// that begins with the row.
pub fn partition_of(table: &Table, rows: &Batch, row: usize) -> Result<Option<usize>, String> {
    let options = table.connector();
    let Some(column) = options.partition_column else {
        return Ok(None);
    };
    let cell = rows.columns()[column].get(row);
    let count = options.partitions.map_or(limits::PARTITIONS.max, u64::from);
    if cell.is_null() || !(0..count as i64).contains(&cell.int()) {
        let name = &table.fields[column].name;
        return Err(format!(
            "needs a partition from 0 to {} in `{name}`",
            count - 1
        ));
    }
    Ok(Some(cell.int() as usize))
}

/// The column that says when each row arrives. A number in it is milliseconds since the run began.
/// If it holds timestamps, the run begins at the earliest of them.
struct ArrivalColumn<'t> {
    position: usize,
    name: &'t str,
    /// `None` unless it holds timestamps.
    earliest_micros: Option<i64>,
}

impl ArrivalColumn<'_> {
    fn of(table: &Table) -> Option<ArrivalColumn<'_>> {
        let position = table.connector().arrival_column?;
        let field = &table.fields[position];
        let mut earliest_micros = None;
        if field.data_type.is_timestamp() {
            let cells = table
                .files
                .iter()
                .flat_map(|file| file.rows.columns()[position].cells());
            earliest_micros = cells
                .filter(|cell| !cell.is_null())
                .map(|cell| cell.int())
                .min();
        }
        Some(ArrivalColumn {
            position,
            name: &field.name,
            earliest_micros,
        })
    }

    /// An error ends a sentence that begins with the row.
    fn arrival(&self, rows: &Batch, row: usize) -> Result<Time, String> {
        match self.millis_since_start(rows, row) {
            Some(millis) if millis <= limits::TIME_MS.max => {
                Ok(Time::START + Duration::millis(millis))
            }
            _ => Err(format!(
                "needs a time of arrival in `{}`, within a year of the run's start",
                self.name
            )),
        }
    }

    fn millis_since_start(&self, rows: &Batch, row: usize) -> Option<u64> {
        let cell = rows.columns()[self.position].get(row);
        if cell.is_null() {
            return None;
        }
        let millis = match self.earliest_micros {
            Some(earliest) => (cell.int() - earliest) / 1000,
            None => cell.int(),
        };
        u64::try_from(millis).ok()
    }
}
