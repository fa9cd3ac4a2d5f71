//! The formats of `to_char` and `to_number`, such as `S$9,999.00`, which show where each character
//! of a number goes.

use super::decimal::{self, DecimalType, MAX_PRECISION};
use crate::base::error::{Class, Result};

#[derive(Clone, Copy, PartialEq)]
enum Sign {
    /// `S`.
    PlusOrMinus,
    /// `MI`.
    Minus,
    /// `PR`, for `<5>`.
    Brackets,
}

/// The digits between two commas.
#[derive(Clone, Copy)]
struct Group {
    digits: usize,
    /// A group that starts with `0` is always full. One that starts with `9` is padded with spaces.
    is_full: bool,
}

pub struct NumberPicture {
    leading_sign: Option<Sign>,
    has_dollar: bool,
    groups: Vec<Group>,
    /// The digits after the point, if there is one.
    places: Option<usize>,
    trailing_sign: Option<Sign>,
}

impl NumberPicture {
    pub fn compile(source: &str) -> Result<NumberPicture> {
        NumberPicture::read(&source.to_uppercase().replace('G', ",").replace('D', ".")).ok_or_else(
            || {
                let parts = "a sign (S or MI), $, 1 to 38 digits (0 or 9) with commas and a \
                             point, and a sign (S, MI or PR)";
                Class::InvalidFormat.error(format!(
                    "'{source}' is no format for numbers. One has, in this order: {parts}."
                ))
            },
        )
    }

    fn read(mut rest: &str) -> Option<NumberPicture> {
        let signs = [
            ("S", Sign::PlusOrMinus),
            ("MI", Sign::Minus),
            ("PR", Sign::Brackets),
        ];
        let leading_sign = signs[..2]
            .iter()
            .find(|(word, _)| eat(&mut rest, word))
            .map(|(_, sign)| *sign);
        let has_dollar = eat(&mut rest, "$");
        let whole = take_while(&mut rest, |next| "09,".contains(next));
        let group = |digits: &str| {
            (!digits.is_empty()).then(|| Group {
                digits: digits.len(),
                is_full: digits.starts_with('0'),
            })
        };
        let groups = if whole.is_empty() {
            Vec::new()
        } else {
            whole.split(',').map(group).collect::<Option<_>>()?
        };
        let places =
            eat(&mut rest, ".").then(|| take_while(&mut rest, |next| "09".contains(next)).len());
        let trailing_sign = signs
            .iter()
            .find(|(word, _)| eat(&mut rest, word))
            .map(|(_, sign)| *sign);
        let picture = NumberPicture {
            leading_sign,
            has_dollar,
            groups,
            places,
            trailing_sign,
        };
        let repeats_sign = leading_sign.is_some() && leading_sign == trailing_sign;
        let has_digits =
            (1..=MAX_PRECISION.into()).contains(&(picture.whole_digits() + picture.scale()));
        (rest.is_empty() && has_digits && !repeats_sign).then_some(picture)
    }

    fn whole_digits(&self) -> usize {
        self.groups.iter().map(|group| group.digits).sum()
    }

    fn scale(&self) -> usize {
        self.places.unwrap_or(0)
    }

    /// The type that holds every number that fits.
    pub fn decimal_type(&self) -> DecimalType {
        DecimalType {
            precision: (self.whole_digits() + self.scale()) as u8,
            scale: self.scale() as u8,
        }
    }

    /// Nothing is rounded: a number with too many digits on either side of the point is shown as
    /// `#`s.
    pub fn format(&self, unscaled: i128, scale: u8) -> String {
        let size = decimal::format(unscaled.abs(), scale);
        let (whole, fraction) = size.split_once('.').unwrap_or((&size, ""));
        let (whole, fraction) = (
            whole.trim_start_matches('0'),
            fraction.trim_end_matches('0'),
        );
        let (whole, fraction) =
            match whole.len() <= self.whole_digits() && fraction.len() <= self.scale() {
                true => (
                    format!("{whole:>0$}", self.whole_digits()),
                    format!("{fraction:0<0$}", self.scale()),
                ),
                false => ("#".repeat(self.whole_digits()), "#".repeat(self.scale())),
            };
        let (opening, closing) = self.signs(unscaled < 0);
        let grouped = self.grouped(&whole);
        // The sign moves right, up to the first digit, unless a dollar holds it.
        let (padding, digits) = grouped.split_at(grouped.len() - grouped.trim_start().len());
        let mut text = if self.has_dollar {
            [&opening, "$", &grouped]
        } else {
            [padding, &opening, digits]
        }
        .concat();
        if self.places.is_some() && text.ends_with(' ') {
            text.replace_range(text.len() - 1.., "0");
        }
        match self.places {
            None => text + closing,
            Some(0) => text + closing + " ",
            Some(_) => text + "." + &fraction + closing,
        }
    }

