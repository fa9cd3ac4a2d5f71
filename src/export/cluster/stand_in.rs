//! The rows that Weir gave a streaming table, as one file that Flink can read in its place.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::Value as Json;

use crate::base::error::{Error, Result};
use crate::base::sorting::Sorting;
use crate::data::{Batch, Cell, DataType, Dialect, Field, RowKind};
use crate::flink::connectors::Source;
use crate::flink::connectors::source::PartitionRows;
use crate::flink::runtime::Job;
use crate::plan::Table;
use crate::sim::Time;

/// A larger generator stays one.
pub const GENERATED_ROWS_MAX: u64 = 100_000;

pub struct StandIn {
    /// As Flink names it.
    pub format: &'static str,
    pub text: String,
}

pub fn file(table: &Rc<Table>, job: &Job) -> Result<StandIn> {
    let (script, feed) = (&job.blueprint.script, table.feed());
    if let Some(field) = table
        .fields
        .iter()
        .find(|it| it.data_type == DataType::Binary || it.data_type.is_interval())
    {
        return Err(Error::unsupported(format!(
            "exporting rows with a {}",
            script.dialect.sql_type(field.data_type)
        )));
    }
    let columns: Vec<usize> = (0..table.fields.len()).collect();
    let source = Source::of_table(table, &columns, &script.settings, job.blueprint.seed)?;
    let object = |rows: &Batch, row: usize| object(script.dialect, &table.fields, rows.cells(row));
    if let Some(generator) = &feed.generator {
        let numbers = (0..generator.rows.unwrap_or_default() as u32).map(u64::from);
        let rows = generator.make(script.dialect, source.seed, &columns, numbers);
        return Ok(StandIn {
            format: "json",
            text: (0..rows.rows())
                .map(|row| object(&rows, row) + "\n")
                .collect(),
        });
    }

    let is_changelog = feed.is_upsert || feed.is_changelog;
    let mut lines: Vec<(Time, String)> = Vec::new();
    let mut latest: BTreeMap<String, String> = BTreeMap::new();
    for partition in &source.partitions {
        let PartitionRows::Stored {
            rows,
            kinds,
            arrivals,
        } = &partition.rows
        else {
            continue;
        };
        let keys = rows.select(&feed.primary_key);
        for row in 0..rows.rows() {
            let this = object(rows, row);
            let line = match kinds.get(row) {
                _ if !is_changelog => this,
                Some(RowKind::UpdateBefore) => continue,
                Some(RowKind::UpdateAfter) if row > 0 => {
                    change(Some(object(rows, row - 1)), Some(this))
                }
                Some(RowKind::Delete) => change(Some(this), None),
                _ if feed.is_upsert => {
                    let key = feed.primary_key.iter().zip(keys.cells(row));
                    let key = key.map(|(at, cell)| {
                        value(script.dialect, cell, table.fields[*at].data_type) + ","
                    });
                    change(latest.insert(key.collect(), this.clone()), Some(this))
                }
                _ => change(None, Some(this)),
            };
            lines.push((
                arrivals
                    .get(row)
                    .copied()
                    .unwrap_or(Time::START + source.pace.row * row as u64),
                line + "\n",
            ));
        }
    }
    lines.order_by_key(|(arrival, _)| *arrival);
    let format = if is_changelog {
        "debezium-json"
    } else {
        "json"
    };
    Ok(StandIn {
        format,
        text: lines.into_iter().map(|(_, line)| line).collect(),
    })
}

/// A Debezium record.
fn change(before: Option<String>, after: Option<String>) -> String {
    let operation = match (&before, &after) {
        (None, _) => "c",
        (_, None) => "d",
        _ => "u",
    };
    let [before, after] = [before, after].map(|row| row.unwrap_or("null".into()));
    format!(r#"{{"op":"{operation}","before":{before},"after":{after}}}"#)
}

fn object<'c>(dialect: Dialect, fields: &[Field], cells: impl Iterator<Item = Cell<'c>>) -> String {
    let member = |(field, cell): (&Field, Cell<'_>)| {
        format!(
            "{}:{}",
            Json::from(field.name.as_str()),
            value(dialect, cell, field.data_type)
        )
    };
    format!(
        "{{{}}}",
        fields
            .iter()
            .zip(cells)
            .map(member)
            .collect::<Vec<_>>()
            .join(",")
    )
}

fn value(dialect: Dialect, cell: Cell<'_>, data_type: DataType) -> String {
    let text = match data_type {
        DataType::Instant(digits) => dialect
            .print(cell, DataType::Timestamp(digits))
            .map(|utc| utc + "Z"),
        _ => dialect.print(cell, data_type),
    };
    match text {
        Some(text) if data_type == DataType::Boolean => text.to_lowercase(),
        // Other numbers are strings, which keeps all their digits and lets them be NaN.
        Some(text) if data_type.is_integer() => text,
        text => Json::from(text).to_string(),
    }
}
