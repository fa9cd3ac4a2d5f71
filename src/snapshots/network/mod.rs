//! A run of a system: the state of each process, the contents of each channel, and the snapshot as
//! it is taken.
//!
//! The [`ProcessNetwork`] is the world around the algorithm. It moves messages, tells each
//! process's [`Recorder`] what arrives, and carries out the effects that the recorder returns.
//! Start at [`ProcessNetwork::step`].
//!
//! Moves come from the scenario's actions and, unless the run is by hand, from the seed too.
//! `seeded.rs` makes the seed's moves, and `chance.rs` draws its random numbers.

mod chance;
mod seeded;

use std::collections::VecDeque;
use std::rc::Rc;

use self::chance::Chance;
use super::check::SnapshotChecker;
use super::event::{ProcessEvent, Shortfall};
use super::message::{MessageContent, ProcessMessage};
use super::moves::{MoveObstacle, ProcessMove};
use super::recorder::{MarkerEffect, Recorder};
use super::reorder::{self, ChannelOrder, Reordering};
use super::snapshot::{GlobalSnapshot, RecordingCause, SavedPart};
use super::system::{ProcessValue, System, SystemPart};
use crate::base::error::Result;
use crate::base::invariant::Invariant;
use crate::base::settings::{self, MoveSchedule, Settings};
use crate::protocol::{ChannelId, MessageId, ProcessId};
use crate::sim::{Duration, Rank, Scheduler, Time, Trace};

/// A run ends this long after its last event. This also spaces out moves that are made by clicking.
const END_DELAY: Duration = Duration::millis(1_000);

#[derive(Clone)]
pub struct ProcessNetwork {
    pub system: Rc<System>,
    pub settings: Rc<Settings>,
    /// The present state of each process.
    pub states: Vec<ProcessValue>,
    /// The messages and markers in each channel, oldest first.
    pub channels: Vec<VecDeque<ProcessMessage>>,
    pub snapshot: GlobalSnapshot,
    pub checker: SnapshotChecker,
    pub trace: Trace<ProcessEvent>,
    /// Each process's part of the algorithm.
    recorders: Vec<Recorder>,
    scheduler: Scheduler<NetworkEvent>,
    messages_sent: usize,

    /// The seed's choices, or `None` if every move is made by hand.
    chance: Option<Chance>,
    /// The messages that have reached the far end of their channel, and could not be received.
    waiting: Vec<ProcessMessage>,
    /// How many sends the seed has made.
    seeded_sends: u32,
    /// Whether the seed's next send is in the scheduler.
    is_send_scheduled: bool,
}

/// Something that is scheduled to happen.
#[derive(Clone, Copy, PartialEq)]
enum NetworkEvent {
    /// One of the scenario's actions makes a move.
    Act(ProcessMove),
    /// The seed picks a process to send something.
    Send,
    /// A message reaches the far end of its channel.
    Arrive(ProcessMessage),
    /// The seed starts the snapshot.
    Start,
    /// With markers off, the seed saves one part.
    Save(SystemPart),
    End,
}

impl ProcessNetwork {
    /// Sets up a run. Each of `moves` is made at its time, after anything that the seed does then.
    pub fn new(
        system: System,
        settings: Settings,
        seed: u64,
        moves: Vec<(Time, ProcessMove)>,
    ) -> Result<ProcessNetwork> {
        let chance = match settings.get(&settings::SCHEDULE) {
            MoveSchedule::Seed => Some(Chance::new(&system, &settings, seed)?),
            MoveSchedule::Hand => None,
        };
        let mut scheduler = Scheduler::default();
        if let Some(start) = chance.as_ref().and_then(|chance| chance.start) {
            scheduler.schedule(start, Rank::FIRST, NetworkEvent::Start);
        }
        for (at, chosen) in moves {
            scheduler.schedule(at, Rank::LAST, NetworkEvent::Act(chosen));
        }
        let recorder = |process| {
            Recorder::new(
                system.inputs(process).collect(),
                system.outputs(process).collect(),
            )
        };
        let mut network = ProcessNetwork {
            states: system.initial_states(),
            channels: vec![VecDeque::new(); system.channels.len()],
            snapshot: GlobalSnapshot::empty(&system),
            checker: SnapshotChecker::default(),
            trace: Trace::default(),
            recorders: system.process_ids().map(recorder).collect(),
            scheduler,
            messages_sent: 0,
            chance,
            waiting: Vec::new(),
            seeded_sends: 0,
            is_send_scheduled: false,
            system: Rc::new(system),
            settings: Rc::new(settings),
        };
        network.schedule_what_follows();
        Ok(network)
    }

