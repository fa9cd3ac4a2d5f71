//! What the settings say about checkpoints: Flink's `CheckpointConfig`.

use super::barrier::Protocol;
use super::stats::CheckpointTrigger;
use crate::base::error::{Class, Result};
use crate::base::settings::{self, CheckpointingMode, LeftOutStep, Settings, SnapshotAlgorithm};
use crate::base::units::Bytes;
use crate::sim::Duration;

pub struct CheckpointConfig {
    pub protocol: Protocol,
    /// `None` if checkpoints are taken only when asked for.
    pub interval: Option<Duration>,
    /// From the end of one checkpoint to the start of the next periodic one.
    pub min_pause: Duration,
    pub timeout: Option<Duration>,
    pub max_concurrent: u32,
    /// How many checkpoints in a row may expire before the job fails over.
    pub tolerable_failures: u32,
    /// How many completed checkpoints stay in storage.
    pub retained: u32,
    pub is_incremental: bool,
    pub continues_after_tasks_finish: bool,
    /// A step of the protocol that is skipped on purpose, to show what it is for.
    pub left_out: LeftOutStep,
    storage_latency: Duration,
    storage_bytes_per_second: u32,
}

impl CheckpointConfig {
    /// `default_interval` is for a job that cannot do without checkpoints, if the settings ask for
    /// none.
    pub fn new(
        settings: &Settings,
        default_interval: Option<Duration>,
    ) -> Result<CheckpointConfig> {
        let protocol = protocol_of(settings);
        let max_concurrent = settings.get(&settings::CONCURRENT_CHECKPOINTS);
        if max_concurrent > 1 && !protocol.allows_overlap() {
            return Err(Class::InvalidConfValue.error(format!(
                "`{}` is {max_concurrent}, and {} checkpoints are taken one at a time.",
                settings::CONCURRENT_CHECKPOINTS.key,
                protocol.name()
            )));
        }

        let stated_interval = settings
            .get(&settings::CHECKPOINT_INTERVAL)
            .and_then(Duration::unless_zero);
        let interval = stated_interval
            .or(default_interval)
            .and_then(Duration::unless_zero);
        let stated_pause = settings.get(&settings::MIN_PAUSE);
        let min_pause = match protocol {
            // A world that stopped for longer than the interval would otherwise never run again.
            Protocol::StopTheWorld => stated_pause.max(interval.unwrap_or_default()),
            _ => stated_pause,
        };
        Ok(CheckpointConfig {
            protocol,
            interval: interval.map(|interval| interval.max(stated_pause)),
            min_pause,
            timeout: settings.get(&settings::CHECKPOINT_TIMEOUT).unless_zero(),
            max_concurrent,
            tolerable_failures: settings.get(&settings::TOLERABLE_FAILURES),
            retained: settings.get(&settings::RETAINED_CHECKPOINTS),
            is_incremental: settings.get(&settings::INCREMENTAL),
            continues_after_tasks_finish: settings.get(&settings::CHECKPOINTS_AFTER_FINISH),
            left_out: settings.get(&settings::LEAVE_OUT),
            storage_latency: settings.get(&settings::STORAGE_LATENCY),
            storage_bytes_per_second: settings.get(&settings::STORAGE_RATE),
        })
    }

    /// A savepoint must hold no rows in flight, so that a changed job can start from it. It is
    /// therefore aligned where the job's own protocol would save such rows.
    pub fn protocol_for(&self, trigger: CheckpointTrigger) -> Protocol {
        match self.protocol {
            Protocol::Unaligned { .. } | Protocol::ChandyLamport if trigger.is_savepoint() => {
                Protocol::Aligned
            }
            protocol => protocol,
        }
    }

    /// How long it takes to write or read one file.
    pub fn storage_time(&self, size: Bytes) -> Duration {
        self.storage_latency + self.transfer_time(size)
    }

    /// The same, without the latency of the request.
    pub fn transfer_time(&self, size: Bytes) -> Duration {
        const NANOS_PER_SECOND: u64 = 1_000_000_000;
        let nanos =
            size.0.saturating_mul(NANOS_PER_SECOND) / u64::from(self.storage_bytes_per_second);
        Duration::nanos(nanos)
    }
}

fn protocol_of(settings: &Settings) -> Protocol {
    let mode = settings.get(&settings::CHECKPOINT_MODE);
    match settings.get(&settings::PROTOCOL) {
        SnapshotAlgorithm::ChandyLamport => Protocol::ChandyLamport,
        SnapshotAlgorithm::StopTheWorld => Protocol::StopTheWorld,
        // As in Flink, the mode wins over the switch for unaligned checkpoints.
        SnapshotAlgorithm::Barriers if mode == CheckpointingMode::AtLeastOnce => {
            Protocol::AtLeastOnce
        }
        SnapshotAlgorithm::Barriers if settings.get(&settings::UNALIGNED) => Protocol::Unaligned {
            after: settings.get(&settings::ALIGNED_TIMEOUT),
        },
        SnapshotAlgorithm::Barriers => Protocol::Aligned,
    }
}
