//! How the tasks find out that the coordinator is lost.
//!
//! The coordinator, which Flink calls the JobManager, sends a heartbeat to every TaskManager at a
//! fixed interval. A TaskManager only answers, so it cannot notice a failed call. It notices
//! silence: once no heartbeat has come for the length of the timeout, it fails all the tasks of the
//! job.

use crate::base::error::{Class, Result};
use crate::base::settings::{self, Settings};
use crate::sim::{Duration, Time};

#[derive(Clone, Copy)]
pub struct Heartbeats {
    interval: Duration,
    timeout: Duration,
}

impl Heartbeats {
    pub fn new(settings: &Settings) -> Result<Heartbeats> {
        let interval = settings.get(&settings::HEARTBEAT_INTERVAL);
        let timeout = settings.get(&settings::HEARTBEAT_TIMEOUT);
        if timeout < interval {
            return Err(Class::InvalidConfValue.error(format!(
                "`{}` is {timeout}, and has to be at least `{}`, which is {interval}.",
                settings::HEARTBEAT_TIMEOUT.key,
                settings::HEARTBEAT_INTERVAL.key
            )));
        }
        Ok(Heartbeats { interval, timeout })
    }

    pub fn timeout(self) -> Duration {
        self.timeout
    }

    /// When the tasks fail, if a coordinator that has led since `elected` is lost at `lost`.
    pub fn missed_at(self, elected: Time, lost: Time) -> Time {
        let intervals = (lost - elected).whole_millis() / self.interval.whole_millis();
        let last_heartbeat = elected + self.interval * intervals;
        last_heartbeat + self.timeout
    }
}
