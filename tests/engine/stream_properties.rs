//! Whatever the network and the faults, a checkpointed stream over random tables ends with the
//! naive answer.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::naive::{self, AGGREGATES, Condition, EQUAL_KEYS, NO_EQUALITY, Row};
use crate::support::{
    Dice, assert_rows, describe, list, number, report, rows, sorted, stream, text,
};

/// Rows are `(k, v, t)`, with `t` in seconds. They are at most 3 s out of order, so none is late.
struct Trial {
    dice: Dice,
    a: Vec<Row>,
    b: Vec<Row>,
}

impl Trial {
    fn new(seed: u64) -> Trial {
        let mut dice = Dice::new(seed);
        let [a, b] = [&[25, 40][..], &[0, 3, 30, 30]].map(|counts| {
            let (count, keys) = (dice.pick(counts), dice.pick(&[3, 12]));
            (0..count)
                .map(|row| {
                    vec![
                        dice.cell(keys),
                        dice.cell(8),
                        Some(60 + row + dice.below(4) as i64),
                    ]
                })
                .collect()
        });
        Trial { dice, a, b }
    }

    fn both(&self) -> Vec<Row> {
        [&self.a[..], &self.b].concat()
    }

    fn scenario(&mut self, query: &str) -> Value {
        let table = |name: &str| {
            format!(
                "CREATE TABLE {name} (k INT, v INT, t BIGINT, ts AS TO_TIMESTAMP_LTZ(t, 0),
                   WATERMARK FOR ts AS ts - INTERVAL '4' SECOND)
                 WITH ('connector' = 'filesystem', 'path' = '{name}', 'format' = 'csv', \
                 'csv.null-literal' = '',
                   'weir.partition-per-file' = 'true');\n"
            )
        };
        let both = "CREATE VIEW ab AS SELECT * FROM a UNION ALL SELECT * FROM b;\n";
        let (mut scenario, dice) = (
            stream(&[&table("a"), &table("b"), both, query].concat()),
            &mut self.dice,
        );
        naive::add_files(&mut scenario, "a", &self.a, dice.pick(&[1, 2, 3]));
        naive::add_files(&mut scenario, "b", &self.b, dice.pick(&[1, 2]));
        scenario["seed"] = dice.below(1000).into();
        scenario["settings"] = json!({
            "parallelism.default": dice.pick(&[1, 2, 3, 5]),
            "execution.checkpointing.interval": dice.pick(&["50 ms", "400 ms", "1 s"]),
            "weir.source.rows-per-second": dice.pick(&[5, 20, 200]),
            "weir.channel.buffer-rows": dice.pick(&[1, 3, 64]),
            "weir.channel.credits": dice.pick(&[1, 2, 10]),
            "weir.channel.latency": dice.pick(&["0 ms", "30 ms", "200 ms"]),
            "weir.channel.latency-spread": dice.pick(&[0.0, 0.5, 1.0]),
            "pipeline.operator-chaining.enabled": dice.pick(&[true, true, false]),
            "pipeline.auto-watermark-interval": dice.pick(&["0", "0", "150 ms"]),
            "table.optimizer.agg-phase-strategy": dice.pick(&["ONE_PHASE", "TWO_PHASE"]),
        });
        scenario
    }

    /// Faults that all strike before the end of the `calm` run.
    fn fault_plans(&mut self, calm: &Value) -> Vec<Vec<Value>> {
        let (dice, checkpoints) = (&mut self.dice, list(&calm["checkpoints"]));
        let completed = |checkpoint: &Value| number(&checkpoint["completed_ms"]);
        let (first, last) = (
            completed(&checkpoints[0]),
            completed(&checkpoints[checkpoints.len() - 1]),
        );
        let crash = |at_ms: u64| json!({ "do": "crash", "at_ms": at_ms });
        let rescale =
            |at_ms: u64, to: u64| json!({ "do": "rescale", "at_ms": at_ms, "parallelism": 1 + to });
        let (at, later) = (dice.below(last), dice.below(last));
        vec![
            vec![crash(dice.below(first))],
            vec![crash(at), crash(at.max(later))],
            // The second finds the job still down, or just back.
            vec![crash(later), crash(later + 1 + dice.below(1000))],
            // Just before the last checkpoint completes, and between that and its commit.
            vec![crash(last - 1)],
            vec![crash(last + 1)],
            vec![rescale(at, dice.below(7))],
            vec![
                rescale(later, dice.below(7)),
                crash(dice.below(last)),
                rescale(at, dice.below(7)),
            ],
        ]
    }

    #[track_caller]
    fn check(&mut self, query: &str, want: &[Row]) {
        let (mut scenario, want) = (self.scenario(query), sorted(naive::printed(want)));
        let calm = report(&scenario);
        for faults in [Vec::new()].into_iter().chain(self.fault_plans(&calm)) {
            scenario["actions"] = json!(faults);
            let report = report(&scenario);
            assert_rows(&sorted(rows(&report)), &want, &scenario);
            assert_changelog_is_sound(&report, &scenario);
            assert_eq!(report["late_rows"], 0, "{}", describe(&scenario));
            assert_eq!(
                report["digest"] == calm["digest"],
                faults.is_empty(),
                "{}",
                describe(&scenario)
            );
            // A rescale can speed the job up so much that it ends before a later fault. And a crash
            // that finds the job still down joins the restart that it is waiting for.
            let joins_restart = faults.len() == 2
                && number(&faults[1]["at_ms"]) <= number(&report["recoveries"][0]["at_ms"]);
            let least = if faults.len() > 2 || joins_restart {
                1
            } else {
                faults.len()
            };
            let recoveries = list(&report["recoveries"]).len();
            assert!(
                (least..=faults.len()).contains(&recoveries),
                "{recoveries} recoveries\n{}",
                describe(&scenario)
            );
        }
    }
}

