//! Proves when checkpoints start and how they end, and how a job comes back from each kind of
//! fault. In Flink these are the duties of the `CheckpointCoordinator` and the restart strategies.
//!
//! Every test disturbs the same small job, and reads the history of checkpoints and recoveries from
//! its report. The job reads the ids 1 to 100 in ten seconds, on two subtasks. It triggers a
//! checkpoint each second, which takes about 450 ms. So an action at 1,400 ms finds checkpoint #1
//! pending, and an action at 1,900 ms finds none.

use std::ops::Range;

use serde_json::{Value, json};

use crate::support::{
    assert_contains, assert_warns, crash, each, error, list, number, report, resume, rows, sorted,
    stall, stream, text, with_actions, with_setting, with_settings,
};

const INTERVAL: &str = "execution.checkpointing.interval";
const MAX_CONCURRENT: &str = "execution.checkpointing.max-concurrent-checkpoints";
const TIMEOUT: &str = "execution.checkpointing.timeout";
const TOLERABLE_FAILURES: &str = "execution.checkpointing.tolerable-failed-checkpoints";

/// A query with a shuffle and keyed state.
const SUMS: &str = "SELECT MOD(id, 5), SUM(id) FROM t GROUP BY MOD(id, 5)";
/// A query with neither, whose rows show how much the sink has committed.
const COPY: &str = "SELECT id FROM t";

/// The query, over a table `t` of 100 rows and a table `brief` of 10.
fn job(query: &str, settings: Value, actions: Value) -> Value {
    let table = |name: &str, rows: u32| {
        format!(
            "CREATE TABLE {name} (id INT) WITH (
               'connector' = 'datagen', 'rows-per-second' = '10',
               'fields.id.kind' = 'sequence', 'fields.id.start' = '1', 'fields.id.end' = '{rows}');"
        )
    };
    let setup = "SET 'parallelism.default' = '2'; SET 'execution.checkpointing.interval' = '1 s';";
    let script = [setup, &table("t", 100), &table("brief", 10), query].concat();
    let mut scenario = with_actions(&stream(&script), actions);
    scenario["settings"] = settings;
    scenario
}

/// Runs [`SUMS`] and returns its report. The sums have to be right, whatever was done to the job.
#[track_caller]
fn sums(settings: Value, actions: Value) -> Value {
    let report = report(&job(SUMS, settings, actions));
    let want = [(0, 1050), (1, 970), (2, 990), (3, 1010), (4, 1030)]
        .map(|(key, sum)| vec![Some(key.to_string()), Some(sum.to_string())]);
    assert_eq!(sorted(rows(&report)), want);
    assert_eq!(report["violations"], json!([]));
    report
}

/// How each checkpoint ended: the reason why it was aborted, or else its status.
fn outcomes(report: &Value) -> Vec<&str> {
    let mut outcomes = Vec::new();
    for checkpoint in list(&report["checkpoints"]) {
        let status = text(&checkpoint["status"]);
        outcomes.push(checkpoint["abort_reason"].as_str().unwrap_or(status));
    }
    outcomes
}

/// The id of the checkpoint that each recovery restored.
fn restored(report: &Value) -> Vec<Value> {
    each(&report["recoveries"], "checkpoint")
}

/// The largest number of checkpoints that were pending together.
fn most_pending(report: &Value) -> usize {
    let spans: Vec<Range<u64>> = list(&report["checkpoints"])
        .iter()
        .map(|checkpoint| number(&checkpoint["triggered_ms"])..number(&checkpoint["completed_ms"]))
        .collect();
    let pending_at = |at_ms: u64| spans.iter().filter(|span| span.contains(&at_ms)).count();
    spans
        .iter()
        .map(|span| pending_at(span.start))
        .max()
        .unwrap()
}

/// An action that needs no target.
fn action(name: &str, at_ms: u64) -> Value {
    json!({ "do": name, "at_ms": at_ms })
}

fn slow(target: &str, factor: u32, at_ms: u64) -> Value {
    json!({ "do": "slow", "target": target, "factor": factor, "at_ms": at_ms })
}

// When checkpoints start.

#[test]
fn the_minimum_pause_counts_from_a_completion() {
    let settings = json!({ "execution.checkpointing.min-pause": "900 ms" });
    let report = sums(settings, json!([]));
    for pair in list(&report["checkpoints"])[..5].windows(2) {
        let pause_ms = number(&pair[1]["triggered_ms"]) - number(&pair[0]["completed_ms"]);
        assert_eq!(pause_ms, 900);
    }
}

