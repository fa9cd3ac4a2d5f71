//! Proves what each kind of sink accepts, and what the outside world sees in it after a crash.
//!
//! Checkpoints make a job's state exactly-once, but its output only as far as the sink cooperates.
//! A plain sink repeats the rows of a replay, a transactional sink hides rows until their
//! checkpoint completes, and an upsert sink overwrites them by key. The tests write a few rows
//! through each connector, crash the job, and compare the changelog.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{
    assert_warns, changes, decisions, error, list, report, rows, sorted, stream, text, warns,
    with_actions, with_crash, with_setting,
};

/// Inserts a query over four rows into a table with the given columns and options.
fn insert(sink: &str, query: &str) -> Value {
    stream(
        &format!(
            "CREATE TABLE t (k STRING, v INT) WITH ('connector' = 'kafka', 'topic' = 'any');
         INSERT INTO t VALUES ('a', 1), ('b', 1), ('a', 2), ('b', 5);
         CREATE TABLE result {sink}; INSERT INTO result {query}"
        )
        .replace("result", "`result`"),
    )
}

const SUMS: &str = "SELECT k, SUM(v) FROM t GROUP BY k";

#[test]
fn an_append_only_table_refuses_updates_and_says_what_makes_them() {
    let sink = "(k STRING, v INT) WITH ('connector' = 'kafka')";
    assert_eq!(rows(&report(&insert(sink, "SELECT * FROM t"))).len(), 4);
    let refusal = error(&insert(sink, SUMS));
    assert!(
        text(&refusal["message"]).contains("takes only inserts, and a GROUP BY without a window"),
        "{refusal}"
    );
}

#[test]
fn an_upsert_table_gets_no_update_before_unless_a_filter_can_part_the_pair() {
    let sink = "(k STRING PRIMARY KEY NOT ENFORCED, v INT) WITH ('connector' = 'upsert-kafka')";
    assert_eq!(
        changes(&report(&insert(sink, SUMS))),
        "+I(a,1) +I(b,1) +U(a,3) +U(b,6)"
    );
    assert_eq!(
        rows(&report(&insert(sink, &format!("{SUMS} HAVING SUM(v) < 5")))),
        [[Some("a".into()), Some("3".into())]]
    );
}

#[test]
fn retracting_one_row_leaves_another_with_the_same_sink_key() {
    let report = report(&insert(
        "(k STRING, v INT PRIMARY KEY NOT ENFORCED) WITH ('connector' = 'jdbc')",
        SUMS,
    ));
    assert_eq!(changes(&report), "+I(a,1) +U(b,1) +I(a,3) -D(b,1) +I(b,6)");
}

#[test]
fn a_sink_takes_no_null_in_its_key_and_no_value_for_a_virtual_column() {
    let sink = "(k STRING PRIMARY KEY NOT ENFORCED, v INT, p INT METADATA FROM 'partition' \
                VIRTUAL) WITH ('connector' = 'upsert-kafka')";
    assert_eq!(rows(&report(&insert(sink, SUMS))).len(), 2);
    assert!(
        text(&error(&insert(sink, "SELECT NULLIF(k, 'a'), v FROM t"))["message"])
            .contains("`k` is NOT NULL")
    );
}

#[test]
fn rows_that_no_checkpoint_will_commit_are_warned_of() {
    let open = with_setting(
        &insert("(k STRING, v INT) WITH ('connector' = 'print')", SUMS),
        "weir.source.stay-open",
        true,
    );
    let transactional = with_setting(&open, "weir.sink.kind", "transactional");
    assert_warns(&report(&transactional), "has not committed 6 rows");
}

#[test]
fn a_replay_repeats_rows_only_in_a_plain_sink() {
    let scenario = stream(
        "SET 'execution.checkpointing.interval' = '1 s'; SET 'weir.source.rows-per-second' = '3';
         SELECT v, SUM(v) FROM (VALUES (1), (2), (3), (4), (5), (6), (7)) AS t(v) GROUP BY v",
    );
    let shown = |kind: &str| {
        sorted(rows(&report(&with_crash(
            &with_setting(&scenario, "weir.sink.kind", kind),
            "group",
            1900,
        ))))
    };
    let undisturbed = sorted(rows(&report(&scenario)));
    assert_eq!(shown("transactional"), undisturbed);
    assert_eq!(shown("upsert"), undisturbed);
    assert!(shown("plain").len() > undisturbed.len());
}

#[test]
fn a_table_of_an_outside_connector_says_how_to_give_it_rows() {
    let refusal = error(&stream(
        "CREATE TABLE t (k STRING) WITH ('connector' = 'kafka'); SELECT * FROM t",
    ));
    assert!(
        text(&refusal["message"]).contains("INSERT INTO t VALUES"),
        "{refusal}"
    );
}

