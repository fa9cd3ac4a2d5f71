//! Boxes without state, and how streams and queries read each other.

use super::*;

#[test]
fn rows_are_mapped_filtered_and_multiplied() {
    for trial in trials(6) {
        let check =
            |script, gives: &dyn Fn(&Row) -> Vec<Cells>| trial.check(script, each(&trial.a, gives));
        check("x = a -> MAP *, a.v + 1 AS w", &|r| {
            vec![vec![r.id, r.k, r.v, r.t, r.came, r.t, r.v + 1]]
        });
        check("x = a -> FILTER k <> 1 -> MAP id", &|r| {
            vec![vec![r.id]; usize::from(![NULL, 1].contains(&r.k))]
        });
        check("x = a -> MAP v -> FLAT MAP n IN SEQUENCE(0, v)", &|r| {
            (0..=r.v).map(|n| vec![r.v, n]).collect()
        });
        check("x = a -> FLAT MAP n IN (k, v) -> MAP id, n", &|r| {
            vec![vec![r.id, r.k], vec![r.id, r.v]]
        });
        check(
            "x = a -> FLAT MAP n IN SPLIT('.' || CAST(k AS STRING) || '..7', '.') -> MAP n",
            &|r| {
                if r.k == NULL {
                    vec![]
                } else {
                    vec![vec![r.k], vec![7]]
                }
            },
        );
        check("x = a -> MAP v -> KEY BY v % 2 AS odd -> MAP *", &|r| {
            vec![vec![r.v, r.v % 2]]
        });
        check(
            "x = a -> MAP id -> FLAT MAP n IN (1) -> TIMESTAMP AS e",
            &|r| vec![vec![r.id, 1, r.t]],
        );
    }
}

#[test]
fn streams_part_and_meet() {
    for trial in trials(6) {
        let (a, b) = (&trial.a[..], &trial.b[..]);
        trial.check(
            "x = a -> UNION b, a -> MAP t",
            each(&[a, b, a].concat(), &|r| vec![vec![r.t]]),
        );
        trial.check(
            "x = rest -> MAP id, 0 AS way -> UNION l, h; l = low -> MAP id, 1 AS way; h = high -> \
             MAP id, 2 AS way;
             rest = a -> SPLIT WHEN v < 3 TO low WHEN k > 1 TO high; SELECT * FROM x",
            each(a, &|r| {
                vec![vec![r.id, if r.v < 3 { 1 } else { 2 * i64::from(r.k > 1) }]]
            }),
        );
        trial.check(
            "rest = a -> PROCESS { ON ROW { EMIT id; IF v > 4 { EMIT TO big v, id; } } }; SELECT \
             id, v FROM big",
            each(a, &|r| vec![vec![r.id, r.v]; usize::from(r.v > 4)]),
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
fn queries_feed_and_read_boxes() {
    for trial in trials(6) {
        let sums = by_key(&trial.a)
            .into_iter()
            .map(|(k, rows)| vec![k, sum(&rows) * 2])
            .filter(|row| row[1] % 3 > 0);
        let sums: Vec<Cells> = sums.collect();
        for script in [
            "x = (SELECT k, SUM(v) AS s FROM a GROUP BY k) -> MAP k, s * 2 AS s -> FILTER s % 3 > \
             0",
            "q = SELECT k, SUM(v) AS s FROM d GROUP BY k; d = a -> FLAT MAP n IN (1, 2); x = q -> \
             SPLIT WHEN s % 3 = 0 TO rest",
            "d = a -> MAP k, v * 2 AS v; CREATE VIEW q AS SELECT k, SUM(v) AS s FROM d GROUP BY \
             k; x = q -> FILTER s % 3 > 0",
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
             SELECT window_start, SUM(v) FROM TUMBLE(TABLE s, DESCRIPTOR(e), INTERVAL '3' SECOND) \
             GROUP BY window_start, window_end",
            "s = a -> FILTER v >= 0;
             SELECT window_start, SUM(v) FROM TUMBLE(TABLE s, DESCRIPTOR(ts), INTERVAL '3' SECOND) \
             GROUP BY window_start, window_end",
            "x = (SELECT v, ts FROM a) -> WINDOW TUMBLE(INTERVAL '3' SECOND) -> AGGREGATE SUM(v) \
             AS s -> MAP window_start, s",
            "x = (SELECT v FROM a) -> WINDOW TUMBLE(INTERVAL '3' SECOND) -> AGGREGATE SUM(v) AS s \
             -> MAP window_start, s",
            "x = (SELECT window_time, SUM(v) AS v FROM TUMBLE(TABLE a, DESCRIPTOR(ts), INTERVAL \
             '1' SECOND)
                  GROUP BY window_start, window_end, window_time)
               -> WINDOW TUMBLE(INTERVAL '3' SECOND) -> AGGREGATE SUM(v) AS s -> MAP window_start, \
             s",
            "x = a -> KEY BY k -> WINDOW TUMBLE(INTERVAL '1' SECOND) -> AGGREGATE SUM(v) AS v -> \
             MAP v
               -> WINDOW TUMBLE(INTERVAL '3' SECOND) -> AGGREGATE SUM(v) AS s -> MAP window_start, \
             s",
        ] {
            trial.check(script, sums.clone());
        }
    }
}
