//! Process functions: their state, timers and outputs.

use std::collections::BTreeSet;

use super::*;

/// Runs the program by key, against a model of one key's rows.
#[track_caller]
fn check_keyed(program: &str, model: &dyn Fn(i64, &[Row]) -> Vec<Cells>) {
    for trial in trials(9) {
        let want = by_key(&trial.a)
            .into_iter()
            .flat_map(|(k, rows)| model(k, &rows));
        trial.check(
            &format!("x = a -> KEY BY k -> PROCESS {{ {program} }}"),
            want.collect(),
        );
    }
}

#[test]
fn values_are_set_added_to_and_cleared() {
    let program = "VALUE n BIGINT; VALUE before INT DEFAULT -1;
        ON ROW { ADD v TO n; ADD 1 TO n; IF v > 3 { EMIT id, n, before; } IF v < 2 { SET n = NULL; \
                   SET before = NULL; } ELSE { SET before = v; } }
        ON END { ADD 0 TO n; EMIT k, n, before; }";
    check_keyed(program, &|k, rows| {
        let (mut n, mut before, mut out) = (0, -1, Vec::new());
        for row in rows {
            n += row.v + 1;
            out.extend((row.v > 3).then(|| vec![row.id, n, before]));
            (n, before) = if row.v < 2 { (0, -1) } else { (n, row.v) };
        }
        [out, vec![vec![k, n, before]]].concat()
    });
}

#[test]
fn a_list_keeps_its_order_of_insertion() {
    let program = "LIST held (id INT, v INT);
        ON ROW {
          DELETE FROM held WHERE v = this.v; UPDATE held SET v = v + 1 WHERE v < this.v; INSERT \
                   INTO held VALUES (id, v), (-id, 4);
          EMIT SELECT this.id AS now, id, v FROM held LIMIT 3;
        }";
    check_keyed(program, &|_, rows| {
        let (mut held, mut out) = (Vec::<(i64, i64)>::new(), Vec::new());
        for row in rows {
            held.retain(|held| held.1 != row.v);
            held.iter_mut()
                .for_each(|held| held.1 += i64::from(held.1 < row.v));
            held.extend([(row.id, row.v), (-row.id, 4)]);
            out.extend(held.iter().take(3).map(|held| vec![row.id, held.0, held.1]));
        }
        out
    });
}

#[test]
fn a_map_keeps_one_row_for_each_key_in_their_order() {
    let program = "MAP latest (w INT) TO (i INT);
        ON ROW { INSERT INTO latest VALUES (4 - v, id); DELETE FROM latest WHERE i < id - 15; EMIT \
                   SELECT id, w, i FROM latest LIMIT 2; }
        ON END { UPDATE latest SET w = w + 1; EMIT SELECT k, w, i FROM latest; }";
    check_keyed(program, &|k, rows| {
        let (mut latest, mut out) = (BTreeMap::new(), Vec::new());
        for row in rows {
            latest.insert(4 - row.v, row.id);
            latest.retain(|_, id| *id >= row.id - 15);
            out.extend(latest.iter().take(2).map(|(&w, &id)| vec![row.id, w, id]));
        }
        out.extend(latest.iter().map(|(w, &id)| vec![k, w + 1, id]));
        out
    });
}

#[test]
fn queries_over_state_join_group_and_sort() {
    let program = "LIST seen (i INT, w INT); ON ROW { INSERT INTO seen VALUES (id, v); }
        ON END {
          EMIT SELECT p.i, COUNT(q.i) AS n FROM seen p LEFT JOIN seen q ON q.w < p.w GROUP BY p.i;
          EMIT SELECT i, -1 FROM seen ORDER BY w DESC, i LIMIT 2;
          EMIT SELECT i, -2 FROM seen p WHERE NOT EXISTS (SELECT 1 FROM seen q WHERE q.w = p.w AND \
                   q.i < p.i);
          EMIT SELECT DISTINCT w, -3 FROM seen WHERE w + 1 IN (SELECT w FROM seen);
        }";
    check_keyed(program, &|_, rows| {
        let mut out = each(rows, &|p| {
            vec![vec![p.id, rows.iter().filter(|q| q.v < p.v).count() as i64]]
        });
        out.extend(
            sorted(each(rows, &|row| vec![vec![-row.v, row.id]]))
                .iter()
                .take(2)
                .map(|top| vec![top[1], -1]),
        );
        let values = grouped(rows, &|row| vec![row.v]);
        out.extend(values.values().map(|rows| vec![rows[0].id, -2]));
        out.extend(
            values
                .keys()
                .filter(|v| values.contains_key(&vec![v[0] + 1]))
                .map(|v| vec![v[0], -3]),
        );
        out
    });
}

