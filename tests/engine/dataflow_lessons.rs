//! Proves that each lesson in Weir's own dataflow notation produces the figures that its text
//! quotes.
//!
//! A test runs a lesson with the choices that its steps make. The tests in `dataflow/` check the
//! same operators on random rows.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{
    Dice, assert_warns, changes, choosing, dataflow, figures, lesson, list, report, rows, sorted,
    text, with_actions, with_choice, with_edit, with_file, with_setting,
};

/// The result's rows as numbers, sorted.
fn whole_numbers(report: &Value) -> Vec<Vec<i64>> {
    let parse = |cell: &String| cell.parse().unwrap();
    let rows = rows(report);
    sorted(
        rows.iter()
            .map(|row| row.iter().flatten().map(parse).collect())
            .collect(),
    )
}

#[test]
fn a_blocking_mean_is_emitted_only_on_close() {
    let open = lesson("user-aggregates");
    assert_eq!(changes(&report(&open)), "");
    assert_warns(&report(&open), "answers only when its input ends");
    let closed = with_actions(&open, open["steps"][1]["actions"].clone());
    assert_eq!(changes(&report(&closed)), "+I(5)");
    let eager = choosing("user-aggregates", "Return from", "every row");
    assert_eq!(changes(&report(&eager)), "+I(2) +I(3) +I(5)");
}

#[test]
fn no_input_runs_no_block() {
    let loud = with_edit(
        &lesson("user-aggregates"),
        "SELECT total / n FROM state",
        "VALUES (0)",
    );
    let closed = with_setting(&loud, "weir.source.stay-open", false);
    assert_eq!(changes(&report(&closed)), "+I(0)");
    assert_eq!(
        changes(&report(&with_file(&closed, "readings.csv", ""))),
        ""
    );
}

/// The totals of the panes in their order. A retraction is negative.
fn panes(window: &str, trigger: &str, mode: &str) -> Vec<i64> {
    let scenario = choosing("triggers", "Window", window);
    let scenario = with_choice(&scenario, "Trigger", trigger);
    let scenario = with_choice(&scenario, "Panes", mode);
    let mut totals = Vec::new();
    for change in list(&report(&scenario)["changelog"]) {
        let total: i64 = text(list(change).last().unwrap()).parse().unwrap();
        let is_retraction = text(&change[0]).starts_with('-');
        totals.push(if is_retraction { -total } else { total });
    }
    totals
}

#[test]
fn the_ten_values_give_the_panes_of_the_dataflow_paper() {
    let sessions = panes("sessions", "early too", "retracting");
    assert_eq!(sessions, [5, 7, 10, -7, -10, 25, 3, -5, -25, 39, -3, 12]);
    assert_eq!(sessions.iter().sum::<i64>(), 51);
    assert_eq!(panes("global", "watermark", "accumulating"), [51]);
    assert_eq!(
        panes("global", "each minute", "accumulating"),
        [12, 22, 33, 51]
    );
    assert_eq!(
        panes("global", "each minute", "discarding"),
        [12, 10, 11, 18]
    );
    assert_eq!(
        panes("global", "two rows", "discarding"),
        [12, 7, 11, 12, 9]
    );
    assert_eq!(
        panes("2 minutes", "watermark", "accumulating"),
        [5, 22, 3, 14, 12]
    );
}

#[test]
fn the_second_window_has_two_early_panes() {
    for (mode, want) in [
        ("accumulating", ["7", "14", "22"]),
        ("discarding", ["7", "7", "8"]),
    ] {
        let all = report(&with_choice(
            &choosing("triggers", "Trigger", "early too"),
            "Panes",
            mode,
        ));
        let second = list(&all["changelog"])
            .iter()
            .filter(|pane| text(&pane[1]).contains("12:02:00"));
        let (timings, totals): (Vec<&str>, Vec<&str>) =
            second.map(|pane| (text(&pane[4]), text(&pane[5]))).unzip();
        assert_eq!(timings, ["early", "early", "on time"]);
        assert_eq!(totals, want);
    }
}

