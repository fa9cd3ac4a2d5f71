//! Changes to the scenario: its SQL, files, settings and actions.
//!
//! The draft records each change. What is here runs the changed draft, and moves the playhead.

use std::num::NonZeroU32;

use super::Player;
use crate::base::error::Span;
use crate::base::settings::EXCLUDED_RULES;
use crate::draft::Draft;
use crate::formats::import::Import;
use crate::protocol::StageId;
use crate::run::World;
use crate::scenario::Action;

impl Player {
    /// Records something that is still being typed. It runs with the next [`Player::apply`].
    pub fn type_in(&mut self, edit: impl FnOnce(&mut Draft)) {
        let script = self.draft.script().clone();
        edit(&mut self.draft);
        self.has_unapplied_edit = true;
        // What a search finds from now on would not be a failure of this draft.
        self.hunt = None;
        if *self.draft.script() != script {
            // The refusal's place no longer matches the text.
            self.refusal
                .iter_mut()
                .for_each(|refusal| refusal.span = None);
        }
    }

    /// Declares the table after the other statements that set things up.
    pub fn add_table(&mut self, import: &Import) {
        let setup = self
            .draft
            .script()
            .setup_with(&import.statement, self.scenario().mode.engine());
        self.draft
            .set_data_file(import.file_name.clone(), Some(import.contents.clone()));
        self.draft.set_setup(setup);
        self.apply();
    }

    /// Swaps the part of the script that a choice is about.
    pub fn choose(&mut self, label: &str, option: &str) {
        self.draft.choose(label, option);
        self.apply();
    }

    /// The part of the query that the problem lies in.
    pub fn problem_in_query(&self) -> Option<Span> {
        let Span { start, end } = self.problem()?.span?;
        let query_start = self.draft.script().query_start();
        Some(Span {
            start: start.checked_sub(query_start)?,
            end: end - query_start,
        })
    }

    pub fn problem_in_setup(&self) -> Option<Span> {
        self.problem()?
            .span
            .filter(|span| span.start < self.draft.script().query_start())
    }

    /// Runs the draft from its start, if it can run.
    pub fn apply(&mut self) {
        self.load();
        if self.refusal.is_none() {
            self.seek(0);
            self.is_playing = true;
            // Whoever writes a lesson in its file is shown the step that is being written.
            self.step_is_pending = self.draft.is_edited() && self.draft.is_as_written();
        }
    }

    pub fn set_setting(&mut self, key: &str, value: &str) {
        self.type_setting(key, value);
        self.apply();
    }

    /// An empty value goes back to what the SQL sets.
    pub fn type_setting(&mut self, key: &str, value: &str) {
        self.type_in(|draft| match value.trim() {
            "" => draft.reset_setting(key),
            value => draft.set_setting(key, value),
        });
    }

    /// Adds one of the optimiser's rules to those that are turned off, or takes it out of them.
    pub fn toggle_rule(&mut self, rule: &str) {
        let Some(loaded) = &self.loaded else { return };
        let off = || loaded.timeline.current().settings().names(&EXCLUDED_RULES);
        let added = off().all(|name| name != rule).then_some(rule);
        let names = off()
            .filter(|name| *name != rule)
            .chain(added)
            .collect::<Vec<_>>()
            .join(", ");
        // An empty list has to be said if the script has one of its own.
        if names.is_empty() && !self.scenario().sql.contains(EXCLUDED_RULES.key) {
            self.draft.reset_setting(EXCLUDED_RULES.key);
        } else {
            self.draft.set_setting(EXCLUDED_RULES.key, &names);
        }
        self.apply();
    }

    /// Slows a stage from the playhead on. One that has already ended runs again, slowed from its
    /// first task.
    pub fn slow_stage(&mut self, stage: StageId, factor: NonZeroU32) {
        if let Some(World::Batch(execution)) = self
            .loaded
            .as_ref()
            .map(|loaded| &loaded.timeline.current().world)
            && execution
                .stages
                .get(stage.index())
                .is_some_and(|stage| stage.tasks() == 0)
            && let Some(started) = {
                execution
                    .task_runs
                    .iter()
                    .find(|run| run.stage == stage)
                    .map(|run| run.started)
            }
        {
            self.seek(started.millis());
        }
        self.act(|at_ms| Action::Slow {
            at_ms,
            target: format!("stage.{stage}"),
            factor,
        });
    }

    /// Does something at the playhead, unless the job refuses it.
    pub fn act(&mut self, action_at: impl FnOnce(u64) -> Action) {
        let action = action_at(self.position_ms());
        let before = self.draft.clone();
        self.draft.act(action.clone());
        self.load();
        let unfit = self.set_aside().iter().find(|unfit| unfit.action == action);
        self.action_refusal = self
            .refusal
            .clone()
            .or(unfit.map(|unfit| unfit.reason.clone()));
        if self.action_refusal.is_some() {
            self.draft = before;
            self.load();
            return;
        }
        self.is_playing = true;
        self.pause_at_ms = None;
        self.step_is_pending = false;
    }

    /// Brings back the later actions that the last one did away with, too.
    pub fn undo_action(&mut self) {
        if self.draft.can_undo() {
            self.draft.undo();
            self.load();
        }
    }

    /// Whether the run on screen is an older one, because the draft was refused.
    pub fn is_stale(&self) -> bool {
        self.refusal.is_some()
    }
}
