//! Literals: numbers, strings, Booleans, NULL, and typed ones such as `DATE '2024-03-07'`.
//!
//! A literal gets its type here, since that depends only on how it is written. `1` is an INT,
//! `3000000000` a BIGINT, `1.50` a DECIMAL(3, 2) and `1.5e0` a DOUBLE. Intervals are in
//! [`super::interval`].

use super::cursor::Parser;
use crate::base::error::{Class, Error, Result};
use crate::base::lexer::TokenKind;
use crate::base::settings::Engine;
use crate::base::zone;
use crate::data::datetime::{self, MICROS_PER_DAY};
use crate::data::decimal::{DecimalType, MAX_PRECISION};
use crate::data::{DataType, Dialect, Value, binary};
use crate::sql::keywords::is_listed;

/// A literal's value and type.
pub type TypedValue = (Value, DataType);

/// What Spark takes for a date or a timestamp besides a reading of the clock.
const SPECIAL_TIMES: &str = "EPOCH NOW TODAY TOMORROW YESTERDAY";

impl Parser<'_> {
    /// The literal that comes next, if one does.
    pub fn literal(&mut self) -> Result<Option<TypedValue>> {
        self.refuse(&["TIMESTAMP WITH"])?;
        let second = self.ahead(1).kind;
        if second == TokenKind::String
            && let Some(literal) = self.typed_literal()?
        {
            return Ok(Some(literal));
        }
        let literal =
            if self.at_kind(TokenKind::Number) || (self.at("-") && second == TokenKind::Number) {
                self.number()?
            } else if self.at_kind(TokenKind::String) {
                self.text_literal()?
            } else if self.eat("NULL") {
                (Value::Null, DataType::Null)
            } else if self.eat("TRUE") {
                (Value::Bool(true), DataType::Boolean)
            } else if self.eat("FALSE") {
                (Value::Bool(false), DataType::Boolean)
            } else if self.is_flink() && self.eat("UNKNOWN") {
                (Value::Null, DataType::Boolean)
            } else if self.at_interval() {
                self.interval()?
            } else {
                return Ok(None);
            };
        Ok(Some(literal))
    }

    /// `type 'text'`, if the word before the string names a type that has such literals.
    fn typed_literal(&mut self) -> Result<Option<TypedValue>> {
        let unsupported_type = if self.is_spark() { "TIME" } else { "X" };
        if self.at(unsupported_type) {
            Err(self.unsupported(&format!("literals of the form {}'...'", self.text())))
        } else if self.is_flink() && self.at_one_of("DATE TIME TIMESTAMP") {
            self.flink_datetime().map(Some)
        } else if self.is_spark() && self.at_one_of("DATE TIMESTAMP TIMESTAMP_LTZ TIMESTAMP_NTZ") {
            self.spark_datetime().map(Some)
        } else if self.at("X") {
            self.hexadecimal().map(Some)
        } else {
            Ok(None)
        }
    }

    /// A string. Spark joins strings that follow each other into one.
    fn text_literal(&mut self) -> Result<TypedValue> {
        let mut text = self.string()?.text;
        while self.is_spark() && self.at_kind(TokenKind::String) {
            text += &self.string()?.text;
        }
        Ok((Value::Text(text.into()), DataType::String))
    }

    /// `[-]digits[suffix]`, as the first of its possible types that can hold it. The sign belongs
    /// to the literal, so that the smallest INT is an INT although its digits alone are not.
    fn number(&mut self) -> Result<TypedValue> {
        let start = self.here();
        let sign = if self.eat("-") { "-" } else { "" };
        let written = self.text();
        let mut digits = written.trim_end_matches(char::is_alphabetic);
        let suffix = written[digits.len()..].to_uppercase();
        // To Flink, `1.` is a whole number.
        if self.is_flink() && suffix.is_empty() {
            digits = digits.trim_end_matches('.');
        }
        let Some(types) = possible_types(digits, &suffix, self.engine) else {
            return Err(self.expected("a number"));
        };
        self.advance();

        let text = format!("{sign}{digits}");
        let dialect = Dialect::in_utc(self.engine);
        for data_type in types {
            match dialect.read(&text, data_type) {
                Some(Value::Float(float)) if float.is_infinite() => {}
                Some(value) => return Ok((value, data_type)),
                None => {}
            }
        }
        let message = format!("{sign}{written} does not fit its type.");
        Err(Class::InvalidNumericLiteralRange.at(self.since(start), message))
    }

    /// A whole number that is part of the syntax and no expression, such as the length of a type.
    pub fn small_number(&mut self) -> Result<u32> {
        let number = self
            .text()
            .parse()
            .map_err(|_| self.expected("a whole number"))?;
        self.advance();
        Ok(number)
    }

    /// `X'0A1B'`.
    fn hexadecimal(&mut self) -> Result<TypedValue> {
        let start = self.advance();
        let digits = self.string()?.text;
        let Some(bytes) = binary::from_hex(&digits) else {
            let message = format!("'{digits}' is not hexadecimal.");
            return Err(Class::InvalidTypedLiteral.at(self.since(start), message));
        };
        Ok((binary::value(&bytes), DataType::Binary))
    }

    /// `DATE '...'` or `TIMESTAMP '...'`, as a reading of the wall clock. The analyzer, which knows
    /// the session's time zone, turns that into an instant. A timestamp that names its own zone is
    /// left as text, for the analyzer to cast.
    fn spark_datetime(&mut self) -> Result<TypedValue> {
        let start = self.here();
        let data_type = self.data_type()?;
        let text = self.string()?.text;
        let span = self.since(start);
        if is_listed(SPECIAL_TIMES, text.trim()) {
            return Err(Error::unsupported(format!("the special time '{text}'")).at(span));
        }
        let (reading, zone) = zone::split_off(text.trim());
        let Some(micros) = datetime::parse(reading) else {
            let type_name = start.of(self.sql).to_uppercase();
            let message = format!("'{text}' is not a valid {type_name}.");
            return Err(Class::InvalidTypedLiteral.at(span, message));
        };
        let value = match data_type {
            DataType::TimestampLtz(_) if zone.is_some() => Value::Text(text.into()),
            DataType::Date => Value::Int(micros.div_euclid(MICROS_PER_DAY)),
            _ => Value::Int(micros),
        };
        Ok((value, data_type))
    }

    /// `DATE '...'`, `TIME '...'` or `TIMESTAMP '...'`. Flink wants every field, and takes the
    /// type's precision from the digits after the second.
    fn flink_datetime(&mut self) -> Result<TypedValue> {
        let keyword = self.word()?;
        let type_name = keyword.text.to_uppercase();
        let text = self.string()?.text;
        let span = self.since(keyword.span);
        let places = text
            .split_once('.')
            .map_or(0, |(_, fraction)| fraction.len().min(9) as u8);

        // A form is what is left of a valid text without its digits.
        let (data_type, forms, example): (_, &[&str], _) = match type_name.as_str() {
            "DATE" => (DataType::Date, &["--"], "2024-03-07"),
            "TIME" => (DataType::Time(places.min(3)), &["::", "::."], "10:30:00"),
            _ => (
                DataType::TimestampNtz(places),
                &["--", "-- ::", "-- ::."],
                "2024-03-07 10:30:00",
            ),
        };
        if datetime::loses_nanoseconds(&text, data_type) {
            return Err(datetime::nanoseconds_refusal().at(span));
        }
        let form = text.replace(|character: char| character.is_ascii_digit(), "");
        match Dialect::in_utc(self.engine).read(&text, data_type) {
            Some(value) if forms.contains(&form.as_str()) => Ok((value, data_type)),
            _ => {
                let message = format!("'{text}' is not a valid {type_name}, such as '{example}'.");
                Err(Class::InvalidTypedLiteral.at(span, message))
            }
        }
    }
}

