//! Proves that `weir export` writes the right files, as far as that can be judged without a JVM.
//!
//! Each test exports a scenario with the real binary, and reads the folder back.
//! `scripts/dev test-real` goes further, and runs such folders on real Spark and Flink.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{batch, lesson, report, stream, with_crash, with_setting};

const WORDS: &str = "CREATE TABLE words (word STRING) WITH ('connector' = 'kafka', 'topic' = \
                     'words');
    INSERT INTO words VALUES ('a'), ('b'), ('a'), ('c'), ('b'), ('a');";

/// A test's own folder. The export goes to `out` inside it.
struct Place(PathBuf);

impl Place {
    fn new(test: &str) -> Place {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR"))
            .join(format!("export-{test}-{}", std::process::id()));
        fs::create_dir_all(&folder).unwrap();
        Place(folder)
    }

    /// Runs `weir`, which has to exit with this status. Returns all that it prints.
    #[track_caller]
    fn exits(&self, status: i32, arguments: &[&str]) -> String {
        let output = Command::new(env!("CARGO_BIN_EXE_weir"))
            .args(arguments)
            .current_dir(&self.0)
            .output()
            .unwrap();
        let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(status), "{printed}");
        printed
    }

    /// Exports the scenario, in place of any earlier export.
    #[track_caller]
    fn export(&self, status: i32, scenario: &Value) -> String {
        let _ = fs::remove_dir_all(self.0.join("out"));
        let file = self.0.join("scenario.json");
        fs::write(&file, scenario.to_string()).unwrap();
        let printed = self.exits(status, &["export", "scenario.json", "--out", "out"]);
        fs::remove_file(file).unwrap();
        printed
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.0.join("out").join(file)).unwrap()
    }

    fn json(&self, file: &str) -> Value {
        serde_json::from_str(&self.read(file)).unwrap()
    }

    /// `query.sql` without its comments.
    fn live_sql(&self) -> String {
        self.read("query.sql")
            .lines()
            .filter(|line| !line.trim().starts_with("--"))
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// Weir's report on the exported script, which finds its files beside it.
    fn run_exported(&self, mode: &str) -> Value {
        let scenario = json!({ "version": 1, "mode": mode, "sql": self.read("query.sql") });
        fs::write(self.0.join("out/again.json"), scenario.to_string()).unwrap();
        serde_json::from_str(&self.exits(0, &["run", "out/again.json", "--json"])).unwrap()
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    entries
        .flat_map(|path| {
            if path.is_dir() {
                files_under(&path)
            } else {
                vec![path]
            }
        })
        .collect()
}

fn sorted(rows: &Value) -> Vec<String> {
    let mut rows: Vec<String> = rows
        .as_array()
        .unwrap()
        .iter()
        .map(Value::to_string)
        .collect();
    rows.sort();
    rows
}

#[test]
fn each_lesson_is_exported_with_its_result_and_without_the_simulator() {
    let place = Place::new("lessons");
    for id in place
        .exits(0, &["lessons"])
        .lines()
        .map(|line| line.split(' ').next().unwrap())
    {
        let scenario = lesson(id);
        let mode = scenario["mode"].as_str().unwrap();
        if let "processes" | "dataflow" = mode {
            let reason = if mode == "processes" {
                "Processes exist only in the simulator"
            } else {
                "are Weir's own"
            };
            assert!(place.export(1, &scenario).contains(reason), "{id}");
            assert!(!place.0.join("out").exists());
            continue;
        }
        let printed = place.export(0, &scenario);
        let own = report(&scenario);
        let expected = place.json("expected.json");
        assert_eq!(expected["rows"], own["rows"], "{id}");
        assert_eq!(expected["plan"], own["final_plan"], "{id}");
        assert!(!place.live_sql().contains("weir."), "{id}");
        for key in scenario["sql"]
            .as_str()
            .unwrap()
            .split('\'')
            .filter(|text| text.contains("weir."))
        {
            for listing in [
                &printed,
                &place.read("README.txt"),
                &place.read("manifest.json"),
            ] {
                assert!(listing.contains(key), "{id} drops {key} in silence");
            }
        }
        let promised = expected.get("unstaged_rows").unwrap_or(&expected["rows"]);
        assert_eq!(
            sorted(&place.run_exported(mode)["rows"]),
            sorted(promised),
            "{id}"
        );
    }
}

#[test]
fn a_folder_that_holds_something_is_written_only_by_force() {
    let place = Place::new("force");
    let export = [
        "export",
        "--lesson",
        "watermarks",
        "--out",
        "out",
        "--force",
    ];
    place.exits(0, &export[..5]);
    fs::write(place.0.join("out/query.sql"), "mine").unwrap();
    assert!(place.exits(1, &export[..5]).contains("out is not empty"));
    assert_eq!(place.read("query.sql"), "mine");
    place.exits(0, &export);
    assert!(place.read("query.sql").contains("TUMBLE"));

    fs::write(place.0.join("out/data/clicks/old.csv"), "").unwrap();
    assert!(
        place
            .exits(1, &export)
            .contains("old.csv would be read as part of a table")
    );
    assert!(
        place
            .exits(
                1,
                &["export", "--lesson", "watermarks", "--out", "out/run.py"]
            )
            .contains("cannot be written")
    );
}

#[test]
fn a_strangers_names_reach_neither_the_python_nor_any_other_folder() {
    let place = Place::new("names");
    let mut scenario = batch(
        "CREATE TABLE `../\"\"\"x` (n INT) USING csv OPTIONS (path '../up.csv');
         CREATE TABLE `X` (n INT) USING csv OPTIONS (path 'run.py');
         CREATE TABLE kept USING parquet LOCATION '/somewhere' AS SELECT * FROM x;
         CREATE TABLE remote USING jdbc OPTIONS (url 'somewhere');
         SELECT * FROM `../\"\"\"x` UNION ALL SELECT * FROM kept",
    );
    scenario["files"] = json!({ "../up.csv": "1\n", "run.py": "2\n", "spare\u{1b}.txt": "" });
    let scenario = with_setting(&scenario, "spark.driver.extraJavaOptions", "-Dsomewhere");
    let printed = place.export(0, &scenario);
    for name in [
        "/somewhere of kept",
        "remote",
        "spare?.txt",
        "spark.driver.extraJavaOptions",
    ] {
        assert!(printed.contains(name), "{name} is not in: {printed}");
    }
    assert!(!place.live_sql().contains("somewhere"));
    assert_eq!(
        [
            place.read("data/x/part-0.csv"),
            place.read("data/x-2/part-0.csv")
        ],
        ["1\n", "2\n"]
    );

    let templates = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/export/cluster/python");
    for file in files_under(&place.0) {
        let inside = file
            .strip_prefix(place.0.join("out"))
            .expect("nothing is written outside");
        if inside
            .extension()
            .is_some_and(|extension| extension == "py")
        {
            assert_eq!(
                fs::read(&file).unwrap(),
                fs::read(templates.join(inside)).unwrap()
            );
        }
    }
}

#[test]
fn a_setting_stays_one_value_and_a_nested_comment_stays_whole() {
    let place = Place::new("settings");
    let scenario = batch("SET spark.sql.shuffle.partitions = 8; /* a /* b */ ; */ SELECT 1");
    let scenario = with_setting(&scenario, "spark.sql.shuffle.partitions", 3);
    place.export(
        0,
        &with_setting(
            &scenario,
            "spark.sql.optimizer.excludedRules",
            "a`; SELECT 2",
        ),
    );
    let sql = "SET spark.sql.optimizer.excludedRules = `a``; SELECT 2`;\nSET \
               spark.sql.shuffle.partitions = 3; /* a /* b */ ; */ SELECT 1\n";
    assert_eq!(place.read("query.sql"), sql);
}

#[test]
fn a_key_that_is_set_twice_keeps_one_set_and_names_the_other() {
    let place = Place::new("twice");
    let twice =
        batch("SET spark.sql.ansi.enabled = false;\nSET spark.sql.ansi.enabled = true;\nSELECT 1");
    assert!(
        place
            .export(0, &twice)
            .contains("spark.sql.ansi.enabled = false on line 1")
    );
    assert_eq!(
        place.live_sql(),
        "SET spark.sql.ansi.enabled = true;\nSELECT 1"
    );
    assert!(!place.read("README.txt").contains("Nothing was left out"));

    let renamed =
        stream("SET 'state.backend.type' = 'rocksdb';\nSET 'state.backend' = 'hashmap';\nSELECT 1");
    assert!(
        place
            .export(0, &renamed)
            .contains("state.backend = hashmap on line 2")
    );
    assert_eq!(
        place.live_sql(),
        "SET 'state.backend.type' = 'rocksdb';\nSELECT 1"
    );
}

#[test]
fn an_export_writes_values_that_the_real_engine_takes() {
    let place = Place::new("values");
    let lenient = stream(
        "SET 'table.exec.state.ttl' = '1.5 s';
SET 'execution.checkpointing.interval' = '2 s';
SET 'restart-strategy.exponential-delay.max-backoff' = '100 ms';
SET 'table.local-time-zone' = 'UTC+8';
SET 'table.exec.mini-batch.size' = 'many';
SELECT 1",
    );
    let printed = place.export(
        0,
        &with_setting(&lenient, "execution.checkpointing.interval", "0"),
    );
    assert!(
        printed.contains("execution.checkpointing.interval = 0 (now unset)"),
        "{printed}"
    );
    let valid = "SET 'restart-strategy.exponential-delay.initial-backoff' = '100 ms';
SET 'table.exec.state.ttl' = '1500 ms';
SET 'restart-strategy.exponential-delay.max-backoff' = '100 ms';
SET 'table.local-time-zone' = 'GMT+08:00';
SELECT 1";
    assert_eq!(place.live_sql(), valid);

    let lenient = with_setting(
        &batch("SELECT 1"),
        "spark.sql.autoBroadcastJoinThreshold",
        "1 MiB",
    );
    place.export(
        0,
        &with_setting(
            &lenient,
            "spark.sql.optimizer.excludedRules",
            "ColumnPruning",
        ),
    );
    let valid = "SET spark.sql.autoBroadcastJoinThreshold = 1048576;
SET spark.sql.optimizer.excludedRules = org.apache.spark.sql.catalyst.optimizer.ColumnPruning;
SELECT 1";
    assert_eq!(place.live_sql(), valid);
}

#[test]
fn a_fraction_in_an_option_or_a_hint_is_exported_in_milliseconds() {
    let place = Place::new("fractions");
    let scenario = stream(
        "CREATE TABLE g (n INT, ts TIMESTAMP(3)) WITH (
           'connector' = 'datagen', 'number-of-rows' = '3', 'fields.ts.max-past' = '0.5 s'
         );
         CREATE TABLE counts (n INT, seen BIGINT) WITH ('connector' = 'print');
         INSERT INTO counts SELECT /*+ STATE_TTL('g' = '1.5 h') */ n, COUNT(*) FROM g GROUP BY n",
    );
    assert!(
        place
            .export(0, &scenario)
            .contains("1.5 h in a STATE_TTL hint (now 5400000 ms)")
    );
    assert!(place.live_sql().contains("'fields.ts.max-past' = '500 ms'"));
    for sql in [
        place.live_sql(),
        place.json("manifest.json")["sink"]["query"].to_string(),
    ] {
        assert!(sql.contains("STATE_TTL('g' = '5400000 ms')"), "{sql}");
    }
}

