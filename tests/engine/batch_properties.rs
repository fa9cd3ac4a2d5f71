//! Whatever plan the settings lead to, a batch query over random tables gives the naive answer.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::naive::{self, AGGREGATES, EQUAL_KEYS, NO_EQUALITY, Row};
use crate::support::{Dice, assert_rows, batch, labels, report, rows, sorted};

const JOINS: [&str; 6] = ["INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"];
const TABLES: &str = "CREATE TABLE a (k INT, v INT) USING csv OPTIONS (path 'a');
                      CREATE TABLE b (k BIGINT, v INT) USING csv OPTIONS (path 'b');";

/// Two tables, and every operator that has run over them.
pub struct Trial {
    pub dice: Dice,
    a: Vec<Row>,
    b: Vec<Row>,
    operators: BTreeSet<String>,
}

impl Trial {
    /// Few rows, maybe none, with many NULLs and duplicates.
    pub fn small(seed: u64) -> Trial {
        let mut dice = Dice::new(seed);
        let [a, b] = [(); 2].map(|()| {
            let (count, keys) = (dice.pick(&[0, 1, 5, 20, 40]), dice.pick(&[2, 6, 30]));
            (0..count)
                .map(|_| vec![dice.cell(keys), dice.cell(8)])
                .collect()
        });
        Trial {
            dice,
            a,
            b,
            operators: BTreeSet::new(),
        }
    }

    /// In each table, one key has more rows than a batch of 2048, and only a few partners in the
    /// other.
    fn with_hot_keys(seed: u64) -> Trial {
        let mut dice = Dice::new(seed);
        let [a, b] = [100, 200].map(|hot| {
            let key = |dice: &mut Dice| {
                if dice.below(4) > 0 {
                    Some(hot)
                } else {
                    dice.cell(300)
                }
            };
            let mut rows: Vec<Row> = (0..3000)
                .map(|_| vec![key(&mut dice), dice.cell(8)])
                .collect();
            rows.push(vec![Some(300 - hot), Some(4)]);
            rows
        });
        Trial {
            dice,
            a,
            b,
            operators: BTreeSet::new(),
        }
    }

    pub fn scenario(&mut self, query: &str) -> Value {
        let (mut scenario, dice) = (batch(&format!("{TABLES}\n{query}")), &mut self.dice);
        naive::add_files(&mut scenario, "a", &self.a, dice.pick(&[1, 2, 5]));
        naive::add_files(&mut scenario, "b", &self.b, dice.pick(&[1, 3]));
        scenario["settings"] = json!({
            "spark.sql.adaptive.enabled": dice.below(4) > 0,
            "spark.sql.autoBroadcastJoinThreshold": dice.pick(&["-1", "-1", "40", "10MB"]),
            "spark.sql.adaptive.autoBroadcastJoinThreshold": dice.pick(&["-1", "200", "10MB"]),
            "spark.sql.shuffle.partitions": dice.pick(&[1, 2, 7, 40]),
            "spark.sql.adaptive.coalescePartitions.minPartitionSize": dice.pick(&["1", "100", "1MB"]),
            "spark.sql.adaptive.localShuffleReader.enabled": dice.below(4) > 0,
            "weir.slots": dice.pick(&[1, 4]),
            "spark.sql.adaptive.advisoryPartitionSizeInBytes": dice.pick(&["60", "60", "5k", "64MB"]),
            "spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes": dice.pick(&["1", "1", "256MB"]),
            "spark.sql.adaptive.skewJoin.skewedPartitionFactor": dice.pick(&["0.5", "5"]),
            "spark.sql.adaptive.forceOptimizeSkewedJoin": dice.below(2) > 0,
            "spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold": dice.pick(&["0", "0", "1GB"]),
            "spark.sql.join.preferSortMergeJoin": dice.below(4) > 0,
            "spark.sql.exchange.reuse": dice.below(4) > 0,
        });
        scenario
    }

