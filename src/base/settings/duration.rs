//! Durations, as Flink writes them: a whole number with a unit, such as `5 s`, or ISO 8601, such as
//! `PT5S`.
//!
//! Weir also reads a fraction, such as `1.5 s`. Flink rejects that form, so [`is_flink_duration`]
//! tells the two apart.

const NANOS_PER_MILLI: i128 = 1_000_000;
const NANOS_PER_SECOND: i128 = 1_000 * NANOS_PER_MILLI;
const NANOS_PER_MINUTE: i128 = 60 * NANOS_PER_SECOND;
const NANOS_PER_HOUR: i128 = 60 * NANOS_PER_MINUTE;
const NANOS_PER_DAY: i128 = 24 * NANOS_PER_HOUR;

/// Reads a duration in whole milliseconds. What is left over is dropped, as in Flink, but a
/// fraction that only Weir reads is rounded.
pub fn millis(text: &str) -> Option<u64> {
    match flink_nanos(text) {
        Some(nanos) => Some(u64::try_from(nanos / NANOS_PER_MILLI).unwrap_or(u64::MAX)),
        None => exact_millis(text).map(|millis| millis.round() as u64),
    }
}

/// Reads a duration in milliseconds, and keeps their fraction.
pub fn exact_millis(text: &str) -> Option<f64> {
    if let Some(nanos) = flink_nanos(text) {
        return Some(nanos as f64 / NANOS_PER_MILLI as f64);
    }
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let number = number
        .trim()
        .parse::<f64>()
        .ok()
        .filter(|number| *number >= 0.0)?;
    Some(number * (unit_nanos(unit)? as f64 / NANOS_PER_MILLI as f64))
}

/// Whether real Flink reads `text` as a duration.
pub fn is_flink_duration(text: &str) -> bool {
    flink_nanos(text).is_some()
}

/// Reads a duration as Flink's `TimeUtils.parseDuration` does.
fn flink_nanos(text: &str) -> Option<i128> {
    let text = text.trim();
    let digits_end = text.find(|next: char| !next.is_ascii_digit());
    let (digits, unit) = text.split_at(digits_end.unwrap_or(text.len()));
    if digits.is_empty() {
        return iso_nanos(&text.to_ascii_uppercase()).filter(|nanos| *nanos >= 0);
    }
    Some(i128::from(digits.parse::<u64>().ok()?) * unit_nanos(unit)?)
}

fn unit_nanos(unit: &str) -> Option<i128> {
    Some(match unit.trim().to_lowercase().as_str() {
        "ns" | "nano" | "nanos" | "nanosecond" | "nanoseconds" => 1,
        "µs" | "micro" | "micros" | "microsecond" | "microseconds" => 1_000,
        "" | "ms" | "milli" | "millis" | "millisecond" | "milliseconds" => NANOS_PER_MILLI,
        "s" | "sec" | "secs" | "second" | "seconds" => NANOS_PER_SECOND,
        "m" | "min" | "minute" | "minutes" => NANOS_PER_MINUTE,
        "h" | "hour" | "hours" => NANOS_PER_HOUR,
        "d" | "day" | "days" => NANOS_PER_DAY,
        _ => return None,
    })
}

/// Reads `PnDTnHnMn.nS` as Java's `Duration.parse` does. That differs from ISO 8601, and so from
/// `jiff`: each part can have a sign, only seconds can have a fraction, and there are no weeks.
fn iso_nanos(text: &str) -> Option<i128> {
    let (sign, unsigned) = split_sign(text);
    let parts = unsigned
        .strip_prefix('P')
        .filter(|parts| !parts.is_empty() && !parts.ends_with('T'))?;
    let (date, mut time) = parts.split_once('T').unwrap_or((parts, ""));
    let mut nanos = 0;
    if !date.is_empty() {
        nanos += whole_number(date.strip_suffix('D')?)? * NANOS_PER_DAY;
    }
    for (letter, unit) in [('H', NANOS_PER_HOUR), ('M', NANOS_PER_MINUTE)] {
        if let Some((number, rest)) = time.split_once(letter) {
            nanos += whole_number(number)? * unit;
            time = rest;
        }
    }
    if !time.is_empty() {
        nanos += seconds_as_nanos(time.strip_suffix('S')?)?;
    }
    Some(sign * nanos)
}

/// Reads seconds with a fraction of up to nine digits, which has the sign of the whole.
fn seconds_as_nanos(text: &str) -> Option<i128> {
    let (seconds, fraction) = text.split_once(['.', ',']).unwrap_or((text, ""));
    if fraction.len() > 9 || !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let (sign, _) = split_sign(seconds);
    let fraction_nanos = whole_number(&format!("{fraction:0<9}"))?;
    Some(whole_number(seconds)? * NANOS_PER_SECOND + sign * fraction_nanos)
}

fn whole_number(text: &str) -> Option<i128> {
    text.parse::<i64>().ok().map(i128::from)
}

fn split_sign(text: &str) -> (i128, &str) {
    match text.strip_prefix('-') {
        Some(unsigned) => (-1, unsigned),
        None => (1, text.strip_prefix('+').unwrap_or(text)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flinks_forms_give_flinks_lengths() {
        let lengths = [
            ("PT5S", 5_000),
            ("pt1m30s", 90_000),
            ("PT1,5S", 1_500),
            ("P1DT2H", 26 * 3_600_000),
            ("PT1M-5S", 55_000),
            ("5 Seconds", 5_000),
            ("5999 µs", 5),
            ("5000000 nanos", 5),
        ];
        for (text, length) in lengths {
            assert_eq!(millis(text), Some(length), "{text}");
            assert!(is_flink_duration(text), "{text}");
        }
    }

    #[test]
    fn weir_also_reads_fractions() {
        assert_eq!(millis("1.5 s"), Some(1_500));
        assert!(!is_flink_duration("1.5 s"));
        assert_eq!(exact_millis("1250 micros"), Some(1.25));
    }
}
