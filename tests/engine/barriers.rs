//! Proves what the `barriers` lesson claims: with aligned checkpoints and a transactional sink, a
//! crash changes no result.
//!
//! The lesson counts clicks for each page in windows of ten seconds. These tests count the same
//! clicks straight from its files, crash the job all along its run, and compare. Then they take
//! away one part of the guarantee at a time, and find the damage that the lesson predicts:
//!
//! | Without                | A crash                          |
//! |------------------------|----------------------------------|
//! | the transactional sink | repeats rows of the output       |
//! | barrier alignment      | counts some clicks twice         |
//! | checkpoints            | fails the job                    |

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::{
    TextRow, assert_contains, assert_rows, each, error, lesson, list, number, report, rows, sorted,
    text, warns, with_crash, with_setting,
};

const TASKS: [&str; 5] = ["source.0", "source.1", "window.0", "window.1", "sink.0"];

/// The clicks of each page in each ten seconds, counted from the lesson's files.
fn true_counts(lesson: &Value) -> Vec<TextRow> {
    let mut counts: BTreeMap<(&str, String), u32> = BTreeMap::new();
    for file in lesson["files"].as_object().unwrap().values() {
        for line in text(file).lines() {
            let fields: Vec<&str> = line.split(',').collect();
            let page = fields[0];
            // A window starts where the last digit of the seconds is 0.
            let window_start = format!("{}0.000", &fields[2][..18]);
            *counts.entry((page, window_start)).or_default() += 1;
        }
    }
    let mut rows = Vec::new();
    for ((page, window_start), count) in counts {
        rows.push(vec![
            Some(page.to_owned()),
            Some(window_start),
            Some(count.to_string()),
        ]);
    }
    rows
}

fn total_clicks(rows: &[TextRow]) -> u32 {
    let clicks = |row: &TextRow| row[2].as_ref().unwrap().parse::<u32>().unwrap();
    rows.iter().map(clicks).sum()
}

/// Runs the job once for each second that it lasts, with a crash at that second, and returns the
/// rows of each run.
fn rows_after_crashes(scenario: &Value) -> Vec<Vec<TextRow>> {
    let duration_ms = number(&report(scenario)["duration_ms"]);
    let mut outcomes = Vec::new();
    for at_ms in (0..duration_ms).step_by(1000) {
        let crashed = report(&with_crash(scenario, "window.0", at_ms));
        outcomes.push(sorted(rows(&crashed)));
    }
    outcomes
}

#[test]
fn any_crash_restores_the_latest_checkpoint_and_ends_with_the_same_rows() {
    let lesson = lesson("barriers");
    let want = true_counts(&lesson);
    let undisturbed = report(&lesson);
    assert_rows(&sorted(rows(&undisturbed)), &want, &lesson);

    let completions: Vec<u64> = each(&undisturbed["checkpoints"], "completed_ms")
        .iter()
        .map(number)
        .collect();
    assert!(completions.len() >= 4, "{completions:?}");

    // A prime step lands in a different phase of each checkpoint. The moments on either side of a
    // completion are where the checkpoint to restore changes.
    let all_along = (0..number(&undisturbed["duration_ms"])).step_by(457);
    let around_completions = completions.iter().flat_map(|at_ms| [at_ms - 1, at_ms + 1]);
    for at_ms in all_along.chain(around_completions) {
        // Checkpoint ids count from 1.
        let latest_id = completions
            .iter()
            .rposition(|completed_ms| *completed_ms < at_ms)
            .map(|position| position + 1);
        for task in TASKS {
            let scenario = with_crash(&lesson, task, at_ms);
            let crashed = report(&scenario);
            assert_rows(&sorted(rows(&crashed)), &want, &scenario);

            let restored = json!(each(&crashed["recoveries"], "checkpoint"));
            if warns(&crashed, "had finished its work and exited") {
                // Once a checkpoint holds all that a task will ever do, the task exits, and there
                // is nothing left to crash.
                assert_ne!(task, "sink.0", "at {at_ms}");
                assert!(
                    latest_id >= Some(completions.len() - 1),
                    "{task} at {at_ms}"
                );
                assert_eq!(restored, json!([]), "{task} at {at_ms}");
            } else {
                assert_eq!(restored, json!([latest_id]), "{task} at {at_ms}");
            }
        }
    }
}

#[test]
fn a_crash_aborts_the_checkpoint_that_is_under_way() {
    let lesson = lesson("barriers");
    let second_completion = number(&report(&lesson)["checkpoints"][1]["completed_ms"]);
    let crashed = report(&with_crash(&lesson, "source.1", second_completion - 1));
    let statuses = each(&crashed["checkpoints"], "status");
    assert_eq!(statuses[..3], ["completed", "aborted", "completed"]);
}

/// A restore rewinds the job's state, but it cannot rewind what a plain sink has already written.
#[test]
fn a_plain_sink_repeats_rows_but_loses_and_miscounts_none() {
    let scenario = with_setting(&lesson("barriers"), "weir.sink.kind", "plain");
    let want = true_counts(&scenario);
    let outcomes = rows_after_crashes(&scenario);
    assert!(outcomes.iter().any(|rows| rows.len() > want.len()));
    for mut rows in outcomes {
        rows.dedup();
        assert_rows(&rows, &want, &scenario);
    }
}

/// Without alignment, a snapshot can hold clicks from behind a barrier, and a restore reads those
/// clicks again.
#[test]
fn at_least_once_counts_some_clicks_twice_but_only_after_a_crash() {
    let scenario = with_setting(
        &lesson("barriers"),
        "execution.checkpointing.mode",
        "AT_LEAST_ONCE",
    );
    let want = true_counts(&scenario);
    assert_rows(&sorted(rows(&report(&scenario))), &want, &scenario);

    let true_total = total_clicks(&want);
    let outcomes = rows_after_crashes(&scenario);
    assert!(outcomes.iter().all(|rows| total_clicks(rows) >= true_total));
    // No row is repeated: the surplus is inside the counts.
    let overcounts =
        |rows: &Vec<TextRow>| rows.len() == want.len() && total_clicks(rows) > true_total;
    assert!(outcomes.iter().any(overcounts));
}

#[test]
fn a_crash_without_checkpoints_fails_the_job() {
    let mut scenario = with_crash(&lesson("barriers"), "window.1", 9000);
    let other_lines: Vec<&str> = text(&scenario["sql"])
        .lines()
        .filter(|line| !line.contains("execution.checkpointing.interval"))
        .collect();
    scenario["sql"] = other_lines.join("\n").into();

    let error = error(&scenario);
    assert_eq!(error["class"], "WEIR_JOB_FAILED");
    assert_contains(text(&error["message"]), "window.1");
}

#[test]
fn a_crash_after_the_end_is_a_warning() {
    let report = report(&with_crash(&lesson("barriers"), "sink.0", 1_000_000));
    assert_eq!(report["recoveries"], json!([]));
    assert_eq!(list(&report["warnings"]).len(), 1);
}
