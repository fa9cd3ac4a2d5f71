//! Tight loops over whole columns, for the common types.
//!
//! A loop with no branch and no early exit can be compiled to SIMD instructions, and is many times
//! faster than one that checks each row for overflow. So a kernel makes its checks beforehand, for
//! the whole column. If no value on the left needs more than 20 bits and none on the right more
//! than 10, no product can overflow a BIGINT, and the loop need not look.
//!
//! A kernel never fails. Where some row might overflow, divide by zero or be NaN, it *declines* by
//! returning `None`. Its caller then goes through the batch by the row-wise rules, which alone know
//! each dialect. So a kernel cannot change a result.
//!
//! NULLs need no branch either. A NULL's slot holds a placeholder, which the loop computes on like
//! any value, and [`Column::from_kernel`] marks the rows that are NULL afterwards.

use super::{Arithmetic, Comparison};
use crate::data::decimal::{DecimalType, POWERS_OF_TEN};
use crate::data::{Column, DataType, Values, words};

/// Applies a function to each pair of values. Every closure gets its own copy of this loop.
fn zip<A: Copy, T>(left: &[A], right: &[A], apply: impl Fn(A, A) -> T) -> Vec<T> {
    left.iter().zip(right).map(|(a, b)| apply(*a, *b)).collect()
}

/// A number of bits n such that no value is further from zero than 2^n.
fn magnitude_bits(values: &[i64]) -> u32 {
    // The XOR flips the bits of a negative value, so its leading ones become leading zeros. The OR
    // of all values has its highest bit where their maximum has, and needs no comparisons.
    let used_bits = values
        .iter()
        .fold(0, |bits, value| bits | (value ^ (value >> 63)));
    i64::BITS - used_bits.leading_zeros()
}

/// Arithmetic on two columns, whose results have the type `result`.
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
        (Values::Float(a), Values::Float(b), DataType::Double) => {
            Values::Float(doubles(operator, a, b)?)
        }
        (.., DataType::Decimal(result)) => decimals(operator, left, right, result)?,
        _ => return None,
    };
    Some(Column::from_kernel(result, values, &[left, right]))
}

/// Integer arithmetic, if the sizes of the operands show that no result needs more than `bits`.
fn integers(operator: Arithmetic, left: &[i64], right: &[i64], bits: u32) -> Option<Vec<i64>> {
    let left_bits = magnitude_bits(left);
    let right_bits = magnitude_bits(right);
    // Each adds one bit for the sign, and one for a carry.
    let sums_fit = left_bits.max(right_bits) + 2 <= bits;
    let products_fit = left_bits + right_bits + 2 <= bits;
    // The one quotient that overflows is that of the least integer by -1.
    let can_divide = || left_bits + 1 < bits && !right.contains(&0);
    Some(match operator {
        Arithmetic::Add if sums_fit => zip(left, right, i64::wrapping_add),
        Arithmetic::Subtract if sums_fit => zip(left, right, i64::wrapping_sub),
        Arithmetic::Multiply if products_fit => zip(left, right, i64::wrapping_mul),
        // The checked forms cannot fail here. They hold no panic, which lets them be inlined.
        Arithmetic::Remainder if can_divide() => {
            zip(left, right, |a, b| a.checked_rem(b).unwrap_or(0))
        }
        Arithmetic::Divide | Arithmetic::IntegerDivide if can_divide() => {
            zip(left, right, |a, b| a.checked_div(b).unwrap_or(0))
        }
        _ => return None,
    })
}

fn doubles(operator: Arithmetic, left: &[f64], right: &[f64]) -> Option<Vec<f64>> {
    Some(match operator {
        Arithmetic::Add => zip(left, right, |a, b| a + b),
        Arithmetic::Subtract => zip(left, right, |a, b| a - b),
        Arithmetic::Multiply => zip(left, right, |a, b| a * b),
        Arithmetic::Divide if !right.contains(&0.0) => zip(left, right, |a, b| a / b),
        _ => return None,
    })
}

