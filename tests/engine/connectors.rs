//! Proves what a table's connector and options decide: where a source starts and ends, when it
//! emits watermarks, and what is refused.
//!
//! The first test holds Weir against recordings of real Flink. The others give a table a few rows,
//! vary one option, and compare the changelog or the error.

use serde_json::{Value, json};

use crate::support::{
    assert_warns, changes, error, list, report, rows, stream, text, warns, with_actions, with_file,
    with_setting,
};

const COUNT: &str = "
    SELECT window_start, COUNT(*)
    FROM TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '10' SECOND)
    GROUP BY window_start, window_end";
const TIMED: &str =
    "s BIGINT, ts AS TO_TIMESTAMP_LTZ(s, 0), WATERMARK FOR ts AS ts - INTERVAL '2' SECOND";
const KAFKA: &str = "'connector' = 'kafka'";
const BOUNDED: &str = "'scan.bounded.mode' = 'latest-offset'";

/// A table with rows from these seconds.
fn inserted(options: &str, seconds: &[u32], query: &str) -> Value {
    let values: Vec<String> = seconds.iter().map(|second| format!("({second})")).collect();
    stream(&format!(
        "CREATE TABLE t ({TIMED}) WITH ({options}); INSERT INTO t VALUES {}; {query}",
        values.join(", ")
    ))
}

/// A table with a primary key, two of whose rows have the same.
fn keyed(options: &str) -> Value {
    stream(&format!(
        "CREATE TABLE t (k INT PRIMARY KEY NOT ENFORCED, v INT) WITH ({options});
         INSERT INTO t VALUES (1, 10), (2, 5), (1, 20); SELECT SUM(v) FROM t"
    ))
}

fn from_files(options: &str, files: &[(&str, &str)]) -> Value {
    let table = format!(
        "CREATE TABLE t ({TIMED})
         WITH ('connector' = 'filesystem', 'path' = 't', 'format' = 'csv'{options})"
    );
    let add = |scenario: Value, (name, seconds): &(&str, &str)| {
        with_file(&scenario, name, &seconds.replace(' ', "\n"))
    };
    files.iter().fold(stream(&format!("{table}; {COUNT}")), add)
}

fn assert_refused(scenario: &Value, class: &str, words: &str) {
    let refusal = error(scenario);
    assert_eq!(refusal["class"], class, "{refusal}");
    assert!(text(&refusal["message"]).contains(words), "{refusal}");
}

#[test]
fn flink_connector_recordings() {
    crate::recorded::FLINK_CONNECTORS.check();
}

#[test]
fn a_source_ends_only_if_its_connector_does() {
    let ends = |options: &str| match changes(&report(&inserted(options, &[1, 11], COUNT))).as_str()
    {
        "" => false,
        "+I(00:00,1) +I(00:10,1)" => true,
        other => panic!("{options} gives {other}"),
    };
    let cdc = "'connector' = 'postgres-cdc'";
    let lake_stream = "'connector' = 'iceberg', 'streaming' = 'true', 'starting-strategy' = \
                       'TABLE_SCAN_THEN_INCREMENTAL'";
    for open in [
        KAFKA,
        cdc,
        lake_stream,
        "'connector' = 'pulsar'",
        "'connector' = 'paimon'",
        "'connector' = 'kinesis', 'source.init.position' = 'TRIM_HORIZON'",
        "'connector' = 'hudi', 'read.streaming.enabled' = 'true', 'read.start-commit' = 'earliest'",
        &format!("{KAFKA}, {BOUNDED}, 'weir.stay-open' = 'true'"),
    ] {
        assert!(!ends(open), "{open}");
    }
    for bounded in [
        "'connector' = 'jdbc'",
        "'connector' = 'iceberg'",
        "'connector' = 'hudi'",
        "'connector' = 'pulsar', 'source.stop.at-message-id' = 'latest'",
        &format!("{KAFKA}, {BOUNDED}"),
        &format!("{KAFKA}, 'weir.stay-open' = 'false'"),
        &format!("{cdc}, 'scan.startup.mode' = 'snapshot'"),
    ] {
        assert!(ends(bounded), "{bounded}");
    }
}

