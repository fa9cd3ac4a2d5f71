//! Proves that time is under the user's control: when rows arrive, whether a source stays open, and
//! what actions do to a running job.
//!
//! Most tests read a table of a few rows, in which each row states its own partition, time of
//! arrival and event time. So a test can stage one exact order of events, and compare the
//! changelog.

use serde_json::{Value, json};

use crate::support::{
    assert_warns, changes, error, list, number, report, resume, rows, sorted, stall, stream, text,
    with_actions, with_setting,
};

const COUNT: &str = "
    SELECT window_start, COUNT(*)
    FROM TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '10' SECOND)
    GROUP BY window_start, window_end";

/// With this option, each row arrives when its column `came` says.
const TIMED: &str = ", 'weir.arrival-column' = 'came'";
/// With this option, the table does not end after its last row.
const OPEN: &str = ", 'weir.stay-open' = 'true'";

/// A query over the table `t`, with more table options. The rows are separated by spaces, and each
/// is a partition, a millisecond of arrival and a second of event time, as in `0,3000,4`.
fn over(options: &str, rows: &str, query: &str) -> Value {
    let mut scenario = stream(&format!(
        "CREATE TABLE t (
           part INT, came INT, s BIGINT, ts AS TO_TIMESTAMP_LTZ(s, 0), pt AS PROCTIME(),
           WATERMARK FOR ts AS ts
         ) WITH ('connector' = 'filesystem', 'path' = 't.csv', 'format' = 'csv'{options});
         {query}"
    ));
    scenario["files"]["t.csv"] = rows.replace(' ', "\n").into();
    scenario
}

/// The action that appends a row to `t`.
fn add(at_ms: u64, row: &str) -> Value {
    json!({ "do": "add-row", "at_ms": at_ms, "table": "t", "row": row })
}

#[test]
fn rows_arrive_when_and_where_their_data_says() {
    let rows = "0,3000,4 0,1000,12 1,0,1 1,9000,30";
    let copied = report(&over(TIMED, rows, "SELECT s FROM t"));
    assert_eq!(changes(&copied), "+I(1) +I(12) +I(4) +I(30)");
    assert_eq!(report(&over(TIMED, rows, COUNT))["late_rows"], 1);

    // In a partition of its own, the 1 holds the watermark back until the 4 has come.
    let partitioned = format!("{TIMED}, 'weir.partition-column' = 'part'");
    assert_eq!(report(&over(&partitioned, rows, COUNT))["late_rows"], 0);

    let too_few = ", 'weir.partition-column' = 'part', 'weir.partitions' = '1'";
    let refusal = error(&over(too_few, rows, COUNT));
    assert_eq!(
        refusal["message"],
        "Row 3 of t.csv needs a partition from 0 to 0 in `part`."
    );
}

#[test]
fn added_rows_and_watermarks_are_replayed_after_any_crash() {
    let open = with_setting(
        &over(OPEN, "0,0,1 0,0,2", COUNT),
        "execution.checkpointing.interval",
        "1 s",
    );
    let watermark =
        json!({ "do": "watermark", "at_ms": 4500, "table": "t", "time": "1970-01-01 00:00:20" });
    let fed = vec![
        add(1500, "0,0,3"),
        add(2500, "0,0,14"),
        add(3500, "0,0,15"),
        watermark,
    ];
    assert_eq!(
        changes(&report(&with_actions(&open, json!(fed)))),
        "+I(00:00,3) +I(00:10,2)"
    );
    for at_ms in (100..5500).step_by(300) {
        let actions = [fed.clone(), vec![json!({ "do": "crash", "at_ms": at_ms })]].concat();
        assert_eq!(
            changes(&report(&with_actions(&open, json!(actions)))),
            "+I(00:00,3) +I(00:10,2)",
            "at {at_ms}"
        );
    }
}

#[test]
fn a_stall_holds_the_result_back_and_is_named() {
    let scenario = over("", "0,0,1 0,0,12", COUNT);
    for (target, at_ms, warning) in [
        ("table.t", 50, "The table t is stalled"),
        (
            "source->window",
            250,
            "channel from source.0 to window.0 is stalled",
        ),
    ] {
        let stalled = report(&with_actions(&scenario, json!([stall(target, at_ms)])));
        assert_eq!(changes(&stalled), "");
        assert_warns(&stalled, warning);

        let actions = json!([stall(target, at_ms), resume(target, 7000)]);
        let resumed = report(&with_actions(&scenario, actions));
        assert_eq!(changes(&resumed), changes(&report(&scenario)));
        assert!(number(&resumed["duration_ms"]) > 7000);
    }
}

