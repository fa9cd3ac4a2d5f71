//! What tells the checkpoint protocols apart, and what their lessons and puzzles claim.

use serde_json::{Value, json};

use crate::support::{
    lesson, list, number, report, rows, sorted, text, warns, with_actions, with_crash, with_setting,
};

const UNALIGNED: &str = "execution.checkpointing.unaligned.enabled";
const PROTOCOL: &str = "weir.checkpoint.protocol";

fn first_checkpoint(scenario: &Value) -> Value {
    report(scenario)["checkpoints"][0].clone()
}

fn duration(checkpoint: &Value) -> u64 {
    number(&checkpoint["completed_ms"]) - number(&checkpoint["triggered_ms"])
}

/// The last column of each change that adds a row.
fn values_shown(report: &Value) -> Vec<u64> {
    let added = list(&report["changelog"])
        .iter()
        .filter(|change| text(&change[0]).starts_with('+'));
    added
        .map(|change| text(list(change).last().unwrap()).parse().unwrap())
        .collect()
}

fn broken(report: &Value) -> Vec<&str> {
    let mut names = sorted(
        list(&report["violations"])
            .iter()
            .map(|it| text(&it["invariant"]))
            .collect(),
    );
    names.dedup();
    names
}

#[test]
fn on_one_backpressured_job_each_protocol_behaves_as_only_it_does() {
    let job = lesson("exactly-once");
    let scenarios = [
        job.clone(),
        with_setting(&job, UNALIGNED, true),
        with_setting(&job, PROTOCOL, "chandy-lamport"),
        with_setting(&job, PROTOCOL, "stop-the-world"),
        with_setting(&job, "execution.checkpointing.mode", "AT_LEAST_ONCE"),
    ];
    let checkpoints = scenarios.each_ref().map(first_checkpoint);
    let traits = checkpoints.each_ref().map(|checkpoint| {
        let signs = [
            ("blocked_ms", "blocks"),
            ("in_flight_rows", "stores"),
            ("overtaken_rows", "overtakes"),
            ("halted_ms", "halts"),
        ];
        let shown = signs
            .into_iter()
            .filter(|(field, _)| number(&checkpoint[field]) > 0)
            .map(|(_, word)| word);
        format!(
            "{}: {}",
            text(&checkpoint["protocol"]),
            shown.collect::<Vec<_>>().join(" ")
        )
    });
    assert_eq!(
        traits,
        [
            "aligned: blocks",
            "unaligned: stores overtakes",
            "chandy-lamport: stores",
            "stop-the-world: halts",
            "at-least-once: "
        ]
    );
    let [aligned, unaligned, classic, ..] = checkpoints.each_ref().map(duration);
    assert!(
        unaligned < aligned.min(classic),
        "{aligned}, {unaligned} and {classic} ms"
    );

    let reports = scenarios.each_ref().map(report);
    assert!(
        reports
            .iter()
            .all(|it| sorted(rows(it)) == sorted(rows(&reports[0])))
    );
    assert_eq!(
        reports.each_ref().map(|it| broken(it).join(" ")),
        ["", "", "", "", "consistent-cut"]
    );
}

#[test]
fn a_plain_sink_repeats_output_under_every_protocol_and_the_audit_names_the_row() {
    let job = with_crash(
        &with_setting(&lesson("exactly-once"), "weir.sink.kind", "plain"),
        "sink",
        17_000,
    );
    for (key, value) in [
        (PROTOCOL, "barriers"),
        (UNALIGNED, "true"),
        (PROTOCOL, "chandy-lamport"),
        (PROTOCOL, "stop-the-world"),
    ] {
        let scenario = with_setting(&job, key, value);
        let (crashed, calm) = (
            report(&scenario),
            report(&with_actions(&scenario, json!([]))),
        );
        assert!(
            list(&crashed["changelog"]).len() > list(&calm["changelog"]).len(),
            "{key} = {value}"
        );
        assert_eq!(broken(&crashed), ["exactly-once"], "{key} = {value}");
        assert!(
            text(&crashed["violations"][0]["message"]).contains(", from row "),
            "{}",
            crashed["violations"]
        );
    }
}

#[test]
fn at_least_once_counts_twice_just_the_rows_that_the_audit_found_across_the_cut() {
    let job = with_setting(
        &lesson("exactly-once"),
        "execution.checkpointing.mode",
        "AT_LEAST_ONCE",
    );
    let total = |report: &Value| {
        rows(report)
            .iter()
            .map(|row| row[1].as_ref().unwrap().parse::<u64>().unwrap())
            .sum::<u64>()
    };
    let calm = report(&job);
    let crashed = report(&with_crash(
        &job,
        "group.0",
        number(&calm["checkpoints"][0]["completed_ms"]) + 10,
    ));
    assert!(total(&crashed) > total(&calm));
    assert!(
        warns(&crashed, "Going back to checkpoint 1 counts rows twice.")
            && warns(&crashed, " of partition "),
        "{}",
        crashed["warnings"]
    );
}

#[test]
fn an_unaligned_checkpoint_aligns_until_its_timeout_from_the_trigger() {
    let job = with_setting(
        &with_setting(&lesson("checkpoint-timeout"), UNALIGNED, true),
        "execution.checkpointing.timeout",
        "1 min",
    );
    let after = |timeout: &str| {
        first_checkpoint(&with_setting(
            &job,
            "execution.checkpointing.aligned-checkpoint-timeout",
            timeout,
        ))
    };
    let [at_once, later, never] = ["0", "4 s", "30 s"].map(after);
    assert!((4_000..4_500).contains(&duration(&later)), "{later}");
    assert!(
        (1..number(&at_once["in_flight_rows"])).contains(&number(&later["in_flight_rows"])),
        "{later}"
    );
    assert_eq!(
        (number(&never["in_flight_rows"]), duration(&never) > 9_000),
        (0, true)
    );
}

