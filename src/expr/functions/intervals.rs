//! Intervals from numbers.

use super::Body::{self, Strict};
use super::call::Arguments;
use super::{Function, Typed, fixed};
use crate::base::error::Result;
use crate::data::IntervalField::{self, Day, Hour, Minute, Month, Year};
use crate::data::decimal::DecimalType;
use crate::data::{DataType, Dialect, IntervalType, Value};
use crate::expr::{Expr, time_arithmetic};

const DAY_TIME: Body = Strict(days_to_seconds, |call| {
    sum(call, IntervalType::DAY_TO_SECOND, &[Day, Hour, Minute])
});
const YEAR_MONTH: Body = Strict(
    takes!(Int => Interval(IntervalType::YEAR_TO_MONTH)),
    |call| sum(call, IntervalType::YEAR_TO_MONTH, &[Year, Month]),
);

pub static FUNCTIONS: &[Function] = &[
    Function::spark(
        "make_dt_interval",
        0..=4,
        "The interval of days, hours, minutes and seconds.",
        DAY_TIME,
    ),
    Function::spark(
        "make_ym_interval",
        0..=2,
        "The interval of years and months.",
        YEAR_MONTH,
    ),
];

fn days_to_seconds(_: Dialect, args: Vec<Expr>) -> Typed {
    let seconds = DataType::Decimal(DecimalType {
        precision: 18,
        scale: 6,
    });
    fixed(
        args,
        &[DataType::Int, DataType::Int, DataType::Int, seconds],
        DataType::Interval(IntervalType::DAY_TO_SECOND),
    )
}

/// The arguments count `whole_fields` in turn. One more is seconds with six places, whose digits
/// are microseconds.
fn sum(
    call: &Arguments<'_>,
    result: IntervalType,
    whole_fields: &[IntervalField],
) -> Result<Value> {
    let sizes = whole_fields.iter().map(|field| field.size()).chain([1]);
    let total = call
        .args
        .cells(call.row)
        .zip(sizes)
        .map(|(count, size)| count.unscaled() * i128::from(size))
        .sum();
    result
        .fit(total)
        .map(Value::Int)
        .ok_or_else(time_arithmetic::too_long)
}