#[test]
fn timers_fire_once_in_order_unless_deleted() {
    let script = "x = a -> KEY BY k -> PROCESS { VALUE n BIGINT;
        ON ROW { ADD 1 TO n; IF v < 3 { DELETE TIMER AT FLOOR(row_time TO SECOND); } ELSE { SET \
                  TIMER AT FLOOR(row_time TO SECOND); } }
        ON TIMER { EMIT k, timer_time, n; IF n % 2 = 0 { SET TIMER AT timer_time + INTERVAL '3' \
                  SECOND; } } } -> TIMESTAMP AS e";
    for trial in (0..12).map(|seed| Trial::new(seed, 5000)) {
        let (mut timers, mut counts, mut watermark, mut want) =
            (BTreeSet::new(), BTreeMap::new(), 0, Vec::new());
        for row in trial.a.iter().map(Some).chain([None]) {
            let before = watermark;
            watermark = row.map_or(i64::MAX, |row| watermark.max(row.t - DELAY));
            if let Some(row) = row {
                *counts.entry(row.k).or_insert(0) += 1;
                let timer = (row.t / 1000 * 1000, row.k);
                _ = if row.v < 3 {
                    timers.remove(&timer)
                } else {
                    timers.insert(timer)
                };
            }
            // As in Flink, a timer that is set in the past waits for the next watermark.
            while let Some(&(time, k)) = timers
                .first()
                .filter(|timer| timer.0 <= watermark && before < watermark)
            {
                timers.pop_first();
                want.push(vec![k, time, counts[&k], time]);
                timers.extend((counts[&k] % 2 == 0 && row.is_some()).then_some((time + 3000, k)));
            }
        }
        trial.check(script, want);
    }
}

#[test]
fn processing_timers_go_by_the_clock() {
    let clock =
        "TIMESTAMPADD(SECOND, CAST(came / 1000 AS INT) + 1, TIMESTAMP '2025-01-01 00:00:00')";
    let script = format!(
        "x = a -> KEY BY k -> PROCESS {{ VALUE n BIGINT;
           ON ROW {{ ADD v TO n; IF v = 0 {{ DELETE PROCESSING TIMER AT {clock}; }} ELSE {{ SET \
         PROCESSING TIMER AT {clock}; }} }}
           ON PROCESSING TIMER {{ EMIT k, timer_time, n; }} }}"
    );
    for mut trial in trials(6) {
        let (stays_open, end) = (trial.seed % 2 == 0, trial.a[29].came);
        trial.settings["weir.source.stay-open"] = stays_open.into();
        let mut want = Vec::new();
        for (timer, rows) in grouped(&trial.a, &|row| vec![row.k, row.came / 1000 * 1000 + 1000]) {
            let so_far = trial
                .a
                .iter()
                .filter(|row| row.k == timer[0] && row.came < timer[1])
                .map(|row| row.v)
                .sum();
            let fires = rows[rows.len() - 1].v > 0 && (stays_open || timer[1] < end);
            want.extend(fires.then(|| vec![timer[0], timer[1], so_far]));
        }
        trial.check(&script, want);
    }
}

#[test]
fn operator_state_is_cut_evenly_by_a_rescale() {
    let script = "x = a -> PROCESS { LIST held (i INT); ON ROW { INSERT INTO held VALUES (id); }
        ON END { EMIT SELECT COUNT(*) AS n, MIN(i) AS low, MAX(i) AS high FROM held; } }";
    let mut trial = Trial::new(0, DELAY);
    trial.check(script, vec![vec![30, 0, 29]]);

    (trial.a[29].came, trial.a[29].id) = (60_000, -1);
    trial.a.drain(..5);
    let mut scenario = trial.scenario(&script.replace("a ->", "a -> FILTER id >= 0 ->"));
    scenario["actions"] =
        json!([{ "do": "rescale", "at_ms": 50_000, "parallelism": 3, "savepoint": true }]);
    assert_eq!(
        sorted(result(&report(&scenario))),
        [[8, 5, 12], [8, 13, 20], [8, 21, 28]]
    );
}

#[test]
fn a_region_restores_its_own_operator_state() {
    let sql = "SET 'parallelism.default' = '2'; SET 'weir.sink.parallel' = 'true'; SET \
               'execution.checkpointing.interval' = '3 s';
        CREATE TABLE t (id INT) WITH ('connector' = 'datagen', 'rows-per-second' = '4', \
               'fields.id.kind' = 'sequence',
          'fields.id.start' = '1', 'fields.id.end' = '40');
        x = t -> PROCESS { LIST held (i INT); ON ROW { INSERT INTO held VALUES (id); } ON END { \
               EMIT SELECT i FROM held; } }";
    let crash = json!([{ "do": "crash", "target": "process.0", "at_ms": 5000 }]);
    let report = report(&json!({ "version": 1, "mode": "dataflow", "sql": sql, "actions": crash }));
    assert!(
        !report["recoveries"][0]["region"].is_null()
            && !report["recoveries"][0]["checkpoint"].is_null()
    );
    assert_eq!(report["violations"], json!([]));
    assert_eq!(
        sorted(result(&report)).concat(),
        (1..=40).collect::<Cells>()
    );
}

#[test]
fn broadcast_state_is_the_same_on_every_subtask() {
    let program = "PROCESS WITH BROADCAST b { BROADCAST MAP rules (w INT) TO (i INT);
        ON BROADCAST { INSERT INTO rules VALUES (v, id); } ON ROW { EMIT id, (SELECT i FROM rules \
                   WHERE w = v) AS i; } }";
    for trial in trials(6) {
        let rule = |row: &Row| {
            trial
                .b
                .iter()
                .rfind(|rule| rule.v == row.v && rule.came < row.came)
                .map_or(NULL, |rule| rule.id)
        };
        for key in ["", "KEY BY k ->"] {
            trial.check(
                &format!("x = a -> {key} {program}"),
                each(&trial.a, &|row| vec![vec![row.id, rule(row)]]),
            );
        }
    }
}
