//! Numbers as text: in other bases, with separators, and by Java's format strings.
//!
//! The two pattern languages have files of their own. `decimal_pattern.rs` has that of
//! `format_number`, and `printf.rs` that of `format_string`.

use super::decimal_pattern::DecimalPattern;
use super::definition::{FlinkCoercion, Function, in_both, in_flink, in_spark};
use super::digits::{Rounding, ScaledDigits};
use super::invocation::Invocation;
use super::printf::printf;
use super::results::{checked_text, text};
use super::signature::{TypedCall, fixed, takes, uncast};
use crate::base::error::{Class, Result};
use crate::data::{Cell, DataType, Dialect, Value, binary};
use crate::expr::operand::scale_of;
use crate::expr::{Expr, typing};

pub static FUNCTIONS: &[Function] = &[
    in_both("bin", 1..=1)
        .help("The integer in binary.")
        .strict(takes!(BigInt => String), bin),
    in_spark("conv", 3..=3)
        .help("Converts digits from one base to another.")
        .strict(takes!(String, Int => String), convert_base)
        .nullable(),
    in_spark("format_number", 2..=2)
        .help("With commas and n places, or by a pattern such as `#,##0.0`.")
        .strict(number_and_places_or_pattern, format_number)
        .nullable(),
    in_spark("format_string", 1..=usize::MAX)
        .help("Fills in `%s`, `%d`, `%f`, `%x`, `%o` and `%b`.")
        .lenient(format_and_any_values, printf),
    in_both("hex", 1..=1)
        .help("An integer, or a string's bytes, in hexadecimal.")
        .strict(integer_or_bytes, hex),
    in_spark("printf", 1..=usize::MAX)
        .help("The same as `format_string`.")
        .lenient(format_and_any_values, printf),
    in_flink("printf", 1..=usize::MAX)
        .help("Fills in `%s`, `%d`, `%f`, `%x`, `%o` and `%b`.")
        .lenient(format_and_any_values, printf)
        .nullable()
        .flink_coercion(FlinkCoercion::TypesBareNull),
];

/// The digits of every base up to 36.
const DIGITS: &[u8] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// Java's `DecimalFormat` shows no more places than this.
const PLACES_MAX: i64 = 340;

fn integer_or_bytes(_: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    let parameter = match args[0].data_type {
        DataType::Binary => DataType::Binary,
        number if number.is_numeric() => DataType::BigInt,
        _ => DataType::String,
    };
    fixed(args, &[parameter], DataType::String)
}

fn number_and_places_or_pattern(dialect: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    let number = typing::numeric(dialect, "", args[0].clone()).ok()?;
    let second = match args[1].data_type {
        DataType::String => DataType::String,
        _ => DataType::Int,
    };
    fixed(args, &[number.data_type, second], DataType::String)
}

fn format_and_any_values(_: Dialect, mut args: Vec<Expr>) -> Option<TypedCall> {
    args[0] = args[0].clone().cast(DataType::String);
    uncast(args, DataType::String)
}

fn bin(call: &Invocation<'_>) -> Result<Value> {
    text(&format!("{:b}", call.int(0)))
}

fn hex(call: &Invocation<'_>) -> Result<Value> {
    match call.arg(0) {
        Cell::Text(_) => checked_text(&binary::to_hex(&call.bytes(0))),
        number => text(&format!("{:X}", number.int())),
    }
}

/// `conv(digits, from, to)`, as Spark's `NumberConverter` does it. It works on 64 unsigned bits, so
/// -1 in base 16 is sixteen Fs. A negative base `to` asks for a signed result.
fn convert_base(call: &Invocation<'_>) -> Result<Value> {
    let written = call.text(0).trim_matches(' ');
    let from = call.int(1);
    let to = call.int(2);
    let is_base = |base: i64| (2..=DIGITS.len() as i64).contains(&base);
    if written.is_empty() || !is_base(from) || !is_base(to.abs()) {
        return Ok(Value::Null);
    }

    let is_negative = written.starts_with('-');
    let digits = written.strip_prefix('-').unwrap_or(written);
    let magnitude = match read_in_base(digits, from as u32) {
        Some(magnitude) => magnitude,
        None if call.dialect.fails_on_overflow() => {
            let message = format!("{written} does not fit 64 bits.");
            return Err(Class::ArithmeticOverflow.error(message));
        }
        None => u64::MAX,
    };

    let base = to.unsigned_abs();
    let has_sign_bit = magnitude.cast_signed() < 0;
    let wants_sign = to < 0;
    let converted = if wants_sign && has_sign_bit {
        format!("-{}", write_in_base(magnitude.wrapping_neg(), base))
    } else if !is_negative {
        write_in_base(magnitude, base)
    } else if wants_sign {
        format!("-{}", write_in_base(magnitude, base))
    } else if has_sign_bit {
        // The number is below the least long.
        write_in_base(u64::MAX, base)
    } else {
        write_in_base(magnitude.wrapping_neg(), base)
    };
    text(&converted)
}

/// Reads up to the first character that is no digit in `base`. `None` if the number overflows.
fn read_in_base(digits: &str, base: u32) -> Option<u64> {
    let mut number: u64 = 0;
    for digit in digits.chars().map_while(|digit| digit.to_digit(base)) {
        number = number.checked_mul(base.into())?.checked_add(digit.into())?;
    }
    Some(number)
}

fn write_in_base(mut number: u64, base: u64) -> String {
    let mut reversed = Vec::new();
    loop {
        reversed.push(char::from(DIGITS[(number % base) as usize]));
        number /= base;
        if number == 0 {
            return reversed.iter().rev().collect();
        }
    }
}

fn format_number(call: &Invocation<'_>) -> Result<Value> {
    let source = match call.arg(1) {
        Cell::Text(pattern) => pattern.to_owned(),
        Cell::Int(0) => "#,##0".to_owned(),
        Cell::Int(places @ 1..) => format!("#,##0.{}", "0".repeat(places.min(PLACES_MAX) as usize)),
        _ => return Ok(Value::Null),
    };
    let pattern = DecimalPattern::parse(&source)?;
    let places = pattern.places();

    let is_negative;
    let unsigned;
    match call.arg(0) {
        Cell::Float(value) if value.is_nan() => return text("NaN"),
        Cell::Float(f64::INFINITY) => return text("∞"),
        Cell::Float(f64::NEG_INFINITY) => return text("-∞"),
        Cell::Float(value) => {
            is_negative = value.is_sign_negative();
            unsigned = float_with_places(value, places);
        }
        exact => {
            let number = ScaledDigits::new(exact.unscaled(), scale_of(call.type_of(0)));
            is_negative = number.digits < 0;
            unsigned = number.unsigned_text(places as i64, Rounding::HalfEven);
        }
    }
    let sign = if is_negative { "-" } else { "" };
    checked_text(&format!("{sign}{}", pattern.format(&unsigned)))
}

/// A finite float without its sign. If digits have to go, its binary value decides a tie, unlike in
/// `round`.
fn float_with_places(value: f64, places: usize) -> String {
    let printed = ScaledDigits::printed(value, DataType::Double);
    if printed.scale > places as i64 {
        format!("{:.places$}", value.abs())
    } else {
        printed.unsigned_text(places as i64, Rounding::HalfEven)
    }
}
