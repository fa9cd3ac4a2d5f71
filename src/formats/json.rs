//! JSON tables, as Spark reads them: an object a line, with each column taken from the key of its
//! name.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::field;
use super::malformed::{Malformed, Noticed};
use super::options::{GivenOption, ParseMode};
use super::read::{FileRows, Warnings};
use super::records::{found_in, plain_lines, shown};
use super::time_formats::TimeFormats;
use crate::base::error::{Class, Error, Result};
use crate::data::decimal::{DecimalType, MAX_PRECISION};
use crate::data::{BatchBuilder, DataType, Dialect, Field, Row, Value, datetime};

/// Values stay text until their column's type is known, so that a long number loses no digit.
type Object<'t> = BTreeMap<String, &'t RawValue>;

pub struct JsonFormat {
    dialect: Dialect,
    mode: ParseMode,
    times: TimeFormats,
    /// Whether a file is one JSON value.
    pub multi_line: bool,
}

impl JsonFormat {
    pub fn new(dialect: Dialect) -> JsonFormat {
        JsonFormat {
            dialect,
            mode: ParseMode::Permissive,
            times: TimeFormats::default(),
            multi_line: false,
        }
    }

    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        match key.to_lowercase().as_str() {
            "mode" => self.mode = GivenOption { key, value }.mode()?,
            "multiline" => self.multi_line = GivenOption { key, value }.flag()?,
            // CSV's options, which people carry over and Spark passes by.
            "header" | "inferschema" => {}
            _ if self.times.set(key, value)? => {}
            _ => {
                return Err(Error::unsupported(format!(
                    "the option `{key}` of a JSON table"
                )));
            }
        }
        Ok(())
    }

    /// Each record's line, and its objects or what is wrong with it.
    fn records<'t>(
        &self,
        text: &'t str,
    ) -> impl Iterator<Item = (u64, Result<Vec<Object<'t>>, String>)> {
        let records: Vec<&str> = if self.multi_line {
            vec![text]
        } else {
            text.lines().collect()
        };
        let hint = if self.multi_line {
            ""
        } else {
            " If one spans several lines, add multiLine 'true'."
        };
        (1..)
            .zip(records)
            .filter(|(_, record)| !record.trim().is_empty())
            .map(move |(line, record)| {
                let objects = match record.trim_start().starts_with('[') {
                    true => serde_json::from_str(record),
                    false => serde_json::from_str(record).map(|object| vec![object]),
                };
                let line = line
                    + objects
                        .as_ref()
                        .err()
                        .map_or(0, |error| error.line().saturating_sub(1) as u64);
                (
                    line,
                    objects.map_err(|_| format!("this is not a JSON object.{hint}")),
                )
            })
    }

    pub fn read(&self, file: &str, text: &str, fields: &[Field]) -> Result<FileRows> {
        let (text, mut warnings, mut lines) = (plain_lines(text), Warnings::default(), Vec::new());
        let mut rows = BatchBuilder::new(fields.iter().map(|field| field.data_type));
        let mut malformed = Vec::new();
        for (line, record) in self.records(&text) {
            let read = match record {
                Ok(objects) => {
                    let rows = objects.iter().map(|object| self.row(object, fields));
                    rows.collect::<Result<_>>()
                        .map_err(|error| found_in(error, file, line))?
                }
                Err(problem) => vec![(vec![Value::Null; fields.len()], Some(problem), Vec::new())],
            };
            for (row, problem, bad_columns) in read {
                let problem = problem.map(|problem| format!("{file}, line {line}: {problem}"));
                match (problem, self.mode) {
                    (Some(problem), ParseMode::FailFast) => {
                        return Err(Class::MalformedRecordInParsing.error(problem));
                    }
                    (Some(problem), ParseMode::DropMalformed) if !bad_columns.is_empty() => {
                        warnings.add(|| problem + " A query that reads this column skips the row.");
                        let noticed = bad_columns.into_iter().map(Noticed::InColumn);
                        malformed.extend(noticed.map(|noticed| Malformed {
                            row: lines.len(),
                            noticed,
                        }));
                    }
                    (Some(problem), ParseMode::DropMalformed) => {
                        warnings.add(|| problem + " The row is skipped.");
                        continue;
                    }
                    (Some(problem), ParseMode::Permissive) => {
                        warnings.add(|| problem + " It is read as NULL.")
                    }
                    (None, _) => {}
                }
                rows.push(row.iter().map(Value::cell));
                lines.push(line);
            }
        }
        Ok(FileRows {
            rows: rows.finish(),
            lines,
            kinds: Vec::new(),
            malformed,
            warnings: warnings.finish(file),
        })
    }

    /// The row, the first problem in it, and the columns that have one.
    fn row(
        &self,
        object: &Object<'_>,
        fields: &[Field],
    ) -> Result<(Row, Option<String>, Vec<usize>)> {
        let mut row = Row::new();
        let mut problem = None;
        let mut bad_columns = Vec::new();
        for (
            column,
            Field {
                name, data_type, ..
            },
        ) in fields.iter().enumerate()
        {
            let text = object.get(name).map_or("null", |value| value.get());
            let value = self.value(text, *data_type);
            if value.is_none() {
                self.check_year(text, *data_type)?;
                let expected = self.dialect.sql_type(*data_type);
                problem.get_or_insert_with(|| {
                    format!("{} in `{name}` is not a valid {expected}.", shown(text))
                });
                bad_columns.push(column);
            }
            row.push(value.unwrap_or(Value::Null));
        }
        Ok((row, problem, bad_columns))
    }

    /// Refuses a value that could not be read only because it lies outside Weir's calendar.
    fn check_year(&self, json: &str, data_type: DataType) -> Result<()> {
        match (serde_json::from_str::<String>(json), data_type) {
            (Ok(text), _) => self.times.check_year(self.dialect, &text, data_type),
            (Err(_), DataType::Instant(_)) if json.parse::<i64>().is_ok() => {
                Err(datetime::beyond_calendar())
            }
            _ => Ok(()),
        }
    }

    fn value(&self, json: &str, data_type: DataType) -> Option<Value> {
        match (serde_json::from_str::<String>(json), data_type) {
            _ if json == "null" => Some(Value::Null),
            (text, DataType::String) => Some(Value::Text(text.as_deref().unwrap_or(json).into())),
            (Ok(text), DataType::Float | DataType::Double)
                if text.bytes().any(|byte| byte.is_ascii_digit()) =>
            {
                None
            }
            (Ok(_), _) if data_type.is_integer() || data_type == DataType::Boolean => None,
            (Ok(text), _) => self.times.read(self.dialect, &text, data_type),
            (Err(_), DataType::Instant(_)) => {
                let micros = json.parse::<i64>().ok()?.checked_mul(1_000_000)?;
                datetime::micros_in_range(micros).then_some(Value::Int(micros))
            }
            (Err(_), _) if data_type.is_datetime() => None,
            (Err(_), _) => field::spark(self.dialect, json, data_type),
        }
    }

    /// Every key, in alphabetical order, with the narrowest of Spark's types that holds all its
    /// values.
    pub fn discover(&self, files: &[(&String, &String)]) -> Result<Vec<Field>> {
        let mut types: BTreeMap<String, DataType> = BTreeMap::new();
        for (file, text) in files {
            for (line, record) in self.records(&plain_lines(text)) {
                let place = format!("{file}, line {line}");
                let objects = match (record, self.mode) {
                    (Ok(objects), _) => objects,
                    (Err(_), ParseMode::DropMalformed) => continue,
                    (Err(problem), _) => {
                        return Err(
                            Class::MalformedRecordInParsing.error(format!("{place}: {problem}"))
                        );
                    }
                };
                for (key, value) in objects.into_iter().flatten() {
                    let found = type_of(value.get()).ok_or_else(|| {
                        let mut error = Error::unsupported("arrays and structs");
                        error.message += &format!(
                            " There is one in `{key}` at {place}. Declare the columns to read."
                        );
                        error
                    })?;
                    types
                        .entry(key)
                        .and_modify(|known| *known = wider(*known, found))
                        .or_insert(found);
                }
            }
        }
        let settled = |data_type: DataType| {
            if data_type == DataType::Null {
                DataType::String
            } else {
                data_type
            }
        };
        Ok(types
            .into_iter()
            .map(|(name, data_type)| Field::new(name, settled(data_type)))
            .collect())
    }
}

fn type_of(json: &str) -> Option<DataType> {
    let digits = json.trim_start_matches('-').len();
    Some(match json.as_bytes()[0] {
        b'{' | b'[' => return None,
        b'"' => DataType::String,
        b'n' => DataType::Null,
        b't' | b'f' => DataType::Boolean,
        _ if json.parse::<i64>().is_ok() => DataType::BigInt,
        _ if json.contains(['.', 'e', 'E']) || digits > MAX_PRECISION.into() => DataType::Double,
        _ => DataType::Decimal(DecimalType {
            precision: digits.max(20) as u8,
            scale: 0,
        }),
    })
}

fn wider(a: DataType, b: DataType) -> DataType {
    match (a, b) {
        (DataType::Null, other) | (other, DataType::Null) => other,
        _ if a == b => a,
        _ if !a.is_numeric() || !b.is_numeric() => DataType::String,
        (DataType::Double, _) | (_, DataType::Double) => DataType::Double,
        _ => std::cmp::max_by_key(a, b, |whole| {
            whole.as_decimal().map(|decimal| decimal.precision)
        }),
    }
}
