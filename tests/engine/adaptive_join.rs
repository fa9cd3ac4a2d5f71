//! What the `adaptive-join` lesson claims, and each reason for which its join stays as it was
//! planned.

use serde_json::{Value, json};

use crate::support::{TextRow, labels, lesson, list, report, rows, sorted, text, with_setting};

/// The lesson's query, by a loop over its sales.
fn true_sums() -> Vec<TextRow> {
    let mut sums = [0; 3];
    for id in 0..120_000_usize {
        let shop = id * 7919 % (1 + id % 40_000);
        if shop % 200 == 7 {
            sums[shop % 3] += 5 + id % 95;
        }
    }
    let row = |(region, sum): (&str, usize)| vec![Some(region.to_owned()), Some(sum.to_string())];
    ["north", "south", "west"]
        .into_iter()
        .zip(sums)
        .map(row)
        .collect()
}

fn join_in(plan: &Value) -> &str {
    labels(plan)
        .into_iter()
        .find(|label| label.contains("Join"))
        .expect("the plan has a join")
}

fn reads_in(plan: &Value) -> Vec<&str> {
    labels(plan)
        .into_iter()
        .filter_map(|label| label.strip_prefix("AQEShuffleRead "))
        .collect()
}

/// Whether the join changed when it was last planned, and why.
fn last_join_decision(report: &Value) -> (bool, &str) {
    let decision = list(&report["decisions"])
        .iter()
        .rfind(|decision| decision["rule"] == "AdaptiveJoinSelection");
    decision
        .map(|decision| (decision["applied"] == true, text(&decision["reason"])))
        .expect("the join was replanned")
}

fn lesson_with(from: &str, to: &str) -> Value {
    let mut scenario = lesson("adaptive-join");
    assert!(
        text(&scenario["sql"]).contains(from),
        "the lesson no longer says `{from}`"
    );
    scenario["sql"] = text(&scenario["sql"]).replace(from, to).into();
    scenario
}

#[track_caller]
fn assert_kept(report: &Value, join: &str, because: &str) {
    assert_eq!(join_in(&report["final_plan"]), join);
    let (changed, reason) = last_join_decision(report);
    assert!(!changed && reason.contains(because), "{reason}");
}

#[test]
fn sort_merge_becomes_broadcast_with_local_and_coalesced_reads() {
    let report = report(&lesson("adaptive-join"));
    assert_eq!(join_in(&report["initial_plan"]), "SortMergeJoin Inner");
    assert_eq!(
        join_in(&report["final_plan"]),
        "BroadcastHashJoin Inner BuildRight"
    );
    assert_eq!(
        reads_in(&report["final_plan"]),
        ["coalesced", "local", "local"]
    );
    assert_eq!(report["reads"][0], json!([["coalesced", 0, 8]]));
    assert_eq!(
        report["reads"][1],
        json!([0, 1, 2, 3].map(|mapper| json!(["local", mapper, 0, 8])))
    );
    assert_eq!(sorted(rows(&report)), true_sums());

    // 200 rare shops, each 8 bytes of NULL bits, two fields and a padded region.
    assert_eq!(report["shuffles"][2]["data_size"], 200 * 32);
    let (changed, reason) = last_join_decision(&report);
    assert!(
        changed && reason.contains("6.2 KiB") && reason.contains("100 KiB"),
        "{reason}"
    );
}

#[test]
fn without_adaptive_execution_the_first_plan_gives_the_same_rows() {
    let report = report(&with_setting(
        &lesson("adaptive-join"),
        "spark.sql.adaptive.enabled",
        false,
    ));
    assert_eq!(join_in(&report["final_plan"]), "SortMergeJoin Inner");
    assert_eq!(report["final_plan"], report["initial_plan"]);
    assert_eq!(sorted(rows(&report)), true_sums());
}

#[test]
fn without_the_local_reader_the_broadcast_join_reads_by_partition() {
    let key = "spark.sql.adaptive.localShuffleReader.enabled";
    let report = report(&with_setting(&lesson("adaptive-join"), key, false));
    assert_eq!(
        join_in(&report["final_plan"]),
        "BroadcastHashJoin Inner BuildRight"
    );
    assert_eq!(reads_in(&report["final_plan"]), ["coalesced"; 3]);
    assert_eq!(sorted(rows(&report)), true_sums());
}

#[test]
fn a_side_one_byte_over_the_threshold_is_not_broadcast() {
    let at = |bytes: u32| {
        report(&with_setting(
            &lesson("adaptive-join"),
            "spark.sql.autoBroadcastJoinThreshold",
            bytes,
        ))
    };
    assert_eq!(
        join_in(&at(6400)["final_plan"]),
        "BroadcastHashJoin Inner BuildRight"
    );
    let over = at(6399);
    assert_kept(&over, "SortMergeJoin Inner", "shops measured 6.2 KiB, over");
    assert_eq!(sorted(rows(&over)), true_sums());
}

#[test]
fn a_side_that_leaves_most_of_200_partitions_empty_is_not_broadcast() {
    let rarer = lesson_with("id % 200 = 8", "id % 2000 = 8");
    let (dense, sparse) = (
        report(&rarer),
        report(&with_setting(&rarer, "spark.sql.shuffle.partitions", 200)),
    );
    assert_eq!(
        join_in(&dense["final_plan"]),
        "BroadcastHashJoin Inner BuildRight"
    );
    assert_kept(&sparse, "SortMergeJoin Inner", "of 200 partitions");
    assert_eq!(sorted(rows(&sparse)), sorted(rows(&dense)));
}

#[test]
fn the_outer_side_is_not_broadcast_however_small() {
    let report = report(&lesson_with("JOIN shops", "RIGHT JOIN shops"));
    assert_kept(
        &report,
        "SortMergeJoin RightOuter",
        "shops cannot be broadcast",
    );
    assert_eq!(sorted(rows(&report)), true_sums());
}
