//! Flink's restart strategies: whether a job that has failed comes back, and after how long.

use crate::base::settings::{self, Setting, Settings};
use crate::flink::graph::JobPlan;
use crate::sim::{Duration, Random, Time};

/// Why a job stays down.
#[derive(Clone, Copy, Debug)]
pub enum Exhausted {
    NoStrategy,
    /// It has used up what this setting allows.
    Attempts(&'static Setting, u32),
}

#[derive(Clone, Copy, PartialEq)]
enum Strategy {
    None,
    ExponentialDelay,
    FixedDelay,
    FailureRate,
}

#[derive(Clone)]
pub struct Restarts {
    strategy: Strategy,
    /// Those that still count against the job.
    failures: Vec<Time>,
    /// The latest exponential delay, before its jitter.
    delay: Duration,
    /// When that delay ends.
    restart_at: Option<Time>,
    jitter: Random,
}

impl Restarts {
    pub fn new(blueprint: &JobPlan) -> Restarts {
        let settings = &blueprint.script.settings;
        let is = |name: &'static str| settings.is(&settings::RESTART_STRATEGY, name);
        let has_checkpoints = blueprint.checkpoints.interval.is_some();
        let strategy = match settings.get(&settings::RESTART_STRATEGY) {
            None if has_checkpoints => Strategy::ExponentialDelay,
            _ if is("exponential-delay") => Strategy::ExponentialDelay,
            _ if is("fixed-delay") => Strategy::FixedDelay,
            _ if is("failure-rate") => Strategy::FailureRate,
            _ => Strategy::None,
        };
        let jitter = Random::new(blueprint.seed, "restart jitter");
        Restarts {
            strategy,
            failures: Vec::new(),
            delay: Duration::ZERO,
            restart_at: None,
            jitter,
        }
    }

    /// The wait before the restart that follows a failure at `now`.
    pub fn on_failure(&mut self, settings: &Settings, now: Time) -> Result<Duration, Exhausted> {
        let delay = match self.strategy {
            Strategy::None => return Err(Exhausted::NoStrategy),
            Strategy::FixedDelay => settings.duration(&settings::FIXED_DELAY),
            Strategy::FailureRate => {
                self.failures
                    .retain(|at| now - *at <= settings.duration(&settings::RATE_INTERVAL));
                settings.duration(&settings::RATE_DELAY)
            }
            Strategy::ExponentialDelay => match self.restart_at {
                // Only this strategy counts the failures that come before a pending restart as one
                // attempt.
                Some(pending) if now <= pending => return Ok(pending - now),
                _ => self.back_off(settings, now),
            },
        };
        self.failures.push(now);
        let allowed = self.limit();
        match settings.get(allowed).map(|_| settings.count(allowed)) {
            Some(most) if self.failures.len() > most as usize => {
                Err(Exhausted::Attempts(allowed, most))
            }
            _ => Ok(delay),
        }
    }

    /// The setting that says how many failures are survived.
    fn limit(&self) -> &'static Setting {
        match self.strategy {
            Strategy::FixedDelay => &settings::FIXED_ATTEMPTS,
            Strategy::FailureRate => &settings::RATE_FAILURES,
            Strategy::ExponentialDelay | Strategy::None => &settings::BACKOFF_ATTEMPTS,
        }
    }

    pub fn has_limit(&self, settings: &Settings) -> bool {
        settings.get(self.limit()).is_some()
    }

    fn back_off(&mut self, settings: &Settings, now: Time) -> Duration {
        let initial = settings.duration(&settings::RESTART_BACKOFF);
        let longest = settings.duration(&settings::BACKOFF_LONGEST);
        if self
            .restart_at
            .is_none_or(|at| now - at >= settings.duration(&settings::BACKOFF_RESET))
        {
            self.failures.clear();
            self.delay = initial;
        } else {
            self.delay = self
                .delay
                .scaled(settings.number(&settings::BACKOFF_GROWTH));
        }
        self.delay = self.delay.min(longest);
        let jittered = self.delay.scaled(
            self.jitter
                .around_one(settings.number(&settings::BACKOFF_JITTER)),
        );
        let delay = jittered.min(longest).max(initial);
        self.restart_at = Some(now + delay);
        delay
    }
}
