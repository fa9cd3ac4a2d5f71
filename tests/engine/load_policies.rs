//! Proves that where a load policy would not be sound, it says so and leaves the job as it was.
//!
//! Reordering, key splitting, shedding and migration are each correct only under conditions. Most
//! tests here break one condition, and check the reason that the policy gives and that the rows are
//! those of a run without it. The later tests overload a job, and check that its policies settle.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{
    dataflow, decisions, error, list, number, report, rows, sorted, text, with_actions,
    with_settings,
};

const TABLE: &str = "
    CREATE TABLE t (
      id INT, k AS id % 7, ts AS TO_TIMESTAMP_LTZ(id * 100, 3), WATERMARK FOR ts AS ts
    ) WITH (
      'connector' = 'datagen', 'rows-per-second' = '50', 'weir.partitions' = '1',
      'scan.parallelism' = '1', 'fields.id.kind' = 'sequence', 'fields.id.start' = '1',
      'fields.id.end' = '300'
    );";

fn job(sql: &str, settings: &[(&str, &str)]) -> Value {
    let scenario = dataflow(&format!("{TABLE} {sql}"));
    let scenario = with_settings(&scenario, &[("weir.channel.latency", "5 ms")]);
    with_settings(&scenario, settings)
}

/// The rule has to decline with these words, and the rows have to be those of the same script with
/// no policy.
#[track_caller]
fn assert_declines(scenario: &Value, rule: &str, words: &str) {
    let declined = report(scenario);
    let reasons = decisions(&declined, rule, false);
    let has_reason = reasons.iter().any(|reason| reason.contains(words));
    assert!(has_reason, "{}", declined["decisions"]);

    let sql = text(&scenario["sql"]).strip_prefix(TABLE).unwrap();
    let plain = report(&job(sql, &[]));
    assert_eq!(sorted(rows(&declined)), sorted(rows(&plain)));
}

#[test]
fn a_filter_passes_a_map_unless_it_needs_it() {
    let settings = [
        ("weir.optimize.reorder", "true"),
        ("weir.operator.row-time", "x: 5 ms, x2: 1 ms"),
    ];
    let hoisted = job(
        "x = t -> MAP id * 2 AS twice, id AS n -> FILTER n % 9 = 0",
        &settings,
    );
    assert!(decisions(&report(&hoisted), "reorder", true)[0].starts_with("Now x2 runs before x."));
    assert_eq!(rows(&report(&hoisted)).len(), 33);
    let dependent = job(
        "x = t -> MAP id * 2 AS twice -> FILTER twice % 9 = 0",
        &settings,
    );
    assert_declines(&dependent, "reorder", "computes");
    let guarded = job("x = t -> FILTER k <> 0 -> FILTER id / k > 200", &settings);
    assert_declines(&guarded, "reorder", "could fail");
    let apart = job(
        "x = t -> FILTER k <> 0 -> FILTER id % 9 = 0",
        &[
            settings[0],
            settings[1],
            ("pipeline.operator-chaining.enabled", "false"),
        ],
    );
    assert_declines(&apart, "reorder", "another task");
}

#[test]
fn only_an_aggregate_that_merges_is_spread() {
    for (sql, words) in [
        (
            "SELECT k, COUNT(DISTINCT id) FROM t GROUP BY k",
            "fixed size",
        ),
        (
            "x = t -> KEY BY k -> WINDOW COUNT(50) -> AGGREGATE COUNT(*) AS n",
            "fixed size",
        ),
        (
            "SELECT n, COUNT(*) FROM (SELECT k, COUNT(*) AS n FROM t GROUP BY k) GROUP BY n",
            "taken back",
        ),
        (
            "SELECT a.id FROM t a JOIN t b ON a.id = b.k",
            "no aggregate",
        ),
    ] {
        let two_choices = job(
            sql,
            &[
                ("weir.partitioner", "two-choices"),
                ("parallelism.default", "3"),
            ],
        );
        assert_declines(&two_choices, "partitioner", words);
    }
}

#[test]
fn rows_are_not_shed_where_that_would_break_what_is_left() {
    let counts = "
        c = SELECT k, COUNT(*) AS n FROM t GROUP BY k;
        SELECT n FROM c WHERE k < 3 UNION ALL SELECT n + 1 FROM c";
    assert_declines(
        &job(counts, &[("weir.shedding", "random")]),
        "shedding",
        "taken back",
    );
    let unwindowed = job("SELECT id FROM t", &[("weir.shedding", "window")]);
    assert_declines(&unwindowed, "shedding", "tumbling window");
    let by_price = [
        ("weir.shedding", "semantic"),
        ("weir.shedding.value-column", "price"),
    ];
    assert_declines(
        &job("SELECT id + 1 FROM t", &by_price),
        "shedding",
        "its value",
    );
    let by_time = [
        ("weir.shedding", "semantic"),
        ("weir.shedding.value-column", "stamp"),
    ];
    let stamped = job("x = t -> TIMESTAMP AS stamp -> MAP id, stamp", &by_time);
    assert_declines(&stamped, "shedding", "its value");
}

