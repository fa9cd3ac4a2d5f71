//! Runs many trials on all cores, and counts the situations that they went through.
//!
//! The counts are the search's coverage. If a change to the engine's timing meant that no crash
//! ever found a checkpoint, every trial would still pass. So each test also names the situations
//! that it has to meet.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;

use serde_json::Value;

use super::job::Job;
use super::trial::{EXACTLY_ONCE, Trial, Undisturbed};
use crate::support::{list, number, text};

/// The search stops once this many trials have failed.
const ENOUGH_FAILURES: usize = 5;

/// How often each situation was met.
pub type Coverage = BTreeMap<String, u64>;

#[derive(Default)]
struct Findings {
    met: Coverage,
    failures: Vec<String>,
}

/// Runs each job under each protocol `rounds` times, unless `WEIR_SIMULATIONS` sets the number of
/// trials. Each trial passes through `vary` first. Panics if any trial fails.
pub fn search(jobs: &[Job], rounds: usize, vary: fn(Trial) -> Trial) -> Coverage {
    let trials: u64 = match std::env::var("WEIR_SIMULATIONS") {
        Ok(count) => count.parse().expect("WEIR_SIMULATIONS is a number"),
        Err(_) => (jobs.len() * EXACTLY_ONCE.len() * rounds) as u64,
    };
    let next_number = AtomicU64::new(0);
    let undisturbed = Undisturbed::default();
    let findings = Mutex::new(Findings::default());

    let work = || {
        loop {
            let number = next_number.fetch_add(1, Ordering::Relaxed);
            if number >= trials || findings.lock().unwrap().failures.len() >= ENOUGH_FAILURES {
                break;
            }
            let trial = vary(Trial::new(jobs, number, &EXACTLY_ONCE).on_any_backend());
            let verdict = run_trial(&trial, &undisturbed);

            let mut findings = findings.lock().unwrap();
            match verdict {
                Ok(situations) => {
                    for situation in situations {
                        *findings.met.entry(situation).or_default() += 1;
                    }
                }
                Err(problem) => findings.failures.push(trial.describe(&problem)),
            }
        }
    };
    let cores = thread::available_parallelism().map_or(1, usize::from);
    thread::scope(|scope| {
        for _ in 0..cores {
            scope.spawn(work);
        }
    });

    let Findings { met, failures } = findings.into_inner().unwrap();
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
    println!("{trials} trials: {met:#?}");
    met
}

/// Returns the situations that the trial met, if its rows are right and the engine's own audit has
/// no complaint.
fn run_trial(trial: &Trial, undisturbed: &Undisturbed) -> Result<Vec<String>, String> {
    let outcome = trial.run(undisturbed)?;
    if let Some(mistake) = outcome.mistake {
        return Err(mistake);
    }
    if let Some(violation) = list(&outcome.report["violations"]).first() {
        return Err(violation.to_string());
    }
    Ok(situations(&outcome.report))
}

#[track_caller]
pub fn assert_met(met: &Coverage, situations: &[&str]) {
    for &situation in situations {
        assert!(
            met.contains_key(situation),
            "no trial met this: {situation}"
        );
    }
}

/// Names each recovery, aborted checkpoint, applied rule and risky moment of a run.
pub fn situations(report: &Value) -> Vec<String> {
    let mut situations = Vec::new();
    for recovery in list(&report["recoveries"]) {
        situations.push(recovery_situation(recovery, report));
    }
    for checkpoint in list(&report["checkpoints"]) {
        if let Some(reason) = checkpoint["abort_reason"].as_str() {
            situations.push(format!("checkpoint {reason}"));
        }
    }
    for decision in list(&report["decisions"]) {
        if decision["applied"] == true {
            situations.push(text(&decision["rule"]).to_owned());
        }
    }
    for measure in list(&report["measures"]) {
        if let Some(situation) = policy_situation(measure, report) {
            situations.push(situation.to_owned());
        }
    }
    situations
}

/// A recovery's cause and what it restored, as in `rescale, from aligned savepoint`.
fn recovery_situation(recovery: &Value, report: &Value) -> String {
    let cause = if recovery["region"].is_null() {
        text(&recovery["cause"])
    } else {
        "region crash"
    };
    let restored = list(&report["checkpoints"])
        .iter()
        .find(|checkpoint| checkpoint["id"] == recovery["checkpoint"]);
    let Some(checkpoint) = restored else {
        return format!("{cause}, from nothing");
    };
    let protocol = text(&checkpoint["protocol"]);
    let kind = text(&checkpoint["kind"]);
    let mut situation = format!("{cause}, from {protocol} {kind}");
    if number(&checkpoint["in_flight_rows"]) > 0 {
        situation += " with rows in flight";
    }
    situation
}

/// Names a move of key groups, or a standby's takeover, that had a chance to lose a row.
fn policy_situation(measure: &Value, report: &Value) -> Option<&'static str> {
    let ended_in_crash = list(&report["recoveries"])
        .iter()
        .any(|recovery| recovery["at_ms"] == measure["at_ms"] && recovery["cause"] == "crash");
    match text(&measure["kind"]) {
        "move" if number(&measure["held_rows"]) > 0 => Some("a move that held rows"),
        "move" if ended_in_crash => Some("a crash in a move"),
        "takeover" if number(&measure["replayed_rows"]) > 0 => {
            Some("a takeover that replayed rows")
        }
        _ => None,
    }
}