#[test]
fn a_setting_that_weir_ignores_is_exported_only_if_it_tunes_the_query() {
    let place = Place::new("ignored");
    let settings = [
        ("spark.sql.catalogImplementation", "hive"),
        ("spark.sql.codegen.compiler", "com.example.Compiler"),
        ("spark.sql.hive.metastore.jars", "maven"),
        ("spark.sql.parquet.compression.codec", "gzip"),
    ];
    place.export(
        0,
        &crate::support::with_settings(&batch("SELECT 1"), &settings),
    );
    assert_eq!(
        place.live_sql(),
        "SET spark.sql.parquet.compression.codec = gzip;\nSELECT 1"
    );
}

#[test]
fn outside_tables_become_files_of_the_same_rows() {
    let place = Place::new("stand-ins");
    let scenario = stream(
        "SET 'table.local-time-zone' = 'Europe/Berlin';
         CREATE TABLE model (
           k STRING PRIMARY KEY NOT ENFORCED, price DECIMAL(30, 2), sold BOOLEAN,
           sent TIMESTAMP_LTZ(3) METADATA FROM 'timestamp' VIRTUAL
         ) WITH ('connector' = 'upsert-kafka');
         CREATE TABLE prices WITH ('topic' = 'prices') LIKE model;
         INSERT INTO prices VALUES ('a', 1, TRUE, NULL), ('\"é\"', NULL, NULL, \
         TO_TIMESTAMP_LTZ(1700000000123, 3)),
           ('a', 1234567890123456.78, FALSE, NULL);
         SELECT * FROM prices",
    );
    assert!(
        place
            .export(0, &scenario)
            .contains("upsert-kafka of prices")
    );
    assert!(!place.live_sql().contains("kafka"));
    assert!(!place.live_sql().contains("METADATA"));
    assert_eq!(
        sorted(&place.run_exported("stream")["rows"]),
        sorted(&report(&scenario)["rows"])
    );
}

