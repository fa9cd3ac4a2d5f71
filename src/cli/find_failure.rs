//! `weir find-failure`, which drives a [`FailureSearch`] and prints what it found.
//!
//! A run is a pure function of its scenario, so a failure can be reported as a link. Opening the
//! link replays the failure exactly.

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

/// The outcome of a search. Its fields are also the format of `--json`.
#[derive(Serialize)]
pub struct SearchReport {
    invariant: Invariant,
    /// The number of the run that failed or, if none did, how many runs could be checked.
    runs: u32,
    failure: Option<FoundFailure>,
    /// A warning for each setting that another overrides.
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
struct FoundFailure {
    seed: u64,
    at_ms: u64,
    message: String,
    /// A link that opens at the moment of the violation.
    link: String,
}

pub fn find(
    scenario: &Scenario,
    invariant: Option<Invariant>,
    most_runs: u32,
) -> Result<SearchReport> {
    let usual = match scenario.mode {
        Mode::Processes => Invariant::ConsistentCut,
        _ => Invariant::ExactlyOnce,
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
            let view = LinkView {
                at_ms: Some(at_ms),
                ..LinkView::default()
            };
            Some(FoundFailure {
                seed: scenario.seed,
                at_ms,
                message: violation.sentence(),
                link: link::encode(&scenario, &view),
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
        let Some(failure) = &self.failure else {
            let runs = counted(self.runs.into(), "run");
            let claim = self.invariant.claim();
            return write!(formatter, "No failure in {runs}: {claim} in them all.");
        };
        let FoundFailure { seed, at_ms, .. } = failure;
        let run = self.runs;
        let message = one_line(&failure.message);
        writeln!(
            formatter,
            "Run {run}, with seed {seed}, fails at {at_ms} ms. {message}"
        )?;
        formatter.write_str(&failure.link)
    }
}
