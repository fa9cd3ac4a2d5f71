//! JSON tables as Spark reads them, which is the work of its `JacksonParser`.
//!
//! A missing key is NULL, and a key without a column is ignored. Spark converts little: a string is
//! not a number, nor is a number a date. But anything can be read as a STRING, and an integer as a
//! TIMESTAMP_LTZ. The option `mode` decides what becomes of a record that does not fit.

use super::object::{JsonObject, as_string, parse_objects};
use crate::base::error::{Class, Error, Result};
use crate::data::datetime::{self, MICROS_PER_SECOND};
use crate::data::{DataType, Dialect, Field, Row, Value};
use crate::formats::field;
use crate::formats::file_rows::{FileRows, FileRowsBuilder};
use crate::formats::malformed::Noticed;
use crate::formats::option::{GivenOption, ParseMode};
use crate::formats::text::{found_in, normalize_lines, shown};
use crate::formats::time_formats::TimeFormats;

/// How a JSON table is read, according to its options: Spark's `JSONOptions`.
pub struct SparkJson {
    dialect: Dialect,
    pub(super) mode: ParseMode,
    times: TimeFormats,
    /// Whether each file is one JSON value, which may span many lines.
    is_multi_line: bool,
}

/// One line of a file, or with `multiLine` the whole file.
pub(super) struct JsonRecord<'t> {
    /// The line on which the record starts, or on which it turned out to be malformed.
    pub line: u64,
    /// The record's objects, or the sentence that says why it has none.
    pub objects: Result<Vec<JsonObject<'t>>, String>,
}

/// A row, with NULL wherever a value could not be read.
struct ConvertedRow {
    values: Row,
    /// The sentence on the first thing that could not be read.
    problem: Option<String>,
    /// The columns whose values could not be read. There are none if the record is not even JSON.
    bad_columns: Vec<usize>,
}

impl SparkJson {
    pub fn new(dialect: Dialect) -> SparkJson {
        SparkJson {
            dialect,
            mode: ParseMode::Permissive,
            times: TimeFormats::default(),
            is_multi_line: false,
        }
    }

