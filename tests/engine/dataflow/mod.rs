//! Proves that each operator of Weir's own dataflow notation does what `docs/dataflow.md` says.
//!
//! Each test draws seeded random rows, computes the answer with a few lines of plain Rust, and
//! compares it with the engine's. This file holds what the tests share. Read [`Trial`] first, and
//! then `stateless.rs` for the simplest models or `windows.rs` for the fullest.

mod aggregates;
mod graphs;
mod joins;
mod keys;
mod lake;
mod loops;
mod micro_batches;
mod mistakes;
mod programs;
mod sketches;
mod stateless;
mod windows;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::{Dice, assert_rows, describe, list, report, sorted, text};

/// A row of a result, with every cell as a number. A time is the milliseconds since the start of
/// its hour, and the timing of a pane is its place in [`PANES`].
type Cells = Vec<i64>;

const NULL: i64 = i64::MIN;
const PANES: [&str; 3] = ["early", "on time", "late"];
/// How far the watermark is behind the latest time.
const DELAY: i64 = 2000;

/// A row of the input.
#[derive(Clone, Copy)]
struct Row {
    id: i64,
    /// A key, which is now and then `NULL`.
    k: i64,
    v: i64,
    /// The event time, in milliseconds.
    t: i64,
    /// When it arrives, which is never near a tenth of a second or another row of its table.
    came: i64,
}

/// Two tables, `a` and `b`, with the columns of `Row` and the time attribute `ts`.
struct Trial {
    seed: u64,
    dice: Dice,
    a: Vec<Row>,
    b: Vec<Row>,
    settings: Value,
}

/// Trials in which no row is late.
fn trials(count: u64) -> Vec<Trial> {
    (0..count).map(|seed| Trial::new(seed, DELAY)).collect()
}

fn random_rows(count: i64, disorder_ms: i64, dice: &mut Dice) -> Vec<Row> {
    // Tables of different lengths start at different offsets, so their rows never arrive together.
    let mut came = count;
    let mut rows = Vec::new();
    for id in 0..count {
        came += dice.pick(&[100, 100, 100, 200, 300, 1300]);
        // Times are on a grid of 250 ms or one millisecond short of it, to hit both sides of a
        // window's bounds.
        let on_grid = 60_000 + id * 500 + dice.below(disorder_ms as u64 / 250) as i64 * 250;
        let t = on_grid - dice.pick(&[0, 0, 1]);
        let k = dice.cell(4).unwrap_or(NULL);
        let v = dice.below(9) as i64;
        rows.push(Row { id, k, v, t, came });
    }
    rows
}

impl Trial {
    /// Channels take no time, so rows reach every operator in their order of arrival, whatever the
    /// parallelism.
    fn new(seed: u64, disorder_ms: i64) -> Trial {
        let mut dice = Dice::new(seed);
        let a = random_rows(30, disorder_ms, &mut dice);
        let b = random_rows(20, disorder_ms, &mut dice);
        let settings = json!({
            "parallelism.default": 1 + seed % 3,
            "pipeline.operator-chaining.enabled": dice.below(3) > 0,
            "pipeline.auto-watermark-interval": "0",
            "state.backend.type": dice.pick(&["hashmap", "rocksdb"]),
            "weir.lsm.memtable-entries": dice.pick(&[1, 3, 8]),
            "weir.lsm.compaction-files": dice.pick(&[0, 2, 3]),
            "weir.channel.latency": "0 ms",
            "weir.channel.buffer-rows": 1,
            "weir.channel.credits": 1000,
        });
        Trial {
            seed,
            dice,
            a,
            b,
            settings,
        }
    }

    fn scenario(&self, script: &str) -> Value {
        let table = |name: &str, rows: &[Row]| {
            let rows: Vec<Cells> = rows
                .iter()
                .map(|row| vec![row.id, row.k, row.v, row.t, row.came])
                .collect();
            format!(
                "CREATE TABLE {name} (
                   id INT, k INT, v INT, t BIGINT, came BIGINT, ts AS TO_TIMESTAMP_LTZ(t, 3),
                   WATERMARK FOR ts AS ts - INTERVAL '2' SECOND
                 ) WITH ('connector' = 'kafka', 'weir.arrival-column' = 'came');
                 INSERT INTO {name} VALUES {};\n",
                values(&rows)
            )
        };
        // The topics end, unless a trial's settings keep them open.
        let sql = format!(
            "SET 'weir.source.stay-open' = 'false'; {}{}{script}",
            table("a", &self.a),
            table("b", &self.b)
        );
        json!({
            "version": 1,
            "mode": "dataflow",
            "sql": sql,
            "seed": self.seed,
            "settings": self.settings,
        })
    }

    #[track_caller]
    fn run(&self, script: &str) -> Value {
        let scenario = self.scenario(script);
        let report = report(&scenario);
        assert_eq!(report["violations"], json!([]), "{}", describe(&scenario));
        report
    }

    /// The script has to end with these rows, in any order.
    #[track_caller]
    fn check(&self, script: &str, want: Vec<Cells>) -> Value {
        let report = self.run(script);
        self.compare(script, result(&report), want);
        report
    }

    #[track_caller]
    fn compare(&self, script: &str, got: Vec<Cells>, want: Vec<Cells>) {
        assert_rows(&sorted(got), &sorted(want), &self.scenario(script));
    }
}

