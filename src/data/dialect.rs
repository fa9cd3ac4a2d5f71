//! The differences between Spark SQL and Flink SQL in names, in errors and in arithmetic.
//!
//! Weir has one parser, one analyzer and one evaluator for both engines. Wherever the engines
//! disagree, that shared code asks a [`Dialect`]: whether `Price` and `price` are one column,
//! whether an overflow fails the query, or what a type is called. Conversions to and from text are
//! in `text.rs`, and the rules of type coercion in `expr/typing.rs`.

use super::decimal::DecimalType;
use super::{DataType, Length};
use crate::base::error::{Class, Error};
use crate::base::settings::{ANSI, Engine, LEGACY_CAST, LegacyCastBehaviour, Settings};
use crate::base::zone::Zone;

/// The engine whose SQL is being run, with the settings that change what an expression means.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dialect {
    pub engine: Engine,
    /// The session's time zone, in which a TIMESTAMP_LTZ is read and shown.
    pub zone: Zone,
    /// Whether Spark's ANSI mode is on, in which a bad value fails the query. Flink has no such
    /// mode.
    pub ansi: bool,
    /// Whether Flink casts as it did before 1.15, forgiving bad text and ignoring the lengths of
    /// CHAR and VARCHAR.
    pub legacy_casts: bool,
}

impl Dialect {
    pub fn of(settings: &Settings) -> Dialect {
        Dialect {
            engine: settings.engine(),
            zone: settings.zone(),
            ansi: settings.get_if_applicable(&ANSI) == Some(true),
            legacy_casts: settings.get_if_applicable(&LEGACY_CAST)
                == Some(LegacyCastBehaviour::Enabled),
        }
    }

    /// The dialect of an engine with its default settings, in UTC.
    pub const fn in_utc(engine: Engine) -> Dialect {
        Dialect {
            engine,
            zone: Zone::UTC,
            ansi: matches!(engine, Engine::Spark),
            legacy_casts: false,
        }
    }

    /// This dialect with Spark's ANSI mode on, for the checks that Spark makes in either mode.
    pub fn with_ansi(self) -> Dialect {
        Dialect {
            ansi: self.is_spark(),
            ..self
        }
    }

    /// Whether this is Spark without ANSI mode, where it converts strings freely and prefers NULL
    /// to failing.
    pub fn is_non_ansi_spark(self) -> bool {
        self.is_spark() && !self.ansi
    }

    /// Whether an expression that raises this error evaluates to NULL, rather than failing the
    /// query.
    pub fn nulls_on_error(self, error: &Error) -> bool {
        const BAD_VALUES: [Class; 9] = [
            Class::CannotParseTimestamp,
            Class::CastInvalidInput,
            Class::CastOverflow,
            Class::DatetimeFieldOutOfBounds,
            Class::DivideByZero,
            Class::IllegalDayOfWeek,
            Class::InvalidArrayIndex,
            Class::InvalidUrl,
            Class::RemainderByZero,
        ];
        self.is_non_ansi_spark() && BAD_VALUES.contains(&error.class)
    }

    pub fn is_spark(self) -> bool {
        self.engine == Engine::Spark
    }

    /// The zone that turns a value of this type into a local date and time. Only a TIMESTAMP_LTZ
    /// needs converting: the other types are local already, and UTC leaves them as they are.
    pub fn zone_of(self, data_type: DataType) -> Zone {
        if let DataType::TimestampLtz(_) = data_type {
            self.zone
        } else {
            Zone::UTC
        }
    }

    /// Whether two identifiers name the same thing. Spark ignores letter case, and Flink does not.
    pub fn same_name(self, a: &str, b: &str) -> bool {
        a == b || (self.is_spark() && a.to_lowercase() == b.to_lowercase())
    }

    /// Spark, in ANSI mode, fails on overflow. Otherwise an integer wraps around and a decimal
    /// becomes NULL.
    pub fn fails_on_overflow(self) -> bool {
        self.ansi
    }

    /// The name of a type as the engine shows it in a schema.
    pub fn type_name(self, data_type: DataType) -> String {
        match self.engine {
            Engine::Spark => spark_type_name(data_type),
            Engine::Flink => flink_type_name(data_type),
            Engine::Processes => unreachable!("processes have no SQL"),
        }
    }

    /// The name of a column's type. Flink includes the length of a CHAR or a VARCHAR.
    pub fn column_type(self, data_type: DataType, length: Length) -> String {
        match (data_type, self.engine, length) {
            (DataType::String, Engine::Flink, Length::Exactly(characters)) => {
                format!("CHAR({characters})")
            }
            (DataType::String, Engine::Flink, Length::AtMost(characters)) => {
                format!("VARCHAR({characters})")
            }
            _ => self.type_name(data_type),
        }
    }

    /// The type as messages and generated column names write it.
    pub fn sql_type(self, data_type: DataType) -> String {
        self.type_name(data_type).to_uppercase()
    }
}

fn spark_type_name(data_type: DataType) -> String {
    match data_type {
        DataType::Null => "void".into(),
        DataType::Boolean => "boolean".into(),
        DataType::TinyInt => "tinyint".into(),
        DataType::SmallInt => "smallint".into(),
        DataType::Int => "int".into(),
        DataType::BigInt => "bigint".into(),
        DataType::Float => "float".into(),
        DataType::Double => "double".into(),
        DataType::Decimal(DecimalType { precision, scale }) => {
            format!("decimal({precision},{scale})")
        }
        DataType::String => "string".into(),
        DataType::Binary => "binary".into(),
        DataType::Date => "date".into(),
        DataType::Time(digits) => format!("time({digits})"),
        DataType::TimestampNtz(_) => "timestamp_ntz".into(),
        DataType::TimestampLtz(_) => "timestamp".into(),
        DataType::Interval(fields) => format!("interval {fields}").to_lowercase(),
    }
}

fn flink_type_name(data_type: DataType) -> String {
    match data_type {
        DataType::Null => "NULL".into(),
        DataType::Decimal(DecimalType { precision, scale }) => {
            format!("DECIMAL({precision}, {scale})")
        }
        DataType::TimestampNtz(digits) => format!("TIMESTAMP({digits})"),
        DataType::TimestampLtz(digits) => format!("TIMESTAMP_LTZ({digits})"),
        DataType::Interval(fields) if fields.counts_months() => "INTERVAL MONTH".into(),
        DataType::Interval(_) => "INTERVAL SECOND(3)".into(),
        // The other names differ from Spark's only in letter case.
        _ => spark_type_name(data_type).to_uppercase(),
    }
}
