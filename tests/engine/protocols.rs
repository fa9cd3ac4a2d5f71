//! Proves what tells the checkpoint protocols apart, and what their lessons and puzzles claim.
//!
//! Every protocol has to deal with the rows that are in the channels when a snapshot begins, and
//! each pays in its own way. The report has a figure for each kind of cost, so the tests run one
//! job under several protocols and compare those figures.
//!
//! | Protocol       | What it does about rows in flight                     |
//! |----------------|-------------------------------------------------------|
//! | aligned        | blocks an input until the other barriers have arrived |
//! | unaligned      | lets the barrier overtake them, and stores them       |
//! | Chandy-Lamport | stores those that arrive before a channel's marker    |
//! | stop-the-world | halts the job until the channels are empty            |
//! | at-least-once  | nothing, so its cut can be inconsistent               |

use serde_json::{Value, json};

use crate::support::{
    assert_contains, assert_warns, each, error, lesson, list, number, report, rows, sorted, text,
    with_actions, with_crash, with_setting,
};

const MODE: &str = "execution.checkpointing.mode";
const PROTOCOL: &str = "weir.checkpoint.protocol";
const TIMEOUT: &str = "execution.checkpointing.timeout";
const UNALIGNED: &str = "execution.checkpointing.unaligned.enabled";

fn first_checkpoint(scenario: &Value) -> Value {
    report(scenario)["checkpoints"][0].clone()
}

fn duration_ms(checkpoint: &Value) -> u64 {
    number(&checkpoint["completed_ms"]) - number(&checkpoint["triggered_ms"])
}

fn in_flight_rows(checkpoint: &Value) -> u64 {
    number(&checkpoint["in_flight_rows"])
}

/// A checkpoint's protocol and the costs that it paid, as in `unaligned: stores overtakes`.
fn costs(checkpoint: &Value) -> String {
    let mut paid = Vec::new();
    for (figure, cost) in [
        ("blocked_ms", "blocks"),
        ("in_flight_rows", "stores"),
        ("overtaken_rows", "overtakes"),
        ("halted_ms", "halts"),
    ] {
        if number(&checkpoint[figure]) > 0 {
            paid.push(cost);
        }
    }
    format!("{}: {}", text(&checkpoint["protocol"]), paid.join(" "))
}

/// The last column of each change that adds a row.
fn values_emitted(report: &Value) -> Vec<u64> {
    list(&report["changelog"])
        .iter()
        .filter(|change| text(&change[0]).starts_with('+'))
        .map(|change| text(list(change).last().unwrap()).parse().unwrap())
        .collect()
}

/// The invariants that the engine's own audit found broken, each named once.
fn broken_invariants(report: &Value) -> Vec<&str> {
    let violations = list(&report["violations"]).iter();
    let mut names: Vec<&str> = violations
        .map(|violation| text(&violation["invariant"]))
        .collect();
    names.sort();
    names.dedup();
    names
}

/// A job under heavy backpressure, with unaligned checkpoints that have time to complete.
fn backpressured_and_unaligned() -> Value {
    let job = with_setting(&lesson("checkpoint-timeout"), UNALIGNED, true);
    with_setting(&job, TIMEOUT, "1 min")
}

#[test]
fn on_one_backpressured_job_each_protocol_behaves_as_only_it_does() {
    let job = lesson("exactly-once");
    let aligned = report(&job);
    let unaligned = report(&with_setting(&job, UNALIGNED, true));
    let chandy_lamport = report(&with_setting(&job, PROTOCOL, "chandy-lamport"));
    let stop_the_world = report(&with_setting(&job, PROTOCOL, "stop-the-world"));
    let at_least_once = report(&with_setting(&job, MODE, "AT_LEAST_ONCE"));

    let first_costs = |report: &Value| costs(&report["checkpoints"][0]);
    assert_eq!(first_costs(&aligned), "aligned: blocks");
    assert_eq!(first_costs(&unaligned), "unaligned: stores overtakes");
    assert_eq!(first_costs(&chandy_lamport), "chandy-lamport: stores");
    assert_eq!(first_costs(&stop_the_world), "stop-the-world: halts");
    assert_eq!(first_costs(&at_least_once), "at-least-once: ");

    // Only an unaligned barrier does not wait behind the queued rows.
    let first_duration = |report: &Value| duration_ms(&report["checkpoints"][0]);
    assert!(first_duration(&unaligned) < first_duration(&aligned));
    assert!(first_duration(&unaligned) < first_duration(&chandy_lamport));
    for report in [&stop_the_world, &at_least_once] {
        assert!(report["checkpoints"][0]["completed_ms"].is_u64());
    }

    let want = sorted(rows(&aligned));
    for exactly_once in [&aligned, &unaligned, &chandy_lamport, &stop_the_world] {
        assert_eq!(sorted(rows(exactly_once)), want);
        assert_eq!(exactly_once["violations"], json!([]));
    }
    // An inconsistent cut does no harm until a crash restores it.
    assert_eq!(sorted(rows(&at_least_once)), want);
    assert_eq!(broken_invariants(&at_least_once), ["consistent-cut"]);
}

