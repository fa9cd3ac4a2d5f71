//! What the user has done with knobs and buttons, as a list that is replayed over the authored
//! scenario.
//!
//! Nothing is ever overwritten, so undoing a change is just removing it from the list. An action at
//! 7 s drops an earlier-made action at 12 s each time that the list is replayed, for example, and
//! the action at 12 s is back as soon as the other is undone.

use serde::{Deserialize, Serialize};

use crate::scenario::{Action, LessonPart, Mode, Scenario};

/// The changes, oldest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DraftChanges(Vec<DraftChange>);

/// One change, to one step or to the top level of the scenario: its `scope`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DraftChange {
    Set(SettingChange),
    Choose {
        scope: LessonPart,
        label: String,
        option: String,
    },
    Act {
        scope: LessonPart,
        action: Action,
    },
    /// The run that a failure search found. Its actions replace those of the scope.
    Failure {
        scope: LessonPart,
        seed: u64,
        settings: Vec<SettingChange>,
        actions: Vec<Action>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SettingChange {
    scope: LessonPart,
    key: String,
    /// `None` removes the setting.
    value: Option<String>,
}

impl SettingChange {
    pub fn set(scope: LessonPart, key: &str, value: &str) -> SettingChange {
        SettingChange {
            scope,
            key: key.to_owned(),
            value: Some(value.to_owned()),
        }
    }

    pub fn reset(scope: LessonPart, key: &str) -> SettingChange {
        SettingChange {
            scope,
            key: key.to_owned(),
            value: None,
        }
    }

    pub fn key(&self) -> &str {
        &self.key
    }

    fn apply(&self, scenario: &mut Scenario) {
        let settings = scenario.settings_of_mut(self.scope);
        match &self.value {
            Some(value) => settings.insert(self.key.clone(), value.clone()),
            None => settings.remove(&self.key),
        };
    }
}

impl DraftChange {
    pub fn scope(&self) -> LessonPart {
        match self {
            DraftChange::Set(SettingChange { scope, .. })
            | DraftChange::Choose { scope, .. }
            | DraftChange::Act { scope, .. }
            | DraftChange::Failure { scope, .. } => *scope,
        }
    }

    /// Whether it changes the actions of a scope. Undo removes only such changes.
    fn acts_in(&self, scope: LessonPart) -> bool {
        matches!(self, DraftChange::Act { .. } | DraftChange::Failure { .. })
            && self.scope() == scope
    }

    /// Whether it changes a setting or a choice of a scope.
    pub fn overrides(&self, scope: LessonPart) -> bool {
        matches!(self, DraftChange::Set(_) | DraftChange::Choose { .. }) && self.scope() == scope
    }

    /// Whether an earlier change no longer matters once this one is made.
    fn supersedes(&self, earlier: &DraftChange) -> bool {
        use DraftChange::{Choose, Set};
        let is_about_the_same = match (self, earlier) {
            (Set(later), Set(earlier)) => later.key == earlier.key,
            (Choose { label: later, .. }, Choose { label: earlier, .. }) => later == earlier,
            _ => false,
        };
        is_about_the_same && self.scope() == earlier.scope()
    }

    /// Applies the change to `scenario`, which is `authored` with the earlier changes applied.
    fn apply(&self, scenario: &mut Scenario, authored: &Scenario) {
        match self {
            DraftChange::Set(setting) => setting.apply(scenario),
            DraftChange::Choose {
                scope,
                label,
                option,
            } => match scope {
                LessonPart::TopLevel => scenario.choose(label, option),
                LessonPart::Step(number) => {
                    scenario.steps[*number]
                        .choose
                        .insert(label.clone(), option.clone());
                }
            },
            DraftChange::Act { scope, action } => fork_at(action, *scope, scenario, authored),
            DraftChange::Failure {
                scope,
                seed,
                settings,
                actions,
            } => {
                scenario.seed = *seed;
                for setting in settings {
                    setting.apply(scenario);
                }
                scenario.set_actions_of(*scope, actions.clone());
            }
        }
    }

    fn make_room_for_step(&mut self, position: usize) {
        let shift = |scope: &mut LessonPart| {
            if let LessonPart::Step(number) = scope
                && *number >= position
            {
                *number += 1;
            }
        };
        match self {
            DraftChange::Set(SettingChange { scope, .. })
            | DraftChange::Choose { scope, .. }
            | DraftChange::Act { scope, .. } => shift(scope),
            DraftChange::Failure {
                scope, settings, ..
            } => {
                shift(scope);
                for setting in settings {
                    shift(&mut setting.scope);
                }
            }
        }
    }
}

/// Adds an action, and drops what the user had done at later moments: that belonged to a future
/// that no longer happens. A lesson's own actions still do happen, except between processes, where
/// every move depends on the moves before it.
fn fork_at(action: &Action, scope: LessonPart, scenario: &mut Scenario, authored: &Scenario) {
    let outlives_fork = |other: &Action| {
        authored.mode != Mode::Processes && authored.actions_of(scope).contains(other)
    };
    let mut actions = scenario.actions_of(scope).to_vec();
    actions.retain(|other| other.at_ms() <= action.at_ms() || outlives_fork(other));
    actions.push(action.clone());
    scenario.set_actions_of(scope, actions);
}

impl DraftChanges {
    pub fn push(&mut self, change: DraftChange) {
        self.0.retain(|earlier| !change.supersedes(earlier));
        self.0.push(change);
    }

    pub fn retain(&mut self, keeps: impl FnMut(&DraftChange) -> bool) {
        self.0.retain(keeps);
    }

    pub fn applied_to(&self, authored: &Scenario) -> Scenario {
        let mut scenario = authored.clone();
        for change in &self.0 {
            change.apply(&mut scenario, authored);
        }
        scenario
    }

    /// The option that the user has picked for a choice in a scope, if any.
    pub fn option_chosen(&self, scope: LessonPart, wanted_label: &str) -> Option<&String> {
        let mut in_scope = self.0.iter().filter(|change| change.scope() == scope);
        in_scope.find_map(|change| match change {
            DraftChange::Choose { label, option, .. } if label == wanted_label => Some(option),
            _ => None,
        })
    }

    pub fn can_undo(&self, scope: LessonPart) -> bool {
        self.0.iter().any(|change| change.acts_in(scope))
    }

    /// Removes the latest change to a scope's actions. Returns false if there is none.
    pub fn undo(&mut self, scope: LessonPart) -> bool {
        let Some(latest) = self.0.iter().rposition(|change| change.acts_in(scope)) else {
            return false;
        };
        self.0.remove(latest);
        true
    }

    /// Keeps each change with its step when a new step is inserted at `position`.
    pub fn make_room_for_step(&mut self, position: usize) {
        for change in &mut self.0 {
            change.make_room_for_step(position);
        }
    }
}
