//! The first operator of a task, which Flink calls its *main operator*. It is the only one in the
//! chain that has state, so it alone is saved and restored.

use std::rc::Rc;

use crate::data::Row;
use crate::flink::checkpoint::{Barrier, OperatorSnapshot, RestoredState};
use crate::flink::connectors::SinkWriter;
use crate::flink::connectors::source::{Source, SourceReader};
use crate::flink::graph::{Head, JobPlan};
use crate::flink::operators::{KeyedOperator, OutputWatermark};
use crate::flink::state::lsm::SstFile;
use crate::flink::state::{KeyGroup, KeyNamespace, KeyedState, ListState, TimeDomain};
use crate::flink::time::EventTime;
use crate::protocol::Subtask;
use crate::sim::Time;

#[derive(Clone)]
pub enum HeadOperator {
    Source {
        source: Rc<Source>,
        reader: SourceReader,
    },
    Keyed {
        operator: Rc<KeyedOperator>,
        state: KeyedState,
    },
    /// The task has only its chain of stateless operators.
    Relay,
    Sink(SinkWriter),
}

/// What a task adds to its head's own state in a snapshot.
pub(super) struct InputProgress {
    pub watermark: EventTime,
    pub late_rows: u64,
    pub is_drained: bool,
}

impl HeadOperator {
    /// The head of a fresh task, with no state. A source's first row is due at `first_row`.
    pub fn new(plan: &JobPlan, task: Subtask, parallelism: u32, first_row: Time) -> HeadOperator {
        match &plan.graph.vertex(task.vertex).head {
            Head::Source(source) => HeadOperator::Source {
                source: source.clone(),
                reader: SourceReader::new(source, task, parallelism, first_row),
            },
            Head::Keyed(operator) => HeadOperator::Keyed {
                operator: operator.clone(),
                state: KeyedState::new(plan.lsm),
            },
            Head::Relay | Head::Loop => HeadOperator::Relay,
            Head::Sink(sink) => HeadOperator::Sink(SinkWriter::new(sink.clone(), task)),
        }
    }

    /// Copies the state: the *synchronous phase* of a checkpoint. Also returns the files of an LSM
    /// tree, which hold the entries that the snapshot then lacks.
    pub(super) fn snapshot(
        &mut self,
        barrier: Barrier,
        progress: InputProgress,
        now: Time,
    ) -> (OperatorSnapshot, Vec<Rc<SstFile>>) {
        let mut files = Vec::new();
        let snapshot = match self {
            HeadOperator::Source { reader, .. } => {
                let positions = reader
                    .splits()
                    .iter()
                    .map(|split| (split.partition() as u32, split.position()));
                OperatorSnapshot::Source(positions.collect())
            }
            HeadOperator::Keyed { state, .. } => {
                let saved = state.snapshot();
                files = saved.files;
                OperatorSnapshot::Keyed {
                    groups: saved.groups,
                    watermark: progress.watermark,
                    late_rows: progress.late_rows,
                }
            }
            HeadOperator::Relay => OperatorSnapshot::Stateless,
            HeadOperator::Sink(writer) => {
                if progress.is_drained {
                    writer.close_file();
                }
                OperatorSnapshot::Sink(writer.prepare(barrier.id, now))
            }
        };
        (snapshot, files)
    }

    pub(super) fn restore(&mut self, restored: RestoredState) {
        match self {
            HeadOperator::Source { reader, .. } => {
                // Rewinding the offsets is what makes the rows since the checkpoint come again.
                for (partition, position) in restored.split_positions {
                    reader.rewind(partition as usize, position);
                }
            }
            HeadOperator::Keyed { state, .. } => {
                for (group, saved) in restored.key_groups {
                    state.import(group, saved);
                }
                let lists = KeyNamespace::of_group(KeyGroup::OPERATOR_STATE);
                for (list, element) in restored.operator_lists {
                    state.update(&lists, |entries| {
                        ListState::<Row>::new(list).add(entries, element)
                    });
                }
                state.finish_restore(restored.own_files);
            }
            HeadOperator::Relay => {}
            HeadOperator::Sink(writer) => {
                for file in restored.open_files {
                    writer.resume(file);
                }
            }
        }
    }

    /// When the machine's clock next makes one of the operator's timers due.
    pub(super) fn next_timer(&self) -> Option<EventTime> {
        match self {
            HeadOperator::Keyed { operator, state } => operator.next_processing_timer(state),
            _ => None,
        }
    }

    /// When some state next expires, or a compaction ends.
    pub(super) fn next_housekeeping(&self) -> Option<EventTime> {
        let HeadOperator::Keyed { state, .. } = self else {
            return None;
        };
        let expiry = state.timers().next_time(TimeDomain::Expiry);
        expiry.into_iter().chain(state.background_work_due()).min()
    }

    /// The output watermark of an operator that keeps time by itself.
    pub(super) fn own_watermark(&self, input: EventTime) -> Option<EventTime> {
        let HeadOperator::Keyed { operator, state } = self else {
            return None;
        };
        match operator.logic().output_watermark(input, state) {
            OutputWatermark::Own(time) => Some(time),
            OutputWatermark::Follows { .. } => None,
        }
    }

    /// How many changes the operator holds back until the next barrier.
    pub fn buffered_changes(&self) -> u64 {
        match self {
            HeadOperator::Keyed { operator, state } => operator.logic().buffered_changes(state),
            _ => 0,
        }
    }

    pub fn source(&self) -> Option<&Rc<Source>> {
        match self {
            HeadOperator::Source { source, .. } => Some(source),
            _ => None,
        }
    }

    pub fn keyed_operator(&self) -> Option<&Rc<KeyedOperator>> {
        match self {
            HeadOperator::Keyed { operator, .. } => Some(operator),
            _ => None,
        }
    }
}
