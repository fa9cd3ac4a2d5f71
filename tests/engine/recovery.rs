//! What survives a restore, and when Flink's runtime restarts, checkpoints and gives up.
//!
//! The expected values follow from the bytecode of Flink 2.3.0. The comments name the classes that
//! hold each rule.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{
    changes, dataflow, error, figures, lesson, list, number, report, rows, sorted, stream, text,
    warns, with_actions, with_edit, with_file, with_setting, with_settings,
};

const CLICKS: &str = "SET 'execution.checkpointing.interval' = '2 s';
    CREATE TABLE c (p STRING, ts TIMESTAMP(3), arr BIGINT, WATERMARK FOR ts AS ts - INTERVAL '2' \
                      SECOND)
    WITH ('connector' = 'filesystem', 'path' = 'c.csv', 'format' = 'csv', 'weir.arrival-column' = \
                      'arr');";
const TUMBLE: &str = "TUMBLE(TABLE c, DESCRIPTOR(ts), INTERVAL '10' SECOND)";

/// `b` fires the window of `a`, a checkpoint follows, and the job crashes. Then `c` comes, late for
/// that window.
fn late_after_restore(scenario: Value) -> Value {
    let clicks = "a,2025-05-01 09:00:01,0\nb,2025-05-01 09:00:13,500\nc,2025-05-01 \
                  09:00:05,6000\nd,2025-05-01 09:00:14,7000\n";
    report(&with_actions(
        &with_file(&scenario, "c.csv", clicks),
        json!([{ "do": "crash", "at_ms": 3000 }]),
    ))
}

fn numbered(order: &str) -> String {
    format!(
        "SELECT p FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY window_start, window_end ORDER \
         BY {order}) AS rn
         FROM {TUMBLE}) WHERE rn <= 1"
    )
}

/// These all run in `WindowAggOperator`, which keeps its watermark in operator state.
#[test]
fn operators_over_a_window_function_keep_their_watermark_so_a_window_fires_once() {
    let grouped =
        |from: &str| format!("SELECT MAX(p) FROM {from} GROUP BY window_start, window_end");
    for query in [
        numbered("p DESC"),
        numbered("ts DESC"),
        grouped(TUMBLE),
        grouped("SESSION(TABLE c, DESCRIPTOR(ts), INTERVAL '3' SECOND)"),
        grouped(&format!("(SELECT * FROM {TUMBLE} WHERE window_end > ts)")),
    ] {
        let restored = late_after_restore(stream(&format!("{CLICKS} {query}")));
        assert_eq!(changes(&restored), "+I(a) +I(d)", "{query}");
        assert_eq!(restored["late_rows"], 1, "{query}");
    }
}

#[test]
fn every_other_operator_loses_its_watermark_and_takes_a_late_row() {
    let join = format!(
        "SELECT l.p FROM (SELECT * FROM {TUMBLE}) l JOIN (SELECT * FROM {TUMBLE}) r
         ON l.p = r.p AND l.window_start = r.window_start AND l.window_end = r.window_end"
    );
    for (query, expected) in [
        (
            "SELECT MAX(p) FROM c GROUP BY TUMBLE(ts, INTERVAL '10' SECOND)",
            "a c d",
        ),
        (
            "SELECT MAX(p) FROM c GROUP BY SESSION(ts, INTERVAL '3' SECOND)",
            "a c d",
        ),
        (
            "SELECT p FROM SESSION(TABLE c, DESCRIPTOR(ts), INTERVAL '3' SECOND)",
            "a b c d",
        ),
        (
            "SELECT MIN(p) OVER (PARTITION BY p ORDER BY ts) FROM c",
            "a b c d",
        ),
        (&join, "a b c d"),
    ] {
        let restored = late_after_restore(stream(&format!("{CLICKS} {query}")));
        let mut values: Vec<String> = rows(&restored).into_iter().flatten().flatten().collect();
        values.sort();
        assert_eq!(values.join(" "), expected, "{query}");
    }
    let boxes = "x = c -> WINDOW TUMBLE(INTERVAL '10' SECOND) -> AGGREGATE MAX(p) AS p -> MAP p";
    assert_eq!(
        changes(&late_after_restore(dataflow(&format!("{CLICKS} {boxes}")))),
        "+I(a) +I(c) +I(d)"
    );
}

