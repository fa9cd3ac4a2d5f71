//! Changes to the scenario: its SQL, files, settings and actions.
//!
//! The draft records each change. The methods here then run the changed draft, and move the
//! playhead. An edit plays again from the beginning, but an action continues from the playhead,
//! because the run up to that moment is the same as before.

use std::num::NonZeroU32;

use super::Player;
use crate::base::error::Span;
use crate::base::settings::EXCLUDED_RULES;
use crate::draft::Draft;
use crate::formats::import::Import;
use crate::protocol::StageId;
use crate::run::World;
use crate::scenario::Action;
use crate::sim::Time;

impl Player {
    /// Records something that is still being typed. It runs with the next [`Player::apply`].
    pub fn type_in(&mut self, edit: impl FnOnce(&mut Draft)) {
        let script_before = self.draft.script().clone();
        edit(&mut self.draft);
        self.has_unapplied_edit = true;
        // What a search finds from now on would not be a failure of this draft.
        self.failure_search = None;
        if *self.draft.script() != script_before
            && let Some(refusal) = &mut self.refusal
        {
            // The place that the refusal points at may have moved.
            refusal.span = None;
        }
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

    /// The part of the query that the problem lies in.
    pub fn problem_in_query(&self) -> Option<Span> {
        let span = self.problem()?.span?;
        let query_start = self.draft.script().query_start();
        Some(Span {
            start: span.start.checked_sub(query_start)?,
            end: span.end - query_start,
        })
    }

    /// The part of the statements before the query that the problem lies in.
    pub fn problem_in_setup(&self) -> Option<Span> {
        let span = self.problem()?.span?;
        (span.start < self.draft.script().query_start()).then_some(span)
    }

    /// Adds a table's file, and declares the table after the other statements that set things up.
    pub fn add_table(&mut self, import: &Import) {
        let engine = self.scenario().mode.engine();
        let setup = self.draft.script().setup_with(&import.statement, engine);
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

    pub fn set_setting(&mut self, key: &str, value: &str) {
        self.type_setting(key, value);
        self.apply();
    }

    /// Records a setting without running it. An empty value goes back to what the SQL sets.
    pub fn type_setting(&mut self, key: &str, value: &str) {
        self.type_in(|draft| match value.trim() {
            "" => draft.reset_setting(key),
            value => draft.set_setting(key, value),
        });
    }

    /// Adds an optimizer rule to the excluded rules, or takes it out of them.
    pub fn toggle_rule(&mut self, rule: &str) {
        let Some(run) = self.current_run() else {
            return;
        };
        let mut excluded: Vec<&str> = run.settings().names(&EXCLUDED_RULES).collect();
        if excluded.contains(&rule) {
            excluded.retain(|name| *name != rule);
        } else {
            excluded.push(rule);
        }
        let value = excluded.join(", ");

        // An empty list has to be set if the script has a list of its own to override.
        if value.is_empty() && !self.scenario().sql.contains(EXCLUDED_RULES.key) {
            self.draft.reset_setting(EXCLUDED_RULES.key);
        } else {
            self.draft.set_setting(EXCLUDED_RULES.key, &value);
        }
        self.apply();
    }

    /// Slows a stage from the playhead on. A stage that has already ended runs again, slowed from
    /// its first task.
    pub fn slow_stage(&mut self, stage: StageId, factor: NonZeroU32) {
        if let Some(started) = self.start_of_ended_stage(stage) {
            self.seek(started.millis());
        }
        let target = format!("stage.{stage}");
        self.act(|at_ms| Action::Slow {
            at_ms,
            target,
            factor,
        });
    }

    /// When a stage started, if it has ended by the playhead.
    fn start_of_ended_stage(&self, stage: StageId) -> Option<Time> {
        let World::Batch(execution) = &self.current_run()?.world else {
            return None;
        };
        if execution.stages.get(stage.index())?.tasks_in_phase() > 0 {
            return None;
        }
        let first_task = execution
            .task_runs
            .iter()
            .find(|task| task.stage == stage)?;
        Some(first_task.started)
    }

    /// Takes an action at the playhead and plays on. If the job refuses the action, nothing changes
    /// but [`Player::action_refusal`].
    pub fn act(&mut self, action_at: impl FnOnce(u64) -> Action) {
        let action = action_at(self.position_ms());
        let draft_before = self.draft.clone();
        self.draft.act(action.clone());
        self.load();

        let unfit = self
            .unfit_actions()
            .iter()
            .find(|unfit| unfit.action == action);
        let unfit_reason = unfit.map(|unfit| &unfit.reason);
        self.action_refusal = self.refusal.as_ref().or(unfit_reason).cloned();
        if self.action_refusal.is_some() {
            self.draft = draft_before;
            self.load();
            return;
        }
        self.is_playing = true;
        self.pause_at_ms = None;
        self.step_is_pending = false;
    }

    /// Undoes the latest action, which also brings back the later actions that it had dropped.
    pub fn undo_action(&mut self) {
        if self.draft.can_undo() {
            self.draft.undo();
            self.load();
        }
    }
}
