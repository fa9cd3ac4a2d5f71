//! Infers the columns of a Spark JSON table that declares none, as Spark's `JsonInferSchema` does.
//!
//! Every key of every object becomes a column, in alphabetical order. Each value has a type by the
//! way it is written, and a column's type widens until it holds them all:
//!
//! ```text
//! BIGINT -> DECIMAL -> DOUBLE -> STRING
//!                     BOOLEAN -> STRING
//! ```

use std::collections::BTreeMap;

use super::object::is_floating;
use super::spark::{JsonRecord, SparkJson};
use crate::base::error::{Class, Error, Result};
use crate::data::decimal::{DecimalType, MAX_PRECISION};
use crate::data::{DataType, Field};
use crate::formats::option::ParseMode;
use crate::formats::text::normalize_lines;

/// The precision of the DECIMAL to which Spark widens a BIGINT.
const BIGINT_PRECISION: usize = 20;

impl SparkJson {
    /// Infers the columns from the name and the text of each file.
    pub fn discover(&self, files: &[(&String, &String)]) -> Result<Vec<Field>> {
        let mut types: BTreeMap<String, DataType> = BTreeMap::new();
        for (file, text) in files {
            for JsonRecord { line, objects } in self.records(&normalize_lines(text)) {
                let objects = match objects {
                    Ok(objects) => objects,
                    Err(_) if self.mode == ParseMode::DropMalformed => continue,
                    Err(problem) => {
                        let message = format!("{file}, line {line}: {problem}");
                        return Err(Class::MalformedRecordInParsing.error(message));
                    }
                };
                for (key, value) in objects.into_iter().flatten() {
                    let Some(found) = type_of(value.get()) else {
                        return Err(nested_value_refusal(&key, file, line));
                    };
                    let known = types.entry(key).or_insert(DataType::Null);
                    *known = common_type(*known, found);
                }
            }
        }
        let field = |(name, data_type)| match data_type {
            // A column that is always null is a STRING.
            DataType::Null => Field::new(name, DataType::String),
            _ => Field::new(name, data_type),
        };
        Ok(types.into_iter().map(field).collect())
    }
}

fn nested_value_refusal(key: &str, file: &str, line: u64) -> Error {
    let mut error = Error::unsupported("arrays and structs");
    error.message +=
        &format!(" There is one in `{key}` at {file}, line {line}. Declare the columns to read.");
    error
}

/// The narrowest type for one value, or `None` for an array or an object.
fn type_of(json: &str) -> Option<DataType> {
    let digits = json.trim_start_matches('-').len();
    let data_type = match json.as_bytes()[0] {
        b'{' | b'[' => return None,
        b'"' => DataType::String,
        b'n' => DataType::Null,
        b't' | b'f' => DataType::Boolean,
        _ if json.parse::<i64>().is_ok() => DataType::BigInt,
        _ if is_floating(json) || digits > MAX_PRECISION.into() => DataType::Double,
        _ => DataType::Decimal(DecimalType {
            precision: digits.max(BIGINT_PRECISION) as u8,
            scale: 0,
        }),
    };
    Some(data_type)
}

/// The narrowest type that holds the values of both.
fn common_type(a: DataType, b: DataType) -> DataType {
    let precision = |integer: &DataType| integer.as_decimal().map(|decimal| decimal.precision);
    match (a, b) {
        (DataType::Null, other) | (other, DataType::Null) => other,
        _ if a == b => a,
        _ if !a.is_numeric() || !b.is_numeric() => DataType::String,
        (DataType::Double, _) | (_, DataType::Double) => DataType::Double,
        _ => std::cmp::max_by_key(a, b, precision),
    }
}
