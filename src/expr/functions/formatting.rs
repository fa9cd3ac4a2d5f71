//! Numbers as text: in other bases, with separators, and by Java's format strings.

use super::Body::{self, Lenient, Strict};
use super::call::Arguments;
use super::decimal_pattern::{DecimalPattern, with_commas};
use super::rounding::{Rounding, printed_digits};
use super::strings::{length, split_after};
use super::{Function, Typed, fixed, grown_text, text};
use crate::base::error::{Class, Error, Result};
use crate::base::limits;
use crate::base::settings::Engine;
use crate::data::{Cell, DataType, Dialect, Value, binary};
use crate::expr::{Expr, typing};

const BINARY: Body = Strict(takes!(BigInt => String), |call| {
    text(&format!("{:b}", call.int(0)))
});
const CONVERT: Body = Strict(takes!(String, Int => String), convert_base);
const NUMBER: Body = Strict(number_and_places, format_number);
const FORMAT: Body = Lenient(format_and_values, format_string);

pub static FUNCTIONS: &[Function] = &[
    Function::new("bin", 1..=1, "The integer in binary.", BINARY),
    Function::spark(
        "conv",
        3..=3,
        "Converts digits from one base to another.",
        CONVERT,
    )
    .making_nulls(),
    Function::spark(
        "format_number",
        2..=2,
        "With commas and n places, or by a pattern such as `#,##0.0`.",
        NUMBER,
    )
    .making_nulls(),
    Function::spark(
        "format_string",
        1..=usize::MAX,
        "Fills in `%s`, `%d`, `%f`, `%x`, `%o` and `%b`.",
        FORMAT,
    ),
    Function::new(
        "hex",
        1..=1,
        "An integer, or a string's bytes, in hexadecimal.",
        Strict(integer_or_string, hex),
    ),
    Function::spark(
        "printf",
        1..=usize::MAX,
        "The same as `format_string`.",
        FORMAT,
    ),
    Function::flink(
        "printf",
        1..=usize::MAX,
        "Fills in `%s`, `%d`, `%f`, `%x`, `%o` and `%b`.",
        FORMAT,
    )
    .making_nulls(),
];

fn integer_or_string(_: Dialect, args: Vec<Expr>) -> Typed {
    let parameter = match args[0].data_type {
        DataType::Binary => DataType::Binary,
        number if number.is_numeric() => DataType::BigInt,
        _ => DataType::String,
    };
    fixed(args, &[parameter], DataType::String)
}

fn number_and_places(dialect: Dialect, args: Vec<Expr>) -> Typed {
    let number = typing::numeric(dialect, "", args[0].clone())
        .ok()?
        .data_type;
    let places = if args[1].data_type == DataType::String {
        DataType::String
    } else {
        DataType::Int
    };
    fixed(args, &[number, places], DataType::String)
}

fn format_and_values(_: Dialect, mut args: Vec<Expr>) -> Typed {
    args[0] = args[0].clone().cast(DataType::String);
    Some((args, DataType::String))
}

fn digit(value: u64) -> char {
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[value as usize].into()
}

fn hex(call: &Arguments<'_>) -> Result<Value> {
    match call.arg(0) {
        Cell::Text(_) => grown_text(&binary::to_hex(&call.bytes(0))),
        number => text(&format!("{:X}", number.int())),
    }
}

/// Works on 64 unsigned bits, and reads up to the first stray character. A negative base asks for a
/// signed result.
fn convert_base(call: &Arguments<'_>) -> Result<Value> {
    let (written, from, to) = (call.text(0).trim_matches(' '), call.int(1), call.int(2));
    if written.is_empty() || !(2..=36).contains(&from) || !(2..=36).contains(&to.abs()) {
        return Ok(Value::Null);
    }
    let (negative, digits) = written
        .strip_prefix('-')
        .map_or((false, written), |digits| (true, digits));
    let size = (digits
        .chars()
        .map_while(|character| character.to_digit(from as u32)))
    .try_fold(0_u64, |size, digit| {
        size.checked_mul(from as u64)?.checked_add(digit.into())
    })
    .or((!call.dialect.fails_on_overflow()).then_some(u64::MAX))
    .ok_or_else(|| Class::ArithmeticOverflow.error(format!("{written} does not fit 64 bits.")))?;
    let top_bit = size.cast_signed() < 0;
    let (sign, size) = match (to < 0, negative, top_bit) {
        (true, _, true) => ("-", size.wrapping_neg()),
        (true, true, false) => ("-", size),
        (false, true, true) => ("", u64::MAX),
        (false, true, false) => ("", size.wrapping_neg()),
        _ => ("", size),
    };
    let base = to.unsigned_abs();
    let rests: Vec<u64> =
        std::iter::successors(Some(size), |rest| (*rest >= base).then(|| rest / base)).collect();
    text(
        &sign
            .chars()
            .chain(rests.iter().rev().map(|rest| digit(rest % base)))
            .collect::<String>(),
    )
}

