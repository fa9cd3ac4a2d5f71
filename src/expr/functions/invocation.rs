//! What a kernel is given: one row's arguments, and the means to read them.
//!
//! The signature has cast each argument, so a kernel asks for it by the type that it knows it has.
//! Asking for another type, or for the value of a NULL, is a mistake in the function, and panics.

use std::borrow::Cow;

use crate::base::error::Result;
use crate::data::datetime::{self, MICROS_PER_DAY};
use crate::data::{Batch, Cell, DataType, Dialect, Value, binary};
use crate::expr::operand::Operand;
use crate::expr::time_arithmetic::within_calendar;

/// A call of a function on one row.
#[derive(Clone, Copy)]
pub struct Invocation<'a> {
    pub dialect: Dialect,
    /// One column for each argument.
    pub args: &'a Batch,
    pub row: usize,
    /// The type that the result has to have.
    pub result: DataType,
}

impl<'a> Invocation<'a> {
    pub fn arg_count(&self) -> usize {
        self.args.columns().len()
    }

    pub fn arg(&self, position: usize) -> Cell<'a> {
        self.args.columns()[position].get(self.row)
    }

    /// All the arguments, in order.
    pub fn cells(&self) -> impl Iterator<Item = Cell<'a>> {
        self.args.cells(self.row)
    }

    /// An argument that the call may have left out.
    pub fn optional(&self, position: usize) -> Option<Cell<'a>> {
        (position < self.arg_count()).then(|| self.arg(position))
    }

    pub fn optional_int(&self, position: usize) -> Option<i64> {
        self.optional(position).map(Cell::int)
    }

    pub fn optional_text(&self, position: usize) -> Option<&'a str> {
        self.optional(position).map(Cell::text)
    }

    /// An integer, or the number that stands for a date, a time or an interval.
    pub fn int(&self, position: usize) -> i64 {
        self.arg(position).int()
    }

    pub fn float(&self, position: usize) -> f64 {
        self.arg(position).float()
    }

    /// A string. A BINARY reads as a string with one character for each byte.
    pub fn text(&self, position: usize) -> &'a str {
        self.arg(position).text()
    }

    /// The bytes of a BINARY, or those of a string in UTF-8.
    pub fn bytes(&self, position: usize) -> Cow<'a, [u8]> {
        binary::bytes(self.text(position), self.type_of(position))
    }

    pub fn type_of(&self, position: usize) -> DataType {
        self.args.columns()[position].data_type()
    }

    pub fn operand(&self, position: usize) -> Operand<'a> {
        Operand::new(self.arg(position), self.type_of(position))
    }

    /// A date or a timestamp as the local clock reads it, in microseconds since 1970.
    pub fn local_time(&self, position: usize) -> i64 {
        match self.type_of(position) {
            DataType::Date => self.int(position) * MICROS_PER_DAY,
            DataType::TimestampLtz(_) => self.dialect.zone.reading(self.int(position)),
            _ => self.int(position),
        }
    }

    /// A reading of the local clock as this call's result, which is a date, a time or a timestamp.
    pub fn time_result(&self, reading: i64) -> Result<Value> {
        let reading = within_calendar(reading, DataType::TimestampNtz(6))?;
        Ok(Value::Int(match self.result {
            DataType::TimestampLtz(digits) => self
                .dialect
                .zone
                .instant(datetime::truncate(reading, digits)),
            DataType::TimestampNtz(digits) => datetime::truncate(reading, digits),
            DataType::Time(_) => reading.rem_euclid(MICROS_PER_DAY),
            _ => reading.div_euclid(MICROS_PER_DAY),
        }))
    }

    /// Like [`Self::time_result`], for a reading that was computed from the argument at `origin`.
    /// If the clocks show that reading twice, the result keeps the argument's offset from UTC.
    pub fn time_result_from(&self, origin: usize, reading: i64) -> Result<Value> {
        let (DataType::TimestampLtz(_), DataType::TimestampLtz(_)) =
            (self.type_of(origin), self.result)
        else {
            return self.time_result(reading);
        };
        let reading = within_calendar(reading, DataType::TimestampNtz(6))?;
        let instant = self.dialect.zone.instant_from(self.int(origin), reading);
        Ok(Value::Int(instant))
    }

    /// The number that stands for a date or a timestamp as this call's result, unless it lies
    /// outside the calendar.
    pub fn checked_time(&self, time: i64) -> Result<Value> {
        within_calendar(time, self.result).map(Value::Int)
    }
}
