//! Spark's functions that build a date or a timestamp from numbers: from its fields, or from a
//! count since 1970. Those that turn a time back into such a count are here too.

use jiff::civil::DateTime;

use super::definition::{Function, in_spark};
use super::invocation::Invocation;
use super::signature::{TypedCall, fixed, takes, type_or, uncast};
use crate::base::error::{Class, Error, Result, comma_list};
use crate::base::zone::Zone;
use crate::data::datetime::{self, MICROS_PER_SECOND};
use crate::data::decimal::DecimalType;
use crate::data::{Cell, DataType, Dialect, Value};
use crate::expr::{Expr, cast};

pub static FUNCTIONS: &[Function] = &[
    in_spark("date_from_unix_date", 1..=1)
        .help("The date n days after 1970 began.")
        .strict(takes!(Int => Date), |call| call.checked_time(call.int(0))),
    in_spark("make_date", 3..=3)
        .help("The date of a year, month and day.")
        .strict(takes!(Int => Date), from_fields)
        .nullable(),
    in_spark("make_timestamp", 6..=7)
        .help("The instant of six fields, from year to second, in a zone.")
        .strict(fields_to_instant, from_fields)
        .nullable(),
    in_spark("make_timestamp_ltz", 6..=7)
        .help("The same as `make_timestamp`.")
        .strict(fields_to_instant, from_fields)
        .nullable(),
    in_spark("make_timestamp_ntz", 6..=6)
        .help("The same, with no time zone.")
        .strict(fields_to_reading, from_fields)
        .nullable(),
    in_spark("timestamp_micros", 1..=1)
        .help("The instant n microseconds after 1970 began.")
        .strict(integer_to_instant, |call| from_count(call, 1)),
    in_spark("timestamp_millis", 1..=1)
        .help("The same, in milliseconds.")
        .strict(integer_to_instant, |call| {
            from_count(call, MICROS_PER_MILLI)
        }),
    in_spark("timestamp_seconds", 1..=1)
        .help("The same, in seconds.")
        .strict(number_to_instant, from_seconds)
        .nullable_if(|args| args[0].data_type.is_floating()),
    in_spark("try_make_timestamp", 6..=7)
        .help("`make_timestamp`, or NULL if there is none.")
        .strict(fields_to_instant, try_from_fields)
        .nullable(),
    in_spark("try_make_timestamp_ltz", 6..=7)
        .help("The same as `try_make_timestamp`.")
        .strict(fields_to_instant, try_from_fields)
        .nullable(),
    in_spark("try_make_timestamp_ntz", 6..=6)
        .help("The same, with no time zone.")
        .strict(fields_to_reading, try_from_fields)
        .nullable(),
    in_spark("unix_date", 1..=1)
        .help("The days since 1970 began.")
        .strict(date_to_count, |call| Ok(Value::Int(call.int(0)))),
    in_spark("unix_micros", 1..=1)
        .help("The microseconds since 1970 began.")
        .strict(instant_to_count, |call| to_count(call, 1)),
    in_spark("unix_millis", 1..=1)
        .help("The milliseconds since 1970 began.")
        .strict(instant_to_count, |call| to_count(call, MICROS_PER_MILLI)),
    in_spark("unix_seconds", 1..=1)
        .help("The seconds since 1970 began.")
        .strict(instant_to_count, |call| to_count(call, MICROS_PER_SECOND)),
];

const MICROS_PER_MILLI: i64 = 1000;
const INSTANT: DataType = DataType::TimestampLtz(6);

/// Beyond this year, the real engines have no calendar either.
const JAVA_YEAR_MAX: i64 = 999_999_999;

/// The year, month, day, hour and minute, the seconds, and a zone. The seconds have six places, so
/// their digits are microseconds.
const FIELD_TYPES: [DataType; 7] = {
    use DataType::{Decimal, Int, String};
    let seconds = Decimal(DecimalType {
        precision: 16,
        scale: 6,
    });
    [Int, Int, Int, Int, Int, seconds, String]
};

fn fields_to_instant(_: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    fixed(args, &FIELD_TYPES, INSTANT)
}

fn fields_to_reading(_: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    fixed(args, &FIELD_TYPES, DataType::TimestampNtz(6))
}

