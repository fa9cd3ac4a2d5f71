//! Proves that no optimizer rule, join strategy or partitioning changes a query's rows.
//!
//! No naive model can answer an arbitrary query, so this test compares the engine with itself. It
//! builds a random query from a small grammar, and runs it first in the plainest way: with the
//! optional rules off, one partition and no adaptive execution. Every cleverer run must return the
//! same rows.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::batch_properties::BatchTrial;
use crate::support::{Dice, assert_rows, list, report, rows, sorted, text, with_setting};

/// The rules that the plainest run leaves out.
const RULES: &[&str] = &[
    "BooleanSimplification",
    "CollapseProject",
    "CollapseRepartition",
    "CollapseWindow",
    "ColumnPruning",
    "CombineUnions",
    "ConstantFolding",
    "ConvertToLocalRelation",
    "CostBasedJoinReorder",
    "EliminateLimits",
    "EliminateOuterJoin",
    "EliminateSorts",
    "InferFiltersFromConstraints",
    "InferWindowGroupLimit",
    "LimitPushDown",
    "LimitPushDownThroughWindow",
    "MergeSubplans",
    "OptimizeOneRowPlan",
    "PropagateEmptyRelation",
    "PruneFilters",
    "PushDownLeftSemiAntiJoin",
    "PushDownPredicates",
    "PushExtraPredicateThroughJoin",
    "PushPredicateThroughJoin",
    "PushProjectionThroughUnion",
    "RemoveLiteralFromGroupExpressions",
    "RemoveRedundantAggregates",
    "ReorderJoin",
    "ReplaceExceptWithFilter",
    "TransposeWindow",
    "UnwrapCastInBinaryComparison",
];

/// Rules that few queries trigger. The test fails unless each has applied to some query.
const RARE_RULES: &[&str] = &[
    "CostBasedJoinReorder",
    "EliminateOuterJoin",
    "InferWindowGroupLimit",
    "LimitPushDown",
    "MergeSubplans",
    "ReorderJoin",
    "PushExtraPredicateThroughJoin",
    "ReplaceExceptWithFilter",
    "RewriteDistinctAggregates",
    "SkipFiles",
    "AQEPropagateEmptyRelation",
];

