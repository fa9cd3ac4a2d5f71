//! Proves that no lesson goes wrong by accident.
//!
//! The test plays every step of every lesson to its end, through the command line, and collects
//! what went wrong in each run. Many lessons break something on purpose, so [`INTENDED`] lists
//! those failures with their reasons. A step has to show exactly the failures that are listed for
//! it.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use serde_json::Value;

use crate::support::{lesson, list, printed_by_weir, text, warns};

/// Something that went wrong in a run. A rescale is not among them, since a job is rescaled on
/// purpose.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Failure {
    JobFailed,
    /// Any other error, such as a script that is refused.
    Error,
    FailoverAfterCrash,
    FailoverAfterExpiry,
    FailoverAfterLostCoordinator,
    CheckpointExpired,
    InconsistentCut,
    NotExactlyOnce,
    TokensNotConserved,
    Deadlock,
    RowsLeftUncommitted,
    ActionMissed,
}

use Failure::*;

/// The failures that some steps of a lesson are there to show. They have to happen, and no others
/// may.
struct Intended {
    lesson: &'static str,
    steps: RangeInclusive<usize>,
    failures: &'static [Failure],
    reason: &'static str,
}

const INTENDED: &[Intended] = &[
    Intended {
        lesson: "barriers",
        steps: 5..=6,
        failures: &[FailoverAfterCrash],
        reason: "step 5 crashes a task, and step 6 shows the recovery",
    },
    Intended {
        lesson: "chandy-lamport",
        steps: 2..=3,
        failures: &[InconsistentCut, TokensNotConserved],
        reason: "a snapshot without markers counts the token twice, or misses it",
    },
    Intended {
        lesson: "chandy-lamport",
        steps: 6..=6,
        failures: &[InconsistentCut, TokensNotConserved],
        reason: "the token passes the marker in a channel that is not FIFO",
    },
    Intended {
        lesson: "checkpoint-timeout",
        steps: 1..=2,
        failures: &[CheckpointExpired, FailoverAfterExpiry, RowsLeftUncommitted],
        reason: "the puzzle is a barrier that is stuck in a queue, before either cure",
    },
    Intended {
        lesson: "coordinator-dies",
        steps: 2..=4,
        failures: &[FailoverAfterLostCoordinator],
        reason: "step 2 crashes the coordinator, and a standby takes over",
    },
    Intended {
        lesson: "coordinator-dies",
        steps: 5..=5,
        failures: &[JobFailed],
        reason: "the same crash without high availability loses the job",
    },
    Intended {
        lesson: "duplicates",
        steps: 1..=2,
        failures: &[FailoverAfterCrash, NotExactlyOnce],
        reason: "the puzzle is a plain sink that repeats rows after the lesson's crash",
    },
    Intended {
        lesson: "duplicates",
        steps: 3..=4,
        failures: &[FailoverAfterCrash],
        reason: "both cures meet the same crash",
    },
    Intended {
        lesson: "empty-table",
        steps: 1..=2,
        failures: &[RowsLeftUncommitted],
        reason: "the puzzle is a transactional sink without checkpoints",
    },
    Intended {
        lesson: "exactly-once",
        steps: 5..=5,
        failures: &[FailoverAfterCrash],
        reason: "the step crashes a task, to show that the rows in flight are restored",
    },
    Intended {
        lesson: "exactly-once",
        steps: 6..=6,
        failures: &[InconsistentCut],
        reason: "at-least-once lets rows cross the cut",
    },
    Intended {
        lesson: "loops",
        steps: 4..=4,
        failures: &[FailoverAfterCrash],
        reason: "the step crashes a task, to show that the log is read first",
    },
    Intended {
        lesson: "loops",
        steps: 5..=6,
        failures: &[Deadlock, RowsLeftUncommitted],
        reason: "aligning on the back edge, and then full buffers, stop the loop",
    },
];

fn failures_in(report: &Value) -> BTreeSet<Failure> {
    if let Some(error) = report.get("error") {
        let has_job_failed = error["class"] == "WEIR_JOB_FAILED";
        let failure = if has_job_failed { JobFailed } else { Error };
        return BTreeSet::from([failure]);
    }
    // A batch report has none of these lists.
    let each = |field: &str| report.get(field).map_or(&[][..], list);
    let mut found = BTreeSet::new();
    for recovery in each("recoveries") {
        found.extend(match text(&recovery["cause"]) {
            "crash" => Some(FailoverAfterCrash),
            "checkpoint-expired" => Some(FailoverAfterExpiry),
            "coordinator-lost" => Some(FailoverAfterLostCoordinator),
            "rescale" => None,
            other => panic!("a recovery has the unknown cause {other}"),
        });
    }
    for violation in each("violations") {
        found.insert(match text(&violation["invariant"]) {
            "consistent-cut" => InconsistentCut,
            "exactly-once" => NotExactlyOnce,
            "tokens-conserved" => TokensNotConserved,
            other => panic!("the unknown invariant {other} is broken"),
        });
    }
    for checkpoint in each("checkpoints") {
        if checkpoint["abort_reason"] == "expired" {
            found.insert(CheckpointExpired);
        }
    }
    if report["deadlocked"] == true {
        found.insert(Deadlock);
    }
    if warns(report, "has not committed") {
        found.insert(RowsLeftUncommitted);
    }
    if warns(report, "did nothing") {
        found.insert(ActionMissed);
    }
    found
}

#[test]
fn every_step_of_every_lesson_fails_only_as_it_intends() {
    let listing = printed_by_weir(&["lessons"]);
    let ids: Vec<&str> = listing
        .lines()
        .filter_map(|line| line.split_whitespace().next())
        .collect();
    for intended in INTENDED {
        assert!(
            ids.contains(&intended.lesson),
            "there is no lesson {}",
            intended.lesson
        );
        let steps = list(&lesson(intended.lesson)["steps"]).len();
        assert!(
            *intended.steps.end() <= steps,
            "{} has only {steps} steps",
            intended.lesson
        );
    }

    let mut problems = Vec::new();
    for id in ids {
        for step in 1..=list(&lesson(id)["steps"]).len() {
            let output =
                printed_by_weir(&["run", "--lesson", id, "--step", &step.to_string(), "--json"]);
            let report: Value = serde_json::from_str(&output).expect("a report is JSON");
            let found = failures_in(&report);
            let intended = INTENDED
                .iter()
                .find(|intended| intended.lesson == id && intended.steps.contains(&step));
            let expected: BTreeSet<Failure> = intended
                .iter()
                .flat_map(|intended| intended.failures)
                .copied()
                .collect();
            if found != expected {
                let reason = intended.map_or("it teaches no failure", |intended| intended.reason);
                let details = report.get("error").unwrap_or(&report["warnings"]);
                problems.push(format!(
                    "{id}, step {step}: {found:?} in place of {expected:?} ({reason}). {details}"
                ));
            }
        }
    }
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}