#[test]
fn as_many_checkpoints_overlap_as_are_allowed_to() {
    for allowed in [1, 2, 3] {
        let settings = json!({ INTERVAL: "100 ms", MAX_CONCURRENT: allowed });
        assert_eq!(most_pending(&sums(settings, json!([]))), allowed);
    }

    let unaligned = json!({ MAX_CONCURRENT: 2, "execution.checkpointing.unaligned.enabled": true });
    let refusal = error(&job(SUMS, unaligned, json!([])));
    assert_contains(text(&refusal["message"]), "one at a time");
}

#[test]
fn an_open_job_whose_checkpoints_follow_each_other_without_a_gap_still_comes_to_an_end() {
    let settings = json!({ INTERVAL: "50 ms", "weir.source.stay-open": true });
    let report = sums(settings, json!([]));
    assert!(number(&report["duration_ms"]) < 12_000);
}

#[test]
fn checkpoints_go_on_after_a_source_has_exited_and_a_restore_ends_it_again() {
    let query = "SELECT COUNT(*) FROM (SELECT * FROM brief UNION ALL SELECT * FROM t)";
    let crashes = json!([crash("source.0", 4600), crash("group", 5600)]);
    let crashed = report(&job(query, json!({}), crashes));
    assert_warns(&crashed, "source.0 had finished its work and exited");
    assert_eq!(crashed["rows"], json!([["110"]]));
    assert_eq!(restored(&crashed), [5]);

    let settings = json!({ "execution.checkpointing.checkpoints-after-tasks-finish": false });
    let disabled = report(&job(query, settings, json!([])));
    assert_warns(&disabled, "No checkpoint is taken");
    assert_warns(&disabled, "never committed");
}

// How checkpoints end.

#[test]
fn a_checkpoint_that_a_newer_one_passes_is_subsumed_and_is_no_failure() {
    let slow_first_upload = json!([slow("storage", 100, 900), resume("storage", 1900)]);
    let report = sums(json!({ MAX_CONCURRENT: 2 }), slow_first_upload);
    assert_eq!(
        outcomes(&report)[..3],
        ["subsumed", "completed", "completed"]
    );
    assert_eq!(report["recoveries"], json!([]));
}

#[test]
fn one_expiry_more_than_is_tolerated_fails_the_job_over() {
    let outage = json!([stall("storage", 1900), resume("storage", 3900)]);
    for (tolerated, restarts) in [(1, 1), (2, 0)] {
        let settings = json!({
            TIMEOUT: "800 ms",
            TOLERABLE_FAILURES: tolerated,
            // With large buffers, catching up after the restart does not delay the next barrier.
            "weir.channel.buffer-rows": 64,
        });
        let report = report(&job(SUMS, settings, outage.clone()));
        assert_eq!(outcomes(&report)[..3], ["completed", "expired", "expired"]);
        assert_eq!(restored(&report), vec![json!(1); restarts]);
    }
}

#[test]
fn an_abort_frees_the_blocked_input_and_only_delays_the_commit() {
    // One slow channel keeps `group.0` aligning when the abort comes.
    let actions = json!([
        slow("source.0->group.0", 4, 0),
        action("abort-checkpoint", 1400)
    ]);
    let aborted = sums(json!({}), actions);
    assert_eq!(outcomes(&aborted)[..2], ["cancelled", "completed"]);

    let too_early = sums(json!({}), json!([action("abort-checkpoint", 900)]));
    assert_warns(&too_early, "No checkpoint was pending");
}

/// At least once, a task counts the barriers of several checkpoints together, as Flink's
/// `CheckpointBarrierTracker` does.
#[test]
fn counting_barriers_leaves_no_checkpoint_stranded_behind_one_that_is_aborted() {
    let settings = json!({ "execution.checkpointing.mode": "AT_LEAST_ONCE" });
    let actions = json!([
        slow("source.0->group.0", 4, 0),
        action("savepoint", 1050),
        action("abort-checkpoint", 1100),
    ]);
    let report = report(&job(SUMS, settings, actions));
    assert_eq!(
        outcomes(&report)[..3],
        ["declined", "cancelled", "completed"]
    );
    assert_eq!(rows(&report).len(), 5);
}

