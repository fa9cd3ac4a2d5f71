//! Holds each box against a naive model of what docs/dataflow.md says, on seeded random rows.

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

use crate::support::{Dice, describe, list, report, sorted, text};

/// A row of a result. A time is the milliseconds of its hour, and a pane is its place in `PANES`.
type Cells = Vec<i64>;

const NULL: i64 = i64::MIN;
const PANES: [&str; 3] = ["early", "on time", "late"];
/// How far the watermark is behind the latest time.
const DELAY: i64 = 2000;

#[derive(Clone, Copy)]
struct Row {
    id: i64,
    /// Now and then `NULL`.
    k: i64,
    v: i64,
    /// Its event time.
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

/// No row of these is late.
fn trials(count: u64) -> Vec<Trial> {
    (0..count).map(|seed| Trial::new(seed, DELAY)).collect()
}

impl Trial {
    /// Channels take no time, so rows reach every box in their order of arrival, whatever the
    /// parallelism.
    fn new(seed: u64, disorder: i64) -> Trial {
        let mut dice = Dice::new(seed);
        let [a, b] = [30, 20].map(|count| {
            let mut came = count;
            let row = |id| {
                came += dice.pick(&[100, 100, 100, 200, 300, 1300]);
                let t = 60_000 + id * 500 + dice.below(disorder as u64 / 250) as i64 * 250
                    - dice.pick(&[0, 0, 1]);
                Row {
                    id,
                    k: dice.cell(4).unwrap_or(NULL),
                    v: dice.below(9) as i64,
                    t,
                    came,
                }
            };
            (0..count).map(row).collect()
        });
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
                "CREATE TABLE {name} (id INT, k INT, v INT, t BIGINT, came BIGINT, ts AS \
                 TO_TIMESTAMP_LTZ(t, 3), WATERMARK FOR ts AS ts - INTERVAL '2' SECOND) WITH \
                 ('connector' = 'kafka', 'weir.arrival-column' = 'came'); INSERT INTO {name} \
                 VALUES {};\n",
                values(&rows)
            )
        };
        // The topics end, unless a trial's settings keep them open.
        let sql = format!(
            "SET 'weir.source.stay-open' = 'false'; {}{}{script}",
            table("a", &self.a),
            table("b", &self.b)
        );
        json!({ "version": 1, "mode": "dataflow", "sql": sql, "seed": self.seed, "settings": self.settings })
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
        let (got, want) = (sorted(got), sorted(want));
        let first = got
            .iter()
            .zip(&want)
            .take_while(|(got, want)| got == want)
            .count();
        let (counts, scenario) = (
            format!("{} rows for {}", got.len(), want.len()),
            describe(&self.scenario(script)),
        );
        assert_eq!(
            got.get(first),
            want.get(first),
            "at row {first} of {counts}\n{scenario}"
        );
    }
}

/// The rows as SQL.
fn values(rows: &[Cells]) -> String {
    let rows: Vec<String> = rows.iter().map(|row| format!("{row:?}")).collect();
    rows.join(", ")
        .replace('[', "(")
        .replace(']', ")")
        .replace(&NULL.to_string(), "NULL")
}

fn cell(cell: &Value) -> i64 {
    let Some(cell) = cell.as_str() else {
        return cell.as_i64().unwrap_or(NULL);
    };
    let digits = |digits: &str| {
        digits
            .parse::<i64>()
            .unwrap_or_else(|_| panic!("{cell} is no number"))
    };
    match PANES.iter().position(|pane| *pane == cell) {
        Some(pane) => pane as i64,
        None if cell.len() == 23 => {
            digits(&cell[14..16]) * 60_000 + digits(&cell[17..19]) * 1000 + digits(&cell[20..])
        }
        None => digits(cell),
    }
}

fn result(report: &Value) -> Vec<Cells> {
    list(&report["rows"])
        .iter()
        .map(|row| list(row).iter().map(cell).collect())
        .collect()
}

/// Each change, after a 1 if it adds its row and a -1 if it takes it back.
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
    rows.iter()
        .for_each(|row| groups.entry(key(row)).or_default().push(*row));
    groups
}

fn by_key(rows: &[Row]) -> Vec<(i64, Vec<Row>)> {
    grouped(rows, &|row| vec![row.k])
        .into_iter()
        .map(|(key, rows)| (key[0], rows))
        .collect()
}

fn each(rows: &[Row], gives: &dyn Fn(&Row) -> Vec<Cells>) -> Vec<Cells> {
    rows.iter().flat_map(gives).collect()
}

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
