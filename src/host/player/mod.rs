//! What the page is showing: the draft, its run and the playhead.
//!
//! A [`Player`] works like a video player whose film is still being computed:
//!
//! ```text
//!  0                playhead               lookahead             end
//!  |-------------------*-----------------------*- - - - - - - - - -|
//!                  is on screen         runs ahead, finds events,
//!                                       and leaves keyframes
//! ```
//!
//! The user's work is a [`Draft`]. Typing changes only the draft. [`Player::apply`] then plans a
//! run of it, and if that is refused the last good run stays on screen.
//!
//! The engine runs on the page's own thread, so no method here may take long. Those that run the
//! engine take a `may_go_on` check, stop when it returns false, and continue in the next frame. The
//! page passes a deadline, and a test passes `|| true`.
//!
//! Read [`Player::tick`] in `playback.rs` first, which is one frame. The other files each add the
//! verbs for one job: `editing.rs`, `steps.rs`, `authoring.rs`, `comparing.rs`, `failure_search.rs`
//! and `links.rs`. `autoplay.rs` starts and stops a player that is embedded in a slide.

mod authoring;
mod autoplay;
mod comparing;
mod editing;
mod failure_search;
mod links;
mod playback;
mod steps;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod work_is_kept;

use std::cell::OnceCell;
use std::rc::Rc;

pub use autoplay::{Autoplay, MotionPreference};
pub use failure_search::SearchStatus;
pub use links::DigestCheck;
pub use playback::{SPEED_EXPONENTS, StepDirection};

use super::comparison::ComparedRun;
use super::{LoadedRun, UnfitAction};
use crate::base::error::{Class, Error};
use crate::draft::Draft;
use crate::protocol::Note;
use crate::run::Run;
use crate::scenario::link::{LinkView, StartMode};
use crate::scenario::{LessonStep, Scenario};

pub struct Player {
    draft: Draft,
    has_unapplied_edit: bool,
    /// Why the draft cannot run. The last good run stays on screen meanwhile.
    refusal: Option<Error>,
    /// Why the scenario file could not be read when the draft was last run.
    file_mistake: Option<Error>,
    /// Why the latest action was not taken.
    pub action_refusal: Option<Error>,
    /// What is wrong with the lesson's steps. It is costly to find, so it is found only on demand.
    step_problems: OnceCell<Vec<String>>,

    /// The run on screen.
    pub loaded: Option<LoadedRun>,
    /// The scenario that the draft showed when `loaded` was made from it.
    loaded_from: Option<Rc<Scenario>>,
    compared: Option<ComparedRun>,
    pub failure_search: Option<SearchStatus>,

    /// The playhead. It keeps fractions of a millisecond, since a slow frame moves it by less.
    position_ms: f64,
    pub is_playing: bool,
    /// Whether the moment that the current step is about has still to be looked up.
    step_is_pending: bool,
    /// That moment, while the player is playing towards it.
    pause_at_ms: Option<u64>,
    chosen_speed: Option<f64>,
}

impl Player {
    /// Runs a draft, from the moment and at the speed that `view` asks for.
    pub fn new(draft: Draft, view: &LinkView) -> Player {
        let mut player = Player {
            has_unapplied_edit: false,
            refusal: None,
            file_mistake: draft.file_mistake(),
            action_refusal: None,
            step_problems: OnceCell::new(),
            loaded: None,
            loaded_from: None,
            compared: None,
            failure_search: None,
            position_ms: view.at_ms.unwrap_or(0) as f64,
            is_playing: view.at_ms.is_none(),
            step_is_pending: false,
            pause_at_ms: None,
            chosen_speed: view.speed.map(playback::nearest_offered_speed),
            draft,
        };
        if view.presentation.start == Some(StartMode::Edit) {
            let advice = "This has not been run, because Weir stopped the last time. Edit it, or \
                          press Ctrl+Enter.";
            player.give_up(Class::WeirInvalidScenario.error(advice));
            return player;
        }
        player.step_is_pending = view.at_ms.is_none() && player.step_picks_a_moment();
        player.load();
        player.compare(view.compare.clone());
        player
    }

