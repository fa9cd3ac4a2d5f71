//! A run of a system: the state of each process, what is in each channel, and the snapshot as it is
//! taken.

use std::collections::VecDeque;
use std::rc::Rc;

use super::chance::Chance;
use super::check::Checker;
use super::protocol::{MarkerEffect, Recorder};
use super::reorder::{self, Reordering};
use super::snapshot::Recorded;
use super::{
    Content, GlobalSnapshot, MoveObstacle, ProcessEvent, ProcessMessage, ProcessMove, ProcessValue,
    RecordingCause, Shortfall, System, SystemPart,
};
use crate::base::error::Result;
use crate::base::invariant::Invariant;
use crate::base::settings::{self, MoveSchedule, Settings};
use crate::protocol::{ChannelId, MessageId, ProcessId};
use crate::sim::{Duration, Rank, Scheduler, Time, Trace};

/// A run ends this long after its last event, which is also what spaces out moves that are made by
/// clicking.
const REST: Duration = Duration::millis(1_000);
/// How long a process takes to notice a message that it could not receive before.
const SECOND_LOOK: Duration = Duration::millis(200);
/// The sends that the seed may add, past those wanted, to free a marker that is stuck behind a
/// waiting message.
const EXTRA_SENDS_MAX: u32 = 100;

#[derive(Clone)]
pub struct Network {
    pub system: Rc<System>,
    pub settings: Rc<Settings>,
    pub states: Vec<ProcessValue>,
    /// What is in each channel, oldest first.
    pub channels: Vec<VecDeque<ProcessMessage>>,
    pub snapshot: GlobalSnapshot,
    pub checker: Checker,
    pub trace: Trace<ProcessEvent>,
    /// One for each process.
    recorders: Vec<Recorder>,
    /// `None` if every move is made by hand.
    chance: Option<Chance>,
    scheduler: Scheduler<Tick>,
    /// Messages that have reached the far end and could not be received.
    waiting: Vec<ProcessMessage>,
    messages_sent: usize,
    sends_by_chance: u32,
    is_send_planned: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Tick {
    Act(ProcessMove),
    Send,
    Arrive(ProcessMessage),
    Start,
    Look(SystemPart),
    End,
}

impl Network {
    /// `moves` are made at their times, after anything that the seed does then.
    pub fn new(
        system: System,
        settings: Settings,
        seed: u64,
        moves: Vec<(Time, ProcessMove)>,
    ) -> Result<Network> {
        let is_seeded = settings.get(&settings::SCHEDULE) == MoveSchedule::Seed;
        let recorder = |process| {
            Recorder::new(
                system.inputs(process).collect(),
                system.outputs(process).collect(),
            )
        };
        let mut network = Network {
            states: system
                .processes
                .iter()
                .map(|process| process.initial)
                .collect(),
            channels: vec![VecDeque::new(); system.channels.len()],
            snapshot: GlobalSnapshot::empty(&system),
            checker: Checker::default(),
            trace: Trace::default(),
            recorders: system.process_ids().map(recorder).collect(),
            chance: is_seeded
                .then(|| Chance::new(&system, &settings, seed))
                .transpose()?,
            scheduler: Scheduler::default(),
            waiting: Vec::new(),
            messages_sent: 0,
            sends_by_chance: 0,
            is_send_planned: false,
            system: Rc::new(system),
            settings: Rc::new(settings),
        };
        if let Some(start) = network.chance.as_ref().and_then(|chance| chance.start) {
            network.scheduler.schedule(start, Rank::FIRST, Tick::Start);
        }
        moves.into_iter().for_each(|(at, chosen)| {
            network
                .scheduler
                .schedule(at, Rank::LAST, Tick::Act(chosen))
        });
        network.plan();
        Ok(network)
    }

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

    /// What has been put by for a channel, while it is being recorded.
    pub fn kept(&self, channel: ChannelId) -> Option<&[ProcessMessage]> {
        self.recorders[self.system[channel].to.0].kept(channel)
    }

    pub fn reordered(&self) -> Option<Reordering> {
        reorder::reordered(&self.system, &self.trace, &self.snapshot, self.is_fifo())
    }

    pub fn occurrence(&self) -> Option<Time> {
        reorder::occurrence(&self.system, &self.trace, &self.snapshot)
    }

