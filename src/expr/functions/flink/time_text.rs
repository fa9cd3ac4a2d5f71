//! Flink's conversions between times, text and counts since 1970.
//!
//! Java has two classes for date patterns, which read the same pattern differently: the old,
//! lenient `SimpleDateFormat`, and the newer `DateTimeFormatter`. Flink's `DateTimeUtils` uses one
//! or the other from function to function, and so does this file.

use std::rc::Rc;

use crate::base::error::{Class, Result};
use crate::base::zone::{At, Zone};
use crate::data::datetime::{self, MICROS_PER_DAY, MICROS_PER_SECOND};
use crate::data::time_pattern::{JavaClass, JavaPattern};
use crate::data::{Cell, DataType, Dialect, Value};
use crate::expr::functions::constants::constant;
use crate::expr::functions::definition::{Function, in_flink};
use crate::expr::functions::invocation::Invocation;
use crate::expr::functions::pattern_cache::PatternCache;
use crate::expr::functions::results::checked_text;
use crate::expr::functions::signature::{TypedCall, fixed, takes};
use crate::expr::time_arithmetic::within_calendar;
use crate::expr::{Expr, cast};

pub static FUNCTIONS: &[Function] = &[
    in_flink("convert_tz", 3..=3)
        .help("A time as text, moved from one zone to another.")
        .strict(takes!(String => String), convert_zone)
        .nullable(),
    in_flink("date_format", 2..=2)
        .help("A timestamp, or one as text, by a pattern of Java's.")
        .strict(time_and_pattern, date_format)
        .nullable(),
    in_flink("from_unixtime", 1..=2)
        .help("Seconds since 1970 as text, optionally by a pattern.")
        .strict(takes!(BigInt, String => String), from_unix_time),
    in_flink("to_date", 1..=2)
        .help("Reads a date, optionally by a pattern, or gives NULL.")
        .strict(takes!(String => Date), to_date)
        .nullable(),
    in_flink("to_timestamp", 1..=2)
        .help("Reads a timestamp, optionally by a pattern, or gives NULL.")
        .strict(takes!(String => TimestampNtz(3)), to_timestamp)
        .nullable(),
    in_flink("to_timestamp_ltz", 1..=3)
        .help(
            "The instant of a count since 1970 with a precision, by default 3; or of text with a \
             pattern and a zone.",
        )
        .strict(count_or_text, to_timestamp_ltz)
        .nullable(),
    in_flink("unix_timestamp", 1..=2)
        .help("Reads text, optionally by a pattern, as seconds since 1970.")
        .strict(takes!(String => BigInt), unix_timestamp),
];

const DEFAULT_PATTERN: &str = "yyyy-MM-dd HH:mm:ss";

/// The precision of a time, in digits after the second, that counts milliseconds or nanoseconds.
const MILLI_DIGITS: u8 = 3;
const NANO_DIGITS: u8 = 9;

thread_local! {
    static FORMATTERS: PatternCache<JavaPattern> = const { PatternCache::new() };
    static SIMPLE_FORMATS: PatternCache<JavaPattern> = const { PatternCache::new() };
}

fn date_time_formatter(source: &str) -> Result<Rc<JavaPattern>> {
    let compile = |source: &str| JavaPattern::compile(source, JavaClass::DateTimeFormatter);
    FORMATTERS.with(|cache| cache.get(source, compile))
}

fn simple_date_format(source: &str) -> Result<Rc<JavaPattern>> {
    let compile = |source: &str| JavaPattern::compile(source, JavaClass::SimpleDateFormat);
    SIMPLE_FORMATS.with(|cache| cache.get(source, compile))
}

/// The pattern in the call's second argument, or the default one.
fn pattern_of<'a>(call: &Invocation<'a>) -> &'a str {
    call.optional_text(1).unwrap_or(DEFAULT_PATTERN)
}

fn time_and_pattern(_: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    let time = args[0].data_type;
    if !time.is_timestamp() && time != DataType::String {
        return None;
    }
    fixed(args, &[time, DataType::String], DataType::String)
}

