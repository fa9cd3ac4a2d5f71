//! One subtask: a source, a stateful operator or the sink, with the stateless operators chained
//! after it.

use std::collections::VecDeque;
use std::rc::Rc;

use super::event::TraceEvent;
use super::intervention::Slowdown;
use super::stream_task::PendingInput;
use crate::base::units::Bytes;
use crate::flink::audit::row_trace::TimeSample;
use crate::flink::checkpoint::barriers::Saving;
use crate::flink::checkpoint::{BarrierHandler, OperatorSnapshot, StoredFile, SubtaskState};
use crate::flink::connectors::source::{SourceReader, SplitReader};
use crate::flink::connectors::{SinkWriter, Source};
use crate::flink::network::Changes;
use crate::flink::operators::{KeyedOperator, LocalAggregateBundle, OutputWatermark};
use crate::flink::state::KeyedState;
use crate::flink::time::{EventTime, Watermark, WatermarkValve};
use crate::labs::load::{Handover, Spreader, Standby};
use crate::protocol::{CheckpointId, Subtask};
use crate::sim::{Duration, Time, Timed};

#[derive(Clone)]
pub enum TaskRole {
    Source(Rc<Source>, SourceReader),
    Keyed(Rc<KeyedOperator>, KeyedState),
    Relay,
    Sink(SinkWriter),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ExecutionState {
    Running,
    /// Until its restart, which never comes if that is [`Time::NEVER`].
    Down {
        until: Time,
        has_crashed: bool,
    },
    /// It has handled all its input, and a checkpoint holds the result.
    Exited,
}

#[derive(Clone)]
pub struct Task {
    pub subtask: Subtask,
    pub life: ExecutionState,
    pub up_since: Time,
    pub role: TaskRole,
    pub(crate) combiner: Option<LocalAggregateBundle>,
    /// Positions in the deployment's channels. Outputs are in the order of their receivers.
    pub inputs: Vec<usize>,
    pub outputs: Vec<usize>,
    /// The inputs after this many are back edges.
    pub forward_inputs: usize,
    pub valve: WatermarkValve,
    /// The watermark that the operator acts on. After a restore it can be ahead of the valve.
    pub watermark: Watermark,
    /// The latest that it has passed on.
    pub(crate) sent_watermark: EventTime,
    /// Whether it has told its readers not to wait for it.
    pub(crate) has_sent_idle: bool,
    pub gate: BarrierHandler,
    /// As in Flink, barriers stay aligned at a task that has a forward or a broadcast input.
    pub allows_overtaking: bool,
    pub saving: Option<Saving>,
    /// What is left of the buffer being read.
    pub(crate) unread: VecDeque<PendingInput>,
    /// What it has restored and not yet handled. That goes before all new input.
    pub(crate) stored: VecDeque<PendingInput>,
    pub(crate) busy_until: Time,
    /// The same, but for the steps that only passed a barrier.
    pub(crate) works_until: Time,
    /// When it has asked to be woken.
    pub(crate) alarm: Option<Time>,
    pub(crate) inputs_ended: usize,
    /// Whether it has passed on the end of its input.
    pub is_drained: bool,
    /// The first checkpoint that it saved after that.
    pub(crate) drained_before: Option<CheckpointId>,
    pub drag: Slowdown,
    pub saved: Option<(CheckpointId, Bytes)>,
    pub restored: Option<CheckpointId>,
    pub rows_in: u64,
    pub rows_out: u64,
    pub late_rows: u64,
    pub(crate) load: Load,
    pub sightings: VecDeque<Timed<TimeSample>>,
    /// One for each edge that it spreads rows over.
    pub spreaders: Vec<Spreader>,
    /// When it next sends on the partial results that no watermark will.
    pub(crate) merges_at: Option<Time>,
    /// When it tries again for a core that it shares.
    pub(crate) turn_at: Option<Time>,
    pub handover: Option<Handover>,
    pub standby: Option<Box<Standby>>,
}

/// Where a task's time has gone.
#[derive(Clone, Copy, Default)]
pub struct Load {
    /// Up to the end of the step that it is taking.
    pub busy: Duration,
    pub backpressured: Duration,
    pub(crate) backpressured_since: Option<Time>,
}

impl Task {
    pub fn new(
        subtask: Subtask,
        role: TaskRole,
        combiner: Option<LocalAggregateBundle>,
        allows_overtaking: bool,
        [inputs, outputs]: [Vec<usize>; 2],
    ) -> Task {
        Task {
            subtask,
            life: ExecutionState::Running,
            up_since: Time::START,
            role,
            combiner,
            gate: BarrierHandler::new(inputs.len()),
            valve: WatermarkValve::new(inputs.len()),
            forward_inputs: inputs.len(),
            inputs,
            outputs,
            watermark: Watermark::NONE,
            sent_watermark: EventTime::NONE,
            has_sent_idle: false,
            allows_overtaking,
            saving: None,
            unread: VecDeque::new(),
            stored: VecDeque::new(),
            busy_until: Time::START,
            works_until: Time::START,
            alarm: None,
            inputs_ended: 0,
            is_drained: false,
            drained_before: None,
            drag: Slowdown::NONE,
            saved: None,
            restored: None,
            rows_in: 0,
            rows_out: 0,
            late_rows: 0,
            load: Load::default(),
            sightings: VecDeque::new(),
            spreaders: Vec::new(),
            merges_at: None,
            turn_at: None,
            handover: None,
            standby: None,
        }
    }

