//! Moving along the calendar, measuring along it, and cutting a time down to a unit.

use super::Body::{self, Rewrite, Strict};
use super::call::Arguments;
use super::{Function, Typed, constant, fixed};
use crate::base::error::{Class, Result};
use crate::data::datetime::{self, MICROS_PER_DAY, MICROS_PER_SECOND, WEEKDAY_NAMES, add_months};
use crate::data::{DataType, Dialect, Value};
use crate::expr::{Arithmetic, Expr, arithmetic, time_arithmetic, typing};

const LATER: Body = Rewrite(|dialect, args| shift_days(dialect, Arithmetic::Add, args));
const EARLIER: Body = Rewrite(|dialect, args| shift_days(dialect, Arithmetic::Subtract, args));
const DAYS_APART: Body = Strict(takes!(Date => Int), |call| {
    Ok(Value::Int(call.int(0) - call.int(1)))
});
const MONTHS_LATER: Body = Strict(takes!(Date, Int => Date), |call| {
    call.time_result(add_months(call.local_time(0), call.int(1)))
});
const MONTHS_APART: Body = Strict(two_times_and_flag, months_between);
const NEXT_DAY: Body = Strict(takes!(Date, String => Date), next_day);
const CUT_TIME: Body = Strict(unit_and_instant, truncate_time);
const CUT_DATE: Body = Strict(takes!(Date, String => Date), truncate_date);
const ADD: Body = Strict(unit_count_and_time, add);
const BUCKET: Body = Strict(length_and_times, bucket);
const DIFFERENCE: Body = Strict(unit_and_two_times, difference);

pub static FUNCTIONS: &[Function] = &[
    Function::spark(
        "add_months",
        2..=2,
        "The date n months later, at most the month's last day.",
        MONTHS_LATER,
    ),
    Function::spark("date_add", 2..=2, "The date a number of days later.", LATER),
    Function::spark("date_diff", 2..=2, "The same as `datediff`.", DAYS_APART),
    Function::spark(
        "date_sub",
        2..=2,
        "The date a number of days earlier.",
        EARLIER,
    ),
    Function::spark(
        "date_trunc",
        2..=2,
        "The start of the unit, given first, that a time is in.",
        CUT_TIME,
    )
    .making_nulls(),
    Function::spark("dateadd", 2..=2, "The same as `date_add`.", LATER),
    Function::spark(
        "datediff",
        2..=2,
        "The days from the second date to the first.",
        DAYS_APART,
    ),
    Function::spark(
        "last_day",
        1..=1,
        "The last day of the month.",
        Strict(takes!(Date => Date), last_day),
    ),
    Function::spark(
        "months_between",
        2..=3,
        "The months from the second time to the first.",
        MONTHS_APART,
    ),
    Function::spark(
        "next_day",
        2..=2,
        "The first later date that is the named day of the week.",
        NEXT_DAY,
    )
    .making_nulls(),
    Function::spark(
        "time_bucket",
        2..=3,
        "The start of a time's bucket, given their length and optionally where one starts.",
        BUCKET,
    ),
    Function::spark(
        "timestampadd",
        3..=3,
        "Written `TIMESTAMPADD(unit, n, time)`.",
        ADD,
    )
    .checked_by(check_unit),
    Function::spark(
        "timestampdiff",
        3..=3,
        "Written `TIMESTAMPDIFF(unit, start, end)`: whole units.",
        DIFFERENCE,
    )
    .checked_by(check_unit),
    Function::spark(
        "trunc",
        2..=2,
        "The first day of a date's year, quarter, month or week.",
        CUT_DATE,
    )
    .making_nulls(),
];

#[derive(Clone, Copy, PartialEq)]
pub enum CalendarUnit {
    Months(i64),
    Micros(i64),
}

pub const WEEK: CalendarUnit = CalendarUnit::Micros(7 * MICROS_PER_DAY);

