//! The short forms in which a job's keys, times and parts are shown.

use crate::base::error::comma_list;
use crate::data::{DataType, Value, datetime};
use crate::flink::graph::{Head, JobPlan, Parallelism};
use crate::flink::runtime::JobComponent;
use crate::flink::time::{EventTime, Watermark, Window};
use crate::protocol::{Place, RowId, Subtask, VertexId};

const HOUR_MS: i64 = 3_600_000;

impl JobPlan {
    /// An event time without the date and hour, if those are the same as the first row's: `0:14`,
    /// `0:09.999`.
    pub fn clock(&self, time: EventTime) -> String {
        match time {
            EventTime::NONE => return "none".into(),
            EventTime::END => return "end".into(),
            _ => {}
        }
        self.reading(time.reading(self.clock_zone))
    }

    /// For a card, which has no room for a date: a time on another day than the first row's is
    /// `+1 day` or `-3 days`.
    pub fn brief_clock(&self, time: EventTime) -> String {
        let day = |time: EventTime| time.reading(self.clock_zone).0.div_euclid(24 * HOUR_MS);
        match time.is_finite().then(|| day(time) - day(self.first_time)) {
            None | Some(0) => self.clock(time),
            Some(days @ (-1 | 1)) => format!("{days:+} day"),
            Some(days) => format!("{days:+} days"),
        }
    }

    /// The same as [`JobPlan::clock`], for what a clock shows.
    pub fn reading(&self, time: EventTime) -> String {
        let local = time.micros();
        if !datetime::micros_in_range(local) {
            return if local < 0 {
                "before year 1"
            } else {
                "after year 9999"
            }
            .into();
        }
        let (reading, fraction) = (datetime::civil(local), datetime::fraction(local, 0));
        let within = |span_ms: i64| {
            time.0.div_euclid(span_ms)
                == self
                    .first_time
                    .reading(self.clock_zone)
                    .0
                    .div_euclid(span_ms)
        };
        if within(HOUR_MS) {
            format!("{}:{:02}{fraction}", reading.minute(), reading.second())
        } else if within(24 * HOUR_MS) {
            format!(
                "{}:{:02}:{:02}{fraction}",
                reading.hour(),
                reading.minute(),
                reading.second()
            )
        } else {
            datetime::format_timestamp(local, 0)
                .trim_end_matches(" 00:00:00")
                .into()
        }
    }

    pub fn span(&self, window: Window) -> String {
        format!(
            "{}–{}",
            self.reading(window.start),
            self.reading(window.end)
        )
    }

    pub fn values<'a>(&self, values: impl IntoIterator<Item = (&'a Value, DataType)>) -> String {
        let printed = values
            .into_iter()
            .map(|(value, data_type)| self.dialect.print(value.cell(), data_type));
        comma_list(printed.map(|text| text.unwrap_or_else(|| "NULL".into())))
    }

    /// A key of the stateful operator at `vertex`.
    pub fn key(&self, vertex: VertexId, key: &[Value]) -> String {
        let Head::Keyed(operator) = &self.graph.vertex(vertex).head else {
            return String::new();
        };
        self.values(key.iter().zip(operator.layout().key_types.iter().copied()))
    }

    /// "window subtask 1", or "the sink".
    pub fn describe(&self, task: Subtask) -> String {
        let vertex = self.graph.vertex(task.vertex);
        if let (Head::Sink(_), Parallelism::Fixed(_)) = (&vertex.head, vertex.width) {
            "the sink".into()
        } else {
            format!("{} subtask {}", vertex.name, task.index)
        }
    }

    pub fn table_name(&self, source: VertexId) -> &str {
        self.graph.source(source).map_or("", |source| source.name())
    }

    /// "partition 1 of clicks", or "clicks" if it has only the one.
    pub fn partition_name(&self, source: VertexId, partition: usize) -> String {
        let is_alone = self
            .graph
            .source(source)
            .is_some_and(|source| source.partitions.len() == 1);
        let table = self.table_name(source);
        if is_alone {
            table.into()
        } else {
            format!("partition {partition} of {table}")
        }
    }

    pub fn part_name(&self, part: JobComponent) -> String {
        match part {
            JobComponent::Task(task) => self.describe(task),
            JobComponent::Storage => "the checkpoints' storage".into(),
            JobComponent::Channel(from, to) => {
                format!(
                    "the channel from {} to {}",
                    self.task_name(from),
                    self.task_name(to)
                )
            }
            JobComponent::Partition(source, _)
                if self
                    .graph
                    .source(source)
                    .is_some_and(|it| it.partitions.len() == 1) =>
            {
                format!("the table {}", self.table_name(source))
            }
            JobComponent::Partition(source, partition) => self.partition_name(source, partition),
        }
    }

    /// People count rows from 1.
    pub fn row_name(
        &self,
        RowId {
            source,
            partition,
            place,
        }: RowId,
    ) -> String {
        let partition = self.partition_name(source, partition as usize);
        match place {
            Place::Offset(offset) => format!("row {} of {partition}", offset + 1),
            Place::Added(_) => format!("a row added to {partition}"),
        }
    }

    /// "0:11, set by row 4 of clicks".
    pub fn watermark(&self, Watermark { time, set_by }: Watermark) -> String {
        self.clock(time)
            + &set_by.map_or(String::new(), |row| {
                format!(", set by {}", self.row_name(row))
            })
    }
}
