//! Converts the text of one field to a value, as Spark's `UnivocityParser` and Flink's
//! `CsvToRowDataConverters` do. The JSON formats use the same conversions.
//!
//! A connector does not use CAST. It calls Java's own parsing methods, which accept fewer spellings
//! and have quirks of their own. So each function here starts from [`Dialect::read`], and lists
//! where its connector departs from that. The test at the end shows the two side by side.

use crate::data::{DataType, Dialect, Value, datetime};

/// What a connector makes of a field.
pub enum FieldReading {
    Exact(Value),
    /// The engine accepts the field, but takes it for something other than what it says. Weir does
    /// the same, and warns.
    Altered(Value),
    Malformed,
    /// The field is a timestamp with nanoseconds, which Flink would keep and Weir cannot.
    TooFine,
}

impl FieldReading {
    pub fn exact_or_malformed(value: Option<Value>) -> FieldReading {
        value.map_or(FieldReading::Malformed, FieldReading::Exact)
    }
}

/// Reads a field as Spark does if the table has no pattern for its type. Returns `None` if the
/// field is malformed.
pub fn read_as_spark(dialect: Dialect, text: &str, data_type: DataType) -> Option<Value> {
    let cast = || dialect.read(text, data_type);
    match data_type {
        DataType::Float | DataType::Double => {
            // `Inf` and `-Inf` are the defaults of the options `positiveInf` and `negativeInf`.
            let is_number = is_java_double(text) || matches!(text, "Inf" | "-Inf");
            if is_number { cast() } else { None }
        }
        DataType::Boolean => read_boolean(text),
        DataType::TimestampLtz(_) => cast().or_else(|| read_instant_with_offset(text)),
        // Unlike CAST, Java does not trim an integer or a decimal.
        _ if data_type.as_decimal().is_some() && text.trim() != text => None,
        DataType::Decimal(_) if text.contains(',') => {
            dialect.read(&text.replace(',', ""), data_type)
        }
        _ => cast(),
    }
}

/// Reads a field as Flink does.
pub fn read_as_flink(dialect: Dialect, text: &str, data_type: DataType) -> FieldReading {
    let trimmed = text.trim();
    let cast = || dialect.read(text, data_type);
    match data_type {
        DataType::Float | DataType::Double if !is_java_double(text) => FieldReading::Malformed,
        DataType::Float | DataType::Double => {
            // Java also reads its own literals, such as `1.5d`.
            let number = trimmed
                .strip_suffix(['d', 'D', 'f', 'F'])
                .unwrap_or(trimmed);
            FieldReading::exact_or_malformed(dialect.read(number, data_type))
        }
        DataType::Boolean => match read_boolean(trimmed) {
            Some(value) => FieldReading::Exact(value),
            // Java's `parseBoolean` takes any other word for false, even `yes`, `1` and an empty
            // one.
            None => FieldReading::Altered(Value::Bool(false)),
        },
        DataType::Decimal(decimal) => match decimal.parse(trimmed) {
            Some(Some(unscaled)) => FieldReading::Exact(Value::Decimal(unscaled)),
            // A number that overflows its type is not an error.
            Some(None) => FieldReading::Altered(Value::Null),
            None => FieldReading::Malformed,
        },
        DataType::Date if !is_bare_date(text) => FieldReading::Malformed,
        _ if datetime::loses_nanoseconds(trimmed, data_type) => match cast() {
            Some(_) => FieldReading::TooFine,
            None => FieldReading::Malformed,
        },
        DataType::TimestampNtz(_) => check_sql_timestamp(trimmed, cast()),
        // A TIMESTAMP_LTZ has to be written in UTC.
        DataType::TimestampLtz(_) => match trimmed.strip_suffix('Z') {
            Some(in_utc) => check_sql_timestamp(in_utc, cast()),
            None => FieldReading::Malformed,
        },
        _ => FieldReading::exact_or_malformed(cast()),
    }
}

/// Whether `text` has the shape of `2024-03-07`, with no time of day and no spaces.
pub fn is_bare_date(text: &str) -> bool {
    text.matches('-').count() == 2
        && text
            .bytes()
            .all(|byte| byte == b'-' || byte.is_ascii_digit())
}

/// Reads only `true` and `false`, in any letter case.
fn read_boolean(text: &str) -> Option<Value> {
    text.to_ascii_lowercase().parse().ok().map(Value::Bool)
}

