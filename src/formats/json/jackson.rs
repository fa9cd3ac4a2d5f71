//! JSON as Flink writes it back when it reads an object or an array into a STRING.
//!
//! Flink parses the value into a tree with the Jackson library, and prints that tree. So spaces go,
//! escapes are spelt anew, a repeated key keeps only its last value, and a number with a fraction
//! is printed from its binary form.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::object::{as_string, is_floating};
use crate::base::limits;
use crate::data::json::big_decimal;
use crate::data::{Cell, DataType, Dialect};

/// What the tree makes of a number with a fraction or an exponent.
#[derive(Clone, Copy, PartialEq)]
pub enum Fractions {
    /// A double: `10.50` becomes `10.5`, and `100.0` stays.
    Doubles,
    /// A `BigDecimal` without trailing zeros: `100.0` becomes `1E+2`. Flink asks for this if the
    /// query reads any DECIMAL column.
    Decimals,
}

/// The text that Flink makes of `json`, which must be valid. Returns `None` if it is nested too
/// deeply.
pub fn rewritten(json: &str, fractions: Fractions, dialect: Dialect) -> Option<String> {
    let mut printer = TreePrinter {
        text: String::new(),
        fractions,
        dialect,
    };
    printer.value(json, 0)?;
    Some(printer.text)
}

/// Prints a value as Jackson prints its tree, parsing one level at a time.
struct TreePrinter {
    text: String,
    fractions: Fractions,
    dialect: Dialect,
}

impl TreePrinter {
    fn value(&mut self, json: &str, depth: u64) -> Option<()> {
        limits::NESTING.check(depth).ok()?;
        match json.bytes().next()? {
            b'{' => {
                let Members(members) = serde_json::from_str(json).ok()?;
                self.text.push('{');
                for (position, (key, value)) in members.iter().enumerate() {
                    self.comma_before(position);
                    self.string(key);
                    self.text.push(':');
                    self.value(value.get(), depth + 1)?;
                }
                self.text.push('}');
            }
            b'[' => {
                let items: Vec<&RawValue> = serde_json::from_str(json).ok()?;
                self.text.push('[');
                for (position, item) in items.iter().enumerate() {
                    self.comma_before(position);
                    self.value(item.get(), depth + 1)?;
                }
                self.text.push(']');
            }
            b'"' => self.string(&as_string(json)?),
            b'-' | b'0'..=b'9' => self.number(json, depth)?,
            _ => self.text.push_str(json),
        }
        Some(())
    }

    fn comma_before(&mut self, position: usize) {
        if position > 0 {
            self.text.push(',');
        }
    }

    fn string(&mut self, text: &str) {
        self.text.push('"');
        for character in text.chars() {
            match character {
                '"' | '\\' => self.text.extend(['\\', character]),
                '\u{8}' => self.text.push_str("\\b"),
                '\u{c}' => self.text.push_str("\\f"),
                '\n' => self.text.push_str("\\n"),
                '\r' => self.text.push_str("\\r"),
                '\t' => self.text.push_str("\\t"),
                ..' ' => self
                    .text
                    .push_str(&format!("\\u{:04X}", u32::from(character))),
                _ => self.text.push(character),
            }
        }
        self.text.push('"');
    }

    fn number(&mut self, json: &str, depth: u64) -> Option<()> {
        if !is_floating(json) {
            self.text.push_str(if json == "-0" { "0" } else { json });
            return Some(());
        }
        match self.fractions {
            Fractions::Decimals => self.text.push_str(&without_trailing_zeros(json)?),
            Fractions::Doubles => {
                let double: f64 = json.parse().ok()?;
                let printed = self.dialect.print(Cell::Float(double), DataType::Double)?;
                // JSON has no infinity, so inside an object or an array it becomes a string.
                if double.is_finite() || depth == 0 {
                    self.text.push_str(&printed);
                } else {
                    self.string(&printed);
                }
            }
        }
        Some(())
    }
}

/// Java's `new BigDecimal(number).stripTrailingZeros().toString()`.
fn without_trailing_zeros(number: &str) -> Option<String> {
    let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole, fraction].concat();
    let significant = digits.trim_end_matches('0');
    if matches!(significant, "" | "-") {
        return Some("0".into());
    }
    let dropped_zeros = (digits.len() - significant.len()) as i64;
    let exponent = i64::from(exponent.parse::<i32>().ok()?) - fraction.len() as i64 + dropped_zeros;
    big_decimal(&format!("{significant}e{exponent}"))
}

/// An object's members in their order. A repeated key keeps its first place and takes its last
/// value.
struct Members<'t>(Vec<(String, &'t RawValue)>);

impl<'t> Deserialize<'t> for Members<'t> {
    fn deserialize<D: Deserializer<'t>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

impl<'t> Visitor<'t> for Members<'t> {
    type Value = Members<'t>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'t>>(mut self, mut object: A) -> Result<Self, A::Error> {
        let mut places = BTreeMap::new();
        while let Some((key, value)) = object.next_entry::<String, &RawValue>()? {
            let place = *places.entry(key.clone()).or_insert(self.0.len());
            match self.0.get_mut(place) {
                Some((_, earlier_value)) => *earlier_value = value,
                None => self.0.push((key, value)),
            }
        }
        Ok(self)
    }
}