/// The windows that end at 0:05 and 0:10 have fired, and the slice of `b` is kept for the one that
/// ends at 0:15.
#[test]
fn a_late_row_after_a_restore_fires_only_its_own_group_windows_again() {
    let query = "SELECT HOP_END(ts, INTERVAL '5' SECOND, INTERVAL '15' SECOND), MAX(p)
        FROM c GROUP BY HOP(ts, INTERVAL '5' SECOND, INTERVAL '15' SECOND)";
    let clicks = "b,2025-05-01 09:00:01,0\nd,2025-05-01 09:00:13,500\na,2025-05-01 08:59:51,6000\n";
    let scenario = with_file(&stream(&format!("{CLICKS} {query}")), "c.csv", clicks);
    assert_eq!(
        changes(&report(&with_actions(
            &scenario,
            json!([{ "do": "crash", "at_ms": 3000 }])
        ))),
        "+I(00:05,b) +I(00:10,b) +I(59:55,a) +I(00:00,a) +I(00:05,b) +I(00:15,d) +I(00:20,d) \
         +I(00:25,d)"
    );
}

/// Copies a row every 100 ms for `seconds`, with a checkpoint each second.
fn copying(seconds: u32, settings: &[(&str, &str)], actions: Value) -> Value {
    let sql = format!(
        "SET 'execution.checkpointing.interval' = '1 s';
         SET 'restart-strategy.exponential-delay.jitter-factor' = '0';
         CREATE TABLE t (id INT) WITH ('connector' = 'datagen', 'rows-per-second' = '10',
           'fields.id.kind' = 'sequence', 'fields.id.start' = '1', 'fields.id.end' = '{}');
         SELECT id FROM t",
        seconds * 10
    );
    with_actions(&with_settings(&stream(&sql), settings), actions)
}

fn restarts(report: &Value) -> Vec<u64> {
    list(&report["recoveries"])
        .iter()
        .map(|recovery| number(&recovery["at_ms"]))
        .collect()
}

fn crash(target: &str, at_ms: u64) -> Value {
    json!({ "do": "crash", "target": target, "at_ms": at_ms })
}

fn storage(action: &str, at_ms: u64) -> Value {
    json!({ "do": action, "target": "storage", "at_ms": at_ms })
}

/// `StreamTask.afterInvoke` waits until the consumers have processed all data.
#[test]
fn a_source_sends_barriers_until_its_rows_are_processed() {
    let unaligned = with_setting(
        &lesson("checkpoint-timeout"),
        "execution.checkpointing.unaligned.enabled",
        true,
    );
    let cured = report(&unaligned);
    assert!(
        list(&cured["checkpoints"])
            .iter()
            .all(|checkpoint| checkpoint["status"] == "completed")
    );
    assert_eq!((restarts(&cured), rows(&cured).len()), (vec![], 240));
}

/// The window of `brief` is still open when its input ends, so it never fires. Its task then exits.
#[test]
fn a_restore_does_not_fire_the_timers_of_a_task_that_has_exited() {
    let scenario = stream(
        "SET 'execution.checkpointing.interval' = '1 s';
         CREATE TABLE brief (id INT, pt AS PROCTIME()) WITH ('connector' = 'datagen', \
         'rows-per-second' = '10',
           'number-of-rows' = '5');
         CREATE TABLE lasting (n BIGINT) WITH ('connector' = 'datagen', 'rows-per-second' = '1',
           'fields.n.kind' = 'sequence', 'fields.n.start' = '101', 'fields.n.end' = '110');
         SELECT COUNT(*) FROM brief GROUP BY TUMBLE(pt, INTERVAL '4' SECOND) UNION ALL SELECT n \
         FROM lasting",
    );
    let undisturbed = report(&scenario);
    let restored = report(&with_actions(&scenario, json!([crash("sink", 6000)])));
    assert_eq!(rows(&undisturbed).len(), 10);
    assert_eq!(
        (rows(&restored), &restored["violations"]),
        (rows(&undisturbed), &json!([]))
    );
}

