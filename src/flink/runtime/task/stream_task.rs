//! One step of a task: handling what is in its mailbox, and sending what comes of that.
//!
//! Every step goes the same way. The head handles some input, the chain transforms what the head
//! emits, and `finish_step` writes the result to the channels and charges the task for the work.

use super::head::HeadOperator;
use super::input_gate::TimeChange;
use super::lifecycle::Task;
use super::mailbox::PendingInput;
use super::operator_chain::ChainRun;
use super::operator_driver::{NextWatermark, OperatorDriver};
use super::record_writer::Routing;
use super::step::{HeadOutput, RoutedElement, StepContext, StepOutput};
use crate::base::error::Result;
use crate::flink::audit::row_trace::RowOutcome;
use crate::flink::connectors::source::{ReaderContext, Turn};
use crate::flink::extension::Extension;
use crate::flink::graph::{JobPlan, Placement};
use crate::flink::network::{Changes, Network, Payload, StreamElement};
use crate::flink::operators::{ClockAdvance, OperatorEvent, TaskClocks};
use crate::flink::runtime::cost;
use crate::flink::runtime::environment::Environment;
use crate::flink::runtime::trace::TraceEvent;
use crate::flink::time::Watermark;
use crate::sim::{Duration, Time};

/// A task, with all that it can reach. Other tasks are not among that.
pub struct StreamTask<'a> {
    pub(super) task: &'a mut Task,
    pub(super) network: &'a mut Network,
    placement: &'a Placement,
    pub(super) plan: &'a JobPlan,
    pub(super) env: &'a mut Environment,
    pub(super) extension: &'a mut dyn Extension,
}

