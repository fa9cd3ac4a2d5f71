//! A job of the simulation: a script, its random tables, and what it must end with however it is
//! disturbed.
//!
//! Every job reads the tables `a` and `b`, or their union `ab`. A row has a unique `id`, a key `k`,
//! a value `v`, an event time `ts` and a processing time `pt`.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::{Dice, dataflow, stream};

/// The number of rows in the two tables together. Ids count from 0.
pub const ROWS: u64 = 48;

/// What a job's result must be, whatever the faults.
#[derive(Clone, Copy, PartialEq)]
pub enum Promise {
    /// Order does not matter and no row is late, so the result is that of an undisturbed run.
    SameRows,
    /// The result depends on timing, but its first column lists ids. Each id is there once, unless
    /// its row was dropped as late.
    EachIdOnce,
}

#[derive(Clone, Copy)]
pub struct Job {
    pub name: &'static str,
    pub promise: Promise,
    /// How far rows are out of order. The watermark allows for 5 seconds.
    disorder_seconds: u64,
    /// Makes a scenario of the script, in the mode that the script is written for.
    mode: fn(&str) -> Value,
    sql: &'static str,
}

const VIEWS_AND_LOOKUP_TABLE: &str = "
    CREATE VIEW ab AS SELECT * FROM a UNION ALL SELECT * FROM b;
    CREATE VIEW rates AS
      SELECT k, id, ts
      FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY ts DESC) AS n FROM b)
      WHERE n = 1;
    CREATE TABLE names (k INT PRIMARY KEY NOT ENFORCED, name STRING) WITH ('connector' = 'jdbc');
    INSERT INTO names VALUES (0, 'zero'), (1, 'one');
";

impl Job {
    /// A Flink SQL job whose rows all arrive ahead of the watermark.
    pub const fn query(name: &'static str, promise: Promise, sql: &'static str) -> Job {
        Job {
            name,
            promise,
            disorder_seconds: 4,
            mode: stream,
            sql,
        }
    }

    /// The same, in Weir's own dataflow notation.
    pub const fn dataflow(name: &'static str, promise: Promise, sql: &'static str) -> Job {
        Job {
            mode: dataflow,
            ..Job::query(name, promise, sql)
        }
    }

    /// Puts the rows further out of order than the watermark allows for.
    pub const fn with_late_rows(self) -> Job {
        Job {
            disorder_seconds: 12,
            ..self
        }
    }

    /// The job with no settings and no faults, over the tables that the seed picks.
    pub fn scenario(self, table_seed: u64) -> Value {
        let tables = create_table("a") + &create_table("b");
        let script = [&tables, VIEWS_AND_LOOKUP_TABLE, self.sql].concat();
        let mut scenario = (self.mode)(&script);
        scenario["files"] = json!(self.random_files(table_seed));
        scenario
    }

    /// Deals the even ids to the partitions of `a`, and the odd ids to the one partition of `b`.
    fn random_files(self, table_seed: u64) -> BTreeMap<String, String> {
        let mut dice = Dice::new(table_seed);
        let keys = dice.pick(&[3, 7]);
        let partitions = dice.pick(&[1, 2, 3]);
        let mut files: BTreeMap<String, String> = BTreeMap::new();
        for id in 0..ROWS {
            // The id in the milliseconds makes each time unique, so that no tie depends on the
            // order of arrival.
            let second = 60 + id / 2 + dice.below(self.disorder_seconds);
            let time_ms = second * 1000 + id;
            let file = if id % 2 == 0 {
                format!("a/{}.csv", dice.below(partitions))
            } else {
                "b/0.csv".into()
            };
            let key = dice.below(keys);
            let value = dice.below(5);
            *files.entry(file).or_default() += &format!("{id},{key},{value},{time_ms}\n");
        }
        files
    }

    /// What happens to the job besides its faults: if it looks rows up in `names`, then that table
    /// changes under it.
    pub fn actions(self, mut random_moment: impl FnMut() -> u64) -> Vec<Value> {
        if !self.sql.contains("names") {
            return Vec::new();
        }
        let mut actions = Vec::new();
        for key in 1..4 {
            let at_ms = random_moment();
            let row = format!("{key},added");
            actions.push(json!({ "do": "add-row", "at_ms": at_ms, "table": "names", "row": row }));
        }
        actions
    }
}

fn create_table(name: &str) -> String {
    format!(
        "CREATE TABLE {name} (
           id INT, k INT, v INT, t BIGINT,
           ts AS TO_TIMESTAMP_LTZ(t, 3),
           pt AS PROCTIME(),
           WATERMARK FOR ts AS ts - INTERVAL '5' SECOND
         ) WITH (
           'connector' = 'filesystem', 'path' = '{name}', 'format' = 'csv',
           'weir.partition-per-file' = 'true'
         );\n"
    )
}