#[test]
fn no_two_tasks_or_operators_have_one_name() {
    for sql in [
        "group2 = t -> MAP k + 1 AS w; SELECT w, COUNT(*) FROM group2 GROUP BY w",
        "a = t -> MAP id + 1 AS x -> MAP x * 2 AS y; a2 = a -> MAP y - 1 AS z",
    ] {
        let settings = [
            ("pipeline.operator-chaining.enabled", "false"),
            ("weir.measure.period", "1 s"),
        ];
        let report = report(&job(sql, &settings));
        for kind in ["tasks", "operators"] {
            let names: Vec<&str> = list(&report["load"][kind])
                .iter()
                .map(|entry| text(&entry["name"]))
                .collect();
            let distinct: BTreeSet<&str> = names.iter().copied().collect();
            assert!(names.len() > 3, "{names:?}");
            assert_eq!(distinct.len(), names.len(), "{names:?}");
        }
    }
}

#[test]
fn shedding_in_sql_relieves_the_busiest_of_several_tasks() {
    let settings = [
        ("weir.shedding", "random"),
        ("weir.operator.row-time", "group: 60 ms"),
        ("parallelism.default", "2"),
    ];
    let report = report(&job(
        "SELECT id % 50, COUNT(*) FROM t GROUP BY id % 50",
        &settings,
    ));
    // An even load would be 150%, which 40% just cures. The keys do not fall evenly.
    assert!(
        decisions(&report, "shedding", true)[0].starts_with("Dropping 50% at t."),
        "{}",
        report["decisions"]
    );
}

#[test]
fn an_autoscaler_says_what_it_cannot_scale() {
    let settings = [
        ("weir.autoscaler", "ds2"),
        ("weir.operator.row-time", "group: 30 ms"),
    ];
    assert_declines(
        &job("SELECT COUNT(*) FROM t", &settings),
        "autoscaler",
        "without a key",
    );
}

#[test]
fn a_move_that_cannot_be_made_is_given_up() {
    let moving = |target: &str, at_ms: u64, settings: &[(&str, &str)]| {
        let scenario = job(
            "SELECT k, COUNT(*) FROM t GROUP BY k",
            &[&[("parallelism.default", "2")], settings].concat(),
        );
        with_actions(
            &scenario,
            json!([
                {
                    "do": "move",
                    "at_ms": at_ms,
                    "target": target,
                    "first_group": 0,
                    "last_group": 63,
                },
            ]),
        )
    };
    assert_declines(&moving("group.0", 500, &[]), "migration", "already");
    assert_declines(&moving("sink", 500, &[]), "migration", "Only key groups");
    assert_declines(
        &moving("group.1", 500, &[("weir.ownership", "modulo")]),
        "migration",
        "Only key groups",
    );
    assert_declines(&moving("group.1", 5_000, &[]), "migration", "has ended");
    let committing = [
        ("weir.sink.parallel", "true"),
        ("execution.checkpointing.interval", "1 s"),
    ];
    assert_declines(
        &moving("group.1", 500, &committing),
        "migration",
        "transactional sink",
    );
}

#[test]
fn a_task_without_a_standby_restarts_the_job() {
    let scenario = job(
        "SELECT k, COUNT(*) FROM t GROUP BY k",
        &[
            ("weir.standby", "active"),
            ("execution.checkpointing.interval", "1 s"),
        ],
    );
    let crashed = with_actions(
        &scenario,
        json!([{ "do": "crash", "at_ms": 1500, "target": "source" }]),
    );
    assert_declines(&crashed, "standby", "Only stateful");
    assert_eq!(list(&report(&crashed)["recoveries"]).len(), 1);
}

#[test]
fn a_wrong_setting_names_its_cause() {
    for (key, value, words) in [
        (
            "weir.operator.row-time",
            "grop: 1 ms",
            "the job's operators are group, map",
        ),
        ("weir.operator.row-time", "group 1 ms", "name: value"),
        ("weir.operator.parallelism", "sink: 2", "are fixed"),
        ("weir.operator.parallelism", "group: 0", "from 1 to 128"),
        (
            "weir.operator.parallelism",
            "group: 2, map2: 3",
            "as wide as",
        ),
        (
            "weir.partitioner.error",
            "0.5",
            "below `weir.partitioner.support`",
        ),
        ("weir.shedding", "semantic", "weir.shedding.value-column"),
    ] {
        let error = error(&job(
            "SELECT COUNT(*) + 1 FROM t GROUP BY k + 1",
            &[(key, value)],
        ));
        assert!(text(&error["message"]).contains(words), "{error}");
    }
}

/// The report of a query over random keys, which come at 100 rows per second for a minute.
fn under_load(options: &str, sql: &str, settings: &[(&str, &str)]) -> Value {
    let table = format!(
        "CREATE TABLE t (k INT, v INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts)
         WITH (
           'connector' = 'datagen', 'rows-per-second' = '100', 'fields.k.min' = '1',
           'fields.k.max' = '50', 'fields.v.min' = '1', 'fields.v.max' = '100' {options}
         );
         {sql}"
    );
    let fast = with_settings(
        &dataflow(&table),
        &[
            ("weir.channel.buffer-rows", "20"),
            ("weir.channel.latency", "10 ms"),
        ],
    );
    report(&with_settings(&fast, settings))
}

