//! Writes `docs/reference.md` from the registries of settings, functions and limits, and tests that
//! the file is current. After changing one of those, run `UPDATE_DOCS=1 cargo test reference`.

use crate::base::limits;
use crate::base::settings::{self, Engine};
use crate::base::units::thousands;
use crate::data::Dialect;
use crate::expr::{aggregate, functions};

const INTRODUCTION: &str = "# Reference\n\nSettings, functions and limits. This page is made from \
                            the source: `UPDATE_DOCS=1 cargo test reference`.\n";

/// Each kind of key or value that is not simply an implemented setting, and what Weir does with it.
const OTHER_SETTINGS: [[&str; 2]; 9] = [
    [
        "A real setting that changes neither rows nor plans, such as `spark.executor.memory` or \
         `table.dml-sync`",
        "Warns, with the reason",
    ],
    [
        "Any other real setting, at its default or at the value that Weir behaves as",
        "Accepts it",
    ],
    [
        "The same at another value, such as `spark.sql.legacy.timeParserPolicy = LEGACY`",
        "Refuses it as `WEIR_UNSUPPORTED`",
    ],
    [
        "A key that the engine does not list, in a family of the cluster's, such as \
         `taskmanager.*` or `spark.hadoop.fs.*`",
        "Warns",
    ],
    [
        "`spark.hadoop.*`, `spark.hive.*` and `spark.sql.catalog.*` otherwise",
        "Refuses it as `WEIR_UNSUPPORTED`",
    ],
    [
        "A misspelt key, a vendor's key or a variable",
        "Refuses it as `WEIR_UNKNOWN_SETTING`, with a real key that is near",
    ],
    [
        "A value that Weir reads and the real engine rejects, such as `1.5 s` or a checkpoint \
         interval of `0`",
        "Warns. An [export](clusters.md#what-is-left-out) writes a valid one.",
    ],
    [
        "A setting that another overrides, such as the mode `AT_LEAST_ONCE` under the protocol \
         `chandy-lamport`",
        "Warns, and names both",
    ],
    [
        "One key twice, with different values",
        "Warns, and runs the whole script with the last. A present name wins over an older one.",
    ],
];

fn reference() -> String {
    let sections = [
        INTRODUCTION.to_owned(),
        other_settings(),
        implemented_settings("Batch", Engine::Spark),
        implemented_settings("Stream", Engine::Flink),
        implemented_settings("Process", Engine::Processes),
        scalar_functions(),
        aggregate_functions(),
        stated_limits(),
    ];
    sections.join("\n")
}

fn other_settings() -> String {
    let mut section = String::from("## Other settings\n\n");
    section += "Weir implements the settings in the tables below, also under their older names, \
                and knows every other setting of\n";
    section += "Spark 4.3.0 and Flink 2.3.0. \
                [`src/base/settings/keys/`](../src/base/settings/keys) lists and classifies \
                them.\n\n";
    section += &table_head(&["What is set", "Weir"]);
    for cells in OTHER_SETTINGS {
        section += &table_row(&cells);
    }
    section
}

fn implemented_settings(mode: &str, engine: Engine) -> String {
    let mut section = format!("## {mode} settings\n\n");
    section += &table_head(&["Setting", "Default", "Takes", "Meaning"]);
    for setting in settings::implemented_for(engine) {
        let default = setting.default.map_or("unset".into(), code);
        let takes = setting.kind.expected();
        section += &table_row(&[&code(setting.key), &default, &takes, setting.help]);
    }
    section
}

fn scalar_functions() -> String {
    let mut section = String::from("## Scalar functions\n\n");
    section += &table_head(&["Function", "Dialect", "Gives"]);
    for function in functions::all() {
        let dialect = match function.only_in {
            Some(engine) => format!("{engine:?}"),
            None => "both".into(),
        };
        section += &table_row(&[&code(function.name), &dialect, function.help]);
    }
    section
}

fn aggregate_functions() -> String {
    let mut section = String::from("## Aggregate functions\n\n");
    section += &table_head(&["Function", "Dialect", "Gives"]);
    for (name, help) in aggregate::names(Dialect::in_utc(Engine::Spark)) {
        let is_in_flink = aggregate::is_aggregate(Dialect::in_utc(Engine::Flink), name);
        let dialect = if is_in_flink { "both" } else { "Spark" };
        section += &table_row(&[&code(name), dialect, help]);
    }
    section
}

fn stated_limits() -> String {
    let mut section = String::from("## Limits\n\n");
    section += "Past one of these, a scenario is refused with the class `WEIR_LIMIT`.\n\n";
    section += "| At most | |\n|--:|---|\n";
    for limit in limits::ALL {
        section += &table_row(&[&thousands(limit.max), limit.unit]);
    }
    section
}

fn table_head(headings: &[&str]) -> String {
    format!(
        "{}|{}\n",
        table_row(headings),
        "---|".repeat(headings.len())
    )
}

fn table_row(cells: &[&str]) -> String {
    let escaped: Vec<String> = cells.iter().map(|cell| cell.replace('|', "\\|")).collect();
    format!("| {} |\n", escaped.join(" | "))
}

fn code(text: &str) -> String {
    format!("`{text}`")
}

#[test]
fn the_reference_page_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reference.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, reference()).unwrap();
    }
    let on_disk = std::fs::read_to_string(path).unwrap();
    assert_eq!(on_disk.replace("\r\n", "\n"), reference());
}
