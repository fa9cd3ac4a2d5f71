//! Proves that the `weir` binary does what its help says.
//!
//! Each test runs the real binary in a folder of its own, and checks its exit status and what it
//! prints.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{batch, lesson, list, report};

const SALES: &str = "shop,amount\nnorth,3\nsouth,4\nnorth,5\n";

/// A test's own working directory.
struct Folder(PathBuf);

struct Outcome {
    stdout: String,
    stderr: String,
}

impl Folder {
    fn with(test: &str, files: &[(&str, &str)]) -> Folder {
        let folder =
            Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{test}-{}", std::process::id()));
        fs::create_dir_all(&folder).unwrap();
        for (name, contents) in files {
            fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
            fs::write(folder.join(name), contents).unwrap();
        }
        Folder(folder)
    }

    /// Runs `weir`, which has to exit with this status.
    #[track_caller]
    fn exits(&self, status: i32, arguments: &[&str]) -> Outcome {
        let output = Command::new(env!("CARGO_BIN_EXE_weir"))
            .args(arguments)
            .current_dir(&self.0)
            .output()
            .unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(
            output.status.code(),
            Some(status),
            "{arguments:?}\n{stdout}{stderr}"
        );
        Outcome { stdout, stderr }
    }

    /// What `weir run --json` prints.
    #[track_caller]
    fn json(&self, status: i32, arguments: &[&str]) -> Value {
        serde_json::from_str(
            &self
                .exits(status, &[&["run", "--json"], arguments].concat())
                .stdout,
        )
        .unwrap()
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

#[test]
fn a_result_is_printed_as_a_table() {
    let sql = "SELECT id, nullif(id, 1) AS other FROM range(2)";
    let printed = Folder::with("table", &[]).exits(0, &["run", "--mode", "batch", "--sql", sql]);
    let lines: Vec<&str> = printed
        .stdout
        .lines()
        .filter(|line| line.starts_with('|'))
        .collect();
    let words = |line: &&str| {
        line.replace('|', " ")
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(
        lines.iter().map(words).collect::<Vec<_>>(),
        ["id other", "0 0", "1 NULL"]
    );
    assert_eq!(printed.stderr, "");
}

#[test]
fn a_refusal_exits_with_1_and_underlines_the_place() {
    let folder = Folder::with("refusal", &[]);
    let arguments = ["--mode", "batch", "--sql", "SELECT nope FROM range(1)"];
    for command in ["run", "link"] {
        let printed = folder.exits(1, &[&[command], &arguments[..]].concat());
        assert!(
            printed
                .stderr
                .contains("1 | SELECT nope FROM range(1)\n  |        ^^^^\n"),
            "{}",
            printed.stderr
        );
        assert_eq!(printed.stdout, "");
    }
    let error = &folder.json(1, &arguments)["error"];
    assert_eq!(
        json!([error["class"], error["line"], error["column"]]),
        json!(["UNRESOLVED_COLUMN", 1, 8])
    );
    assert_eq!(
        folder.json(1, &["absent.toml"])["error"]["class"],
        "PATH_NOT_FOUND"
    );
    folder.exits(1, &["run", "--lesson", "absent"]);
}

#[test]
fn a_wrong_call_exits_with_2() {
    let folder = Folder::with("wrong-call", &[]);
    for call in [
        "",
        "walk",
        "run",
        "run --sql SELECT",
        "run --mode spark --sql SELECT",
        "run a.toml --lesson barriers",
        "run --lesson barriers --set no-value",
    ] {
        assert_eq!(
            folder
                .exits(2, &call.split_whitespace().collect::<Vec<_>>())
                .stdout,
            ""
        );
    }
}

#[test]
fn table_infers_a_schema_in_both_dialects() {
    let folder = Folder::with("infer", &[("sales.csv", SALES)]);
    let sql = "SELECT shop, SUM(amount) FROM sales WHERE shop = 'north' GROUP BY shop";
    for mode in ["batch", "stream"] {
        let report = folder.json(
            0,
            &["--mode", mode, "--table", "sales=sales.csv", "--sql", sql],
        );
        assert_eq!(report["rows"], json!([["north", "8"]]), "{mode}");
    }
}

#[test]
fn set_wins_over_the_scenario_which_wins_over_its_script() {
    let mut scenario =
        batch("SET spark.sql.shuffle.partitions = 2; SELECT DISTINCT id % 2 FROM range(9)");
    scenario["settings"] = json!({ "spark.sql.shuffle.partitions": "3" });
    let folder = Folder::with("set", &[("job.json", &scenario.to_string())]);
    let partitions = |arguments: &[&str]| {
        list(&folder.json(0, arguments)["shuffles"][0]["partition_bytes"]).len()
    };
    assert_eq!(partitions(&["job.json"]), 3);
    assert_eq!(
        partitions(&["job.json", "--set", "spark.sql.shuffle.partitions=5"]),
        5
    );
}

#[test]
fn files_are_found_beside_a_scenario_and_travel_in_its_link() {
    let scenario = r#"
        version = 1
        mode = "batch"
        sql = """
        CREATE TABLE file (n INT) USING csv OPTIONS (path 'one.csv');
        CREATE TABLE folder (n INT) USING csv OPTIONS (path 'parts');
        CREATE TABLE inline (n INT) USING csv OPTIONS (path 'own.csv');
        SELECT sum(n) FROM (SELECT * FROM file UNION ALL SELECT * FROM folder UNION ALL SELECT * FROM inline)"""
        files = { "own.csv" = "4000" }
    "#;
    let files = [
        ("job/sum.toml", scenario),
        ("job/one.csv", "1\n"),
        ("job/parts/0.csv", "20\n"),
        ("job/parts/1.csv", "300\n"),
        ("job/parts/_SUCCESS", "50000\n"),
        ("job/own.csv", "600000\n"),
    ];
    let folder = Folder::with("beside", &files);
    let report = folder.json(0, &["job/sum.toml"]);
    assert_eq!(report["rows"], json!([["4321"]]));

    let link = folder.exits(0, &["link", "job/sum.toml"]).stdout;
    assert!(link.starts_with('#'), "{link}");
    let elsewhere = Folder::with("elsewhere", &[]);
    assert_eq!(elsewhere.json(0, &[link.trim()]), report);
    assert_eq!(
        elsewhere.json(1, &[&link[..link.len() - 9]])["error"]["class"],
        "WEIR_INVALID_LINK"
    );
}

#[test]
fn every_listed_lesson_runs_as_it_does_in_the_library() {
    let folder = Folder::with("lessons", &[]);
    let listing = folder.exits(0, &["lessons"]).stdout;
    let ids: Vec<&str> = listing
        .lines()
        .filter_map(|line| line.split(' ').next())
        .collect();
    assert!(ids.contains(&"adaptive-join"), "{listing}");
    assert!(ids.contains(&"barriers"), "{listing}");
    for id in ids {
        assert_eq!(
            folder.json(0, &["--lesson", id]),
            report(&lesson(id)),
            "{id}"
        );
    }
}

#[test]
fn a_search_for_a_failure_tells_of_a_setting_that_another_overrides() {
    let folder = Folder::with("overridden", &[]);
    let search = [
        &["find-failure", "--lesson", "exactly-once", "--runs", "2"][..],
        &["--set", "execution.checkpointing.mode=AT_LEAST_ONCE"],
        &["--set", "weir.checkpoint.protocol=chandy-lamport"],
    ]
    .concat();
    let warning =
        "`AT_LEAST_ONCE` has no effect, because `weir.checkpoint.protocol` is `chandy-lamport`.";
    assert!(folder.exits(0, &search).stderr.contains(warning));
    let outcome: Value =
        serde_json::from_str(&folder.exits(0, &[&search[..], &["--json"]].concat()).stdout)
            .unwrap();
    assert!(outcome["warnings"][0].as_str().unwrap().ends_with(warning));
}

#[test]
fn a_failure_is_found_where_there_is_one_and_its_link_fails_the_same_way() {
    let folder = Folder::with("find", &[]);
    let find = |arguments: &[&str]| -> Value {
        serde_json::from_str(
            &folder
                .exits(0, &[&["find-failure", "--json"], arguments].concat())
                .stdout,
        )
        .unwrap()
    };
    let breakable = [
        [
            "--lesson",
            "exactly-once",
            "--set",
            "execution.checkpointing.mode=AT_LEAST_ONCE",
        ],
        [
            "--lesson",
            "chandy-lamport",
            "--set",
            "weir.processes.fifo=false",
        ],
    ];
    for arguments in breakable {
        let outcome = find(&arguments);
        let replayed = folder.json(0, &[outcome["failure"]["link"].as_str().unwrap()]);
        let is_the_failure = |violation: &Value| {
            violation["invariant"] == outcome["invariant"]
                && violation["message"] == outcome["failure"]["message"]
        };
        assert!(
            list(&replayed["violations"]).iter().any(is_the_failure),
            "{outcome}"
        );

        let sound = find(&[&arguments[..2], &["--runs", "25"]].concat());
        assert_eq!(sound["runs"], 25);
        assert_eq!(sound["failure"], Value::Null);
    }
    let unchecked = [
        "find-failure",
        "--lesson",
        "coordinator-dies",
        "--runs",
        "1",
        "--invariant",
        "consistent-cut",
    ];
    let never = [
        &unchecked[..],
        &["--set", "execution.checkpointing.timeout=10ms"],
    ]
    .concat();
    assert!(
        folder
            .exits(1, &never)
            .stderr
            .contains("No run completed a snapshot")
    );
    assert!(
        folder
            .exits(1, &["find-failure", "--lesson", "changelog"])
            .stderr
            .contains("no restart strategy")
    );
}

#[test]
fn the_log_of_a_run_that_fails_leads_up_to_its_error() {
    let arguments = [
        "run",
        "--log",
        "--lesson",
        "duplicates",
        "--set",
        "restart-strategy.type=none",
    ];
    let Outcome { stdout, stderr } = Folder::with("log", &[]).exits(1, &arguments);
    assert!(
        stdout
            .lines()
            .last()
            .unwrap()
            .starts_with("   4.80 s  Task crashed."),
        "{stdout}"
    );
    assert!(stderr.contains("WEIR_JOB_FAILED"), "{stderr}");
}

#[test]
fn a_message_names_the_option_that_settles_a_file_and_the_option_does() {
    let folder = Folder::with("options", &[]);
    fs::write(
        folder.0.join("t.csv"),
        b"zip;day;town\n01234;01/02/2024;Z\xfcrich\n",
    )
    .unwrap();
    let query = [
        "run",
        "--mode",
        "batch",
        "--table",
        "t=t.csv",
        "--sql",
        "SELECT zip + 1, day, town FROM t",
    ];
    let run = |status: i32, options: &[&str]| folder.exits(status, &[&query[..], options].concat());
    assert!(run(1, &[]).stderr.contains("the option encoding"));
    assert!(
        run(1, &["--encoding", "latin1"])
            .stderr
            .contains("--dates day-first (Day first: 1 Feb 2024)")
    );
    let settled = run(
        0,
        &[
            "--encoding",
            "latin1",
            "--dates",
            "day-first",
            "--type",
            "t.zip=bigint",
            "--json",
        ],
    )
    .stdout;
    assert_eq!(
        serde_json::from_str::<Value>(&settled).unwrap()["rows"],
        json!([["1235", "2024-02-01", "Zürich"]])
    );
}

#[test]
fn the_flags_that_messages_offer_lead_from_a_spreadsheet_to_its_sum() {
    let saved = "Sales,,,\nday,amount,fee,fee\n,(net),,\n1/2/55,\"$1,200.50\",€1,0\n1/3/24,($5.\
                 00),$2,0\nday,amount,fee,fee\n1/4/24,$0.25,$2,0\n,\"$1,195.76\",,\nSource: the \
                 till\n";
    let folder = Folder::with("spreadsheet", &[("t.csv", saved)]);
    let mut call = vec![
        "run",
        "--mode",
        "batch",
        "--table",
        "t=t.csv",
        "--sql",
        "SELECT sum(amount), min(day) FROM t",
    ];
    for offer in [
        "--drop headers",
        "--drop totals",
        "--drop notes",
        "--dates month-first",
        "--first-year 1930",
        "--split-units t.fee",
        "--rename t.fee_2=fee_2",
    ] {
        let message = folder.exits(1, &call).stderr;
        assert!(message.contains(offer), "{message}");
        call.extend(offer.split(' '));
    }
    assert_eq!(
        folder.json(0, &call[1..])["rows"],
        json!([["1195.75", "1955-01-02"]])
    );
    assert!(
        folder
            .exits(0, &call)
            .stderr
            .contains("note: t.csv: The table leaves out lines 3, 6, 8 and 9.")
    );
    assert_eq!(
        folder.json(0, &[&call[1..], &["--drop", "t:7"]].concat())["rows"][0][0],
        "1195.50"
    );
    assert!(
        folder
            .exits(1, &[&call[..], &["--drop", "u:7"]].concat())
            .stderr
            .contains("is not TABLE:LINE")
    );
}

#[test]
fn a_lesson_s_steps_can_be_run_and_their_mistakes_are_named() {
    let lesson = "version = 1\nmode = 'batch'\nsql = 'SELECT id % 3 FROM range(9) GROUP BY 1'
        [[steps]]\ntitle = 'a'\ntext = 'a'\nsettings = { 'spark.sql.adaptive.enabled' = 'false' }
        [[steps]]\ntitle = 'b'\ntext = 'b'\nsettings = { 'spark.sql.adaptive.enabled' = 'perhaps' }";
    let folder = Folder::with("steps", &[("mine.toml", lesson)]);
    for command in ["run", "link"] {
        assert!(
            folder
                .exits(0, &[command, "mine.toml"])
                .stderr
                .starts_with("warning: Step 2: ")
        );
    }
    let decided = |arguments: &[&str]| {
        list(&folder.json(0, arguments)["decisions"])
            .iter()
            .any(|decision| decision["applied"] == true)
    };
    assert!(decided(&["mine.toml"]));
    assert!(!decided(&["mine.toml", "--step", "1"]));
    assert!(
        folder
            .exits(1, &["run", "mine.toml", "--step", "3"])
            .stderr
            .contains("has 2 steps")
    );
}

#[test]
fn a_link_to_a_step_runs_that_step_and_a_step_stages_its_crash() {
    let folder = Folder::with("steps", &[]);
    let at_step = folder.json(0, &["--lesson", "duplicates", "--step", "3"]);
    assert_eq!(folder.json(0, &["#lesson=duplicates&step=3"]), at_step);
    assert_ne!(
        folder.json(0, &["#lesson=duplicates"])["rows"],
        at_step["rows"]
    );

    let crashed = folder.json(0, &["--lesson", "barriers", "--step", "5"]);
    assert_eq!(list(&crashed["recoveries"]).len(), 1);
    assert_eq!(folder.json(0, &["#lesson=barriers&step=5"]), crashed);
    let link = folder
        .exits(0, &["link", "--lesson", "barriers", "--step", "5"])
        .stdout;
    assert_eq!(folder.json(0, &[link.trim()]), crashed);
    assert_eq!(
        folder.json(0, &[link.trim(), "--step", "1"]),
        folder.json(0, &["--lesson", "barriers"])
    );
}

fn reading(path: &str) -> String {
    json!(batch(&format!(
        "CREATE TABLE t (a STRING) USING csv OPTIONS (path '{path}'); SELECT * FROM t"
    )))
    .to_string()
}

#[test]
fn a_scenario_file_reads_only_below_its_own_folder() {
    let folder = Folder::with(
        "reach",
        &[
            ("secret.csv", "secret\n"),
            ("lesson/.env", "secret\n"),
            ("lesson/data/own.csv", "own\n"),
        ],
    );
    let absolute = folder.0.join("secret.csv").display().to_string();
    let mut outside = vec![
        "../secret.csv",
        "data/../../secret.csv",
        "..",
        "../absent.csv",
        ".env",
        &absolute,
    ];
    #[cfg(unix)]
    {
        fs::create_dir(folder.0.join("lesson/links")).unwrap();
        std::os::unix::fs::symlink(&absolute, folder.0.join("lesson/links/a.csv")).unwrap();
        outside.extend(["links/a.csv", "links"]);
    }
    for path in outside {
        fs::write(folder.0.join("lesson/s.json"), reading(path)).unwrap();
        for command in ["run", "link"] {
            let Outcome { stdout, stderr } = folder.exits(1, &[command, "lesson/s.json"]);
            assert!(stdout.is_empty(), "{path}: {stderr}");
            assert!(
                stderr.contains("reads only below its own folder"),
                "{path}: {stderr}"
            );
        }
    }
    for path in ["data/own.csv", "./data", "data/../data/own.csv"] {
        fs::write(folder.0.join("lesson/s.json"), reading(path)).unwrap();
        assert_eq!(
            folder.json(0, &["lesson/s.json"])["rows"],
            json!([["own"]]),
            "{path}"
        );
        assert!(
            folder
                .exits(0, &["link", "lesson/s.json"])
                .stderr
                .contains("own.csv"),
            "{path}"
        );
    }
    let own_script =
        format!("CREATE TABLE t (a STRING) USING csv OPTIONS (path '{absolute}'); SELECT * FROM t");
    assert_eq!(
        folder.json(0, &["--mode", "batch", "--sql", &own_script])["rows"],
        json!([["secret"]])
    );
}

#[test]
fn the_path_of_a_sink_may_be_anywhere_and_nothing_there_enters_a_link() {
    let sql = "CREATE TABLE o (a INT) WITH ('connector' = 'filesystem', 'path' = '../out', \
               'format' = 'csv');
        INSERT INTO o SELECT 1";
    let scenario = json!({ "version": 1, "mode": "stream", "sql": sql }).to_string();
    let folder = Folder::with(
        "sink-path",
        &[("out/old.csv", "7\n"), ("lesson/s.json", &scenario)],
    );
    let link = folder.exits(0, &["link", "lesson/s.json"]).stdout;
    assert_eq!(
        weir::Scenario::from_link(&link).unwrap(),
        weir::Scenario::from_json(&scenario).unwrap()
    );
}

#[test]
fn no_text_of_a_scenario_reaches_the_terminal_as_a_control_character() {
    const HOSTILE: &str = "\u{1b}]0;T\u{7}\u{9b}2J\r\u{7f}\u{202e}";
    let step = json!({ "title": "a", "text": "b", "highlight": HOSTILE });
    let scenarios = [
        json!({ "version": 1, "mode": "batch", "sql": format!("SELECT '{HOSTILE}', `{HOSTILE}`") }),
        json!({
            "version": 1,
            "mode": "batch",
            "sql": format!("SELECT '{HOSTILE}' AS `{HOSTILE}`"),
            "steps": [step],
        }),
        json!({ "version": 1, "mode": "batch", "sql": "SELECT 1", "settings": { HOSTILE: 1 } }),
        json!({ "version": 1, "mode": "batch", "sql": "SELECT 1", HOSTILE: 1 }),
        json!({
            "version": 1,
            "mode": "stream",
            "sql": format!("SELECT CAST(v AS INT) FROM (VALUES ('{HOSTILE}')) t(v)"),
        }),
    ];
    for scenario in scenarios {
        let folder = Folder::with("control", &[("s.json", &scenario.to_string())]);
        let export = ["export", "--out", "out", "--force"];
        let mut printed = String::new();
        for call in [
            &["run"][..],
            &["run", "--json"],
            &["run", "--log"],
            &["link"],
            &["find-failure"],
            &export,
        ] {
            let output = Command::new(env!("CARGO_BIN_EXE_weir"))
                .args(call)
                .arg("s.json")
                .current_dir(&folder.0)
                .output();
            let output = output.unwrap();
            printed += &String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        }
        assert!(printed.contains("\\u{1b}]0;T"), "{printed}");
        assert!(
            !printed
                .contains(|next: char| next != '\n' && (next.is_control() || next == '\u{202e}')),
            "{printed:?}"
        );
    }
    let value = format!("SELECT '{HOSTILE}'");
    assert_eq!(
        Folder::with("json", &[]).json(0, &["--mode", "batch", "--sql", &value])["rows"],
        json!([[HOSTILE]])
    );
}
