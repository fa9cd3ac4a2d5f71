//! The bands between the cards.
//!
//! A *link* is all the channels of one edge that lead from one card to another. That is a single
//! channel, unless either card is folded. The colour of its band says whether the receiver has
//! blocked it or records it for a checkpoint, or whether it is full or idle.

use super::channel_marks::ChannelTrack;
use super::layout::{CardFrame, DataflowLayout};
use crate::base::small_map::SmallMap;
use crate::base::units::counted;
use crate::engine::curve::Curve;
use crate::flink::network::Channel;
use crate::flink::runtime::Job;
use crate::flink::slowdown::{JobComponent, Slowdown};
use crate::flink::view::extension::ViewExtension;
use crate::flink::view::names::{Names, slowdown_words};
use crate::flink::view::shapes::{Caption, selectable};
use crate::protocol::scene::point;
use crate::protocol::{Anchor, Font, Point, Shape, Subject};
use crate::sim::Time;

/// The room for one link that goes round below the cards, and for all of them.
const LANE_HEIGHT: f64 = 26.0;
const LANES_HEIGHT_MAX: f64 = 130.0;
const LANES_MARGIN_TOP: f64 = 4.0;
const LANES_MARGIN_BOTTOM: f64 = 16.0;

/// Between two links at the edge of a card.
const PORT_SPACING_MAX: f64 = 36.0;

/// A link whose ends differ more than this in height leaves room beside it for only a short note.
const LEVEL_DIFFERENCE_MAX: f64 = 40.0;
/// How far back from its receiver a link's note reaches.
const NOTE_LENGTH: f64 = 95.0;
const NOTE_HEIGHT: f64 = 16.0;

/// The shapes of all links, in layers.
#[derive(Default)]
pub(super) struct LinkLayers {
    pub bands: Vec<Shape>,
    /// The bands that a checkpoint blocks or records, which are drawn over the others.
    pub marked_bands: Vec<Shape>,
    pub messages: Vec<Shape>,
    /// Words on the marked bands.
    pub notes: Vec<Shape>,
    /// The room that links take up below the cards.
    pub detours_height: f64,
}

/// The order of the fields is the order of the links at the edge of a card, from the top.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct LinkKey {
    receiver_card: usize,
    edge: usize,
    sender_card: usize,
}

#[derive(Default)]
struct Link<'a> {
    channels: Vec<&'a Channel>,
    /// Each of these is true if it holds for any of the channels.
    is_blocked: bool,
    is_recorded: bool,
    is_active: bool,
}

/// Where a link meets a card.
struct LinkPort {
    at: Point,
    /// From this link to its neighbours at the card.
    spacing: f64,
    /// Its place among those, from the top, and how many there are.
    position: usize,
    count: usize,
}

/// The way that a link takes.
struct LinkRoute {
    from: LinkPort,
    to: LinkPort,
    /// The height at which it goes round below the cards, if it does.
    lane: Option<f64>,
    curve: Curve,
}

pub(super) fn draw(
    job: &Job,
    extension: &dyn ViewExtension,
    layout: &DataflowLayout,
    now: Time,
) -> LinkLayers {
    let links = links(job, layout);
    // A link to any column but the next would pass under cards, so it goes round below them.
    let is_detour = |key: &LinkKey| {
        layout.cards[key.receiver_card].column != layout.cards[key.sender_card].column + 1
    };
    let (direct, detours): (Vec<LinkKey>, Vec<LinkKey>) =
        links.keys().partition(|key| !is_detour(key));
    let lane_height = LANE_HEIGHT.min(LANES_HEIGHT_MAX / detours.len() as f64);
    let top_to_bottom = || direct.iter().chain(&detours);

    let has_deadlock = !extension.deadlocked_tasks().is_empty();
    let mut painter = LinkPainter {
        job,
        now,
        has_deadlock,
        layers: LinkLayers::default(),
    };
    let mut lanes_height = 0.0;
    for (key, link) in links.iter() {
        let sender = &layout.cards[key.sender_card];
        let receiver = &layout.cards[key.receiver_card];
        let outputs = top_to_bottom().filter(|other| other.sender_card == key.sender_card);
        let inputs = top_to_bottom().filter(|other| other.receiver_card == key.receiver_card);
        let from = LinkPort::new(sender.frame, sender.frame.width, key, outputs);
        let to = LinkPort::new(receiver.frame, 0.0, key, inputs);

        let mut lane = None;
        if is_detour(key) {
            lane = Some(layout.height + LANES_MARGIN_TOP + lanes_height);
            lanes_height += lane_height;
        }
        let route = LinkRoute::new(from, to, lane);
        if sender.is_folded() || receiver.is_folded() {
            painter.draw_folded(link, &route);
        } else {
            painter.draw_single(link, &route);
        }
    }

    if !detours.is_empty() {
        painter.layers.detours_height = lanes_height + LANES_MARGIN_BOTTOM;
    }
    painter.layers
}