/// How often each batch calls the state function.
fn calls_per_batch(operation: &str) -> Vec<u64> {
    let report = report(&choosing("micro-batches", "Count by", operation));
    let stage_batches = figures(&report, "stage", "batch");
    let stage_calls = figures(&report, "stage", "calls");
    let mut totals = Vec::new();
    for batch in figures(&report, "batch", "batch") {
        let stages = stage_batches.iter().zip(&stage_calls);
        let own_stages = stages.filter(|(own_batch, _)| **own_batch == batch);
        totals.push(own_stages.map(|(_, calls)| calls).sum());
    }
    totals
}

#[test]
fn state_is_called_for_each_key_or_for_each_row() {
    assert_eq!(calls_per_batch("updateStateByKey"), [2, 2, 2]);
    assert_eq!(calls_per_batch("mapWithState"), [3, 1, 0]);
}

#[test]
fn growing_state_delays_batches_on_steady_input() {
    let delays_ms = |scenario: &Value| figures(&report(scenario), "batch", "delay_ms");

    // `updateStateByKey` visits every key in every batch, so each batch is slower than the last.
    let every_key = choosing("micro-batches", "Words", "always new");
    let delays = delays_ms(&every_key);
    assert_eq!(delays[..3], [0; 3]);
    let keep_growing = delays[2..].is_sorted_by(|earlier, later| earlier < later);
    assert!(keep_growing, "{delays:?}");

    let new_rows_only = with_choice(&every_key, "Count by", "mapWithState");
    assert_eq!(delays_ms(&new_rows_only), [0; 7]);
}

#[test]
fn a_window_of_two_batches_adds_and_subtracts() {
    let words = "a,100\nb,3100\nb,3200\na,6100\nb,6200\n";
    let counts = rows(&report(&with_file(
        &choosing("micro-batches", "Count by", "last 2 batches"),
        "few.csv",
        words,
    )));
    let counts = sorted(
        counts
            .into_iter()
            .map(|row| row.into_iter().flatten().collect::<String>())
            .collect(),
    );
    assert_eq!(counts, ["1a1", "2a1", "2b2", "3a1", "3b3"]);
}

#[test]
fn rows_of_two_batches_meet_only_in_a_windowed_join() {
    let batches_with_a_match = |window: &str| {
        whole_numbers(&report(&dataflow(&format!(
            "CREATE TABLE t (side STRING, k INT, ms INT)
             WITH (
               'connector' = 'kafka', 'scan.bounded.mode' = 'latest-offset',
               'weir.arrival-column' = 'ms'
             );
             INSERT INTO t VALUES ('left', 1, 100), ('right', 1, 1100), ('neither', 0, 5100);
             cut = t -> BATCH EVERY INTERVAL '1' SECOND;
             r = cut -> FILTER side = 'right' {window};
             l = cut -> FILTER side = 'left' {window};
             pairs = l -> JOIN r ON l.k = r.k SELECT l.k"
        ))))
    };
    assert_eq!(batches_with_a_match(""), [[0; 2]; 0]);
    assert_eq!(batches_with_a_match("-> LAST 3 BATCHES"), [[2, 1], [3, 1]]);
}

#[test]
fn incremental_checkpoints_upload_only_new_files() {
    let incremental = report(&lesson("lsm-state"));
    let of = |report: &Value, figure| figures(report, "files", figure)[..4].to_vec();
    assert_eq!(of(&incremental, "uploaded"), [2, 2, 2, 1]);
    assert_eq!(of(&incremental, "shared"), [0, 2, 1, 1]);
    assert_eq!(of(&incremental, "deleted"), [0, 0, 0, 3]);
    let full = report(&with_setting(
        &lesson("lsm-state"),
        "execution.checkpointing.incremental",
        false,
    ));
    assert_eq!(of(&full, "uploaded"), [2, 4, 3, 2]);
}

#[test]
fn a_put_and_two_operands_read_six_before_and_after_compaction() {
    let putting = with_edit(
        &lesson("lsm-state"),
        "ADD n TO total;",
        "IF n = 1 { SET total = n; } ELSE { ADD n TO total; }",
    );
    // The checkpoints at 6 and 12 seconds flush, and the second flush sets off the compaction.
    let hits = with_file(
        &putting,
        "hits.csv",
        "a,1,100\na,2,7000\na,3,13000\na,,14000\na,,17500\n",
    );
    let report = report(&with_setting(&hits, "weir.lsm.compaction-files", 2));
    assert_eq!(changes(&report), "+I(a,6) +I(a,6)");
    assert!((14_600..18_100).contains(&figures(&report, "compaction", "at_ms")[0]));
}

