//! Writes the fields that Spark's and Flink's patterns have in common. In each function, `count` is
//! how often the pattern repeats the field's `letter`.

use jiff::civil::DateTime;

use crate::data::datetime::{MICROS_PER_SECOND, MONTH_NAMES, WEEKDAY_NAMES};

const QUARTER_NAMES: [&str; 4] = ["1st quarter", "2nd quarter", "3rd quarter", "4th quarter"];

/// Writes one field of a local time. A number is padded with zeros to `count` digits.
pub fn format_field(at: DateTime, letter: char, count: usize) -> String {
    let name = |full: &str| if count < 4 { &full[..3] } else { full }.to_owned();
    let quarter = (at.month() + 2) / 3;
    let number: i16 = match (letter, count) {
        ('M', 3..) => return name(MONTH_NAMES[at.month() as usize - 1]),
        ('E', _) => return name(WEEKDAY_NAMES[at.weekday().to_monday_zero_offset() as usize]),
        ('Q' | 'q', 3) => return format!("Q{quarter}"),
        ('Q' | 'q', 4) => return QUARTER_NAMES[quarter as usize - 1].into(),
        ('a', _) => return if at.hour() < 12 { "AM" } else { "PM" }.into(),
        ('S', _) => return format!("{:09}", at.subsec_nanosecond())[..count].into(),
        ('y', 2) => at.year() % 100,
        ('y', _) => at.year(),
        ('D', _) => at.day_of_year(),
        ('Q' | 'q', _) => quarter.into(),
        ('M', _) => at.month().into(),
        ('d', _) => at.day().into(),
        ('H', _) => at.hour().into(),
        ('k', _) => ((at.hour() + 23) % 24 + 1).into(),
        ('K', _) => (at.hour() % 12).into(),
        ('h', _) => ((at.hour() + 11) % 12 + 1).into(),
        ('m', _) => at.minute().into(),
        ('s', _) => at.second().into(),
        _ => unreachable!("compiling refuses the letter {letter}"),
    };
    format!("{number:0count$}")
}

/// Writes an offset from UTC as `Z`, `+01`, `+0130` or `+01:30`.
pub fn format_offset(offset_micros: i64, letter: char, count: usize) -> String {
    let sign = if offset_micros < 0 { '-' } else { '+' };
    let seconds = offset_micros.abs() / MICROS_PER_SECOND;
    let hours = seconds / 3600;
    let minutes = seconds / 60 % 60;
    match (letter, count) {
        ('X', _) if offset_micros == 0 => "Z".into(),
        ('X' | 'x', 1) if minutes == 0 => format!("{sign}{hours:02}"),
        ('X' | 'x', 3) => format!("{sign}{hours:02}:{minutes:02}"),
        _ => format!("{sign}{hours:02}{minutes:02}"),
    }
}
