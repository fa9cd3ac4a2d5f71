//! Proves that Weir gives the answers of real Spark and Flink.
//!
//! Each line of a file in `tests/recordings/` is one case: a scenario, and what the real engine did
//! with it. That is its rows, columns and plans, or else its error. A case that Weir does not match
//! has to be listed in `known-differences.txt`, with the part that differs and a reason. A listed
//! case that starts to match fails too, so the list cannot go stale.
//!
//! The recordings are compiled in, so that these tests also run in a browser.

use serde_json::Value;
use weir::Scenario;

const KNOWN_DIFFERENCES: &str = include_str!("../recordings/known-differences.txt");
/// The fields of a report that describe its plan. A case is held to those that it has recorded.
const PLAN_FIELDS: [&str; 6] = [
    "initial_plan",
    "final_plan",
    "shuffles",
    "reads",
    "estimates",
    "scan_tasks",
];
/// A case whose id has one of these prefixes has to match, even if it is listed.
const REQUIRED: [&str; 2] = ["aqe-join-", "tumble-"];

/// One file of recorded cases.
pub struct Recording(&'static str);

pub const SPARK_SQL: Recording = Recording(include_str!("../recordings/spark-sql.jsonl"));
pub const SPARK_AQE: Recording = Recording(include_str!("../recordings/spark-aqe.jsonl"));
pub const SPARK_SCALARS: Recording = Recording(include_str!("../recordings/spark-scalars.jsonl"));
pub const SPARK_MORE: Recording = Recording(include_str!("../recordings/spark-more.jsonl"));
pub const SPARK_FILES: Recording = Recording(include_str!("../recordings/spark-files.jsonl"));
pub const SPARK_FAULTS: Recording = Recording(include_str!("../recordings/spark-faults.jsonl"));
pub const SPARK_ZONES: Recording = Recording(include_str!("../recordings/spark-zones.jsonl"));
pub const FLINK_SQL: Recording = Recording(include_str!("../recordings/flink-sql.jsonl"));
pub const FLINK_SCALARS: Recording = Recording(include_str!("../recordings/flink-scalars.jsonl"));
pub const FLINK_CONNECTORS: Recording =
    Recording(include_str!("../recordings/flink-connectors.jsonl"));
pub const FLINK_MORE: Recording = Recording(include_str!("../recordings/flink-more.jsonl"));
pub const FLINK_FAULTS: Recording = Recording(include_str!("../recordings/flink-faults.jsonl"));

/// How a run departs from its recording.
struct Difference {
    /// `unsupported`, or the first of `error`, `rows`, `columns` and `plan` that differs.
    part: &'static str,
    detail: String,
}

impl Recording {
    fn cases(&self) -> impl Iterator<Item = Value> {
        self.0
            .lines()
            .map(|line| serde_json::from_str(line).expect("a line is one case"))
    }

    /// Runs every case, and panics with all that went otherwise than expected.
    pub fn check(&self) {
        self.check_with(&[]);
    }

    /// The same with more settings, which must not change any answer.
    pub fn check_with(&self, settings: &[(&str, &str)]) {
        let mut problems = Vec::new();
        for mut case in self.cases() {
            for &(key, value) in settings {
                case["scenario"]["settings"][key] = value.into();
            }
            let id = text(&case["id"]);
            let may_differ = !REQUIRED.iter().any(|prefix| id.starts_with(prefix));
            let listed = known_differences()
                .find(|(listed, _)| *listed == id)
                .map(|(_, part)| part);
            match compare(&case) {
                Ok(()) if listed.is_some() => {
                    problems.push(format!("{id} matches: take it off known-differences.txt"))
                }
                Ok(()) => {}
                Err(Difference { part, .. }) if may_differ && Some(part) == listed => {}
                Err(Difference { part, detail }) => problems.push(format!("{id} {part}: {detail}")),
            }
        }
        assert!(problems.is_empty(), "{}", problems.join("\n"));
    }
}

/// Panics if a line of the list names no case, since nothing else would ever look at it.
pub fn check_known_differences() {
    let recordings = [
        SPARK_SQL,
        SPARK_AQE,
        SPARK_SCALARS,
        SPARK_MORE,
        SPARK_FILES,
        SPARK_FAULTS,
        SPARK_ZONES,
        FLINK_SQL,
        FLINK_CONNECTORS,
        FLINK_SCALARS,
        FLINK_MORE,
        FLINK_FAULTS,
    ];
    let ids: Vec<Value> = recordings
        .iter()
        .flat_map(Recording::cases)
        .map(|case| case["id"].clone())
        .collect();
    for (id, _) in known_differences() {
        assert!(
            ids.contains(&id.into()),
            "known-differences.txt lists {id}, which was never recorded"
        );
    }
}

/// Each listed case, with the part of it that differs.
fn known_differences() -> impl Iterator<Item = (&'static str, &'static str)> {
    KNOWN_DIFFERENCES
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .map(|line| {
            let mut words = line.split_whitespace();
            match (words.next(), words.next(), words.next()) {
                (Some(id), Some(part), Some(_reason)) => (id, part),
                _ => panic!("`{line}` needs a case, a part and a reason"),
            }
        })
}

fn compare(case: &Value) -> Result<(), Difference> {
    let want = &case["expect"];
    let scenario = Scenario::from_json(&case["scenario"].to_string());
    let got = match scenario.and_then(|scenario| weir::run(&scenario)) {
        Ok(report) => serde_json::to_value(report).expect("a report is JSON"),
        Err(error) => return compare_errors(case, &error),
    };
    if !want["error"].is_null() {
        return differs("error", format!("ran, but should fail: {}", want["error"]));
    }

    // Of an INSERT, the recording has only the changes that its `print` sink wrote.
    if want["rows"].is_null() && want["columns"].is_null() {
        return compare_rows(Output::Changelog, Order::Matters, &got, want);
    }
    compare_rows(Output::Rows, Order::of(&want["ordered"]), &got, want)?;
    if !want["changelog"].is_null() {
        let order = Order::of(&want["changelog_ordered"]);
        compare_rows(Output::Changelog, order, &got, want)?;
    }
    compare_field("columns", "columns", &got, want)?;
    for field in PLAN_FIELDS {
        if !want[field].is_null() {
            compare_field("plan", field, &got, want)?;
        }
    }
    Ok(())
}

/// Spark's errors are told apart by their class. Flink's have none, so any failure will do.
fn compare_errors(case: &Value, error: &weir::Error) -> Result<(), Difference> {
    let got = serde_json::to_value(error).expect("an error is JSON");
    let class = text(&got["class"]).split('.').next().unwrap_or_default();
    let want = &case["expect"]["error"];
    if class == "WEIR_UNSUPPORTED" {
        return differs("unsupported", error.to_string());
    }
    if want.is_null() {
        return differs("error", format!("refused: {error}"));
    }
    if case["scenario"]["mode"] == "batch" && want != class {
        return differs("error", format!("{error}, not {want}"));
    }
    Ok(())
}

/// The two lists of rows that a report can have.
#[derive(Clone, Copy)]
enum Output {
    Rows,
    Changelog,
}

#[derive(Clone, Copy, PartialEq)]
enum Order {
    Matters,
    Any,
}

impl Order {
    fn of(is_ordered: &Value) -> Order {
        if is_ordered == true {
            Order::Matters
        } else {
            Order::Any
        }
    }
}

type TextRow = Vec<Option<String>>;

fn compare_rows(output: Output, order: Order, got: &Value, want: &Value) -> Result<(), Difference> {
    let columns = &want["columns"];
    let mut got = comparable_rows(got, output, columns);
    let mut want = comparable_rows(want, output, columns);
    if order == Order::Any {
        got.sort();
        want.sort();
    }
    if got == want {
        return Ok(());
    }
    let first = got
        .iter()
        .zip(&want)
        .take_while(|(got, want)| got == want)
        .count();
    let detail = format!(
        "{} for {}; row {first} is {:?}, not {:?}",
        got.len(),
        want.len(),
        got.get(first),
        want.get(first)
    );
    differs("rows", detail)
}

/// The rows as text, with their floating-point columns rounded.
fn comparable_rows(report: &Value, output: Output, columns: &Value) -> Vec<TextRow> {
    let (rows, first_column) = match output {
        Output::Rows => (&report["rows"], 0),
        // A change starts with its kind, such as `+I`.
        Output::Changelog => (&report["changelog"], 1),
    };
    let comparable = |(position, cell): (usize, &Value)| {
        let cell = cell.as_str()?;
        if position >= first_column && is_floating(&columns[position - first_column]) {
            return Some(rounded(cell));
        }
        Some(cell.to_owned())
    };
    list(rows)
        .iter()
        .map(|row| list(row).iter().enumerate().map(comparable).collect())
        .collect()
}

fn is_floating(column: &Value) -> bool {
    let type_name = column["type"].as_str().unwrap_or_default().to_lowercase();
    type_name == "double" || type_name == "float"
}

/// Keeps 11 digits and the notation, since the order of a sum moves the last digits.
fn rounded(cell: &str) -> String {
    match cell.parse::<f64>() {
        Ok(number) if cell.contains('.') => {
            let notation = if cell.contains('E') { "E" } else { "" };
            format!("{number:.10e}{notation}")
        }
        _ => cell.to_owned(),
    }
}

/// Compares two lists. An object in the report may have more keys than were recorded.
fn compare_field(
    part: &'static str,
    field: &str,
    got: &Value,
    want: &Value,
) -> Result<(), Difference> {
    let got = list(&got[field]);
    let want = list(&want[field]);
    for (got, want) in got.iter().zip(want) {
        let is_same = match want.as_object() {
            Some(recorded) => recorded.iter().all(|(key, value)| got[key] == *value),
            None => got == want,
        };
        if !is_same {
            return differs(part, format!("{field} has {got}, not {want}"));
        }
    }
    if got.len() != want.len() {
        let detail = format!("{field} has {} entries, not {}", got.len(), want.len());
        return differs(part, detail);
    }
    Ok(())
}

fn differs(part: &'static str, detail: String) -> Result<(), Difference> {
    Err(Difference { part, detail })
}

fn list(value: &Value) -> &[Value] {
    value.as_array().expect("a list")
}

fn text(value: &Value) -> &str {
    value.as_str().expect("a string")
}
