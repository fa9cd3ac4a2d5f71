//! Spark's functions that move along the calendar, measure along it, and truncate a time to a unit.
//!
//! They mostly turn an instant into what the local clock reads, work on that reading, and turn the
//! outcome back into an instant. `time_arithmetic.rs` explains why the two differ. The counterpart
//! is Spark's `DateTimeUtils`, and Flink's functions of these names are in `flink/calendar.rs`.

use super::calendar_unit::{CalendarUnit, DAY, MONTH, WEEK, month_starts_between};
use super::constants::constant;
use super::definition::{Function, in_spark};
use super::invocation::Invocation;
use super::signature::{TypedCall, fixed, takes};
use crate::base::error::{Class, Result};
use crate::data::datetime::{self, MICROS_PER_DAY, MICROS_PER_SECOND, WEEKDAY_NAMES};
use crate::data::{DataType, Dialect, Value};
use crate::expr::{Arithmetic, Expr, time_arithmetic, typing};

pub static FUNCTIONS: &[Function] = &[
    in_spark("add_months", 2..=2)
        .help("The date n months later, at most the month's last day.")
        .strict(takes!(Date, Int => Date), add_months),
    in_spark("date_add", 2..=2)
        .help("The date a number of days later.")
        .rewrite(|dialect, args| shift_date(dialect, Arithmetic::Add, args)),
    in_spark("date_diff", 2..=2)
        .help("The same as `datediff`.")
        .strict(takes!(Date => Int), days_between),
    in_spark("date_sub", 2..=2)
        .help("The date a number of days earlier.")
        .rewrite(|dialect, args| shift_date(dialect, Arithmetic::Subtract, args)),
    in_spark("date_trunc", 2..=2)
        .help("The start of the unit, given first, that a time is in.")
        .strict(
            takes!(String, TimestampLtz(6) => TimestampLtz(6)),
            truncate_timestamp,
        )
        .nullable(),
    in_spark("dateadd", 2..=2)
        .help("The same as `date_add`.")
        .rewrite(|dialect, args| shift_date(dialect, Arithmetic::Add, args)),
    in_spark("datediff", 2..=2)
        .help("The days from the second date to the first.")
        .strict(takes!(Date => Int), days_between),
    in_spark("last_day", 1..=1)
        .help("The last day of the month.")
        .strict(takes!(Date => Date), last_day),
    in_spark("months_between", 2..=3)
        .help("The months from the second time to the first.")
        .strict(
            takes!(TimestampLtz(6), TimestampLtz(6), Boolean => Double),
            months_between,
        ),
    in_spark("next_day", 2..=2)
        .help("The first later date that is the named day of the week.")
        .strict(takes!(Date, String => Date), next_day)
        .nullable(),
    in_spark("time_bucket", 2..=3)
        .help("The start of a time's bucket, given their length and optionally where one starts.")
        .strict(length_and_timestamps, time_bucket),
    in_spark("timestampadd", 3..=3)
        .help("Written `TIMESTAMPADD(unit, n, time)`.")
        .strict(unit_count_and_timestamp, timestamp_add)
        .checked_by(check_unit),
    in_spark("timestampdiff", 3..=3)
        .help("Written `TIMESTAMPDIFF(unit, start, end)`: whole units.")
        .strict(takes!(String, TimestampLtz(6) => BigInt), timestamp_diff)
        .checked_by(check_unit),
    in_spark("trunc", 2..=2)
        .help("The first day of a date's year, quarter, month or week.")
        .strict(takes!(Date, String => Date), truncate_date)
        .nullable(),
];

const SECONDS_PER_DAY: i64 = MICROS_PER_DAY / MICROS_PER_SECOND;

/// Rewrites `date_add(date, days)` or `date_sub` to the operator on a DATE and an INT.
fn shift_date(dialect: Dialect, operator: Arithmetic, mut args: Vec<Expr>) -> Result<Expr> {
    if dialect.is_non_ansi_spark() && args[1].data_type == DataType::String {
        args[1] = days_in_string(dialect, &args)?;
    }
    // No number is narrowed to an INT here.
    let days = args[1].data_type;
    let needs_narrowing = days.is_numeric() && !matches!(days.integer_bits(), Some(..=32));
    match fixed(
        args.clone(),
        &[DataType::Date, DataType::Int],
        DataType::Date,
    ) {
        Some(TypedCall { mut args, .. }) if !needs_narrowing => {
            typing::arithmetic(dialect, operator, args.remove(0), args.remove(0))
        }
        _ => Err(typing::mismatch(dialect, "Shifting a date", &args)),
    }
}

