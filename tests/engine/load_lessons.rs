//! Proves that each lesson about load and scale produces the figures that its text quotes.
//!
//! A test runs a lesson with the settings of one of its steps, and reads the report's `load`
//! section. Where a figure follows from a formula or a paper, such as a pipeline's throughput or
//! the parallelism that DS2 picks, the test states that figure.

use serde_json::{Value, json};

use crate::support::{
    changes, choosing, dataflow, decisions, figures, lesson, list, number, report, rows, sorted,
    stream, text, with_actions, with_edit, with_setting, with_settings,
};

/// The lesson with the settings of one of its steps, from 1.
fn at_step(id: &str, step: usize) -> Value {
    let mut scenario = lesson(id);
    scenario["settings"] = scenario["steps"][step - 1]
        .get("settings")
        .cloned()
        .unwrap_or(json!({}));
    scenario
}

/// One figure of each period of the run.
fn series(report: &Value, figure: &str) -> Vec<u64> {
    list(&report["load"]["samples"])
        .iter()
        .map(|sample| sample[figure].as_u64().unwrap_or(0))
        .collect()
}

/// Both the measured and the predicted throughput have to be within 4% of this. They are averaged
/// over two periods in which a policy has acted and the input has not ended.
#[track_caller]
fn assert_throughput(scenario: &Value, rows_per_second: f64) {
    let report = report(scenario);
    for figure in ["read", "predicted"] {
        let mean = series(&report, figure)[2..4].iter().sum::<u64>() as f64 / 2.0;
        assert!(
            (mean / rows_per_second - 1.0).abs() < 0.04,
            "{figure} {mean}, and not {rows_per_second}"
        );
    }
}

fn operator<'a>(report: &'a Value, name: &str) -> &'a Value {
    list(&report["load"]["operators"])
        .iter()
        .find(|operator| operator["name"] == name)
        .unwrap()
}

#[test]
fn the_more_selective_filter_first_costs_less_and_gives_the_same() {
    let [plain, reordered] = [1, 2].map(|step| at_step("optimisations", step));
    assert_throughput(&plain, 1000.0 / 15.0);
    assert_throughput(&reordered, 1000.0 / 11.0);
    assert_eq!(changes(&report(&plain)), changes(&report(&reordered)));
    let second = operator(&report(&plain), "sieve2").clone();
    assert_eq!(
        [&second["rows_in"], &second["rows_out"], &second["busy_us"]],
        [800, 80, 8_000_000]
    );
}

#[test]
fn fusion_wins_only_when_a_hop_costs_more_than_an_operator() {
    let all_pass = with_edit(
        &with_edit(&lesson("optimisations"), "id % 2 = 0", "id > 0"),
        "id % 20 < 2",
        "id < 0",
    );
    let fused = with_setting(&all_pass, "weir.channel.row-time", "15 ms");
    assert_throughput(&fused, 50.0);
    for (hop, throughput) in [("5 ms", 1000.0 / 15.0), ("10 ms", 50.0), ("15 ms", 40.0)] {
        let unfused = with_settings(
            &all_pass,
            &[
                ("pipeline.operator-chaining.enabled", "false"),
                ("weir.channel.row-time", hop),
            ],
        );
        assert_throughput(&unfused, throughput);
    }
}

#[test]
fn placement_fission_and_merging_have_their_predicted_throughput() {
    for (step, throughput) in [
        (3, 1000.0 / 11.0),
        (4, 50.0),
        (5, 62.5),
        (6, 200.0),
        (7, 5000.0 / 15.0),
    ] {
        assert_throughput(&at_step("optimisations", step), throughput);
    }
}

