//! Proves that each mistake gets an error class and a place, and that what is too large or not
//! implemented is refused by name.
//!
//! Most cases are a script with a `^` where the error has to point, the error's class, and words
//! that its message has to hold.

use serde_json::{Value, json};
use weir::Scenario;

use crate::support::{batch, error, lesson, stream, text, with_crash, with_setting};

/// A query, on the script's second line, over a table with event time.
fn over_clicks(query: &str) -> Value {
    let mut scenario = stream(&format!(
        "CREATE TABLE clicks (page STRING, n INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts) WITH \
         ('connector' = 'filesystem', 'path' = 'clicks.csv', 'format' = 'csv');\n{query}"
    ));
    scenario["files"] = json!({ "clicks.csv": "home,0,2025-01-01 00:00:01\n" });
    scenario
}

#[track_caller]
fn assert_says(error: &Value, class: &str, words: &str) {
    assert_eq!(error["class"], class, "not {class} `{words}`: {error}");
    assert!(
        text(&error["message"]).contains(words),
        "not {class} `{words}`: {error}"
    );
}

/// A `^` in `marked` stands just before the character at which the error has to point.
#[track_caller]
fn assert_points(scenario: fn(&str) -> Value, marked: &str, class: &str, words: &str) {
    let with_mark = scenario(marked);
    let (before, _) = text(&with_mark["sql"]).split_once('^').expect("a mark");
    let line = before.split('\n').count();
    let column = before.rsplit('\n').next().unwrap().chars().count() + 1;
    let place = json!([line, column]);
    let error = error(&scenario(&marked.replace('^', "")));
    assert_says(&error, class, words);
    assert_eq!(json!([error["line"], error["column"]]), place, "{marked}");
}

#[test]
fn mistakes_in_spark_sql() {
    for (marked, class, words) in [
        ("^SELEC 1", "PARSE_SYNTAX_ERROR", "SELEC"),
        (
            "SELECT id,\n  ^FROM range(3)",
            "TRAILING_COMMA_IN_SELECT",
            "FROM",
        ),
        ("SELECT (1 + 2^", "PARSE_SYNTAX_ERROR", "`)`"),
        ("SELECT ^'open", "PARSE_SYNTAX_ERROR", "closing quote"),
        ("SELECT ^‘curly’", "PARSE_SYNTAX_ERROR", "curly quote"),
        (
            "SELECT '日本語', ^idd FROM range(3)",
            "UNRESOLVED_COLUMN",
            "Did you mean `id`?",
        ),
        (
            "CREATE TEMP VIEW sales AS SELECT 1;\r\nSELECT * FROM ^sale",
            "TABLE_OR_VIEW_NOT_FOUND",
            "`sales`",
        ),
        (
            "SELECT ^id FROM range(3) a, range(3) b",
            "AMBIGUOUS_REFERENCE",
            "`id`",
        ),
        ("SELECT ^uper('a')", "UNRESOLVED_ROUTINE", "`upper`"),
        ("SELECT ^abs(1, 2)", "WRONG_NUM_ARGS", "not 2"),
        (
            "SELECT ^id, count(*) FROM range(3)",
            "MISSING_GROUP_BY",
            "`id`",
        ),
        (
            "SELECT ^id FROM range(3) GROUP BY id % 2",
            "MISSING_AGGREGATION",
            "`id`",
        ),
        (
            "SELECT id FROM range(3) WHERE ^sum(id) > 1",
            "INVALID_WHERE_CONDITION",
            "WHERE",
        ),
        (
            "SELECT id FROM range(3) ORDER BY ^2",
            "ORDER_BY_POS_OUT_OF_RANGE",
            "column 2",
        ),
        (
            "SELECT 1 ^UNION SELECT 1, 2",
            "NUM_COLUMNS_MISMATCH",
            "1 and 2",
        ),
        ("SELECT ^1 + true", "DATATYPE_MISMATCH", "BOOLEAN"),
        (
            "SELECT id,\n\n  ^6 / id FROM range(3)",
            "DIVIDE_BY_ZERO",
            "zero",
        ),
        (
            "SELECT ^9223372036854775807 + id FROM range(3)",
            "ARITHMETIC_OVERFLOW",
            "BIGINT",
        ),
        ("SELECT ^CAST('ten' AS INT)", "CAST_INVALID_INPUT", "'ten'"),
        (
            "SET ^spark.sql.shuffle.partition = 8; SELECT 1",
            "WEIR_UNKNOWN_SETTING",
            "`spark.sql.shuffle.partitions`",
        ),
        (
            "SET ^spark.sql.shuffle.partitions = 0; SELECT 1",
            "INVALID_CONF_VALUE",
            "from 1",
        ),
        (
            "CREATE TABLE t (a INT) USING csv OPTIONS (path ^'t.csv'); SELECT * FROM t",
            "PATH_NOT_FOUND",
            "t.csv",
        ),
        (
            "SELECT ^rank() OVER () FROM range(3)",
            "WINDOW_FUNCTION_FRAME_NOT_ORDERED",
            "ORDER BY",
        ),
        (
            "SELECT 1 + (^SELECT id FROM range(3))",
            "SCALAR_SUBQUERY_TOO_MANY_ROWS",
            "3 rows",
        ),
        (
            "CREATE TABLE t AS SELECT ^1 / id AS n FROM range(3); SELECT * FROM t",
            "DIVIDE_BY_ZERO",
            "zero",
        ),
        (
            "SELECT * FROM range(3) ^TABLESAMPLE (1 ROWS)",
            "WEIR_UNSUPPORTED",
            "TABLESAMPLE",
        ),
    ] {
        assert_points(batch, marked, class, words);
    }
}

