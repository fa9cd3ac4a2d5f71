//! Flink's functions that move along the calendar, measure along it, and round a time to a unit.
//!
//! Flink shifts and measures the number that stands for a time, so the days and months of an
//! instant are those of UTC, whatever the run's zone is. Only FLOOR and CEIL look at the local
//! clock. The counterpart is Flink's `DateTimeUtils`.

use std::mem::discriminant;

use crate::base::error::{Class, Error, Result};
use crate::data::datetime::{MICROS_PER_DAY, MICROS_PER_SECOND, add_months};
use crate::data::{DataType, Dialect, IntervalField, IntervalType, Value};
use crate::expr::functions::calendar_unit::{
    CalendarUnit, DAY, MICROSECOND, MILLISECOND, WEEK, month_starts_between,
};
use crate::expr::functions::constants::constant;
use crate::expr::functions::definition::{Function, in_flink};
use crate::expr::functions::invocation::Invocation;
use crate::expr::functions::signature::{TypedCall, fixed, uncast};
use crate::expr::{Expr, time_arithmetic};

pub static FUNCTIONS: &[Function] = &[
    in_flink("ceil_to", 2..=2)
        .help("Written `CEIL(time TO unit)`.")
        .strict(unit_and_time, ceil_to)
        .checked_by(check_unit),
    in_flink("floor_to", 2..=2)
        .help("Written `FLOOR(time TO unit)`.")
        .strict(unit_and_time, floor_to)
        .checked_by(check_unit),
    in_flink("minus_in_months", 2..=2)
        .help("Written `(end - start) MONTH`, or with YEAR.")
        .strict(
            |_, args| two_times_alike(args, IntervalField::Month),
            minus_in_months,
        ),
    in_flink("minus_in_seconds", 2..=2)
        .help("Written `(end - start) SECOND`, or with a unit up to DAY.")
        .strict(
            |_, args| two_times_alike(args, IntervalField::Second),
            minus_in_seconds,
        ),
    in_flink("timestampadd", 3..=3)
        .help("Written `TIMESTAMPADD(unit, n, time)`.")
        .strict(unit_count_and_time, timestamp_add)
        .checked_by(check_unit),
    in_flink("timestampdiff", 3..=3)
        .help("Written `TIMESTAMPDIFF(unit, start, end)`: whole units.")
        .strict(unit_and_two_times, timestamp_diff)
        .checked_by(check_unit),
];

/// A unit goes by its full name, or by its ODBC name, such as `SQL_TSI_DAY`.
fn unit_named(name: &str) -> Result<CalendarUnit> {
    let name = name.to_uppercase();
    if matches!(
        name.as_str(),
        "MILLENNIUM" | "CENTURY" | "DECADE" | "NANOSECOND"
    ) {
        return Err(Error::unsupported(format!("the unit {name}")));
    }
    let full_name = name.strip_prefix("SQL_TSI_").unwrap_or(&name);
    CalendarUnit::named_in_full(full_name).ok_or_else(|| {
        Class::InvalidParameterValue.error(format!("{name} is no unit of time, such as HOUR."))
    })
}

/// The unit in the first argument, which has to be a constant.
fn constant_unit(dialect: Dialect, args: &[Expr]) -> Result<CalendarUnit> {
    let Some(Value::Text(name)) = constant(dialect, &args[0]) else {
        let message = "The first argument has to be a unit, such as HOUR.";
        return Err(Class::InvalidParameterValue.error(message));
    };
    unit_named(&name)
}

fn check_unit(dialect: Dialect, args: &[Expr]) -> Result<()> {
    constant_unit(dialect, args)?;
    Ok(())
}

fn is_time(data_type: DataType) -> bool {
    data_type.is_datetime() || data_type.is_time_of_day()
}

fn unit_and_time(_: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    let time = args[1].data_type;
    if !is_time(time) {
        return None;
    }
    uncast(args, time)
}

/// The result's type gets as fine as the unit needs. Flink's intervals have no microseconds.
fn unit_count_and_time(dialect: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    let unit = constant_unit(dialect, &args).ok()?;
    let time = args[2].data_type;
    if !is_time(time) {
        return None;
    }
    let result = match (unit, time) {
        (MICROSECOND, _) | (MILLISECOND, DataType::Date) => return None,
        (_, DataType::Date) if unit.is_shorter_than_day() => DataType::TimestampNtz(6),
        (MILLISECOND, DataType::TimestampNtz(digits)) => DataType::TimestampNtz(digits.max(3)),
        (MILLISECOND, DataType::TimestampLtz(digits)) => DataType::TimestampLtz(digits.max(3)),
        _ => time,
    };
    fixed(args, &[DataType::String, DataType::BigInt, result], result)
}

