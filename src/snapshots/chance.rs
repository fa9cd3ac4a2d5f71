//! The choices that the seed makes: who starts, who sends what and when, and how long each message
//! takes.
//!
//! These figures are part of the scenario format, since changing one would change every shared run.

use super::{Currency, ProcessValue, System, SystemPart};
use crate::base::error::Result;
use crate::base::settings::{self, Settings};
use crate::protocol::{ChannelId, ProcessId};
use crate::sim::{Duration, Random, Time};

const SEND_GAP: Duration = Duration::millis(500);
/// How far a gap between sends, or a message's latency, may stray from the usual, as a share of it.
const SPREAD: f64 = 0.7;
/// In a FIFO channel, a message arrives at least this long after the one before.
const HEADWAY: Duration = Duration::millis(150);
/// The word in `weir.processes.starters` that leaves the choice to the seed.
const ANY: &str = "any";

#[derive(Clone)]
pub struct Chance {
    pub start: Option<Time>,
    /// Empty if the seed picks one.
    pub starters: Vec<ProcessId>,
    pub sends_wanted: u32,
    latency: Duration,
    sending: Random,
    starting: Random,
    /// Apart from the messages', so that a marker changes no message's latency.
    marker_latencies: Random,
    latencies: Random,
}

/// Whole milliseconds, so that an action can be placed between any two events that are not
/// simultaneous.
fn around(usual: Duration, random: &mut Random) -> Duration {
    Duration::millis(
        usual
            .scaled(random.around_one(SPREAD))
            .whole_millis()
            .max(1),
    )
}

impl Chance {
    pub fn new(system: &System, settings: &Settings, seed: u64) -> Result<Chance> {
        let starter = |name| {
            system.process_named(name).map_err(|mut error| {
                error.message = format!(
                    "`{}` cannot be followed. {}",
                    settings::STARTERS.key,
                    error.message
                );
                error
            })
        };
        let named = settings
            .names(&settings::STARTERS)
            .filter(|name| *name != ANY);
        Ok(Chance {
            start: settings
                .get(&settings::START_AFTER)
                .unless_zero()
                .map(|wait| Time::START + wait),
            starters: named.map(starter).collect::<Result<_>>()?,
            sends_wanted: settings.get(&settings::MESSAGES),
            latency: settings.get(&settings::MESSAGE_LATENCY),
            sending: Random::new(seed, "process sends"),
            starting: Random::new(seed, "snapshot starts"),
            marker_latencies: Random::new(seed, "marker latencies"),
            latencies: Random::new(seed, "message latencies"),
        })
    }

    pub fn gap(&mut self) -> Duration {
        around(SEND_GAP, &mut self.sending)
    }

    /// One of `offers`, which are not empty. Of money, it sends anything up to what is offered.
    pub fn send(
        &mut self,
        system: &System,
        offers: &[(ChannelId, ProcessValue)],
    ) -> (ChannelId, ProcessValue) {
        let (channel, value) = offers[self.sending.below(offers.len() as u32) as usize];
        match system.currency {
            Some(Currency::Money) => {
                let most = u32::try_from(value.amount()).unwrap_or(u32::MAX);
                (
                    channel,
                    ProcessValue::Amount(1 + u64::from(self.sending.below(most))),
                )
            }
            _ => (channel, value),
        }
    }

    /// When something sent `now` arrives, if it may not pass what is due at `ahead`.
    pub fn due(&mut self, now: Time, is_marker: bool, ahead: Option<Time>) -> Time {
        let random = if is_marker {
            &mut self.marker_latencies
        } else {
            &mut self.latencies
        };
        (now + around(self.latency, random)).max(ahead.map_or(now, |ahead| ahead + HEADWAY))
    }

    pub fn starter(&mut self, system: &System) -> ProcessId {
        ProcessId(self.starting.below(system.processes.len() as u32) as usize)
    }

    /// With markers off: how long after the start each part is looked at.
    pub fn looks(&mut self, system: &System) -> Vec<(Duration, SystemPart)> {
        system
            .parts()
            .map(|part| (around(self.latency, &mut self.starting), part))
            .collect()
    }
}
