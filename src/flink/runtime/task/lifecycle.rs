//! A [`Task`]: the parts that it is made of, and its life from deployment to exit.

use super::head::HeadOperator;
use super::input_gate::InputGate;
use super::mailbox::{Mailbox, PendingInput};
use super::metrics::TaskMetrics;
use super::operator_chain::OperatorChain;
use super::record_writer::RecordWriter;
use super::work_clock::WorkClock;
use crate::base::settings;
use crate::flink::checkpoint::{BarrierHandler, RestoredState, SubtaskCheckpointer};
use crate::flink::connectors::SinkWriter;
use crate::flink::connectors::source::SplitReader;
use crate::flink::graph::JobPlan;
use crate::flink::network::{ChannelEnd, ChannelIndex, Network, TaskId};
use crate::flink::operators::ClockAdvance;
use crate::flink::runtime::environment::Environment;
use crate::flink::slowdown::{JobComponent, Slowdown, Slowdowns};
use crate::flink::state::KeyedState;
use crate::flink::time::{EventTime, Watermark, WatermarkValve};
use crate::protocol::{CheckpointId, Subtask};
use crate::sim::{Duration, Time};

/// Flink's `ExecutionState`, as far as it shows in a simulation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ExecutionState {
    Running,
    /// The task waits for its restart, which never comes if `until` is [`Time::NEVER`].
    Down {
        until: Time,
        /// True for the task that failed, and false for those that were stopped along with it.
        has_crashed: bool,
    },
    /// The task has handled all its input, and a checkpoint holds the result.
    Exited,
}

/// The channels that a new task is wired to.
#[derive(Clone, Default)]
pub struct TaskChannels {
    /// Any back edges come last.
    pub inputs: Vec<ChannelIndex>,
    /// By edge, and then by receiver.
    pub outputs: Vec<ChannelIndex>,
}

/// `MailboxProcessor`, `StreamTask` and `BarrierProcessor` work on the parts directly. Code outside
/// this folder goes through the methods below.
#[derive(Clone)]
pub struct Task {
    address: ChannelEnd,
    life: Lifecycle,
    pub(super) input_gate: InputGate,
    pub(super) mailbox: Mailbox,
    pub(super) head: HeadOperator,
    pub(super) chain: OperatorChain,
    pub(super) writer: RecordWriter,
    pub(super) checkpointer: SubtaskCheckpointer,
    pub(super) work_clock: WorkClock,
    pub(super) metrics: TaskMetrics,
}

#[derive(Clone)]
struct Lifecycle {
    state: ExecutionState,
    up_since: Time,
    restored_from: Option<CheckpointId>,
    /// Whether the task has passed on the end of its input.
    is_drained: bool,
    /// The first checkpoint that it saved after that.
    first_checkpoint_when_drained: Option<CheckpointId>,
}

/// From deployment to exit.
impl Task {
    pub fn new(
        address: ChannelEnd,
        head: HeadOperator,
        channels: TaskChannels,
        plan: &JobPlan,
        network: &Network,
        up_since: Time,
    ) -> Task {
        let TaskChannels { inputs, outputs } = channels;
        let is_back_edge =
            |input: &&ChannelIndex| plan.graph.edge(network[**input].edge()).is_feedback;
        let upstream_inputs = inputs.len() - inputs.iter().filter(is_back_edge).count();
        // Waiting for a back edge deadlocks. A setting asks for it, to show just that.
        let aligned_inputs = if plan.script.settings.get(&settings::ALIGN_BACK_EDGE) {
            inputs.len()
        } else {
            upstream_inputs
        };
        let allows_unaligned = inputs
            .iter()
            .all(|&input| network[input].allows_overtaking());

        let mut mailbox = Mailbox::default();
        if head
            .keyed_operator()
            .is_some_and(|operator| operator.logic().traits().needs_open)
        {
            mailbox.push(PendingInput::Open);
        }
        Task {
            address,
            life: Lifecycle {
                state: ExecutionState::Running,
                up_since,
                restored_from: None,
                is_drained: false,
                first_checkpoint_when_drained: None,
            },
            checkpointer: SubtaskCheckpointer::new(
                BarrierHandler::new(inputs.len(), aligned_inputs),
                allows_unaligned,
            ),
            input_gate: InputGate::new(inputs, upstream_inputs),
            mailbox,
            head,
            chain: OperatorChain::new(
                plan.graph
                    .vertex(address.subtask.vertex)
                    .local_aggregate
                    .clone(),
            ),
            writer: RecordWriter::new(outputs),
            work_clock: WorkClock::default(),
            metrics: TaskMetrics::default(),
        }
    }

