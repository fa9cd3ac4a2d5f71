//! Whether a job that has failed comes back, and after how long: Flink's
//! `RestartBackoffTimeStrategy`.
//!
//! A failure often has a cause that lasts a while, such as a database that is down. Restarting at
//! once would only add load, so by default each delay is longer than the last. A random jitter
//! keeps jobs that failed together from all restarting together.

use crate::base::settings::{self, RestartStrategyType, SettingInfo, Settings};
use crate::flink::graph::JobPlan;
use crate::sim::{Duration, Random, Time};

/// Why a job stays down.
#[derive(Clone, Copy, Debug)]
pub enum RestartsExhausted {
    NoStrategy,
    /// The job has used up the restarts that this setting allows.
    Attempts(&'static SettingInfo, u32),
}

#[derive(Clone)]
pub(super) struct RestartStrategy {
    backoff: Backoff,
    /// The failures that still count against the job.
    failures: Vec<Time>,
}

#[derive(Clone)]
enum Backoff {
    NoRestart,
    ExponentialDelay(ExponentialDelay),
    /// The same delay each time, for a number of attempts in all.
    FixedDelay,
    /// The same delay each time, for a number of failures within an interval.
    FailureRate,
}

#[derive(Clone)]
struct ExponentialDelay {
    /// The latest delay, before its jitter.
    delay: Duration,
    /// When that delay ends.
    restart_at: Option<Time>,
    jitter: Random,
}

impl RestartStrategy {
    pub fn new(plan: &JobPlan) -> RestartStrategy {
        // Flink restarts by default only if there are checkpoints to restart from.
        let default = plan
            .checkpoints
            .interval
            .map(|_| RestartStrategyType::ExponentialDelay);
        let backoff = match plan
            .script
            .settings
            .get(&settings::RESTART_STRATEGY)
            .or(default)
        {
            Some(RestartStrategyType::ExponentialDelay) => {
                Backoff::ExponentialDelay(ExponentialDelay {
                    delay: Duration::ZERO,
                    restart_at: None,
                    jitter: Random::new(plan.seed, "restart jitter"),
                })
            }
            Some(RestartStrategyType::FixedDelay) => Backoff::FixedDelay,
            Some(RestartStrategyType::FailureRate) => Backoff::FailureRate,
            Some(
                RestartStrategyType::None | RestartStrategyType::Off | RestartStrategyType::Disable,
            )
            | None => Backoff::NoRestart,
        };
        RestartStrategy {
            backoff,
            failures: Vec::new(),
        }
    }

    /// Counts a failure at `now`, and returns the wait before its restart.
    pub fn on_failure(
        &mut self,
        settings: &Settings,
        now: Time,
    ) -> Result<Duration, RestartsExhausted> {
        let delay = match &mut self.backoff {
            Backoff::NoRestart => return Err(RestartsExhausted::NoStrategy),
            Backoff::FixedDelay => settings.get(&settings::FIXED_DELAY),
            Backoff::FailureRate => {
                let interval = settings.get(&settings::RATE_INTERVAL);
                self.failures.retain(|failed| now - *failed <= interval);
                settings.get(&settings::RATE_DELAY)
            }
            Backoff::ExponentialDelay(exponential) => {
                // Only this strategy counts the failures before a pending restart as one attempt.
                if let Some(pending) = exponential.restart_at.filter(|restart| now <= *restart) {
                    return Ok(pending - now);
                }
                if exponential.starts_afresh(settings, now) {
                    self.failures.clear();
                }
                exponential.next_delay(settings, now)
            }
        };
        self.failures.push(now);
        match self.limit(settings) {
            Some((setting, most)) if self.failures.len() > most as usize => {
                Err(RestartsExhausted::Attempts(setting, most))
            }
            _ => Ok(delay),
        }
    }

    pub fn has_limit(&self, settings: &Settings) -> bool {
        self.limit(settings).is_some()
    }

    /// How many failures the job survives, if there is a limit, and the setting that says so.
    fn limit(&self, settings: &Settings) -> Option<(&'static SettingInfo, u32)> {
        match self.backoff {
            Backoff::FixedDelay => Some((
                &settings::FIXED_ATTEMPTS,
                settings.get(&settings::FIXED_ATTEMPTS),
            )),
            Backoff::FailureRate => Some((
                &settings::RATE_FAILURES,
                settings.get(&settings::RATE_FAILURES),
            )),
            Backoff::ExponentialDelay(_) | Backoff::NoRestart => Some((
                &settings::BACKOFF_ATTEMPTS,
                settings.get(&settings::BACKOFF_ATTEMPTS)?,
            )),
        }
    }
}

impl ExponentialDelay {
    /// Whether the job has run well for so long that its earlier failures are forgiven.
    fn starts_afresh(&self, settings: &Settings, now: Time) -> bool {
        let threshold = settings.get(&settings::BACKOFF_RESET);
        self.restart_at
            .is_none_or(|restarted| now - restarted >= threshold)
    }

    fn next_delay(&mut self, settings: &Settings, now: Time) -> Duration {
        let initial = settings.get(&settings::RESTART_BACKOFF);
        let longest = settings.get(&settings::BACKOFF_LONGEST);
        let grown = if self.starts_afresh(settings, now) {
            initial
        } else {
            self.delay.scaled(settings.get(&settings::BACKOFF_GROWTH))
        };
        self.delay = grown.min(longest);

        let jitter = self
            .jitter
            .around_one(settings.get(&settings::BACKOFF_JITTER));
        let delay = self.delay.scaled(jitter).min(longest).max(initial);
        self.restart_at = Some(now + delay);
        delay
    }
}
