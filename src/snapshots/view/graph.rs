//! Processes as cards and channels as bands, with what is in them, and under them how the snapshot
//! stands.

use super::layout::{Arc, Area, CARD_HEIGHT, CARD_WIDTH, RingLayout};
use crate::base::invariant::Invariant;
use crate::engine::marks::pill;
use crate::engine::space_time::head;
use crate::protocol::scene::{group, point, polyline, rect};
use crate::protocol::{Anchor, ChannelId, Font, Point, ProcessId, Scene, Shape, Subject, Tone};
use crate::sim::{Duration, Time};
use crate::snapshots::{Currency, Network, ProcessMessage, ProcessValue, Shortfall, System};

const BAND: f64 = 22.0;
const STATUS_HEIGHT: f64 = 48.0;
/// How long a message that is to be delivered by hand takes to reach the place where it waits.
const SLIDE: Duration = Duration::millis(800);
const QUEUE_SPACING: f64 = 36.0;
const MESSAGES_DRAWN_MAX: usize = 24;
const LABEL_WIDTH_MAX: f64 = 200.0;

pub fn graph(network: &Network, now: Time) -> Scene {
    let (system, layout) = (&*network.system, RingLayout::new(&network.system));
    let mut shapes: Vec<Shape> = system
        .channel_ids()
        .map(|id| band(network, id, &layout.arcs[id.0]))
        .collect();
    shapes.extend(labels(network, &layout));
    shapes.extend(
        system
            .channel_ids()
            .map(|id| traffic(network, id, &layout.arcs[id.0], now)),
    );
    shapes.push(group(
        Point::default(),
        "",
        system
            .process_ids()
            .map(|id| card(network, id, layout.centres[id.0]))
            .collect(),
    ));
    shapes.push(status(
        network,
        point(24.0, layout.height),
        layout.width - 48.0,
    ));
    let description = "The processes, and the messages and markers in their channels";
    Scene {
        width: layout.width,
        height: layout.height + STATUS_HEIGHT + 14.0,
        description,
        shapes,
    }
}

fn card(network: &Network, id: ProcessId, centre: Point) -> Shape {
    let (system, room) = (&*network.system, CARD_WIDTH - 24.0);
    let state = system.show(network.states[id.0]);
    let state = if system.currency.is_some() {
        state
    } else {
        format!("in state {state}")
    };
    let is_listening = system.inputs(id).any(|input| network.kept(input).is_some());
    let saved = match network.snapshot.process(id) {
        Some(saved) => {
            let words =
                Font::SmallStrong.fit(&format!("saved {}", system.show(saved.state)), room - 16.0);
            pill(point(10.0, 65.0), Tone::Barrier.name(), &words).0
        }
        None => Font::Small.within(point(12.0, 69.0), room, "muted", "not recorded"),
    };
    Shape::Group {
        at: centre.plus(-CARD_WIDTH / 2.0, -CARD_HEIGHT / 2.0),
        class: if is_listening { "outlined barrier" } else { "" },
        key: Some(format!("process {}", system[id].name)),
        subject: Some(Subject::Process(id)),
        label: Some(format!("Process {}", system[id].name)),
        shapes: vec![
            rect(Point::default(), CARD_WIDTH, CARD_HEIGHT, 8.0, "card"),
            Font::Large.within(point(12.0, 23.0), room, "", &system[id].name),
            Font::Body.within(point(12.0, 43.0), room, "", &state),
            saved,
        ],
    }
}

fn band(network: &Network, id: ChannelId, arc: &Arc) -> Shape {
    let class = if network.kept(id).is_some() {
        "channel blocked"
    } else {
        "channel"
    };
    let width = if network.channels.len() > 16 {
        BAND / 2.0
    } else {
        BAND
    };
    let mut shapes = vec![polyline(arc.points.iter().copied(), width, class)];
    shapes.extend([0.2, 0.5, 0.8].map(|share| {
        let along = arc.length() * share;
        head(arc.at(along - 4.0), arc.at(along + 4.0), width * 0.45)
    }));
    let (subject, label) = (
        Some(Subject::ProcessChannel(id)),
        Some(format!("Channel {}", network.system[id].name)),
    );
    Shape::Group {
        at: Point::default(),
        class: "wire",
        key: None,
        subject,
        label,
        shapes,
    }
}

