//! The fields of a date or a timestamp, as the local clock shows them, and those of an interval.
//!
//! `EXTRACT(field FROM time)` reads any field, and the common ones also have functions of their
//! own. A field is an INT in Spark and a BIGINT in Flink.

use super::constants::constant;
use super::definition::{Function, Notation, in_both, in_flink, in_spark};
use super::invocation::Invocation;
use super::results::text;
use super::signature::{TypedCall, fixed, takes};
use crate::base::error::{Class, Result};
use crate::data::datetime::{self, MICROS_PER_SECOND, MONTH_NAMES, WEEKDAY_NAMES};
use crate::data::decimal::DecimalType;
use crate::data::{DataType, Dialect, IntervalField, IntervalType, Value};
use crate::expr::Expr;

pub static FUNCTIONS: &[Function] = &[
    in_spark("date_part", 2..=2)
        .help("`extract`, with the field as a string.")
        .strict(field_and_time, extract)
        .checked_by(check_field),
    in_spark("datepart", 2..=2)
        .help("The same as `date_part`.")
        .strict(field_and_time, extract)
        .checked_by(check_field),
    in_spark("day", 1..=1)
        .help("The same as `dayofmonth`.")
        .strict(of_date, |call| field(call, TimeField::Day)),
    in_spark("dayname", 1..=1)
        .help("`Mon` to `Sun`.")
        .strict(takes!(Date => String), day_name),
    in_both("dayofmonth", 1..=1)
        .help("The day, from 1.")
        .strict(of_date, |call| field(call, TimeField::Day)),
    in_both("dayofweek", 1..=1)
        .help("From 1 for Sunday to 7.")
        .strict(of_date, |call| field(call, TimeField::DayOfWeek)),
    in_both("dayofyear", 1..=1)
        .help("From 1 to 366.")
        .strict(of_date, |call| field(call, TimeField::DayOfYear)),
    in_both("extract", 2..=2)
        .help("Written `EXTRACT(field FROM time)`.")
        .strict(field_and_time, extract)
        .checked_by(check_field)
        .written_as(Notation::Extract),
    in_both("hour", 1..=1)
        .help("The hour.")
        .strict(of_clock, |call| field(call, TimeField::Hour)),
    in_both("minute", 1..=1)
        .help("The minute.")
        .strict(of_clock, |call| field(call, TimeField::Minute)),
    in_both("month", 1..=1)
        .help("The month, from 1.")
        .strict(of_date, |call| field(call, TimeField::Month)),
    in_spark("monthname", 1..=1)
        .help("`Jan` to `Dec`.")
        .strict(takes!(Date => String), month_name),
    in_both("quarter", 1..=1)
        .help("From 1 to 4.")
        .strict(of_date, |call| field(call, TimeField::Quarter)),
    in_both("second", 1..=1)
        .help("The second.")
        .strict(of_clock, |call| field(call, TimeField::Second)),
    in_flink("week", 1..=1)
        .help("The ISO week.")
        .strict(of_date, |call| field(call, TimeField::Week)),
    in_spark("weekday", 1..=1)
        .help("From 0 for Monday to 6.")
        .strict(of_date, weekday),
    in_spark("weekofyear", 1..=1)
        .help("The ISO week.")
        .strict(of_date, |call| field(call, TimeField::Week)),
    in_both("year", 1..=1)
        .help("The year.")
        .strict(of_date, |call| field(call, TimeField::Year)),
];

const MICROS_PER_MINUTE: i64 = 60 * MICROS_PER_SECOND;

/// Spark's EXTRACT keeps the fraction of the seconds. The digits of this type are microseconds.
const FRACTIONAL_SECONDS: DataType = DataType::Decimal(DecimalType {
    precision: 8,
    scale: 6,
});

#[derive(Clone, Copy, PartialEq)]
enum TimeField {
    Year,
    /// The year that the ISO week belongs to, which differs for a few days around New Year.
    YearOfWeek,
    Quarter,
    Month,
    /// The ISO week.
    Week,
    Day,
    /// From 1 for Sunday.
    DayOfWeek,
    /// From 1 for Monday.
    IsoDayOfWeek,
    DayOfYear,
    Hour,
    Minute,
    Second,
    Millisecond,
    Microsecond,
    Nanosecond,
    /// The seconds since 1970 began.
    Epoch,
    Decade,
    Century,
    Millennium,
}

