//! Builds scenarios, runs them, and reads their reports.
//!
//! The tests treat Weir as a user does. A scenario is the JSON that a link holds, and a report is
//! the JSON that the command line prints, so no test depends on the engine's own types. Most tests
//! have three steps:
//!
//! ```text
//! let scenario = with_crash(&lesson("barriers"), "window.0", 9000);  // Build.
//! let report = report(&scenario);                                    // Run.
//! assert_rows(&sorted(rows(&report)), &want, &scenario);             // Compare.
//! ```
//!
//! Each `with_` function returns a changed copy, so that one scenario can be varied in many ways.

use std::fmt::Debug;

use rand_core::{RngCore, SeedableRng};
use rand_pcg::Pcg32;
use serde_json::{Value, json};
use weir::Scenario;

// Building a scenario.

/// A Spark SQL script.
pub fn batch(sql: &str) -> Value {
    json!({ "version": 1, "mode": "batch", "sql": sql })
}

/// A Flink SQL script.
pub fn stream(sql: &str) -> Value {
    json!({ "version": 1, "mode": "stream", "sql": sql })
}

/// A script in Weir's own dataflow notation.
pub fn dataflow(sql: &str) -> Value {
    json!({ "version": 1, "mode": "dataflow", "sql": sql })
}

/// The scenario with which a lesson opens.
pub fn lesson(id: &str) -> Value {
    let link = format!("#lesson={id}");
    json!(Scenario::from_link(&link).expect("the lesson exists"))
}

/// The lesson `id`, after the reader has picked the option `name` of the choice `label`.
pub fn choosing(id: &str, label: &str, name: &str) -> Value {
    with_choice(&lesson(id), label, name)
}

/// Puts the SQL of the option `name` in place of the first option of the choice `label`.
pub fn with_choice(lesson: &Value, label: &str, name: &str) -> Value {
    let choices = list(&lesson["choices"]);
    let choice = choices.iter().find(|choice| choice["label"] == label);
    let options = list(&choice.expect("the lesson has this choice")["options"]);
    let chosen = options.iter().find(|option| option["name"] == name);

    let first_sql = text(&options[0]["sql"]).trim();
    let chosen_sql = text(&chosen.expect("the choice has this option")["sql"]);
    with_edit(lesson, first_sql, chosen_sql)
}

/// Replaces a piece of the script. The piece must be there, or else a reworded lesson would leave a
/// test that varies nothing.
#[track_caller]
pub fn with_edit(scenario: &Value, old: &str, new: &str) -> Value {
    let script = text(&scenario["sql"]);
    assert!(script.contains(old), "the script has no {old}");
    let mut edited = scenario.clone();
    edited["sql"] = script.replace(old, new).into();
    edited
}

pub fn with_setting(scenario: &Value, key: &str, value: impl Into<Value>) -> Value {
    let mut scenario = scenario.clone();
    scenario["settings"][key] = value.into();
    scenario
}

pub fn with_settings(scenario: &Value, settings: &[(&str, &str)]) -> Value {
    let mut scenario = scenario.clone();
    for &(key, value) in settings {
        scenario["settings"][key] = value.into();
    }
    scenario
}

pub fn with_file(scenario: &Value, name: &str, contents: &str) -> Value {
    let mut scenario = scenario.clone();
    scenario["files"][name] = contents.into();
    scenario
}

/// Replaces the scenario's actions, which are the faults and commands that happen during the run.
pub fn with_actions(scenario: &Value, actions: Value) -> Value {
    let mut scenario = scenario.clone();
    scenario["actions"] = actions;
    scenario
}

/// Replaces the scenario's actions with one crash of `task`.
pub fn with_crash(scenario: &Value, task: &str, at_ms: u64) -> Value {
    with_actions(scenario, json!([crash(task, at_ms)]))
}

/// The action that crashes a task or the coordinator.
pub fn crash(target: &str, at_ms: u64) -> Value {
    json!({ "do": "crash", "target": target, "at_ms": at_ms })
}

/// The action that stops a task or checkpoint storage from making progress, until a [`resume`].
pub fn stall(target: &str, at_ms: u64) -> Value {
    json!({ "do": "stall", "target": target, "at_ms": at_ms })
}

pub fn resume(target: &str, at_ms: u64) -> Value {
    json!({ "do": "resume", "target": target, "at_ms": at_ms })
}

// Running it.

pub fn run(scenario: &Value) -> Result<weir::Report, weir::Error> {
    weir::run(&Scenario::from_json(&scenario.to_string())?)
}

/// The report of a scenario that has to run.
#[track_caller]
pub fn report(scenario: &Value) -> Value {
    match run(scenario) {
        Ok(report) => json!(report),
        Err(error) => panic!("{error}\n{}", describe(scenario)),
    }
}

/// The error of a scenario that has to fail.
#[track_caller]
pub fn error(scenario: &Value) -> Value {
    match run(scenario) {
        Ok(_) => panic!("ran, but should fail\n{}", describe(scenario)),
        Err(error) => json!(error),
    }
}

