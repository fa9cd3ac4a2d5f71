//! Numbers as people write them, and the narrowest type for a column of them.

use super::DecimalMark;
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

/// `(1.234,50)` as `-1234.50`. `None` for text, and for codes such as `007` that only look like
/// numbers.
pub fn plain(text: &str, mark: DecimalMark) -> Option<String> {
    let (sign, unsigned) = split_sign(text);
    match unsigned.to_ascii_lowercase().as_str() {
        "nan" => return Some("NaN".into()),
        "inf" | "infinity" => return Some(format!("{sign}Infinity")),
        _ => {}
    }
    let (point, grouping) = if mark == DecimalMark::Point {
        ('.', ',')
    } else {
        (',', '.')
    };
    let (mantissa, exponent) =
        unsigned.split_at(unsigned.find(['e', 'E']).unwrap_or(unsigned.len()));
    let (whole, fraction) = mantissa.split_once(point).unwrap_or((mantissa, ""));
    let whole = ungrouped(whole, grouping)?;
    let is_code = (whole.len() > 1 && whole.starts_with('0'))
        || (text.starts_with('+') && fraction.is_empty() && whole.len() >= TELEPHONE_DIGITS);
    if is_code || !is_digits(&whole) || !is_digits(fraction) {
        return None;
    }
    let number = format!(
        "{sign}{whole}{}{fraction}{exponent}",
        if fraction.is_empty() { "" } else { "." }
    );
    number.parse().is_ok_and(f64::is_finite).then_some(number)
}

/// Accountants put the minus last, or brackets in its place.
pub fn split_sign(text: &str) -> (&'static str, &str) {
    let bracketed = || text.strip_prefix('(')?.strip_suffix(')');
    match text
        .strip_prefix(['-', '\u{2212}'])
        .or_else(|| text.strip_suffix('-'))
        .or_else(bracketed)
    {
        Some(unsigned) => ("-", unsigned),
        None => ("", text.strip_prefix('+').unwrap_or(text)),
    }
}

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

/// The type for numbers that [`plain`] wrote. `None` if every numeric type would lose digits.
pub fn narrowest_type(numbers: &[&str]) -> Option<DataType> {
    if numbers.iter().all(|number| number.parse::<i32>().is_ok()) {
        return Some(DataType::Int);
    }
    if numbers.iter().all(|number| number.parse::<i64>().is_ok()) {
        return Some(DataType::BigInt);
    }
    if numbers
        .iter()
        .any(|number| number.contains(char::is_alphabetic))
    {
        return Some(DataType::Double);
    }
    // A spreadsheet saves 12.50 as 12.5, so one decimal is an amount too.
    let is_amount = |number: &&str| digits(number).1.len() <= CENT_DIGITS;
    let fits_double = |number: &&str| {
        let (whole, fraction) = digits(number);
        whole.len() <= f64::DIGITS as usize
            && format!("{whole}{fraction}").trim_matches('0').len() <= DOUBLE_DIGITS
    };
    // No spreadsheet writes 12.00 as 12.0. Programs write a whole double that way.
    let are_whole_doubles = numbers
        .iter()
        .all(|number| matches!(digits(number).1, "" | "0"));
    if numbers.iter().all(|number| digits(number).1.is_empty()) {
        decimal_type(numbers, 0)
    } else if (numbers.iter().all(is_amount) && !are_whole_doubles)
        || !numbers.iter().all(fits_double)
    {
        amount_type(numbers)
    } else {
        Some(DataType::Double)
    }
}

/// A DECIMAL with room for cents and for every digit, if there is one.
pub fn amount_type(numbers: &[&str]) -> Option<DataType> {
    decimal_type(numbers, CENT_DIGITS).or_else(|| decimal_type(numbers, 0))
}

fn decimal_type(numbers: &[&str], least_scale: usize) -> Option<DataType> {
    let whole_digits = numbers
        .iter()
        .map(|number| digits(number).0.len())
        .fold(1, usize::max);
    let scale = numbers
        .iter()
        .map(|number| digits(number).1.len())
        .fold(least_scale, usize::max);
    let precision = u8::try_from(AMOUNT_PRECISION.max(whole_digits + scale)).ok()?;
    (precision <= MAX_PRECISION).then_some(DataType::Decimal(DecimalType {
        precision,
        scale: scale as u8,
    }))
}

/// pandas writes `1.0` in a column of whole numbers that has a gap.
pub fn whole(number: &str) -> Option<i64> {
    let (units, fraction) = number.split_once('.').unwrap_or((number, ""));
    units
        .parse()
        .ok()
        .filter(|_| fraction.bytes().all(|digit| digit == b'0'))
}

/// `1.5E-3` as `0.0015`. `None` for NaN and the infinities.
pub fn without_exponent(number: &str) -> Option<String> {
    if !number.contains(char::is_alphabetic) {
        return Some(number.to_owned());
    }
    number
        .parse::<f64>()
        .ok()
        .filter(|value| value.is_finite())
        .map(|value| value.to_string())
}

/// `007` is a code, unless its column has been said to hold numbers.
pub fn without_zeros(text: &str) -> &str {
    let is_padding = |at: &usize| {
        text[*at..].starts_with('0')
            && text[at + 1..].starts_with(|next: char| next.is_ascii_digit())
    };
    &text[(0..text.len()).take_while(is_padding).count()..]
}

/// Before and after the point.
pub fn digits(number: &str) -> (&str, &str) {
    let unsigned = number.trim_start_matches('-');
    unsigned.split_once('.').unwrap_or((unsigned, ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signs_and_groups_are_undone() {
        let read = [
            "1,234.5",
            "(12)",
            "3.5-",
            "\u{2212}4",
            "1 000",
            "+7",
            "1e-3",
            "-inf",
        ];
        let read = read.map(|text| plain(text, DecimalMark::Point).unwrap());
        assert_eq!(
            read,
            [
                "1234.5",
                "-12",
                "-3.5",
                "-4",
                "1000",
                "7",
                "1e-3",
                "-Infinity"
            ]
        );
        assert_eq!(
            plain("12,34,567.5", DecimalMark::Point).unwrap(),
            "1234567.5"
        );
        assert_eq!(plain("1.234,50", DecimalMark::Comma).unwrap(), "1234.50");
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
