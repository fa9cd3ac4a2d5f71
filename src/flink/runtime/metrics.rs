//! Rows and time, counted for each operator over all its subtasks: Flink's `numRecordsIn`,
//! `numRecordsOut` and `busyTimeMsPerSecond`.

use crate::flink::graph::OperatorId;
use crate::sim::Duration;

/// The figures are fractional, so that their users can scale and average them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Throughput {
    pub rows_in: f64,
    pub rows_out: f64,
    /// Spent at work. Time spent waiting is no part of it.
    pub seconds: f64,
}

/// The totals since the run began. They outlive a crash.
#[derive(Clone)]
pub struct OperatorMetrics(Vec<Throughput>);

impl OperatorMetrics {
    pub fn new(operators: usize) -> OperatorMetrics {
        OperatorMetrics(vec![Throughput::default(); operators])
    }

    pub fn count(&mut self, operator: OperatorId, rows_in: u64, rows_out: u64, spent: Duration) {
        let total = &mut self.0[operator.0];
        total.rows_in += rows_in as f64;
        total.rows_out += rows_out as f64;
        total.seconds += spent.seconds();
    }

    /// By operator.
    pub fn totals(&self) -> &[Throughput] {
        &self.0
    }
}
