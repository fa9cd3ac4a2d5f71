//! Moving a reading of the clock from one time zone to another.

use super::Body::{self, Strict};
use super::call::Arguments;
use super::{Function, Typed, fixed};
use crate::base::error::Result;
use crate::base::zone::{At, Zone};
use crate::data::{DataType, Dialect, Value};
use crate::expr::{Expr, arithmetic};

const FROM_UTC: Body = Strict(instant_and_zone, |call| {
    shifted(
        call,
        0,
        Zone::named(call.text(1))?.offset(At::Instant(call.int(0))),
    )
});
const TO_UTC: Body = Strict(instant_and_zone, |call| {
    shifted(
        call,
        0,
        -Zone::named(call.text(1))?.offset(At::Reading(call.int(0))),
    )
});
const CONVERT: Body = Strict(zones_and_reading, convert);

pub static FUNCTIONS: &[Function] = &[
    Function::spark(
        "convert_timezone",
        2..=3,
        "A reading in one zone, by default the run's, as in another.",
        CONVERT,
    ),
    Function::spark(
        "from_utc_timestamp",
        2..=2,
        "A time in UTC as a zone, such as `Asia/Tokyo`, shows it.",
        FROM_UTC,
    ),
    Function::spark(
        "to_utc_timestamp",
        2..=2,
        "A time in a zone, such as `Asia/Tokyo`, as UTC shows it.",
        TO_UTC,
    ),
];

fn instant_and_zone(_: Dialect, args: Vec<Expr>) -> Typed {
    fixed(
        args,
        &[DataType::Instant(6), DataType::String],
        DataType::Instant(6),
    )
}

fn zones_and_reading(_: Dialect, args: Vec<Expr>) -> Typed {
    let parameters = [DataType::String, DataType::String, DataType::Timestamp(6)];
    let left_out = parameters.len() - args.len();
    fixed(args, &parameters[left_out..], DataType::Timestamp(6))
}

fn shifted(call: &Arguments<'_>, position: usize, micros: i64) -> Result<Value> {
    arithmetic::within_calendar(call.int(position) + micros, call.result).map(Value::Int)
}

fn convert(call: &Arguments<'_>) -> Result<Value> {
    let (time, from) = match call.optional_int(2) {
        Some(reading) => (2, Zone::named(call.text(0))?.offset(At::Reading(reading))),
        None => (1, call.dialect.zone.offset(At::Reading(call.int(1)))),
    };
    shifted(
        call,
        time,
        Zone::named(call.text(time - 1))?.offset(At::Instant(call.int(time) - from)) - from,
    )
}
