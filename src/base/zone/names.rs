//! Finds a time zone by its name. Java has three ways to do so, which take different names, and the
//! engines use all three.

use std::cell::RefCell;

use jiff::tz::{TimeZone, TimeZoneDatabase};

use super::{MICROS_PER_SECOND, Zone};
use crate::base::error::{Class, Error, Result, did_you_mean};
use crate::base::small_map::SmallMap;

/// Java's `ZoneId.SHORT_IDS`.
const SHORT_IDS: [(&str, &str); 28] = [
    ("ACT", "Australia/Darwin"),
    ("AET", "Australia/Sydney"),
    ("AGT", "America/Argentina/Buenos_Aires"),
    ("ART", "Africa/Cairo"),
    ("AST", "America/Anchorage"),
    ("BET", "America/Sao_Paulo"),
    ("BST", "Asia/Dhaka"),
    ("CAT", "Africa/Harare"),
    ("CNT", "America/St_Johns"),
    ("CST", "America/Chicago"),
    ("CTT", "Asia/Shanghai"),
    ("EAT", "Africa/Addis_Ababa"),
    ("ECT", "Europe/Paris"),
    ("EST", "-05:00"),
    ("HST", "-10:00"),
    ("IET", "America/Indiana/Indianapolis"),
    ("IST", "Asia/Kolkata"),
    ("JST", "Asia/Tokyo"),
    ("MIT", "Pacific/Apia"),
    ("MST", "-07:00"),
    ("NET", "Asia/Yerevan"),
    ("NST", "Pacific/Auckland"),
    ("PLT", "Asia/Karachi"),
    ("PNT", "America/Phoenix"),
    ("PRT", "America/Puerto_Rico"),
    ("PST", "America/Los_Angeles"),
    ("SST", "Pacific/Guadalcanal"),
    ("VST", "Asia/Ho_Chi_Minh"),
];

/// The names in the tz database that Java leaves out of its own copy.
const NOT_IN_JAVA: [&str; 5] = ["EST", "Factory", "HST", "MST", "ROC"];

impl Zone {
    /// As Spark finds a zone: by [`Zone::of_id`], by a short id such as `PST`, or by an offset such
    /// as `+1:30`.
    pub fn named(name: &str) -> Result<Zone> {
        let zone = Zone::of_id(expand_short_id(name))
            .or_else(|_| Zone::of_id(&with_two_digit_fields(name)));
        zone.map_err(|_| unknown(name))
    }

    /// As `ZoneId.of` finds a zone: a region, or an offset that may follow `UTC`, `GMT` or `UT`.
    pub fn of_id(name: &str) -> Result<Zone> {
        fixed_offset(name)
            .or_else(|| region(name))
            .ok_or_else(|| unknown(name))
    }

    /// As the old `TimeZone.getTimeZone` finds a zone. It reads an offset only after `GMT`, and
    /// takes any name that it does not know for UTC.
    pub fn of_legacy_id(name: &str) -> Zone {
        let full_name = expand_short_id(name);
        let zone = match name.strip_prefix("GMT") {
            Some(offset) => legacy_offset(offset),
            None if full_name != name => Zone::of_id(full_name).ok(),
            None => region(name),
        };
        zone.unwrap_or(Zone::UTC)
    }
}

fn unknown(name: &str) -> Error {
    let known: Vec<String> = TimeZoneDatabase::bundled()
        .available()
        .map(|name| name.to_string())
        .collect();
    let offered = known
        .iter()
        .map(String::as_str)
        .filter(|known| !NOT_IN_JAVA.contains(known));
    Class::InvalidTimezone.error(format!(
        "There is no time zone '{name}'.{}",
        did_you_mean(name, offered)
    ))
}

fn expand_short_id(name: &str) -> &str {
    SHORT_IDS
        .iter()
        .find(|(short, _)| *short == name)
        .map_or(name, |(_, full)| full)
}