const COUNTS: &str = "SELECT k, COUNT(*) FROM t GROUP BY k";
const SKEW: &str = ", 'fields.k.weir.skew' = '2'";

/// The rule has to act, but no more than `limit` times.
#[track_caller]
fn assert_settles(report: &Value, rule: &str, limit: usize) {
    let changes = decisions(report, rule, true);
    assert!((1..=limit).contains(&changes.len()), "{changes:#?}");
}

#[test]
fn bursts_and_noise_do_not_make_a_policy_change_its_mind_over_and_over() {
    const BURSTS: &str = ", 'weir.burst-rows' = '400'";
    let ds2 = ("weir.autoscaler", "ds2");
    let shedding = ("weir.shedding", "random");
    let row_time = |times| ("weir.operator.row-time", times);

    let bursty = under_load(BURSTS, COUNTS, &[ds2, row_time("group: 20 ms")]);
    assert_settles(&bursty, "autoscaler", 2);

    // A window makes bursts of its own each time that it fires.
    let windows = "SELECT *
                   FROM (
                     SELECT k, window_start, SUM(v) AS s
                     FROM TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '10' SECOND)
                     GROUP BY k, window_start, window_end
                   )
                   WHERE s > 0";
    let unchained = ("pipeline.operator-chaining.enabled", "false");
    let settings = [ds2, unchained, row_time("window: 10 ms, filter: 200 ms")];
    assert_settles(&under_load("", windows, &settings), "autoscaler", 3);

    let bursty = under_load(BURSTS, COUNTS, &[shedding, row_time("group: 5 ms")]);
    assert_settles(&bursty, "shedding", 3);

    // The share of random rows that pass a filter differs from one period to the next.
    let filtered = "SELECT k, COUNT(*) FROM t WHERE v > 50 GROUP BY k";
    let noisy = under_load("", filtered, &[shedding, row_time("group: 30 ms")]);
    assert_settles(&noisy, "shedding", 5);
}

#[test]
fn shedding_goes_by_the_subtask_that_has_the_hot_key() {
    let report = under_load(
        SKEW,
        COUNTS,
        &[
            ("weir.shedding", "random"),
            ("weir.operator.row-time", "group: 30 ms"),
            ("parallelism.default", "4"),
        ],
    );
    let last = list(&report["load"]["samples"])
        .iter()
        .rfind(|sample| number(&sample["offered"]) > 0)
        .unwrap();
    assert!(number(&last["lag"]) < 100, "{last}");
    assert!(
        number(&report["load"]["drops"][0]["percent"]) >= 50,
        "{last}"
    );
}

#[test]
fn a_lag_that_no_policy_can_cure_is_given_its_cause() {
    let cost = ("weir.operator.row-time", "group: 30 ms");
    let skewed = under_load(SKEW, COUNTS, &[("weir.autoscaler", "threshold"), cost]);
    assert!(
        decisions(&skewed, "autoscaler", false)
            .concat()
            .contains("more than its share"),
        "{}",
        skewed["decisions"]
    );
    let narrow = [
        ("weir.autoscaler", "ds2"),
        cost,
        ("weir.channel.buffer-rows", "1"),
        ("weir.channel.latency", "600 ms"),
    ];
    assert!(
        decisions(&under_load("", COUNTS, &narrow), "model", false)
            .concat()
            .contains("buffer-rows")
    );
    assert!(decisions(&under_load("", COUNTS, &narrow[..2]), "model", false).is_empty());
}

#[test]
fn latency_is_measured_where_rows_end_in_a_partial_result() {
    let report = under_load(
        "",
        COUNTS,
        &[
            ("weir.partitioner", "two-choices"),
            ("parallelism.default", "2"),
        ],
    );
    assert!(number(&report["load"]["samples"][5]["latency_ms"]) >= 10);
}

#[test]
fn nothing_is_lost_where_nothing_was_shed() {
    let sql = "
        SELECT window_start, COUNT(*)
        FROM TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '25' SECOND)
        GROUP BY window_start, window_end";
    let report = under_load("", sql, &[("weir.shedding", "random")]);
    assert_eq!(
        report["load"]["accuracy"],
        json!({ "wrong_rows": 0, "missing_rows": 0, "total_percent": 100 })
    );
}

#[test]
fn an_action_may_name_a_task_by_its_operator() {
    let counts = job(
        "p = t -> KEY BY k -> AGGREGATE COUNT(*) AS n",
        &[("parallelism.default", "2")],
    );
    let moved = with_actions(
        &counts,
        json!([{ "do": "move", "at_ms": 900, "target": "p.1", "first_group": 0, "last_group": 1 }]),
    );
    assert!(decisions(&report(&moved), "migration", true)[0].starts_with("Moving 2 key groups"));
}
