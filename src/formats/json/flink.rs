//! Flink's formats `json` and `debezium-json`. The first is read as by Flink's
//! `JsonParserRowDataDeserializationSchema`, and the second wraps the same rows in change events.
//!
//! Flink converts freely. A string is parsed like a CSV field, and an INT drops the fraction of
//! `2.5`. A value that cannot be converted fails the job, unless the option `ignore-parse-errors`
//! is on. Then the value becomes NULL, and a line that is not JSON is skipped.

use super::debezium::{ChangeEvent, EventLayout};
use super::jackson::{self, Fractions};
use super::object::{JsonObject, as_string, is_floating, parse_objects};
use crate::base::error::{Class, Error, Result, did_you_mean};
use crate::data::{DataType, Dialect, Field, Row, RowKind, Value, datetime};
use crate::formats::field::{self, FieldReading};
use crate::formats::file_rows::{FileRows, FileRowsBuilder};
use crate::formats::option::GivenOption;
use crate::formats::text::{found_in, normalize_lines, shown};

/// The options that affect reading, without their prefix.
const OPTIONS: [&str; 4] = [
    "ignore-parse-errors",
    "fail-on-missing-field",
    "timestamp-format.standard",
    "schema-include",
];

const NOT_AN_OBJECT: &str = "this is not a JSON object. Each line has to hold a whole one.";

#[derive(Clone, Copy, PartialEq)]
pub enum FlinkJsonKind {
    /// Each object is a row to insert.
    Plain,
    /// Each object is a change event.
    Debezium,
}

/// How timestamps are written: Flink's `TimestampFormat`.
#[derive(Clone, Copy, PartialEq)]
enum TimestampStandard {
    /// `2024-03-07 10:30:00`.
    Sql,
    /// `2024-03-07T10:30:00`.
    Iso8601,
}

/// How a JSON table is read, according to its options.
#[derive(Clone, Copy)]
pub struct FlinkJson {
    dialect: Dialect,
    kind: FlinkJsonKind,
    ignores_errors: bool,
    fails_on_missing_field: bool,
    timestamps: TimestampStandard,
    event_layout: EventLayout,
}

impl FlinkJson {
    pub fn new(dialect: Dialect, kind: FlinkJsonKind) -> FlinkJson {
        FlinkJson {
            dialect,
            kind,
            ignores_errors: false,
            fails_on_missing_field: false,
            timestamps: TimestampStandard::Sql,
            event_layout: EventLayout::Bare,
        }
    }

    pub fn is_debezium(&self) -> bool {
        self.kind == FlinkJsonKind::Debezium
    }

    fn option_prefix(&self) -> &'static str {
        match self.kind {
            FlinkJsonKind::Plain => "json.",
            FlinkJsonKind::Debezium => "debezium-json.",
        }
    }

    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let option = GivenOption { key, value };
        let Some(name) = key.strip_prefix(self.option_prefix()) else {
            return Err(self.unknown_option(key));
        };
        match name {
            "ignore-parse-errors" => self.ignores_errors = option.flag()?,
            "fail-on-missing-field" if !self.is_debezium() => {
                self.fails_on_missing_field = option.flag()?;
            }
            "schema-include" if self.is_debezium() => {
                self.event_layout = if option.flag()? {
                    EventLayout::WithSchema
                } else {
                    EventLayout::Bare
                };
            }
            "timestamp-format.standard" => {
                self.timestamps = match value {
                    "SQL" => TimestampStandard::Sql,
                    "ISO-8601" => TimestampStandard::Iso8601,
                    _ => return Err(option.invalid("'SQL' or 'ISO-8601'")),
                };
            }
            // These options affect only writing.
            _ if name.starts_with("encode.") || name.starts_with("map-null-key.") => {}
            _ => return Err(self.unknown_option(key)),
        }
        Ok(())
    }

    fn unknown_option(&self, key: &str) -> Error {
        let known = OPTIONS.map(|name| format!("{}{name}", self.option_prefix()));
        let hint = did_you_mean(key, known.iter().map(String::as_str));
        Class::WeirInvalidQuery.error(format!("This JSON table has no option `{key}`.{hint}"))
    }

    /// Reads `text` into rows with these `fields`. Messages refer to the text as `file`.
    pub fn read(&self, file: &str, text: &str, fields: &[Field]) -> Result<FileRows> {
        let is_decimal = |field: &Field| matches!(field.data_type, DataType::Decimal(_));
        let fractions = if fields.iter().any(is_decimal) {
            Fractions::Decimals
        } else {
            Fractions::Doubles
        };
        self.read_with(fractions, file, text, fields)
    }

    /// Reads the file as Flink does for a query that uses none of the DECIMAL columns among
    /// `fields`. That changes how numbers are written inside a STRING: see [`Fractions`].
    pub fn read_without_decimals(
        &self,
        file: &str,
        text: &str,
        fields: &[Field],
    ) -> Result<FileRows> {
        self.read_with(Fractions::Doubles, file, text, fields)
    }

    fn read_with(
        &self,
        fractions: Fractions,
        file: &str,
        text: &str,
        fields: &[Field],
    ) -> Result<FileRows> {
        let mut reader = FlinkJsonReader {
            format: self,
            fractions,
            fields,
            file,
            line: 0,
            output: FileRowsBuilder::new(fields),
        };
        for source in normalize_lines(text).lines() {
            reader.line += 1;
            if !source.trim().is_empty() {
                reader.read_line(source)?;
            }
        }
        Ok(reader.output.finish(file))
    }
}