/// Without ANSI mode, Spark takes a string for a number of days only if it is a constant that
/// spells a whole number.
fn days_in_string(dialect: Dialect, args: &[Expr]) -> Result<Expr> {
    let days = match constant(dialect, &args[1]) {
        None => return Err(typing::mismatch(dialect, "Shifting a date", args)),
        Some(Value::Text(text)) => dialect.read(&text, DataType::Int).ok_or_else(|| {
            let message = format!("'{text}' is not a whole number of days.");
            Class::SecondFunctionArgumentNotInteger.error(message)
        })?,
        // Spark reads a NULL string here as 0.
        Some(_) => Value::Int(0),
    };
    Ok(Expr::literal(days, DataType::Int))
}

fn add_months(call: &Invocation<'_>) -> Result<Value> {
    call.time_result(MONTH.add_to(call.local_time(0), call.int(1)))
}

fn days_between(call: &Invocation<'_>) -> Result<Value> {
    Ok(Value::Int(call.int(0) - call.int(1)))
}

fn last_day(call: &Invocation<'_>) -> Result<Value> {
    let last = datetime::civil(call.local_time(0)).last_of_month();
    call.time_result(datetime::micros_of(last))
}

/// The day may be named in full, or by its first two or three letters.
fn next_day(call: &Invocation<'_>) -> Result<Value> {
    let today = call.local_time(0);
    let name = call.text(1);
    let is_named = |day: &&str| {
        let forms = [&day[..2], &day[..3], day];
        forms.iter().any(|form| form.eq_ignore_ascii_case(name))
    };
    let Some(days_after_monday) = WEEKDAY_NAMES.iter().position(is_named) else {
        return Err(Class::IllegalDayOfWeek.error(format!("'{name}' is no day of the week.")));
    };
    let mut wanted = DAY.add_to(WEEK.floor(today), days_after_monday as i64);
    if wanted <= today {
        wanted = WEEK.add_to(wanted, 1);
    }
    call.time_result(wanted)
}

/// `date_trunc(unit, timestamp)`. An unknown unit makes NULL.
fn truncate_timestamp(call: &Invocation<'_>) -> Result<Value> {
    let Some(unit) = CalendarUnit::named(call.text(0)) else {
        return Ok(Value::Null);
    };
    let start = unit.floor(call.local_time(1));
    // Spark truncates to the long units by way of a date, which has no offset from UTC to keep.
    if unit.is_longer_than_day() {
        call.time_result(start)
    } else {
        call.time_result_from(1, start)
    }
}

/// `trunc(date, unit)`.
fn truncate_date(call: &Invocation<'_>) -> Result<Value> {
    match CalendarUnit::named(call.text(1)) {
        Some(unit) if unit.is_longer_than_day() => call.time_result(unit.floor(call.local_time(0))),
        _ => Ok(Value::Null),
    }
}

/// The first argument has to be a constant unit.
fn check_unit(dialect: Dialect, args: &[Expr]) -> Result<()> {
    let message = match constant(dialect, &args[0]) {
        Some(Value::Text(name)) if CalendarUnit::named(&name).is_some() => return Ok(()),
        Some(Value::Text(name)) => format!("{name} is no unit of time."),
        _ => "The first argument has to be a unit, such as HOUR.".to_owned(),
    };
    Err(Class::InvalidParameterValue.error(message))
}

fn checked_unit(call: &Invocation<'_>) -> CalendarUnit {
    CalendarUnit::named(call.text(0)).expect("`check_unit` has passed the unit")
}

/// The result keeps the type of the timestamp, with or without a zone.
fn unit_count_and_timestamp(_: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    let timestamp = match args[2].data_type {
        given if given.is_timestamp() => given,
        _ => DataType::TimestampLtz(6),
    };
    fixed(
        args,
        &[DataType::String, DataType::BigInt, timestamp],
        timestamp,
    )
}

/// Hours are those that pass, and days are those of the local calendar.
fn timestamp_add(call: &Invocation<'_>) -> Result<Value> {
    let unit = checked_unit(call);
    let count = call.int(1);
    if unit.is_shorter_than_day() && matches!(call.result, DataType::TimestampLtz(_)) {
        return call.checked_time(unit.add_to(call.int(2), count));
    }
    call.time_result_from(2, unit.add_to(call.local_time(2), count))
}