/// Writes the numbers 1 to 6, one a second, with a checkpoint every 2.5 s.
fn numbers_into(options: &str) -> Value {
    stream(&format!(
        "SET 'execution.checkpointing.interval' = '2500 ms';
         CREATE TABLE p (a INT) WITH ('connector' = 'datagen', 'rows-per-second' = '1',
         'fields.a.kind' = 'sequence', 'fields.a.start' = '1', 'fields.a.end' = '6');
         CREATE TABLE o (a INT) WITH ({options}); INSERT INTO o SELECT a FROM p"
    ))
}

const ONE_TO_SIX: &str = "+I(1) +I(2) +I(3) +I(4) +I(5) +I(6)";
const JSON_FILES: &str = "'connector' = 'filesystem', 'path' = 'out', 'format' = 'json'";

/// Whether the engine's own audit found the output exactly-once.
fn is_exactly_once(report: &Value) -> bool {
    !warns(report, "Rows will show twice") && list(&report["violations"]).is_empty()
}

#[test]
fn the_connector_decides_whether_a_replay_repeats_rows() {
    let repeated = "+I(1) +I(2) +I(3) +I(4) +I(5) +I(4) +I(5) +I(6)";
    for (options, shown, reason) in [
        (
            "'connector' = 'print'",
            repeated,
            "The `print` connector has no transactions",
        ),
        (
            "'connector' = 'jdbc'",
            repeated,
            "The `jdbc` connector has no transactions",
        ),
        (
            "'connector' = 'kafka'",
            repeated,
            "only with 'sink.delivery-guarantee' = 'exactly-once'",
        ),
        (
            "'connector' = 'kafka', 'sink.delivery-guarantee' = 'exactly-once'",
            ONE_TO_SIX,
            "commits a transaction",
        ),
        ("'connector' = 'iceberg'", ONE_TO_SIX, "commits its rows"),
        ("'connector' = 'doris'", ONE_TO_SIX, "commits its rows"),
        (
            "'connector' = 'starrocks'",
            repeated,
            "only with 'sink.semantic' = 'exactly-once'",
        ),
        (
            "'connector' = 'filesystem', 'format' = 'csv'",
            ONE_TO_SIX,
            "Each checkpoint closes",
        ),
        (JSON_FILES, ONE_TO_SIX, "is 30 min old"),
    ] {
        let report = report(&with_crash(&numbers_into(options), "sink", 4600));
        assert_eq!(changes(&report), shown, "{options}");
        assert_eq!(is_exactly_once(&report), shown == ONE_TO_SIX, "{options}");
        assert!(
            decisions(&report, "SinkGuarantee", true)[0].contains(reason),
            "{report}"
        );
    }
}

#[test]
fn the_setting_overrules_the_connector() {
    let crashed = with_crash(&numbers_into("'connector' = 'print'"), "sink", 4600);
    let report = report(&with_setting(&crashed, "weir.sink.kind", "transactional"));
    assert_eq!(changes(&report), ONE_TO_SIX);
    assert!(
        decisions(&report, "SinkGuarantee", true)[0].contains("overrules the `print` connector")
    );
}

#[test]
fn a_transactional_connector_shows_nothing_of_an_endless_job_without_checkpoints() {
    let open = with_setting(
        &numbers_into("'connector' = 'paimon'"),
        "weir.source.stay-open",
        true,
    );
    let report = report(&with_setting(
        &open,
        "execution.checkpointing.interval",
        "0",
    ));
    assert!(rows(&report).is_empty(), "{report}");
    assert!(warns(&report, "has not committed 6 rows"), "{report}");
}

#[test]
fn a_file_shows_only_once_its_rolling_policy_has_closed_it() {
    let endless = |options: &str| {
        report(&with_setting(
            &numbers_into(options),
            "weir.source.stay-open",
            true,
        ))
    };
    let unrolled = endless(JSON_FILES);
    assert!(rows(&unrolled).is_empty(), "{unrolled}");
    assert!(warns(&unrolled, "commits only closed files"), "{unrolled}");

    for (option, shown) in [
        ("'sink.rolling-policy.rollover-interval' = '1 min'", 6),
        ("'sink.rolling-policy.inactivity-interval' = '5 s'", 6),
        ("'auto-compaction' = 'true'", 6),
        // A line has 8 bytes, so the fourth row takes the first file over this size.
        ("'sink.rolling-policy.file-size' = '24 b'", 4),
    ] {
        assert_eq!(
            rows(&endless(&format!("{JSON_FILES}, {option}"))).len(),
            shown,
            "{option}"
        );
    }
}