/// `CheckpointCoordinator.startCheckpointScheduler` uses the minimum pause from its second call on.
#[test]
fn the_first_checkpoint_is_due_after_the_minimum_pause_on_failover_and_after_an_interval_on_rescale()
 {
    let wait = |pause: &str, action: Value| {
        let report = report(&copying(
            6,
            &[("execution.checkpointing.min-pause", pause)],
            json!([action]),
        ));
        let restart = restarts(&report)[0];
        let triggers = list(&report["checkpoints"])
            .iter()
            .map(|checkpoint| number(&checkpoint["triggered_ms"]));
        triggers.filter(|at| *at >= restart).min().unwrap() - restart
    };
    assert_eq!(wait("0 s", crash("sink", 2500)), 0);
    assert_eq!(wait("300 ms", crash("sink", 2500)), 300);
    assert_eq!(
        wait(
            "300 ms",
            json!({ "do": "rescale", "parallelism": 2, "at_ms": 2500 })
        ),
        1000
    );
}

#[test]
fn a_crash_of_a_task_that_waits_for_its_restart_is_no_new_attempt() {
    let one_attempt = [
        ("restart-strategy.type", "fixed-delay"),
        ("restart-strategy.fixed-delay.attempts", "1"),
    ];
    for second in [crash("sink", 2600), json!({ "do": "crash", "at_ms": 2600 })] {
        for settings in [&one_attempt[..], &[]] {
            assert_eq!(
                restarts(&report(&copying(
                    6,
                    settings,
                    json!([crash("source", 2500), second])
                ))),
                [3700]
            );
        }
    }
    // The delay is over at 3,500 ms, and the new tasks are being deployed.
    assert_eq!(
        restarts(&report(&copying(
            6,
            &[],
            json!([crash("sink", 2500), crash("sink", 3600)])
        ))),
        [3700, 5400]
    );
}

/// `ExponentialDelayRestartBackoffTimeStrategy.notifyFailure` merges failures, and the other
/// strategies do not.
#[test]
fn two_regions_that_fail_within_one_exponential_delay_restart_together() {
    let regions = [("parallelism.default", "2"), ("weir.sink.parallel", "true")];
    let both = copying(
        6,
        &regions,
        json!([crash("sink.0", 2500), crash("sink.1", 2600)]),
    );
    let merged = with_setting(
        &both,
        "restart-strategy.exponential-delay.attempts-before-reset-backoff",
        1,
    );
    assert_eq!(restarts(&report(&merged)), [3700, 3700]);

    let fixed = with_setting(&both, "restart-strategy.type", "fixed-delay");
    assert_eq!(
        restarts(&report(&with_setting(
            &fixed,
            "restart-strategy.fixed-delay.attempts",
            2
        ))),
        [3700, 3800]
    );
    assert_eq!(
        error(&with_setting(
            &fixed,
            "restart-strategy.fixed-delay.attempts",
            1
        ))["class"],
        "WEIR_JOB_FAILED"
    );
}

#[test]
fn jitter_keeps_an_exponential_delay_between_the_initial_and_the_longest() {
    let jittery = [
        ("restart-strategy.exponential-delay.jitter-factor", "0.9"),
        ("restart-strategy.exponential-delay.max-backoff", "1200 ms"),
    ];
    let mut scenario = copying(3, &jittery, json!([crash("sink", 1500)]));
    for seed in 0..12 {
        scenario["seed"] = seed.into();
        assert!((2700..=2900).contains(&restarts(&report(&scenario))[0]));
    }
}

/// `CheckpointFailureManager` clears its count on a completion, and when the count passes the
/// limit.
#[test]
fn a_crash_does_not_reset_the_count_of_expired_checkpoints() {
    let settings = [
        ("execution.checkpointing.timeout", "800 ms"),
        ("execution.checkpointing.tolerable-failed-checkpoints", "1"),
    ];
    // One checkpoint expires before the crash, one after it, and a third after the failover that
    // those two cause.
    let actions = json!([
        storage("stall", 500),
        crash("sink", 1900),
        storage("resume", 6500)
    ]);
    let report = report(&copying(6, &settings, actions));
    let causes: Vec<&str> = list(&report["recoveries"])
        .iter()
        .map(|recovery| text(&recovery["cause"]))
        .collect();
    let expired = list(&report["checkpoints"])
        .iter()
        .filter(|it| it["abort_reason"] == "expired")
        .count();
    assert_eq!(
        (causes, restarts(&report), expired),
        (vec!["crash", "checkpoint-expired"], vec![3100, 5600], 3)
    );
}

