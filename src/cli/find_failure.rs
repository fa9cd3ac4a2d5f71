//! `weir find-failure`.

use std::fmt;

use serde::Serialize;

use super::progress::Progress;
use super::terminal::one_line;
use crate::base::error::Result;
use crate::base::invariant::Invariant;
use crate::base::units::counted;
use crate::run::search::{FailureSearch, Finding};
use crate::scenario::link::{self, LinkView};
use crate::scenario::{Mode, Scenario};

#[derive(Serialize)]
pub struct SearchReport {
    invariant: Invariant,
    runs: u32,
    failure: Option<Failure>,
    /// The settings that others override.
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
struct Failure {
    seed: u64,
    at_ms: u64,
    message: String,
    /// It opens at the moment of the violation.
    link: String,
}

pub fn find(
    scenario: &Scenario,
    invariant: Option<Invariant>,
    most_runs: u32,
) -> Result<SearchReport> {
    let usual = if scenario.mode == Mode::Processes {
        Invariant::ConsistentCut
    } else {
        Invariant::ExactlyOnce
    };
    let mut search = FailureSearch::new(scenario, invariant.unwrap_or(usual), most_runs)?;
    let mut progress = Progress::begin();
    let finding = loop {
        match search.work(progress.until_due()) {
            Some(finding) => break finding,
            None => progress.show(&format!("run {} of at most {most_runs}", search.runs)),
        }
    };
    let failure = match finding {
        Finding::Broken {
            scenario,
            violation,
        } => {
            let at_ms = violation.at.millis();
            let link = link::encode(
                &scenario,
                &LinkView {
                    at_ms: Some(at_ms),
                    ..LinkView::default()
                },
            );
            Some(Failure {
                seed: scenario.seed,
                at_ms,
                message: violation.sentence(),
                link,
            })
        }
        Finding::Moot(error) => return Err(error),
        Finding::Held => None,
    };
    let runs = if failure.is_some() {
        search.runs
    } else {
        search.runs_judged
    };
    Ok(SearchReport {
        invariant: search.invariant,
        runs,
        failure,
        warnings: search.overrides,
    })
}

impl fmt::Display for SearchReport {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.failure {
            None => write!(
                formatter,
                "No failure in {}: {} in them all.",
                counted(self.runs.into(), "run"),
                self.invariant.claim()
            ),
            Some(Failure {
                seed,
                at_ms,
                message,
                link,
            }) => {
                write!(
                    formatter,
                    "Run {}, with seed {seed}, fails at {at_ms} ms. {}\n{link}",
                    self.runs,
                    one_line(message)
                )
            }
        }
    }
}
