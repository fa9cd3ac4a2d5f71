//! Types arithmetic on dates, timestamps and intervals.
//!
//! A time is a point and an interval is a length, so only some operations make sense: a time plus a
//! length is a time, a time minus a time is a length, and a length times a number is a length. The
//! counterpart is Spark's `BinaryArithmeticWithDatetimeResolver`.

use super::coercion::{numeric, unify};
use super::errors::mismatch;
use crate::base::error::Result;
use crate::data::{DataType, Dialect, IntervalType};
use crate::expr::{Arithmetic, Expr, ExprOp};

const DAY_TO_SECOND: DataType = DataType::Interval(IntervalType::DAY_TO_SECOND);
/// What Spark calls TIMESTAMP.
const INSTANT: DataType = DataType::TimestampLtz(6);

/// Types an operation of which at least one operand is a time or an interval.
pub fn arithmetic(dialect: Dialect, operator: Arithmetic, left: Expr, right: Expr) -> Result<Expr> {
    let mut first = left.clone();
    let mut second = right.clone();
    if is_reversed(operator, left.data_type, right.data_type) {
        std::mem::swap(&mut first, &mut second);
    }
    let typed = if dialect.is_spark() {
        in_spark(dialect, operator, first, second)
    } else {
        in_flink(operator, first, second)
    };
    typed.ok_or_else(|| mismatch(dialect, &format!("`{}`", operator.symbol()), &[left, right]))
}

/// Whether the value that is being moved or scaled was written second, as in `2 * length`. The
/// rules below expect it first.
fn is_reversed(operator: Arithmetic, left: DataType, right: DataType) -> bool {
    match operator {
        Arithmetic::Add if left.is_interval() && right == DataType::String => true,
        Arithmetic::Add => right.is_datetime() || right.is_time_of_day(),
        Arithmetic::Multiply => right.is_interval(),
        _ => false,
    }
}

/// Flink casts nothing here, and the result has the type of the left operand.
fn in_flink(operator: Arithmetic, left: Expr, right: Expr) -> Option<Expr> {
    let result = left.data_type;
    let is_time = result.is_datetime() || result.is_time_of_day();
    let exists = match operator {
        Arithmetic::Add | Arithmetic::Subtract => {
            right.data_type.is_interval() && (is_time || result == right.data_type)
        }
        Arithmetic::Multiply => result.is_interval() && right.data_type.is_integer(),
        _ => false,
    };
    exists.then(|| Expr::new(ExprOp::Arithmetic(operator), vec![left, right], result))
}

fn in_spark(dialect: Dialect, operator: Arithmetic, left: Expr, right: Expr) -> Option<Expr> {
    use Arithmetic::{Add, Divide, IntegerDivide, Multiply, Subtract};
    use DataType::{BigInt, Date, Int, Interval, Null, SmallInt, String, TinyInt};

    let node = |operands: Vec<Expr>, result: DataType| {
        Expr::new(ExprOp::Arithmetic(operator), operands, result)
    };
    let may_be_time = |side: DataType| side.is_datetime() || matches!(side, String | Null);

    Some(match (left.data_type, operator, right.data_type) {
        // A time and a length. A date stays one as long as the length cannot hold a part of a day.
        (Date, Add | Subtract, Int | SmallInt | TinyInt) => node(vec![left, right], Date),
        (Date, Add | Subtract, Interval(fields))
            if fields.counts_months() || fields == IntervalType::DAY =>
        {
            node(vec![left, right], Date)
        }
        (time, Add | Subtract, Interval(_)) | (time, Add, Null) if time.is_datetime() => {
            let time = if time == Date { INSTANT } else { time };
            let length = match right.data_type {
                Null => right.cast(DAY_TO_SECOND),
                _ => right,
            };
            node(vec![left.cast(time), length], time)
        }
        (String, Add | Subtract, length) if length.is_day_time() => {
            node(vec![left.cast(INSTANT), right], INSTANT).cast(String)
        }

        // Two lengths.
        (Interval(_) | Null, Add | Subtract, Interval(_) | Null) => {
            let operands = unify(dialect, "", vec![left, right]).ok()?;
            let common = operands[0].data_type;
            node(operands, common)
        }
        (Interval(_), IntegerDivide, Interval(_)) => {
            node(unify(dialect, "", vec![left, right]).ok()?, BigInt)
        }

        // A length and a number.
        (Interval(fields), Multiply | Divide, _) => {
            let factor = numeric(dialect, "", right).ok()?;
            node(vec![left, factor], Interval(fields.widest()))
        }

        // Two times. Without ANSI mode, a string that is subtracted is taken for a number.
        (_, Subtract, String) if dialect.is_non_ansi_spark() => return None,
        (a, Subtract, b) if may_be_time(a) && may_be_time(b) => {
            if a.is_timestamp() || b.is_timestamp() {
                node(vec![left.cast(INSTANT), right.cast(INSTANT)], DAY_TO_SECOND)
            } else {
                node(
                    vec![left.cast(Date), right.cast(Date)],
                    Interval(IntervalType::DAY),
                )
            }
        }
        _ => return None,
    })
}
