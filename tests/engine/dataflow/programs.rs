//! Proves that process functions keep their state and fire their timers correctly. Their
//! counterpart in Flink is `KeyedProcessFunction`.
//!
//! Each test states one program twice: in the dataflow notation, and as a plain loop over the rows
//! of one key.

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
    let program = "
        VALUE n BIGINT;
        VALUE before INT DEFAULT -1;
        ON ROW {
          ADD v TO n;
          ADD 1 TO n;
          IF v > 3 { EMIT id, n, before; }
          IF v < 2 { SET n = NULL; SET before = NULL; }
          ELSE { SET before = v; }
        }
        ON END { ADD 0 TO n; EMIT k, n, before; }";
    check_keyed(program, &|k, rows| {
        let mut n = 0;
        let mut before = -1;
        let mut out = Vec::new();
        for row in rows {
            n += row.v + 1;
            if row.v > 3 {
                out.push(vec![row.id, n, before]);
            }
            // A value that is cleared reads as its default.
            if row.v < 2 {
                n = 0;
                before = -1;
            } else {
                before = row.v;
            }
        }
        [out, vec![vec![k, n, before]]].concat()
    });
}

#[test]
fn a_list_keeps_its_order_of_insertion() {
    let program = "
        LIST held (id INT, v INT);
        ON ROW {
          DELETE FROM held WHERE v = this.v;
          UPDATE held SET v = v + 1 WHERE v < this.v;
          INSERT INTO held VALUES (id, v), (-id, 4);
          EMIT SELECT this.id AS now, id, v FROM held LIMIT 3;
        }";
    check_keyed(program, &|_, rows| {
        let mut held = Vec::<(i64, i64)>::new();
        let mut out = Vec::new();
        for row in rows {
            held.retain(|&(_, v)| v != row.v);
            for (_, v) in &mut held {
                if *v < row.v {
                    *v += 1;
                }
            }
            held.extend([(row.id, row.v), (-row.id, 4)]);
            out.extend(held.iter().take(3).map(|&(id, v)| vec![row.id, id, v]));
        }
        out
    });
}

