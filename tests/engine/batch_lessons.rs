//! Proves what the batch lessons and puzzles claim. The claims of `adaptive-join` are in
//! `adaptive_join.rs`.
//!
//! A puzzle opens with a slow query, and its last step is the cure. Its test checks the reason that
//! the report gives for the slow plan, and that the cure returns the same rows sooner.

use serde_json::{Value, json};

use crate::support::{
    batch, error, labels, lesson, list, number, report, rows, sorted, text, with_edit, with_setting,
};

const EXCLUDED_RULES: &str = "spark.sql.optimizer.excludedRules";
const PARTITIONS: &str = "spark.sql.shuffle.partitions";
const COALESCING: &str = "spark.sql.adaptive.coalescePartitions.enabled";
const PARALLELISM_FIRST: &str = "spark.sql.adaptive.coalescePartitions.parallelismFirst";
const MIN_PARTITION_SIZE: &str = "spark.sql.adaptive.coalescePartitions.minPartitionSize";
const ADVISORY_SIZE: &str = "spark.sql.adaptive.advisoryPartitionSizeInBytes";
const SKEW_FACTOR: &str = "spark.sql.adaptive.skewJoin.skewedPartitionFactor";
const SKEW_THRESHOLD: &str = "spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes";
const FORCE_SPLIT: &str = "spark.sql.adaptive.forceOptimizeSkewedJoin";

fn edited(id: &str, old: &str, new: &str) -> Value {
    with_edit(&lesson(id), old, new)
}

/// The lesson with the settings of its last step, which for a puzzle are the cure.
fn at_last_step(id: &str) -> Value {
    let mut scenario = lesson(id);
    scenario["settings"] = list(&scenario["steps"]).last().expect("a step")["settings"].clone();
    scenario
}

fn join_in(report: &Value) -> &str {
    labels(&report["final_plan"])
        .into_iter()
        .find(|label| label.contains("Join"))
        .expect("the plan has a join")
}

/// Some decision of the planner has to give these words in its reason.
#[track_caller]
fn assert_says(report: &Value, words: &str) {
    let reasons: Vec<&str> = list(&report["decisions"])
        .iter()
        .map(|decision| text(&decision["reason"]))
        .collect();
    assert!(
        reasons.iter().any(|reason| reason.contains(words)),
        "no `{words}` in {reasons:#?}"
    );
}

/// A cure returns the same rows, and sooner.
#[track_caller]
fn assert_cures(cured: &Value, slow: &Value) {
    assert_eq!(sorted(rows(cured)), sorted(rows(slow)));
    assert!(number(&cured["duration_ms"]) < number(&slow["duration_ms"]));
}

/// A sort-merge join in which each of a side's `mappers` writes this many rows to each partition.
fn join_of_partitions<const N: usize>(left: [u32; N], right: [u32; N], mappers: u32) -> Value {
    // The engine finds one key that hashes to each partition.
    let keys = rows(&report(&batch(&format!(
        "SELECT min(id)
         FROM range(100)
         GROUP BY pmod(hash(id), {N})
         ORDER BY pmod(hash(min(id)), {N})"
    ))));
    let side = |counts: [u32; N]| {
        let rows_per_mapper: u32 = counts.iter().sum();
        let mut branches = String::new();
        let mut end = 0;
        for (count, key) in counts.iter().zip(&keys) {
            let key = key[0].as_deref().expect("a key");
            end += count;
            branches += &format!("WHEN id % {rows_per_mapper} < {end} THEN {key}L ");
        }
        let row_count = rows_per_mapper * mappers;
        format!("(SELECT CASE {branches}END AS k FROM range(0, {row_count}, 1, {mappers}))")
    };
    let left = side(left);
    let right = side(right);
    let sql = format!("SELECT /*+ MERGE(l) */ COUNT(*) FROM {left} l JOIN {right} r ON l.k = r.k");
    with_setting(&batch(&sql), PARTITIONS, N)
}

#[test]
fn no_rule_or_knob_changes_the_rows_of_the_first_lesson() {
    let mut sums = [0; 3];
    for id in 0..48_000_usize {
        let passes_filter = 1 + id / 600 > 55;
        if passes_filter {
            let aisle = id * 31 % 200 % 3;
            sums[aisle] += 5 + id % 95;
        }
    }
    let row = |(aisle, sum): (&str, usize)| vec![Some(aisle.to_owned()), Some(sum.to_string())];
    let expected: Vec<_> = ["books", "games", "tools"]
        .into_iter()
        .zip(sums)
        .map(row)
        .collect();

    let rules = [
        "PushDownPredicates",
        "PushPredicateThroughJoin",
        "ConstantFolding",
        "InferFiltersFromConstraints",
        "ColumnPruning",
        "CollapseProject",
    ];
    let all_rules = rules.join(",");
    let knobs = [
        (EXCLUDED_RULES, ""),
        (EXCLUDED_RULES, &all_rules),
        ("spark.sql.parquet.filterPushdown", "false"),
        ("spark.sql.codegen.wholeStage", "false"),
        ("spark.sql.autoBroadcastJoinThreshold", "-1"),
    ];
    for (key, value) in knobs
        .into_iter()
        .chain(rules.map(|rule| (EXCLUDED_RULES, rule)))
    {
        let report = report(&with_setting(&lesson("sql-to-stages"), key, value));
        assert_eq!(sorted(rows(&report)), expected, "{key} = {value}");
        assert_eq!(report["warnings"], json!([]), "{key} = {value}");
    }
}

