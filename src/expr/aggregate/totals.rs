//! COUNT, SUM and AVG: the aggregates that add, and so can also subtract.

use super::{AggregateCall, AggregateFunction, Cells};
use crate::base::error::Result;
use crate::data::decimal::DecimalType;
use crate::data::{Cell, DataType, Dialect, Value};
use crate::expr::{Arithmetic, arithmetic, cast};

/// Spark adds up narrow decimals by their digits alone: in a long if the sum is sure to fit, and
/// for an average in a double.
const LONG_DIGITS: u8 = 18;
const DOUBLE_DIGITS: u8 = 15;

/// The type of the result of a sum or an average, and the types of its accumulator.
pub fn types(dialect: Dialect, is_average: bool, input: DataType) -> (DataType, Vec<DataType>) {
    let decimal =
        |precision: u8, scale: u8| DataType::Decimal(DecimalType::bounded(precision, scale));
    let (result, sum) = match (is_average, input, dialect.is_spark()) {
        (false, DataType::Decimal(d), true) => {
            let sum = decimal(d.precision + 10, d.scale);
            // A wide sum carries an "is empty" flag, which counts towards the bytes of a shuffle.
            let flag = (d.precision + 10 > LONG_DIGITS).then_some(DataType::Boolean);
            return (sum, [sum].into_iter().chain(flag).collect());
        }
        (true, DataType::Decimal(d), true) if d.precision + 4 <= DOUBLE_DIGITS => {
            (decimal(d.precision + 4, d.scale + 4), DataType::Double)
        }
        (true, DataType::Decimal(d), true) => (
            decimal(d.precision + 4, d.scale + 4),
            decimal(d.precision + 10, d.scale),
        ),
        (false, DataType::Decimal(d), false) => (decimal(38, d.scale), decimal(38, d.scale)),
        (true, DataType::Decimal(d), false) => (decimal(38, d.scale.max(6)), decimal(38, d.scale)),
        (true, DataType::Interval(of), _) => (DataType::Interval(of.widest()), input),
        (false, DataType::Interval(_), _) => (input, input),
        (false, _, true) if input.is_integer() => (DataType::BigInt, DataType::BigInt),
        (_, _, true) => (DataType::Double, DataType::Double),
        (false, _, false) => (input, input),
        (true, _, false) => (
            input,
            if input.is_integer() {
                DataType::BigInt
            } else {
                DataType::Double
            },
        ),
    };
    (
        result,
        [sum]
            .into_iter()
            .chain(is_average.then_some(DataType::BigInt))
            .collect(),
    )
}

/// A count, sum or average whose total is a long, a double or a decimal, and so mostly takes a
/// plain addition.
#[derive(Clone, Copy)]
pub struct PlainTotal {
    /// What a decimal total has to stay below.
    bound: i128,
}

impl PlainTotal {
    pub fn of(call: &AggregateCall) -> Option<PlainTotal> {
        let adds = matches!(
            call.function,
            AggregateFunction::Count | AggregateFunction::Sum | AggregateFunction::Avg
        );
        match call
            .state_types
            .first()
            .filter(|_| adds && call.arguments.len() == 1)?
        {
            DataType::BigInt | DataType::Double => Some(PlainTotal { bound: 0 }),
            DataType::Decimal(total) => Some(PlainTotal {
                bound: total.bound(),
            }),
            _ => None,
        }
    }

