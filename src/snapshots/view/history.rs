//! The space-time diagrams of plain processes: the run as it happened, and reordered to pass
//! through its snapshot.

use super::graph::letters;
use crate::base::small_map::SmallMap;
use crate::engine::space_time::{
    Arrow, ArrowEnd, ArrowKind, ArrowRole, Diagram, DiagramCut, DiagramLane, Incident, Spell,
    space_time, space_time_without_clock,
};
use crate::protocol::{MessageId, ProcessId, Scene, Subject, Tone};
use crate::sim::{Duration, Time};
use crate::snapshots::check::MessageFault;
use crate::snapshots::reorder::Reordering;
use crate::snapshots::{Network, ProcessEvent, ProcessMessage, ProcessValue, SystemPart};

/// A short run is given this much room, so that it does not shrink with every move made by hand.
const SPAN_MIN: Duration = Duration::millis(8_000);
/// A longer run than this scrolls by.
const SPAN_MAX: Duration = Duration::millis(30_000);
/// Of a long reordered run, this many events on each side of the cut are shown.
const DEEDS_BESIDE_CUT: usize = 20;

/// The lanes and arrows of a diagram, as events are added to it at whatever times they are to be
/// shown.
struct Drawing<'a> {
    network: &'a Network,
    lanes: Vec<DiagramLane>,
    arrows: SmallMap<MessageId, Arrow>,
    roles: SmallMap<MessageId, ArrowRole>,
}

