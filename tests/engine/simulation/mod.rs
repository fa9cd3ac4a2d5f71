//! Deterministic simulation testing: proves that no fault makes a checkpointed job lose or repeat a
//! row.
//!
//! Faults in checkpointing hide in rare orders of events, such as a rescale from a checkpoint that
//! holds rows in flight. Nobody can list those orders, so these tests draw them at random, as
//! FoundationDB's and TigerBeetle's simulators do. A *trial* is one job, one protocol, a random
//! network and a few random faults. It is a function of its number alone, so a failure can be
//! replayed, and it prints its link.
//!
//! A random test can pass for the wrong reasons, so three things guard this one:
//!
//! - A trial is judged by its rows, and not only by the engine's own audit.
//! - The trials together must have met a list of rare situations.
//! - Protocols that are broken on purpose must be found out.
//!
//! Read `trial.rs` first, and then `search.rs`, which runs many trials. `job.rs` makes the tables
//! for the jobs in `queries.rs` and `dataflows.rs`. `policies.rs` repeats the search under load
//! policies. `WEIR_SIMULATIONS` sets the number of trials.

mod dataflows;
mod job;
mod policies;
mod queries;
mod search;
mod trial;

use dataflows::DATAFLOWS;
use job::{Job, Promise, ROWS};
use queries::QUERIES;
use search::{assert_met, search, situations};
use serde_json::{Value, json};
use trial::{
    ALIGNED, CHANDY_LAMPORT, CONCURRENT, Protocol, STOP_THE_WORLD, Trial, UNALIGNED, Undisturbed,
    ids,
};

use crate::support::{list, rows};

/// The situations that a search of any list of jobs has to meet.
const REQUIRED_SITUATIONS: &[&str] = &[
    "rescale, from unaligned checkpoint with rows in flight",
    "rescale, from chandy-lamport checkpoint with rows in flight",
    "rescale, from aligned savepoint",
    "crash, from stop-the-world checkpoint",
    "crash, from aligned checkpoint",
    "crash, from nothing",
    "coordinator-lost, from unaligned checkpoint with rows in flight",
    "checkpoint expired",
    "checkpoint cancelled",
];

#[test]
fn no_protocol_loses_or_repeats_a_row_of_any_operator() {
    let met = search(QUERIES, 4, |trial| trial);
    assert_met(&met, REQUIRED_SITUATIONS);
    assert_met(&met, &["region crash, from aligned checkpoint"]);
}

#[test]
fn no_protocol_loses_or_repeats_a_row_of_any_dataflow() {
    let met = search(DATAFLOWS, 2, |trial| trial);
    assert_met(&met, REQUIRED_SITUATIONS);
    // Only the head of a loop stores rows for an aligned checkpoint.
    assert_met(
        &met,
        &["rescale, from aligned checkpoint with rows in flight"],
    );
}

/// In these trials, three concurrent checkpoints expire together behind the last rows.
#[test]
fn a_job_is_not_given_up_over_checkpoints_that_waited_for_the_same_rows() {
    for (job, number) in [("temporal join", 41_231), ("sort", 59_655)] {
        let trial = Trial::pinned(QUERIES, job, CONCURRENT, number);
        let outcome = trial.run(&Undisturbed::default()).unwrap();
        assert_eq!(outcome.mistake, None);

        let met = situations(&outcome.report);
        let expiries = met
            .iter()
            .filter(|situation| *situation == "checkpoint expired");
        assert!(expiries.count() >= 3);
    }
}

/// In these trials, one region goes back to a checkpoint that was taken at another parallelism.
#[test]
fn a_region_is_owed_the_share_of_operator_state_that_a_rescale_gave_it() {
    for (protocol, number) in [
        (CHANDY_LAMPORT, 11_020),
        (STOP_THE_WORLD, 9_298),
        (STOP_THE_WORLD, 15_850),
    ] {
        let trial = Trial::pinned(DATAFLOWS, "operator state", protocol, number).on_any_backend();
        let outcome = trial.run(&Undisturbed::default()).unwrap();
        assert_eq!(outcome.mistake, None);
        assert_eq!(outcome.report["violations"], json!([]));

        let met = situations(&outcome.report);
        assert!(
            met.iter()
                .any(|situation| situation.starts_with("region crash"))
        );
    }
}

/// A trial that ended with wrong rows.
struct WrongResult {
    job: Job,
    report: Value,
}

/// Runs each query three times, with a setting that breaks the protocol, and returns the wrong
/// results. The engine's own audit has to notice each of them too.
fn wrong_results(protocol: Protocol, key: &str, value: &str) -> Vec<WrongResult> {
    let undisturbed = Undisturbed::default();
    let mut found = Vec::new();
    for number in 0..QUERIES.len() as u64 * 3 {
        let trial = Trial::new(QUERIES, number, &[protocol]).broken_by(key, value);
        let outcome = match trial.run(&undisturbed) {
            Ok(outcome) => outcome,
            Err(error) => panic!("{}", trial.describe(&error)),
        };
        let Some(mistake) = outcome.mistake else {
            continue;
        };
        let is_noticed = list(&outcome.report["violations"])
            .iter()
            .any(|violation| violation["invariant"] == "exactly-once");
        let missed = format!("the audit missed this: {mistake}");
        assert!(is_noticed, "{}", trial.describe(&missed));
        found.push(WrongResult {
            job: trial.job,
            report: outcome.report,
        });
    }
    found
}

#[test]
fn at_least_once_is_found_to_count_rows_twice() {
    let found = wrong_results(ALIGNED, "execution.checkpointing.mode", "AT_LEAST_ONCE");
    let has_surplus = |result: &WrongResult| {
        let id_count = ids(&rows(&result.report)).len() as u64;
        result.job.promise == Promise::EachIdOnce && id_count > ROWS
    };
    assert!(
        found.iter().any(has_surplus),
        "{} wrong results, and none with an id too many",
        found.len()
    );
}

#[test]
fn a_protocol_that_is_broken_on_purpose_is_found_out() {
    for (protocol, part) in [
        (ALIGNED, "alignment"),
        (UNALIGNED, "channel-state"),
        (CHANDY_LAMPORT, "channel-state"),
        (ALIGNED, "timers"),
    ] {
        let wrong = wrong_results(protocol, "weir.checkpoint.leave-out", part).len();
        assert!(wrong >= 3, "without {part}, only {wrong} results are wrong");
    }
}
