//! The strip of high availability: two JobManagers, the pointers in ZooKeeper, and the files that
//! those point to.
//!
//! ```text
//!   [ standby ]  [ leader ] → [ ZooKeeper ] → [ storage ]
//! ```
//!
//! The arrows are the way that a new leader finds the job. While it does, the card that the present
//! phase depends on is outlined.

use super::frame::{GAP, TALL_STRIP_HEIGHT, background, coordinator_card};
use crate::base::settings;
use crate::base::units::{Bytes, counted};
use crate::engine::wording::capitalised;
use crate::flink::checkpoint::SubtaskState;
use crate::flink::failover::FailoverPhase;
use crate::flink::runtime::Job;
use crate::flink::view::names::coordinator_name;
use crate::protocol::scene::{layer, point, polyline};
use crate::protocol::{Font, Shape};
use crate::sim::Time;

const CARDS: f64 = 4.0;
const CARD_PAD: f64 = 12.0;
/// Between two cards that an arrow joins.
const ARROW_GAP: f64 = 22.0;

/// `None` for a job whose settings do not mention high availability, until it loses its leader.
pub(super) fn draw(job: &Job, now: Time, width: f64) -> Option<Shape> {
    let is_mentioned = job
        .plan()
        .script
        .settings
        .get(&settings::HIGH_AVAILABILITY)
        .is_some();
    if !is_mentioned && job.leadership().failover().is_none() {
        return None;
    }

    let card_width = (width - 2.0 * ARROW_GAP - GAP) / CARDS;
    let mut shapes = vec![
        standby(job).draw(0.0, card_width),
        leader(job).draw(card_width + GAP, card_width),
    ];
    let mut x = card_width + GAP;
    for card in [zookeeper(job, now), storage(job)] {
        x += card_width + ARROW_GAP;
        if job.plan().is_highly_available() {
            shapes.push(arrow_to(x));
        }
        shapes.push(card.draw(x, card_width));
    }
    Some(layer(shapes))
}

fn arrow_to(card_x: f64) -> Shape {
    let tip = point(card_x - 4.0, TALL_STRIP_HEIGHT / 2.0);
    let tail = tip.plus(8.0 - ARROW_GAP, 0.0);
    polyline(
        [tail, tip, tip.plus(-5.0, -4.0), tip, tip.plus(-5.0, 4.0)],
        1.5,
        "break",
    )
}

/// One of the four parties to high availability.
struct PartyCard {
    title: String,
    state: PartyState,
    first_line: String,
    second_line: String,
}

#[derive(Clone, Copy)]
enum PartyState {
    Usual,
    /// The job is set up without it.
    Absent,
    Crashed,
    /// It still waits for a leader that has crashed.
    Waiting,
    /// It is at work on the takeover.
    Active,
}

impl PartyCard {
    fn new(title: &str, state: PartyState, first_line: &str, second_line: &str) -> PartyCard {
        PartyCard {
            title: capitalised(title),
            state,
            first_line: first_line.into(),
            second_line: second_line.into(),
        }
    }

    fn absent(title: &str) -> PartyCard {
        PartyCard::new(
            title,
            PartyState::Absent,
            "none without high",
            "availability",
        )
    }

    fn draw(&self, x: f64, width: f64) -> Shape {
        let (card_class, first_line_class) = match self.state {
            PartyState::Usual => ("", "muted"),
            PartyState::Absent => ("stopped", "muted"),
            PartyState::Crashed => ("task outlined trouble", "toned"),
            PartyState::Waiting => ("outlined trouble", "toned"),
            PartyState::Active => ("outlined decision", "toned"),
        };
        let room = width - 2.0 * CARD_PAD;
        let shapes = vec![
            background(width, TALL_STRIP_HEIGHT),
            Font::Strong.within(point(CARD_PAD, 22.0), room, "", &self.title),
            Font::SmallStrong.within(
                point(CARD_PAD, 42.0),
                room,
                first_line_class,
                &self.first_line,
            ),
            Font::Small.within(
                point(CARD_PAD, 60.0),
                room + 6.0,
                "muted",
                &self.second_line,
            ),
        ];
        coordinator_card(&self.title, card_class, point(x, 0.0), shapes)
    }
}

fn standby(job: &Job) -> PartyCard {
    if !job.plan().is_highly_available() {
        return PartyCard::absent("Standby");
    }
    let name = coordinator_name(job.leadership().leader() + 1);
    match phase(job) {
        Some(FailoverPhase::Electing) => {
            PartyCard::new(&name, PartyState::Active, "stands for election", "")
        }
        _ => PartyCard::new(&name, PartyState::Usual, "standby", "knows nothing"),
    }
}

fn leader(job: &Job) -> PartyCard {
    let name = coordinator_name(job.leadership().leader());
    let latest = latest_checkpoint(job);
    match phase(job) {
        None => {
            let known = match job.checkpoints().coordinator().pending().next() {
                Some(id) => format!("{latest}, {id} pending"),
                None => latest,
            };
            PartyCard::new(&name, PartyState::Usual, "leader", &known)
        }
        Some(FailoverPhase::Unnoticed | FailoverPhase::Electing) => {
            PartyCard::new(&name, PartyState::Crashed, "crashed", "its memory is gone")
        }
        Some(FailoverPhase::Reading) => {
            PartyCard::new(&name, PartyState::Active, "elected", "follows the pointers")
        }
        Some(FailoverPhase::RequestingSlots) => {
            let slots = counted(job.execution_graph().slots().into(), "slot");
            PartyCard::new(
                &name,
                PartyState::Active,
                &format!("asks for {slots}"),
                &latest,
            )
        }
        Some(FailoverPhase::Deploying) => {
            PartyCard::new(&name, PartyState::Active, "deploys the tasks", &latest)
        }
    }
}

fn zookeeper(job: &Job, now: Time) -> PartyCard {
    if !job.plan().is_highly_available() {
        return PartyCard::absent("ZooKeeper");
    }
    let (state, session) = match job.leadership().failover() {
        Some(takeover) if takeover.phase() == FailoverPhase::Unnoticed => {
            let left = takeover.end_of(FailoverPhase::Unnoticed) - now;
            (PartyState::Waiting, format!("session ends in {left}"))
        }
        Some(takeover) if takeover.phase() == FailoverPhase::Electing => {
            (PartyState::Active, "leader: none".into())
        }
        _ => (
            PartyState::Usual,
            format!("leader: {}", coordinator_name(job.leadership().leader())),
        ),
    };
    PartyCard::new(
        "ZooKeeper",
        state,
        &session,
        &format!("→ job, {}", latest_checkpoint(job)),
    )
}

fn storage(job: &Job) -> PartyCard {
    let state = match phase(job) {
        Some(FailoverPhase::Reading) => PartyState::Active,
        _ => PartyState::Usual,
    };
    let job_graph = if job.plan().is_highly_available() {
        "the job graph"
    } else {
        "no job graph"
    };
    let mut files = latest_checkpoint(job);
    if let Some(checkpoint) = job.external().storage.latest() {
        let size: Bytes = checkpoint.states.iter().map(SubtaskState::size).sum();
        files += &format!(" · {size}");
    }
    PartyCard::new("Storage", state, job_graph, &files)
}

fn phase(job: &Job) -> Option<FailoverPhase> {
    Some(job.leadership().failover()?.phase())
}

fn latest_checkpoint(job: &Job) -> String {
    match job.external().storage.latest() {
        Some(checkpoint) => format!("checkpoint {}", checkpoint.id),
        None => "no checkpoint".into(),
    }
}
