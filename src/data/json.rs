//! JSON as Spark's functions read it, which is more loosely than the standard: strings may stand in
//! single quotes and hold line breaks, a key may repeat, and whatever follows the first value is
//! ignored. Flink's functions allow only the last two.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use super::{Cell, DataType, Dialect};
use crate::base::settings::Engine;
use crate::base::{limits, sorting};

pub enum Json {
    Null,
    /// A number or a truth value, as the engine writes it back.
    Scalar(String),
    Text(String),
    Array(Vec<Json>),
    Object(Vec<(String, Json)>),
}

impl Json {
    pub fn parse(text: &str) -> Option<Json> {
        Reader {
            rest: text,
            is_loose: true,
        }
        .value(0)
    }

    /// As Flink reads it.
    pub fn parse_standard(text: &str) -> Option<Json> {
        Reader {
            rest: text,
            is_loose: false,
        }
        .value(0)
    }

    /// As Flink writes it: without spaces, and with the keys in order.
    pub fn to_sorted_text(&self) -> String {
        let quoted = |text: &str| serde_json::Value::from(text).to_string();
        match self {
            Json::Text(text) => quoted(text),
            Json::Array(items) => format!(
                "[{}]",
                items
                    .iter()
                    .map(Json::to_sorted_text)
                    .collect::<Vec<_>>()
                    .join(",")
            ),
            Json::Object(members) => {
                let sorted: BTreeMap<&String, &Json> =
                    sorting::tree(members.iter().map(|(key, value)| (key, value)));
                let members = sorted
                    .iter()
                    .map(|(key, value)| format!("{}:{}", quoted(key), value.to_sorted_text()));
                format!("{{{}}}", members.collect::<Vec<_>>().join(","))
            }
            Json::Null | Json::Scalar(_) => self.to_string(),
        }
    }
}

struct Reader<'a> {
    rest: &'a str,
    is_loose: bool,
}

impl Reader<'_> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_ascii_start();
        self.rest
            .strip_prefix(token)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn value(&mut self, depth: u64) -> Option<Json> {
        limits::NESTING.check(depth).ok()?;
        if self.eat("[") {
            self.items("]", |reader| reader.value(depth + 1))
                .map(Json::Array)
        } else if self.eat("{") {
            let member = |reader: &mut Self| {
                Some((
                    reader.string().filter(|_| reader.eat(":"))?,
                    reader.value(depth + 1)?,
                ))
            };
            self.items("}", member).map(Json::Object)
        } else if self.rest.starts_with(['"', '\'']) {
            self.string().map(Json::Text)
        } else {
            let length = self
                .rest
                .find(|next: char| !next.is_ascii_alphanumeric() && !"+-.".contains(next));
            let (word, rest) = self.rest.split_at(length.unwrap_or(self.rest.len()));
            self.rest = rest;
            match word {
                "null" => Some(Json::Null),
                "true" | "false" => Some(Json::Scalar(word.into())),
                _ if self.is_loose => number(word),
                _ => number(word).and(big_decimal(word)).map(Json::Scalar),
            }
        }
    }

    fn items<T>(&mut self, close: &str, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() && !self.eat(",") {
                return None;
            }
            items.push(item(self)?);
        }
        Some(items)
    }

    /// Collects UTF-16, since an escape may stand for half a character.
    fn string(&mut self) -> Option<String> {
        let mut rest = self.rest.trim_ascii_start().chars();
        let quote = rest
            .next()
            .filter(|quote| *quote == '"' || (*quote == '\'' && self.is_loose))?;
        let mut units = Vec::new();
        loop {
            match rest.next()? {
                next if next == quote => break,
                ..' ' if !self.is_loose => return None,
                '\\' => units.push(escaped(&mut rest)?),
                next => units.extend_from_slice(next.encode_utf16(&mut [0; 2])),
            }
        }
        self.rest = rest.as_str();
        Some(String::from_utf16_lossy(&units))
    }
}

/// The letter after a backslash, and the character that it stands for.
const ESCAPES: [(char, char); 7] = [
    ('"', '"'),
    ('\\', '\\'),
    ('b', '\u{8}'),
    ('f', '\u{c}'),
    ('n', '\n'),
    ('r', '\r'),
    ('t', '\t'),
];

