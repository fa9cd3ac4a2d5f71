//! What a task does next: Flink's `MailboxProcessor`.
//!
//! Each time that a task is woken it does the first of these that applies, and nothing more:
//!
//! 1. It handles an unaligned barrier, which goes before any row, even under backpressure.
//! 2. It waits, if any of its output waits for credit. This is backpressure.
//! 3. It goes on with what is left in its mailbox, and then with any rows restored from a
//!    checkpoint.
//! 4. It fires the processing-time timers that are due.
//! 5. It reads new input: a source from its partitions, and any other task from a channel.
//!
//! A step ends by waking the task again, so it carries on for as long as it finds work.

use super::barriers::BarrierProcessor;
use super::head::HeadOperator;
use super::mailbox::PendingInput;
use super::stream_task::StreamTask;
use crate::base::error::Result;
use crate::flink::connectors::source::ReaderContext;
use crate::flink::network::{ChannelIndex, Payload};
use crate::flink::operators::ClockAdvance;
use crate::flink::runtime::cost;
use crate::flink::runtime::event::JobEvent;
use crate::sim::{Duration, Time};

/// What the state of the whole job means for a task's turn.
#[derive(Clone, Copy)]
pub struct TurnRules {
    /// The sources stand still for a checkpoint.
    pub are_sources_paused: bool,
    /// The run is ending: no source reads, and no task sets an alarm.
    pub is_winding_down: bool,
}

pub struct MailboxProcessor<'a> {
    stream: StreamTask<'a>,
    rules: TurnRules,
}

impl<'a> MailboxProcessor<'a> {
    pub fn new(stream: StreamTask<'a>, rules: TurnRules) -> MailboxProcessor<'a> {
        MailboxProcessor { stream, rules }
    }

    pub fn take_turn(mut self) -> Result<()> {
        if self.barriers().handle_priority_event()? {
            return Ok(());
        }
        let stream = &mut self.stream;
        let now = stream.now();
        if stream.task.chain.take_due_bundle_flush(now) {
            stream.flush_bundle();
        }
        if stream.network.is_backpressured(stream.task.id()) {
            return Ok(());
        }

        if stream.task.head.source().is_some() {
            return self.read_source();
        }
        if !stream.task.mailbox.is_empty() {
            return stream.process_mailbox(Duration::ZERO);
        }
        if let Some(restored) = stream.task.mailbox.pop_restored() {
            let overhead = match restored {
                PendingInput::Rows { .. } => cost::MESSAGE,
                _ => Duration::ZERO,
            };
            stream.task.mailbox.push(restored);
            return stream.process_mailbox(overhead);
        }
        match self.next_alarm() {
            Some((due, _)) if due <= now => {
                self.stream
                    .task
                    .mailbox
                    .push(PendingInput::Timers(ClockAdvance::ProcessingTime));
                return self.stream.process_mailbox(Duration::ZERO);
            }
            Some((due, alarm)) => self.set_alarm(due, alarm),
            None => {}
        }
        self.read_channel()
    }

    fn read_source(&mut self) -> Result<()> {
        if self.rules.is_winding_down || self.rules.are_sources_paused {
            return Ok(());
        }
        let stream = &mut self.stream;
        let HeadOperator::Source { source, reader } = &stream.task.head else {
            unreachable!("the task is a source")
        };
        let now = stream.now();
        let alarm = JobEvent::TimerAlarm(stream.task.id());
        match reader.next_turn(
            ReaderContext::new(source, &stream.env.external.inbox, stream.plan),
            now,
        ) {
            Some((due, _)) if due > now => self.set_alarm(due, alarm),
            Some((_, turn)) => stream.read_source(turn)?,
            None if reader.has_ended() && !stream.task.is_drained() => stream.drain(),
            None => {}
        }
        Ok(())
    }

    /// Reads one message, if any input that is not blocked has one, and acts on it.
    fn read_channel(&mut self) -> Result<()> {
        let StreamTask {
            task, network, env, ..
        } = &self.stream;
        let Some(input) =
            task.input_gate
                .next_ready(task.checkpointer.handler(), network, env.now())
        else {
            return Ok(());
        };
        let payload = self.receive(input);
        // Taking up a message is a step even if the message is an event, and the mailbox is empty.
        self.stream.process_mailbox(cost::MESSAGE)?;

        let stream = &mut self.stream;
        match payload {
            Payload::Buffer(_) => {}
            Payload::Barrier(barrier) => self.barriers().on_barrier(input, barrier)?,
            Payload::Cancel(id) => self.barriers().on_cancel_marker(id)?,
            Payload::EndOfPartition => self.barriers().on_end_of_partition(input)?,
            Payload::Marker => {
                stream
                    .extension
                    .on_marker(stream.task, input, stream.network, stream.env)?
            }
            Payload::EndOfData => {
                stream.task.input_gate.on_end_of_data(input);
                stream.drain_if_finished();
            }
        }
        Ok(())
    }

    /// Takes the next message of an input, and unpacks it into the mailbox if it is a buffer.
    fn receive(&mut self, input: usize) -> Payload {
        let stream = &mut self.stream;
        let now = stream.now();
        let index = stream.task.inputs()[input];
        let rows_before = stream.network[index].rows_read();
        let message = stream
            .network
            .receive(index)
            .expect("a ready channel has a message");
        let channel = &stream.network[index];
        stream.env.observers.traffic.note_read(
            channel,
            &message.payload,
            rows_before,
            message.written,
            now,
        );

        if let Payload::Buffer(elements) = &message.payload {
            let port = stream.plan.graph.edge(channel.edge()).port;
            stream.task.mailbox.push_buffer(elements, input, port);
            stream
                .extension
                .on_buffer(stream.task, &message.payload, now);
            self.barriers().on_buffer(input, &message.payload);
        }
        self.return_credit(index);
        message.payload
    }

    /// Reading has made room in a channel, which may be what its sender is waiting for.
    fn return_credit(&mut self, channel: ChannelIndex) {
        let StreamTask { network, env, .. } = &mut self.stream;
        let now = env.now();
        let delivery = network.flush(channel, now);
        if delivery.is_some() {
            let sender = network[channel].sender().task;
            env.wake_for(delivery);
            network.measure_backpressure(sender, now);
            env.wake(sender, now);
        }
    }

    /// When the machine's clock next gives the task something to do, and the event to wake it with.
    fn next_alarm(&self) -> Option<(Time, JobEvent)> {
        let task = &*self.stream.task;
        // Timers that set each other would keep a run going that is meant to end.
        let may_tick_for_ever = || {
            task.head
                .keyed_operator()
                .is_some_and(|operator| operator.logic().traits().may_tick_for_ever)
        };
        if task.is_drained() || (self.rules.is_winding_down && may_tick_for_ever()) {
            return None;
        }
        let timer = task.head.next_timer();
        let due = timer
            .into_iter()
            .chain(task.head.next_housekeeping())
            .min()?;
        let alarm = match timer {
            Some(_) => JobEvent::TimerAlarm(task.id()),
            None => JobEvent::HousekeepingAlarm(task.id()),
        };
        Some((Time::at_wall_clock(due.0), alarm))
    }

    fn set_alarm(&mut self, at: Time, alarm: JobEvent) {
        let is_new = self.stream.task.work_clock.set_alarm(at);
        if is_new && !self.rules.is_winding_down {
            self.stream.env.schedule(at, alarm);
        }
    }

    fn barriers(&mut self) -> BarrierProcessor<'_> {
        BarrierProcessor::new(self.stream.reborrow())
    }
}
