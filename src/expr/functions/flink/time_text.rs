//! Flink's conversions between times, text and counts since 1970.

use std::rc::Rc;

use crate::base::error::{Class, Result};
use crate::base::zone::{At, Zone};
use crate::data::datetime::{self, MICROS_PER_DAY, MICROS_PER_SECOND};
use crate::data::time_pattern::{JavaClass, JavaPattern};
use crate::data::{Cell, DataType, Dialect, Value};
use crate::expr::functions::Body::{self, Strict};
use crate::expr::functions::call::Arguments;
use crate::expr::functions::recent::Recent;
use crate::expr::functions::{Function, Typed, constant, fixed, grown_text};
use crate::expr::{Expr, arithmetic, cast};

const CONVERT: Body = Strict(takes!(String => String), convert_zone);
const FORMAT: Body = Strict(time_and_pattern, format);
const FORMAT_SECONDS: Body = Strict(takes!(BigInt, String => String), format_seconds);
const DATE: Body = Strict(takes!(String => Date), read_date);
const READING: Body = Strict(takes!(String => Timestamp(3)), read_timestamp);
const INSTANT: Body = Strict(count_or_text, to_instant);
const SECONDS: Body = Strict(takes!(String => BigInt), read_seconds);

pub static FUNCTIONS: &[Function] = &[
    Function::flink(
        "convert_tz",
        3..=3,
        "A time as text, moved from one zone to another.",
        CONVERT,
    )
    .making_nulls(),
    Function::flink(
        "date_format",
        2..=2,
        "A timestamp, or one as text, by a pattern of Java's.",
        FORMAT,
    )
    .making_nulls(),
    Function::flink(
        "from_unixtime",
        1..=2,
        "Seconds since 1970 as text, optionally by a pattern.",
        FORMAT_SECONDS,
    ),
    Function::flink(
        "to_date",
        1..=2,
        "Reads a date, optionally by a pattern, or gives NULL.",
        DATE,
    )
    .making_nulls(),
    Function::flink(
        "to_timestamp",
        1..=2,
        "Reads a timestamp, optionally by a pattern, or gives NULL.",
        READING,
    )
    .making_nulls(),
    Function::flink(
        "to_timestamp_ltz",
        1..=3,
        "The instant of a count since 1970 with a precision, by default 3; or of text with a \
         pattern and a zone.",
        INSTANT,
    )
    .making_nulls(),
    Function::flink(
        "unix_timestamp",
        1..=2,
        "Reads text, optionally by a pattern, as seconds since 1970.",
        SECONDS,
    ),
];

const DEFAULT_PATTERN: &str = "yyyy-MM-dd HH:mm:ss";

thread_local! {
    static FORMATTERS: Recent<JavaPattern> = const { Recent::new() };
    static SIMPLE: Recent<JavaPattern> = const { Recent::new() };
}

fn formatter(source: &str) -> Result<Rc<JavaPattern>> {
    FORMATTERS.with(|kept| {
        kept.get(source, |source| {
            JavaPattern::compile(source, JavaClass::Formatter)
        })
    })
}

fn simple(source: &str) -> Result<Rc<JavaPattern>> {
    SIMPLE.with(|kept| {
        kept.get(source, |source| {
            JavaPattern::compile(source, JavaClass::Simple)
        })
    })
}

fn given_pattern<'a>(call: &Arguments<'a>) -> &'a str {
    call.optional(1).map_or(DEFAULT_PATTERN, Cell::text)
}

fn time_and_pattern(_: Dialect, args: Vec<Expr>) -> Typed {
    let time = args[0].data_type;
    fixed(args, &[time, DataType::String], DataType::String)
        .filter(|_| time.is_timestamp() || time == DataType::String)
}

fn format(call: &Arguments<'_>) -> Result<Value> {
    let Cell::Text(text) = call.arg(0) else {
        return grown_text(&formatter(call.text(1))?.format(call.local_time(0), None)?);
    };
    let Some((local, _)) = simple(DEFAULT_PATTERN)?.parse(text)? else {
        return Ok(Value::Null);
    };
    // Flink reads and writes text in UTC here, whatever the run's zone is.
    write_instant(&*simple(call.text(1))?, local, Zone::UTC)
}

fn format_seconds(call: &Arguments<'_>) -> Result<Value> {
    write_instant(
        &*simple(given_pattern(call))?,
        call.int(0).saturating_mul(MICROS_PER_SECOND),
        call.dialect.zone,
    )
}

/// Writes an instant as Java's `SimpleDateFormat` does.
fn write_instant(pattern: &JavaPattern, instant: i64, zone: Zone) -> Result<Value> {
    let offset = zone.legacy_offset(At::Instant(instant));
    let local =
        arithmetic::within_calendar(instant.saturating_add(offset), DataType::Timestamp(6))?;
    grown_text(&pattern.format(local, Some(offset))?)
}

/// The smallest BIGINT is Flink's answer to text that is no time.
fn read_seconds(call: &Arguments<'_>) -> Result<Value> {
    let seconds = |(local, offset): (i64, Option<i64>)| {
        let offset = offset.unwrap_or_else(|| call.dialect.zone.legacy_offset(At::Reading(local)));
        (local - offset).div_euclid(MICROS_PER_SECOND)
    };
    Ok(Value::Int(
        simple(given_pattern(call))?
            .parse(call.text(0))?
            .map_or(i64::MIN, seconds),
    ))
}

fn as_cast(call: &Arguments<'_>, to: DataType) -> Result<Value> {
    cast::value(call.dialect, call.arg(0), DataType::String, to)
}