#[test]
fn the_setting_for_open_sources_comes_between_a_tables_options_and_its_connector() {
    let windows = |options: &str, is_open: bool| {
        rows(&report(&with_setting(
            &inserted(options, &[1, 11], COUNT),
            "weir.source.stay-open",
            is_open,
        )))
        .len()
    };
    assert_eq!(windows(KAFKA, false), 2);
    assert_eq!(windows(&format!("{KAFKA}, {BOUNDED}"), true), 2);
    assert_eq!(windows("'connector' = 'jdbc'", true), 0);
}

#[test]
fn a_source_that_starts_at_the_latest_offset_reads_only_what_comes_later() {
    let added = json!([{ "do": "add-row", "at_ms": 1000, "table": "t", "row": "7" }]);
    for options in [
        "'connector' = 'kafka', 'scan.startup.mode' = 'latest-offset'",
        "'connector' = 'kafka', 'properties.auto.offset.reset' = 'latest'",
        "'connector' = 'pulsar', 'source.start.message-id' = 'latest'",
        "'connector' = 'kinesis'",
    ] {
        let report = report(&with_actions(
            &inserted(options, &[1, 2], "SELECT s FROM t"),
            added.clone(),
        ));
        assert_eq!(changes(&report), "+I(7)", "{options}");
        assert!(
            warns(&report, "skips the rows that were inserted"),
            "{options}"
        );
    }
    let arriving =
        "'connector' = 'kafka', 'scan.startup.mode' = 'latest-offset', 'weir.arrival-column' = 's'";
    assert_eq!(
        changes(&report(&inserted(arriving, &[1, 2], "SELECT s FROM t"))),
        "+I(1) +I(2)"
    );
}

#[test]
fn specific_offsets_cut_each_partition() {
    let read = |options: &str| {
        inserted(
            &format!("{KAFKA}, 'weir.partitions' = '2', {options}"),
            &[1, 2, 3, 4, 5, 6],
            "SELECT s FROM t",
        )
    };
    let from = |offsets: &str| {
        format!(
            "'scan.startup.mode' = 'specific-offsets', 'scan.startup.specific-offsets' = \
             '{offsets}'"
        )
    };
    let until = "'scan.bounded.mode' = 'specific-offsets', 'scan.bounded.specific-offsets' = \
                 'partition:1,offset:2'";
    assert_eq!(
        changes(&report(&read(&from(
            "partition:0,offset:2;partition:1,offset:1"
        )))),
        "+I(4) +I(5) +I(6)"
    );
    assert_eq!(changes(&report(&read(until))), "+I(2) +I(4)");
    assert_refused(
        &read(&from("partition:0,offset:4")),
        "WEIR_UNSUPPORTED",
        "ends at offset 3",
    );
    assert_refused(
        &read(&from("partition:2,offset:0")),
        "WEIR_INVALID_QUERY",
        "name partition 2",
    );
    assert_refused(
        &read(&from("0:1")),
        "WEIR_INVALID_QUERY",
        "partition:0,offset:42",
    );
    assert_refused(
        &read("'scan.startup.mode' = 'specific-offsets'"),
        "WEIR_INVALID_QUERY",
        "needs the option",
    );
}

