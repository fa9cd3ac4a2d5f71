//! Proves that whatever plan the settings lead to, a batch query returns the right rows.
//!
//! This is differential testing. Each trial draws two random tables, `a(k, v)` and `b(k, v)`, and
//! answers a query twice: with the engine, and with the plain loops of `naive.rs`. Each run of the
//! engine draws its own settings, so the same query meets every join strategy and adaptive rule.
//! The tests end by checking that the plans really did use the operators that they are meant for.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::naive::{self, AGGREGATES, Cell, EQUAL_KEYS, NO_EQUALITY, Row};
use crate::support::{Dice, assert_rows, batch, labels, report, rows, sorted};

const JOINS: [&str; 6] = ["INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"];
/// The keys have different types, so that a join has to cast one of them.
const TABLES: &str = "CREATE TABLE a (k INT, v INT) USING csv OPTIONS (path 'a');
                      CREATE TABLE b (k BIGINT, v INT) USING csv OPTIONS (path 'b');";

/// Two random tables, and the label of every operator that has run over them.
pub struct BatchTrial {
    pub dice: Dice,
    a: Vec<Row>,
    b: Vec<Row>,
    operators: BTreeSet<String>,
}

/// Few rows, maybe none, with many NULLs and duplicates.
fn small_table(dice: &mut Dice) -> Vec<Row> {
    let count = dice.pick(&[0, 1, 5, 20, 40]);
    let keys = dice.pick(&[2, 6, 30]);
    (0..count)
        .map(|_| vec![dice.cell(keys), dice.cell(8)])
        .collect()
}

/// A table in which `hot_key` has more rows than a batch of 2048, and `rare_key` has at least one.
fn skewed_table(hot_key: i64, rare_key: i64, dice: &mut Dice) -> Vec<Row> {
    let mut rows = Vec::new();
    for _ in 0..3000 {
        let key = if dice.below(4) > 0 {
            Some(hot_key)
        } else {
            dice.cell(300)
        };
        rows.push(vec![key, dice.cell(8)]);
    }
    rows.push(vec![Some(rare_key), Some(4)]);
    rows
}

/// Thresholds of a few bytes make tiny tables count as large or skewed.
fn random_settings(dice: &mut Dice) -> Value {
    json!({
        "spark.sql.adaptive.enabled": dice.below(4) > 0,
        "spark.sql.autoBroadcastJoinThreshold": dice.pick(&["-1", "-1", "40", "10MB"]),
        "spark.sql.adaptive.autoBroadcastJoinThreshold": dice.pick(&["-1", "200", "10MB"]),
        "spark.sql.shuffle.partitions": dice.pick(&[1, 2, 7, 40]),
        "spark.sql.adaptive.coalescePartitions.minPartitionSize": dice.pick(&["1", "100", "1MB"]),
        "spark.sql.adaptive.localShuffleReader.enabled": dice.below(4) > 0,
        "weir.slots": dice.pick(&[1, 4]),
        "spark.sql.adaptive.advisoryPartitionSizeInBytes": dice.pick(&["60", "60", "5k", "64MB"]),
        "spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes":
            dice.pick(&["1", "1", "256MB"]),
        "spark.sql.adaptive.skewJoin.skewedPartitionFactor": dice.pick(&["0.5", "5"]),
        "spark.sql.adaptive.forceOptimizeSkewedJoin": dice.below(2) > 0,
        "spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold": dice.pick(&["0", "0", "1GB"]),
        "spark.sql.join.preferSortMergeJoin": dice.below(4) > 0,
        "spark.sql.exchange.reuse": dice.below(4) > 0,
    })
}

impl BatchTrial {
    pub fn small(seed: u64) -> BatchTrial {
        let mut dice = Dice::new(seed);
        let a = small_table(&mut dice);
        let b = small_table(&mut dice);
        BatchTrial {
            dice,
            a,
            b,
            operators: BTreeSet::new(),
        }
    }

    /// Each table's hot key has only a few partners in the other, so the join's result stays small.
    fn with_hot_keys(seed: u64) -> BatchTrial {
        let mut dice = Dice::new(seed);
        let a = skewed_table(100, 200, &mut dice);
        let b = skewed_table(200, 100, &mut dice);
        BatchTrial {
            dice,
            a,
            b,
            operators: BTreeSet::new(),
        }
    }