fn timestamp_diff(call: &Invocation<'_>) -> Result<Value> {
    let start = call.local_time(1);
    let end = call.local_time(2);
    let units = match checked_unit(call) {
        CalendarUnit::Micros(length) => (end - start) / length,
        CalendarUnit::Months(months) if start <= end => whole_months(start, end) / months,
        CalendarUnit::Months(months) => -whole_months(end, start) / months,
    };
    Ok(Value::Int(call.result.wrap(units)))
}

/// The last month counts only if `late` is as far into its month as `early` is.
fn whole_months(early: i64, late: i64) -> i64 {
    let time_into_month = |time: i64| time - MONTH.floor(time);
    let is_last_incomplete = time_into_month(late) < time_into_month(early);
    month_starts_between(early, late) - i64::from(is_last_incomplete)
}

/// `months_between(end, start [, round])`. The result is whole between equal days of the month, or
/// between two last days. Otherwise every month counts as 31 days.
fn months_between(call: &Invocation<'_>) -> Result<Value> {
    let months = month_starts_between(call.local_time(1), call.local_time(0)) as f64;
    let end = datetime::civil(call.local_time(0));
    let start = datetime::civil(call.local_time(1));
    let are_last_days = end.day() == end.days_in_month() && start.day() == start.days_in_month();
    if end.day() == start.day() || are_last_days {
        return Ok(Value::Float(months));
    }

    // On a day when the clocks change, the time since midnight is not what they show.
    let seconds_since_midnight = |position: usize| {
        let midnight = call
            .dialect
            .zone
            .instant(DAY.floor(call.local_time(position)));
        (call.int(position) - midnight) / MICROS_PER_SECOND
    };
    let days = i64::from(end.day() - start.day());
    let seconds = days * SECONDS_PER_DAY + seconds_since_midnight(0) - seconds_since_midnight(1);
    let exact = months + seconds as f64 / (31 * SECONDS_PER_DAY) as f64;

    let rounds_to_eight_places = call.optional(2).is_none_or(|flag| flag.is_true());
    Ok(Value::Float(if rounds_to_eight_places {
        (exact * 1e8 + 0.5).floor() / 1e8
    } else {
        exact
    }))
}

/// A constant length above zero, a timestamp, and perhaps a constant origin of the same type.
fn length_and_timestamps(dialect: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    let length_type = args[0].data_type;
    let length = constant(dialect, &args[0])?;
    let is_length = length.is_null() || (length_type.is_interval() && length > Value::Int(0));

    let given = args[1..].iter().map(|time| time.data_type);
    let mut given = given.filter(|time| *time != DataType::Null);
    let timestamp = given.next().unwrap_or(DataType::TimestampLtz(6));
    let are_alike = timestamp.is_timestamp() && given.all(|origin| origin == timestamp);
    let is_origin_constant = args.get(2).is_none_or(Expr::is_constant);

    if !(is_length && are_alike && is_origin_constant) {
        return None;
    }
    fixed(args, &[length_type, timestamp], timestamp)
}

/// `time_bucket(length, time [, origin])`. Buckets lie end to end from the origin, which by default
/// is where 1970 starts on the local clock.
fn time_bucket(call: &Invocation<'_>) -> Result<Value> {
    let zone = call.dialect.zone_of(call.result);
    let length = call.int(0);
    let time = call.int(1);
    let origin = call.optional_int(2).unwrap_or_else(|| zone.instant(0));
    let counts_months = !call.type_of(0).is_day_time();

    let start_of = |bucket: i64| {
        let distance = bucket.saturating_mul(length);
        if counts_months {
            zone.instant_from(origin, MONTH.add_to(zone.reading(origin), distance))
        } else if length < MICROS_PER_DAY {
            origin.saturating_add(distance)
        } else {
            time_arithmetic::add_local_days(zone, origin, distance)
        }
    };
    let distance = if counts_months {
        month_starts_between(zone.reading(origin), zone.reading(time))
    } else {
        time - origin
    };

    // Months and local days vary in length, so the estimate can be off by one bucket either way.
    let estimate = distance.div_euclid(length);
    for bucket in [estimate + 1, estimate] {
        let start = start_of(bucket);
        if start <= time {
            return call.checked_time(start);
        }
    }
    call.checked_time(start_of(estimate - 1))
}