#[test]
fn the_busiest_worker_has_what_each_partitioner_allows() {
    let want = sorted(rows(&report(&lesson("hot-keys"))));
    for (partitioner, least_percent, most_percent) in [
        ("hash", 40, 55),
        ("hybrid-whole", 40, 50),
        ("two-choices", 20, 24),
        ("round-robin", 10, 10),
        ("hybrid-spread", 10, 12),
    ] {
        let report = report(&with_setting(
            &lesson("hot-keys"),
            "weir.partitioner",
            partitioner,
        ));
        let operator = if partitioner == "hash" {
            "group"
        } else {
            "partial"
        };
        let workers = list(&report["load"]["tasks"])
            .iter()
            .filter(|task| text(&task["name"]).starts_with(operator));
        let busiest = workers.map(|task| number(&task["rows_in"])).max().unwrap();
        assert!(
            (least_percent * 15..=most_percent * 15).contains(&busiest),
            "{partitioner}: {busiest} of 1,500"
        );
        assert_eq!(sorted(rows(&report)), want);
    }
}

#[test]
fn lossy_counting_leaves_these_tables() {
    for (letters, want) in [
        ("abacd", "a(2,0)"),
        ("abacdabeaa", "a(5,0)"),
        ("abacdabeaabfabb", "a(6,0) b(3,2)"),
    ] {
        let values = letters
            .chars()
            .map(|letter| format!("('{letter}')"))
            .collect::<Vec<_>>()
            .join(", ");
        let counting = [
            ("weir.partitioner", "hybrid-spread"),
            ("weir.partitioner.error", "0.2"),
            ("weir.partitioner.support", "0.4"),
            ("parallelism.default", "2"),
        ];
        let report = report(&with_settings(
            &stream(&format!(
                "SELECT k, COUNT(*) FROM (VALUES {values}) AS t(k) GROUP BY k"
            )),
            &counting,
        ));
        let table = list(&report["load"]["tasks"][0]["counted"])
            .iter()
            .map(|entry| {
                format!(
                    "{}({},{})",
                    text(&entry["key"]),
                    entry["count"],
                    entry["missed"]
                )
            });
        assert_eq!(table.collect::<Vec<_>>().join(" "), want);
    }
}

#[test]
fn backpressure_loses_nothing_and_lags_by_twenty_rows_per_second() {
    let report = report(&lesson("load-shedding"));
    assert_eq!(series(&report, "lag")[..5], [20, 40, 60, 80, 100]);
    assert_eq!(
        [
            &operator(&report, "a")["rows_in"],
            &operator(&report, "b")["rows_in"]
        ],
        [1000, 1000]
    );
}

#[test]
fn row_five_of_the_road_map_drops_half_before_a() {
    let costs = [
        ("weir.operator.row-time", "shared: 1 ms, a: 4 ms, b: 5 ms"),
        ("weir.shedding.headroom", "0.8"),
    ];
    for scenario in [
        at_step("load-shedding", 2),
        with_settings(&at_step("load-shedding", 2), &costs),
    ] {
        let report = report(&scenario);
        let [reason] = decisions(&report, "shedding", true)[..] else {
            panic!("{}", report["decisions"])
        };
        assert!(reason.starts_with("Dropping 50% before a."), "{reason}");
        assert!(reason.contains("Row 5 "), "{reason}");
        assert!(series(&report, "lag").iter().all(|lag| *lag < 40));
    }
}

#[test]
fn each_kind_of_drop_loses_its_own_kind_of_accuracy() {
    let [random, semantic, window] =
        [3, 4, 5].map(|step| report(&at_step("load-shedding", step))["load"]["accuracy"].clone());
    assert!(number(&random["wrong_rows"]) >= 17, "{random}");
    assert!(
        (74..=81).contains(&number(&random["total_percent"])),
        "{random}"
    );
    assert!(number(&semantic["wrong_rows"]) >= 17, "{semantic}");
    assert!(
        (86..=91).contains(&number(&semantic["total_percent"])),
        "{semantic}"
    );
    assert_eq!([&window["wrong_rows"], &window["missing_rows"]], [0, 9]);
    assert_eq!(series(&report(&at_step("load-shedding", 6)), "lag")[8], 0);
}

