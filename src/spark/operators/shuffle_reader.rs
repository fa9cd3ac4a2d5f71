//! Reads one task's blocks of a finished shuffle. Spark's `BlockStoreShuffleReader`.
//!
//! With many partitions, a block may have only a row or two in each of its mapper's chunks. So the
//! reader gathers slices until it has a full batch.

use std::collections::VecDeque;
use std::ops::Range;
use std::rc::Rc;

use super::operator::{BATCH_ROWS, BatchOperator, Poll, TaskContext};
use crate::base::error::Result;
use crate::data::{BatchBuilder, DataType};
use crate::expr::types_of;
use crate::sim::Duration;
use crate::spark::cost;
use crate::spark::physical::ShufflePartitionSpec;
use crate::spark::shuffle::MapOutput;
use crate::spark::stage::Stage;

/// Emits the rows of some reducers, mapper by mapper.
pub struct ShuffleReader {
    /// The outputs that are still to be read, starting with the current one.
    outputs: VecDeque<Rc<MapOutput>>,
    next_chunk: usize,
    reducers: Range<u32>,
    types: Vec<DataType>,
    cost_per_byte: Duration,
}

impl ShuffleReader {
    pub fn new(stage: &Stage, read: &ShufflePartitionSpec) -> ShuffleReader {
        let mappers = read.mappers(stage.partitions);
        ShuffleReader {
            outputs: mappers
                .map(|mapper| stage.map_output(mapper).clone())
                .collect(),
            next_chunk: 0,
            reducers: read.reducers(),
            types: types_of(&stage.plan.output).collect(),
            cost_per_byte: if read.is_local() {
                cost::LOCAL_READ_BYTE
            } else {
                cost::REMOTE_READ_BYTE
            },
        }
    }
}

impl BatchOperator for ShuffleReader {
    fn poll(&mut self, context: &mut TaskContext<'_>) -> Result<Poll> {
        if self.outputs.is_empty() {
            return Ok(Poll::Done);
        }
        let mut gathered = BatchBuilder::new(self.types.iter().copied());
        while gathered.rows() < BATCH_ROWS
            && let Some(output) = self.outputs.front()
        {
            if let Some(chunk) = output.chunks().get(self.next_chunk) {
                gathered.append(chunk.rows(), chunk.positions_for(&self.reducers));
                self.next_chunk += 1;
            } else {
                // Only whole blocks have a known size, so a mapper is paid for at its end.
                context.cost += self.cost_per_byte * output.exact_size(&self.reducers).0;
                self.outputs.pop_front();
                self.next_chunk = 0;
            }
        }
        Ok(Poll::emit(gathered.finish()))
    }
}