/// The types that a number could have, narrowest first, or `None` if the dialect has no such
/// suffix.
fn possible_types(digits: &str, suffix: &str, engine: Engine) -> Option<Vec<DataType>> {
    let decimal = decimal_type(digits, engine).map(DataType::Decimal);
    let types = match suffix {
        "" if digits.contains(['e', 'E']) => vec![DataType::Double],
        "" => [DataType::Int, DataType::BigInt]
            .into_iter()
            .chain(decimal)
            .collect(),
        _ if engine != Engine::Spark => return None,
        "Y" => vec![DataType::TinyInt],
        "S" => vec![DataType::SmallInt],
        "L" => vec![DataType::BigInt],
        "F" => vec![DataType::Float],
        "D" => vec![DataType::Double],
        "BD" => decimal.into_iter().collect(),
        _ => return None,
    };
    Some(types)
}

/// The narrowest decimal that holds a number as it is written, such as `0.50` or `1.5e3`.
fn decimal_type(digits: &str, engine: Engine) -> Option<DecimalType> {
    let (mantissa, exponent) = digits.split_once(['e', 'E']).unwrap_or((digits, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let unscaled = [whole, fraction].concat();
    let scale = fraction.len() as i64 - i64::from(exponent.parse::<i16>().ok()?);
    let precision = match engine {
        Engine::Spark => {
            let significant = unscaled.trim_start_matches('0').len().max(1) as i64;
            // A negative scale stands for zeros before the point.
            (significant - scale.min(0)).max(scale)
        }
        // Flink counts every digit, even the zero of `0.5`, and wants them to fit a BIGINT.
        Engine::Flink | Engine::Processes => {
            unscaled.parse::<i64>().ok()?;
            unscaled.len() as i64
        }
    };
    if precision > MAX_PRECISION.into() {
        return None;
    }
    Some(DecimalType {
        precision: precision as u8,
        scale: scale.max(0) as u8,
    })
}
