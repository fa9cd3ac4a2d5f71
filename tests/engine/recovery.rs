//! Proves what survives a restore, and when Flink's runtime restarts, checkpoints and gives up.
//!
//! Each test puts a fault at a chosen millisecond, where one rule of Flink's decides the outcome.
//! The expected values follow from the bytecode of Flink 2.3.0, and the comments name the classes
//! that hold each rule.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{
    assert_contains, assert_warns, changes, crash, dataflow, each, error, figures, lesson, list,
    number, report, resume, rows, sorted, stall, stream, text, with_actions, with_crash, with_edit,
    with_file, with_setting, with_settings,
};

// What a restore does to watermarks and timers.

/// A table of clicks on pages `p`. The column `arr` says at which millisecond each click arrives.
const CLICKS: &str = "
    SET 'execution.checkpointing.interval' = '2 s';
    CREATE TABLE c (
      p STRING, ts TIMESTAMP(3), arr BIGINT,
      WATERMARK FOR ts AS ts - INTERVAL '2' SECOND
    ) WITH (
      'connector' = 'filesystem', 'path' = 'c.csv', 'format' = 'csv', 'weir.arrival-column' = 'arr'
    );";
const TUMBLE: &str = "TUMBLE(TABLE c, DESCRIPTOR(ts), INTERVAL '10' SECOND)";

/// Runs the job over these clicks, with a crash after its first checkpoint.
fn crashing_over(scenario: &Value, clicks: &str) -> Value {
    let scenario = with_file(scenario, "c.csv", clicks);
    let crash = json!([{ "do": "crash", "at_ms": 3000 }]);
    report(&with_actions(&scenario, crash))
}

/// `b` fires the window of `a`, a checkpoint follows, and the job crashes. Then `c` comes, late for
/// that window. Only an operator that has kept its watermark can tell.
fn late_after_restore(scenario: &Value) -> Value {
    let clicks = "a,2025-05-01 09:00:01,0\n\
                  b,2025-05-01 09:00:13,500\n\
                  c,2025-05-01 09:00:05,6000\n\
                  d,2025-05-01 09:00:14,7000\n";
    crashing_over(scenario, clicks)
}

/// These all run in `WindowAggOperator`, which keeps its watermark in operator state.
#[test]
fn operators_over_a_window_function_keep_their_watermark_so_a_window_fires_once() {
    let top_row = |order: &str| {
        format!(
            "SELECT p
             FROM (
               SELECT *, ROW_NUMBER() OVER (
                 PARTITION BY window_start, window_end ORDER BY {order}) AS rn
               FROM {TUMBLE}
             )
             WHERE rn <= 1"
        )
    };
    let grouped =
        |from: &str| format!("SELECT MAX(p) FROM {from} GROUP BY window_start, window_end");
    for query in [
        top_row("p DESC"),
        top_row("ts DESC"),
        grouped(TUMBLE),
        grouped("SESSION(TABLE c, DESCRIPTOR(ts), INTERVAL '3' SECOND)"),
        grouped(&format!("(SELECT * FROM {TUMBLE} WHERE window_end > ts)")),
    ] {
        let restored = late_after_restore(&stream(&format!("{CLICKS} {query}")));
        assert_eq!(changes(&restored), "+I(a) +I(d)", "{query}");
        assert_eq!(restored["late_rows"], 1, "{query}");
    }
}