/// Why a line produces no rows.
enum LineFault {
    /// Flink cannot read the line either, for this reason.
    Malformed(String),
    /// The line has a timestamp that is finer than Weir can hold.
    TooFine,
}

impl<T: Into<String>> From<T> for LineFault {
    fn from(reason: T) -> LineFault {
        LineFault::Malformed(reason.into())
    }
}

/// The reading of one file.
struct FlinkJsonReader<'a> {
    format: &'a FlinkJson,
    fractions: Fractions,
    fields: &'a [Field],
    file: &'a str,
    /// The line that is being read, counting from 1.
    line: u64,
    output: FileRowsBuilder,
}

impl FlinkJsonReader<'_> {
    fn read_line(&mut self, source: &str) -> Result<()> {
        let added = match self.format.kind {
            FlinkJsonKind::Plain => self.add_inserts(source),
            FlinkJsonKind::Debezium => self.add_changes(source),
        };
        match added {
            Ok(()) => Ok(()),
            Err(LineFault::TooFine) => Err(found_in(
                datetime::nanoseconds_refusal(),
                self.file,
                self.line,
            )),
            Err(LineFault::Malformed(problem)) if self.format.ignores_errors => {
                self.warn(&format!("{problem} The line is skipped."));
                Ok(())
            }
            Err(LineFault::Malformed(problem)) => {
                let message = format!("{}, line {}: {problem}", self.file, self.line);
                Err(Class::WeirInvalidData.error(message))
            }
        }
    }

    /// Adds the rows of one line of plain JSON: all of them, or none.
    fn add_inserts(&mut self, source: &str) -> Result<(), LineFault> {
        let mut rows = Vec::new();
        for object in parse_objects(source).map_err(|_| NOT_AN_OBJECT)? {
            rows.push(self.convert_row(&object)?);
        }
        for row in rows {
            self.output.push(&row, self.line);
        }
        Ok(())
    }

    /// Adds the rows of one change event. An update adds both of its rows, or neither.
    fn add_changes(&mut self, source: &str) -> Result<(), LineFault> {
        let object = serde_json::from_str(source).map_err(|_| NOT_AN_OBJECT)?;
        let event = ChangeEvent::new(object, self.format.event_layout)?;
        let mut changes: Vec<(RowKind, Row)> = Vec::new();
        for &kind in event.row_kinds()? {
            changes.push((kind, self.convert_row(&event.row(kind)?)?));
        }
        for (kind, row) in changes {
            self.output.push_change(kind, &row, self.line);
        }
        Ok(())
    }

    fn convert_row(&mut self, object: &JsonObject<'_>) -> Result<Row, LineFault> {
        let mut row = Row::with_capacity(self.fields.len());
        for field in self.fields {
            let json = match object.get(&field.name) {
                Some(value) => value.get(),
                None if self.format.fails_on_missing_field => {
                    return Err(format!("there is no `{}`.", field.name).into());
                }
                None => "null",
            };
            row.push(self.convert_field(json, field)?);
        }
        Ok(row)
    }

    /// Converts the value of one field, and warns if the result is not what the file says.
    fn convert_field(&mut self, json: &str, field: &Field) -> Result<Value, LineFault> {
        let substitute = match self.read_value(json, field.data_type) {
            FieldReading::Exact(value) => return Ok(value),
            FieldReading::Altered(value) => value,
            FieldReading::Malformed if self.format.ignores_errors => Value::Null,
            FieldReading::Malformed => return Err(self.invalid_value(json, field).into()),
            FieldReading::TooFine => return Err(LineFault::TooFine),
        };
        let problem = self.invalid_value(json, field);
        let printed = self
            .format
            .dialect
            .print(substitute.cell(), field.data_type);
        let printed = printed.as_deref().unwrap_or("NULL");
        self.warn(&format!("{problem} It is read as {printed}."));
        Ok(substitute)
    }

    fn read_value(&self, json: &str, data_type: DataType) -> FieldReading {
        if json == "null" {
            return FieldReading::Exact(Value::Null);
        }
        if let Some(text) = as_string(json) {
            return self.read_string(&text, data_type);
        }
        let dialect = self.format.dialect;
        // The plain format copies a lone number into a STRING as it is written. Debezium's parses
        // each line into a tree first, and prints the number from there.
        let goes_through_tree = self.format.is_debezium() || json.starts_with(['{', '[']);
        if data_type == DataType::String && goes_through_tree {
            return match jackson::rewritten(json, self.fractions, dialect) {
                Some(text) => field::read_as_flink(dialect, &text, data_type),
                None => FieldReading::Malformed,
            };
        }
        if matches!(data_type, DataType::Int | DataType::BigInt)
            && is_floating(json)
            && let Ok(number) = json.parse()
        {
            return truncate_to_integer(number, data_type);
        }
        field::read_as_flink(dialect, json, data_type)
    }

    fn read_string(&self, text: &str, data_type: DataType) -> FieldReading {
        let dialect = self.format.dialect;
        if data_type.is_timestamp() && self.format.timestamps == TimestampStandard::Iso8601 {
            return match iso_to_sql_timestamp(text) {
                Some(text) => field::read_as_flink(dialect, &text, data_type),
                None => FieldReading::Malformed,
            };
        }
        // Debezium's format does not trim a decimal.
        let is_decimal = matches!(data_type, DataType::Decimal(_));
        if is_decimal && self.format.is_debezium() && text.trim() != text {
            return FieldReading::Malformed;
        }
        field::read_as_flink(dialect, text, data_type)
    }

    /// The sentence on a value that is not of its field's type, with a hint if it seems to be a
    /// timestamp in the other standard.
    fn invalid_value(&self, json: &str, field: &Field) -> String {
        let name = &field.name;
        let expected = self.format.dialect.sql_type(field.data_type);
        let mut problem = format!("{} in `{name}` is not a valid {expected}.", shown(json));
        let apparent_standard = if json.contains('T') {
            TimestampStandard::Iso8601
        } else {
            TimestampStandard::Sql
        };
        if field.data_type.is_timestamp() && apparent_standard != self.format.timestamps {
            let prefix = self.format.option_prefix();
            problem +=
                &format!(" See '{prefix}timestamp-format.standard', which is 'SQL' or 'ISO-8601'.");
        }
        problem
    }

    fn warn(&mut self, problem: &str) {
        self.output
            .warn(|| format!("{}, line {}: {problem}", self.file, self.line));
    }
}

/// Rewrites `2024-03-07T10:30Z` as `2024-03-07 10:30:00Z`. ISO-8601 may leave out the seconds.
fn iso_to_sql_timestamp(iso: &str) -> Option<String> {
    let (date, time) = iso.split_once('T')?;
    let clock = time.trim_end_matches('Z');
    let zone = &time[clock.len()..];
    let lacks_seconds = clock.matches(':').count() == 1;
    let seconds = if lacks_seconds { ":00" } else { "" };
    Some(format!("{date} {clock}{seconds}{zone}"))
}

/// An INT or a BIGINT drops the fraction of a number that is within its range.
fn truncate_to_integer(number: f64, data_type: DataType) -> FieldReading {
    let range = match data_type {
        DataType::Int => f64::from(i32::MIN)..=f64::from(i32::MAX),
        _ => i64::MIN as f64..=i64::MAX as f64,
    };
    if !range.contains(&number) {
        FieldReading::Malformed
    } else if number.fract() == 0.0 {
        FieldReading::Exact(Value::Int(number as i64))
    } else {
        FieldReading::Altered(Value::Int(number as i64))
    }
}
