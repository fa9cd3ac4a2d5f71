//! Proves that no setting is ignored in silence: each key is implemented, let through with a
//! warning, or refused by name.
//!
//! Which values are valid is held against `setting-values.tsv`, a recording of what real Spark and
//! Flink accept.

use serde_json::{Value, json};

use crate::support::{
    assert_warns, batch, error, lesson, list, report, stream, text, warns, with_setting,
    with_settings,
};

const REAL_ANSWERS: &str = include_str!("../recordings/setting-values.tsv");

fn spark(settings: &[(&str, &str)]) -> Value {
    with_settings(&batch("SELECT 1"), settings)
}

fn flink(settings: &[(&str, &str)]) -> Value {
    with_settings(&stream("SELECT 1"), settings)
}

fn warnings(scenario: &Value) -> Vec<String> {
    list(&report(scenario)["warnings"])
        .iter()
        .map(|warning| text(warning).to_owned())
        .collect()
}

/// The message of a scenario that has to fail with this class.
#[track_caller]
fn refusal(scenario: &Value, class: &str) -> String {
    let error = error(scenario);
    assert_eq!(error["class"], class, "{error}");
    text(&error["message"]).to_owned()
}

#[test]
fn a_real_setting_that_changes_neither_rows_nor_plans_warns() {
    let harmless = [
        spark(&[(
            "spark.sql.optimizer.dynamicPartitionPruning.enabled",
            "false",
        )]),
        spark(&[("spark.executor.cores", "8")]),
        spark(&[("spark.app.name", "sales")]),
        spark(&[("spark.shuffle.io.maxRetries", "8")]),
        spark(&[("spark.hadoop.fs.s3a.endpoint", "example.com")]),
        flink(&[("table.dml-sync", "true")]),
        flink(&[("state.checkpoints.dir", "file:///checkpoints")]),
        flink(&[("taskmanager.memory.process.size", "2 gibibytes")]),
        flink(&[("jobmanager.heap.size", "1024m")]),
        flink(&[("metrics.reporter.prom.port", "9249")]),
    ];
    for scenario in harmless {
        let key = scenario["settings"]
            .as_object()
            .unwrap()
            .keys()
            .next()
            .unwrap();
        let warnings = warnings(&scenario);
        assert_eq!(warnings.len(), 1, "{key}");
        assert!(warnings[0].contains(key), "{warnings:?}");
        assert!(warnings[0].contains("no effect in Weir"), "{warnings:?}");
        assert!(!warnings[0].contains("reject"), "{warnings:?}");
    }
}

#[test]
fn a_real_setting_that_changes_rows_or_plans_is_taken_only_at_a_value_that_changes_nothing() {
    type Mode = fn(&[(&str, &str)]) -> Value;
    let cases: [(Mode, &str, &str, &str); 8] = [
        (
            spark,
            "spark.sql.legacy.timeParserPolicy",
            "corrected",
            "LEGACY",
        ),
        (spark, "spark.sql.files.maxRecordsPerFile", "0", "10"),
        (spark, "spark.shuffle.accurateBlockThreshold", "100m", "1m"),
        (spark, "spark.sql.cbo.starSchemaDetection", "FALSE", "true"),
        (
            flink,
            "table.optimizer.distinct-agg.split.enabled",
            "false",
            "true",
        ),
        (flink, "table.exec.resource.default-parallelism", "-1", "4"),
        (
            flink,
            "table.exec.interval-join.min-cleanup-interval",
            "PT0S",
            "1 s",
        ),
        (
            flink,
            "pipeline.watermark-alignment.allow-unaligned-source-splits",
            "false",
            "true",
        ),
    ];
    for (mode, key, default, other) in cases {
        assert_eq!(warnings(&mode(&[(key, default)])), [""; 0]);
        assert!(refusal(&mode(&[(key, other)]), "WEIR_UNSUPPORTED").contains(key));
    }
    assert_eq!(
        warnings(&spark(&[("spark.sql.variable.substitute", "false")])),
        [""; 0]
    );
    refusal(
        &flink(&[("execution.savepoint.path", "file:///savepoint")]),
        "WEIR_UNSUPPORTED",
    );
    refusal(
        &spark(&[("spark.hadoop.parquet.block.size", "1")]),
        "WEIR_UNSUPPORTED",
    );
    refusal(
        &spark(&[("spark.sql.catalog.lake", "org.example.Catalog")]),
        "WEIR_UNSUPPORTED",
    );
    refusal(
        &spark(&[("spark.sql.groupByOrdinal", "maybe")]),
        "INVALID_CONF_VALUE",
    );
    assert!(
        refusal(
            &spark(&[("spark.sql.ansi.strictIndexOperator", "false")]),
            "INVALID_CONF_VALUE"
        )
        .contains("removed")
    );
}