    /// Handles the next scheduled event. A move and all its effects happen within one step, so a
    /// process cannot send anything between saving its state and sending its markers.
    pub fn step(&mut self) {
        let Some(event) = self.scheduler.pop() else {
            return;
        };
        let parts_saved_before = self.snapshot.parts_saved();
        match event {
            NetworkEvent::Act(chosen) => {
                if let Err(obstacle) = self.make_move(chosen) {
                    self.log(ProcessEvent::Refused(chosen, obstacle));
                }
            }
            NetworkEvent::Send => self.send_by_chance(),
            NetworkEvent::Arrive(message) => self.arrive(message),
            NetworkEvent::Start => self.start_by_chance(),
            NetworkEvent::Save(part) => self.record(part),
            NetworkEvent::End => {
                self.log(ProcessEvent::Ended(self.shortfall()));
                return;
            }
        }
        if self.snapshot.parts_saved() > parts_saved_before {
            self.check_snapshot();
        }
        self.schedule_what_follows();
    }

    /// Schedules what the last step has made possible, or else the end of the run.
    fn schedule_what_follows(&mut self) {
        self.schedule_waiting_message();
        self.schedule_next_send();
        if self.scheduler.next_time().is_none() {
            let end = self.now() + END_DELAY;
            self.scheduler.schedule(end, Rank::LAST, NetworkEvent::End);
        }
    }

    fn log(&mut self, event: ProcessEvent) {
        self.trace.record(self.now(), event);
    }
}

/// Sending and receiving.
impl ProcessNetwork {
    /// Says whether a move can be made now, and if not, why.
    pub fn allows(&self, chosen: ProcessMove) -> Result<(), MoveObstacle> {
        match chosen {
            ProcessMove::Send(channel, value) => self.check_send(channel, value).map(|_| ()),
            ProcessMove::Deliver(channel, position) => {
                self.check_delivery(channel, position).map(|_| ())
            }
            ProcessMove::Record(part) => self.check_record(part),
        }
    }

    fn make_move(&mut self, chosen: ProcessMove) -> Result<(), MoveObstacle> {
        match chosen {
            ProcessMove::Send(channel, value) => {
                let (value, after) = self.check_send(channel, value)?;
                self.send(channel, MessageContent::Value(value), after);
            }
            ProcessMove::Deliver(channel, position) => {
                let (message, after) = self.check_delivery(channel, position)?;
                self.deliver(message, position, after);
            }
            ProcessMove::Record(part) => {
                self.check_record(part)?;
                self.record(part);
            }
        }
        Ok(())
    }

    /// Returns the value that would be sent, and the state in which that would leave the sender.
    fn check_send(
        &self,
        channel: ChannelId,
        value: Option<ProcessValue>,
    ) -> Result<(ProcessValue, ProcessValue), MoveObstacle> {
        let state = self.states[self.system[channel].from.0];
        let obstacle = MoveObstacle::CannotSend(state);
        let first_offer = || self.system.offers(channel, state).first().copied();
        let value = value.or_else(first_offer).ok_or(obstacle)?;
        let after = self.system.after_sending(channel, state, value);
        Ok((value, after.ok_or(obstacle)?))
    }

