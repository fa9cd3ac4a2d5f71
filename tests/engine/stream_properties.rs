//! Proves that whatever the network and the faults, a checkpointed stream ends with the right rows.
//!
//! Once its input has ended, a streaming query must have built the table that a batch query would
//! return. So each trial draws two random tables, and compares the engine's result with the plain
//! loops of `naive.rs`. It runs the query once undisturbed, and then under seven plans of crashes
//! and rescales.
//!
//! The tests in `simulation/` try many more faults, but they compare the engine with itself. These
//! prove that its answer is right in the first place.

use std::collections::BTreeMap;
use std::iter::successors;
use std::ops::{Range, RangeInclusive};

use serde_json::{Value, json};

use crate::naive::{
    self, AGGREGATES, COUNT, Cell, Condition, EQUAL_KEYS, MIN, NO_EQUALITY, Row, SUM, project,
};
use crate::support::{
    Dice, assert_rows, describe, list, number, report, rows, sorted, stream, text,
};

// The columns of both tables: a key, a value, and an event time in seconds.
const K: usize = 0;
const V: usize = 1;
const T: usize = 2;

const JOINS: [&str; 4] = ["INNER", "LEFT", "RIGHT", "FULL"];

/// A window's bounds in seconds, so that they compare with the column `t`.
const WINDOW_START: &str = "MINUTE(window_start) * 60 + SECOND(window_start)";
const WINDOW_END: &str = "MINUTE(window_end) * 60 + SECOND(window_end)";

fn time(row: &Row) -> i64 {
    row[T].expect("every row has a time")
}

/// Rows are at most 3 seconds out of order, and the watermark allows for 4, so none is late.
fn random_table(row_counts: &[i64], dice: &mut Dice) -> Vec<Row> {
    let count = dice.pick(row_counts);
    let keys = dice.pick(&[3, 12]);
    let mut rows = Vec::new();
    for position in 0..count {
        let key = dice.cell(keys);
        let value = dice.cell(8);
        let time = 60 + position + dice.below(4) as i64;
        rows.push(vec![key, value, Some(time)]);
    }
    rows
}

fn create_table(name: &str) -> String {
    format!(
        "CREATE TABLE {name} (
           k INT, v INT, t BIGINT,
           ts AS TO_TIMESTAMP_LTZ(t, 0),
           WATERMARK FOR ts AS ts - INTERVAL '4' SECOND
         ) WITH (
           'connector' = 'filesystem', 'path' = '{name}', 'format' = 'csv',
           'csv.null-literal' = '', 'weir.partition-per-file' = 'true'
         );\n"
    )
}

/// Two random tables, `a` and `b`. The view `ab` is their union.
struct StreamTrial {
    dice: Dice,
    a: Vec<Row>,
    b: Vec<Row>,
}

impl StreamTrial {
    fn new(seed: u64) -> StreamTrial {
        let mut dice = Dice::new(seed);
        let a = random_table(&[25, 40], &mut dice);
        let b = random_table(&[0, 3, 30, 30], &mut dice);
        StreamTrial { dice, a, b }
    }

    /// The rows of `ab`.
    fn both(&self) -> Vec<Row> {
        [&self.a[..], &self.b].concat()
    }