/// Rules out the words that Rust reads as a double and Java does not, such as `inf` and `nan`.
fn is_java_double(text: &str) -> bool {
    if text.bytes().any(|byte| byte.is_ascii_digit()) {
        return true;
    }
    let word = text.trim().trim_start_matches(['+', '-']);
    matches!(word, "NaN" | "Infinity")
}

/// Reads a time such as `2024-03-07T10:00:00+02:00`.
fn read_instant_with_offset(text: &str) -> Option<Value> {
    let instant: jiff::Timestamp = text.trim().parse().ok()?;
    let micros = instant.as_microsecond();
    datetime::micros_in_range(micros).then_some(Value::Int(micros))
}

/// Accepts what CAST made of `text`, provided that the text is in SQL's full format. The value is
/// altered if its type has cut off some digits.
fn check_sql_timestamp(text: &str, cast: Option<Value>) -> FieldReading {
    const SHAPE: &[u8] = b"0000-00-00 00:00:00";

    let Some(value) = cast else {
        return FieldReading::Malformed;
    };
    let shape = text
        .bytes()
        .map(|byte| if byte.is_ascii_digit() { b'0' } else { byte });
    if !shape.take(SHAPE.len()).eq(SHAPE.iter().copied()) {
        return FieldReading::Malformed;
    }
    match datetime::parse(text) {
        Some(written) if written == value.cell().int() => FieldReading::Exact(value),
        Some(_) => FieldReading::Altered(value),
        None => FieldReading::Malformed,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::decimal::DecimalType;
    use crate::formats::testing::{FLINK, SPARK};

    /// What Spark and Flink make of a field, in the form `Spark's | Flink's`.
    fn readings(text: &str, data_type: DataType) -> String {
        let print = |value: Value| {
            SPARK
                .print(value.cell(), data_type)
                .unwrap_or("NULL".into())
        };
        let describe = |reading| match reading {
            FieldReading::Exact(value) => print(value),
            FieldReading::Altered(value) => format!("altered to {}", print(value)),
            FieldReading::Malformed => "malformed".into(),
            FieldReading::TooFine => "too fine".into(),
        };
        let spark = FieldReading::exact_or_malformed(read_as_spark(SPARK, text, data_type));
        let flink = read_as_flink(FLINK, text, data_type);
        format!("{} | {}", describe(spark), describe(flink))
    }

    #[test]
    fn each_connector_has_its_own_spellings_of_numbers_and_booleans() {
        let money = DataType::Decimal(DecimalType::bounded(6, 2));
        assert_eq!(readings(" 7", DataType::Int), "malformed | 7");
        assert_eq!(
            readings("3000000000", DataType::Int),
            "malformed | malformed"
        );
        assert_eq!(readings("Inf", DataType::Double), "Infinity | malformed");
        assert_eq!(readings("nan", DataType::Double), "malformed | malformed");
        assert_eq!(readings("TRUE", DataType::Boolean), "true | true");
        assert_eq!(
            readings("yes", DataType::Boolean),
            "malformed | altered to false"
        );
        assert_eq!(readings("1,234.5", money), "1234.50 | malformed");
        assert_eq!(readings("12345", money), "malformed | altered to NULL");
    }

    #[test]
    fn flink_reads_times_only_in_their_exact_format() {
        assert_eq!(
            readings("2024-03-07 10:00:00", DataType::Date),
            "2024-03-07 | malformed"
        );
        assert_eq!(
            readings("2024-03-07", DataType::TimestampNtz(3)),
            "2024-03-07 00:00:00 | malformed"
        );
        assert_eq!(
            readings("2024-03-07T10:00:00", DataType::TimestampNtz(3)),
            "2024-03-07 10:00:00 | malformed"
        );
        assert_eq!(
            readings("2024-03-07 10:00:00.5", DataType::TimestampNtz(0)),
            "2024-03-07 10:00:00 | altered to 2024-03-07 10:00:00"
        );
        assert_eq!(
            readings("2024-03-07 10:00:00Z", DataType::TimestampLtz(3)),
            "2024-03-07 10:00:00 | 2024-03-07 10:00:00"
        );
        assert_eq!(
            readings("2024-03-07T10:00:00+02:00", DataType::TimestampLtz(6)),
            "2024-03-07 08:00:00 | malformed"
        );
    }
}