fn read_date(call: &Arguments<'_>) -> Result<Value> {
    let Some(pattern) = call.optional(1) else {
        return as_cast(call, call.result).or(Ok(Value::Null));
    };
    let days = |(local, offset): (i64, Option<i64>)| {
        (local - offset.unwrap_or(0)).div_euclid(MICROS_PER_DAY)
    };
    Ok(simple(pattern.text())?
        .parse(call.text(0))?
        .map(days)
        .map_or(Value::Null, Value::Int))
}

/// Text that does not follow the pattern is still read if it has the usual form. An offset in it is
/// ignored.
fn reading(call: &Arguments<'_>) -> Result<Option<i64>> {
    let by_pattern = formatter(given_pattern(call))?
        .parse(call.text(0))?
        .map(|(local, _)| local);
    let usual = if call.optional(1).is_some() {
        carried
    } else {
        datetime::parse_sql_timestamp
    };
    Ok(by_pattern.or_else(|| usual(call.text(0).trim())))
}

/// Unlike a cast, this takes the 30th of February for a day in March.
fn carried(text: &str) -> Option<i64> {
    let day: i64 = text.split(['-', ' ']).nth(2)?.parse().ok()?;
    let nearest = datetime::parse_sql_timestamp(text)?;
    let last =
        datetime::civil(datetime::parse_sql_timestamp(text.split(' ').next()?)?).days_in_month();
    Some(nearest + (day - i64::from(last)).max(0) * MICROS_PER_DAY)
}

fn read_timestamp(call: &Arguments<'_>) -> Result<Value> {
    reading(call)?.map_or(Ok(Value::Null), |local| call.time_result(local))
}

/// The result has three digits after the second, or more if a constant precision or pattern asks
/// for them.
fn count_or_text(dialect: Dialect, args: Vec<Expr>) -> Typed {
    let digits = match args.get(1).and_then(|second| constant(dialect, second)) {
        Some(Value::Int(precision)) => {
            u8::try_from(precision).ok().filter(|digits| *digits <= 9)?
        }
        Some(Value::Text(pattern)) => {
            formatter(&pattern).map_or(0, |pattern| pattern.fraction_digits())
        }
        _ => 0,
    };
    let result = DataType::Instant(digits.max(3));
    match args[0].data_type {
        DataType::String => fixed(args, &[DataType::String], result),
        _ if args.len() == 3 => None,
        count if count.is_floating() => fixed(args, &[DataType::Double, DataType::Int], result),
        count => fixed(args, &[count, DataType::Int], result).filter(|_| count.is_numeric()),
    }
}

fn to_instant(call: &Arguments<'_>) -> Result<Value> {
    let micros = if call.type_of(0) == DataType::String {
        instant_of_text(call)?
    } else {
        instant_of_count(call)?
    };
    let DataType::Instant(digits) = call.result else {
        return Ok(Value::Null);
    };
    let micros = micros.filter(|micros| datetime::micros_in_range(*micros));
    Ok(micros.map_or(Value::Null, |micros| {
        Value::Int(datetime::truncate(micros, digits))
    }))
}

/// Without a zone the text is in UTC, whatever the run's zone is.
fn instant_of_text(call: &Arguments<'_>) -> Result<Option<i64>> {
    if call.optional(1).is_none() {
        return Ok(Some(as_cast(call, DataType::Timestamp(6))?.cell().int()));
    }
    let Some(local) = reading(call)? else {
        return Ok(None);
    };
    let has_nanoseconds = formatter(given_pattern(call))?.reads_nanoseconds(call.text(0));
    if has_nanoseconds && matches!(call.result, DataType::Instant(7..)) {
        return Err(datetime::too_fine());
    }
    let zone = Zone::of_id(call.optional(2).map_or("UTC", Cell::text));
    Ok(zone.ok().map(|zone| zone.instant(local)))
}

/// A decimal loses its fraction, and a double keeps it.
fn instant_of_count(call: &Arguments<'_>) -> Result<Option<i64>> {
    let precision @ 0..=9 = call.optional_int(1).unwrap_or(3) else {
        return Err(
            Class::InvalidParameterValue.error("The precision of TO_TIMESTAMP_LTZ is from 0 to 9.")
        );
    };
    if let (Cell::Int(count @ -0xffff_ffff_ffff..=0xffff_ffff_ffff), 3) = (call.arg(0), precision) {
        return Ok(Some(count * 1000));
    }
    let unit_nanos = 10_i128.pow(9 - precision as u32);
    let nanos = match (call.arg(0), call.type_of(0).as_decimal()) {
        (count, Some(exact)) => {
            (count.unscaled() / 10_i128.pow(exact.scale.into())).checked_mul(unit_nanos)
        }
        (count, None) => Some((count.float() * unit_nanos as f64).round() as i128),
    };
    if nanos.is_some_and(|nanos| nanos % 1000 != 0) && matches!(call.result, DataType::Instant(7..))
    {
        return Err(datetime::too_fine());
    }
    Ok(nanos.and_then(|nanos| i64::try_from(nanos.div_euclid(1000)).ok()))
}

fn convert_zone(call: &Arguments<'_>) -> Result<Value> {
    let pattern = simple(DEFAULT_PATTERN)?;
    let Some((local, _)) = pattern.parse(call.text(0))? else {
        return Ok(Value::Null);
    };
    let instant = local - Zone::of_legacy_id(call.text(1)).legacy_offset(At::Reading(local));
    write_instant(&pattern, instant, Zone::of_legacy_id(call.text(2)))
}