/// Handling input.
impl<'a> StreamTask<'a> {
    pub fn new(
        task: &'a mut Task,
        network: &'a mut Network,
        placement: &'a Placement,
        plan: &'a JobPlan,
        env: &'a mut Environment,
        extension: &'a mut dyn Extension,
    ) -> StreamTask<'a> {
        StreamTask {
            task,
            network,
            placement,
            plan,
            env,
            extension,
        }
    }

    /// Lends the same task out again, for a shorter time.
    pub(super) fn reborrow(&mut self) -> StreamTask<'_> {
        StreamTask::new(
            self.task,
            self.network,
            self.placement,
            self.plan,
            self.env,
            self.extension,
        )
    }

    pub(super) fn now(&self) -> Time {
        self.env.now()
    }

    /// Takes a step that works through the mailbox until that is empty or the step is full.
    /// `overhead` is for taking up a message, if the step begins with one.
    pub(super) fn process_mailbox(&mut self, overhead: Duration) -> Result<()> {
        let mut step = self.begin_step();
        while step.cost.has_room()
            && let Some(input) = self.task.mailbox.pop()
        {
            self.process(input, &mut step)?;
        }
        step.events.extend(self.run_background_work());
        self.finish_journalled_step(step, overhead)?;
        self.drain_if_finished();
        Ok(())
    }

    /// Takes a step in which a source does the next thing that its reader has planned.
    pub(super) fn read_source(&mut self, turn: Turn) -> Result<()> {
        let now = self.now();
        let context = self.context();
        let HeadOperator::Source { source, reader } = &mut self.task.head else {
            unreachable!("only a source has a reader's turns")
        };
        let mut step = StepOutput::default();
        let reading = ReaderContext::new(source, &self.env.external.inbox, self.plan);
        let elements = reader.take(turn, reading, now, context.clocks(), &mut step.events)?;
        let announced = reader.announced();

        for changes in elements.iter().filter_map(StreamElement::rows) {
            step.cost.rows_in += changes.len() as u64;
            trace_whole_rows(changes, RowOutcome::Read, context, &mut step);
        }
        self.task.input_gate.set_watermark(announced);
        self.run_chain(
            HeadOutput {
                elements,
                side_outputs: Vec::new(),
            },
            context.clocks(),
            &mut step,
        )?;
        self.finish_step(step, cost::MESSAGE);
        Ok(())
    }

    fn process(&mut self, input: PendingInput, step: &mut StepOutput) -> Result<()> {
        let output = match input {
            PendingInput::Watermark { input, watermark } => {
                let change = self.task.input_gate.on_watermark(input, watermark);
                self.on_time_change(change);
                return Ok(());
            }
            PendingInput::Idleness { input, is_idle } => {
                let change = self.task.input_gate.on_idleness(input, is_idle);
                self.on_time_change(change);
                return Ok(());
            }
            PendingInput::OwnIdleness(is_idle) => StreamElement::Idle(is_idle).into(),
            PendingInput::Emit(element) => element.into(),
            for_the_head => self.run_head(for_the_head, step)?,
        };
        self.run_chain(output, self.context().clocks(), step)
    }

    /// Puts what follows from a new watermark or a change of idleness at the front of the mailbox,
    /// ahead of any later row. The timers are pushed last, so they fire before the task announces
    /// its idleness.
    fn on_time_change(&mut self, change: TimeChange) {
        if let Some(is_idle) = change.became_idle {
            // A task that keeps time by itself is not idle just because its input is. But if it has
            // said that it is, it has to take that back before its next row.
            let has_to_wake_receivers = !is_idle && self.task.chain.has_sent_idle();
            if has_to_wake_receivers || !self.task.keeps_own_time() {
                self.task
                    .mailbox
                    .push_front(PendingInput::OwnIdleness(is_idle));
            }
        }
        if change.has_watermark_risen {
            self.task
                .mailbox
                .push_front(PendingInput::Timers(ClockAdvance::Watermark));
        }
    }

    fn run_head(&mut self, input: PendingInput, step: &mut StepOutput) -> Result<HeadOutput> {
        let context = self.context();
        let task = &mut *self.task;
        match (&mut task.head, input) {
            (HeadOperator::Keyed { operator, state }, input) => {
                let mut handled =
                    OperatorDriver::new(operator, state, context).handle(input, step)?;
                if let Some(leftover) = handled.leftover {
                    task.mailbox.push_front(leftover);
                }
                let watermark = match handled.watermark {
                    Some(NextWatermark::Forwarded(watermark)) => Some(watermark),
                    Some(NextWatermark::Own(time)) if time > task.chain.sent_watermark() => {
                        Some(Watermark { time, set_by: None })
                    }
                    Some(NextWatermark::Own(_)) | None => None,
                };
                handled
                    .output
                    .elements
                    .extend(watermark.map(StreamElement::Watermark));
                Ok(handled.output)
            }
            (HeadOperator::Sink(writer), PendingInput::Rows { changes, .. }) => {
                step.cost.rows_in += changes.len() as u64;
                writer.write(
                    &changes,
                    self.env.external.sinks.get_mut(context.task.vertex),
                    context.now,
                )?;
                trace_whole_rows(&changes, RowOutcome::Written, context, step);
                Ok(HeadOutput::default())
            }
            (_, PendingInput::Rows { changes, .. }) => {
                step.cost.rows_in += changes.len() as u64;
                Ok(StreamElement::Rows(changes).into())
            }
            // The head of a loop holds a watermark back while older rows may still be going round.
            _ if task.input_gate.has_back_edges() => Ok(HeadOutput::default()),
            // A head without state has no timers, so the watermark goes straight on.
            _ => Ok(StreamElement::Watermark(context.watermark).into()),
        }
    }

    fn run_chain(
        &mut self,
        output: HeadOutput,
        clocks: TaskClocks,
        step: &mut StepOutput,
    ) -> Result<()> {
        let run = ChainRun {
            context: self.context(),
            clocks,
            slowdown: self.task.work_clock.slowdown(),
            step,
            env: self.env,
            extension: self.extension,
        };
        self.task.chain.process(output, run)
    }

    /// Lets an LSM tree's compaction get on, and returns what the tree has done.
    pub(super) fn run_background_work(&mut self) -> Vec<TraceEvent> {
        let context = self.context();
        let Some(state) = self.task.keyed_state_mut() else {
            return Vec::new();
        };
        let events = state.run_background_work(context.clocks().now).into_iter();
        events
            .map(|event| TraceEvent::Operator(context.task, Box::new(OperatorEvent::Lsm(event))))
            .collect()
    }

    fn context(&self) -> StepContext<'a> {
        StepContext {
            plan: self.plan,
            task: self.task.subtask(),
            now: self.now(),
            watermark: self.task.watermark(),
        }
    }

    fn begin_step(&self) -> StepOutput {
        StepOutput {
            journal: self.extension.wants_journal(self.task).then(Vec::new),
            ..StepOutput::default()
        }
    }
}