fn date_format(call: &Invocation<'_>) -> Result<Value> {
    let pattern = call.text(1);
    let Cell::Text(text) = call.arg(0) else {
        let formatter = date_time_formatter(pattern)?;
        return checked_text(&formatter.format(call.local_time(0), None)?);
    };
    let Some((reading, _)) = simple_date_format(DEFAULT_PATTERN)?.parse(text)? else {
        return Ok(Value::Null);
    };
    // Flink reads and writes text in UTC here, whatever the run's zone is.
    write_instant(pattern, reading, Zone::UTC)
}

fn from_unix_time(call: &Invocation<'_>) -> Result<Value> {
    let instant = call.int(0).saturating_mul(MICROS_PER_SECOND);
    write_instant(pattern_of(call), instant, call.dialect.zone)
}

/// `convert_tz(text, from, to)`.
fn convert_zone(call: &Invocation<'_>) -> Result<Value> {
    let Some((reading, _)) = simple_date_format(DEFAULT_PATTERN)?.parse(call.text(0))? else {
        return Ok(Value::Null);
    };
    let from = Zone::of_legacy_id(call.text(1));
    let to = Zone::of_legacy_id(call.text(2));
    let instant = reading - from.legacy_offset(At::Reading(reading));
    write_instant(DEFAULT_PATTERN, instant, to)
}

/// Writes an instant as `SimpleDateFormat` does.
fn write_instant(pattern: &str, instant: i64, zone: Zone) -> Result<Value> {
    let format = simple_date_format(pattern)?;
    let offset = zone.legacy_offset(At::Instant(instant));
    let reading = within_calendar(instant.saturating_add(offset), DataType::TimestampNtz(6))?;
    checked_text(&format.format(reading, Some(offset))?)
}

fn unix_timestamp(call: &Invocation<'_>) -> Result<Value> {
    let Some((reading, offset)) = simple_date_format(pattern_of(call))?.parse(call.text(0))? else {
        // The least BIGINT is Flink's answer to text that is no time.
        return Ok(Value::Int(i64::MIN));
    };
    let offset = offset.unwrap_or_else(|| call.dialect.zone.legacy_offset(At::Reading(reading)));
    Ok(Value::Int((reading - offset).div_euclid(MICROS_PER_SECOND)))
}

/// With an offset in the text, the date is the one in UTC.
fn to_date(call: &Invocation<'_>) -> Result<Value> {
    let Some(pattern) = call.optional_text(1) else {
        let date = cast::value(call.dialect, call.arg(0), DataType::String, call.result);
        return Ok(date.unwrap_or(Value::Null));
    };
    let Some((reading, offset)) = simple_date_format(pattern)?.parse(call.text(0))? else {
        return Ok(Value::Null);
    };
    let instant = reading - offset.unwrap_or(0);
    Ok(Value::Int(instant.div_euclid(MICROS_PER_DAY)))
}

fn to_timestamp(call: &Invocation<'_>) -> Result<Value> {
    match parse_reading(call)? {
        Some(reading) => call.time_result(reading),
        None => Ok(Value::Null),
    }
}

/// The reading of the clock that the call's text spells. An offset in the text is ignored.
fn parse_reading(call: &Invocation<'_>) -> Result<Option<i64>> {
    let text = call.text(0);
    if let Some((reading, _)) = date_time_formatter(pattern_of(call))?.parse(text)? {
        return Ok(Some(reading));
    }
    // Text that does not follow the pattern is still read if it has the usual form.
    Ok(match call.optional(1) {
        Some(_) => parse_carrying_days(text.trim()),
        None => datetime::parse_sql_timestamp(text.trim()),
    })
}

/// Reads the usual form of a timestamp. A cast takes the 30th of February for that month's last
/// day, but this carries the extra days over into March.
fn parse_carrying_days(text: &str) -> Option<i64> {
    let written_day: i64 = text.split(['-', ' ']).nth(2)?.parse().ok()?;
    let clamped = datetime::parse_sql_timestamp(text)?;
    let date = datetime::parse_sql_timestamp(text.split(' ').next()?)?;
    let last_day = i64::from(datetime::civil(date).days_in_month());
    let extra_days = (written_day - last_day).max(0);
    Some(clamped + extra_days * MICROS_PER_DAY)
}