#[test]
fn mistakes_in_flink_sql() {
    for (marked, class, words) in [
        ("SELECT ^Page FROM clicks", "UNRESOLVED_COLUMN", "`page`"),
        (
            "SELECT * FROM clicks WHERE page = ^\"home\"",
            "PARSE_SYNTAX_ERROR",
            "single quotes",
        ),
        (
            "SELECT * FROM clicks ORDER BY ^n",
            "WEIR_INVALID_QUERY",
            "sorted only by time",
        ),
        (
            "SELECT * FROM ^TUMBLE(TABLE clicks, DESCRIPTOR(n), INTERVAL '1' SECOND)",
            "WEIR_INVALID_QUERY",
            "WATERMARK",
        ),
        (
            "SELECT * FROM TUMBLE(TABLE clicks, DESCRIPTOR(ts), ^10)",
            "DATATYPE_MISMATCH",
            "interval",
        ),
        ("SELECT ^1 / n FROM clicks", "DIVIDE_BY_ZERO", "zero"),
        (
            "SET ^'spark.sql.shuffle.partitions' = '2'; SELECT 1",
            "WEIR_UNKNOWN_SETTING",
            "Spark",
        ),
        (
            "SELECT * FROM ^HOP(TABLE clicks, DESCRIPTOR(ts), INTERVAL '1' SECOND)",
            "WEIR_INVALID_QUERY",
            "slide, size",
        ),
    ] {
        assert_points(over_clicks, marked, class, words);
    }
}

#[test]
fn limits_refuse_by_name() {
    let doubling: String = (0..12)
        .map(|n| {
            format!(
                "CREATE TEMP VIEW v{} AS SELECT 1 FROM v{n} a, v{n} b;",
                n + 1
            )
        })
        .collect();
    for (scenario, words) in [
        (
            batch(&format!("SELECT {}1{}", "(".repeat(5000), ")".repeat(5000))),
            "nesting",
        ),
        (
            batch(&format!("SELECT 1{}", " + 1".repeat(5000))),
            "nesting",
        ),
        (
            batch(&format!(
                "CREATE TEMP VIEW v0 AS SELECT 1; {doubling} SELECT * FROM v12"
            )),
            "tables",
        ),
        (batch(&format!("SELECT 1{}", ", 1".repeat(1000))), "columns"),
        (
            batch(&format!(
                "SELECT {}1{}",
                "nullif(".repeat(30),
                ", 2)".repeat(30)
            )),
            "operands",
        ),
        (batch("SELECT * FROM range(1000000001)"), "rows in a range"),
        (batch("SELECT * FROM range(0, 1, 1, 10001)"), "tasks"),
        (batch("SELECT * FROM range(5000001)"), "rows in a result"),
        (
            batch("CREATE TABLE t AS SELECT max(id) m FROM range(1000000000); SELECT * FROM t"),
            "before the query",
        ),
        (
            batch(&format!(
                "SELECT {}'a'{}",
                "replace(".repeat(7),
                ", 'a', 'aaaaaaaaaa')".repeat(7)
            )),
            "bytes",
        ),
        (
            with_setting(&stream("SELECT 1"), "parallelism.default", 129),
            "parallelism.default",
        ),
        (
            with_crash(&stream("SELECT 1"), "sink.0", u64::MAX),
            "simulated time",
        ),
    ] {
        assert_says(&error(&scenario), "WEIR_LIMIT", words);
    }
}

#[test]
fn malformed_scenarios() {
    let refusal = |toml: &str| json!(Scenario::from_toml(toml).unwrap_err());
    let misspelt = refusal("version = 1\nmode = 'batch'\nsql = 'SELECT 1'\nseeed = 1");
    assert_says(&misspelt, "WEIR_INVALID_SCENARIO", "seeed");
    assert_eq!(misspelt["line"], 4);
    assert_says(
        &refusal("version = 2\nnew_field = 1"),
        "WEIR_INVALID_SCENARIO",
        "version 2",
    );
    assert_says(
        &refusal("version = 1\nmode = 'batch'"),
        "WEIR_INVALID_SCENARIO",
        "sql",
    );
    assert_says(
        &error(&batch("-- nothing")),
        "PARSE_EMPTY_STATEMENT",
        "no query",
    );
    assert_says(
        &error(&with_crash(&lesson("barriers"), "window.2", 1)),
        "WEIR_INVALID_SCENARIO",
        "window.1",
    );
}

#[test]
fn a_link_that_is_cut_off_or_changed_anywhere_is_refused() {
    let scenario = Scenario::from_json(&over_clicks("SELECT 'é' FROM clicks").to_string()).unwrap();
    let link = scenario.link();
    assert_eq!(
        Scenario::from_link(&format!("https://example.org/weir/{link}")).unwrap(),
        scenario
    );
    for position in 1..link.len() {
        let (before, after) = link.split_at(position);
        let changed = format!(
            "{before}{}{}",
            if after.starts_with('A') { 'B' } else { 'A' },
            &after[1..]
        );
        for broken in [before, &changed] {
            assert_eq!(
                json!(Scenario::from_link(broken).unwrap_err())["class"],
                "WEIR_INVALID_LINK",
                "{broken}"
            );
        }
    }
}
