//! Flink's JSON formats: an object a line, which for Debezium is a change with the row `before` and
//! `after` it.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::field::{self, FieldReading};
use super::jackson::{self, Fractions};
use super::options::GivenOption;
use super::read::{FileRows, Warnings};
use super::records::{found_in, plain_lines, shown};
use super::time_formats::TimeFormats;
use crate::base::error::{Class, Result, did_you_mean};
use crate::data::{BatchBuilder, DataType, Dialect, Field, Row, RowKind, Value, datetime};

type Object<'t> = BTreeMap<String, &'t RawValue>;

/// Why a line gives no rows.
enum Problem {
    /// Flink cannot read it either, for this reason.
    Malformed(String),
    /// It has a timestamp that is finer than Weir keeps.
    TooFine,
}

impl<T: Into<String>> From<T> for Problem {
    fn from(reason: T) -> Problem {
        Problem::Malformed(reason.into())
    }
}

const OPTIONS: [&str; 4] = [
    "ignore-parse-errors",
    "fail-on-missing-field",
    "timestamp-format.standard",
    "schema-include",
];

#[derive(Clone, Copy)]
pub struct FlinkJson {
    dialect: Dialect,
    pub is_debezium: bool,
    ignores_errors: bool,
    needs_every_field: bool,
    has_iso_times: bool,
    /// Whether each change is wrapped, beside its schema.
    has_envelope: bool,
    fractions: Fractions,
}

impl FlinkJson {
    pub fn new(dialect: Dialect, is_debezium: bool) -> FlinkJson {
        let (ignores_errors, needs_every_field, has_iso_times, has_envelope) = Default::default();
        FlinkJson {
            dialect,
            is_debezium,
            ignores_errors,
            needs_every_field,
            has_iso_times,
            has_envelope,
            fractions: Fractions::Doubles,
        }
    }