fn links<'a>(job: &'a Job, layout: &DataflowLayout) -> SmallMap<LinkKey, Link<'a>> {
    let graph = job.execution_graph();
    let mut links: SmallMap<LinkKey, Link<'a>> = SmallMap::default();
    for task in graph.tasks() {
        for (input, &index) in task.inputs().iter().enumerate() {
            let channel = &graph.network()[index];
            let key = LinkKey {
                receiver_card: layout.card_of(task.id()),
                edge: channel.edge().0,
                sender_card: layout.card_of(channel.sender().task),
            };
            let link = links.get_or(key, Link::default);
            link.channels.push(channel);
            link.is_blocked |= task.is_blocked(input);
            link.is_recorded |= task.checkpointer().handler().is_recording(input);
            link.is_active |= !task.input_gate().valve().is_input_idle(input);
        }
    }
    links
}

impl Link<'_> {
    fn is_marked(&self) -> bool {
        self.is_blocked || self.is_recorded
    }

    fn class(&self) -> &'static str {
        let is_held_up = |channel: &&Channel| {
            channel.slowdown() != Slowdown::NONE || !channel.backlog().is_empty()
        };
        if self.is_blocked {
            "channel blocked"
        } else if self.is_recorded {
            "channel recorded"
        } else if self.channels.iter().any(is_held_up) {
            "channel full"
        } else if self.is_active {
            "channel"
        } else {
            "channel idle"
        }
    }
}

impl LinkPort {
    /// Centres the `neighbours`, which include `link`, on the side of a card that is `x` from its
    /// left.
    fn new<'a>(
        frame: CardFrame,
        x: f64,
        link: &LinkKey,
        neighbours: impl Iterator<Item = &'a LinkKey> + Clone,
    ) -> LinkPort {
        let position = neighbours
            .clone()
            .take_while(|other| *other != link)
            .count();
        let count = neighbours.count();
        let spacing = (frame.height / count as f64).min(PORT_SPACING_MAX);
        let from_middle = position as f64 - (count - 1) as f64 / 2.0;
        let at = frame.at.plus(x, frame.height / 2.0 + spacing * from_middle);
        LinkPort {
            at,
            spacing,
            position,
            count,
        }
    }
}

impl LinkRoute {
    fn new(from: LinkPort, to: LinkPort, lane: Option<f64>) -> LinkRoute {
        let curve = match lane {
            Some(y) => Curve::by_lane(from.at, to.at, y),
            None => Curve::new(from.at, to.at),
        };
        LinkRoute {
            from,
            to,
            lane,
            curve,
        }
    }

    /// A band stays clear of its neighbours at both ends.
    fn thickness(&self) -> f64 {
        (self.from.spacing.min(self.to.spacing) - 8.0).clamp(4.0, 24.0)
    }

    /// A barrier stays clear of those beside it, where they wait at the receiver.
    fn barrier_height(&self) -> f64 {
        (self.to.spacing - 2.0).clamp(13.0, 34.0)
    }

    /// Above the first of a card's two inputs, and below the second.
    fn note_position(&self) -> Point {
        let end = self.to.at;
        let bend = self.curve.at(self.curve.length() - NOTE_LENGTH).y;
        let y = match self.to.position {
            0 => end.y.min(bend + 4.0) - 25.0,
            _ => end.y.max(bend - 4.0) + 33.0,
        };
        point(end.x - 8.0, y)
    }
}

struct LinkPainter<'a> {
    job: &'a Job,
    now: Time,
    has_deadlock: bool,
    layers: LinkLayers,
}

