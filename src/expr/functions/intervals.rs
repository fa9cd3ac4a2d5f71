//! Spark's functions that build an interval from numbers. Each argument counts one field, from the
//! largest down, and those that are left out are zero.

use super::definition::{Function, in_spark};
use super::invocation::Invocation;
use super::signature::{TypedCall, fixed, takes};
use crate::base::error::Result;
use crate::data::IntervalField::{Day, Hour, Minute, Month, Year};
use crate::data::decimal::DecimalType;
use crate::data::{DataType, Dialect, IntervalType, Value};
use crate::expr::{Expr, time_arithmetic};

pub static FUNCTIONS: &[Function] = &[
    in_spark("make_dt_interval", 0..=4)
        .help("The interval of days, hours, minutes and seconds.")
        .strict(days_to_seconds, day_time_interval),
    in_spark("make_ym_interval", 0..=2)
        .help("The interval of years and months.")
        .strict(
            takes!(Int => Interval(IntervalType::YEAR_TO_MONTH)),
            year_month_interval,
        ),
];

fn days_to_seconds(_: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    let seconds = DataType::Decimal(DecimalType {
        precision: 18,
        scale: 6,
    });
    let parameters = [DataType::Int, DataType::Int, DataType::Int, seconds];
    fixed(
        args,
        &parameters,
        DataType::Interval(IntervalType::DAY_TO_SECOND),
    )
}

fn day_time_interval(call: &Invocation<'_>) -> Result<Value> {
    // The seconds have six places, so their digits count microseconds already.
    let sizes = [Day.size(), Hour.size(), Minute.size(), 1];
    add_up(call, &sizes, IntervalType::DAY_TO_SECOND)
}

fn year_month_interval(call: &Invocation<'_>) -> Result<Value> {
    add_up(
        call,
        &[Year.size(), Month.size()],
        IntervalType::YEAR_TO_MONTH,
    )
}

/// The sum of each argument times its size.
fn add_up(call: &Invocation<'_>, sizes: &[i64], result: IntervalType) -> Result<Value> {
    let mut length = 0;
    for (count, &size) in call.cells().zip(sizes) {
        length += count.unscaled() * i128::from(size);
    }
    let length = result
        .fit(length)
        .ok_or_else(time_arithmetic::interval_overflow)?;
    Ok(Value::Int(length))
}
