//! The short forms in which a job's times, rows and parts are shown.
//!
//! Pictures, tables and notes all go through [`Names`], so a reader meets one name for one thing.

use crate::base::error::comma_list;
use crate::base::units::thousands;
use crate::data::{DataType, Row, Value, datetime};
use crate::flink::checkpoint::Protocol;
use crate::flink::graph::{Head, JobPlan, Parallelism};
use crate::flink::operators::event::Pane;
use crate::flink::slowdown::{JobComponent, Slowdown};
use crate::flink::time::{EventTime, Watermark, Window};
use crate::protocol::{Place, RowId, Subtask, VertexId};

const HOUR_MS: i64 = 3_600_000;
const DAY_MS: i64 = 24 * HOUR_MS;

/// A longer value is cut short. A sketch, for one, is thousands of characters long.
const VALUE_CHARACTERS_MAX: usize = 60;

/// Names the things of one job.
#[derive(Clone, Copy)]
pub struct Names<'a>(pub &'a JobPlan);

/// The parts of a job.
impl<'a> Names<'a> {
    pub fn plan(self) -> &'a JobPlan {
        self.0
    }

    /// A task as an action names it: "window.1".
    pub fn task_name(self, task: Subtask) -> String {
        self.0.task_name(task)
    }

    /// A task as a sentence names it: "window subtask 1", or "the sink".
    pub fn describe(self, task: Subtask) -> String {
        let graph = &self.0.graph;
        let vertex = graph.vertex(task.vertex);
        match (&vertex.head, vertex.parallelism) {
            (Head::Sink(_), Parallelism::Fixed(_)) if graph.sinks().count() == 1 => {
                "the sink".into()
            }
            _ => format!("{} subtask {}", vertex.name, task.index),
        }
    }

    pub fn table_name(self, source: VertexId) -> &'a str {
        self.0
            .graph
            .source(source)
            .map_or("", |source| source.name())
    }

    /// "partition 1 of clicks", or "clicks" if the table has only that partition.
    pub fn partition_name(self, source: VertexId, partition: usize) -> String {
        let table = self.table_name(source);
        if self.has_one_partition(source) {
            table.into()
        } else {
            format!("partition {partition} of {table}")
        }
    }

    /// Something that can be slowed, as a sentence names it.
    pub fn part_name(self, component: JobComponent) -> String {
        match component {
            JobComponent::Task(task) => self.describe(task),
            JobComponent::Storage => "the checkpoints' storage".into(),
            JobComponent::Channel(from, to) => {
                format!(
                    "the channel from {} to {}",
                    self.task_name(from),
                    self.task_name(to)
                )
            }
            JobComponent::Partition(source, _) if self.has_one_partition(source) => {
                format!("the table {}", self.table_name(source))
            }
            JobComponent::Partition(source, partition) => self.partition_name(source, partition),
        }
    }

    /// "row 4 of clicks". Offsets count from 0, and people from 1.
    pub fn row_name(self, row: RowId) -> String {
        let partition = self.partition_name(row.source, row.partition as usize);
        match row.place {
            Place::Offset(offset) => format!("row {} of {partition}", offset + 1),
            Place::Added(_) => format!("a row added to {partition}"),
        }
    }

    fn has_one_partition(self, source: VertexId) -> bool {
        self.0
            .graph
            .source(source)
            .is_some_and(|source| source.partitions.len() == 1)
    }
}

/// Times. A job's rows mostly fall in one hour, so whatever a time shares with the first row's is
/// left out.
impl Names<'_> {
    /// An event time, such as `0:14` or `0:09.999`.
    pub fn clock(self, time: EventTime) -> String {
        match time {
            EventTime::NONE => "none".into(),
            EventTime::END => "end".into(),
            _ => self.reading(time.reading(self.0.clock_zone)),
        }
    }

    /// An event time for a card, which has no room for a date. A time on another day than the first
    /// row's is `+1 day` or `-3 days`.
    pub fn brief_clock(self, time: EventTime) -> String {
        if !time.is_finite() {
            return self.clock(time);
        }
        let day = |time: EventTime| time.reading(self.0.clock_zone).0.div_euclid(DAY_MS);
        match day(time) - day(self.0.first_time) {
            0 => self.clock(time),
            days @ (-1 | 1) => format!("{days:+} day"),
            days => format!("{days:+} days"),
        }
    }

    /// The same as [`Names::clock`], for a time that is already in the job's time zone.
    pub fn reading(self, local: EventTime) -> String {
        let micros = local.micros();
        if !datetime::micros_in_range(micros) {
            let side = if micros < 0 {
                "before year 1"
            } else {
                "after year 9999"
            };
            return side.into();
        }

        let first = self.0.first_time.reading(self.0.clock_zone);
        let is_in_first = |span_ms: i64| local.0.div_euclid(span_ms) == first.0.div_euclid(span_ms);
        let civil = datetime::civil(micros);
        let fraction = datetime::fraction(micros, 0);
        if is_in_first(HOUR_MS) {
            format!("{}:{:02}{fraction}", civil.minute(), civil.second())
        } else if is_in_first(DAY_MS) {
            format!(
                "{}:{:02}:{:02}{fraction}",
                civil.hour(),
                civil.minute(),
                civil.second()
            )
        } else {
            datetime::format_timestamp(micros, 0)
                .trim_end_matches(" 00:00:00")
                .into()
        }
    }

    /// A window: `0:10–0:20`.
    pub fn span(self, window: Window) -> String {
        format!(
            "{}–{}",
            self.reading(window.start),
            self.reading(window.end)
        )
    }

    /// "0:11, set by row 4 of clicks".
    pub fn watermark(self, watermark: Watermark) -> String {
        let time = self.clock(watermark.time);
        match watermark.set_by {
            Some(row) => format!("{time}, set by {}", self.row_name(row)),
            None => time,
        }
    }
}