    /// Starts from a share of a checkpoint.
    pub fn restore(&mut self, checkpoint: CheckpointId, mut restored: RestoredState) {
        self.life.restored_from = Some(checkpoint);
        self.metrics.count_late_rows(restored.late_rows);
        for (port, changes) in std::mem::take(&mut restored.in_flight) {
            self.mailbox.push_restored(PendingInput::Rows {
                input: None,
                port,
                changes,
            });
        }

        let restores_watermark = self
            .head
            .keyed_operator()
            .is_some_and(|operator| operator.logic().traits().restores_watermark);
        if let Some(time) = restored
            .watermark
            .filter(|time| restores_watermark && time.is_finite())
        {
            self.input_gate
                .set_watermark(Watermark { time, set_by: None });
            // The tasks downstream start with no watermark, and have to hear this one again.
            self.mailbox
                .push_restored(PendingInput::Timers(ClockAdvance::Watermark));
        }
        self.head.restore(restored);
    }

    pub fn set_execution_state(&mut self, state: ExecutionState) {
        self.life.state = state;
    }

    pub fn apply_slowdowns(&mut self, slowdowns: &Slowdowns) {
        let subtask = self.subtask();
        self.work_clock
            .set_slowdown(slowdowns.of(JobComponent::Task(subtask)));
        if let HeadOperator::Source { reader, .. } = &mut self.head {
            reader.apply_slowdowns(slowdowns);
        }
    }

    pub fn can_take_turn(&self, now: Time) -> bool {
        self.is_running()
            && self.work_clock.busy_until() <= now
            && self.work_clock.slowdown() != Slowdown::Stalled
    }

    /// Whether it can still emit rows when its input brings none, as the head of a loop can.
    pub(super) fn keeps_own_time(&self) -> bool {
        self.input_gate.has_back_edges() || self.head.own_watermark(self.watermark().time).is_some()
    }

    /// Whether its input has ended, and it has nothing more to emit.
    pub(super) fn has_finished_input(&self) -> bool {
        self.input_gate.has_ended()
            && self.mailbox.is_empty()
            && (!self.keeps_own_time() || self.chain.sent_watermark() == EventTime::END)
    }

    pub(super) fn mark_drained(&mut self) {
        self.life.is_drained = true;
    }

    pub(super) fn note_snapshot(&mut self, id: CheckpointId) {
        if self.life.is_drained {
            self.life.first_checkpoint_when_drained.get_or_insert(id);
        }
    }

    /// Whether it had handled all its input when it saved its state for a checkpoint.
    pub fn was_drained_at(&self, id: CheckpointId) -> bool {
        self.life
            .first_checkpoint_when_drained
            .is_some_and(|first| first <= id)
    }

    pub fn exit(&mut self, network: &mut Network) {
        self.life.state = ExecutionState::Exited;
        for &output in self.outputs() {
            network.note_sender_exited(output);
        }
    }

    pub fn sink_writer_mut(&mut self) -> Option<&mut SinkWriter> {
        match &mut self.head {
            HeadOperator::Sink(writer) => Some(writer),
            _ => None,
        }
    }
}

/// What an extension may do to a task.
impl Task {
    pub fn keyed_state_mut(&mut self) -> Option<&mut KeyedState> {
        match &mut self.head {
            HeadOperator::Keyed { state, .. } => Some(state),
            _ => None,
        }
    }