/// The rows as the list of an SQL `VALUES` clause.
fn values(rows: &[Cells]) -> String {
    let rows: Vec<String> = rows.iter().map(|row| format!("{row:?}")).collect();
    rows.join(", ")
        .replace('[', "(")
        .replace(']', ")")
        .replace(&NULL.to_string(), "NULL")
}

/// A cell of a report as a number: see [`Cells`].
fn cell(cell: &Value) -> i64 {
    let Some(cell) = cell.as_str() else {
        return cell.as_i64().unwrap_or(NULL);
    };
    if let Some(timing) = PANES.iter().position(|pane| *pane == cell) {
        return timing as i64;
    }
    let parse = |digits: &str| -> i64 {
        digits
            .parse()
            .unwrap_or_else(|_| panic!("{cell} is no number"))
    };
    if cell.len() == "2025-05-01 09:00:13.000".len() {
        let minutes = parse(&cell[14..16]);
        let seconds = parse(&cell[17..19]);
        let millis = parse(&cell[20..]);
        return minutes * 60_000 + seconds * 1000 + millis;
    }
    parse(cell)
}

fn result(report: &Value) -> Vec<Cells> {
    list(&report["rows"])
        .iter()
        .map(|row| list(row).iter().map(cell).collect())
        .collect()
}

/// Each change, after a 1 if it adds its row or a -1 if it retracts it.
fn changelog(report: &Value) -> Vec<Cells> {
    let change = |change: &Value| {
        let sign = if text(&change[0]).starts_with('+') {
            1
        } else {
            -1
        };
        [sign]
            .into_iter()
            .chain(list(change)[1..].iter().map(cell))
            .collect()
    };
    list(&report["changelog"]).iter().map(change).collect()
}

/// These figures of each measure of one kind.
fn measures(report: &Value, kind: &str, figures: &[&str]) -> Vec<Cells> {
    let of_kind = list(&report["measures"])
        .iter()
        .filter(|measure| measure["kind"] == kind);
    of_kind
        .map(|measure| {
            figures
                .iter()
                .map(|figure| cell(&measure[figure]))
                .collect()
        })
        .collect()
}

/// The rows of each key, in their order.
fn grouped(rows: &[Row], key: &dyn Fn(&Row) -> Cells) -> BTreeMap<Cells, Vec<Row>> {
    let mut groups = BTreeMap::<Cells, Vec<Row>>::new();
    for row in rows {
        groups.entry(key(row)).or_default().push(*row);
    }
    groups
}

fn by_key(rows: &[Row]) -> Vec<(i64, Vec<Row>)> {
    grouped(rows, &|row| vec![row.k])
        .into_iter()
        .map(|(key, rows)| (key[0], rows))
        .collect()
}

/// The rows that a stateless operator makes of its input, given what it emits for one row.
fn each(rows: &[Row], emits: &dyn Fn(&Row) -> Vec<Cells>) -> Vec<Cells> {
    rows.iter().flat_map(emits).collect()
}

/// The sum of the column `v`.
fn sum(rows: &[Row]) -> i64 {
    rows.iter().map(|row| row.v).sum()
}

/// The starts of the windows that hold a time.
fn starts(time: i64, slide: i64, size: i64) -> Vec<i64> {
    (0..)
        .map(|back| (time / slide - back) * slide)
        .take_while(|start| start + size > time)
        .collect()
}

/// Three ways to sum up `v`, and whether each keeps every row.
const SUMS: [(&str, bool); 3] = [
    ("AGGREGATE SUM(v) AS v", false),
    ("REDUCE (p, q) SET v = p.v + q.v", false),
    ("PROCESS (SELECT SUM(v) AS v FROM window_rows)", true),
];
