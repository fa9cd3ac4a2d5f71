//! BINARY values, and their conversions to and from text.
//!
//! A column keeps a BINARY as a string with one character for each byte, from U+0000 to U+00FF.
//! Such strings sort, compare, slice and concatenate just as the bytes would, so columns and keys
//! need no separate form for them.

use std::borrow::Cow;

use super::{DataType, Value};
use crate::base::error::{Error, Result};

/// The BINARY value that holds these bytes.
pub fn value(bytes: &[u8]) -> Value {
    let text: String = bytes.iter().copied().map(char::from).collect();
    Value::Text(text.into())
}

/// The bytes that a cell's `text` stands for: those of a BINARY, or a STRING's UTF-8.
pub fn bytes(text: &str, data_type: DataType) -> Cow<'_, [u8]> {
    match data_type {
        DataType::Binary => text.chars().map(|byte| byte as u8).collect(),
        _ => text.as_bytes().into(),
    }
}

/// Converts a BINARY to a STRING. Spark keeps any bytes in a string, but Weir's strings hold only
/// UTF-8. Replacing invalid bytes would make different values equal, so they are refused.
pub fn to_string(binary: &str) -> Result<String> {
    String::from_utf8(bytes(binary, DataType::Binary).into_owned()).map_err(|_| {
        let mut error =
            Error::unsupported("converting a BINARY that is not valid UTF-8 to a STRING");
        error.message +=
            " Keep the value as BINARY, or convert it with `hex`, `base64` or `decode`.";
        error
    })
}

const HEX_DIGITS: &[u8; 16] = b"0123456789ABCDEF";

/// Writes each byte as two upper-case hexadecimal digits.
pub fn to_hex(bytes: &[u8]) -> String {
    let mut digits = vec![0; 2 * bytes.len()];
    for (pair, byte) in digits.chunks_exact_mut(2).zip(bytes) {
        pair[0] = HEX_DIGITS[usize::from(byte >> 4)];
        pair[1] = HEX_DIGITS[usize::from(byte & 0xf)];
    }
    String::from_utf8(digits).expect("digits are ASCII")
}

/// Reads hexadecimal digits, or returns `None` if there is another character. If their number is
/// odd, the first digit is a byte by itself: `ABC` is `0A BC`.
pub fn from_hex(digits: &str) -> Option<Vec<u8>> {
    let nibbles: Vec<u32> = digits
        .chars()
        .map(|digit| digit.to_digit(16))
        .collect::<Option<_>>()?;
    let to_byte = |pair: &[u32]| pair.iter().fold(0, |byte, nibble| byte * 16 + nibble) as u8;
    Some(nibbles.rchunks(2).rev().map(to_byte).collect())
}