#[test]
fn kafka_sends_watermarks_by_the_clock_and_the_assigner_also_by_their_advance() {
    let first_count = |options: &str| {
        let scenario = with_setting(
            &inserted(options, &[101, 107, 103, 113, 109], COUNT),
            "pipeline.auto-watermark-interval",
            "5 s",
        );
        rows(&report(&scenario))[0][1].clone().unwrap()
    };
    assert_eq!(first_count(KAFKA), "4");
    assert_eq!(
        first_count(&format!(
            "{KAFKA}, 'scan.watermark.emit.strategy' = 'on-event'"
        )),
        "3"
    );
    assert_eq!(first_count("'connector' = 'jdbc'"), "3");

    let generated = stream(&format!(
        "SET 'pipeline.auto-watermark-interval' = '5 s';
         CREATE TABLE t (
           n INT,
           ts AS TO_TIMESTAMP_LTZ(CASE n WHEN 1 THEN 101 WHEN 2 THEN 113 ELSE 109 END, 0),
           WATERMARK FOR ts AS ts
         ) WITH (
           'connector' = 'datagen', 'fields.n.kind' = 'sequence', 'fields.n.start' = '1',
           'fields.n.end' = '3'
         );
         {COUNT}"
    ));
    assert_eq!(report(&generated)["late_rows"], 1);
}

#[test]
fn a_file_table_ignores_the_watermark_options_of_a_source_and_says_so() {
    let options = ", 'source.monitor-interval' = '1 s', 'scan.watermark.idle-timeout' = '1 s'";
    let with_spare_subtask = |options: &str| {
        with_setting(
            &from_files(options, &[("t", "1 13")]),
            "parallelism.default",
            2,
        )
    };
    let held_back = report(&with_spare_subtask(options));
    assert!(rows(&held_back).is_empty());
    assert_warns(&held_back, "`scan.watermark.idle-timeout` has no effect");
    let as_a_topic = with_spare_subtask(&format!("{options}, 'weir.partitions' = '1'"));
    assert_eq!(changes(&report(&as_a_topic)), "+I(00:00,1)");
}

/// Flink 2.3.0 gives the counts 1 and 2 here, whichever file it reads first.
#[test]
fn a_subtask_reads_its_files_one_after_another_with_one_watermark() {
    let files = [("t/a.csv", "1 13"), ("t/b.csv", "2 14")];
    assert_eq!(
        changes(&report(&from_files("", &files))),
        "+I(00:00,1) +I(00:10,2)"
    );

    let none_late = "+I(00:00,2) +I(00:10,2)";
    let two_subtasks = with_setting(&from_files("", &files), "parallelism.default", 2);
    assert_eq!(changes(&report(&two_subtasks)), none_late);
    let partition_per_file = from_files(", 'weir.partition-per-file' = 'true'", &files);
    assert_eq!(changes(&report(&partition_per_file)), none_late);
}

#[test]
fn a_row_replaces_the_one_with_its_key_where_the_connector_says_so() {
    let sum = |options: &str| rows(&report(&keyed(options)))[0][0].clone().unwrap();
    for name in [
        "upsert-kafka",
        "mysql-cdc",
        "jdbc",
        "redis",
        "hbase-2.2",
        "clickhouse",
        "paimon",
        "hudi",
    ] {
        assert_eq!(sum(&format!("'connector' = '{name}'")), "25", "{name}");
    }
    assert_eq!(
        sum("'connector' = 'iceberg', 'write.upsert.enabled' = 'true'"),
        "25"
    );
    assert_eq!(sum("'connector' = 'iceberg'"), "35");
}

#[test]
fn a_key_is_needed_or_refused_as_flink_has_it() {
    for name in ["upsert-kafka", "mysql-cdc"] {
        assert_refused(
            &inserted(&format!("'connector' = '{name}'"), &[1], COUNT),
            "WEIR_INVALID_QUERY",
            "needs a key",
        );
    }
    assert_refused(
        &keyed("'connector' = 'kafka', 'format' = 'json'"),
        "WEIR_INVALID_QUERY",
        "cannot have a PRIMARY KEY",
    );
    let changelog = "'connector' = 'upsert-kafka', 'value.format' = 'canal-json'";
    assert_refused(
        &keyed(changelog),
        "WEIR_INVALID_QUERY",
        "holds changes of its own",
    );
}