#[test]
fn rows_that_cannot_be_compared_say_why() {
    let place = Place::new("doubts");
    let doubts = |scenario: &Value| {
        place.export(0, scenario);
        place.json("manifest.json")["doubts"].to_string()
    };
    let generated = |options: &str| {
        stream(&format!(
            "CREATE TABLE g (n INT) WITH ('connector' = 'datagen', {options}); SELECT n FROM g"
        ))
    };
    let timed = |query: &str| {
        stream(&format!(
            "{}{query}",
            WORDS.replace("STRING", "STRING, pt AS PROCTIME()")
        ))
    };
    let crashing = with_setting(
        &stream(&format!("{WORDS} SELECT * FROM words")),
        "execution.checkpointing.interval",
        "1 s",
    );
    let crashing = with_crash(&crashing, "sink.0", 450);
    let by_second = "SELECT COUNT(*) FROM TUMBLE(TABLE words, DESCRIPTOR(pt), INTERVAL '1' \
                     SECOND) GROUP BY window_start, window_end";
    for (scenario, reason) in [
        (generated("'number-of-rows' = '3'"), "random data"),
        (generated("'rows-per-second' = '1'"), "never ends"),
        (timed("SELECT word, pt FROM words"), "processing time"),
        (timed(by_second), "processing time"),
        (
            with_setting(&crashing, "weir.sink.kind", "plain"),
            "a fault",
        ),
        (batch("SELECT 1 / (id - 1) FROM range(3)"), "fails in Weir"),
        (batch("EXPLAIN SELECT 1"), "EXPLAIN"),
    ] {
        assert!(doubts(&scenario).contains(reason), "{scenario}");
    }
    for comparable in [
        generated("'fields.n.kind' = 'sequence', 'fields.n.start' = '1', 'fields.n.end' = '3'"),
        timed("SELECT COUNT(*) OVER (ORDER BY pt) FROM words"),
        crashing,
    ] {
        assert_eq!(doubts(&comparable), "[]", "{comparable}");
    }
    let huge = "SELECT sum(id) FROM range(1000000000)";
    let printed = place.exits(
        0,
        &[
            "export",
            "--mode",
            "batch",
            "--sql",
            huge,
            "--out",
            "huge",
            "--no-result",
        ],
    );
    assert!(printed.contains("had not run the query to its end"));
}

