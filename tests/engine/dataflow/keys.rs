//! Proves that `KEY BY` hashes keys as Flink's DataStream API does, for each type of key.

use super::*;

/// The task that receives a key, whose columns are separated by `; `. With as many subtasks as key
/// groups, each owns the group of its own number.
fn owner_of(key: &str) -> Value {
    let columns: Vec<String> = key
        .split("; ")
        .enumerate()
        .map(|(at, value)| format!("{value} AS c{at}"))
        .collect();
    let sql = format!(
        "x = (VALUES (1)) AS t(i) -> KEY BY {} -> AGGREGATE COUNT(*) AS n",
        columns.join(", ")
    );
    let settings = json!({ "parallelism.default": 128, "pipeline.max-parallelism": 128 });
    let scenario = json!({ "version": 1, "mode": "dataflow", "sql": sql, "settings": settings });
    report(&scenario)["measures"][0]["task"].clone()
}

#[track_caller]
fn assert_key_group(key: &str, group: u32) {
    let owner = owner_of(key);
    assert!(
        text(&owner).ends_with(&format!(".{group}")),
        "{key} went to {owner}, not to group {group}"
    );
}

/// The groups are Flink's murmur hash of what `hashCode` gives on OpenJDK 17, for the class that
/// Flink uses for the type.
#[test]
fn keys_fall_in_the_groups_of_their_java_hash_codes() {
    for (digit, group) in [86, 54, 27, 33, 4, 79, 19, 115].into_iter().enumerate() {
        assert_key_group(&format!("'{digit}'"), group);
    }
    for (digit, group) in [94, 86, 127, 113, 7, 126, 18, 113].into_iter().enumerate() {
        assert_key_group(&digit.to_string(), group);
    }
    let others = [
        ("-7", 33),
        ("5000000000", 124),
        ("CAST(-1 AS BIGINT)", 94),
        ("CAST(-3 AS SMALLINT)", 44),
        ("CAST(-3 AS TINYINT)", 44),
        ("TRUE", 77),
        ("FALSE", 3),
        ("CAST(1.5 AS DOUBLE)", 65),
        ("CAST(-2.25 AS FLOAT)", 45),
        ("'né日😀'", 84),
        ("12.50", 105),
        ("CAST('-12345678901234567890.12' AS DECIMAL(22, 2))", 99),
        ("DATE '2024-02-29'", 30),
        ("TIMESTAMP '2024-02-29 01:02:03.456'", 105),
        ("TIME '01:02:03'", 8),
        ("'a'; 1", 29),
        ("1; CAST(2 AS BIGINT); TRUE", 49),
        ("CAST(NULL AS INT); 'b'", 22),
    ];
    for (key, group) in others {
        assert_key_group(key, group);
    }
}
