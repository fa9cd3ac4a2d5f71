//! Each streaming lesson gives the figures that its text tells of.

use crate::support::{
    changes, choosing, error, lesson, list, report, text, warns, with_actions, with_setting,
};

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
        assert_eq!(
            changes(&report(&choosing("stream-as-table", "Reading", reading))),
            want
        );
    }
}

#[test]
fn a_changelog_folds_to_the_batch_answer() {
    let scenario = lesson("changelog");
    assert_eq!(
        changes(&report(&scenario)),
        "+I(a,1) +I(b,1) -U(a,1) +U(a,2)"
    );
    assert_eq!(
        changes(&report(&with_setting(
            &scenario,
            "execution.runtime-mode",
            "batch"
        ))),
        "+I(a,2) +I(b,1)"
    );
    assert_eq!(
        changes(&report(&with_setting(
            &scenario,
            "weir.sink.kind",
            "upsert"
        ))),
        "+I(a,1) +I(b,1) +U(a,2)"
    );
    assert!(
        text(&error(&with_setting(&scenario, "weir.sink.kind", "append"))["message"])
            .contains("GROUP BY without a window")
    );
}

#[test]
fn the_nine_is_dropped_unless_lateness_or_a_longer_bound_allows_it() {
    let plain = report(&lesson("watermarks"));
    assert_eq!(
        (changes(&plain).as_str(), &plain["late_rows"]),
        ("+I(00:00,3) +I(00:10,1)", &1.into())
    );
    let lenient = report(&choosing("watermarks", "Window", "5 s lateness"));
    assert_eq!(
        changes(&lenient),
        "+I(00:00,3) -U(00:00,3) +U(00:00,4) +I(00:10,1)"
    );
    assert_eq!(
        changes(&report(&choosing("watermarks", "Bound", "5 s"))),
        "+I(00:00,4) +I(00:10,1)"
    );
    assert_eq!(
        changes(&report(&choosing("watermarks", "Window", "session"))),
        "+I(00:01,5)"
    );
}

#[test]
fn only_the_window_join_misses_the_pair() {
    let matches = ["window", "interval", "unbounded", "pattern"]
        .map(|join| list(&report(&choosing("stream-joins", "Join", join))["rows"]).len());
    assert_eq!(matches, [0, 1, 1, 1]);
    let forgetful = with_setting(
        &choosing("stream-joins", "Join", "unbounded"),
        "table.exec.state.ttl",
        "500 ms",
    );
    assert_eq!(changes(&report(&forgetful)), "");
}

#[test]
fn a_mean_is_the_same_in_two_phases() {
    for phases in ["ONE_PHASE", "TWO_PHASE"] {
        let scenario = with_setting(
            &lesson("keyed-state"),
            "table.optimizer.agg-phase-strategy",
            phases,
        );
        assert!(changes(&report(&scenario)).contains("+I(a,5)"));
    }
}

#[test]
fn a_window_waits_for_a_row_or_the_end() {
    let scenario = lesson("window-never-fires");
    let at_step = |step: usize| {
        report(&with_actions(
            &scenario,
            scenario["steps"][step]["actions"].clone(),
        ))
    };
    assert_eq!(changes(&report(&scenario)), "");
    assert!(warns(
        &report(&scenario),
        "needs a watermark of 0:09.999, and window subtask 0 has 0:09."
    ));
    assert_eq!(
        [1, 2].map(|step| changes(&at_step(step))),
        ["+I(00:00,2)", "+I(00:00,2) +I(00:10,2)"]
    );
}

#[test]
fn silent_partitions_hold_time_back_until_they_are_idle() {
    for parallelism in [1, 3, 4] {
        let scenario = with_setting(
            &lesson("idle-partition"),
            "parallelism.default",
            parallelism,
        );
        assert_eq!(changes(&report(&scenario)), "");
        assert!(warns(
            &report(&scenario),
            "partition 1 of clicks has sent none"
        ));
        assert_eq!(
            changes(&report(&with_setting(
                &scenario,
                "table.exec.source.idle-timeout",
                "5 s"
            ))),
            "+I(00:00,2)"
        );
    }
}

#[test]
fn a_watermark_interval_lets_the_nine_in_only_if_no_row_advances_by_more() {
    let scenario = lesson("late-or-not");
    assert_eq!(changes(&report(&scenario)), "+I(00:00,3)");
    let every = |interval| {
        changes(&report(&with_setting(
            &scenario,
            "pipeline.auto-watermark-interval",
            interval,
        )))
    };
    assert_eq!(
        [every("5 s"), every("15 s")],
        ["+I(00:00,3)", "+I(00:00,4)"]
    );
}

#[test]
fn a_bad_clock_drops_three_rows_unless_the_watermark_ignores_it() {
    let runs = [
        lesson("bad-clock"),
        choosing("bad-clock", "Filter", "before 10:00"),
        choosing("bad-clock", "Watermark", "guarded"),
    ];
    assert_eq!(
        runs.map(|scenario| report(&scenario)["late_rows"].clone()),
        [3, 3, 0]
    );
}