/// Values and rows.
impl Names<'_> {
    /// Values in full, with commas between them.
    pub fn values<'v>(self, values: impl IntoIterator<Item = (&'v Value, DataType)>) -> String {
        let print = |(value, data_type): (&Value, DataType)| {
            let text = self.0.dialect.print(value.cell(), data_type);
            text.unwrap_or_else(|| "NULL".into())
        };
        comma_list(values.into_iter().map(print))
    }

    /// A key of the stateful operator at `vertex`. Empty if the operator has no key.
    pub fn key(self, vertex: VertexId, key: &[Value]) -> String {
        let Some(operator) = self.0.graph.keyed_operator(vertex) else {
            return String::new();
        };
        self.values(key.iter().zip(operator.layout().key_types.iter().copied()))
    }

    /// The first column of a key, which gives the key's dot its letters and its colour.
    pub fn key_head(self, vertex: VertexId, key: &[Value]) -> String {
        self.key(vertex, &key[..key.len().min(1)])
    }

    /// A row with its timestamps and long values cut short. A processing time has no value until it
    /// is read, and is left out.
    pub fn brief(self, row: &[Value], types: impl IntoIterator<Item = DataType>) -> String {
        let brief_value = |(value, data_type): (&Value, DataType)| match data_type {
            DataType::TimestampLtz(_) if value.is_null() => None,
            _ if data_type.is_timestamp() && !value.is_null() => {
                let zone = self.0.dialect.zone_of(data_type);
                Some(self.reading(EventTime::of(value).reading(zone)))
            }
            _ => Some(shortened(self.values([(value, data_type)]))),
        };
        comma_list(row.iter().zip(types).filter_map(brief_value))
    }

    /// A row as the source at `vertex` emitted it, in brief.
    pub fn source_row(self, vertex: VertexId, row: &[Value]) -> String {
        match self.0.graph.source(vertex) {
            Some(source) => self.brief(row, source.output_types()),
            None => String::new(),
        }
    }

    /// A sink as a sentence names it: "the sink", if the job has only one.
    pub fn describe_sink(self, sink: VertexId) -> String {
        let graph = &self.0.graph;
        if graph.sinks().count() == 1 {
            "the sink".into()
        } else {
            format!("sink `{}`", graph.vertex(sink).name)
        }
    }

    /// A row that was written to a sink, in brief.
    pub fn sink_row(self, sink: VertexId, row: &[Value]) -> String {
        self.brief(row, self.0.graph.sink(sink).column_types.iter().copied())
    }

    /// A row that was written to a sink, in full.
    pub fn full_sink_row(self, sink: VertexId, row: &[Value]) -> String {
        let print = |(value, data_type): (&Value, &DataType)| {
            let text = self.0.script.dialect.print(value.cell(), *data_type);
            text.unwrap_or_else(|| "NULL".into())
        };
        let types = &self.0.graph.sink(sink).column_types;
        comma_list(row.iter().zip(types).map(print))
    }

    /// The aggregates in one row of a pane, without the key, the window and the timing before them.
    pub fn pane_result(self, vertex: VertexId, pane: &Pane, row: &Row) -> String {
        const TIMING_COLUMNS: usize = 1;
        /// `window_start`, `window_end` and `window_time`.
        const WINDOW_COLUMNS: usize = 3;

        let Some(operator) = self.0.graph.keyed_operator(vertex) else {
            return String::new();
        };
        let window_columns = if pane.window.is_some() {
            WINDOW_COLUMNS
        } else {
            0
        };
        let skipped = pane.key.len() + window_columns + TIMING_COLUMNS;
        self.brief(
            &row[skipped..],
            operator.output_types().iter().copied().skip(skipped),
        )
    }
}

fn shortened(text: String) -> String {
    match text.char_indices().nth(VALUE_CHARACTERS_MAX) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

/// "stalled" or "slowed 10×". `None` at the usual speed.
pub(super) fn slowdown_words(slowdown: Slowdown) -> Option<String> {
    match slowdown {
        Slowdown::NONE => None,
        Slowdown::Stalled => Some("stalled".into()),
        Slowdown::Slowed(factor) => Some(format!("slowed {}×", thousands(factor.into()))),
    }
}

/// Each JobManager that leads the job goes by the next letter: "coordinator A", "coordinator B".
pub(super) fn coordinator_name(leader: u32) -> String {
    const LETTERS: u32 = 26;
    format!(
        "coordinator {}",
        char::from(b'A' + (leader % LETTERS) as u8)
    )
}

/// Chandy and Lamport's own word for a barrier is a marker.
pub(super) fn barrier_noun(protocol: Protocol) -> &'static str {
    match protocol {
        Protocol::ChandyLamport => "marker",
        _ => "barrier",
    }
}
