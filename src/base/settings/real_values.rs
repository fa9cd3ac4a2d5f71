//! Values that Weir accepts and the real engine rejects, such as `1.5 s` or a timeout of 0.
//!
//! A scenario runs with such a value, but gets a warning, so that nobody copies it to a cluster. An
//! export writes the nearest valid value in its place.

use super::duration::is_flink_duration;
use super::info::{Engine, SettingInfo, SettingKind};
use super::parse::{Parsed, SizeLimit};
use super::real::RealType;
use super::registry::*;
use super::store::Settings;
use crate::base::time::Duration;
use crate::base::units::Bytes;
use crate::base::zone::Zone;

/// Weir accepts 0 for these, but the real engine wants at least 1: a byte, a millisecond or a
/// count.
static MUST_BE_POSITIVE: [&SettingInfo; 9] = [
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

impl Settings {
    /// Finds what the real engine needs in place of a setting's value. Returns `None` if it accepts
    /// the value as written, or has no such setting.
    pub fn substitute(&self, setting: &SettingInfo) -> Option<Substitute> {
        if setting.is_weirs_own() {
            return None;
        }
        let text = self.text(setting)?;
        let value = self.parsed(setting)?;
        if setting == CHECKPOINT_INTERVAL.info() && is_zero(value) {
            return Some(Substitute::Unset);
        }
        self.nearest_in_range(setting, text, value)
            .or_else(|| respelt(setting, text, value))
            .map(Substitute::Value)
    }

    /// If a value lies outside the real engine's range, returns the nearest one inside.
    fn nearest_in_range(&self, setting: &SettingInfo, text: &str, value: Parsed) -> Option<String> {
        if setting == CHECKPOINT_TIMEOUT.info() && is_zero(value) {
            return Some(NEARLY_FOR_EVER.into());
        }
        if MUST_BE_POSITIVE.contains(&setting) && is_zero(value) {
            return Some("1".into());
        }
        if setting == BACKOFF_GROWTH.info() && self.get(&BACKOFF_GROWTH) <= 1.0 {
            return Some(LEAST_BACKOFF_GROWTH.into());
        }
        if self.is_backoff_above_longest(setting) {
            let longest_ms = self.get(&BACKOFF_LONGEST).whole_millis();
            return Some(format!("{} ms", longest_ms.max(1)));
        }
        // Every negative size is parsed alike, so only the text tells how negative this one is.
        if setting == GROUP_LIMIT_THRESHOLD.info() && matches!(text.parse::<i64>(), Ok(..-1)) {
            return Some("-1".into());
        }
        None
    }

    /// Whether `setting` is the first backoff of a restart, and is longer than the longest.
    fn is_backoff_above_longest(&self, setting: &SettingInfo) -> bool {
        setting == RESTART_BACKOFF.info() && self.get(&RESTART_BACKOFF) > self.get(&BACKOFF_LONGEST)
    }

    /// Lists a warning for each value that the real engine rejects.
    pub(super) fn rejections(&self) -> impl Iterator<Item = String> {
        REGISTRY
            .iter()
            .filter_map(|setting| self.rejection(setting))
    }

    fn rejection(&self, setting: &SettingInfo) -> Option<String> {
        let remedy = match self.substitute(setting)? {
            Substitute::Value(valid) => format!("writes `{valid}`"),
            Substitute::Unset => "leaves the setting out".into(),
        };
        let mut rejected = format!("`{}` = `{}`", setting.key, self.text(setting)?);
        if self.is_backoff_above_longest(setting) {
            rejected += " beside a lower `max-backoff`";
        }
        let engine = self.engine();
        Some(format!(
            "Real {engine:?} rejects {rejected}. Weir runs with it, and an export {remedy}."
        ))
    }
}

/// A size that is turned off counts as zero too.
fn is_zero(value: Parsed) -> bool {
    matches!(
        value,
        Parsed::Count(0)
            | Parsed::Duration(Duration::ZERO)
            | Parsed::Size(SizeLimit(None | Some(Bytes(0))))
    )
}

/// If the real engine cannot read `text`, writes the same value in a form that it can.
fn respelt(setting: &SettingInfo, text: &str, value: Parsed) -> Option<String> {
    match (setting.kind, value) {
        (SettingKind::Duration { .. }, Parsed::Duration(length)) if !is_flink_duration(text) => {
            Some(format!("{} ms", length.whole_millis()))
        }
        (_, Parsed::Size(SizeLimit(size))) if !is_real_size(setting, text) => match size {
            Some(Bytes(bytes)) => Some(bytes.to_string()),
            None => Some("-1".into()),
        },
        (_, Parsed::Zone(Zone::Fixed(micros))) if is_rejected_offset(setting.engine, text) => {
            Some(gmt_offset(micros))
        }
        _ => None,
    }
}

fn is_real_size(setting: &SettingInfo, text: &str) -> bool {
    // Weir reads this count of rows as a size, so that it can be turned off.
    let real_type = if setting == GROUP_LIMIT_THRESHOLD.info() {
        RealType::Integer
    } else {
        RealType::Size
    };
    real_type.normalized(setting.engine, text).is_some()
}

/// Both engines want an offset in capitals. Flink also wants it to start with `GMT`, and its hour
/// to have two digits before a colon.
fn is_rejected_offset(engine: Engine, text: &str) -> bool {
    let upper = text.to_ascii_uppercase();
    let has_offset_prefix = ["UT", "GMT", "+", "-"]
        .iter()
        .any(|start| upper.starts_with(start));
    if !has_offset_prefix && upper != "Z" {
        return false;
    }
    let has_two_digit_hour = text.find(':').is_none_or(|colon| colon == "GMT+00".len());
    let suits_flink = text == "UTC" || (text.starts_with("GMT") && has_two_digit_hour);
    upper != text || (engine == Engine::Flink && !suits_flink)
}

fn gmt_offset(micros: i64) -> String {
    let minutes = micros.abs() / 60_000_000;
    if minutes == 0 {
        return "UTC".into();
    }
    let sign = if micros < 0 { '-' } else { '+' };
    format!("GMT{sign}{:02}:{:02}", minutes / 60, minutes % 60)
}