#[test]
fn every_other_operator_loses_its_watermark_and_takes_a_late_row() {
    let tumbling_group = "SELECT MAX(p) FROM c GROUP BY TUMBLE(ts, INTERVAL '10' SECOND)";
    let session_group = "SELECT MAX(p) FROM c GROUP BY SESSION(ts, INTERVAL '3' SECOND)";
    let session_rows = "SELECT p FROM SESSION(TABLE c, DESCRIPTOR(ts), INTERVAL '3' SECOND)";
    let over = "SELECT MIN(p) OVER (PARTITION BY p ORDER BY ts) FROM c";
    let window_join = format!(
        "SELECT l.p
         FROM (SELECT * FROM {TUMBLE}) l
         JOIN (SELECT * FROM {TUMBLE}) r
           ON l.p = r.p AND l.window_start = r.window_start AND l.window_end = r.window_end"
    );
    for (query, expected) in [
        (tumbling_group, "a c d"),
        (session_group, "a c d"),
        (session_rows, "a b c d"),
        (over, "a b c d"),
        (&window_join, "a b c d"),
    ] {
        let restored = late_after_restore(&stream(&format!("{CLICKS} {query}")));
        let pages: Vec<String> = rows(&restored).into_iter().flatten().flatten().collect();
        assert_eq!(sorted(pages).join(" "), expected, "{query}");
    }

    let window = "x = c -> WINDOW TUMBLE(INTERVAL '10' SECOND) -> AGGREGATE MAX(p) AS p -> MAP p";
    let restored = late_after_restore(&dataflow(&format!("{CLICKS} {window}")));
    assert_eq!(changes(&restored), "+I(a) +I(c) +I(d)");
}

/// At the crash, the windows that end at 0:05 and 0:10 have fired, and the slice of `b` is kept for
/// the one that ends at 0:15.
#[test]
fn a_late_row_after_a_restore_fires_only_its_own_group_windows_again() {
    let query = "SELECT HOP_END(ts, INTERVAL '5' SECOND, INTERVAL '15' SECOND), MAX(p)
                 FROM c
                 GROUP BY HOP(ts, INTERVAL '5' SECOND, INTERVAL '15' SECOND)";
    let clicks = "b,2025-05-01 09:00:01,0\n\
                  d,2025-05-01 09:00:13,500\n\
                  a,2025-05-01 08:59:51,6000\n";
    let restored = crashing_over(&stream(&format!("{CLICKS} {query}")), clicks);

    let before_the_crash = "+I(00:05,b) +I(00:10,b)";
    let windows_of_a = "+I(59:55,a) +I(00:00,a) +I(00:05,b)";
    let at_the_end = "+I(00:15,d) +I(00:20,d) +I(00:25,d)";
    assert_eq!(
        changes(&restored),
        [before_the_crash, windows_of_a, at_the_end].join(" ")
    );
}

/// The window of `brief` is still open when its input ends, so it never fires. Its task then exits.
#[test]
fn a_restore_does_not_fire_the_timers_of_a_task_that_has_exited() {
    let scenario = stream(
        "SET 'execution.checkpointing.interval' = '1 s';
         CREATE TABLE brief (id INT, pt AS PROCTIME()) WITH (
           'connector' = 'datagen', 'rows-per-second' = '10', 'number-of-rows' = '5');
         CREATE TABLE lasting (n BIGINT) WITH (
           'connector' = 'datagen', 'rows-per-second' = '1',
           'fields.n.kind' = 'sequence', 'fields.n.start' = '101', 'fields.n.end' = '110');
         SELECT COUNT(*) FROM brief GROUP BY TUMBLE(pt, INTERVAL '4' SECOND)
         UNION ALL
         SELECT n FROM lasting",
    );
    let undisturbed = report(&scenario);
    assert_eq!(rows(&undisturbed).len(), 10);

    let restored = report(&with_crash(&scenario, "sink", 6000));
    assert_eq!(rows(&restored), rows(&undisturbed));
    assert_eq!(restored["violations"], json!([]));
}

// When a job restarts.

/// Copies a row every 100 ms for `seconds`, with a checkpoint each second. Its first restart comes
/// 1,200 ms after the crash: a delay of 1 second, and then the deployment.
fn copying(seconds: u32, settings: &[(&str, &str)], actions: Value) -> Value {
    let row_count = seconds * 10;
    let sql = format!(
        "SET 'execution.checkpointing.interval' = '1 s';
         SET 'restart-strategy.exponential-delay.jitter-factor' = '0';
         CREATE TABLE t (id INT) WITH (
           'connector' = 'datagen', 'rows-per-second' = '10',
           'fields.id.kind' = 'sequence', 'fields.id.start' = '1', 'fields.id.end' = '{row_count}');
         SELECT id FROM t"
    );
    with_actions(&with_settings(&stream(&sql), settings), actions)
}