/// The grammar. Each shape is a query with the whole-number columns `k` and `v`, and with these
/// holes:
///
/// - `@` is another random relation, and `=@` is the previous one again.
/// - `?x` is one of the [`PREDICATES`], on the table `x`.
/// - `~` is one of the [`CONDITIONS`] between `x` and `y`.
/// - `%` before `JOIN` is a kind of join.
const SHAPES: &[&str] = &[
    "SELECT * FROM @ x WHERE ?x",
    "SELECT v AS k, k + 1 AS v FROM @ x WHERE ?x AND ?x",
    "SELECT nullif(k % 3, 0) AS k, CASE WHEN ?x THEN 1 ELSE v END AS v FROM @ x",
    "SELECT /*+ REPARTITION(3, k) */ * FROM (SELECT /*+ REPARTITION(v) */ * FROM @ x)",
    "SELECT x.k, y.v FROM @ x % JOIN @ y ON ~",
    "SELECT y.k, x.v FROM @ x % JOIN @ y ON ~ WHERE ?x OR ?y",
    "SELECT x.k, y.v FROM @ x % JOIN @ y ON ~ AND ?y WHERE ?x",
    "SELECT x.v AS k, y.k AS v FROM @ x % JOIN @ y ON ~ WHERE (?x AND ?y) OR (?x AND ?y)",
    "SELECT /*+ SHUFFLE_HASH(x) */ x.k, y.v FROM @ x % JOIN @ y ON ~ WHERE ?y",
    "SELECT DISTINCT x.k, x.v FROM @ x LEFT JOIN @ y ON ~",
    "SELECT x.k, z.v FROM @ x, @ z, @ y WHERE ~ AND y.v = z.k",
    "SELECT x.v AS k, z.v FROM a x JOIN b y ON x.k = y.k JOIN a z ON z.k = y.v WHERE ?x",
    "SELECT * FROM @ x SEMI JOIN @ y ON ~",
    "SELECT x.* FROM @ x JOIN b z ON x.v = z.k ANTI JOIN @ y ON ~",
    "SELECT * FROM @ x WHERE EXISTS (SELECT 1 FROM @ y WHERE ~)",
    "SELECT * FROM @ x WHERE ?x OR NOT EXISTS (SELECT 1 FROM @ y WHERE ~)",
    "SELECT * FROM @ x WHERE k NOT IN (SELECT v FROM @ y WHERE ?y)",
    "SELECT * FROM @ x WHERE v IN (SELECT v FROM @ y WHERE ~) AND ?x",
    "SELECT k, (SELECT count(*) FROM @ y WHERE ~) AS v FROM @ x",
    "SELECT * FROM @ x WHERE v <= (SELECT max(v) FROM @ y WHERE ~)",
    "SELECT * FROM @ x WHERE k > (SELECT min(v) FROM @ y)",
    "SELECT k, sum(v) AS v FROM @ x GROUP BY k",
    "SELECT * FROM (SELECT k, max(v) AS v, 7 AS c FROM @ x GROUP BY k, c) x WHERE ?x",
    "SELECT count(DISTINCT k) + count(*) AS k, sum(DISTINCT v) AS v FROM @ x",
    "SELECT k, count(DISTINCT v) FILTER (WHERE ?x) + min(v) AS v FROM @ x GROUP BY k",
    "SELECT k, count(DISTINCT v) AS v FROM @ x GROUP BY ROLLUP (k)",
    "SELECT min(k) AS k, count(*) AS v FROM @ x UNION ALL SELECT max(v), sum(k) FROM =@ x",
    "SELECT DISTINCT * FROM (SELECT k, count(*) AS v FROM @ x GROUP BY k) x",
    "SELECT * FROM @ x UNION SELECT * FROM @ y UNION SELECT v, k FROM @ z",
    "SELECT v AS k, k AS v FROM (SELECT * FROM @ x UNION ALL SELECT * FROM @ y) x WHERE ?x",
    "SELECT k, sum(v) AS v
     FROM (SELECT k, min(v) v FROM @ x GROUP BY k UNION ALL SELECT k, max(v) FROM @ y GROUP BY k)
     GROUP BY k",
    "SELECT * FROM @ x EXCEPT SELECT * FROM =@ x WHERE ?x",
    "SELECT * FROM @ x EXCEPT ALL SELECT * FROM @ y",
    "SELECT * FROM @ x INTERSECT ALL SELECT * FROM @ y",
    "SELECT * FROM (SELECT * FROM @ x ORDER BY k, v DESC LIMIT 6 OFFSET 1) x WHERE ?x",
    "SELECT count(*) AS k, 1 AS v FROM (SELECT 1 FROM @ x LEFT JOIN @ y ON ~ LIMIT 5)",
    "SELECT * FROM (SELECT * FROM @ x ORDER BY v) x ORDER BY k",
    "SELECT k, v
     FROM (SELECT *, rank() OVER (PARTITION BY k ORDER BY v) AS n FROM @ x) x
     WHERE n <= 2 AND ?x",
    "SELECT k, n AS v FROM (SELECT *, row_number() OVER (ORDER BY v, k) AS n FROM @ x) WHERE n < 4",
    "SELECT count(*) OVER (PARTITION BY k, v) AS k, sum(v) OVER (PARTITION BY k) AS v FROM @ x",
];

const PREDICATES: &[&str] = &[
    "t.k = 1",
    "t.k < 4",
    "t.v > 2",
    "t.v IS NULL",
    "t.k IS NOT NULL",
    "t.k IN (0, 2, 3)",
    "t.k + t.v BETWEEN 3 AND 8",
    "NOT (t.v < 3 OR t.k = 0)",
    "coalesce(t.v, 9) > 5",
    "t.k <=> t.v",
    "1 + 1 = 3",
];

const CONDITIONS: &[&str] = &[
    "x.k = y.k",
    "x.k = y.k",
    "x.v = y.k",
    "y.v = x.v AND x.k = y.k",
    "x.k <=> y.k",
    "x.k = y.k AND x.v < y.v",
    "x.k > y.v + 4",
];

