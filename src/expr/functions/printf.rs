//! The format strings of Java's `Formatter`, behind `format_string` and `printf`.
//!
//! A format is plain text with placeholders, such as `%2$-10.3f`:
//!
//! ```text
//! %   2$      -       10      .3          f
//!     index   flags   width   precision   conversion
//! ```
//!
//! Weir has the conversions `s`, `d`, `f`, `x`, `o` and `b`, and refuses the others as unsupported.

use super::characters::{length, take};
use super::digits::{Rounding, ScaledDigits, with_commas};
use super::invocation::Invocation;
use super::results::text;
use crate::base::error::{Class, Error, Result};
use crate::base::limits;
use crate::base::settings::Engine;
use crate::data::{Cell, DataType, Dialect, Value};
use crate::expr::operand::Operand;

/// How many places `%f` shows unless it has a precision.
const DEFAULT_PLACES: i64 = 6;

/// The kernel. The first argument is the format, and the others are the values.
pub fn printf(call: &Invocation<'_>) -> Result<Value> {
    let Cell::Text(format) = call.arg(0) else {
        return Ok(Value::Null);
    };
    let unsupported = || Error::unsupported(format!("the format '{format}' with these values"));

    let mut output = String::new();
    let mut rest = format;
    // The placeholders without an index take the values in turn.
    let mut values_taken = 0;
    while let Some((plain, after)) = rest.split_once('%') {
        let (placeholder, after) = FormatPlaceholder::parse(after).ok_or_else(unsupported)?;
        limits::STRING_BYTES.check(placeholder.padding_max())?;
        output.push_str(plain);
        match placeholder.conversion {
            '%' => output.push('%'),
            'n' => output.push('\n'),
            _ => {
                if placeholder.index.is_none() {
                    values_taken += 1;
                }
                let index = placeholder.index.unwrap_or(values_taken);
                let value = value_at(call, index);
                // Flink returns NULL wherever Java's formatter fails.
                if !call.dialect.is_spark()
                    && value.is_none_or(|value| placeholder.refuses_in_flink(value))
                {
                    return Ok(Value::Null);
                }
                let Some(value) = value else {
                    let message = format!("'{format}' is given no value {index}.");
                    return Err(Class::InvalidParameterValue.error(message));
                };
                output += &placeholder.fill(value).ok_or_else(unsupported)?;
            }
        }
        limits::STRING_BYTES.check(output.len() as u64)?;
        rest = after;
    }
    output.push_str(rest);
    text(&output)
}

/// The value with this index, which counts from 1, if the call has one.
fn value_at<'a>(call: &Invocation<'a>, index: i64) -> Option<Operand<'a>> {
    let is_given = (1..call.arg_count() as i64).contains(&index);
    is_given.then(|| call.operand(index as usize))
}

/// One `%[index$][flags][width][.precision]conversion`.
struct FormatPlaceholder<'a> {
    index: Option<i64>,
    flags: &'a str,
    /// The least number of characters to write.
    width: i64,
    /// The places of a number, or the most characters of anything else.
    precision: Option<i64>,
    conversion: char,
}

impl<'a> FormatPlaceholder<'a> {
    /// Reads what follows a `%`. Returns the placeholder, and the rest of the format.
    fn parse(text: &'a str) -> Option<(FormatPlaceholder<'a>, &'a str)> {
        let number = |digits: &str| digits.parse::<u32>().ok().map(i64::from);
        let conversion_at = text.find(|next: char| next.is_ascii_alphabetic() || next == '%')?;
        let (mut options, rest) = text.split_at(conversion_at);

        let mut index = None;
        if let Some((digits, after)) = options.split_once('$') {
            index = Some(number(digits)?);
            options = after;
        }
        let mut precision = None;
        if let Some((before, digits)) = options.split_once('.') {
            precision = Some(number(digits)?);
            options = before;
        }
        let width = options.trim_start_matches(['-', '+', '0', ',', ' ']);
        let placeholder = FormatPlaceholder {
            index,
            flags: &options[..options.len() - width.len()],
            width: if width.is_empty() { 0 } else { number(width)? },
            precision,
            conversion: rest.chars().next()?,
        };
        Some((placeholder, &rest[1..]))
    }

