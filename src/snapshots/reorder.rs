//! The paper's proof, carried out: builds a run with the same events that passes through the
//! snapshot.
//!
//! Processes record at different times, so an event from after the cut can come earlier than an
//! event from before it. Those two are at different processes, and in a consistent cut the later
//! one cannot be the receipt of what the earlier one sent. So neither depends on the other, and
//! they can be swapped. Swapping all such pairs is a stable sort by side of the cut:
//!
//! ```text
//! as it happened:   p records, p sends M, q sends M', q records, q receives M
//! reordered:        q sends M'  | the snapshot |  p sends M, q receives M
//! ```
//!
//! Nothing here assumes that the argument holds. The new order is replayed from the initial state,
//! under the system's own rules, to see whether it could have happened.

use std::collections::VecDeque;

use super::event::ProcessEvent;
use super::message::ProcessMessage;
use super::snapshot::GlobalSnapshot;
use super::system::{ProcessValue, System, TransitionVerb};
use crate::base::sorting::Sorting;
use crate::protocol::ProcessId;
use crate::sim::{Time, Trace};

/// A send or a receive of the computation itself, which the paper calls an event. Markers are no
/// part of the computation.
#[derive(Clone, Copy)]
pub struct ComputationEvent {
    pub at: Time,
    pub process: ProcessId,
    pub verb: TransitionVerb,
    pub message: ProcessMessage,
    /// The state in which the event left its process.
    pub after: ProcessValue,
    is_before_cut: bool,
}

impl ComputationEvent {
    pub fn is_send(&self) -> bool {
        self.verb == TransitionVerb::Sends
    }
}

/// A run's events, with all those from before the cut moved to the front.
pub struct Reordering {
    pub events: Vec<ComputationEvent>,
    /// How many events come before the cut.
    pub before_cut: usize,
    /// How many events from before the cut had to pass an event from after it.
    pub moved: usize,
    pub verdict: ReorderVerdict,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ReorderVerdict {
    /// The new order is a legal run, and at the cut it is in the saved state.
    PassesThrough,
    /// This message would be received before it is sent, or out of turn.
    Impossible(ProcessMessage),
    /// The new order is legal up to the cut, but its state there is not what was saved.
    Misses,
}

/// Whether a channel must deliver its messages in the order in which they were sent.
#[derive(Clone, Copy, PartialEq)]
pub enum ChannelOrder {
    Fifo,
    Any,
}

/// Reorders the run around its snapshot. Returns `None` until the snapshot is complete.
pub fn reordered(
    system: &System,
    trace: &Trace<ProcessEvent>,
    snapshot: &GlobalSnapshot,
    order: ChannelOrder,
) -> Option<Reordering> {
    let saved = GlobalState::saved_in(snapshot)?;
    let mut events = computation_events(system, trace);
    let moved = events
        .iter()
        .skip_while(|event| event.is_before_cut)
        .filter(|event| event.is_before_cut)
        .count();
    // The sort is stable, so each process still sees its own events in their old order.
    events.order_by_key(|event| !event.is_before_cut);
    let before_cut = events.partition_point(|event| event.is_before_cut);

    let (before, after) = events.split_at(before_cut);
    let mut replay = EventReplay::new(system, order);
    let verdict = if let Err(message) = replay.apply_all(before) {
        ReorderVerdict::Impossible(message)
    } else if replay.state != saved {
        ReorderVerdict::Misses
    } else if let Err(message) = replay.apply_all(after) {
        ReorderVerdict::Impossible(message)
    } else {
        ReorderVerdict::PassesThrough
    };
    Some(Reordering {
        events,
        before_cut,
        moved,
        verdict,
    })
}

/// Finds the first moment at which the run itself was in the saved state, if it ever was.
pub fn occurrence(
    system: &System,
    trace: &Trace<ProcessEvent>,
    snapshot: &GlobalSnapshot,
) -> Option<Time> {
    let saved = GlobalState::saved_in(snapshot)?;
    let mut replay = EventReplay::new(system, ChannelOrder::Any);
    if replay.state == saved {
        return Some(Time::START);
    }
    for event in computation_events(system, trace) {
        if replay.apply(&event).is_some() && replay.state == saved {
            return Some(event.at);
        }
    }
    None
}

/// Lists the sends and receives of the computation, in the order in which they happened.
fn computation_events(system: &System, trace: &Trace<ProcessEvent>) -> Vec<ComputationEvent> {
    let mut has_recorded = vec![false; system.processes.len()];
    let mut events = Vec::new();
    for timed in trace.iter() {
        let (verb, message, after) = match timed.event {
            ProcessEvent::Sent { message, after, .. } => (TransitionVerb::Sends, message, after),
            ProcessEvent::Received { message, after, .. } => {
                (TransitionVerb::Receives, message, after)
            }
            ProcessEvent::Recorded { process, .. } => {
                has_recorded[process.0] = true;
                continue;
            }
            _ => continue,
        };
        if message.is_marker() {
            continue;
        }
        let process = system[message.channel].end(verb);
        events.push(ComputationEvent {
            at: timed.at,
            process,
            verb,
            message,
            after,
            is_before_cut: !has_recorded[process.0],
        });
    }
    events
}

/// The state of every process and every channel. Messages compare by what they carry.
#[derive(PartialEq)]
struct GlobalState {
    processes: Vec<ProcessValue>,
    channels: Vec<VecDeque<ProcessValue>>,
}

impl GlobalState {
    /// Reads a complete snapshot, with each channel's messages in the order in which they were
    /// sent.
    fn saved_in(snapshot: &GlobalSnapshot) -> Option<GlobalState> {
        let mut processes = Vec::new();
        for saved in &snapshot.processes {
            processes.push(saved.as_ref()?.state);
        }
        let mut channels = Vec::new();
        for saved in &snapshot.channels {
            let mut messages = saved.as_ref()?.state.clone();
            messages.order_by_key(|message| message.id);
            channels.push(messages.iter().filter_map(ProcessMessage::value).collect());
        }
        Some(GlobalState {
            processes,
            channels,
        })
    }
}

/// Plays events from the system's initial state.
struct EventReplay<'a> {
    system: &'a System,
    order: ChannelOrder,
    state: GlobalState,
    /// The messages whose values are in `state.channels`. Two messages may carry the same value.
    in_flight: Vec<VecDeque<ProcessMessage>>,
}

