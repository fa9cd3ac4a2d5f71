//! Sources: a table's rows, dealt into partitions that each have their own offset and watermark.
//!
//! A position in each partition is all that a source puts in a checkpoint. Rewinding to it is what
//! replays the rows that a crash lost, so rows that are added while the job runs are kept outside
//! it, in an [`Inbox`].

mod inbox;
mod partitions;
mod range;
mod reader;

use std::ops::Range;
use std::rc::Rc;

pub use inbox::{Addition, Inbox};
pub use partitions::{PartitionRows, SourcePartition, partition_of};
pub use reader::{ReaderContext, SourceReader, SplitPosition, SplitReader};

use crate::base::error::{Class, Result};
use crate::base::limits::STATE_ENTRIES;
use crate::base::settings::{self, Settings};
use crate::data::{Batch, Cell, DataType, RowKind};
use crate::expr::{Attribute, Expr, Named, columns_of};
use crate::flink::network::{Changes, Lane, RowMeta};
use crate::flink::operators::TaskClocks;
use crate::flink::runtime::cost;
use crate::flink::time::EventTime;
use crate::formats::generator::Generator;
use crate::plan::{Table, WatermarkEmission};
use crate::sim::{Duration, Time};

pub struct Source {
    /// `None` for VALUES.
    pub table: Option<Rc<Table>>,
    /// The positions of the table's columns that are read.
    pub columns: Vec<usize>,
    pub partitions: Vec<SourcePartition>,
    pub watermark: Option<WatermarkRule>,
    pub stays_open: bool,
    pub idle_timeout: Option<Duration>,
    pub pace: Pace,
    /// Whether it only brings the rows that are added to a lookup table. Nothing waits for it then.
    pub is_passive: bool,
    pub seed: u64,
}

pub struct WatermarkRule {
    pub stored: Vec<Attribute>,
    /// The table's columns, computed ones included.
    pub columns: Vec<Named>,
    pub time: Attribute,
    pub expr: Expr,
}

/// How fast a partition is read, if its rows do not say when they arrive.
#[derive(Clone, Copy)]
pub struct Pace {
    pub row: Duration,
    /// A buffer's worth, unless gathering that many would take longer than the buffer timeout.
    rows_per_read: u64,
    buffer_rows: u64,
}

impl Pace {
    fn new(rows_per_second: Option<u32>, settings: &Settings) -> Pace {
        let rate = rows_per_second.unwrap_or(settings.get(&settings::SOURCE_RATE));
        let (row, buffer_rows) = (
            Duration::nanos(1_000_000_000 / u64::from(rate)),
            settings.get(&settings::BUFFER_ROWS).into(),
        );
        Pace {
            row,
            rows_per_read: (cost::BUFFER_TIMEOUT.ratio(row) as u64).clamp(1, buffer_rows),
            buffer_rows,
        }
    }
}

/// Some rows of a partition, and the watermark that each asks for.
type Stamped = (Changes, Vec<Option<EventTime>>);

impl Source {
    pub fn of_values(rows: Batch, settings: &Settings) -> Source {
        let (columns, pace) = (
            (0..rows.columns().len()).collect(),
            Pace::new(None, settings),
        );
        let partitions = vec![SourcePartition::stored("values".into(), rows, Vec::new())];
        Source {
            table: None,
            columns,
            partitions,
            watermark: None,
            stays_open: false,
            idle_timeout: None,
            pace,
            is_passive: false,
            seed: 0,
        }
    }

    pub fn of_table(
        table: &Rc<Table>,
        columns: &[usize],
        settings: &Settings,
        seed: u64,
    ) -> Result<Source> {
        let feed = table.feed();
        let pace = Pace::new(
            feed.generator
                .as_ref()
                .map(|it| it.rows_per_second)
                .or(feed.rows_per_second),
            settings,
        );
        let idle_timeout = feed
            .idle_timeout
            .unwrap_or(settings.get(&settings::IDLE_TIMEOUT));
        Ok(Source {
            table: Some(table.clone()),
            columns: columns.to_vec(),
            partitions: range::select(table, partitions::of_table(table, pace, settings)?)?,
            watermark: None,
            stays_open: feed.stays_open(settings),
            idle_timeout: idle_timeout.unless_zero(),
            pace,
            is_passive: false,
            // By name, so that two tables with the same options differ and two reads of one table
            // agree.
            seed: xxhash_rust::xxh3::xxh3_64_with_seed(table.name.as_bytes(), seed),
        })
    }

    pub fn name(&self) -> &str {
        self.table.as_ref().map_or("values", |table| &table.name)
    }

    /// Of the rows that it gives.
    pub fn output_types(&self) -> Vec<DataType> {
        match (&self.watermark, &self.table, &self.partitions[0].rows) {
            (Some(rule), ..) => rule
                .columns
                .iter()
                .map(|item| item.column.data_type)
                .collect(),
            (_, Some(table), _) => self
                .columns
                .iter()
                .map(|&column| table.fields[column].data_type)
                .collect(),
            (.., PartitionRows::Stored { rows, .. }) => rows.types().collect(),
            _ => Vec::new(),
        }
    }

    fn watermark_emission(&self) -> WatermarkEmission {
        self.table
            .as_ref()
            .map_or(WatermarkEmission::Periodic, |table| {
                table.feed().watermark_emission
            })
    }

    fn generator(&self) -> Option<&Generator> {
        self.table.as_ref()?.feed().generator.as_ref()
    }

    pub fn is_endless(&self) -> bool {
        self.partitions
            .iter()
            .any(|partition| partition.len().is_none())
    }