#[test]
fn a_plain_sink_repeats_output_under_every_protocol_and_the_audit_names_the_row() {
    let job = with_setting(&lesson("exactly-once"), "weir.sink.kind", "plain");
    let changes = |report: &Value| list(&report["changelog"]).len();
    for (key, value) in [
        (PROTOCOL, "barriers"),
        (UNALIGNED, "true"),
        (PROTOCOL, "chandy-lamport"),
        (PROTOCOL, "stop-the-world"),
    ] {
        let scenario = with_setting(&job, key, value);
        let undisturbed = report(&with_actions(&scenario, json!([])));
        let crashed = report(&with_crash(&scenario, "sink", 17_000));
        assert!(changes(&crashed) > changes(&undisturbed), "{key} = {value}");
        assert_eq!(
            broken_invariants(&crashed),
            ["exactly-once"],
            "{key} = {value}"
        );
        assert_contains(text(&crashed["violations"][0]["message"]), ", from row ");
    }
}

#[test]
fn at_least_once_counts_twice_just_the_rows_that_the_audit_found_across_the_cut() {
    let total = |report: &Value| -> u64 {
        let counts = list(&report["rows"]).iter().map(|row| text(&row[1]));
        counts.map(|count| count.parse::<u64>().unwrap()).sum()
    };
    let job = with_setting(&lesson("exactly-once"), MODE, "AT_LEAST_ONCE");
    let undisturbed = report(&job);
    let first_completion = number(&undisturbed["checkpoints"][0]["completed_ms"]);

    let crashed = report(&with_crash(&job, "group.0", first_completion + 10));
    assert!(total(&crashed) > total(&undisturbed));
    assert_warns(&crashed, "Going back to checkpoint 1 counts rows twice.");
    assert_warns(&crashed, " of partition ");
}

#[test]
fn an_unaligned_checkpoint_aligns_until_its_timeout_from_the_trigger() {
    let job = backpressured_and_unaligned();
    let aligning_for = |timeout: &str| {
        let key = "execution.checkpointing.aligned-checkpoint-timeout";
        first_checkpoint(&with_setting(&job, key, timeout))
    };

    // Some of the queue drains during the 4 seconds, so fewer rows are left to store.
    let at_once = aligning_for("0");
    let later = aligning_for("4 s");
    assert!((4_000..4_500).contains(&duration_ms(&later)), "{later}");
    assert!(in_flight_rows(&later) > 0, "{later}");
    assert!(in_flight_rows(&later) < in_flight_rows(&at_once), "{later}");

    // The whole queue drains within 30 seconds, so this checkpoint stays aligned.
    let never = aligning_for("30 s");
    assert_eq!(in_flight_rows(&never), 0);
    assert!(duration_ms(&never) > 9_000, "{never}");
}

#[test]
fn forward_edges_and_savepoints_stay_aligned() {
    let job = backpressured_and_unaligned();
    let forward_edge = with_setting(&job, "weir.sink.parallel", true);
    let savepoint = with_actions(&job, json!([{ "do": "savepoint", "at_ms": 2000 }]));
    for scenario in [forward_edge, savepoint] {
        let checkpoint = first_checkpoint(&scenario);
        assert_eq!(in_flight_rows(&checkpoint), 0, "{checkpoint}");
        assert!(duration_ms(&checkpoint) > 4_000, "{checkpoint}");
    }
}

#[test]
fn a_stopped_world_saves_no_channel_and_pauses_for_its_queue_and_its_copy() {
    let job = lesson("stop-the-world");
    for checkpoint in list(&report(&job)["checkpoints"]) {
        assert_eq!(in_flight_rows(checkpoint), 0);
    }

    let halted_ms = |scenario: &Value| number(&first_checkpoint(scenario)["halted_ms"]);
    let pause_ms = halted_ms(&job);
    assert!((300..360).contains(&pause_ms), "{pause_ms}");

    // The job stands still while its state is copied, so slower storage lengthens the pause.
    let slow_storage = with_setting(&job, "weir.storage.latency", "300 ms");
    assert_eq!(halted_ms(&slow_storage), pause_ms + 200);
    assert_eq!(halted_ms(&with_setting(&job, PROTOCOL, "barriers")), 0);
}

