//! What differs between Spark SQL and Flink SQL in names and in arithmetic. Printing is in `text`,
//! and typing in `expr::typing`; everything else in the front end and the evaluator is shared.

use super::decimal::DecimalType;
use super::{DataType, Length};
use crate::base::error::{Class, Error};
use crate::base::settings::{ANSI, Engine, LEGACY_CAST, LegacyCastBehaviour, Settings};
use crate::base::zone::Zone;

/// The engine whose SQL is spoken, and the time zone of the run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dialect {
    pub engine: Engine,
    pub zone: Zone,
    /// Spark's ANSI mode, in which bad values fail the query. Flink has none.
    pub ansi: bool,
    /// Flink's casts as they were before 1.15, which forgive bad text and ignore the lengths of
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

    /// The engine with its default settings.
    pub const fn in_utc(engine: Engine) -> Dialect {
        Dialect {
            engine,
            zone: Zone::UTC,
            ansi: matches!(engine, Engine::Spark),
            legacy_casts: false,
        }
    }

    /// With ANSI mode on, for what Spark checks in either mode.
    pub fn strict(self) -> Dialect {
        Dialect {
            ansi: self.is_spark(),
            ..self
        }
    }

    /// Whether this is Spark without ANSI mode, where it converts strings freely and prefers NULL
    /// to failing.
    pub fn is_legacy(self) -> bool {
        self.is_spark() && !self.ansi
    }

    /// Whether a value that meets this error becomes NULL instead.
    pub fn forgives(self, error: &Error) -> bool {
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
        self.is_legacy() && BAD_VALUES.contains(&error.class)
    }

    pub fn is_spark(self) -> bool {
        self.engine == Engine::Spark
    }

    /// The zone in which a timestamp of this type is read off the clock.
    pub fn zone_of(self, data_type: DataType) -> Zone {
        if let DataType::Instant(_) = data_type {
            self.zone
        } else {
            Zone::UTC
        }
    }

    pub fn same_name(self, a: &str, b: &str) -> bool {
        a == b || (self.is_spark() && a.to_lowercase() == b.to_lowercase())
    }

    /// Spark, in ANSI mode, fails on overflow. Otherwise an integer wraps around and a decimal
    /// becomes NULL.
    pub fn fails_on_overflow(self) -> bool {
        self.ansi
    }

    pub fn type_name(self, data_type: DataType) -> String {
        let shared = match (data_type, self.engine) {
            (_, Engine::Processes) => unreachable!("processes have no SQL"),
            (DataType::Decimal(DecimalType { precision, scale }), Engine::Spark) => {
                return format!("decimal({precision},{scale})");
            }
            (DataType::Decimal(DecimalType { precision, scale }), Engine::Flink) => {
                return format!("DECIMAL({precision}, {scale})");
            }
            (DataType::Timestamp(digits), Engine::Flink) => return format!("TIMESTAMP({digits})"),
            (DataType::Instant(digits), Engine::Flink) => {
                return format!("TIMESTAMP_LTZ({digits})");
            }
            (DataType::Time(digits), _) => &format!("time({digits})"),
            (DataType::Interval(fields), Engine::Flink) if fields.counts_months() => {
                "interval month"
            }
            (DataType::Interval(_), Engine::Flink) => "interval second(3)",
            (DataType::Timestamp(_), Engine::Spark) => "timestamp_ntz",
            (DataType::Instant(_), Engine::Spark) => "timestamp",
            (DataType::Null, Engine::Spark) => "void",
            (DataType::Null, Engine::Flink) => "null",
            (DataType::Interval(fields), _) => &format!("interval {fields}").to_lowercase(),
            (DataType::Boolean, _) => "boolean",
            (DataType::TinyInt, _) => "tinyint",
            (DataType::SmallInt, _) => "smallint",
            (DataType::Int, _) => "int",
            (DataType::BigInt, _) => "bigint",
            (DataType::Float, _) => "float",
            (DataType::Double, _) => "double",
            (DataType::String, _) => "string",
            (DataType::Binary, _) => "binary",
            (DataType::Date, _) => "date",
        };
        if self.is_spark() {
            shared.to_owned()
        } else {
            shared.to_uppercase()
        }
    }

    /// The type of a column, which in Flink shows the length of text.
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
