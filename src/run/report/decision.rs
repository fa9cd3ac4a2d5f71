//! The report's list of the rules that were applied or declined, each with its reason.

use serde::Serialize;

use crate::protocol::Note;

#[derive(Clone, Debug, Serialize)]
pub(super) struct Decision {
    pub rule: &'static str,
    pub applied: bool,
    reason: String,
    pub at_ms: u64,
}

/// A decision for each of the notes that names a rule.
pub(super) fn decisions(notes: impl IntoIterator<Item = Note>) -> Vec<Decision> {
    let decision = |note: Note| {
        let (rule, applied) = note.rule?;
        Some(Decision {
            rule,
            applied,
            reason: note.sentence(),
            at_ms: note.at.millis(),
        })
    };
    notes.into_iter().filter_map(decision).collect()
}
