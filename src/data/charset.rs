//! The character sets that Spark's `encode` and `decode` know.

use crate::base::error::{Class, Error, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum Charset {
    Ascii,
    Latin1,
    Utf8,
    /// Starts with a mark that tells the order of its bytes, which is big-endian without one.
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
    pub fn named(name: &str) -> Result<Charset> {
        let found = NAMES
            .iter()
            .find(|(_, known)| known.eq_ignore_ascii_case(name))
            .map(|(charset, _)| *charset);
        found.ok_or_else(|| {
            Class::InvalidParameterValue
                .error(format!("'{name}' is no character set, such as UTF-8."))
        })
    }

    pub fn encode(self, text: &str) -> Result<Vec<u8>> {
        let mark = (self == Charset::Utf16 && !text.is_empty()).then_some(BYTE_ORDER_MARK);
        let units = mark.into_iter().chain(text.encode_utf16());
        let bytes = match self {
            Charset::Ascii => text.is_ascii().then(|| text.into()),
            Charset::Latin1 => text
                .chars()
                .map(|character| u8::try_from(character).ok())
                .collect(),
            Charset::Utf8 => Some(text.into()),
            Charset::Utf16 | Charset::Utf16BigEndian => {
                Some(units.flat_map(u16::to_be_bytes).collect())
            }
            Charset::Utf16LittleEndian => Some(units.flat_map(u16::to_le_bytes).collect()),
            Charset::Utf32 => Some(
                text.chars()
                    .map(u32::from)
                    .flat_map(u32::to_be_bytes)
                    .collect(),
            ),
        };
        bytes.ok_or_else(malformed)
    }

    pub fn decode(self, bytes: &[u8]) -> Result<String> {
        let text = match (self, bytes) {
            (Charset::Ascii, _) if !bytes.is_ascii() => None,
            (Charset::Ascii | Charset::Latin1, _) => {
                Some(bytes.iter().copied().map(char::from).collect())
            }
            (Charset::Utf8, _) => String::from_utf8(bytes.into()).ok(),
            (Charset::Utf16, [0xff, 0xfe, rest @ ..]) | (Charset::Utf16LittleEndian, rest) => {
                from_utf16(rest, u16::from_le_bytes)
            }
            (Charset::Utf16, [0xfe, 0xff, rest @ ..])
            | (Charset::Utf16 | Charset::Utf16BigEndian, rest) => {
                from_utf16(rest, u16::from_be_bytes)
            }
            (Charset::Utf32, _) => match bytes.as_chunks() {
                (units, []) => units
                    .iter()
                    .map(|unit| char::from_u32(u32::from_be_bytes(*unit)))
                    .collect(),
                _ => None,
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

fn malformed() -> Error {
    Class::MalformedCharacterCoding
        .error("The value cannot be written in, or read from, this character set.")
}
