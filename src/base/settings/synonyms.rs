//! Values that real Flink accepts beyond a setting's usual ones. Most are only another name for a
//! usual value. A few ask for something that Weir cannot do, and are refused as unsupported rather
//! than as invalid.

use super::choices::{HighAvailabilityMode, RestartStrategyType, StateBackendType};
use super::info::SettingInfo;
use super::registry::{
    FLINK_TIME_ZONE, HIGH_AVAILABILITY, PARALLELISM, RESTART_STRATEGY, RETAINED_CHECKPOINTS,
    STATE_BACKEND,
};
use super::typed::SettingChoice;

const RESTART_STRATEGIES: [(&str, RestartStrategyType); 3] = [
    ("exponentialdelay", RestartStrategyType::ExponentialDelay),
    ("failurerate", RestartStrategyType::FailureRate),
    ("fixeddelay", RestartStrategyType::FixedDelay),
];

const HIGH_AVAILABILITY_MODES: [(&str, HighAvailabilityMode); 1] =
    [("standalone", HighAvailabilityMode::None)];

/// A state backend can also be named by the class of its factory.
const STATE_BACKENDS: [(&str, StateBackendType); 4] = [
    (
        "org.apache.flink.runtime.state.hashmap.HashMapStateBackendFactory",
        StateBackendType::HashMap,
    ),
    (
        "org.apache.flink.state.rocksdb.EmbeddedRocksDBStateBackendFactory",
        StateBackendType::RocksDb,
    ),
    (
        "org.apache.flink.contrib.streaming.state.EmbeddedRocksDBStateBackendFactory",
        StateBackendType::RocksDb,
    ),
    (
        "org.apache.flink.state.forst.ForStStateBackendFactory",
        StateBackendType::ForSt,
    ),
];

/// Returns the name by which Weir knows a value, which is `text` unless that is a synonym.
pub fn usual_name<'t>(setting: &SettingInfo, text: &'t str) -> &'t str {
    if setting == RESTART_STRATEGY.info() {
        look_up(&RESTART_STRATEGIES, text)
    } else if setting == HIGH_AVAILABILITY.info() {
        look_up(&HIGH_AVAILABILITY_MODES, text)
    } else if setting == STATE_BACKEND.info() {
        look_up(&STATE_BACKENDS, text)
    } else if setting == FLINK_TIME_ZONE.info() && text.eq_ignore_ascii_case("default") {
        // This means the machine's zone, and Weir's machines are in UTC.
        "UTC"
    } else {
        text
    }
}

fn look_up<'t, T: SettingChoice>(synonyms: &[(&str, T)], text: &'t str) -> &'t str {
    let found = synonyms
        .iter()
        .find(|(synonym, _)| synonym.eq_ignore_ascii_case(text));
    found.map_or(text, |(_, choice)| choice.spelling())
}

/// Whether the real engine accepts this value, and Weir cannot follow it.
pub fn is_beyond_weir(setting: &SettingInfo, text: &str) -> bool {
    let number = text.parse::<i32>();
    if setting == PARALLELISM.info() {
        number.is_ok_and(|number| number < 0)
    } else if setting == RETAINED_CHECKPOINTS.info() {
        number.is_ok_and(|number| number <= 0)
    } else if setting == STATE_BACKEND.info() || setting == HIGH_AVAILABILITY.info() {
        // The value names a Java class, which Flink would load.
        text.contains('.')
    } else {
        false
    }
}