/// Like the other functions of counts, this converts no string.
fn integer_to_instant(_: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    if !type_or(&args[0], DataType::BigInt).is_integer() {
        return None;
    }
    fixed(args, &[DataType::BigInt], INSTANT)
}

fn number_to_instant(dialect: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    if args[0].data_type.is_numeric() {
        uncast(args, INSTANT)
    } else {
        integer_to_instant(dialect, args)
    }
}

fn instant_to_count(_: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    if !type_or(&args[0], INSTANT).is_timestamp() {
        return None;
    }
    fixed(args, &[INSTANT], DataType::BigInt)
}

fn date_to_count(_: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    if type_or(&args[0], DataType::Date) != DataType::Date {
        return None;
    }
    fixed(args, &[DataType::Date], DataType::Int)
}

fn from_count(call: &Invocation<'_>, unit_micros: i64) -> Result<Value> {
    call.checked_time(call.int(0).saturating_mul(unit_micros))
}

fn to_count(call: &Invocation<'_>, unit_micros: i64) -> Result<Value> {
    Ok(Value::Int(call.int(0).div_euclid(unit_micros)))
}

/// Unlike a CAST, this returns NULL for NaN, and will not drop the digits of a decimal.
fn from_seconds(call: &Invocation<'_>) -> Result<Value> {
    match (call.arg(0), call.type_of(0)) {
        (Cell::Float(seconds), _) if !seconds.is_finite() => Ok(Value::Null),
        (Cell::Decimal(digits), DataType::Decimal(decimal))
            if is_finer_than_micros(digits, decimal) =>
        {
            let message = "A timestamp has no more than six digits after the second.";
            Err(Class::WeirInvalidQuery.error(message))
        }
        (seconds, from) => cast::value(call.dialect, seconds, from, call.result),
    }
}

fn is_finer_than_micros(digits: i128, decimal: DecimalType) -> bool {
    let extra_places = decimal.scale.saturating_sub(6);
    digits % 10_i128.pow(extra_places.into()) != 0
}

/// An unknown zone is still an error.
fn try_from_fields(call: &Invocation<'_>) -> Result<Value> {
    match from_fields(call) {
        Err(error) if !matches!(error.class, Class::InvalidTimezone | Class::WeirUnsupported) => {
            Ok(Value::Null)
        }
        outcome => outcome,
    }
}

/// Builds a time from as many of the [`FIELD_TYPES`] as the call has.
fn from_fields(call: &Invocation<'_>) -> Result<Value> {
    let year = call.int(0);
    if !(1..=9999).contains(&year) {
        // Leap years repeat every 400 years, so a near year tells whether a far one has this day.
        let near_year = 2000 + year.rem_euclid(400);
        if year.abs() <= JAVA_YEAR_MAX && start_of_minute(call, near_year).is_some() {
            return Err(datetime::year_out_of_range_refusal());
        }
        return Err(no_such_time(call));
    }
    let minute = start_of_minute(call, year).ok_or_else(|| no_such_time(call))?;

    // A leap second, the 60th, is read as the start of the next minute.
    let micros = call
        .optional(5)
        .map_or(0, |seconds| seconds.unscaled() as i64);
    if !(0..=60 * MICROS_PER_SECOND).contains(&micros) {
        return Err(no_such_time(call));
    }

    let mut in_zone = *call;
    if let Some(name) = call.optional_text(6) {
        in_zone.dialect.zone = Zone::named(name)?;
    }
    in_zone.time_result(datetime::micros_of(minute) + micros)
}

/// The call's month, day, hour and minute in `year`, if there is such a time.
fn start_of_minute(call: &Invocation<'_>, year: i64) -> Option<DateTime> {
    let field = |position: usize| i8::try_from(call.optional_int(position).unwrap_or(0)).ok();
    DateTime::new(
        year as i16,
        field(1)?,
        field(2)?,
        field(3)?,
        field(4)?,
        0,
        0,
    )
    .ok()
}

fn no_such_time(call: &Invocation<'_>) -> Error {
    let fields = call.cells().zip(call.args.types());
    let fields =
        comma_list(fields.filter_map(|(field, data_type)| call.dialect.print(field, data_type)));
    Class::DatetimeFieldOutOfBounds.error(format!("The calendar has no such time as ({fields})."))
}