impl<'a> EventReplay<'a> {
    fn new(system: &'a System, order: ChannelOrder) -> EventReplay<'a> {
        let state = GlobalState {
            processes: system.initial_states(),
            channels: vec![VecDeque::new(); system.channels.len()],
        };
        EventReplay {
            system,
            order,
            state,
            in_flight: vec![VecDeque::new(); system.channels.len()],
        }
    }

    /// Applies events in turn, and fails with the message of the first that cannot happen.
    fn apply_all(&mut self, events: &[ComputationEvent]) -> Result<(), ProcessMessage> {
        for event in events {
            self.apply(event).ok_or(event.message)?;
        }
        Ok(())
    }

    /// Applies one event, or returns `None` if it cannot happen in the present state.
    fn apply(&mut self, event: &ComputationEvent) -> Option<()> {
        let channel = event.message.channel;
        let value = event.message.value()?;
        let state = &mut self.state.processes[event.process.0];
        let values = &mut self.state.channels[channel.0];
        let in_flight = &mut self.in_flight[channel.0];
        match event.verb {
            TransitionVerb::Sends => {
                *state = self.system.after_sending(channel, *state, value)?;
                values.push_back(value);
                in_flight.push_back(event.message);
            }
            TransitionVerb::Receives => {
                let position = in_flight
                    .iter()
                    .position(|sent| sent.id == event.message.id)?;
                if position > 0 && self.order == ChannelOrder::Fifo {
                    return None;
                }
                *state = self.system.after_receiving(channel, *state, value)?;
                values.remove(position);
                in_flight.remove(position);
            }
        }
        Some(())
    }
}
