//! The fields of a date or a timestamp, as the local clock shows them, and those of an interval.

use jiff::civil::DateTime;

use super::Body::{self, Strict};
use super::call::Arguments;
use super::{Function, Typed, constant, fixed, text};
use crate::base::error::{Class, Result};
use crate::data::datetime::{self, MICROS_PER_SECOND, MONTH_NAMES, WEEKDAY_NAMES};
use crate::data::decimal::DecimalType;
use crate::data::{DataType, Dialect, IntervalField, IntervalType, Value};
use crate::expr::Expr;

macro_rules! field {
    ($field:ident) => {
        Strict(
            |dialect, args| of_time(dialect, args, Field::$field),
            |call| Ok(Value::Int(Field::$field.of(reading(call, 0)))),
        )
    };
}

const EXTRACT: Body = Strict(named_field_of_time, extract);
const WEEKDAY: Body = Strict(
    |dialect, args| of_time(dialect, args, Field::IsoDayOfWeek),
    |call| Ok(Value::Int(Field::IsoDayOfWeek.of(reading(call, 0)) - 1)),
);
const DAY_NAME: Body = Strict(takes!(Date => String), |call| {
    short_name(call, Field::IsoDayOfWeek, &WEEKDAY_NAMES)
});
const MONTH_NAME: Body = Strict(takes!(Date => String), |call| {
    short_name(call, Field::Month, &MONTH_NAMES)
});

pub static FUNCTIONS: &[Function] = &[
    Function::spark(
        "date_part",
        2..=2,
        "`extract`, with the field as a string.",
        EXTRACT,
    )
    .checked_by(check_field),
    Function::spark("datepart", 2..=2, "The same as `date_part`.", EXTRACT).checked_by(check_field),
    Function::spark("day", 1..=1, "The same as `dayofmonth`.", field!(Day)),
    Function::spark("dayname", 1..=1, "`Mon` to `Sun`.", DAY_NAME),
    Function::new("dayofmonth", 1..=1, "The day, from 1.", field!(Day)),
    Function::new(
        "dayofweek",
        1..=1,
        "From 1 for Sunday to 7.",
        field!(DayOfWeek),
    ),
    Function::new("dayofyear", 1..=1, "From 1 to 366.", field!(DayOfYear)),
    Function::new(
        "extract",
        2..=2,
        "Written `EXTRACT(field FROM time)`.",
        EXTRACT,
    )
    .checked_by(check_field),
    Function::new("hour", 1..=1, "The hour.", field!(Hour)),
    Function::new("minute", 1..=1, "The minute.", field!(Minute)),
    Function::new("month", 1..=1, "The month, from 1.", field!(Month)),
    Function::spark("monthname", 1..=1, "`Jan` to `Dec`.", MONTH_NAME),
    Function::new("quarter", 1..=1, "From 1 to 4.", field!(Quarter)),
    Function::new("second", 1..=1, "The second.", field!(Second)),
    Function::flink("week", 1..=1, "The ISO week.", field!(Week)),
    Function::spark("weekday", 1..=1, "From 0 for Monday to 6.", WEEKDAY),
    Function::spark("weekofyear", 1..=1, "The ISO week.", field!(Week)),
    Function::new("year", 1..=1, "The year.", field!(Year)),
];

#[derive(Clone, Copy, PartialEq)]
enum Field {
    Year,
    YearOfWeek,
    Quarter,
    Month,
    Week,
    Day,
    DayOfWeek,
    IsoDayOfWeek,
    DayOfYear,
    Hour,
    Minute,
    Second,
    Millisecond,
    Microsecond,
    Nanosecond,
    Epoch,
    Decade,
    Century,
    Millennium,
}

