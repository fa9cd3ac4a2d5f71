//! Input that few people would write, which still has to get the right answer or a clear error.

use serde_json::{Value, json};

use crate::support::{batch, dataflow, error, report, stream, text};

#[track_caller]
fn assert_refused(scenario: &Value, class: &str, words: &str) {
    let error = error(scenario);
    assert_eq!(error["class"], class, "{error}");
    assert!(text(&error["message"]).contains(words), "{error}");
}

/// A correlated subquery is joined on `<=>`. Spark 4.3.0 has this answer too.
#[test]
fn a_subquery_can_be_correlated_on_a_binary() {
    let sql = "SELECT listagg(b, X'00') WITHIN GROUP (ORDER BY b DESC) = X'FF0080' AS t,
                      typeof(listagg((SELECT b))) AS t
               FROM VALUES (X'80'), (X'FF'), (NULL) t(b)";
    assert_eq!(report(&batch(sql))["rows"], json!([["true", "binary"]]));
}

#[test]
fn a_null_safe_join_tells_an_empty_binary_from_null() {
    let sql = "WITH t AS (SELECT * FROM VALUES (1, X''), (2, X'FF'), (3, NULL) v(n, b))
               SELECT l.n, r.n FROM t l JOIN t r ON l.b <=> r.b ORDER BY 1";
    let pairs = json!([["1", "1"], ["2", "2"], ["3", "3"]]);
    assert_eq!(report(&batch(sql))["rows"], pairs);
}

/// Spark 4.3.0 refuses these with the same class.
#[test]
fn the_bounds_of_an_intervals_buckets_cannot_be_strings() {
    for bounds in ["0, '5'", "'0-0', '5-0'", "INTERVAL '0' YEAR, '5'"] {
        let sql = format!(
            "SET spark.sql.ansi.enabled = false;
             SELECT width_bucket(INTERVAL '1' YEAR, {bounds}, 3)"
        );
        assert_refused(&batch(&sql), "DATATYPE_MISMATCH", "needs intervals");
    }
}

/// Flink 2.3.0 refuses these too.
#[test]
fn json_query_and_json_exists_return_only_their_own_types() {
    for (function, returned) in [
        ("JSON_QUERY", "DOUBLE"),
        ("JSON_QUERY", "INT"),
        ("JSON_QUERY", "BOOLEAN"),
        ("JSON_EXISTS", "DOUBLE"),
        ("JSON_EXISTS", "INT"),
        ("JSON_EXISTS", "STRING"),
    ] {
        let sql = format!("SELECT {function}('[1]', '$' RETURNING {returned})");
        let words = format!("cannot return {returned}");
        assert_refused(&stream(&sql), "DATATYPE_MISMATCH", &words);
    }
    let as_string = stream("SELECT JSON_QUERY('[1]', '$' RETURNING STRING)");
    assert_eq!(report(&as_string)["rows"], json!([["[1]"]]));
}

#[test]
fn a_scalar_subquery_can_read_a_stream() {
    let sql = "s = (VALUES (1)) AS t(a) -> MAP a;
               SELECT b, (SELECT a FROM s) FROM (VALUES (2)) AS u(b)";
    assert_eq!(report(&dataflow(sql))["rows"], json!([["2", "1"]]));
}

#[test]
fn a_key_named_like_a_made_up_column_is_numbered() {
    let sql = "s = (VALUES (1, 2)) AS t(a, b)
                 -> KEY BY a % 2 -> KEY BY b % 2 AS `EXPR$0` -> FILTER true;
               SELECT `EXPR$0`, `EXPR$00` FROM s";
    assert_eq!(report(&dataflow(sql))["rows"], json!([["1", "0"]]));
}

#[test]
fn a_process_is_told_that_it_has_no_merge_block() {
    let sql = "s = (VALUES (1)) AS t(a) -> KEY BY a -> PROCESS {
                 VALUE n INT;
                 ON ROW { SET n = 1; EMIT a; }
                 MERGE { SET n = 2; }
               };
               SELECT * FROM s";
    let error = error(&dataflow(sql));
    assert!(text(&error["message"]).contains("has no MERGE"), "{error}");
}
