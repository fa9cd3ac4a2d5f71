//! Proves that window joins and interval joins emit the right pairs, by trying every pair of rows.

use super::*;

/// The ids of each pair of rows with equal keys, as many times as `copies` says.
fn pairs(trial: &Trial, copies: &dyn Fn(&Row, &Row) -> usize) -> Vec<Cells> {
    let mut pairs = Vec::new();
    for left in &trial.a {
        for right in &trial.b {
            if left.k == right.k && left.k != NULL {
                pairs.extend(vec![vec![left.id, right.id]; copies(left, right)]);
            }
        }
    }
    pairs
}

#[test]
fn a_window_join_pairs_rows_once_for_each_window_they_share() {
    for trial in trials(6) {
        for (window, slide, size) in [
            ("TUMBLE(INTERVAL '3' SECOND)", 3000, 3000),
            ("HOP(INTERVAL '2' SECOND, INTERVAL '5' SECOND)", 2000, 5000),
        ] {
            let shared = |l: &Row, r: &Row| {
                starts(l.t, slide, size)
                    .iter()
                    .filter(|&&start| l.v <= r.v && (start..start + size).contains(&r.t))
                    .count()
            };
            let join = format!(
                "WINDOW JOIN b IN {window} ON a.k = b.k AND a.v <= b.v SELECT a.id, b.id AS other"
            );
            trial.check(
                &format!("x = a -> {join} -> MAP id, other"),
                pairs(&trial, &shared),
            );
        }

        // A pair's event time is the last millisecond of its window.
        let timed = pairs(&trial, &|l, r| usize::from(l.t / 3000 == r.t / 3000));
        trial.check(
            "l = a -> MAP id, k;
             r = b -> MAP k AS j;
             x = l
               -> WINDOW JOIN r IN TUMBLE(INTERVAL '3' SECOND) ON k = j SELECT id
               -> TIMESTAMP AS e
               -> MAP id, e",
            timed
                .iter()
                .map(|pair| vec![pair[0], trial.a[pair[0] as usize].t / 3000 * 3000 + 2999])
                .collect(),
        );
    }
}

#[test]
fn an_interval_join_includes_both_bounds() {
    for trial in trials(6) {
        for (low, high) in [(-2, 1), (0, 0), (1, 3), (-4, -1)] {
            let join = format!(
                "INTERVAL JOIN b
                 FROM INTERVAL '{low}' SECOND TO INTERVAL '{high}' SECOND ON a.k = b.k"
            );
            let within = pairs(&trial, &|l, r| {
                usize::from((low * 1000..=high * 1000).contains(&(r.t - l.t)))
            });
            trial.check(
                &format!("x = a -> {join} SELECT a.id, b.id AS other"),
                within.clone(),
            );
            // No pair is late for a window that follows.
            let counted =
                "WINDOW TUMBLE(INTERVAL '1' SECOND) -> PROCESS (SELECT id, other FROM window_rows)";
            trial.check(
                &format!(
                    "x = a -> {join} SELECT a.id, b.id AS other -> {counted} -> MAP id, other"
                ),
                within,
            );
        }
    }
}