/// Runs DS2 on a source and two operators, which start with one subtask each. All arguments are
/// rows per second: what the source emits, what one subtask of the first operator consumes and
/// emits, and what one of the second consumes. Returns the number of rescales, and the parallelism
/// of each operator.
fn ds2(source: u64, first: f64, first_emits: f64, second: f64) -> (usize, [u64; 2]) {
    let selectivity = first_emits / first;
    let whole = selectivity as u64;
    let has_half = selectivity.fract() > 0.0;
    let scenario = dataflow(&format!(
        "CREATE TABLE t (id INT) WITH ('connector' = 'datagen', 'rows-per-second' = '{source}',
           'fields.id.kind' = 'sequence', 'fields.id.start' = '1', 'fields.id.end' = '99999');
         o1 = t -> FLAT MAP n IN SEQUENCE(1, {whole} + id % {});
         o2 = o1 -> FILTER n = 0",
        1 + u64::from(has_half)
    ));
    let costs = format!("o1: {} ms, o2: {} ms", 1000.0 / first, 1000.0 / second);
    let report = report(&with_settings(
        &scenario,
        &[
            ("weir.operator.row-time", &costs),
            ("pipeline.operator-chaining.enabled", "false"),
            ("weir.channel.latency", "1 ms"),
            ("weir.channel.credits", "2"),
            ("weir.autoscaler", "ds2"),
            ("weir.autoscaler.utilization", "1"),
            ("weir.autoscaler.interval", "10 s"),
            ("weir.measure.period", "10 s"),
            ("weir.run.duration", "13 s"),
        ],
    ));
    (
        decisions(&report, "autoscaler", true).len(),
        ["o1", "o2"].map(|name| number(&operator(&report, name)["subtasks"])),
    )
}

#[test]
fn ds2_picks_the_parallelism_of_its_authors_in_one_step() {
    assert_eq!(ds2(100, 50.0, 400.0, 100.0), (1, [2, 8]));
    assert_eq!(ds2(200, 40.0, 700.0, 99.0), (1, [5, 36]));
    assert_eq!(ds2(200, 10.0, 700.0, 201.0), (1, [20, 70]));
    assert_eq!(ds2(40, 10.0, 100.0, 200.0), (1, [4, 2]));
    // The paper's word count, with a thousandth of its rows a minute as rows a second.
    assert_eq!(ds2(1000, 100.0, 2000.0, 1000.0), (1, [10, 20]));
}

#[test]
fn ds2_follows_the_rate_with_fewer_restarts_than_a_threshold() {
    let [ds2, threshold] = [3, 4].map(|step| report(&at_step("autoscaling", step)));
    let titles: Vec<&str> = decisions(&ds2, "autoscaler", true)
        .iter()
        .map(|reason| reason.split('.').next().unwrap())
        .collect();
    assert_eq!(
        titles,
        [
            "Scaling words from 1 to 3 and words2 from 1 to 10",
            "Scaling words from 3 to 5 and words2 from 10 to 20",
            "Scaling words from 5 to 1 and words2 from 20 to 4"
        ]
    );
    assert!(list(&threshold["recoveries"]).len() > 2 * list(&ds2["recoveries"]).len());
    assert!(
        series(&threshold, "lag").iter().max()
            > series(&ds2, "lag").iter().map(|lag| 2 * lag).max().as_ref()
    );
    assert_eq!(sorted(rows(&ds2)), sorted(rows(&threshold)));
}

#[test]
fn a_rescale_moves_and_reads_what_its_scheme_makes_it() {
    let [modulo, indexed, ring, groups] =
        [1, 2, 3, 4].map(|step| report(&at_step("key-ownership", step)));
    let of = |report: &Value, figure| figures(report, "reread", figure)[0];
    assert_eq!(of(&modulo, "keys"), 600);
    assert!((420..=480).contains(&of(&modulo, "moved")));
    assert!((110..=190).contains(&of(&ring, "moved")));
    assert_eq!(of(&ring, "moved"), of(&ring, "to_newcomers"));
    assert_eq!(of(&modulo, "read_bytes"), 4 * of(&modulo, "stored_bytes"));
    assert!(of(&indexed, "read_bytes") < of(&modulo, "read_bytes"));
    assert!(of(&indexed, "seeks") > 400);
    assert_eq!(
        [of(&groups, "read_bytes"), of(&groups, "seeks")],
        [of(&groups, "stored_bytes"), 6]
    );
    assert!(
        [&indexed, &ring, &groups]
            .iter()
            .all(|other| sorted(rows(other)) == sorted(rows(&modulo)))
    );
}

