//! SQL's interval types: `YearMonthIntervalType` and `DayTimeIntervalType` in both engines.
//!
//! An interval is stored as one integer. A year-month interval counts months, and a day-time
//! interval counts microseconds. The two kinds never mix, since a month has no fixed length.
//!
//! The fields of a type decide only how a value is written. The same 26.5 hours are `1 02:30` as a
//! DAY TO MINUTE, `26:30` as an HOUR TO MINUTE, and `1590` as a MINUTE.

use std::fmt;

use super::datetime::{self, MICROS_PER_DAY, MICROS_PER_SECOND};

/// From the largest to the smallest.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
/// A unit in which an interval is written. The fields are ordered from the largest to the smallest.
pub enum IntervalField {
    Year,
    Month,
    Day,
    Hour,
    Minute,
    Second,
}

impl IntervalField {
    const ALL: [IntervalField; 6] = [
        Self::Year,
        Self::Month,
        Self::Day,
        Self::Hour,
        Self::Minute,
        Self::Second,
    ];

    /// Looks a field up by its SQL name, in any letter case.
    pub fn named(name: &str) -> Option<IntervalField> {
        Self::ALL
            .into_iter()
            .find(|field| field.name().eq_ignore_ascii_case(name))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Year => "YEAR",
            Self::Month => "MONTH",
            Self::Day => "DAY",
            Self::Hour => "HOUR",
            Self::Minute => "MINUTE",
            Self::Second => "SECOND",
        }
    }

    /// The length of one unit: in months for YEAR and MONTH, and otherwise in microseconds.
    pub fn size(self) -> i64 {
        match self {
            Self::Year => 12,
            Self::Month => 1,
            Self::Day => MICROS_PER_DAY,
            Self::Hour => 3600 * MICROS_PER_SECOND,
            Self::Minute => 60 * MICROS_PER_SECOND,
            Self::Second => MICROS_PER_SECOND,
        }
    }

    /// How many of this unit make one of the next larger unit, unless it is the largest of its
    /// kind.
    pub fn radix(self) -> Option<i64> {
        match self {
            Self::Year | Self::Day => None,
            Self::Month => Some(12),
            Self::Hour => Some(24),
            Self::Minute | Self::Second => Some(60),
        }
    }

    /// The character between this field and the next smaller one, as in `1-6` and `3 12:30:00`.
    fn separator(self) -> char {
        match self {
            Self::Year => '-',
            Self::Day => ' ',
            _ => ':',
        }
    }
}

/// A range of fields, such as DAY TO MINUTE. Both ends are of the same kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct IntervalType {
    first: IntervalField,
    last: IntervalField,
}

impl IntervalType {
    pub const YEAR_TO_MONTH: IntervalType = IntervalType {
        first: IntervalField::Year,
        last: IntervalField::Month,
    };
    pub const DAY_TO_SECOND: IntervalType = IntervalType {
        first: IntervalField::Day,
        last: IntervalField::Second,
    };
    pub const DAY: IntervalType = IntervalType::of(IntervalField::Day);

    /// The type with a single field.
    pub const fn of(field: IntervalField) -> IntervalType {
        IntervalType {
            first: field,
            last: field,
        }
    }

    /// The type `first TO last`, if `first` is the larger of two fields of the same kind.
    pub fn between(first: IntervalField, last: IntervalField) -> Option<IntervalType> {
        if first >= last {
            return None;
        }
        IntervalType::of(first).union(IntervalType::of(last))
    }

    /// The type that has the fields of both, if they are of one kind.
    pub fn union(self, other: IntervalType) -> Option<IntervalType> {
        let union = IntervalType {
            first: self.first.min(other.first),
            last: self.last.max(other.last),
        };
        (self.counts_months() == other.counts_months()).then_some(union)
    }

    /// Whether this is a year-month type.
    pub fn counts_months(self) -> bool {
        self.first <= IntervalField::Month
    }

    /// The type with every field of this kind.
    pub fn widest(self) -> IntervalType {
        if self.counts_months() {
            IntervalType::YEAR_TO_MONTH
        } else {
            IntervalType::DAY_TO_SECOND
        }
    }

    pub fn last(self) -> IntervalField {
        self.last
    }

    pub fn has(self, field: IntervalField) -> bool {
        (self.first..=self.last).contains(&field)
    }

    fn fields(self) -> impl Iterator<Item = IntervalField> {
        IntervalField::ALL
            .into_iter()
            .filter(move |field| self.has(*field))
    }