/// Decimal arithmetic as integer arithmetic on the digits, if nothing has to be rounded. A sum
/// needs both operands at one scale, and a product has the sum of their scales.
fn decimals(
    operator: Arithmetic,
    left: &Column,
    right: &Column,
    result: DecimalType,
) -> Option<Values> {
    let mut left_scale = left.data_type().as_decimal()?.scale;
    let mut right_scale = right.data_type().as_decimal()?.scale;
    match operator {
        Arithmetic::Add | Arithmetic::Subtract => {
            left_scale = result.scale;
            right_scale = result.scale;
        }
        Arithmetic::Multiply if left_scale + right_scale == result.scale => {}
        _ => return None,
    }
    let left = digits_at_scale(left, left_scale)?;
    let right = digits_at_scale(right, right_scale)?;
    to_decimals(&integers(operator, &left, &right, i64::BITS)?, result)
}

/// The digits of integers or decimals at `scale`, if that drops none and they fit in longs.
fn digits_at_scale(column: &Column, scale: u8) -> Option<Vec<i64>> {
    let added_places = scale.checked_sub(column.data_type().as_decimal()?.scale)?;
    let digits: Vec<i64> = match column.values() {
        Values::Int(values) => values.clone(),
        Values::Decimal(values) if values.iter().all(|value| i64::try_from(*value).is_ok()) => {
            values.iter().map(|value| *value as i64).collect()
        }
        _ => return None,
    };
    if added_places == 0 {
        return Some(digits);
    }
    let factor = i64::try_from(POWERS_OF_TEN[usize::from(added_places)]).ok()?;
    let factors = vec![factor; digits.len()];
    integers(Arithmetic::Multiply, &digits, &factors, i64::BITS)
}

/// The decimals with these digits, if all are sure to fit the precision of `target`.
fn to_decimals(digits: &[i64], target: DecimalType) -> Option<Values> {
    let fits = 1 << magnitude_bits(digits) < target.bound();
    fits.then(|| Values::Decimal(digits.iter().map(|&digits| digits.into()).collect()))
}

/// Compares two columns of one type.
pub fn compare(comparison: Comparison, left: &Column, right: &Column) -> Option<Column> {
    use Comparison::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NullSafeEqual};
    if comparison == NullSafeEqual {
        return None;
    }
    let accepts_less = matches!(comparison, Less | LessOrEqual);
    let accepts_equal = matches!(comparison, LessOrEqual | Equal | GreaterOrEqual);
    let accepts_greater = matches!(comparison, GreaterOrEqual | Greater);
    // `&` and `|` do not branch, so this is as quick on rows in any order.
    let holds = |is_less: bool, is_equal: bool| {
        let is_greater = !(is_less | is_equal);
        (is_less & accepts_less) | (is_equal & accepts_equal) | (is_greater & accepts_greater)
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
                offsets: a_offsets,
            },
            Values::Text {
                text: b,
                offsets: b_offsets,
            },
        ) => {
            // Ordering two strings costs more than testing them for equality, and `=` can skip it.
            let needs_order = accepts_less || accepts_greater;
            let verdict = |row: usize| {
                let a = &a.as_bytes()[a_offsets[row]..a_offsets[row + 1]];
                let b = &b.as_bytes()[b_offsets[row]..b_offsets[row + 1]];
                holds(needs_order && a < b, words::are_equal(a, b))
            };
            (0..left.len()).map(verdict).collect()
        }
        _ => return None,
    };
    Some(Column::from_kernel(
        DataType::Boolean,
        Values::Bool(verdicts),
        &[left, right],
    ))
}

/// Casts integers to other numbers or to strings, and decimals to other decimals.
pub fn cast(source: &Column, to: DataType) -> Option<Column> {
    let values = match (source.values(), to) {
        (_, DataType::Decimal(target)) => {
            to_decimals(&digits_at_scale(source, target.scale)?, target)?
        }
        // Dates, times and intervals are stored as integers too, but convert by rules of their own.
        _ if !source.data_type().is_integer() => return None,
        (Values::Int(values), DataType::Double) => {
            Values::Float(values.iter().map(|&value| value as f64).collect())
        }
        (Values::Int(values), DataType::String) => integers_as_text(values),
        (Values::Int(values), _) if magnitude_bits(values) < to.integer_bits()? => {
            Values::Int(values.clone())
        }
        _ => return None,
    };
    Some(Column::from_kernel(to, values, &[source]))
}

/// Writes all the numbers into one buffer, with no string for each row.
fn integers_as_text(values: &[i64]) -> Values {
    let mut text = words::WordWriter::default();
    let mut offsets = vec![0; values.len() + 1];
    let mut digits = itoa::Buffer::new();
    for (end, &value) in offsets[1..].iter_mut().zip(values) {
        for &digit in digits.format(value).as_bytes() {
            text.push_byte(digit);
        }
        *end = text.written();
    }
    Values::from_strings(text, offsets)
}

