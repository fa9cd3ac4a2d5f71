//! Proves what the `adaptive-join` lesson claims, and each reason for which its join can stay as it
//! was planned.
//!
//! The lesson joins sales with a few rare shops. The planner cannot know how few, so it picks a
//! sort-merge join. Adaptive query execution measures the shops once their shuffle is written, and
//! switches to a broadcast join. Each test changes one setting or one word of the query, and reads
//! the final plan and the reason that the report gives for it. The rows must never change.

use serde_json::{Value, json};

use crate::support::{
    TextRow, assert_contains, labels, lesson, list, report, rows, sorted, text, with_edit,
    with_setting,
};

const SORT_MERGE: &str = "SortMergeJoin Inner";
const BROADCAST: &str = "BroadcastHashJoin Inner BuildRight";

/// The lesson's query, by a loop over its sales.
fn true_sums() -> Vec<TextRow> {
    let mut sums = [0; 3];
    for id in 0..120_000_usize {
        let shop = id * 7919 % (1 + id % 40_000);
        let is_rare_shop = shop % 200 == 7;
        if is_rare_shop {
            let region = shop % 3;
            sums[region] += 5 + id % 95;
        }
    }
    let regions = ["north", "south", "west"].into_iter().zip(sums);
    regions
        .map(|(region, sum)| vec![Some(region.to_owned()), Some(sum.to_string())])
        .collect()
}

fn report_with(key: &str, value: impl Into<Value>) -> Value {
    report(&with_setting(&lesson("adaptive-join"), key, value))
}

fn join_in(plan: &Value) -> &str {
    let join = labels(plan)
        .into_iter()
        .find(|label| label.contains("Join"));
    join.expect("the plan has a join")
}

/// How each shuffle of the plan is read, from the root down.
fn shuffle_reads_in(plan: &Value) -> Vec<&str> {
    labels(plan)
        .into_iter()
        .filter_map(|label| label.strip_prefix("AQEShuffleRead "))
        .collect()
}

/// What was decided when the join was last planned.
fn last_join_decision(report: &Value) -> &Value {
    list(&report["decisions"])
        .iter()
        .rfind(|decision| decision["rule"] == "AdaptiveJoinSelection")
        .expect("the join was replanned")
}

#[track_caller]
fn assert_kept(report: &Value, join: &str, because: &str) {
    assert_eq!(join_in(&report["final_plan"]), join);
    let decision = last_join_decision(report);
    assert_eq!(decision["applied"], false, "{decision}");
    assert_contains(text(&decision["reason"]), because);
}

#[test]
fn sort_merge_becomes_broadcast_with_local_and_coalesced_reads() {
    let report = report(&lesson("adaptive-join"));
    assert_eq!(join_in(&report["initial_plan"]), SORT_MERGE);
    assert_eq!(join_in(&report["final_plan"]), BROADCAST);
    assert_eq!(sorted(rows(&report)), true_sums());

    // There are 200 rare shops. Each takes 32 bytes: the NULL bits, two fields and a padded region.
    assert_eq!(report["shuffles"][2]["data_size"], 200 * 32);
    let decision = last_join_decision(&report);
    assert_eq!(decision["applied"], true, "{decision}");
    assert_contains(text(&decision["reason"]), "6.2 KiB");
    assert_contains(text(&decision["reason"]), "100 KiB");

    // A broadcast join needs no partitioning, so each task reads all 8 partitions of one mapper.
    // The aggregate's 8 partitions are small enough for one task.
    assert_eq!(
        shuffle_reads_in(&report["final_plan"]),
        ["coalesced", "local", "local"]
    );
    assert_eq!(report["reads"][0], json!([["coalesced", 0, 8]]));
    let local_reads = [0, 1, 2, 3].map(|mapper| json!(["local", mapper, 0, 8]));
    assert_eq!(report["reads"][1], json!(local_reads));
}

#[test]
fn without_adaptive_execution_the_first_plan_returns_the_same_rows() {
    let report = report_with("spark.sql.adaptive.enabled", false);
    assert_eq!(join_in(&report["final_plan"]), SORT_MERGE);
    assert_eq!(report["final_plan"], report["initial_plan"]);
    assert_eq!(sorted(rows(&report)), true_sums());
}

#[test]
fn without_the_local_reader_the_broadcast_join_reads_by_partition() {
    let report = report_with("spark.sql.adaptive.localShuffleReader.enabled", false);
    assert_eq!(join_in(&report["final_plan"]), BROADCAST);
    assert_eq!(shuffle_reads_in(&report["final_plan"]), ["coalesced"; 3]);
    assert_eq!(sorted(rows(&report)), true_sums());
}

#[test]
fn a_side_one_byte_over_the_threshold_is_not_broadcast() {
    let threshold = "spark.sql.autoBroadcastJoinThreshold";
    let fits = report_with(threshold, 6400);
    assert_eq!(join_in(&fits["final_plan"]), BROADCAST);

    let over = report_with(threshold, 6399);
    assert_kept(&over, SORT_MERGE, "shops measured 6.2 KiB, over");
    assert_eq!(sorted(rows(&over)), true_sums());
}

/// A shuffled join finishes at once for each empty partition, so Spark prefers it for such a side.
#[test]
fn a_side_that_leaves_most_of_200_partitions_empty_is_not_broadcast() {
    let rarer_shops = with_edit(&lesson("adaptive-join"), "id % 200 = 8", "id % 2000 = 8");
    let dense = report(&rarer_shops);
    assert_eq!(join_in(&dense["final_plan"]), BROADCAST);

    let sparse = report(&with_setting(
        &rarer_shops,
        "spark.sql.shuffle.partitions",
        200,
    ));
    assert_kept(&sparse, SORT_MERGE, "of 200 partitions");
    assert_eq!(sorted(rows(&sparse)), sorted(rows(&dense)));
}

/// Every task would hold all the shops, and none could know which shops no other task had matched.
#[test]
fn the_outer_side_is_not_broadcast_however_small() {
    let outer = with_edit(&lesson("adaptive-join"), "JOIN shops", "RIGHT JOIN shops");
    let report = report(&outer);
    assert_kept(
        &report,
        "SortMergeJoin RightOuter",
        "shops cannot be broadcast",
    );
    assert_eq!(sorted(rows(&report)), true_sums());
}
