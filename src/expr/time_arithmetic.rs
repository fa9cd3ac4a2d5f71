//! Arithmetic on dates, timestamps and intervals: which operations exist, and what they compute.

use ethnum::I256;

use super::arithmetic::within_calendar;
use super::typing::{mismatch, numeric, unify};
use super::{Arithmetic, Expr, ExprOp};
use crate::base::error::{Class, Error, Result};
use crate::base::zone::Zone;
use crate::data::datetime::{self, MICROS_PER_DAY};
use crate::data::decimal::divide_half_up;
use crate::data::{Cell, DataType, Dialect, IntervalType};

const DAY_TO_SECOND: DataType = DataType::Interval(IntervalType::DAY_TO_SECOND);

/// Types an operation of which at least one operand is a time or an interval.
pub fn typed(dialect: Dialect, operator: Arithmetic, left: Expr, right: Expr) -> Result<Expr> {
    let given = [left, right];
    let [left, right] = time_first(operator, given.clone());
    let typed = if dialect.is_spark() {
        in_spark(dialect, operator, left, right)
    } else {
        in_flink(operator, left, right)
    };
    typed.ok_or_else(|| mismatch(dialect, &format!("`{}`", operator.symbol()), &given))
}

/// Where order does not matter, puts first what is being moved or scaled.
fn time_first(operator: Arithmetic, [left, right]: [Expr; 2]) -> [Expr; 2] {
    let swaps = match operator {
        Arithmetic::Add if left.data_type.is_interval() && right.data_type == DataType::String => {
            true
        }
        Arithmetic::Add => right.data_type.is_datetime() || right.data_type.is_time_of_day(),
        Arithmetic::Multiply => right.data_type.is_interval(),
        _ => false,
    };
    if swaps { [right, left] } else { [left, right] }
}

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
    use DataType::{BigInt, Date, Instant, Int, Interval, Null, SmallInt, String, TinyInt};
    let node =
        |args: Vec<Expr>, result: DataType| Expr::new(ExprOp::Arithmetic(operator), args, result);
    Some(match (left.data_type, operator, right.data_type) {
        (Date, Add | Subtract, Int | SmallInt | TinyInt) => node(vec![left, right], Date),
        // A date stays one as long as the interval's type cannot hold a part of a day.
        (Date, Add | Subtract, Interval(fields))
            if fields.counts_months() || fields == IntervalType::DAY =>
        {
            node(vec![left, right], Date)
        }
        (time, Add | Subtract, Interval(_)) | (time, Add, Null) if time.is_datetime() => {
            let time = if time == Date { Instant(6) } else { time };
            let right = if right.data_type == Null {
                right.cast(DAY_TO_SECOND)
            } else {
                right
            };
            node(vec![left.cast(time), right], time)
        }
        (String, Add | Subtract, length) if length.is_day_time() => {
            node(vec![left.cast(Instant(6)), right], Instant(6)).cast(String)
        }
        (Interval(_) | Null, Add | Subtract, Interval(_) | Null) => {
            let args = unify(dialect, "", vec![left, right]).ok()?;
            let common = args[0].data_type;
            node(args, common)
        }
        (Interval(_), IntegerDivide, Interval(_)) => {
            node(unify(dialect, "", vec![left, right]).ok()?, BigInt)
        }
        (Interval(fields), Multiply | Divide, _) => node(
            vec![left, numeric(dialect, "", right).ok()?],
            Interval(fields.widest()),
        ),
        // Without ANSI mode, a string that is subtracted is taken for a number.
        (_, Subtract, String) if dialect.is_legacy() => return None,
        (a, Subtract, b)
            if [a, b]
                .iter()
                .all(|side| side.is_datetime() || matches!(side, String | Null)) =>
        {
            let common = if a.is_timestamp() || b.is_timestamp() {
                Instant(6)
            } else {
                Date
            };
            let distance = if common == Date {
                Interval(IntervalType::DAY)
            } else {
                DAY_TO_SECOND
            };
            node(vec![left.cast(common), right.cast(common)], distance)
        }
        _ => return None,
    })
}

