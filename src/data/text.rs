//! Values to text and back, as each dialect's CAST does it.
//!
//! The engines agree on numbers, which both print as Java does, and differ on much else:
//!
//! | Value | Spark | Flink |
//! |---|---|---|
//! | A boolean | `true` | `TRUE` |
//! | A timestamp with three digits | `2024-03-07 10:00:00.5` | `2024-03-07 10:00:00.500` |
//! | Eighteen months | `INTERVAL '1-6' YEAR TO MONTH` | `+1-06` |
//!
//! [`Dialect::read`] accepts the forms that the engines share. `expr/cast/` and `formats/` add the
//! quirks of each engine's CAST and of each connector.

use super::datetime::{self, MICROS_PER_DAY};
use super::{Cell, DataType, Dialect, IntervalType, Value, binary, decimal, java_float};
use crate::base::zone::Zone;

impl Dialect {
    /// `CAST(cell AS STRING)`, or `None` for NULL.
    pub fn print(self, cell: Cell<'_>, data_type: DataType) -> Option<String> {
        let text = match (cell, data_type) {
            (Cell::Null, _) => return None,
            (Cell::Bool(value), _) if self.is_spark() || self.legacy_casts => value.to_string(),
            (Cell::Bool(value), _) => value.to_string().to_uppercase(),
            (Cell::Int(days), DataType::Date) => datetime::format_date(days),
            (Cell::Int(micros), DataType::Time(digits)) => datetime::format_time(micros, digits),
            (Cell::Int(local), DataType::TimestampNtz(digits)) => {
                self.print_timestamp(local, digits)
            }
            (Cell::Int(instant), DataType::TimestampLtz(digits)) => {
                self.print_timestamp(self.zone.reading(instant), digits)
            }
            (Cell::Int(value), DataType::Interval(fields)) => self.print_interval(value, fields),
            (Cell::Int(value), _) => value.to_string(),
            (Cell::Float(value), _) => java_float::to_string(value, data_type),
            (Cell::Decimal(unscaled), _) => {
                decimal::format(unscaled, data_type.as_decimal()?.scale)
            }
            (Cell::Text(text), DataType::Binary) => {
                String::from_utf8_lossy(&binary::bytes(text, data_type)).into()
            }
            (Cell::Text(text), _) => text.to_owned(),
        };
        Some(text)
    }

    /// Spark drops trailing zeros after the second. Flink prints as many digits as the type has.
    fn print_timestamp(self, local: i64, digits: u8) -> String {
        if self.is_spark() {
            datetime::format_timestamp(local, 0)
        } else {
            datetime::format_timestamp(datetime::truncate(local, digits), digits)
        }
    }

    fn print_interval(self, value: i64, fields: IntervalType) -> String {
        let magnitude = fields.format_magnitude(value);
        if self.is_spark() {
            let sign = if value < 0 { "-" } else { "" };
            return format!("INTERVAL '{sign}{magnitude}' {fields}");
        }
        // Flink always writes a sign, two digits for months and at least three after the second.
        let sign = if value < 0 { '-' } else { '+' };
        if let Some((years, months)) = magnitude.split_once('-') {
            return format!("{sign}{years}-{months:0>2}");
        }
        let (clock, fraction) = magnitude.split_once('.').unwrap_or((&magnitude, ""));
        format!("{sign}{clock}.{fraction:0<3}")
    }

    /// `CAST(text AS data_type)`, or `None` if the text is not a value of that type.
    pub fn read(self, text: &str, data_type: DataType) -> Option<Value> {
        let trimmed = text.trim();
        let value = match data_type {
            DataType::Null => return None,
            DataType::String => Value::Text(text.into()),
            DataType::Binary => binary::value(text.as_bytes()),
            DataType::Boolean => Value::Bool(read_boolean(trimmed)?),
            DataType::TinyInt | DataType::SmallInt | DataType::Int | DataType::BigInt => {
                let value = trimmed.parse().ok()?;
                if data_type.wrap(value) != value {
                    return None;
                }
                Value::Int(value)
            }
            DataType::Float => Value::Float(trimmed.parse::<f32>().ok()?.into()),
            DataType::Double => Value::Float(trimmed.parse().ok()?),
            DataType::Decimal(decimal) => Value::Decimal(decimal.parse(trimmed).flatten()?),
            DataType::Date => Value::Int(datetime::parse(trimmed)?.div_euclid(MICROS_PER_DAY)),
            DataType::Time(digits) => {
                Value::Int(datetime::truncate(datetime::parse_time(trimmed)?, digits))
            }
            DataType::TimestampNtz(digits) => {
                Value::Int(datetime::truncate(datetime::parse(trimmed)?, digits))
            }
            DataType::TimestampLtz(digits) => Value::Int(self.read_instant(trimmed, digits)?),
            DataType::Interval(fields) => Value::Int(fields.parse_literal(text)?),
        };
        Some(value)
    }

    /// Reads a TIMESTAMP_LTZ, which is in the session's time zone unless it ends with `Z` for UTC.
    fn read_instant(self, text: &str, digits: u8) -> Option<i64> {
        let (local_text, zone) = match text.strip_suffix('Z') {
            Some(in_utc) => (in_utc, Zone::UTC),
            None => (text, self.zone),
        };
        let local = datetime::truncate(datetime::parse(local_text)?, digits);
        Some(zone.instant(local))
    }
}

fn read_boolean(text: &str) -> Option<bool> {
    match text.to_lowercase().as_str() {
        "true" | "t" | "yes" | "y" | "1" => Some(true),
        "false" | "f" | "no" | "n" | "0" => Some(false),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::settings::Engine;

    #[test]
    fn doubles_print_as_in_java() {
        let spark = Dialect::in_utc(Engine::Spark);
        let print = |value| spark.print(Cell::Float(value), DataType::Double).unwrap();
        assert_eq!(print(1.0), "1.0");
        assert_eq!(print(-0.0), "-0.0");
        assert_eq!(print(0.001), "0.001");
        assert_eq!(print(0.0001), "1.0E-4");
        assert_eq!(print(9_999_999.0), "9999999.0");
        assert_eq!(print(1e7), "1.0E7");
        assert_eq!(print(-1.25e21), "-1.25E21");
        assert_eq!(print(f64::NEG_INFINITY), "-Infinity");
    }

    #[test]
    fn a_float_prints_only_the_digits_of_its_own_precision() {
        let spark = Dialect::in_utc(Engine::Spark);
        let printed = spark.print(Cell::Float(0.1_f32.into()), DataType::Float);
        assert_eq!(printed.unwrap(), "0.1");
    }
}
