//! A job for each stateful operator, and what it must end with however it is disturbed.

use serde_json::{Value, json};

use crate::support::{Dice, stream};

/// Of the two tables together. Ids count from 0.
pub const ROWS: u64 = 48;

#[derive(Clone, Copy, PartialEq)]
pub enum Promise {
    /// Order does not matter and no row is late, so the result is that of an undisturbed run.
    SameRows,
    /// The first column lists ids. Each is there once, unless its row was dropped as late.
    EachIdOnce,
}

#[derive(Clone, Copy)]
pub struct Job {
    pub name: &'static str,
    pub promise: Promise,
    /// How far rows are out of order, in seconds. The watermark allows for 5.
    disorder: u64,
    mode: &'static str,
    sql: &'static str,
}

pub const fn same(name: &'static str, sql: &'static str) -> Job {
    Job {
        name,
        promise: Promise::SameRows,
        disorder: 4,
        mode: "stream",
        sql,
    }
}

pub const fn once(name: &'static str, disorder: u64, sql: &'static str) -> Job {
    Job {
        name,
        promise: Promise::EachIdOnce,
        disorder,
        mode: "stream",
        sql,
    }
}

pub const JOBS: &[Job] = &[
    same("copy", "SELECT id, v FROM ab WHERE v > 0"),
    same(
        "group",
        "SELECT k, COUNT(*), SUM(v), COUNT(DISTINCT v) FROM ab GROUP BY k",
    ),
    same(
        "group of groups",
        "SELECT n, COUNT(*), MAX(s) + 1 FROM (SELECT COUNT(*) AS n, SUM(v) + 1 AS s FROM ab GROUP \
         BY k) GROUP BY n",
    ),
    same(
        "tumble",
        "SELECT k, window_start, COUNT(*), SUM(v) FROM TUMBLE(TABLE ab, DESCRIPTOR(ts), INTERVAL \
         '5' SECOND) GROUP BY k, window_start, window_end",
    ),
    same(
        "hop",
        "SELECT k, window_start, SUM(v) FROM HOP(TABLE ab, DESCRIPTOR(ts), INTERVAL '3' SECOND, \
         INTERVAL '9' SECOND) GROUP BY k, window_start, window_end",
    ),
    same(
        "cumulate",
        "SELECT window_end, SUM(v) FROM CUMULATE(TABLE ab, DESCRIPTOR(ts), INTERVAL '3' SECOND, \
         INTERVAL '12' SECOND) GROUP BY window_start, window_end",
    ),
    same(
        "windows of windows",
        "SELECT k, window_start, MAX(n) FROM (SELECT k, v, window_start, window_end, COUNT(*) AS \
         n FROM TUMBLE(TABLE ab, DESCRIPTOR(ts), INTERVAL '6' SECOND) GROUP BY k, v, \
         window_start, window_end) GROUP BY k, window_start, window_end",
    ),
    same(
        "session",
        "SELECT k, window_start, COUNT(*) FROM SESSION(TABLE ab PARTITION BY k, DESCRIPTOR(ts), \
         INTERVAL '2' SECOND) GROUP BY k, window_start, window_end",
    ),
    same(
        "session rows",
        "SELECT id, window_end FROM SESSION(TABLE ab PARTITION BY k, DESCRIPTOR(ts), INTERVAL '2' \
         SECOND)",
    ),
    same(
        "join",
        "SELECT a.id, b.id FROM a FULL JOIN b ON a.k = b.k AND a.v < b.v",
    ),
    same(
        "join of groups",
        "SELECT * FROM (SELECT k, COUNT(*) AS n FROM a GROUP BY k) x LEFT JOIN (SELECT v, \
         COUNT(*) AS m FROM b GROUP BY v) y ON n = m",
    ),
    same(
        "anti join",
        "SELECT id FROM a WHERE NOT EXISTS (SELECT 1 FROM b WHERE a.k = b.k AND a.v = b.v)",
    ),
    same(
        "interval join",
        "SELECT a.id, b.id FROM a FULL JOIN b ON a.k = b.k AND b.ts BETWEEN a.ts - INTERVAL '2' \
         SECOND AND a.ts + INTERVAL '3' SECOND",
    ),
    same(
        "window join",
        "SELECT a.id, b.id FROM TUMBLE(TABLE a, DESCRIPTOR(ts), INTERVAL '6' SECOND) a LEFT JOIN \
         TUMBLE(TABLE b, DESCRIPTOR(ts), INTERVAL '6' SECOND) b ON a.k = b.k AND a.window_start = \
         b.window_start AND a.window_end = b.window_end",
    ),
    same(
        "temporal join",
        "SELECT a.id, r.id FROM a LEFT JOIN rates FOR SYSTEM_TIME AS OF a.ts r ON a.k = r.k",
    ),
    same(
        "top rows",
        "SELECT k, id, n FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY v DESC, id) \
         AS n FROM ab) WHERE n <= 3",
    ),
    same(
        "top counts",
        "SELECT k, c, n FROM (SELECT *, ROW_NUMBER() OVER (ORDER BY c DESC, k) AS n FROM (SELECT \
         k, COUNT(*) AS c FROM ab GROUP BY k)) WHERE n <= 2",
    ),
    same(
        "top sums",
        "SELECT k, s, n FROM (SELECT *, ROW_NUMBER() OVER (ORDER BY s, k) AS n FROM (SELECT k, \
         SUM(v) AS s FROM ab GROUP BY k)) WHERE n <= 2",
    ),
    same(
        "window top rows",
        "SELECT id, n FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY window_start, window_end, k \
         ORDER BY v, id) AS n FROM TUMBLE(TABLE ab, DESCRIPTOR(ts), INTERVAL '8' SECOND)) WHERE n \
         <= 2",
    ),
    same(
        "first row",
        "SELECT k, v, id FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY k, v ORDER BY ts) AS n \
         FROM ab) WHERE n = 1",
    ),
    same(
        "last row",
        "SELECT k, v, id FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY k, v ORDER BY ts DESC) \
         AS n FROM ab) WHERE n = 1",
    ),
    same(
        "range frame",
        "SELECT id, SUM(v) OVER (PARTITION BY k ORDER BY ts RANGE INTERVAL '5' SECOND PRECEDING) \
         FROM ab",
    ),
    same(
        "rows frame",
        "SELECT id, SUM(v) OVER (PARTITION BY k ORDER BY ts ROWS 2 PRECEDING) FROM ab",
    ),
    same(
        "sorted frame",
        "SELECT id, SUM(v) OVER (PARTITION BY k ORDER BY t) FROM ab",
    ),
    same("sort", "SELECT id, ts FROM ab ORDER BY ts"),
    same(
        "pattern",
        "SELECT * FROM ab MATCH_RECOGNIZE (PARTITION BY k ORDER BY ts MEASURES x.id AS lo, y.id \
         AS hi AFTER MATCH SKIP PAST LAST ROW PATTERN (x y) DEFINE y AS y.v > x.v)",
    ),
    same(
        "upsert",
        "CREATE TABLE sums (k INT, s INT, tag BIGINT, PRIMARY KEY (tag) NOT ENFORCED) WITH \
         ('connector' = 'paimon'); INSERT INTO sums SELECT k, SUM(v), COUNT(*) * 100 + k FROM ab \
         GROUP BY k",
    ),
    once(
        "late rows",
        12,
        "SELECT LISTAGG(CAST(id AS STRING)) FROM TUMBLE(TABLE ab, DESCRIPTOR(ts), INTERVAL '3' \
         SECOND) GROUP BY k, window_start, window_end",
    ),
    once(
        "late rows in a frame",
        12,
        "SELECT id, COUNT(*) OVER (PARTITION BY k ORDER BY ts) FROM ab",
    ),
    once(
        "late firing",
        12,
        "SET 'table.exec.emit.late-fire.enabled' = 'true'; SET 'table.exec.emit.late-fire.delay' \
         = '0'; SET 'table.exec.emit.allow-lateness' = '3 s'; SELECT LISTAGG(CAST(id AS STRING)) \
         FROM ab GROUP BY k, TUMBLE(ts, INTERVAL '3' SECOND)",
    ),
    once(
        "order of arrival",
        4,
        "SELECT LISTAGG(CAST(id AS STRING)) FROM ab GROUP BY k",
    ),
    once(
        "processing time",
        4,
        "SET 'weir.source.stay-open' = 'true'; SELECT LISTAGG(CAST(id AS STRING)) FROM \
         TUMBLE(TABLE ab, DESCRIPTOR(pt), INTERVAL '1' SECOND) GROUP BY k, window_start, \
         window_end",
    ),
    once(
        "lookup",
        4,
        "SELECT ab.id, name FROM ab LEFT JOIN names FOR SYSTEM_TIME AS OF ab.pt ON ab.k = names.k",
    ),
];