    /// What stands before the number, and what after it.
    fn signs(&self, negative: bool) -> (String, &'static str) {
        let shown = |sign: Option<Sign>| match (sign, negative) {
            (None, _) => "",
            (Some(Sign::Brackets), true) => ">",
            (Some(Sign::Brackets), false) => "  ",
            (Some(_), true) => "-",
            (Some(Sign::PlusOrMinus), false) => "+",
            (Some(Sign::Minus), false) => " ",
        };
        let bracket = if negative && self.trailing_sign == Some(Sign::Brackets) {
            "<"
        } else {
            ""
        };
        (
            [bracket, shown(self.leading_sign)].concat(),
            shown(self.trailing_sign),
        )
    }

    /// A comma is shown only after a digit.
    fn grouped(&self, mut whole: &str) -> String {
        let mut text = String::new();
        for group in &self.groups {
            if !text.is_empty() {
                text.push(if text.ends_with(char::is_numeric) {
                    ','
                } else {
                    ' '
                });
            }
            let (digits, rest) = whole.split_at(group.digits);
            text += &digits.replace(' ', if group.is_full { "0" } else { " " });
            whole = rest;
        }
        text
    }

    /// The digits of the number in [`Self::decimal_type`], or `None` if the text does not fit the
    /// picture.
    pub fn parse(&self, mut rest: &str) -> Option<i128> {
        let is_bracketed = self.trailing_sign == Some(Sign::Brackets) && eat(&mut rest, "<");
        let mut negative = eat_sign(&mut rest, self.leading_sign);
        if self.has_dollar && !eat(&mut rest, "$") {
            return None;
        }
        let whole = take_digits(&mut rest);
        let fraction = if self.places.is_some() && eat(&mut rest, ".") {
            take_digits(&mut rest)
        } else {
            String::new()
        };
        negative ^= eat_sign(&mut rest, self.trailing_sign);
        let is_closed = !is_bracketed || eat(&mut rest, ">");
        if !(is_closed
            && rest.is_empty()
            && self.fits_groups(&whole)
            && fraction.len() <= self.scale())
        {
            return None;
        }
        let size = self
            .decimal_type()
            .parse(&format!("{}.{fraction}", whole.replace(',', "")))??;
        Some(if negative ^ is_bracketed { -size } else { size })
    }

    /// Groups are matched from the right, so that those on the left may be absent.
    fn fits_groups(&self, whole: &str) -> bool {
        let mut given = whole
            .rsplit(',')
            .map(str::len)
            .filter(|_| !whole.is_empty());
        let fits = |group: &Group| match given.next().unwrap_or(0) {
            digits if group.is_full => digits == group.digits,
            digits => digits <= group.digits,
        };
        self.groups.iter().rev().all(fits) && given.next().is_none()
    }
}

fn eat(rest: &mut &str, word: &str) -> bool {
    rest.strip_prefix(word).map(|after| *rest = after).is_some()
}

fn take_while<'a>(rest: &mut &'a str, is_wanted: fn(char) -> bool) -> &'a str {
    let (taken, after) = rest.split_at(rest.find(|next| !is_wanted(next)).unwrap_or(rest.len()));
    *rest = after;
    taken
}

/// Digits and commas, without the spaces among them.
fn take_digits(rest: &mut &str) -> String {
    take_while(rest, |next| {
        next.is_ascii_digit() || next == ',' || next.is_whitespace()
    })
    .replace(char::is_whitespace, "")
}

/// Takes the sign that the picture allows here, if it is there, and says whether it is a minus.
fn eat_sign(rest: &mut &str, allowed: Option<Sign>) -> bool {
    match allowed {
        Some(Sign::PlusOrMinus) => !eat(rest, "+") && eat(rest, "-"),
        Some(Sign::Minus) => eat(rest, "-"),
        Some(Sign::Brackets) | None => false,
    }
}