/// The final table would hide the retraction of a row that was never shown.
#[track_caller]
fn assert_changelog_is_sound(report: &Value, scenario: &Value) {
    let mut shown: BTreeMap<String, i64> = BTreeMap::new();
    for change in list(&report["changelog"]) {
        let copies = shown
            .entry(json!(list(change)[1..]).to_string())
            .or_default();
        *copies += if text(&change[0]).starts_with('+') {
            1
        } else {
            -1
        };
        assert!(
            *copies >= 0,
            "{change} retracts a row that is not there\n{}",
            describe(scenario)
        );
    }
    assert_eq!(
        shown.values().sum::<i64>(),
        list(&report["rows"]).len() as i64,
        "{}",
        describe(scenario)
    );
}

#[test]
fn union_all() {
    for mut trial in (0..10).map(Trial::new) {
        let mut want = trial.both();
        want.retain(|row| row[1] > Some(1));
        trial.check("SELECT k, v, t FROM ab WHERE v > 1", &want);
    }
}

#[test]
fn tumbling_windows_with_offsets() {
    for mut trial in (100..125).map(Trial::new) {
        let (size, offset) = (
            trial.dice.pick(&[1, 5, 7, 60]),
            trial.dice.pick(&[0, 2, -3, 11]),
        );
        let windowed = |row: &Row| {
            let start = (0..=row[2].unwrap())
                .rev()
                .find(|start| (start - offset) % size == 0);
            vec![row[0], start, row[1]]
        };
        let rows: Vec<Row> = trial.both().iter().map(windowed).collect();
        let from = format!(
            "TUMBLE(TABLE ab, DESCRIPTOR(ts), INTERVAL '{size}' SECOND, INTERVAL '{offset}' \
             SECOND)"
        );
        let start = "MINUTE(window_start) * 60 + SECOND(window_start)";
        for (key, positions) in [("k, ", &[0, 1][..]), ("", &[1])] {
            let query = format!(
                "SELECT {key}{start}, {AGGREGATES} FROM {from} GROUP BY {key}window_start, \
                 window_end"
            );
            trial.check(&query, &naive::aggregate(&rows, positions, 2));
        }
    }
}

#[test]
fn updating_aggregates() {
    for mut trial in (200..212).map(Trial::new) {
        let groups = naive::aggregate(&trial.both(), &[0], 1);
        trial.check(
            &format!("SELECT k, {AGGREGATES} FROM ab GROUP BY k"),
            &groups,
        );

        // The outer aggregate has to retract, also its least, greatest and distinct values.
        let inner = "SELECT COUNT(*) AS n, SUM(v) AS v FROM ab GROUP BY k";
        trial.check(
            &format!("SELECT n, {AGGREGATES} FROM ({inner}) GROUP BY n"),
            &naive::aggregate(&groups, &[1], 3),
        );
        trial.check(
            &format!("SELECT {AGGREGATES} FROM ({inner})"),
            &naive::aggregate(&groups, &[], 3),
        );
    }
}

