//! Casts from strings. Spark's CAST reads more than its file readers do, and Flink's reads
//! otherwise.

use super::times::between;
use crate::base::error::{Class, Result};
use crate::base::zone::{self, Zone};
use crate::data::{DataType, Dialect, Value, datetime};
use crate::expr::arithmetic::decimal_or_overflow;

pub fn read(dialect: Dialect, text: &str, to: DataType) -> Result<Value> {
    let value = match if dialect.is_spark() {
        dialect.read(text, to)
    } else {
        read_in_flink(dialect, text, to)
    } {
        None if dialect.is_spark() => read_loosely(dialect, text.trim(), to),
        value => value,
    };
    match (value, to) {
        (Some(_), _) if datetime::loses_nanoseconds(text, to) => Err(datetime::too_fine()),
        (Some(value), _) => Ok(value),
        (None, DataType::Decimal(target))
            if dialect.is_spark() && target.parse(text.trim()).is_some() =>
        {
            Ok(decimal_or_overflow(dialect, None, target)?.to_value())
        }
        (None, _) if dialect.is_spark() && has_far_year(dialect, text, to) => {
            Err(datetime::beyond_calendar())
        }
        (None, _) => {
            let class = if to.is_interval() {
                Class::InvalidIntervalFormat
            } else {
                Class::CastInvalidInput
            };
            Err(class.error(format!(
                "'{text}' cannot be read as {}.",
                dialect.sql_type(to)
            )))
        }
    }
}

fn has_far_year(dialect: Dialect, text: &str, to: DataType) -> bool {
    let near = datetime::with_near_year(text.trim(), to.year_digits());
    to.is_datetime() && near.is_some_and(|near| read(dialect, &near, to).is_ok())
}

fn read_in_flink(dialect: Dialect, text: &str, to: DataType) -> Option<Value> {
    let trimmed = text.trim();
    match to {
        DataType::Boolean if trimmed != text => None,
        DataType::Date => dialect.read(
            trimmed
                .split(' ')
                .next()
                .filter(|date| !date.contains('T'))?,
            to,
        ),
        DataType::Timestamp(_) | DataType::Instant(_) => {
            let local = datetime::parse_sql_timestamp(text)?;
            Some(Value::Int(between(
                dialect,
                local,
                DataType::Timestamp(6),
                to,
            )))
        }
        // Java reads its own literals, such as `1.5d`, and no other spelling of what is not finite.
        DataType::Float | DataType::Double if trimmed.contains(char::is_numeric) => dialect.read(
            trimmed
                .strip_suffix(['d', 'D', 'f', 'F'])
                .unwrap_or(trimmed),
            to,
        ),
        DataType::Float | DataType::Double
            if !trimmed.ends_with("NaN") && !trimmed.ends_with("Infinity") =>
        {
            None
        }
        _ if to.is_integer() && trimmed.contains('.') => dialect.read(&whole_part(trimmed)?, to),
        _ => dialect.read(text, to),
    }
}

fn read_loosely(dialect: Dialect, text: &str, to: DataType) -> Option<Value> {
    match to {
        // Whatever follows a whole date is ignored.
        DataType::Date => {
            let date = text
                .split([' ', 'T'])
                .next()
                .filter(|date| date.matches('-').count() == 2);
            date.and_then(|date| dialect.read(date, to))
        }
        DataType::Timestamp(_) | DataType::Instant(_) => with_zone(dialect, text, to),
        // Java reads its own literals, such as `1.5d`.
        DataType::Float | DataType::Double => {
            let number = text.strip_suffix(['d', 'D', 'f', 'F']);
            number
                .filter(|number| number.contains(char::is_numeric))
                .and_then(|number| dialect.read(number, to))
        }
        _ if to.is_integer() && dialect.is_legacy() => {
            whole_part(text).and_then(|whole| dialect.read(&whole, to))
        }
        _ => None,
    }
}

/// A type without a zone ignores the one that the text names.
fn with_zone(dialect: Dialect, text: &str, to: DataType) -> Option<Value> {
    let (reading, name) = zone::split_off(text);
    Dialect {
        zone: Zone::named(name?).ok()?,
        ..dialect
    }
    .read(reading, to)
}

fn whole_part(number: &str) -> Option<String> {
    let (whole, fraction) = number.split_once('.')?;
    let zero = if matches!(whole, "" | "+" | "-") {
        "0"
    } else {
        ""
    };
    (fraction.bytes().all(|byte| byte.is_ascii_digit()) && !whole.ends_with(' '))
        .then(|| [whole, zero].concat())
}
