//! When checkpoints start and how they end, and how a job comes back from each kind of fault.

use serde_json::{Value, json};

use crate::support::{
    error, list, number, report, rows, sorted, stream, text, warns, with_actions, with_setting,
};

/// Ten seconds of rows, in two partitions, with a checkpoint each second that takes about 450 ms.
fn job(query: &str, settings: Value, actions: Value) -> Value {
    let table = |name: &str, rows: u32| {
        format!(
            "CREATE TABLE {name} (id INT) WITH ('connector' = 'datagen', 'rows-per-second' = '10',
               'fields.id.kind' = 'sequence', 'fields.id.start' = '1', 'fields.id.end' = '{rows}');"
        )
    };
    let setup = "SET 'parallelism.default' = '2'; SET 'execution.checkpointing.interval' = '1 s';";
    let mut scenario = with_actions(
        &stream(&[setup, &table("t", 100), &table("brief", 10), query].concat()),
        actions,
    );
    scenario["settings"] = settings;
    scenario
}

const SUMS: &str = "SELECT MOD(id, 5), SUM(id) FROM t GROUP BY MOD(id, 5)";
const COPY: &str = "SELECT id FROM t";

/// The report of the sums, which have to be right whatever was done.
#[track_caller]
fn sums(settings: Value, actions: Value) -> Value {
    let report = report(&job(SUMS, settings, actions));
    let want = [(0, 1050), (1, 970), (2, 990), (3, 1010), (4, 1030)]
        .map(|(key, sum)| vec![Some(key.to_string()), Some(sum.to_string())]);
    assert_eq!(
        (sorted(rows(&report)), &report["violations"]),
        (want.into(), &json!([]))
    );
    report
}

fn each(report: &Value, of: &str, field: &str) -> Vec<Value> {
    list(&report[of])
        .iter()
        .map(|item| item[field].clone())
        .collect()
}

/// The first few checkpoints, by their status or their reason for failing.
fn outcomes(report: &Value, count: usize) -> Vec<&str> {
    list(&report["checkpoints"])
        .iter()
        .take(count)
        .map(|it| it["abort_reason"].as_str().unwrap_or(text(&it["status"])))
        .collect()
}

fn most_at_once(report: &Value) -> usize {
    let spans: Vec<_> = list(&report["checkpoints"])
        .iter()
        .map(|it| number(&it["triggered_ms"])..number(&it["completed_ms"]))
        .collect();
    spans
        .iter()
        .map(|one| {
            spans
                .iter()
                .filter(|other| other.contains(&one.start))
                .count()
        })
        .max()
        .unwrap()
}

#[test]
fn the_least_pause_counts_from_a_completion() {
    let report = sums(
        json!({ "execution.checkpointing.min-pause": "900 ms" }),
        json!([]),
    );
    let checkpoints = list(&report["checkpoints"]);
    for pair in checkpoints[..5].windows(2) {
        assert_eq!(
            number(&pair[1]["triggered_ms"]) - number(&pair[0]["completed_ms"]),
            900
        );
    }
}

#[test]
fn as_many_checkpoints_overlap_as_are_allowed_to() {
    for most in [1, 2, 3] {
        let settings = json!({ "execution.checkpointing.interval": "100 ms", "execution.checkpointing.max-concurrent-checkpoints": most });
        assert_eq!(most_at_once(&sums(settings, json!([]))), most);
    }
    let unaligned = json!({ "execution.checkpointing.max-concurrent-checkpoints": 2, "execution.checkpointing.unaligned.enabled": true });
    assert!(text(&error(&job(SUMS, unaligned, json!([])))["message"]).contains("one at a time"));
}

#[test]
fn a_checkpoint_that_a_newer_one_passes_is_subsumed_and_is_no_failure() {
    let slow_spell = json!([{ "do": "slow", "target": "storage", "factor": 100, "at_ms": 900 }, { "do": "resume", "target": "storage", "at_ms": 1900 }]);
    let report = sums(
        json!({ "execution.checkpointing.max-concurrent-checkpoints": 2 }),
        slow_spell,
    );
    assert_eq!(
        (outcomes(&report, 3), list(&report["recoveries"]).len()),
        (vec!["subsumed", "completed", "completed"], 0)
    );
}

