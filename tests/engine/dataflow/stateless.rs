//! Proves what the stateless operators emit, and that streams and SQL queries can read each other.
//!
//! The model of a stateless operator is a function from one input row to a list of output rows.

use super::*;

#[test]
fn rows_are_mapped_filtered_and_multiplied() {
    for trial in trials(6) {
        let check =
            |script, emits: &dyn Fn(&Row) -> Vec<Cells>| trial.check(script, each(&trial.a, emits));
        check("x = a -> MAP *, a.v + 1 AS w", &|row| {
            vec![vec![
                row.id,
                row.k,
                row.v,
                row.t,
                row.came,
                row.t,
                row.v + 1,
            ]]
        });
        check("x = a -> FILTER k <> 1 -> MAP id", &|row| {
            vec![vec![row.id]; usize::from(![NULL, 1].contains(&row.k))]
        });
        check("x = a -> MAP v -> FLAT MAP n IN SEQUENCE(0, v)", &|row| {
            (0..=row.v).map(|n| vec![row.v, n]).collect()
        });
        check("x = a -> FLAT MAP n IN (k, v) -> MAP id, n", &|row| {
            vec![vec![row.id, row.k], vec![row.id, row.v]]
        });
        check(
            "x = a -> FLAT MAP n IN SPLIT('.' || CAST(k AS STRING) || '..7', '.') -> MAP n",
            &|row| {
                if row.k == NULL {
                    vec![]
                } else {
                    vec![vec![row.k], vec![7]]
                }
            },
        );
        check("x = a -> MAP v -> KEY BY v % 2 AS odd -> MAP *", &|row| {
            vec![vec![row.v, row.v % 2]]
        });
        check(
            "x = a -> MAP id -> FLAT MAP n IN (1) -> TIMESTAMP AS e",
            &|row| vec![vec![row.id, 1, row.t]],
        );
    }
}

#[test]
fn streams_part_and_meet() {
    for trial in trials(6) {
        let a = &trial.a[..];
        let b = &trial.b[..];
        trial.check(
            "x = a -> UNION b, a -> MAP t",
            each(&[a, b, a].concat(), &|row| vec![vec![row.t]]),
        );
        trial.check(
            "x = rest -> MAP id, 0 AS way -> UNION l, h;
             l = low -> MAP id, 1 AS way;
             h = high -> MAP id, 2 AS way;
             rest = a -> SPLIT WHEN v < 3 TO low WHEN k > 1 TO high;
             SELECT * FROM x",
            each(a, &|row| {
                // A row takes the first branch that it satisfies.
                let way = if row.v < 3 {
                    1
                } else if row.k > 1 {
                    2
                } else {
                    0
                };
                vec![vec![row.id, way]]
            }),
        );
        trial.check(
            "rest = a -> PROCESS { ON ROW { EMIT id; IF v > 4 { EMIT TO big v, id; } } };
             SELECT id, v FROM big",
            each(a, &|row| vec![vec![row.id, row.v]; usize::from(row.v > 4)]),
        );
    }
}

#[test]
fn a_stream_that_is_read_twice_is_computed_once() {
    for trial in trials(3) {
        let script = "s = a -> KEY BY k -> AGGREGATE COUNT(*) AS n; x = s -> UNION s -> MAP 1 AS n";
        assert_eq!(
            measures(&trial.check(script, vec![vec![1]; 60]), "pane", &[]).len(),
            30
        );
    }
}

#[test]
fn what_the_result_does_not_read_is_not_run() {
    let report = trials(1)[0].check(
        "s = a -> AGGREGATE COUNT(*) AS n; SELECT COUNT(*) FROM b",
        vec![vec![20]],
    );
    assert!(measures(&report, "pane", &[]).is_empty());
}

#[test]
fn queries_feed_and_read_streams() {
    for trial in trials(6) {
        let sums = by_key(&trial.a)
            .into_iter()
            .map(|(k, rows)| vec![k, sum(&rows) * 2])
            .filter(|row| row[1] % 3 > 0);
        let sums: Vec<Cells> = sums.collect();
        for script in [
            "x = (SELECT k, SUM(v) AS s FROM a GROUP BY k)
               -> MAP k, s * 2 AS s
               -> FILTER s % 3 > 0",
            "q = SELECT k, SUM(v) AS s FROM d GROUP BY k;
             d = a -> FLAT MAP n IN (1, 2);
             x = q -> SPLIT WHEN s % 3 = 0 TO rest",
            "d = a -> MAP k, v * 2 AS v;
             CREATE VIEW q AS SELECT k, SUM(v) AS s FROM d GROUP BY k;
             x = q -> FILTER s % 3 > 0",
        ] {
            trial.check(script, sums.clone());
        }
        let windows = grouped(&trial.a, &|row| vec![row.t / 3000 * 3000]);
        let sums: Vec<Cells> = windows
            .iter()
            .map(|(start, rows)| vec![start[0], sum(rows)])
            .collect();
        for script in [
            "s = a -> MAP v -> TIMESTAMP AS e;
             SELECT window_start, SUM(v)
             FROM TUMBLE(TABLE s, DESCRIPTOR(e), INTERVAL '3' SECOND)
             GROUP BY window_start, window_end",
            "s = a -> FILTER v >= 0;
             SELECT window_start, SUM(v)
             FROM TUMBLE(TABLE s, DESCRIPTOR(ts), INTERVAL '3' SECOND)
             GROUP BY window_start, window_end",
            "x = (SELECT v, ts FROM a)
               -> WINDOW TUMBLE(INTERVAL '3' SECOND)
               -> AGGREGATE SUM(v) AS s
               -> MAP window_start, s",
            "x = (SELECT v FROM a)
               -> WINDOW TUMBLE(INTERVAL '3' SECOND)
               -> AGGREGATE SUM(v) AS s
               -> MAP window_start, s",
            "x = (
               SELECT window_time, SUM(v) AS v
               FROM TUMBLE(TABLE a, DESCRIPTOR(ts), INTERVAL '1' SECOND)
               GROUP BY window_start, window_end, window_time
             )
               -> WINDOW TUMBLE(INTERVAL '3' SECOND)
               -> AGGREGATE SUM(v) AS s
               -> MAP window_start, s",
            "x = a
               -> KEY BY k
               -> WINDOW TUMBLE(INTERVAL '1' SECOND)
               -> AGGREGATE SUM(v) AS v
               -> MAP v
               -> WINDOW TUMBLE(INTERVAL '3' SECOND)
               -> AGGREGATE SUM(v) AS s
               -> MAP window_start, s",
        ] {
            trial.check(script, sums.clone());
        }
    }
}