#[test]
fn every_row_that_entered_the_loop_has_exited_or_is_logged() {
    let scenario = lesson("loops");
    let plain = report(&scenario);
    let [entered, exited, logged] =
        ["entered", "exited", "logged"].map(|figure| figures(&plain, "loop", figure));
    assert_eq!(
        entered,
        exited
            .iter()
            .zip(&logged)
            .map(|(exited, logged)| exited + logged)
            .collect::<Vec<_>>()
    );
    assert_eq!(logged[0], 3);
    assert_eq!(plain["deadlocked"], false);
    let crashed = report(&with_actions(
        &scenario,
        scenario["steps"][3]["actions"].clone(),
    ));
    assert_eq!(crashed["recoveries"][0]["checkpoint"], 1);
    assert_eq!(sorted(rows(&crashed)), sorted(rows(&plain)));

    // The counts go on from those of the restored checkpoint, also with rows in flight and at
    // another parallelism.
    let unaligned = with_setting(&scenario, "execution.checkpointing.unaligned.enabled", true);
    let faults = json!([
        { "do": "rescale", "parallelism": 2, "at_ms": 8000 },
        { "do": "crash", "at_ms": 17_000 },
    ]);
    for restored in [crashed, report(&with_actions(&unaligned, faults))] {
        let last =
            ["entered", "exited", "logged"].map(|figure| figures(&restored, "loop", figure).pop());
        assert_eq!(last, [Some(10), Some(10), Some(0)]);
    }
}

#[test]
fn both_deadlocks_of_a_loop_are_called_one() {
    for (step, cause) in [
        (4, "waits for the barrier of its back edge"),
        (5, "are all full"),
    ] {
        let mut scenario = lesson("loops");
        scenario["settings"] = scenario["steps"][step]["settings"].clone();
        let report = report(&scenario);
        assert_eq!(report["deadlocked"], true);
        assert_warns(&report, "Deadlock.");
        assert_warns(&report, cause);
    }
}

/// The sketch of the lesson's first 2,000 visits.
fn sketch(of: &str, edit: impl Fn(Value) -> Value) -> Value {
    let mut scenario = with_setting(
        &with_edit(&lesson("sketches"), "'10000'", "'2000'"),
        "weir.sketch.keep-exact",
        false,
    );
    scenario = with_setting(&scenario, "weir.source.stay-open", false);
    let tables = text(&scenario["sql"]).split("summary =").next().unwrap();
    scenario["sql"] = format!("{tables} {of}").into();
    report(&edit(scenario))["rows"].clone()
}

#[test]
fn merged_sketches_equal_the_sketch_of_the_whole_stream() {
    let both = "SELECT count_min(page, 32, 3), hyperloglog(page, 64) FROM visits";
    let merged = sketch(both, |scenario| {
        let in_batch = with_setting(&scenario, "execution.runtime-mode", "batch");
        with_setting(
            &with_setting(&in_batch, "table.optimizer.agg-phase-strategy", "TWO_PHASE"),
            "parallelism.default",
            3,
        )
    });
    let whole = "
        s = visits
          -> WINDOW GLOBAL
          -> AGGREGATE count_min(page, 32, 3) AS a, hyperloglog(page, 64) AS b";
    assert_eq!(
        merged,
        sketch(whole, |scenario| with_setting(
            &scenario,
            "parallelism.default",
            3
        ))
    );
}

#[test]
fn a_replayed_row_inflates_count_min_but_never_hyperloglog() {
    let figures = |input: &str| {
        let sql = format!(
            "SELECT sketch_estimate(count_min(page, 32, 3), 1), hyperloglog(page, 64)
             FROM ({input})"
        );
        sketch(&sql, |scenario| {
            with_setting(&scenario, "execution.runtime-mode", "batch")
        })[0]
            .clone()
    };
    let once = figures("SELECT * FROM visits");
    let again = figures("SELECT * FROM visits UNION ALL VALUES (1)");
    let count = |row: &Value| text(&row[0]).parse::<i64>().unwrap();
    assert_eq!(count(&again) - count(&once), 1);
    assert_eq!(again[1], once[1]);
}

