//! The main picture: processes as cards, and channels as bands along which messages and markers
//! move. A channel is tinted while it is being recorded, and its label says what has been saved.

use super::event_notes::contents;
use super::layout::{Area, CARD_HEIGHT, CARD_WIDTH, ChannelArc, RingLayout};
use super::status::{STATUS_HEIGHT, StatusPhrase, status_bar};
use crate::engine::marks::pill;
use crate::engine::space_time::arrow_head;
use crate::protocol::scene::{group, point, polyline, rect};
use crate::protocol::{Anchor, ChannelId, Font, Point, ProcessId, Scene, Shape, Subject, Tone};
use crate::sim::{Duration, Time};
use crate::snapshots::{Currency, ProcessMessage, ProcessNetwork, ProcessValue, System};

const BAND_WIDTH: f64 = 22.0;
/// With more channels than this, the bands are half as wide.
const WIDE_BANDS_MAX: usize = 16;
/// How long a message that is to be delivered by hand takes to reach the place where it waits.
const SLIDE: Duration = Duration::millis(800);
const QUEUE_SPACING: f64 = 36.0;
const MESSAGES_DRAWN_MAX: usize = 24;
const LABEL_WIDTH_MAX: f64 = 200.0;
const LABEL_HEIGHT: f64 = 24.0;

pub fn graph(network: &ProcessNetwork, now: Time) -> Scene {
    let system = &*network.system;
    let layout = RingLayout::new(system);
    let mut shapes = Vec::new();
    for id in system.channel_ids() {
        shapes.push(band(network, id, &layout.arcs[id.0]));
    }
    shapes.extend(channel_labels(network, &layout));
    for id in system.channel_ids() {
        shapes.push(traffic(network, id, &layout.arcs[id.0], now));
    }
    let cards = system
        .process_ids()
        .map(|id| card(network, id, layout.centres[id.0]));
    shapes.push(group(Point::default(), "", cards.collect()));
    let below_ring = point(24.0, layout.height);
    shapes.push(status_bar(network, below_ring, layout.width - 48.0));
    Scene {
        width: layout.width,
        height: layout.height + STATUS_HEIGHT + 14.0,
        description: "The processes, and the messages and markers in their channels",
        shapes,
    }
}

/// Draws a process: its name, its present state, and the state that it saved.
fn card(network: &ProcessNetwork, id: ProcessId, centre: Point) -> Shape {
    let system = &*network.system;
    let text_width = CARD_WIDTH - 24.0;
    let state = match system.currency {
        Some(_) => system.show(network.states[id.0]),
        None => format!("in state {}", system.show(network.states[id.0])),
    };
    let saved = match network.snapshot.process(id) {
        Some(saved) => {
            let text = format!("saved {}", system.show(saved.state));
            let text = Font::SmallStrong.fit(&text, text_width - 16.0);
            let (shape, _) = pill(point(10.0, 65.0), Tone::Barrier.name(), &text);
            shape
        }
        None => Font::Small.within(point(12.0, 69.0), text_width, "muted", "not recorded"),
    };
    let awaits_marker = system.inputs(id).any(|input| network.kept(input).is_some());
    Shape::Group {
        at: centre.plus(-CARD_WIDTH / 2.0, -CARD_HEIGHT / 2.0),
        class: if awaits_marker {
            "outlined barrier"
        } else {
            ""
        },
        key: Some(format!("process {}", system[id].name)),
        subject: Some(Subject::Process(id)),
        label: Some(format!("Process {}", system[id].name)),
        shapes: vec![
            rect(Point::default(), CARD_WIDTH, CARD_HEIGHT, 8.0, "card"),
            Font::Large.within(point(12.0, 23.0), text_width, "", &system[id].name),
            Font::Body.within(point(12.0, 43.0), text_width, "", &state),
            saved,
        ],
    }
}

