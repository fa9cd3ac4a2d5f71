//! The names of types, as in a CAST or in the columns of a table.
//!
//! One name means different things in the two dialects. Spark's TIMESTAMP is an instant, which is
//! shown in the session's time zone. Flink's is a reading of a wall clock, with no zone at all.
//! Each has the other's type as well, under the names TIMESTAMP_NTZ and TIMESTAMP_LTZ.

use super::cursor::Parser;
use crate::base::error::{Class, Result};
use crate::data::decimal::{DecimalType, MAX_PRECISION};
use crate::data::{DataType, IntervalField, Length};

/// Types that Weir lacks, except that it has BINARY and INTERVAL in Spark's dialect.
const UNSUPPORTED_TYPES: &str =
    "ARRAY MAP STRUCT ROW MULTISET BINARY VARBINARY BYTES INTERVAL VARIANT";

/// The digits of a DECIMAL that states none.
const DEFAULT_DECIMAL_PRECISION: u32 = 10;

/// The digits after the second, in a timestamp that states none. Spark's always have this many.
const DEFAULT_TIMESTAMP_PRECISION: u8 = 6;

/// Flink accepts up to nine digits after the second, but keeps only milliseconds of a TIME.
const TIME_PRECISION_KEPT: u8 = 3;

impl Parser<'_> {
    pub fn data_type(&mut self) -> Result<DataType> {
        let (data_type, _) = self.type_and_length()?;
        Ok(data_type)
    }

    /// A type, with the length that a CHAR or a VARCHAR has.
    pub fn type_and_length(&mut self) -> Result<(DataType, Length)> {
        if self.at_one_of("CHAR CHARACTER VARCHAR") {
            Ok((DataType::String, self.character_type()?))
        } else {
            Ok((self.type_without_length()?, Length::Any))
        }
    }

    /// `CHAR [VARYING] [(n)] | VARCHAR [(n)]`.
    fn character_type(&mut self) -> Result<Length> {
        let name = self.word()?;
        let is_varying =
            name.text.eq_ignore_ascii_case("VARCHAR") || (self.is_flink() && self.eat("VARYING"));
        if self.at("(") {
            let characters = self.parenthesized(Self::small_number)?;
            return Ok(if is_varying {
                Length::at_most(characters)
            } else {
                Length::Exactly(characters)
            });
        }
        if self.is_spark() {
            let type_name = name.text.to_uppercase();
            let message =
                format!("{type_name} needs a length, as in {type_name}(10). Or write STRING.");
            return Err(Class::DatatypeMissingSize.at(name.span, message));
        }
        Ok(if is_varying {
            Length::Any
        } else {
            Length::Exactly(1)
        })
    }

    fn type_without_length(&mut self) -> Result<DataType> {
        if self.is_spark() && self.eat("BINARY") {
            return Ok(DataType::Binary);
        }
        if self.is_spark()
            && IntervalField::named(self.text_ahead(1)).is_some()
            && self.eat("INTERVAL")
        {
            return Ok(DataType::Interval(self.interval_type()?));
        }
        if self.at_one_of(UNSUPPORTED_TYPES) || (self.is_spark() && self.at("TIME")) {
            return Err(self.unsupported(&format!("the type {}", self.text().to_uppercase())));
        }

        let word = self.word().map_err(|_| self.expected("a type"))?;
        let name = word.text.to_uppercase();
        let numbers = self.optional_list(Self::small_number)?;
        let data_type = match name.as_str() {
            "DECIMAL" | "DEC" | "NUMERIC" => decimal_type(&numbers),
            "TIME" | "TIMESTAMP" | "TIMESTAMP_LTZ" | "TIMESTAMP_NTZ" => {
                self.time_type(&name, &numbers)
            }
            _ if !numbers.is_empty() => None,
            "DOUBLE" => {
                self.eat("PRECISION");
                Some(DataType::Double)
            }
            _ => self.simple_type(&name),
        };
        data_type.ok_or_else(|| {
            let span = self.since(word.span);
            Class::UnsupportedDatatype.at(span, format!("There is no type {}.", span.of(self.sql)))
        })
    }

    fn simple_type(&self, name: &str) -> Option<DataType> {
        Some(match name {
            "BOOLEAN" => DataType::Boolean,
            "TINYINT" => DataType::TinyInt,
            "SMALLINT" => DataType::SmallInt,
            "INT" | "INTEGER" => DataType::Int,
            "BIGINT" => DataType::BigInt,
            "FLOAT" => DataType::Float,
            "STRING" => DataType::String,
            "DATE" => DataType::Date,
            "BYTE" if self.is_spark() => DataType::TinyInt,
            "SHORT" if self.is_spark() => DataType::SmallInt,
            "LONG" if self.is_spark() => DataType::BigInt,
            "REAL" if self.is_spark() => DataType::Float,
            _ => return None,
        })
    }

    /// A time or a timestamp, whose `name` and `numbers` have been read. In Flink's dialect,
    /// `WITHOUT TIME ZONE` or `WITH LOCAL TIME ZONE` may follow them.
    fn time_type(&mut self, name: &str, numbers: &[u32]) -> Option<DataType> {
        if !self.is_spark() && matches!(name, "TIME" | "TIMESTAMP") {
            self.eat("WITHOUT TIME ZONE");
        }
        let stated = match numbers {
            [] => None,
            [digits @ ..=9] => Some(*digits as u8),
            _ => return None,
        };
        let precision = stated.unwrap_or(DEFAULT_TIMESTAMP_PRECISION);
        match name {
            "TIME" => Some(DataType::Time(stated.unwrap_or(0).min(TIME_PRECISION_KEPT))),
            _ if self.is_spark() && stated.is_some() => None,
            "TIMESTAMP_NTZ" => self.is_spark().then_some(DataType::TimestampNtz(precision)),
            "TIMESTAMP" if !self.is_spark() && !self.eat("WITH LOCAL TIME ZONE") => {
                Some(DataType::TimestampNtz(precision))
            }
            _ => Some(DataType::TimestampLtz(precision)),
        }
    }
}

/// `DECIMAL[(precision[, scale])]`, if there is such a type.
fn decimal_type(numbers: &[u32]) -> Option<DataType> {
    let (precision, scale) = match *numbers {
        [] => (DEFAULT_DECIMAL_PRECISION, 0),
        [precision] => (precision, 0),
        [precision, scale] => (precision, scale),
        _ => return None,
    };
    if !(1..=u32::from(MAX_PRECISION)).contains(&precision) || scale > precision {
        return None;
    }
    Some(DataType::Decimal(DecimalType {
        precision: precision as u8,
        scale: scale as u8,
    }))
}
