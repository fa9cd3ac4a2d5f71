//! `CREATE AGGREGATE`, wherever an aggregate can stand.

use super::*;
use crate::support::{batch, with_setting};

/// The sum of squares, and a hundred for the first row, so that an INITIALIZE too many or too few
/// shows.
fn squares(merges: bool) -> String {
    let merge = if merges {
        "MERGE { UPDATE s SET n = n + (SELECT n FROM other_s) - 100; }"
    } else {
        ""
    };
    format!(
        "CREATE AGGREGATE squares(x INT) RETURNS INT {{ TABLE s (n INT);
           INITIALIZE {{ INSERT INTO s VALUES (100 + x * x); }} ITERATE {{ UPDATE s SET n = n + x \
         * x; }}
           TERMINATE {{ INSERT INTO RETURN VALUES (-1); INSERT INTO RETURN SELECT n FROM s; }} \
         {merge} }};\n"
    )
}

/// Of `k`, which can be NULL.
fn model(rows: &[Row]) -> i64 {
    rows.iter()
        .filter(|row| row.k != NULL)
        .map(|row| row.k * row.k)
        .reduce(|a, b| a + b)
        .map_or(NULL, |n| n + 100)
}

#[test]
fn on_a_stream_each_return_is_a_row() {
    let script = "CREATE AGGREGATE rises(x INT) RETURNS INT { TABLE s (top INT);
        INITIALIZE { INSERT INTO s VALUES (x); INSERT INTO RETURN VALUES (x); }
        ITERATE { INSERT INTO RETURN SELECT x FROM s WHERE x > top; UPDATE s SET top = x WHERE x > \
                  top; }
        TERMINATE { INSERT INTO RETURN SELECT -top FROM s; } };
        SELECT v, rises(k) FROM a GROUP BY v";
    for mut trial in trials(6) {
        let (stays_open, mut tops, mut want) = (trial.seed % 2 == 0, BTreeMap::new(), Vec::new());
        trial.settings["weir.source.stay-open"] = stays_open.into();
        for row in &trial.a {
            if row.k > *tops.get(&row.v).unwrap_or(&NULL) {
                tops.insert(row.v, row.k);
                want.push(vec![row.v, row.k]);
            }
        }
        want.extend(
            tops.iter()
                .filter(|_| !stays_open)
                .map(|(&v, top)| vec![v, -top]),
        );
        trial.check(script, want);
    }
}

#[test]
fn in_a_window_the_last_return_is_the_result() {
    for mut trial in trials(12) {
        let define = squares(trial.seed % 2 == 0);
        trial.settings["table.optimizer.agg-phase-strategy"] = if trial.seed < 6 {
            "ONE_PHASE"
        } else {
            "TWO_PHASE"
        }
        .into();
        let hops = (50_000..80_000).step_by(2000).map(|start| {
            trial
                .a
                .iter()
                .filter(|row| (start..start + 4000).contains(&row.t))
                .copied()
                .collect::<Vec<_>>()
        });
        let mut by_time = trial.a.clone();
        by_time.sort_by_key(|row| row.t);
        for (name, sizes, windows) in [
            (
                "TUMBLE",
                "INTERVAL '1' SECOND",
                grouped(&trial.a, &|row| vec![row.t / 1000])
                    .into_values()
                    .collect(),
            ),
            (
                "HOP",
                "INTERVAL '2' SECOND, INTERVAL '4' SECOND",
                hops.filter(|rows| !rows.is_empty()).collect(),
            ),
            (
                "SESSION",
                "INTERVAL '0.6' SECOND",
                by_time
                    .chunk_by(|a, b| b.t - a.t <= 600)
                    .map(<[Row]>::to_vec)
                    .collect::<Vec<_>>(),
            ),
        ] {
            let want: Vec<Cells> = windows
                .iter()
                .map(|rows| vec![model(rows), sum(rows)])
                .collect();
            let from = format!(
                "{name}(TABLE a, DESCRIPTOR(ts), {sizes}) GROUP BY window_start, window_end"
            );
            let mut scenario =
                trial.scenario(&format!("{define}SELECT squares(k), SUM(v) FROM {from}"));
            scenario["mode"] = "stream".into();
            assert_eq!(
                sorted(result(&report(&scenario))),
                sorted(want.clone()),
                "{}",
                describe(&scenario)
            );
            trial.check(
                &format!(
                    "{define}x = a -> WINDOW {name}({sizes}) -> AGGREGATE squares(k) AS q, SUM(v) \
                     AS s -> MAP q, s"
                ),
                want,
            );
        }
        let so_far = (1..=30).map(|end| vec![model(&trial.a[..end])]);
        trial.check(
            &format!("{define}x = a -> AGGREGATE squares(k) AS q"),
            so_far.collect(),
        );
    }
}

#[test]
fn in_a_batch_query_it_crosses_a_shuffle() {
    for trial in trials(6) {
        let rows = values(&each(&trial.a, &|row| vec![vec![row.k, row.v]]));
        let from = format!("(SELECT /*+ REPARTITION(3) */ * FROM VALUES {rows} AS t(k, v))");
        let groups = grouped(&trial.a, &|row| vec![row.v]);
        for (query, want) in [
            (
                format!("SELECT v, squares(k), count(*) FROM {from} GROUP BY v"),
                groups
                    .iter()
                    .map(|(v, rows)| vec![v[0], model(rows), rows.len() as i64])
                    .collect(),
            ),
            (
                format!("SELECT squares(k), count(DISTINCT v) FROM {from}"),
                vec![vec![model(&trial.a), groups.len() as i64]],
            ),
            (
                format!("SELECT squares(k) FROM {from} WHERE v > 9"),
                vec![vec![NULL]],
            ),
        ] {
            let scenario = with_setting(
                &batch(&(squares(trial.seed % 2 == 0) + &query)),
                "spark.sql.shuffle.partitions",
                4,
            );
            assert_eq!(
                sorted(result(&report(&scenario))),
                want,
                "{}",
                describe(&scenario)
            );
        }
    }
}