    fn prefix(&self) -> &'static str {
        if self.is_debezium {
            "debezium-json."
        } else {
            "json."
        }
    }

    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        let option = GivenOption { key, value };
        match key.strip_prefix(self.prefix()).unwrap_or_default() {
            "ignore-parse-errors" => self.ignores_errors = option.flag()?,
            "fail-on-missing-field" if !self.is_debezium => {
                self.needs_every_field = option.flag()?
            }
            "schema-include" if self.is_debezium => self.has_envelope = option.flag()?,
            "timestamp-format.standard" if ["SQL", "ISO-8601"].contains(&value) => {
                self.has_iso_times = value != "SQL"
            }
            "timestamp-format.standard" => return Err(option.invalid("'SQL' or 'ISO-8601'")),
            // These are for writing.
            rest if rest.starts_with("encode.") || rest.starts_with("map-null-key.") => {}
            _ => {
                let known = OPTIONS.map(|option| format!("{}{option}", self.prefix()));
                let hint = did_you_mean(key, known.iter().map(String::as_str));
                return Err(Class::WeirInvalidQuery
                    .error(format!("This JSON table has no option `{key}`.{hint}")));
            }
        }
        Ok(())
    }

    pub fn read(&self, file: &str, text: &str, fields: &[Field]) -> Result<FileRows> {
        let has_decimal = fields
            .iter()
            .any(|field| matches!(field.data_type, DataType::Decimal(_)));
        let fractions = if has_decimal {
            Fractions::Decimals
        } else {
            Fractions::Doubles
        };
        FlinkJson { fractions, ..*self }.read_lines(file, text, fields)
    }

    /// As Flink reads the file for a query that uses none of the DECIMAL columns among `fields`.
    pub fn read_without_decimals(
        &self,
        file: &str,
        text: &str,
        fields: &[Field],
    ) -> Result<FileRows> {
        FlinkJson {
            fractions: Fractions::Doubles,
            ..*self
        }
        .read_lines(file, text, fields)
    }

    fn read_lines(&self, file: &str, text: &str, fields: &[Field]) -> Result<FileRows> {
        let (text, mut warnings, mut lines, mut kinds) =
            (plain_lines(text), Warnings::default(), vec![], vec![]);
        let mut rows = BatchBuilder::new(fields.iter().map(|field| field.data_type));
        for (line, record) in (1..)
            .zip(text.lines())
            .filter(|(_, record)| !record.trim().is_empty())
        {
            let mut warn =
                |problem: String| warnings.add(|| format!("{file}, line {line}: {problem}"));
            match self.changes(record, fields, &mut warn) {
                Ok(changes) => changes.into_iter().for_each(|(kind, row)| {
                    rows.push(row.iter().map(Value::cell));
                    lines.push(line);
                    kinds.extend(self.is_debezium.then_some(kind));
                }),
                Err(Problem::Malformed(problem)) if self.ignores_errors => {
                    warn(problem + " The line is skipped.")
                }
                Err(Problem::TooFine) => return Err(found_in(datetime::too_fine(), file, line)),
                Err(Problem::Malformed(problem)) => {
                    return Err(
                        Class::WeirInvalidData.error(format!("{file}, line {line}: {problem}"))
                    );
                }
            }
        }
        Ok(FileRows {
            rows: rows.finish(),
            lines,
            kinds,
            malformed: Vec::new(),
            warnings: warnings.finish(file),
        })
    }

    fn changes(
        &self,
        record: &str,
        fields: &[Field],
        warn: &mut dyn FnMut(String),
    ) -> Result<Vec<(RowKind, Row)>, Problem> {
        let not_an_object =
            |_| "this is not a JSON object. Each line has to hold a whole one.".to_owned();
        if !self.is_debezium {
            let objects: Vec<Object<'_>> = match record.trim_start().starts_with('[') {
                true => serde_json::from_str(record).map_err(not_an_object)?,
                false => vec![serde_json::from_str(record).map_err(not_an_object)?],
            };
            return objects
                .iter()
                .map(|object| Ok((RowKind::Insert, self.row(object, fields, warn)?)))
                .collect();
        }
        let mut change: Object<'_> = serde_json::from_str(record).map_err(not_an_object)?;
        match (inner(&change, "payload"), self.has_envelope) {
            (Some(payload), true) => change = payload,
            (Some(_), false) => {
                return Err(
                    "the change is inside `payload`. Add 'debezium-json.schema-include' = 'true'."
                        .into(),
                );
            }
            (None, true) => {
                return Err(
                    "there is no `payload`, which 'debezium-json.schema-include' promises.".into(),
                );
            }
            (None, false) => {}
        }
        let sides: &[(RowKind, &str)] = match change.get("op").map(|op| op.get().trim_matches('"'))
        {
            Some("c" | "r") => &[(RowKind::Insert, "after")],
            Some("u") => &[
                (RowKind::UpdateBefore, "before"),
                (RowKind::UpdateAfter, "after"),
            ],
            Some("d") => &[(RowKind::Delete, "before")],
            _ => return Err("`op` has to be c, r, u or d.".into()),
        };
        let side = |&(kind, name): &(RowKind, &str)| {
            let row = inner(&change, name)
                .ok_or_else(|| format!("this change needs the whole row in `{name}`."))?;
            Ok((kind, self.row(&row, fields, warn)?))
        };
        sides.iter().map(side).collect()
    }

    fn row(
        &self,
        object: &Object<'_>,
        fields: &[Field],
        warn: &mut dyn FnMut(String),
    ) -> Result<Row, Problem> {
        let value = |Field {
                         name, data_type, ..
                     }: &Field| {
            let json = match object.get(name) {
                None if self.needs_every_field => {
                    return Err(format!("there is no `{name}`.").into());
                }
                found => found.map_or("null", |value| value.get()),
            };
            let problem = || {
                let is_other_standard =
                    data_type.is_timestamp() && json.contains('T') != self.has_iso_times;
                let hint = format!(
                    " See '{}timestamp-format.standard', which is 'SQL' or 'ISO-8601'.",
                    self.prefix()
                );
                let (expected, hint) = (
                    self.dialect.sql_type(*data_type),
                    if is_other_standard { &hint } else { "" },
                );
                format!(
                    "{} in `{name}` is not a valid {expected}.{hint}",
                    shown(json)
                )
            };
            let value = match self.value(json, *data_type) {
                FieldReading::Exact(value) => return Ok(value),
                FieldReading::Altered(value) => value,
                FieldReading::Malformed if self.ignores_errors => Value::Null,
                FieldReading::Malformed => return Err(problem().into()),
                FieldReading::TooFine => return Err(Problem::TooFine),
            };
            let printed = self.dialect.print(value.cell(), *data_type);
            warn(format!(
                "{} It is read as {}.",
                problem(),
                printed.as_deref().unwrap_or("NULL")
            ));
            Ok(value)
        };
        fields.iter().map(value).collect()
    }

    fn value(&self, json: &str, data_type: DataType) -> FieldReading {
        let read = |text: &str| field::read(self.dialect, &TimeFormats::default(), text, data_type);
        if json == "null" {
            return FieldReading::Exact(Value::Null);
        }
        if let Ok(text) = serde_json::from_str::<String>(json) {
            return match data_type {
                DataType::Timestamp(_) | DataType::Instant(_) if self.has_iso_times => {
                    in_sql_form(&text).map_or(FieldReading::Malformed, |text| read(&text))
                }
                DataType::Decimal(_) if self.is_debezium && text.trim() != text => {
                    FieldReading::Malformed
                }
                _ => read(&text),
            };
        }
        // The plain format copies a lone number as it is written. Debezium's parses each line into
        // a tree first.
        if data_type == DataType::String && (self.is_debezium || json.starts_with(['{', '['])) {
            return jackson::rewritten(json, self.fractions, self.dialect)
                .map_or(FieldReading::Malformed, |text| read(&text));
        }
        match (data_type, json.parse::<f64>()) {
            (DataType::Int | DataType::BigInt, Ok(number)) if json.contains(['.', 'e', 'E']) => {
                whole_part(number, data_type)
            }
            _ => read(json),
        }
    }
}

/// An ISO-8601 time, whose seconds may be left out, with a space for its `T` and with seconds.
fn in_sql_form(iso: &str) -> Option<String> {
    let (day, time) = iso.split_once('T')?;
    let clock = time.trim_end_matches('Z');
    let seconds = if clock.matches(':').count() == 1 {
        ":00"
    } else {
        ""
    };
    Some(format!("{day} {clock}{seconds}{}", &time[clock.len()..]))
}

/// An INT or a BIGINT drops the fraction of a number that is within its range.
fn whole_part(number: f64, data_type: DataType) -> FieldReading {
    let range = match data_type {
        DataType::Int => f64::from(i32::MIN)..=f64::from(i32::MAX),
        _ => i64::MIN as f64..=i64::MAX as f64,
    };
    match Value::Int(number as i64) {
        _ if !range.contains(&number) => FieldReading::Malformed,
        whole if number.fract() == 0.0 => FieldReading::Exact(whole),
        whole => FieldReading::Altered(whole),
    }
}

fn inner<'t>(object: &Object<'t>, key: &str) -> Option<Object<'t>> {
    serde_json::from_str(object.get(key)?.get()).ok()
}
