//! Which operators the settings give a parallelism or a slot of their own.
//!
//! Such an operator cannot share a task with the one before it, and the planner has to know that
//! while it is still making chains. The numbers themselves are applied later, in `tuning.rs`.

use std::rc::Rc;

use crate::base::settings::{self, ByOperator, Setting, Settings};

pub(super) struct OperatorPlacements {
    parallelism: StatedValues,
    slots: StatedValues,
    splits_merges: bool,
    /// The merges that their senders run.
    dissolved: Vec<Rc<str>>,
}

impl OperatorPlacements {
    pub fn new(settings: &Settings) -> OperatorPlacements {
        OperatorPlacements {
            parallelism: StatedValues::new(settings, &settings::OPERATOR_PARALLELISM),
            slots: StatedValues::new(settings, &settings::OPERATOR_SLOT),
            splits_merges: settings.get(&settings::SPLIT_MERGE),
            dissolved: Vec::new(),
        }
    }

    pub fn is_placed(&self, operator: &str) -> bool {
        self.parallelism.of(operator).is_some() || self.slots.of(operator).is_some()
    }

    /// A stateless operator with one subtask, behind parallel senders, is a *merge* and a
    /// bottleneck. If the settings allow it, each sender runs that operator on its own rows
    /// instead, and this returns true.
    pub fn dissolve_if_merge(&mut self, operator: &Rc<str>) -> bool {
        let dissolves = self.splits_merges && self.parallelism.of(operator) == Some(1);
        if dissolves {
            self.dissolved.push(operator.clone());
        }
        dissolves
    }

    pub fn is_dissolved(&self, operator: &Rc<str>) -> bool {
        self.dissolved.contains(operator)
    }
}

/// A setting such as `words: 2, totals: 4`.
struct StatedValues(Vec<(String, u32)>);

impl StatedValues {
    fn new(settings: &Settings, setting: &Setting<ByOperator<u32>>) -> StatedValues {
        let entries = settings.by_operator(setting).into_iter();
        StatedValues(
            entries
                .map(|(name, value)| (name.to_owned(), value))
                .collect(),
        )
    }

    /// If an operator is named twice, the later value holds.
    fn of(&self, operator: &str) -> Option<u32> {
        let entry = self
            .0
            .iter()
            .rfind(|(name, _)| name.eq_ignore_ascii_case(operator));
        entry.map(|(_, value)| *value)
    }
}