    /// The query over the trial's tables. Each call draws a new layout of files and new settings.
    pub fn scenario(&mut self, query: &str) -> Value {
        let mut scenario = batch(&format!("{TABLES}\n{query}"));
        naive::add_files(&mut scenario, "a", &self.a, self.dice.pick(&[1, 2, 5]));
        naive::add_files(&mut scenario, "b", &self.b, self.dice.pick(&[1, 3]));
        scenario["settings"] = random_settings(&mut self.dice);
        scenario
    }

    /// The query has to return these rows. Their order counts only if the query asks for one.
    #[track_caller]
    fn check(&mut self, query: &str, want: &[Row]) {
        let scenario = self.scenario(query);
        let report = report(&scenario);
        let mut got = rows(&report);
        let mut want = naive::printed(want);
        if !query.contains("ORDER BY") {
            got = sorted(got);
            want = sorted(want);
        }
        assert_rows(&got, &want, &scenario);

        for label in labels(&report["final_plan"]) {
            self.operators.insert(label.to_owned());
        }
    }

    fn check_joins(&mut self, conditions: &[naive::Condition]) {
        for kind in JOINS {
            for on in conditions {
                let query = format!("SELECT * FROM a {kind} JOIN b ON {}", on.sql);
                self.check(&query, &naive::join(&self.a, kind, &self.b, on));
            }
        }
    }

    fn check_aggregates(&mut self) {
        let query = format!("SELECT k, {AGGREGATES} FROM a GROUP BY k");
        self.check(&query, &naive::aggregate(&self.a, &[0], 1));

        // Without GROUP BY there is one row, even for an empty table.
        let values: Vec<Cell> = self.b.iter().map(|row| row[1]).collect();
        let query = format!("SELECT {AGGREGATES} FROM b");
        self.check(&query, &[naive::summary(&values)]);

        let mut large_groups = naive::aggregate(&self.b, &[0], 1);
        large_groups.retain(|group| naive::less(Some(9), group[naive::SUM]));
        let query = format!("SELECT k, {AGGREGATES} FROM b GROUP BY k HAVING SUM(v) > 9");
        self.check(&query, &large_groups);

        let distinct: BTreeSet<Row> = self.a.iter().chain(&self.b).cloned().collect();
        let query = "SELECT * FROM a UNION SELECT * FROM b";
        self.check(query, &Vec::from_iter(distinct));
    }

    fn check_orders(&mut self) {
        // Rust sorts `None` first, as Spark sorts NULL in ascending order.
        let ascending = sorted(self.a.clone());
        let mut mixed = self.a.clone();
        mixed.sort_by_key(|row| (Reverse(row[1]), row[0].is_none(), row[0]));

        for (keys, want) in [("k, v", ascending), ("v DESC, k NULLS LAST", mixed)] {
            self.check(&format!("SELECT * FROM a ORDER BY {keys}"), &want);
            for limit in [0, 3, 2500] {
                let query = format!("SELECT * FROM a ORDER BY {keys} LIMIT {limit}");
                self.check(&query, &want[..limit.min(want.len())]);
            }
        }

        // Without an order, any seven rows will do, so only their number is checked.
        let count = vec![Some(self.a.len().min(7) as i64)];
        self.check("SELECT COUNT(*) FROM (SELECT * FROM a LIMIT 7)", &[count]);
    }
}

/// Guards against settings that never reach the operators that a test is meant for.
#[track_caller]
fn assert_ran(operators: &BTreeSet<String>, wanted: &[&str]) {
    for wanted in wanted {
        let has_run = operators.iter().any(|label| label.starts_with(wanted));
        assert!(has_run, "no plan had {wanted}: {operators:?}");
    }
}

#[test]
fn joins_of_small_tables() {
    let mut operators = BTreeSet::new();
    for mut trial in (0..40).map(BatchTrial::small) {
        trial.check_joins(&EQUAL_KEYS);
        trial.check_joins(&NO_EQUALITY);
        operators.append(&mut trial.operators);
    }
    let wanted = [
        "SortMergeJoin FullOuter",
        "SortMergeJoin LeftAnti",
        "CartesianProduct",
        "BroadcastHashJoin Inner BuildLeft",
        "BroadcastHashJoin LeftSemi BuildRight",
        "BroadcastNestedLoopJoin FullOuter",
        "AQEShuffleRead local",
        "AQEShuffleRead coalesced",
    ];
    assert_ran(&operators, &wanted);
}

#[test]
fn joins_on_keys_that_span_batches() {
    let mut operators = BTreeSet::new();
    for mut trial in (0..3).map(BatchTrial::with_hot_keys) {
        trial.check_joins(&EQUAL_KEYS[..2]);
        operators.append(&mut trial.operators);
    }
    let wanted = [
        "SortMergeJoin FullOuter",
        "SortMergeJoin Inner",
        "BroadcastHashJoin",
    ];
    assert_ran(&operators, &wanted);
}

