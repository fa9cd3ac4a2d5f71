//! Proves that Weir sends each key to the key group and the subtask to which real Flink sent it.
//!
//! A report does not say where a key went, so the test finds out from outside. It groups a single
//! row by its key, and stalls one subtask. If that subtask owns the key, then no result arrives.
//!
//! The recording is compiled in, so that this test also runs in a browser.

use serde_json::{Map, Value, json};
use weir::Scenario;

const KEY_GROUPS: u64 = 128;

pub fn check() {
    let recording = include_str!("../recordings/flink-key-groups.json");
    let recording: Value = serde_json::from_str(recording).expect("it is JSON");
    let keys = recording["keys"].as_array().expect("a list");
    assert!(keys.len() > 50);
    for key in keys {
        for (parallelism, owner) in key["subtask"].as_object().expect("an object") {
            assert_owner(key, parallelism.parse().expect("a number"), owner);
        }
        // With as many subtasks as key groups, each owns the group of its own number.
        assert_owner(key, KEY_GROUPS, &key["key_group"]);
    }
}

fn assert_owner(key: &Value, parallelism: u64, owner: &Value) {
    let owner = owner.as_u64().expect("a number");
    let results = results_with_stalled(owner, key, parallelism);
    assert_eq!(results, 0, "{key} among {parallelism}");

    // Stalling any subtask must not be enough.
    if parallelism > 1 {
        let other = (owner + 1) % parallelism;
        let results = results_with_stalled(other, key, parallelism);
        assert_eq!(results, 1, "{key} among {parallelism}");
    }
}

/// Groups one row by all of its columns while `subtask` is stalled, and counts the results.
fn results_with_stalled(subtask: u64, key: &Value, parallelism: u64) -> usize {
    let mut names = Vec::new();
    let mut columns = Vec::new();
    let mut row = Map::new();
    for (position, data_type) in key["types"].as_array().expect("a list").iter().enumerate() {
        let name = format!("c{position}");
        columns.push(format!("{name} {}", data_type.as_str().expect("a name")));
        row.insert(name.clone(), key["values"][position].clone());
        names.push(name);
    }
    let sql = format!(
        "CREATE TABLE t ({}) WITH (
           'connector' = 'filesystem', 'path' = 't', 'format' = 'json', 'scan.parallelism' = '1');
         SELECT COUNT(*) FROM t GROUP BY {}",
        columns.join(", "),
        names.join(", "),
    );
    let scenario = json!({
        "version": 1,
        "mode": "stream",
        "sql": sql,
        "files": { "t": Value::Object(row).to_string() },
        "settings": { "parallelism.default": parallelism, "pipeline.max-parallelism": KEY_GROUPS },
        "actions": [{ "do": "stall", "at_ms": 0, "target": format!("group.{subtask}") }],
    });
    let scenario = Scenario::from_json(&scenario.to_string()).expect("it is a scenario");
    weir::run(&scenario).expect("it runs").rows().len()
}
