//! One field as a value. The connectors accept fewer spellings than CAST does, and each has its
//! quirks.

use super::time_formats::TimeFormats;
use crate::data::{DataType, Dialect, Value, datetime};

pub enum FieldReading {
    Exact(Value),
    /// The engine accepts the field and takes it for something that it does not say.
    Altered(Value),
    Malformed,
    /// A timestamp with nanoseconds, which Flink would keep.
    TooFine,
}

pub fn read(
    dialect: Dialect,
    times: &TimeFormats,
    text: &str,
    data_type: DataType,
) -> FieldReading {
    if dialect.is_spark() {
        times
            .read(dialect, text, data_type)
            .map_or(FieldReading::Malformed, FieldReading::Exact)
    } else {
        flink(dialect, text, data_type).unwrap_or(FieldReading::Malformed)
    }
}

pub fn spark(dialect: Dialect, text: &str, data_type: DataType) -> Option<Value> {
    let cast = || dialect.read(text, data_type);
    match data_type {
        DataType::Float | DataType::Double
            if !is_java_double(text) && !matches!(text, "Inf" | "-Inf") =>
        {
            None
        }
        DataType::Boolean => boolean(text),
        DataType::Instant(_) => cast().or_else(|| instant_with_offset(text)),
        _ if data_type.as_decimal().is_some() && text.trim() != text => None,
        DataType::Decimal(_) if text.contains(',') => {
            dialect.read(&text.replace(',', ""), data_type)
        }
        _ => cast(),
    }
}

fn flink(dialect: Dialect, text: &str, data_type: DataType) -> Option<FieldReading> {
    let trimmed = text.trim();
    let cast = || dialect.read(text, data_type);
    match data_type {
        DataType::Float | DataType::Double if !is_java_double(text) => None,
        // Java reads its own literals, such as `1.5d`.
        DataType::Float | DataType::Double => dialect
            .read(
                trimmed
                    .strip_suffix(['d', 'D', 'f', 'F'])
                    .unwrap_or(trimmed),
                data_type,
            )
            .map(FieldReading::Exact),
        // Java's `parseBoolean` takes every other word for false, even `yes`, `1` and an empty one.
        DataType::Boolean => Some(boolean(trimmed).map_or(
            FieldReading::Altered(Value::Bool(false)),
            FieldReading::Exact,
        )),
        DataType::Decimal(decimal) => Some(
            decimal
                .parse(trimmed)?
                .map(Value::Decimal)
                .map_or(FieldReading::Altered(Value::Null), FieldReading::Exact),
        ),
        DataType::Date if !is_bare_date(text) => None,
        _ if datetime::loses_nanoseconds(trimmed, data_type) => {
            cast().map(|_| FieldReading::TooFine)
        }
        DataType::Timestamp(_) => sql_timestamp(trimmed, cast()?),
        DataType::Instant(_) => sql_timestamp(trimmed.strip_suffix('Z')?, cast()?),
        _ => cast().map(FieldReading::Exact),
    }
}

pub fn is_bare_date(text: &str) -> bool {
    text.matches('-').count() == 2
        && text
            .bytes()
            .all(|byte| byte == b'-' || byte.is_ascii_digit())
}

fn boolean(text: &str) -> Option<Value> {
    text.to_ascii_lowercase().parse().ok().map(Value::Bool)
}

/// Rust also reads `inf` and `nan`, in any letter case.
fn is_java_double(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_digit())
        || matches!(
            text.trim().trim_start_matches(['+', '-']),
            "NaN" | "Infinity"
        )
}

fn instant_with_offset(text: &str) -> Option<Value> {
    let micros = text
        .trim()
        .parse::<jiff::Timestamp>()
        .ok()?
        .as_microsecond();
    datetime::micros_in_range(micros).then_some(Value::Int(micros))
}

/// Accepts what CAST made of `text` if that is in SQL's own format, and notices digits that the
/// type cut off.
fn sql_timestamp(text: &str, cast: Value) -> Option<FieldReading> {
    const SHAPE: &[u8] = b"0000-00-00 00:00:00";
    let shape = text
        .bytes()
        .map(|byte| if byte.is_ascii_digit() { b'0' } else { byte });
    if !shape.take(SHAPE.len()).eq(SHAPE.iter().copied()) {
        return None;
    }
    Some(if datetime::parse(text)? == cast.cell().int() {
        FieldReading::Exact(cast)
    } else {
        FieldReading::Altered(cast)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::decimal::DecimalType;
    use crate::formats::testing::{FLINK, SPARK};

    #[test]
    fn each_connector_has_its_own_spellings() {
        let money = DataType::Decimal(DecimalType {
            precision: 6,
            scale: 2,
        });
        for (text, data_type, in_spark, in_flink) in [
            (" 7", DataType::Int, "malformed", "7"),
            ("3000000000", DataType::Int, "malformed", "malformed"),
            ("Inf", DataType::Double, "Infinity", "malformed"),
            ("nan", DataType::Double, "malformed", "malformed"),
            ("TRUE", DataType::Boolean, "true", "true"),
            ("yes", DataType::Boolean, "malformed", "altered to false"),
            ("1,234.5", money, "1234.50", "malformed"),
            ("12345", money, "malformed", "altered to NULL"),
            (
                "2024-03-07 10:00:00",
                DataType::Date,
                "2024-03-07",
                "malformed",
            ),
            (
                "2024-03-07",
                DataType::Timestamp(3),
                "2024-03-07 00:00:00",
                "malformed",
            ),
            (
                "2024-03-07T10:00:00",
                DataType::Timestamp(3),
                "2024-03-07 10:00:00",
                "malformed",
            ),
            (
                "2024-03-07 10:00:00.5",
                DataType::Timestamp(0),
                "2024-03-07 10:00:00",
                "altered to 2024-03-07 10:00:00",
            ),
            (
                "2024-03-07 10:00:00Z",
                DataType::Instant(3),
                "2024-03-07 10:00:00",
                "2024-03-07 10:00:00",
            ),
            (
                "2024-03-07T10:00:00+02:00",
                DataType::Instant(6),
                "2024-03-07 08:00:00",
                "malformed",
            ),
        ] {
            let print = |value: Value| {
                SPARK
                    .print(value.cell(), data_type)
                    .unwrap_or("NULL".into())
            };
            let outcome = |dialect| match read(dialect, &TimeFormats::default(), text, data_type) {
                FieldReading::Exact(value) => print(value),
                FieldReading::Altered(value) => format!("altered to {}", print(value)),
                FieldReading::Malformed => "malformed".into(),
                FieldReading::TooFine => "too fine".into(),
            };
            assert_eq!(
                [outcome(SPARK), outcome(FLINK)],
                [in_spark, in_flink],
                "{text}"
            );
        }
    }
}