/// The size of a number, given as digits and a scale, with exactly `places` after the point.
fn with_places((digits, scale): (i128, i64), places: i64, rounding: Rounding) -> String {
    let zeros = "0".repeat((places - scale).max(0) as usize);
    let digits = format!(
        "{}{zeros}",
        rounding.drop_digits(digits.abs(), scale - places)
    );
    let digits = "0".repeat((places + 1 - digits.len() as i64).max(0) as usize) + &digits;
    let (whole, fraction) = digits.split_at(digits.len() - places as usize);
    [whole, if places > 0 { "." } else { "" }, fraction].concat()
}

fn format_number(call: &Arguments<'_>) -> Result<Value> {
    // Java's `DecimalFormat` shows no more places than this.
    const MOST_PLACES: i64 = 340;
    let source = match call.arg(1) {
        Cell::Text(pattern) => pattern.to_owned(),
        Cell::Int(places @ 1..) => {
            format!("#,##0.{}", "0".repeat(places.min(MOST_PLACES) as usize))
        }
        Cell::Int(0) => "#,##0".into(),
        _ => return Ok(Value::Null),
    };
    let pattern = DecimalPattern::read(&source)?;
    let places = pattern.places() as i64;
    let (negative, size) = match call.arg(0) {
        Cell::Float(value) if value.is_nan() => return text("NaN"),
        Cell::Float(value) if value.is_infinite() => {
            return text(if value < 0.0 { "-∞" } else { "∞" });
        }
        Cell::Float(value) => match printed_digits(value, DataType::Double) {
            // Here a tie is judged by the binary value, unlike in `round`.
            (_, scale) if scale > places => {
                (value < 0.0, format!("{:.1$}", value.abs(), places as usize))
            }
            digits => (
                value.is_sign_negative(),
                with_places(digits, places, Rounding::HalfEven),
            ),
        },
        exact => {
            let scale = call
                .type_of(0)
                .as_decimal()
                .map_or(0, |decimal| decimal.scale);
            (
                exact.unscaled() < 0,
                with_places((exact.unscaled(), scale.into()), places, Rounding::HalfEven),
            )
        }
    };
    grown_text(&pattern.format(negative, &size))
}

/// One `%[index$][flags][width][.precision]conversion`.
struct Placeholder<'a> {
    index: Option<i64>,
    flags: &'a str,
    width: i64,
    precision: Option<i64>,
    conversion: char,
}

impl<'a> Placeholder<'a> {
    /// Reads what follows a `%`, and gives the rest.
    fn read(text: &'a str) -> Option<(Placeholder<'a>, &'a str)> {
        let (options, rest) =
            text.split_at(text.find(|next: char| next.is_ascii_alphabetic() || next == '%')?);
        let number = |digits: &str| digits.parse::<u32>().ok().map(i64::from);
        let (index, options) = match options.split_once('$') {
            Some((index, options)) => (Some(number(index)?), options),
            None => (None, options),
        };
        let (options, precision) = match options.split_once('.') {
            Some((options, precision)) => (options, Some(number(precision)?)),
            None => (options, None),
        };
        let width = options.trim_start_matches(['-', '+', '0', ',', ' ']);
        let flags = &options[..options.len() - width.len()];
        let width = if width.is_empty() { 0 } else { number(width)? };
        Some((
            Placeholder {
                index,
                flags,
                width,
                precision,
                conversion: rest.chars().next()?,
            },
            &rest[1..],
        ))
    }

