//! Proves that `MERGE INTO` and `UPSERT INTO` leave a lake table with the right rows, whether it is
//! copy-on-write or merge-on-read.
//!
//! The model of the table is a map from its primary key to its one other column.

use super::*;

type Table = BTreeMap<i64, i64>;

const MODES: [&str; 2] = ["copy-on-write", "merge-on-read"];
const MERGE: &str = "
    MERGE INTO stock t USING a c ON t.item = c.id * 7 % 6
    WHEN MATCHED AND c.v < 2 THEN DELETE
    WHEN MATCHED AND c.v < 8 THEN UPDATE SET n = t.n + c.v
    WHEN NOT MATCHED AND c.v > 0 THEN INSERT VALUES (c.id * 7 % 6, c.v)";

fn create(table: &Table) -> String {
    let rows = values(&listed(table));
    format!(
        "CREATE TABLE stock (item INT PRIMARY KEY NOT ENFORCED, n INT)
         WITH ('connector' = 'iceberg');
         INSERT INTO stock VALUES {rows};\n"
    )
}

fn listed(table: &Table) -> Vec<Cells> {
    table.iter().map(|(&item, &n)| vec![item, n]).collect()
}

#[test]
fn each_change_is_applied_by_its_first_clause_that_fits() {
    for mut trial in trials(12) {
        let mut table = Table::from([(0, 10), (2, 20), (3, 30), (8, 80)]);
        let script = create(&table) + MERGE;
        for row in &trial.a {
            let item = row.id * 7 % 6;
            match table.get(&item) {
                Some(_) if row.v < 2 => table.remove(&item),
                Some(n) if row.v < 8 => table.insert(item, n + row.v),
                None if row.v > 0 => table.insert(item, row.v),
                _ => None,
            };
        }
        for mode in MODES {
            trial.settings["weir.lake.mode"] = mode.into();
            trial.settings["weir.lake.file-rows"] = trial.dice.pick(&[1, 2, 100]).into();
            trial.settings["weir.lake.compact-after"] = trial.dice.pick(&[0, 1, 3]).into();
            trial.settings["weir.lake.commit-interval"] =
                trial.dice.pick(&["100 ms", "3 s", "1 min"]).into();
            trial.check(&script, listed(&table));
        }
    }
}

#[test]
fn upserts_follow_a_changelog() {
    for (mut trial, mode) in trials(12).into_iter().zip(MODES.into_iter().cycle()) {
        trial.settings["weir.lake.mode"] = mode.into();
        let mut table = Table::from([(0, 5), (1, 15), (2, 25), (9, 90)]);
        let create = create(&table);

        // Each row changes the model, and the change is logged as Debezium would log it.
        let mut log = String::new();
        for row in &trial.a {
            let item = row.k.max(-1);
            let before = table.remove(&item);
            if row.v > 2 {
                table.insert(item, row.v);
            }
            let after = table.get(&item).copied();
            let op = match (before, after) {
                (None, None) => continue,
                (None, Some(_)) => "c",
                (Some(_), None) => "d",
                (Some(_), Some(_)) => "u",
            };
            let image = |n: Option<i64>| n.map(|n| json!({ "item": item, "n": n }));
            let event = json!({ "op": op, "before": image(before), "after": image(after) });
            log += &format!("{event}\n");
        }

        // A shuffle by value sends the two halves of an update to different subtasks.
        let shuffle = if trial.seed % 4 < 2 {
            "-> KEY BY n -> MAP *"
        } else {
            ""
        };
        let mut scenario = trial.scenario(&format!(
            "{create}
             CREATE TABLE log (item INT, n INT)
             WITH ('connector' = 'filesystem', 'path' = 'log', 'format' = 'debezium-json');
             x = log {shuffle} -> UPSERT INTO stock"
        ));
        scenario["files"] = json!({ "log": log });
        let got = sorted(result(&report(&scenario)));
        assert_rows(&got, &listed(&table), &scenario);
    }
}

/// Nine rows in three files, of which every change replaces one.
#[test]
fn commits_count_what_they_read_and_write() {
    let figures = [
        "changes",
        "rows_read",
        "rows_written",
        "deletes_written",
        "scan_rows",
        "scan_deletes",
    ];
    let script = create(&(0..9).map(|item| (item, -1)).collect())
        + "x = a -> MAP v, id -> UPSERT INTO stock";
    for mut trial in trials(9) {
        let mode = MODES[usize::from(trial.seed > 2)];
        let compacts = trial.seed > 5;
        trial.settings["weir.lake.mode"] = mode.into();
        trial.settings["weir.lake.file-rows"] = 3.into();
        trial.settings["weir.lake.compact-after"] = i32::from(compacts).into();
        let mut commits = Vec::new();
        let mut compactions = Vec::new();
        let mut stale = 0;
        for rows in grouped(&trial.a, &|row| vec![row.came / 1000]).values() {
            let changes = rows.len() as i64;
            let rewritten = 3 * grouped(rows, &|row| vec![row.v / 3]).len() as i64;
            // Each change hides one row: of an older commit by its key, or of its own by its
            // position.
            stale = changes + if compacts { 0 } else { stale };
            commits.push(match mode {
                "copy-on-write" => vec![changes, rewritten, rewritten, 0, 9, 0],
                _ => vec![changes, 0, changes, changes, 9 + stale, stale],
            });
            if compacts {
                compactions.push(vec![0, 9 + 2 * stale, 9, 0, 9, 0]);
            }
        }
        let report = trial.run(&script);
        trial.compare(&script, measures(&report, "commit", &figures), commits);
        trial.compare(
            &script,
            measures(&report, "table-compaction", &figures),
            compactions,
        );
    }
}

/// The table starts empty, and the versions of a row reach it by different ways.
#[test]
fn updates_that_overtake_each_other_leave_the_last_version() {
    let start = "
        CREATE TABLE stock (item INT PRIMARY KEY NOT ENFORCED, n INT)
        WITH ('connector' = 'iceberg');
        g = SELECT id % 4 AS item, SUM(v) AS n FROM a GROUP BY id % 4;";
    for mut trial in trials(6) {
        trial.settings["weir.channel.latency"] = "900 ms".into();
        trial.settings["weir.channel.latency-spread"] = 1.0.into();
        let sums = grouped(&trial.a, &|row| vec![row.id % 4]);
        for script in [
            "x = g -> KEY BY n -> MAP *; INSERT INTO stock SELECT * FROM x",
            "SET 'weir.sink.kind' = 'upsert'; x = g -> KEY BY n -> MAP *",
            "INSERT INTO stock SELECT item, n FROM g LEFT JOIN (SELECT DISTINCT v FROM b) ON n = v",
            "INSERT INTO stock SELECT * FROM g WHERE n % 20 IN (SELECT id FROM b)",
            "INSERT INTO stock
             SELECT item, n
             FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY n ORDER BY item) AS r FROM g)
             WHERE r <= 4",
            "x = g -> KEY BY n -> MAP * -> UPSERT INTO stock",
            "x = g -> SPLIT WHEN n % 2 = 0 TO even -> UNION even -> UPSERT INTO stock",
            "x = (SELECT item, n FROM g LEFT JOIN (SELECT DISTINCT v FROM b) ON n = v)
               -> UPSERT INTO stock",
        ] {
            trial.check(
                &format!("{start} {script}"),
                sums.iter()
                    .map(|(item, rows)| vec![item[0], sum(rows)])
                    .collect(),
            );
        }
    }
}