    /// Returns the message that would be received, and the state in which that would leave the
    /// receiver.
    fn check_delivery(
        &self,
        channel: ChannelId,
        position: usize,
    ) -> Result<(ProcessMessage, ProcessValue), MoveObstacle> {
        let queue = &self.channels[channel.0];
        let Some(&message) = queue.get(position) else {
            return Err(MoveObstacle::NoSuchMessage(queue.len()));
        };
        if position > 0 && self.is_fifo() {
            return Err(MoveObstacle::Behind(queue[0]));
        }
        let state = self.states[self.system[channel].to.0];
        let after = match message.content {
            MessageContent::Value(value) => self.system.after_receiving(channel, state, value),
            MessageContent::Marker => Some(state),
        };
        Ok((message, after.ok_or(MoveObstacle::NoRule(state, message))?))
    }

    fn check_record(&self, part: SystemPart) -> Result<(), MoveObstacle> {
        if self.snapshot.is_saved(part) {
            return Err(MoveObstacle::AlreadyRecorded);
        }
        if self.has_markers() && matches!(part, SystemPart::Channel(_)) {
            return Err(MoveObstacle::LeftToMarkers);
        }
        Ok(())
    }

    /// Puts a message on a channel, and leaves its sender in the state `after`.
    fn send(&mut self, channel: ChannelId, content: MessageContent, after: ProcessValue) {
        let message = ProcessMessage {
            id: MessageId(self.messages_sent),
            channel,
            content,
            sent: self.now(),
            due: self.draw_arrival(channel, content),
        };
        self.messages_sent += 1;
        self.channels[channel.0].push_back(message);
        if let Some(due) = message.due {
            self.scheduler
                .schedule(due, Rank::FIRST, NetworkEvent::Arrive(message));
        }
        let sender = self.system[channel].from;
        let before = std::mem::replace(&mut self.states[sender.0], after);
        self.log(ProcessEvent::Sent {
            message,
            before,
            after,
        });
    }

    /// Takes a message off its channel, leaves its receiver in the state `after`, and tells the
    /// receiver's recorder.
    fn deliver(&mut self, message: ProcessMessage, position: usize, after: ProcessValue) {
        let queue = &mut self.channels[message.channel.0];
        let overtaken = (position > 0).then(|| queue[0]);
        queue.remove(position);
        // An action may deliver a message that the seed was going to deliver later.
        self.waiting.retain(|waiting| waiting.id != message.id);
        self.scheduler
            .retain(|event| *event != NetworkEvent::Arrive(message));

        let receiver = self.system[message.channel].to;
        let before = std::mem::replace(&mut self.states[receiver.0], after);
        self.log(ProcessEvent::Received {
            message,
            before,
            after,
            overtaken,
        });

        let cause = match self.snapshot.process(receiver) {
            None => RecordingCause::FirstMarker(message.channel),
            Some(_) => RecordingCause::LaterMarker,
        };
        let recorder = &mut self.recorders[receiver.0];
        let effects = match message.content {
            MessageContent::Marker => recorder.on_marker(message.channel),
            MessageContent::Value(_) => recorder.on_message(message),
        };
        self.carry_out(receiver, effects, cause);
    }
}

/// Taking the snapshot.
impl ProcessNetwork {
    /// Starts the snapshot at a process or, with markers off, saves any part as it stands. A part
    /// that is already saved is left alone.
    fn record(&mut self, part: SystemPart) {
        if self.snapshot.is_saved(part) {
            return;
        }
        match part {
            SystemPart::Process(process) if self.has_markers() => {
                let effects = self.recorders[process.0].record();
                self.carry_out(process, effects, RecordingCause::Started);
            }
            SystemPart::Process(process) => self.save_state(process, RecordingCause::Uncoordinated),
            SystemPart::Channel(channel) => {
                let in_flight = self.channels[channel.0].clone().into();
                self.save_channel(channel, in_flight, RecordingCause::Uncoordinated);
            }
        }
    }

    /// Does what a process's recorder has decided.
    fn carry_out(&mut self, process: ProcessId, effects: Vec<MarkerEffect>, cause: RecordingCause) {
        for effect in effects {
            match effect {
                MarkerEffect::SaveState => self.save_state(process, cause),
                MarkerEffect::SendMarker(channel) => {
                    let unchanged = self.states[process.0];
                    self.send(channel, MessageContent::Marker, unchanged);
                }
                MarkerEffect::SaveChannel(channel, kept) => self.save_channel(channel, kept, cause),
                MarkerEffect::Keep(message) => self.log(ProcessEvent::Kept(message)),
            }
        }
    }