    /// Checks that a computed value is in range. Spark keeps months in 32 bits and microseconds in
    /// 64.
    pub fn fit(self, value: i128) -> Option<i64> {
        if self.counts_months() {
            i32::try_from(value).ok().map(i64::from)
        } else {
            i64::try_from(value).ok()
        }
    }

    /// Drops what lies below the last field. Seconds keep their fraction.
    pub fn truncate(self, value: i64) -> i64 {
        if self.last == IntervalField::Second {
            value
        } else {
            value - value % self.last.size()
        }
    }

    /// Writes a value without its sign, field by field, as in `1 02:30`. The first field absorbs
    /// all larger units.
    pub(super) fn format_magnitude(self, value: i64) -> String {
        let mut text = String::new();
        let mut remainder = value.unsigned_abs();
        for field in self.fields() {
            let unit = field.size() as u64;
            let width = if field > IntervalField::Day { 2 } else { 1 };
            text += &format!("{:0width$}", remainder / unit);
            remainder %= unit;
            if field != self.last {
                text.push(field.separator());
            }
        }
        if self.last == IntervalField::Second {
            text += &datetime::fraction(remainder as i64, 0);
        }
        text
    }

    /// Reads a value that is written with exactly this type's fields, as in `-1 02:30`.
    pub fn parse(self, text: &str) -> Option<i64> {
        let (sign, mut rest) = split_sign(text.trim());
        let mut magnitude = 0;
        if self.last == IntervalField::Second
            && let Some((whole, fraction)) = rest.split_once('.')
        {
            magnitude = fraction_micros(fraction)?;
            rest = whole;
        }
        for field in self.fields() {
            let (digits, after) = if field == self.last {
                (rest, "")
            } else {
                rest.split_once(field.separator())?
            };
            let count = whole_number(digits)?;
            // Only the first field may exceed its usual range, as in 100 hours.
            if field != self.first && count >= i128::from(field.radix()?) {
                return None;
            }
            magnitude += count * i128::from(field.size());
            rest = after;
        }
        self.fit(sign * magnitude)
    }

    /// Like [`IntervalType::parse`], but also accepts a whole literal of this very type, such as
    /// `INTERVAL -'1 02' DAY TO HOUR`.
    pub(super) fn parse_literal(self, text: &str) -> Option<i64> {
        let text = text.trim().to_uppercase();
        let Some(literal) = text.strip_prefix("INTERVAL ") else {
            return self.parse(&text);
        };
        let (sign, quoted) = split_sign(literal.trim_start());
        let (value, type_name) = quoted.strip_prefix('\'')?.split_once('\'')?;
        if !type_name.split_whitespace().eq(self.to_string().split(' ')) {
            return None;
        }
        self.fit(sign * i128::from(self.parse(value)?))
    }
}

impl fmt::Display for IntervalType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.first == self.last {
            formatter.write_str(self.first.name())
        } else {
            write!(formatter, "{} TO {}", self.first.name(), self.last.name())
        }
    }
}

/// Splits off an optional sign, as 1 or -1.
fn split_sign(text: &str) -> (i128, &str) {
    match text.strip_prefix('-') {
        Some(unsigned) => (-1, unsigned),
        None => (1, text.strip_prefix('+').unwrap_or(text)),
    }
}

fn whole_number(digits: &str) -> Option<i128> {
    // Rust's parser would accept a plus sign.
    if digits.starts_with('+') {
        return None;
    }
    digits.parse::<u64>().ok().map(i128::from)
}

/// Reads the digits after the second as microseconds. All must be valid, but only six count.
fn fraction_micros(fraction: &str) -> Option<i128> {
    whole_number(fraction)?;
    whole_number(&format!("{fraction:0<6}")[..6])
}

#[cfg(test)]
mod tests {
    use super::IntervalField::{Day, Hour, Minute, Month};
    use super::*;

    #[test]
    fn only_the_first_field_may_overflow_its_place() {
        let clock = IntervalType::between(Hour, Minute).unwrap();
        let micros = clock.parse("-100:5").unwrap();
        assert_eq!(clock.format_magnitude(micros), "100:05");
        for text in [
            "1:60",
            "1",
            "1:2:3",
            "1:-2",
            "1:2.5",
            "99999999999999:0",
            "",
        ] {
            assert_eq!(clock.parse(text), None, "{text}");
        }
    }

    #[test]
    fn fields_are_of_one_kind_and_in_order() {
        for (first, last) in [(Month, Day), (Hour, Day), (Day, Day)] {
            assert_eq!(IntervalType::between(first, last), None);
        }
    }
}