    /// The query over the trial's tables. Each call draws new partitions and a new network.
    fn scenario(&mut self, query: &str) -> Value {
        let union = "CREATE VIEW ab AS SELECT * FROM a UNION ALL SELECT * FROM b;\n";
        let mut scenario = stream(&[&create_table("a"), &create_table("b"), union, query].concat());
        let dice = &mut self.dice;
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

    /// Lists of faults. Each fault is aimed at a moment within the undisturbed run.
    fn fault_plans(&mut self, undisturbed: &Value) -> Vec<Vec<Value>> {
        let checkpoints = list(&undisturbed["checkpoints"]);
        let first_completion = number(&checkpoints[0]["completed_ms"]);
        let last_completion = number(&checkpoints[checkpoints.len() - 1]["completed_ms"]);
        let crash = |at_ms: u64| json!({ "do": "crash", "at_ms": at_ms });
        let rescale = |at_ms: u64, dice: &mut Dice| {
            let parallelism = 1 + dice.below(7);
            json!({ "do": "rescale", "at_ms": at_ms, "parallelism": parallelism })
        };

        let dice = &mut self.dice;
        let moment = dice.below(last_completion);
        let other_moment = dice.below(last_completion);
        vec![
            // There is no checkpoint to restore yet.
            vec![crash(dice.below(first_completion))],
            vec![crash(moment), crash(moment.max(other_moment))],
            // The second crash finds the job still down, or just back.
            vec![
                crash(other_moment),
                crash(other_moment + 1 + dice.below(1000)),
            ],
            // Just before the last checkpoint completes, and between that and its commit.
            vec![crash(last_completion - 1)],
            vec![crash(last_completion + 1)],
            vec![rescale(moment, dice)],
            vec![
                rescale(other_moment, dice),
                crash(dice.below(last_completion)),
                rescale(moment, dice),
            ],
        ]
    }

    /// The query has to end with these rows, in any order, with no fault and under each plan.
    #[track_caller]
    fn check(&mut self, query: &str, want: &[Row]) {
        let want = sorted(naive::printed(want));
        let mut scenario = self.scenario(query);
        let undisturbed = report(&scenario);

        let mut plans = vec![Vec::new()];
        plans.extend(self.fault_plans(&undisturbed));
        for faults in plans {
            scenario["actions"] = json!(faults);
            let context = describe(&scenario);
            let report = report(&scenario);
            assert_rows(&sorted(rows(&report)), &want, &scenario);
            assert_changelog_is_sound(&report, &context);
            assert_eq!(report["late_rows"], 0, "{context}");

            // The run repeats itself exactly without faults, and the faults really do strike.
            let is_same_run = report["digest"] == undisturbed["digest"];
            assert_eq!(is_same_run, faults.is_empty(), "{context}");
            let recoveries = list(&report["recoveries"]).len();
            let expected = fewest_recoveries(&faults, &report)..=faults.len();
            assert!(
                expected.contains(&recoveries),
                "{recoveries} recoveries\n{context}"
            );
        }
    }
}

/// Each fault causes one recovery, with two exceptions.
fn fewest_recoveries(faults: &[Value], report: &Value) -> usize {
    let first_restart = &report["recoveries"][0]["at_ms"];
    match faults {
        // A crash that finds the job still down joins the restart that the job is waiting for.
        [_, second] if number(&second["at_ms"]) <= number(first_restart) => 1,
        // A rescale can speed the job up so much that it ends before a later fault.
        [_, _, _, ..] => 1,
        _ => faults.len(),
    }
}

/// Replays the changelog, because the final table would hide the retraction of a row that was never
/// emitted.
#[track_caller]
fn assert_changelog_is_sound(report: &Value, context: &str) {
    let mut table: BTreeMap<String, usize> = BTreeMap::new();
    for change in list(&report["changelog"]) {
        let row = json!(list(change)[1..]).to_string();
        let copies = table.entry(row).or_default();
        if text(&change[0]).starts_with('+') {
            *copies += 1;
        } else {
            assert!(
                *copies > 0,
                "{change} retracts a row that is not there\n{context}"
            );
            *copies -= 1;
        }
    }
    let row_count: usize = table.values().sum();
    assert_eq!(row_count, list(&report["rows"]).len(), "{context}");
}

#[test]
fn union_all() {
    for mut trial in (0..10).map(StreamTrial::new) {
        let mut want = trial.both();
        want.retain(|row| row[V] > Some(1));
        trial.check("SELECT k, v, t FROM ab WHERE v > 1", &want);
    }
}

#[test]
fn updating_aggregates() {
    for mut trial in (200..212).map(StreamTrial::new) {
        let groups = naive::aggregate(&trial.both(), &[K], V);
        let query = format!("SELECT k, {AGGREGATES} FROM ab GROUP BY k");
        trial.check(&query, &groups);

        // The outer aggregate has to retract, also its least, greatest and distinct values.
        let inner = "SELECT COUNT(*) AS n, SUM(v) AS v FROM ab GROUP BY k";
        let query = format!("SELECT n, {AGGREGATES} FROM ({inner}) GROUP BY n");
        trial.check(&query, &naive::aggregate(&groups, &[COUNT], SUM));
        let query = format!("SELECT {AGGREGATES} FROM ({inner})");
        trial.check(&query, &naive::aggregate(&groups, &[], SUM));
    }
}

// Windows.

#[test]
fn tumbling_windows_with_offsets() {
    for mut trial in (100..125).map(StreamTrial::new) {
        let size = trial.dice.pick(&[1, 5, 7, 60]);
        let offset = trial.dice.pick(&[0, 2, -3, 11]);

        // Each row becomes `(k, start, v)`. Its window starts at the last boundary up to its time.
        let mut windowed = Vec::new();
        for row in trial.both() {
            let start = (0..=time(&row)).rfind(|start| (start - offset) % size == 0);
            windowed.push(vec![row[K], start, row[V]]);
        }
        for (key, positions) in [("k, ", &[0, 1][..]), ("", &[1])] {
            let query = format!(
                "SELECT {key}{WINDOW_START}, {AGGREGATES}
                 FROM TUMBLE(
                   TABLE ab, DESCRIPTOR(ts), INTERVAL '{size}' SECOND, INTERVAL '{offset}' SECOND)
                 GROUP BY {key}window_start, window_end"
            );
            trial.check(&query, &naive::aggregate(&windowed, positions, 2));
        }
    }
}

/// Each row as `(k, start, end, v)`, once for each of `windows` that holds it.
fn in_windows(rows: &[Row], windows: &[Range<i64>]) -> Vec<Row> {
    let mut windowed = Vec::new();
    for row in rows {
        for window in windows {
            if window.contains(&time(row)) {
                windowed.push(vec![row[K], Some(window.start), Some(window.end), row[V]]);
            }
        }
    }
    windowed
}

#[test]
fn hopping_and_cumulating_windows() {
    // Only the accumulators without DISTINCT can be added up in two phases.
    const WITHOUT_DISTINCT: &str = "COUNT(*), COUNT(v), SUM(v), MIN(v), MAX(v)";
    for mut trial in (500..514).map(StreamTrial::new) {
        let step = trial.dice.pick(&[2, 5]);
        let steps = trial.dice.pick(&[1, 3, 4]);
        let size = step * steps;
        let hopping: Vec<_> = (0..99).map(|n| n * step..n * step + size).collect();
        let cumulating: Vec<_> = (0..99).map(|n| n / steps * size..(n + 1) * step).collect();

        for (function, windows) in [("HOP", hopping), ("CUMULATE", cumulating)] {
            let (calls, column_count) = trial.dice.pick(&[(AGGREGATES, 10), (WITHOUT_DISTINCT, 8)]);
            let mut want = naive::aggregate(&in_windows(&trial.both(), &windows), &[0, 1, 2], 3);
            for row in &mut want {
                row.truncate(column_count);
            }
            let query = format!(
                "SELECT k, {WINDOW_START}, {WINDOW_END}, {calls}
                 FROM {function}(
                   TABLE ab, DESCRIPTOR(ts), INTERVAL '{step}' SECOND, INTERVAL '{size}' SECOND)
                 GROUP BY k, window_start, window_end"
            );
            trial.check(&query, &want);
        }
    }
}

/// The row as `(k, start, end, v)`. Its session is found by stepping from row to row of its key, in
/// both directions, for as long as the next is within `gap`.
fn in_session(row: &Row, rows: &[Row], gap: i64) -> Row {
    let neighbour = |times: RangeInclusive<i64>| {
        let same_key = rows.iter().filter(|other| other[K] == row[K]);
        same_key.map(time).find(|time| times.contains(time))
    };
    let first = successors(row[T], |time| neighbour(time - gap..=time - 1)).last();
    let last = successors(row[T], |time| neighbour(time + 1..=time + gap)).last();
    vec![row[K], first, last.map(|time| time + gap), row[V]]
}

#[test]
fn sessions() {
    for mut trial in (600..612).map(StreamTrial::new) {
        let gap = trial.dice.pick(&[1, 3, 6]);
        let rows = trial.both();
        let windowed: Vec<Row> = rows.iter().map(|row| in_session(row, &rows, gap)).collect();
        let from =
            format!("SESSION(TABLE ab PARTITION BY k, DESCRIPTOR(ts), INTERVAL '{gap}' SECOND)");

        let query = format!("SELECT k, {WINDOW_START}, {WINDOW_END}, v FROM {from}");
        trial.check(&query, &windowed);

        let query = format!(
            "SELECT k, {WINDOW_START}, {WINDOW_END}, {AGGREGATES}
             FROM {from}
             GROUP BY k, window_start, window_end"
        );
        trial.check(&query, &naive::aggregate(&windowed, &[0, 1, 2], 3));
    }
}

/// Large buffers are added up key by key, and small ones row by row.
#[test]
fn windows_emit_the_same_rows_for_any_size_of_buffer() {
    let run = |window: &str, watermark_delay: &str, buffer_rows: u32| {
        let mut scenario = stream(&format!(
            "CREATE TABLE t (
               k STRING, v DOUBLE, ts TIMESTAMP(3),
               WATERMARK FOR ts AS ts - INTERVAL '{watermark_delay}' SECOND
             ) WITH (
               'connector' = 'datagen', 'rows-per-second' = '5000', 'number-of-rows' = '6000',
               'fields.k.length' = '1', 'fields.k.null-rate' = '0.1',
               'fields.v.min' = '0', 'fields.v.max' = '1',
               'fields.ts.max-past' = '400 ms'
             );
             SELECT COUNT(*), k, window_start, window_end, SUM(v)
             FROM {window}
             GROUP BY k, window_start, window_end"
        ));
        scenario["settings"] = json!({
            "weir.channel.buffer-rows": buffer_rows,
            "weir.channel.latency": "1 ms",
            "pipeline.auto-watermark-interval": "200 ms",
        });
        report(&scenario)
    };
    let tumble = "TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '0.100' SECOND)";
    let hop = "HOP(TABLE t, DESCRIPTOR(ts), INTERVAL '0.100' SECOND, INTERVAL '0.300' SECOND)";
    let cumulate =
        "CUMULATE(TABLE t, DESCRIPTOR(ts), INTERVAL '0.100' SECOND, INTERVAL '0.300' SECOND)";
    for window in [tumble, hop, cumulate] {
        let small = sorted(rows(&run(window, "0.500", 32)));
        let large = sorted(rows(&run(window, "0.500", 4096)));
        assert!(small.len() > 200, "{window}");
        assert!(small == large, "{window}");
    }

