//! Proves corners of the two SQL dialects that the recordings do not reach.
//!
//! Each test is a table of queries with their rows or errors. The answers are worked out, and not
//! recorded from a real engine.

use serde_json::json;

use crate::support::{batch, error, report, stream, with_setting};

#[test]
fn spark_answers() {
    for (sql, rows) in [
        (
            "SELECT id % 2, sum(id) AS id FROM range(5) GROUP BY 1 HAVING id > 4",
            json!([["0", "6"]]),
        ),
        // A key wins over an alias of the same name.
        (
            "SELECT id % 2 AS id FROM range(3) GROUP BY id HAVING id > 1",
            json!([["0"]]),
        ),
        (
            "SELECT id + 1 AS id FROM range(3) GROUP BY id + 1 HAVING id + 1 > 2",
            json!([["3"]]),
        ),
        (
            r"SELECT '\101\001\b\Z\U0001F600\uD83D\uDE00\u00e9\u00e8\0\9'",
            json!([["A\x01\x08\x1a😀😀éè\x009"]]),
        ),
        (
            "SELECT CASE WHEN end > 0 THEN offset END FROM VALUES (1, 2) t(end, offset)",
            json!([["2"]]),
        ),
        (
            "SELECT * FROM (((SELECT 1 a) x JOIN (SELECT 1 b) y ON a = b))",
            json!([["1", "1"]]),
        ),
        (
            "SELECT * FROM (((SELECT (1))) UNION (SELECT 1)) x",
            json!([["1"]]),
        ),
    ] {
        assert_eq!(report(&batch(sql))["rows"], rows, "{sql}");
    }
}

#[test]
fn what_weir_lacks_is_not_called_a_mistake() {
    let spark = [
        "SELECT split('a,b', ',')",
        "SELECT transform(a, x -> x)",
        "SELECT CAST(NULL AS ARRAY<INT>)",
        "SET spark.sql.caseSensitive = true; SELECT 1",
        "SELECT 'a${x}b'",
        "SELECT ${x}",
    ];
    let flink = [
        "SELECT UNHEX('41')",
        "SELECT UUID()",
        "SET 'table.exec.mini-batch.enabled' = 'true'; SELECT 1",
    ];
    for scenario in spark.map(batch).into_iter().chain(flink.map(stream)) {
        assert_eq!(error(&scenario)["class"], "WEIR_UNSUPPORTED", "{scenario}");
    }
}

#[test]
fn what_only_looks_like_a_variable_of_spark_s_stays_as_it_is() {
    let report =
        crate::support::report(&batch(r"SELECT 'a${ x}b', '${}', '$x', '$\{x}' /* ${y} */"));
    assert_eq!(report["rows"], json!([["a${ x}b", "${}", "$x", "${x}"]]));
}

#[test]
fn distinct_cannot_be_sorted_by_what_only_having_reads() {
    let sql = "SELECT DISTINCT count(*) FROM range(5) GROUP BY id % 2 HAVING max(id) > 0 ORDER BY \
               max(id)";
    assert_eq!(error(&batch(sql))["class"], "UNRESOLVED_COLUMN");
}

#[test]
fn a_window_beyond_the_calendar_fails() {
    let mut scenario = stream(
        "CREATE TABLE t (ts TIMESTAMP(3), WATERMARK FOR ts AS ts)
         WITH ('connector' = 'filesystem', 'path' = 't.csv', 'format' = 'csv');
         SELECT * FROM TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '106751991' DAY(9), INTERVAL \
         '10000' DAY(5))",
    );
    scenario["files"] = json!({ "t.csv": "2025-01-01 00:00:00" });
    assert_eq!(error(&scenario)["class"], "DATETIME_OVERFLOW");
}

#[test]
fn a_checkpoint_may_take_billions_of_intervals() {
    let scenario = with_setting(
        &stream("SELECT 1"),
        "execution.checkpointing.interval",
        "10 ms",
    );
    let scenario = with_setting(&scenario, "execution.checkpointing.timeout", "150 d");
    assert_eq!(
        report(&with_setting(&scenario, "weir.channel.latency", "100 d"))["rows"],
        json!([["1"]])
    );
}