/// Each field's names in Spark, and its name in Flink.
const NAMES: [(Field, &[&str], &str); 19] = [
    (Field::Year, &["YEAR", "Y", "YEARS", "YR", "YRS"], "YEAR"),
    (Field::YearOfWeek, &["YEAROFWEEK"], "ISOYEAR"),
    (Field::Quarter, &["QUARTER", "QTR"], "QUARTER"),
    (Field::Month, &["MONTH", "MON", "MONS", "MONTHS"], "MONTH"),
    (Field::Week, &["WEEK", "W", "WEEKS"], "WEEK"),
    (Field::Day, &["DAY", "D", "DAYS"], "DAY"),
    (Field::DayOfWeek, &["DAYOFWEEK", "DOW"], "DOW"),
    (Field::IsoDayOfWeek, &["DAYOFWEEK_ISO", "DOW_ISO"], "ISODOW"),
    (Field::DayOfYear, &["DOY"], "DOY"),
    (Field::Hour, &["HOUR", "H", "HOURS", "HR", "HRS"], "HOUR"),
    (
        Field::Minute,
        &["MINUTE", "M", "MIN", "MINS", "MINUTES"],
        "MINUTE",
    ),
    (
        Field::Second,
        &["SECOND", "S", "SEC", "SECONDS", "SECS"],
        "SECOND",
    ),
    (Field::Millisecond, &[], "MILLISECOND"),
    (Field::Microsecond, &[], "MICROSECOND"),
    (Field::Nanosecond, &[], "NANOSECOND"),
    (Field::Epoch, &[], "EPOCH"),
    (Field::Decade, &[], "DECADE"),
    (Field::Century, &[], "CENTURY"),
    (Field::Millennium, &[], "MILLENNIUM"),
];

impl Field {
    fn named(dialect: Dialect, name: &str) -> Result<Field> {
        let is_it = |known: &&str| known.eq_ignore_ascii_case(name);
        match NAMES.iter().find(|(_, spark, flink)| {
            if dialect.is_spark() {
                spark.iter().any(is_it)
            } else {
                is_it(flink)
            }
        }) {
            Some((field, ..)) => Ok(*field),
            None if !dialect.is_spark() && is_it(&"DAYOFWEEK") => Ok(Field::DayOfWeek),
            None if !dialect.is_spark() && is_it(&"DAYOFYEAR") => Ok(Field::DayOfYear),
            None => Err(Class::InvalidExtractField.error(format!("A time has no field {name}."))),
        }
    }

    /// The type that a time is read as. Spark heeds a zone in a string only for the fields of the
    /// clock.
    fn source(self, dialect: Dialect, given: DataType) -> DataType {
        match self {
            Field::Hour | Field::Minute | Field::Second | Field::Millisecond
                if given.is_time_of_day() =>
            {
                given
            }
            _ if given.is_time_of_day() => DataType::Date,
            _ if given != DataType::String || !dialect.is_spark() => DataType::Timestamp(6),
            Field::Hour | Field::Minute | Field::Second => DataType::Instant(6),
            _ => DataType::Date,
        }
    }

    fn in_interval(self, fields: IntervalType) -> Option<IntervalField> {
        let field = match self {
            Field::Year => IntervalField::Year,
            Field::Month => IntervalField::Month,
            Field::Day => IntervalField::Day,
            Field::Hour => IntervalField::Hour,
            Field::Minute => IntervalField::Minute,
            Field::Second => IntervalField::Second,
            _ => return None,
        };
        fields.has(field).then_some(field)
    }

    fn of(self, at: DateTime) -> i64 {
        match self {
            Field::Year => at.year().into(),
            Field::YearOfWeek => at.date().iso_week_date().year().into(),
            Field::Quarter => (i64::from(at.month()) + 2) / 3,
            Field::Month => at.month().into(),
            Field::Week => at.date().iso_week_date().week().into(),
            Field::Day => at.day().into(),
            Field::DayOfWeek => at.weekday().to_sunday_one_offset().into(),
            Field::IsoDayOfWeek => at.weekday().to_monday_one_offset().into(),
            Field::DayOfYear => at.day_of_year().into(),
            Field::Hour => at.hour().into(),
            Field::Minute => at.minute().into(),
            Field::Second => at.second().into(),
            Field::Millisecond => at.millisecond().into(),
            Field::Microsecond => (at.subsec_nanosecond() / 1000).into(),
            Field::Nanosecond => at.subsec_nanosecond().into(),
            Field::Epoch => datetime::micros_of(at).div_euclid(MICROS_PER_SECOND),
            Field::Decade => (at.year() / 10).into(),
            Field::Century => ((at.year() + 99) / 100).into(),
            Field::Millennium => ((at.year() + 999) / 1000).into(),
        }
    }
}

