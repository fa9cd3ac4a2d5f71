//! Tells the Flink runtime which types the labs put into its queues and its log.

use super::dstreams::BatchSignal;
use super::event::LabEvent;
use super::iteration::Deadlock;
use super::load::{KeyGroupMove, LoadEvent};
use super::operator_event::LabOperatorEvent;
use crate::flink::extension_types::{ExtensionTypes, Installed};
use crate::flink::runtime::TraceEvent;

impl ExtensionTypes for Installed {
    type Event = LabEvent;
    type OperatorEvent = LabOperatorEvent;
    type Signal = BatchSignal;
    type Action = KeyGroupMove;
}

impl From<LoadEvent> for TraceEvent {
    fn from(event: LoadEvent) -> TraceEvent {
        TraceEvent::Extension(LabEvent::Load(event))
    }
}

impl From<Deadlock> for TraceEvent {
    fn from(deadlock: Deadlock) -> TraceEvent {
        TraceEvent::Extension(LabEvent::Deadlocked(deadlock))
    }
}