    /// The most characters that the placeholder can add to its value.
    fn padding_max(&self) -> u64 {
        (self.width + self.precision.unwrap_or(0)) as u64
    }

    /// Whether Java refuses this conversion of a value of Flink's, whose decimals are not Java's
    /// own.
    fn refuses_in_flink(&self, value: Operand<'_>) -> bool {
        match self.conversion.to_ascii_lowercase() {
            _ if value.cell.is_null() => false,
            'd' | 'x' | 'o' => !matches!(value.cell, Cell::Int(_)),
            'f' | 'e' | 'g' => !value.data_type.is_floating(),
            _ => false,
        }
    }

    /// The text for `value`. `None` for a conversion that Weir lacks, or that does not suit it.
    fn fill(&self, value: Operand<'_>) -> Option<String> {
        let data_type = value.data_type;
        let unsigned =
            |whole: i64| Some(whole as u64 & (u64::MAX >> (64 - data_type.integer_bits()?)));
        let filled = match (self.conversion.to_ascii_lowercase(), value.cell) {
            ('b', Cell::Null | Cell::Bool(false)) => self.write_text("false"),
            ('b', _) => self.write_text("true"),
            ('s' | 'd' | 'f' | 'x' | 'o', Cell::Null) => self.write_text("null"),
            // Spark hands Java the number that it keeps for a date, a time or an interval.
            ('s', Cell::Int(whole)) => self.write_text(&whole.to_string()),
            // Java prints the address of an array of bytes.
            ('s', _) if data_type == DataType::Binary => return None,
            ('s', other) => {
                self.write_text(&Dialect::in_utc(Engine::Spark).print(other, data_type)?)
            }
            ('x', Cell::Int(whole)) => self.pad_number("", &format!("{:x}", unsigned(whole)?)),
            ('o', Cell::Int(whole)) => self.pad_number("", &format!("{:o}", unsigned(whole)?)),
            ('d', Cell::Int(whole)) => {
                let sign = if whole < 0 { "-" } else { self.positive_sign() };
                self.write_decimal(sign, &whole.unsigned_abs().to_string())
            }
            ('f', Cell::Float(real)) if real.is_finite() => {
                let sign = if real.is_sign_negative() {
                    "-"
                } else {
                    self.positive_sign()
                };
                let places = self.precision.unwrap_or(DEFAULT_PLACES);
                let digits = ScaledDigits::printed(real, DataType::Double);
                self.write_decimal(sign, &digits.unsigned_text(places, Rounding::HalfUp))
            }
            _ => return None,
        };
        Some(if self.conversion.is_uppercase() {
            filled.to_uppercase()
        } else {
            filled
        })
    }

    fn positive_sign(&self) -> &'static str {
        let asked_for = ["+", " "]
            .into_iter()
            .find(|flag| self.flags.contains(flag));
        asked_for.unwrap_or("")
    }

    fn write_text(&self, text: &str) -> String {
        self.pad_with_spaces(take(text, self.precision.unwrap_or(i64::MAX)))
    }

    fn write_decimal(&self, sign: &str, digits: &str) -> String {
        if self.flags.contains(',') {
            self.pad_number(sign, &with_commas(digits, 3))
        } else {
            self.pad_number(sign, digits)
        }
    }

    /// The flag `0` pads with zeros, between the sign and the digits.
    fn pad_number(&self, sign: &str, digits: &str) -> String {
        let number = [sign, digits].concat();
        if self.flags.contains('0') && !self.flags.contains('-') {
            return [sign, &"0".repeat(self.lacking(&number)), digits].concat();
        }
        self.pad_with_spaces(&number)
    }

    /// The flag `-` puts the spaces after the text, and not before it.
    fn pad_with_spaces(&self, text: &str) -> String {
        let spaces = " ".repeat(self.lacking(text));
        if self.flags.contains('-') {
            [text, &spaces].concat()
        } else {
            [&spaces, text].concat()
        }
    }

    /// By how many characters `text` falls short of the width.
    fn lacking(&self, text: &str) -> usize {
        (self.width - length(text)).max(0) as usize
    }
}
