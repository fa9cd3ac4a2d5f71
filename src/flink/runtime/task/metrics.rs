//! What one task has counted since it last started, for the page and the report.

use std::collections::VecDeque;

use crate::flink::audit::row_trace::TimeSample;
use crate::sim::{Time, Timed};

/// How many of its latest rows and watermarks a task remembers, for the picture of event time.
pub const TIME_SAMPLES_KEPT: usize = 96;

#[derive(Clone, Default)]
pub struct TaskMetrics {
    rows_in: u64,
    rows_out: u64,
    /// Flink's `numLateRecordsDropped`. Unlike Flink's, it is saved in checkpoints.
    late_rows: u64,
    time_samples: VecDeque<Timed<TimeSample>>,
}

impl TaskMetrics {
    pub(super) fn count_rows_in(&mut self, rows: u64) {
        self.rows_in += rows;
    }

    pub(super) fn count_rows_out(&mut self, rows: u64) {
        self.rows_out += rows;
    }

    pub(super) fn count_late_rows(&mut self, rows: u64) {
        self.late_rows += rows;
    }

    pub(super) fn add_time_samples(&mut self, samples: Vec<TimeSample>, now: Time) {
        self.time_samples
            .extend(samples.into_iter().map(|event| Timed { at: now, event }));
        let surplus = self.time_samples.len().saturating_sub(TIME_SAMPLES_KEPT);
        self.time_samples.drain(..surplus);
    }

    pub fn rows_in(&self) -> u64 {
        self.rows_in
    }

    /// A row that goes down two edges counts twice.
    pub fn rows_out(&self) -> u64 {
        self.rows_out
    }

    pub fn late_rows(&self) -> u64 {
        self.late_rows
    }

    /// Oldest first.
    pub fn time_samples(&self) -> &VecDeque<Timed<TimeSample>> {
        &self.time_samples
    }
}