    pub fn step(&mut self) {
        let Some(tick) = self.scheduler.pop() else {
            return;
        };
        let parts_saved = self.snapshot.parts_saved();
        match tick {
            Tick::Act(chosen) => self
                .make(chosen)
                .unwrap_or_else(|why| self.tell(ProcessEvent::Refused(chosen, why))),
            Tick::Send => self.send_by_chance(),
            Tick::Arrive(message) => self.arrive(message),
            Tick::Start => self.start_by_chance(),
            Tick::Look(part) => self.record_if_new(part),
            Tick::End => return self.tell(ProcessEvent::Ended(self.shortfall())),
        }
        if self.snapshot.parts_saved() > parts_saved {
            self.judge();
        }
        self.plan();
    }

    fn tell(&mut self, event: ProcessEvent) {
        self.trace.record(self.now(), event);
    }

    /// Whether a move can be made now, and if not, why.
    pub fn allows(&self, chosen: ProcessMove) -> Result<(), MoveObstacle> {
        match chosen {
            ProcessMove::Send(channel, value) => self.sending(channel, value).map(drop),
            ProcessMove::Deliver(channel, position) => self.receiving(channel, position).map(drop),
            ProcessMove::Record(part) if self.snapshot.saving(part).is_some() => {
                Err(MoveObstacle::AlreadyRecorded)
            }
            ProcessMove::Record(SystemPart::Channel(_)) if self.has_markers() => {
                Err(MoveObstacle::LeftToMarkers)
            }
            ProcessMove::Record(_) => Ok(()),
        }
    }

    /// What would be sent, and the state in which that would leave the sender.
    fn sending(
        &self,
        channel: ChannelId,
        value: Option<ProcessValue>,
    ) -> Result<(ProcessValue, ProcessValue), MoveObstacle> {
        let state = self.states[self.system[channel].from.0];
        let value = value.or_else(|| self.system.offers(channel, state).first().copied());
        value
            .and_then(|it| Some((it, self.system.after_sending(channel, state, it)?)))
            .ok_or(MoveObstacle::CannotSend(state))
    }

    /// What would be received, and the state in which that would leave the receiver.
    fn receiving(
        &self,
        channel: ChannelId,
        position: usize,
    ) -> Result<(ProcessMessage, ProcessValue), MoveObstacle> {
        let (queue, state) = (
            &self.channels[channel.0],
            self.states[self.system[channel].to.0],
        );
        let message = *queue
            .get(position)
            .ok_or(MoveObstacle::NoSuchMessage(queue.len()))?;
        if position > 0 && self.is_fifo() {
            return Err(MoveObstacle::Behind(queue[0]));
        }
        let after = message.value().map_or(Some(state), |value| {
            self.system.after_receiving(channel, state, value)
        });
        Ok((message, after.ok_or(MoveObstacle::NoRule(state, message))?))
    }

    fn make(&mut self, chosen: ProcessMove) -> Result<(), MoveObstacle> {
        match chosen {
            ProcessMove::Send(channel, value) => {
                let (value, after) = self.sending(channel, value)?;
                self.send(channel, Content::Value(value), after);
            }
            ProcessMove::Deliver(channel, position) => {
                let (message, after) = self.receiving(channel, position)?;
                self.deliver(message, position, after);
            }
            ProcessMove::Record(part) => self.allows(chosen).map(|()| self.record_if_new(part))?,
        }
        Ok(())
    }

    fn send(&mut self, channel: ChannelId, content: Content, after: ProcessValue) {
        let (now, is_fifo) = (self.now(), self.is_fifo());
        let ahead = self.channels[channel.0]
            .back()
            .and_then(|last| last.due)
            .filter(|_| is_fifo);
        let due = self
            .chance
            .as_mut()
            .map(|chance| chance.due(now, content == Content::Marker, ahead));
        let message = ProcessMessage {
            id: MessageId(self.messages_sent),
            channel,
            content,
            sent: now,
            due,
        };
        self.messages_sent += 1;
        self.channels[channel.0].push_back(message);
        if let Some(due) = due {
            self.scheduler
                .schedule(due, Rank::FIRST, Tick::Arrive(message));
        }
        let before = std::mem::replace(&mut self.states[self.system[channel].from.0], after);
        self.tell(ProcessEvent::Sent {
            message,
            before,
            after,
        });
    }

