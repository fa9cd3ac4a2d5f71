//! The choices that the seed makes: who starts, who sends what and when, and how long each message
//! takes.
//!
//! The figures here are part of the scenario format, since changing one would change every shared
//! run.

use crate::base::error::Result;
use crate::base::settings::{self, Settings};
use crate::protocol::{ChannelId, ProcessId};
use crate::sim::{Duration, Random, Time};
use crate::snapshots::message::MessageContent;
use crate::snapshots::system::{Currency, ProcessValue, System};

/// The usual time between two sends.
const SEND_GAP: Duration = Duration::millis(500);
/// How far a gap between sends, or a message's latency, may stray from the usual, as a share of it.
const JITTER: f64 = 0.7;
/// In a FIFO channel, a message arrives at least this long after the one ahead of it.
const HEADWAY: Duration = Duration::millis(150);
/// The word in `weir.processes.starters` that leaves the choice to the seed.
const ANY_STARTER: &str = "any";

/// A send that a process could make now.
#[derive(Clone, Copy)]
pub struct PossibleSend {
    pub channel: ChannelId,
    pub value: ProcessValue,
}

/// The settings and the random streams of a run that the seed is in charge of.
#[derive(Clone)]
pub struct Chance {
    /// When the snapshot starts, or `None` if only an action starts it.
    pub start: Option<Time>,
    /// The processes that start the snapshot. If there are none, the seed picks one.
    pub starters: Vec<ProcessId>,
    pub sends_wanted: u32,
    usual_latency: Duration,
    sends: Random,
    starts: Random,
    message_latencies: Random,
    /// Markers have a stream of their own, so that a marker changes no message's latency.
    marker_latencies: Random,
}

impl Chance {
    pub fn new(system: &System, settings: &Settings, seed: u64) -> Result<Chance> {
        let start_after = settings.get(&settings::START_AFTER).unless_zero();
        Ok(Chance {
            start: start_after.map(|wait| Time::START + wait),
            starters: named_starters(system, settings)?,
            sends_wanted: settings.get(&settings::MESSAGES),
            usual_latency: settings.get(&settings::MESSAGE_LATENCY),
            sends: Random::new(seed, "process sends"),
            starts: Random::new(seed, "snapshot starts"),
            message_latencies: Random::new(seed, "message latencies"),
            marker_latencies: Random::new(seed, "marker latencies"),
        })
    }

    /// Draws the time until the next send.
    pub fn send_gap(&mut self) -> Duration {
        jittered(SEND_GAP, &mut self.sends)
    }

    /// Picks one of the possible sends, of which there must be some. An amount of money is cut down
    /// to anything from $1 to what was offered.
    pub fn pick_send(&mut self, system: &System, possible: &[PossibleSend]) -> PossibleSend {
        let mut send = possible[self.sends.below(possible.len() as u32) as usize];
        if system.currency == Some(Currency::Money) {
            let most = u32::try_from(send.value.amount()).unwrap_or(u32::MAX);
            send.value = ProcessValue::Amount(1 + u64::from(self.sends.below(most)));
        }
        send
    }

    /// Draws the time at which something that is sent `now` arrives. It stays behind the message
    /// that is due at `ahead`, if there is one.
    pub fn arrival(&mut self, now: Time, content: MessageContent, ahead: Option<Time>) -> Time {
        let random = match content {
            MessageContent::Value(_) => &mut self.message_latencies,
            MessageContent::Marker => &mut self.marker_latencies,
        };
        let unhindered = now + jittered(self.usual_latency, random);
        match ahead {
            Some(ahead) => unhindered.max(ahead + HEADWAY),
            None => unhindered,
        }
    }

    pub fn pick_starter(&mut self, system: &System) -> ProcessId {
        ProcessId(self.starts.below(system.processes.len() as u32) as usize)
    }

    /// Draws how long after the start a part is saved, when markers are off.
    pub fn save_delay(&mut self) -> Duration {
        jittered(self.usual_latency, &mut self.starts)
    }
}

fn named_starters(system: &System, settings: &Settings) -> Result<Vec<ProcessId>> {
    let names = settings
        .names(&settings::STARTERS)
        .filter(|name| *name != ANY_STARTER);
    let starters: Result<Vec<ProcessId>> = names.map(|name| system.process_named(name)).collect();
    starters.map_err(|error| {
        let key = settings::STARTERS.key;
        let message = format!("`{key}` cannot be followed. {}", error.message);
        error.with_message(message)
    })
}

/// Draws a duration near `usual`. It is in whole milliseconds, so that an action can be placed
/// between any two events that are not simultaneous.
fn jittered(usual: Duration, random: &mut Random) -> Duration {
    let millis = usual.scaled(random.around_one(JITTER)).whole_millis();
    Duration::millis(millis.max(1))
}