#[test]
fn one_expiry_more_than_is_tolerated_fails_the_job_over() {
    let stall = json!([{ "do": "stall", "target": "storage", "at_ms": 1900 }, { "do": "resume", "target": "storage", "at_ms": 3900 }]);
    for (tolerated, restarts) in [(1, 1), (2, 0)] {
        let settings = json!({ "execution.checkpointing.timeout": "800 ms", "execution.checkpointing.tolerable-failed-checkpoints": tolerated });
        // Large buffers, so that catching up after the restart does not hold the next barrier up
        // too.
        let report = report(&with_setting(
            &job(SUMS, settings, stall.clone()),
            "weir.channel.buffer-rows",
            64,
        ));
        assert_eq!(outcomes(&report, 3), ["completed", "expired", "expired"]);
        assert_eq!(
            each(&report, "recoveries", "checkpoint"),
            vec![json!(1); restarts]
        );
    }
}

#[test]
fn a_run_whose_checkpoints_can_never_complete_is_stopped_and_says_so() {
    let settings = json!({ "execution.checkpointing.timeout": "2 s", "execution.checkpointing.tolerable-failed-checkpoints": 999_999 });
    let report = report(&job(
        SUMS,
        settings,
        json!([{ "do": "stall", "target": "storage", "at_ms": 0 }]),
    ));
    assert!(
        warns(&report, "for ever") && warns(&report, "still stalled") && rows(&report).is_empty()
    );
    assert!(number(&report["duration_ms"]) < 30_000);
}

#[test]
fn an_open_job_whose_checkpoints_follow_each_other_without_a_gap_still_comes_to_an_end() {
    let report = sums(
        json!({ "execution.checkpointing.interval": "50 ms", "weir.source.stay-open": true }),
        json!([]),
    );
    assert!(number(&report["duration_ms"]) < 12_000);
}

#[test]
fn an_abort_frees_the_blocked_input_and_only_delays_the_commit() {
    let actions = json!([{ "do": "slow", "target": "source.0->group.0", "factor": 4, "at_ms": 0 }, { "do": "abort-checkpoint", "at_ms": 1400 }]);
    assert_eq!(
        outcomes(&sums(json!({}), actions), 2),
        ["cancelled", "completed"]
    );
    assert!(warns(
        &sums(
            json!({}),
            json!([{ "do": "abort-checkpoint", "at_ms": 900 }])
        ),
        "No checkpoint was pending"
    ));
}

#[test]
fn rows_whose_notice_is_lost_are_committed_by_the_next_notice_or_by_a_restore() {
    let shown_by = |actions: Value, at_ms: u64| {
        let stalled = json!({ "do": "stall", "target": "storage", "at_ms": at_ms });
        rows(&report(&job(
            COPY,
            json!({}),
            json!([list(&actions), &[stalled]].concat()),
        )))
        .len()
    };
    let lose = json!({ "do": "lose-notification", "at_ms": 1500 });
    let [first, second, third] = [1900, 2900, 3900].map(|at_ms| shown_by(json!([]), at_ms));
    assert!(first < second && second < third);
    assert_eq!(
        [2900, 3900].map(|at_ms| shown_by(json!([lose]), at_ms)),
        [first, third]
    );
    assert_eq!(
        shown_by(
            json!([lose, { "do": "rescale", "parallelism": 3, "at_ms": 2800 }]),
            2900
        ),
        second
    );

    let last = number(
        each(&sums(json!({}), json!([])), "checkpoints", "completed_ms")
            .last()
            .unwrap(),
    );
    assert!(
        number(
            &sums(
                json!({}),
                json!([{ "do": "lose-notification", "at_ms": last - 1 }])
            )["duration_ms"]
        ) > last + 1000
    );
}

#[test]
fn a_crash_goes_back_to_a_checkpoint_and_not_to_a_newer_savepoint() {
    let report = sums(
        json!({}),
        json!([{ "do": "savepoint", "at_ms": 1460 }, { "do": "crash", "at_ms": 1990 }]),
    );
    assert_eq!(
        (&report["checkpoints"][1]["kind"], outcomes(&report, 2)),
        (&json!("savepoint"), vec!["completed"; 2])
    );
    assert_eq!(each(&report, "recoveries", "checkpoint"), [1]);
}