#[test]
fn joins() {
    let conditions = EQUAL_KEYS.iter().chain(&NO_EQUALITY);
    let joins = conditions.flat_map(|on| ["INNER", "LEFT", "RIGHT", "FULL"].map(|kind| (kind, on)));
    for (mut trial, (kind, on)) in (300..).map(Trial::new).zip(joins) {
        let [a, b] = [&trial.a, &trial.b]
            .map(|rows| rows.iter().map(|row| row[..2].to_vec()).collect::<Vec<_>>());
        let query = format!(
            "SELECT a.k, a.v, b.k, b.v FROM a {kind} JOIN b ON {}",
            on.sql
        );
        trial.check(&query, &naive::join(&a, kind, &b, on));
    }
}

#[test]
fn joins_of_updating_inputs() {
    let joins = EQUAL_KEYS[..2]
        .iter()
        .flat_map(|on| ["INNER", "LEFT", "RIGHT", "FULL"].map(|kind| (kind, on)));
    for (mut trial, (kind, on)) in (400..).map(Trial::new).zip(joins.cycle().take(16)) {
        let [a, b] = [&trial.a, &trial.b].map(|rows| {
            naive::aggregate(rows, &[0], 1)
                .iter()
                .map(|group| vec![group[1], group[3]])
                .collect::<Vec<_>>()
        });
        let side = |name: &str| {
            format!("(SELECT COUNT(*) AS k, SUM(v) AS v FROM {name} GROUP BY {name}.k) {name}")
        };
        let query = format!(
            "SELECT * FROM {} {kind} JOIN {} ON {}",
            side("a"),
            side("b"),
            on.sql
        );
        trial.check(&query, &naive::join(&a, kind, &b, on));
    }
}

const SECONDS: &str = "MINUTE(window_start) * 60 + SECOND(window_start), MINUTE(window_end) * 60 \
                       + SECOND(window_end)";

/// Each row as `(k, start, end, v)`, once for each of `windows` that holds it.
fn in_windows(rows: &[Row], windows: &[(i64, i64)]) -> Vec<Row> {
    let copies = |row: &Row| {
        let holding = windows
            .iter()
            .filter(|(start, end)| (*start..*end).contains(&row[2].unwrap()));
        holding
            .map(|&(start, end)| vec![row[0], Some(start), Some(end), row[1]])
            .collect::<Vec<_>>()
    };
    rows.iter().flat_map(copies).collect()
}

#[test]
fn hopping_and_cumulating_windows() {
    for mut trial in (500..514).map(Trial::new) {
        let (step, steps) = (trial.dice.pick(&[2, 5]), trial.dice.pick(&[1, 3, 4]));
        let size = step * steps;
        let hops: Vec<_> = (0..99).map(|n| (n * step, n * step + size)).collect();
        let growing: Vec<_> = (0..99)
            .map(|n| (n / steps * size, (n + 1) * step))
            .collect();
        for (function, windows) in [("HOP", hops), ("CUMULATE", growing)] {
            // Only the accumulators without DISTINCT can be added up in two phases.
            let (calls, width) = trial.dice.pick(&[
                (AGGREGATES, 10),
                ("COUNT(*), COUNT(v), SUM(v), MIN(v), MAX(v)", 8),
            ]);
            let from = format!(
                "{function}(TABLE ab, DESCRIPTOR(ts), INTERVAL '{step}' SECOND, INTERVAL '{size}' \
                 SECOND)"
            );
            let mut want = naive::aggregate(&in_windows(&trial.both(), &windows), &[0, 1, 2], 3);
            want.iter_mut().for_each(|row| row.truncate(width));
            trial.check(
                &format!(
                    "SELECT k, {SECONDS}, {calls} FROM {from} GROUP BY k, window_start, window_end"
                ),
                &want,
            );
        }
    }
}

