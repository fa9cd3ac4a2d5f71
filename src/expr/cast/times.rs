//! Casts of dates, timestamps and intervals. As a number, a timestamp counts seconds and an
//! interval its last field.

use ethnum::I256;

use super::from_number;
use crate::base::error::{Class, Result};
use crate::data::datetime::{self, MICROS_PER_DAY, MICROS_PER_SECOND};
use crate::data::decimal::{DecimalType, divide_half_up};
use crate::data::{Cell, DataType, Dialect, IntervalField, IntervalType, Value};
use crate::expr::arithmetic::within_calendar;

/// The type under which a count of microseconds reads as seconds.
const SECONDS: DataType = DataType::Decimal(DecimalType {
    precision: 19,
    scale: 6,
});

pub fn between(dialect: Dialect, time: i64, from: DataType, to: DataType) -> i64 {
    if let (DataType::Instant(_), DataType::Instant(digits)) = (from, to) {
        return datetime::truncate(time, digits);
    }
    let local = match from {
        DataType::Date => time * MICROS_PER_DAY,
        DataType::Instant(_) => dialect.zone.reading(time),
        _ => time,
    };
    match to {
        DataType::Timestamp(digits) => datetime::truncate(local, digits),
        DataType::Instant(digits) => dialect.zone.instant(datetime::truncate(local, digits)),
        DataType::Time(digits) => datetime::truncate(local, digits).rem_euclid(MICROS_PER_DAY),
        _ => local.div_euclid(MICROS_PER_DAY),
    }
}

pub fn instant_to_number(dialect: Dialect, micros: i64, to: DataType) -> Result<Value> {
    if to.is_integer() {
        // Even without ANSI mode, these seconds do not wrap around.
        from_number(
            dialect.strict(),
            Cell::Int(micros.div_euclid(MICROS_PER_SECOND)),
            DataType::BigInt,
            to,
        )
    } else {
        from_number(dialect, Cell::Decimal(micros.into()), SECONDS, to)
    }
}

/// What lies beyond a microsecond is cut off.
pub fn number_to_instant(cell: Cell<'_>, from: DataType) -> Result<Value> {
    let micros = match cell {
        Cell::Float(seconds) if !seconds.is_finite() => {
            return Err(
                Class::CastInvalidInput.error("A timestamp cannot be made of NaN or infinity.")
            );
        }
        Cell::Float(seconds) => (seconds * MICROS_PER_SECOND as f64) as i64,
        // Spark takes true for one microsecond.
        Cell::Bool(flag) => flag.into(),
        exact => {
            i64::try_from(I256::new(exact.unscaled()) * I256::from(MICROS_PER_SECOND) / one(from))
                .unwrap_or(i64::MAX)
        }
    };
    within_calendar(micros, DataType::Instant(6)).map(Value::Int)
}

pub fn interval_to_number(
    dialect: Dialect,
    length: i64,
    from: IntervalType,
    to: DataType,
) -> Result<Value> {
    match from.last() {
        IntervalField::Second => {
            from_number(dialect.strict(), Cell::Decimal(length.into()), SECONDS, to)
        }
        last => from_number(
            dialect.strict(),
            Cell::Int(length / last.size()),
            DataType::BigInt,
            to,
        ),
    }
}

pub fn number_to_interval(cell: Cell<'_>, from: DataType, to: IntervalType) -> Result<Value> {
    let length = divide_half_up(
        I256::new(cell.unscaled()) * I256::from(to.last().size()),
        one(from),
    );
    match i128::try_from(length)
        .ok()
        .and_then(|length| to.fit(length))
    {
        Some(length) => Ok(Value::Int(to.truncate(length))),
        None => {
            Err(Class::CastOverflow.error(format!("The number does not fit an INTERVAL {to}.")))
        }
    }
}

/// The digits that stand for 1 in an exact numeric type.
fn one(data_type: DataType) -> I256 {
    I256::new(10).pow(
        data_type
            .as_decimal()
            .map_or(0, |decimal| decimal.scale.into()),
    )
}