impl<'a> Drawing<'a> {
    fn new(network: &'a Network) -> Drawing<'a> {
        let system = &*network.system;
        let lane = |id: ProcessId| DiagramLane {
            name: system[id].name.clone(),
            subject: Some(Subject::Process(id)),
            ..DiagramLane::default()
        };
        let kept = system
            .channel_ids()
            .filter_map(|channel| network.kept(channel))
            .flatten();
        let stored = network
            .snapshot
            .in_channels()
            .chain(kept)
            .map(|message| (message.id, ArrowRole::Stored));
        let faulty = network
            .checker
            .faults()
            .map(|(message, fault)| match fault {
                MessageFault::Missing => (message.id, ArrowRole::Lost),
                MessageFault::Orphan | MessageFault::SavedUnsent => (message.id, ArrowRole::Orphan),
                MessageFault::SavedReceived => (message.id, ArrowRole::Doubled),
            });
        let mut roles = SmallMap::default();
        for (message, role) in stored.chain(faulty) {
            roles.insert(message, role);
        }
        Drawing {
            network,
            lanes: system.process_ids().map(lane).collect(),
            arrows: SmallMap::default(),
            roles,
        }
    }

    fn arrow(&mut self, message: &ProcessMessage) -> &mut Arrow {
        let system = &*self.network.system;
        self.arrows.get_or(message.id, || Arrow {
            from_lane: system[message.channel].from.0,
            to_lane: system[message.channel].to.0,
            sent: message.sent,
            arrival: ArrowEnd::Due(None),
            kind: message.value().map_or(ArrowKind::Marker, |value| {
                ArrowKind::Message(letters(system, value))
            }),
            role: self
                .roles
                .get(&message.id)
                .copied()
                .unwrap_or(ArrowRole::Ordinary),
            subject: Some(Subject::Message(message.id)),
        })
    }

    /// The states of a table are written along the lane. Amounts change too often for that.
    fn state(&mut self, process: ProcessId, at: Time, state: ProcessValue) {
        let system = &*self.network.system;
        let incident = || Incident {
            at,
            tone: Tone::Quiet,
            label: system.show(state),
        };
        self.lanes[process.0]
            .incidents
            .extend(system.currency.is_none().then(incident));
    }

    fn first_states(&mut self) {
        let system = &*self.network.system;
        system
            .process_ids()
            .for_each(|process| self.state(process, Time::START, system[process].initial));
    }

    fn finish(self, [from, to, now]: [Time; 3], label: &str, times: Vec<Option<Time>>) -> Diagram {
        let cut = times.iter().any(Option::is_some).then(|| DiagramCut {
            label: label.into(),
            tone: Tone::Barrier,
            times,
        });
        Diagram {
            from,
            to,
            now,
            lanes: self.lanes,
            arrows: self.arrows.into_iter().map(|(_, arrow)| arrow).collect(),
            cut,
        }
    }
}

/// The axis reaches to `horizon`, so that it stays still while the run plays.
pub fn as_it_happened(network: &Network, now: Time, horizon: Time) -> Scene {
    let (system, snapshot, mut drawing) =
        (&*network.system, &network.snapshot, Drawing::new(network));
    drawing.first_states();
    for timed in network.trace.iter() {
        let (message, process, after) = match &timed.event {
            ProcessEvent::Sent { message, after, .. } => {
                drawing.arrow(message).arrival = ArrowEnd::Due(message.due);
                (message, system[message.channel].from, after)
            }
            ProcessEvent::Received { message, after, .. } => {
                drawing.arrow(message).arrival = ArrowEnd::At(timed.at);
                (message, system[message.channel].to, after)
            }
            ProcessEvent::ChannelSaved { channel, .. } if !network.has_markers() => {
                let incident = Incident {
                    at: timed.at,
                    tone: Tone::Barrier,
                    label: format!("{} saved", system[*channel].name),
                };
                drawing.lanes[system[*channel].to.0]
                    .incidents
                    .push(incident);
                continue;
            }
            _ => continue,
        };
        if message.value().is_some() {
            drawing.state(process, timed.at, *after);
        }
    }
    let times: Vec<_> = system
        .process_ids()
        .map(|process| snapshot.process(process).map(|saved| saved.at))
        .collect();
    for process in system.process_ids().filter(|_| network.has_markers()) {
        let Some(from) = times[process.0] else {
            continue;
        };
        let closed =
            |latest: Time, input| Some(latest.max(snapshot.saving(SystemPart::Channel(input))?.0));
        let to = system.inputs(process).try_fold(from, closed);
        let spell = Spell {
            from,
            to,
            tone: Tone::Barrier,
            word: "recording".into(),
        };
        drawing.lanes[process.0]
            .spells
            .extend((to != Some(from)).then_some(spell));
    }
    let to = horizon
        .max(Time::START + SPAN_MIN)
        .min((now + SPAN_MAX.scaled(0.2)).max(Time::START + SPAN_MAX))
        .max(now);
    let from = Time::START + (to - (Time::START + SPAN_MAX));
    let label = if network.checker.violations.is_empty() {
        "the cut"
    } else {
        "the cut, inconsistent"
    };
    space_time(&drawing.finish([from, to, now], label, times))
}

/// The events are evenly spaced, since only their order is left. The cut is then a straight line.
pub fn reordered(network: &Network, run: &Reordering) -> Scene {
    let mut drawing = Drawing::new(network);
    let slot = |position: usize| Time::from_millis(1_000 * position as u64);
    drawing.first_states();
    for (position, deed) in run.deeds.iter().enumerate() {
        let at = slot(position + if position < run.before_cut { 1 } else { 2 });
        let arrow = drawing.arrow(&deed.message);
        if deed.is_send() {
            arrow.sent = at;
        } else {
            arrow.arrival = ArrowEnd::At(at);
        }
        drawing.state(deed.process, at, deed.after);
    }
    let cut = run.before_cut + 1;
    let (from, to) = (
        slot(cut.saturating_sub(DEEDS_BESIDE_CUT)),
        slot((cut + DEEDS_BESIDE_CUT).min(run.deeds.len() + 2)),
    );
    let times = vec![Some(slot(cut)); drawing.lanes.len()];
    space_time_without_clock(&drawing.finish([from, to, to], "the snapshot", times))
}
