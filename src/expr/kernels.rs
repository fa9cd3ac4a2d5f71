//! Tight loops over whole columns, for the common types.
//!
//! A kernel never fails. Where a row might overflow, divide by zero or be NaN it gives `None`, and
//! its caller goes through the batch by the row-wise rules, which alone know each dialect. So a
//! kernel cannot change a result.

use super::{Arithmetic, Comparison};
use crate::data::decimal::POWERS_OF_TEN;
use crate::data::{Column, DataType, Values, words};

fn zip<A: Copy, T>(left: &[A], right: &[A], apply: impl Fn(A, A) -> T) -> Vec<T> {
    left.iter().zip(right).map(|(a, b)| apply(*a, *b)).collect()
}

/// No value is further from zero than 2 to this power.
fn magnitude_bits(values: &[i64]) -> u32 {
    i64::BITS
        - values
            .iter()
            .fold(0, |bits, value| bits | (value ^ (value >> 63)))
            .leading_zeros()
}

pub fn arithmetic(
    operator: Arithmetic,
    left: &Column,
    right: &Column,
    result: DataType,
) -> Option<Column> {
    let values = match (left.values(), right.values(), result) {
        (Values::Int(a), Values::Int(b), _) => {
            Values::Int(integers(operator, a, b, result.integer_bits()?)?)
        }
        (Values::Float(a), Values::Float(b), DataType::Double) => Values::Float(match operator {
            Arithmetic::Add => zip(a, b, |a, b| a + b),
            Arithmetic::Subtract => zip(a, b, |a, b| a - b),
            Arithmetic::Multiply => zip(a, b, |a, b| a * b),
            Arithmetic::Divide if !b.contains(&0.0) => zip(a, b, |a, b| a / b),
            _ => return None,
        }),
        (.., DataType::Decimal(decimal)) => {
            let (a, b) = (
                left.data_type().as_decimal()?.scale,
                right.data_type().as_decimal()?.scale,
            );
            let (a, b) = match operator {
                Arithmetic::Add | Arithmetic::Subtract => (decimal.scale, decimal.scale),
                Arithmetic::Multiply if a + b == decimal.scale => (a, b),
                _ => return None,
            };
            decimals(
                &integers(operator, &digits(left, a)?, &digits(right, b)?, i64::BITS)?,
                decimal.bound(),
            )?
        }
        _ => return None,
    };
    Some(Column::computed(result, values, &[left, right]))
}

/// The sizes of the operands show at once that no result needs more than `bits`.
fn integers(operator: Arithmetic, left: &[i64], right: &[i64], bits: u32) -> Option<Vec<i64>> {
    let (a, b) = (magnitude_bits(left), magnitude_bits(right));
    let divides = || a + 1 < bits && !right.contains(&0);
    Some(match operator {
        Arithmetic::Add if a.max(b) + 2 <= bits => zip(left, right, i64::wrapping_add),
        Arithmetic::Subtract if a.max(b) + 2 <= bits => zip(left, right, i64::wrapping_sub),
        Arithmetic::Multiply if a + b + 2 <= bits => zip(left, right, i64::wrapping_mul),
        // These cannot fail here. Without a panic in them, they are inlined.
        Arithmetic::Remainder if divides() => {
            zip(left, right, |a, b| a.checked_rem(b).unwrap_or(0))
        }
        Arithmetic::Divide | Arithmetic::IntegerDivide if divides() => {
            zip(left, right, |a, b| a.checked_div(b).unwrap_or(0))
        }
        _ => return None,
    })
}

/// The digits of exact numbers at `scale`, if that drops none and they fit in longs.
fn digits(column: &Column, scale: u8) -> Option<Vec<i64>> {
    let places = scale.checked_sub(column.data_type().as_decimal()?.scale)?;
    let digits: Vec<i64> = match column.values() {
        Values::Int(values) => values.clone(),
        Values::Decimal(values) if values.iter().all(|value| i64::try_from(*value).is_ok()) => {
            values.iter().map(|value| *value as i64).collect()
        }
        _ => return None,
    };
    match i64::try_from(POWERS_OF_TEN[usize::from(places)]).ok()? {
        1 => Some(digits),
        factor => integers(
            Arithmetic::Multiply,
            &digits,
            &vec![factor; digits.len()],
            i64::BITS,
        ),
    }
}

fn decimals(digits: &[i64], bound: i128) -> Option<Values> {
    (1 << magnitude_bits(digits) < bound)
        .then(|| Values::Decimal(digits.iter().map(|&it| it.into()).collect()))
}

pub fn compare(comparison: Comparison, left: &Column, right: &Column) -> Option<Column> {
    let (less, equal, greater) = match comparison {
        Comparison::Less => (true, false, false),
        Comparison::LessOrEqual => (true, true, false),
        Comparison::Equal => (false, true, false),
        Comparison::GreaterOrEqual => (false, true, true),
        Comparison::Greater => (false, false, true),
        Comparison::NullSafeEqual => return None,
    };
    // With no branch, so that it is as quick on rows in any order.
    let holds = |is_less: bool, is_equal: bool| {
        (is_less & less) | (is_equal & equal) | (!(is_less | is_equal) & greater)
    };
    let verdicts = match (left.values(), right.values()) {
        (Values::Int(a), Values::Int(b)) => zip(a, b, |a, b| holds(a < b, a == b)),
        (Values::Bool(a), Values::Bool(b)) => zip(a, b, |a, b| holds(!a & b, a == b)),
        (Values::Decimal(a), Values::Decimal(b)) => zip(a, b, |a, b| holds(a < b, a == b)),
        (Values::Float(a), Values::Float(b)) if !a.iter().chain(b).any(|value| value.is_nan()) => {
            zip(a, b, |a, b| holds(a < b, a == b))
        }
        (
            Values::Text {
                text: a,
                offsets: a_ends,
            },
            Values::Text {
                text: b,
                offsets: b_ends,
            },
        ) => {
            let verdict = |row: usize| {
                let (a, b) = (
                    &a.as_bytes()[a_ends[row]..a_ends[row + 1]],
                    &b.as_bytes()[b_ends[row]..b_ends[row + 1]],
                );
                holds((less || greater) && a < b, words::are_equal(a, b))
            };
            (0..left.len()).map(verdict).collect()
        }
        _ => return None,
    };
    Some(Column::computed(
        DataType::Boolean,
        Values::Bool(verdicts),
        &[left, right],
    ))
}

