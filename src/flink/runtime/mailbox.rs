//! A task's turn: what it does next, and how its output gets into the channels.

use super::cost;
use super::execution_graph::{ExecutionGraph, TaskId};
use super::intervention::Slowdown;
use super::job::{Job, JobEvent};
use super::stream_task::{PendingInput, RoutedElement, StepOutput};
use super::task::{ExecutionState, Task, TaskRole};
use crate::base::error::Result;
use crate::flink::audit::row_trace::RowOutcome;
use crate::flink::audit::traffic::Cargo;
use crate::flink::connectors::source::ReaderContext;
use crate::flink::graph::{EdgeId, OperatorId};
use crate::flink::network::{ChannelMessage, Payload, StreamElement};
use crate::flink::operators::{LocalAggregateBundle, STEP_ROWS};
use crate::labs::lake::PreparedCommit;
use crate::labs::load::{LatencyPoint, LoadEvent};
use crate::sim::{Duration, Time};

/// Past this, rows are no longer followed.
const FATES_KEPT: usize = 50_000;

impl Job {
    fn set_alarm(&mut self, id: TaskId, at: Time, is_expiry: bool) {
        if self.deployment.tasks[id.0].alarm.replace(at) != Some(at) && !self.is_winding_down {
            self.schedule(
                at,
                JobEvent::Alarm {
                    task: id,
                    is_expiry,
                },
            );
        }
    }

    /// Lets a task take one step, unless it is busy, backpressured or has nothing to do.
    pub(crate) fn wake(&mut self, id: TaskId) -> Result<()> {
        let (now, task) = (self.now(), &self.deployment.tasks[id.0]);
        if task.life != ExecutionState::Running
            || now < task.busy_until
            || task.drag == Slowdown::Stalled
            || self.waits_for_core(id)
        {
            return Ok(());
        }
        if self.replay_next(id)? || self.take_urgent(id)? {
            return Ok(());
        }
        if self.deployment.tasks[id.0]
            .merges_at
            .take_if(|due| *due <= now)
            .is_some()
        {
            self.flush_combiner(id);
        }
        let task = &self.deployment.tasks[id.0];
        match (&task.role, task.next_deadline()) {
            _ if self.deployment.is_backpressured(task) => Ok(()),
            (TaskRole::Source(..), _) if self.is_winding_down || self.halt.is_some() => Ok(()),
            (TaskRole::Source(..), _) => self.read_source(id),
            _ if !task.unread.is_empty() => self.process(id, Duration::ZERO),
            _ if let Some(next) = task.stored.front() => {
                let overhead = if let PendingInput::Rows { .. } = next {
                    cost::MESSAGE
                } else {
                    Duration::ZERO
                };
                let task = &mut self.deployment.tasks[id.0];
                task.unread.extend(task.stored.pop_front());
                self.process(id, overhead)
            }
            // Each barrier would wake it, and its next timer would keep the run going.
            (TaskRole::Keyed(operator, _), _)
                if self.is_winding_down && operator.logic().traits().may_tick_for_ever =>
            {
                self.read_input(id)
            }
            (_, Some(deadline)) if deadline <= now => {
                self.deployment.tasks[id.0]
                    .unread
                    .push_back(PendingInput::Timers {
                        then_passes_watermark: false,
                    });
                self.process(id, Duration::ZERO)
            }
            (_, deadline) => {
                let is_expiry = task.next_timer().is_none();
                deadline
                    .into_iter()
                    .for_each(|deadline| self.set_alarm(id, deadline, is_expiry));
                self.read_input(id)
            }
        }
    }

    /// Whether another task of its slot is at work. If so, it tries again when that one is done.
    fn waits_for_core(&mut self, id: TaskId) -> bool {
        let (graph, tasks) = (&self.blueprint.graph, &mut self.deployment.tasks);
        let core = |task: &Task| graph.core_of(task.subtask);
        let Some(own) = core(&tasks[id.0]) else {
            return false;
        };
        let free = tasks
            .iter()
            .filter(|task| core(task) == Some(own))
            .map(|task| task.busy_until)
            .max();
        // Those that have waited go first, or one with endless work would keep the core.
        let (now, has_waited) = (self.scheduler.now(), |task: &Task| {
            task.turn_at == Some(self.scheduler.now())
        });
        let gives_way = !has_waited(&tasks[id.0])
            && tasks
                .iter()
                .any(|task| has_waited(task) && core(task) == Some(own));
        let Some(free) = free.filter(|free| *free > now).or(gives_way.then_some(now)) else {
            return false;
        };
        if tasks[id.0].turn_at.replace(free) != Some(free) {
            self.schedule(free, JobEvent::Wake(id));
        }
        true
    }

