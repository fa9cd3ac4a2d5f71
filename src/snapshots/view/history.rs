//! The two space-time diagrams of a run: as it happened, and reordered to pass through its
//! snapshot. In the first the cut zigzags, because each process records at a time of its own. In
//! the second it is a straight line.

use std::ops::Range;

use super::graph::letters;
use crate::base::small_map::SmallMap;
use crate::engine::space_time::{
    Arrow, ArrowEnd, ArrowKind, ArrowRole, Diagram, DiagramCut, DiagramLane, Incident,
    LaneInterval, space_time, space_time_without_clock,
};
use crate::protocol::{MessageId, ProcessId, Scene, Subject, Tone};
use crate::sim::{Duration, Time, Timed};
use crate::snapshots::reorder::Reordering;
use crate::snapshots::violation::MessageFault;
use crate::snapshots::{ProcessEvent, ProcessMessage, ProcessNetwork, ProcessValue};

/// A short run is given this much room, so that it does not shrink with every move made by hand.
const SPAN_MIN: Duration = Duration::millis(8_000);
/// A longer run than this scrolls by.
const SPAN_MAX: Duration = Duration::millis(30_000);
/// While a run scrolls, this share of the axis lies ahead of the present.
const SHARE_AHEAD: f64 = 0.2;
/// Of a long reordered run, this many events on each side of the cut are shown.
const EVENTS_BESIDE_CUT: usize = 20;

/// Draws the run up to `now`. The axis reaches to `horizon`, so that it stays still while the run
/// plays.
pub fn as_it_happened(network: &ProcessNetwork, now: Time, horizon: Time) -> Scene {
    let mut builder = HistoryBuilder::new(network);
    for timed in network.trace.iter() {
        builder.add_event(timed);
    }
    if network.has_markers() {
        for process in network.system.process_ids() {
            builder.add_recording(process);
        }
    }
    let recording_times = network
        .snapshot
        .processes
        .iter()
        .map(|saved| Some(saved.as_ref()?.at))
        .collect();
    let label = if network.checker.violations.is_empty() {
        "the cut"
    } else {
        "the cut, inconsistent"
    };
    space_time(&builder.finish(time_axis(now, horizon), now, label, recording_times))
}

fn time_axis(now: Time, horizon: Time) -> Range<Time> {
    let first_screen_end = Time::START + SPAN_MAX;
    let wanted_end = horizon.max(Time::START + SPAN_MIN);
    let scrolled_end = (now + SPAN_MAX.scaled(SHARE_AHEAD)).max(first_screen_end);
    let end = wanted_end.min(scrolled_end).max(now);
    let scrolled_by = end - first_screen_end;
    Time::START + scrolled_by..end
}

/// Draws the reordered run. Its events are evenly spaced, since only their order is left.
pub fn reordered(network: &ProcessNetwork, run: &Reordering) -> Scene {
    // The initial states take slot 0, and the cut has a slot of its own among the events.
    let slot = |number: usize| Time::from_millis(1_000 * number as u64);
    let cut_slot = run.before_cut + 1;
    let mut builder = HistoryBuilder::new(network);
    for (position, event) in run.events.iter().enumerate() {
        let other_slots_before = if position < run.before_cut { 1 } else { 2 };
        let at = slot(position + other_slots_before);
        let arrow = builder.arrow(&event.message);
        if event.is_send() {
            arrow.sent = at;
        } else {
            arrow.arrival = ArrowEnd::At(at);
        }
        builder.add_state(event.process, at, event.after);
    }
    let from = slot(cut_slot.saturating_sub(EVENTS_BESIDE_CUT));
    let to = slot((cut_slot + EVENTS_BESIDE_CUT).min(run.events.len() + 2));
    let recording_times = vec![Some(slot(cut_slot)); builder.lanes.len()];
    space_time_without_clock(&builder.finish(from..to, to, "the snapshot", recording_times))
}

/// Gathers the lanes and arrows of a diagram. Events are added at whatever times they are to be
/// shown.
struct HistoryBuilder<'a> {
    network: &'a ProcessNetwork,
    lanes: Vec<DiagramLane>,
    arrows: SmallMap<MessageId, Arrow>,
    /// The role of each message that is not ordinary.
    roles: SmallMap<MessageId, ArrowRole>,
}