#[test]
fn a_new_coordinator_resumes_from_the_last_complete_checkpoint_and_without_one_the_job_is_lost() {
    let job = lesson("coordinator-dies");
    let undisturbed = report(&job);
    let third = &undisturbed["checkpoints"][2];
    let fourth = &undisturbed["checkpoints"][3];
    assert!(number(&third["completed_ms"]) < number(&fourth["triggered_ms"]));

    let just_triggered = number(&third["triggered_ms"]) + 1;
    let nearly_complete = number(&third["completed_ms"]) - 1;
    for at_ms in [just_triggered, nearly_complete] {
        let scenario = with_crash(&job, "coordinator", at_ms);
        let crashed = report(&scenario);
        assert_eq!(
            crashed["checkpoints"][2]["abort_reason"],
            "coordinator-lost"
        );
        assert_eq!(crashed["recoveries"][0]["checkpoint"], 2);
        assert_eq!(crashed["recoveries"][0]["cause"], "coordinator-lost");
        assert_eq!(sorted(rows(&crashed)), sorted(rows(&undisturbed)));
        assert_eq!(crashed["violations"], json!([]));

        let no_successor = with_setting(&scenario, "high-availability.type", "NONE");
        assert_eq!(error(&no_successor)["class"], "WEIR_JOB_FAILED");
    }
}

/// The job emits a running sum and crashes. Its state is exactly-once each time: only the sink
/// differs.
#[test]
fn exactly_once_yet_duplicates() {
    let with_sink =
        |kind: &str| report(&with_setting(&lesson("duplicates"), "weir.sink.kind", kind));

    // A plain sink writes 10 and 15 again.
    let plain = with_sink("plain");
    assert_eq!(values_emitted(&plain), [1, 3, 6, 10, 15, 10, 15, 21]);
    assert_warns(&plain, "The first is +I(sum, 10), from row 4 of payments");

    // A transactional sink had not committed them.
    let transactional = with_sink("transactional");
    assert_eq!(values_emitted(&transactional), [1, 3, 6, 10, 15, 21]);
    assert_eq!(transactional["violations"], json!([]));

    // An upsert sink writes them again, but over the same key.
    let upsert = with_sink("upsert");
    assert_eq!(values_emitted(&upsert), values_emitted(&plain));
    assert_eq!(upsert["rows"], json!([["sum", "21"]]));
    assert_eq!(upsert["violations"], json!([]));
}

#[test]
fn checkpoints_time_out_under_load() {
    let job = lesson("checkpoint-timeout");
    let stuck = report(&job);
    // Only the checkpoint right after each restart completes, since no row has been read by then.
    let reasons = each(&stuck["checkpoints"], "abort_reason");
    let has_expired: Vec<bool> = reasons.iter().map(|reason| reason == "expired").collect();
    assert_eq!(has_expired, [true, false, true, false, true]);
    assert_eq!(stuck["recoveries"][0]["cause"], "checkpoint-expired");
    assert!(rows(&stuck).is_empty());
    assert_warns(&stuck, "A real job would go on like this for ever");

    // The first cure is to wait for as long as the barrier takes to get through the queue.
    let patient = first_checkpoint(&with_setting(&job, TIMEOUT, "1 min"));
    assert!(
        (9_500..10_800).contains(&duration_ms(&patient)),
        "{patient}"
    );

    // The second is a shorter queue.
    let short_queue = report(&with_setting(&job, "weir.channel.credits", 5));
    let quick = &short_queue["checkpoints"][0];
    assert!((900..1_500).contains(&duration_ms(quick)), "{quick}");
    assert_eq!(rows(&short_queue).len(), 240);

    // The third is to overtake the queue, and store it.
    let unaligned = report(&with_setting(&job, UNALIGNED, true));
    let overtaking = &unaligned["checkpoints"][0];
    assert!(duration_ms(overtaking) < 500, "{overtaking}");
    assert!(
        (95..105).contains(&in_flight_rows(overtaking)),
        "{overtaking}"
    );
    assert_eq!(rows(&unaligned).len(), 240);
}

/// A transactional sink commits when a checkpoint completes, so without checkpoints it never does.
#[test]
fn the_job_runs_and_the_table_stays_empty() {
    let job = lesson("empty-table");
    let empty = report(&job);
    assert!(rows(&empty).is_empty());
    assert_warns(&empty, "has not committed 3 rows");

    let cured = report(&with_setting(
        &job,
        "execution.checkpointing.interval",
        "4 s",
    ));
    assert_eq!(rows(&cured).len(), 3);
    assert_eq!(list(&cured["checkpoints"]).len(), 1);
}
