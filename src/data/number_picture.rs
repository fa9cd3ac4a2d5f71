//! The formats of Spark's `to_char` and `to_number`, which its `ToNumberParser` implements.
//!
//! Such a format is a *picture*: it shows where each character of a number goes. Its parts are
//! optional, but always come in this order:
//!
//! ```text
//! S      $        9,990          .00                MI
//! sign   dollar   digit groups   point and places   sign
//! ```
//!
//! `G` may stand for the comma and `D` for the point. The picture `S$9,999.00` writes -1234.5 as
//! `-$1,234.50`, and reads that text back as a DECIMAL(6, 2).

use super::decimal::{self, DecimalType, MAX_PRECISION};
use crate::base::error::{Class, Result};

/// How a picture shows a number's sign.
#[derive(Clone, Copy, PartialEq)]
enum SignStyle {
    /// `S`: always `+` or `-`.
    PlusOrMinus,
    /// `MI`: `-` or a space.
    Minus,
    /// `PR`: a negative number stands in angle brackets, as in `<5>`. It comes only at the end.
    Brackets,
}

/// The digits between two commas.
#[derive(Clone, Copy)]
struct DigitGroup {
    digits: usize,
    /// A group that starts with `0` is padded with zeros, and one that starts with `9` with spaces.
    is_zero_padded: bool,
}

/// A compiled format.
pub struct NumberPicture {
    leading_sign: Option<SignStyle>,
    has_dollar: bool,
    /// The digits before the point, from left to right.
    groups: Vec<DigitGroup>,
    /// The number of digits after the point, if there is a point.
    places: Option<usize>,
    trailing_sign: Option<SignStyle>,
}

impl NumberPicture {
    pub fn compile(source: &str) -> Result<NumberPicture> {
        let normalized = source.to_uppercase().replace('G', ",").replace('D', ".");
        NumberPicture::read_picture(&normalized).ok_or_else(|| {
            let parts = "a sign (S or MI), $, 1 to 38 digits (0 or 9) with commas and a point, \
                         and a sign (S, MI or PR)";
            Class::InvalidFormat.error(format!(
                "'{source}' is no format for numbers. One has, in this order: {parts}."
            ))
        })
    }

    fn read_picture(mut rest: &str) -> Option<NumberPicture> {
        let leading_sign = eat_sign_style(&mut rest);
        let has_dollar = eat(&mut rest, "$");
        let groups = digit_groups(take_while(&mut rest, |next| "09,".contains(next)))?;
        let places = if eat(&mut rest, ".") {
            Some(take_while(&mut rest, |next| "09".contains(next)).len())
        } else {
            None
        };
        let trailing_sign = eat_sign_style(&mut rest);
        let picture = NumberPicture {
            leading_sign,
            has_dollar,
            groups,
            places,
            trailing_sign,
        };

        let starts_with_brackets = leading_sign == Some(SignStyle::Brackets);
        let repeats_sign = leading_sign.is_some() && leading_sign == trailing_sign;
        let precision = picture.whole_digits() + picture.scale();
        let is_valid = rest.is_empty()
            && (1..=MAX_PRECISION.into()).contains(&precision)
            && !starts_with_brackets
            && !repeats_sign;
        is_valid.then_some(picture)
    }

    fn whole_digits(&self) -> usize {
        self.groups.iter().map(|group| group.digits).sum()
    }

    fn scale(&self) -> usize {
        self.places.unwrap_or(0)
    }

    /// The type that holds every number that fits the picture.
    pub fn decimal_type(&self) -> DecimalType {
        DecimalType {
            precision: (self.whole_digits() + self.scale()) as u8,
            scale: self.scale() as u8,
        }
    }

    /// Writes a decimal, as `to_char` does. Nothing is rounded: a number with too many digits on
    /// either side of the point is shown as `#`s.
    pub fn format(&self, unscaled: i128, scale: u8) -> String {
        let (whole, fraction) = self.padded_digits(unscaled.abs(), scale);
        let (prefix, suffix) = self.sign_texts(unscaled);
        let grouped = self.with_commas(&whole);

        let mut text = if self.has_dollar {
            format!("{prefix}${grouped}")
        } else {
            // Without a dollar to hold it, the sign moves right, up to the first digit.
            let digits = grouped.trim_start();
            let padding = &grouped[..grouped.len() - digits.len()];
            format!("{padding}{prefix}{digits}")
        };
        // A number below 1 gets a zero before its point, if there is room.
        if self.places.is_some() && text.ends_with(' ') {
            text.replace_range(text.len() - 1.., "0");
        }
        match self.places {
            None => text + suffix,
            // A point with no places after it turns into a trailing space.
            Some(0) => text + suffix + " ",
            Some(_) => text + "." + &fraction + suffix,
        }
    }

    /// The digits before and after the point, each as wide as the picture has room for.
    fn padded_digits(&self, magnitude: i128, scale: u8) -> (String, String) {
        let plain = decimal::format(magnitude, scale);
        let (whole, fraction) = plain.split_once('.').unwrap_or((&plain, ""));
        let whole = whole.trim_start_matches('0');
        let fraction = fraction.trim_end_matches('0');
        let width = self.whole_digits();
        let places = self.scale();
        if whole.len() > width || fraction.len() > places {
            return ("#".repeat(width), "#".repeat(places));
        }
        (format!("{whole:>width$}"), format!("{fraction:0<places$}"))
    }