    fn deliver(&mut self, message: ProcessMessage, position: usize, after: ProcessValue) {
        let (queue, process) = (
            &mut self.channels[message.channel.0],
            self.system[message.channel].to,
        );
        let overtaken = (position > 0).then(|| queue[0]);
        queue.remove(position);
        self.waiting.retain(|waiting| waiting.id != message.id);
        self.scheduler.retain(|tick| *tick != Tick::Arrive(message));
        let before = std::mem::replace(&mut self.states[process.0], after);
        self.tell(ProcessEvent::Received {
            message,
            before,
            after,
            overtaken,
        });

        let (recorder, has_recorded) = (
            &mut self.recorders[process.0],
            self.snapshot.process(process).is_some(),
        );
        let effects = match message.content {
            Content::Marker => recorder.on_marker(message.channel),
            Content::Value(_) => recorder.on_message(message),
        };
        self.carry_out(
            process,
            effects,
            if has_recorded {
                RecordingCause::LaterMarker
            } else {
                RecordingCause::FirstMarker(message.channel)
            },
        );
    }

    fn record_if_new(&mut self, part: SystemPart) {
        match part {
            _ if self.snapshot.saving(part).is_some() => {}
            SystemPart::Process(process) if self.has_markers() => {
                let effects = self.recorders[process.0].on_start();
                self.carry_out(process, effects, RecordingCause::Started);
            }
            SystemPart::Process(process) => self.save_state(process, RecordingCause::Looked),
            SystemPart::Channel(channel) => self.save_channel(
                channel,
                self.channels[channel.0].clone().into(),
                RecordingCause::Looked,
            ),
        }
    }

    fn carry_out(&mut self, process: ProcessId, effects: Vec<MarkerEffect>, cause: RecordingCause) {
        for effect in effects {
            match effect {
                MarkerEffect::SaveState => self.save_state(process, cause),
                MarkerEffect::SendMarker(channel) => {
                    self.send(channel, Content::Marker, self.states[process.0])
                }
                MarkerEffect::SaveChannel(channel, messages) => {
                    self.save_channel(channel, messages, cause)
                }
                MarkerEffect::Keep(message) => self.tell(ProcessEvent::Kept(message)),
            }
        }
    }