    fn read_source(&mut self, id: TaskId) -> Result<()> {
        let (now, task, blueprint) = (
            self.scheduler.now(),
            &mut self.deployment.tasks[id.0],
            &*self.blueprint,
        );
        let (readings, mut work) = (task.readings(blueprint, now), StepOutput::default());
        let TaskRole::Source(source, reader) = &mut task.role else {
            return Ok(());
        };
        let reading = ReaderContext {
            source,
            inbox: &self.inbox,
            period: blueprint.watermark_period,
            is_batch: blueprint.is_batch,
        };
        match reader.next_turn(reading, now) {
            Some((due, _)) if due > now => self.set_alarm(id, due, false),
            Some((_, turn)) => {
                let read = reader.take(turn, reading, (now, readings), &mut work.events)?;
                let announced = reader.announced;
                for changes in read.iter().filter_map(StreamElement::rows) {
                    let followed = changes
                        .meta
                        .iter()
                        .enumerate()
                        .filter(|(_, meta)| blueprint.is_followed(meta.origin));
                    work.fates.extend(followed.map(|(row, meta)| {
                        task.fate(*meta, changes.rows.row(row), RowOutcome::Read(meta.kind))
                    }));
                    work.rows += changes.len() as u64;
                }
                (task.watermark, work.rows_in) = (announced, work.rows);
                task.pass_on(read, (blueprint, &mut self.controls), readings, &mut work)?;
                self.finish_step(id, work, cost::MESSAGE);
            }
            None if reader.has_ended() && !task.is_drained => self.drain(id),
            None => {}
        }
        Ok(())
    }

    /// Takes the message that has waited longest on an input that is not blocked.
    fn read_input(&mut self, id: TaskId) -> Result<()> {
        let (
            now,
            ExecutionGraph {
                tasks, channels, ..
            },
        ) = (self.scheduler.now(), &mut self.deployment);
        let task = &mut tasks[id.0];
        let open = task
            .inputs
            .iter()
            .enumerate()
            .filter(|(input, _)| !task.is_blocked(*input));
        let Some((_, input)) = open
            .filter_map(|(input, &channel)| Some((channels[channel].ready_since(now)?, input)))
            .min()
        else {
            return Ok(());
        };
        let channel = task.inputs[input];
        let port = self.blueprint.graph.edge(channels[channel].edge).port;
        let (rows_before, is_recorded) =
            (channels[channel].rows_read, task.gate.is_recording(input));
        let ChannelMessage {
            payload, written, ..
        } = channels[channel]
            .receive()
            .expect("a ready channel has a message");
        if let Payload::Buffer(elements) = &payload {
            task.unread
                .extend(elements.iter().map(|element| match element {
                    StreamElement::Rows(changes) => PendingInput::Rows {
                        input: Some(input),
                        port,
                        changes: changes.clone(),
                    },
                    &StreamElement::Watermark(watermark) => {
                        PendingInput::Watermark { input, watermark }
                    }
                    &StreamElement::Idle(is_idle) => PendingInput::Idle { input, is_idle },
                }));
            task.hold_for_handover(&self.blueprint);
            let first = payload.changes().find_map(|changes| changes.meta.first());
            first.into_iter().for_each(|meta| {
                self.meter
                    .saw(LatencyPoint::Furthest, meta, &self.blueprint, now)
            });
        }
        if is_recorded {
            self.keep_in_flight(id, input, payload.changes().cloned());
        }
        if let Some(cargo) = Cargo::of(&payload, rows_before) {
            self.traffic
                .note(&self.deployment, channel, cargo, written, now);
        }
        if self.flush(channel, now) {
            let sender = self.deployment.channels[channel].from;
            self.note_pressure(sender, now);
            self.schedule(now, JobEvent::Wake(sender));
        }
        self.process(id, cost::MESSAGE)?;
        match payload {
            Payload::Buffer(_) => {}
            Payload::Barrier(barrier) => self.on_barrier(id, Some(input), barrier, Vec::new())?,
            Payload::Cancel(checkpoint) => {
                self.drive_gate(id, None, |gate| gate.on_cancel(checkpoint))?
            }
            Payload::Switch => self.on_switch(id, input)?,
            Payload::Closed => self.drive_gate(id, None, |gate| gate.on_closed(input))?,
            Payload::End => {
                let task = &mut self.deployment.tasks[id.0];
                task.inputs_ended += usize::from(input < task.forward_inputs);
                self.drain_if_spent(id);
            }
        }
        Ok(())
    }

    fn process(&mut self, id: TaskId, overhead: Duration) -> Result<()> {
        let (now, task, mut work) = (
            self.now(),
            &mut self.deployment.tasks[id.0],
            StepOutput::default(),
        );
        work.handled =
            (task.standby.is_some() || self.meter.watches(task.subtask.vertex)).then(Vec::new);
        while !task.unread.is_empty() && work.rows + work.effort < STEP_ROWS {
            task.process(
                &self.blueprint,
                (&mut self.outside, &mut self.controls),
                now,
                &mut work,
            )?;
        }
        work.events.extend(task.tend_files(now));
        let (handled, vertex) = (work.handled.take().unwrap_or_default(), task.subtask.vertex);
        self.meter.saw_handled(vertex, &handled, &self.blueprint);
        self.finish_step(id, work, overhead);
        self.keep_standby(id, handled)?;
        self.drain_if_spent(id);
        Ok(())
    }

    pub(crate) fn drain_if_spent(&mut self, id: TaskId) {
        if !self.deployment.tasks[id.0].is_drained && self.deployment.tasks[id.0].is_spent() {
            self.drain(id);
        }
    }

