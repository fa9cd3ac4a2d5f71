//! Dates and timestamps to text and back, by a pattern or as CAST does it.

use std::rc::Rc;

use super::Body::{self, Strict};
use super::call::Arguments;
use super::recent::Recent;
use super::{Function, Typed, fixed, grown_text};
use crate::base::error::{Class, Result};
use crate::base::zone::{At, Zone};
use crate::data::datetime::MICROS_PER_SECOND;
use crate::data::time_pattern::TimePattern;
use crate::data::{Cell, DataType, Dialect, Value};
use crate::expr::{Expr, arithmetic, cast};

macro_rules! read_as {
    ($result:expr, $kernel:expr) => {
        Strict(|_, args| value_and_pattern(args, $result), $kernel)
    };
}

const FORMAT: Body = Strict(time_and_pattern, |call| format(call, call.int(0)));
const FORMAT_SECONDS: Body = Strict(takes!(BigInt, String => String), format_seconds);
const DATE: Body = read_as!(DataType::Date, read);
const INSTANT: Body = read_as!(DataType::Instant(6), read);
const READING: Body = read_as!(DataType::Timestamp(6), read);
const TRY_DATE: Body = read_as!(DataType::Date, try_read);
const TRY_INSTANT: Body = read_as!(DataType::Instant(6), try_read);
const SECONDS: Body = Strict(seconds_of_time, read_seconds);

pub static FUNCTIONS: &[Function] = &[
    Function::spark(
        "date_format",
        2..=2,
        "The time by a pattern, such as `yyyy-MM-dd HH:mm`.",
        FORMAT,
    ),
    Function::spark(
        "from_unixtime",
        1..=2,
        "Seconds since 1970 as text, optionally by a pattern.",
        FORMAT_SECONDS,
    ),
    Function::spark(
        "to_date",
        1..=2,
        "Reads a date, by a pattern or as `CAST` does.",
        DATE,
    )
    .making_nulls(),
    Function::spark(
        "to_timestamp",
        1..=2,
        "Reads an instant, by a pattern or as `CAST` does.",
        INSTANT,
    )
    .making_nulls(),
    Function::spark(
        "to_timestamp_ltz",
        1..=2,
        "The same as `to_timestamp`.",
        INSTANT,
    )
    .making_nulls(),
    Function::spark(
        "to_timestamp_ntz",
        1..=2,
        "The same, with no time zone.",
        READING,
    )
    .making_nulls(),
    Function::spark(
        "to_unix_timestamp",
        1..=2,
        "The same as `unix_timestamp`.",
        SECONDS,
    )
    .making_nulls(),
    Function::spark(
        "try_to_date",
        1..=2,
        "`to_date`, or NULL if the text is none.",
        TRY_DATE,
    )
    .making_nulls(),
    Function::spark(
        "try_to_timestamp",
        1..=2,
        "`to_timestamp`, or NULL if the text is none.",
        TRY_INSTANT,
    )
    .making_nulls(),
    Function::spark(
        "unix_timestamp",
        1..=2,
        "A time as seconds since 1970, optionally read by a pattern.",
        SECONDS,
    )
    .making_nulls(),
];

const DEFAULT_PATTERN: &str = "yyyy-MM-dd HH:mm:ss";

thread_local! {
    static COMPILED: Recent<TimePattern> = const { Recent::new() };
}

fn time_and_pattern(_: Dialect, args: Vec<Expr>) -> Typed {
    fixed(
        args,
        &[DataType::Instant(6), DataType::String],
        DataType::String,
    )
}

/// Only text is read by the pattern. A time, or seconds with no pattern, is cast.
fn value_and_pattern(args: Vec<Expr>, result: DataType) -> Typed {
    let given = args[0].data_type;
    let is_cast = given.is_datetime()
        || (given.is_numeric() && args.len() == 1 && result == DataType::Instant(6));
    fixed(
        args,
        &[
            if is_cast { given } else { DataType::String },
            DataType::String,
        ],
        result,
    )
}

fn seconds_of_time(_: Dialect, args: Vec<Expr>) -> Typed {
    value_and_pattern(args, DataType::BigInt)
}

fn pattern(call: &Arguments<'_>) -> Result<Rc<TimePattern>> {
    let source = call.optional(1).map_or(DEFAULT_PATTERN, Cell::text);
    COMPILED.with(|compiled| compiled.get(source, TimePattern::compile))
}

fn format(call: &Arguments<'_>, instant: i64) -> Result<Value> {
    let offset = call.dialect.zone.offset(At::Instant(instant));
    let local =
        arithmetic::within_calendar(instant.saturating_add(offset), DataType::Timestamp(6))?;
    grown_text(&pattern(call)?.format(local, offset))
}

fn format_seconds(call: &Arguments<'_>) -> Result<Value> {
    format(call, call.int(0).saturating_mul(MICROS_PER_SECOND))
}

/// The reading that the call's text spells by its pattern, and its zone: the offset in the text, or
/// else the run's zone.
fn by_pattern(call: &Arguments<'_>, text: &str) -> Result<(i64, Zone)> {
    let (reading, offset) = pattern(call)?.parse(text)?;
    Ok((reading, offset.map_or(call.dialect.zone, Zone::Fixed)))
}

fn read(call: &Arguments<'_>) -> Result<Value> {
    match (call.arg(0), call.optional(1)) {
        (Cell::Text(text), Some(_)) => {
            let (reading, zone) = by_pattern(call, text)?;
            match call.result {
                DataType::Timestamp(_) => call.time_result(reading),
                _ => {
                    let instant =
                        arithmetic::within_calendar(zone.instant(reading), DataType::Instant(6))?;
                    cast::value(
                        call.dialect,
                        Cell::Int(instant),
                        DataType::Instant(6),
                        call.result,
                    )
                }
            }
        }
        (value, _) => cast::value(call.dialect, value, call.type_of(0), call.result),
    }
}

/// A fault in the pattern is still an error.
fn try_read(call: &Arguments<'_>) -> Result<Value> {
    match read(call) {
        Err(error)
            if matches!(
                error.class,
                Class::CannotParseTimestamp | Class::CastInvalidInput
            ) =>
        {
            Ok(Value::Null)
        }
        outcome => outcome,
    }
}

fn read_seconds(call: &Arguments<'_>) -> Result<Value> {
    let instant = match (call.arg(0), call.type_of(0)) {
        (Cell::Text(text), _) => {
            by_pattern(call, text).map(|(reading, zone)| zone.instant(reading))?
        }
        (instant, DataType::Instant(_)) => instant.int(),
        _ => call.dialect.zone.instant(call.local_time(0)),
    };
    Ok(Value::Int(instant.div_euclid(MICROS_PER_SECOND)))
}
