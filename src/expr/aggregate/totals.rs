//! COUNT, SUM and AVG: the aggregates that add, and so can also subtract.
//!
//! Their accumulators are:
//!
//! | Function                              | Accumulator       |
//! |---------------------------------------|-------------------|
//! | COUNT                                 | `[count]`         |
//! | SUM                                   | `[sum]`           |
//! | `try_sum`, Spark's wide decimal SUM   | `[sum, is_empty]` |
//! | AVG                                   | `[sum, count]`    |
//!
//! A sum is NULL until its first row. Where an overflow does not fail the query, it too makes the
//! sum NULL. In Spark the second value tells these apart, so that an overflowed sum stays NULL and
//! does not start again from zero.
//!
//! The counterparts are Spark's `Sum` and `Average`, and Flink's `SumAggFunction` and
//! `AvgAggFunction`.

use super::call::AggregateCall;
use super::cells::{Cells, overwrite};
use super::function::AggregateFunction;
use crate::base::error::Result;
use crate::data::decimal::{DecimalType, MAX_PRECISION};
use crate::data::{Cell, DataType, Dialect, Value};
use crate::expr::operand::Operand;
use crate::expr::{Arithmetic, arithmetic, cast};

/// Spark makes a decimal sum this many digits wider than its input: room for ten billion rows.
const SUM_EXTRA_DIGITS: u8 = 10;
/// Spark gives a decimal average this many more places than its input.
const AVERAGE_EXTRA_PLACES: u8 = 4;
/// Flink gives a decimal average at least this many places.
const FLINK_AVERAGE_PLACES_MIN: u8 = 6;

/// Spark's rule `DecimalAggregates` adds up narrow decimals by their digits alone: in a long for a
/// sum of up to this many digits.
const LONG_DIGITS: u8 = 18;
/// The same rule uses a double for an average of up to this many digits.
const DOUBLE_DIGITS: u8 = 15;

fn decimal(precision: u8, scale: u8) -> DataType {
    DataType::Decimal(DecimalType::bounded(precision, scale))
}

/// The type of the SUM of `input`, which is also the type in which it adds up.
pub fn sum_type(dialect: Dialect, input: DataType) -> DataType {
    match input {
        DataType::Decimal(input) if dialect.is_spark() => {
            decimal(input.precision + SUM_EXTRA_DIGITS, input.scale)
        }
        DataType::Decimal(input) => decimal(MAX_PRECISION, input.scale),
        _ if input.is_interval() || !dialect.is_spark() => input,
        _ if input.is_integer() => DataType::BigInt,
        _ => DataType::Double,
    }
}

/// Whether a SUM of `input` carries the flag `is_empty`, which counts towards a shuffle's bytes.
pub fn sum_has_empty_flag(dialect: Dialect, input: DataType) -> bool {
    match input {
        DataType::Decimal(input) => {
            dialect.is_spark() && input.precision + SUM_EXTRA_DIGITS > LONG_DIGITS
        }
        _ => false,
    }
}

/// The type of the AVG of `input`.
pub fn average_type(dialect: Dialect, input: DataType) -> DataType {
    match input {
        DataType::Decimal(input) if dialect.is_spark() => decimal(
            input.precision + AVERAGE_EXTRA_PLACES,
            input.scale + AVERAGE_EXTRA_PLACES,
        ),
        DataType::Decimal(input) => {
            decimal(MAX_PRECISION, input.scale.max(FLINK_AVERAGE_PLACES_MIN))
        }
        DataType::Interval(fields) => DataType::Interval(fields.widest()),
        _ if dialect.is_spark() => DataType::Double,
        // In Flink the average of integers is an integer.
        _ => input,
    }
}

/// The type in which an AVG of `input` adds up.
pub fn average_sum_type(dialect: Dialect, input: DataType) -> DataType {
    match input {
        DataType::Decimal(input)
            if dialect.is_spark() && input.precision + AVERAGE_EXTRA_PLACES <= DOUBLE_DIGITS =>
        {
            DataType::Double
        }
        DataType::Decimal(_) | DataType::Interval(_) => sum_type(dialect, input),
        _ if input.is_integer() && !dialect.is_spark() => DataType::BigInt,
        _ => DataType::Double,
    }
}

/// The fast path of a count, sum or average whose total is a long, a double or a decimal. Nearly
/// every row then needs only one machine addition.
#[derive(Clone, Copy)]
pub struct PlainTotal {
    /// What the digits of a decimal total have to stay below.
    bound: i128,
}

impl PlainTotal {
    /// The fast path for `call`, if it has one.
    pub fn of(call: &AggregateCall) -> Option<PlainTotal> {
        use AggregateFunction::{Avg, Count, Sum};
        if !matches!(call.function, Count | Sum | Avg) || call.arguments.len() != 1 {
            return None;
        }
        let bound = match call.state_types.first()? {
            DataType::BigInt | DataType::Double => 0,
            DataType::Decimal(total) => total.bound(),
            _ => return None,
        };
        Some(PlainTotal { bound })
    }

