//! Writes typed columns as a CSV file and the CREATE statement that reads it.
//!
//! The statement is ordinary SQL for the chosen engine, and names only the options that the file
//! needs. For Flink it also declares a watermark on the first timestamp that can carry one, with a
//! delay under which no row of the file is late.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::columns::TypedColumn;
use crate::data::datetime::{self, MICROS_PER_SECOND};
use crate::data::{DataType, Dialect};

/// The most digits after the second that Flink allows in a column with a watermark.
const EVENT_TIME_DIGITS: u8 = 3;

/// A user's own file, made ready for a scenario.
#[derive(Clone, Debug, PartialEq)]
pub struct Import {
    /// The CREATE statement that reads the file.
    pub statement: String,
    /// The path that the statement names.
    pub file_name: String,
    /// The clean CSV.
    pub contents: String,
    pub columns: Vec<TypedColumn>,
}

pub fn write(dialect: Dialect, table: &str, columns: Vec<TypedColumn>) -> Import {
    let file_name = format!("{table}.csv");
    let null = null_literal(&columns);
    let source = if dialect.is_spark() {
        spark_source(&file_name, &columns, &null)
    } else {
        flink_source(&file_name, &null)
    };
    let elements = table_elements(dialect, &columns).join(",\n  ");
    Import {
        statement: format!(
            "CREATE TABLE {} (\n  {elements}\n) {source};\n",
            quoted(table)
        ),
        file_name,
        contents: contents(dialect, &columns, &null),
        columns,
    }
}

/// Every cell that is not NULL.
fn texts(columns: &[TypedColumn]) -> impl Iterator<Item = &String> {
    columns
        .iter()
        .flat_map(|column| column.cells.iter().flatten())
}

/// How NULL is written. That is an empty field, unless the table has empty strings, or has one
/// column, whose blank lines the engines would skip. Then it is a word that is not among the
/// values.
fn null_literal(columns: &[TypedColumn]) -> String {
    let has_blank_line = matches!(columns, [only] if only.cells.contains(&None));
    if !has_blank_line && !texts(columns).any(String::is_empty) {
        return String::new();
    }
    let taken: BTreeSet<&String> = texts(columns)
        .filter(|text| text.starts_with("NULL"))
        .collect();
    let mut word = "NULL".to_owned();
    while taken.contains(&word) {
        word.push('_');
    }
    word
}

fn contents(dialect: Dialect, columns: &[TypedColumn], null: &str) -> String {
    let mut contents = String::new();
    let mut add_line = |fields: Vec<Cow<'_, str>>| {
        contents += &fields.join(",");
        contents.push('\n');
    };
    // Flink's CSV format has no header.
    if dialect.is_spark() {
        add_line(columns.iter().map(|column| field(&column.name)).collect());
    }
    let rows = columns.first().map_or(0, |column| column.cells.len());
    for row in 0..rows {
        let cells = columns.iter().map(|column| column.cells[row].as_deref());
        add_line(cells.map(|cell| cell.map_or(null.into(), field)).collect());
    }
    contents
}

/// Writes one field. The `csv` crate would not quote an empty string, or the spaces around a value,
/// which the engines may then lose.
fn field(text: &str) -> Cow<'_, str> {
    let needs_quotes =
        text.is_empty() || text.trim() != text || text.contains([',', '"', '\n', '\r']);
    if needs_quotes {
        format!("\"{}\"", text.replace('"', "\"\"")).into()
    } else {
        text.into()
    }
}

fn quoted(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

/// Spark reads doubled quotes, backslashes and quoted line breaks as RFC 4180 does only when it is
/// told to.
fn spark_source(file_name: &str, columns: &[TypedColumn], null: &str) -> String {
    let file_contains = |characters: [char; 2]| {
        let names = columns.iter().map(|column| &column.name);
        texts(columns)
            .chain(names)
            .any(|text| text.contains(characters))
    };
    let path = file_name.replace('\\', "\\\\").replace('\'', "\\'");
    let mut options = format!("path '{path}', header 'true'");
    if file_contains(['"', '\\']) {
        options += ", escape '\"'";
    }
    if file_contains(['\n', '\r']) {
        options += ", multiLine 'true'";
    }
    if !null.is_empty() {
        options += &format!(", nullValue '{null}'");
    }
    format!("USING csv OPTIONS ({options})")
}

fn flink_source(file_name: &str, null: &str) -> String {
    let path = file_name.replace('\'', "''");
    format!(
        "WITH ('connector' = 'filesystem', 'path' = '{path}', 'format' = 'csv', \
         'csv.null-literal' = '{null}')"
    )
}

/// What stands between the statement's parentheses: the columns, and for Flink perhaps a watermark.
fn table_elements(dialect: Dialect, columns: &[TypedColumn]) -> Vec<String> {
    let mut elements = Vec::new();
    let mut watermark = None;
    for column in columns {
        let name = quoted(&column.name);
        let mut data_type = column.data_type;
        if !dialect.is_spark()
            && watermark.is_none()
            && data_type.is_timestamp()
            && !column.cells.contains(&None)
            && let Some(delay) = interval_literal(watermark_delay_seconds(&column.cells))
        {
            watermark = Some(format!("WATERMARK FOR {name} AS {name} - {delay}"));
            data_type = DataType::TimestampNtz(EVENT_TIME_DIGITS);
        }
        elements.push(format!("{name} {}", dialect.sql_type(data_type)));
    }
    if let Some(watermark) = watermark {
        elements.push(watermark);
    }
    elements
}

/// Writes a delay, rounded up in the finest unit in which it takes at most two digits, as Flink's
/// intervals must. Days may be declared to have three. Returns `None` beyond 99 years.
fn interval_literal(seconds: i64) -> Option<String> {
    const DAY: u64 = 86_400;
    let units = [
        ("SECOND", 1, 99),
        ("MINUTE", 60, 99),
        ("HOUR", 3_600, 99),
        ("DAY(3)", DAY, 999),
        ("YEAR", 365 * DAY, 99),
    ];
    for (unit, unit_seconds, count_max) in units {
        let count = seconds.unsigned_abs().div_ceil(unit_seconds);
        if count <= count_max {
            return Some(format!("INTERVAL '{count}' {unit}"));
        }
    }
    None
}

/// The least delay that keeps the watermark below every row still to come. A row *at* the watermark
/// is late too.
fn watermark_delay_seconds(times: &[Option<String>]) -> i64 {
    let mut newest = i64::MIN;
    let mut delay = 0;
    for text in times.iter().flatten() {
        let Some(time) = datetime::parse(text) else {
            continue;
        };
        let time = datetime::truncate(time, EVENT_TIME_DIGITS);
        if time <= newest {
            delay = delay.max((newest - time) / MICROS_PER_SECOND + 1);
        }
        newest = newest.max(time);
    }
    delay
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_watermark_stays_just_below_the_latest_straggler() {
        let delay = |seconds: [&str; 3]| {
            watermark_delay_seconds(&seconds.map(|at| Some(format!("2024-03-07 10:00:{at}"))))
        };
        assert_eq!(delay(["01", "02", "03"]), 0);
        assert_eq!(delay(["01", "01", "02"]), 1);
        assert_eq!(delay(["09", "04.5", "08"]), 5);
        assert_eq!(delay(["09", "08", "04"]), 6);
    }
}
