//! The two numbers by which the literature describes an operator: its cost and its selectivity.

use crate::flink::runtime::Throughput;

/// Rows and time at one operator. It can be a total, a rate, or an average over several periods,
/// since the cost and the selectivity are ratios, and come out the same.
#[derive(Clone, Copy, Debug, Default)]
pub struct FlowCount {
    pub rows_in: f64,
    pub rows_out: f64,
    /// Spent at work. Time spent waiting is no part of it.
    pub seconds: f64,
}

impl FlowCount {
    /// The seconds of work for each row that is taken in.
    pub fn cost(self) -> f64 {
        if self.rows_in > 0.0 {
            self.seconds / self.rows_in
        } else {
            0.0
        }
    }

    /// The rows that are emitted for each row that is taken in.
    pub fn selectivity(self) -> f64 {
        if self.rows_in > 0.0 {
            self.rows_out / self.rows_in
        } else {
            1.0
        }
    }

    /// What an operator has done between two readings of its totals.
    pub(super) fn between(earlier: Throughput, later: Throughput) -> FlowCount {
        FlowCount {
            rows_in: later.rows_in - earlier.rows_in,
            rows_out: later.rows_out - earlier.rows_out,
            seconds: later.seconds - earlier.seconds,
        }
    }

    pub(super) fn plus(self, other: FlowCount) -> FlowCount {
        FlowCount {
            rows_in: self.rows_in + other.rows_in,
            rows_out: self.rows_out + other.rows_out,
            seconds: self.seconds + other.seconds,
        }
    }

    pub(super) fn times(self, factor: f64) -> FlowCount {
        FlowCount {
            rows_in: self.rows_in * factor,
            rows_out: self.rows_out * factor,
            seconds: self.seconds * factor,
        }
    }
}