/// Beside each channel, its name if it was given one, and how far its recording has got.
fn labels(network: &Network, layout: &RingLayout) -> Vec<Shape> {
    let system = &*network.system;
    let mut taken: Vec<Area> = layout.centres.iter().copied().map(Area::card).collect();
    let label = |id: ChannelId| {
        let name = Some(system[id].name.as_str()).filter(|name| !name.contains("->"));
        let (tone, state) = match (network.kept(id), network.snapshot.channel(id)) {
            (Some([]), _) => (Tone::Barrier, Some("recording".into())),
            (Some(kept), _) => (
                Tone::Barrier,
                Some(format!("recording {}", system.show_messages(kept))),
            ),
            (_, Some(saved)) if saved.state.is_empty() => (Tone::Quiet, Some("saved empty".into())),
            (_, Some(saved)) => (
                Tone::Decision,
                Some(format!("saved {}", system.show_messages(&saved.state))),
            ),
            (None, None) => (Tone::Quiet, None),
        };
        let fault = network
            .checker
            .faults()
            .any(|(message, _)| message.channel == id)
            .then_some("miscounts");
        let tone = fault.map_or(tone, |_| Tone::Trouble);
        let words = name
            .into_iter()
            .chain(fault)
            .chain(state.as_deref())
            .collect::<Vec<_>>()
            .join(" · ");
        let words = Some(Font::SmallStrong.fit(&words, LABEL_WIDTH_MAX))
            .filter(|words| !words.is_empty())?;
        let area = place(
            layout,
            &layout.arcs[id.0],
            Font::SmallStrong.width(&words) + 20.0,
            &taken,
        )?;
        taken.push(area);
        Some(
            pill(
                area.centre.plus(-area.width / 2.0, 0.0),
                tone.name(),
                &words,
            )
            .0,
        )
    };
    system.channel_ids().filter_map(label).collect()
}

/// Room for a label beside `arc`: clear of every band if possible. `None` if the picture is too
/// full.
fn place(layout: &RingLayout, arc: &Arc, width: f64, taken: &[Area]) -> Option<Area> {
    let beside = |(share, side): (f64, f64)| {
        let along = arc.length() * share;
        let (at, left) = (arc.at(along), arc.leftward(along));
        let reach = side * (BAND / 2.0 + 7.0 + left.x.abs() * width / 2.0 + left.y.abs() * 11.0);
        Area {
            centre: at.plus(left.x * reach, left.y * reach),
            width,
            height: 24.0,
        }
    };
    let is_free = |area: &Area| {
        (width / 2.0..layout.width - width / 2.0).contains(&area.centre.x)
            && (12.0..layout.height - 12.0).contains(&area.centre.y)
            && !taken.iter().any(|other| other.meets(area))
    };
    let free = [0.5, 0.35, 0.65]
        .into_iter()
        .flat_map(|share| [(share, 1.0), (share, -1.0)])
        .map(beside)
        .filter(is_free);
    let points = layout.arcs.iter().flat_map(|arc| &arc.points);
    let is_clear = |area: &Area| {
        !points
            .clone()
            .any(|&at| area.meets(&Area::square(at, BAND / 2.0)))
    };
    free.clone().find(is_clear).or_else(|| { free }.next())
}

/// What is in a channel. Whatever cannot be delivered yet queues at the far end.
fn traffic(network: &Network, id: ChannelId, arc: &Arc, now: Time) -> Shape {
    let queue = network.channels[id.0].iter().take(MESSAGES_DRAWN_MAX);
    let spacing = QUEUE_SPACING.min(arc.length() / (queue.len() + 1) as f64);
    let mut free_to = arc.length() - spacing / 2.0;
    let mark = |message: &ProcessMessage| {
        let takes = message.due.map_or(SLIDE, |due| due - message.sent);
        let own = arc.length() * (now - message.sent).ratio(takes);
        let may_pass = !network.is_fifo() && message.due.is_some_and(|due| due > now);
        let along = if may_pass { own } else { own.min(free_to) };
        if !may_pass {
            // Only a queue spreads out. Messages on the move keep their own pace, and merely their
            // order.
            free_to = if own >= free_to {
                along - spacing
            } else {
                along.min(free_to - spacing)
            };
        }
        message_mark(&network.system, message, arc, along.max(0.0))
    };
    group(Point::default(), "message", queue.map(mark).collect())
}

/// The few letters that stand for a message. A single token needs none.
pub fn letters(system: &System, value: ProcessValue) -> Option<String> {
    match (system.currency, value.amount()) {
        (Some(Currency::Tokens), 1) => None,
        (Some(Currency::Tokens), tokens) => Some(tokens.to_string()),
        _ => Some(system.show(value)),
    }
}

fn message_mark(system: &System, message: &ProcessMessage, arc: &Arc, along: f64) -> Shape {
    let (at, left) = (arc.at(along), arc.leftward(along));
    let Some(value) = message.value() else {
        return polyline(
            [-14.0, 14.0].map(|reach| at.plus(left.x * reach, left.y * reach)),
            8.0,
            "marker-bar",
        );
    };
    let words = Font::SmallStrong.fit(&letters(system, value).unwrap_or_else(|| "1".into()), 64.0);
    let width = (Font::SmallStrong.width(&words) + 12.0).max(22.0);
    let disc = rect(point(-width / 2.0, -11.0), width, 22.0, 11.0, "disc");
    group(
        at,
        "key key0",
        vec![
            disc,
            Font::SmallStrong.at(point(0.0, 4.0), Anchor::Middle, "on-fill", words),
        ],
    )
}

