//! Casts of dates, timestamps and intervals.
//!
//! Spark also converts these to numbers and back. As a number, a timestamp counts the seconds since
//! 1970, and an interval counts its last field, so `INTERVAL '1 02' DAY TO HOUR` is 26.

use ethnum::I256;

use super::numbers;
use crate::base::error::{Class, Result};
use crate::data::datetime::{self, MICROS_PER_DAY, MICROS_PER_SECOND};
use crate::data::decimal::{DecimalType, divide_half_up};
use crate::data::{Cell, DataType, Dialect, IntervalField, IntervalType, Value};
use crate::expr::operand::digits_of_one;
use crate::expr::time_arithmetic::within_calendar;

/// The type under which a count of microseconds reads as seconds.
const SECONDS: DataType = DataType::Decimal(DecimalType {
    precision: 19,
    scale: 6,
});

/// Converts between dates, timestamps and times of day, by way of what the local clock reads.
pub fn convert(dialect: Dialect, time: i64, from: DataType, to: DataType) -> i64 {
    // In the hour that the clocks repeat, a reading would not lead back to the same instant.
    if let (DataType::TimestampLtz(_), DataType::TimestampLtz(digits)) = (from, to) {
        return datetime::truncate(time, digits);
    }
    let reading = match from {
        DataType::Date => time * MICROS_PER_DAY,
        DataType::TimestampLtz(_) => dialect.zone.reading(time),
        _ => time,
    };
    match to {
        DataType::TimestampNtz(digits) => datetime::truncate(reading, digits),
        DataType::TimestampLtz(digits) => dialect.zone.instant(datetime::truncate(reading, digits)),
        DataType::Time(digits) => datetime::truncate(reading, digits).rem_euclid(MICROS_PER_DAY),
        _ => reading.div_euclid(MICROS_PER_DAY),
    }
}

pub fn instant_to_number(dialect: Dialect, micros: i64, to: DataType) -> Result<Value> {
    if !to.is_integer() {
        return numbers::convert(dialect, Cell::Decimal(micros.into()), SECONDS, to);
    }
    // Even without ANSI mode, these seconds do not wrap around.
    let seconds = Cell::Int(micros.div_euclid(MICROS_PER_SECOND));
    numbers::convert(dialect.with_ansi(), seconds, DataType::BigInt, to)
}

/// Reads a number as seconds since 1970. What lies beyond a microsecond is cut off.
pub fn number_to_instant(number: Cell<'_>, from: DataType) -> Result<Value> {
    let micros = match number {
        Cell::Float(seconds) if !seconds.is_finite() => {
            let message = "A timestamp cannot be made of NaN or infinity.";
            return Err(Class::CastInvalidInput.error(message));
        }
        Cell::Float(seconds) => (seconds * MICROS_PER_SECOND as f64) as i64,
        // Spark takes true for one microsecond.
        Cell::Bool(flag) => flag.into(),
        exact => {
            let scaled_micros = I256::new(exact.unscaled()) * I256::from(MICROS_PER_SECOND);
            i64::try_from(scaled_micros / digits_of_one(from)).unwrap_or(i64::MAX)
        }
    };
    within_calendar(micros, DataType::TimestampLtz(6)).map(Value::Int)
}

pub fn interval_to_number(
    dialect: Dialect,
    length: i64,
    from: IntervalType,
    to: DataType,
) -> Result<Value> {
    let dialect = dialect.with_ansi();
    match from.last() {
        IntervalField::Second => {
            numbers::convert(dialect, Cell::Decimal(length.into()), SECONDS, to)
        }
        last => numbers::convert(
            dialect,
            Cell::Int(length / last.size()),
            DataType::BigInt,
            to,
        ),
    }
}

pub fn number_to_interval(number: Cell<'_>, from: DataType, to: IntervalType) -> Result<Value> {
    let scaled_length = I256::new(number.unscaled()) * I256::from(to.last().size());
    let length = divide_half_up(scaled_length, digits_of_one(from));
    if let Ok(length) = i128::try_from(length)
        && let Some(length) = to.fit(length)
    {
        return Ok(Value::Int(to.truncate(length)));
    }
    Err(Class::CastOverflow.error(format!("The number does not fit an INTERVAL {to}.")))
}
