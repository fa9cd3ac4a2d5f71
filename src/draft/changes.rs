//! What the user has done with knobs and buttons, as a list that is replayed over the authored
//! scenario.
//!
//! Nothing is ever overwritten, so taking a change back is just removing it from the list.

use serde::{Deserialize, Serialize};

use crate::scenario::{Action, LessonPart, Mode, Scenario};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DraftChanges(Vec<DraftChange>);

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

    /// Whether it changes the actions of a scope, which is what Undo takes back.
    pub fn acts_in(&self, scope: LessonPart) -> bool {
        matches!(self, DraftChange::Act { .. } | DraftChange::Failure { .. })
            && self.scope() == scope
    }

    /// Whether it changes a setting or a choice of a scope.
    pub fn overrides(&self, scope: LessonPart) -> bool {
        matches!(self, DraftChange::Set(_) | DraftChange::Choose { .. }) && self.scope() == scope
    }

    /// Whether an earlier change no longer matters once this one is made.
    fn supersedes(&self, earlier: &DraftChange) -> bool {
        let is_about_the_same = match (self, earlier) {
            (DraftChange::Set(later), DraftChange::Set(earlier)) => later.key == earlier.key,
            (
                DraftChange::Choose { label: later, .. },
                DraftChange::Choose { label: earlier, .. },
            ) => later == earlier,
            _ => false,
        };
        is_about_the_same && self.scope() == earlier.scope()
    }

    fn apply(&self, scenario: &mut Scenario, authored: &Scenario) {
        match self {
            DraftChange::Set(setting) => setting.apply(scenario),
            DraftChange::Choose {
                scope: LessonPart::TopLevel,
                label,
                option,
            } => scenario.choose(label, option),
            DraftChange::Choose {
                scope: LessonPart::Step(number),
                label,
                option,
            } => {
                scenario.steps[*number]
                    .choose
                    .insert(label.clone(), option.clone());
            }
            DraftChange::Act { scope, action } => {
                // What the user had done later belonged to a future that no longer happens, but a
                // lesson's own actions still do. Between processes every move depends on the ones
                // before it, so no later move survives.
                let is_own = |kept: &Action| {
                    authored.mode != Mode::Processes && authored.actions_of(*scope).contains(kept)
                };
                let mut actions = scenario.actions_of(*scope).to_vec();
                actions.retain(|kept| kept.at_ms() <= action.at_ms() || is_own(kept));
                actions.push(action.clone());
                scenario.set_actions_of(*scope, actions);
            }
            DraftChange::Failure {
                scope,
                seed,
                settings,
                actions,
            } => {
                scenario.seed = *seed;
                settings.iter().for_each(|setting| setting.apply(scenario));
                scenario.set_actions_of(*scope, actions.clone());
            }
        }
    }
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
        self.0
            .iter()
            .for_each(|change| change.apply(&mut scenario, authored));
        scenario
    }

    pub fn option_chosen(&self, scope: LessonPart, label: &str) -> Option<&String> {
        self.0.iter().find_map(|change| match change {
            DraftChange::Choose {
                label: chosen,
                option,
                ..
            } if change.scope() == scope && chosen == label => Some(option),
            _ => None,
        })
    }

    pub fn can_undo(&self, scope: LessonPart) -> bool {
        self.0.iter().any(|change| change.acts_in(scope))
    }

    /// False if there was nothing to take back.
    pub fn undo(&mut self, scope: LessonPart) -> bool {
        let latest = self.0.iter().rposition(|change| change.acts_in(scope));
        latest.map(|position| self.0.remove(position)).is_some()
    }

    /// Keeps each change with its step when a new step is inserted at `position`.
    pub fn make_room_for_step(&mut self, position: usize) {
        let shift = |scope: &mut LessonPart| {
            if let LessonPart::Step(number) = scope
                && *number >= position
            {
                *number += 1;
            }
        };
        for change in &mut self.0 {
            match change {
                DraftChange::Set(SettingChange { scope, .. })
                | DraftChange::Choose { scope, .. }
                | DraftChange::Act { scope, .. } => {
                    shift(scope);
                }
                DraftChange::Failure {
                    scope, settings, ..
                } => {
                    shift(scope);
                    settings
                        .iter_mut()
                        .for_each(|setting| shift(&mut setting.scope));
                }
            }
        }
    }
}

impl FromIterator<DraftChange> for DraftChanges {
    fn from_iter<I: IntoIterator<Item = DraftChange>>(changes: I) -> DraftChanges {
        DraftChanges(changes.into_iter().collect())
    }
}