    // With too short a delay, each row is either counted or dropped as late.
    let hasty = run(tumble, "0.010", 4096);
    let counts = list(&hasty["rows"]).iter().map(|row| text(&row[0]));
    let counted: u64 = counts.map(|count| count.parse::<u64>().unwrap()).sum();
    assert!(counted < 6000);
    assert_eq!(counted + number(&hasty["late_rows"]), 6000);
}

// Joins.

/// Each kind of join with each of the conditions.
fn each_join<'a>(
    conditions: impl IntoIterator<Item = &'a Condition>,
) -> Vec<(&'static str, &'a Condition)> {
    conditions
        .into_iter()
        .flat_map(|on| JOINS.map(|kind| (kind, on)))
        .collect()
}

#[test]
fn joins() {
    let joins = each_join(EQUAL_KEYS.iter().chain(&NO_EQUALITY));
    for (seed, (kind, on)) in (300..).zip(joins) {
        let mut trial = StreamTrial::new(seed);
        let a = project(&trial.a, &[K, V]);
        let b = project(&trial.b, &[K, V]);
        let query = format!(
            "SELECT a.k, a.v, b.k, b.v FROM a {kind} JOIN b ON {}",
            on.sql
        );
        trial.check(&query, &naive::join(&a, kind, &b, on));
    }
}