#[test]
fn there_is_no_setting_is_said_only_of_a_key_that_cannot_exist() {
    let unknown = |scenario: Value| refusal(&scenario, "WEIR_UNKNOWN_SETTING");
    assert_eq!(
        unknown(spark(&[("spark.sql.legacy.timeParserPolcy", "LEGACY")])),
        "There is no setting `spark.sql.legacy.timeParserPolcy`. Did you mean \
         `spark.sql.legacy.timeParserPolicy`?"
    );
    assert!(
        unknown(flink(&[("table.exec.state.tll", "1 s")]))
            .ends_with("Did you mean `table.exec.state.ttl`?")
    );
    assert!(
        unknown(flink(&[("table.optimizer.nonsense", "1")])).starts_with("There is no setting")
    );
    assert!(
        unknown(flink(&[("spark.sql.groupByOrdinal", "true")]))
            .ends_with("It belongs to Spark scenarios.")
    );
    for key in [
        "spark.databricks.io.cache.enabled",
        "spark.sql.iceberg.vectorization.enabled",
        "start_date",
    ] {
        assert!(unknown(spark(&[(key, "1")])).starts_with("Spark 4.3.0 does not list a setting"));
    }
    assert_warns(
        &report(&flink(&[("state.backend.typ", "rocksdb")])),
        "Did you mean `state.backend.type`?",
    );
}

#[test]
fn every_real_key_is_known_by_name() {
    let lists = [
        (
            "batch",
            include_str!("../../src/base/settings/keys/spark.tsv"),
        ),
        (
            "stream",
            include_str!("../../src/base/settings/keys/flink.tsv"),
        ),
    ];
    for (mode, list) in lists {
        for line in list.lines().skip(1) {
            let fields: Vec<&str> = line.split('\t').collect();
            let other_names = fields.get(3).into_iter().flat_map(|names| names.split(' '));
            for key in other_names.chain([fields[0]]) {
                // An empty script is refused only after its settings have been read, which saves
                // running it.
                let error = error(
                    &json!({ "version": 1, "mode": mode, "sql": "", "settings": { key: "1" } }),
                );
                assert_ne!(error["class"], "WEIR_UNKNOWN_SETTING", "{key}");
            }
        }
    }
}