fn whole_number(dialect: Dialect) -> DataType {
    if dialect.is_spark() {
        DataType::Int
    } else {
        DataType::BigInt
    }
}

fn of_time(dialect: Dialect, args: Vec<Expr>, field: Field) -> Typed {
    let source = field.source(dialect, args[0].data_type);
    fixed(args, &[source], whole_number(dialect))
}

fn check_field(dialect: Dialect, args: &[Expr]) -> Result<()> {
    match (constant(dialect, &args[0]), args[1].data_type) {
        (Some(Value::Text(name)), DataType::Interval(fields)) => {
            interval_field(dialect, &name, fields).map(drop)
        }
        (Some(Value::Text(name)), _) => Field::named(dialect, &name).map(drop),
        (Some(Value::Null), _) => Ok(()),
        _ => Err(Class::NonFoldableArgument
            .error("The field has to be a constant string, such as 'YEAR'.")),
    }
}

fn interval_field(dialect: Dialect, name: &str, fields: IntervalType) -> Result<IntervalField> {
    let field = Field::named(dialect, name)
        .ok()
        .and_then(|field| field.in_interval(fields));
    field.ok_or_else(|| {
        Class::InvalidExtractField.error(format!("An INTERVAL {fields} has no field {name}."))
    })
}

/// Spark's seconds keep their fraction.
fn named_field_of_time(dialect: Dialect, args: Vec<Expr>) -> Typed {
    let given = args[1].data_type;
    let Value::Text(name) = constant(dialect, &args[0])? else {
        return fixed(args, &[DataType::String], DataType::Double);
    };
    let field = Field::named(dialect, &name).ok()?;
    let result = match given {
        _ if dialect.is_spark() && field == Field::Second => DataType::Decimal(DecimalType {
            precision: 8,
            scale: 6,
        }),
        DataType::Interval(fields)
            if dialect.is_spark() && field.in_interval(fields)?.radix().is_some() =>
        {
            DataType::TinyInt
        }
        _ => whole_number(dialect),
    };
    let source = if given.is_interval() {
        given
    } else {
        field.source(dialect, given)
    };
    fixed(args, &[DataType::String, source], result)
}

fn reading(call: &Arguments<'_>, position: usize) -> DateTime {
    datetime::civil(call.local_time(position))
}

fn extract(call: &Arguments<'_>) -> Result<Value> {
    Ok(match (call.type_of(1), call.result) {
        // Every field of a negative interval is negative.
        (DataType::Interval(_), DataType::Decimal(_)) => {
            Value::Decimal((call.int(1) % (60 * MICROS_PER_SECOND)).into())
        }
        (DataType::Interval(fields), _) => {
            let field = interval_field(call.dialect, call.text(0), fields)?;
            let count = call.int(1) / field.size();
            Value::Int(field.radix().map_or(count, |radix| count % radix))
        }
        (_, DataType::Decimal(_)) => {
            Value::Decimal(call.local_time(1).rem_euclid(60 * MICROS_PER_SECOND).into())
        }
        _ => Value::Int(Field::named(call.dialect, call.text(0))?.of(reading(call, 1))),
    })
}

fn short_name(call: &Arguments<'_>, field: Field, names: &[&str]) -> Result<Value> {
    text(&names[field.of(reading(call, 0)) as usize - 1][..3])
}
