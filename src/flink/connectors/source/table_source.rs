//! The rows that a source has, and when each is due. None of this changes while the job runs, so
//! all subtasks share it, and no checkpoint holds it.

use std::ops::Range;
use std::rc::Rc;

use super::pace::Pace;
use super::partitions::{self, PartitionRows, SourcePartition};
use super::range;
use super::watermark_rule::{StampedRows, WatermarkRule};
use crate::base::error::Result;
use crate::base::limits;
use crate::base::settings::{self, Settings};
use crate::data::{Batch, DataType, RowKind};
use crate::flink::network::Changes;
use crate::flink::operators::TaskClocks;
use crate::flink::time::EventTime;
use crate::formats::generator::Generator;
use crate::plan::{Table, WatermarkEmission};
use crate::sim::{Duration, Time};

/// How many rows are read ahead of the run, to give the pictures their scale of event time.
const SAMPLED_ROWS: u64 = 16;
/// Bounds a search among the rows of an endless partition.
const MAX_SEARCHED_OFFSET: u64 = 1 << 52;

/// What the planner has settled about a table that is read, after Flink's `ScanTableSource`.
pub struct Source {
    /// `None` for VALUES.
    pub table: Option<Rc<Table>>,
    /// The positions of the table's columns that are read.
    pub columns: Vec<usize>,
    pub partitions: Vec<SourcePartition>,
    pub watermark: Option<WatermarkRule>,
    /// Whether a partition waits for more rows after its last, as a topic does.
    pub stays_open: bool,
    /// How long a partition may be silent before the watermark stops waiting for it.
    pub idle_timeout: Option<Duration>,
    pub pace: Pace,
    /// Whether it only brings the rows that are added to a lookup table. Nothing waits for it then.
    pub is_passive: bool,
    /// The seed of a generated table's rows.
    pub seed: u64,
}

