//! Dates and timestamps from numbers, and back.

use jiff::civil::DateTime;

use super::Body::{self, Strict};
use super::call::Arguments;
use super::{Function, Typed, fixed};
use crate::base::error::{Class, Result, comma_list};
use crate::base::zone::Zone;
use crate::data::datetime::{self, MICROS_PER_SECOND};
use crate::data::decimal::DecimalType;
use crate::data::{Cell, DataType, Dialect, Value};
use crate::expr::{Expr, arithmetic, cast};

macro_rules! from_epoch {
    ($unit_micros:expr) => {
        Strict(whole_count, |call| from_epoch(call, $unit_micros))
    };
}

macro_rules! since_epoch {
    ($unit_micros:expr) => {
        Strict(
            |_, args| {
                only(
                    args,
                    DataType::is_timestamp,
                    DataType::Instant(6),
                    DataType::BigInt,
                )
            },
            |call| Ok(Value::Int(call.int(0).div_euclid($unit_micros))),
        )
    };
}

const FROM_DAYS: Body = Strict(takes!(Int => Date), |call| from_epoch(call, 1));
const TO_DAYS: Body = Strict(
    |_, args| {
        only(
            args,
            |given| given == DataType::Date,
            DataType::Date,
            DataType::Int,
        )
    },
    |call| Ok(Value::Int(call.int(0))),
);
const DATE: Body = Strict(takes!(Int => Date), from_fields);
const INSTANT: Body = Strict(
    |_, args| six_fields(args, DataType::Instant(6)),
    from_fields,
);
const READING: Body = Strict(
    |_, args| six_fields(args, DataType::Timestamp(6)),
    from_fields,
);
const ATTEMPT: Body = Strict(
    |_, args| six_fields(args, DataType::Instant(6)),
    try_from_fields,
);
const TRY_READING: Body = Strict(
    |_, args| six_fields(args, DataType::Timestamp(6)),
    try_from_fields,
);
const FROM_SECONDS: Body = Strict(any_count, from_seconds);

pub static FUNCTIONS: &[Function] = &[
    Function::spark(
        "date_from_unix_date",
        1..=1,
        "The date n days after 1970 began.",
        FROM_DAYS,
    ),
    Function::spark(
        "make_date",
        3..=3,
        "The date of a year, month and day.",
        DATE,
    )
    .making_nulls(),
    Function::spark(
        "make_timestamp",
        6..=7,
        "The instant of six fields, from year to second, in a zone.",
        INSTANT,
    )
    .making_nulls(),
    Function::spark(
        "make_timestamp_ltz",
        6..=7,
        "The same as `make_timestamp`.",
        INSTANT,
    )
    .making_nulls(),
    Function::spark(
        "make_timestamp_ntz",
        6..=6,
        "The same, with no time zone.",
        READING,
    )
    .making_nulls(),
    Function::spark(
        "timestamp_micros",
        1..=1,
        "The instant n microseconds after 1970 began.",
        from_epoch!(1),
    ),
    Function::spark(
        "timestamp_millis",
        1..=1,
        "The same, in milliseconds.",
        from_epoch!(1000),
    ),
    Function::spark(
        "timestamp_seconds",
        1..=1,
        "The same, in seconds.",
        FROM_SECONDS,
    )
    .making_nulls_if(|args| args[0].data_type.is_floating()),
    Function::spark(
        "try_make_timestamp",
        6..=7,
        "`make_timestamp`, or NULL if there is none.",
        ATTEMPT,
    )
    .making_nulls(),
    Function::spark(
        "try_make_timestamp_ltz",
        6..=7,
        "The same as `try_make_timestamp`.",
        ATTEMPT,
    )
    .making_nulls(),
    Function::spark(
        "try_make_timestamp_ntz",
        6..=6,
        "The same, with no time zone.",
        TRY_READING,
    )
    .making_nulls(),
    Function::spark("unix_date", 1..=1, "The days since 1970 began.", TO_DAYS),
    Function::spark(
        "unix_micros",
        1..=1,
        "The microseconds since 1970 began.",
        since_epoch!(1),
    ),
    Function::spark(
        "unix_millis",
        1..=1,
        "The milliseconds since 1970 began.",
        since_epoch!(1000),
    ),
    Function::spark(
        "unix_seconds",
        1..=1,
        "The seconds since 1970 began.",
        since_epoch!(MICROS_PER_SECOND),
    ),
];