    /// False, with nothing changed, where a NULL or an overflow needs [`add`] to judge it.
    #[inline(always)]
    pub fn add(self, state: &mut [Value], value: Cell<'_>, rows: i64) -> bool {
        let [total, rest @ ..] = state else {
            return false;
        };
        match (total, value) {
            (Value::Int(sum), Cell::Int(value)) if let Some(new) = sum.checked_add(value) => {
                *sum = new
            }
            (Value::Float(sum), Cell::Float(value)) => *sum += value,
            (Value::Float(sum), Cell::Int(value)) => *sum += value as f64,
            (Value::Float(sum), Cell::Decimal(digits))
                if let Ok(digits) = i64::try_from(digits) =>
            {
                *sum += digits as f64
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

/// Folds in `value`, which stands for `rows` rows; a negative number of them takes it back.
#[inline]
pub fn add(
    call: &AggregateCall,
    dialect: Dialect,
    state: &mut [Value],
    value: (Cell<'_>, DataType),
    rows: i64,
) -> Result<()> {
    match (&call.function, state) {
        _ if value.0.is_null() => {}
        (AggregateFunction::Count, [Value::Int(count)]) => *count += rows,
        (_, [sum, rest]) if dialect.is_spark() && has_overflowed(sum.cell(), rest.cell()) => {}
        (_, [sum, rest @ ..]) => {
            let dialect = if call.forgives_overflow {
                dialect.strict()
            } else {
                dialect
            };
            *sum = match summed(dialect, (sum, call.state_types[0]), value, rows < 0) {
                Err(_) if call.forgives_overflow => Value::Null,
                sum => sum?,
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

pub fn merge<'a>(
    call: &AggregateCall,
    dialect: Dialect,
    state: &mut [Value],
    other: impl Cells<'a>,
) -> Result<()> {
    if state.len() == 2 && has_overflowed(other(0), other(1)) {
        state
            .iter_mut()
            .enumerate()
            .for_each(|(part, held)| *held = other(part).to_value());
    }
    let rows = match call.function {
        AggregateFunction::Count => other(0).int(),
        AggregateFunction::Avg => other(1).int(),
        _ => 1,
    };
    add(call, dialect, state, (other(0), call.state_types[0]), rows)
}

/// A sum that has had rows and is NULL stays so.
fn has_overflowed(sum: Cell<'_>, count_or_is_empty: Cell<'_>) -> bool {
    sum.is_null() && matches!(count_or_is_empty, Cell::Int(1..) | Cell::Bool(false))
}

fn summed(
    dialect: Dialect,
    (sum, sum_type): (&Value, DataType),
    value: (Cell<'_>, DataType),
    subtract: bool,
) -> Result<Value> {
    let sum = match (sum.cell(), sum_type) {
        (Cell::Null, DataType::Decimal(_)) => Cell::Decimal(0),
        (Cell::Null, DataType::Float | DataType::Double) => Cell::Float(0.0),
        (Cell::Null, _) => Cell::Int(0),
        (sum, _) => sum,
    };
    let value = match value {
        (digits @ (Cell::Int(_) | Cell::Decimal(_)), _) if sum_type.is_floating() => {
            (Cell::Float(digits.unscaled() as f64), sum_type)
        }
        value => value,
    };
    let operator = if subtract {
        Arithmetic::Subtract
    } else {
        Arithmetic::Add
    };
    Ok(arithmetic::scalar(dialect, operator, (sum, sum_type), value, sum_type)?.to_value())
}

pub fn average(call: &AggregateCall, dialect: Dialect, state: &[Value]) -> Result<Value> {
    let (sum, count) = (
        (state[0].cell(), call.state_types[0]),
        state[1].cell().int(),
    );
    match (sum.0, call.arguments[0].data_type) {
        (Cell::Float(digits), DataType::Decimal(input)) => {
            let average = digits / count as f64 / libm::pow(10.0, input.scale.into());
            cast::value(
                dialect,
                Cell::Float(average),
                DataType::Double,
                call.data_type,
            )
        }
        _ => {
            let divisor = if sum.1.is_floating() {
                Cell::Float(count as f64)
            } else {
                Cell::Int(count)
            };
            let divisor = (divisor, DataType::BigInt);
            Ok(
                arithmetic::scalar(dialect, Arithmetic::Divide, sum, divisor, call.data_type)?
                    .to_value(),
            )
        }
    }
}
