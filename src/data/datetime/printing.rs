//! Writes dates and times in their standard form, `2024-03-07 10:11:12.5`. The engines differ only
//! in how many digits they show after the second, so the caller chooses that.

use super::calendar::{MICROS_PER_DAY, MICROS_PER_SECOND, civil, truncate};

pub fn format_date(days: i64) -> String {
    civil(days * MICROS_PER_DAY).date().to_string()
}

/// Writes a TIME(`digits`) as Flink does: with one place after the second if the type has any, and
/// with more only if they are not zero.
pub fn format_time(micros: i64, digits: u8) -> String {
    let at = civil(micros);
    let fraction = fraction(truncate(micros, digits), digits.min(1));
    format!(
        "{:02}:{:02}:{:02}{fraction}",
        at.hour(),
        at.minute(),
        at.second()
    )
}

/// Writes a timestamp with at least `min_digits` places after the second, and with more only if
/// they are not zero.
pub fn format_timestamp(micros: i64, min_digits: u8) -> String {
    let at = civil(micros);
    let fraction = fraction(micros, min_digits);
    format!(
        "{} {:02}:{:02}:{:02}{fraction}",
        at.date(),
        at.hour(),
        at.minute(),
        at.second()
    )
}

/// Writes the part of a time after the second, such as `.25`, padded with zeros to `min_digits`
/// places. If there is no digit to show, there is no point either.
pub fn fraction(micros: i64, min_digits: u8) -> String {
    let all_digits = format!("{:06}", micros.rem_euclid(MICROS_PER_SECOND));
    let significant = all_digits.trim_end_matches('0');
    if significant.is_empty() && min_digits == 0 {
        return String::new();
    }
    format!(".{significant:0<width$}", width = usize::from(min_digits))
}