/// The notification that a checkpoint is complete is the second phase of the sink's two-phase
/// commit. It may be lost, so no row may depend on it alone.
#[test]
fn rows_whose_notification_is_lost_are_committed_by_the_next_one_or_by_a_restore() {
    // Once storage is stalled no checkpoint completes, so the run ends with what it had committed.
    let committed_by = |at_ms: u64, actions: &[&Value]| {
        let outage = stall("storage", at_ms);
        let actions = json!([actions, &[&outage]].concat());
        rows(&report(&job(COPY, json!({}), actions))).len()
    };
    let after_first = committed_by(1900, &[]);
    let after_second = committed_by(2900, &[]);
    let after_third = committed_by(3900, &[]);
    assert!(after_first < after_second);
    assert!(after_second < after_third);

    // The rows of checkpoint #2 wait for the notification of #3.
    let lose_second = action("lose-notification", 1500);
    assert_eq!(committed_by(2900, &[&lose_second]), after_first);
    assert_eq!(committed_by(3900, &[&lose_second]), after_third);

    // A restore from #2 commits them too.
    let rescale = json!({ "do": "rescale", "parallelism": 3, "at_ms": 2800 });
    assert_eq!(committed_by(2900, &[&lose_second, &rescale]), after_second);

    // If the last notification is lost, then the job has to wait for one more checkpoint.
    let undisturbed = sums(json!({}), json!([]));
    let last = list(&undisturbed["checkpoints"]).last().unwrap();
    let last_completion = number(&last["completed_ms"]);
    let lose_last = action("lose-notification", last_completion - 1);
    let delayed = sums(json!({}), json!([lose_last]));
    assert!(number(&delayed["duration_ms"]) > last_completion + 1000);
}

// When a run that gets nowhere is stopped.

#[test]
fn a_run_whose_checkpoints_can_never_complete_is_stopped_and_says_so() {
    let settings = json!({ TIMEOUT: "2 s", TOLERABLE_FAILURES: 999_999 });
    let report = report(&job(SUMS, settings, json!([stall("storage", 0)])));
    assert_warns(&report, "for ever");
    assert_warns(&report, "still stalled");
    assert!(rows(&report).is_empty());
    assert!(number(&report["duration_ms"]) < 30_000);
}

#[test]
fn a_job_whose_only_checkpoints_come_before_any_row_is_stopped_or_fails_as_its_strategy_says() {
    let settings = json!({ INTERVAL: "50 ms", TIMEOUT: "2 s", "weir.sink.row-time": "300 ms" });
    let stuck = job(SUMS, settings, json!([]));
    let stopped = report(&stuck);
    assert_warns(&stopped, "for ever");
    assert!(
        outcomes(&stopped)
            .iter()
            .take(999)
            .any(|outcome| *outcome == "completed")
    );

    let fixed_delay = with_setting(&stuck, "restart-strategy.type", "fixed-delay");
    let limited = with_setting(&fixed_delay, "restart-strategy.fixed-delay.attempts", 30);
    assert_eq!(error(&limited)["class"], "WEIR_JOB_FAILED");
}

#[test]
fn a_slow_job_whose_checkpoints_expire_is_not_given_up_while_rows_still_move() {
    let settings = json!({ TIMEOUT: "2 s", TOLERABLE_FAILURES: 100 });
    let report = report(&job(COPY, settings, json!([slow("sink", 5000, 0)])));
    assert_eq!(rows(&report).len(), 100);
}

// How a job comes back.

#[test]
fn a_crash_goes_back_to_a_checkpoint_and_not_to_a_newer_savepoint() {
    let actions = json!([action("savepoint", 1460), action("crash", 1990)]);
    let report = sums(json!({}), actions);
    assert_eq!(report["checkpoints"][1]["kind"], "savepoint");
    assert_eq!(outcomes(&report)[..2], ["completed", "completed"]);
    assert_eq!(restored(&report), [1]);
}

#[test]
fn a_rescale_by_savepoint_reads_nothing_again_even_into_a_plain_sink() {
    let rows_written = |rescale: &Value| {
        let settings = json!({ "weir.sink.kind": "plain" });
        rows(&report(&job(COPY, settings, json!([rescale])))).len()
    };
    let mut rescale = json!({ "do": "rescale", "parallelism": 3, "at_ms": 2900 });

    rescale["savepoint"] = true.into();
    assert_eq!(rows_written(&rescale), 100);

    // From the last checkpoint, the rows since then are written again.
    rescale["savepoint"] = false.into();
    assert!(rows_written(&rescale) > 100);
}

#[test]
fn rescales_by_savepoint_take_turns_and_one_that_fails_says_so() {
    let rescale = |parallelism: u32, at_ms: u64| {
        json!({
            "do": "rescale",
            "parallelism": parallelism,
            "savepoint": true,
            "at_ms": at_ms,
        })
    };
    let twice = sums(json!({}), json!([rescale(4, 1600), rescale(3, 1700)]));
    assert_eq!(each(&twice["recoveries"], "parallelism"), [4, 3]);

    let interrupted = sums(json!({}), json!([rescale(4, 1600), action("crash", 1700)]));
    assert_warns(&interrupted, "is not rescaled to 4");
}