/// `CheckpointFailureManager` leaves savepoints out. But `StreamTask` fails when the one that it
/// stops at is aborted.
#[test]
fn an_expired_savepoint_fails_the_job_only_if_the_job_was_stopping_at_it() {
    let sum = stream(
        "SET 'execution.checkpointing.timeout' = '1 s';
         CREATE TABLE p (a INT) WITH ('connector' = 'datagen', 'rows-per-second' = '1',
           'fields.a.kind' = 'sequence', 'fields.a.start' = '1', 'fields.a.end' = '6');
         SELECT SUM(a) AS s FROM p",
    );
    let during_stall = |action: Value| {
        with_actions(
            &sum,
            json!([storage("stall", 500), action, storage("resume", 4000)]),
        )
    };
    let saved = report(&during_stall(json!({ "do": "savepoint", "at_ms": 1000 })));
    assert_eq!(
        (&saved["rows"], restarts(&saved)),
        (&json!([["21"]]), vec![])
    );
    assert_eq!(saved["checkpoints"][0]["abort_reason"], "expired");

    let stopping = during_stall(
        json!({ "do": "rescale", "parallelism": 2, "savepoint": true, "at_ms": 1000 }),
    );
    assert!(
        text(&error(&stopping)["message"])
            .contains("The savepoint at which the job was stopping expired")
    );
}

/// A plain sink shows how far the tasks had got: each row since the last checkpoint comes twice.
#[test]
fn tasks_fail_a_timeout_after_the_last_heartbeat_of_a_lost_coordinator() {
    let repeated = |more: &[(&str, &str)]| {
        let settings = [
            &[
                ("high-availability.type", "zookeeper"),
                ("weir.sink.kind", "plain"),
            ],
            more,
        ]
        .concat();
        rows(&report(&copying(
            80,
            &settings,
            json!([crash("coordinator", 12_500)]),
        )))
        .len()
            - 800
    };
    // The last checkpoint is of 12 s. The last heartbeat comes at 10 s, or at 12 s if there is one
    // every 3 s.
    let short_heartbeats = [("heartbeat.interval", "3 s"), ("heartbeat.timeout", "5 s")];
    let short_session = [(
        "high-availability.zookeeper.client.session-timeout",
        "2500 ms",
    )];
    for (settings, seconds) in [(&[][..], 48), (&short_heartbeats, 5), (&short_session, 3)] {
        let count = repeated(settings);
        // The last few rows were still on their way to the sink.
        assert!(
            (seconds * 10 - 4..=seconds * 10).contains(&count),
            "{count} rows with {settings:?}"
        );
    }
    let too_short = error(&copying(1, &[("heartbeat.timeout", "5 s")], json!([])));
    assert!(text(&too_short["message"]).contains("at least `heartbeat.interval`"));
}

/// `StreamGraphGenerator` turns checkpoints off in batch mode, and with them the default restart
/// strategy.
#[test]
fn batch_mode_takes_no_checkpoint_or_savepoint() {
    let batch = [("execution.runtime-mode", "batch")];
    let asked = report(&copying(
        3,
        &batch,
        json!([{ "do": "savepoint", "at_ms": 1500 }]),
    ));
    assert_eq!(
        (&asked["checkpoints"], rows(&asked).len()),
        (&json!([]), 30)
    );
    assert!(
        warns(&asked, "takes no checkpoints in batch mode") && warns(&asked, "takes no savepoint")
    );

    let crashed = copying(3, &batch, json!([crash("source", 2500)]));
    assert!(text(&error(&crashed)["message"]).contains("no restart strategy"));
    let restarted = report(&with_setting(
        &crashed,
        "restart-strategy.type",
        "fixed-delay",
    ));
    assert_eq!(
        (
            &restarted["recoveries"][0]["checkpoint"],
            rows(&restarted).len()
        ),
        (&Value::Null, 30)
    );
}