/// The millisecond of each restart.
fn restarts(report: &Value) -> Vec<u64> {
    each(&report["recoveries"], "at_ms")
        .iter()
        .map(number)
        .collect()
}

#[test]
fn a_crash_of_a_task_that_waits_for_its_restart_is_no_new_attempt() {
    let one_attempt = [
        ("restart-strategy.type", "fixed-delay"),
        ("restart-strategy.fixed-delay.attempts", "1"),
    ];
    for second_crash in [crash("sink", 2600), json!({ "do": "crash", "at_ms": 2600 })] {
        for settings in [&one_attempt[..], &[]] {
            let crashes = json!([crash("source", 2500), second_crash]);
            assert_eq!(restarts(&report(&copying(6, settings, crashes))), [3700]);
        }
    }

    // The delay is over at 3,500 ms, so this crash strikes the new tasks as they are deployed.
    let crashes = json!([crash("sink", 2500), crash("sink", 3600)]);
    assert_eq!(restarts(&report(&copying(6, &[], crashes))), [3700, 5400]);
}

/// `ExponentialDelayRestartBackoffTimeStrategy.notifyFailure` merges failures, and the other
/// strategies do not.
#[test]
fn two_regions_that_fail_within_one_exponential_delay_restart_together() {
    let two_regions = [("parallelism.default", "2"), ("weir.sink.parallel", "true")];
    let crashes = json!([crash("sink.0", 2500), crash("sink.1", 2600)]);
    let both_fail = copying(6, &two_regions, crashes);

    let limit = "restart-strategy.exponential-delay.attempts-before-reset-backoff";
    let merged = report(&with_setting(&both_fail, limit, 1));
    assert_eq!(restarts(&merged), [3700, 3700]);

    let fixed = with_setting(&both_fail, "restart-strategy.type", "fixed-delay");
    let limit = "restart-strategy.fixed-delay.attempts";
    let separate = report(&with_setting(&fixed, limit, 2));
    assert_eq!(restarts(&separate), [3700, 3800]);
    let failure = error(&with_setting(&fixed, limit, 1));
    assert_eq!(failure["class"], "WEIR_JOB_FAILED");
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
        let restart_ms = restarts(&report(&scenario))[0];
        assert!((2700..=2900).contains(&restart_ms), "seed {seed}");
    }
}

/// A plain sink shows how far the tasks had got: each row since the last checkpoint comes twice.
#[test]
fn tasks_fail_a_timeout_after_the_last_heartbeat_of_a_lost_coordinator() {
    let settings = [
        ("high-availability.type", "zookeeper"),
        ("weir.sink.kind", "plain"),
    ];
    let job = copying(80, &settings, json!([crash("coordinator", 12_500)]));

    // The last checkpoint is of 12 s. The last heartbeat comes at 10 s, or at 12 s if there is one
    // every 3 s.
    let short_heartbeats = [("heartbeat.interval", "3 s"), ("heartbeat.timeout", "5 s")];
    let short_session = [(
        "high-availability.zookeeper.client.session-timeout",
        "2500 ms",
    )];
    for (timeouts, seconds) in [(&[][..], 48), (&short_heartbeats, 5), (&short_session, 3)] {
        let repeated = rows(&report(&with_settings(&job, timeouts))).len() - 800;
        // The last few rows were still on their way to the sink.
        let expected = seconds * 10 - 4..=seconds * 10;
        assert!(
            expected.contains(&repeated),
            "{repeated} rows with {timeouts:?}"
        );
    }

    let too_short = error(&copying(1, &[("heartbeat.timeout", "5 s")], json!([])));
    assert_contains(text(&too_short["message"]), "at least `heartbeat.interval`");
}

