//! Proves that a wrong dataflow graph is refused, with a message that points at the mistake.
//!
//! Each case is a script with a `^` where the error has to point, and words that its message has to
//! hold.

use super::*;
use crate::support::error;

/// A `^` stands just before the character at which the error has to point.
#[track_caller]
fn assert_point(before: &str, cases: &[(&str, &str)]) {
    let trial = Trial::new(0, DELAY);
    let mut wrong = Vec::new();
    for (marked, words) in cases {
        let script = format!("{before}\n{marked}");
        let with_mark = trial.scenario(&script);
        let (before, _) = text(&with_mark["sql"]).split_once('^').expect("a mark");
        let place = json!([
            before.split('\n').count(),
            before.rsplit('\n').next().unwrap().len() + 1
        ]);
        let error = error(&trial.scenario(&script.replace('^', "")));
        let is_right = json!([error["line"], error["column"]]) == place
            && text(&error["message"]).contains(words);
        if !is_right {
            wrong.push(format!("{marked}\nnot `{words}` at {place}: {error}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn streams_that_do_not_connect() {
    let cases = [
        ("x = ^nope -> MAP k", "no stream, table or view `nope`"),
        ("x = a\n-> UNION ^nope", "`nope`"),
        (
            "x = a -> MAP k; y = a -> MAP t;\nz = x -> UNION ^y",
            "rows of one type",
        ),
        ("x = y -> MAP k;\ny = ^x -> MAP k", "x -> y -> x"),
        (
            "x = a -> MAP k;\n^x = a -> MAP v",
            "also the name of a stream",
        ),
        (
            "x = a -> MAP k;\nCREATE TABLE ^x (k INT) WITH ('connector' = 'kafka'); SELECT 1",
            "also the name of a stream",
        ),
        ("x = a -> LOOP FEEDBACK ^nope", "`nope`"),
        (
            "x = a -> MAP v -> LOOP FEEDBACK ^y;\ny = x -> MAP v, v AS w",
            "2 columns",
        ),
        (
            "x = a -> LOOP FEEDBACK ^y;\ny = x -> FILTER v < 0 -> UNION b; SELECT * FROM x",
            "did not enter by the loop's head",
        ),
        (
            "x = a -> MAP v -> LOOP FEEDBACK ^y;\ny = x -> WINDOW GLOBAL -> AGGREGATE SUM(v); \
             SELECT * FROM x",
            "keeps rows back",
        ),
    ];
    assert_point("", &cases);
}

#[test]
fn operators_that_do_not_fit_their_input() {
    let cases = [
        ("-> ^MAPP k", "Did you mean `MAP`?"),
        ("-> MAP ^nope", "no column `nope`"),
        ("-> FILTER ^k", "is an INT"),
        ("-> MAP (^SELECT 1)", "no subqueries"),
        ("-> MAP ^SUM(v)", "cannot be used in MAP"),
        ("-> KEY BY ^v % 2 AS k -> MAP k", "already a column `k`"),
        (
            "-> FLAT MAP n IN SEQUENCE(^'a', 2)",
            "An argument of `SEQUENCE` is a BIGINT",
        ),
        ("-> WINDOW GLOBAL -> ^MAP k", "REDUCE, AGGREGATE or PROCESS"),
        (
            "-> WINDOW TUMBLE(^INTERVAL '0' SECOND) -> AGGREGATE SUM(v)",
            "at least a millisecond",
        ),
        (
            "-> WINDOW ^COUNT(2) TRIGGER EVERY 1 ROW -> AGGREGATE SUM(v)",
            "its own trigger",
        ),
        (
            "-> WINDOW ^GLOBAL LATE ROWS TO y -> AGGREGATE SUM(v)",
            "window of event time",
        ),
        (
            "-> WINDOW GLOBAL -> AGGREGATE SUM(v) -> ^TIMESTAMP AS e",
            "one has none",
        ),
        (
            "-> WINDOW GLOBAL RETRACTING -> AGGREGATE SUM(v) AS s -> ^AGGREGATE SUM(s)",
            "takes only inserts",
        ),
        (
            "-> COMPONENTS (k, v) -> ^TIMESTAMP AS e",
            "takes only inserts",
        ),
        ("-> AGGREGATE ^v", "Add it to KEY BY"),
        (
            "-> KEY BY k -> REDUCE (p, q) SET ^k = 1",
            "cannot change the key",
        ),
        (
            "-> REDUCE (p, q) SET v = ^'z'",
            "`v` is an INT, and this is a STRING",
        ),
        (
            "-> INTERVAL JOIN b FROM ^INTERVAL '2' SECOND TO INTERVAL '1' SECOND ON a.k = b.k \
             SELECT a.v",
            "later than TO",
        ),
        (
            "-> ^JOIN b ON a.k = b.k SELECT a.v",
            "works on micro-batches",
        ),
        ("-> ^LAST 2 BATCHES", "BATCH EVERY"),
        (
            "-> MAP k AS batch -> ^BATCH EVERY INTERVAL '1' SECOND",
            "already a column `batch`",
        ),
        (
            "-> BATCH EVERY INTERVAL '1' SECOND -> ^UPDATE STATE s INT = 1",
            "needs a KEY BY",
        ),
        (
            "-> BATCH EVERY INTERVAL '1' SECOND; y = b -> ^BATCH EVERY INTERVAL '2' SECOND",
            "one clock",
        ),
        ("-> SPANNER (k, v) STRETCH ^0", "whole number from 1"),
        (
            "-> ^COMPONENTS (k, v) MERGE EVERY INTERVAL '1' SECOND",
            "nothing to merge",
        ),
        ("-> UPSERT INTO ^b", "PRIMARY KEY"),
        (
            "-> PROCESS { VALUE ^n INT; ON ROW { EMIT k; } }",
            "operator state",
        ),
    ];
    assert_point("x = a", &cases);
}

#[test]
fn programs_that_misuse_their_state() {
    let cases = [
        ("ON ROW { SET ^v = 1; } }", "no state `v`"),
        ("ON ROW { SET n = ^TRUE; } }", "`n` is an INT"),
        ("ON ROW { ^ADD 'z' TO n; } }", "needs a BIGINT"),
        ("ON ROW { INSERT INTO ^n VALUES (1); } }", "is one value"),
        ("ON ROW { SET ^l = 1; } }", "has rows"),
        ("ON ROW { ^INSERT INTO l VALUES (1, 2); } }", "2 columns"),
        ("VALUE ^n INT; ON ROW { EMIT k; } }", "used twice"),
        (
            "VALUE ^v INT; ON ROW { EMIT v; } }",
            "ON ROW already has a variable `v`",
        ),
        ("ON ROW { EMIT k; ^EMIT k, v; } }", "the first EMIT"),
        (
            "ON ROW { EMIT k; } ON TIMER { EMIT ^v; } }",
            "no column `v`",
        ),
        ("ON ROW { ^SET TIMER AT row_time; } }", "ON TIMER block"),
        ("ON ROW { EMIT ^SELECT v FROM b; } }", "only its own state"),
        ("ON ROW { EMIT k; } ^ON TIMEOUT { } }", "has no ON TIMEOUT"),
        (
            "ON ROW { INSERT INTO l VALUES (1), (2); EMIT ^(SELECT i FROM l); } }",
            "gave 2 rows",
        ),
        (
            "BROADCAST VALUE r INT; ON BROADCAST { } ON ROW { SET ^r = 1; } }",
            "Only ON BROADCAST",
        ),
        ("ON BROADCAST { SET ^n = 1; } }", "has no key"),
        (
            "ON ROW { EMIT k; } ON BROADCAST { EMIT ^n; } }",
            "no column `n`",
        ),
    ];
    assert_point(
        "x = a -> KEY BY k -> PROCESS WITH BROADCAST b { VALUE n INT; LIST l (i INT);",
        &cases,
    );
}

#[test]
fn aggregates_and_merges_out_of_place() {
    let before = "CREATE AGGREGATE f(x INT) RETURNS INT { INITIALIZE { } ITERATE { INSERT INTO \
                  RETURN VALUES (x); } };
        CREATE TABLE s (k INT PRIMARY KEY NOT ENFORCED, n INT) WITH ('connector' = 'iceberg');";
    let cases = [
        (
            "SELECT f(^v), COUNT(*) FROM a GROUP BY k",
            "no other aggregate",
        ),
        ("SELECT ^f(v) OVER (ORDER BY ts) FROM a", "not for OVER"),
        ("SELECT ^f(v, v) FROM a", "1 argument"),
        (
            "SELECT f(^n) FROM (SELECT SUM(v) AS n FROM a GROUP BY k)",
            "cannot take a row back",
        ),
        ("SELECT ^hyperloglog(v, 100) FROM a", "power of two"),
        ("SELECT ^sketch_estimate('junk') FROM a", "no sketch"),
        (
            "MERGE INTO s USING a ON ^s.n = a.v WHEN MATCHED THEN DELETE",
            "primary key (k)",
        ),
        (
            "MERGE INTO s USING a ON s.k = a.id WHEN MATCHED THEN UPDATE SET ^k = 1",
            "cannot change the primary key",
        ),
        (
            "MERGE INTO s USING a ON s.k = a.id WHEN NOT MATCHED THEN INSERT VALUES (id, ^s.n)",
            "no column `s.n`",
        ),
        (
            "MERGE INTO ^s USING a ON s.k = a.id WHEN NOT MATCHED THEN INSERT VALUES (77, v)",
            "another key",
        ),
    ];
    assert_point(before, &cases);
}

#[test]
fn what_would_silently_go_wrong_is_named() {
    let cases = [
        (
            "x = (VALUES (1.5), (9.5)) AS t(v) -> REDUCE (a, b) SET v = ^a.v + b.v",
            "11.0 does not fit in DECIMAL(2, 1)",
        ),
        (
            "x = a -> KEY BY k -> PROCESS { VALUE n INT; ON ROW { SET n = ^5000000000; EMIT n; } }",
            "does not fit in INT",
        ),
        (
            "x = (VALUES (1)) AS t(k) -> KEY BY k -> PROCESS { ON ROW { SET TIMER AT ^row_time; } \
             ON TIMER { EMIT k; } }",
            "only if its table has a WATERMARK",
        ),
        ("x = a -> MAP k, v\ny ^= x -> MAP k", "`;` missing"),
        (
            "y = b -> MAP k;\nx = a -> BATCH EVERY INTERVAL '1' SECOND -> JOIN ^y ON a.k = y.k \
             SELECT v",
            "a table or a view",
        ),
    ];
    assert_point("", &cases);
    let report =
        Trial::new(0, DELAY).run("x = a -> KEY BY k -> FILTER v > 0 -> AGGREGATE COUNT(*) AS n");
    assert!(crate::support::warns(&report, "takes all keys together"));
}
