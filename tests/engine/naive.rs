//! The reference for the property tests: SQL's operators over whole numbers, written the obvious
//! way.
//!
//! A join here is two nested loops, and an aggregate is a map of lists. This file shares no code
//! with the engine, so the two are unlikely to share a mistake. It is also the shortest statement
//! of what the engine has to compute, NULLs included.

use std::collections::{BTreeMap, BTreeSet};

use crate::support::TextRow;

/// `None` is NULL.
pub type Cell = Option<i64>;
pub type Row = Vec<Cell>;

/// What [`aggregate`] computes for each group, from a column called `v`.
pub const AGGREGATES: &str =
    "COUNT(*), COUNT(v), SUM(v), MIN(v), MAX(v), COUNT(DISTINCT v), SUM(DISTINCT v)";

// Where some of the aggregates are in a row that has one key column before them.
pub const COUNT: usize = 1;
pub const SUM: usize = 3;
pub const MIN: usize = 4;

/// An ON clause over `a(k, v)` and `b(k, v)`, in SQL for the engine and in Rust for [`join`].
pub struct Condition {
    pub sql: &'static str,
    pub holds: fn(&Row, &Row) -> bool,
}

/// Conditions that hold an equality, so that a join can partition and hash by it.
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

/// Conditions with no plain equality that every match has to satisfy.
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

/// SQL's `=`, which is never true of NULL.
pub fn equal(a: Cell, b: Cell) -> bool {
    a.is_some() && a == b
}

/// SQL's `<`, which is never true of NULL.
pub fn less(a: Cell, b: Cell) -> bool {
    a.is_some() && a < b
}

/// `SELECT * FROM a <kind> JOIN b ON <on>`, for tables of two columns.
pub fn join(a: &[Row], kind: &str, b: &[Row], on: &Condition) -> Vec<Row> {
    let padding = [None, None];
    let mut joined = Vec::new();
    for left in a {
        let matches: Vec<&Row> = b.iter().filter(|right| (on.holds)(left, right)).collect();
        let is_matched = !matches.is_empty();
        match kind {
            "SEMI" if is_matched => joined.push(left.clone()),
            "ANTI" if !is_matched => joined.push(left.clone()),
            "SEMI" | "ANTI" => {}
            "LEFT" | "FULL" if !is_matched => joined.push([&left[..], &padding].concat()),
            _ => joined.extend(matches.iter().map(|right| [&left[..], right].concat())),
        }
    }
    if matches!(kind, "RIGHT" | "FULL") {
        for right in b {
            let is_matched = a.iter().any(|left| (on.holds)(left, right));
            if !is_matched {
                joined.push([&padding, &right[..]].concat());
            }
        }
    }
    joined
}

/// The given columns of each row.
pub fn project(rows: &[Row], columns: &[usize]) -> Vec<Row> {
    let narrow = |row: &Row| columns.iter().map(|&column| row[column]).collect();
    rows.iter().map(narrow).collect()
}

/// For each group, its `keys` and then the [`AGGREGATES`] of the column `value`.
pub fn aggregate(rows: &[Row], keys: &[usize], value: usize) -> Vec<Row> {
    let mut groups: BTreeMap<Row, Vec<Cell>> = BTreeMap::new();
    for row in rows {
        let key = keys.iter().map(|&column| row[column]).collect();
        groups.entry(key).or_default().push(row[value]);
    }
    groups
        .into_iter()
        .map(|(key, cells)| [key, summary(&cells)].concat())
        .collect()
}

/// The [`AGGREGATES`] of one group, which may be empty. All but `COUNT(*)` skip NULLs, and the sum
/// of no values is NULL.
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

/// The rows as the engine prints them.
pub fn printed(rows: &[Row]) -> Vec<TextRow> {
    let print = |cell: &Cell| cell.map(|value| value.to_string());
    rows.iter()
        .map(|row| row.iter().map(print).collect())
        .collect()
}

/// Deals the rows out to the CSV files of the folder `name`. NULL is an empty field.
pub fn add_files(scenario: &mut serde_json::Value, name: &str, rows: &[Row], file_count: usize) {
    let mut files = vec![String::new(); file_count];
    for (position, row) in printed(rows).into_iter().enumerate() {
        let fields: Vec<String> = row.into_iter().map(Option::unwrap_or_default).collect();
        files[position % file_count] += &format!("{}\n", fields.join(","));
    }
    for (number, contents) in files.into_iter().enumerate() {
        scenario["files"][format!("{name}/{number}.csv")] = contents.into();
    }
}
