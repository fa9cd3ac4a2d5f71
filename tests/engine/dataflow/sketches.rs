//! Proves that count-min and HyperLogLog keep within their error bounds, and that their sketches
//! merge exactly.
//!
//! Count-min never undercounts, and with probability `1 - e^-depth` it overcounts by at most
//! `e / width` of all rows. HyperLogLog's standard error is `1.04 / sqrt(registers)`.

use super::*;
use crate::support::{batch, rows, with_setting};

#[test]
fn count_min_is_never_low_and_seldom_over_its_bound() {
    // The values are the square roots of scattered numbers, so larger ones are more frequent.
    let query = "SELECT id, sketch_estimate(s, id), CAST(sketch_bound(s) AS INT)
                 FROM range(50), (
                   SELECT count_min(CAST(sqrt(id * id % 1601) AS INT), 16, 3) AS s
                   FROM range(0, 2000, 1, 3)
                 )";
    let estimates = result(&report(&batch(query)));
    assert_eq!(estimates.len(), 50);

    let mut over_bound = 0;
    for row in &estimates {
        let [value, estimate, bound] = row[..] else {
            unreachable!("the query has three columns")
        };
        let exact = (0..2000_i64)
            .filter(|id| (id * id % 1601).isqrt() == value)
            .count() as i64;
        assert!(estimate >= exact, "{row:?} for {exact}");
        assert_eq!(bound, (std::f64::consts::E / 16.0 * 2000.0) as i64);
        if estimate > exact + bound {
            over_bound += 1;
        }
    }
    assert!(over_bound <= 2, "{over_bound} are over");

    // An error of 1%, with a probability of 99%, takes 5 rows of 272 counters.
    let sized = "
        SELECT CAST(count_min_within(id, 0.01, 0.01) = count_min(CAST(id AS STRING), 272, 5) AS INT)
        FROM range(99)";
    assert_eq!(result(&report(&batch(sized))), [[1]]);
}

#[test]
fn count_min_finds_a_value_in_any_type_that_equals_it() {
    let groups_of_equals: [&[&str]; 7] = [
        &["2", "2L", "2.00", "2D", "2F", "'2'"],
        &["2.5", "2.500", "2.5D", "2.5F", "'2.5'"],
        &["0", "-0D", "0.0"],
        &["30000000000", "3e10", "30000000000.0"],
        &["0.1F", "CAST(0.1F AS DOUBLE)"],
        &[
            "DATE '2024-05-01'",
            "TIMESTAMP '2024-05-01 00:00:00'",
            "TIMESTAMP_NTZ '2024-05-01 00:00:00'",
            "'2024-05-01'",
        ],
        &["true", "'true'"],
    ];
    for equals in groups_of_equals {
        let estimates: Vec<String> = equals
            .iter()
            .map(|probe| format!("sketch_estimate(s, {probe})"))
            .collect();
        for item in equals {
            let sketch = format!("SELECT count_min({item}, 64, 3) AS s FROM range(100)");
            let query = format!(
                "SELECT {}, sketch_estimate(s, 7) FROM ({sketch})",
                estimates.join(", ")
            );
            assert_eq!(
                result(&report(&batch(&query))),
                [[vec![100; equals.len()], vec![0]].concat()],
                "{query}"
            );
        }
    }

    let in_flink = "SELECT sketch_estimate(count_min(t, 64, 3), TIMESTAMP '2024-05-01 10:00:00')
        FROM (VALUES (TIMESTAMP '2024-05-01 10:00:00.000')) AS times(t)";
    assert_eq!(result(&report(&crate::support::stream(in_flink))), [[1]]);
}

#[test]
fn hyperloglog_tells_values_apart_as_sql_does() {
    let distinct = |values: &str| {
        let query =
            format!("SELECT sketch_estimate(hyperloglog(x, 1024)) FROM VALUES {values} AS t(x)");
        result(&report(&with_setting(
            &batch(&query),
            "spark.sql.session.timeZone",
            "America/Los_Angeles",
        )))
    };
    assert_eq!(distinct("(0D), (-0D)"), [[1]]);
    // The clocks showed 01:30 at both of these instants.
    assert_eq!(
        distinct("(timestamp_seconds(1572769800)), (timestamp_seconds(1572773400))"),
        [[2]]
    );
    assert_eq!(distinct("(X'FE'), (X'FF')"), [[2]]);
}

#[test]
fn hyperloglog_is_within_three_standard_errors_and_ignores_repeats() {
    for (distinct, registers) in [(1, 16), (40, 1024), (3000, 128), (9000, 1024)] {
        let query = format!(
            "SELECT sketch_estimate(s), sketch_bound(s), s = once
             FROM (
               SELECT hyperloglog(id % {distinct}, {registers}) AS s
               FROM range(0, 2 * {distinct}, 1, 3)
             ), (SELECT hyperloglog(id, {registers}) AS once FROM range({distinct}))"
        );
        let row = rows(&report(&batch(&query))).remove(0);
        let [estimate, bound] =
            [0, 1].map(|at| row[at].as_deref().unwrap().parse::<f64>().unwrap());
        let error = 1.04 / f64::from(registers).sqrt();
        assert!(
            (estimate / f64::from(distinct) - 1.0).abs() <= 3.0 * error,
            "{row:?} for {distinct}"
        );
        assert!(
            (bound - error * estimate).abs() < 0.1,
            "{row:?} for {distinct}"
        );
        assert_eq!(row[2].as_deref(), Some("true"), "{row:?} for {distinct}");
    }
}

/// The larger sizes have more than 128 cells, whose positions take more than one byte.
#[test]
fn merged_sketches_equal_the_sketch_of_the_whole() {
    for mut trial in trials(6) {
        let (width, registers) = if trial.seed % 2 == 0 {
            (7, 16)
        } else {
            (300, 1024)
        };
        let sketches = format!("count_min(k, {width}, 3) AS c, hyperloglog(id, {registers}) AS h");
        let whole = rows(&trial.run(&format!("x = a -> WINDOW GLOBAL -> AGGREGATE {sketches}")));
        trial.settings["table.optimizer.agg-phase-strategy"] = "TWO_PHASE".into();
        trial.settings["weir.sketch.keep-exact"] = (trial.seed > 3).into();
        let table = values(&each(&trial.a, &|row| vec![vec![row.id, row.k]]));
        let shuffled = format!(
            "SELECT {sketches}
             FROM (SELECT /*+ REPARTITION(4) */ * FROM VALUES {table} AS t(id, k))"
        );
        for scenario in [
            trial.scenario(&format!("SELECT {sketches} FROM a")),
            trial.scenario(&format!(
                "SELECT {sketches}
                 FROM TUMBLE(TABLE a, DESCRIPTOR(ts), INTERVAL '1' HOUR)
                 GROUP BY window_start, window_end"
            )),
            trial.scenario(&format!(
                "SELECT {sketches}
                 FROM CUMULATE(
                   TABLE a, DESCRIPTOR(ts), INTERVAL '5' SECOND, INTERVAL '80' SECOND
                 )
                 GROUP BY window_start, window_end
                 HAVING COUNT(*) = 30 AND SECOND(window_end) = 20"
            )),
            trial.scenario(&format!(
                "x = a -> WINDOW SESSION(INTERVAL '3' SECOND) -> AGGREGATE {sketches} -> MAP c, h"
            )),
            with_setting(
                &batch(&shuffled),
                "spark.sql.adaptive.enabled",
                trial.seed < 3,
            ),
        ] {
            assert!(rows(&report(&scenario)) == whole, "{}", describe(&scenario));
        }
    }
}