#[test]
fn a_rescale_logs_only_the_key_groups_that_move() {
    let log = |scenario: Value| {
        let rescaled = with_actions(
            &scenario,
            json!([{ "do": "rescale", "parallelism": 2, "at_ms": 1000 }]),
        );
        let link = weir::Scenario::from_json(&rescaled.to_string())
            .unwrap()
            .link();
        let output = Command::new(env!("CARGO_BIN_EXE_weir"))
            .args(["run", &link, "--log"])
            .output()
            .unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    // The lesson states the parallelism of its only keyed operator.
    assert!(log(lesson("hot-keys")).contains("No key gets a new owner"));
    let unstated = with_edit(
        &lesson("hot-keys"),
        "SET 'weir.operator.parallelism' = 'group: 10';",
        "",
    );
    assert!(log(unstated).contains("64 of its 128 key groups get a new owner"));
}

#[test]
fn a_lake_commit_is_visible_only_after_its_checkpoint_and_only_once() {
    let merge = lesson("cdc-merge");
    let undisturbed = report(&merge);
    let first_completion = number(&undisturbed["checkpoints"][0]["completed_ms"]);
    let protocols = [
        ("execution.checkpointing.unaligned.enabled", "false"),
        ("execution.checkpointing.unaligned.enabled", "true"),
        ("weir.checkpoint.protocol", "chandy-lamport"),
        ("weir.checkpoint.protocol", "stop-the-world"),
    ];
    // The first crash loses files that are written. The second comes before the sink has heard of
    // the completion.
    for actions in [
        json!([]),
        json!([crash("sink", first_completion - 500)]),
        json!([crash("sink", first_completion + 1)]),
    ] {
        for protocol in protocols {
            let run = report(&with_actions(
                &with_settings(&merge, &[protocol]),
                actions.clone(),
            ));
            let completions: Vec<u64> = list(&run["checkpoints"])
                .iter()
                .filter_map(|it| it["completed_ms"].as_u64())
                .collect();
            for visible in figures(&run, "commit", "at_ms") {
                let is_notice = completions.contains(&(visible - 5));
                assert!(
                    is_notice || restarts(&run).contains(&visible),
                    "{protocol:?} {actions}: at {visible} ms"
                );
            }
            assert_eq!(
                figures(&run, "commit", "changes").iter().sum::<u64>(),
                11,
                "{protocol:?} {actions}"
            );
            assert_eq!(
                (sorted(rows(&run)), &run["violations"]),
                (sorted(rows(&undisturbed)), &json!([]))
            );
        }
    }

    let never_completes = with_actions(
        &with_setting(&merge, "weir.sink.kind", "plain"),
        json!([storage("stall", 0)]),
    );
    let stuck = report(&never_completes);
    assert_eq!(
        (figures(&stuck, "commit", "changes"), changes(&stuck)),
        (vec![], String::new())
    );
}

#[test]
fn a_lake_table_commits_at_the_checkpoint_interval_and_in_batch_mode_once() {
    let commits = |key: &str, value: &str| {
        let run = report(&with_setting(&lesson("cdc-merge"), key, value));
        figures(&run, "commit", "changes")
    };
    assert_eq!(commits("weir.source.stay-open", "true"), [4, 4, 3]);
    assert_eq!(
        commits("execution.checkpointing.interval", "6500 ms"),
        [7, 4]
    );
    assert_eq!(commits("execution.runtime-mode", "batch"), [11]);
}

/// `source.1` has no partition and exits, and word of that is slow to reach `loop.1`. The barrier
/// comes round the back edge first, and the rows behind it have to wait until `loop.1` has saved
/// its state.
#[test]
fn a_loop_head_whose_source_has_exited_still_aligns_its_back_edge() {
    let settings = [
        ("parallelism.default", "2"),
        ("execution.checkpointing.unaligned.enabled", "true"),
    ];
    let slow = json!([{ "do": "slow", "target": "source.1->loop.1", "factor": 4, "at_ms": 0 }]);
    let run = report(&with_actions(
        &with_settings(&lesson("loops"), &settings),
        slow,
    ));
    assert_eq!((&run["violations"], rows(&run).len()), (&json!([]), 10));
}