/// The relations that have no holes.
const LEAVES: &[&str] = &[
    "a",
    "b",
    "a",
    "b",
    "(SELECT * FROM VALUES (1, 2), (1, NULL), (NULL, 5) t(k, v))",
    "(SELECT id AS k, id DIV 2 AS v FROM range(7))",
];

/// A random relation, with shapes nested at most `depth` deep.
fn relation(dice: &mut Dice, depth: u64) -> String {
    if depth == 0 {
        return dice.pick(LEAVES).into();
    }
    let shape = dice.pick(SHAPES);
    let join_kind = dice.pick(&["INNER", "LEFT", "RIGHT", "FULL"]);
    let shape = shape.replace("% JOIN", &format!("{join_kind} JOIN"));

    let mut previous_relation = String::new();
    let mut words = Vec::new();
    for word in shape.split(' ') {
        let filled = match word.trim_matches(['(', ')']) {
            "@" => {
                let inner_depth = dice.below(depth);
                previous_relation = relation(dice, inner_depth);
                previous_relation.clone()
            }
            "=@" => previous_relation.clone(),
            "~" => word.replace('~', dice.pick(CONDITIONS)),
            hole @ ("?x" | "?y") => {
                let table = &hole[1..];
                let predicate = dice.pick(PREDICATES).replace("t.", &format!("{table}."));
                word.replace(hole, &predicate)
            }
            _ => word.into(),
        };
        words.push(filled);
    }
    format!("(SELECT k, v FROM ({}))", words.join(" "))
}

/// Statistics let the optimizer reorder joins by cost.
const WITH_STATISTICS: &str = "
    SET spark.sql.cbo.enabled = true;
    SET spark.sql.cbo.joinReorder.enabled = true;
    ANALYZE TABLE a COMPUTE STATISTICS FOR ALL COLUMNS;
    ANALYZE TABLE b COMPUTE STATISTICS;";

/// In a table that is stored in order, a scan can skip files.
const WITH_SORTED_FILES: &str = "
    CREATE TABLE c AS SELECT * FROM a ORDER BY k;
    DROP TABLE a;
    CREATE VIEW a AS SELECT * FROM c;";

fn without_rules(scenario: &Value, rules: &[&str]) -> Value {
    with_setting(
        scenario,
        "spark.sql.optimizer.excludedRules",
        rules.join(","),
    )
}

fn plainest_report(trial: &mut BatchTrial, query: &str) -> Value {
    let mut scenario = trial.scenario(query);
    scenario["settings"] = json!({
        "spark.sql.adaptive.enabled": false,
        "spark.sql.shuffle.partitions": 1,
    });
    let report = report(&without_rules(&scenario, RULES));
    assert_eq!(report["warnings"], json!([]), "a rule is misnamed");
    report
}

/// The query under random settings: once without a random third of the rules, in case one rule
/// depends on another, and three times with them all.
fn variants(trial: &mut BatchTrial, query: &str) -> Vec<Value> {
    let scenario = trial.scenario(query);
    let mut excluded = RULES.to_vec();
    excluded.retain(|_| trial.dice.below(3) == 0);

    let mut variants = vec![without_rules(&scenario, &excluded)];
    for setup in ["", WITH_STATISTICS, WITH_SORTED_FILES] {
        variants.push(trial.scenario(&format!("{setup}\n{query}")));
    }
    variants
}

#[test]
fn no_rule_or_setting_changes_a_row() {
    let mut applied = BTreeSet::new();
    for seed in 0..400 {
        let mut trial = BatchTrial::small(seed);
        let query = format!("SELECT * FROM {}", relation(&mut trial.dice, 2));
        let want = sorted(rows(&plainest_report(&mut trial, &query)));

        for scenario in variants(&mut trial, &query) {
            let report = report(&scenario);
            assert_rows(&sorted(rows(&report)), &want, &scenario);
            for decision in list(&report["decisions"]) {
                if decision["applied"] == true {
                    applied.insert(text(&decision["rule"]).to_owned());
                }
            }
        }
    }
    for &rule in RARE_RULES {
        assert!(applied.contains(rule), "no query reached {rule}");
    }
}