    pub fn draft(&self) -> &Draft {
        &self.draft
    }

    /// The scenario as it has been typed, at the current step. It may be one that cannot run.
    pub fn scenario(&self) -> &Scenario {
        self.draft.shown()
    }

    pub fn current_step(&self) -> Option<&LessonStep> {
        self.scenario().steps.get(self.draft.step())
    }

    /// The run on screen, as it is at the playhead.
    pub fn current_run(&self) -> Option<&Run> {
        self.loaded.as_ref().map(LoadedRun::current)
    }

    /// The notable events that the lookahead has seen, in order of time.
    pub fn milestones(&self) -> &[Note] {
        self.loaded
            .as_ref()
            .map_or(&[], |loaded| loaded.timeline.milestones())
    }

    /// Plans a run of the draft and puts it on screen, without moving the playhead.
    fn load(&mut self) {
        self.failure_search = None;
        self.has_unapplied_edit = false;
        self.step_problems = OnceCell::new();
        self.file_mistake = self.draft.file_mistake();

        let scenario = self.draft.shown().clone();
        if self.file_mistake.is_some() && scenario.source().is_empty() {
            let advice =
                "The scenario file has a mistake, so nothing has run. Mend it in the File tab.";
            self.give_up(Class::WeirInvalidScenario.error(advice));
            return;
        }

        let mut outcome = LoadedRun::new(scenario.clone());
        // A wrong action in a link or a file is a mistake to report. An action that an edit has
        // outdated is only in the way.
        if outcome.is_err() && !scenario.actions.is_empty() && !self.draft.is_as_written() {
            outcome = LoadedRun::without_unfit_actions(&scenario);
        }
        match outcome {
            Ok(loaded) => {
                self.loaded = Some(loaded);
                self.loaded_from = Some(scenario);
                self.refusal = None;
            }
            Err(refusal) => self.refusal = Some(refusal),
        }
        self.compare(self.contrast());
    }

    /// Drops the runs and frees their memory. The draft stays.
    pub fn give_up(&mut self, reason: Error) {
        self.loaded = None;
        self.loaded_from = None;
        self.compared = None;
        self.failure_search = None;
        self.refusal = Some(reason);
        self.is_playing = false;
    }

    /// Whether the run on screen is that of the draft, with every edit so far.
    fn is_up_to_date(&self) -> bool {
        let loaded_from = self.loaded_from.as_ref();
        loaded_from.is_some_and(|scenario| Rc::ptr_eq(scenario, self.draft.shown()))
    }

    /// Whether the run on screen is an older one, because the draft was refused.
    pub fn is_stale(&self) -> bool {
        self.refusal.is_some()
    }

    /// Whether something has been typed that has not been run yet.
    pub fn has_unapplied_edit(&self) -> bool {
        self.has_unapplied_edit
    }

    /// Why the draft was refused, or why its query fails when it runs.
    pub fn problem(&self) -> Option<&Error> {
        if let Some(refusal) = &self.refusal {
            return Some(refusal);
        }
        let loaded = self.loaded.as_ref()?;
        // A failure points into the text that ran, and says nothing about what was typed since.
        if loaded.scenario.source() != self.scenario().source() {
            return None;
        }
        loaded.timeline.finished()?.failure.as_ref()
    }

    pub fn file_mistake(&self) -> Option<&Error> {
        self.file_mistake.as_ref()
    }

    /// The draft's actions that the run on screen leaves out.
    pub fn unfit_actions(&self) -> &[UnfitAction] {
        match &self.loaded {
            Some(loaded) if !self.is_stale() => loaded.unfit_actions(),
            _ => &[],
        }
    }
}

#[cfg(test)]
impl Player {
    /// Opens a link.
    fn at(link: &str) -> Player {
        let shared = crate::scenario::link::decode(link).unwrap();
        Player::new(Draft::open(shared.clone()), &shared.view)
    }

    /// Plays frames of `frame_ms` until another would change nothing.
    fn settle(&mut self, frame_ms: f64) {
        while self.is_active() {
            self.tick(frame_ms, || true);
        }
    }
}
