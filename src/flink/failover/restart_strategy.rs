//! Flink's restart strategies: whether a job that has failed comes back, and after how long.

use crate::base::settings::{self, RestartStrategyType, SettingInfo, Settings};
use crate::flink::graph::JobPlan;
use crate::sim::{Duration, Random, Time};

/// Why a job stays down.
#[derive(Clone, Copy, Debug)]
pub enum Exhausted {
    NoStrategy,
    /// It has used up what this setting allows.
    Attempts(&'static SettingInfo, u32),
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

        let has_checkpoints = blueprint.checkpoints.interval.is_some();
        let strategy = match settings.get(&settings::RESTART_STRATEGY) {
            None if has_checkpoints => Strategy::ExponentialDelay,
            Some(RestartStrategyType::ExponentialDelay) => Strategy::ExponentialDelay,
            Some(RestartStrategyType::FixedDelay) => Strategy::FixedDelay,
            Some(RestartStrategyType::FailureRate) => Strategy::FailureRate,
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
            Strategy::FixedDelay => settings.get(&settings::FIXED_DELAY),
            Strategy::FailureRate => {
                self.failures
                    .retain(|at| now - *at <= settings.get(&settings::RATE_INTERVAL));
                settings.get(&settings::RATE_DELAY)
            }
            Strategy::ExponentialDelay => match self.restart_at {
                // Only this strategy counts the failures that come before a pending restart as one
                // attempt.
                Some(pending) if now <= pending => return Ok(pending - now),
                _ => self.back_off(settings, now),
            },
        };
        self.failures.push(now);
        match self.limit(settings) {
            Some((allowed, most)) if self.failures.len() > most as usize => {
                Err(Exhausted::Attempts(allowed, most))
            }
            _ => Ok(delay),
        }
    }

    /// How many failures are survived, if there is a limit, and the setting that says so.
    fn limit(&self, settings: &Settings) -> Option<(&'static SettingInfo, u32)> {
        let setting = match self.strategy {
            Strategy::FixedDelay => &settings::FIXED_ATTEMPTS,
            Strategy::FailureRate => &settings::RATE_FAILURES,
            Strategy::ExponentialDelay | Strategy::None => {
                let setting = &settings::BACKOFF_ATTEMPTS;
                return Some((setting, settings.get(setting)?));
            }
        };
        Some((setting, settings.get(setting)))
    }

    pub fn has_limit(&self, settings: &Settings) -> bool {
        self.limit(settings).is_some()
    }

    fn back_off(&mut self, settings: &Settings, now: Time) -> Duration {
        let initial = settings.get(&settings::RESTART_BACKOFF);
        let longest = settings.get(&settings::BACKOFF_LONGEST);
        if self
            .restart_at
            .is_none_or(|at| now - at >= settings.get(&settings::BACKOFF_RESET))
        {
            self.failures.clear();
            self.delay = initial;
        } else {
            self.delay = self.delay.scaled(settings.get(&settings::BACKOFF_GROWTH));
        }
        self.delay = self.delay.min(longest);
        let jittered = self.delay.scaled(
            self.jitter
                .around_one(settings.get(&settings::BACKOFF_JITTER)),
        );
        let delay = jittered.min(longest).max(initial);
        self.restart_at = Some(now + delay);
        delay
    }
}
