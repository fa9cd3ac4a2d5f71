//! Writes typed columns as a CSV file and the CREATE statement that reads it.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::Import;
use super::columns::TypedColumn;
use crate::data::datetime::{self, MICROS_PER_SECOND};
use crate::data::{DataType, Dialect};

/// Flink allows no finer column under a watermark.
const EVENT_TIME_DIGITS: u8 = 3;

pub fn write(dialect: Dialect, table: &str, columns: Vec<TypedColumn>) -> Import {
    let file_name = format!("{table}.csv");
    let null = null_literal(&columns);
    let (elements, source) = if dialect.is_spark() {
        (
            columns
                .iter()
                .map(|column| declare(dialect, column, column.data_type))
                .collect(),
            spark_source(&file_name, &columns, &null),
        )
    } else {
        (
            flink_elements(dialect, &columns),
            flink_source(&file_name, &null),
        )
    };
    let statement = format!(
        "CREATE TABLE {} (\n  {}\n) {source};\n",
        quoted(table),
        elements.join(",\n  ")
    );
    Import {
        statement,
        file_name,
        contents: contents(dialect, &columns, &null),
        columns,
    }
}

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
    if dialect.is_spark() {
        contents += &columns
            .iter()
            .map(|column| field(&column.name))
            .collect::<Vec<_>>()
            .join(",");
        contents.push('\n');
    }
    for row in 0..columns.first().map_or(0, |column| column.cells.len()) {
        let fields = columns
            .iter()
            .map(|column| column.cells[row].as_deref().map_or(null.into(), field));
        contents += &fields.collect::<Vec<_>>().join(",");
        contents.push('\n');
    }
    contents
}

/// The `csv` crate would not quote an empty string, or the spaces around a value, which the engines
/// may then lose.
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

fn declare(dialect: Dialect, column: &TypedColumn, data_type: DataType) -> String {
    format!("{} {}", quoted(&column.name), dialect.sql_type(data_type))
}

/// Spark reads doubled quotes, backslashes and quoted line breaks as RFC 4180 does only when it is
/// told to.
fn spark_source(file_name: &str, columns: &[TypedColumn], null: &str) -> String {
    let texts = || texts(columns).chain(columns.iter().map(|column| &column.name));
    let escape = if texts().any(|text| text.contains(['"', '\\'])) {
        ", escape '\"'"
    } else {
        ""
    };
    let multi_line = if texts().any(|text| text.contains(['\n', '\r'])) {
        ", multiLine 'true'"
    } else {
        ""
    };
    let null_value = if null.is_empty() {
        String::new()
    } else {
        format!(", nullValue '{null}'")
    };
    let path = file_name.replace('\\', "\\\\").replace('\'', "\\'");
    format!("USING csv OPTIONS (path '{path}', header 'true'{escape}{multi_line}{null_value})")
}

fn flink_source(file_name: &str, null: &str) -> String {
    let path = file_name.replace('\'', "''");
    format!(
        "WITH ('connector' = 'filesystem', 'path' = '{path}', 'format' = 'csv', \
         'csv.null-literal' = '{null}')"
    )
}

fn flink_elements(dialect: Dialect, columns: &[TypedColumn]) -> Vec<String> {
    let mut elements = Vec::new();
    let mut watermark = None;
    for column in columns {
        let mut data_type = column.data_type;
        if watermark.is_none()
            && data_type.is_timestamp()
            && !column.cells.contains(&None)
            && let Some(delay) = interval(watermark_delay_seconds(&column.cells))
        {
            let name = quoted(&column.name);
            watermark = Some(format!("WATERMARK FOR {name} AS {name} - {delay}"));
            data_type = DataType::Timestamp(EVENT_TIME_DIGITS);
        }
        elements.push(declare(dialect, column, data_type));
    }
    elements.extend(watermark);
    elements
}

/// A delay, rounded up in the finest unit for which it takes two digits, as Flink's intervals do.
/// Days may be declared to have three. `None` past 99 years.
fn interval(seconds: i64) -> Option<String> {
    const DAY: u64 = 86_400;
    let units = [
        ("SECOND", 1, 99),
        ("MINUTE", 60, 99),
        ("HOUR", 3_600, 99),
        ("DAY(3)", DAY, 999),
        ("YEAR", 365 * DAY, 99),
    ];
    units.into_iter().find_map(|(unit, length, most)| {
        let count = seconds.unsigned_abs().div_ceil(length);
        (count <= most).then(|| format!("INTERVAL '{count}' {unit}"))
    })
}

/// The least delay that keeps the watermark below every row still to come. A row *at* the watermark
/// is late too.
fn watermark_delay_seconds(times: &[Option<String>]) -> i64 {
    let (mut newest, mut seconds) = (i64::MIN, 0);
    for time in times
        .iter()
        .flatten()
        .filter_map(|text| datetime::parse(text))
    {
        let time = datetime::truncate(time, EVENT_TIME_DIGITS);
        if time <= newest {
            seconds = seconds.max((newest - time) / MICROS_PER_SECOND + 1);
        }
        newest = newest.max(time);
    }
    seconds
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_watermark_stays_just_below_the_latest_straggler() {
        let delay = |seconds: [&str; 3]| {
            watermark_delay_seconds(&seconds.map(|at| Some(format!("2024-03-07 10:00:{at}"))))
        };
        let arrivals = [
            ["01", "02", "03"],
            ["01", "01", "02"],
            ["09", "04.5", "08"],
            ["09", "08", "04"],
        ];
        assert_eq!(arrivals.map(delay), [0, 1, 5, 6]);
    }
}