/// Draws a channel, with three arrowheads that show its direction.
fn band(network: &ProcessNetwork, id: ChannelId, arc: &ChannelArc) -> Shape {
    let class = match network.kept(id) {
        Some(_) => "channel blocked",
        None => "channel",
    };
    let width = match network.channels.len() {
        ..=WIDE_BANDS_MAX => BAND_WIDTH,
        _ => BAND_WIDTH / 2.0,
    };
    let mut shapes = vec![polyline(arc.points.iter().copied(), width, class)];
    for share in [0.2, 0.5, 0.8] {
        let along = arc.length() * share;
        let tip = arc.at(along + 4.0);
        shapes.push(arrow_head(arc.at(along - 4.0), tip, width * 0.45));
    }
    Shape::Group {
        at: Point::default(),
        class: "wire",
        key: None,
        subject: Some(Subject::ProcessChannel(id)),
        label: Some(format!("Channel {}", network.system[id].name)),
        shapes,
    }
}

/// Draws each channel's label beside it, as far as there is room.
fn channel_labels(network: &ProcessNetwork, layout: &RingLayout) -> Vec<Shape> {
    let mut taken: Vec<Area> = layout.centres.iter().copied().map(Area::card).collect();
    let mut shapes = Vec::new();
    for id in network.system.channel_ids() {
        let StatusPhrase { tone, text } = channel_label(network, id);
        let text = Font::SmallStrong.fit(&text, LABEL_WIDTH_MAX);
        if text.is_empty() {
            continue;
        }
        let width = Font::SmallStrong.width(&text) + 20.0;
        if let Some(area) = place_label(layout, &layout.arcs[id.0], width, &taken) {
            let (shape, _) = pill(area.centre.plus(-width / 2.0, 0.0), tone.name(), &text);
            shapes.push(shape);
            taken.push(area);
        }
    }
    shapes
}

/// Says what a channel is called, if it was given a name, and how far its recording has got.
fn channel_label(network: &ProcessNetwork, id: ChannelId) -> StatusPhrase {
    let system = &*network.system;
    let mut phrases = Vec::new();
    if system[id].is_named {
        phrases.push(system[id].name.clone());
    }
    let has_fault = network
        .checker
        .faults()
        .any(|(message, _)| message.channel == id);
    if has_fault {
        phrases.push("miscounts".into());
    }
    let mut tone = Tone::Quiet;
    if let Some(kept) = network.kept(id) {
        tone = Tone::Barrier;
        phrases.push(match kept {
            [] => "recording".into(),
            _ => format!("recording {}", system.show_messages(kept)),
        });
    } else if let Some(saved) = network.snapshot.channel(id) {
        if !saved.state.is_empty() {
            tone = Tone::Decision;
        }
        phrases.push(format!("saved {}", contents(system, &saved.state)));
    }
    StatusPhrase {
        tone: if has_fault { Tone::Trouble } else { tone },
        text: phrases.join(" · "),
    }
}

/// Finds room for a label beside `arc`, clear of every band if possible. Returns `None` if the
/// picture is too full.
fn place_label(layout: &RingLayout, arc: &ChannelArc, width: f64, taken: &[Area]) -> Option<Area> {
    let mut over_a_band = None;
    for share in [0.5, 0.35, 0.65] {
        let along = arc.length() * share;
        let left = arc.leftward(along);
        let clearance = BAND_WIDTH / 2.0 + 7.0 + left.x.abs() * width / 2.0 + left.y.abs() * 11.0;
        for offset in [clearance, -clearance] {
            let area = Area {
                centre: arc.at(along).plus(left.x * offset, left.y * offset),
                width,
                height: LABEL_HEIGHT,
            };
            if !layout.contains(&area) || taken.iter().any(|other| other.overlaps(&area)) {
                continue;
            }
            let mut band_points = layout.arcs.iter().flat_map(|arc| &arc.points);
            if !band_points.any(|&at| area.overlaps(&Area::square(at, BAND_WIDTH / 2.0))) {
                return Some(area);
            }
            over_a_band = over_a_band.or(Some(area));
        }
    }
    over_a_band
}

