//! Values to text and back, as each dialect's CAST does it.

use super::{Cell, DataType, Dialect, IntervalType, Value, binary, datetime, decimal, java_float};
use crate::base::zone::Zone;

impl Dialect {
    /// `CAST(cell AS STRING)`; `None` for NULL.
    pub fn print(self, cell: Cell<'_>, data_type: DataType) -> Option<String> {
        let timestamp = |micros: i64, digits: u8| match self.is_spark() {
            true => datetime::format_timestamp(micros, 0),
            false => datetime::format_timestamp(datetime::truncate(micros, digits), digits),
        };
        Some(match (cell, data_type) {
            (Cell::Null, _) => return None,
            (Cell::Bool(value), _) if self.is_spark() || self.legacy_casts => value.to_string(),
            (Cell::Bool(value), _) => value.to_string().to_uppercase(),
            (Cell::Int(days), DataType::Date) => datetime::format_date(days),
            (Cell::Int(micros), DataType::Timestamp(digits)) => timestamp(micros, digits),
            (Cell::Int(micros), DataType::Time(digits)) => datetime::format_time(micros, digits),
            (Cell::Int(micros), DataType::Instant(digits)) => {
                timestamp(self.zone.reading(micros), digits)
            }
            (Cell::Int(length), DataType::Interval(fields)) => self.print_interval(length, fields),
            (Cell::Int(value), _) => value.to_string(),
            (Cell::Float(value), _) => java_float::to_string(value, data_type),
            (Cell::Decimal(unscaled), _) => {
                decimal::format(unscaled, data_type.as_decimal()?.scale)
            }
            (Cell::Text(text), DataType::Binary) => {
                String::from_utf8_lossy(&binary::bytes(text, data_type)).into()
            }
            (Cell::Text(text), _) => text.to_owned(),
        })
    }

    fn print_interval(self, length: i64, fields: IntervalType) -> String {
        let (sign, size) = (
            if length < 0 { "-" } else { "" },
            fields.format_size(length),
        );
        if self.is_spark() {
            return format!("INTERVAL '{sign}{size}' {fields}");
        } else if let Some((years, months)) = size.split_once('-') {
            return format!("{sign:+<1}{years}-{months:0>2}");
        }
        let (clock, fraction) = size.split_once('.').unwrap_or((&size, ""));
        format!("{sign:+<1}{clock}.{fraction:0<3}")
    }

    /// `CAST(text AS data_type)`; `None` if the text is no such value.
    pub fn read(self, text: &str, data_type: DataType) -> Option<Value> {
        let trimmed = text.trim();
        match data_type {
            DataType::String => Some(Value::Text(text.into())),
            DataType::Binary => Some(binary::value(text.as_bytes())),
            DataType::Boolean => match trimmed.to_lowercase().as_str() {
                "true" | "t" | "yes" | "y" | "1" => Some(Value::Bool(true)),
                "false" | "f" | "no" | "n" | "0" => Some(Value::Bool(false)),
                _ => None,
            },
            DataType::TinyInt | DataType::SmallInt | DataType::Int | DataType::BigInt => trimmed
                .parse()
                .ok()
                .filter(|value| data_type.wrap(*value) == *value)
                .map(Value::Int),
            DataType::Float => trimmed
                .parse::<f32>()
                .ok()
                .map(|value| Value::Float(value.into())),
            DataType::Double => trimmed.parse().ok().map(Value::Float),
            DataType::Decimal(decimal) => decimal.parse(trimmed)?.map(Value::Decimal),
            DataType::Date => datetime::parse(trimmed)
                .map(|at| Value::Int(at.div_euclid(datetime::MICROS_PER_DAY))),
            DataType::Time(digits) => Some(Value::Int(datetime::truncate(
                datetime::parse_time(trimmed)?,
                digits,
            ))),
            DataType::Timestamp(digits) => Some(Value::Int(datetime::truncate(
                datetime::parse(trimmed)?,
                digits,
            ))),
            DataType::Instant(digits) => {
                let (local, zone) = trimmed
                    .strip_suffix('Z')
                    .map_or((trimmed, self.zone), |utc| (utc, Zone::UTC));
                Some(Value::Int(zone.instant(datetime::truncate(
                    datetime::parse(local)?,
                    digits,
                ))))
            }
            DataType::Interval(fields) => fields.parse_literal(text).map(Value::Int),
            DataType::Null => None,
        }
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
        let printed = [
            1.0,
            -0.0,
            0.001,
            0.0001,
            9_999_999.0,
            1e7,
            -1.25e21,
            f64::NEG_INFINITY,
        ]
        .map(print);
        assert_eq!(
            printed,
            [
                "1.0",
                "-0.0",
                "0.001",
                "1.0E-4",
                "9999999.0",
                "1.0E7",
                "-1.25E21",
                "-Infinity"
            ]
        );
        assert_eq!(
            spark
                .print(Cell::Float(0.1_f32.into()), DataType::Float)
                .unwrap(),
            "0.1"
        );
    }
}
