//! BINARY values. A column keeps one as text with a character for each byte, from U+0000 to U+00FF.
//! Such text sorts, compares, cuts and joins just as the bytes would, so columns and keys need no
//! form of their own for it.

use std::borrow::Cow;

use super::{DataType, Value};
use crate::base::error::{Error, Result};

pub fn value(bytes: &[u8]) -> Value {
    Value::Text(
        bytes
            .iter()
            .copied()
            .map(char::from)
            .collect::<String>()
            .into(),
    )
}

/// The bytes of a BINARY, or those of a string in UTF-8.
pub fn bytes(text: &str, data_type: DataType) -> Cow<'_, [u8]> {
    match data_type {
        DataType::Binary => text.chars().map(|byte| byte as u8).collect(),
        _ => text.as_bytes().into(),
    }
}

/// A BINARY as a STRING. Spark keeps any bytes in a string, but Weir's strings hold only UTF-8.
/// Replacing the other bytes would make different values equal, so they are refused.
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

pub fn to_hex(bytes: &[u8]) -> String {
    let mut digits = vec![0; 2 * bytes.len()];
    for (pair, byte) in digits.chunks_exact_mut(2).zip(bytes) {
        (pair[0], pair[1]) = (
            HEX_DIGITS[usize::from(byte >> 4)],
            HEX_DIGITS[usize::from(byte & 15)],
        );
    }
    String::from_utf8(digits).expect("digits are ASCII")
}

/// An odd digit out is the first.
pub fn from_hex(digits: &str) -> Option<Vec<u8>> {
    let halves: Vec<u32> = digits
        .chars()
        .map(|digit| digit.to_digit(16))
        .collect::<Option<_>>()?;
    Some(
        halves
            .rchunks(2)
            .rev()
            .map(|pair| pair.iter().fold(0, |byte, half| byte * 16 + half) as u8)
            .collect(),
    )
}