/// An instant is measured only against another.
fn unit_and_two_times(_: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    let is_instant = |time: DataType| matches!(time, DataType::TimestampLtz(_));
    let start = args[1].data_type;
    let end = args[2].data_type;
    if !is_time(start) || !is_time(end) || is_instant(start) != is_instant(end) {
        return None;
    }
    uncast(args, DataType::Int)
}

/// Two times whose types differ at most in precision. The result is an interval of the kind that
/// has `field`.
fn two_times_alike(args: Vec<Expr>, field: IntervalField) -> Option<TypedCall> {
    let end = args[0].data_type;
    let start = args[1].data_type;
    if !is_time(end) || discriminant(&end) != discriminant(&start) {
        return None;
    }
    uncast(args, DataType::Interval(IntervalType::of(field).widest()))
}

/// Like [`CalendarUnit::floor`], but weeks start on Sunday.
fn start_of_unit(unit: CalendarUnit, reading: i64) -> i64 {
    match unit {
        WEEK => WEEK.floor(reading + MICROS_PER_DAY) - MICROS_PER_DAY,
        _ => unit.floor(reading),
    }
}

fn floor_to(call: &Invocation<'_>) -> Result<Value> {
    let unit = unit_named(call.text(0))?;
    rounded_result(call, unit, start_of_unit(unit, call.local_time(1)))
}

fn ceil_to(call: &Invocation<'_>) -> Result<Value> {
    let unit = unit_named(call.text(0))?;
    let mut reading = call.local_time(1);
    // For a unit above a day, Flink looks only at the date.
    if unit.is_longer_than_day() {
        reading = DAY.floor(reading);
    }
    let start = start_of_unit(unit, reading);
    // The ceiling of a date in days is the next date, although it is a whole day already.
    let is_date_in_days = unit == DAY && call.result == DataType::Date;
    let ceiling = if start == reading && !is_date_in_days {
        start
    } else {
        unit.add_to(start, 1)
    };
    rounded_result(call, unit, ceiling)
}

/// The result of FLOOR or CEIL, from the rounded reading. For a unit below a day, an instant moves
/// exactly as far as its reading does.
fn rounded_result(call: &Invocation<'_>, unit: CalendarUnit, rounded: i64) -> Result<Value> {
    if unit.is_shorter_than_day() && matches!(call.result, DataType::TimestampLtz(_)) {
        let distance = rounded - call.local_time(1);
        return call.checked_time(call.int(1) + distance);
    }
    call.time_result(rounded)
}

/// A time in microseconds since 1970, with no regard to any zone.
fn micros(call: &Invocation<'_>, position: usize) -> i64 {
    match call.type_of(position) {
        DataType::Date => call.int(position) * MICROS_PER_DAY,
        _ => call.int(position),
    }
}

fn timestamp_add(call: &Invocation<'_>) -> Result<Value> {
    let unit = unit_named(call.text(0))?;
    let shifted = unit.add_to(micros(call, 2), call.int(1));
    time_arithmetic::from_micros(shifted, call.result).map(Value::Int)
}

fn timestamp_diff(call: &Invocation<'_>) -> Result<Value> {
    let start = micros(call, 1);
    let end = micros(call, 2);
    let units = match unit_named(call.text(0))? {
        // Flink counts whole seconds first, even for a smaller unit.
        CalendarUnit::Micros(length) => {
            let seconds = (end - start) / MICROS_PER_SECOND;
            seconds * MICROS_PER_SECOND / length
        }
        CalendarUnit::Months(months) => months_between(start, end) / months,
    };
    Ok(Value::Int(call.result.wrap(units)))
}

fn minus_in_months(call: &Invocation<'_>) -> Result<Value> {
    Ok(Value::Int(months_between(micros(call, 1), micros(call, 0))))
}

/// Flink's intervals count whole milliseconds.
fn minus_in_seconds(call: &Invocation<'_>) -> Result<Value> {
    let millis = (micros(call, 0) - micros(call, 1)) / 1000;
    Ok(Value::Int(millis * 1000))
}

/// The whole months from `start` to `end`, as Flink counts them.
fn months_between(start: i64, end: i64) -> i64 {
    let start_date = DAY.floor(start);
    let end_date = DAY.floor(end);
    let months = if start_date <= end_date {
        whole_months(start_date, end_date)
    } else {
        -whole_months(end_date, start_date)
    };
    // If that many months lead to the right date but to a later time of day, Flink takes one off,
    // whether it is counting forwards or back.
    let overshoots =
        add_months(start_date, months) == end_date && end - end_date < start - start_date;
    months - i64::from(overshoots)
}

/// The most months that can be added to `early` without passing `late`.
fn whole_months(early: i64, late: i64) -> i64 {
    let months = month_starts_between(early, late);
    if add_months(early, months) > late {
        months - 1
    } else {
        months
    }
}