/// How far the snapshot has got, in a few words.
pub fn progress(network: &Network) -> (Tone, String) {
    let (system, snapshot) = (&*network.system, &network.snapshot);
    let holds = |verb| {
        system.currency.map(|_| {
            format!(
                " · {verb}{}",
                system.show(ProcessValue::Amount(snapshot.total()))
            )
        })
    };
    match network.shortfall() {
        None => {
            let tone = if network.checker.violations.is_empty() {
                Tone::Progress
            } else {
                Tone::Trouble
            };
            (
                tone,
                format!("complete{}", holds("holds ").unwrap_or_default()),
            )
        }
        Some(Shortfall::NotStarted) => (Tone::Quiet, "not started".into()),
        Some(Shortfall::OutOfReach { unreached, .. }) => (
            Tone::Trouble,
            format!("no marker can reach {}", system[unreached[0]].name),
        ),
        Some(_) => {
            let (saved, all) = (snapshot.parts_saved(), system.parts().count());
            (
                Tone::Barrier,
                format!(
                    "{saved} of {all} parts saved{}",
                    holds("").unwrap_or_default()
                ),
            )
        }
    }
}

/// Each invariant that applies: broken, kept, or still to be seen.
fn ticks(network: &Network) -> Vec<(Tone, String)> {
    let tick = |invariant: Invariant, claim: &str, denial: &str| match network.snapshot.completed()
    {
        _ if network.checker.has_found(invariant) => (Tone::Trouble, format!("× {denial}")),
        Some(_) => (Tone::Progress, format!("✓ {claim}")),
        None => (Tone::Quiet, format!("{claim}?")),
    };
    let (cut, total) = (Invariant::ConsistentCut, Invariant::TokensConserved);
    let conserved = network.system.currency.map(|currency| match currency {
        Currency::Tokens => tick(total, total.claim(), "tokens are not conserved"),
        Currency::Money => tick(total, "money is conserved", "money is not conserved"),
    });
    [tick(cut, cut.claim(), "the cut is inconsistent")]
        .into_iter()
        .chain(conserved)
        .collect()
}

fn status(network: &Network, at: Point, width: f64) -> Shape {
    let (middle, mut right) = (STATUS_HEIGHT / 2.0, width - 16.0);
    let mut shapes = vec![
        rect(Point::default(), width, STATUS_HEIGHT, 8.0, "card"),
        Font::Strong.at(
            point(16.0, middle + 4.5),
            Anchor::Start,
            "muted",
            "Snapshot",
        ),
    ];
    for (tone, words) in ticks(network).into_iter().rev() {
        let text = Font::SmallStrong.at(Point::default(), Anchor::End, "toned", &words);
        shapes.push(group(point(right, middle + 4.0), tone.name(), vec![text]));
        right -= Font::SmallStrong.width(&words) + 18.0;
    }
    let (tone, words) = progress(network);
    shapes.push(
        pill(
            point(92.0, middle),
            tone.name(),
            &Font::SmallStrong.fit(&words, right - 112.0),
        )
        .0,
    );
    group(at, "", shapes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::limits;
    use crate::host::pictures::tests::assert_legible;
    use crate::run::{Run, World};
    use crate::scenario::{Mode, Scenario};
    use crate::snapshots::view::history;

    #[test]
    fn rings_of_every_size_with_loops_and_chords_are_legible() {
        for count in 1..=limits::PROCESSES.most {
            let line = |n| {
                format!(
                    "process a_long_name_{n} has $1000000\nchannel a_long_name_{n} -> \
                     a_long_name_{}\n",
                    (n + 1) % count
                )
            };
            let extras = format!(
                "channel own: a_long_name_0 -> a_long_name_0\nchannel far: a_long_name_0 -> \
                 a_long_name_{}",
                count / 2
            );
            let mut run = Run::start(&Scenario::new(
                Mode::Processes,
                (0..count).map(line).collect::<String>() + &extras,
            ))
            .unwrap();
            while !run.is_over() {
                run.step();
                let (World::Processes(network), now) = (&run.world, run.now()) else {
                    unreachable!()
                };
                assert_legible(&graph(network, now), &format!("{count} processes at {now}"));
                assert_legible(
                    &history::as_it_happened(network, now, now),
                    &format!("{count} lanes at {now}"),
                );
            }
        }
    }
}