#[test]
fn a_slow_task_slows_its_source_through_backpressure() {
    let endless = stream(
        "SET 'weir.run.duration' = '20 s';
         CREATE TABLE t (n INT) WITH ('connector' = 'datagen', 'rows-per-second' = '20');
         SELECT n FROM t",
    );
    let shown = |actions: Value| list(&report(&with_actions(&endless, actions))["rows"]).len();
    assert_eq!(shown(json!([])), 401);
    // Each row then takes the sink 0.55 s, and the channel holds ten more.
    assert!((45..=49).contains(&shown(
        json!([{ "do": "slow", "at_ms": 0, "target": "sink", "factor": 5000 }])
    )));
}

#[test]
fn an_action_that_names_nothing_is_refused_and_one_that_comes_too_late_warns() {
    let scenario = over("", "0,0,1", COUNT);
    for (action, words) in [
        (add(0, "0,0,soon"), "soon"),
        (add(0, ""), "nothing in the row"),
        (
            json!({ "do": "close", "at_ms": 0, "table": "u" }),
            "The query reads t.",
        ),
        (
            json!({ "do": "close", "at_ms": 0, "table": "t", "partition": 1 }),
            "whose last is 0",
        ),
        (
            json!({ "do": "stall", "at_ms": 0, "target": "source->sink" }),
            "none between",
        ),
        (
            json!({ "do": "watermark", "at_ms": 0, "table": "t", "time": "noon" }),
            "'noon'",
        ),
    ] {
        let refusal = error(&with_actions(&scenario, json!([action])));
        assert!(text(&refusal["message"]).contains(words), "{refusal}");
    }
    let too_late = with_actions(&scenario, json!([add(150, "0,0,2")]));
    assert_warns(&report(&too_late), "The table t had ended.");
}

#[test]
fn windows_of_processing_time_fire_by_the_clock_and_not_at_the_end_of_input() {
    let query = "
        SELECT COUNT(*)
        FROM TUMBLE(TABLE t, DESCRIPTOR(pt), INTERVAL '1' SECOND)
        GROUP BY window_start, window_end";
    let scenario = over(TIMED, "0,0,1 0,500,1 0,1500,1", query);
    assert_eq!(changes(&report(&scenario)), "+I(2)");
    assert_warns(&report(&scenario), "does not wait");
    let staying_open = with_setting(&scenario, "weir.source.stay-open", true);
    assert_eq!(changes(&report(&staying_open)), "+I(2) +I(1)");
}

#[test]
fn state_that_outlives_its_time_is_forgotten() {
    // Each row renews the count, until a gap of more than a second makes it start again.
    let rows = "0,0,1 0,900,1 0,1800,1 0,4000,1";
    let want = "+I(1) -U(1) +U(2) -U(2) +U(3) +I(1)";
    let count = over(TIMED, rows, "SELECT COUNT(*) FROM t GROUP BY s");
    let by_setting = with_setting(&count, "table.exec.state.ttl", "1 s");
    assert_eq!(changes(&report(&by_setting)), want);
    let by_hint = "SELECT /*+ STATE_TTL('t' = '1s') */ COUNT(*) FROM t GROUP BY s";
    assert_eq!(changes(&report(&over(TIMED, rows, by_hint))), want);

    // The row of `a` comes 3 seconds before that of `b`, so only the state of `a` matters.
    let join_forgetting = |side: &str| {
        let query = format!(
            "SELECT /*+ STATE_TTL('{side}' = '1s') */ a.s
             FROM (SELECT * FROM t WHERE part = 0) a
             JOIN (SELECT * FROM t WHERE part = 1) b ON a.s = b.s"
        );
        changes(&report(&over(TIMED, "0,0,7 1,3000,7", &query)))
    };
    assert_eq!(join_forgetting("a"), "");
    assert_eq!(join_forgetting("b"), "+I(7)");
}

#[test]
fn a_lookup_sees_the_table_as_it_is_when_the_row_comes() {
    let mut scenario = over(
        TIMED,
        "0,0,1 0,0,2 0,3000,1 0,3000,2",
        "CREATE TABLE names (id BIGINT PRIMARY KEY NOT ENFORCED, name STRING)
         WITH ('connector' = 'jdbc', 'url' = 'any');
         INSERT INTO names VALUES (1, 'old');
         SELECT s, name FROM t LEFT JOIN names FOR SYSTEM_TIME AS OF t.pt ON s = id",
    );
    scenario["actions"] =
        json!([{ "do": "add-row", "at_ms": 1000, "table": "names", "row": "1,new" }]);
    assert_eq!(
        changes(&report(&scenario)),
        "+I(1,old) +I(2,NULL) +I(1,new) +I(2,NULL)"
    );
    let parallel = with_setting(&scenario, "parallelism.default", 3);
    assert_eq!(
        sorted(rows(&report(&parallel))),
        sorted(rows(&report(&scenario)))
    );
}

