//! What a function's kernel is given.

use std::borrow::Cow;

use crate::base::error::Result;
use crate::data::datetime::{self, MICROS_PER_DAY};
use crate::data::{Batch, Cell, DataType, Dialect, Value, binary};
use crate::expr::arithmetic;

/// One row's arguments.
pub struct Arguments<'a> {
    pub dialect: Dialect,
    pub args: &'a Batch,
    pub row: usize,
    pub result: DataType,
}

impl<'a> Arguments<'a> {
    pub fn arg(&self, position: usize) -> Cell<'a> {
        self.args.columns()[position].get(self.row)
    }

    pub fn optional(&self, position: usize) -> Option<Cell<'a>> {
        (position < self.args.columns().len()).then(|| self.arg(position))
    }

    pub fn optional_int(&self, position: usize) -> Option<i64> {
        self.optional(position).map(Cell::int)
    }

    pub fn int(&self, position: usize) -> i64 {
        self.arg(position).int()
    }

    pub fn float(&self, position: usize) -> f64 {
        self.arg(position).float()
    }

    pub fn text(&self, position: usize) -> &'a str {
        self.arg(position).text()
    }

    /// A date or a timestamp as the local clock reads it, in microseconds.
    pub fn local_time(&self, position: usize) -> i64 {
        match self.type_of(position) {
            DataType::Date => self.int(position) * MICROS_PER_DAY,
            DataType::Instant(_) => self.dialect.zone.reading(self.int(position)),
            _ => self.int(position),
        }
    }

    /// A reading of the local clock as this call's result, which is a date or a timestamp.
    pub fn time_result(&self, local: i64) -> Result<Value> {
        let local = arithmetic::within_calendar(local, DataType::Timestamp(6))?;
        Ok(Value::Int(match self.result {
            DataType::Instant(digits) => {
                self.dialect.zone.instant(datetime::truncate(local, digits))
            }
            DataType::Timestamp(digits) => datetime::truncate(local, digits),
            DataType::Time(_) => local.rem_euclid(MICROS_PER_DAY),
            _ => local.div_euclid(MICROS_PER_DAY),
        }))
    }

    /// The same for a reading that was computed from the argument at `origin`, whose offset it
    /// keeps in an overlap.
    pub fn time_result_from(&self, origin: usize, local: i64) -> Result<Value> {
        let (DataType::Instant(_), DataType::Instant(_)) = (self.type_of(origin), self.result)
        else {
            return self.time_result(local);
        };
        let local = arithmetic::within_calendar(local, DataType::Timestamp(6))?;
        Ok(Value::Int(
            self.dialect.zone.instant_from(self.int(origin), local),
        ))
    }

    /// The bytes of a BINARY, or those of a string in UTF-8.
    pub fn bytes(&self, position: usize) -> Cow<'a, [u8]> {
        binary::bytes(self.text(position), self.type_of(position))
    }

    pub fn type_of(&self, position: usize) -> DataType {
        self.args.columns()[position].data_type()
    }
}