impl Source {
    pub fn of_values(rows: Batch, settings: &Settings) -> Source {
        Source {
            table: None,
            columns: (0..rows.columns().len()).collect(),
            partitions: vec![SourcePartition::stored("values".into(), rows, Vec::new())],
            watermark: None,
            stays_open: false,
            idle_timeout: None,
            pace: Pace::new(None, settings),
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
        let options = table.connector();
        let generated_rate = options
            .generator
            .as_ref()
            .map(|generator| generator.rows_per_second);
        let pace = Pace::new(generated_rate.or(options.rows_per_second), settings);
        let idle_timeout = options
            .idle_timeout
            .unwrap_or(settings.get(&settings::IDLE_TIMEOUT));
        let mut partitions = partitions::of_table(table, pace, settings)?;
        range::trim_partitions(table, &mut partitions)?;
        Ok(Source {
            table: Some(table.clone()),
            columns: columns.to_vec(),
            partitions,
            watermark: None,
            stays_open: options.stays_open(settings),
            idle_timeout: idle_timeout.unless_zero(),
            pace,
            is_passive: false,
            // The name goes into the seed, so that two tables with the same options differ and two
            // reads of one table agree.
            seed: xxhash_rust::xxh3::xxh3_64_with_seed(table.name.as_bytes(), seed),
        })
    }

    pub fn name(&self) -> &str {
        self.table.as_ref().map_or("values", |table| &table.name)
    }

    /// The column types of the rows that it emits.
    pub fn output_types(&self) -> Vec<DataType> {
        if let Some(rule) = &self.watermark {
            return rule
                .columns
                .iter()
                .map(|named| named.column.data_type)
                .collect();
        }
        if let Some(table) = &self.table {
            return self
                .columns
                .iter()
                .map(|&column| table.fields[column].data_type)
                .collect();
        }
        match &self.partitions[0].rows {
            PartitionRows::Stored { rows, .. } => rows.types().collect(),
            PartitionRows::Generated { .. } => Vec::new(),
        }
    }

    pub(super) fn watermark_emission(&self) -> WatermarkEmission {
        match &self.table {
            Some(table) => table.connector().watermark_emission,
            None => WatermarkEmission::Periodic,
        }
    }

    pub fn is_endless(&self) -> bool {
        self.partitions
            .iter()
            .any(|partition| partition.len().is_none())
    }

    /// When a row arrives, if it has a time of its own and does not simply follow the pace.
    pub fn arrival(&self, partition: usize, offset: u64) -> Option<Time> {
        match &self.partitions[partition].rows {
            PartitionRows::Stored { arrivals, .. } => arrivals.get(offset as usize).copied(),
            PartitionRows::Generated { .. } => Some(
                self.generator()?
                    .arrival(self.generated_row_number(partition, offset)),
            ),
        }
    }

    /// When a row would be read if nothing held the source up.
    pub fn due(&self, partition: usize, offset: u64) -> Time {
        self.arrival(partition, offset)
            .unwrap_or(Time::START + self.pace.row * offset)
    }

    /// How many of a partition's rows are due before `time`, found by binary search.
    pub fn due_before(&self, partition: usize, time: Time) -> u64 {
        let mut low = 0;
        let mut high = self.partitions[partition]
            .end_offset()
            .min(MAX_SEARCHED_OFFSET);
        while low < high {
            let middle = low.midpoint(high);
            if self.due(partition, middle) < time {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        low
    }

    /// The event times of the first few rows, and their type. `None` if no row has one.
    pub fn first_times(&self, clocks: TaskClocks) -> Option<(Vec<EventTime>, DataType)> {
        let data_type = self.watermark.as_ref()?.time.data_type;
        let partition = self
            .partitions
            .iter()
            .position(|partition| partition.len() != Some(0))?;
        // A row that cannot be read ends the sample. The job fails when it gets there.
        let time_at = |offset: u64| {
            let row = self.read(partition, offset..offset + 1, clocks).ok()?;
            row.changes.meta[0].time
        };
        let sampled = 0..self.partitions[partition].end_offset().min(SAMPLED_ROWS);
        let times: Vec<EventTime> = sampled.map_while(time_at).collect();
        (!times.is_empty()).then_some((times, data_type))
    }

    /// Gives up all its rows to a lookup join, and becomes passive.
    pub fn hand_over(&mut self, clocks: TaskClocks) -> Result<Vec<Changes>> {
        let mut all_rows = Vec::new();
        for (number, partition) in self.partitions.iter().enumerate() {
            let end = partition.end_offset();
            limits::STATE_ENTRIES.check(end)?;
            all_rows.push(self.read(number, 0..end, clocks)?.changes);
        }
        let no_rows = Batch::new(Vec::new(), 0);
        self.partitions = vec![SourcePartition::stored(
            "added rows".into(),
            no_rows,
            Vec::new(),
        )];
        self.is_passive = true;
        self.stays_open = true;
        self.idle_timeout = None;
        Ok(all_rows)
    }

    /// The rows of a partition at these offsets.
    pub(super) fn read(
        &self,
        partition: usize,
        offsets: Range<u64>,
        clocks: TaskClocks,
    ) -> Result<StampedRows> {
        let SourcePartition { name, rows } = &self.partitions[partition];
        let describe_row = |row: usize| format!("Row {} of {name}", offsets.start + row as u64 + 1);
        match rows {
            PartitionRows::Stored { rows, kinds, .. } => {
                let range = offsets.start as usize..offsets.end as usize;
                let stored = rows.select(&self.columns).slice(range.clone());
                self.stamp(
                    stored,
                    kinds.get(range).unwrap_or_default(),
                    clocks,
                    describe_row,
                )
            }
            PartitionRows::Generated { .. } => {
                let generator = self
                    .generator()
                    .expect("a generated partition has a generator");
                let numbers: Vec<u64> = offsets
                    .clone()
                    .map(|offset| self.generated_row_number(partition, offset))
                    .collect();
                let generated = generator.generate(
                    clocks.dialect,
                    self.seed,
                    &self.columns,
                    numbers.into_iter(),
                );
                self.stamp(generated, &[], clocks, describe_row)
            }
        }
    }

    /// A row that the user has added, which has all of the table's columns.
    pub(super) fn read_added(
        &self,
        kind: RowKind,
        row: &Batch,
        clocks: TaskClocks,
    ) -> Result<StampedRows> {
        self.stamp(row.select(&self.columns), &[kind], clocks, |_| {
            "An added row".into()
        })
    }

    fn stamp(
        &self,
        stored: Batch,
        kinds: &[RowKind],
        clocks: TaskClocks,
        describe_row: impl Fn(usize) -> String,
    ) -> Result<StampedRows> {
        match &self.watermark {
            Some(rule) => rule.stamp(&stored, kinds, clocks, describe_row),
            None => Ok(StampedRows::without_time(stored, kinds)),
        }
    }

    fn generator(&self) -> Option<&Generator> {
        self.table.as_ref()?.connector().generator.as_ref()
    }

    /// A generator's rows go to its partitions in turn.
    fn generated_row_number(&self, partition: usize, offset: u64) -> u64 {
        offset * self.partitions.len() as u64 + partition as u64
    }
}