/// The join key is a count, so each update retracts a row from one key and adds it to another.
#[test]
fn joins_of_updating_inputs() {
    let joins = each_join(&EQUAL_KEYS[..2]);
    for (seed, &(kind, on)) in (400..416).zip(joins.iter().cycle()) {
        let mut trial = StreamTrial::new(seed);
        let a = project(&naive::aggregate(&trial.a, &[K], V), &[COUNT, SUM]);
        let b = project(&naive::aggregate(&trial.b, &[K], V), &[COUNT, SUM]);
        let query = format!(
            "SELECT *
             FROM (SELECT COUNT(*) AS k, SUM(v) AS v FROM a GROUP BY a.k) a
             {kind} JOIN (SELECT COUNT(*) AS k, SUM(v) AS v FROM b GROUP BY b.k) b ON {}",
            on.sql
        );
        trial.check(&query, &naive::join(&a, kind, &b, on));
    }
}

#[test]
fn interval_and_window_joins() {
    // These conditions are over rows of `(k, t)`.
    let near = Condition {
        sql: "a.k = b.k AND b.ts BETWEEN a.ts - INTERVAL '2' SECOND AND a.ts + INTERVAL '5' SECOND",
        holds: |a, b| {
            let distance = b[1].unwrap() - a[1].unwrap();
            naive::equal(a[0], b[0]) && (-2..=5).contains(&distance)
        },
    };
    let same_window = Condition {
        sql: "a.k = b.k AND a.window_start = b.window_start AND a.window_end = b.window_end",
        holds: |a, b| naive::equal(a[0], b[0]) && a[1].unwrap() / 6 == b[1].unwrap() / 6,
    };
    let windowed_a = "TUMBLE(TABLE a, DESCRIPTOR(ts), INTERVAL '6' SECOND) a";
    let windowed_b = "TUMBLE(TABLE b, DESCRIPTOR(ts), INTERVAL '6' SECOND) b";

    for (seed, kind) in (700..712).zip(JOINS.into_iter().cycle()) {
        let mut trial = StreamTrial::new(seed);
        let a = project(&trial.a, &[K, T]);
        let b = project(&trial.b, &[K, T]);
        for (left, right, on) in [("a", "b", &near), (windowed_a, windowed_b, &same_window)] {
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
    for (seed, on) in (800..).zip(&EQUAL_KEYS) {
        let mut trial = StreamTrial::new(seed);
        let a = project(&trial.a, &[K, V]);
        let b = project(&trial.b, &[K, V]);
        for (exists, kind) in [("EXISTS", "SEMI"), ("NOT EXISTS", "ANTI")] {
            let query = format!(
                "SELECT k, v FROM a WHERE {exists} (SELECT 1 FROM b WHERE {})",
                on.sql
            );
            trial.check(&query, &naive::join(&a, kind, &b, on));
        }
    }
}

// OVER.

/// The `limit` greatest rows of each partition, each followed by its rank. The rows of a partition
/// share their first `key_columns` columns.
fn top_n(rows: &[Row], key_columns: usize, limit: usize) -> Vec<Row> {
    let mut descending = sorted(rows.to_vec());
    descending.reverse();
    let mut top = Vec::new();
    for partition in descending.chunk_by(|a, b| a[..key_columns] == b[..key_columns]) {
        for (rank, row) in (1..).zip(partition).take(limit) {
            top.push([&row[..], &[Some(rank)]].concat());
        }
    }
    top
}

fn top_n_query(columns: &str, from: &str, over: &str, limit: usize) -> String {
    format!(
        "SELECT {columns}, n
         FROM (SELECT *, ROW_NUMBER() OVER ({over}) AS n FROM {from})
         WHERE n <= {limit}"
    )
}

#[test]
fn top_rows_and_deduplication() {
    for mut trial in (900..908).map(StreamTrial::new) {
        let rows = trial.both();
        let groups = naive::aggregate(&rows, &[K], V);
        let limit = trial.dice.pick(&[1, 2, 4]);

        // A Top-N over rows that are only inserted.
        let over = "PARTITION BY k ORDER BY v DESC, t DESC";
        let query = top_n_query("k, v, t", "ab", over, limit);
        trial.check(&query, &top_n(&rows, 1, limit));

        // Deduplication keeps each key's last row, or its first.
        let query = top_n_query("k, t", "ab", "PARTITION BY k ORDER BY ts DESC", 1);
        trial.check(&query, &top_n(&project(&rows, &[K, T]), 1, 1));
        let first_times = project(&naive::aggregate(&rows, &[K], T), &[K, MIN]);
        let query = top_n_query("k, t", "ab", "PARTITION BY k ORDER BY ts", 1);
        trial.check(&query, &top_n(&first_times, 1, 1));

        // A count only rises, so its rows move in one step. A sum's rows have to be retracted.
        for (call, position) in [("COUNT(*)", COUNT), ("SUM(v)", SUM)] {
            let from = format!("(SELECT k, {call} AS s FROM ab GROUP BY k)");
            let query = top_n_query("s, k", &from, "ORDER BY s DESC, k DESC", limit);
            trial.check(&query, &top_n(&project(&groups, &[position, K]), 0, limit));
        }

        // A window Top-N ranks the rows of each window.
        let with_window = |row: &Row| vec![Some(time(row) / 10), row[V], row[K]];
        let windowed: Vec<Row> = rows.iter().map(with_window).collect();
        let from = "TUMBLE(TABLE ab, DESCRIPTOR(ts), INTERVAL '10' SECOND)";
        let over = "PARTITION BY window_start, window_end ORDER BY v DESC, k DESC";
        let query = top_n_query("t / 10, v, k", from, over, limit);
        trial.check(&query, &top_n(&windowed, 1, limit));
    }
}

/// The row, followed by the aggregates of the rows of its key that are at most `reach` seconds
/// older.
fn with_frame_summary(row: &Row, rows: &[Row], reach: i64) -> Row {
    let frame: Vec<Cell> = rows
        .iter()
        .filter(|other| other[K] == row[K] && (0..=reach).contains(&(time(row) - time(other))))
        .map(|other| other[V])
        .collect();
    [row.clone(), naive::summary(&frame)].concat()
}

#[test]
fn frames_by_range() {
    const UNBOUNDED: i64 = 999;
    let calls = AGGREGATES.replace(")", ") OVER w");
    for mut trial in (1000..1008).map(StreamTrial::new) {
        let rows = trial.both();
        for (order, reach) in [
            ("ts RANGE INTERVAL '4' SECOND PRECEDING", 4),
            ("ts", UNBOUNDED),
            ("t", UNBOUNDED),
        ] {
            let query = format!(
                "SELECT k, v, t, {calls} FROM ab WINDOW w AS (PARTITION BY k ORDER BY {order})"
            );
            let want: Vec<Row> = rows
                .iter()
                .map(|row| with_frame_summary(row, &rows, reach))
                .collect();
            trial.check(&query, &want);
        }
    }
}
