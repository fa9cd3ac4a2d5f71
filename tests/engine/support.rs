//! Runs scenarios that are written as JSON, and reads their reports.

use rand_core::RngCore;
use rand_pcg::Pcg32;
use serde_json::{Value, json};
use weir::Scenario;

pub type TextRow = Vec<Option<String>>;

pub fn batch(sql: &str) -> Value {
    json!({ "version": 1, "mode": "batch", "sql": sql })
}

pub fn stream(sql: &str) -> Value {
    json!({ "version": 1, "mode": "stream", "sql": sql })
}

pub fn lesson(id: &str) -> Value {
    json!(Scenario::from_link(&format!("#lesson={id}")).expect("the lesson exists"))
}

/// A copy of the scenario with one more setting.
pub fn with_setting(scenario: &Value, key: &str, value: impl Into<Value>) -> Value {
    let mut scenario = scenario.clone();
    scenario["settings"][key] = value.into();
    scenario
}

/// A copy of the scenario in which `task` crashes once.
pub fn with_crash(scenario: &Value, task: &str, at_ms: u64) -> Value {
    let mut scenario = scenario.clone();
    scenario["actions"] = json!([{ "do": "crash", "target": task, "at_ms": at_ms }]);
    scenario
}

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

/// The scenario without its files, which can be long.
pub fn describe(scenario: &Value) -> String {
    let [seed, settings, actions] = ["seed", "settings", "actions"].map(|field| &scenario[field]);
    format!(
        "{}\nseed {seed}, settings {settings}, actions {actions}",
        text(&scenario["sql"])
    )
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().expect("a list")
}

pub fn text(value: &Value) -> &str {
    value.as_str().expect("a string")
}

pub fn number(value: &Value) -> u64 {
    value.as_u64().expect("a whole number")
}

pub fn rows(report: &Value) -> Vec<TextRow> {
    serde_json::from_value(report["rows"].clone()).expect("rows of text")
}

pub fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort();
    items
}

/// Like `assert_eq!`, but shows only the first difference, and the scenario.
#[track_caller]
pub fn assert_rows(got: &[TextRow], want: &[TextRow], scenario: &Value) {
    let first = got
        .iter()
        .zip(want)
        .take_while(|(got, want)| got == want)
        .count();
    let (counts, scenario) = (
        format!("{} rows for {}", got.len(), want.len()),
        describe(scenario),
    );
    assert_eq!(
        got.get(first),
        want.get(first),
        "at row {first} of {counts}\n{scenario}"
    );
}

/// The labels of a plan, from the top.
pub fn labels(plan: &Value) -> Vec<&str> {
    list(plan).iter().map(|node| text(&node[1])).collect()
}

/// Seeded choices.
pub struct Dice(Pcg32);

impl Dice {
    pub fn new(seed: u64) -> Dice {
        Dice(rand_core::SeedableRng::seed_from_u64(seed))
    }

    pub fn below(&mut self, end: u64) -> u64 {
        self.0.next_u64() % end
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }

    /// A number below `end`, or now and then NULL.
    pub fn cell(&mut self, end: u64) -> Option<i64> {
        (self.below(7) > 0).then(|| self.below(end) as i64)
    }
}

/// A stream's changes as `+I(a,1) -U(a,1)`, with timestamps cut to their minutes and seconds.
pub fn changes(report: &Value) -> String {
    let cell = |cell: &Value| match cell.as_str() {
        Some(time) if time.len() == 23 && time.ends_with(".000") => time[14..19].to_owned(),
        other => other.unwrap_or("NULL").to_owned(),
    };
    let change = |change: &Value| {
        format!(
            "{}({})",
            text(&change[0]),
            list(change)[1..]
                .iter()
                .map(cell)
                .collect::<Vec<_>>()
                .join(",")
        )
    };
    list(&report["changelog"])
        .iter()
        .map(change)
        .collect::<Vec<_>>()
        .join(" ")
}

pub fn with_actions(scenario: &Value, actions: Value) -> Value {
    let mut scenario = scenario.clone();
    scenario["actions"] = actions;
    scenario
}

/// Whether some warning holds these words.
pub fn warns(report: &Value, words: &str) -> bool {
    list(&report["warnings"])
        .iter()
        .any(|warning| text(warning).contains(words))
}

/// The lesson with one of a choice's options in place of its first.
pub fn choosing(id: &str, label: &str, name: &str) -> Value {
    with_choice(&lesson(id), label, name)
}

pub fn with_choice(lesson: &Value, label: &str, name: &str) -> Value {
    let options = list(
        &list(&lesson["choices"])
            .iter()
            .find(|choice| choice["label"] == label)
            .unwrap()["options"],
    );
    let chosen = options
        .iter()
        .find(|option| option["name"] == name)
        .unwrap();
    with_edit(
        lesson,
        text(&options[0]["sql"]).trim(),
        text(&chosen["sql"]),
    )
}

/// A copy of the scenario with one piece of its script changed.
#[track_caller]
pub fn with_edit(scenario: &Value, old: &str, new: &str) -> Value {
    assert!(
        text(&scenario["sql"]).contains(old),
        "the script has no {old}"
    );
    let mut edited = scenario.clone();
    edited["sql"] = text(&scenario["sql"]).replace(old, new).into();
    edited
}

pub fn dataflow(sql: &str) -> Value {
    json!({ "version": 1, "mode": "dataflow", "sql": sql })
}

pub fn with_file(scenario: &Value, name: &str, contents: &str) -> Value {
    let mut scenario = scenario.clone();
    scenario["files"][name] = contents.into();
    scenario
}

/// One figure of each measure of a kind.
pub fn figures(report: &Value, kind: &str, figure: &str) -> Vec<u64> {
    list(&report["measures"])
        .iter()
        .filter(|it| it["kind"] == kind)
        .map(|it| number(&it[figure]))
        .collect()
}

pub fn with_settings(scenario: &Value, settings: &[(&str, &str)]) -> Value {
    settings
        .iter()
        .fold(scenario.clone(), |scenario, (key, value)| {
            with_setting(&scenario, key, *value)
        })
}

/// The reasons of a rule's decisions to act, or else not to.
pub fn decisions<'a>(report: &'a Value, rule: &str, applied: bool) -> Vec<&'a str> {
    let own = list(&report["decisions"])
        .iter()
        .filter(|it| it["rule"] == rule && it["applied"] == applied);
    own.map(|it| text(&it["reason"])).collect()
}
