//! A stand-in is one file with all the rows that Weir read from a streaming table, in their order
//! of arrival. Real Flink reads it in place of a topic, a generator or several files.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::Value as Json;

use crate::base::error::{Error, Result};
use crate::base::sorting::Sorting;
use crate::base::time::Time;
use crate::data::{Batch, Cell, DataType, Dialect, RowKind};
use crate::flink::connectors::source::{PartitionRows, Source};
use crate::plan::{Script, Table};

/// A generator with more rows than this is exported as a generator.
pub const GENERATED_ROWS_MAX: u64 = 100_000;

pub struct StandIn {
    /// The value of Flink's `format` option that reads the file.
    pub format: &'static str,
    pub text: String,
}

/// Writes the rows of `table` as lines of JSON. A table with updates becomes Debezium records.
pub fn file(table: &Rc<Table>, script: &Script, seed: u64) -> Result<StandIn> {
    let dialect = script.dialect;
    for field in table.fields.iter() {
        if field.data_type == DataType::Binary || field.data_type.is_interval() {
            let type_name = dialect.sql_type(field.data_type);
            return Err(Error::unsupported(format!(
                "exporting rows with a {type_name}"
            )));
        }
    }
    let columns: Vec<usize> = (0..table.fields.len()).collect();
    let source = Source::of_table(table, &columns, &script.settings, seed)?;
    let mut encoder = JsonLines {
        table,
        dialect,
        latest: BTreeMap::new(),
    };
    let feed = table.connector();
    if let Some(generator) = &feed.generator {
        let numbers = (0..generator.rows.unwrap_or_default() as u32).map(u64::from);
        let rows = generator.generate(dialect, source.seed, &columns, numbers);
        let text = (0..rows.rows())
            .map(|row| encoder.object(&rows, row) + "\n")
            .collect();
        return Ok(StandIn {
            format: "json",
            text,
        });
    }

    let has_updates = feed.is_upsert || feed.is_changelog;
    let mut lines: Vec<(Time, String)> = Vec::new();
    for partition in &source.partitions {
        let PartitionRows::Stored {
            rows,
            kinds,
            arrivals,
        } = &partition.rows
        else {
            continue;
        };
        for row in 0..rows.rows() {
            let line = if has_updates {
                encoder.change(rows, row, kinds.get(row))
            } else {
                Some(encoder.object(rows, row))
            };
            let Some(line) = line else {
                continue;
            };
            let paced = Time::START + source.pace.row * row as u64;
            let arrival = arrivals.get(row).copied().unwrap_or(paced);
            lines.push((arrival, line + "\n"));
        }
    }
    lines.order_by_key(|(arrival, _)| *arrival);
    Ok(StandIn {
        format: if has_updates { "debezium-json" } else { "json" },
        text: lines.into_iter().map(|(_, line)| line).collect(),
    })
}

/// Encodes the rows of one table.
struct JsonLines<'t> {
    table: &'t Table,
    dialect: Dialect,
    /// The last row of each key of an upsert table. A Debezium update needs the row it replaces.
    latest: BTreeMap<String, String>,
}

impl JsonLines<'_> {
    /// Encodes a row as a Debezium record. The first half of an update has no record of its own,
    /// because the record of the second half holds both rows.
    fn change(&mut self, rows: &Batch, row: usize, kind: Option<&RowKind>) -> Option<String> {
        let current = self.object(rows, row);
        let before = match kind {
            Some(RowKind::UpdateBefore) => return None,
            Some(RowKind::Delete) => return Some(debezium_record("d", &current, "null")),
            Some(RowKind::UpdateAfter) if row > 0 => Some(self.object(rows, row - 1)),
            _ if self.table.connector().is_upsert => {
                self.latest.insert(self.key(rows, row), current.clone())
            }
            _ => None,
        };
        Some(match before {
            Some(before) => debezium_record("u", &before, &current),
            None => debezium_record("c", "null", &current),
        })
    }

    /// Encodes a row's primary key as text that is equal for equal keys.
    fn key(&self, rows: &Batch, row: usize) -> String {
        let cells: Vec<Cell> = rows.cells(row).collect();
        let part =
            |column: &usize| self.value(cells[*column], self.table.fields[*column].data_type) + ",";
        self.table
            .connector()
            .primary_key
            .iter()
            .map(part)
            .collect()
    }

    fn object(&self, rows: &Batch, row: usize) -> String {
        let mut members = Vec::new();
        for (field, cell) in self.table.fields.iter().zip(rows.cells(row)) {
            let name = Json::from(field.name.as_str());
            members.push(format!("{name}:{}", self.value(cell, field.data_type)));
        }
        format!("{{{}}}", members.join(","))
    }

    fn value(&self, cell: Cell<'_>, data_type: DataType) -> String {
        let text = match data_type {
            DataType::TimestampLtz(digits) => {
                let utc = self.dialect.print(cell, DataType::TimestampNtz(digits));
                utc.map(|utc| utc + "Z")
            }
            _ => self.dialect.print(cell, data_type),
        };
        match text {
            Some(text) if data_type == DataType::Boolean => text.to_lowercase(),
            Some(text) if data_type.is_integer() => text,
            // Other numbers are strings, which keeps all their digits and lets them be NaN.
            text => Json::from(text).to_string(),
        }
    }
}

/// The operation is `c` for create, `u` for update or `d` for delete.
fn debezium_record(operation: &str, before: &str, after: &str) -> String {
    format!(r#"{{"op":"{operation}","before":{before},"after":{after}}}"#)
}
