//! Which policies the settings ask for.

use crate::base::error::{Class, Error, Result};
use crate::base::settings::{
    self, AutoscalerType, MigrationStrategy, Partitioner, Settings, StandbyMode,
};
use crate::sim::Duration;

/// Keeps the rounding of a sum from tipping a figure that is just at a limit over it.
pub(super) const ROUNDING_SLACK: f64 = 1e-6;

const DEFAULT_PERIOD: Duration = Duration::millis(1000);

#[derive(Clone, Copy)]
pub struct Policies {
    /// How often the job is measured, and the policies act.
    pub period: Duration,
    pub partitioner: Option<Partitioner>,
    /// The share of a sender's rows from which a key counts as heavy.
    pub support: f64,
    /// By what share of those rows the count of a key may be short.
    pub counting_error: f64,
    pub autoscaler: Option<Autoscaler>,
    pub strategy: MigrationStrategy,
    pub scheme: Option<StandbyScheme>,
    /// False for a job with loops or micro-batches, which are driven from outside its channels.
    pub is_plain: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Autoscaler {
    Ds2,
    Threshold,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StandbyScheme {
    Passive,
    Active,
    UpstreamBackup,
}

impl Policies {
    pub fn new(settings: &Settings, is_plain: bool) -> Result<Policies> {
        let support = settings.get(&settings::HEAVY_SUPPORT);
        let counting_error = settings.get(&settings::HEAVY_ERROR);
        if counting_error == 0.0 || counting_error >= support {
            let range = format!("above 0, and below `{}`", settings::HEAVY_SUPPORT.key);
            return Err(out_of_range(settings::HEAVY_ERROR.key, &range));
        }
        for share in [&settings::UTILIZATION, &settings::HEADROOM] {
            if settings.get(share) == 0.0 {
                return Err(out_of_range(share.key, "above 0"));
            }
        }

        let stated_period = settings
            .get(&settings::MEASURE_PERIOD)
            .and_then(Duration::unless_zero);
        Ok(Policies {
            period: stated_period.unwrap_or(DEFAULT_PERIOD),
            partitioner: settings.get(&settings::PARTITIONER),
            support,
            counting_error,
            autoscaler: match settings.get(&settings::AUTOSCALER) {
                AutoscalerType::Off => None,
                AutoscalerType::Ds2 => Some(Autoscaler::Ds2),
                AutoscalerType::Threshold => Some(Autoscaler::Threshold),
            },
            strategy: settings.get(&settings::MIGRATION),
            scheme: match settings.get(&settings::STANDBY) {
                StandbyMode::Off => None,
                StandbyMode::Passive => Some(StandbyScheme::Passive),
                StandbyMode::Active => Some(StandbyScheme::Active),
                StandbyMode::UpstreamBackup => Some(StandbyScheme::UpstreamBackup),
            },
            is_plain,
        })
    }

    /// The scheme by which a standby replaces a crashed task, if one does.
    pub fn failover_scheme(&self) -> Option<StandbyScheme> {
        self.scheme.filter(|_| self.is_plain)
    }

    /// The scheme by which a second copy of each task's state is kept. A pro-active move needs such
    /// a replica too, which is a passive standby in all but name.
    pub(super) fn replication_scheme(&self) -> Option<StandbyScheme> {
        let needs_replicas = self.is_plain && self.strategy == MigrationStrategy::ProActive;
        self.failover_scheme()
            .or(needs_replicas.then_some(StandbyScheme::Passive))
    }
}

impl Partitioner {
    /// Whether it may send the rows of one key to more than one subtask.
    pub fn spreads(self) -> bool {
        self != Partitioner::Hash
    }
}

fn out_of_range(key: &str, range: &str) -> Error {
    Class::InvalidConfValue.error(format!("`{key}` has to be {range}."))
}