pub fn cast(source: &Column, to: DataType) -> Option<Column> {
    let values = match (source.values(), to) {
        (_, DataType::Decimal(decimal)) => {
            decimals(&digits(source, decimal.scale)?, decimal.bound())?
        }
        _ if !source.data_type().is_integer() => return None,
        (Values::Int(values), DataType::Double) => {
            Values::Float(values.iter().map(|&value| value as f64).collect())
        }
        (Values::Int(values), DataType::String) => {
            let (mut text, mut offsets, mut digits) = (
                words::WordWriter::default(),
                vec![0; values.len() + 1],
                itoa::Buffer::new(),
            );
            for (end, &value) in offsets[1..].iter_mut().zip(values) {
                digits
                    .format(value)
                    .bytes()
                    .for_each(|digit| text.byte(digit));
                *end = text.written();
            }
            Values::of_strings(text, offsets)
        }
        (Values::Int(values), _) if magnitude_bits(values) < to.integer_bits()? => {
            Values::Int(values.clone())
        }
        _ => return None,
    };
    Some(Column::computed(to, values, &[source]))
}

/// Those of `rows` whose verdict, at the same position, is true.
pub fn keep_true(rows: &mut Vec<u32>, verdicts: &Column) {
    // The placeholder of a NULL is false.
    let Values::Bool(verdicts) = verdicts.values() else {
        unreachable!("the analyser typed a condition as a boolean")
    };
    if !verdicts.contains(&false) {
        return;
    }
    let mut kept = 0;
    for (position, &verdict) in verdicts.iter().enumerate() {
        rows[kept] = rows[position];
        kept += usize::from(verdict);
    }
    rows.truncate(kept);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::settings::Engine;
    use crate::data::decimal::DecimalType;
    use crate::data::{Cell, Dialect, Value};
    use crate::expr::{arithmetic, cast};

    /// Every value is a column of its own, so that its size alone decides whether a kernel takes
    /// it.
    fn columns() -> Vec<Column> {
        let decimal = |precision, scale| DataType::Decimal(DecimalType { precision, scale });
        let sizes = [
            0,
            1,
            11,
            63,
            64,
            99,
            127,
            128,
            9_999,
            46_341,
            1 << 30,
            1 << 31,
            1 << 32,
            1 << 62,
            1 << 63,
            1 << 70,
        ];
        let mut columns = Vec::new();
        for value in sizes
            .into_iter()
            .flat_map(|size: i128| [size - 1, size, -size])
        {
            for data_type in [
                DataType::TinyInt,
                DataType::Int,
                DataType::BigInt,
                decimal(4, 2),
                decimal(20, 0),
                decimal(30, 4),
            ] {
                let cell = match data_type {
                    DataType::Decimal(decimal) if value.abs() < decimal.bound() => {
                        Cell::Decimal(value)
                    }
                    _ if data_type.is_integer()
                        && i128::from(data_type.wrap(value as i64)) == value =>
                    {
                        Cell::Int(value as i64)
                    }
                    _ => continue,
                };
                columns.push(Column::from_cells(data_type, [cell]));
            }
        }
        columns
    }

    #[test]
    fn a_kernel_that_answers_agrees_with_the_strictest_dialect() {
        use Arithmetic::{Add, IntegerDivide, Multiply, Remainder, Subtract};
        let (spark, columns, mut answers) = (Dialect::in_utc(Engine::Spark), columns(), 0);
        let mut check = |quick: Option<Column>,
                         slow: &dyn Fn() -> Option<Value>,
                         about: &dyn Fn() -> String| {
            if let Some(quick) = quick {
                assert_eq!(Some(quick.get(0).to_value()), slow(), "{}", about());
                answers += 1;
            }
        };
        for (a, b) in columns
            .iter()
            .flat_map(|a| columns.iter().map(move |b| (a, b)))
        {
            let (from, to) = (a.data_type(), b.data_type());
            for to in [to, DataType::Double, DataType::String] {
                check(
                    super::cast(a, to),
                    &|| cast::value(spark, a.get(0), from, to).ok(),
                    &|| format!("{a:?} as {to:?}"),
                );
            }
            for operator in [Add, Subtract, Multiply, Remainder, IntegerDivide]
                .into_iter()
                .filter(|_| from == to || !to.is_integer())
            {
                let slow = || {
                    arithmetic::scalar(spark, operator, (a.get(0), from), (b.get(0), to), to)
                        .ok()
                        .map(Cell::to_value)
                };
                check(super::arithmetic(operator, a, b, to), &slow, &|| {
                    format!("{a:?} {operator:?} {b:?}")
                });
            }
        }
        assert!(answers > 50_000, "{answers}");
    }
}