#[test]
fn forward_edges_and_savepoints_stay_aligned() {
    let job = with_setting(
        &with_setting(&lesson("checkpoint-timeout"), UNALIGNED, true),
        "execution.checkpointing.timeout",
        "1 min",
    );
    let savepoint = first_checkpoint(&with_actions(
        &job,
        json!([{ "do": "savepoint", "at_ms": 2000 }]),
    ));
    for checkpoint in [
        first_checkpoint(&with_setting(&job, "weir.sink.parallel", true)),
        savepoint,
    ] {
        assert_eq!(
            (
                number(&checkpoint["in_flight_rows"]),
                duration(&checkpoint) > 4_000
            ),
            (0, true),
            "{checkpoint}"
        );
    }
}

#[test]
fn a_stopped_world_saves_no_channel_and_pauses_for_its_queue_and_its_copy() {
    let job = lesson("stop-the-world");
    let taken = report(&job);
    assert!(
        list(&taken["checkpoints"])
            .iter()
            .all(|checkpoint| checkpoint["in_flight_rows"] == 0)
    );
    let pause = |scenario: &Value| number(&first_checkpoint(scenario)["halted_ms"]);
    assert!((300..360).contains(&pause(&job)), "{}", pause(&job));
    assert_eq!(
        pause(&with_setting(&job, "weir.storage.latency", "300 ms")),
        pause(&job) + 200
    );
    assert_eq!(pause(&with_setting(&job, PROTOCOL, "barriers")), 0);
}

#[test]
fn a_new_coordinator_resumes_from_the_last_complete_checkpoint_and_without_one_the_job_is_lost() {
    let job = lesson("coordinator-dies");
    let calm = report(&job);
    let (third, fourth) = (
        &calm["checkpoints"][2],
        number(&calm["checkpoints"][3]["triggered_ms"]),
    );
    assert!(number(&third["completed_ms"]) < fourth);
    for at_ms in [
        number(&third["triggered_ms"]) + 1,
        number(&third["completed_ms"]) - 1,
    ] {
        let lost = with_crash(&job, "coordinator", at_ms);
        let after = report(&lost);
        assert_eq!(after["checkpoints"][2]["abort_reason"], "coordinator-lost");
        assert_eq!(
            (
                &after["recoveries"][0]["checkpoint"],
                &after["recoveries"][0]["cause"]
            ),
            (&json!(2), &json!("coordinator-lost"))
        );
        assert_eq!(
            (sorted(rows(&after)), broken(&after).len()),
            (sorted(rows(&calm)), 0)
        );
        assert_eq!(
            crate::support::error(&with_setting(&lost, "high-availability.type", "NONE"))["class"],
            "WEIR_JOB_FAILED"
        );
    }
}

#[test]
fn exactly_once_yet_duplicates() {
    let with_sink =
        |kind: &str| report(&with_setting(&lesson("duplicates"), "weir.sink.kind", kind));
    let [plain, transactional, upsert] = ["plain", "transactional", "upsert"].map(with_sink);
    assert_eq!(values_shown(&plain), [1, 3, 6, 10, 15, 10, 15, 21]);
    assert!(
        warns(&plain, "The first is +I(sum, 10), from row 4 of payments"),
        "{}",
        plain["warnings"]
    );
    assert_eq!(values_shown(&transactional), [1, 3, 6, 10, 15, 21]);
    assert_eq!(
        (values_shown(&upsert), &upsert["rows"]),
        (values_shown(&plain), &json!([["sum", "21"]]))
    );
    assert!(broken(&transactional).is_empty() && broken(&upsert).is_empty());
}

#[test]
fn checkpoints_time_out_under_load() {
    let job = lesson("checkpoint-timeout");
    let stuck = report(&job);
    // Only the checkpoint right after each restart completes, since no row has been read by then.
    let has_expired = list(&stuck["checkpoints"])
        .iter()
        .map(|checkpoint| checkpoint["abort_reason"] == "expired");
    assert_eq!(
        has_expired.collect::<Vec<_>>(),
        [true, false, true, false, true]
    );
    assert!(rows(&stuck).is_empty() && warns(&stuck, "A real job would go on like this for ever"));
    assert_eq!(stuck["recoveries"][0]["cause"], "checkpoint-expired");

    let patient = first_checkpoint(&with_setting(
        &job,
        "execution.checkpointing.timeout",
        "1 min",
    ));
    let (short, unaligned) = (
        with_setting(&job, "weir.channel.credits", 5),
        with_setting(&job, UNALIGNED, true),
    );
    assert!((9_500..10_800).contains(&duration(&patient)), "{patient}");
    assert!((900..1_500).contains(&duration(&first_checkpoint(&short))));
    let overtaking = first_checkpoint(&unaligned);
    assert!(
        duration(&overtaking) < 500 && (95..105).contains(&number(&overtaking["in_flight_rows"])),
        "{overtaking}"
    );
    assert_eq!(
        [short, unaligned].map(|cured| rows(&report(&cured)).len()),
        [240; 2]
    );
}

#[test]
fn the_job_runs_and_the_table_stays_empty() {
    let job = lesson("empty-table");
    let empty = report(&job);
    assert!(rows(&empty).is_empty() && warns(&empty, "has not committed 3 rows"));
    let cured = report(&with_setting(
        &job,
        "execution.checkpointing.interval",
        "4 s",
    ));
    assert_eq!(
        (rows(&cured).len(), list(&cured["checkpoints"]).len()),
        (3, 1)
    );
}