#[test]
fn the_sketches_of_the_lesson_have_their_stated_sizes_and_errors() {
    let sized =
        "SELECT count_min_within(x, 0.01, 0.01) = count_min(x, 272, 5) FROM (VALUES (1)) AS t(x)";
    assert_eq!(changes(&report(&dataflow(sized))), "+I(TRUE)");
    for (registers, share) in [("64 registers", 0.13), ("1,024 registers", 0.0325)] {
        let row = report(&choosing("sketches", "Sketch", registers))["rows"][0].clone();
        let [pages, error] = [0, 1].map(|column| text(&row[column]).parse::<f64>().unwrap());
        assert!((error / pages - share).abs() < 1e-9);
    }
}

#[test]
fn components_are_the_same_in_any_order_and_partitioning() {
    let want: Vec<Vec<i64>> = (1..=8)
        .map(|vertex| vec![vertex, if vertex <= 5 { 1 } else { 6 }])
        .collect();
    for seed in 0..12 {
        let method = ["one forest", "two partitions", "batch"][seed as usize % 3];
        let scenario = choosing("connected-components", "Method", method);
        let mut dice = Dice::new(seed);
        let mut edges: Vec<&str> = text(&scenario["files"]["edges.csv"]).lines().collect();
        edges.sort_by_cached_key(|_| dice.below(1000));
        let shuffled = with_file(&scenario, "edges.csv", &edges.join("\n"));
        let partitioned = with_setting(&shuffled, "parallelism.default", 1 + seed % 4);
        assert_eq!(whole_numbers(&report(&partitioned)), want);
    }
}

#[test]
fn the_batch_needs_four_changing_rounds() {
    let in_batch = choosing("connected-components", "Method", "batch");
    assert_eq!(
        figures(&report(&in_batch), "round", "changed"),
        [6, 4, 2, 1, 0]
    );
}

/// The length of the shortest path between two vertices.
fn hops(edges: &[Vec<i64>], from: i64, to: i64) -> usize {
    let mut reached = BTreeSet::from([from]);
    for hops in 0..9 {
        if reached.contains(&to) {
            return hops;
        }
        let touching = edges
            .iter()
            .filter(|ends| ends.iter().any(|end| reached.contains(end)));
        reached = touching.flatten().copied().collect();
    }
    panic!("no short path leads from {from} to {to}");
}

#[test]
fn a_union_of_spanners_keeps_the_bound_and_filtering_again_does_not() {
    let kept = |spanner| whole_numbers(&report(&choosing("spanners", "Spanner", spanner)));
    assert_eq!(kept("stretch 3"), [[1, 2], [1, 5], [2, 3], [3, 4], [4, 5]]);

    let united = kept("two, united");
    assert_eq!(united, [[1, 2], [1, 3], [2, 3], [3, 4], [3, 5], [4, 5]]);
    assert_eq!(hops(&united, 1, 5), 2);
    assert_eq!(hops(&kept("two, filtered"), 1, 5), 4);
}

#[test]
fn a_lake_table_pays_on_write_or_on_read() {
    let first_commit = |mode: &str| {
        let report = report(&with_setting(&lesson("cdc-merge"), "weir.lake.mode", mode));
        [
            "rows_written",
            "deletes_written",
            "scan_rows",
            "scan_deletes",
        ]
        .map(|figure| figures(&report, "commit", figure)[0])
    };
    assert_eq!(
        [first_commit("copy-on-write"), first_commit("merge-on-read")],
        [[400, 0, 400, 0], [4, 4, 404, 4]]
    );
}

#[test]
fn readers_see_the_last_change_of_each_key_in_every_mode() {
    let scenario = lesson("cdc-merge");
    let mut want = whole_numbers(&report(&with_file(&scenario, "changes.csv", "")));
    assert_eq!(want.len(), 400);
    for change in text(&scenario["files"]["changes.csv"]).lines() {
        let row: Vec<i64> = change
            .split(',')
            .skip(1)
            .map(|cell| cell.parse().unwrap())
            .collect();
        want.retain(|old| old[0] != row[0]);
        let is_delete = change.starts_with('d');
        if !is_delete {
            want.push(row);
        }
    }
    for step in list(&scenario["steps"]) {
        let mut scenario = scenario.clone();
        scenario["settings"] = step.get("settings").cloned().unwrap_or(json!({}));
        assert_eq!(whole_numbers(&report(&scenario)), sorted(want.clone()));
    }
}