#[test]
fn files_are_skipped_only_if_the_filter_reaches_the_scan() {
    let pushed = report(&lesson("sql-to-stages"));
    let unpushed = report(&at_last_step("sql-to-stages"));
    assert_says(&pushed, "5 of 8 files skipped");
    assert!(
        list(&unpushed["decisions"])
            .iter()
            .all(|decision| decision["rule"] != "SkipFiles" || decision["applied"] == false)
    );
    assert_cures(&pushed, &unpushed);
}

#[test]
fn a_misspelt_column_is_refused_before_a_task_can_fail() {
    let failing = |column: &str| {
        error(&edited(
            "sql-to-stages",
            "SUM(o.amount)",
            &format!("SUM({column} / 0)"),
        ))
    };
    assert_eq!(failing("o.amount")["class"], "DIVIDE_BY_ZERO");
    assert!(text(&failing("o.amuont")["class"]).starts_with("UNRESOLVED_COLUMN"));
}

#[test]
fn the_defaults_are_sparks() {
    let join =
        batch("SELECT COUNT(*) FROM range(2000000, 2000100) a JOIN range(100) b ON a.id = b.id");
    assert_says(&report(&join), "within the 10 MiB threshold");

    let grouping = batch("SELECT id % 1000 AS k, COUNT(*) FROM range(4000) GROUP BY k");
    let tasks = |scenario: &Value| list(&report(scenario)["reads"][0]).len();
    assert_says(&report(&grouping), "200 partitions became 1 task");
    assert_says(&report(&grouping), "a task may read 1 MiB");
    assert!(
        tasks(&with_setting(&grouping, MIN_PARTITION_SIZE, 1)) >= 4,
        "parallelism comes first"
    );

    let skewed = |largest: u32| join_of_partitions([100, 100, 100, largest], [1; 4], 2);
    assert_says(&report(&skewed(600)), "it would have to pass 256 MiB");
    let by_factor_alone = |largest: u32| report(&with_setting(&skewed(largest), SKEW_THRESHOLD, 1));
    assert_says(&by_factor_alone(600), "no second piece of about 64 MiB");
    assert!(
        !by_factor_alone(440).to_string().contains("no second piece"),
        "under five times the median"
    );
}

#[test]
fn coalescing_adds_up_both_shuffles_and_closes_a_task_before_it_passes_the_target() {
    // A row of one BIGINT takes 20 bytes of a shuffle file, and each of two mappers writes these
    // counts.
    let join = join_of_partitions([100, 20, 100, 10, 30], [10, 10, 70, 5, 5], 2);
    let join = with_setting(&join, ADVISORY_SIZE, 128 * 2 * 20);
    let report = report(&with_setting(
        &with_setting(&join, PARALLELISM_FIRST, false),
        MIN_PARTITION_SIZE,
        1,
    ));
    let tasks =
        json!([(0, 1), (1, 2), (2, 3), (3, 5)].map(|(from, to)| json!(["coalesced", from, to])));
    assert_eq!(report["reads"], json!([tasks, tasks]));
}

#[test]
fn with_parallelism_first_a_higher_advisory_size_still_leaves_a_task_for_every_slot() {
    let tasks = |scenario: &Value| list(&report(scenario)["reads"][0]).len();
    let roomy = with_setting(&lesson("coalescing"), ADVISORY_SIZE, "64MB");
    assert!((6..12).contains(&tasks(&lesson("coalescing"))));
    assert!((4..6).contains(&tasks(&roomy)));
    assert_eq!(tasks(&with_setting(&roomy, PARALLELISM_FIRST, false)), 1);
    assert_cures(
        &report(&lesson("coalescing")),
        &report(&at_last_step("coalescing")),
    );
}

