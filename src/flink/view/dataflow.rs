//! A streaming job: a card for each task, a band for each channel, and on the bands whatever is in
//! the channels.

use super::dataflow_layout::{CardFrame, DataflowLayout, MARGIN, TaskCard, layout};
use super::{channel_marks, control_strips, folded_card, task_cards};
use crate::base::small_map::SmallMap;
use crate::base::units::counted;
use crate::engine::curve::Curve;
use crate::engine::marks;
use crate::flink::network::Channel;
use crate::flink::runtime::{Holdup, Job, JobComponent, Slowdown, TaskId};
use crate::labs::load::Migration;
use crate::protocol::scene::{group, point};
use crate::protocol::{Anchor, Font, Point, Scene, Shape, Subject};
use crate::sim::Time;

/// The room for one link that goes round the cards, and for all of them.
const LANE: f64 = 26.0;
const LANES_MAX: f64 = 130.0;

/// The channels from one card to another: a single one, unless either is folded.
#[derive(Default)]
struct Link<'a> {
    channels: Vec<&'a Channel>,
    is_blocked: bool,
    is_recorded: bool,
    is_awake: bool,
}

/// From the bottom up.
#[derive(Default)]
struct Layers {
    bands: Vec<Shape>,
    marked_bands: Vec<Shape>,
    messages: Vec<Shape>,
    notes: Vec<Shape>,
}

pub fn dataflow(job: &Job, now: Time) -> Scene {
    let (
        DataflowLayout {
            cards,
            titles,
            width,
            height,
        },
        tasks,
    ) = (layout(job), &job.deployment.tasks);
    let (links, mut layers) = (links(job, &cards), Layers::default());
    // A link to any but the next column would pass under cards, so it goes round below them.
    let is_detour = |&(receiver, _, sender): &(usize, usize, usize)| {
        cards[receiver].column != cards[sender].column + 1
    };
    let detours = links.keys().filter(|key| is_detour(key)).count();
    let (lane_gap, mut lanes) = (LANE.min(LANES_MAX / detours as f64), 0.0);
    for (key @ &(receiver, _, sender), link) in links.iter() {
        let place = |is_beside: &dyn Fn(&(usize, usize, usize)) -> bool| {
            let beside = |detours: bool| {
                links
                    .keys()
                    .filter(move |key| is_beside(key) && is_detour(key) == detours)
            };
            let siblings = || beside(false).chain(beside(true));
            (
                siblings().position(|other| other == key).unwrap_or(0),
                siblings().count(),
            )
        };
        let (output, input) = (
            place(&|key| key.2 == sender),
            place(&|key| key.0 == receiver),
        );
        let is_single = cards[sender].tasks.len() == 1 && cards[receiver].tasks.len() == 1;
        let lane = is_detour(key).then_some(height + 4.0 + lanes);
        lanes += lane.map_or(0.0, |_| lane_gap);
        layers.draw(
            job,
            link,
            (is_single, lane),
            [
                (cards[sender].frame, output),
                (cards[receiver].frame, input),
            ],
            now,
        );
    }
    let height = height + if detours > 0 { lanes + 16.0 } else { 0.0 };
    let unfolded = || {
        cards
            .iter()
            .filter(|card| card.tasks.len() == 1)
            .map(|card| &tasks[card.tasks.start])
    };
    let has_timers =
        unfolded().filter(|task| task.state().is_some_and(|it| it.timers().count() > 0));
    let holdups: Vec<Holdup> = has_timers.filter_map(|task| job.holdup(task)).collect();
    let card = |card: &TaskCard| match &tasks[card.tasks.clone()] {
        [task] => task_cards::card(job, task, card.frame, &holdups, now),
        many => folded_card::card(job, many, card.frame),
    };
    let (strips, height) =
        control_strips::strips(job, now, point(MARGIN, height), width - 2.0 * MARGIN);
    let Layers {
        bands,
        marked_bands,
        messages,
        notes,
    } = layers;
    let (parcels, cards) = (parcels(job, &cards, now), cards.iter().map(card).collect());
    let layers = [
        ("", titles),
        ("", bands),
        ("", marked_bands),
        ("message", messages),
        ("", cards),
        ("", notes),
        ("message", parcels),
        ("", strips),
    ];
    let shapes = layers
        .into_iter()
        .map(|(class, shapes)| group(Point::default(), class, shapes))
        .collect();
    let description = "The job's tasks, and the rows, watermarks and barriers in its channels";
    Scene {
        width,
        height,
        description,
        shapes,
    }
}

/// The state that is on its way from one card to another.
fn parcels(job: &Job, cards: &[TaskCard], now: Time) -> Vec<Shape> {
    let Some(Migration {
        to, leg: Some(leg), ..
    }) = &job.migration
    else {
        return Vec::new();
    };
    let first = job
        .deployment
        .tasks
        .partition_point(|task| task.subtask.vertex < to.vertex);
    let centre = |index: u32| {
        let CardFrame { at, width, height } =
            cards[cards.partition_point(|card| card.tasks.end <= first + index as usize)].frame;
        at.plus(width / 2.0, height / 2.0)
    };
    let travelling = leg
        .parcels
        .iter()
        .filter(|parcel| (parcel.leaves..parcel.arrives).contains(&now))
        .take(1);
    travelling
        .map(|parcel| {
            let (from, to) = (centre(parcel.from), centre(to.index));
            marks::pill(
                from.plus(-44.0, (to.y - from.y) * parcel.progress(now)),
                "decision",
                &format!("key group {}", parcel.group.0),
            )
            .0
        })
        .collect()
}