fn six_fields(args: Vec<Expr>, result: DataType) -> Typed {
    let mut parameters = [DataType::Int; 7];
    parameters[5] = DataType::Decimal(DecimalType {
        precision: 16,
        scale: 6,
    });
    parameters[6] = DataType::String;
    fixed(args, &parameters, result)
}

/// The signature of a function that converts nothing but NULL and what `is_taken` allows.
fn only(
    args: Vec<Expr>,
    is_taken: fn(DataType) -> bool,
    parameter: DataType,
    result: DataType,
) -> Typed {
    let given = args[0].data_type;
    fixed(args, &[parameter], result).filter(|_| given == DataType::Null || is_taken(given))
}

fn whole_count(_: Dialect, args: Vec<Expr>) -> Typed {
    only(
        args,
        DataType::is_integer,
        DataType::BigInt,
        DataType::Instant(6),
    )
}

fn any_count(dialect: Dialect, args: Vec<Expr>) -> Typed {
    if args[0].data_type.is_numeric() {
        Some((args, DataType::Instant(6)))
    } else {
        whole_count(dialect, args)
    }
}

/// Unlike a CAST, it gives NULL for NaN and will not drop the digits of a decimal.
fn from_seconds(call: &Arguments<'_>) -> Result<Value> {
    match (call.arg(0), call.type_of(0)) {
        (Cell::Float(seconds), _) if !seconds.is_finite() => Ok(Value::Null),
        (Cell::Decimal(digits), DataType::Decimal(of))
            if digits % 10_i128.pow(of.scale.saturating_sub(6).into()) != 0 =>
        {
            Err(Class::WeirInvalidQuery
                .error("A timestamp has no more than six digits after the second."))
        }
        (seconds, from) => cast::value(call.dialect, seconds, from, call.result),
    }
}

/// Beyond this year, the real engines have no calendar either.
const JAVA_YEAR_MAX: i64 = 999_999_999;

fn try_from_fields(call: &Arguments<'_>) -> Result<Value> {
    match from_fields(call) {
        Err(error) if !matches!(error.class, Class::InvalidTimezone | Class::WeirUnsupported) => {
            Ok(Value::Null)
        }
        outcome => outcome,
    }
}

fn from_fields(call: &Arguments<'_>) -> Result<Value> {
    let [year, month, day, hour, minute] =
        [0, 1, 2, 3, 4].map(|position| call.optional_int(position).unwrap_or(0));
    let micros = call
        .optional(5)
        .map_or(0, |seconds| seconds.unscaled() as i64);
    let small = |field: i64| i8::try_from(field).unwrap_or(-1);
    let is_near = (1..=9999).contains(&year);
    // Leap years repeat every 400 years, so a near year tells whether a far one has this day.
    let near_year = if is_near {
        year
    } else {
        2000 + year.rem_euclid(400)
    };
    match DateTime::new(
        near_year as i16,
        small(month),
        small(day),
        small(hour),
        small(minute),
        0,
        0,
    ) {
        Ok(_) if !is_near && year.abs() <= JAVA_YEAR_MAX => Err(datetime::beyond_calendar()),
        // A leap second is read as the start of the next minute.
        Ok(at) if is_near && (0..=60 * MICROS_PER_SECOND).contains(&micros) => {
            let zone = call
                .optional(6)
                .map_or(Ok(call.dialect.zone), |name| Zone::named(name.text()))?;
            Arguments {
                dialect: Dialect {
                    zone,
                    ..call.dialect
                },
                ..*call
            }
            .time_result(datetime::micros_of(at) + micros)
        }
        _ => {
            let fields = call.args.cells(call.row).zip(call.args.types());
            let fields = comma_list(fields.filter_map(|(cell, of)| call.dialect.print(cell, of)));
            Err(Class::DatetimeFieldOutOfBounds
                .error(format!("The calendar has no such time as ({fields}).")))
        }
    }
}

fn from_epoch(call: &Arguments<'_>, unit: i64) -> Result<Value> {
    arithmetic::within_calendar(call.int(0).saturating_mul(unit), call.result).map(Value::Int)
}
