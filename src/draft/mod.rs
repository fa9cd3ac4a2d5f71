//! The draft: the scenario that the user is working on, with everything that they have typed.
//!
//! A draft keeps three things apart, and derives the rest from them.
//!
//! ```text
//! authored ──(the user's changes)──► written ──(the current step)──► shown
//!                                       │                              │
//!                                 the File tab, Save              the run, Share
//! ```
//!
//! - The *authored* scenario is the one that was opened, with the text that has been typed into it
//!   since.
//! - The user's [`changes`] are knobs turned, options chosen and actions taken. Because they are a
//!   list of their own, Undo never removes a lesson's action, and a new step can take them over
//!   without touching the earlier steps.
//! - The *step* is only a number. Turning it edits nothing, so it cannot lose anything.
//!
//! Text that is not yet a scenario is part of the draft too: the two fields of the [`script`] as
//! they were typed, and a scenario [`file`] with its comments or its mistake. The whole draft is
//! plain data, which [`storage`] saves on every change and ties to the entry of the browser's
//! history. Nothing here runs a scenario or touches a browser.
//!
//! Read [`Draft`] here first, and then `changes.rs`. The draft's verbs are in `controls.rs` (knobs
//! and actions), `typing.rs` (the script and the file), `steps.rs` and `new_step.rs`.

mod changes;
mod controls;
mod file;
mod merge;
mod new_step;
mod rewrite;
mod script;
mod steps;
pub mod storage;
#[cfg(test)]
mod tests;
mod typing;

use std::cell::OnceCell;
use std::rc::Rc;

use changes::{DraftChange, DraftChanges};
use file::ScenarioFile;
use script::ScriptParts;
use serde::{Deserialize, Serialize};

use crate::scenario::link::{LinkView, Shared};
use crate::scenario::{Action, Scenario};

/// The names and the order of the fields are part of the saved format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Draft {
    authored: Scenario,
    changes: DraftChanges,
    step: usize,
    crash: StagedCrash,
    /// The script of the shown scenario.
    script: ScriptParts,
    file: ScenarioFile,
    /// `None` as long as the draft is just what a link opened.
    last_edit: Option<EditedIn>,
    #[serde(skip)]
    cache: DraftCache,
}

/// The crash that the current step tells of. A step names an event, and only a run can say when
/// that happens.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum StagedCrash {
    /// The player has yet to find the crash's moment.
    Unknown,
    /// `None` if the step has no crash in this run.
    Known(Option<Action>),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum EditedIn {
    File,
    /// The editors, knobs and buttons of the page.
    Page,
}

/// What is derived when it is first asked for, and forgotten at every change.
#[derive(Clone, Debug, Default)]
struct DraftCache {
    shown: OnceCell<Rc<Scenario>>,
    file_text: OnceCell<String>,
}

impl Draft {
    /// A draft of what a link opens.
    ///
    /// A link holds the scenario as it was shown, so this works backwards from that: it takes the
    /// step off, and then the actions that the link's author took by hand.
    pub fn open(mut shared: Shared) -> Draft {
        // A link to a moment has its run complete, so if it holds no crash, there was none.
        let is_complete = shared.view.at_ms.is_some() && !shared.awaits_presentation();
        let crash = match shared.leave_step() {
            None if !is_complete => StagedCrash::Unknown,
            staged => StagedCrash::Known(staged),
        };
        let last_step = shared.scenario.steps.len().saturating_sub(1);
        let mut draft = Draft {
            changes: DraftChanges::default(),
            step: (shared.view.step as usize).min(last_step),
            crash,
            script: ScriptParts::default(),
            file: ScenarioFile::of(&shared.scenario),
            last_edit: None,
            cache: DraftCache::default(),
            authored: shared.scenario,
        };
        draft.make_last_actions_undoable(shared.view.actions_by_hand as usize);
        draft.refill_script();
        draft
    }

    /// A draft of a scenario that the user has brought, and that therefore exists in no link.
    pub fn of_own(scenario: Scenario) -> Draft {
        let mut draft = Draft::open(Shared::new(scenario, LinkView::default()));
        draft.last_edit = Some(EditedIn::File);
        draft
    }

    /// Turns the last `count` actions in force into changes of the user's, unless replaying those
    /// changes would give another scenario.
    fn make_last_actions_undoable(&mut self, count: usize) {
        let scope = self.scope_of_actions();
        let mut actions = self.authored.actions_of(scope).to_vec();
        let by_hand = actions.split_off(actions.len().saturating_sub(count));

        let mut authored = self.authored.clone();
        authored.set_actions_of(scope, actions);
        let mut changes = DraftChanges::default();
        for action in by_hand {
            changes.push(DraftChange::Act { scope, action });
        }
        if changes.applied_to(&authored) == self.authored {
            self.authored = authored;
            self.changes = changes;
        }
    }

    /// The scenario as a file holds it: with the user's changes, and at no step.
    pub fn written(&self) -> Scenario {
        self.changes.applied_to(&self.authored)
    }

    /// The scenario that runs. It stays the same `Rc` until the draft changes, so a caller can
    /// detect a change by comparing pointers.
    pub fn shown(&self) -> &Rc<Scenario> {
        self.cache.shown.get_or_init(|| {
            let mut shown = self.written_at_step();
            *shown.source_mut() = self.script.text();
            if let Some(crash) = self.staged_crash() {
                shown.actions.insert(0, crash.clone());
            }
            Rc::new(shown)
        })
    }

    fn written_at_step(&self) -> Scenario {
        let mut scenario = self.written();
        scenario.enter_step(self.step);
        scenario
    }

    /// What a link needs beside its scenario for [`Draft::open`] to work back from it. `linked` is
    /// the shown scenario, or one with fewer actions.
    pub fn place_in_link(&self, linked: &Scenario) -> LinkView {
        let authored_actions = self.authored.actions_of(self.scope_of_actions());
        let is_by_hand = |action: &&Action| {
            !authored_actions.contains(action) && self.staged_crash() != Some(action)
        };
        let is_lesson = !linked.steps.is_empty();
        LinkView {
            step: self.step as u32,
            covered: is_lesson.then(|| self.written().enter_step(self.step)),
            actions_by_hand: linked.actions.iter().rev().take_while(is_by_hand).count() as u32,
            ..LinkView::default()
        }
    }

    /// Whether the draft holds anything that its link does not.
    pub fn is_edited(&self) -> bool {
        self.last_edit.is_some()
    }

    /// Whether the scenario is still what its link or its file says, with no later edit made in the
    /// page.
    pub fn is_as_written(&self) -> bool {
        self.last_edit != Some(EditedIn::Page)
    }

    /// Notes an edit. The run is now another one, so the step's event may have moved, and its crash
    /// with it.
    fn note_edit(&mut self, place: EditedIn) {
        self.last_edit = Some(place);
        self.crash = StagedCrash::Unknown;
        self.cache = DraftCache::default();
    }

    /// Notes that an action has come or gone. The crash stays where the user saw it when they
    /// acted.
    fn note_action(&mut self) {
        self.last_edit = Some(EditedIn::Page);
        self.cache = DraftCache::default();
    }
}