const UNITS: [(&[&str], CalendarUnit); 10] = [
    (&["YEAR", "YYYY", "YY"], CalendarUnit::Months(12)),
    (&["QUARTER"], CalendarUnit::Months(3)),
    (&["MONTH", "MON", "MM"], CalendarUnit::Months(1)),
    (&["WEEK"], WEEK),
    (&["DAY", "DD"], CalendarUnit::Micros(MICROS_PER_DAY)),
    (&["HOUR"], CalendarUnit::Micros(3600 * MICROS_PER_SECOND)),
    (&["MINUTE"], CalendarUnit::Micros(60 * MICROS_PER_SECOND)),
    (&["SECOND"], CalendarUnit::Micros(MICROS_PER_SECOND)),
    (&["MILLISECOND"], CalendarUnit::Micros(1000)),
    (&["MICROSECOND"], CalendarUnit::Micros(1)),
];

impl CalendarUnit {
    fn named(name: &str) -> Option<CalendarUnit> {
        UNITS
            .iter()
            .find(|(names, _)| names.iter().any(|known| known.eq_ignore_ascii_case(name)))
            .map(|(_, unit)| *unit)
    }

    /// By its name in capitals, and by none of Spark's short ones.
    pub fn in_full(name: &str) -> Option<CalendarUnit> {
        UNITS
            .iter()
            .find(|(names, _)| names[0] == name)
            .map(|(_, unit)| *unit)
    }

    /// The start of the unit that `time` lies in. Weeks start on Monday.
    pub fn floor(self, time: i64) -> i64 {
        match self {
            CalendarUnit::Months(months) => {
                let at = datetime::civil(time);
                add_months(
                    datetime::micros_of(at.first_of_month().start_of_day()),
                    -(i64::from(at.month() - 1) % months),
                )
            }
            // 1970 began three days after a Monday. Every smaller unit divides three days.
            CalendarUnit::Micros(length) => time - (time + 3 * MICROS_PER_DAY).rem_euclid(length),
        }
    }
}

/// A call has to start with a constant unit.
fn check_unit(dialect: Dialect, args: &[Expr]) -> Result<()> {
    let Some(Value::Text(name)) = constant(dialect, &args[0]) else {
        return Err(Class::InvalidParameterValue
            .error("The first argument has to be a unit, such as HOUR."));
    };
    CalendarUnit::named(&name)
        .map(drop)
        .ok_or_else(|| Class::InvalidParameterValue.error(format!("{name} is no unit of time.")))
}

/// The last argument is a timestamp, whose type the result keeps.
fn unit_count_and_time(_: Dialect, args: Vec<Expr>) -> Typed {
    let time = Some(args[2].data_type)
        .filter(|given| given.is_timestamp())
        .unwrap_or(DataType::Instant(6));
    fixed(args, &[DataType::String, DataType::BigInt, time], time)
}

fn unit_and_instant(_: Dialect, args: Vec<Expr>) -> Typed {
    fixed(
        args,
        &[DataType::String, DataType::Instant(6)],
        DataType::Instant(6),
    )
}

fn unit_and_two_times(_: Dialect, args: Vec<Expr>) -> Typed {
    fixed(
        args,
        &[DataType::String, DataType::Instant(6)],
        DataType::BigInt,
    )
}

fn two_times_and_flag(_: Dialect, args: Vec<Expr>) -> Typed {
    fixed(
        args,
        &[
            DataType::Instant(6),
            DataType::Instant(6),
            DataType::Boolean,
        ],
        DataType::Double,
    )
}

/// A constant length above zero, a timestamp, and perhaps a constant one of the same type.
fn length_and_times(dialect: Dialect, args: Vec<Expr>) -> Typed {
    let length = args[0].data_type;
    let is_length = constant(dialect, &args[0])
        .is_some_and(|size| size.is_null() || (length.is_interval() && size > Value::Int(0)));
    let mut given = args[1..]
        .iter()
        .map(|time| time.data_type)
        .filter(|time| *time != DataType::Null);
    let time = given.next().unwrap_or(DataType::Instant(6));
    let are_times = time.is_timestamp()
        && given.all(|origin| origin == time)
        && args.get(2).is_none_or(Expr::is_constant);
    fixed(args, &[length, time], time).filter(|_| is_length && are_times)
}