    fn save_state(&mut self, process: ProcessId, cause: RecordingCause) {
        let state = self.states[process.0];
        self.snapshot.processes[process.0] = Some(Recorded {
            state,
            at: self.now(),
            cause,
        });
        self.tell(ProcessEvent::Recorded {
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
        self.snapshot.channels[channel.0] = Some(Recorded {
            state: messages.clone(),
            at: self.now(),
            cause,
        });
        self.tell(ProcessEvent::ChannelSaved {
            channel,
            messages,
            cause,
        });
    }

    fn judge(&mut self) {
        for violation in self
            .checker
            .review(&self.system, &self.trace, &self.snapshot)
            .to_vec()
        {
            self.tell(ProcessEvent::Violated(violation));
        }
        if self.snapshot.completed().is_some() {
            let is_consistent = !self.checker.has_found(Invariant::ConsistentCut);
            self.tell(ProcessEvent::Completed {
                is_consistent,
                total: self.snapshot.total(),
                occurred: self.occurrence(),
            });
        }
    }

    /// What stands between the snapshot and its end. `None` once it is complete.
    pub fn shortfall(&self) -> Option<Shortfall> {
        let (system, snapshot) = (&*self.system, &self.snapshot);
        if snapshot.completed().is_some() {
            return None;
        }
        if snapshot.started().is_none() {
            return Some(Shortfall::NotStarted);
        }
        if !self.has_markers() {
            return Some(Shortfall::Unrecorded(
                system
                    .parts()
                    .filter(|&part| snapshot.saving(part).is_none())
                    .collect(),
            ));
        }
        let unreached = system.out_of_reach(snapshot.starters());
        if !unreached.is_empty() {
            return Some(Shortfall::OutOfReach {
                starters: snapshot.starters().collect(),
                unreached,
            });
        }
        let holds_marker = |channel: &ChannelId| {
            self.channels[channel.0]
                .iter()
                .any(|it| it.content == Content::Marker)
        };
        let undelivered: Vec<ChannelId> = system.channel_ids().filter(holds_marker).collect();
        let held_up = undelivered
            .iter()
            .find_map(|&channel| match self.receiving(channel, 0) {
                Err(MoveObstacle::NoRule(state, message)) if self.is_fifo() => {
                    Some(Shortfall::HeldUp(message, state))
                }
                _ => None,
            });
        held_up.or(Some(Shortfall::Undelivered(undelivered)))
    }
}

/// What happens by itself.
impl Network {
    /// Schedules what the last step has made possible, or else the end.
    fn plan(&mut self) {
        let now = self.now();
        let can_be_received = |message: &ProcessMessage| {
            self.receiving(message.channel, self.position(message))
                .is_ok()
        };
        if let Some(ready) = self.waiting.iter().position(can_be_received) {
            self.scheduler.schedule(
                now + SECOND_LOOK,
                Rank::FIRST,
                Tick::Arrive(self.waiting.remove(ready)),
            );
        }
        if !self.is_send_planned
            && !self.offers().is_empty()
            && let Some(chance) = &mut self.chance
        {
            self.scheduler
                .schedule(now + chance.gap(), Rank::FIRST, Tick::Send);
            self.is_send_planned = true;
        }
        if self.scheduler.next_time().is_none() {
            self.scheduler.schedule(now + REST, Rank::LAST, Tick::End);
        }
    }

    fn position(&self, message: &ProcessMessage) -> usize {
        let queue = &self.channels[message.channel.0];
        queue
            .binary_search_by_key(&message.id, |queued| queued.id)
            .expect("it is forgotten once it is delivered")
    }

    fn arrive(&mut self, message: ProcessMessage) {
        let Err(obstacle) = self.make(ProcessMove::Deliver(
            message.channel,
            self.position(&message),
        )) else {
            return;
        };
        self.waiting.push(message);
        if let MoveObstacle::NoRule(state, _) = obstacle {
            self.tell(ProcessEvent::Waiting(message, state));
        }
    }

    /// The sends that the seed may choose from.
    fn offers(&self) -> Vec<(ChannelId, ProcessValue)> {
        let (Some(chance), system) = (&self.chance, &*self.system) else {
            return Vec::new();
        };
        let is_under_way = self.snapshot.started().is_some() && self.snapshot.completed().is_none();
        let may_send =
            |sender: ProcessId| match self.sends_by_chance.checked_sub(chance.sends_wanted) {
                None => true,
                Some(extra) => {
                    is_under_way
                        && extra < EXTRA_SENDS_MAX
                        && self
                            .waiting
                            .iter()
                            .any(|it| system[it.channel].to == sender)
                }
            };
        let of_channel = |channel: ChannelId| {
            system
                .offers(channel, self.states[system[channel].from.0])
                .into_iter()
                .map(move |value| (channel, value))
        };
        system
            .channel_ids()
            .filter(|&channel| may_send(system[channel].from))
            .flat_map(of_channel)
            .collect()
    }

    fn send_by_chance(&mut self) {
        self.is_send_planned = false;
        let offers = self.offers();
        let Some(chance) = self.chance.as_mut().filter(|_| !offers.is_empty()) else {
            return;
        };
        let (channel, value) = chance.send(&self.system, &offers);
        self.sends_by_chance += 1;
        self.make(ProcessMove::Send(channel, Some(value)))
            .expect("the sender offered it");
    }

    fn start_by_chance(&mut self) {
        let (now, has_markers) = (self.now(), self.has_markers());
        let Some(chance) = &mut self.chance else {
            return;
        };
        let mut starters = chance.starters.clone();
        if !has_markers {
            for (wait, part) in chance.looks(&self.system) {
                self.scheduler
                    .schedule(now + wait, Rank::FIRST, Tick::Look(part));
            }
        } else if starters.is_empty() && self.snapshot.started().is_none() {
            starters.push(chance.starter(&self.system));
        }
        starters
            .into_iter()
            .for_each(|starter| self.record_if_new(SystemPart::Process(starter)));
    }
}
