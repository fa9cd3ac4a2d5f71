//! Where the values that Weir takes differ from those that the real engine takes.
//!
//! The real engine has more than one name for some choices, and takes a few values that Weir cannot
//! follow. Weir in turn reads some values that the real engine rejects, such as `1.5 s`. Those run
//! with a warning, and an export writes the nearest valid value in their place.

use super::real::Type;
use super::registry::*;
use super::{Engine, Parsed, SettingInfo, SettingKind, Settings, duration};
use crate::base::zone::Zone;
use crate::sim::Duration;

/// A setting, another name for one of its values, and the name that Weir knows.
static SYNONYMS: [(&SettingInfo, &str, &str); 9] = [
    (
        RESTART_STRATEGY.info(),
        "exponentialdelay",
        "exponential-delay",
    ),
    (RESTART_STRATEGY.info(), "failurerate", "failure-rate"),
    (RESTART_STRATEGY.info(), "fixeddelay", "fixed-delay"),
    (HIGH_AVAILABILITY.info(), "standalone", "NONE"),
    (
        STATE_BACKEND.info(),
        "org.apache.flink.runtime.state.hashmap.HashMapStateBackendFactory",
        "hashmap",
    ),
    (
        STATE_BACKEND.info(),
        "org.apache.flink.state.rocksdb.EmbeddedRocksDBStateBackendFactory",
        "rocksdb",
    ),
    (
        STATE_BACKEND.info(),
        "org.apache.flink.contrib.streaming.state.EmbeddedRocksDBStateBackendFactory",
        "rocksdb",
    ),
    (
        STATE_BACKEND.info(),
        "org.apache.flink.state.forst.ForStStateBackendFactory",
        "forst",
    ),
    // This means the machine's zone, and Weir's machines are in UTC.
    (FLINK_TIME_ZONE.info(), "default", "UTC"),
];

/// Weir takes 0 for these, and the real engine wants at least 1: a byte, a millisecond or a count.
static POSITIVE: [&SettingInfo; 9] = [
    ADVISORY_SIZE.info(),
    COALESCE_MIN_SIZE.info(),
    BACKOFF_ATTEMPTS.info(),
    BACKOFF_LONGEST.info(),
    BACKOFF_RESET.info(),
    HEARTBEAT_INTERVAL.info(),
    RESTART_BACKOFF.info(),
    RATE_FAILURES.info(),
    RATE_INTERVAL.info(),
];

/// Flink has no way to say that a checkpoint never expires.
const NEARLY_FOR_EVER: &str = "365 d";
/// Flink wants a multiplier above 1.
const LEAST_BACKOFF_GROWTH: &str = "1.000001";

/// What the real engine needs in place of a value that it rejects.
#[derive(Debug, PartialEq)]
pub enum Substitute {
    Value(String),
    Unset,
}

/// The name by which Weir knows a value.
pub fn usual_name<'t>(setting: &SettingInfo, text: &'t str) -> &'t str {
    let mut synonyms = SYNONYMS
        .iter()
        .filter(|(owner, ..)| owner.key == setting.key);
    synonyms
        .find(|(_, synonym, _)| synonym.eq_ignore_ascii_case(text))
        .map_or(text, |(.., usual)| usual)
}

/// Whether the real engine takes a value that Weir cannot follow.
pub fn is_only_real(setting: &SettingInfo, text: &str) -> bool {
    let is = |other: &SettingInfo| setting.key == other.key;
    let number = text.parse::<i32>().ok();
    let names_a_class = text.contains('.');
    (is(&PARALLELISM) && number.is_some_and(|number| number < 0))
        || (is(&RETAINED_CHECKPOINTS) && number.is_some_and(|number| number <= 0))
        || ((is(&STATE_BACKEND) || is(&HIGH_AVAILABILITY)) && names_a_class)
}

impl Settings {
    /// `None` if the real engine takes the setting's value as it is written, or has no such
    /// setting.
    pub fn substitute(&self, setting: &SettingInfo) -> Option<Substitute> {
        if setting.key.starts_with("weir.") {
            return None;
        }
        let text = self.text(setting)?;
        let value = self.parsed(setting)?;
        self.out_of_range(setting, value)
            .or_else(|| respelt(setting, text, value).map(Substitute::Value))
    }