#[test]
fn a_file_in_progress_keeps_each_row_once_through_any_crash_and_rescale() {
    let policy = "'sink.rolling-policy.rollover-interval' = '3 s', \
                  'sink.rolling-policy.check-interval' = '1 s'";
    let mut scenario = numbers_into(&format!("{JSON_FILES}, {policy}"));
    let expected = rows(&report(&scenario));
    scenario["settings"] = json!({
        "parallelism.default": 3,
        "weir.sink.parallel": true,
        "execution.checkpointing.interval": "700 ms",
    });
    for at_ms in (100..5200).step_by(300) {
        for parallelism in [1, 2, 4] {
            let actions = json!([
                { "do": "crash", "at_ms": at_ms },
                { "do": "rescale", "at_ms": 3000, "parallelism": parallelism },
            ]);
            let report = report(&with_actions(&scenario, actions));
            assert_eq!(
                sorted(rows(&report)),
                expected,
                "at {at_ms} ms, to {parallelism}"
            );
            assert!(is_exactly_once(&report), "{report}");
        }
    }
}

#[test]
fn the_options_of_a_sink_are_checked() {
    for (options, words) in [
        ("'connector' = 'prnit'", "Did you mean `print`?"),
        (
            "'connector' = 'print', 'topic' = 'o'",
            "has no option `topic`",
        ),
        (
            "'connector' = 'kafka', 'sink.delivery-guarante' = 'none'",
            "Did you mean `sink.delivery-guarantee`?",
        ),
        (
            "'connector' = 'kafka', 'sink.delivery-guarantee' = 'once'",
            "takes one of none, at-least-once, exactly-once",
        ),
        (
            "'connector' = 'mongodb', 'sink.delivery-guarantee' = 'exactly-once'",
            "does not support",
        ),
        ("'connector' = 'mysql-cdc'", "can only be read"),
        (
            "'connector' = 'filesystem', 'sink.rolling-policy.check-interval' = '0 s'",
            "a duration above 0",
        ),
    ] {
        let refusal = error(&numbers_into(options));
        assert!(text(&refusal["message"]).contains(words), "{refusal}");
    }
    let batched = report(&numbers_into(
        "'connector' = 'jdbc', 'sink.buffer-flush.max-rows' = '500'",
    ));
    assert_warns(&batched, "does not simulate `sink.buffer-flush.max-rows`");
}

#[test]
fn the_search_for_a_failure_finds_one_only_in_a_sink_without_transactions() {
    let search = |options: &str| {
        let scenario = numbers_into(options);
        let arguments = [
            "find-failure",
            "--json",
            "--runs",
            "20",
            "--mode",
            "stream",
            "--sql",
            text(&scenario["sql"]),
        ];
        let output = Command::new(env!("CARGO_BIN_EXE_weir"))
            .args(arguments)
            .output()
            .unwrap();
        serde_json::from_slice::<Value>(&output.stdout).unwrap()
    };
    let at_least_once = search("'connector' = 'kafka'");
    assert!(
        text(&at_least_once["failure"]["message"]).contains("Rows will show twice"),
        "{at_least_once}"
    );
    for options in [
        "'connector' = 'kafka', 'sink.delivery-guarantee' = 'exactly-once'",
        JSON_FILES,
    ] {
        let outcome = search(options);
        assert_eq!(outcome["runs"], 20, "{outcome}");
        assert!(outcome["failure"].is_null(), "{outcome}");
    }
}

#[test]
fn an_upsert_table_is_reported_just_when_a_replay_leaves_it_wrong() {
    let mut wrong_tables = 0;
    for (key, is_open) in [("k", false), ("total", false), ("total", true)] {
        // The two sources race, and after a restart the rows of `b` are all there at once.
        let mut scenario = stream(&format!(
            "SET 'execution.checkpointing.interval' = '1500 ms';
             SET 'weir.source.rows-per-second' = '2';
             SET 'weir.source.stay-open' = '{is_open}';
             CREATE TABLE a (k INT, v INT) WITH ('connector' = 'kafka');
             INSERT INTO a VALUES (1, 1), (1, 2), (1, 4), (1, 8), (1, 16), (1, 32);
             CREATE TABLE b (k INT, v INT, came INT)
             WITH ('connector' = 'kafka', 'weir.arrival-column' = 'came');
             INSERT INTO b VALUES (1, 100, 700), (1, 200, 2200), (1, 400, 2700);
             CREATE TABLE o (k INT, total INT, PRIMARY KEY ({key}) NOT ENFORCED)
             WITH ('connector' = 'jdbc');
             INSERT INTO o
             SELECT k, SUM(v)
             FROM (SELECT k, v FROM a UNION ALL SELECT k, v FROM b)
             GROUP BY k"
        ));
        let undisturbed = rows(&report(&scenario));
        for at_ms in (100..3200).step_by(150) {
            scenario["actions"] = json!([{ "do": "crash", "at_ms": at_ms }]);
            let report = report(&scenario);
            let is_wrong = rows(&report) != undisturbed;
            assert_eq!(
                warns(&report, "The sink keeps a stale row."),
                is_wrong,
                "{report}"
            );
            assert_eq!(is_exactly_once(&report), !is_wrong, "{report}");
            assert!(!is_wrong || key == "total", "{report}");
            wrong_tables += u32::from(is_wrong);
        }
    }
    assert!(wrong_tables > 0);
}
