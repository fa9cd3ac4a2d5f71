//! Spark's functions that turn dates and timestamps to text and back.
//!
//! With a pattern such as `yyyy-MM-dd HH:mm`, they go through a [`TimePattern`], which stands for
//! Spark's `TimestampFormatter`. Without one, most of them read text as CAST does.

use std::rc::Rc;

use super::definition::{Function, in_spark};
use super::invocation::Invocation;
use super::pattern_cache::PatternCache;
use super::results::checked_text;
use super::signature::{TypedCall, fixed, takes};
use crate::base::error::{Class, Result};
use crate::base::zone::{At, Zone};
use crate::data::datetime::MICROS_PER_SECOND;
use crate::data::time_pattern::TimePattern;
use crate::data::{Cell, DataType, Value};
use crate::expr::time_arithmetic::within_calendar;
use crate::expr::{Expr, cast};

/// The signature of a function that reads a time, perhaps by a pattern, as this type.
macro_rules! reads_as {
    ($result:expr) => {
        |_, args| value_and_pattern(args, $result)
    };
}

pub static FUNCTIONS: &[Function] = &[
    in_spark("date_format", 2..=2)
        .help("The time by a pattern, such as `yyyy-MM-dd HH:mm`.")
        .strict(takes!(TimestampLtz(6), String => String), date_format),
    in_spark("from_unixtime", 1..=2)
        .help("Seconds since 1970 as text, optionally by a pattern.")
        .strict(takes!(BigInt, String => String), from_unix_time),
    in_spark("to_date", 1..=2)
        .help("Reads a date, by a pattern or as `CAST` does.")
        .strict(reads_as!(DataType::Date), read_time)
        .nullable(),
    in_spark("to_timestamp", 1..=2)
        .help("Reads an instant, by a pattern or as `CAST` does.")
        .strict(reads_as!(INSTANT), read_time)
        .nullable(),
    in_spark("to_timestamp_ltz", 1..=2)
        .help("The same as `to_timestamp`.")
        .strict(reads_as!(INSTANT), read_time)
        .nullable(),
    in_spark("to_timestamp_ntz", 1..=2)
        .help("The same, with no time zone.")
        .strict(reads_as!(DataType::TimestampNtz(6)), read_time)
        .nullable(),
    in_spark("to_unix_timestamp", 1..=2)
        .help("The same as `unix_timestamp`.")
        .strict(reads_as!(DataType::BigInt), unix_timestamp)
        .nullable(),
    in_spark("try_to_date", 1..=2)
        .help("`to_date`, or NULL if the text is none.")
        .strict(reads_as!(DataType::Date), try_read_time)
        .nullable(),
    in_spark("try_to_timestamp", 1..=2)
        .help("`to_timestamp`, or NULL if the text is none.")
        .strict(reads_as!(INSTANT), try_read_time)
        .nullable(),
    in_spark("unix_timestamp", 1..=2)
        .help("A time as seconds since 1970, optionally read by a pattern.")
        .strict(reads_as!(DataType::BigInt), unix_timestamp)
        .nullable(),
];

const INSTANT: DataType = DataType::TimestampLtz(6);
const DEFAULT_PATTERN: &str = "yyyy-MM-dd HH:mm:ss";

thread_local! {
    static PATTERNS: PatternCache<TimePattern> = const { PatternCache::new() };
}

/// The pattern in the call's second argument, or the default one.
fn pattern_of(call: &Invocation<'_>) -> Result<Rc<TimePattern>> {
    let source = call.optional_text(1).unwrap_or(DEFAULT_PATTERN);
    PATTERNS.with(|cache| cache.get(source, TimePattern::compile))
}

/// Only text is read by the pattern. A time, or seconds with no pattern, keeps its type and is
/// cast.
fn value_and_pattern(args: Vec<Expr>, result: DataType) -> Option<TypedCall> {
    let given = args[0].data_type;
    let is_seconds = given.is_numeric() && args.len() == 1 && result == INSTANT;
    let value = if given.is_datetime() || is_seconds {
        given
    } else {
        DataType::String
    };
    fixed(args, &[value, DataType::String], result)
}

fn date_format(call: &Invocation<'_>) -> Result<Value> {
    format_instant(call, call.int(0))
}

fn from_unix_time(call: &Invocation<'_>) -> Result<Value> {
    format_instant(call, call.int(0).saturating_mul(MICROS_PER_SECOND))
}

fn format_instant(call: &Invocation<'_>, instant: i64) -> Result<Value> {
    let offset = call.dialect.zone.offset(At::Instant(instant));
    let reading = within_calendar(instant.saturating_add(offset), DataType::TimestampNtz(6))?;
    checked_text(&pattern_of(call)?.format(reading, offset))
}

/// What a pattern read from some text.
struct ZonedReading {
    reading: i64,
    /// The offset in the text, or else the run's zone.
    zone: Zone,
}

impl ZonedReading {
    fn parse(call: &Invocation<'_>, text: &str) -> Result<ZonedReading> {
        let (reading, offset) = pattern_of(call)?.parse(text)?;
        let zone = offset.map_or(call.dialect.zone, Zone::Fixed);
        Ok(ZonedReading { reading, zone })
    }

    fn instant(&self) -> i64 {
        self.zone.instant(self.reading)
    }
}

fn read_time(call: &Invocation<'_>) -> Result<Value> {
    let (Cell::Text(text), Some(_pattern)) = (call.arg(0), call.optional(1)) else {
        return cast::value(call.dialect, call.arg(0), call.type_of(0), call.result);
    };
    let parsed = ZonedReading::parse(call, text)?;
    // A type without a zone ignores any offset in the text.
    if let DataType::TimestampNtz(_) = call.result {
        return call.time_result(parsed.reading);
    }
    let instant = within_calendar(parsed.instant(), INSTANT)?;
    cast::value(call.dialect, Cell::Int(instant), INSTANT, call.result)
}

/// Bad text makes NULL, but a fault in the pattern is still an error.
fn try_read_time(call: &Invocation<'_>) -> Result<Value> {
    read_time(call).or_else(|error| match error.class {
        Class::CannotParseTimestamp | Class::CastInvalidInput => Ok(Value::Null),
        _ => Err(error),
    })
}

fn unix_timestamp(call: &Invocation<'_>) -> Result<Value> {
    let instant = match (call.arg(0), call.type_of(0)) {
        (Cell::Text(text), _) => ZonedReading::parse(call, text)?.instant(),
        (instant, DataType::TimestampLtz(_)) => instant.int(),
        _ => call.dialect.zone.instant(call.local_time(0)),
    };
    Ok(Value::Int(instant.div_euclid(MICROS_PER_SECOND)))
}