    /// Makes it the head of a loop, whose last inputs bring neither watermarks nor an end.
    pub(crate) fn with_back_edges(mut self, count: usize, aligns_them: bool) -> Task {
        self.forward_inputs -= count;
        (self.forward_inputs..self.inputs.len())
            .for_each(|input| _ = self.valve.advance(input, Watermark::END));
        Task {
            gate: self.gate.aligning_only(if aligns_them {
                self.inputs.len()
            } else {
                self.forward_inputs
            }),
            ..self
        }
    }

    /// Whether an input is left unread, for a checkpoint or for a move of state.
    pub fn is_blocked(&self, input: usize) -> bool {
        self.gate.is_blocked(input)
            || self
                .handover
                .as_ref()
                .is_some_and(|handover| handover.blocks(input))
    }

    pub(crate) fn has_signal(&self) -> bool {
        self.unread
            .iter()
            .any(|it| matches!(it, PendingInput::Signal(_)))
    }

    /// Whether it can still give rows when its input gives none, as a receiver and the head of a
    /// loop can.
    pub(crate) fn holds_back(&self) -> bool {
        match &self.role {
            TaskRole::Keyed(operator, state) => matches!(
                operator
                    .logic()
                    .output_watermark(self.watermark.time, state),
                OutputWatermark::Own(_)
            ),
            _ => self.forward_inputs < self.inputs.len(),
        }
    }

    /// Whether its input has ended, and it has nothing more to give.
    pub(crate) fn is_spent(&self) -> bool {
        self.inputs_ended == self.forward_inputs
            && !self.inputs.is_empty()
            && self.unread.is_empty()
            && self.handover.is_none()
            && (!self.holds_back() || self.sent_watermark == EventTime::END)
    }

    /// Lets an LSM tree's compaction get on, and gives what the tree has to say.
    pub(crate) fn tend_files(&mut self, now: Time) -> Vec<TraceEvent> {
        let TaskRole::Keyed(_, state) = &mut self.role else {
            return Vec::new();
        };
        state
            .run_background_work(EventTime(now.wall_clock_ms()))
            .into_iter()
            .map(|event| TraceEvent::Remarked(self.subtask, Box::new(event.into())))
            .collect()
    }

    pub fn cursors(&self) -> &[SplitReader] {
        if let TaskRole::Source(_, reader) = &self.role {
            &reader.cursors
        } else {
            &[]
        }
    }