    /// When a row arrives, if that is its own affair and not the pace's.
    pub fn arrival(&self, partition: usize, offset: u64) -> Option<Time> {
        match &self.partitions[partition].rows {
            PartitionRows::Stored { arrivals, .. } => arrivals.get(offset as usize).copied(),
            PartitionRows::Generated { .. } => {
                Some(self.generator()?.arrival(self.number(partition, offset)))
            }
        }
    }

    /// When a row would be read if nothing held the source up.
    pub fn due(&self, partition: usize, offset: u64) -> Time {
        self.arrival(partition, offset)
            .unwrap_or(Time::START + self.pace.row * offset)
    }

    /// How many of a partition's rows are due before `time`.
    pub fn due_before(&self, partition: usize, time: Time) -> u64 {
        let (mut least, mut most) = (
            0,
            self.partitions[partition]
                .len()
                .unwrap_or(u64::MAX)
                .min(1 << 52),
        );
        while least < most {
            let middle = least.midpoint(most);
            (least, most) = if self.due(partition, middle) < time {
                (middle + 1, most)
            } else {
                (least, middle)
            };
        }
        least
    }

    /// A generator's rows go to its partitions in turn.
    fn number(&self, partition: usize, offset: u64) -> u64 {
        offset * self.partitions.len() as u64 + partition as u64
    }

    fn read(&self, partition: usize, offsets: Range<u64>, readings: TaskClocks) -> Result<Stamped> {
        let range = offsets.start as usize..offsets.end as usize;
        let (rows, kinds) = match (&self.partitions[partition].rows, self.generator()) {
            (PartitionRows::Stored { rows, kinds, .. }, _) => (
                rows.select(&self.columns).slice(range.clone()),
                kinds.get(range),
            ),
            (_, generator) => {
                let numbers: Vec<u64> = offsets
                    .clone()
                    .map(|offset| self.number(partition, offset))
                    .collect();
                (
                    generator.expect("it has the rows").make(
                        readings.dialect,
                        self.seed,
                        &self.columns,
                        numbers.into_iter(),
                    ),
                    None,
                )
            }
        };
        let place = |row: usize| {
            format!(
                "Row {} of {}",
                offsets.start + row as u64 + 1,
                self.partitions[partition].name
            )
        };
        self.stamp(rows, kinds.unwrap_or_default(), readings, place)
    }

    /// Computes the table's columns and finds each row's event time. `place` names a row in an
    /// error.
    fn stamp(
        &self,
        stored: Batch,
        kinds: &[RowKind],
        readings: TaskClocks,
        place: impl Fn(usize) -> String,
    ) -> Result<Stamped> {
        let meta = |row: usize, time| RowMeta {
            kind: kinds.get(row).copied().unwrap_or(RowKind::Insert),
            ..RowMeta::insert(time, Lane::Partition(0))
        };
        let Some(rule) = &self.watermark else {
            return Ok((
                Changes {
                    meta: (0..stored.rows()).map(|row| meta(row, None)).collect(),
                    rows: stored,
                },
                Vec::new(),
            ));
        };
        let (rows, layout) = (
            readings.project(
                &rule.stored,
                rule.columns.iter().map(|it| &it.expr),
                &stored,
            )?,
            columns_of(&rule.columns),
        );
        let time_of =
            |cell: Cell<'_>| (!cell.is_null()).then(|| EventTime::from_micros(cell.int()));
        let timed = |(row, cell): (usize, Cell<'_>)| match time_of(cell) {
            None => Err(Class::WeirJobFailed.error(format!(
                "{} has no event time: `{}` is NULL.",
                place(row),
                rule.time.name
            ))),
            time => Ok(meta(row, time)),
        };
        let meta = rows.columns()[rule.time.position_in(&layout)]
            .cells()
            .enumerate()
            .map(timed)
            .collect::<Result<_>>()?;
        // Flink's watermark starts at 0, so none before 1970 is ever sent.
        let watermarks = readings.project(&layout, [&rule.expr], &rows)?;
        let watermarks = watermarks.columns()[0]
            .cells()
            .map(|cell| time_of(cell).filter(|time| time.0 > 0))
            .collect();
        Ok((Changes { rows, meta }, watermarks))
    }

    /// The event times of the first few rows, and their type.
    pub fn first_times(&self, readings: TaskClocks) -> Option<(Vec<EventTime>, DataType)> {
        let partition = self
            .partitions
            .iter()
            .position(|partition| partition.len() != Some(0))?;
        let (data_type, rows) = (
            self.watermark.as_ref()?.time.data_type,
            self.partitions[partition].len().unwrap_or(u64::MAX),
        );
        let time_at = |offset: u64| {
            self.read(partition, offset..offset + 1, readings)
                .ok()?
                .0
                .meta[0]
                .time
        };
        Some((
            (0..rows.min(16)).map_while(time_at).collect::<Vec<_>>(),
            data_type,
        ))
        .filter(|(times, _)| !times.is_empty())
    }

    /// Gives up all its rows to a lookup, and becomes passive.
    pub fn hand_over(&mut self, readings: TaskClocks) -> Result<Vec<Changes>> {
        let all = |(position, partition): (usize, &SourcePartition)| {
            let rows = partition.len().unwrap_or(u64::MAX);
            STATE_ENTRIES.check(rows)?;
            Ok(self.read(position, 0..rows, readings)?.0)
        };
        let rows = self.partitions.iter().enumerate().map(all).collect();
        self.partitions = vec![SourcePartition::stored(
            "added rows".into(),
            Batch::new(Vec::new(), 0),
            Vec::new(),
        )];
        (self.is_passive, self.stays_open, self.idle_timeout) = (true, true, None);
        rows
    }
}
