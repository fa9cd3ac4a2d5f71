//! Spark's options `dateFormat`, `timestampFormat` and `timestampNTZFormat`, which CSV and JSON
//! tables share.

use std::rc::Rc;

use super::field;
use crate::base::error::{Class, Result};
use crate::data::datetime::{self, MICROS_PER_DAY};
use crate::data::time_pattern::TimePattern;
use crate::data::{DataType, Dialect, Value};

const OPTIONS: [(&str, DataType); 3] = [
    ("dateFormat", DataType::Date),
    ("timestampFormat", DataType::Instant(6)),
    ("timestampNTZFormat", DataType::Timestamp(6)),
];

#[derive(Clone, Default)]
pub struct TimeFormats(Vec<(DataType, Rc<TimePattern>)>);

impl TimeFormats {
    /// False if `key` is none of these options.
    pub fn set(&mut self, key: &str, pattern: &str) -> Result<bool> {
        let Some((_, data_type)) = OPTIONS
            .into_iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(key))
        else {
            return Ok(false);
        };
        self.0
            .insert(0, (data_type, Rc::new(TimePattern::compile(pattern)?)));
        Ok(true)
    }

    pub fn has(&self, data_type: DataType) -> bool {
        self.0.iter().any(|(of, _)| *of == data_type)
    }

    /// Refuses a field that [`TimeFormats::read`] cannot read only because its year lies outside
    /// Weir's calendar.
    pub fn check_year(&self, dialect: Dialect, text: &str, data_type: DataType) -> Result<()> {
        let is_far = match self.0.iter().find(|(of, _)| *of == data_type) {
            Some((_, pattern)) => pattern
                .parse(text)
                .is_err_and(|error| error.class == Class::WeirUnsupported),
            None => datetime::with_near_year(text, data_type.year_digits())
                .is_some_and(|near| field::spark(dialect, &near, data_type).is_some()),
        };
        if is_far && data_type.is_datetime() && dialect.is_spark() {
            Err(datetime::beyond_calendar())
        } else {
            Ok(())
        }
    }

    /// A field as Spark reads it. A type with a pattern takes no other form.
    pub fn read(&self, dialect: Dialect, text: &str, data_type: DataType) -> Option<Value> {
        let pattern = self.0.iter().find(|(of, _)| *of == data_type);
        let Some((local, offset)) = pattern.and_then(|(_, pattern)| pattern.parse(text).ok())
        else {
            return field::spark(dialect, text, data_type).filter(|_| pattern.is_none());
        };
        Some(Value::Int(match data_type {
            DataType::Date => local.div_euclid(MICROS_PER_DAY),
            DataType::Instant(_) => {
                offset.map_or(dialect.zone.instant(local), |offset| local - offset)
            }
            _ => local,
        }))
    }
}
