//! Flink's ways of moving along the calendar, measuring along it, and rounding a time to a unit.

use crate::base::error::{Class, Error, Result};
use crate::data::datetime::{MICROS_PER_DAY, MICROS_PER_SECOND, add_months};
use crate::data::{DataType, Dialect, IntervalField, IntervalType, Value};
use crate::expr::functions::Body::{self, Strict};
use crate::expr::functions::calendar::{CalendarUnit, WEEK, month_and_rest};
use crate::expr::functions::call::Arguments;
use crate::expr::functions::{Function, Typed, constant, fixed};
use crate::expr::{Expr, time_arithmetic};

const FLOOR: Body = Strict(unit_and_time, |call| {
    rounded(call, unit(call)?, floor(unit(call)?, call.local_time(1)))
});
const CEILING: Body = Strict(unit_and_time, ceiling);
const ADD: Body = Strict(unit_count_and_time, add);
const DIFFERENCE: Body = Strict(unit_and_two_times, difference);
const MONTHS: Body = Strict(
    |_, args| two_alike(args, IntervalField::Month),
    |call| Ok(Value::Int(months_between(micros(call, 1), micros(call, 0)))),
);
const SECONDS: Body = Strict(
    |_, args| two_alike(args, IntervalField::Second),
    |call| {
        Ok(Value::Int(
            (micros(call, 0) - micros(call, 1)) / 1000 * 1000,
        ))
    },
);

pub static FUNCTIONS: &[Function] = &[
    Function::flink("ceil_to", 2..=2, "Written `CEIL(time TO unit)`.", CEILING)
        .checked_by(check_unit),
    Function::flink("floor_to", 2..=2, "Written `FLOOR(time TO unit)`.", FLOOR)
        .checked_by(check_unit),
    Function::flink(
        "minus_in_months",
        2..=2,
        "Written `(end - start) MONTH`, or with YEAR.",
        MONTHS,
    ),
    Function::flink(
        "minus_in_seconds",
        2..=2,
        "Written `(end - start) SECOND`, or with a unit up to DAY.",
        SECONDS,
    ),
    Function::flink(
        "timestampadd",
        3..=3,
        "Written `TIMESTAMPADD(unit, n, time)`.",
        ADD,
    )
    .checked_by(check_unit),
    Function::flink(
        "timestampdiff",
        3..=3,
        "Written `TIMESTAMPDIFF(unit, start, end)`: whole units.",
        DIFFERENCE,
    )
    .checked_by(check_unit),
];

fn unit_named(name: &str) -> Result<CalendarUnit> {
    let name = name.to_uppercase();
    if ["MILLENNIUM", "CENTURY", "DECADE", "NANOSECOND"].contains(&name.as_str()) {
        return Err(Error::unsupported(format!("the unit {name}")));
    }
    CalendarUnit::in_full(name.strip_prefix("SQL_TSI_").unwrap_or(&name)).ok_or_else(|| {
        Class::InvalidParameterValue.error(format!("{name} is no unit of time, such as HOUR."))
    })
}

fn constant_unit(dialect: Dialect, args: &[Expr]) -> Result<CalendarUnit> {
    match constant(dialect, &args[0]) {
        Some(Value::Text(name)) => unit_named(&name),
        _ => Err(Class::InvalidParameterValue
            .error("The first argument has to be a unit, such as HOUR.")),
    }
}

fn check_unit(dialect: Dialect, args: &[Expr]) -> Result<()> {
    constant_unit(dialect, args).map(drop)
}

fn unit(call: &Arguments<'_>) -> Result<CalendarUnit> {
    unit_named(call.text(0))
}

fn is_time(data_type: DataType) -> bool {
    data_type.is_datetime() || data_type.is_time_of_day()
}

fn unit_and_time(_: Dialect, args: Vec<Expr>) -> Typed {
    let time = args[1].data_type;
    is_time(time).then_some((args, time))
}

/// The result gets as fine as the unit needs. Flink's intervals have no microseconds.
fn unit_count_and_time(dialect: Dialect, args: Vec<Expr>) -> Typed {
    let time = args[2].data_type;
    let result = match (constant_unit(dialect, &args).ok()?, time) {
        (CalendarUnit::Micros(1), _) | (CalendarUnit::Micros(1000), DataType::Date) => return None,
        (CalendarUnit::Micros(..MICROS_PER_DAY), DataType::Date) => DataType::Timestamp(6),
        (CalendarUnit::Micros(1000), DataType::Timestamp(digits)) => {
            DataType::Timestamp(digits.max(3))
        }
        (CalendarUnit::Micros(1000), DataType::Instant(digits)) => DataType::Instant(digits.max(3)),
        _ => time,
    };
    fixed(args, &[DataType::String, DataType::BigInt, result], result).filter(|_| is_time(time))
}

