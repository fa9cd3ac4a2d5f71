//! JSON documents, as SQL functions such as `get_json_object` and `JSON_VALUE` read and write them.
//!
//! Both engines use the Jackson library, and its habits show in their results, so a standard
//! parser will not do. A key may repeat, and whatever follows the first value is ignored. Spark
//! also lets strings stand in single quotes and hold line breaks. Numbers are not copied but
//! written anew: `1.50` comes back as `1.5` from Spark and as `1.50` from Flink.
//!
//! Tables of JSON are another matter, and are read in `formats/`.

use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::str::Chars;

use super::{DataType, java_float};
use crate::base::{limits, sorting};

/// Each letter that may follow a backslash, with the character that the pair stands for.
const ESCAPES: [(char, char); 7] = [
    ('"', '"'),
    ('\\', '\\'),
    ('b', '\u{8}'),
    ('f', '\u{c}'),
    ('n', '\n'),
    ('r', '\r'),
    ('t', '\t'),
];

/// A parsed document. It displays as Spark writes it: without spaces, and with its keys in their
/// original order.
pub enum Json {
    Null,
    /// A number or a boolean, as the engine writes it back.
    Scalar(String),
    Text(String),
    Array(Vec<Json>),
    Object(Vec<(String, Json)>),
}

impl Json {
    /// Parses a document as Spark does, or returns `None` if it is malformed or nested too deeply.
    pub fn parse_as_spark(text: &str) -> Option<Json> {
        let mut parser = JsonParser {
            rest: text,
            rules: JsonRules::Spark,
        };
        parser.value(0)
    }

    /// Like [`Json::parse_as_spark`], but as Flink does it.
    pub fn parse_as_flink(text: &str) -> Option<Json> {
        let mut parser = JsonParser {
            rest: text,
            rules: JsonRules::Flink,
        };
        parser.value(0)
    }

    /// Writes the document as Flink does: without spaces, and with its keys sorted. Of a repeated
    /// key, the last value remains.
    pub fn to_sorted_text(&self) -> String {
        let quoted = |text: &str| serde_json::Value::from(text).to_string();
        match self {
            Json::Null | Json::Scalar(_) => self.to_string(),
            Json::Text(text) => quoted(text),
            Json::Array(items) => {
                let items: Vec<String> = items.iter().map(Json::to_sorted_text).collect();
                format!("[{}]", items.join(","))
            }
            Json::Object(members) => {
                let sorted: BTreeMap<&String, &Json> =
                    sorting::tree(members.iter().map(|(key, value)| (key, value)));
                let members: Vec<String> = sorted
                    .iter()
                    .map(|(key, value)| format!("{}:{}", quoted(key), value.to_sorted_text()))
                    .collect();
                format!("{{{}}}", members.join(","))
            }
        }
    }
}

impl fmt::Display for Json {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma_before = |index: usize| if index == 0 { "" } else { "," };
        match self {
            Json::Null => formatter.write_str("null"),
            Json::Scalar(text) => formatter.write_str(text),
            Json::Text(text) => write_string(formatter, text),
            Json::Array(items) => {
                formatter.write_char('[')?;
                for (index, item) in items.iter().enumerate() {
                    write!(formatter, "{}{item}", comma_before(index))?;
                }
                formatter.write_char(']')
            }
            Json::Object(members) => {
                formatter.write_char('{')?;
                for (index, (key, value)) in members.iter().enumerate() {
                    formatter.write_str(comma_before(index))?;
                    write_string(formatter, key)?;
                    write!(formatter, ":{value}")?;
                }
                formatter.write_char('}')
            }
        }
    }
}

/// Writes a string in quotes. Control characters are escaped, and so are characters that take two
/// units in UTF-16.
fn write_string(formatter: &mut fmt::Formatter<'_>, text: &str) -> fmt::Result {
    formatter.write_char('"')?;
    for character in text.chars() {
        if let Some((letter, _)) = ESCAPES.iter().find(|(_, meaning)| *meaning == character) {
            write!(formatter, "\\{letter}")?;
        } else if (' '..='\u{ffff}').contains(&character) {
            formatter.write_char(character)?;
        } else {
            for unit in character.encode_utf16(&mut [0; 2]) {
                write!(formatter, "\\u{unit:04X}")?;
            }
        }
    }
    formatter.write_char('"')
}

/// Whose configuration of Jackson a parser follows.
#[derive(Clone, Copy, PartialEq)]
enum JsonRules {
    Spark,
    Flink,
}

/// A recursive-descent parser. Its methods return `None` where the text is malformed.
struct JsonParser<'a> {
    rest: &'a str,
    rules: JsonRules,
}