    fn out_of_range(&self, setting: &SettingInfo, value: Parsed) -> Option<Substitute> {
        let is = |other: &SettingInfo| setting.key == other.key;
        let is_zero = match value {
            Parsed::Count(count) => count == 0,
            Parsed::Duration(duration) => duration == Duration::ZERO,
            Parsed::Size(size) => size.0.unwrap_or_default().0 == 0,
            _ => false,
        };
        let nearest = if is_zero && is(&CHECKPOINT_INTERVAL) {
            return Some(Substitute::Unset);
        } else if is_zero && is(&CHECKPOINT_TIMEOUT) {
            NEARLY_FOR_EVER.into()
        } else if is_zero && POSITIVE.into_iter().any(is) {
            "1".into()
        } else if is(&BACKOFF_GROWTH) && self.get(&BACKOFF_GROWTH) <= 1.0 {
            LEAST_BACKOFF_GROWTH.into()
        } else if is(&RESTART_BACKOFF) && self.first_backoff_is_above_longest() {
            format!("{} ms", self.get(&BACKOFF_LONGEST).whole_millis().max(1))
        } else if is(&GROUP_LIMIT_THRESHOLD)
            && self
                .text(setting)?
                .parse::<i64>()
                .is_ok_and(|limit| limit < -1)
        {
            "-1".into()
        } else {
            return None;
        };
        Some(Substitute::Value(nearest))
    }

    fn first_backoff_is_above_longest(&self) -> bool {
        self.get(&RESTART_BACKOFF) > self.get(&BACKOFF_LONGEST)
    }

    /// A warning for each value that the real engine rejects.
    pub(super) fn rejections(&self) -> impl Iterator<Item = String> {
        REGISTRY.iter().filter_map(|setting| {
            let remedy = match self.substitute(setting)? {
                Substitute::Value(valid) => format!("writes `{valid}`"),
                Substitute::Unset => "leaves the setting out".into(),
            };
            let text = self.text(setting)?;
            let is_above_longest =
                setting.key == RESTART_BACKOFF.key && self.first_backoff_is_above_longest();
            let context = if is_above_longest {
                " beside a lower `max-backoff`"
            } else {
                ""
            };
            let rejection = format!(
                "Real {:?} rejects `{}` = `{text}`{context}.",
                self.engine(),
                setting.key
            );
            Some(format!(
                "{rejection} Weir runs with it, and an export {remedy}."
            ))
        })
    }
}

/// The same value as the real engine writes it, if the real engine cannot read `text`.
fn respelt(setting: &SettingInfo, text: &str, value: Parsed) -> Option<String> {
    let is_not = |real_type: Type| real_type.normalized(setting.engine, text).is_none();
    match (setting.kind, value) {
        (SettingKind::Duration { .. }, Parsed::Duration(length)) if !duration::is_flinks(text) => {
            Some(format!("{} ms", length.whole_millis()))
        }
        (_, Parsed::Size(size)) => {
            // Weir reads this count of rows as a size, so that it can be turned off.
            let real_type = if setting.key == GROUP_LIMIT_THRESHOLD.key {
                Type::Integer
            } else {
                Type::Size
            };
            is_not(real_type).then(|| size.0.map_or("-1".into(), |bytes| bytes.0.to_string()))
        }
        (_, Parsed::Zone(Zone::Fixed(micros))) if is_rejected_offset(setting.engine, text) => {
            Some(gmt_offset(micros))
        }
        _ => None,
    }
}

/// Spark wants capitals. Flink also wants an offset to start with `GMT`, and its hour to have two
/// digits before a colon.
fn is_rejected_offset(engine: Engine, text: &str) -> bool {
    let upper = text.to_ascii_uppercase();
    let is_offset = upper == "Z"
        || ["UT", "GMT", "+", "-"]
            .iter()
            .any(|start| upper.starts_with(start));
    let is_flinks = text == "UTC"
        || (text.starts_with("GMT") && text.find(':').is_none_or(|at| at == "GMT+00".len()));
    is_offset && (upper != text || (engine == Engine::Flink && !is_flinks))
}

fn gmt_offset(micros: i64) -> String {
    let minutes = micros.abs() / 60_000_000;
    let sign = if micros < 0 { '-' } else { '+' };
    if minutes == 0 {
        "UTC".into()
    } else {
        format!("GMT{sign}{:02}:{:02}", minutes / 60, minutes % 60)
    }
}
