//! Random queries give the same rows whichever rules, joins and partitions they are run with.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::batch_properties::Trial;
use crate::support::{Dice, assert_rows, list, report, rows, sorted, text, with_setting};

const RULES: &str = "BooleanSimplification CollapseProject CollapseRepartition CollapseWindow ColumnPruning \
     CombineUnions ConstantFolding ConvertToLocalRelation CostBasedJoinReorder EliminateLimits \
     EliminateOuterJoin EliminateSorts InferFiltersFromConstraints InferWindowGroupLimit \
     LimitPushDown LimitPushDownThroughWindow MergeSubplans OptimizeOneRowPlan \
     PropagateEmptyRelation PruneFilters PushDownLeftSemiAntiJoin PushDownPredicates \
     PushExtraPredicateThroughJoin PushPredicateThroughJoin PushProjectionThroughUnion \
     RemoveLiteralFromGroupExpressions RemoveRedundantAggregates ReorderJoin \
     ReplaceExceptWithFilter TransposeWindow UnwrapCastInBinaryComparison";

/// In each, `@` is some relation with the whole-number columns `k` and `v`, and `=@` the one before
/// it again. `?x` is a test of the table x, `~` a condition between x and y, and `%` a kind of
/// join.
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
    "SELECT k, sum(v) AS v FROM (SELECT k, min(v) v FROM @ x GROUP BY k UNION ALL SELECT k, \
     max(v) FROM @ y GROUP BY k) GROUP BY k",
    "SELECT * FROM @ x EXCEPT SELECT * FROM =@ x WHERE ?x",
    "SELECT * FROM @ x EXCEPT ALL SELECT * FROM @ y",
    "SELECT * FROM @ x INTERSECT ALL SELECT * FROM @ y",
    "SELECT * FROM (SELECT * FROM @ x ORDER BY k, v DESC LIMIT 6 OFFSET 1) x WHERE ?x",
    "SELECT count(*) AS k, 1 AS v FROM (SELECT 1 FROM @ x LEFT JOIN @ y ON ~ LIMIT 5)",
    "SELECT * FROM (SELECT * FROM @ x ORDER BY v) x ORDER BY k",
    "SELECT k, v FROM (SELECT *, rank() OVER (PARTITION BY k ORDER BY v) AS n FROM @ x) x WHERE n \
     <= 2 AND ?x",
    "SELECT k, n AS v FROM (SELECT *, row_number() OVER (ORDER BY v, k) AS n FROM @ x) WHERE n < 4",
    "SELECT count(*) OVER (PARTITION BY k, v) AS k, sum(v) OVER (PARTITION BY k) AS v FROM @ x",
];

const TESTS: &[&str] = &[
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
const LEAVES: &[&str] = &[
    "a",
    "b",
    "a",
    "b",
    "(SELECT * FROM VALUES (1, 2), (1, NULL), (NULL, 5) t(k, v))",
    "(SELECT id AS k, id DIV 2 AS v FROM range(7))",
];

fn relation(dice: &mut Dice, depth: u64) -> String {
    if depth == 0 {
        return dice.pick(LEAVES).into();
    }
    let mut previous = String::new();
    let mut fill = |word: &str, dice: &mut Dice| match word.trim_matches(['(', ')']) {
        "@" => {
            let depth = dice.below(depth);
            previous = relation(dice, depth);
            previous.clone()
        }
        "=@" => previous.clone(),
        "~" => word.replace('~', dice.pick(CONDITIONS)),
        test @ ("?x" | "?y") => word.replace(
            test,
            &dice.pick(TESTS).replace("t.", &format!("{}.", &test[1..])),
        ),
        _ => word.into(),
    };
    let shape = dice.pick(SHAPES).replace(
        "% JOIN",
        &format!("{} JOIN", dice.pick(&["INNER", "LEFT", "RIGHT", "FULL"])),
    );
    format!(
        "(SELECT k, v FROM ({}))",
        shape
            .split(' ')
            .map(|word| fill(word, dice))
            .collect::<Vec<_>>()
            .join(" ")
    )
}

fn without(scenario: &Value, rules: impl Iterator<Item = &'static str>) -> Value {
    with_setting(
        scenario,
        "spark.sql.optimizer.excludedRules",
        rules.collect::<Vec<_>>().join(","),
    )
}

#[test]
fn no_rule_or_setting_changes_a_row() {
    let mut applied = BTreeSet::new();
    for seed in 0..400 {
        let mut trial = Trial::small(seed);
        let query = format!("SELECT * FROM {}", relation(&mut trial.dice, 2));
        let mut plain = trial.scenario(&query);
        plain["settings"] =
            json!({ "spark.sql.adaptive.enabled": false, "spark.sql.shuffle.partitions": 1 });
        let plain = report(&without(&plain, RULES.split_whitespace()));
        assert_eq!(plain["warnings"], json!([]), "a rule is misnamed");

        let analyzed = "ANALYZE TABLE a COMPUTE STATISTICS FOR ALL COLUMNS; ANALYZE TABLE b \
                        COMPUTE STATISTICS;";
        let by_cost = format!(
            "SET spark.sql.cbo.enabled = true; SET spark.sql.cbo.joinReorder.enabled = true; \
             {analyzed}"
        );
        let stored = "CREATE TABLE c AS SELECT * FROM a ORDER BY k; DROP TABLE a; CREATE VIEW a \
                      AS SELECT * FROM c;";
        let some_rules = without(
            &trial.scenario(&query),
            RULES
                .split_whitespace()
                .filter(|_| trial.dice.below(3) == 0),
        );
        let others =
            ["", &by_cost, stored].map(|setup| trial.scenario(&format!("{setup}\n{query}")));
        for scenario in others.into_iter().chain([some_rules]) {
            let report = report(&scenario);
            assert_rows(&sorted(rows(&report)), &sorted(rows(&plain)), &scenario);
            let decisions = list(&report["decisions"])
                .iter()
                .filter(|decision| decision["applied"] == true);
            applied.extend(decisions.map(|decision| text(&decision["rule"]).to_owned()));
        }
    }
    let wanted = "CostBasedJoinReorder EliminateOuterJoin InferWindowGroupLimit LimitPushDown \
                  MergeSubplans ReorderJoin PushExtraPredicateThroughJoin ReplaceExceptWithFilter \
                  RewriteDistinctAggregates SkipFiles AQEPropagateEmptyRelation";
    let missed: Vec<&str> = wanted
        .split_whitespace()
        .filter(|rule| !applied.contains(*rule))
        .collect();
    assert!(missed.is_empty(), "no query reached {missed:?}");
}
