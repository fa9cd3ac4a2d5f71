//! Evaluates arithmetic on dates, timestamps and intervals. `typing/times.rs` says which operations
//! exist.
//!
//! All three are stored as integers. A date counts days since 1970, a timestamp microseconds since
//! 1970, and an interval either months or microseconds. Adding them is still not a plain addition,
//! because months differ in length, and so do days when the clocks change.
//!
//! That is why an *instant*, a point in time that is the same everywhere, is told apart from a
//! *reading*, which is what the local clock shows. Spark adds months and days to the reading, so
//! noon plus one day is noon, even if only 23 hours pass. Flink adds them to the instant.

use ethnum::I256;

use super::Arithmetic;
use super::operand::{Operand, digits_of_one};
use crate::base::error::{Class, Error, Result};
use crate::base::zone::Zone;
use crate::data::datetime::{self, MICROS_PER_DAY};
use crate::data::decimal::divide_half_up;
use crate::data::{Cell, DataType, Dialect};

/// An operation that reads or returns an interval, on values that are not NULL. An interval that
/// overflows is an error in every mode.
pub fn apply(
    dialect: Dialect,
    operator: Arithmetic,
    left: Operand<'_>,
    right: Operand<'_>,
    result: DataType,
) -> Result<i64> {
    // A subtraction adds the negated value, and 128 bits leave room for that.
    let signed = |value: i64| match operator {
        Arithmetic::Subtract => -i128::from(value),
        _ => i128::from(value),
    };
    let DataType::Interval(fields) = result else {
        return shift(dialect, left, signed(right.cell.int()), right.data_type);
    };
    let first = left.cell.int();
    let length = match (operator, left.data_type) {
        (Arithmetic::Multiply | Arithmetic::Divide, _) => scale_length(operator, first, right)?,
        (_, DataType::Date) => {
            let days = i128::from(first) + signed(right.cell.int());
            Some(days * i128::from(MICROS_PER_DAY))
        }
        // Spark subtracts what the local clock showed.
        (_, DataType::TimestampLtz(_)) if dialect.is_spark() => {
            let first = dialect.zone.reading(first);
            let second = dialect.zone.reading(right.cell.int());
            Some(i128::from(first) + signed(second))
        }
        _ => Some(i128::from(first) + signed(right.cell.int())),
    };
    length
        .and_then(|length| fields.fit(length))
        .ok_or_else(interval_overflow)
}

pub fn interval_overflow() -> Error {
    Class::IntervalArithmeticOverflow.error("The result is too long for an interval.")
}

/// Moves a date, a timestamp or a time of day by an interval's `length`.
fn shift(
    dialect: Dialect,
    time: Operand<'_>,
    length: i128,
    interval_type: DataType,
) -> Result<i64> {
    let length = length.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
    let shifted = if interval_type.is_day_time() {
        add_micros(dialect, time, length)
    } else {
        add_months(dialect, time, length)
    };
    if time.data_type.is_time_of_day() {
        from_micros(shifted, time.data_type)
    } else {
        within_calendar(shifted, time.data_type)
    }
}

fn add_micros(dialect: Dialect, time: Operand<'_>, micros: i64) -> i64 {
    let start = time.cell.int();
    match time.data_type {
        DataType::Date => start + micros / MICROS_PER_DAY,
        DataType::TimestampLtz(_) if dialect.is_spark() => {
            add_local_days(dialect.zone, start, micros)
        }
        _ => start.saturating_add(micros),
    }
}

fn add_months(dialect: Dialect, time: Operand<'_>, months: i64) -> i64 {
    let start = time.cell.int();
    match time.data_type {
        DataType::Date => {
            datetime::add_months(start * MICROS_PER_DAY, months).div_euclid(MICROS_PER_DAY)
        }
        // Spark's months are those of the local calendar, and Flink's those of UTC.
        DataType::TimestampLtz(_) if dialect.is_spark() => {
            let reading = datetime::add_months(dialect.zone.reading(start), months);
            dialect.zone.instant_from(start, reading)
        }
        _ => datetime::add_months(start, months),
    }
}

/// Adds microseconds to an instant as Spark does. Each whole day leads to the same time on the
/// local clock, however long that day was, and the rest is time that passes.
pub fn add_local_days(zone: Zone, instant: i64, micros: i64) -> i64 {
    let rest = micros % MICROS_PER_DAY;
    let whole_days = micros - rest;
    if whole_days == 0 {
        return instant.saturating_add(rest);
    }
    let same_time_of_day = zone.reading(instant).saturating_add(whole_days);
    zone.instant_from(instant, same_time_of_day)
        .saturating_add(rest)
}

/// An interval's length times or over a number, rounded half up. `None` if the result is NaN or far
/// out of range.
fn scale_length(operator: Arithmetic, length: i64, factor: Operand<'_>) -> Result<Option<i128>> {
    let divides = operator == Arithmetic::Divide;
    let is_zero = match factor.cell {
        Cell::Float(factor) => factor == 0.0,
        exact => exact.unscaled() == 0,
    };
    if divides && is_zero {
        return Err(Class::IntervalDividedByZero.error("An interval was divided by zero."));
    }

    if let Cell::Float(factor) = factor.cell {
        let length = length as f64;
        let scaled = if divides {
            length / factor
        } else {
            length * factor
        };
        return Ok((!scaled.is_nan()).then(|| scaled.round() as i128));
    }

    // An exact factor is the fraction `digits / one`.
    let length = I256::from(length);
    let digits = I256::new(factor.cell.unscaled());
    let one = digits_of_one(factor.data_type);
    let scaled = if divides {
        divide_half_up(length * one, digits)
    } else {
        divide_half_up(length * digits, one)
    };
    Ok(i128::try_from(scaled).ok())
}

/// Microseconds since 1970 as a value of a date's or a time's type. A time of day goes round the
/// clock.
pub fn from_micros(micros: i64, data_type: DataType) -> Result<i64> {
    match data_type {
        DataType::Time(_) => Ok(micros.rem_euclid(MICROS_PER_DAY)),
        DataType::Date => within_calendar(micros.div_euclid(MICROS_PER_DAY), data_type),
        _ => within_calendar(micros, data_type),
    }
}

/// Returns `value`, unless it is a date or a timestamp outside the years 1 to 9999.
pub fn within_calendar(value: i64, data_type: DataType) -> Result<i64> {
    let fits = match data_type {
        DataType::Date => datetime::days_in_range(value),
        _ => !data_type.is_timestamp() || datetime::micros_in_range(value),
    };
    if fits {
        Ok(value)
    } else {
        Err(datetime::year_out_of_range_refusal())
    }
}