#[test]
fn a_rescale_by_savepoint_reads_nothing_again_even_into_a_plain_sink() {
    let shown = |savepoint: bool| {
        let rescale =
            json!([{ "do": "rescale", "parallelism": 3, "at_ms": 2900, "savepoint": savepoint }]);
        rows(&report(&job(
            COPY,
            json!({ "weir.sink.kind": "plain" }),
            rescale,
        )))
        .len()
    };
    assert!(shown(true) == 100 && shown(false) > 100);
}

#[test]
fn checkpoints_go_on_after_a_source_has_exited_and_a_restore_ends_it_again() {
    let query = "SELECT COUNT(*) FROM (SELECT * FROM brief UNION ALL SELECT * FROM t)";
    let crashes = json!([{ "do": "crash", "target": "source.0", "at_ms": 4600 }, { "do": "crash", "target": "group", "at_ms": 5600 }]);
    let after = report(&job(query, json!({}), crashes));
    assert!(warns(&after, "source.0 had finished its work and exited"));
    assert_eq!(
        (&after["rows"], each(&after, "recoveries", "checkpoint")),
        (&json!([["110"]]), vec![json!(5)])
    );

    let without = report(&job(
        query,
        json!({ "execution.checkpointing.checkpoints-after-tasks-finish": false }),
        json!([]),
    ));
    assert!(
        warns(&without, "No checkpoint is taken") && warns(&without, "never committed"),
        "{}",
        without["warnings"]
    );
}

#[test]
fn a_crash_restarts_only_its_region_unless_a_shuffle_or_the_setting_says_otherwise() {
    let region = |query: &str, strategy: &str| {
        let settings = json!({ "weir.sink.parallel": true, "jobmanager.execution.failover-strategy": strategy });
        let report = report(&job(
            query,
            settings,
            json!([{ "do": "crash", "target": "sink.1", "at_ms": 2900 }]),
        ));
        assert_eq!(
            (rows(&report).len(), &report["violations"]),
            (if query == COPY { 100 } else { 5 }, &json!([]))
        );
        report["recoveries"][0]["region"].clone()
    };
    assert_eq!(
        [
            region(COPY, "region"),
            region(COPY, "full"),
            region(SUMS, "region")
        ],
        [json!(["source.1", "sink.1"]), json!(null), json!(null)]
    );
}

#[test]
fn each_restart_strategy_waits_and_gives_up_as_flink_does() {
    let crashes = json!([2_000, 12_000].map(|at_ms| json!({ "do": "crash", "at_ms": at_ms })));
    let slow = |strategy: &str, key: &str, value: &str| {
        let settings = json!({ "restart-strategy.type": strategy, format!("restart-strategy.{strategy}.{key}"): value });
        with_setting(
            &job(SUMS, settings, crashes.clone()),
            "weir.sink.row-time",
            "100 ms",
        )
    };
    let restarts = |scenario: Value| each(&report(&scenario), "recoveries", "at_ms");
    assert_eq!(
        restarts(slow("exponential-delay", "jitter-factor", "0")),
        [3_200, 13_700]
    );
    assert_eq!(
        restarts(slow("fixed-delay", "attempts", "2")),
        [3_200, 13_200]
    );
    assert_eq!(
        restarts(slow("failure-rate", "failure-rate-interval", "9 s")),
        [3_200, 13_200]
    );
    for (strategy, key) in [
        ("fixed-delay", "attempts"),
        ("failure-rate", "max-failures-per-interval"),
        ("exponential-delay", "attempts-before-reset-backoff"),
    ] {
        assert!(
            text(&error(&slow(strategy, key, "1"))["message"]).contains(&format!("{key}` is 1"))
        );
    }
}

#[test]
fn the_coordinator_can_be_lost_while_the_job_is_down_and_again_while_its_successor_takes_over() {
    let settings = json!({ "high-availability.type": "zookeeper", "high-availability.zookeeper.client.session-timeout": "1 s" });
    let lose = |at_ms: u64| json!({ "do": "crash", "target": "coordinator", "at_ms": at_ms });
    let report = sums(
        settings,
        json!([{ "do": "crash", "at_ms": 2_900 }, lose(3_000), lose(5_500)]),
    );
    assert_eq!(
        report["recoveries"],
        json!([{ "at_ms": 8_780, "checkpoint": 2, "parallelism": 2, "cause": "coordinator-lost", "region": null }])
    );
}

