//! Proves answers of Spark that are easy to get wrong without any error.
//!
//! Most are recorded from real Spark. The rest are those that Weir refuses to give, and those that
//! a recording cannot hold.

use serde_json::{Value, json};

use crate::recorded;
use crate::support::{batch, error, report, text};

fn with_file(sql: &str, name: &str, content: &str) -> Value {
    let mut scenario = batch(sql);
    scenario["files"] = json!({ name: content });
    scenario
}

#[track_caller]
fn assert_refused(scenario: &Value, words: &str) {
    let error = error(scenario);
    assert_eq!(error["class"], "WEIR_UNSUPPORTED", "{scenario}");
    assert!(text(&error["message"]).contains(words), "{error}");
}

#[test]
fn spark_fault_recordings() {
    recorded::SPARK_FAULTS.check();
}

#[test]
fn a_year_outside_the_calendar_is_refused_and_never_null() {
    for expression in [
        "try_cast('10000-01-01' AS DATE)",
        "try_cast('-0044-03-15' AS DATE)",
        "try_cast('+12345-01-01 00:00:00' AS TIMESTAMP)",
        "try_cast(1700000000000 AS TIMESTAMP)",
        "try_add(DATE'9999-12-31', 1)",
        "try_make_timestamp(10000, 1, 1, 0, 0, 0)",
        "try_to_timestamp('0000-01-01', 'yyyy-MM-dd')",
        "make_date(10000, 1, 1)",
        "to_date('0000-01-01')",
    ] {
        let sql = format!("SET spark.sql.ansi.enabled = false; SELECT {expression}");
        assert_refused(&batch(&sql), "outside the years 1 to 9999");
    }
    let no_dates = batch("SELECT try_cast('0000-00-00' AS DATE), try_cast('10001-02-29' AS DATE)");
    assert_eq!(report(&no_dates)["rows"], json!([[null, null]]));
}

