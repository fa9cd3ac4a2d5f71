//! Rows that are made by rule, as by Flink's `datagen` connector (`DataGenTableSource`).
//!
//! There is no random number generator whose state moves on. Each random number is a hash of the
//! seed, the row's number and the field's position, so a row depends on nothing that came before
//! it. A source therefore holds no rows, any subtask can make any row, a query pays only for the
//! columns that it reads, and a replay after a crash produces the same rows again.

use std::rc::Rc;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::data::datetime::{self, MICROS_PER_DAY};
use crate::data::{Batch, Column, DataType, Dialect, Value};
use crate::sim::{Duration, Time};

const MILLIS_PER_SECOND: u64 = 1000;
const NANOS_PER_SECOND: u64 = 1_000_000_000;

/// A generated table: what its rows hold, and when they arrive.
pub struct Generator {
    pub fields: Vec<GeneratedField>,
    /// The number of rows, or `None` if the table never ends.
    pub rows: Option<u64>,
    /// The rate at the start of the run.
    pub rows_per_second: u32,
    /// Later rates in rows per second, each with the time from which it holds, in ascending order.
    pub rate_changes: Vec<(Time, u32)>,
    /// How many rows arrive together.
    pub burst_rows: u64,
}

/// How the values of one field are made.
pub struct GeneratedField {
    pub data_type: DataType,
    pub source: FieldGenerator,
    /// The share of rows in which the field is NULL, from 0 to 1.
    pub null_rate: f64,
    /// The exponent of a Zipf distribution: the n-th possible value has a weight of 1 / n^skew. At
    /// 0, all values are equally likely.
    pub skew: f64,
}

/// Which values a field can have.
pub enum FieldGenerator {
    /// `start` plus the row's number.
    Sequence { start: i64 },
    /// A random integer, with both bounds included.
    RandomInteger { least: i64, most: i64 },
    /// A random FLOAT, DOUBLE or DECIMAL between the bounds.
    RandomFraction { least: f64, most: f64 },
    /// A random boolean.
    RandomBoolean,
    /// A string of random hexadecimal digits.
    RandomString { length: u32, may_be_shorter: bool },
    /// The row's time of arrival, less a random delay. That puts event times out of order.
    Recent { max_past_ms: u64 },
    /// One of these values, at random.
    OneOf(Vec<Value>),
}

impl Generator {
    /// The time at which the row with this number becomes available to the source.
    pub fn arrival(&self, row: u64) -> Time {
        // The rows of a burst all arrive with its first row.
        let mut rows_before = row - row % self.burst_rows;
        // Skip the periods of constant rate that are over by then.
        let mut period_start = Time::START;
        let mut rate = u64::from(self.rows_per_second);
        for &(period_end, next_rate) in &self.rate_changes {
            let period_ms = (period_end - period_start).whole_millis();
            let period_rows = period_ms.saturating_mul(rate).div_ceil(MILLIS_PER_SECOND);
            if rows_before < period_rows {
                break;
            }
            rows_before -= period_rows;
            period_start = period_end;
            rate = next_rate.into();
        }
        // The whole seconds are kept apart, so that the nanoseconds cannot overflow.
        let seconds = Duration::millis(MILLIS_PER_SECOND) * (rows_before / rate);
        let part_of_second = Duration::nanos(rows_before % rate * NANOS_PER_SECOND / rate);
        period_start + seconds + part_of_second
    }

    /// Makes the rows with these numbers, with only the fields at the positions `columns`.
    pub fn generate(
        &self,
        dialect: Dialect,
        seed: u64,
        columns: &[usize],
        rows: impl ExactSizeIterator<Item = u64> + Clone,
    ) -> Batch {
        let mut made = Vec::with_capacity(columns.len());
        for &position in columns {
            let recipe = &self.fields[position];
            let mut column = Column::new(recipe.data_type);
            for row in rows.clone() {
                let random = FieldRandomness {
                    seed,
                    row,
                    field: position as u64,
                };
                let is_null =
                    recipe.null_rate > 0.0 && random.fraction(NULL_DRAW) < recipe.null_rate;
                let value = if is_null {
                    Value::Null
                } else {
                    recipe.value(dialect, random, || self.arrival(row))
                };
                column.push(value.cell());
            }
            made.push(Rc::new(column));
        }
        Batch::new(made, rows.len())
    }
}

/// The draw that picks a field's value.
const VALUE_DRAW: u64 = 0;
/// The draw that picks a string's first character. The following draws pick the others.
const FIRST_CHARACTER_DRAW: u64 = 1;
/// The draw that decides whether a field is NULL.
const NULL_DRAW: u64 = u64::MAX;

/// The random numbers of one field of one row. Each *draw* is independent of the others.
#[derive(Clone, Copy)]
struct FieldRandomness {
    seed: u64,
    row: u64,
    field: u64,
}

