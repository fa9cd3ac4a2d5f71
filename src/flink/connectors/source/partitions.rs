//! Deals a table's rows into partitions, and works out when each arrives.

use super::Pace;
use crate::base::error::{Class, Result};
use crate::base::limits;
use crate::base::settings::{self, Settings};
use crate::base::sorting::Sorting;
use crate::data::{Batch, RowKind};
use crate::plan::{self, Table};
use crate::sim::{Duration, Time};

pub struct SourcePartition {
    pub name: String,
    pub rows: PartitionRows,
}

pub enum PartitionRows {
    Stored {
        /// All of the table's columns.
        rows: Batch,
        /// Empty if they all insert.
        kinds: Vec<RowKind>,
        /// In ascending order. Empty if they come at the source's pace.
        arrivals: Vec<Time>,
    },
    /// `None` if there is no end to them.
    Generated { count: Option<u64> },
}

impl SourcePartition {
    pub(super) fn stored(name: String, rows: Batch, kinds: Vec<RowKind>) -> SourcePartition {
        SourcePartition {
            name,
            rows: PartitionRows::Stored {
                rows,
                kinds,
                arrivals: Vec::new(),
            },
        }
    }

    pub fn len(&self) -> Option<u64> {
        match &self.rows {
            PartitionRows::Stored { rows, .. } => Some(rows.rows() as u64),
            PartitionRows::Generated { count } => *count,
        }
    }
}

/// Without options that say otherwise, each subtask has one partition: its files, or its share of a
/// generator.
pub(super) fn of_table(
    table: &Table,
    pace: Pace,
    settings: &Settings,
) -> Result<Vec<SourcePartition>> {
    let (feed, name) = (table.feed(), |number: u64| {
        format!("{}, partition {number}", table.name)
    });
    if let Some(generator) = &feed.generator {
        let count = u64::from(
            feed.partitions
                .or(feed.parallelism)
                .unwrap_or(settings.get(&settings::PARALLELISM)),
        );
        let share = |number: u64| {
            generator
                .rows
                .map(|rows| rows.saturating_sub(number).div_ceil(count))
        };
        return Ok((0..count)
            .map(|number| SourcePartition {
                name: name(number),
                rows: PartitionRows::Generated {
                    count: share(number),
                },
            })
            .collect());
    }
    let is_dealt = feed.partitions.is_some() || feed.partition_column.is_some();
    if !is_dealt && feed.arrival_column.is_none() {
        let files = table.partitions.len();
        let subtasks = feed
            .parallelism
            .unwrap_or(settings.get(&settings::PARALLELISM)) as usize;
        let count = if feed.has_partition_per_file {
            files
        } else {
            files.min(subtasks)
        };
        let share = |first: usize| {
            one_after_another(
                &table.partitions[first..]
                    .iter()
                    .step_by(count)
                    .collect::<Vec<_>>(),
            )
        };
        return Ok((0..count).map(share).collect());
    }

    let (mut all, mut kinds) = (
        Batch::from_rows(table.fields.iter().map(|field| field.data_type), []),
        Vec::new(),
    );
    let mut members: Vec<Vec<(Time, u32)>> = vec![
        Vec::new();
        if is_dealt {
            feed.partitions.unwrap_or(1) as usize
        } else {
            table.partitions.len()
        }
    ];
    let arrivals = Arrivals::of(table);
    for (position, file) in table.partitions.iter().enumerate() {
        for row in 0..file.rows.rows() {
            let number = all.rows() + row;
            let refusal = |problem: String| {
                Class::WeirInvalidQuery.error(format!(
                    "Row {} of {} {problem}.",
                    row + 1,
                    file.file
                ))
            };
            let partition = match partition_of(table, &file.rows, row).map_err(refusal)? {
                Some(named) => named,
                None if is_dealt => number % members.len(),
                None => position,
            };
            let arrival = arrivals
                .of_row(table, &file.rows, row)
                .map_err(refusal)?
                .unwrap_or(Time::START + pace.row * number as u64);
            members.resize(members.len().max(partition + 1), Vec::new());
            members[partition].push((arrival, number as u32));
            kinds.extend(file.kinds.get(row));
        }
        all.extend(&file.rows);
    }
    let partition = |(number, mut members): (usize, Vec<(Time, u32)>)| {
        members.order();
        let (arrivals, rows): (Vec<Time>, Vec<u32>) = members.into_iter().unzip();
        let kinds = rows
            .iter()
            .filter_map(|&row| kinds.get(row as usize).copied())
            .collect();
        let name = if is_dealt {
            name(number as u64)
        } else {
            table.partitions[number].file.clone()
        };
        SourcePartition {
            name,
            rows: PartitionRows::Stored {
                rows: all.take(&rows),
                kinds,
                arrivals,
            },
        }
    };
    Ok(members.into_iter().enumerate().map(partition).collect())
}

/// A subtask of Flink's file source reads a file to its end before it opens the next, and has one
/// watermark for them all. So the rows of a later file can be late. Flink promises no order of the
/// files, and Weir takes that of their names.
fn one_after_another(files: &[&plan::TableFile]) -> SourcePartition {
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
        [only] => only.file.clone(),
        [first, second] => format!("{} and {}", first.file, second.file),
        _ => format!("{} and {} more files", files[0].file, files.len() - 1),
    };
    SourcePartition::stored(name, rows, kinds)
}

/// The partition that a row names, if its table has a column for that. An error says what is wrong
/// with the row.
pub fn partition_of(
    table: &Table,
    rows: &Batch,
    row: usize,
) -> std::result::Result<Option<usize>, String> {
    let Some(column) = table.feed().partition_column else {
        return Ok(None);
    };
    let (cell, count) = (
        rows.columns()[column].get(row),
        table
            .feed()
            .partitions
            .map_or(limits::PARTITIONS.most, u64::from),
    );
    match cell.is_null() || !(0..count as i64).contains(&cell.int()) {
        true => Err(format!(
            "needs a partition from 0 to {} in `{}`",
            count - 1,
            table.fields[column].name
        )),
        false => Ok(Some(cell.int() as usize)),
    }
}

/// A number is milliseconds since the run began. The run begins at the earliest timestamp.
struct Arrivals {
    first_micros: Option<i64>,
}

impl Arrivals {
    fn of(table: &Table) -> Arrivals {
        let column = table
            .feed()
            .arrival_column
            .filter(|column| table.fields[*column].data_type.is_timestamp());
        let cells = column.into_iter().flat_map(|column| {
            table
                .partitions
                .iter()
                .flat_map(move |file| file.rows.columns()[column].cells())
        });
        Arrivals {
            first_micros: cells
                .filter(|cell| !cell.is_null())
                .map(|cell| cell.int())
                .min(),
        }
    }

    fn of_row(
        &self,
        table: &Table,
        rows: &Batch,
        row: usize,
    ) -> std::result::Result<Option<Time>, String> {
        let Some(column) = table.feed().arrival_column else {
            return Ok(None);
        };
        let cell = Some(rows.columns()[column].get(row)).filter(|cell| !cell.is_null());
        let millis = cell.map(|cell| {
            self.first_micros
                .map_or(cell.int(), |first| (cell.int() - first) / 1000)
        });
        match millis
            .and_then(|millis| u64::try_from(millis).ok())
            .filter(|millis| *millis <= limits::TIME_MS.most)
        {
            Some(millis) => Ok(Some(Time::START + Duration::millis(millis))),
            None => Err(format!(
                "needs a time of arrival in `{}`, within a year of the run's start",
                table.fields[column].name
            )),
        }
    }
}
