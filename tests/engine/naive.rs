//! SQL's operators over whole numbers, written the obvious way and sharing nothing with the engine.

use std::collections::{BTreeMap, BTreeSet};

use crate::support::TextRow;

pub type Cell = Option<i64>;
pub type Row = Vec<Cell>;

/// What [`aggregate`] computes for each group, from a column called `v`.
pub const AGGREGATES: &str =
    "COUNT(*), COUNT(v), SUM(v), MIN(v), MAX(v), COUNT(DISTINCT v), SUM(DISTINCT v)";

/// An ON clause over `a(k, v)` and `b(k, v)`.
pub struct Condition {
    pub sql: &'static str,
    pub holds: fn(&Row, &Row) -> bool,
}

pub const EQUAL_KEYS: [Condition; 5] = [
    Condition {
        sql: "a.k = b.k",
        holds: |a, b| equal(a[0], b[0]),
    },
    Condition {
        sql: "a.k = b.k AND a.v < b.v",
        holds: |a, b| equal(a[0], b[0]) && less(a[1], b[1]),
    },
    Condition {
        sql: "b.k = a.k AND a.v = b.v",
        holds: |a, b| equal(a[0], b[0]) && equal(a[1], b[1]),
    },
    Condition {
        sql: "a.k = b.k AND a.v > 3",
        holds: |a, b| equal(a[0], b[0]) && less(Some(3), a[1]),
    },
    Condition {
        sql: "a.k + 1 = b.k AND b.v IS NULL",
        holds: |a, b| equal(a[0].map(|k| k + 1), b[0]) && b[1].is_none(),
    },
];

pub const NO_EQUALITY: [Condition; 3] = [
    Condition {
        sql: "a.k < b.k",
        holds: |a, b| less(a[0], b[0]),
    },
    Condition {
        sql: "a.k = b.k OR a.v = b.v",
        holds: |a, b| equal(a[0], b[0]) || equal(a[1], b[1]),
    },
    Condition {
        sql: "a.k IS NOT DISTINCT FROM b.k",
        holds: |a, b| a[0] == b[0],
    },
];

fn equal(a: Cell, b: Cell) -> bool {
    a.is_some() && a == b
}

pub fn less(a: Cell, b: Cell) -> bool {
    a.is_some() && a < b
}

/// `SELECT * FROM a <kind> JOIN b ON <on>`, for tables of two columns.
pub fn join(a: &[Row], kind: &str, b: &[Row], on: &Condition) -> Vec<Row> {
    let padding = [None, None];
    let mut joined = Vec::new();
    for left in a {
        let partners: Vec<&Row> = b.iter().filter(|right| (on.holds)(left, right)).collect();
        match (kind, partners.is_empty()) {
            ("SEMI", false) | ("ANTI", true) => joined.push(left.clone()),
            ("SEMI" | "ANTI", _) => {}
            ("LEFT" | "FULL", true) => joined.push([&left[..], &padding].concat()),
            _ => joined.extend(partners.iter().map(|right| [&left[..], right].concat())),
        }
    }
    if matches!(kind, "RIGHT" | "FULL") {
        let lonely = b
            .iter()
            .filter(|right| !a.iter().any(|left| (on.holds)(left, right)));
        joined.extend(lonely.map(|right| [&padding, &right[..]].concat()));
    }
    joined
}

/// For each group, its `keys` and then the [`AGGREGATES`] of the column `value`.
pub fn aggregate(rows: &[Row], keys: &[usize], value: usize) -> Vec<Row> {
    let mut groups: BTreeMap<Row, Vec<Cell>> = BTreeMap::new();
    for row in rows {
        groups
            .entry(keys.iter().map(|&key| row[key]).collect())
            .or_default()
            .push(row[value]);
    }
    groups
        .into_iter()
        .map(|(key, cells)| [key, summary(&cells)].concat())
        .collect()
}

/// The [`AGGREGATES`] of one group, which may be empty.
pub fn summary(cells: &[Cell]) -> Row {
    let values = || cells.iter().flatten().copied();
    let distinct: BTreeSet<i64> = values().collect();
    vec![
        Some(cells.len() as i64),
        Some(values().count() as i64),
        values().reduce(|sum, value| sum + value),
        values().min(),
        values().max(),
        Some(distinct.len() as i64),
        distinct.into_iter().reduce(|sum, value| sum + value),
    ]
}

pub fn printed(rows: &[Row]) -> Vec<TextRow> {
    rows.iter()
        .map(|row| {
            row.iter()
                .map(|cell| cell.map(|value| value.to_string()))
                .collect()
        })
        .collect()
}

/// Deals the rows out to the CSV files of the folder `name`. NULL is an empty field.
pub fn add_files(scenario: &mut serde_json::Value, name: &str, rows: &[Row], files: usize) {
    let line = |row: &TextRow| {
        row.iter()
            .map(|cell| cell.as_deref().unwrap_or(""))
            .collect::<Vec<_>>()
            .join(",")
            + "\n"
    };
    let rows = printed(rows);
    for file in 0..files {
        let lines: String = rows.iter().skip(file).step_by(files).map(line).collect();
        scenario["files"][format!("{name}/{file}.csv")] = lines.into();
    }
}