/// Keeps those of `rows` whose verdict, at the same position, is true.
pub fn keep_true(rows: &mut Vec<u32>, verdicts: &Column) {
    // The placeholder of a NULL is false, so NULLs need no test.
    let Values::Bool(verdicts) = verdicts.values() else {
        unreachable!("the analyzer typed a condition as a boolean")
    };
    if !verdicts.contains(&false) {
        return;
    }
    // Every row is copied, and the next one overwrites it if it failed. A branch on the verdict
    // would be mispredicted whenever the verdicts have no pattern.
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
    use crate::data::{Cell, Dialect};
    use crate::expr::operand::Operand;
    use crate::expr::{arithmetic, cast};

    /// Spark in ANSI mode, which fails on every overflow.
    const STRICTEST: Dialect = Dialect::in_utc(Engine::Spark);

    /// Sizes around the points at which some type, sum or product overflows.
    #[rustfmt::skip]
    const SIZES: [i128; 16] = [
        0, 1, 11, 63, 64, 99, 127, 128, 9_999, 46_341,
        1 << 30, 1 << 31, 1 << 32, 1 << 62, 1 << 63, 1 << 70,
    ];

    /// The value with these digits, if `data_type` has room for it.
    fn cell_of(digits: i128, data_type: DataType) -> Option<Cell<'static>> {
        if let DataType::Decimal(decimal) = data_type {
            return (digits.abs() < decimal.bound()).then_some(Cell::Decimal(digits));
        }
        let wrapped = data_type.wrap(digits as i64);
        (i128::from(wrapped) == digits).then_some(Cell::Int(wrapped))
    }

    /// Every value is a column of its own, so that its size alone decides whether a kernel takes
    /// it.
    fn columns() -> Vec<Column> {
        let decimal = |precision, scale| DataType::Decimal(DecimalType { precision, scale });
        let integers = [DataType::TinyInt, DataType::Int, DataType::BigInt];
        let decimals = [decimal(4, 2), decimal(20, 0), decimal(30, 4)];
        let mut columns = Vec::new();
        for digits in SIZES.into_iter().flat_map(|size| [size - 1, size, -size]) {
            for data_type in integers.into_iter().chain(decimals) {
                if let Some(cell) = cell_of(digits, data_type) {
                    columns.push(Column::from_cells(data_type, [cell]));
                }
            }
        }
        columns
    }

    /// Returns how many of the casts the kernel did not decline.
    fn check_casts(source: &Column, targets: &[DataType]) -> usize {
        let mut answers = 0;
        for &to in targets {
            let Some(quick) = super::cast(source, to) else {
                continue;
            };
            let exact = cast::value(STRICTEST, source.get(0), source.data_type(), to);
            assert_eq!(Ok(quick.get(0).to_value()), exact, "{source:?} as {to:?}");
            answers += 1;
        }
        answers
    }

    /// Returns how many of the operators the kernel did not decline.
    fn check_arithmetic(left: &Column, right: &Column) -> usize {
        use Arithmetic::{Add, IntegerDivide, Multiply, Remainder, Subtract};
        let result = right.data_type();
        // The analyzer gives both operands of an integer operation the same type.
        if result.is_integer() && left.data_type() != result {
            return 0;
        }
        let a = Operand::new(left.get(0), left.data_type());
        let b = Operand::new(right.get(0), right.data_type());
        let mut answers = 0;
        for operator in [Add, Subtract, Multiply, Remainder, IntegerDivide] {
            let Some(quick) = super::arithmetic(operator, left, right, result) else {
                continue;
            };
            let exact = arithmetic::scalar(STRICTEST, operator, a, b, result).map(Cell::to_value);
            assert_eq!(
                Ok(quick.get(0).to_value()),
                exact,
                "{left:?} {operator:?} {right:?}"
            );
            answers += 1;
        }
        answers
    }

    #[test]
    fn a_kernel_that_answers_agrees_with_the_strictest_dialect() {
        let columns = columns();
        let mut answers = 0;
        for left in &columns {
            for right in &columns {
                let targets = [right.data_type(), DataType::Double, DataType::String];
                answers += check_casts(left, &targets);
                answers += check_arithmetic(left, right);
            }
        }
        assert!(
            answers > 50_000,
            "the kernels answered only {answers} times"
        );
    }
}