/// The signature of TO_TIMESTAMP_LTZ. The result has three digits after the second, or more if a
/// constant precision or pattern asks for them.
fn count_or_text(dialect: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    let digits = match args.get(1).and_then(|second| constant(dialect, second)) {
        Some(Value::Int(precision)) => u8::try_from(precision)
            .ok()
            .filter(|digits| *digits <= NANO_DIGITS)?,
        Some(Value::Text(pattern)) => {
            date_time_formatter(&pattern).map_or(0, |pattern| pattern.fraction_digits())
        }
        _ => 0,
    };
    let result = DataType::TimestampLtz(digits.max(MILLI_DIGITS));
    match args[0].data_type {
        DataType::String => fixed(args, &[DataType::String], result),
        // Only text takes a zone.
        _ if args.len() == 3 => None,
        count if count.is_floating() => fixed(args, &[DataType::Double, DataType::Int], result),
        count if count.is_numeric() => fixed(args, &[count, DataType::Int], result),
        _ => None,
    }
}

fn to_timestamp_ltz(call: &Invocation<'_>) -> Result<Value> {
    let instant = match call.type_of(0) {
        DataType::String => instant_of_text(call)?,
        _ => instant_of_count(call)?,
    };
    Ok(match (instant, call.result) {
        (Some(instant), DataType::TimestampLtz(digits)) if datetime::micros_in_range(instant) => {
            Value::Int(datetime::truncate(instant, digits))
        }
        _ => Value::Null,
    })
}

/// Whether the result's type shows digits that Weir, which keeps microseconds, would have lost.
fn shows_nanoseconds(call: &Invocation<'_>) -> bool {
    matches!(call.result, DataType::TimestampLtz(7..))
}

/// Without a zone the text is in UTC, whatever the run's zone is.
fn instant_of_text(call: &Invocation<'_>) -> Result<Option<i64>> {
    let Some(pattern) = call.optional_text(1) else {
        let reading = cast::value(
            call.dialect,
            call.arg(0),
            DataType::String,
            DataType::TimestampNtz(6),
        )?;
        return Ok(Some(reading.cell().int()));
    };
    let Some(reading) = parse_reading(call)? else {
        return Ok(None);
    };
    if shows_nanoseconds(call) && date_time_formatter(pattern)?.reads_nanoseconds(call.text(0)) {
        return Err(datetime::nanoseconds_refusal());
    }
    let zone = Zone::of_id(call.optional_text(2).unwrap_or("UTC"));
    Ok(zone.ok().map(|zone| zone.instant(reading)))
}

/// The count is of seconds with a precision of 0, of milliseconds with one of 3, and so on. A
/// decimal count loses its fraction, and a double keeps it.
fn instant_of_count(call: &Invocation<'_>) -> Result<Option<i64>> {
    let precision = call.optional_int(1).unwrap_or(MILLI_DIGITS.into());
    if !(0..=NANO_DIGITS.into()).contains(&precision) {
        let message = "The precision of TO_TIMESTAMP_LTZ is from 0 to 9.";
        return Err(Class::InvalidParameterValue.error(message));
    }
    // A stream's event time often comes this way, so whole milliseconds skip the 128-bit sums.
    if let Cell::Int(millis) = call.arg(0)
        && precision == i64::from(MILLI_DIGITS)
    {
        return Ok(millis.checked_mul(1000));
    }

    let unit_nanos = 10_i128.pow(u32::from(NANO_DIGITS) - precision as u32);
    let nanos = match call.type_of(0).as_decimal() {
        Some(exact) => {
            let count = call.arg(0).unscaled() / 10_i128.pow(exact.scale.into());
            count.checked_mul(unit_nanos)
        }
        None => Some((call.float(0) * unit_nanos as f64).round() as i128),
    };
    let Some(nanos) = nanos else {
        return Ok(None);
    };
    if nanos % 1000 != 0 && shows_nanoseconds(call) {
        return Err(datetime::nanoseconds_refusal());
    }
    Ok(i64::try_from(nanos.div_euclid(1000)).ok())
}