    /// Adds `value`, which stands for `rows` rows. Returns false, with nothing changed, where a
    /// NULL or an overflow needs the rules of [`add`].
    #[inline(always)]
    pub fn try_add(self, state: &mut [Value], value: Cell<'_>, rows: i64) -> bool {
        let [total, rest @ ..] = state else {
            return false;
        };
        match (total, value) {
            (Value::Int(sum), Cell::Int(value)) if let Some(new_sum) = sum.checked_add(value) => {
                *sum = new_sum;
            }
            (Value::Float(sum), Cell::Float(value)) => *sum += value,
            (Value::Float(sum), Cell::Int(value)) => *sum += value as f64,
            (Value::Float(sum), Cell::Decimal(digits))
                if let Ok(digits) = i64::try_from(digits) =>
            {
                *sum += digits as f64;
            }
            (Value::Decimal(sum), Cell::Decimal(value))
                if sum.saturating_add(value).unsigned_abs() < self.bound as u128 =>
            {
                *sum += value;
            }
            _ => return false,
        }
        if let [Value::Int(count)] = rest {
            *count += rows;
        }
        true
    }
}

/// Folds in `value`, which stands for `rows` rows. A negative number of rows retracts it.
#[inline]
pub fn add(
    call: &AggregateCall,
    dialect: Dialect,
    state: &mut [Value],
    value: Operand<'_>,
    rows: i64,
) -> Result<()> {
    if value.cell.is_null() {
        return Ok(());
    }
    match (&call.function, state) {
        (AggregateFunction::Count, [Value::Int(count)]) => *count += rows,
        (_, [sum, second]) if dialect.is_spark() && has_overflowed(sum.cell(), second.cell()) => {}
        (_, [sum, rest @ ..]) => {
            let operator = if rows < 0 {
                Arithmetic::Subtract
            } else {
                Arithmetic::Add
            };
            let held = Operand::new(sum.cell(), call.state_types[0]);
            *sum = if call.forgives_overflow {
                // Without ANSI mode the sum would wrap around, and the overflow go unnoticed.
                next_sum(dialect.with_ansi(), operator, held, value).unwrap_or(Value::Null)
            } else {
                next_sum(dialect, operator, held, value)?
            };
            match rest {
                [Value::Int(count)] => *count += rows,
                [Value::Bool(is_empty)] => *is_empty = false,
                _ => {}
            }
        }
        (_, []) => unreachable!("an accumulator holds a value"),
    }
    Ok(())
}

/// Folds in another accumulator, whose total is treated as one value that stands for its rows.
pub fn merge<'a>(
    call: &AggregateCall,
    dialect: Dialect,
    state: &mut [Value],
    other: impl Cells<'a>,
) -> Result<()> {
    // If a part of the sum has overflowed, so has the whole.
    if state.len() == 2 && has_overflowed(other(0), other(1)) {
        overwrite(state, &other);
    }
    let rows = match call.function {
        AggregateFunction::Count => other(0).int(),
        AggregateFunction::Avg => other(1).int(),
        _ => 1,
    };
    let total = Operand::new(other(0), call.state_types[0]);
    add(call, dialect, state, total, rows)
}

/// Whether the sum is NULL although it has had rows.
fn has_overflowed(sum: Cell<'_>, count_or_is_empty: Cell<'_>) -> bool {
    sum.is_null() && matches!(count_or_is_empty, Cell::Int(1..) | Cell::Bool(false))
}

/// `sum` plus or minus `value`, in the type of `sum`. A sum that is still NULL counts as zero.
fn next_sum(
    dialect: Dialect,
    operator: Arithmetic,
    mut sum: Operand<'_>,
    mut value: Operand<'_>,
) -> Result<Value> {
    let sum_type = sum.data_type;
    if sum.cell.is_null() {
        sum.cell = match sum_type {
            DataType::Decimal(_) => Cell::Decimal(0),
            DataType::Float | DataType::Double => Cell::Float(0.0),
            _ => Cell::Int(0),
        };
    }
    // A decimal goes into a double by its digits alone, and `average` puts the point back.
    if sum_type.is_floating() && matches!(value.cell, Cell::Int(_) | Cell::Decimal(_)) {
        value = Operand::new(Cell::Float(value.cell.unscaled() as f64), sum_type);
    }
    Ok(arithmetic::scalar(dialect, operator, sum, value, sum_type)?.to_value())
}

/// The result of an AVG: its sum divided by its count.
pub fn average(call: &AggregateCall, dialect: Dialect, state: &[Value]) -> Result<Value> {
    let sum = Operand::new(state[0].cell(), call.state_types[0]);
    let count = state[1].cell().int();
    if let Cell::Float(digits) = sum.cell
        && let DataType::Decimal(input) = call.arguments[0].data_type
    {
        let average = digits / count as f64 / libm::pow(10.0, input.scale.into());
        return cast::value(
            dialect,
            Cell::Float(average),
            DataType::Double,
            call.data_type,
        );
    }
    let divisor = if sum.data_type.is_floating() {
        Cell::Float(count as f64)
    } else {
        Cell::Int(count)
    };
    let divisor = Operand::new(divisor, DataType::BigInt);
    let average = arithmetic::scalar(dialect, Arithmetic::Divide, sum, divisor, call.data_type)?;
    Ok(average.to_value())
}
