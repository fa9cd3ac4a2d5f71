//! Numbers as people write them, and the narrowest type for a column of them.
//!
//! [`plain`] rewrites a number without its grouping, with a decimal point and a leading minus. It
//! stays text, so that no digit is lost before the column's type is known. The other functions take
//! numbers in that plain form.

use super::choices::DecimalMark;
use crate::data::DataType;
use crate::data::decimal::{DecimalType, MAX_PRECISION};

/// The most digits that a program prints for a double. A number with more was never one.
const DOUBLE_DIGITS: usize = 17;
/// With this many digits after a plus sign, a value is a telephone number.
const TELEPHONE_DIGITS: usize = 8;
/// The decimals of an amount of money.
const CENT_DIGITS: usize = 2;
/// The least precision of a DECIMAL. It leaves room for larger rows that are added later, and a sum
/// (ten digits more) or a product of two (twice as many, and one) still fits into the 38 digits
/// that the engines have.
const AMOUNT_PRECISION: usize = 18;

/// Rewrites a number such as `(1.234,50)` as `-1234.50`. Returns `None` for text, and for codes
/// such as `007` that only look like numbers.
pub fn plain(text: &str, mark: DecimalMark) -> Option<String> {
    let (sign, unsigned) = split_sign(text);
    match unsigned.to_ascii_lowercase().as_str() {
        "nan" => return Some("NaN".into()),
        "inf" | "infinity" => return Some(format!("{sign}Infinity")),
        _ => {}
    }
    let (point, grouping) = match mark {
        DecimalMark::Point => ('.', ','),
        DecimalMark::Comma => (',', '.'),
    };
    let exponent_start = unsigned.find(['e', 'E']).unwrap_or(unsigned.len());
    let (mantissa, exponent) = unsigned.split_at(exponent_start);
    let (whole, fraction) = mantissa.split_once(point).unwrap_or((mantissa, ""));
    let whole = ungrouped(whole, grouping)?;
    let is_code = whole.len() > 1 && whole.starts_with('0');
    let is_telephone =
        text.starts_with('+') && fraction.is_empty() && whole.len() >= TELEPHONE_DIGITS;
    if is_code || is_telephone || !is_digits(&whole) || !is_digits(fraction) {
        return None;
    }
    let point = if fraction.is_empty() { "" } else { "." };
    let number = format!("{sign}{whole}{point}{fraction}{exponent}");
    number.parse().is_ok_and(f64::is_finite).then_some(number)
}

/// Splits a number into its sign, which is `-` or empty, and the rest. Accountants put the minus
/// last, or brackets in its place.
pub fn split_sign(text: &str) -> (&'static str, &str) {
    let negated = text
        .strip_prefix(['-', '\u{2212}'])
        .or_else(|| text.strip_suffix('-'))
        .or_else(|| text.strip_prefix('(')?.strip_suffix(')'));
    match negated {
        Some(unsigned) => ("-", unsigned),
        None => ("", text.strip_prefix('+').unwrap_or(text)),
    }
}