fn region(name: &str) -> Option<Zone> {
    thread_local! {
        /// Each region is loaded once and never freed, which lets a `Zone` be copied. There are
        /// about 600 of them.
        static LOADED: RefCell<SmallMap<String, Zone>> = RefCell::default();
    }
    if let Some(zone) = LOADED.with_borrow(|loaded| loaded.get(name).copied()) {
        return Some(zone);
    }
    let rules = load(name)?;
    // A region whose clocks never changed, such as Etc/UTC, gets the faster arithmetic of a fixed
    // offset.
    let zone = match rules.following(jiff::Timestamp::MIN).next() {
        None => Zone::Fixed(super::micros(rules.to_offset(jiff::Timestamp::UNIX_EPOCH))),
        Some(_) => Zone::Region(Box::leak(Box::new(rules))),
    };
    LOADED.with_borrow_mut(|loaded| loaded.insert(name.to_owned(), zone));
    Some(zone)
}

fn load(name: &str) -> Option<TimeZone> {
    let rules = TimeZoneDatabase::bundled().get(name).ok()?;
    // Jiff ignores letter case, and Java does not.
    let is_known_to_java = rules.iana_name() == Some(name) && !NOT_IN_JAVA.contains(&name);
    is_known_to_java.then_some(rules)
}

/// Reads `Z`, `+8`, `+08:30`, `+083015` and the like, of up to 18 hours, as `ZoneOffset.of` does.
/// The offset may follow `UTC`, `GMT` or `UT`.
fn fixed_offset(name: &str) -> Option<Zone> {
    if matches!(name, "Z" | "UT" | "UTC" | "GMT") {
        return Some(Zone::UTC);
    }
    let offset = ["UTC", "GMT", "UT"]
        .iter()
        .find_map(|prefix| name.strip_prefix(prefix))
        .unwrap_or(name);
    let (sign, clock) = split_sign(offset)?;
    let [hours, minutes, seconds] = match clock.as_bytes() {
        [_] | [_, _] => [clock, "0", "0"],
        [_, _, b':', _, _] => [&clock[..2], &clock[3..], "0"],
        [_, _, _, _] => [&clock[..2], &clock[2..], "0"],
        [_, _, b':', _, _, b':', _, _] => [&clock[..2], &clock[3..5], &clock[6..]],
        [_, _, _, _, _, _] => [&clock[..2], &clock[2..4], &clock[4..]],
        _ => return None,
    };
    let seconds = below(hours, 19)? * 3600 + below(minutes, 60)? * 60 + below(seconds, 60)?;
    (seconds <= 18 * 3600).then_some(Zone::Fixed(sign * seconds * MICROS_PER_SECOND))
}

/// Reads `+8`, `+8:30`, `+830` or `+0830`, of less than 24 hours.
fn legacy_offset(offset: &str) -> Option<Zone> {
    let (sign, clock) = split_sign(offset)?;
    let (hours, minutes) = match clock.split_once(':') {
        Some((hours, minutes)) if hours.len() <= 2 && minutes.len() == 2 => (hours, minutes),
        Some(_) => return None,
        None if clock.len() <= 2 => (clock, "0"),
        None => clock.split_at(clock.len() - 2),
    };
    let minutes = below(hours, 24)? * 60 + below(minutes, 60)?;
    Some(Zone::Fixed(sign * minutes * 60 * MICROS_PER_SECOND))
}

/// Takes `-05:30` apart into -1 and `05:30`. The rest has only digits and colons, so it can be cut
/// anywhere.
fn split_sign(offset: &str) -> Option<(i64, &str)> {
    let clock = offset.strip_prefix(['+', '-'])?;
    let sign = if offset.starts_with('-') { -1 } else { 1 };
    clock
        .bytes()
        .all(|byte| byte.is_ascii_digit() || byte == b':')
        .then_some((sign, clock))
}

/// Reads a number, unless it is `limit` or more.
fn below(digits: &str, limit: i64) -> Option<i64> {
    digits.parse().ok().filter(|number| *number < limit)
}

/// Turns `+1:5` into `+01:05`. Spark keeps taking such offsets because its versions before 3.0 did.
fn with_two_digit_fields(name: &str) -> String {
    let (prefix, offset) = name.split_at(name.find(['+', '-']).map_or(0, |sign| sign + 1));
    match offset.split_once(':') {
        Some((hours, rest)) if !hours.is_empty() && !rest.is_empty() => {
            format!("{prefix}{hours:0>2}:{rest:0>2}")
        }
        _ => name.to_owned(),
    }
}