    /// `None` for a conversion that Weir lacks, or that does not suit the value.
    fn fill(&self, value: Cell<'_>, data_type: DataType) -> Option<String> {
        let cut = |whole: &str| {
            self.padded(
                "",
                split_after(whole, self.precision.unwrap_or(i64::MAX)).0,
                false,
            )
        };
        let unsigned = |bits: u32| value.int() as u64 & (u64::MAX >> (64 - bits));
        let filled = match (self.conversion.to_ascii_lowercase(), value) {
            ('b', _) => cut(if matches!(value, Cell::Null | Cell::Bool(false)) {
                "false"
            } else {
                "true"
            }),
            ('s' | 'd' | 'f' | 'x' | 'o', Cell::Null) => cut("null"),
            // Spark hands Java the number that it keeps for a date, a time or an interval.
            ('s', Cell::Int(whole)) => cut(&whole.to_string()),
            // Java prints the address of an array of bytes.
            ('s', _) if data_type == DataType::Binary => return None,
            ('s', _) => cut(&Dialect::in_utc(Engine::Spark).print(value, data_type)?),
            ('d', Cell::Int(whole)) => self.number(whole < 0, whole.unsigned_abs().to_string()),
            ('x', Cell::Int(_)) => self.padded(
                "",
                &format!("{:x}", unsigned(data_type.integer_bits()?)),
                true,
            ),
            ('o', Cell::Int(_)) => self.padded(
                "",
                &format!("{:o}", unsigned(data_type.integer_bits()?)),
                true,
            ),
            ('f', Cell::Float(real)) if real.is_finite() => {
                let digits = printed_digits(real, DataType::Double);
                self.number(
                    real.is_sign_negative(),
                    with_places(digits, self.precision.unwrap_or(6), Rounding::HalfUp),
                )
            }
            _ => return None,
        };
        Some(if self.conversion.is_uppercase() {
            filled.to_uppercase()
        } else {
            filled
        })
    }

    fn number(&self, negative: bool, size: String) -> String {
        let sign = if negative {
            Some("-")
        } else {
            ["+", " "]
                .into_iter()
                .find(|flag| self.flags.contains(flag))
        };
        self.padded(
            sign.unwrap_or_default(),
            &if self.flags.contains(',') {
                with_commas(&size, 3)
            } else {
                size
            },
            true,
        )
    }

    fn padded(&self, sign: &str, body: &str, is_number: bool) -> String {
        let filler =
            |with: &str| with.repeat((self.width - length(sign) - length(body)).max(0) as usize);
        match self.flags {
            flags if flags.contains('-') => [sign, body, &filler(" ")].concat(),
            flags if flags.contains('0') && is_number => [sign, &filler("0"), body].concat(),
            _ => [&filler(" "), sign, body].concat(),
        }
    }
}

/// Whether Java refuses this conversion of a value of Flink's, whose decimals are not Java's own.
fn is_foreign(call: &Arguments<'_>, position: usize, conversion: char) -> bool {
    match conversion.to_ascii_lowercase() {
        _ if call.arg(position).is_null() => false,
        'd' | 'x' | 'o' => !matches!(call.arg(position), Cell::Int(_)),
        'f' | 'e' | 'g' => !call.type_of(position).is_floating(),
        _ => false,
    }
}

fn format_string(call: &Arguments<'_>) -> Result<Value> {
    let Cell::Text(format) = call.arg(0) else {
        return Ok(Value::Null);
    };
    let unsupported = || Error::unsupported(format!("the format '{format}' with these values"));
    let (mut filled, mut rest, mut taken) = (String::new(), format, 0);
    while let Some((plain, after)) = rest.split_once('%') {
        let (placeholder, after) = Placeholder::read(after).ok_or_else(unsupported)?;
        limits::STRING_BYTES
            .check((placeholder.width + placeholder.precision.unwrap_or(0)) as u64)?;
        filled.push_str(plain);
        match placeholder.conversion {
            '%' => filled.push('%'),
            'n' => filled.push('\n'),
            _ => {
                taken += i64::from(placeholder.index.is_none());
                let index = placeholder.index.unwrap_or(taken);
                let is_given = (1..call.args.columns().len() as i64).contains(&index);
                // Flink gives NULL wherever Java's formatter fails.
                if !call.dialect.is_spark()
                    && (!is_given || is_foreign(call, index as usize, placeholder.conversion))
                {
                    return Ok(Value::Null);
                }
                if !is_given {
                    return Err(Class::InvalidParameterValue
                        .error(format!("'{format}' is given no value {index}.")));
                }
                let position = index as usize;
                filled += &placeholder
                    .fill(call.arg(position), call.type_of(position))
                    .ok_or_else(unsupported)?;
            }
        }
        limits::STRING_BYTES.check(filled.len() as u64)?;
        rest = after;
    }
    text(&(filled + rest))
}