/// A filter above an outer join sees the NULLs that the join pads with, so the optimizer may not
/// always push it down.
#[test]
fn filters_and_aggregates_above_joins() {
    for mut trial in (100..160).map(BatchTrial::small) {
        for kind in ["INNER", "LEFT", "RIGHT", "FULL"] {
            // These rows are `(a.k, a.v, b.k, b.v)`.
            let joined = naive::join(&trial.a, kind, &trial.b, &EQUAL_KEYS[0]);
            let from = format!("FROM a {kind} JOIN b ON a.k = b.k");

            let mut want = joined.clone();
            want.retain(|row| row[3] > Some(2));
            trial.check(&format!("SELECT * {from} WHERE b.v > 2"), &want);

            let mut want = joined.clone();
            want.retain(|row| row[1].is_none());
            trial.check(&format!("SELECT * {from} WHERE a.v IS NULL"), &want);

            // Grouping by a join key may reuse the join's partitioning, but only if that side is
            // never padded.
            for (key, position) in [("a.k", 0), ("b.k", 2)] {
                let query =
                    format!("SELECT k, {AGGREGATES} FROM (SELECT {key}, b.v {from}) GROUP BY k");
                trial.check(&query, &naive::aggregate(&joined, &[position], 3));
            }
        }
    }
}

#[test]
fn hints_and_self_joins_change_no_row() {
    const JOIN_HINTS: [&str; 6] = [
        "BROADCAST(x)",
        "BROADCAST(y)",
        "MERGE(y)",
        "SHUFFLE_HASH(x)",
        "SHUFFLE_HASH(y)",
        "SHUFFLE_REPLICATE_NL(x)",
    ];
    const PARTITIONING_HINTS: [&str; 7] = [
        "REPARTITION(3)",
        "REPARTITION(k)",
        "REPARTITION(4, k)",
        "REPARTITION_BY_RANGE(3, k)",
        "REBALANCE(k)",
        "COALESCE(1)",
        "COALESCE(2)",
    ];
    let mut operators = BTreeSet::new();
    for mut trial in (400..520).map(BatchTrial::small) {
        for kind in JOINS {
            let hint = trial.dice.pick(&JOIN_HINTS);
            let partitioning = trial.dice.pick(&PARTITIONING_HINTS);
            let repartitioned = format!("(SELECT /*+ {partitioning} */ * FROM a)");
            let self_join = naive::join(&trial.a, kind, &trial.a, &EQUAL_KEYS[0]);

            let query = format!("SELECT /*+ {hint} */ * FROM a x {kind} JOIN a y ON x.k = y.k");
            trial.check(&query, &self_join);

            let query = format!("SELECT * FROM {repartitioned} x {kind} JOIN a y ON x.k = y.k");
            trial.check(&query, &self_join);

            let query = format!("SELECT k, {AGGREGATES} FROM {repartitioned} GROUP BY k");
            trial.check(&query, &naive::aggregate(&trial.a, &[0], 1));

            // A second join on the same key may count on the first one's partitions, unless those
            // were split.
            let query =
                format!("SELECT * FROM a x {kind} JOIN a y ON x.k = y.k SEMI JOIN b ON x.k = b.k");
            let want = naive::join(&self_join, "SEMI", &trial.b, &EQUAL_KEYS[0]);
            trial.check(&query, &want);
        }
        operators.append(&mut trial.operators);
    }
    let wanted = [
        "ShuffledHashJoin FullOuter BuildLeft",
        "ShuffledHashJoin LeftAnti BuildRight",
        "ReusedExchange",
        "SortMergeJoin(skew=true) Inner",
        "SortMergeJoin(skew=true) LeftOuter",
        "ShuffledHashJoin(skew=true)",
        "AQEShuffleRead coalesced and skewed",
        "Exchange RoundRobinPartitioning",
        "EmptyRelation",
    ];
    assert_ran(&operators, &wanted);
}

#[test]
fn aggregates() {
    for seed in 200..260 {
        BatchTrial::small(seed).check_aggregates();
    }
    for seed in 3..6 {
        BatchTrial::with_hot_keys(seed).check_aggregates();
    }
}

#[test]
fn orders_and_limits() {
    for seed in 300..340 {
        BatchTrial::small(seed).check_orders();
    }
    for seed in 6..9 {
        BatchTrial::with_hot_keys(seed).check_orders();
    }
}