#[test]
fn a_slip_gets_a_suggestion() {
    for (options, suggestion) in [
        ("'connector' = 'upsert_kafka'", "`upsert-kafka`"),
        ("'connector' = 'Kafka'", "`kafka`"),
        ("'connector' = 'kafka', 'format' = 'jsno'", "`json`"),
        (
            "'connector' = 'kafka', 'scan.startup.mod' = 'earliest-offset'",
            "`scan.startup.mode`",
        ),
        (
            "'connector' = 'kafka', 'scan.startup.mode' = 'earliest'",
            "`earliest-offset`",
        ),
        (
            "'connector' = 'kafka', 'weir.stayopen' = 'true'",
            "`weir.stay-open`",
        ),
        (
            "'connector' = 'kafka', 'value.format' = 'json', 'json.ignore-parse-errors' = 'true'",
            "`value.json.ignore-parse-errors`",
        ),
        (
            "'connector' = 'filesystem', 'format' = 'json', 'json.encode.ignore-nul-fields' = \
             'true'",
            "`json.encode.ignore-null-fields`",
        ),
        ("'connector' = 'jdbc', 'tablename' = 't'", "`table-name`"),
    ] {
        assert_refused(
            &inserted(options, &[1], COUNT),
            "WEIR_INVALID_QUERY",
            &format!("Did you mean {suggestion}?"),
        );
    }
}

#[test]
fn a_hint_leads_neither_to_an_unrelated_option_nor_to_a_refused_connector() {
    let partitioner = keyed("'connector' = 'upsert-kafka', 'sink.partitioner' = 'fixed'");
    assert_refused(
        &partitioner,
        "WEIR_INVALID_QUERY",
        "always partitions by the primary key",
    );
    for (options, misleading) in [
        (
            "'connector' = 'kinesis', 'num.partitions' = '2'",
            "`weir.partitions`",
        ),
        ("'connector' = 'flus'", "`fluss`"),
    ] {
        let refusal = error(&inserted(options, &[1], COUNT));
        assert!(!text(&refusal["message"]).contains(misleading), "{refusal}");
    }
}

#[test]
fn a_partitioned_file_table_can_be_written_but_its_files_are_not_read() {
    let script = |rest: &str| {
        let table = "CREATE TABLE t (dt STRING, v INT) PARTITIONED BY (dt)
            WITH ('connector' = 'filesystem', 'path' = 't.csv', 'format' = 'csv')";
        stream(&format!("{table}; {rest}"))
    };
    let over_file = |rest: &str| with_file(&script(rest), "t.csv", "a,1");
    assert_refused(
        &over_file("SELECT * FROM t"),
        "WEIR_UNSUPPORTED",
        "PARTITIONED BY",
    );
    assert_refused(
        &over_file("CREATE TABLE u LIKE t; SELECT * FROM u"),
        "WEIR_UNSUPPORTED",
        "PARTITIONED BY",
    );
    for scenario in [
        over_file("CREATE TABLE u LIKE t (EXCLUDING PARTITIONS); SELECT * FROM u"),
        script("INSERT INTO t VALUES ('a', 1); SELECT * FROM t"),
        script("INSERT INTO t SELECT 'a', 1"),
    ] {
        assert_eq!(changes(&report(&scenario)), "+I(a,1)");
    }
}