impl<'a> HistoryBuilder<'a> {
    /// Starts with a lane for each process, in its initial state.
    fn new(network: &'a ProcessNetwork) -> HistoryBuilder<'a> {
        let system = &*network.system;
        let mut builder = HistoryBuilder {
            network,
            lanes: Vec::new(),
            arrows: SmallMap::default(),
            roles: arrow_roles(network),
        };
        for process in system.process_ids() {
            builder.lanes.push(DiagramLane {
                name: system[process].name.clone(),
                subject: Some(Subject::Process(process)),
                ..DiagramLane::default()
            });
            builder.add_state(process, Time::START, system[process].initial);
        }
        builder
    }

    /// Returns a message's arrow, which is added if it is new.
    fn arrow(&mut self, message: &ProcessMessage) -> &mut Arrow {
        let system = &*self.network.system;
        let role = self.roles.get(&message.id).copied();
        self.arrows.get_or(message.id, || Arrow {
            from_lane: system[message.channel].from.0,
            to_lane: system[message.channel].to.0,
            sent: message.sent,
            arrival: ArrowEnd::Due(None),
            kind: match message.value() {
                Some(value) => ArrowKind::Message(letters(system, value)),
                None => ArrowKind::Marker,
            },
            role: role.unwrap_or(ArrowRole::Ordinary),
            subject: Some(Subject::Message(message.id)),
        })
    }

    fn add_event(&mut self, timed: &Timed<ProcessEvent>) {
        let system = &*self.network.system;
        match &timed.event {
            ProcessEvent::Sent { message, after, .. } => {
                self.arrow(message).arrival = ArrowEnd::Due(message.due);
                if !message.is_marker() {
                    self.add_state(system[message.channel].from, timed.at, *after);
                }
            }
            ProcessEvent::Received { message, after, .. } => {
                self.arrow(message).arrival = ArrowEnd::At(timed.at);
                if !message.is_marker() {
                    self.add_state(system[message.channel].to, timed.at, *after);
                }
            }
            // With markers on, the marker's arrow already shows when its channel was saved.
            ProcessEvent::ChannelSaved { channel, .. } if !self.network.has_markers() => {
                let channel = &system[*channel];
                self.lanes[channel.to.0].incidents.push(Incident {
                    at: timed.at,
                    tone: Tone::Barrier,
                    label: format!("{} saved", channel.name),
                });
            }
            _ => {}
        }
    }

    /// Writes a state of a state table on its lane. Amounts change too often to be written.
    fn add_state(&mut self, process: ProcessId, at: Time, state: ProcessValue) {
        let system = &*self.network.system;
        if system.currency.is_none() {
            self.lanes[process.0].incidents.push(Incident {
                at,
                tone: Tone::Quiet,
                label: system.show(state),
            });
        }
    }

    /// Marks the time from a process's recording until the marker on its last input.
    fn add_recording(&mut self, process: ProcessId) {
        let snapshot = &self.network.snapshot;
        let Some(recorded) = snapshot.process(process) else {
            return;
        };
        let mut inputs = self.network.system.inputs(process);
        let all_closed = inputs.try_fold(recorded.at, |latest, input| {
            Some(latest.max(snapshot.channel(input)?.at))
        });
        if all_closed != Some(recorded.at) {
            self.lanes[process.0].intervals.push(LaneInterval {
                from: recorded.at,
                to: all_closed,
                tone: Tone::Barrier,
                label: "recording".into(),
            });
        }
    }

    fn finish(
        self,
        axis: Range<Time>,
        now: Time,
        cut_label: &str,
        recording_times: Vec<Option<Time>>,
    ) -> Diagram {
        let has_cut = recording_times.iter().any(Option::is_some);
        Diagram {
            from: axis.start,
            to: axis.end,
            now,
            lanes: self.lanes,
            arrows: self.arrows.into_iter().map(|(_, arrow)| arrow).collect(),
            cut: has_cut.then(|| DiagramCut {
                label: cut_label.into(),
                tone: Tone::Barrier,
                times: recording_times,
            }),
        }
    }
}

/// Finds the messages that the snapshot stores or gets wrong. A fault outranks being stored.
fn arrow_roles(network: &ProcessNetwork) -> SmallMap<MessageId, ArrowRole> {
    let mut roles = SmallMap::default();
    let channels = network.system.channel_ids();
    let kept = channels
        .filter_map(|channel| network.kept(channel))
        .flatten();
    for message in network.snapshot.in_channels().chain(kept) {
        roles.insert(message.id, ArrowRole::Stored);
    }
    for (message, fault) in network.checker.faults() {
        let role = match fault {
            MessageFault::Missing => ArrowRole::Lost,
            MessageFault::Orphan | MessageFault::SavedUnsent => ArrowRole::Orphan,
            MessageFault::SavedReceived => ArrowRole::Doubled,
        };
        roles.insert(message.id, role);
    }
    roles
}
