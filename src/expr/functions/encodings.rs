//! Bytes as text and back: in Base64, in hexadecimal, and by a character set.
//!
//! Spark has two readers of Base64, which forgive different mistakes. `unbase64` is Java's MIME
//! decoder, and `to_binary` checks the text more strictly first.

use base64::Engine as _;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

use super::constants::constant;
use super::definition::{Function, in_spark};
use super::invocation::Invocation;
use super::results::checked_text;
use super::signature::{TypedCall, fixed, takes};
use crate::base::error::{Class, Result};
use crate::base::limits;
use crate::data::charset::Charset;
use crate::data::{DataType, Dialect, Value, binary};
use crate::expr::Expr;

pub static FUNCTIONS: &[Function] = &[
    in_spark("base64", 1..=1)
        .help("Bytes in Base64.")
        .strict(takes!(Binary => String), to_base64),
    in_spark("encode", 2..=2)
        .help("A string's bytes in a character set, such as `UTF-16`.")
        .strict(takes!(String => Binary), encode),
    in_spark("to_binary", 1..=2)
        .help("Reads bytes from `hex`, the default, `base64` or `utf-8`.")
        .strict(text_and_encoding, to_binary),
    in_spark("try_to_binary", 1..=2)
        .help("`to_binary`, or NULL if the text is none.")
        .strict(takes!(String => Binary), |call| {
            to_binary(call).or(Ok(Value::Null))
        })
        .nullable(),
    in_spark("unbase64", 1..=1)
        .help("Reads bytes from Base64.")
        .strict(takes!(String => Binary), unbase64),
    in_spark("unhex", 1..=1)
        .help("Reads bytes from hexadecimal, or gives NULL.")
        .strict(takes!(String => Binary), unhex)
        .nullable(),
];

/// What `decode` is rewritten to when it is given bytes and a character set.
pub static DECODE: Function =
    in_spark("decode", 2..=2).strict(takes!(Binary, String => String), decode);

/// What `to_char` is rewritten to when it is given bytes.
pub static BYTES_TO_CHAR: Function =
    in_spark("to_char", 2..=2).strict(takes!(Binary, String => String), bytes_to_char);

/// Base64 as in Java, whose decoder does not insist on padding.
pub const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

/// Spark writes Base64 as e-mail does, in lines of 76 characters, which hold this many bytes.
const BYTES_PER_LINE: usize = 57;

/// The ways in which `to_binary` and `to_char` spell bytes.
#[derive(Clone, Copy)]
enum BinaryEncoding {
    Hex,
    Base64,
    Utf8,
}

impl BinaryEncoding {
    fn named(name: &str) -> Result<BinaryEncoding> {
        match name.to_lowercase().as_str() {
            "hex" => Ok(BinaryEncoding::Hex),
            "base64" => Ok(BinaryEncoding::Base64),
            "utf-8" | "utf8" => Ok(BinaryEncoding::Utf8),
            _ => {
                let message = format!("'{name}' is none of hex, base64 and utf-8.");
                Err(Class::InvalidParameterValue.error(message))
            }
        }
    }
}

/// The encoding, if there is one, has to be a constant that is known or NULL.
fn text_and_encoding(dialect: Dialect, args: Vec<Expr>) -> Option<TypedCall> {
    if let Some(encoding) = args.get(1) {
        match constant(dialect, encoding)? {
            Value::Text(name) if BinaryEncoding::named(&name).is_ok() => {}
            Value::Null => {}
            _ => return None,
        }
    }
    fixed(args, &[DataType::String], DataType::Binary)
}

fn to_binary(call: &Invocation<'_>) -> Result<Value> {
    let text = call.text(0);
    let bytes = match BinaryEncoding::named(call.optional_text(1).unwrap_or("hex"))? {
        BinaryEncoding::Hex => binary::from_hex(text),
        BinaryEncoding::Base64 => read_strict_base64(text),
        BinaryEncoding::Utf8 => Some(text.into()),
    };
    bytes_or_error(bytes, text)
}

fn bytes_to_char(call: &Invocation<'_>) -> Result<Value> {
    let bytes = call.bytes(0);
    checked_text(&match BinaryEncoding::named(call.text(1))? {
        BinaryEncoding::Hex => binary::to_hex(&bytes),
        BinaryEncoding::Base64 => write_mime_base64(&bytes),
        BinaryEncoding::Utf8 => Charset::Utf8.decode(&bytes)?,
    })
}

fn encode(call: &Invocation<'_>) -> Result<Value> {
    let bytes = Charset::named(call.text(1))?.encode(call.text(0))?;
    limits::STRING_BYTES.check(bytes.len() as u64)?;
    Ok(binary::value(&bytes))
}

fn decode(call: &Invocation<'_>) -> Result<Value> {
    checked_text(&Charset::named(call.text(1))?.decode(&call.bytes(0))?)
}

fn unhex(call: &Invocation<'_>) -> Result<Value> {
    let bytes = binary::from_hex(call.text(0));
    Ok(bytes.map_or(Value::Null, |bytes| binary::value(&bytes)))
}

fn to_base64(call: &Invocation<'_>) -> Result<Value> {
    checked_text(&write_mime_base64(&call.bytes(0)))
}

fn unbase64(call: &Invocation<'_>) -> Result<Value> {
    bytes_or_error(read_mime_base64(call.text(0)), call.text(0))
}

/// The bytes that were read from `text`, or the error for text that could not be read.
fn bytes_or_error(bytes: Option<Vec<u8>>, text: &str) -> Result<Value> {
    let Some(bytes) = bytes else {
        let message = format!("'{text}' cannot be read as bytes.");
        return Err(Class::ConversionInvalidInput.error(message));
    };
    Ok(binary::value(&bytes))
}

fn write_mime_base64(bytes: &[u8]) -> String {
    let lines = bytes.chunks(BYTES_PER_LINE).map(|line| BASE64.encode(line));
    lines.collect::<Vec<_>>().join("\r\n")
}

/// Skips every character that Base64 does not use, except between two `=`.
fn read_mime_base64(text: &str) -> Option<Vec<u8>> {
    let is_digit = |next: char| next.is_ascii_alphanumeric() || next == '+' || next == '/';
    let (body, padding) = split_padding(text);
    let digits = body.replace(|next| !is_digit(next), "");
    if !padding.is_empty()
        && (!padding.starts_with(expected_padding(&digits)?) || padding.contains(is_digit))
    {
        return None;
    }
    BASE64.decode(digits).ok()
}

/// Skips only whitespace, and takes padding only if that is complete and ends the text.
fn read_strict_base64(text: &str) -> Option<Vec<u8>> {
    let (body, padding) = split_padding(text);
    let digits = body.replace(char::is_whitespace, "");
    if !padding.is_empty() && padding != expected_padding(&digits)? {
        return None;
    }
    BASE64.decode(digits).ok()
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
