//! Reads a setting's text by its kind.
//!
//! Weir reads a little more than the real engines do, such as `1.5 s` or `utc`. `real_values.rs`
//! warns of such a value afterwards.

use super::duration::{exact_millis, millis};
use super::info::{Engine, SettingInfo, SettingKind};
use crate::base::error::{Class, Error, Result};
use crate::base::limits;
use crate::base::time::Duration;
use crate::base::units::Bytes;
use crate::base::zone::Zone;

/// A value that has been checked against its setting's kind.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Parsed {
    Flag(bool),
    Count(u32),
    Number(f64),
    Size(SizeLimit),
    Duration(Duration),
    /// A choice, in its usual spelling.
    Choice(&'static str),
    Zone(Zone),
    /// A list, whose items are read from the text when they are needed.
    List,
}

/// A size, or `None` if a negative value has turned the feature off, as with Spark's thresholds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SizeLimit(pub Option<Bytes>);

pub fn value(setting: &SettingInfo, text: &str) -> Result<Parsed> {
    let lower = text.to_lowercase();
    let parsed = match setting.kind {
        SettingKind::Flag => lower.parse().ok().map(Parsed::Flag),
        SettingKind::Count { least, most } => match text.parse::<u64>() {
            Ok(count) if count > most => return Err(bad_value(Class::WeirLimit, setting, text)),
            Ok(count) if count >= least => Some(Parsed::Count(count as u32)),
            _ => None,
        },
        SettingKind::Fraction => java_double(text)
            .filter(|share| (0.0..=1.0).contains(share))
            .map(Parsed::Number),
        SettingKind::Factor => java_double(text)
            .filter(|factor| *factor >= 0.0)
            .map(Parsed::Number),
        SettingKind::Size => size(&lower).map(Parsed::Size),
        SettingKind::Duration { least_ms } => duration(setting, &lower, least_ms)?,
        SettingKind::Cost => cost(setting, &lower)?,
        SettingKind::Choice { known, unsupported } => {
            let is_written = |word: &&str| word.eq_ignore_ascii_case(text);
            if unsupported.iter().any(is_written) {
                return Err(unsupported_value(setting, text));
            }
            known.iter().copied().find(is_written).map(Parsed::Choice)
        }
        SettingKind::Zone => zone(setting, text)?.map(Parsed::Zone),
        SettingKind::Names => Some(Parsed::List),
        SettingKind::ByOperator(each) => by_operator(setting, *each, text).map(|_| Parsed::List),
    };
    parsed.ok_or_else(|| bad_value(Class::InvalidConfValue, setting, text))
}

fn bad_value(class: Class, setting: &SettingInfo, text: &str) -> Error {
    let key = setting.key;
    let expected = setting.kind.expected();
    class.error(format!("`{key}` must be {expected}, not `{text}`."))
}

/// Refuses a value that the real engine accepts.
pub fn unsupported_value(setting: &SettingInfo, text: &str) -> Error {
    Error::unsupported(format!("`{}` = `{text}`", setting.key))
}

/// Reads a list such as `a: 1, b: 2`, whose values are of the kind `each`.
pub fn by_operator<'a>(
    setting: &SettingInfo,
    each: SettingKind,
    text: &'a str,
) -> Option<Vec<(&'a str, Parsed)>> {
    let entry_setting = SettingInfo {
        kind: each,
        ..*setting
    };
    let mut entries = Vec::new();
    for entry in text.split(',').filter(|entry| !entry.trim().is_empty()) {
        let (name, text) = entry.split_once(':')?;
        entries.push((name.trim(), value(&entry_setting, text.trim()).ok()?));
    }
    Some(entries)
}

fn duration(setting: &SettingInfo, text: &str, least_ms: u64) -> Result<Option<Parsed>> {
    let Some(millis) = millis(text).filter(|millis| *millis >= least_ms || *millis == 0) else {
        return Ok(None);
    };
    check_length(setting, millis)?;
    Ok(Some(Parsed::Duration(Duration::millis(millis))))
}

fn cost(setting: &SettingInfo, text: &str) -> Result<Option<Parsed>> {
    let Some(millis) = exact_millis(text) else {
        return Ok(None);
    };
    check_length(setting, millis as u64)?;
    let nanos = (millis * 1e6).round() as u64;
    Ok(Some(Parsed::Duration(Duration::nanos(nanos))))
}

/// Refuses a duration that is longer than a run may last.
fn check_length(setting: &SettingInfo, millis: u64) -> Result<()> {
    limits::TIME_MS.check(millis).map_err(|error| {
        let message = format!("`{}` is too long. {}", setting.key, error.message);
        error.with_message(message)
    })
}

/// Reads a size in lower case. As in Spark, `k`, `kb`, `ki` and `kib` all mean 1,024 bytes.
fn size(text: &str) -> Option<SizeLimit> {
    const PREFIXES: [&str; 6] = ["", "k", "m", "g", "t", "p"];

    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let prefix = unit
        .strip_suffix("ib")
        .or(unit.strip_suffix(['b', 'i']))
        .unwrap_or(unit);
    let power = PREFIXES.iter().position(|known| *known == prefix)?;
    let number: i64 = number.trim().parse().ok()?;
    let bytes = number.checked_mul(1 << (10 * power))?;
    Some(SizeLimit(u64::try_from(bytes).ok().map(Bytes)))
}

/// Reads a number as Java does. It may end in the letter of its type, as in `0.5d`.
pub fn java_double(text: &str) -> Option<f64> {
    // Rust reads `inf`, but Java wants the whole word.
    if text.to_lowercase().ends_with("inf") {
        return None;
    }
    let without_type = || text.strip_suffix(['d', 'f', 'D', 'F'])?.parse().ok();
    text.parse().ok().or_else(without_type)
}

/// Reads a time zone. A misspelt region is an error of its own, which suggests a real one.
fn zone(setting: &SettingInfo, text: &str) -> Result<Option<Zone>> {
    // Spark accepts Java's short ids, such as `PST`, and Flink does not.
    let zone = match setting.engine {
        Engine::Spark => Zone::named(text),
        Engine::Flink | Engine::Processes => Zone::of_id(text),
    };
    match zone {
        Ok(zone) => Ok(Some(zone)),
        Err(unknown_region) if text.contains('/') => Err(unknown_region),
        Err(_) => Ok(lenient_offset(&text.to_lowercase())),
    }
}

/// Reads an offset that Java would not, such as `utc` or `gmt+5:30`.
fn lenient_offset(text: &str) -> Option<Zone> {
    const UTC_NAMES: [&str; 4] = ["etc/utc", "utc", "gmt", "z"];

    if UTC_NAMES.contains(&text) {
        return Some(Zone::UTC);
    }
    let after_name = UTC_NAMES.iter().find_map(|name| text.strip_prefix(name));
    let (sign, clock) = match after_name.unwrap_or(text).split_at_checked(1)? {
        ("+", clock) => (1, clock),
        ("-", clock) => (-1, clock),
        _ => return None,
    };
    let (hours, minutes) = clock.split_once(':').unwrap_or((clock, "0"));
    let hours = hours.parse::<u8>().ok().filter(|hours| *hours <= 18)?;
    let minutes = minutes.parse::<u8>().ok().filter(|minutes| *minutes < 60)?;
    let seconds = i64::from(hours) * 3600 + i64::from(minutes) * 60;
    Some(Zone::Fixed(sign * seconds * 1_000_000))
}
