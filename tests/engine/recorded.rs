//! Holds Weir against the answers of real Spark and Flink. It reads no file, so that it also runs
//! in a browser.

use serde_json::Value;
use weir::Scenario;

const KNOWN_DIFFERENCES: &str = include_str!("../recordings/known-differences.txt");
const PLAN_FIELDS: [&str; 6] = [
    "initial_plan",
    "final_plan",
    "shuffles",
    "reads",
    "estimates",
    "scan_tasks",
];
/// Cases whose ids start so have to match: they may not be listed.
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
    let got = match Scenario::from_json(&case["scenario"].to_string())
        .and_then(|scenario| weir::run(&scenario))
    {
        Ok(report) => serde_json::to_value(report).expect("a report is JSON"),
        Err(error) => return compare_errors(case, &error),
    };
    require(want["error"].is_null(), "error", || {
        format!("ran, but should fail: {}", want["error"])
    })?;

    // Of an INSERT, the recording has only the changes that its `print` sink wrote.
    if want["rows"].is_null() && want["columns"].is_null() {
        return compare_rows(
            &got["changelog"],
            &want["changelog"],
            &want["columns"],
            1,
            true,
        );
    }
    compare_rows(
        &got["rows"],
        &want["rows"],
        &want["columns"],
        0,
        want["ordered"] == true,
    )?;
    if !want["changelog"].is_null() {
        compare_rows(
            &got["changelog"],
            &want["changelog"],
            &want["columns"],
            1,
            want["changelog_ordered"] == true,
        )?;
    }
    compare_field("columns", "columns", &got, want)?;
    let mut recorded = PLAN_FIELDS
        .into_iter()
        .filter(|field| !want[field].is_null());
    recorded.try_for_each(|field| compare_field("plan", field, &got, want))
}

/// Spark's errors are told apart by their class. Flink's have none, so any failure will do.
fn compare_errors(case: &Value, error: &weir::Error) -> Result<(), Difference> {
    let (got, want) = (
        serde_json::to_value(error).expect("an error is JSON"),
        &case["expect"]["error"],
    );
    let class = text(&got["class"]).split('.').next().unwrap_or_default();
    require(class != "WEIR_UNSUPPORTED", "unsupported", || {
        error.to_string()
    })?;
    require(!want.is_null(), "error", || format!("refused: {error}"))?;
    require(
        case["scenario"]["mode"] != "batch" || want == class,
        "error",
        || format!("{error}, not {want}"),
    )
}

/// `skip` counts the cells before the first column: a changelog starts with the row's kind.
fn compare_rows(
    got: &Value,
    want: &Value,
    columns: &Value,
    skip: usize,
    ordered: bool,
) -> Result<(), Difference> {
    let cell = |(position, cell): (usize, &Value)| {
        let column = position
            .checked_sub(skip)
            .and_then(|position| columns[position]["type"].as_str());
        let floats =
            column.is_some_and(|name| ["double", "float"].contains(&name.to_lowercase().as_str()));
        cell.as_str().map(|cell| {
            if floats {
                rounded(cell)
            } else {
                cell.to_owned()
            }
        })
    };
    let [got, want] = [got, want].map(|rows| {
        let row = |row: &Value| list(row).iter().enumerate().map(cell).collect::<Vec<_>>();
        let mut rows: Vec<_> = list(rows).iter().map(row).collect();
        if !ordered {
            rows.sort();
        }
        rows
    });
    require(got == want, "rows", || {
        let first = got
            .iter()
            .zip(&want)
            .take_while(|(got, want)| got == want)
            .count();
        format!(
            "{} for {}; row {first} is {:?}, not {:?}",
            got.len(),
            want.len(),
            got.get(first),
            want.get(first)
        )
    })
}

/// Keeps 11 digits and the notation, since the order of a sum moves the last digits.
fn rounded(cell: &str) -> String {
    match cell.parse::<f64>() {
        Ok(number) if cell.contains('.') => {
            format!("{number:.10e}{}", if cell.contains('E') { "E" } else { "" })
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
    let (got, want) = (list(&got[field]), list(&want[field]));
    for (got, want) in got.iter().zip(want) {
        let same = want.as_object().map_or(got == want, |keys| {
            keys.iter().all(|(key, value)| got[key] == *value)
        });
        require(same, part, || format!("{field} has {got}, not {want}"))?;
    }
    require(got.len() == want.len(), part, || {
        format!("{field} has {} entries, not {}", got.len(), want.len())
    })
}

fn require(
    holds: bool,
    part: &'static str,
    detail: impl FnOnce() -> String,
) -> Result<(), Difference> {
    if holds {
        Ok(())
    } else {
        Err(Difference {
            part,
            detail: detail(),
        })
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().expect("a list")
}

fn text(value: &Value) -> &str {
    value.as_str().expect("a string")
}
