//! Casts from strings.
//!
//! [`Dialect::read`] reads the usual spelling of each type, as the file readers need it. Spark's
//! CAST accepts all of that and some looser forms too. Flink's accepts other loose forms, and
//! refuses a few of the usual ones.

use super::times;
use crate::base::error::{Class, Result};
use crate::base::zone::{self, Zone};
use crate::data::{DataType, Dialect, Value, datetime};
use crate::expr::arithmetic::decimal_or_overflow;

/// Java reads its own literals, such as `1.5d`, as floating-point numbers.
const JAVA_FLOAT_SUFFIXES: [char; 4] = ['d', 'D', 'f', 'F'];

pub fn read(dialect: Dialect, text: &str, to: DataType) -> Result<Value> {
    let value = if dialect.is_spark() {
        dialect
            .read(text, to)
            .or_else(|| read_loosely_in_spark(dialect, text.trim(), to))
    } else {
        read_in_flink(dialect, text, to)
    };
    match value {
        Some(_) if datetime::loses_nanoseconds(text, to) => Err(datetime::nanoseconds_refusal()),
        Some(value) => Ok(value),
        None => unreadable(dialect, text, to),
    }
}

/// The outcome for text that was not read. Text that is well formed but out of range is not
/// reported as malformed.
fn unreadable(dialect: Dialect, text: &str, to: DataType) -> Result<Value> {
    if dialect.is_spark() {
        if let DataType::Decimal(target) = to
            && target.parse(text.trim()).is_some()
        {
            return Ok(decimal_or_overflow(dialect, None, target)?.to_value());
        }
        if has_far_year(dialect, text, to) {
            return Err(datetime::year_out_of_range_refusal());
        }
    }
    let class = if to.is_interval() {
        Class::InvalidIntervalFormat
    } else {
        Class::CastInvalidInput
    };
    let target = dialect.sql_type(to);
    Err(class.error(format!("'{text}' cannot be read as {target}.")))
}

/// Whether the text is a time that Spark reads, with a year outside Weir's calendar.
fn has_far_year(dialect: Dialect, text: &str, to: DataType) -> bool {
    let near = datetime::with_near_year(text.trim(), to.max_year_digits());
    to.is_datetime() && near.is_some_and(|near| read(dialect, &near, to).is_ok())
}

/// The forms that Spark's CAST reads beyond the usual ones.
fn read_loosely_in_spark(dialect: Dialect, text: &str, to: DataType) -> Option<Value> {
    match to {
        // Whatever follows a whole date is ignored.
        DataType::Date => {
            let date = text.split([' ', 'T']).next()?;
            if date.matches('-').count() != 2 {
                return None;
            }
            dialect.read(date, to)
        }
        // The text may end in a time zone, which a type without one ignores.
        DataType::TimestampNtz(_) | DataType::TimestampLtz(_) => {
            let (reading, zone_name) = zone::split_off(text);
            let zone = Zone::named(zone_name?).ok()?;
            Dialect { zone, ..dialect }.read(reading, to)
        }
        DataType::Float | DataType::Double if text.contains(char::is_numeric) => {
            dialect.read(text.strip_suffix(JAVA_FLOAT_SUFFIXES)?, to)
        }
        _ if to.is_integer() && dialect.is_non_ansi_spark() => dialect.read(&whole_part(text)?, to),
        _ => None,
    }
}

fn read_in_flink(dialect: Dialect, text: &str, to: DataType) -> Option<Value> {
    let trimmed = text.trim();
    match to {
        DataType::Boolean if trimmed != text => None,
        // A time may follow the date after a space, but not after a `T`.
        DataType::Date => {
            let date = trimmed.split(' ').next()?;
            if date.contains('T') {
                return None;
            }
            dialect.read(date, to)
        }
        DataType::TimestampNtz(_) | DataType::TimestampLtz(_) => {
            let reading = datetime::parse_sql_timestamp(text)?;
            let time = times::convert(dialect, reading, DataType::TimestampNtz(6), to);
            Some(Value::Int(time))
        }
        DataType::Float | DataType::Double if trimmed.contains(char::is_numeric) => {
            let number = trimmed.strip_suffix(JAVA_FLOAT_SUFFIXES).unwrap_or(trimmed);
            dialect.read(number, to)
        }
        // Java knows no other spelling of what is not finite, such as `inf`.
        DataType::Float | DataType::Double
            if !trimmed.ends_with("NaN") && !trimmed.ends_with("Infinity") =>
        {
            None
        }
        _ if to.is_integer() && trimmed.contains('.') => dialect.read(&whole_part(trimmed)?, to),
        _ => dialect.read(text, to),
    }
}

/// What stands before the point of a number with a fraction: `12` for `12.5`, and `-0` for `-.5`.
fn whole_part(number: &str) -> Option<String> {
    let (whole, fraction) = number.split_once('.')?;
    if whole.ends_with(' ') || !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    match whole {
        "" | "+" | "-" => Some(format!("{whole}0")),
        _ => Some(whole.to_owned()),
    }
}