    #[track_caller]
    fn check(&mut self, query: &str, want: &[Row]) {
        let scenario = self.scenario(query);
        let report = report(&scenario);
        let order = if query.contains("ORDER BY") {
            std::convert::identity
        } else {
            sorted
        };
        assert_rows(
            &order(rows(&report)),
            &order(naive::printed(want)),
            &scenario,
        );
        self.operators
            .extend(labels(&report["final_plan"]).into_iter().map(String::from));
    }

    fn check_joins(&mut self, conditions: &[naive::Condition]) {
        for (kind, on) in JOINS
            .into_iter()
            .flat_map(|kind| conditions.iter().map(move |on| (kind, on)))
        {
            let want = naive::join(&self.a, kind, &self.b, on);
            self.check(
                &format!("SELECT * FROM a {kind} JOIN b ON {}", on.sql),
                &want,
            );
        }
    }

    fn check_aggregates(&mut self) {
        self.check(
            &format!("SELECT k, {AGGREGATES} FROM a GROUP BY k"),
            &naive::aggregate(&self.a, &[0], 1),
        );

        let values: Vec<_> = self.b.iter().map(|row| row[1]).collect();
        self.check(
            &format!("SELECT {AGGREGATES} FROM b"),
            &[naive::summary(&values)],
        );

        let mut large = naive::aggregate(&self.b, &[0], 1);
        large.retain(|group| naive::less(Some(9), group[3]));
        self.check(
            &format!("SELECT k, {AGGREGATES} FROM b GROUP BY k HAVING SUM(v) > 9"),
            &large,
        );

        let distinct: BTreeSet<Row> = self.a.iter().chain(&self.b).cloned().collect();
        self.check(
            "SELECT * FROM a UNION SELECT * FROM b",
            &Vec::from_iter(distinct),
        );
    }

    fn check_orders(&mut self) {
        let (mut ascending, mut mixed) = (self.a.clone(), self.a.clone());
        ascending.sort();
        mixed.sort_by_key(|row| (Reverse(row[1]), row[0].is_none(), row[0]));
        for (keys, want) in [("k, v", ascending), ("v DESC, k NULLS LAST", mixed)] {
            self.check(&format!("SELECT * FROM a ORDER BY {keys}"), &want);
            for limit in [0, 3, 2500] {
                self.check(
                    &format!("SELECT * FROM a ORDER BY {keys} LIMIT {limit}"),
                    &want[..limit.min(want.len())],
                );
            }
        }
        let count = vec![Some(self.a.len().min(7) as i64)];
        self.check("SELECT COUNT(*) FROM (SELECT * FROM a LIMIT 7)", &[count]);
    }
}

/// Guards against settings that never reach the operators that a test is meant for.
#[track_caller]
fn assert_ran(operators: &BTreeSet<String>, wanted: &[&str]) {
    for wanted in wanted {
        assert!(
            operators.iter().any(|label| label.starts_with(wanted)),
            "no plan had {wanted}: {operators:?}"
        );
    }
}

#[test]
fn joins_of_small_tables() {
    let mut operators = BTreeSet::new();
    for mut trial in (0..40).map(Trial::small) {
        trial.check_joins(&EQUAL_KEYS);
        trial.check_joins(&NO_EQUALITY);
        operators.append(&mut trial.operators);
    }
    assert_ran(
        &operators,
        &[
            "SortMergeJoin FullOuter",
            "SortMergeJoin LeftAnti",
            "CartesianProduct",
        ],
    );
    assert_ran(
        &operators,
        &[
            "BroadcastHashJoin Inner BuildLeft",
            "BroadcastHashJoin LeftSemi BuildRight",
        ],
    );
    assert_ran(
        &operators,
        &[
            "BroadcastNestedLoopJoin FullOuter",
            "AQEShuffleRead local",
            "AQEShuffleRead coalesced",
        ],
    );
}

#[test]
fn joins_on_keys_that_span_batches() {
    let mut operators = BTreeSet::new();
    for mut trial in (0..3).map(Trial::with_hot_keys) {
        trial.check_joins(&EQUAL_KEYS[..2]);
        operators.append(&mut trial.operators);
    }
    assert_ran(
        &operators,
        &[
            "SortMergeJoin FullOuter",
            "SortMergeJoin Inner",
            "BroadcastHashJoin",
        ],
    );
}

