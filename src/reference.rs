//! Holds `docs/reference.md` to the registries of settings and functions, and to the limits.

use std::fmt::Write;

use crate::base::limits;
use crate::base::settings::{Engine, REGISTRY};
use crate::base::units::thousands;
use crate::data::Dialect;
use crate::expr::{aggregate, functions};

const OTHER_SETTINGS: &str = "\
Weir implements the settings in the tables below, also under their older names, and knows every \
                              other setting of
Spark 4.3.0 and Flink 2.3.0. [`src/base/settings/keys/`](../src/base/settings/keys) lists and \
                              classifies them.

| What is set | Weir |
|---|---|
| A real setting that changes neither rows nor plans, such as `spark.executor.memory` or \
                              `table.dml-sync` | Warns, with the reason |
| Any other real setting, at its default or at the value that Weir behaves as | Accepts it |
| The same at another value, such as `spark.sql.legacy.timeParserPolicy = LEGACY` | Refuses it as \
                              `WEIR_UNSUPPORTED` |
| A key that the engine does not list, in a family of the cluster's, such as `taskmanager.*` or \
                              `spark.hadoop.fs.*` | Warns |
| `spark.hadoop.*`, `spark.hive.*` and `spark.sql.catalog.*` otherwise | Refuses it as \
                              `WEIR_UNSUPPORTED` |
| A misspelt key, a vendor's key or a variable | Refuses it as `WEIR_UNKNOWN_SETTING`, with a real \
                              key that is near |
| A value that Weir reads and the real engine rejects, such as `1.5 s` or a checkpoint interval of \
                              `0` | Warns. An [export](clusters.md#what-is-left-out) writes a \
                              valid one. |
| A setting that another overrides, such as the mode `AT_LEAST_ONCE` under the protocol \
                              `chandy-lamport` | Warns, and names both |
| One key twice, with different values | Warns, and runs the whole script with the last. A present \
                              name wins over an older one. |
";

fn reference() -> String {
    let mut page = String::from(
        "# Reference\n\nSettings, functions and limits. This page is made from the source: \
         `UPDATE_DOCS=1 cargo test reference`.\n\n## Other settings\n\n",
    );
    page += OTHER_SETTINGS;
    for (engine, mode) in [
        (Engine::Spark, "Batch"),
        (Engine::Flink, "Stream"),
        (Engine::Processes, "Process"),
    ] {
        write!(
            page,
            "\n## {mode} settings\n\n| SettingInfo | Default | Takes | Meaning \
             |\n|---|---|---|---|\n"
        )
        .unwrap();
        for setting in REGISTRY.iter().filter(|setting| setting.engine == engine) {
            let default = setting
                .default
                .map_or("unset".into(), |default| format!("`{default}`"));
            writeln!(
                page,
                "| `{}` | {default} | {} | {} |",
                setting.key,
                setting.kind.expected(),
                setting.help
            )
            .unwrap();
        }
    }
    page += "\n## Scalar functions\n\n| Function | Dialect | Gives |\n|---|---|---|\n";
    for function in functions::all() {
        let dialect = function
            .only_in
            .map_or("both".into(), |engine| format!("{engine:?}"));
        writeln!(
            page,
            "| `{}` | {dialect} | {} |",
            function.name.replace('|', "\\|"),
            function.help.replace('|', "\\|")
        )
        .unwrap();
    }
    page += "\n## Aggregate functions\n\n| Function | Dialect | Gives |\n|---|---|---|\n";
    for (name, help) in aggregate::names(Dialect::in_utc(Engine::Spark)) {
        let dialect = if aggregate::is_aggregate(Dialect::in_utc(Engine::Flink), name) {
            "both"
        } else {
            "Spark"
        };
        writeln!(page, "| `{name}` | {dialect} | {help} |").unwrap();
    }
    page += "\n## Limits\n\nPast one of these, a scenario is refused with the class \
             `WEIR_LIMIT`.\n\n| At most | |\n|--:|---|\n";
    for limit in limits::ALL {
        writeln!(page, "| {} | {} |", thousands(limit.most), limit.what).unwrap();
    }
    page
}

#[test]
fn the_reference_page_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reference.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, reference()).unwrap();
    }
    assert_eq!(
        std::fs::read_to_string(path).unwrap().replace("\r\n", "\n"),
        reference()
    );
}