#[test]
fn sessions() {
    for mut trial in (600..612).map(Trial::new) {
        let (gap, rows) = (trial.dice.pick(&[1, 3, 6]), trial.both());
        let session = |row: &Row| {
            let has = |times: std::ops::RangeInclusive<i64>| {
                rows.iter()
                    .filter(|it| it[0] == row[0])
                    .filter_map(|it| it[2])
                    .find(|t| times.contains(t))
            };
            let first = std::iter::successors(row[2], |t| has(t - gap..=t - 1)).last();
            let last = std::iter::successors(row[2], |t| has(t + 1..=t + gap)).last();
            vec![row[0], first, last.map(|t| t + gap), row[1]]
        };
        let from =
            format!("SESSION(TABLE ab PARTITION BY k, DESCRIPTOR(ts), INTERVAL '{gap}' SECOND)");
        let placed: Vec<Row> = rows.iter().map(session).collect();
        trial.check(&format!("SELECT k, {SECONDS}, v FROM {from}"), &placed);
        let query = format!(
            "SELECT k, {SECONDS}, {AGGREGATES} FROM {from} GROUP BY k, window_start, window_end"
        );
        trial.check(&query, &naive::aggregate(&placed, &[0, 1, 2], 3));
    }
}

#[test]
fn interval_and_window_joins() {
    let near = Condition {
        sql: "a.k = b.k AND b.ts BETWEEN a.ts - INTERVAL '2' SECOND AND a.ts + INTERVAL '5' SECOND",
        holds: |a, b| {
            a[0].is_some() && a[0] == b[0] && (-2..=5).contains(&(b[1].unwrap() - a[1].unwrap()))
        },
    };
    let together = Condition {
        sql: "a.k = b.k AND a.window_start = b.window_start AND a.window_end = b.window_end",
        holds: |a, b| a[0].is_some() && a[0] == b[0] && a[1].unwrap() / 6 == b[1].unwrap() / 6,
    };
    let windowed = ["a", "b"]
        .map(|name| format!("TUMBLE(TABLE {name}, DESCRIPTOR(ts), INTERVAL '6' SECOND) {name}"));
    for (mut trial, kind) in (700..712)
        .map(Trial::new)
        .zip(["INNER", "LEFT", "RIGHT", "FULL"].into_iter().cycle())
    {
        let [a, b] = [&trial.a, &trial.b].map(|rows| {
            rows.iter()
                .map(|row| vec![row[0], row[2]])
                .collect::<Vec<_>>()
        });
        for (on, [left, right]) in [
            (&near, ["a", "b"]),
            (&together, [&windowed[0], &windowed[1]]),
        ] {
            let query = format!(
                "SELECT a.k, a.t, b.k, b.t FROM {left} {kind} JOIN {right} ON {}",
                on.sql
            );
            trial.check(&query, &naive::join(&a, kind, &b, on));
        }
    }
}

#[test]
fn subqueries() {
    for (mut trial, on) in (800..).map(Trial::new).zip(&EQUAL_KEYS) {
        let [a, b] = [&trial.a, &trial.b]
            .map(|rows| rows.iter().map(|row| row[..2].to_vec()).collect::<Vec<_>>());
        for (not, kind) in [("", "SEMI"), ("NOT", "ANTI")] {
            let query = format!(
                "SELECT k, v FROM a WHERE {not} EXISTS (SELECT 1 FROM b WHERE {})",
                on.sql
            );
            trial.check(&query, &naive::join(&a, kind, &b, on));
        }
    }
}

/// The `most` greatest rows of each group of rows that share their first `key` columns, each with
/// its rank.
fn best(rows: &[Row], key: usize, most: usize) -> Vec<Row> {
    let descending: Vec<Row> = sorted(rows.to_vec()).into_iter().rev().collect();
    let groups = descending.chunk_by(|a, b| a[..key] == b[..key]);
    groups
        .flat_map(|group| {
            (1..)
                .zip(group)
                .take(most)
                .map(|(rank, row)| [row.clone(), vec![Some(rank)]].concat())
        })
        .collect()
}