/// Draws what is in a channel. Whatever cannot be delivered yet queues at the far end.
fn traffic(network: &ProcessNetwork, id: ChannelId, arc: &ChannelArc, now: Time) -> Shape {
    let queue = network.channels[id.0].iter().take(MESSAGES_DRAWN_MAX);
    let spacing = QUEUE_SPACING.min(arc.length() / (queue.len() + 1) as f64);
    // No message may be drawn further along than this, unless it can overtake.
    let mut limit = arc.length() - spacing / 2.0;
    let mut marks = Vec::new();
    for message in queue {
        let latency = message.due.map_or(SLIDE, |due| due - message.sent);
        let mut along = arc.length() * (now - message.sent).ratio(latency);
        let can_overtake = !network.is_fifo() && message.due.is_some_and(|due| due > now);
        if !can_overtake {
            // Only a queue is spaced out. Moving messages keep their own pace, and their order.
            along = along.min(limit);
            limit = along.min(limit - spacing);
        }
        marks.push(message_mark(&network.system, message, arc, along.max(0.0)));
    }
    group(Point::default(), "message", marks)
}

/// The few letters that stand for a message. A single token needs none.
pub(super) fn letters(system: &System, value: ProcessValue) -> Option<String> {
    match (system.currency, value.amount()) {
        (Some(Currency::Tokens), 1) => None,
        (Some(Currency::Tokens), tokens) => Some(tokens.to_string()),
        _ => Some(system.show(value)),
    }
}

/// Draws a message as a lettered disc, or a marker as a bar across its channel.
fn message_mark(system: &System, message: &ProcessMessage, arc: &ChannelArc, along: f64) -> Shape {
    let at = arc.at(along);
    let Some(value) = message.value() else {
        let left = arc.leftward(along);
        let ends = [-14.0, 14.0].map(|reach| at.plus(left.x * reach, left.y * reach));
        return polyline(ends, 8.0, "marker-bar");
    };
    let text = letters(system, value).unwrap_or_else(|| "1".into());
    let text = Font::SmallStrong.fit(&text, 64.0);
    let width = (Font::SmallStrong.width(&text) + 12.0).max(22.0);
    let disc = rect(point(-width / 2.0, -11.0), width, 22.0, 11.0, "disc");
    let text = Font::SmallStrong.at(point(0.0, 4.0), Anchor::Middle, "on-fill", text);
    group(at, "key key0", vec![disc, text])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::limits;
    use crate::base::settings::{Engine, Settings};
    use crate::host::pictures::tests::assert_legible;
    use crate::scenario::{Mode, Scenario};
    use crate::snapshots::view::history;

    /// A ring with long names and large sums, a channel to itself, and one across the middle.
    fn awkward_ring(count: u64) -> String {
        let name = |number: u64| format!("a_long_name_{}", number % count);
        let mut text = String::new();
        for number in 0..count {
            text += &format!("process {} has $1000000\n", name(number));
            text += &format!("channel {} -> {}\n", name(number), name(number + 1));
        }
        text += &format!("channel own: {} -> {}\n", name(0), name(0));
        text += &format!("channel far: {} -> {}", name(0), name(count / 2));
        text
    }

    #[test]
    fn rings_of_every_size_with_loops_and_chords_are_legible() {
        for count in 1..=limits::PROCESSES.max {
            let scenario = Scenario::new(Mode::Processes, awkward_ring(count));
            let system = System::parse(&scenario.system).unwrap();
            let settings = Settings::new(Engine::Processes);
            let mut network =
                ProcessNetwork::new(system, settings, scenario.seed, Vec::new()).unwrap();
            while network.next_time().is_some() {
                network.step();
                let now = network.now();
                let ring = graph(&network, now);
                assert_legible(&ring, &format!("{count} processes at {now}"));
                let lanes = history::as_it_happened(&network, now, now);
                assert_legible(&lanes, &format!("{count} lanes at {now}"));
            }
        }
    }
}