    /// Puts a step's output into the channels, and keeps the task busy meanwhile.
    pub(crate) fn finish_step(&mut self, id: TaskId, work: StepOutput, overhead: Duration) {
        let (now, hops) = (self.now(), self.route(id, &work.output));
        let task = &mut self.deployment.tasks[id.0];
        let own = task.time_for(&work, overhead, &self.blueprint);
        self.controls
            .count(OperatorId(task.subtask.vertex.0), work.rows_in, 0, own);
        let spent = own + work.chained_time + hops;
        (task.busy_until, task.rows_in) = (now + spent, task.rows_in + work.rows_in);
        task.load.busy += spent;
        if work.rows > 0 || !work.output.is_empty() {
            task.works_until = task.busy_until;
        }
        if task.merges_at.is_none()
            && task
                .combiner
                .as_ref()
                .is_some_and(LocalAggregateBundle::waits_for_clock)
        {
            let due = *task
                .merges_at
                .insert(now.next_multiple_of(self.blueprint.policies.merge_interval));
            self.schedule(due, JobEvent::Wake(id));
        }
        self.send(id, None);
        self.schedule(now + spent, JobEvent::Wake(id));
        self.prepared_commits.extend(
            work.events
                .iter()
                .filter_map(|event| PreparedCommit::of(event, now)),
        );
        work.events.into_iter().for_each(|event| self.record(event));
        work.fates
            .into_iter()
            .take(FATES_KEPT - self.fates.len())
            .for_each(|fate| self.fates.record(now, fate));
    }

    /// Writes a task's output to its channels. Gives what the hops cost it.
    pub(crate) fn route(&mut self, id: TaskId, output: &[RoutedElement]) -> Duration {
        let written = |ExecutionGraph {
                           tasks, channels, ..
                       }: &ExecutionGraph,
                       edge: EdgeId|
         -> u64 {
            let outputs = tasks[id.0]
                .outputs
                .iter()
                .map(|channel| &channels[*channel]);
            outputs
                .filter(|it| it.edge == edge && !it.is_local)
                .map(|it| it.rows_written)
                .sum()
        };
        let (graph, hop_time, vertex) = (
            &self.blueprint.graph,
            self.blueprint.policies.hop_time,
            self.deployment.tasks[id.0].subtask.vertex,
        );
        let charged = graph
            .edges_from(vertex)
            .filter(|_| hop_time > Duration::ZERO);
        let before: Vec<(EdgeId, u64)> = charged
            .map(|(edge, _)| (edge, written(&self.deployment, edge)))
            .collect();
        self.deployment
            .route(id, output, &self.blueprint, self.scheduler.now());
        let mut spent = Duration::ZERO;
        for (edge, before) in before {
            let hops = self.deployment.tasks[id.0]
                .drag
                .stretch(hop_time * (written(&self.deployment, edge) - before));
            self.controls.count(graph.edge_station(edge), 0, 0, hops);
            spent += hops;
        }
        for (edge, _) in graph.edges_from(vertex) {
            let own = output
                .iter()
                .filter(|(only, _)| only.is_none_or(|only| only == edge));
            let rows = own
                .filter_map(|(_, element)| element.rows())
                .map(|changes| changes.len() as u64)
                .sum();
            self.controls
                .count(graph.edge_station(edge), rows, rows, Duration::ZERO);
        }
        let task = &mut self.deployment.tasks[id.0];
        let news: Vec<LoadEvent> = task
            .spreaders
            .iter_mut()
            .filter_map(|it| it.news(task.subtask))
            .collect();
        news.into_iter().for_each(|event| self.record(event));
        spent
    }

    /// Sends what waits in a task's outputs, followed on each of them by `for_all`.
    pub(crate) fn send(&mut self, id: TaskId, for_all: Option<Payload>) {
        let leaves = self.now().max(self.deployment.tasks[id.0].busy_until);
        for output in 0..self.deployment.tasks[id.0].outputs.len() {
            let channel = self.deployment.tasks[id.0].outputs[output];
            if let Some(payload) = &for_all {
                self.deployment.channels[channel].write(payload.clone(), self.scheduler.now());
            }
            self.flush(channel, leaves);
        }
        self.note_pressure(id, leaves);
    }

    fn note_pressure(&mut self, id: TaskId, now: Time) {
        let is_backpressured = self
            .deployment
            .is_backpressured(&self.deployment.tasks[id.0]);
        let load = &mut self.deployment.tasks[id.0].load;
        if is_backpressured {
            load.backpressured_since.get_or_insert(now);
        } else if let Some(since) = load.backpressured_since.take() {
            load.backpressured += now - since;
        }
    }

    /// True if anything was sent.
    pub(crate) fn flush(&mut self, channel: usize, leaves: Time) -> bool {
        let channel = &mut self.deployment.channels[channel];
        let (arrival, receiver) = (channel.flush(leaves), channel.to);
        arrival
            .map(|arrival| self.schedule(arrival, JobEvent::Wake(receiver)))
            .is_some()
    }
}
