//! Bytes as text and back: in Base64, in hexadecimal, and by a character set.

use base64::Engine as _;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

use super::Body::{self, Strict};
use super::call::Arguments;
use super::{Function, Typed, constant, fixed, grown_text};
use crate::base::error::{Class, Result};
use crate::base::limits;
use crate::data::charset::Charset;
use crate::data::{Cell, DataType, Dialect, Value, binary};
use crate::expr::Expr;

const TO_BASE64: Body = Strict(takes!(Binary => String), |call| {
    grown_text(&to_base64(&call.bytes(0)))
});
const FROM_BASE64: Body = Strict(takes!(String => Binary), from_mime_base64);
const FROM_HEX: Body = Strict(takes!(String => Binary), |call| {
    Ok(or_null(binary::from_hex(call.text(0))))
});
const ENCODE: Body = Strict(takes!(String => Binary), encode);
const READ: Body = Strict(text_and_format, read);
const TRY_READ: Body = Strict(takes!(String => Binary), |call| {
    read(call).or(Ok(Value::Null))
});

pub static FUNCTIONS: &[Function] = &[
    Function::spark("base64", 1..=1, "Bytes in Base64.", TO_BASE64),
    Function::spark(
        "encode",
        2..=2,
        "A string's bytes in a character set, such as `UTF-16`.",
        ENCODE,
    ),
    Function::spark(
        "to_binary",
        1..=2,
        "Reads bytes from `hex`, the default, `base64` or `utf-8`.",
        READ,
    ),
    Function::spark(
        "try_to_binary",
        1..=2,
        "`to_binary`, or NULL if the text is none.",
        TRY_READ,
    )
    .making_nulls(),
    Function::spark("unbase64", 1..=1, "Reads bytes from Base64.", FROM_BASE64),
    Function::spark(
        "unhex",
        1..=1,
        "Reads bytes from hexadecimal, or gives NULL.",
        FROM_HEX,
    )
    .making_nulls(),
];

/// `decode` of bytes and a character set.
pub static DECODE: Function = Function::spark(
    "decode",
    2..=2,
    "",
    Strict(takes!(Binary, String => String), decode),
);

/// `to_char` of bytes and a format.
pub static WRITE: Function = Function::spark(
    "to_char",
    2..=2,
    "",
    Strict(takes!(Binary, String => String), write),
);

/// Like Java's, it does not insist on padding.
pub const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

/// Spark writes Base64 as e-mail does, in lines of 76 characters.
const BYTES_PER_LINE: usize = 57;

#[derive(Clone, Copy)]
enum Format {
    Hex,
    Base64,
    Utf8,
}

impl Format {
    fn named(name: &str) -> Result<Format> {
        match name.to_lowercase().as_str() {
            "hex" => Ok(Format::Hex),
            "base64" => Ok(Format::Base64),
            "utf-8" | "utf8" => Ok(Format::Utf8),
            _ => Err(Class::InvalidParameterValue
                .error(format!("'{name}' is none of hex, base64 and utf-8."))),
        }
    }
}

fn text_and_format(dialect: Dialect, args: Vec<Expr>) -> Typed {
    let is_known = args
        .get(1)
        .is_none_or(|format| match constant(dialect, format) {
            Some(Value::Text(name)) => Format::named(&name).is_ok(),
            other => other == Some(Value::Null),
        });
    fixed(args, &[DataType::String], DataType::Binary).filter(|_| is_known)
}

fn or_null(bytes: Option<Vec<u8>>) -> Value {
    bytes.map_or(Value::Null, |bytes| binary::value(&bytes))
}

fn to_base64(bytes: &[u8]) -> String {
    bytes
        .chunks(BYTES_PER_LINE)
        .map(|line| BASE64.encode(line))
        .collect::<Vec<_>>()
        .join("\r\n")
}

/// Reads as Java's MIME decoder does. It skips every character that Base64 does not use, except
/// between two `=`.
fn from_mime_base64(call: &Arguments<'_>) -> Result<Value> {
    let (body, padding) = split_padding(call.text(0));
    let digits = body.replace(|next| !is_base64_digit(next), "");
    let is_padding_valid = padding.is_empty()
        || (expected_padding(&digits).is_some_and(|expected| padding.starts_with(expected))
            && !padding.contains(is_base64_digit));
    converted(
        call,
        BASE64.decode(digits).ok().filter(|_| is_padding_valid),
    )
}

/// `to_binary` skips only whitespace, and takes padding only if that is complete and ends the text.
fn from_strict_base64(text: &str) -> Option<Vec<u8>> {
    let (body, padding) = split_padding(text);
    let digits = body.replace(char::is_whitespace, "");
    let is_padding_valid = padding.is_empty() || expected_padding(&digits) == Some(padding);
    BASE64.decode(digits).ok().filter(|_| is_padding_valid)
}

fn is_base64_digit(next: char) -> bool {
    next.is_ascii_alphanumeric() || next == '+' || next == '/'
}

/// The text before the first `=`, and the rest.
fn split_padding(text: &str) -> (&str, &str) {
    text.split_at(text.find('=').unwrap_or(text.len()))
}

/// What fills the last group of these digits up to four, if it may be filled.
fn expected_padding(digits: &str) -> Option<&'static str> {
    match digits.len() % 4 {
        2 => Some("=="),
        3 => Some("="),
        _ => None,
    }
}

fn converted(call: &Arguments<'_>, bytes: Option<Vec<u8>>) -> Result<Value> {
    let invalid = || {
        Class::ConversionInvalidInput.error(format!("'{}' cannot be read as bytes.", call.text(0)))
    };
    Ok(binary::value(&bytes.ok_or_else(invalid)?))
}

fn read(call: &Arguments<'_>) -> Result<Value> {
    let bytes = match Format::named(call.optional(1).map_or("hex", Cell::text))? {
        Format::Hex => binary::from_hex(call.text(0)),
        Format::Base64 => from_strict_base64(call.text(0)),
        Format::Utf8 => Some(call.text(0).into()),
    };
    converted(call, bytes)
}

fn write(call: &Arguments<'_>) -> Result<Value> {
    grown_text(&match Format::named(call.text(1))? {
        Format::Hex => binary::to_hex(&call.bytes(0)),
        Format::Base64 => to_base64(&call.bytes(0)),
        Format::Utf8 => Charset::Utf8.decode(&call.bytes(0))?,
    })
}

fn encode(call: &Arguments<'_>) -> Result<Value> {
    let bytes = Charset::named(call.text(1))?.encode(call.text(0))?;
    limits::STRING_BYTES.check(bytes.len() as u64)?;
    Ok(binary::value(&bytes))
}

fn decode(call: &Arguments<'_>) -> Result<Value> {
    grown_text(&Charset::named(call.text(1))?.decode(&call.bytes(0))?)
}
