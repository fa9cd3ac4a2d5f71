//! Proves that each streaming lesson produces the figures that its text quotes.
//!
//! A test runs a lesson with the choices and settings that its steps make, and compares the
//! changelog. `+I` is an insert, `-U` and `+U` are the two halves of an update, and `-D` is a
//! delete. A window is printed as the minutes and seconds of its start.

use serde_json::Value;

use crate::support::{
    assert_contains, assert_warns, changes, choosing, error, lesson, report, rows, text,
    with_actions, with_setting,
};

#[track_caller]
fn assert_emits(scenario: &Value, changelog: &str) {
    assert_eq!(changes(&report(scenario)), changelog);
}

#[test]
fn four_readings_of_one_stream() {
    for (reading, want) in [
        ("insert", "+I(1,x) +I(2,y) +I(1,x) +I(1,z)"),
        ("insert unique", "+I(1,x) +I(2,y) +I(1,z)"),
        ("replace by key", "+I(1,x) +I(2,y) -U(1,x) +U(1,z)"),
        (
            "last two",
            "+I(1,x) +I(2,y) -D(1,x) +I(1,x) -D(2,y) +I(1,z)",
        ),
    ] {
        assert_emits(&choosing("stream-as-table", "Reading", reading), want);
    }
}

#[test]
fn a_changelog_folds_to_the_batch_answer() {
    let streaming = lesson("changelog");
    assert_emits(&streaming, "+I(a,1) +I(b,1) -U(a,1) +U(a,2)");

    let batch = with_setting(&streaming, "execution.runtime-mode", "batch");
    assert_emits(&batch, "+I(a,2) +I(b,1)");

    // An upsert sink finds the old row by its key, so it needs no retraction.
    let upsert = with_setting(&streaming, "weir.sink.kind", "upsert");
    assert_emits(&upsert, "+I(a,1) +I(b,1) +U(a,2)");

    let refusal = error(&with_setting(&streaming, "weir.sink.kind", "append"));
    assert_contains(text(&refusal["message"]), "GROUP BY without a window");
}

#[test]
fn the_nine_is_dropped_unless_lateness_or_a_longer_bound_allows_it() {
    let dropped = report(&lesson("watermarks"));
    assert_eq!(changes(&dropped), "+I(00:00,3) +I(00:10,1)");
    assert_eq!(dropped["late_rows"], 1);

    let lenient = choosing("watermarks", "Window", "5 s lateness");
    assert_emits(&lenient, "+I(00:00,3) -U(00:00,3) +U(00:00,4) +I(00:10,1)");

    let patient = choosing("watermarks", "Bound", "5 s");
    assert_emits(&patient, "+I(00:00,4) +I(00:10,1)");

    let session = choosing("watermarks", "Window", "session");
    assert_emits(&session, "+I(00:01,5)");
}

#[test]
fn only_the_window_join_misses_the_pair() {
    for (join, matches) in [
        ("window", 0),
        ("interval", 1),
        ("unbounded", 1),
        ("pattern", 1),
    ] {
        let report = report(&choosing("stream-joins", "Join", join));
        assert_eq!(rows(&report).len(), matches, "{join}");
    }

    // The first row of the pair expires before the second arrives.
    let unbounded = choosing("stream-joins", "Join", "unbounded");
    let forgetful = with_setting(&unbounded, "table.exec.state.ttl", "500 ms");
    assert_emits(&forgetful, "");
}

#[test]
fn a_mean_is_the_same_in_two_phases() {
    let strategy = "table.optimizer.agg-phase-strategy";
    for phases in ["ONE_PHASE", "TWO_PHASE"] {
        let report = report(&with_setting(&lesson("keyed-state"), strategy, phases));
        assert_contains(&changes(&report), "+I(a,5)");
    }
}

#[test]
fn a_window_waits_for_a_row_or_the_end() {
    let scenario = lesson("window-never-fires");
    let waiting = report(&scenario);
    assert_eq!(changes(&waiting), "");
    assert_warns(
        &waiting,
        "needs a watermark of 0:09.999, and window subtask 0 has 0:09.",
    );

    let one_more_row = with_actions(&scenario, scenario["steps"][1]["actions"].clone());
    assert_emits(&one_more_row, "+I(00:00,2)");

    let ended = with_actions(&scenario, scenario["steps"][2]["actions"].clone());
    assert_emits(&ended, "+I(00:00,2) +I(00:10,2)");
}

#[test]
fn silent_partitions_hold_time_back_until_they_are_idle() {
    for parallelism in [1, 3, 4] {
        let scenario = with_setting(
            &lesson("idle-partition"),
            "parallelism.default",
            parallelism,
        );
        let held_back = report(&scenario);
        assert_eq!(changes(&held_back), "");
        assert_warns(&held_back, "partition 1 of clicks has sent none");

        let cured = with_setting(&scenario, "table.exec.source.idle-timeout", "5 s");
        assert_emits(&cured, "+I(00:00,2)");
    }
}

#[test]
fn a_watermark_interval_lets_the_nine_in_only_if_no_row_advances_by_more() {
    let scenario = lesson("late-or-not");
    let every = |interval| with_setting(&scenario, "pipeline.auto-watermark-interval", interval);
    assert_emits(&scenario, "+I(00:00,3)");
    assert_emits(&every("5 s"), "+I(00:00,3)");
    assert_emits(&every("15 s"), "+I(00:00,4)");
}

#[test]
fn a_bad_clock_drops_three_rows_unless_the_watermark_ignores_it() {
    assert_eq!(report(&lesson("bad-clock"))["late_rows"], 3);

    // A filter comes too late: the source has already made a watermark of the bad time.
    let filtered = choosing("bad-clock", "Filter", "before 10:00");
    assert_eq!(report(&filtered)["late_rows"], 3);

    let guarded = choosing("bad-clock", "Watermark", "guarded");
    assert_eq!(report(&guarded)["late_rows"], 0);
}
