//! The character sets of Spark's `encode` and `decode`, as listed by its `CharsetProvider`.
//!
//! Text that a character set cannot represent, and bytes that are not valid in it, are errors.
//! Nothing is replaced by `?`.

use crate::base::error::{Class, Error, Result};

/// A way to write text as bytes.
#[derive(Clone, Copy, PartialEq)]
pub enum Charset {
    Ascii,
    Latin1,
    Utf8,
    /// Starts with a byte-order mark. Bytes without one are read as big-endian.
    Utf16,
    Utf16BigEndian,
    Utf16LittleEndian,
    Utf32,
}

const NAMES: [(Charset, &str); 7] = [
    (Charset::Ascii, "US-ASCII"),
    (Charset::Latin1, "ISO-8859-1"),
    (Charset::Utf8, "UTF-8"),
    (Charset::Utf16, "UTF-16"),
    (Charset::Utf16BigEndian, "UTF-16BE"),
    (Charset::Utf16LittleEndian, "UTF-16LE"),
    (Charset::Utf32, "UTF-32"),
];

const BYTE_ORDER_MARK: u16 = 0xfeff;

impl Charset {
    /// Looks a character set up by its name, in any letter case.
    pub fn named(name: &str) -> Result<Charset> {
        for (charset, known_name) in NAMES {
            if known_name.eq_ignore_ascii_case(name) {
                return Ok(charset);
            }
        }
        let message = format!("'{name}' is no character set, such as UTF-8.");
        Err(Class::InvalidParameterValue.error(message))
    }

    pub fn encode(self, text: &str) -> Result<Vec<u8>> {
        let utf16 = text.encode_utf16();
        match self {
            Charset::Ascii if !text.is_ascii() => Err(malformed()),
            Charset::Ascii | Charset::Utf8 => Ok(text.into()),
            Charset::Latin1 => text
                .chars()
                .map(|character| u8::try_from(character).map_err(|_| malformed()))
                .collect(),
            // The empty string gets no byte-order mark.
            Charset::Utf16 if text.is_empty() => Ok(Vec::new()),
            Charset::Utf16 => {
                let marked = std::iter::once(BYTE_ORDER_MARK).chain(utf16);
                Ok(marked.flat_map(u16::to_be_bytes).collect())
            }
            Charset::Utf16BigEndian => Ok(utf16.flat_map(u16::to_be_bytes).collect()),
            Charset::Utf16LittleEndian => Ok(utf16.flat_map(u16::to_le_bytes).collect()),
            Charset::Utf32 => {
                let code_points = text.chars().map(u32::from);
                Ok(code_points.flat_map(u32::to_be_bytes).collect())
            }
        }
    }

    pub fn decode(self, bytes: &[u8]) -> Result<String> {
        let text = match self {
            Charset::Ascii if !bytes.is_ascii() => None,
            Charset::Ascii | Charset::Latin1 => {
                Some(bytes.iter().copied().map(char::from).collect())
            }
            Charset::Utf8 => String::from_utf8(bytes.into()).ok(),
            Charset::Utf16 => match bytes {
                [0xff, 0xfe, rest @ ..] => from_utf16(rest, u16::from_le_bytes),
                [0xfe, 0xff, rest @ ..] => from_utf16(rest, u16::from_be_bytes),
                unmarked => from_utf16(unmarked, u16::from_be_bytes),
            },
            Charset::Utf16BigEndian => from_utf16(bytes, u16::from_be_bytes),
            Charset::Utf16LittleEndian => from_utf16(bytes, u16::from_le_bytes),
            Charset::Utf32 => match bytes {
                [0xff, 0xfe, 0, 0, rest @ ..] => from_utf32(rest, u32::from_le_bytes),
                [0, 0, 0xfe, 0xff, rest @ ..] => from_utf32(rest, u32::from_be_bytes),
                unmarked => from_utf32(unmarked, u32::from_be_bytes),
            },
        };
        text.ok_or_else(malformed)
    }
}

fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Option<String> {
    let (pairs, []) = bytes.as_chunks() else {
        return None;
    };
    char::decode_utf16(pairs.iter().copied().map(unit))
        .map(Result::ok)
        .collect()
}

fn from_utf32(bytes: &[u8], unit: fn([u8; 4]) -> u32) -> Option<String> {
    let (units, []) = bytes.as_chunks() else {
        return None;
    };
    units
        .iter()
        .copied()
        .map(unit)
        .map(char::from_u32)
        .collect()
}

fn malformed() -> Error {
    Class::MalformedCharacterCoding
        .error("The value cannot be written in, or read from, this character set.")
}
