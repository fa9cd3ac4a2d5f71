//! Spark's options `dateFormat`, `timestampFormat` and `timestampNTZFormat`, which CSV and JSON
//! tables share. Each gives a datetime pattern for the fields of one type, which may then have no
//! other form.

use std::rc::Rc;

use super::field;
use super::option::GivenOption;
use crate::base::error::{Class, Result};
use crate::data::datetime::{self, MICROS_PER_DAY};
use crate::data::time_pattern::TimePattern;
use crate::data::{DataType, Dialect, Value};

/// The patterns that a table's options have set.
#[derive(Clone, Default)]
pub struct TimeFormats {
    patterns: Vec<(DataType, Rc<TimePattern>)>,
}

impl TimeFormats {
    /// Applies `option` if it is one of the three, and returns whether it was.
    pub fn try_set(&mut self, option: GivenOption<'_>) -> Result<bool> {
        let data_type = match option.key.to_ascii_lowercase().as_str() {
            "dateformat" => DataType::Date,
            "timestampformat" => DataType::TimestampLtz(6),
            "timestampntzformat" => DataType::TimestampNtz(6),
            _ => return Ok(false),
        };
        let pattern = Rc::new(TimePattern::compile(option.value)?);
        self.patterns.retain(|(of, _)| *of != data_type);
        self.patterns.push((data_type, pattern));
        Ok(true)
    }

    #[inline(always)]
    fn pattern(&self, data_type: DataType) -> Option<&TimePattern> {
        let (_, pattern) = self.patterns.iter().find(|(of, _)| *of == data_type)?;
        Some(pattern)
    }

    pub fn has_pattern(&self, data_type: DataType) -> bool {
        self.pattern(data_type).is_some()
    }

    /// Reads a field of any type as Spark does, by its pattern if there is one. Returns `None` if
    /// the field is malformed.
    pub fn read(&self, dialect: Dialect, text: &str, data_type: DataType) -> Option<Value> {
        let Some(pattern) = self.pattern(data_type) else {
            return field::read_as_spark(dialect, text, data_type);
        };
        let (local, offset) = pattern.parse(text).ok()?;
        let value = match (data_type, offset) {
            (DataType::Date, _) => local.div_euclid(MICROS_PER_DAY),
            (DataType::TimestampLtz(_), Some(offset)) => local - offset,
            (DataType::TimestampLtz(_), None) => dialect.zone.instant(local),
            _ => local,
        };
        Some(Value::Int(value))
    }

    /// Takes a second look at a malformed field, and fails if all that is wrong with it is a year
    /// outside Weir's calendar. Spark would read such a field, so NULL would be a wrong result.
    pub fn check_year(&self, dialect: Dialect, text: &str, data_type: DataType) -> Result<()> {
        if !dialect.is_spark() || !data_type.is_datetime() {
            return Ok(());
        }
        let is_beyond_calendar = match self.pattern(data_type) {
            Some(pattern) => pattern
                .parse(text)
                .is_err_and(|error| error.class == Class::WeirUnsupported),
            None => datetime::with_near_year(text, data_type.max_year_digits())
                .is_some_and(|near| field::read_as_spark(dialect, &near, data_type).is_some()),
        };
        if is_beyond_calendar {
            return Err(datetime::year_out_of_range_refusal());
        }
        Ok(())
    }
}