const TABLES: &str = "
CREATE VIEW ab AS SELECT * FROM a UNION ALL SELECT * FROM b;
CREATE VIEW rates AS SELECT k, id, ts FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY \
                      ts DESC) AS n FROM b) WHERE n = 1;
CREATE TABLE names (k INT PRIMARY KEY NOT ENFORCED, name STRING) WITH ('connector' = 'jdbc');
INSERT INTO names VALUES (0, 'zero'), (1, 'one');
";

impl Job {
    pub const fn drawn(self) -> Job {
        Job {
            mode: "dataflow",
            ..self
        }
    }

    /// Over tables that `data` picks. No two rows have the same time, so that no tie depends on
    /// their order.
    pub fn scenario(self, data: u64) -> Value {
        let table = |name: &str| {
            format!(
                "CREATE TABLE {name} (id INT, k INT, v INT, t BIGINT, ts AS TO_TIMESTAMP_LTZ(t, \
                 3), pt AS PROCTIME(),
                   WATERMARK FOR ts AS ts - INTERVAL '5' SECOND) WITH ('connector' = 'filesystem', \
                 'path' = '{name}', 'format' = 'csv',
                   'weir.partition-per-file' = 'true');\n"
            )
        };
        let (mut scenario, mut dice) = (
            stream(&[&table("a"), &table("b"), TABLES, self.sql].concat()),
            Dice::new(data),
        );
        let (keys, partitions) = (dice.pick(&[3, 7]), dice.pick(&[1, 2, 3]));
        let mut files = std::collections::BTreeMap::<String, String>::new();
        for id in 0..ROWS {
            let millis = (60 + id / 2 + dice.below(self.disorder)) * 1000 + id;
            let file = if id % 2 == 0 {
                format!("a/{}.csv", dice.below(partitions))
            } else {
                "b/0.csv".into()
            };
            *files.entry(file).or_default() +=
                &format!("{id},{},{},{millis}\n", dice.below(keys), dice.below(5));
        }
        scenario["mode"] = self.mode.into();
        scenario["files"] = json!(files);
        scenario
    }

    /// What is done to it besides its faults.
    pub fn actions(self, mut moment: impl FnMut() -> u64) -> Vec<Value> {
        let added = |k: u64| json!({ "do": "add-row", "at_ms": moment(), "table": "names", "row": format!("{k},added") });
        (1..4)
            .filter(|_| self.sql.contains("names"))
            .map(added)
            .collect()
    }
}