#[test]
fn what_could_change_the_rows_is_refused_by_name() {
    for (options, name) in [
        ("'connector' = 'rabbitmq'", "the connector `rabbitmq`"),
        ("'connector' = 'values'", "the connector `values`"),
        (
            "'connector' = 'doris', 'sink.enable-delete' = 'false'",
            "`sink.enable-delete` with the value 'false'",
        ),
        (
            "'connector' = 'mongodb-cdc', 'copy.existing' = 'false'",
            "`copy.existing` with the value 'false'",
        ),
        (
            "'connector' = 'redis', 'command' = 'incrby'",
            "'command' = 'incrby'",
        ),
        (
            "'connector' = 'my-own-source'",
            "no connector `my-own-source`",
        ),
        (
            "'connector' = 'kafka', 'scan.watermark.alignment.group' = 'g'",
            "`scan.watermark.alignment.group`",
        ),
        (
            "'connector' = 'kafka', 'scan.startup.mode' = 'timestamp'",
            "'scan.startup.mode' = 'timestamp'",
        ),
        (
            "'connector' = 'kafka', 'scan.bounded.mode' = 'group-offsets'",
            "'scan.bounded.mode' = 'group-offsets'",
        ),
        (
            "'connector' = 'kafka', 'deduplicate' = 'true'",
            "cannot tell whether it changes the rows",
        ),
        (
            "'connector' = 'jdbc', 'scan.partition.lower-bound' = '5'",
            "`scan.partition.lower-bound`",
        ),
        (
            "'connector' = 'postgres-cdc', 'debezium.snapshot.mode' = 'never'",
            "`debezium.snapshot.mode`",
        ),
        (
            "'connector' = 'paimon', 'merge-engine' = 'aggregation'",
            "'merge-engine' = 'aggregation'",
        ),
        (
            "'connector' = 'iceberg', 'streaming' = 'true'",
            "'starting-strategy'",
        ),
        (
            "'connector' = 'filesystem', 'source.path.regex-pattern' = 'a'",
            "`source.path.regex-pattern`",
        ),
    ] {
        assert_refused(&inserted(options, &[1], COUNT), "WEIR_UNSUPPORTED", name);
    }
}

#[test]
fn addresses_credentials_and_defaults_pass_without_a_word() {
    for options in [
        "'connector' = 'kafka', 'topic' = 't', 'properties.bootstrap.servers' = 'broker:9092', \
         'properties.group.id' = 'g',
         'properties.security.protocol' = 'SASL_SSL', 'scan.startup.mode' = 'earliest-offset', \
         'key.format' = 'raw',
         'key.fields' = 's', 'value.format' = 'avro-confluent', 'value.avro-confluent.url' = \
         'registry'",
        "'connector' = 'jdbc', 'url' = 'jdbc:any', 'table-name' = 't', 'username' = 'u', \
         'password' = 'p'",
        "'connector' = 'postgres-cdc', 'hostname' = 'h', 'slot.name' = 's', \
         'debezium.slot.drop.on.stop' = 'true'",
        "'connector' = 'postgres-cdc', 'debezium.snapshot.mode' = 'initial', \
         'debezium.plugin.name' = 'pgoutput'",
        "'connector' = 'mysql-cdc', 'scan.incremental.snapshot.enabled' = 'false',
         'split-key.even-distribution.factor.upper-bound' = '1000', 'debezium.skipped.operations' \
         = 'none'",
        "'connector' = 'mongodb-cdc', 'copy.existing' = 'true', 'scan.full-changelog' = 'false'",
        "'connector' = 'doris', 'sink.enable-delete' = 'TRUE'",
    ] {
        let report = report(&inserted(options, &[1], "SELECT s FROM t"));
        assert_eq!(changes(&report), "+I(1)", "{report}");
        assert!(list(&report["warnings"]).is_empty(), "{report}");
    }
}

#[test]
fn a_cached_lookup_runs_until_its_table_would_change() {
    let scenario = stream(
        "CREATE TABLE o (k INT, pt AS PROCTIME()) WITH ('connector' = 'kafka');
         INSERT INTO o VALUES (1);
         CREATE TABLE d (k INT, v INT)
         WITH ('connector' = 'redis', 'command' = 'get', 'lookup.cache' = 'PARTIAL');
         INSERT INTO d VALUES (1, 7);
         SELECT v FROM o JOIN d FOR SYSTEM_TIME AS OF o.pt ON o.k = d.k",
    );
    assert_eq!(changes(&report(&scenario)), "+I(7)");
    let change = json!([{ "do": "add-row", "at_ms": 500, "table": "d", "row": "1,8" }]);
    assert_refused(
        &with_actions(&scenario, change),
        "WEIR_UNSUPPORTED",
        "whose lookups are cached",
    );
}
