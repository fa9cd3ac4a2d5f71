//! Searching for a failure, a few milliseconds a frame, and putting what is found on screen.

use super::Player;
use crate::base::error::Error;
use crate::base::invariant::Invariant;
use crate::protocol::Note;
use crate::run::search::{FailureSearch, Finding, USUAL_RUNS};

/// It is forgotten when the scenario changes.
pub enum Hunt {
    Searching(Box<FailureSearch>),
    Found {
        runs: u32,
        violation: Note,
    },
    Held {
        runs: u32,
        invariant: Invariant,
        overrides: Vec<String>,
    },
    Refused(Error),
}

impl Player {
    /// `None` calls the search off.
    pub fn find_failure(&mut self, invariant: Option<Invariant>) {
        let search = invariant
            .map(|invariant| FailureSearch::new(self.shared_scenario(), invariant, USUAL_RUNS));
        self.hunt = search.map(|search| {
            search.map_or_else(Hunt::Refused, |search| Hunt::Searching(Box::new(search)))
        });
        self.seek(self.position_ms());
    }

    pub fn is_searching(&self) -> bool {
        matches!(self.hunt, Some(Hunt::Searching(_)))
    }

    pub(super) fn search_on(&mut self, may_go_on: impl FnMut() -> bool) {
        let Some(Hunt::Searching(search)) = &mut self.hunt else {
            return;
        };
        let (finding, runs, invariant) = (search.work(may_go_on), search.runs, search.invariant);
        match finding {
            None => {}
            Some(Finding::Held) => {
                self.hunt = Some(Hunt::Held {
                    runs: search.runs_judged,
                    invariant,
                    overrides: search.overrides.clone(),
                })
            }
            Some(Finding::Moot(error)) => self.hunt = Some(Hunt::Refused(error)),
            Some(Finding::Broken {
                scenario,
                violation,
            }) => {
                self.draft.show_failure(&scenario);
                self.load();
                self.seek(violation.at.millis());
                self.hunt = Some(Hunt::Found { runs, violation });
            }
        }
    }
}