/// An instant is measured only against another.
fn unit_and_two_times(_: Dialect, args: Vec<Expr>) -> Typed {
    let [start, end] = [args[1].data_type, args[2].data_type];
    let [first, second] = [start, end].map(|time| matches!(time, DataType::Instant(_)));
    (is_time(start) && is_time(end) && first == second).then_some((args, DataType::Int))
}

fn two_alike(args: Vec<Expr>, field: IntervalField) -> Typed {
    let [end, start] = [args[0].data_type, args[1].data_type];
    let alike = is_time(end) && std::mem::discriminant(&end) == std::mem::discriminant(&start);
    alike.then_some((args, DataType::Interval(IntervalType::of(field).widest())))
}

/// Weeks start on Sunday.
fn floor(unit: CalendarUnit, time: i64) -> i64 {
    if unit == WEEK {
        unit.floor(time + MICROS_PER_DAY) - MICROS_PER_DAY
    } else {
        unit.floor(time)
    }
}

fn later(unit: CalendarUnit, time: i64, count: i64) -> i64 {
    match unit {
        CalendarUnit::Months(months) => add_months(time, count.saturating_mul(months)),
        CalendarUnit::Micros(length) => time.saturating_add(count.saturating_mul(length)),
    }
}

/// For a unit above a day Flink looks only at the date, and the ceiling of a date in days is the
/// next one.
fn ceiling(call: &Arguments<'_>) -> Result<Value> {
    let (unit, time, day) = (
        unit(call)?,
        call.local_time(1),
        CalendarUnit::Micros(MICROS_PER_DAY),
    );
    let time = if matches!(unit, CalendarUnit::Micros(..=MICROS_PER_DAY)) {
        time
    } else {
        day.floor(time)
    };
    let start = floor(unit, time);
    let stays = start == time && (unit, call.result) != (day, DataType::Date);
    rounded(
        call,
        unit,
        if stays { start } else { later(unit, start, 1) },
    )
}

/// The result of FLOOR or CEIL, given as a reading. Within a day, an instant moves exactly as far
/// as its reading does.
fn rounded(call: &Arguments<'_>, unit: CalendarUnit, reading: i64) -> Result<Value> {
    let (CalendarUnit::Micros(..MICROS_PER_DAY), DataType::Instant(_)) = (unit, call.result) else {
        return call.time_result(reading);
    };
    time_arithmetic::as_time(call.int(1) + (reading - call.local_time(1)), call.result)
        .map(Value::Int)
}

/// A time as its number stands, so that the months of an instant are those of UTC.
fn micros(call: &Arguments<'_>, position: usize) -> i64 {
    call.int(position)
        * if call.type_of(position) == DataType::Date {
            MICROS_PER_DAY
        } else {
            1
        }
}

fn add(call: &Arguments<'_>) -> Result<Value> {
    time_arithmetic::as_time(
        later(unit(call)?, micros(call, 2), call.int(1)),
        call.result,
    )
    .map(Value::Int)
}

/// Flink counts whole seconds first, even for a smaller unit.
fn difference(call: &Arguments<'_>) -> Result<Value> {
    let (start, end) = (micros(call, 1), micros(call, 2));
    let units = match unit(call)? {
        CalendarUnit::Micros(length) => {
            (end - start) / MICROS_PER_SECOND * MICROS_PER_SECOND / length
        }
        CalendarUnit::Months(months) => months_between(start, end) / months,
    };
    Ok(Value::Int(call.result.wrap(units)))
}

/// Whole months between the dates, less one if that many end on the right day but past its time,
/// forwards or back.
fn months_between(start: i64, end: i64) -> i64 {
    let [first, last] = [start, end].map(|time| CalendarUnit::Micros(MICROS_PER_DAY).floor(time));
    let (early, late) = (first.min(last), first.max(last));
    let apart = month_and_rest(late).0 - month_and_rest(early).0;
    let months = (apart - i64::from(add_months(early, apart) > late)) * (last - first).signum();
    months - i64::from(add_months(first, months) == last && end - last < start - first)
}
