//! The paper's proof, carried out: a run with the same events that passes through the snapshot.
//!
//! Every event that came before its own process recorded is moved ahead of the others, each group
//! keeping its order. The result is then replayed from the first state, under the system's own
//! rules, to see whether it could have happened.

use std::collections::VecDeque;

use super::system::TransitionVerb;
use super::{GlobalSnapshot, ProcessEvent, ProcessMessage, ProcessValue, System};
use crate::base::sorting::Sorting;
use crate::protocol::ProcessId;
use crate::sim::{Time, Trace};

/// A send or a receive of the computation itself. Markers are no part of that.
#[derive(Clone, Copy)]
pub struct Deed {
    pub at: Time,
    pub process: ProcessId,
    pub verb: TransitionVerb,
    pub message: ProcessMessage,
    /// The state in which it left its process.
    pub after: ProcessValue,
    is_before_cut: bool,
}

impl Deed {
    pub fn is_send(&self) -> bool {
        self.verb == TransitionVerb::Sends
    }
}

pub struct Reordering {
    pub deeds: Vec<Deed>,
    /// How many of them come before the snapshot.
    pub before_cut: usize,
    /// How many of those had to pass one that comes after it.
    pub moved: usize,
    pub verdict: ReorderVerdict,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ReorderVerdict {
    /// It is a legal run, and is in the saved state at the cut.
    PassesThrough,
    /// This message would be received before it is sent, or out of turn.
    Impossible(ProcessMessage),
    /// It is legal, and its state at the cut is not what was saved.
    Misses,
}

/// The state of every process and channel.
#[derive(PartialEq)]
struct Global {
    processes: Vec<ProcessValue>,
    channels: Vec<VecDeque<ProcessValue>>,
}

impl Global {
    fn first(system: &System) -> Global {
        let processes = system
            .processes
            .iter()
            .map(|process| process.initial)
            .collect();
        Global {
            processes,
            channels: vec![VecDeque::new(); system.channels.len()],
        }
    }

    /// `None` until the snapshot is complete. A channel's messages are put in the order in which
    /// they were sent.
    fn saved(snapshot: &GlobalSnapshot) -> Option<Global> {
        let in_order = |mut messages: Vec<ProcessMessage>| {
            messages.order_by_key(|message| message.id);
            messages.iter().filter_map(ProcessMessage::value).collect()
        };
        Some(Global {
            processes: snapshot
                .processes
                .iter()
                .map(|saved| Some(saved.as_ref()?.state))
                .collect::<Option<_>>()?,
            channels: (snapshot
                .channels
                .iter()
                .map(|saved| Some(in_order(saved.as_ref()?.state.clone()))))
            .collect::<Option<_>>()?,
        })
    }
}

struct Replay<'a> {
    system: &'a System,
    state: Global,
    /// Which messages those in `state.channels` are, since two may carry the same.
    in_flight: Vec<VecDeque<ProcessMessage>>,
}

impl<'a> Replay<'a> {
    fn new(system: &'a System) -> Replay<'a> {
        Replay {
            system,
            state: Global::first(system),
            in_flight: vec![VecDeque::new(); system.channels.len()],
        }
    }

    /// `None` if the deed cannot happen in this state.
    fn apply(&mut self, deed: &Deed, is_fifo: bool) -> Option<()> {
        let (channel, value) = (deed.message.channel, deed.message.value()?);
        let (state, values) = (
            &mut self.state.processes[deed.process.0],
            &mut self.state.channels[channel.0],
        );
        let in_flight = &mut self.in_flight[channel.0];
        if deed.is_send() {
            *state = self.system.after_sending(channel, *state, value)?;
            values.push_back(value);
            in_flight.push_back(deed.message);
        } else {
            let position = in_flight
                .iter()
                .position(|it| it.id == deed.message.id)
                .filter(|&at| at == 0 || !is_fifo)?;
            *state = self.system.after_receiving(channel, *state, value)?;
            values.remove(position);
            in_flight.remove(position);
        }
        Some(())
    }
}

/// In the order in which they happened.
fn deeds(system: &System, trace: &Trace<ProcessEvent>) -> Vec<Deed> {
    let (mut has_recorded, mut deeds) = (vec![false; system.processes.len()], Vec::new());
    for timed in trace.iter() {
        let (process, verb, message, after) = match timed.event {
            ProcessEvent::Sent { message, after, .. } => (
                system[message.channel].from,
                TransitionVerb::Sends,
                message,
                after,
            ),
            ProcessEvent::Received { message, after, .. } => (
                system[message.channel].to,
                TransitionVerb::Receives,
                message,
                after,
            ),
            ProcessEvent::Recorded { process, .. } => {
                has_recorded[process.0] = true;
                continue;
            }
            _ => continue,
        };
        let deed = Deed {
            at: timed.at,
            process,
            verb,
            message,
            after,
            is_before_cut: !has_recorded[process.0],
        };
        deeds.extend(message.value().map(|_| deed));
    }
    deeds
}

/// The first moment at which the run itself was in the saved state, if it ever was.
pub fn occurrence(
    system: &System,
    trace: &Trace<ProcessEvent>,
    snapshot: &GlobalSnapshot,
) -> Option<Time> {
    let (saved, mut replay) = (Global::saved(snapshot)?, Replay::new(system));
    if replay.state == saved {
        return Some(Time::START);
    }
    let leads_there = |deed: &Deed| replay.apply(deed, false).is_some() && replay.state == saved;
    deeds(system, trace)
        .into_iter()
        .find(leads_there)
        .map(|deed| deed.at)
}

/// `None` until the snapshot is complete.
pub fn reordered(
    system: &System,
    trace: &Trace<ProcessEvent>,
    snapshot: &GlobalSnapshot,
    is_fifo: bool,
) -> Option<Reordering> {
    let (saved, mut deeds) = (Global::saved(snapshot)?, deeds(system, trace));
    let moved = deeds
        .iter()
        .skip_while(|deed| deed.is_before_cut)
        .filter(|deed| deed.is_before_cut)
        .count();
    deeds.order_by_key(|deed| !deed.is_before_cut);
    let before_cut = deeds.partition_point(|deed| deed.is_before_cut);

    let mut replay = Replay::new(system);
    let play = |replay: &mut Replay<'_>, deeds: &[Deed]| {
        deeds
            .iter()
            .find(|deed| replay.apply(deed, is_fifo).is_none())
            .map(|deed| ReorderVerdict::Impossible(deed.message))
    };
    let verdict = play(&mut replay, &deeds[..before_cut])
        .or_else(|| (replay.state != saved).then_some(ReorderVerdict::Misses))
        .or_else(|| play(&mut replay, &deeds[before_cut..]))
        .unwrap_or(ReorderVerdict::PassesThrough);
    Some(Reordering {
        deeds,
        before_cut,
        moved,
        verdict,
    })
}