#[test]
fn a_lookup_table_holds_no_watermark_back() {
    let setup = "
        CREATE TABLE names (id BIGINT) WITH ('connector' = 'jdbc');
        INSERT INTO names VALUES (1), (12);
        CREATE VIEW known AS SELECT ts FROM t JOIN names FOR SYSTEM_TIME AS OF t.pt ON s = id;";
    let query = format!("{setup} {}", COUNT.replace("TABLE t", "TABLE known"));
    assert_eq!(
        changes(&report(&over(OPEN, "0,0,1 0,0,2 0,0,12", &query))),
        "+I(00:00,1)"
    );
}

#[test]
fn a_generator_gives_skew_and_disorder_by_its_seed_at_any_parallelism() {
    let generated = |query: &str| {
        stream(&format!(
            "CREATE TABLE t (k INT, ts TIMESTAMP_LTZ(3), WATERMARK FOR ts AS ts)
             WITH (
               'connector' = 'datagen', 'number-of-rows' = '600', 'rows-per-second' = '20',
               'fields.k.min' = '1', 'fields.k.max' = '50', 'fields.k.weir.skew' = '1.5',
               'fields.ts.max-past' = '4 s'
             );
             {query}"
        ))
    };
    let keys = generated("SELECT k, COUNT(*) FROM t GROUP BY k");
    let table = sorted(rows(&report(&keys)));
    assert!(
        table[0][1].as_ref().unwrap().parse::<u32>().unwrap() > 200,
        "{table:?}"
    );
    let parallel = with_setting(&keys, "parallelism.default", 4);
    assert_eq!(sorted(rows(&report(&parallel))), table);
    let mut reseeded = keys.clone();
    reseeded["seed"] = 1.into();
    assert_ne!(sorted(rows(&report(&reseeded))), table);
    assert!(number(&report(&generated(COUNT))["late_rows"]) > 10);
}

#[test]
fn a_run_that_is_cut_off_delivers_what_is_on_its_way_and_says_so() {
    let report = report(&stream(
        "CREATE TABLE t (n INT) WITH ('connector' = 'datagen'); SELECT COUNT(*) FROM t",
    ));
    assert_eq!(list(&report["rows"]).len(), 1);
    assert_warns(&report, "read for a minute");
    assert_warns(&report, "Backpressure");
}

#[test]
fn closing_during_a_restart_loses_no_row_that_had_been_read() {
    let open = with_setting(
        &over(OPEN, "0,0,1 0,0,2", "SELECT s FROM t"),
        "execution.checkpointing.interval",
        "1 min",
    );
    let actions =
        json!([{ "do": "crash", "at_ms": 5000 }, { "do": "close", "at_ms": 5500, "table": "t" }]);
    assert_eq!(
        changes(&report(&with_actions(&open, actions))),
        "+I(1) +I(2)"
    );
}

#[test]
fn a_distant_expiry_does_not_keep_a_run_going() {
    let open = over(OPEN, "0,0,1", "SELECT COUNT(*) FROM t");
    let scenario = with_setting(
        &with_setting(&open, "table.exec.state.ttl", "36 h"),
        "execution.checkpointing.interval",
        "500 ms",
    );
    assert!(number(&report(&scenario)["duration_ms"]) < 5000);
}

#[test]
fn an_outside_table_reads_added_rows_in_its_own_format_and_upserts_by_its_key() {
    let sums = |options: &str, rows: [&str; 2]| {
        let key = if options.contains("upsert") {
            "PRIMARY KEY NOT ENFORCED"
        } else {
            ""
        };
        let scenario = stream(&format!(
            "CREATE TABLE t (k STRING {key}, v INT)
             WITH ('weir.stay-open' = 'true', {options});
             SELECT SUM(v) FROM t"
        ));
        report(&with_actions(
            &scenario,
            json!([add(0, rows[0]), add(9, rows[1])]),
        ))["rows"]
            .clone()
    };
    let objects = [r#"{"k": "a", "v": 1}"#, r#"{"k": "a", "v": 2}"#];
    assert_eq!(
        sums("'connector' = 'kafka', 'format' = 'json'", objects),
        json!([["3"]])
    );
    assert_eq!(
        sums(
            "'connector' = 'upsert-kafka', 'value.format' = 'json'",
            objects
        ),
        json!([["2"]])
    );
    assert_eq!(
        sums(
            "'connector' = 'kafka', 'format' = 'csv', 'csv.field-delimiter' = ';'",
            ["a;1", "b;5"]
        ),
        json!([["6"]])
    );
}

#[test]
fn a_batch_counts_no_rows_as_zero() {
    let scenario = over("", "0,0,1", "SELECT COUNT(*), SUM(s) FROM t WHERE s > 5");
    assert_eq!(changes(&report(&scenario)), "");
    let in_batch = with_setting(&scenario, "execution.runtime-mode", "batch");
    assert_eq!(changes(&report(&in_batch)), "+I(0,NULL)");
}