/// Each field that Spark has, and its names there.
const SPARK_NAMES: &[(TimeField, &[&str])] = &[
    (TimeField::Year, &["YEAR", "Y", "YEARS", "YR", "YRS"]),
    (TimeField::YearOfWeek, &["YEAROFWEEK"]),
    (TimeField::Quarter, &["QUARTER", "QTR"]),
    (TimeField::Month, &["MONTH", "MON", "MONS", "MONTHS"]),
    (TimeField::Week, &["WEEK", "W", "WEEKS"]),
    (TimeField::Day, &["DAY", "D", "DAYS"]),
    (TimeField::DayOfWeek, &["DAYOFWEEK", "DOW"]),
    (TimeField::IsoDayOfWeek, &["DAYOFWEEK_ISO", "DOW_ISO"]),
    (TimeField::DayOfYear, &["DOY"]),
    (TimeField::Hour, &["HOUR", "H", "HOURS", "HR", "HRS"]),
    (
        TimeField::Minute,
        &["MINUTE", "M", "MIN", "MINS", "MINUTES"],
    ),
    (
        TimeField::Second,
        &["SECOND", "S", "SEC", "SECONDS", "SECS"],
    ),
];

/// Each field that Flink has, and its names there.
const FLINK_NAMES: &[(TimeField, &[&str])] = &[
    (TimeField::Year, &["YEAR"]),
    (TimeField::YearOfWeek, &["ISOYEAR"]),
    (TimeField::Quarter, &["QUARTER"]),
    (TimeField::Month, &["MONTH"]),
    (TimeField::Week, &["WEEK"]),
    (TimeField::Day, &["DAY"]),
    (TimeField::DayOfWeek, &["DOW", "DAYOFWEEK"]),
    (TimeField::IsoDayOfWeek, &["ISODOW"]),
    (TimeField::DayOfYear, &["DOY", "DAYOFYEAR"]),
    (TimeField::Hour, &["HOUR"]),
    (TimeField::Minute, &["MINUTE"]),
    (TimeField::Second, &["SECOND"]),
    (TimeField::Millisecond, &["MILLISECOND"]),
    (TimeField::Microsecond, &["MICROSECOND"]),
    (TimeField::Nanosecond, &["NANOSECOND"]),
    (TimeField::Epoch, &["EPOCH"]),
    (TimeField::Decade, &["DECADE"]),
    (TimeField::Century, &["CENTURY"]),
    (TimeField::Millennium, &["MILLENNIUM"]),
];

impl TimeField {
    fn named(dialect: Dialect, name: &str) -> Result<TimeField> {
        let fields = if dialect.is_spark() {
            SPARK_NAMES
        } else {
            FLINK_NAMES
        };
        for (field, names) in fields {
            if names.iter().any(|known| known.eq_ignore_ascii_case(name)) {
                return Ok(*field);
            }
        }
        Err(Class::InvalidExtractField.error(format!("A time has no field {name}.")))
    }

    /// The type to which an argument of the type `given` is cast before this field is read.
    fn input_type(self, dialect: Dialect, given: DataType) -> DataType {
        let is_of_clock = matches!(
            self,
            TimeField::Hour | TimeField::Minute | TimeField::Second | TimeField::Millisecond
        );
        match given {
            DataType::Time(_) if is_of_clock => given,
            // A TIME does not convert to a DATE, so this refuses the call.
            DataType::Time(_) => DataType::Date,
            // Spark heeds a zone in a string only for the fields of the clock.
            DataType::String if dialect.is_spark() && is_of_clock => DataType::TimestampLtz(6),
            DataType::String if dialect.is_spark() => DataType::Date,
            _ => DataType::TimestampNtz(6),
        }
    }

    /// The same field of an interval, if an interval with these `fields` has it.
    fn in_interval(self, fields: IntervalType) -> Option<IntervalField> {
        let field = match self {
            TimeField::Year => IntervalField::Year,
            TimeField::Month => IntervalField::Month,
            TimeField::Day => IntervalField::Day,
            TimeField::Hour => IntervalField::Hour,
            TimeField::Minute => IntervalField::Minute,
            TimeField::Second => IntervalField::Second,
            _ => return None,
        };
        fields.has(field).then_some(field)
    }

    /// This field of a reading of the clock, which is in microseconds since 1970.
    fn of(self, reading: i64) -> i64 {
        let time = datetime::civil(reading);
        match self {
            TimeField::Year => time.year().into(),
            TimeField::YearOfWeek => time.date().iso_week_date().year().into(),
            TimeField::Quarter => (i64::from(time.month()) + 2) / 3,
            TimeField::Month => time.month().into(),
            TimeField::Week => time.date().iso_week_date().week().into(),
            TimeField::Day => time.day().into(),
            TimeField::DayOfWeek => time.weekday().to_sunday_one_offset().into(),
            TimeField::IsoDayOfWeek => time.weekday().to_monday_one_offset().into(),
            TimeField::DayOfYear => time.day_of_year().into(),
            TimeField::Hour => time.hour().into(),
            TimeField::Minute => time.minute().into(),
            TimeField::Second => time.second().into(),
            TimeField::Millisecond => time.millisecond().into(),
            TimeField::Microsecond => (time.subsec_nanosecond() / 1000).into(),
            TimeField::Nanosecond => time.subsec_nanosecond().into(),
            TimeField::Epoch => datetime::micros_of(time).div_euclid(MICROS_PER_SECOND),
            TimeField::Decade => (time.year() / 10).into(),
            // The first century began with the year 1, so 2000 is in the twentieth.
            TimeField::Century => ((time.year() + 99) / 100).into(),
            TimeField::Millennium => ((time.year() + 999) / 1000).into(),
        }
    }
}

