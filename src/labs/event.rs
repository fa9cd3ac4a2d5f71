//! What the labs write in a job's log.

use super::iteration::Deadlock;
use super::load::LoadEvent;
use crate::flink::extension_types::Routine;

#[derive(Clone, Debug)]
pub enum LabEvent {
    Load(LoadEvent),
    /// A loop has become stuck.
    Deadlocked(Deadlock),
}

impl Routine for LabEvent {
    fn is_routine(&self) -> bool {
        matches!(
            self,
            LabEvent::Load(
                LoadEvent::Copied { .. } | LoadEvent::HeavyKeys { .. } | LoadEvent::Shedding { .. }
            )
        )
    }
}