/// The scenario as a failure prints it: without its files, which can be long.
pub fn describe(scenario: &Value) -> String {
    let sql = text(&scenario["sql"]);
    let seed = &scenario["seed"];
    let settings = &scenario["settings"];
    let actions = &scenario["actions"];
    format!("{sql}\nseed {seed}, settings {settings}, actions {actions}")
}

// Reading its report.

/// A row as the engine prints it. `None` is NULL.
pub type TextRow = Vec<Option<String>>;

pub fn list(value: &Value) -> &[Value] {
    value.as_array().expect("a list")
}

pub fn text(value: &Value) -> &str {
    value.as_str().expect("a string")
}

pub fn number(value: &Value) -> u64 {
    value.as_u64().expect("a whole number")
}

/// One field of each object in a list, as in `each(&report["recoveries"], "at_ms")`.
pub fn each(objects: &Value, field: &str) -> Vec<Value> {
    list(objects)
        .iter()
        .map(|object| object[field].clone())
        .collect()
}

/// The result of a query, or the table that a stream's changelog has built by the end.
pub fn rows(report: &Value) -> Vec<TextRow> {
    serde_json::from_value(report["rows"].clone()).expect("rows of text")
}

pub fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort();
    items
}

/// A stream's changelog on one line, as in `+I(a,1) -U(a,1) +U(a,2)`.
pub fn changes(report: &Value) -> String {
    let mut printed = Vec::new();
    for change in list(&report["changelog"]) {
        let kind = text(&change[0]);
        let cells: Vec<&str> = list(change)[1..].iter().map(short_cell).collect();
        printed.push(format!("{kind}({})", cells.join(",")));
    }
    printed.join(" ")
}

/// Cuts a timestamp such as `2025-05-01 09:00:13.000` to its minutes and seconds, `00:13`.
fn short_cell(cell: &Value) -> &str {
    match cell.as_str() {
        Some(time) if time.len() == 23 && time.ends_with(".000") => &time[14..19],
        Some(other) => other,
        None => "NULL",
    }
}

/// The labels of a plan's nodes, from the root down.
pub fn labels(plan: &Value) -> Vec<&str> {
    list(plan).iter().map(|node| text(&node[1])).collect()
}

/// The reasons that `rule` gave each time it applied, or else each time it declined.
pub fn decisions<'a>(report: &'a Value, rule: &str, applied: bool) -> Vec<&'a str> {
    list(&report["decisions"])
        .iter()
        .filter(|decision| decision["rule"] == rule && decision["applied"] == applied)
        .map(|decision| text(&decision["reason"]))
        .collect()
}

/// One figure of each measure of a kind, such as the time of each commit.
pub fn figures(report: &Value, kind: &str, figure: &str) -> Vec<u64> {
    list(&report["measures"])
        .iter()
        .filter(|measure| measure["kind"] == kind)
        .map(|measure| number(&measure[figure]))
        .collect()
}

/// Whether some warning holds these words.
pub fn warns(report: &Value, words: &str) -> bool {
    let warnings = list(&report["warnings"]);
    warnings.iter().any(|warning| text(warning).contains(words))
}

// Comparing.

/// Like `assert_eq!`, but shows only the first difference, and the scenario.
#[track_caller]
pub fn assert_rows<Row: Debug + PartialEq>(got: &[Row], want: &[Row], scenario: &Value) {
    // If one list is longer, then its first extra row is compared with `None`.
    let agreed = got
        .iter()
        .zip(want)
        .take_while(|(got, want)| got == want)
        .count();
    assert_eq!(
        got.get(agreed),
        want.get(agreed),
        "at row {agreed}, with {} rows where {} are expected\n{}",
        got.len(),
        want.len(),
        describe(scenario)
    );
}

#[track_caller]
pub fn assert_warns(report: &Value, words: &str) {
    let warnings = &report["warnings"];
    assert!(warns(report, words), "`{words}` is not in {warnings}");
}

#[track_caller]
pub fn assert_contains(message: &str, words: &str) {
    assert!(message.contains(words), "`{words}` is not in: {message}");
}

/// Seeded random choices. The same seed and the same calls, in the same order, make the same case
/// on every machine, so a seed is all that a failure needs to print.
pub struct Dice(Pcg32);

impl Dice {
    pub fn new(seed: u64) -> Dice {
        Dice(Pcg32::seed_from_u64(seed))
    }

    pub fn below(&mut self, end: u64) -> u64 {
        self.0.next_u64() % end
    }

    /// One of the choices. To make a choice more likely, list it more than once.
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        let index = self.below(choices.len() as u64);
        choices[index as usize]
    }

    /// A number below `end`, or NULL one time in seven.
    pub fn cell(&mut self, end: u64) -> Option<i64> {
        if self.below(7) == 0 {
            return None;
        }
        Some(self.below(end) as i64)
    }
}

/// What the `weir` command prints, which has to be something.
pub fn printed_by_weir(arguments: &[&str]) -> String {
    let output = std::process::Command::new(env!("CARGO_BIN_EXE_weir"))
        .args(arguments)
        .output()
        .expect("the command starts");
    assert!(
        !output.stdout.is_empty(),
        "weir {arguments:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).expect("it prints text")
}
