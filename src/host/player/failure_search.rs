//! Searching for a run that breaks an invariant, and putting that run on screen.
//!
//! The search itself is [`FailureSearch`], which tries one seed and crash point after another. The
//! player gives it what is left of each frame.

use super::Player;
use crate::base::error::Error;
use crate::base::invariant::Invariant;
use crate::protocol::Note;
use crate::run::search::{FailureSearch, Finding, USUAL_RUNS};

/// How a search is going, or how it ended. The player forgets it when the scenario changes.
pub enum SearchStatus {
    Searching(Box<FailureSearch>),
    /// The last of `runs` runs broke the invariant, and is on screen.
    Found {
        runs: u32,
        violation: Note,
    },
    /// The invariant held in every run.
    Held {
        runs: u32,
        invariant: Invariant,
        /// Warnings about settings that other settings override, which the search says nothing of.
        overrides: Vec<String>,
    },
    /// The scenario cannot be searched for this invariant.
    Refused(Error),
}

impl Player {
    /// Pauses and starts a search, or with `None` calls the search off.
    pub fn find_failure(&mut self, invariant: Option<Invariant>) {
        self.failure_search = invariant.map(|invariant| {
            match FailureSearch::new(self.shared_scenario(), invariant, USUAL_RUNS) {
                Ok(search) => SearchStatus::Searching(Box::new(search)),
                Err(refusal) => SearchStatus::Refused(refusal),
            }
        });
        self.seek(self.position_ms());
    }

    pub(super) fn is_searching(&self) -> bool {
        matches!(self.failure_search, Some(SearchStatus::Searching(_)))
    }

    pub(super) fn continue_search(&mut self, may_go_on: impl FnMut() -> bool) {
        let Some(SearchStatus::Searching(search)) = &mut self.failure_search else {
            return;
        };
        let Some(finding) = search.work(may_go_on) else {
            return;
        };
        let status = match finding {
            Finding::Held => SearchStatus::Held {
                runs: search.runs_judged,
                invariant: search.invariant,
                overrides: search.overrides.clone(),
            },
            Finding::Moot(error) => SearchStatus::Refused(error),
            Finding::Broken {
                scenario,
                violation,
            } => {
                let runs = search.runs;
                self.draft.show_failure(&scenario);
                self.load();
                self.seek(violation.at.millis());
                SearchStatus::Found { runs, violation }
            }
        };
        self.failure_search = Some(status);
    }
}