#[test]
fn top_rows_and_deduplication() {
    let top = |columns: &str, from: &str, window: &str, most: usize| {
        format!(
            "SELECT {columns}, n FROM (SELECT *, ROW_NUMBER() OVER ({window}) AS n FROM {from}) \
             WHERE n <= {most}"
        )
    };
    for mut trial in (900..908).map(Trial::new) {
        let (rows, most) = (trial.both(), trial.dice.pick(&[1, 2, 4]));
        trial.check(
            &top(
                "k, v, t",
                "ab",
                "PARTITION BY k ORDER BY v DESC, t DESC",
                most,
            ),
            &best(&rows, 1, most),
        );
        let times: Vec<Row> = rows.iter().map(|row| vec![row[0], row[2]]).collect();
        trial.check(
            &top("k, t", "ab", "PARTITION BY k ORDER BY ts DESC", 1),
            &best(&times, 1, 1),
        );
        let firsts: Vec<Row> = naive::aggregate(&rows, &[0], 2)
            .iter()
            .map(|group| vec![group[0], group[4], Some(1)])
            .collect();
        trial.check(&top("k, t", "ab", "PARTITION BY k ORDER BY ts", 1), &firsts);

        // A count only rises, so its rows move in one step. A sum's have to be taken back.
        for (call, position) in [("COUNT(*)", 1), ("SUM(v)", 3)] {
            let totals: Vec<Row> = naive::aggregate(&rows, &[0], 1)
                .iter()
                .map(|group| vec![group[position], group[0]])
                .collect();
            let from = format!("(SELECT k, {call} AS s FROM ab GROUP BY k)");
            trial.check(
                &top("s, k", &from, "ORDER BY s DESC, k DESC", most),
                &best(&totals, 0, most),
            );
        }
        let windowed: Vec<Row> = rows
            .iter()
            .map(|row| vec![row[2].map(|t| t / 10), row[1], row[0]])
            .collect();
        let (from, window) = (
            "TUMBLE(TABLE ab, DESCRIPTOR(ts), INTERVAL '10' SECOND)",
            "PARTITION BY window_start, window_end",
        );
        trial.check(
            &top(
                "t / 10, v, k",
                from,
                &format!("{window} ORDER BY v DESC, k DESC"),
                most,
            ),
            &best(&windowed, 1, most),
        );
    }
}

#[test]
fn frames_by_range() {
    for mut trial in (1000..1008).map(Trial::new) {
        let rows = trial.both();
        for (order, reach) in [
            ("ts RANGE INTERVAL '4' SECOND PRECEDING", 4),
            ("ts", 999),
            ("t", 999),
        ] {
            let summarised = |row: &Row| {
                let is_inside = |it: &&Row| {
                    it[0] == row[0] && (0..=reach).contains(&(row[2].unwrap() - it[2].unwrap()))
                };
                [
                    row.clone(),
                    naive::summary(
                        &rows
                            .iter()
                            .filter(is_inside)
                            .map(|it| it[1])
                            .collect::<Vec<_>>(),
                    ),
                ]
                .concat()
            };
            let calls = AGGREGATES.replace(")", ") OVER w");
            let query = format!(
                "SELECT k, v, t, {calls} FROM ab WINDOW w AS (PARTITION BY k ORDER BY {order})"
            );
            trial.check(&query, &rows.iter().map(summarised).collect::<Vec<_>>());
        }
    }
}

/// Large buffers are added up key by key, and small ones row by row.
#[test]
fn windows_give_the_same_rows_for_any_size_of_buffer() {
    let run = |window: &str, bound: &str, buffer_rows: u32| {
        let mut scenario = stream(&format!(
            "CREATE TABLE t (k STRING, v DOUBLE, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - \
             INTERVAL '{bound}' SECOND)
             WITH ('connector' = 'datagen', 'rows-per-second' = '5000', 'number-of-rows' = '6000',
                   'fields.k.length' = '1', 'fields.k.null-rate' = '0.1', 'fields.v.min' = '0', \
             'fields.v.max' = '1',
                   'fields.ts.max-past' = '400 ms');
             SELECT COUNT(*), k, window_start, window_end, SUM(v)
             FROM {window} GROUP BY k, window_start, window_end"
        ));
        scenario["settings"] = json!({
            "weir.channel.buffer-rows": buffer_rows,
            "weir.channel.latency": "1 ms",
            "pipeline.auto-watermark-interval": "200 ms",
        });
        report(&scenario)
    };
    let tumble = "TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '0.100' SECOND)";
    let overlapping = ["HOP", "CUMULATE"].map(|shape| {
        format!(
            "{shape}(TABLE t, DESCRIPTOR(ts), INTERVAL '0.100' SECOND, INTERVAL '0.300' SECOND)"
        )
    });
    for window in [tumble, &overlapping[0], &overlapping[1]] {
        let [small, large] =
            [32, 4096].map(|buffer_rows| sorted(rows(&run(window, "0.500", buffer_rows))));
        assert!(small.len() > 200 && small == large, "{window}");
    }
    let hasty = run(tumble, "0.010", 4096);
    let counted: u64 = list(&hasty["rows"])
        .iter()
        .map(|row| text(&row[0]).parse::<u64>().unwrap())
        .sum();
    assert!(counted < 6000);
    assert_eq!(counted + number(&hasty["late_rows"]), 6000);
}
