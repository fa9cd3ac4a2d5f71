//! What the driver knows about a stage's output.
//!
//! There are two kinds of size, as in Spark. Join selection uses the exact size of the rows, which
//! Spark has from the exchange's metrics. Coalescing and skew splitting use the rounded sizes of
//! the partitions, which Spark has from `MapOutputStatistics`.

use super::map_output::MapOutput;
use crate::base::units::Bytes;
use crate::data::{Batch, unsafe_row};
use crate::spark::physical::Occupancy;

/// The sum of the outputs of a stage's finished tasks.
#[derive(Clone, Default)]
pub struct StageStatistics {
    pub rows: u64,
    /// The exact size of the rows.
    pub data_size: Bytes,
    /// For each reducer, the sum of its blocks as the mappers reported them. It is empty unless the
    /// stage writes a shuffle and a mapper has finished.
    pub partition_bytes: Vec<Bytes>,
}

impl StageStatistics {
    pub fn add_map_output(&mut self, output: &MapOutput) {
        self.rows += output.rows();
        self.data_size += output.data_size();
        self.partition_bytes.resize(output.reducers(), Bytes(0));
        for (reducer, total) in self.partition_bytes.iter_mut().enumerate() {
            *total += output.reported_size(reducer);
        }
    }

    /// Counts rows that a task handed to the driver, for a broadcast or as the result.
    pub fn add_collected(&mut self, batches: &[Batch]) {
        for batch in batches {
            self.rows += batch.rows() as u64;
            self.data_size += unsafe_row::sizes(batch).into_iter().map(Bytes).sum();
        }
    }

    pub fn occupancy(&self) -> Occupancy {
        let used = self.partition_bytes.iter().filter(|size| size.0 > 0);
        Occupancy {
            used: used.count() as u32,
            partitions: self.partition_bytes.len() as u32,
        }
    }
}
