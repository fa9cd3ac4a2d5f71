//! The engine and the command line, tested from outside, as a user meets them.
//!
//! Read `support.rs` first: it builds and runs the scenarios that every other file uses. The tests
//! then differ in what they take to be the right answer:
//!
//! - Real Spark and Flink, as recorded: `recorded.rs` and `key_groups.rs`.
//! - A naive model, on random rows: `batch_properties.rs`, `stream_properties.rs` and `dataflow/`.
//! - The engine's own plainest run: `random_queries.rs` for plans, and `simulation/` for faults.
//! - What a lesson claims: `adaptive_join.rs`, `barriers.rs`, `protocols.rs` and the `_lessons`
//!   files.
//! - A rule, worked out for one staged case: `coordinator.rs`, `recovery.rs` and most of the rest.
//!
//! `source_layout.rs` and `docs.rs` test the repository itself.
//!
//! They are all one binary, because linking is the slow part.
#![cfg(not(target_arch = "wasm32"))]

mod adaptive_join;
mod barriers;
mod batch_lessons;
mod batch_properties;
mod command_line;
mod connectors;
mod coordinator;
mod dataflow;
mod dataflow_lessons;
mod dialects;
mod docs;
mod errors;
mod every_step;
mod export;
mod functions;
mod key_groups;
mod load_lessons;
mod load_policies;
mod naive;
mod odd_input;
mod processes;
mod protocols;
mod random_queries;
mod recorded;
mod recovery;
mod released;
mod settings;
mod simulation;
mod source_layout;
mod spark_answers;
mod stream_control;
mod stream_lessons;
mod stream_properties;
mod stream_sinks;
mod support;

#[test]
fn spark_sql_recordings() {
    recorded::SPARK_SQL.check();
}

#[test]
fn spark_adaptive_recordings() {
    recorded::SPARK_AQE.check();
}

#[test]
fn spark_scalar_recordings() {
    recorded::SPARK_SCALARS.check();
}

#[test]
fn more_spark_recordings() {
    recorded::SPARK_MORE.check();
}

#[test]
fn spark_file_recordings() {
    recorded::SPARK_FILES.check();
}

#[test]
fn spark_zone_recordings() {
    recorded::SPARK_ZONES.check();
}

#[test]
fn flink_sql_recordings() {
    recorded::FLINK_SQL.check();
}

#[test]
fn flink_scalar_recordings() {
    recorded::FLINK_SCALARS.check();
}

#[test]
fn more_flink_recordings() {
    recorded::FLINK_MORE.check();
}

#[test]
fn flink_fault_recordings() {
    recorded::FLINK_FAULTS.check();
}

#[test]
fn flink_recordings_with_lsm_state() {
    let tiny_tree = [
        ("state.backend.type", "rocksdb"),
        ("weir.lsm.memtable-entries", "2"),
        ("weir.lsm.compaction-files", "2"),
    ];
    for recording in [
        recorded::FLINK_SQL,
        recorded::FLINK_SCALARS,
        recorded::FLINK_MORE,
        recorded::FLINK_FAULTS,
    ] {
        recording.check_with(&tiny_tree);
    }
}

#[test]
fn keys_go_where_real_flink_sent_them() {
    key_groups::check();
}

#[test]
fn known_differences_name_recorded_cases() {
    recorded::check_known_differences();
}

#[test]
fn kept_links_give_their_digests() {
    released::check_links();
}