#[test]
fn a_rescale_logs_only_the_key_groups_that_move() {
    let log_of_rescale = |scenario: &Value| {
        let rescale = json!([{ "do": "rescale", "parallelism": 2, "at_ms": 1000 }]);
        let scenario = with_actions(scenario, rescale).to_string();
        let link = weir::Scenario::from_json(&scenario).unwrap().link();
        let output = Command::new(env!("CARGO_BIN_EXE_weir"))
            .args(["run", &link, "--log"])
            .output()
            .unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    // The lesson states the parallelism of its only keyed operator, so a rescale leaves that alone.
    let stated = lesson("hot-keys");
    assert_contains(&log_of_rescale(&stated), "No key gets a new owner");

    let unstated = with_edit(
        &stated,
        "SET 'weir.operator.parallelism' = 'group: 10';",
        "",
    );
    assert_contains(
        &log_of_rescale(&unstated),
        "64 of its 128 key groups get a new owner",
    );
}

// When it takes checkpoints, and what a failed one costs.

/// `StreamTask.afterInvoke` waits until the consumers have processed all data.
#[test]
fn a_source_sends_barriers_until_its_rows_are_processed() {
    let unaligned = "execution.checkpointing.unaligned.enabled";
    let report = report(&with_setting(
        &lesson("checkpoint-timeout"),
        unaligned,
        true,
    ));
    for checkpoint in list(&report["checkpoints"]) {
        assert_eq!(checkpoint["status"], "completed");
    }
    assert_eq!(report["recoveries"], json!([]));
    assert_eq!(rows(&report).len(), 240);
}

/// `CheckpointCoordinator.startCheckpointScheduler` uses the minimum pause from its second call on.
#[test]
fn the_first_checkpoint_waits_a_minimum_pause_on_failover_and_an_interval_on_rescale() {
    let wait_ms = |min_pause: &str, action: Value| {
        let settings = [("execution.checkpointing.min-pause", min_pause)];
        let report = report(&copying(6, &settings, json!([action])));
        let restart_ms = restarts(&report)[0];
        let triggers = each(&report["checkpoints"], "triggered_ms");
        let next_trigger = triggers
            .iter()
            .map(number)
            .filter(|at_ms| *at_ms >= restart_ms)
            .min();
        next_trigger.unwrap() - restart_ms
    };
    assert_eq!(wait_ms("0 s", crash("sink", 2500)), 0);
    assert_eq!(wait_ms("300 ms", crash("sink", 2500)), 300);
    let rescale = json!({ "do": "rescale", "parallelism": 2, "at_ms": 2500 });
    assert_eq!(wait_ms("300 ms", rescale), 1000);
}

/// `CheckpointFailureManager` clears its count on a completion, and when the count passes the
/// limit.
#[test]
fn a_crash_does_not_reset_the_count_of_expired_checkpoints() {
    let settings = [
        ("execution.checkpointing.timeout", "800 ms"),
        ("execution.checkpointing.tolerable-failed-checkpoints", "1"),
    ];
    let actions = json!([
        stall("storage", 500),
        crash("sink", 1900),
        resume("storage", 6500)
    ]);
    let report = report(&copying(6, &settings, actions));

    // One checkpoint expires before the crash, one after it, and a third after the failover that
    // those two cause.
    let reasons = each(&report["checkpoints"], "abort_reason");
    let expiries = reasons.iter().filter(|reason| *reason == "expired").count();
    assert_eq!(expiries, 3);
    assert_eq!(
        each(&report["recoveries"], "cause"),
        ["crash", "checkpoint-expired"]
    );
    assert_eq!(restarts(&report), [3100, 5600]);
}

/// `CheckpointFailureManager` leaves savepoints out. But `StreamTask` fails when the one that it
/// stops at is aborted.
#[test]
fn an_expired_savepoint_fails_the_job_only_if_the_job_was_stopping_at_it() {
    let sum = stream(
        "SET 'execution.checkpointing.timeout' = '1 s';
         CREATE TABLE p (a INT) WITH (
           'connector' = 'datagen', 'rows-per-second' = '1',
           'fields.a.kind' = 'sequence', 'fields.a.start' = '1', 'fields.a.end' = '6');
         SELECT SUM(a) AS s FROM p",
    );
    let during_outage = |action: Value| {
        let actions = json!([stall("storage", 500), action, resume("storage", 4000)]);
        with_actions(&sum, actions)
    };

    let saved = report(&during_outage(json!({ "do": "savepoint", "at_ms": 1000 })));
    assert_eq!(saved["checkpoints"][0]["abort_reason"], "expired");
    assert_eq!(saved["recoveries"], json!([]));
    assert_eq!(saved["rows"], json!([["21"]]));

    let rescale = json!({ "do": "rescale", "parallelism": 2, "savepoint": true, "at_ms": 1000 });
    let failure = error(&during_outage(rescale));
    assert_contains(
        text(&failure["message"]),
        "The savepoint at which the job was stopping expired",
    );
}

/// `StreamGraphGenerator` turns checkpoints off in batch mode, and with them the default restart
/// strategy.
#[test]
fn batch_mode_takes_no_checkpoint_or_savepoint() {
    let batch = [("execution.runtime-mode", "batch")];
    let savepoint = json!([{ "do": "savepoint", "at_ms": 1500 }]);
    let asked = report(&copying(3, &batch, savepoint));
    assert_eq!(asked["checkpoints"], json!([]));
    assert_eq!(rows(&asked).len(), 30);
    assert_warns(&asked, "takes no checkpoints in batch mode");
    assert_warns(&asked, "takes no savepoint");

    let crashed = copying(3, &batch, json!([crash("source", 2500)]));
    assert_contains(text(&error(&crashed)["message"]), "no restart strategy");

    // With a strategy, the job starts again from nothing.
    let restarted = report(&with_setting(
        &crashed,
        "restart-strategy.type",
        "fixed-delay",
    ));
    assert_eq!(restarted["recoveries"][0]["checkpoint"], Value::Null);
    assert_eq!(rows(&restarted).len(), 30);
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
    let job = with_settings(&lesson("loops"), &settings);
    let slow = json!([{ "do": "slow", "target": "source.1->loop.1", "factor": 4, "at_ms": 0 }]);
    let report = report(&with_actions(&job, slow));
    assert_eq!(report["violations"], json!([]));
    assert_eq!(rows(&report).len(), 10);
}

// When a lake table commits.

/// A commit is the second phase of a two-phase commit. So it happens only when the sink is notified
/// that a checkpoint is complete, or when the sink restores one.
#[track_caller]
fn assert_commits_follow_checkpoints(report: &Value, context: &str) {
    const NOTIFICATION_DELAY_MS: u64 = 5;
    let completions = each(&report["checkpoints"], "completed_ms");
    for commit_ms in figures(report, "commit", "at_ms") {
        let is_notified = completions.contains(&json!(commit_ms - NOTIFICATION_DELAY_MS));
        let is_restored = restarts(report).contains(&commit_ms);
        assert!(is_notified || is_restored, "{context}: at {commit_ms} ms");
    }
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
    for actions in [
        json!([]),
        // This crash loses files that are already written.
        json!([crash("sink", first_completion - 500)]),
        // This one comes before the sink has heard of the completion.
        json!([crash("sink", first_completion + 1)]),
    ] {
        for protocol in protocols {
            let context = format!("{protocol:?} {actions}");
            let job = with_settings(&merge, &[protocol]);
            let report = report(&with_actions(&job, actions.clone()));
            assert_commits_follow_checkpoints(&report, &context);

            let committed: u64 = figures(&report, "commit", "changes").iter().sum();
            assert_eq!(committed, 11, "{context}");
            assert_eq!(sorted(rows(&report)), sorted(rows(&undisturbed)));
            assert_eq!(report["violations"], json!([]));
        }
    }

    // If no checkpoint completes, then nothing is committed, whatever kind of sink is set.
    let plain = with_setting(&merge, "weir.sink.kind", "plain");
    let stuck = report(&with_actions(&plain, json!([stall("storage", 0)])));
    assert!(figures(&stuck, "commit", "changes").is_empty());
    assert_eq!(changes(&stuck), "");
}

#[test]
fn a_lake_table_commits_at_the_checkpoint_interval_and_in_batch_mode_once() {
    let commit_sizes = |key: &str, value: &str| {
        let report = report(&with_setting(&lesson("cdc-merge"), key, value));
        figures(&report, "commit", "changes")
    };
    assert_eq!(commit_sizes("weir.source.stay-open", "true"), [4, 4, 3]);
    assert_eq!(
        commit_sizes("execution.checkpointing.interval", "6500 ms"),
        [7, 4]
    );
    assert_eq!(commit_sizes("execution.runtime-mode", "batch"), [11]);
}
