//! Where keys go, seen from outside: with a subtask stalled, a key that it owns gives no result.
//! Reads no file.

use serde_json::{Value, json};
use weir::Scenario;

pub fn check() {
    let recorded: Value = serde_json::from_str(include_str!("../recordings/flink-key-groups.json"))
        .expect("it is JSON");
    let keys = recorded["keys"].as_array().expect("a list");
    assert!(keys.len() > 50);
    for key in keys {
        // With as many subtasks as key groups, each owns the group of its own number.
        let owners = key["subtask"]
            .as_object()
            .expect("an object")
            .iter()
            .map(|(subtasks, owner)| (subtasks.as_str(), owner));
        for (subtasks, owner) in owners.chain([("128", &key["key_group"])]) {
            let other = (owner.as_u64().expect("a number") + 1)
                % subtasks.parse::<u64>().expect("a number");
            assert_eq!(
                results(key, subtasks, &owner.to_string()),
                0,
                "{key} among {subtasks}"
            );
            assert!(
                subtasks == "1" || results(key, subtasks, &other.to_string()) == 1,
                "{key} among {subtasks}"
            );
        }
    }
}

fn results(key: &Value, subtasks: &str, stalled: &str) -> usize {
    let types = key["types"]
        .as_array()
        .expect("a list")
        .iter()
        .map(|name| name.as_str().expect("a name"));
    let (mut names, mut columns, mut row) = (Vec::new(), Vec::new(), serde_json::Map::new());
    for (position, type_name) in types.enumerate() {
        names.push(format!("c{position}"));
        columns.push(format!("c{position} {type_name}"));
        row.insert(format!("c{position}"), key["values"][position].clone());
    }
    let sql = format!(
        "CREATE TABLE t ({}) WITH ('connector' = 'filesystem', 'path' = 't', 'format' = 'json', \
         'scan.parallelism' = '1');
         SELECT COUNT(*) FROM t GROUP BY {}",
        columns.join(", "),
        names.join(", "),
    );
    let scenario = json!({
        "version": 1, "mode": "stream", "sql": sql, "files": { "t": Value::Object(row).to_string() },
        "settings": { "parallelism.default": subtasks, "pipeline.max-parallelism": 128 },
        "actions": [{ "do": "stall", "at_ms": 0, "target": format!("group.{stalled}") }],
    });
    Scenario::from_json(&scenario.to_string())
        .and_then(|scenario| weir::run(&scenario))
        .expect("it runs")
        .rows()
        .len()
}
