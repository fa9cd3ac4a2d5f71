//! Reads a setting's text by its kind.

use super::duration::{exact_millis, millis};
use super::real_values::is_only_real;
use super::{Engine, SettingInfo, SettingKind, SizeLimit};
use crate::base::error::{Class, Error, Result, comma_list};
use crate::base::limits;
use crate::base::units::Bytes;
use crate::base::zone::Zone;
use crate::sim::Duration;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Parsed {
    Flag(bool),
    Count(u32),
    Number(f64),
    Size(SizeLimit),
    Duration(Duration),
    Choice(&'static str),
    Zone(Zone),
    Names,
}

impl SettingKind {
    /// What to write, for a message or the reference page.
    pub fn expected(self) -> String {
        match self {
            SettingKind::Flag => "true or false".into(),
            SettingKind::Count { least, most } => format!("a whole number from {least} to {most}"),
            SettingKind::Fraction => "a number from 0 to 1".into(),
            SettingKind::Factor => "a number from 0 up".into(),
            SettingKind::Size => "a size such as 64k or 10MB".into(),
            SettingKind::Duration { least_ms: 0 } => {
                "a duration such as 500 ms, 2 s or PT2S".into()
            }
            SettingKind::Duration { least_ms } => {
                format!("a duration such as 500 ms, 2 s or PT2S, at least {least_ms} ms")
            }
            SettingKind::Choice { known, .. } => format!("one of {}", comma_list(known)),
            SettingKind::Names => "names with commas between them".into(),
            SettingKind::Cost => "a duration such as 0.5 ms or 2 s".into(),
            SettingKind::ByOperator(each) => {
                format!(
                    "a list like `name: value, name: value`, each value {}",
                    each.expected()
                )
            }
            SettingKind::Zone => {
                "UTC, a region such as Europe/Paris, or an offset such as GMT+09:00".into()
            }
        }
    }
}

pub fn value(setting: &SettingInfo, text: &str) -> Result<Parsed> {
    let lower = text.to_lowercase();
    let problem = || {
        format!(
            "`{}` must be {}, not `{text}`.",
            setting.key,
            setting.kind.expected()
        )
    };
    let unsupported = || Error::unsupported(format!("`{}` = `{text}`", setting.key));
    let within_a_year = |millis: u64| {
        let naming = |error: Error| {
            let message = format!("`{}` is too long. {}", setting.key, error.message);
            error.with_message(message)
        };
        limits::TIME_MS.check(millis).map_err(naming)
    };
    if is_only_real(setting, text) {
        return Err(unsupported());
    }
    let parsed = match setting.kind {
        SettingKind::Flag => lower.parse().ok().map(Parsed::Flag),
        SettingKind::Count { least, most } => match text.parse::<u64>() {
            Ok(count) if count > most => return Err(Class::WeirLimit.error(problem())),
            count => count
                .ok()
                .filter(|count| *count >= least)
                .map(|count| Parsed::Count(count as u32)),
        },
        SettingKind::Fraction => java_double(text)
            .filter(|share| (0.0..=1.0).contains(share))
            .map(Parsed::Number),
        SettingKind::Factor => java_double(text)
            .filter(|factor| *factor >= 0.0)
            .map(Parsed::Number),
        SettingKind::Size => size(&lower).map(SizeLimit).map(Parsed::Size),
        SettingKind::Duration { least_ms } => {
            let millis = millis(&lower).filter(|millis| *millis >= least_ms || *millis == 0);
            within_a_year(millis.unwrap_or(0))?;
            millis.map(|millis| Parsed::Duration(Duration::millis(millis)))
        }
        SettingKind::Choice {
            known,
            unsupported: later,
        } => {
            if later.iter().any(|choice| choice.eq_ignore_ascii_case(text)) {
                return Err(unsupported());
            }
            known
                .iter()
                .find(|choice| choice.eq_ignore_ascii_case(text))
                .map(|choice| Parsed::Choice(choice))
        }
        SettingKind::Names => Some(Parsed::Names),
        SettingKind::Cost => {
            let millis = exact_millis(&lower);
            within_a_year(millis.unwrap_or(0.0) as u64)?;
            millis.map(|millis| Parsed::Duration(Duration::nanos((millis * 1e6).round() as u64)))
        }
        SettingKind::ByOperator(each) => by_operator(setting, *each, text).map(|_| Parsed::Names),
        SettingKind::Zone => zone(setting, text)?.map(Parsed::Zone),
    };
    parsed.ok_or_else(|| Class::InvalidConfValue.error(problem()))
}

pub fn by_operator<'a>(
    setting: &SettingInfo,
    kind: SettingKind,
    text: &'a str,
) -> Option<Vec<(&'a str, Parsed)>> {
    let entry = |entry: &'a str| {
        let (name, text) = entry.split_once(':')?;
        Some((
            name.trim(),
            value(&SettingInfo { kind, ..*setting }, text.trim()).ok()?,
        ))
    };
    text.split(',')
        .filter(|entry| !entry.trim().is_empty())
        .map(entry)
        .collect()
}

fn number_and_unit(text: &str) -> (&str, &str) {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    (number.trim(), unit)
}

fn size(text: &str) -> Option<Option<Bytes>> {
    let (number, unit) = number_and_unit(text);
    let prefix = unit
        .strip_suffix("ib")
        .or(unit.strip_suffix(['b', 'i']))
        .unwrap_or(unit);
    let power = ["", "k", "m", "g", "t", "p"]
        .iter()
        .position(|known| *known == prefix)?;
    let bytes = number.parse::<i64>().ok()?.checked_mul(1 << (10 * power))?;
    Some(u64::try_from(bytes).ok().map(Bytes))
}

/// A number as Java reads it, which may end in the letter of its type, as in `0.5d`.
pub fn java_double(text: &str) -> Option<f64> {
    let number = text
        .parse()
        .ok()
        .or_else(|| text.strip_suffix(['d', 'f', 'D', 'F'])?.parse().ok());
    // Rust also reads `inf`, where Java wants the whole word.
    number.filter(|_| !text.to_lowercase().ends_with("inf"))
}

/// Spark takes Java's short ids, such as `PST`, and Flink does not.
fn zone(setting: &SettingInfo, text: &str) -> Result<Option<Zone>> {
    let zone = if setting.engine == Engine::Spark {
        Zone::named(text)
    } else {
        Zone::of_id(text)
    };
    match zone {
        Ok(zone) => Ok(Some(zone)),
        Err(unknown_region) if text.contains('/') => Err(unknown_region),
        Err(_) => Ok(zone_offset(&text.to_lowercase())
            .map(|seconds| Zone::Fixed(i64::from(seconds) * 1_000_000))),
    }
}

fn zone_offset(text: &str) -> Option<i32> {
    let offset = ["etc/utc", "utc", "gmt", "z"]
        .iter()
        .find_map(|name| text.strip_prefix(name))
        .unwrap_or(text);
    let (sign, clock) = match offset.split_at_checked(1) {
        None if offset.is_empty() && !text.is_empty() => return Some(0),
        Some(("+", clock)) => (1, clock),
        Some(("-", clock)) => (-1, clock),
        _ => return None,
    };
    let (hours, minutes) = clock.split_once(':').unwrap_or((clock, "0"));
    let (hours, minutes) = (hours.parse::<u8>().ok()?, minutes.parse::<u8>().ok()?);
    (hours <= 18 && minutes < 60)
        .then(|| sign * (i32::from(hours) * 3600 + i32::from(minutes) * 60))
}