/// By the receiver's card, the edge and the sender's card.
fn links<'a>(job: &'a Job, cards: &[TaskCard]) -> SmallMap<(usize, usize, usize), Link<'a>> {
    let card_of = |task: TaskId| cards.partition_point(|card| card.tasks.end <= task.0);
    let mut links: SmallMap<_, Link<'a>> = SmallMap::default();
    for task in &job.deployment.tasks {
        for (input, channel) in task
            .inputs
            .iter()
            .map(|&number| &job.deployment.channels[number])
            .enumerate()
        {
            let link = links.get_or(
                (card_of(channel.to), channel.edge.0, card_of(channel.from)),
                Default::default,
            );
            link.channels.push(channel);
            link.is_blocked |= task.is_blocked(input);
            link.is_recorded |= task.gate.is_recording(input);
            link.is_awake |= !task.valve.is_input_idle(input);
        }
    }
    links
}

/// Where one of a card's links, this one of so many, meets its left edge, and how far apart they
/// are.
fn port(frame: CardFrame, (position, count): (usize, usize)) -> (Point, f64) {
    let gap = (frame.height / count as f64).min(36.0);
    (
        frame.at.plus(
            0.0,
            frame.height / 2.0 + gap * (position as f64 - (count - 1) as f64 / 2.0),
        ),
        gap,
    )
}

impl Layers {
    fn draw(
        &mut self,
        job: &Job,
        link: &Link<'_>,
        (is_single, lane): (bool, Option<f64>),
        ends: [(CardFrame, (usize, usize)); 2],
        now: Time,
    ) {
        let ([(from, out_gap), (to, in_gap)], (position, inputs)) =
            (ends.map(|(frame, place)| port(frame, place)), ends[1].1);
        let (from, channel) = (from.plus(ends[0].0.width, 0.0), link.channels[0]);
        let (curve, thickness) = (
            lane.map_or_else(|| Curve::new(from, to), |y| Curve::by_lane(from, to, y)),
            (out_gap.min(in_gap) - 8.0).clamp(4.0, 24.0),
        );
        let class = match () {
            () if link.is_blocked => "channel blocked",
            () if link.is_recorded => "channel recorded",
            () if link
                .channels
                .iter()
                .any(|it| it.drag != Slowdown::NONE || !it.backlog.is_empty()) =>
            {
                "channel full"
            }
            () if !link.is_awake => "channel idle",
            () => "channel",
        };
        let (is_marked, bar_height) = (
            link.is_blocked || link.is_recorded,
            (in_gap - 2.0).clamp(13.0, 34.0),
        );
        let (band, layer) = (
            curve.shape(thickness, class),
            if is_marked {
                &mut self.marked_bands
            } else {
                &mut self.bands
            },
        );
        if !is_single {
            layer.push(band);
            return self.messages.extend(channel_marks::flow(
                &link.channels,
                &curve,
                bar_height,
                now,
            ));
        }
        let (sender, receiver) = job.deployment.ends(channel);
        let (subject, label) = (
            Some(Subject::Channel(sender, receiver)),
            Some(
                job.blueprint
                    .part_name(JobComponent::Channel(sender, receiver)),
            ),
        );
        layer.push(Shape::Group {
            at: Point::default(),
            class: "",
            key: None,
            subject,
            label,
            shapes: vec![band],
        });
        if let Some(drag) = task_cards::drag_words(channel.drag) {
            let at = from.plus(8.0, -thickness / 2.0 - 4.0);
            self.messages
                .push(Font::SmallStrong.at(at, Anchor::Start, "trouble toned halo", drag));
        }
        let is_feedback = job.blueprint.graph.edge(channel.edge).is_feedback;
        if let Some(y) = lane.filter(|_| {
            is_feedback && receiver.index + 1 == job.deployment.layout.width(receiver.vertex)
        }) {
            let (class, words) = match &job.deadlock {
                Some(_) => ("trouble toned halo", "← back edge: deadlock"),
                None if link.is_recorded => ("decision toned halo", "← back edge: logging"),
                None => ("muted halo", "← back edge"),
            };
            self.messages.push(Font::SmallStrong.at(
                point(f64::midpoint(from.x, to.x), y + 26.0),
                Anchor::Middle,
                class,
                words,
            ));
        }
        if is_marked && inputs == 2 && !is_feedback {
            let rows = channel.rows_arrived(now) as u64;
            let waiting = format!(
                "{} {}",
                counted(rows, "row"),
                if rows == 1 { "waits" } else { "wait" }
            );
            // Beside a channel that bends, only a short label stays clear of it.
            let (class, words) = match (rows, (from.y - to.y).abs() < 40.0) {
                _ if link.is_recorded => ("decision toned halo", "recording".into()),
                (0, _) => ("barrier toned halo", "blocked".into()),
                (_, true) => ("barrier toned halo", format!("blocked: {waiting}")),
                (_, false) => ("barrier toned halo", waiting),
            };
            let bend = curve.at(curve.length() - 95.0).y;
            let y = if position == 0 {
                to.y.min(bend + 4.0) - 25.0
            } else {
                to.y.max(bend - 4.0) + 33.0
            };
            let at = point(to.x - 8.0, y);
            // The gap between two cards may have room for only one note.
            if !matches!(self.notes.last(), Some(Shape::Text { at: last, .. }) if last.x == at.x && (last.y - y).abs() < 16.0)
            {
                self.notes
                    .push(Font::SmallStrong.at(at, Anchor::End, class, words));
            }
        }
        let round = job.deployment.tasks[channel.to.0]
            .gate
            .round()
            .filter(|_| link.is_blocked);
        self.messages.extend(channel_marks::contents(
            job,
            channel,
            round.map(|it| it.barrier.id),
            &curve,
            bar_height,
            now,
        ));
    }
}