#[test]
fn values_are_taken_and_rejected_as_by_the_real_engines() {
    let mut problems = Vec::new();
    for line in REAL_ANSWERS.lines().filter(|line| !line.starts_with('#')) {
        let [mode, key, value, answer] = line.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let scenario = with_setting(
            &json!({ "version": 1, "mode": mode, "sql": "SELECT 1" }),
            key,
            value,
        );
        let outcome = crate::support::run(&scenario)
            .map(|report| json!(report))
            .map_err(|error| json!(error));
        let agrees = match (&outcome, answer) {
            (Ok(report), _) => warns(report, " rejects `") == (answer == "rejects"),
            (Err(_), "rejects") => true,
            (Err(error), _) => {
                ["WEIR_UNSUPPORTED", "WEIR_LIMIT"].contains(&text(&error["class"]))
                    && text(&error["message"]).contains(key)
            }
        };
        if !agrees {
            problems.push(format!(
                "{line}: {}",
                outcome.map_or_else(|error| error, |report| report["warnings"].clone())
            ));
        }
    }
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

#[test]
fn another_spelling_or_an_older_name_gives_the_same_run() {
    let crashed = |settings: &[(&str, &str)]| {
        report(&with_settings(&lesson("duplicates"), settings))["digest"].clone()
    };
    let usual = crashed(&[
        ("restart-strategy.type", "fixed-delay"),
        ("restart-strategy.fixed-delay.delay", "5 s"),
    ]);
    assert_eq!(
        crashed(&[
            ("restart-strategy", "FixedDelay"),
            ("restart-strategy.fixed-delay.delay", "PT5S")
        ]),
        usual
    );
    assert_ne!(crashed(&[]), usual);

    let query = batch("SELECT id % 50 AS k, count(*) FROM range(5000) GROUP BY 1");
    let small = [(
        "spark.sql.adaptive.coalescePartitions.minPartitionSize",
        "1",
    )];
    let coalesced = |key: &str| {
        report(&with_setting(&with_settings(&query, &small), key, "200"))["digest"].clone()
    };
    let advised = coalesced("spark.sql.adaptive.advisoryPartitionSizeInBytes");
    assert_eq!(
        coalesced("spark.sql.adaptive.shuffle.targetPostShuffleInputSize"),
        advised
    );
    assert_ne!(report(&with_settings(&query, &small))["digest"], advised);
}

#[test]
fn a_key_that_is_set_twice_is_told_of_and_its_present_name_wins() {
    let twice =
        stream("SET 'state.backend.type' = 'rocksdb'; SET 'state.backend' = 'hashmap'; SELECT 1");
    assert_eq!(
        warnings(&twice),
        ["`state.backend.type` is set more than once. The whole script runs with `rocksdb`."]
    );

    // The scenario still wins over the script, also by an older name.
    let incremental = with_settings(
        &twice,
        &[
            ("state.backend", "hashmap"),
            ("state.backend.incremental", "true"),
        ],
    );
    let warning = "`execution.checkpointing.incremental` = `true` has no effect, because \
                   `state.backend.type` is `hashmap`.";
    assert_eq!(warnings(&incremental), [warning]);
}

#[test]
fn a_setting_that_another_overrides_is_told_of() {
    let at_least_once = ("execution.checkpointing.mode", "AT_LEAST_ONCE");
    let unaligned = ("execution.checkpointing.unaligned.enabled", "true");
    let losers_and_winners = [
        (
            at_least_once,
            ("weir.checkpoint.protocol", "chandy-lamport"),
        ),
        (
            at_least_once,
            ("weir.checkpoint.protocol", "stop-the-world"),
        ),
        (unaligned, ("weir.checkpoint.protocol", "stop-the-world")),
        (unaligned, at_least_once),
        (("weir.checkpoint.leave-out", "alignment"), at_least_once),
        (
            ("execution.checkpointing.interval", "1 s"),
            ("execution.checkpointing.min-pause", "2 s"),
        ),
        (
            ("restart-strategy.exponential-delay.max-backoff", "5 s"),
            ("restart-strategy.type", "none"),
        ),
        (
            ("table.exec.state.ttl", "1 s"),
            ("execution.runtime-mode", "batch"),
        ),
        (unaligned, ("execution.runtime-mode", "batch")),
        (
            ("weir.lake.commit-interval", "3 s"),
            ("execution.checkpointing.interval", "1 s"),
        ),
        (
            ("pipeline.max-parallelism", "16"),
            ("weir.ownership", "modulo"),
        ),
    ];
    for (loser, winner) in losers_and_winners {
        let told = warnings(&flink(&[loser, winner]));
        assert_eq!(told.len(), 1, "{told:?}");
        assert!(
            told[0].starts_with(&format!("`{}` = `{}` has no effect", loser.0, loser.1)),
            "{told:?}"
        );
        assert!(
            told[0].ends_with(&format!("because `{}` is `{}`.", winner.0, winner.1)),
            "{told:?}"
        );
        assert_eq!(warnings(&flink(&[loser])), [""; 0]);
        assert_eq!(warnings(&flink(&[winner])), [""; 0]);
    }
    let attempts = flink(&[("restart-strategy.fixed-delay.attempts", "3")]);
    assert_warns(
        &report(&attempts),
        "because `restart-strategy.type` is not set",
    );
    assert_warns(
        &report(&spark(&[("spark.sql.cbo.joinReorder.enabled", "true")])),
        "`spark.sql.cbo.enabled` is `false`",
    );
    let overlapping = with_setting(
        &lesson("loops"),
        "execution.checkpointing.max-concurrent-checkpoints",
        "2",
    );
    assert_warns(
        &report(&overlapping),
        "because a loop takes one checkpoint at a time",
    );
    let by_hand = [
        ("weir.processes.schedule", "hand"),
        ("weir.processes.messages", "3"),
    ];
    let scheduled_by_hand = with_settings(&lesson("chandy-lamport"), &by_hand);
    assert_warns(
        &report(&scheduled_by_hand),
        "`weir.processes.schedule` is `hand`",
    );
}