/// Without ANSI mode Spark takes a string for a number of days only if it is a constant that spells
/// a whole number.
fn days_in_text(dialect: Dialect, args: &[Expr]) -> Result<Expr> {
    let days = match constant(dialect, &args[1]) {
        None => return Err(typing::mismatch(dialect, "Shifting a date", args)),
        Some(Value::Text(text)) => dialect.read(&text, DataType::Int).ok_or_else(|| {
            Class::SecondFunctionArgumentNotInteger
                .error(format!("'{text}' is not a whole number of days."))
        })?,
        // Spark reads a NULL string here as 0.
        Some(_) => Value::Int(0),
    };
    Ok(Expr::literal(days, DataType::Int))
}

fn shift_days(dialect: Dialect, operator: Arithmetic, mut args: Vec<Expr>) -> Result<Expr> {
    if dialect.is_legacy() && args[1].data_type == DataType::String {
        args[1] = days_in_text(dialect, &args)?;
    }
    let is_count =
        matches!(args[1].data_type.integer_bits(), Some(..=32)) || !args[1].data_type.is_numeric();
    match fixed(
        args.clone(),
        &[DataType::Date, DataType::Int],
        DataType::Date,
    )
    .filter(|_| is_count)
    {
        Some((args, _)) => typing::arithmetic(dialect, operator, args[0].clone(), args[1].clone()),
        None => Err(typing::mismatch(dialect, "Shifting a date", &args)),
    }
}

fn add(call: &Arguments<'_>) -> Result<Value> {
    let (count, time) = (call.int(1), call.local_time(2));
    match CalendarUnit::named(call.text(0)).expect("planning checked the unit") {
        CalendarUnit::Months(months) => {
            call.time_result_from(2, add_months(time, count.saturating_mul(months)))
        }
        // Hours are those that pass, and days those of the local calendar.
        CalendarUnit::Micros(length)
            if length < datetime::MICROS_PER_DAY && matches!(call.result, DataType::Instant(_)) =>
        {
            let later = call.int(2).saturating_add(count.saturating_mul(length));
            arithmetic::within_calendar(later, call.result).map(Value::Int)
        }
        CalendarUnit::Micros(length) => {
            call.time_result_from(2, time.saturating_add(count.saturating_mul(length)))
        }
    }
}

/// The months since the year 0, and the microseconds since that month began.
pub fn month_and_rest(time: i64) -> (i64, i64) {
    let at = datetime::civil(time);
    (
        i64::from(at.year()) * 12 + i64::from(at.month()),
        time - CalendarUnit::Months(1).floor(time),
    )
}

fn difference(call: &Arguments<'_>) -> Result<Value> {
    let (start, end) = (call.local_time(1), call.local_time(2));
    let units = match CalendarUnit::named(call.text(0)).expect("planning checked the unit") {
        CalendarUnit::Micros(length) => (end - start) / length,
        CalendarUnit::Months(months) => {
            let [(first, first_rest), (last, last_rest)] =
                [start.min(end), start.max(end)].map(month_and_rest);
            (last - first - i64::from(last_rest < first_rest)) / months * (end - start).signum()
        }
    };
    Ok(Value::Int(call.result.wrap(units)))
}