#[test]
fn each_piece_of_a_split_partition_meets_each_piece_of_the_other_side() {
    let mut join = join_of_partitions([5, 100, 5, 100], [5, 5, 100, 100], 2);
    for (key, value) in [
        (SKEW_FACTOR, "1"),
        (SKEW_THRESHOLD, "1"),
        (ADVISORY_SIZE, "1"),
        (COALESCING, "false"),
    ] {
        join = with_setting(&join, key, value);
    }
    let report = report(&join);
    assert_eq!(
        list(&report["reads"])
            .iter()
            .map(|tasks| list(tasks).len())
            .collect::<Vec<_>>(),
        [9, 9]
    );
    assert_eq!(
        rows(&report),
        [[Some((10 * 10 + 2 * 200 * 10 + 200 * 200).to_string())]]
    );
}

#[test]
fn a_partition_is_skewed_only_over_both_limits_and_split_only_if_the_join_allows() {
    let is_split = |scenario: &Value| join_in(&report(scenario)).contains("skew=true");
    let skewed = lesson("skewed-join");
    assert!(is_split(&skewed));
    assert!(!is_split(&with_setting(&skewed, SKEW_FACTOR, 1000)));
    assert!(!is_split(&with_setting(&skewed, SKEW_THRESHOLD, "256MB")));
    for (kind, splits_left) in [("LEFT", true), ("RIGHT", false), ("FULL", false)] {
        let outer_join = edited("skewed-join", "JOIN songs", &format!("{kind} JOIN songs"));
        assert_eq!(is_split(&outer_join), splits_left, "{kind}");
    }
}

#[test]
fn a_tiny_table_is_broadcast_once_it_fills_enough_partitions() {
    let id = "tiny-table-not-broadcast";
    let slow = report(&lesson(id));
    let cured = report(&at_last_step(id));
    assert_eq!(join_in(&slow), "SortMergeJoin Inner");
    assert_says(
        &slow,
        "only 4 of 200 partitions of airports hold rows, under 20%",
    );
    assert_eq!(join_in(&cured), "BroadcastHashJoin Inner BuildRight");
    assert_cures(&cured, &slow);

    let any_share = with_setting(
        &lesson(id),
        "spark.sql.adaptive.nonEmptyPartitionRatioForBroadcastJoin",
        0,
    );
    assert_eq!(join_in(&report(&any_share)), join_in(&cured));
}

#[test]
fn skew_before_a_grouping_by_the_join_key_is_split_only_by_force() {
    let slow = report(&lesson("skew-not-split"));
    let cured = report(&at_last_step("skew-not-split"));
    assert_eq!(join_in(&slow), "SortMergeJoin Inner");
    assert_says(&slow, "a split would cost another shuffle");
    assert_eq!(join_in(&cured), "SortMergeJoin(skew=true) Inner");
    assert_eq!(
        list(&cured["shuffles"]).len(),
        list(&slow["shuffles"]).len() + 1
    );
    assert_cures(&cured, &slow);

    let one_mapper = edited(
        "skew-not-split",
        "range(0, 80000, 1, 4)",
        "range(0, 80000, 1, 1)",
    );
    assert_says(
        &report(&with_setting(&one_mapper, FORCE_SPLIT, true)),
        "it can be cut only between mappers",
    );
}

#[test]
fn costly_work_after_a_small_shuffle_gets_one_task_until_coalescing_is_off() {
    let slow = report(&lesson("one-task"));
    let cured = report(&at_last_step("one-task"));
    assert_says(&slow, "8 partitions became 1 task");
    assert_cures(&cured, &slow);
    assert!(2 * number(&cured["duration_ms"]) < number(&slow["duration_ms"]));
    let smaller_tasks = with_setting(&lesson("one-task"), MIN_PARTITION_SIZE, "16KB");
    assert_cures(&report(&smaller_tasks), &slow);
    for (key, value) in [("weir.slots", 16), (PARTITIONS, 64)] {
        assert_says(
            &report(&with_setting(&lesson("one-task"), key, value)),
            "became 1 task",
        );
    }
}

#[test]
fn slowing_the_stage_that_ends_first_makes_the_other_side_the_broadcast_one() {
    let side = |rows: u32| {
        format!("(SELECT id % 9973 AS k FROM range(0, {rows}, 1, 2) WHERE id % 100 = 0)")
    };
    let race = batch(&format!(
        "SELECT COUNT(*) FROM {} a JOIN {} b ON a.k = b.k",
        side(30_000),
        side(100_000)
    ));
    let mut race = with_setting(
        &with_setting(&race, PARTITIONS, 8),
        "spark.sql.autoBroadcastJoinThreshold",
        "100KB",
    );
    let calm = report(&race);
    race["actions"] = json!([{ "do": "slow", "target": "stage.0", "at_ms": 40, "factor": 10 }]);
    let slowed = report(&race);
    assert_eq!(join_in(&calm), "BroadcastHashJoin Inner BuildLeft");
    assert_eq!(join_in(&slowed), "BroadcastHashJoin Inner BuildRight");
    assert_eq!(rows(&slowed), rows(&calm));
}
