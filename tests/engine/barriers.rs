//! What the `barriers` lesson claims, and what it says goes wrong without each of its parts.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::{
    TextRow, assert_rows, error, lesson, list, number, report, rows, sorted, text, warns,
    with_crash, with_setting,
};

const TASKS: [&str; 5] = ["source.0", "source.1", "window.0", "window.1", "sink.0"];

/// The clicks of each page in each ten seconds, counted from the lesson's files.
fn true_counts(lesson: &Value) -> Vec<TextRow> {
    let mut counts: BTreeMap<(&str, String), u32> = BTreeMap::new();
    for line in lesson["files"]
        .as_object()
        .unwrap()
        .values()
        .flat_map(|file| text(file).lines())
    {
        let fields: Vec<&str> = line.split(',').collect();
        *counts
            .entry((fields[0], format!("{}0.000", &fields[2][..18])))
            .or_default() += 1;
    }
    let row = |((page, start), count): ((&str, String), u32)| {
        [page.into(), start, count.to_string()].map(Some).into()
    };
    counts.into_iter().map(row).collect()
}

fn total_clicks(rows: &[TextRow]) -> u32 {
    rows.iter()
        .map(|row| row[2].as_ref().unwrap().parse::<u32>().unwrap())
        .sum()
}

/// The rows after a crash at each second of the run.
fn rows_after_crashes(scenario: &Value) -> Vec<Vec<TextRow>> {
    let moments = (0..number(&report(scenario)["duration_ms"])).step_by(1000);
    moments
        .map(|at_ms| sorted(rows(&report(&with_crash(scenario, "window.0", at_ms)))))
        .collect()
}

#[test]
fn a_crash_of_any_task_at_any_moment_restores_the_latest_checkpoint_and_ends_with_the_same_rows() {
    let lesson = lesson("barriers");
    let (calm, want) = (report(&lesson), true_counts(&lesson));
    assert_rows(&sorted(rows(&calm)), &want, &lesson);
    let completed: Vec<u64> = list(&calm["checkpoints"])
        .iter()
        .map(|taken| number(&taken["completed_ms"]))
        .collect();
    assert!(completed.len() >= 4, "{completed:?}");

    let around_completions = completed.iter().flat_map(|at_ms| [at_ms - 1, at_ms + 1]);
    for at_ms in (0..number(&calm["duration_ms"]))
        .step_by(457)
        .chain(around_completions)
    {
        let latest = completed
            .iter()
            .rposition(|done| *done < at_ms)
            .map(|position| position + 1);
        for task in TASKS {
            let scenario = with_crash(&lesson, task, at_ms);
            let report = report(&scenario);
            assert_rows(&sorted(rows(&report)), &want, &scenario);
            // Once a checkpoint holds all that a task will ever do, the task exits, and there is
            // nothing left to crash.
            let has_exited = warns(&report, "had finished its work and exited");
            assert!(
                !has_exited || (task != "sink.0" && latest >= Some(completed.len() - 1)),
                "{task} at {at_ms}"
            );
            let restored: Vec<&Value> = list(&report["recoveries"])
                .iter()
                .map(|recovery| &recovery["checkpoint"])
                .collect();
            assert_eq!(
                json!(restored),
                if has_exited {
                    json!([])
                } else {
                    json!([latest])
                },
                "{task} at {at_ms}"
            );
        }
    }
}

#[test]
fn a_crash_aborts_the_checkpoint_that_is_under_way() {
    let lesson = lesson("barriers");
    let second = number(&report(&lesson)["checkpoints"][1]["completed_ms"]);
    let report = report(&with_crash(&lesson, "source.1", second - 1));
    let statuses: Vec<&str> = list(&report["checkpoints"])
        .iter()
        .map(|taken| text(&taken["status"]))
        .collect();
    assert_eq!(statuses[..3], ["completed", "aborted", "completed"]);
}

#[test]
fn a_plain_sink_repeats_rows_but_loses_and_miscounts_none() {
    let scenario = with_setting(&lesson("barriers"), "weir.sink.kind", "plain");
    let (outcomes, want) = (rows_after_crashes(&scenario), true_counts(&scenario));
    assert!(outcomes.iter().any(|rows| rows.len() > want.len()));
    for mut rows in outcomes {
        rows.dedup();
        assert_rows(&rows, &want, &scenario);
    }
}

#[test]
fn at_least_once_counts_some_clicks_twice_but_only_after_a_crash() {
    let scenario = with_setting(
        &lesson("barriers"),
        "execution.checkpointing.mode",
        "AT_LEAST_ONCE",
    );
    let want = true_counts(&scenario);
    assert_rows(&sorted(rows(&report(&scenario))), &want, &scenario);

    let outcomes = rows_after_crashes(&scenario);
    assert!(
        outcomes
            .iter()
            .all(|rows| total_clicks(rows) >= total_clicks(&want))
    );
    assert!(
        outcomes
            .iter()
            .any(|rows| rows.len() == want.len() && total_clicks(rows) > total_clicks(&want))
    );
}

#[test]
fn a_crash_without_checkpoints_fails_the_job() {
    let mut scenario = with_crash(&lesson("barriers"), "window.1", 9000);
    let kept = text(&scenario["sql"])
        .lines()
        .filter(|line| !line.contains("execution.checkpointing.interval"));
    scenario["sql"] = kept.collect::<Vec<_>>().join("\n").into();
    let error = error(&scenario);
    assert_eq!(error["class"], "WEIR_JOB_FAILED");
    assert!(text(&error["message"]).contains("window.1"), "{error}");
}

#[test]
fn a_crash_after_the_end_is_a_warning() {
    let report = report(&with_crash(&lesson("barriers"), "sink.0", 1_000_000));
    assert_eq!(
        (
            list(&report["recoveries"]).len(),
            list(&report["warnings"]).len()
        ),
        (0, 1)
    );
}