#[test]
fn such_a_year_in_a_file_is_refused_with_its_line() {
    let view = |format: &str| {
        format!(
            "CREATE TEMP VIEW f (t TIMESTAMP) USING {format} OPTIONS (path 'f'); SELECT * FROM f"
        )
    };
    assert_refused(
        &with_file(&view("csv"), "f", "2024-01-01\n0000-01-01"),
        "f, line 2",
    );
    assert_refused(
        &with_file(&view("json"), "f", r#"{"t": "10000-01-01"}"#),
        "f, line 1",
    );
    assert_refused(
        &with_file(&view("json"), "f", r#"{"t": 1700000000000}"#),
        "f, line 1",
    );
}

#[test]
fn a_char_column_of_a_file_is_padded_but_not_cut() {
    let sql = "CREATE TABLE f (c CHAR(4)) USING csv OPTIONS (path 'f'); SELECT c, c = 'ab' FROM f";
    assert_eq!(
        report(&with_file(sql, "f", "ab\nabcdefg"))["rows"],
        json!([["ab  ", "true"], ["abcdefg", "false"]])
    );
}

#[test]
fn what_weir_cannot_read_back_as_spark_does_is_refused() {
    let sql = "CREATE TABLE t USING csv OPTIONS (dateFormat 'yyyy') AS SELECT DATE'2024-03-07' AS \
               d; SELECT * FROM t";
    assert_refused(&batch(sql), "the option `dateFormat`");
    let sql = "CREATE TEMP VIEW f USING csv OPTIONS (path 'f'); SELECT * FROM f";
    assert_refused(&with_file(sql, "f", r#""a"\b""#), "f, line 1");
}

/// Spark fails on these with a Java exception that has no error condition.
#[test]
fn unbase64_fails_on_bad_padding() {
    for encoded in ["YQ= =", "YQ=", "Y", "YQ==YQ==", "YWJj="] {
        assert_eq!(
            error(&batch(&format!("SELECT unbase64('{encoded}')")))["class"],
            "CONVERSION_INVALID_INPUT"
        );
    }
}

#[test]
fn a_constant_grouping_key_leaves_an_equal_frame_offset_alone() {
    let sql = "SELECT x, sum(x) OVER (ORDER BY x RANGE 1 PRECEDING), 1 AS one FROM VALUES (2), \
               (3) t(x)
               GROUP BY GROUPING SETS ((one, x)) ORDER BY x";
    assert_eq!(
        report(&batch(sql))["rows"],
        json!([["2", "2", "1"], ["3", "5", "1"]])
    );
}

#[test]
fn a_stored_table_refuses_each_option_that_it_does_not_follow() {
    for format in ["parquet", "orc", "json", "csv"] {
        for option in [
            "bogus",
            "pathGlobFilter",
            "modifiedBefore",
            "recursiveFileLookup",
            "compression",
        ] {
            let storage = format!("USING {format} OPTIONS ({option} 'x')");
            for statements in [
                format!("CREATE TABLE t (n INT) {storage}"),
                format!("CREATE TABLE t (n INT) {storage}; INSERT INTO t VALUES (1)"),
                format!("CREATE TABLE t {storage} AS SELECT 1 AS n"),
            ] {
                assert_refused(
                    &batch(&format!("{statements}; SELECT * FROM t")),
                    &format!("`{option}`"),
                );
            }
        }
        let properties = format!(
            "CREATE TABLE t (n INT) USING {format} TBLPROPERTIES ('a' = 'b'); SELECT * FROM t"
        );
        assert_refused(&batch(&properties), "TBLPROPERTIES");
    }
    assert_refused(
        &batch("CREATE TABLE t (n INT) USING csv OPTIONS (sep '\"'); SELECT * FROM t"),
        "`sep`",
    );
}

#[test]
fn a_bad_option_of_a_stored_table_is_named() {
    for (option, value) in [
        ("partitionOverwriteMode", "both"),
        ("header", "yes"),
        ("format", "json"),
    ] {
        let sql = format!(
            "CREATE TABLE t (n INT) USING csv OPTIONS ({option} '{value}'); SELECT * FROM t"
        );
        let error = error(&batch(&sql));
        assert_eq!(error["class"], "WEIR_INVALID_QUERY");
        assert!(text(&error["message"]).contains(option), "{error}");
    }
}

#[test]
fn bytes_that_are_not_utf8_never_become_a_string() {
    for is_ansi in [true, false] {
        let script =
            |query: &str| batch(&format!("SET spark.sql.ansi.enabled = {is_ansi}; {query}"));
        for expression in [
            "hex(concat_ws('', b, X'FF'))",
            "md5(concat_ws('', b))",
            "hex(CAST(CAST(b AS STRING) AS BINARY))",
            "count(DISTINCT CAST(b AS STRING))",
            "try_cast(b AS STRING)",
            "string(b)",
            "concat('a', b)",
            "upper(b)",
        ] {
            let query = format!("SELECT {expression} FROM VALUES (X'80'), (X'81') AS t(b)");
            assert_refused(&script(&query), "not valid UTF-8");
        }
        for table in [
            "t (n INT, s STRING)",
            "t (n INT, b BINARY) PARTITIONED BY (b)",
        ] {
            let query =
                format!("CREATE TABLE {table}; INSERT INTO t VALUES (1, X'80'); SELECT * FROM t");
            assert_refused(&script(&query), "not valid UTF-8");
        }
    }
    assert_refused(&batch("SELECT format_string('%s', X'41')"), "%s");
}

#[test]
fn no_function_of_spark_is_said_not_to_exist() {
    for name in include_str!("../../src/expr/functions/spark-functions.txt").lines() {
        for call in [format!("`{name}`(1)"), format!("`{name}`(1) OVER ()")] {
            let scenario =
                weir::Scenario::from_json(&batch(&format!("SELECT {call}")).to_string()).unwrap();
            if let Err(error) = weir::run(&scenario) {
                assert!(!error.to_string().contains("UNRESOLVED_ROUTINE"), "{error}");
            }
        }
    }
    assert_refused(
        &batch("SELECT count_min_sketch(id, 0.5d, 0.5d, 1) FROM range(3)"),
        "`count_min_sketch`",
    );
    assert_refused(&batch("SELECT * FROM sql_keywords()"), "SQL_KEYWORDS");
    assert_eq!(
        error(&batch("SELECT array_bogus(1)"))["class"],
        "UNRESOLVED_ROUTINE"
    );
}

#[test]
fn a_second_table_over_a_written_path_is_refused() {
    let create = |name: &str| format!("CREATE TABLE {name} (n INT) USING csv OPTIONS (path 'f')");
    let a = create("a");
    let b = create("b");
    let script = |sql: String| with_file(&sql, "f/rows.csv", "1");
    assert_refused(
        &script(format!(
            "{a}; {b}; INSERT INTO a VALUES (2); SELECT * FROM b"
        )),
        "the path `f`",
    );
    assert_refused(
        &script(format!(
            "{a}; INSERT INTO a VALUES (2); DROP TABLE a; {a}; SELECT * FROM a"
        )),
        "the path `f`",
    );
    let alone = script(format!(
        "{a}; INSERT INTO a VALUES (2); INSERT INTO a VALUES (3); SELECT sum(n) FROM a"
    ));
    assert_eq!(report(&alone)["rows"], json!([["6"]]));
}