#[test]
fn chaos_is_a_function_of_the_seed_and_changes_no_result() {
    let stormy = |seed: u64| {
        let mut scenario = job(SUMS, json!({ "weir.chaos.enabled": true }), json!([]));
        scenario["seed"] = seed.into();
        report(&scenario)
    };
    let reports = [1, 1, 2, 3].map(stormy);
    assert!(
        reports[0]["digest"] == reports[1]["digest"]
            && reports[0]["digest"] != reports[2]["digest"]
    );
    assert!(
        reports
            .iter()
            .any(|report| !list(&report["recoveries"]).is_empty())
    );
    assert!(
        reports
            .iter()
            .all(|report| sorted(rows(report)) == sorted(rows(&sums(json!({}), json!([])))))
    );
}

#[test]
fn a_job_whose_only_checkpoints_come_before_any_row_is_stopped_or_fails_as_its_strategy_says() {
    let settings = json!({ "execution.checkpointing.interval": "50 ms", "execution.checkpointing.timeout": "2 s", "weir.sink.row-time": "300 ms" });
    let stuck = job(SUMS, settings, json!([]));
    let stopped = report(&stuck);
    assert!(warns(&stopped, "for ever") && outcomes(&stopped, 999).contains(&"completed"));
    let limited = with_setting(
        &with_setting(&stuck, "restart-strategy.type", "fixed-delay"),
        "restart-strategy.fixed-delay.attempts",
        30,
    );
    assert_eq!(error(&limited)["class"], "WEIR_JOB_FAILED");
}

#[test]
fn a_slow_job_whose_checkpoints_expire_is_not_given_up_while_rows_still_move() {
    let settings = json!({ "execution.checkpointing.timeout": "2 s", "execution.checkpointing.tolerable-failed-checkpoints": 100 });
    let slow = json!([{ "do": "slow", "target": "sink", "factor": 5000, "at_ms": 0 }]);
    assert_eq!(rows(&report(&job(COPY, settings, slow))).len(), 100);
}

#[test]
fn counting_barriers_leaves_no_checkpoint_stranded_behind_one_that_is_aborted() {
    let actions = json!([
        { "do": "slow", "target": "source.0->group.0", "factor": 4, "at_ms": 0 },
        { "do": "savepoint", "at_ms": 1050 },
        { "do": "abort-checkpoint", "at_ms": 1100 },
    ]);
    let after = report(&job(
        SUMS,
        json!({ "execution.checkpointing.mode": "AT_LEAST_ONCE" }),
        actions,
    ));
    assert_eq!(
        (outcomes(&after, 3), rows(&after).len()),
        (vec!["declined", "cancelled", "completed"], 5)
    );
}

#[test]
fn actions_that_wait_for_a_restart_keep_their_order_when_it_is_put_off() {
    let actions = json!([
        { "do": "crash", "at_ms": 1000 },
        { "do": "stall", "target": "sink", "at_ms": 1100 },
        { "do": "crash", "target": "coordinator", "at_ms": 1200 },
        { "do": "resume", "target": "sink", "at_ms": 1300 },
    ]);
    assert_eq!(
        sums(json!({ "high-availability.type": "zookeeper" }), actions)["warnings"],
        json!([])
    );
}

#[test]
fn rescales_by_savepoint_take_turns_and_one_that_fails_says_so() {
    let rescale = |at_ms: u64, to: u32| json!({ "do": "rescale", "parallelism": to, "savepoint": true, "at_ms": at_ms });
    assert_eq!(
        each(
            &sums(json!({}), json!([rescale(1600, 4), rescale(1700, 3)])),
            "recoveries",
            "parallelism"
        ),
        [4, 3]
    );
    assert!(warns(
        &sums(
            json!({}),
            json!([rescale(1600, 4), { "do": "crash", "at_ms": 1700 }])
        ),
        "is not rescaled to 4"
    ));
}