/// Removes the separators from the digits before the point, or returns `None` if they do not stand
/// where separators of thousands would.
fn ungrouped(whole: &str, grouping: char) -> Option<String> {
    let groups: Vec<&str> = whole
        .split([grouping, ' ', '\u{a0}', '\u{202f}', '\'', '’'])
        .collect();
    let [first, middle @ .., last] = &groups[..] else {
        return Some(groups.concat());
    };
    let in_groups_of = |size: usize| {
        (1..=size).contains(&first.len()) && middle.iter().all(|group| group.len() == size)
    };
    // India groups by twos above a thousand: 12,34,567.
    let is_grouped = last.len() == 3 && (in_groups_of(3) || (grouping == ',' && in_groups_of(2)));
    is_grouped.then(|| groups.concat())
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The type for a column of plain numbers, or `None` if every numeric type would lose digits.
pub fn narrowest_type(numbers: &[&str]) -> Option<DataType> {
    let all = |test: fn(&str) -> bool| numbers.iter().all(|number| test(number));
    if all(|number| number.parse::<i32>().is_ok()) {
        return Some(DataType::Int);
    }
    if all(|number| number.parse::<i64>().is_ok()) {
        return Some(DataType::BigInt);
    }
    // Only a double has an exponent, or is NaN or infinite.
    if numbers
        .iter()
        .any(|number| number.contains(char::is_alphabetic))
    {
        return Some(DataType::Double);
    }
    if all(|number| fraction_digits(number).is_empty()) {
        return decimal_type(numbers, 0);
    }
    // A spreadsheet saves 12.50 as 12.5, so one decimal is an amount too. But none writes 12.00 as
    // 12.0, which is how programs write a whole double.
    let are_amounts = all(|number| fraction_digits(number).len() <= CENT_DIGITS);
    let are_whole_doubles = all(|number| matches!(fraction_digits(number), "" | "0"));
    if (are_amounts && !are_whole_doubles) || !all(fits_double) {
        amount_type(numbers)
    } else {
        Some(DataType::Double)
    }
}

fn fits_double(number: &str) -> bool {
    let (whole, fraction) = digits(number);
    let significant_digits = format!("{whole}{fraction}").trim_matches('0').len();
    whole.len() <= f64::DIGITS as usize && significant_digits <= DOUBLE_DIGITS
}

/// A DECIMAL that holds every digit, with room for cents if the digits leave any.
pub fn amount_type(numbers: &[&str]) -> Option<DataType> {
    decimal_type(numbers, CENT_DIGITS).or_else(|| decimal_type(numbers, 0))
}

fn decimal_type(numbers: &[&str], least_scale: usize) -> Option<DataType> {
    let mut whole_digits = 1;
    let mut scale = least_scale;
    for number in numbers {
        let (whole, fraction) = digits(number);
        whole_digits = whole_digits.max(whole.len());
        scale = scale.max(fraction.len());
    }
    let precision = AMOUNT_PRECISION.max(whole_digits + scale);
    if precision > MAX_PRECISION.into() {
        return None;
    }
    Some(DataType::Decimal(DecimalType {
        precision: precision as u8,
        scale: scale as u8,
    }))
}

/// The number as an integer, if it has no fraction other than zeros. pandas writes `1.0` in a
/// column of whole numbers that has a gap.
pub fn whole(number: &str) -> Option<i64> {
    let (units, fraction) = number.split_once('.').unwrap_or((number, ""));
    if fraction.bytes().any(|digit| digit != b'0') {
        return None;
    }
    units.parse().ok()
}

/// Rewrites `1.5E-3` as `0.0015`. Returns `None` for NaN and the infinities.
pub fn without_exponent(number: &str) -> Option<String> {
    if !number.contains(char::is_alphabetic) {
        return Some(number.to_owned());
    }
    let value: f64 = number.parse().ok()?;
    value.is_finite().then(|| value.to_string())
}

/// Removes the leading zeros that would make [`plain`] take `007` for a code.
pub fn without_zeros(mut text: &str) -> &str {
    while let Some(rest) = text.strip_prefix('0')
        && rest.starts_with(|next: char| next.is_ascii_digit())
    {
        text = rest;
    }
    text
}

/// The digits before and after the point.
pub fn digits(number: &str) -> (&str, &str) {
    let unsigned = number.trim_start_matches('-');
    unsigned.split_once('.').unwrap_or((unsigned, ""))
}

fn fraction_digits(number: &str) -> &str {
    let (_, fraction) = digits(number);
    fraction
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signs_and_groups_are_undone() {
        let read = |text| plain(text, DecimalMark::Point).unwrap();
        assert_eq!(read("1,234.5"), "1234.5");
        assert_eq!(read("(12)"), "-12");
        assert_eq!(read("3.5-"), "-3.5");
        assert_eq!(read("\u{2212}4"), "-4");
        assert_eq!(read("1 000"), "1000");
        assert_eq!(read("+7"), "7");
        assert_eq!(read("1e-3"), "1e-3");
        assert_eq!(read("-inf"), "-Infinity");
        assert_eq!(read("12,34,567.5"), "1234567.5");
        assert_eq!(plain("1.234,50", DecimalMark::Comma).unwrap(), "1234.50");
    }

    #[test]
    fn codes_and_broken_numbers_are_not_numbers() {
        for text in [
            "007",
            "+4412345678",
            "1,23",
            "0,123",
            "1.2.3",
            "-",
            ".",
            "e5",
            "1e",
            "12e999",
            "()",
        ] {
            assert_eq!(plain(text, DecimalMark::Point), None, "{text}");
        }
    }

    #[test]
    fn no_digit_is_lost_to_a_type() {
        let decimal = |precision, scale| Some(DataType::Decimal(DecimalType { precision, scale }));
        assert_eq!(
            narrowest_type(&["1", "-2147483649"]),
            Some(DataType::BigInt)
        );
        assert_eq!(
            narrowest_type(&["1", "0.30000000000000004"]),
            Some(DataType::Double)
        );
        assert_eq!(narrowest_type(&["12345678901234567890"]), decimal(20, 0));
        assert_eq!(narrowest_type(&["9007199254740993", "0.5"]), decimal(18, 2));
        assert_eq!(narrowest_type(&[&"9".repeat(39)]), None);
    }
}
