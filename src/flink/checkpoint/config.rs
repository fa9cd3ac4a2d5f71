//! What the settings say about checkpoints.

use super::CheckpointTrigger;
use crate::base::error::{Class, Result};
use crate::base::settings::{self, CheckpointingMode, LeftOutStep, Settings, SnapshotAlgorithm};
use crate::base::units::Bytes;
use crate::sim::Duration;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocol {
    Aligned,
    AtLeastOnce,
    /// A checkpoint is aligned until it has been under way for `after`.
    Unaligned {
        after: Duration,
    },
    ChandyLamport,
    StopTheWorld,
}

/// A part of the protocols that is left out on purpose, to show what it is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OmittedStep {
    Alignment,
    ChannelState,
    Timers,
}

pub struct Policy {
    pub protocol: Protocol,
    /// `None` if checkpoints are taken only when asked for.
    pub interval: Option<Duration>,
    /// From the end of one checkpoint to the start of the next periodic one.
    pub min_pause: Duration,
    pub timeout: Option<Duration>,
    pub most_pending: u32,
    pub tolerable_failures: u32,
    pub retained: u32,
    pub is_incremental: bool,
    pub goes_on_after_tasks_finish: bool,
    pub omission: Option<OmittedStep>,
    storage_latency: Duration,
    storage_bytes_per_second: u32,
}

impl Protocol {
    fn of(settings: &Settings) -> Protocol {
        match () {
            () if settings.get(&settings::PROTOCOL) == SnapshotAlgorithm::ChandyLamport => {
                Protocol::ChandyLamport
            }
            () if settings.get(&settings::PROTOCOL) == SnapshotAlgorithm::StopTheWorld => {
                Protocol::StopTheWorld
            }
            // As in Flink, this wins over the switch for unaligned checkpoints.
            () if settings.get(&settings::CHECKPOINT_MODE) == CheckpointingMode::AtLeastOnce => {
                Protocol::AtLeastOnce
            }
            () if settings.get(&settings::UNALIGNED) => Protocol::Unaligned {
                after: settings.get(&settings::ALIGNED_TIMEOUT),
            },
            () => Protocol::Aligned,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Protocol::Aligned => "aligned",
            Protocol::AtLeastOnce => "at-least-once",
            Protocol::Unaligned { .. } => "unaligned",
            Protocol::ChandyLamport => "chandy-lamport",
            Protocol::StopTheWorld => "stop-the-world",
        }
    }

    /// A task records for one checkpoint at a time, and the world can stop for only one.
    pub fn allows_overlap(self) -> bool {
        matches!(self, Protocol::Aligned | Protocol::AtLeastOnce)
    }
}

impl Policy {
    /// A lake table commits only at checkpoints, so a job that writes one takes them even if no
    /// interval is set.
    pub fn new(settings: &Settings, writes_lake_table: bool) -> Result<Policy> {
        let (protocol, most_pending) = (
            Protocol::of(settings),
            settings.get(&settings::CONCURRENT_CHECKPOINTS),
        );
        if most_pending > 1 && !protocol.allows_overlap() {
            return Err(Class::InvalidConfValue.error(format!(
                "`{}` is {most_pending}, and {} checkpoints are taken one at a time.",
                settings::CONCURRENT_CHECKPOINTS.key,
                protocol.name()
            )));
        }
        let mut interval = settings
            .get(&settings::CHECKPOINT_INTERVAL)
            .unwrap_or_default();
        if interval == Duration::ZERO && writes_lake_table {
            interval = settings.get(&settings::LAKE_COMMIT_INTERVAL);
        }
        let pause = settings.get(&settings::MIN_PAUSE);
        let omission = match settings.get(&settings::LEAVE_OUT) {
            LeftOutStep::Nothing => None,
            LeftOutStep::Alignment => Some(OmittedStep::Alignment),
            LeftOutStep::ChannelState => Some(OmittedStep::ChannelState),
            LeftOutStep::Timers => Some(OmittedStep::Timers),
        };
        Ok(Policy {
            protocol,
            interval: interval.unless_zero().map(|interval| interval.max(pause)),
            // A world that stopped for longer than the interval would otherwise never run again.
            min_pause: if protocol == Protocol::StopTheWorld {
                pause.max(interval)
            } else {
                pause
            },
            timeout: settings.get(&settings::CHECKPOINT_TIMEOUT).unless_zero(),
            most_pending,
            tolerable_failures: settings.get(&settings::TOLERABLE_FAILURES),
            retained: settings.get(&settings::RETAINED_CHECKPOINTS),
            is_incremental: settings.get(&settings::INCREMENTAL),
            goes_on_after_tasks_finish: settings.get(&settings::CHECKPOINTS_AFTER_FINISH),
            omission,
            storage_latency: settings.get(&settings::STORAGE_LATENCY),
            storage_bytes_per_second: settings.get(&settings::STORAGE_RATE),
        })
    }

    /// A savepoint holds no rows in flight, so that another job can start from it.
    pub fn protocol_for(&self, occasion: CheckpointTrigger) -> Protocol {
        match self.protocol {
            Protocol::Unaligned { .. } | Protocol::ChandyLamport if occasion.is_savepoint() => {
                Protocol::Aligned
            }
            protocol => protocol,
        }
    }

    /// To write or read one file.
    pub fn storage_time(&self, size: Bytes) -> Duration {
        self.storage_latency + self.transfer_time(size)
    }

    pub fn transfer_time(&self, size: Bytes) -> Duration {
        Duration::nanos(
            size.0.saturating_mul(1_000_000_000) / u64::from(self.storage_bytes_per_second),
        )
    }
}