/// Without an origin, a bucket starts where 1970 does on the local clock.
fn bucket(call: &Arguments<'_>) -> Result<Value> {
    let zone = call.dialect.zone_of(call.result);
    let length = call.int(0);
    let time = call.int(1);
    let origin = call.optional_int(2).unwrap_or_else(|| zone.instant(0));
    let counts_months = !call.type_of(0).is_day_time();
    let start_of = |bucket: i64| {
        let distance = bucket.saturating_mul(length);
        if counts_months {
            zone.instant_from(origin, add_months(zone.reading(origin), distance))
        } else if length < MICROS_PER_DAY {
            origin.saturating_add(distance)
        } else {
            time_arithmetic::add_local_days(zone, origin, distance)
        }
    };
    let distance = match counts_months {
        true => month_and_rest(zone.reading(time)).0 - month_and_rest(zone.reading(origin)).0,
        false => time - origin,
    };
    // Months and local days vary in length, so the estimate can be off by one bucket.
    let estimate = distance.div_euclid(length);
    let start = [estimate + 1, estimate]
        .into_iter()
        .map(start_of)
        .find(|start| *start <= time);
    arithmetic::within_calendar(start.unwrap_or_else(|| start_of(estimate - 1)), call.result)
        .map(Value::Int)
}

/// Whole between equal days of the month or two last days. Otherwise every month counts as 31 days.
fn months_between(call: &Arguments<'_>) -> Result<Value> {
    let times = [call.local_time(0), call.local_time(1)];
    let [end, start] = times.map(datetime::civil);
    let months = (month_and_rest(times[0]).0 - month_and_rest(times[1]).0) as f64;
    if end.day() == start.day()
        || (end.day() == end.days_in_month() && start.day() == start.days_in_month())
    {
        return Ok(Value::Float(months));
    }
    // The time of day is the time that has passed since midnight, which on the day of a change is
    // not what clocks show.
    let seconds_since_midnight = |position: usize| {
        let midnight = call
            .dialect
            .zone
            .instant(CalendarUnit::Micros(MICROS_PER_DAY).floor(times[position]));
        (call.int(position) - midnight) / MICROS_PER_SECOND
    };
    let seconds = i64::from(end.day() - start.day()) * 86_400 + seconds_since_midnight(0)
        - seconds_since_midnight(1);
    let exact = months + seconds as f64 / (31.0 * 86_400.0);
    let rounds = call.optional(2).is_none_or(|flag| flag.is_true());
    Ok(Value::Float(if rounds {
        (exact * 1e8 + 0.5).floor() / 1e8
    } else {
        exact
    }))
}

fn last_day(call: &Arguments<'_>) -> Result<Value> {
    call.time_result(datetime::micros_of(
        datetime::civil(call.local_time(0)).last_of_month(),
    ))
}

fn next_day(call: &Arguments<'_>) -> Result<Value> {
    let (today, name) = (call.local_time(0), call.text(1));
    let is_named = |day: &&str| {
        [&day[..2], &day[..3], day]
            .iter()
            .any(|form| form.eq_ignore_ascii_case(name))
    };
    let Some(wanted) = WEEKDAY_NAMES.iter().position(is_named) else {
        return Err(Class::IllegalDayOfWeek.error(format!("'{name}' is no day of the week.")));
    };
    let this_week = WEEK.floor(today) + wanted as i64 * MICROS_PER_DAY;
    call.time_result(if this_week > today {
        this_week
    } else {
        this_week + 7 * MICROS_PER_DAY
    })
}

fn truncate_time(call: &Arguments<'_>) -> Result<Value> {
    match CalendarUnit::named(call.text(0)) {
        // Spark cuts down to these units as a date, which has no offset to keep.
        Some(unit @ (CalendarUnit::Months(_) | WEEK)) => {
            call.time_result(unit.floor(call.local_time(1)))
        }
        Some(unit) => call.time_result_from(1, unit.floor(call.local_time(1))),
        None => Ok(Value::Null),
    }
}

fn truncate_date(call: &Arguments<'_>) -> Result<Value> {
    match CalendarUnit::named(call.text(1)) {
        Some(unit @ (CalendarUnit::Months(_) | WEEK)) => {
            call.time_result(unit.floor(call.local_time(0)))
        }
        _ => Ok(Value::Null),
    }
}