impl LinkPainter<'_> {
    /// Draws many channels as one, with a count in place of their messages.
    fn draw_folded(&mut self, link: &Link<'_>, route: &LinkRoute) {
        self.add_band(link, route.curve.shape(route.thickness(), link.class()));
        let track = self.track(route);
        self.layers.messages.extend(track.summary(&link.channels));
    }

    fn draw_single(&mut self, link: &Link<'_>, route: &LinkRoute) {
        let plan = self.job.plan();
        let channel = link.channels[0];
        let sender = channel.sender().subtask;
        let receiver = channel.receiver().subtask;

        let band = route.curve.shape(route.thickness(), link.class());
        let label = Names(plan).part_name(JobComponent::Channel(sender, receiver));
        self.add_band(
            link,
            selectable(
                Point::default(),
                Subject::Channel(sender, receiver),
                label,
                vec![band],
            ),
        );

        if let Some(words) = slowdown_words(channel.slowdown()) {
            let at = route.from.at.plus(8.0, -route.thickness() / 2.0 - 4.0);
            self.layers.messages.push(Font::SmallStrong.at(
                at,
                Anchor::Start,
                "trouble toned halo",
                words,
            ));
        }
        if plan.graph.edge(channel.edge()).is_feedback {
            self.label_back_edge(link, route);
        } else if link.is_marked() && route.to.count == 2 {
            self.add_checkpoint_note(link, route);
        }

        let receiving_task = self.job.execution_graph().task(channel.receiver().task);
        let alignment = receiving_task.checkpointer().handler().alignment();
        let blocked_by = alignment
            .filter(|_| link.is_blocked)
            .map(|alignment| alignment.barrier.id);
        let track = self.track(route);
        self.layers
            .messages
            .extend(track.contents(plan, channel, blocked_by));
    }

    fn track<'r>(&self, route: &'r LinkRoute) -> ChannelTrack<'r> {
        ChannelTrack {
            curve: &route.curve,
            barrier_height: route.barrier_height(),
            now: self.now,
        }
    }

    fn add_band(&mut self, link: &Link<'_>, band: Shape) {
        if link.is_marked() {
            self.layers.marked_bands.push(band);
        } else {
            self.layers.bands.push(band);
        }
    }

    /// The channels of a back edge share one label, under those that lead to the last subtask.
    fn label_back_edge(&mut self, link: &Link<'_>, route: &LinkRoute) {
        let Some(lane) = route.lane else {
            return;
        };
        let receiver = link.channels[0].receiver().subtask;
        if receiver.index + 1
            != self
                .job
                .execution_graph()
                .placement()
                .parallelism_of(receiver.vertex)
        {
            return;
        }
        let caption = if self.has_deadlock {
            Caption::new("trouble toned halo", "← back edge: deadlock")
        } else if link.is_recorded {
            Caption::new("decision toned halo", "← back edge: logging")
        } else {
            Caption::new("muted halo", "← back edge")
        };
        let at = point(
            f64::midpoint(route.from.at.x, route.to.at.x),
            lane + LANE_HEIGHT,
        );
        self.layers
            .messages
            .push(caption.at(Font::SmallStrong, at, Anchor::Middle));
    }

    /// Says what a checkpoint does to one of a task's two inputs.
    fn add_checkpoint_note(&mut self, link: &Link<'_>, route: &LinkRoute) {
        let at = route.note_position();
        // The gap between two cards may have room for only one note.
        if let Some(Shape::Text { at: previous, .. }) = self.layers.notes.last()
            && previous.x == at.x
            && (previous.y - at.y).abs() < NOTE_HEIGHT
        {
            return;
        }
        let caption = if link.is_recorded {
            Caption::new("decision toned halo", "recording")
        } else {
            Caption::new(
                "barrier toned halo",
                self.blocked_words(link.channels[0], route),
            )
        };
        self.layers
            .notes
            .push(caption.at(Font::SmallStrong, at, Anchor::End));
    }

    fn blocked_words(&self, channel: &Channel, route: &LinkRoute) -> String {
        let waiting = match channel.rows_arrived(self.now) as u64 {
            0 => return "blocked".into(),
            1 => "1 row waits".to_owned(),
            rows => format!("{} wait", counted(rows, "row")),
        };
        let is_level = (route.from.at.y - route.to.at.y).abs() < LEVEL_DIFFERENCE_MAX;
        if is_level {
            format!("blocked: {waiting}")
        } else {
            waiting
        }
    }
}
