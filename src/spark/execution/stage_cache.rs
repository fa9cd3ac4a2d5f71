//! The stages of the running query, by what they compute. Spark's `stageCache`, in
//! `AdaptiveExecutionContext`.
//!
//! A query that uses a view twice has two equal exchanges. The first to be ready becomes a stage,
//! and the second finds that stage here and reads the same output.

use std::rc::Rc;

use crate::protocol::StageId;
use crate::spark::planner::Fingerprint;

/// The stages whose output another exchange may reuse.
#[derive(Clone, Default)]
pub struct StageCache {
    /// The fingerprints are behind `Rc` so that copying a run stays cheap.
    entries: Vec<(Rc<Fingerprint>, StageId)>,
}

impl StageCache {
    pub fn find(&self, fingerprint: &Fingerprint) -> Option<StageId> {
        let (_, stage) = self
            .entries
            .iter()
            .find(|(known, _)| **known == *fingerprint)?;
        Some(*stage)
    }

    pub fn insert(&mut self, fingerprint: Fingerprint, stage: StageId) {
        self.entries.push((Rc::new(fingerprint), stage));
    }

    /// Forgets a stage that was cancelled, and so will never have an output.
    pub fn remove(&mut self, cancelled: StageId) {
        self.entries.retain(|(_, stage)| *stage != cancelled);
    }
}
