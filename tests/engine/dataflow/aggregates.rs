//! Proves that a user-defined aggregate, made by `CREATE AGGREGATE`, works wherever an aggregate
//! can stand: on a stream, in a window, and across a batch shuffle.
//!
//! Even seeds define a `MERGE` block and odd seeds do not, since the engine can split an aggregate
//! into two phases only if it has one.

use super::*;
use crate::support::{batch, with_setting};

/// Defines the sum of squares, plus a hundred for the first row, so that an INITIALIZE too many or
/// too few shows.
fn define_squares(trial: &Trial) -> String {
    let merge = if trial.seed.is_multiple_of(2) {
        "MERGE { UPDATE s SET n = n + (SELECT n FROM other_s) - 100; }"
    } else {
        ""
    };
    format!(
        "CREATE AGGREGATE squares(x INT) RETURNS INT {{
           TABLE s (n INT);
           INITIALIZE {{ INSERT INTO s VALUES (100 + x * x); }}
           ITERATE {{ UPDATE s SET n = n + x * x; }}
           TERMINATE {{ INSERT INTO RETURN VALUES (-1); INSERT INTO RETURN SELECT n FROM s; }}
           {merge}
         }};\n"
    )
}

/// What `squares(k)` has to return. It skips NULLs, and is NULL if nothing is left.
fn model(rows: &[Row]) -> i64 {
    rows.iter()
        .filter(|row| row.k != NULL)
        .map(|row| row.k * row.k)
        .reduce(|a, b| a + b)
        .map_or(NULL, |n| n + 100)
}

#[test]
fn on_a_stream_each_return_is_a_row() {
    let script = "
        CREATE AGGREGATE rises(x INT) RETURNS INT {
          TABLE s (top INT);
          INITIALIZE { INSERT INTO s VALUES (x); INSERT INTO RETURN VALUES (x); }
          ITERATE {
            INSERT INTO RETURN SELECT x FROM s WHERE x > top;
            UPDATE s SET top = x WHERE x > top;
          }
          TERMINATE { INSERT INTO RETURN SELECT -top FROM s; }
        };
        SELECT v, rises(k) FROM a GROUP BY v";
    for mut trial in trials(6) {
        let stays_open = trial.seed % 2 == 0;
        trial.settings["weir.source.stay-open"] = stays_open.into();

        let mut tops = BTreeMap::new();
        let mut want = Vec::new();
        for row in &trial.a {
            if row.k > *tops.get(&row.v).unwrap_or(&NULL) {
                tops.insert(row.v, row.k);
                want.push(vec![row.v, row.k]);
            }
        }
        // TERMINATE runs only if the input ends.
        if !stays_open {
            want.extend(tops.iter().map(|(&v, top)| vec![v, -top]));
        }
        trial.check(script, want);
    }
}

/// The rows of each window of 1 second.
fn tumbling(rows: &[Row]) -> Vec<Vec<Row>> {
    grouped(rows, &|row| vec![row.t / 1000])
        .into_values()
        .collect()
}

/// The rows of each window of 4 seconds, with a slide of 2.
fn hopping(rows: &[Row]) -> Vec<Vec<Row>> {
    let mut windows = Vec::new();
    for start in (50_000..80_000).step_by(2000) {
        let mut window = rows.to_vec();
        window.retain(|row| (start..start + 4000).contains(&row.t));
        if !window.is_empty() {
            windows.push(window);
        }
    }
    windows
}

/// The rows of each session, with a gap of 600 ms.
fn sessions(rows: &[Row]) -> Vec<Vec<Row>> {
    let mut by_time = rows.to_vec();
    by_time.sort_by_key(|row| row.t);
    let sessions = by_time.chunk_by(|earlier, later| later.t - earlier.t <= 600);
    sessions.map(<[Row]>::to_vec).collect()
}

#[test]
fn in_a_window_the_last_return_is_the_result() {
    for mut trial in trials(12) {
        let define = define_squares(&trial);
        let phases = if trial.seed < 6 {
            "ONE_PHASE"
        } else {
            "TWO_PHASE"
        };
        trial.settings["table.optimizer.agg-phase-strategy"] = phases.into();

        for (name, sizes, windows) in [
            ("TUMBLE", "INTERVAL '1' SECOND", tumbling(&trial.a)),
            (
                "HOP",
                "INTERVAL '2' SECOND, INTERVAL '4' SECOND",
                hopping(&trial.a),
            ),
            ("SESSION", "INTERVAL '0.6' SECOND", sessions(&trial.a)),
        ] {
            let want: Vec<Cells> = windows
                .iter()
                .map(|rows| vec![model(rows), sum(rows)])
                .collect();

            let mut in_sql = trial.scenario(&format!(
                "{define}
                 SELECT squares(k), SUM(v)
                 FROM {name}(TABLE a, DESCRIPTOR(ts), {sizes})
                 GROUP BY window_start, window_end"
            ));
            in_sql["mode"] = "stream".into();
            let got = sorted(result(&report(&in_sql)));
            assert_rows(&got, &sorted(want.clone()), &in_sql);

            let in_dataflow = format!(
                "{define}
                 x = a -> WINDOW {name}({sizes})
                   -> AGGREGATE squares(k) AS q, SUM(v) AS s -> MAP q, s"
            );
            trial.check(&in_dataflow, want);
        }

        // Without a window, each row emits the result so far.
        let so_far = (1..=30).map(|end| vec![model(&trial.a[..end])]);
        let script = format!("{define}x = a -> AGGREGATE squares(k) AS q");
        trial.check(&script, so_far.collect());
    }
}

#[test]
fn in_a_batch_query_it_crosses_a_shuffle() {
    for trial in trials(6) {
        let check = |query: &str, want: &[Cells]| {
            let script = define_squares(&trial) + query;
            let scenario = with_setting(&batch(&script), "spark.sql.shuffle.partitions", 4);
            assert_rows(&sorted(result(&report(&scenario))), want, &scenario);
        };
        let rows = values(&each(&trial.a, &|row| vec![vec![row.k, row.v]]));
        let from = format!("(SELECT /*+ REPARTITION(3) */ * FROM VALUES {rows} AS t(k, v))");

        let groups: Vec<Cells> = grouped(&trial.a, &|row| vec![row.v])
            .iter()
            .map(|(v, rows)| vec![v[0], model(rows), rows.len() as i64])
            .collect();
        let query = format!("SELECT v, squares(k), count(*) FROM {from} GROUP BY v");
        check(&query, &groups);

        let query = format!("SELECT squares(k), count(DISTINCT v) FROM {from}");
        check(&query, &[vec![model(&trial.a), groups.len() as i64]]);

        let of_no_rows = format!("SELECT squares(k) FROM {from} WHERE v > 9");
        check(&of_no_rows, &[vec![NULL]]);
    }
}