    /// What shows the sign before the number, and what shows it after the number.
    fn sign_texts(&self, unscaled: i128) -> (String, &'static str) {
        let is_negative = unscaled < 0;
        let text_of = |style: Option<SignStyle>| match (style, is_negative) {
            (None, _) => "",
            (Some(SignStyle::Brackets), true) => ">",
            (Some(SignStyle::Brackets), false) => "  ",
            (Some(SignStyle::PlusOrMinus | SignStyle::Minus), true) => "-",
            (Some(SignStyle::PlusOrMinus), false) => "+",
            (Some(SignStyle::Minus), false) => " ",
        };
        let mut prefix = text_of(self.leading_sign).to_owned();
        if is_negative && self.trailing_sign == Some(SignStyle::Brackets) {
            prefix.insert(0, '<');
        }
        (prefix, text_of(self.trailing_sign))
    }

    /// Cuts the padded whole digits into their groups. A comma is shown only after a digit.
    fn with_commas(&self, mut whole: &str) -> String {
        let mut text = String::new();
        for group in &self.groups {
            if text.ends_with(char::is_numeric) {
                text.push(',');
            } else if !text.is_empty() {
                text.push(' ');
            }
            let (digits, rest) = whole.split_at(group.digits);
            let padding = if group.is_zero_padded { "0" } else { " " };
            text += &digits.replace(' ', padding);
            whole = rest;
        }
        text
    }

    /// Reads a number, as `to_number` does. Returns its unscaled value in [`Self::decimal_type`],
    /// or `None` if the text does not fit the picture.
    pub fn parse(&self, mut rest: &str) -> Option<i128> {
        let is_bracketed = self.trailing_sign == Some(SignStyle::Brackets) && eat(&mut rest, "<");
        let has_leading_minus = eat_sign(&mut rest, self.leading_sign);
        if self.has_dollar && !eat(&mut rest, "$") {
            return None;
        }
        let whole = take_digits(&mut rest);
        let fraction = if self.places.is_some() && eat(&mut rest, ".") {
            take_digits(&mut rest)
        } else {
            String::new()
        };
        let has_trailing_minus = eat_sign(&mut rest, self.trailing_sign);
        if is_bracketed && !eat(&mut rest, ">") {
            return None;
        }
        if !rest.is_empty() || !self.fits_groups(&whole) || fraction.len() > self.scale() {
            return None;
        }

        let plain = format!("{}.{fraction}", whole.replace(',', ""));
        let magnitude = self.decimal_type().parse(&plain).flatten()?;
        // Two minus signs cancel out.
        let is_negative = is_bracketed ^ has_leading_minus ^ has_trailing_minus;
        Some(if is_negative { -magnitude } else { magnitude })
    }

    /// Whether the digits before the point have their commas where the picture does. Groups are
    /// matched from the right, so those on the left may be absent.
    fn fits_groups(&self, whole: &str) -> bool {
        let mut given_groups = whole.rsplit(',');
        for group in self.groups.iter().rev() {
            let given = given_groups.next().map_or(0, str::len);
            if given > group.digits || (group.is_zero_padded && given < group.digits) {
                return false;
            }
        }
        whole.is_empty() || given_groups.next().is_none()
    }
}

/// Reads the part of a picture before its point, such as `9,990`. No group may be empty.
fn digit_groups(whole: &str) -> Option<Vec<DigitGroup>> {
    let mut groups = Vec::new();
    if whole.is_empty() {
        return Some(groups);
    }
    for digits in whole.split(',') {
        if digits.is_empty() {
            return None;
        }
        groups.push(DigitGroup {
            digits: digits.len(),
            is_zero_padded: digits.starts_with('0'),
        });
    }
    Some(groups)
}

/// Consumes the letters for a sign from a picture.
fn eat_sign_style(rest: &mut &str) -> Option<SignStyle> {
    if eat(rest, "S") {
        Some(SignStyle::PlusOrMinus)
    } else if eat(rest, "MI") {
        Some(SignStyle::Minus)
    } else if eat(rest, "PR") {
        Some(SignStyle::Brackets)
    } else {
        None
    }
}

/// Consumes a sign from a number, if `allowed` has room for it. Returns whether it was a minus.
fn eat_sign(rest: &mut &str, allowed: Option<SignStyle>) -> bool {
    match allowed {
        Some(SignStyle::PlusOrMinus) => !eat(rest, "+") && eat(rest, "-"),
        Some(SignStyle::Minus) => eat(rest, "-"),
        Some(SignStyle::Brackets) | None => false,
    }
}

/// Consumes digits and commas, and drops any whitespace among them.
fn take_digits(rest: &mut &str) -> String {
    let belongs = |next: char| next.is_ascii_digit() || next == ',' || next.is_whitespace();
    take_while(rest, belongs).replace(char::is_whitespace, "")
}

/// Consumes `word` if it comes next.
fn eat(rest: &mut &str, word: &str) -> bool {
    let Some(after) = rest.strip_prefix(word) else {
        return false;
    };
    *rest = after;
    true
}

fn take_while<'a>(rest: &mut &'a str, is_wanted: fn(char) -> bool) -> &'a str {
    let end = rest.find(|next| !is_wanted(next)).unwrap_or(rest.len());
    let (taken, after) = rest.split_at(end);
    *rest = after;
    taken
}