#[test]
fn filters_and_aggregates_above_joins() {
    for mut trial in (100..160).map(Trial::small) {
        for kind in &JOINS[..4] {
            let joined = naive::join(&trial.a, kind, &trial.b, &EQUAL_KEYS[0]);
            let from = format!("FROM a {kind} JOIN b ON a.k = b.k");
            let kept = |keep: fn(&Row) -> bool| {
                joined
                    .iter()
                    .filter(|row| keep(row))
                    .cloned()
                    .collect::<Vec<_>>()
            };
            trial.check(
                &format!("SELECT * {from} WHERE b.v > 2"),
                &kept(|row| row[3] > Some(2)),
            );
            trial.check(
                &format!("SELECT * {from} WHERE a.v IS NULL"),
                &kept(|row| row[1].is_none()),
            );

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
    const HINTS: [&str; 6] = [
        "BROADCAST(x)",
        "BROADCAST(y)",
        "MERGE(y)",
        "SHUFFLE_HASH(x)",
        "SHUFFLE_HASH(y)",
        "SHUFFLE_REPLICATE_NL(x)",
    ];
    const LAYOUTS: [&str; 7] = [
        "REPARTITION(3)",
        "REPARTITION(k)",
        "REPARTITION(4, k)",
        "REPARTITION_BY_RANGE(3, k)",
        "REBALANCE(k)",
        "COALESCE(1)",
        "COALESCE(2)",
    ];
    let mut operators = BTreeSet::new();
    for mut trial in (400..520).map(Trial::small) {
        for kind in JOINS {
            let (hint, layout) = (trial.dice.pick(&HINTS), trial.dice.pick(&LAYOUTS));
            let moved = format!("(SELECT /*+ {layout} */ * FROM a)");
            let with_itself = naive::join(&trial.a, kind, &trial.a, &EQUAL_KEYS[0]);
            trial.check(
                &format!("SELECT /*+ {hint} */ * FROM a x {kind} JOIN a y ON x.k = y.k"),
                &with_itself,
            );
            trial.check(
                &format!("SELECT * FROM {moved} x {kind} JOIN a y ON x.k = y.k"),
                &with_itself,
            );
            trial.check(
                &format!("SELECT k, {AGGREGATES} FROM {moved} GROUP BY k"),
                &naive::aggregate(&trial.a, &[0], 1),
            );

            // A second join on the same key may count on the first one's partitions, unless those
            // were split.
            let twice = naive::join(&with_itself, "SEMI", &trial.b, &EQUAL_KEYS[0]);
            trial.check(
                &format!("SELECT * FROM a x {kind} JOIN a y ON x.k = y.k SEMI JOIN b ON x.k = b.k"),
                &twice,
            );
        }
        operators.append(&mut trial.operators);
    }
    assert_ran(
        &operators,
        &[
            "ShuffledHashJoin FullOuter BuildLeft",
            "ShuffledHashJoin LeftAnti BuildRight",
            "ReusedExchange",
        ],
    );
    assert_ran(
        &operators,
        &[
            "SortMergeJoin(skew=true) Inner",
            "SortMergeJoin(skew=true) LeftOuter",
            "ShuffledHashJoin(skew=true)",
        ],
    );
    assert_ran(
        &operators,
        &[
            "AQEShuffleRead coalesced and skewed",
            "Exchange RoundRobinPartitioning",
            "EmptyRelation",
        ],
    );
}

#[test]
fn aggregates() {
    (200..260)
        .map(Trial::small)
        .chain((3..6).map(Trial::with_hot_keys))
        .for_each(|mut trial| trial.check_aggregates());
}

#[test]
fn orders_and_limits() {
    (300..340)
        .map(Trial::small)
        .chain((6..9).map(Trial::with_hot_keys))
        .for_each(|mut trial| trial.check_orders());
}
