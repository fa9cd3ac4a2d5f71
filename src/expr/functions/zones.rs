//! Spark's functions that move a reading of the clock from one time zone to another.
//!
//! A reading is an instant plus the zone's offset from UTC. The offset changes over the year, so it
//! is looked up at the instant when going to a zone, and at the reading when coming from one.
//!
//! `from_utc_timestamp` and `to_utc_timestamp` are older than Spark's timestamps without a zone.
//! They take and return instants, and simply shift them by the offset.

use super::definition::{Function, in_spark};
use super::invocation::Invocation;
use super::signature::{TypedCall, fixed, takes};
use crate::base::error::Result;
use crate::base::zone::{At, Zone};
use crate::data::{DataType, Dialect, Value};
use crate::expr::Expr;

pub static FUNCTIONS: &[Function] = &[
    in_spark("convert_timezone", 2..=3)
        .help("A reading in one zone, by default the run's, as in another.")
        .strict(zones_and_reading, convert_timezone),
    in_spark("from_utc_timestamp", 2..=2)
        .help("A time in UTC as a zone, such as `Asia/Tokyo`, shows it.")
        .strict(takes!(TimestampLtz(6), String => TimestampLtz(6)), from_utc),
    in_spark("to_utc_timestamp", 2..=2)
        .help("A time in a zone, such as `Asia/Tokyo`, as UTC shows it.")
        .strict(takes!(TimestampLtz(6), String => TimestampLtz(6)), to_utc),
];

/// It is the first parameter that may be left out.
fn zones_and_reading(_: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    let parameters = [
        DataType::String,
        DataType::String,
        DataType::TimestampNtz(6),
    ];
    let left_out = parameters.len() - args.len();
    fixed(args, &parameters[left_out..], DataType::TimestampNtz(6))
}

/// `convert_timezone([from,] to, reading)`.
fn convert_timezone(call: &Invocation<'_>) -> Result<Value> {
    let count = call.arg_count();
    let from = match count {
        3 => Zone::named(call.text(0))?,
        _ => call.dialect.zone,
    };
    let to = Zone::named(call.text(count - 2))?;
    let reading = call.int(count - 1);
    let instant = reading - from.offset(At::Reading(reading));
    call.checked_time(instant + to.offset(At::Instant(instant)))
}

fn from_utc(call: &Invocation<'_>) -> Result<Value> {
    let instant = call.int(0);
    let zone = Zone::named(call.text(1))?;
    call.checked_time(instant + zone.offset(At::Instant(instant)))
}

fn to_utc(call: &Invocation<'_>) -> Result<Value> {
    let reading = call.int(0);
    let zone = Zone::named(call.text(1))?;
    call.checked_time(reading - zone.offset(At::Reading(reading)))
}
