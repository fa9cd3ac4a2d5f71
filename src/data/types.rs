//! The SQL types, which both dialects share.
//!
//! A type says what a value means, and [`Values`](super::Values) says how it is stored. The two
//! timestamp types are stored alike, and are the ones most easily confused:
//!
//! | Meaning | In Spark | In Flink |
//! |---|---|---|
//! | What a calendar and a clock show, in no time zone | TIMESTAMP_NTZ | TIMESTAMP |
//! | A point in time, shown in the session's time zone | TIMESTAMP | TIMESTAMP_LTZ |
//!
//! Since a plain TIMESTAMP means opposite things in the two engines, comments in this crate say
//! TIMESTAMP_NTZ and TIMESTAMP_LTZ.

use super::decimal::DecimalType;
use super::{IntervalType, Length};

/// A SQL type: Spark's `DataType`, or Flink's `LogicalType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum DataType {
    /// The type of a bare `NULL`, which fits anywhere.
    Null,
    Boolean,
    TinyInt,
    SmallInt,
    Int,
    BigInt,
    Float,
    Double,
    Decimal(DecimalType),
    String,
    /// Bytes, which columns keep as text: see [`super::binary`].
    Binary,
    /// Days since 1970-01-01.
    Date,
    /// Flink's time of day, in microseconds since midnight, with this many digits after the second.
    Time(u8),
    /// TIMESTAMP_NTZ: a local date and time, in microseconds since 1970-01-01 00:00, with this many
    /// digits after the second.
    TimestampNtz(u8),
    /// TIMESTAMP_LTZ: an instant, in microseconds since 1970-01-01 00:00 UTC, with this many digits
    /// after the second.
    TimestampLtz(u8),
    /// A length of time, in months or in microseconds.
    Interval(IntervalType),
}

impl DataType {
    /// The width of an integer type, or `None` for any other type.
    pub fn integer_bits(self) -> Option<u32> {
        match self {
            DataType::TinyInt => Some(8),
            DataType::SmallInt => Some(16),
            DataType::Int => Some(32),
            DataType::BigInt => Some(64),
            _ => None,
        }
    }

    /// Keeps the low bits of `value` that this integer type has room for, as a Java cast does.
    pub fn wrap(self, value: i64) -> i64 {
        let unused_bits = 64 - self.integer_bits().unwrap_or(64);
        // The arithmetic shift back fills the unused bits with the new sign.
        (value << unused_bits) >> unused_bits
    }

    pub fn is_integer(self) -> bool {
        self.integer_bits().is_some()
    }

    pub fn is_floating(self) -> bool {
        matches!(self, DataType::Float | DataType::Double)
    }

    pub fn is_numeric(self) -> bool {
        self.is_floating() || self.as_decimal().is_some()
    }

    /// Whether this is TIMESTAMP_NTZ or TIMESTAMP_LTZ.
    pub fn is_timestamp(self) -> bool {
        matches!(self, DataType::TimestampNtz(_) | DataType::TimestampLtz(_))
    }

    /// Whether this is DATE or a timestamp. TIME is neither.
    pub fn is_datetime(self) -> bool {
        self == DataType::Date || self.is_timestamp()
    }

    /// The most digits that Spark reads for the year of a date or a timestamp.
    pub fn max_year_digits(self) -> usize {
        if self == DataType::Date { 7 } else { 6 }
    }

    pub fn is_time_of_day(self) -> bool {
        matches!(self, DataType::Time(_))
    }

    pub fn is_interval(self) -> bool {
        matches!(self, DataType::Interval(_))
    }

    /// Whether this is a day-time interval, which counts microseconds.
    pub fn is_day_time(self) -> bool {
        self.is_interval() && !self.is_year_month()
    }

    /// Whether this is a year-month interval, which counts months.
    pub fn is_year_month(self) -> bool {
        matches!(self, DataType::Interval(fields) if fields.counts_months())
    }

    pub fn is_string_or_binary(self) -> bool {
        matches!(self, DataType::String | DataType::Binary)
    }

    /// Rounds a double to what this floating type can hold.
    pub fn narrow(self, value: f64) -> f64 {
        if self == DataType::Float {
            f64::from(value as f32)
        } else {
            value
        }
    }

    /// The decimal type that holds every value of this type, if this is an integer or a decimal.
    pub fn as_decimal(self) -> Option<DecimalType> {
        let precision = match self {
            DataType::Decimal(decimal) => return Some(decimal),
            DataType::TinyInt => 3,
            DataType::SmallInt => 5,
            DataType::Int => 10,
            DataType::BigInt => 19,
            _ => return None,
        };
        Some(DecimalType {
            precision,
            scale: 0,
        })
    }
}

/// A named column of a table or a result, like Spark's `StructField`.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: String,
    pub data_type: DataType,
    /// The declared length, if the column is a CHAR(n) or a VARCHAR(n).
    pub length: Length,
}

impl Field {
    pub fn new(name: String, data_type: DataType) -> Field {
        Field {
            name,
            data_type,
            length: Length::Any,
        }
    }
}