#[test]
fn only_the_shown_keys_of_an_order_by_are_compared_in_order() {
    let place = Place::new("order");
    for (order, keys) in [
        ("", json!([])),
        ("ORDER BY b, a LIMIT 2", json!([1, 0])),
        ("ORDER BY b, -id, a", json!([1])),
    ] {
        place.export(
            0,
            &batch(&format!(
                "SELECT id % 2 AS a, id % 3 AS b FROM range(6) {order}"
            )),
        );
        assert_eq!(place.json("expected.json")["sorted_by"], keys, "{order}");
    }
}

#[test]
fn what_cannot_be_exported_is_refused_with_its_cause_and_place() {
    let place = Place::new("refusals");
    let lookup = stream(
        "CREATE TABLE o (k INT, pt AS PROCTIME()) WITH ('connector' = 'kafka'); INSERT INTO o \
         VALUES (1);
         CREATE TABLE d (k INT) WITH ('connector' = 'jdbc'); INSERT INTO d VALUES (1);
         SELECT o.k FROM o JOIN d FOR SYSTEM_TIME AS OF o.pt ON o.k = d.k",
    );
    let printed = place.export(1, &lookup);
    assert!(printed.contains("`d` is looked up by key"), "{printed}");
    assert!(printed.contains("sql:2:"), "{printed}");

    let mut inserting = batch(
        "CREATE TABLE t (n INT) USING csv OPTIONS (path 't'); INSERT INTO t VALUES (2); SELECT * \
         FROM t",
    );
    inserting["files"] = json!({ "t/0.csv": "1\n" });
    assert!(
        place
            .export(1, &inserting)
            .contains("would change the files of `t`")
    );
}