impl JsonParser<'_> {
    /// Skips whitespace, and then consumes `token` if it comes next.
    fn eat(&mut self, token: char) -> bool {
        self.rest = self.rest.trim_ascii_start();
        let Some(rest) = self.rest.strip_prefix(token) else {
            return false;
        };
        self.rest = rest;
        true
    }

    fn value(&mut self, depth: u64) -> Option<Json> {
        limits::NESTING.check(depth).ok()?;
        if self.eat('[') {
            self.list(']', |parser| parser.value(depth + 1))
                .map(Json::Array)
        } else if self.eat('{') {
            self.list('}', |parser| parser.member(depth + 1))
                .map(Json::Object)
        } else if self.rest.starts_with(['"', '\'']) {
            self.string().map(Json::Text)
        } else {
            self.bare_word()
        }
    }

    /// Parses items with commas between them, up to the bracket that closes the list.
    fn list<T>(&mut self, closing: char, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(closing) {
            if !items.is_empty() && !self.eat(',') {
                return None;
            }
            items.push(item(self)?);
        }
        Some(items)
    }

    /// Parses `"key": value`.
    fn member(&mut self, depth: u64) -> Option<(String, Json)> {
        let key = self.string()?;
        if !self.eat(':') {
            return None;
        }
        Some((key, self.value(depth)?))
    }

    /// Parses `null`, a boolean or a number.
    fn bare_word(&mut self) -> Option<Json> {
        let ends_word = |next: char| !next.is_ascii_alphanumeric() && !"+-.".contains(next);
        let length = self.rest.find(ends_word).unwrap_or(self.rest.len());
        let (word, rest) = self.rest.split_at(length);
        self.rest = rest;
        match word {
            "null" => Some(Json::Null),
            "true" | "false" => Some(Json::Scalar(word.into())),
            _ if !is_number(word) => None,
            _ if self.rules == JsonRules::Spark => spark_number(word).map(Json::Scalar),
            _ => big_decimal(word).map(Json::Scalar),
        }
    }

    fn string(&mut self) -> Option<String> {
        let mut rest = self.rest.trim_ascii_start().chars();
        let quote = match rest.next()? {
            '"' => '"',
            '\'' if self.rules == JsonRules::Spark => '\'',
            _ => return None,
        };
        // The string is collected as UTF-16, since a `\u` escape may stand for half a character.
        let mut units = Vec::new();
        loop {
            match rest.next()? {
                next if next == quote => break,
                ..' ' if self.rules == JsonRules::Flink => return None,
                '\\' => units.push(read_escape(&mut rest)?),
                next => units.extend_from_slice(next.encode_utf16(&mut [0; 2])),
            }
        }
        self.rest = rest.as_str();
        Some(String::from_utf16_lossy(&units))
    }
}

/// Reads what follows a backslash, as one unit of UTF-16.
fn read_escape(rest: &mut Chars<'_>) -> Option<u16> {
    match rest.next()? {
        'u' => {
            let mut unit = 0;
            for _ in 0..4 {
                unit = unit * 16 + rest.next()?.to_digit(16)? as u16;
            }
            Some(unit)
        }
        itself @ ('/' | '\'') => Some(itself as u16),
        letter => {
            let (_, meaning) = ESCAPES.iter().find(|(known, _)| *known == letter)?;
            Some(*meaning as u16)
        }
    }
}

/// Whether `word` is a number in JSON, which unlike Rust rejects `+1`, `01`, `.5`, `1.` and `inf`.
fn is_number(word: &str) -> bool {
    let unsigned = word.strip_prefix('-').unwrap_or(word);
    let whole_digits = unsigned.bytes().take_while(u8::is_ascii_digit).count();
    let (whole, rest) = unsigned.split_at(whole_digits);
    let has_leading_zero = whole.starts_with('0') && whole != "0";
    let has_bare_point = rest
        .strip_prefix('.')
        .is_some_and(|after| !after.starts_with(char::is_numeric));
    if whole.is_empty() || has_leading_zero || has_bare_point {
        return false;
    }
    rest.is_empty() || word.parse::<f64>().is_ok()
}

/// A number as Spark writes it back. An integer keeps all its digits, and any other number goes
/// through a double.
fn spark_number(number: &str) -> Option<String> {
    if number == "-0" {
        return Some("0".into());
    }
    if !number.contains(['.', 'e', 'E']) {
        return Some(number.into());
    }
    let value: f64 = number.parse().ok()?;
    let printed = java_float::to_string(value, DataType::Double);
    if value.is_finite() {
        Some(printed)
    } else {
        // JSON has no infinity, so Jackson writes it as a string.
        Some(format!("\"{printed}\""))
    }
}

/// Java's `new BigDecimal(number).toString()`, which keeps every digit. It uses an exponent if the
/// number is below 10^-6, or if the plain form would need zeros that are not among the digits.
pub fn big_decimal(number: &str) -> Option<String> {
    let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all_digits = [whole, fraction].concat();
    let digits = match all_digits.trim_start_matches(['-', '0']) {
        "" => "0",
        significant => significant,
    };
    if !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let is_negative = whole.starts_with('-') && digits != "0";
    let sign = if is_negative { "-" } else { "" };
    let with_point = |digits: &str, whole_digits: usize| match digits.split_at(whole_digits) {
        (whole, "") => format!("{sign}{whole}"),
        (whole, fraction) => format!("{sign}{whole}.{fraction}"),
    };

    let scale = fraction.len() as i64 - i64::from(exponent.parse::<i32>().ok()?);
    // The power of ten at which the first digit stands.
    let magnitude = digits.len() as i64 - 1 - scale;
    let text = match (scale, magnitude) {
        (0.., 0..) => with_point(digits, magnitude as usize + 1),
        (0.., -6..) => with_point(&("0".repeat(-magnitude as usize) + digits), 1),
        _ => format!("{}E{magnitude:+}", with_point(digits, 1)),
    };
    Some(text)
}
