//! Literals and type names.

use super::{Parser, listed};
use crate::base::error::{Class, Error, Result};
use crate::base::settings::Engine;
use crate::base::zone;
use crate::data::datetime::{self, MICROS_PER_DAY};
use crate::data::decimal::{DecimalType, MAX_PRECISION};
use crate::data::{DataType, Dialect, IntervalField, Length, Value, binary};
use crate::sql::lexer::TokenKind;

const OTHER_TYPES: &str = "ARRAY MAP STRUCT ROW MULTISET BINARY VARBINARY BYTES INTERVAL VARIANT";

impl Parser<'_> {
    pub(super) fn literal(&mut self) -> Result<Option<(Value, DataType)>> {
        let next = self.ahead(1).kind;
        let refused = if self.engine == Engine::Spark {
            "TIME"
        } else {
            "X"
        };
        self.refuse(&["TIMESTAMP WITH"])?;
        if next == TokenKind::String && listed(refused, self.text()) {
            return Err(self.unsupported(&format!("literals of the form {}'...'", self.text())));
        }
        Ok(Some(
            if self.peek().kind == TokenKind::Number || (self.at("-") && next == TokenKind::Number)
            {
                self.number()?
            } else if self.peek().kind == TokenKind::String {
                let mut text = self.string()?.text;
                while self.engine == Engine::Spark && self.peek().kind == TokenKind::String {
                    text += &self.string()?.text;
                }
                (Value::Text(text.into()), DataType::String)
            } else if self.eat("NULL") {
                (Value::Null, DataType::Null)
            } else if self.eat("TRUE") {
                (Value::Bool(true), DataType::Boolean)
            } else if self.eat("FALSE") {
                (Value::Bool(false), DataType::Boolean)
            } else if self.engine == Engine::Flink && self.eat("UNKNOWN") {
                (Value::Null, DataType::Boolean)
            } else if self.engine == Engine::Flink
                && listed("DATE TIME TIMESTAMP", self.text())
                && next == TokenKind::String
            {
                self.flink_datetime()?
            } else if self.engine == Engine::Spark
                && listed("DATE TIMESTAMP TIMESTAMP_LTZ TIMESTAMP_NTZ", self.text())
                && next == TokenKind::String
            {
                self.datetime()?
            } else if self.at("X") && next == TokenKind::String {
                self.hexadecimal()?
            } else if self.at_interval() {
                self.interval()?
            } else {
                return Ok(None);
            },
        ))
    }

    /// The sign belongs to the literal, so that the smallest INT is an INT.
    fn number(&mut self) -> Result<(Value, DataType)> {
        let start = self.peek().span;
        let sign = if self.eat("-") { "-" } else { "" };
        let written = self.text();
        let digits = written.trim_end_matches(char::is_alphabetic);
        let digits = if self.engine == Engine::Flink && digits == written {
            digits.trim_end_matches('.')
        } else {
            digits
        };
        let decimal = decimal_type(digits, self.engine).map(DataType::Decimal);
        let candidates: &[Option<DataType>] = match (
            written[digits.len()..]
                .trim_start_matches('.')
                .to_uppercase()
                .as_str(),
            self.engine,
        ) {
            ("", _) if digits.contains(['e', 'E']) => &[Some(DataType::Double)],
            ("", _) => &[Some(DataType::Int), Some(DataType::BigInt), decimal],
            ("Y", Engine::Spark) => &[Some(DataType::TinyInt)],
            ("S", Engine::Spark) => &[Some(DataType::SmallInt)],
            ("L", Engine::Spark) => &[Some(DataType::BigInt)],
            ("F", Engine::Spark) => &[Some(DataType::Float)],
            ("D", Engine::Spark) => &[Some(DataType::Double)],
            ("BD", Engine::Spark) => &[decimal],
            _ => return Err(self.expected("a number")),
        };
        self.advance();
        let (text, dialect) = (format!("{sign}{digits}"), Dialect::in_utc(self.engine));
        let is_finite =
            |value: &Value| !matches!(value, Value::Float(float) if float.is_infinite());
        let read = |&data_type: &DataType| {
            Some((dialect.read(&text, data_type).filter(is_finite)?, data_type))
        };
        candidates.iter().flatten().find_map(read).ok_or_else(|| {
            Class::InvalidNumericLiteralRange.at(
                self.since(start),
                format!("{sign}{written} does not fit its type."),
            )
        })
    }

    fn hexadecimal(&mut self) -> Result<(Value, DataType)> {
        let start = self.advance().span;
        let digits = self.string()?.text;
        let invalid = || {
            Class::InvalidTypedLiteral
                .at(self.since(start), format!("'{digits}' is not hexadecimal."))
        };
        Ok((
            binary::value(&binary::from_hex(&digits).ok_or_else(invalid)?),
            DataType::Binary,
        ))
    }

    /// Gives the wall-clock reading. The analyser, which knows the time zone, turns it into an
    /// instant. A timestamp that names its own zone is left as text, for the analyser to cast.
    fn datetime(&mut self) -> Result<(Value, DataType)> {
        let start = self.peek().span;
        let data_type = self.data_type()?;
        let text = self.string()?.text;
        if listed("EPOCH NOW TODAY TOMORROW YESTERDAY", text.trim()) {
            return Err(
                Error::unsupported(format!("the special time '{text}'")).at(self.since(start))
            );
        }
        let (reading, zone) = zone::split_off(text.trim());
        if matches!(data_type, DataType::Instant(_))
            && zone.is_some()
            && datetime::parse(reading).is_some()
        {
            return Ok((Value::Text(text.into()), data_type));
        }
        let micros = datetime::parse(reading).ok_or_else(|| {
            let message = format!(
                "'{text}' is not a valid {}.",
                start.of(self.sql).to_uppercase()
            );
            Class::InvalidTypedLiteral.at(self.since(start), message)
        })?;
        Ok(match data_type {
            DataType::Date => (Value::Int(micros.div_euclid(MICROS_PER_DAY)), data_type),
            _ => (Value::Int(micros), data_type),
        })
    }

    /// Flink wants every field, and takes the precision from the digits after the second.
    fn flink_datetime(&mut self) -> Result<(Value, DataType)> {
        let keyword = self.any_word()?;
        let (kind, text) = (keyword.text.to_uppercase(), self.string()?.text);
        let places = text
            .split_once('.')
            .map_or(0, |(_, fraction)| fraction.len().min(9) as u8);
        let (data_type, forms, example): (_, &[&str], _) = match kind.as_str() {
            "DATE" => (DataType::Date, &["--"], "2024-03-07"),
            "TIME" => (DataType::Time(places.min(3)), &["::", "::."], "10:30:00"),
            _ => (
                DataType::Timestamp(places),
                &["--", "-- ::", "-- ::."],
                "2024-03-07 10:30:00",
            ),
        };
        if datetime::loses_nanoseconds(&text, data_type) {
            return Err(datetime::too_fine().at(self.since(keyword.span)));
        }
        let has_form = forms.contains(
            &text
                .replace(|next: char| next.is_ascii_digit(), "")
                .as_str(),
        );
        let value = Dialect::in_utc(self.engine)
            .read(&text, data_type)
            .filter(|_| has_form)
            .ok_or_else(|| {
                let message = format!("'{text}' is not a valid {kind}, such as '{example}'.");
                Class::InvalidTypedLiteral.at(self.since(keyword.span), message)
            })?;
        Ok((value, data_type))
    }

    pub(super) fn small_number(&mut self) -> Result<u32> {
        let number = self
            .text()
            .parse()
            .map_err(|_| self.expected("a whole number"))?;
        self.advance();
        Ok(number)
    }

    pub(super) fn data_type(&mut self) -> Result<DataType> {
        Ok(self.type_and_length()?.0)
    }

    /// A type, with the length that CHAR and VARCHAR have.
    pub(super) fn type_and_length(&mut self) -> Result<(DataType, Length)> {
        if !listed("CHAR CHARACTER VARCHAR", self.text()) {
            return Ok((self.other_type()?, Length::Any));
        }
        let name = self.any_word()?;
        let varies = name.text.eq_ignore_ascii_case("VARCHAR")
            || (self.engine == Engine::Flink && self.eat("VARYING"));
        if self.engine == Engine::Spark && !self.at("(") {
            let message = format!(
                "{0} needs a length, as in {0}(10). Or write STRING.",
                name.text.to_uppercase()
            );
            return Err(Class::DatatypeMissingSize.at(name.span, message));
        }
        let length = match (
            self.at("(")
                .then(|| self.parenthesised(Self::small_number))
                .transpose()?,
            varies,
        ) {
            (characters, true) => characters.map_or(Length::Any, Length::at_most),
            (characters, false) => Length::Exactly(characters.unwrap_or(1)),
        };
        Ok((DataType::String, length))
    }

    fn other_type(&mut self) -> Result<DataType> {
        if self.engine == Engine::Spark {
            if self.eat("BINARY") {
                return Ok(DataType::Binary);
            } else if IntervalField::named(self.ahead(1).span.of(self.sql)).is_some()
                && self.eat("INTERVAL")
            {
                return self.interval_type().map(DataType::Interval);
            }
        }
        if listed(OTHER_TYPES, self.text()) || (self.engine == Engine::Spark && self.at("TIME")) {
            return Err(self.unsupported(&format!("the type {}", self.text().to_uppercase())));
        }
        let name = self.any_word().map_err(|_| self.expected("a type"))?;
        let numbers = if self.at("(") {
            self.list(Self::small_number)?
        } else {
            Vec::new()
        };
        let spark = self.engine == Engine::Spark;
        let _ = !spark && listed("TIME TIMESTAMP", &name.text) && self.eat("WITHOUT TIME ZONE");
        let decimal = |precision: u32, scale: u32| DecimalType {
            precision: precision as u8,
            scale: scale as u8,
        };
        let digits = numbers.first().map_or(6, |digits| *digits as u8);
        Ok(
            match (name.text.to_uppercase().as_str(), numbers.as_slice()) {
                ("BOOLEAN", []) => DataType::Boolean,
                ("TINYINT", []) => DataType::TinyInt,
                ("SMALLINT", []) => DataType::SmallInt,
                ("INT" | "INTEGER", []) => DataType::Int,
                ("BIGINT", []) => DataType::BigInt,
                ("BYTE", []) if spark => DataType::TinyInt,
                ("SHORT", []) if spark => DataType::SmallInt,
                ("LONG", []) if spark => DataType::BigInt,
                ("FLOAT", []) => DataType::Float,
                ("REAL", []) if spark => DataType::Float,
                ("DOUBLE", []) => {
                    self.eat("PRECISION");
                    DataType::Double
                }
                ("DECIMAL" | "DEC" | "NUMERIC", []) => DataType::Decimal(decimal(10, 0)),
                ("DECIMAL" | "DEC" | "NUMERIC", &[precision @ 1..=38]) => {
                    DataType::Decimal(decimal(precision, 0))
                }
                ("DECIMAL" | "DEC" | "NUMERIC", &[precision @ 1..=38, scale])
                    if scale <= precision =>
                {
                    DataType::Decimal(decimal(precision, scale))
                }
                ("STRING", []) => DataType::String,
                ("DATE", []) => DataType::Date,
                ("TIMESTAMP" | "TIMESTAMP_LTZ", []) if spark => DataType::Instant(6),
                ("TIMESTAMP_NTZ", []) if spark => DataType::Timestamp(6),
                ("TIME", []) => DataType::Time(0),
                ("TIME", [..=9]) => DataType::Time(digits.min(3)),
                ("TIMESTAMP", [] | [..=9]) if !spark && !self.eat("WITH LOCAL TIME ZONE") => {
                    DataType::Timestamp(digits)
                }
                ("TIMESTAMP" | "TIMESTAMP_LTZ", [] | [..=9]) if !spark => DataType::Instant(digits),
                _ => {
                    let span = self.since(name.span);
                    return Err(Class::UnsupportedDatatype
                        .at(span, format!("There is no type {}.", span.of(self.sql))));
                }
            },
        )
    }
}

/// The narrowest decimal that holds a number as it is written, such as `0.50` or `1.5e3`.
fn decimal_type(digits: &str, engine: Engine) -> Option<DecimalType> {
    let (mantissa, exponent) = digits.split_once(['e', 'E']).unwrap_or((digits, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let significant = [whole, fraction]
        .concat()
        .trim_start_matches('0')
        .len()
        .max(1) as i64;
    let scale = fraction.len() as i64 - i64::from(exponent.parse::<i16>().ok()?);
    let precision = match engine {
        Engine::Spark => (significant - scale.min(0)).max(scale),
        // Flink counts every digit, even the zero of `0.5`, and wants them to fit a BIGINT.
        Engine::Flink | Engine::Processes => [whole, fraction]
            .concat()
            .parse::<i64>()
            .map(|_| (whole.len() + fraction.len()) as i64)
            .ok()?,
    };
    (precision <= MAX_PRECISION.into()).then(|| DecimalType {
        precision: precision as u8,
        scale: scale.max(0) as u8,
    })
}