/// An operation that reads or gives an interval, on values that are not NULL. Spark never lets an
/// interval wrap around.
pub fn apply(
    dialect: Dialect,
    operator: Arithmetic,
    (a, a_type): (i64, DataType),
    (b, b_type): (Cell<'_>, DataType),
    result: DataType,
) -> Result<i64> {
    let signed = |value: i64| {
        if operator == Arithmetic::Subtract {
            -i128::from(value)
        } else {
            value.into()
        }
    };
    let DataType::Interval(fields) = result else {
        return moved(dialect, (a, a_type), (signed(b.int()), b_type));
    };
    let value = match operator {
        Arithmetic::Multiply | Arithmetic::Divide => scaled(operator, a, (b, b_type))?,
        _ if a_type == DataType::Date => {
            Some((i128::from(a) + signed(b.int())) * i128::from(MICROS_PER_DAY))
        }
        // Spark subtracts what the local clock showed.
        _ if dialect.is_spark() && matches!(a_type, DataType::Instant(_)) => {
            Some(i128::from(dialect.zone.reading(a)) + signed(dialect.zone.reading(b.int())))
        }
        _ => Some(i128::from(a) + signed(b.int())),
    };
    value
        .and_then(|value| fields.fit(value))
        .ok_or_else(too_long)
}

pub fn too_long() -> Error {
    Class::IntervalArithmeticOverflow.error("The result is too long for an interval.")
}

fn moved(
    dialect: Dialect,
    (time, time_type): (i64, DataType),
    (length, length_type): (i128, DataType),
) -> Result<i64> {
    let length = length.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
    let later = match time_type {
        DataType::Date if length_type.is_day_time() => time + length / MICROS_PER_DAY,
        DataType::Instant(_) if dialect.is_spark() && length_type.is_day_time() => {
            add_local_days(dialect.zone, time, length)
        }
        _ if length_type.is_day_time() => time.saturating_add(length),
        DataType::Date => {
            datetime::add_months(time * MICROS_PER_DAY, length).div_euclid(MICROS_PER_DAY)
        }
        // Spark's months are those of the local calendar, and Flink's those of UTC.
        DataType::Instant(_) if dialect.is_spark() => dialect.zone.instant_from(
            time,
            datetime::add_months(dialect.zone.reading(time), length),
        ),
        _ => datetime::add_months(time, length),
    };
    if time_type.is_time_of_day() {
        as_time(later, time_type)
    } else {
        within_calendar(later, time_type)
    }
}

/// Adds a length to an instant as Spark does. A day later is the same time on the local clock,
/// however long that day was, and the rest of the length is time that passes.
pub fn add_local_days(zone: Zone, instant: i64, length: i64) -> i64 {
    let rest = length % MICROS_PER_DAY;
    if rest == length {
        return instant.saturating_add(length);
    }
    let same_time_of_day = zone.reading(instant).saturating_add(length - rest);
    zone.instant_from(instant, same_time_of_day)
        .saturating_add(rest)
}

/// Microseconds since 1970 as a value of a date's or a time's type. A time of day goes round the
/// clock.
pub fn as_time(micros: i64, data_type: DataType) -> Result<i64> {
    match data_type {
        DataType::Time(_) => Ok(micros.rem_euclid(MICROS_PER_DAY)),
        DataType::Date => within_calendar(micros.div_euclid(MICROS_PER_DAY), data_type),
        _ => within_calendar(micros, data_type),
    }
}

/// A length times or over a number, rounded half up. `None` if the result is far out of range.
fn scaled(
    operator: Arithmetic,
    length: i64,
    (factor, factor_type): (Cell<'_>, DataType),
) -> Result<Option<i128>> {
    let divides = operator == Arithmetic::Divide;
    let by_zero = || Class::IntervalDividedByZero.error("An interval was divided by zero.");
    if let Cell::Float(factor) = factor {
        let exact = if divides {
            length as f64 / factor
        } else {
            length as f64 * factor
        };
        return if divides && factor == 0.0 {
            Err(by_zero())
        } else {
            Ok((!exact.is_nan()).then(|| exact.round() as i128))
        };
    }
    let digits = I256::new(factor.unscaled());
    let one = I256::new(10).pow(
        factor_type
            .as_decimal()
            .map_or(0, |decimal| decimal.scale.into()),
    );
    let (numerator, denominator) = if divides {
        (one, digits)
    } else {
        (digits, one)
    };
    if denominator == 0 {
        return Err(by_zero());
    }
    Ok(i128::try_from(divide_half_up(I256::from(length) * numerator, denominator)).ok())
}