/// Sending output.
impl StreamTask<'_> {
    /// Writes a step's output to the channels, and keeps the task busy for as long as the step
    /// takes.
    pub(super) fn finish_step(&mut self, step: StepOutput, overhead: Duration) {
        let now = self.now();
        let subtask = self.task.subtask();
        let network_time = self.write(&step.elements);
        let head_time = self
            .task
            .work_clock
            .slowdown()
            .stretch(step.cost.head_time(overhead, subtask, self.plan));
        let spent = head_time + step.cost.chained_time + network_time;
        if step.cost.rows() > 0 || !step.elements.is_empty() {
            self.task.work_clock.spend_on_data(now, spent);
        } else {
            self.task.work_clock.spend_on_event(now, spent);
        }

        if let Some(due) = self
            .task
            .chain
            .plan_bundle_flush(now, self.plan.bundle_interval)
        {
            self.env.wake(self.task.id(), due);
        }
        self.flush(None);
        self.env.wake(self.task.id(), now + spent);

        self.env.observers.metrics.count(
            self.plan.graph.operator_of_head(subtask.vertex),
            step.cost.rows_in,
            0,
            head_time,
        );
        self.report(step);
    }

    /// Takes a step that does nothing but send what waits in the outputs.
    pub fn flush_outputs(&mut self) {
        self.finish_step(StepOutput::default(), Duration::ZERO);
    }

    /// Sends an event down every channel, behind all the rows so far.
    pub(super) fn broadcast(&mut self, event: Payload) {
        self.flush(Some(event));
    }

    /// Sends on all that the task holds back until a barrier, so that it falls before the cut.
    /// Returns true if there was any.
    pub fn flush_before_barrier(&mut self) -> Result<bool> {
        // A standby that replays its log holds changes that the failed task had already emitted.
        let has_buffered = self.task.head.buffered_changes() > 0
            && !self.extension.is_replaying(self.task.subtask());
        if has_buffered {
            let mut step = self.begin_step();
            self.process(PendingInput::BeforeBarrier, &mut step)?;
            self.finish_journalled_step(step, cost::MESSAGE)?;
        }
        let had_bundle = self.flush_bundle();
        Ok(has_buffered || had_bundle)
    }

    /// Sends on the partial results of a local aggregate. Returns true if there were any.
    pub(super) fn flush_bundle(&mut self) -> bool {
        let Some(partials) = self.task.chain.flush_bundle() else {
            return false;
        };
        self.write(&[RoutedElement::for_all_edges(partials)]);
        self.flush(None);
        true
    }

    /// Passes on the end of the input, if that has come and all is handled. Returns true if it did.
    pub fn drain_if_finished(&mut self) -> bool {
        let is_finished = !self.task.is_drained() && self.task.has_finished_input();
        if is_finished {
            self.drain();
        }
        is_finished
    }

    /// The task stays up after this, to pass on barriers until a checkpoint holds all its work.
    pub(super) fn drain(&mut self) {
        self.task.mark_drained();
        self.broadcast(Payload::EndOfData);
    }

    /// The task has exited, so its receivers need wait for no barrier from it.
    pub fn close_outputs(&mut self) {
        self.broadcast(Payload::EndOfPartition);
    }

    fn finish_journalled_step(&mut self, mut step: StepOutput, overhead: Duration) -> Result<()> {
        let journal = step.journal.take();
        self.finish_step(step, overhead);
        match journal {
            Some(journal) => self
                .extension
                .after_step(self.task, journal, self.network, self.env),
            None => Ok(()),
        }
    }

    /// Puts elements in the channels' backlogs, and returns what crossing the network costs the
    /// task.
    fn write(&mut self, elements: &[RoutedElement]) -> Duration {
        let sender = self.task.subtask();
        let routing = Routing {
            sender,
            plan: self.plan,
            placement: self.placement,
            extension: self.extension,
        };
        let mut spent = Duration::ZERO;
        for traffic in self
            .task
            .writer
            .write(elements, routing, self.network, self.env.now())
        {
            let sending = self
                .task
                .work_clock
                .slowdown()
                .stretch(self.plan.remote_row_time * traffic.remote_rows);
            let edge = self.plan.graph.operator_of_edge(traffic.edge);
            self.env
                .observers
                .metrics
                .count(edge, traffic.rows, traffic.rows, sending);
            self.task.metrics.count_rows_out(traffic.rows);
            spent += sending;
        }
        self.extension.after_output(sender, self.env);
        spent
    }

    /// Sends what each channel has credit for, followed by `event`. It leaves when the step is
    /// over.
    fn flush(&mut self, event: Option<Payload>) {
        let now = self.now();
        let leaves = now.max(self.task.work_clock.busy_until());
        for &channel in self.task.outputs() {
            if let Some(event) = &event {
                self.network.write(channel, event.clone(), now);
            }
            self.env.wake_for(self.network.flush(channel, leaves));
        }
        self.network.measure_backpressure(self.task.id(), leaves);
    }

    /// Hands what a step has observed to the task's metrics, the log and the page.
    fn report(&mut self, step: StepOutput) {
        let now = self.now();
        let metrics = &mut self.task.metrics;
        metrics.count_rows_in(step.cost.rows_in);
        metrics.count_late_rows(step.late_rows);
        metrics.add_time_samples(step.time_samples, now);
        for event in step.events {
            if let TraceEvent::Operator(task, reported) = &event
                && let OperatorEvent::Extension(reported) = &**reported
            {
                self.extension.on_operator_event(*task, reported, now);
            }
            self.env.record(event);
        }
        self.env.observers.record_row_traces(step.row_traces, now);
    }
}

/// Traces the followed rows of a source or a sink. Those have no key, so the trace has the whole
/// row.
fn trace_whole_rows(
    changes: &Changes,
    outcome: fn(crate::data::RowKind) -> RowOutcome,
    context: StepContext<'_>,
    step: &mut StepOutput,
) {
    for row in context.followed_rows(changes) {
        let meta = changes.meta[row];
        step.row_traces
            .push(context.trace(meta, changes.rows.row(row), outcome(meta.kind)));
    }
}