    pub fn is_multi_line(&self) -> bool {
        self.is_multi_line
    }

    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let option = GivenOption { key, value };
        if self.times.try_set(option)? {
            return Ok(());
        }
        match key.to_lowercase().as_str() {
            "mode" => self.mode = option.mode()?,
            "multiline" => self.is_multi_line = option.flag()?,
            // People carry these over from CSV, and Spark ignores them.
            "header" | "inferschema" => {}
            _ => {
                return Err(Error::unsupported(format!(
                    "the option `{key}` of a JSON table"
                )));
            }
        }
        Ok(())
    }

    /// Parses the records one by one, and skips blank lines.
    pub(super) fn records<'t>(&self, text: &'t str) -> impl Iterator<Item = JsonRecord<'t>> {
        let sources: Vec<&str> = if self.is_multi_line {
            vec![text]
        } else {
            text.lines().collect()
        };
        (1..)
            .zip(sources)
            .filter(|(_, source)| !source.trim().is_empty())
            .map(|(line, source)| self.parse_record(line, source))
    }

    fn parse_record<'t>(&self, line: u64, source: &'t str) -> JsonRecord<'t> {
        match parse_objects(source) {
            Ok(objects) => JsonRecord {
                line,
                objects: Ok(objects),
            },
            Err(error) => {
                let mut problem = "this is not a JSON object.".to_owned();
                if !self.is_multi_line {
                    problem += " If one spans several lines, add multiLine 'true'.";
                }
                JsonRecord {
                    line: line + error.line().saturating_sub(1) as u64,
                    objects: Err(problem),
                }
            }
        }
    }

    /// Reads `text` into rows with these `fields`. Messages refer to the text as `file`.
    pub fn read(&self, file: &str, text: &str, fields: &[Field]) -> Result<FileRows> {
        let text = normalize_lines(text);
        let mut output = FileRowsBuilder::new(fields);
        for JsonRecord { line, objects } in self.records(&text) {
            let rows = match objects {
                Ok(objects) => {
                    let rows = objects
                        .iter()
                        .map(|object| self.convert_row(object, fields));
                    rows.collect::<Result<_>>()
                        .map_err(|refusal| found_in(refusal, file, line))?
                }
                Err(problem) => vec![ConvertedRow {
                    values: vec![Value::Null; fields.len()],
                    problem: Some(problem),
                    bad_columns: Vec::new(),
                }],
            };
            for row in rows {
                self.add_row(&mut output, row, file, line)?;
            }
        }
        Ok(output.finish(file))
    }

    /// Adds a row to the output. If it has a problem, the mode decides whether it is kept.
    fn add_row(
        &self,
        output: &mut FileRowsBuilder,
        row: ConvertedRow,
        file: &str,
        line: u64,
    ) -> Result<()> {
        if let Some(problem) = row.problem {
            let problem = format!("{file}, line {line}: {problem}");
            match self.mode {
                ParseMode::FailFast => return Err(Class::MalformedRecordInParsing.error(problem)),
                ParseMode::Permissive => output.warn(|| problem + " It is read as NULL."),
                // Every query notices a record that is not JSON.
                ParseMode::DropMalformed if row.bad_columns.is_empty() => {
                    output.warn(|| problem + " The row is skipped.");
                    return Ok(());
                }
                ParseMode::DropMalformed => {
                    output.warn(|| problem + " A query that reads this column skips the row.");
                    for column in row.bad_columns {
                        output.mark_next_row(Noticed::InColumn(column));
                    }
                }
            }
        }
        output.push(&row.values, line);
        Ok(())
    }

    /// Converts an object to a row. Fails only on a value that Spark can read and Weir cannot.
    fn convert_row(&self, object: &JsonObject<'_>, fields: &[Field]) -> Result<ConvertedRow> {
        let mut row = ConvertedRow {
            values: Row::new(),
            problem: None,
            bad_columns: Vec::new(),
        };
        for (column, field) in fields.iter().enumerate() {
            let json = object.get(&field.name).map_or("null", |value| value.get());
            if let Some(value) = self.convert_value(json, field.data_type) {
                row.values.push(value);
                continue;
            }
            self.check_year(json, field.data_type)?;
            if row.problem.is_none() {
                let name = &field.name;
                let expected = self.dialect.sql_type(field.data_type);
                row.problem = Some(format!(
                    "{} in `{name}` is not a valid {expected}.",
                    shown(json)
                ));
            }
            row.bad_columns.push(column);
            row.values.push(Value::Null);
        }
        Ok(row)
    }

    /// Converts one value, or returns `None` if it is malformed.
    fn convert_value(&self, json: &str, data_type: DataType) -> Option<Value> {
        if json == "null" {
            return Some(Value::Null);
        }
        match as_string(json) {
            Some(text) => self.convert_string(&text, data_type),
            None => self.convert_non_string(json, data_type),
        }
    }

    fn convert_string(&self, text: &str, data_type: DataType) -> Option<Value> {
        let has_digit = || text.bytes().any(|byte| byte.is_ascii_digit());
        match data_type {
            DataType::String => Some(Value::Text(text.into())),
            DataType::Boolean => None,
            _ if data_type.is_integer() => None,
            // A string may hold only the doubles that JSON has no number for, such as NaN.
            DataType::Float | DataType::Double if has_digit() => None,
            _ => self.times.read(self.dialect, text, data_type),
        }
    }

    fn convert_non_string(&self, json: &str, data_type: DataType) -> Option<Value> {
        match data_type {
            DataType::String => Some(Value::Text(json.into())),
            DataType::TimestampLtz(_) => {
                let seconds: i64 = json.parse().ok()?;
                let micros = seconds.checked_mul(MICROS_PER_SECOND)?;
                datetime::micros_in_range(micros).then_some(Value::Int(micros))
            }
            DataType::Date | DataType::TimestampNtz(_) => None,
            _ => field::read_as_spark(self.dialect, json, data_type),
        }
    }

    /// Takes a second look at a malformed value, and fails if all that is wrong with it is a year
    /// outside Weir's calendar.
    fn check_year(&self, json: &str, data_type: DataType) -> Result<()> {
        if let Some(text) = as_string(json) {
            return self.times.check_year(self.dialect, &text, data_type);
        }
        if matches!(data_type, DataType::TimestampLtz(_)) && json.parse::<i64>().is_ok() {
            return Err(datetime::year_out_of_range_refusal());
        }
        Ok(())
    }
}