fn escaped(rest: &mut std::str::Chars<'_>) -> Option<u16> {
    match rest.next()? {
        'u' => (0..4).try_fold(0, |unit, _| {
            Some(unit * 16 + rest.next()?.to_digit(16)? as u16)
        }),
        plain @ ('/' | '\'') => Some(plain as u16),
        letter => ESCAPES
            .iter()
            .find(|(known, _)| *known == letter)
            .map(|(_, meaning)| *meaning as u16),
    }
}

/// A whole number keeps all its digits. Any other goes through a double.
fn number(word: &str) -> Option<Json> {
    let size = word.strip_prefix('-').unwrap_or(word);
    let (whole, rest) = size.split_at(
        size.find(|next: char| !next.is_ascii_digit())
            .unwrap_or(size.len()),
    );
    let has_bare_point = rest
        .strip_prefix('.')
        .is_some_and(|after| !after.starts_with(char::is_numeric));
    if whole.is_empty() || (whole.starts_with('0') && whole != "0") || has_bare_point {
        return None;
    }
    Some(Json::Scalar(match word {
        "-0" => "0".into(),
        _ if rest.is_empty() => word.into(),
        _ => {
            let value: f64 = word.parse().ok()?;
            let printed =
                Dialect::in_utc(Engine::Spark).print(Cell::Float(value), DataType::Double)?;
            if value.is_finite() {
                printed
            } else {
                format!("\"{printed}\"")
            }
        }
    }))
}

/// A number as Java's `BigDecimal` writes it back: with all its digits, and an exponent only if it
/// is far from 1.
pub fn big_decimal(number: &str) -> Option<String> {
    let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = format!(
        "{:0>1}",
        [whole, fraction].concat().trim_start_matches(['-', '0'])
    );
    let sign = if whole.starts_with('-') && digits != "0" {
        "-"
    } else {
        ""
    };
    let scale = fraction.len() as i64 - i64::from(exponent.parse::<i32>().ok()?);
    let magnitude = digits.len() as i64 - 1 - scale;
    let with_point = |digits: &str, before: usize| match digits.split_at(before) {
        (whole, "") => format!("{sign}{whole}"),
        (whole, fraction) => format!("{sign}{whole}.{fraction}"),
    };
    digits
        .bytes()
        .all(|byte| byte.is_ascii_digit())
        .then(|| match (scale, magnitude) {
            (0.., 0..) => with_point(&digits, magnitude as usize + 1),
            (0.., -6..) => with_point(&("0".repeat(-magnitude as usize) + &digits), 1),
            _ => format!("{}E{magnitude:+}", with_point(&digits, 1)),
        })
}

/// Without any spaces.
impl fmt::Display for Json {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comma = |position: usize| if position == 0 { "" } else { "," };
        match self {
            Json::Null => formatter.write_str("null"),
            Json::Scalar(text) => formatter.write_str(text),
            Json::Text(text) => write_string(formatter, text),
            Json::Array(items) => {
                formatter.write_char('[')?;
                for (position, item) in items.iter().enumerate() {
                    write!(formatter, "{}{item}", comma(position))?;
                }
                formatter.write_char(']')
            }
            Json::Object(members) => {
                formatter.write_char('{')?;
                for (position, (key, value)) in members.iter().enumerate() {
                    formatter.write_str(comma(position))?;
                    write_string(formatter, key)?;
                    write!(formatter, ":{value}")?;
                }
                formatter.write_char('}')
            }
        }
    }
}

fn write_string(formatter: &mut fmt::Formatter<'_>, text: &str) -> fmt::Result {
    formatter.write_char('"')?;
    for next in text.chars() {
        match ESCAPES.iter().find(|(_, meaning)| *meaning == next) {
            Some((letter, _)) => write!(formatter, "\\{letter}")?,
            None if (' '..='\u{ffff}').contains(&next) => formatter.write_char(next)?,
            None => next
                .encode_utf16(&mut [0; 2])
                .iter()
                .try_for_each(|unit| write!(formatter, "\\u{unit:04X}"))?,
        }
    }
    formatter.write_char('"')
}