    pub fn mailbox_mut(&mut self) -> &mut Mailbox {
        &mut self.mailbox
    }

    /// Puts something in the mailbox, and wakes the task for it.
    pub fn post(&mut self, input: PendingInput, env: &mut Environment) {
        self.mailbox.push(input);
        env.wake(self.id(), env.now());
    }

    /// See [`InputGate::set_hold`].
    pub fn set_hold(&mut self, held_inputs: Option<Vec<bool>>) {
        self.input_gate.set_hold(held_inputs);
    }

    /// Gives the task `work` that starts after `wait`, and wakes it when that is done.
    pub fn keep_busy(&mut self, wait: Duration, work: Duration, env: &mut Environment) {
        self.work_clock.spend_on_data(env.now() + wait, work);
        env.wake(self.id(), self.work_clock.busy_until());
    }
}

/// Looking in.
impl Task {
    pub fn id(&self) -> TaskId {
        self.address.task
    }

    pub fn subtask(&self) -> Subtask {
        self.address.subtask
    }

    pub fn execution_state(&self) -> ExecutionState {
        self.life.state
    }

    pub fn is_running(&self) -> bool {
        self.life.state == ExecutionState::Running
    }

    pub fn is_down(&self) -> bool {
        matches!(self.life.state, ExecutionState::Down { .. })
    }

    /// Whether it is down, or still has rows from its checkpoint to handle.
    pub fn is_recovering(&self) -> bool {
        self.is_down() || self.mailbox.restored_rows() > 0
    }

    /// Whether it has passed on the end of its input.
    pub fn is_drained(&self) -> bool {
        self.life.is_drained
    }

    pub fn up_since(&self) -> Time {
        self.life.up_since
    }

    pub fn restored_from(&self) -> Option<CheckpointId> {
        self.life.restored_from
    }

    pub fn inputs(&self) -> &[ChannelIndex] {
        self.input_gate.channels()
    }

    pub fn outputs(&self) -> &[ChannelIndex] {
        self.writer.channels()
    }

    /// Whether an input is left unread, behind a barrier or because an extension holds it.
    pub fn is_blocked(&self, input: usize) -> bool {
        self.checkpointer.handler().is_blocked(input) || self.input_gate.is_held(input)
    }

    /// The watermark that its operator acts on.
    pub fn watermark(&self) -> Watermark {
        self.input_gate.watermark()
    }

    /// What that watermark is the least of: a source's partitions, or any other task's channels.
    pub fn watermark_valve(&self) -> &WatermarkValve {
        match &self.head {
            HeadOperator::Source { reader, .. } => reader.valve(),
            _ => self.input_gate.valve(),
        }
    }

    /// The partitions that it reads. Only a source has any.
    pub fn splits(&self) -> &[SplitReader] {
        match &self.head {
            HeadOperator::Source { reader, .. } => reader.splits(),
            _ => &[],
        }
    }

    pub fn keyed_state(&self) -> Option<&KeyedState> {
        match &self.head {
            HeadOperator::Keyed { state, .. } => Some(state),
            _ => None,
        }
    }

    pub fn sink_writer(&self) -> Option<&SinkWriter> {
        match &self.head {
            HeadOperator::Sink(writer) => Some(writer),
            _ => None,
        }
    }

    pub fn input_gate(&self) -> &InputGate {
        &self.input_gate
    }

    pub fn mailbox(&self) -> &Mailbox {
        &self.mailbox
    }

    pub fn head(&self) -> &HeadOperator {
        &self.head
    }

    pub fn chain(&self) -> &OperatorChain {
        &self.chain
    }

    pub fn checkpointer(&self) -> &SubtaskCheckpointer {
        &self.checkpointer
    }

    pub fn work_clock(&self) -> &WorkClock {
        &self.work_clock
    }

    pub fn metrics(&self) -> &TaskMetrics {
        &self.metrics
    }
}
