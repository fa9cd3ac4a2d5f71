//! Rows made by rule, as by Flink's `datagen` connector.
//!
//! A row depends on nothing but the seed and its number. So a source holds none of them, any
//! subtask can make any row, and a replay after a crash gives the same rows again.

use std::rc::Rc;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::data::datetime::{self, MICROS_PER_DAY};
use crate::data::{Batch, Cell, Column, DataType, Dialect, Value};
use crate::sim::{Duration, Time};

pub struct Generator {
    pub fields: Vec<Recipe>,
    /// `None` if it never ends.
    pub rows: Option<u64>,
    pub rows_per_second: u32,
    /// From each of these times on, in ascending order, it has that rate instead.
    pub rate_changes: Vec<(Time, u32)>,
    /// How many rows arrive together.
    pub burst_rows: u64,
}

pub struct Recipe {
    pub data_type: DataType,
    pub source: FieldGenerator,
    pub null_rate: f64,
    /// Zipf's exponent: the n-th possible value is as likely as 1 / n to this power. At 0 all are
    /// alike.
    pub skew: f64,
}

pub enum FieldGenerator {
    Sequence {
        start: i64,
    },
    Whole {
        least: i64,
        most: i64,
    },
    Fraction {
        least: f64,
        most: f64,
    },
    Truth,
    Hexadecimal {
        length: u32,
        may_be_shorter: bool,
    },
    /// The time of arrival, less up to this much. That is what puts event times out of order.
    Recent {
        max_past_ms: u64,
    },
    OneOf(Vec<Value>),
}

impl Generator {
    /// When the row with this number comes to be.
    pub fn arrival(&self, row: u64) -> Time {
        let (mut since, mut rate, mut place) = (
            Time::START,
            u64::from(self.rows_per_second),
            row - row % self.burst_rows,
        );
        for &(until, next_rate) in &self.rate_changes {
            let rows = (until - since)
                .whole_millis()
                .saturating_mul(rate)
                .div_ceil(1000);
            if place < rows {
                break;
            }
            (since, rate, place) = (until, next_rate.into(), place - rows);
        }
        since
            + Duration::millis(1000) * (place / rate)
            + Duration::nanos(place % rate * 1_000_000_000 / rate)
    }

    /// The fields at the positions `columns` of these rows.
    pub fn make(
        &self,
        dialect: Dialect,
        seed: u64,
        columns: &[usize],
        rows: impl ExactSizeIterator<Item = u64> + Clone,
    ) -> Batch {
        let column = |&position: &usize| {
            let (recipe, mut column) = (
                &self.fields[position],
                Column::new(self.fields[position].data_type),
            );
            for row in rows.clone() {
                let dice = Dice {
                    seed,
                    row,
                    field: position as u64,
                };
                let is_null = recipe.null_rate > 0.0 && dice.share(u64::MAX) < recipe.null_rate;
                let value = if is_null {
                    Value::Null
                } else {
                    recipe.value(dialect, dice, || self.arrival(row))
                };
                column.push(value.cell());
            }
            Rc::new(column)
        };
        Batch::new(columns.iter().map(column).collect(), rows.len())
    }
}

/// The random numbers of one field of one row.
#[derive(Clone, Copy)]
struct Dice {
    seed: u64,
    row: u64,
    field: u64,
}

impl Dice {
    #[inline(always)]
    fn bits(self, throw: u64) -> u64 {
        xxh3_64_with_seed(
            [self.row, self.field, throw]
                .map(u64::to_le_bytes)
                .as_flattened(),
            self.seed,
        )
    }

    /// From 0 up to, but not including, 1.
    fn share(self, throw: u64) -> f64 {
        (self.bits(throw) >> 11) as f64 / (1_u64 << 53) as f64
    }

    /// From 0 to `last`. With a `skew`, the inverse of the power law's integral picks the number.
    fn up_to(self, last: u64, skew: f64) -> u64 {
        if last == 0 {
            return 0;
        }
        if skew == 0.0 {
            return ((u128::from(self.bits(0)) * (u128::from(last) + 1)) >> 64) as u64;
        }
        let (low, high, power) = (0.5, last as f64 + 1.5, 1.0 - skew);
        let rank = match power.abs() < 1e-9 {
            true => low * libm::pow(high / low, self.share(0)),
            false => {
                let [low, high] = [low, high].map(|end| libm::pow(end, power));
                libm::pow(low + self.share(0) * (high - low), 1.0 / power)
            }
        };
        ((rank - low) as u64).min(last)
    }
}

impl Recipe {
    fn value(&self, dialect: Dialect, dice: Dice, arrival: impl Fn() -> Time) -> Value {
        let read = |text: String| dialect.read(&text, self.data_type).unwrap_or(Value::Null);
        let whole = |number: i64| {
            if self.data_type.is_integer() {
                Value::Int(number)
            } else {
                read(number.to_string())
            }
        };
        match &self.source {
            FieldGenerator::Sequence { start } => whole(start + dice.row as i64),
            FieldGenerator::Whole { least, most } => {
                whole(least.wrapping_add_unsigned(dice.up_to(most.abs_diff(*least), self.skew)))
            }
            FieldGenerator::Fraction { least, most } => {
                let number = least + dice.share(0) * (most - least);
                match self.data_type {
                    DataType::Decimal(decimal) => {
                        Value::Decimal((number * libm::pow(10.0, decimal.scale.into())) as i128)
                    }
                    floating => Value::Float(floating.narrow(number)),
                }
            }
            FieldGenerator::Truth => Value::Bool(dice.up_to(1, 0.0) == 1),
            FieldGenerator::Hexadecimal {
                length,
                may_be_shorter,
            } => {
                let length = if *may_be_shorter {
                    1 + dice.up_to(u64::from(length - 1), 0.0)
                } else {
                    (*length).into()
                };
                let digit = |place: u64| {
                    char::from(b"0123456789abcdef"[(dice.bits(1 + place) % 16) as usize])
                };
                Cell::Text(&(0..length).map(digit).collect::<String>()).to_value()
            }
            FieldGenerator::Recent { max_past_ms } => {
                let instant =
                    (arrival().wall_clock_ms() - dice.up_to(*max_past_ms, self.skew) as i64) * 1000;
                Value::Int(match self.data_type {
                    DataType::Instant(digits) => datetime::truncate(instant, digits),
                    DataType::Timestamp(digits) => {
                        datetime::truncate(dialect.zone.reading(instant), digits)
                    }
                    _ => dialect.zone.reading(instant).div_euclid(MICROS_PER_DAY),
                })
            }
            FieldGenerator::OneOf(values) => {
                values[dice.up_to(values.len() as u64 - 1, self.skew) as usize].clone()
            }
        }
    }
}