fn field_type(dialect: Dialect) -> DataType {
    if dialect.is_spark() {
        DataType::Int
    } else {
        DataType::BigInt
    }
}

/// The signature of a function that reads a field of the date. All such fields are typed alike.
fn of_date(dialect: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    let input = TimeField::Day.input_type(dialect, args[0].data_type);
    fixed(args, &[input], field_type(dialect))
}

/// Like [`of_date`], for a field of the time of day.
fn of_clock(dialect: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    let input = TimeField::Hour.input_type(dialect, args[0].data_type);
    fixed(args, &[input], field_type(dialect))
}

fn field(call: &Invocation<'_>, field: TimeField) -> Result<Value> {
    Ok(Value::Int(field.of(call.local_time(0))))
}

fn weekday(call: &Invocation<'_>) -> Result<Value> {
    Ok(Value::Int(
        TimeField::IsoDayOfWeek.of(call.local_time(0)) - 1,
    ))
}

fn day_name(call: &Invocation<'_>) -> Result<Value> {
    let day = TimeField::IsoDayOfWeek.of(call.local_time(0));
    text(&WEEKDAY_NAMES[day as usize - 1][..3])
}

fn month_name(call: &Invocation<'_>) -> Result<Value> {
    let month = TimeField::Month.of(call.local_time(0));
    text(&MONTH_NAMES[month as usize - 1][..3])
}

/// The field of an EXTRACT has to be a constant: NULL, or one that the second argument has.
fn check_field(dialect: Dialect, args: &[Expr]) -> Result<()> {
    let name = match constant(dialect, &args[0]) {
        Some(Value::Text(name)) => name,
        Some(Value::Null) => return Ok(()),
        _ => {
            let message = "The field has to be a constant string, such as 'YEAR'.";
            return Err(Class::NonFoldableArgument.error(message));
        }
    };
    if let DataType::Interval(fields) = args[1].data_type {
        interval_field(dialect, &name, fields)?;
    } else {
        TimeField::named(dialect, &name)?;
    }
    Ok(())
}

fn interval_field(dialect: Dialect, name: &str, fields: IntervalType) -> Result<IntervalField> {
    if let Ok(field) = TimeField::named(dialect, name)
        && let Some(field) = field.in_interval(fields)
    {
        return Ok(field);
    }
    Err(Class::InvalidExtractField.error(format!("An INTERVAL {fields} has no field {name}.")))
}

/// The signature of EXTRACT, whose types depend on the field.
fn field_and_time(dialect: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    let Value::Text(name) = constant(dialect, &args[0])? else {
        // The field is NULL, and so is the result.
        return fixed(args, &[DataType::String], DataType::Double);
    };
    let field = TimeField::named(dialect, &name).ok()?;
    let given = args[1].data_type;
    let result = match given {
        _ if !dialect.is_spark() => field_type(dialect),
        _ if field == TimeField::Second => FRACTIONAL_SECONDS,
        // Months, hours and minutes carry over into a larger field, so they stay small.
        DataType::Interval(fields) if field.in_interval(fields)?.radix().is_some() => {
            DataType::TinyInt
        }
        _ => field_type(dialect),
    };
    let input = if given.is_interval() {
        given
    } else {
        field.input_type(dialect, given)
    };
    fixed(args, &[DataType::String, input], result)
}

fn extract(call: &Invocation<'_>) -> Result<Value> {
    let name = call.text(0);
    let keeps_fraction = call.result == FRACTIONAL_SECONDS;
    let DataType::Interval(fields) = call.type_of(1) else {
        let reading = call.local_time(1);
        if keeps_fraction {
            return Ok(Value::Decimal(reading.rem_euclid(MICROS_PER_MINUTE).into()));
        }
        return Ok(Value::Int(
            TimeField::named(call.dialect, name)?.of(reading),
        ));
    };

    // Every field of a negative interval is negative, as `%` makes it.
    let length = call.int(1);
    if keeps_fraction {
        return Ok(Value::Decimal((length % MICROS_PER_MINUTE).into()));
    }
    let field = interval_field(call.dialect, name, fields)?;
    let count = length / field.size();
    Ok(Value::Int(
        field.radix().map_or(count, |radix| count % radix),
    ))
}