impl FieldRandomness {
    #[inline(always)]
    fn bits(self, draw: u64) -> u64 {
        let words = [self.row, self.field, draw].map(u64::to_le_bytes);
        xxh3_64_with_seed(words.as_flattened(), self.seed)
    }

    /// A number from 0 up to, but not including, 1. It uses as many bits as a double holds.
    fn fraction(self, draw: u64) -> f64 {
        let bits = self.bits(draw) >> (u64::BITS - f64::MANTISSA_DIGITS);
        bits as f64 / (1_u64 << f64::MANTISSA_DIGITS) as f64
    }

    /// A number from 0 to `last`, all equally likely.
    #[inline(always)]
    fn uniform(self, last: u64) -> u64 {
        if last == 0 {
            return 0;
        }
        // Taking the high half of the product scales the bits to the range without a division.
        let product = u128::from(self.bits(VALUE_DRAW)) * (u128::from(last) + 1);
        (product >> 64) as u64
    }

    /// A number from 0 to `last`, by a Zipf distribution with the exponent `skew`.
    ///
    /// The distribution is approximated by the density `x^-skew`, in which rank n owns the stretch
    /// from n - 0.5 to n + 0.5. The integral of that density can be inverted, so one uniform
    /// fraction picks a rank without any table.
    fn zipf(self, last: u64, skew: f64) -> u64 {
        if skew == 0.0 || last == 0 {
            return self.uniform(last);
        }
        let low = 0.5;
        let high = last as f64 + 1.5;
        let fraction = self.fraction(VALUE_DRAW);
        let power = 1.0 - skew;
        let rank = if power.abs() < 1e-9 {
            // At a skew of 1, the integral is a logarithm and not a power.
            low * libm::pow(high / low, fraction)
        } else {
            let from = libm::pow(low, power);
            let to = libm::pow(high, power);
            libm::pow(from + fraction * (to - from), 1.0 / power)
        };
        ((rank - low) as u64).min(last)
    }
}

impl GeneratedField {
    /// Makes one value that is not NULL. `arrival` is a function, because most fields do not need
    /// it.
    fn value(
        &self,
        dialect: Dialect,
        random: FieldRandomness,
        arrival: impl Fn() -> Time,
    ) -> Value {
        match self.source {
            FieldGenerator::Sequence { start } => {
                self.integer_value(dialect, start + random.row as i64)
            }
            FieldGenerator::RandomInteger { least, most } => {
                let offset = random.zipf(most.abs_diff(least), self.skew);
                self.integer_value(dialect, least.wrapping_add_unsigned(offset))
            }
            FieldGenerator::RandomFraction { least, most } => {
                let number = least + random.fraction(VALUE_DRAW) * (most - least);
                match self.data_type {
                    DataType::Decimal(decimal) => {
                        let unscaled = number * libm::pow(10.0, decimal.scale.into());
                        Value::Decimal(unscaled as i128)
                    }
                    floating => Value::Float(floating.narrow(number)),
                }
            }
            FieldGenerator::RandomBoolean => Value::Bool(random.uniform(1) == 1),
            FieldGenerator::RandomString {
                length,
                may_be_shorter,
            } => {
                let mut length = u64::from(length);
                if may_be_shorter {
                    length = 1 + random.uniform(length - 1);
                }
                Value::Text(hexadecimal_digits(random, length).into())
            }
            FieldGenerator::Recent { max_past_ms } => {
                let delay_ms = random.zipf(max_past_ms, self.skew) as i64;
                let instant_micros = (arrival().wall_clock_ms() - delay_ms) * 1000;
                Value::Int(self.time_value(dialect, instant_micros))
            }
            FieldGenerator::OneOf(ref values) => {
                let index = random.zipf(values.len() as u64 - 1, self.skew);
                values[index as usize].clone()
            }
        }
    }

    /// Converts an integer to the field's type, which may also be a string or another number.
    #[inline(always)]
    fn integer_value(&self, dialect: Dialect, number: i64) -> Value {
        if self.data_type.is_integer() {
            return Value::Int(number);
        }
        let converted = dialect.read(&number.to_string(), self.data_type);
        converted.unwrap_or(Value::Null)
    }

    /// Converts an instant to the field's type, which is a timestamp or a date.
    #[inline(always)]
    fn time_value(&self, dialect: Dialect, instant: i64) -> i64 {
        match self.data_type {
            DataType::TimestampLtz(digits) => datetime::truncate(instant, digits),
            DataType::TimestampNtz(digits) => {
                datetime::truncate(dialect.zone.reading(instant), digits)
            }
            _ => dialect.zone.reading(instant).div_euclid(MICROS_PER_DAY),
        }
    }
}

fn hexadecimal_digits(random: FieldRandomness, length: u64) -> String {
    const DIGITS: &[u8; 16] = b"0123456789abcdef";
    let digit = |position: u64| {
        let bits = random.bits(FIRST_CHARACTER_DRAW + position);
        char::from(DIGITS[(bits % 16) as usize])
    };
    (0..length).map(digit).collect()
}
