//! Intervals. One of years and months counts months, and one of days down to seconds counts
//! microseconds. The two kinds never mix, since a month has no fixed length.

use std::fmt;

use super::datetime::{self, MICROS_PER_DAY, MICROS_PER_SECOND};

/// From the largest to the smallest.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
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

    pub fn named(name: &str) -> Option<IntervalField> {
        Self::ALL
            .into_iter()
            .find(|field| field.name().eq_ignore_ascii_case(name))
    }

    pub fn name(self) -> &'static str {
        ["YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"][self as usize]
    }

    /// In months, or in microseconds.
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

    /// How many of it make one of the next larger field, if its kind has one.
    pub fn radix(self) -> Option<i64> {
        match self {
            Self::Year | Self::Day => None,
            Self::Month => Some(12),
            Self::Hour => Some(24),
            Self::Minute | Self::Second => Some(60),
        }
    }

    /// What stands between it and the next smaller field, as in `1-6` and `3 12:30:00`.
    fn separator(self) -> char {
        match self {
            Self::Year => '-',
            Self::Day => ' ',
            _ => ':',
        }
    }
}

/// The fields that an interval shows, both of one kind. They decide how it is written, not what its
/// value counts.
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

    pub const fn of(field: IntervalField) -> IntervalType {
        IntervalType {
            first: field,
            last: field,
        }
    }

    /// `first TO last`, if there is such a type.
    pub fn between(first: IntervalField, last: IntervalField) -> Option<IntervalType> {
        IntervalType::of(first)
            .union(IntervalType::of(last))
            .filter(|_| first < last)
    }

    /// The type that has the fields of both, if they are of one kind.
    pub fn union(self, other: IntervalType) -> Option<IntervalType> {
        let union = IntervalType {
            first: self.first.min(other.first),
            last: self.last.max(other.last),
        };
        (self.counts_months() == other.counts_months()).then_some(union)
    }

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

    /// The value, if it is in range: Spark keeps months in 32 bits and microseconds in 64.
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

    /// The size of a value field by field, as in `1 02:30`. The first field takes all that is
    /// larger than it.
    pub fn format_size(self, value: i64) -> String {
        let (mut text, mut rest) = (String::new(), value.unsigned_abs());
        for field in self.fields() {
            let digits = if field > IntervalField::Day { 2 } else { 1 };
            text += &format!("{:0digits$}", rest / field.size() as u64);
            text.extend((field != self.last).then(|| field.separator()));
            rest %= field.size() as u64;
        }
        if self.last == IntervalField::Second {
            text + &datetime::fraction(rest as i64, 0)
        } else {
            text
        }
    }

    /// Reads exactly this type's fields, as in `-1 02:30`.
    pub fn parse(self, text: &str) -> Option<i64> {
        let (sign, mut rest) = split_sign(text.trim());
        let mut size = 0_i128;
        if let (IntervalField::Second, Some((whole, fraction))) = (self.last, rest.split_once('.'))
        {
            let micros = whole_number(fraction)
                .and(format!("{fraction:0<6}").get(..6).and_then(whole_number))?;
            (size, rest) = (micros, whole);
        }
        for field in self.fields() {
            let (digits, after) = if field == self.last {
                (rest, "")
            } else {
                rest.split_once(field.separator())?
            };
            let count = whole_number(digits)?;
            if field != self.first && count >= i128::from(field.radix()?) {
                return None;
            }
            (size, rest) = (size + count * i128::from(field.size()), after);
        }
        self.fit(sign * size)
    }

    /// Also reads a whole literal of this type, such as `INTERVAL -'1 02' DAY TO HOUR`.
    pub fn parse_literal(self, text: &str) -> Option<i64> {
        let text = text.trim().to_uppercase();
        let Some(literal) = text.strip_prefix("INTERVAL ") else {
            return self.parse(&text);
        };
        let (sign, quoted) = split_sign(literal.trim_start());
        let (fields, name) = quoted.strip_prefix('\'')?.split_once('\'')?;
        let is_this_type = name.split_whitespace().eq(self.to_string().split(' '));
        self.fit(sign * i128::from(self.parse(fields)?))
            .filter(|_| is_this_type)
    }
}

impl fmt::Display for IntervalType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.first == self.last {
            true => formatter.write_str(self.first.name()),
            false => write!(formatter, "{} TO {}", self.first.name(), self.last.name()),
        }
    }
}

fn split_sign(text: &str) -> (i128, &str) {
    text.strip_prefix('-')
        .map_or((1, text.strip_prefix('+').unwrap_or(text)), |size| {
            (-1, size)
        })
}

fn whole_number(digits: &str) -> Option<i128> {
    digits
        .parse::<u64>()
        .ok()
        .filter(|_| !digits.starts_with('+'))
        .map(i128::from)
}

#[cfg(test)]
mod tests {
    use super::IntervalField::{Day, Hour, Minute, Month};
    use super::*;

    #[test]
    fn only_the_first_field_may_overflow_its_place() {
        let clock = IntervalType::between(Hour, Minute).unwrap();
        assert_eq!(
            clock
                .parse("-100:5")
                .map(|micros| clock.format_size(micros))
                .unwrap(),
            "100:05"
        );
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