    fn save_state(&mut self, process: ProcessId, cause: RecordingCause) {
        let state = self.states[process.0];
        let at = self.now();
        self.snapshot.processes[process.0] = Some(SavedPart { state, at, cause });
        self.log(ProcessEvent::Recorded {
            process,
            state,
            cause,
        });
    }

    fn save_channel(
        &mut self,
        channel: ChannelId,
        messages: Vec<ProcessMessage>,
        cause: RecordingCause,
    ) {
        let state = messages.clone();
        let at = self.now();
        self.snapshot.channels[channel.0] = Some(SavedPart { state, at, cause });
        self.log(ProcessEvent::ChannelSaved {
            channel,
            messages,
            cause,
        });
    }

    /// Logs what the checker finds in the newly saved parts, and whether they were the last.
    fn check_snapshot(&mut self) {
        let violations = self
            .checker
            .review(&self.system, &self.trace, &self.snapshot)
            .to_vec();
        for violation in violations {
            self.log(ProcessEvent::Violated(violation));
        }
        if self.snapshot.completed().is_some() {
            self.log(ProcessEvent::Completed {
                is_consistent: !self.checker.has_found(Invariant::ConsistentCut),
                total: self.snapshot.total(),
                occurred: self.occurrence(),
            });
        }
    }
}

/// Questions about the run.
impl ProcessNetwork {
    pub fn now(&self) -> Time {
        self.scheduler.now()
    }

    pub fn next_time(&self) -> Option<Time> {
        self.scheduler.next_time()
    }

    pub fn has_markers(&self) -> bool {
        self.settings.get(&settings::MARKERS)
    }

    pub fn is_fifo(&self) -> bool {
        self.settings.get(&settings::FIFO)
    }

    pub fn is_by_hand(&self) -> bool {
        self.chance.is_none()
    }

    /// The messages kept so far for a channel, or `None` if it is not being recorded.
    pub fn kept(&self, channel: ChannelId) -> Option<&[ProcessMessage]> {
        let receiver = self.system[channel].to;
        self.recorders[receiver.0].kept(channel)
    }

    /// The run's events, reordered to pass through the snapshot, once that is complete.
    pub fn reordered(&self) -> Option<Reordering> {
        let order = if self.is_fifo() {
            ChannelOrder::Fifo
        } else {
            ChannelOrder::Any
        };
        reorder::reordered(&self.system, &self.trace, &self.snapshot, order)
    }

    /// The first moment at which the run was in the saved state, if it ever was.
    pub fn occurrence(&self) -> Option<Time> {
        reorder::occurrence(&self.system, &self.trace, &self.snapshot)
    }

    /// Says why the snapshot is not complete, or returns `None` if it is.
    pub fn shortfall(&self) -> Option<Shortfall> {
        if self.snapshot.completed().is_some() {
            return None;
        }
        if self.snapshot.started().is_none() {
            return Some(Shortfall::NotStarted);
        }
        if !self.has_markers() {
            let unsaved = self
                .system
                .parts()
                .filter(|&part| !self.snapshot.is_saved(part));
            return Some(Shortfall::Unrecorded(unsaved.collect()));
        }
        let unreached = self.system.out_of_reach(self.snapshot.starters());
        if !unreached.is_empty() {
            let starters = self.snapshot.starters().collect();
            return Some(Shortfall::OutOfReach {
                starters,
                unreached,
            });
        }
        let mut undelivered = Vec::new();
        for channel in self.system.channel_ids() {
            if !self.channels[channel.0]
                .iter()
                .any(ProcessMessage::is_marker)
            {
                continue;
            }
            if self.is_fifo()
                && let Err(MoveObstacle::NoRule(state, message)) = self.check_delivery(channel, 0)
            {
                return Some(Shortfall::HeldUp(message, state));
            }
            undelivered.push(channel);
        }
        Some(Shortfall::Undelivered(undelivered))
    }
}