#[test]
fn sixty_five_of_128_key_groups_move_from_three_subtasks_to_four() {
    let scenario = weir::Scenario::from_json(&at_step("key-ownership", 4).to_string()).unwrap();
    let log = std::process::Command::new(env!("CARGO_BIN_EXE_weir"))
        .args(["run", &scenario.link(), "--log"])
        .output()
        .unwrap();
    assert!(
        String::from_utf8_lossy(&[log.stdout, log.stderr].concat())
            .contains("65 of its 128 key groups")
    );
}

#[test]
fn keys_fall_in_the_groups_of_the_data_stream_interface() {
    for (quote, want) in [
        ("'", [86, 54, 27, 33, 4, 79, 19, 115]),
        ("", [94, 86, 127, 113, 7, 126, 18, 113]),
    ] {
        let group = |key: usize| {
            let scenario = dataflow(&format!(
                "n = (VALUES (CAST({quote}{key}{quote} AS {}))) AS t(k)
                   -> KEY BY k
                   -> AGGREGATE COUNT(*) AS n",
                if quote.is_empty() { "INT" } else { "STRING" }
            ));
            let report = report(&with_setting(
                &scenario,
                "weir.operator.parallelism",
                "n: 128",
            ));
            list(&report["load"]["tasks"])[1..]
                .iter()
                .position(|task| task["rows_in"] == 1)
                .unwrap()
        };
        assert_eq!(std::array::from_fn(group), want);
    }
}

#[test]
fn a_move_pauses_for_all_its_groups_or_for_one_at_a_time() {
    let without_move = with_actions(&lesson("state-migration"), json!([]));
    let want = sorted(rows(&report(&without_move)));
    // The ranges are in milliseconds: each pause, and the longest latency of the keys that move and
    // of those that stay.
    for (step, pause_count, pause, moved, unmoved) in [
        (1, 1, 1000..1200, 1000..1200, 1000..1200),
        (2, 1, 800..850, 790..850, 790..850),
        (3, 8, 100..125, 50..125, 0..25),
        (4, 1, 0..25, 0..35, 0..25),
    ] {
        let report = report(&at_step("state-migration", step));
        let pauses = figures(&report, "move", "pause_ms");
        assert_eq!(pauses.len(), pause_count, "step {step}");
        for pause_ms in &pauses {
            assert!(pause.contains(pause_ms), "step {step}: {pauses:?}");
        }
        for (figure, range) in [("moved_latency_ms", moved), ("unmoved_latency_ms", unmoved)] {
            let longest = series(&report, figure).into_iter().max().unwrap();
            assert!(range.contains(&longest), "step {step}: {figure} {longest}");
        }
        assert_eq!(sorted(rows(&report)), want);
    }
}

#[test]
fn standbys_replay_one_row_none_and_three() {
    let [passive, active, upstream] = [1, 2, 3].map(|step| report(&at_step("standbys", step)));
    for (report, replayed) in [(&passive, 1), (&active, 0), (&upstream, 3)] {
        assert_eq!(figures(report, "takeover", "replayed_rows"), [replayed]);
        assert_eq!(changes(report), "+I(15) +I(40) +I(65)");
        assert_eq!(report["recoveries"], json!([]));
    }

    // The more a standby costs while all is well, the sooner it takes over.
    let overhead_ms = |report: &Value| number(&report["load"]["tasks"][1]["standby_ms"]);
    assert!(overhead_ms(&upstream) < overhead_ms(&passive));
    assert!(overhead_ms(&passive) < overhead_ms(&active));
    let takeover_ms = |report: &Value| figures(report, "takeover", "took_ms")[0];
    assert!(takeover_ms(&active) < takeover_ms(&passive));
    assert!(takeover_ms(&passive) < takeover_ms(&upstream));
}

#[test]
fn upstream_backup_can_never_trim_a_running_total() {
    let report = report(&with_setting(
        &choosing("standbys", "Sum", "running"),
        "weir.standby",
        "upstream-backup",
    ));
    assert_eq!(figures(&report, "takeover", "replayed_rows"), [13]);
    assert_eq!(report["rows"][14][0], "120");
}