    pub fn state(&self) -> Option<&KeyedState> {
        if let TaskRole::Keyed(_, state) = &self.role {
            Some(state)
        } else {
            None
        }
    }

    pub fn writer(&self) -> Option<&SinkWriter> {
        if let TaskRole::Sink(writer) = &self.role {
            Some(writer)
        } else {
            None
        }
    }

    /// The changes that a lake table's writer holds until the next barrier. Any other task has
    /// none.
    pub(crate) fn buffered_changes(&self) -> u64 {
        match &self.role {
            TaskRole::Keyed(operator, state) => operator.logic().buffered_changes(state),
            _ => 0,
        }
    }

    pub fn is_down(&self) -> bool {
        matches!(self.life, ExecutionState::Down { .. })
    }

    /// The rows that were in flight at its checkpoint, and that it has not handled since.
    pub fn stored_rows(&self) -> u64 {
        let rows = |unread: &PendingInput| {
            if let PendingInput::Rows {
                input: None,
                changes,
                ..
            } = unread
            {
                changes.len()
            } else {
                0
            }
        };
        self.unread
            .iter()
            .chain(&self.stored)
            .map(rows)
            .sum::<usize>() as u64
    }

    pub fn is_recovering(&self) -> bool {
        self.is_down()
            || self.replay().is_some()
            || self
                .unread
                .iter()
                .chain(&self.stored)
                .any(|it| matches!(it, PendingInput::Rows { input: None, .. }))
    }

    /// The rows that it has taken from an input and not yet handled.
    pub(crate) fn unread_rows(&self) -> impl Iterator<Item = (usize, &Changes)> {
        self.unread.iter().filter_map(|it| {
            if let PendingInput::Rows { input, changes, .. } = it {
                Some(((*input)?, changes))
            } else {
                None
            }
        })
    }

    /// What its watermark is the least of: a source's partitions, or any other task's channels.
    pub fn watermarks(&self) -> &WatermarkValve {
        if let TaskRole::Source(_, reader) = &self.role {
            &reader.valve
        } else {
            &self.valve
        }
    }

    /// The time that it has spent working and waiting for credit, up to `now`.
    pub fn load(&self, now: Time) -> Load {
        let waiting = self
            .load
            .backpressured_since
            .map_or(Duration::ZERO, |since| now - since);
        let busy = (Time::START + self.load.busy) - (Time::START + (self.busy_until - now));
        Load {
            busy,
            backpressured: self.load.backpressured + waiting,
            ..self.load
        }
    }

    /// `uploaded` are the files that an incremental checkpoint can refer to.
    pub(crate) fn snapshot(
        &mut self,
        id: CheckpointId,
        uploaded: Option<&[&StoredFile]>,
        now: Time,
    ) -> SubtaskState {
        let snapshot = match &mut self.role {
            TaskRole::Source(_, reader) => OperatorSnapshot::Source(
                reader
                    .cursors
                    .iter()
                    .map(|at| (at.partition as u32, at.position))
                    .collect(),
            ),
            TaskRole::Keyed(_, state) => OperatorSnapshot::Keyed {
                groups: Vec::from_iter(state.snapshot().groups),
                watermark: self.watermark.time,
                late_rows: self.late_rows,
            },
            TaskRole::Relay => OperatorSnapshot::Stateless,
            TaskRole::Sink(writer) => {
                writer.prepare(id, self.is_drained, now);
                let prepared = writer.prepared.clone();
                match writer.file {
                    Some(file) => OperatorSnapshot::FileSink {
                        prepared,
                        file,
                        changes: writer.open.iter().cloned().collect(),
                    },
                    None => OperatorSnapshot::Sink(prepared),
                }
            }
        };
        let tree = self.state().and_then(|state| state.lsm_tree());
        let part = tree.into_iter().fold(
            SubtaskState::write(self.subtask, &snapshot),
            |part, tree| part.with_files(tree, uploaded),
        );
        self.saved = Some((id, part.size()));
        self.drained_before = self.drained_before.or(self.is_drained.then_some(id));
        part
    }
}