/// A failover region is a set of tasks that channels connect. A shuffle connects them all.
#[test]
fn a_crash_restarts_only_its_region_unless_a_shuffle_or_the_setting_says_otherwise() {
    let whole_job = Value::Null;
    for (query, row_count, strategy, restarted) in [
        (COPY, 100, "region", &json!(["source.1", "sink.1"])),
        (COPY, 100, "full", &whole_job),
        (SUMS, 5, "region", &whole_job),
    ] {
        let settings = json!({
            "weir.sink.parallel": true,
            "jobmanager.execution.failover-strategy": strategy,
        });
        let report = report(&job(query, settings, json!([crash("sink.1", 2900)])));
        assert_eq!(rows(&report).len(), row_count);
        assert_eq!(report["violations"], json!([]));
        assert_eq!(&report["recoveries"][0]["region"], restarted);
    }
}

#[test]
fn each_restart_strategy_waits_and_gives_up_as_flink_does() {
    // The slow sink keeps the job running until the second crash.
    let crashes = json!([action("crash", 2_000), action("crash", 12_000)]);
    let crashing = job(SUMS, json!({ "weir.sink.row-time": "100 ms" }), crashes);
    let under = |strategy: &str, option: &str, value: &str| {
        let key = format!("restart-strategy.{strategy}.{option}");
        with_settings(
            &crashing,
            &[("restart-strategy.type", strategy), (&key, value)],
        )
    };
    let restarts = |scenario: &Value| each(&report(scenario)["recoveries"], "at_ms");

    // Each first waits 1 second, and deployment takes 200 ms. An exponential delay then grows by
    // half.
    let exponential = under("exponential-delay", "jitter-factor", "0");
    assert_eq!(restarts(&exponential), [3_200, 13_700]);
    let fixed = under("fixed-delay", "attempts", "2");
    assert_eq!(restarts(&fixed), [3_200, 13_200]);
    let failure_rate = under("failure-rate", "failure-rate-interval", "9 s");
    assert_eq!(restarts(&failure_rate), [3_200, 13_200]);

    for (strategy, limit) in [
        ("fixed-delay", "attempts"),
        ("failure-rate", "max-failures-per-interval"),
        ("exponential-delay", "attempts-before-reset-backoff"),
    ] {
        let failure = error(&under(strategy, limit, "1"));
        assert_contains(text(&failure["message"]), &format!("{limit}` is 1"));
    }
}

#[test]
fn the_coordinator_can_be_lost_while_the_job_is_down_and_again_while_its_successor_takes_over() {
    let settings = json!({
        "high-availability.type": "zookeeper",
        "high-availability.zookeeper.client.session-timeout": "1 s",
    });
    let actions = json!([
        action("crash", 2_900),
        crash("coordinator", 3_000),
        crash("coordinator", 5_500)
    ]);
    let only_recovery = json!({
        "at_ms": 8_780,
        "checkpoint": 2,
        "parallelism": 2,
        "cause": "coordinator-lost",
        "region": null,
    });
    assert_eq!(
        sums(settings, actions)["recoveries"],
        json!([only_recovery])
    );
}

/// If the `resume` came before the `stall`, then the sink would stay stalled, with a warning.
#[test]
fn actions_that_wait_for_a_restart_keep_their_order_when_it_is_put_off() {
    let actions = json!([
        action("crash", 1000),
        stall("sink", 1100),
        crash("coordinator", 1200),
        resume("sink", 1300),
    ]);
    let report = sums(json!({ "high-availability.type": "zookeeper" }), actions);
    assert_eq!(report["warnings"], json!([]));
}

#[test]
fn chaos_is_a_function_of_the_seed_and_changes_no_result() {
    let with_chaos = |seed: u64| {
        let mut scenario = job(SUMS, json!({ "weir.chaos.enabled": true }), json!([]));
        scenario["seed"] = seed.into();
        report(&scenario)
    };
    let reports = [1, 1, 2, 3].map(with_chaos);
    let [first, same_seed, other_seed, _] = &reports;
    assert_eq!(first["digest"], same_seed["digest"]);
    assert_ne!(first["digest"], other_seed["digest"]);
    assert!(reports.iter().any(|report| !restored(report).is_empty()));

    let undisturbed = sums(json!({}), json!([]));
    for report in &reports {
        assert_eq!(sorted(rows(report)), sorted(rows(&undisturbed)));
    }
}