#[test]
fn a_map_keeps_one_row_for_each_key_in_their_order() {
    let program = "
        MAP latest (w INT) TO (i INT);
        ON ROW {
          INSERT INTO latest VALUES (4 - v, id);
          DELETE FROM latest WHERE i < id - 15;
          EMIT SELECT id, w, i FROM latest LIMIT 2;
        }
        ON END { UPDATE latest SET w = w + 1; EMIT SELECT k, w, i FROM latest; }";
    check_keyed(program, &|k, rows| {
        let mut latest = BTreeMap::new();
        let mut out = Vec::new();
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
    let program = "
        LIST seen (i INT, w INT);
        ON ROW { INSERT INTO seen VALUES (id, v); }
        ON END {
          EMIT SELECT p.i, COUNT(q.i) AS n
          FROM seen p
          LEFT JOIN seen q ON q.w < p.w
          GROUP BY p.i;
          EMIT SELECT i, -1 FROM seen ORDER BY w DESC, i LIMIT 2;
          EMIT SELECT i, -2
          FROM seen p
          WHERE NOT EXISTS (SELECT 1 FROM seen q WHERE q.w = p.w AND q.i < p.i);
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

/// A model of the program in the next test.
#[derive(Default)]
struct TimerModel {
    /// Each timer is a time and a key. Setting one twice sets it once.
    timers: BTreeSet<(i64, i64)>,
    row_counts: BTreeMap<i64, i64>,
    watermark: i64,
    output: Vec<Cells>,
}

impl TimerModel {
    const END_OF_INPUT: i64 = i64::MAX;

    fn on_row(&mut self, row: &Row) {
        *self.row_counts.entry(row.k).or_default() += 1;
        let timer = (row.t / 1000 * 1000, row.k);
        if row.v < 3 {
            self.timers.remove(&timer);
        } else {
            self.timers.insert(timer);
        }
    }

    fn on_watermark(&mut self, watermark: i64) {
        // As in Flink, a timer that is set in the past waits for the watermark to advance.
        if watermark <= self.watermark {
            return;
        }
        self.watermark = watermark;
        while let Some(&(time, key)) = self.timers.first()
            && time <= watermark
        {
            self.timers.pop_first();
            let count = self.row_counts[&key];
            self.output.push(vec![key, time, count, time]);
            // After the end of the input, a timer that set another would never stop.
            if count % 2 == 0 && watermark != Self::END_OF_INPUT {
                self.timers.insert((time + 3000, key));
            }
        }
    }
}

#[test]
fn timers_fire_once_in_order_unless_deleted() {
    let script = "
        x = a -> KEY BY k -> PROCESS {
          VALUE n BIGINT;
          ON ROW {
            ADD 1 TO n;
            IF v < 3 { DELETE TIMER AT FLOOR(row_time TO SECOND); }
            ELSE { SET TIMER AT FLOOR(row_time TO SECOND); }
          }
          ON TIMER {
            EMIT k, timer_time, n;
            IF n % 2 = 0 { SET TIMER AT timer_time + INTERVAL '3' SECOND; }
          }
        } -> TIMESTAMP AS e";
    for seed in 0..12 {
        let trial = Trial::new(seed, 5000);
        let mut model = TimerModel::default();
        for row in &trial.a {
            model.on_row(row);
            model.on_watermark(row.t - DELAY);
        }
        model.on_watermark(TimerModel::END_OF_INPUT);
        trial.check(script, model.output);
    }
}

#[test]
fn processing_timers_go_by_the_clock() {
    let clock =
        "TIMESTAMPADD(SECOND, CAST(came / 1000 AS INT) + 1, TIMESTAMP '2025-01-01 00:00:00')";
    let script = format!(
        "x = a
           -> KEY BY k
           -> PROCESS {{
             VALUE n BIGINT;
             ON ROW {{
               ADD v TO n;
               IF v = 0 {{ DELETE PROCESSING TIMER AT {clock}; }}
               ELSE {{ SET PROCESSING TIMER AT {clock}; }}
             }}
             ON PROCESSING TIMER {{ EMIT k, timer_time, n; }}
           }}"
    );
    for mut trial in trials(6) {
        let stays_open = trial.seed % 2 == 0;
        let end = trial.a[29].came;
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
            if fires {
                want.push(vec![timer[0], timer[1], so_far]);
            }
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

    // One last row keeps the job running until the rescale, and 24 ids are left to deal out.
    trial.a[29].came = 60_000;
    trial.a[29].id = -1;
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
    let sql = "
        SET 'parallelism.default' = '2';
        SET 'weir.sink.parallel' = 'true';
        SET 'execution.checkpointing.interval' = '3 s';
        CREATE TABLE t (id INT)
        WITH (
          'connector' = 'datagen', 'rows-per-second' = '4', 'fields.id.kind' = 'sequence',
          'fields.id.start' = '1', 'fields.id.end' = '40'
        );
        x = t
          -> PROCESS {
            LIST held (i INT);
            ON ROW { INSERT INTO held VALUES (id); }
            ON END { EMIT SELECT i FROM held; }
          }";
    let crash = json!([{ "do": "crash", "target": "process.0", "at_ms": 5000 }]);
    let report = report(&json!({ "version": 1, "mode": "dataflow", "sql": sql, "actions": crash }));
    assert!(!report["recoveries"][0]["region"].is_null());
    assert!(!report["recoveries"][0]["checkpoint"].is_null());
    assert_eq!(report["violations"], json!([]));
    assert_eq!(
        sorted(result(&report)).concat(),
        (1..=40).collect::<Cells>()
    );
}

#[test]
fn broadcast_state_is_the_same_on_every_subtask() {
    let program = "
        PROCESS WITH BROADCAST b {
          BROADCAST MAP rules (w INT) TO (i INT);
          ON BROADCAST { INSERT INTO rules VALUES (v, id); }
          ON ROW { EMIT id, (SELECT i FROM rules WHERE w = v) AS i; }
        }";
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
