//! Tells the Flink runtime which types the labs put into its queues and its log.

use super::dstreams::BatchSignal;
use super::load::{KeyGroupMove, LoadEvent};
use super::operator_event::LabOperatorEvent;
use crate::flink::extension_types::{ExtensionTypes, Installed, Routine};

impl ExtensionTypes for Installed {
    type Event = LoadEvent;
    type OperatorEvent = LabOperatorEvent;
    type Signal = BatchSignal;
    type Action = KeyGroupMove;
}

impl Routine for LoadEvent {
    fn is_routine(&self) -> bool {
        matches!(
            self,
            LoadEvent::Copied { .. } | LoadEvent::HeavyKeys { .. } | LoadEvent::Shedding { .. }
        )
    }
}
