//! Judges a snapshot by the trace of sends, receives and recordings. It knows nothing of markers,
//! and so cannot share a mistake with the protocol.
//!
//! A channel must be saved as what was sent before its sender recorded, less what was received
//! before its receiver recorded; and nothing may be received before the cut that was sent after it.

use std::collections::{BTreeMap, BTreeSet};

use super::{GlobalSnapshot, ProcessEvent, ProcessMessage, System};
use crate::base::invariant::Invariant;
use crate::base::sorting;
use crate::protocol::ChannelId;
use crate::sim::Trace;

/// How a snapshot gets one message wrong.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MessageFault {
    /// Its receiver's state has received it, and its sender's has not sent it.
    Orphan,
    /// The channel's state holds it, and its sender's has not sent it.
    SavedUnsent,
    /// The channel's state holds it, and its receiver's has received it.
    SavedReceived,
    /// Its sender's state has sent it, and neither the channel's nor the receiver's has it.
    Missing,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SnapshotViolation {
    Cut(ProcessMessage, MessageFault),
    /// `culprit` is the first message that puts the total out in that direction.
    Total {
        found: u64,
        expected: u64,
        culprit: Option<ProcessMessage>,
    },
}

impl SnapshotViolation {
    pub fn invariant(&self) -> Invariant {
        match self {
            SnapshotViolation::Cut(..) => Invariant::ConsistentCut,
            SnapshotViolation::Total { .. } => Invariant::TokensConserved,
        }
    }
}

/// Remembers how far it has judged, so that each violation is told once, and as early as it is
/// certain.
#[derive(Clone, Default)]
pub struct Checker {
    judged: BTreeSet<ChannelId>,
    pub violations: Vec<SnapshotViolation>,
}

impl Checker {
    /// To be called when more has been saved. Gives the violations that are new.
    pub fn review(
        &mut self,
        system: &System,
        trace: &Trace<ProcessEvent>,
        snapshot: &GlobalSnapshot,
    ) -> &[SnapshotViolation] {
        let known = self.violations.len();
        for channel in system.channel_ids() {
            let have_ends_recorded = [system[channel].from, system[channel].to]
                .iter()
                .all(|&end| snapshot.process(end).is_some());
            if let Some(saved) = snapshot.channel(channel).filter(|_| have_ends_recorded)
                && self.judged.insert(channel)
            {
                self.violations
                    .extend(judge_channel(system, trace, channel, &saved.state));
            }
        }
        let (found, expected) = (snapshot.total(), system.total());
        if snapshot.completed().is_some() && found != expected {
            let culprit = self
                .faults()
                .find(|(_, fault)| (*fault == MessageFault::Missing) == (found < expected));
            self.violations.push(SnapshotViolation::Total {
                found,
                expected,
                culprit: culprit.map(|(message, _)| message),
            });
        }
        &self.violations[known..]
    }

    pub fn faults(&self) -> impl Iterator<Item = (ProcessMessage, MessageFault)> {
        self.violations
            .iter()
            .filter_map(|violation| match *violation {
                SnapshotViolation::Cut(message, fault) => Some((message, fault)),
                SnapshotViolation::Total { .. } => None,
            })
    }

    pub fn has_found(&self, invariant: Invariant) -> bool {
        self.violations
            .iter()
            .any(|violation| violation.invariant() == invariant)
    }
}

fn judge_channel(
    system: &System,
    trace: &Trace<ProcessEvent>,
    channel: ChannelId,
    saved: &[ProcessMessage],
) -> Vec<SnapshotViolation> {
    let (mut has_sender_recorded, mut has_receiver_recorded) = (false, false);
    // For each message: whether it was sent before the cut, and whether it was received before it.
    let mut sides = BTreeMap::new();
    for timed in trace.iter() {
        match timed.event {
            ProcessEvent::Recorded { process, .. } => {
                has_sender_recorded |= process == system[channel].from;
                has_receiver_recorded |= process == system[channel].to;
            }
            ProcessEvent::Sent { message, .. }
                if message.channel == channel && message.value().is_some() =>
            {
                sides.insert(message.id, (message, !has_sender_recorded, false));
            }
            ProcessEvent::Received { message, .. } => {
                sides
                    .entry(message.id)
                    .and_modify(|(.., before)| *before = !has_receiver_recorded);
            }
            _ => {}
        }
    }
    let saved: BTreeSet<_> = sorting::tree(saved.iter().map(|message| message.id));
    let judge = |(message, sent_before, received_before): (ProcessMessage, bool, bool)| {
        let fault = match (sent_before, received_before, saved.contains(&message.id)) {
            (false, true, _) => MessageFault::Orphan,
            (false, false, true) => MessageFault::SavedUnsent,
            (true, true, true) => MessageFault::SavedReceived,
            (true, false, false) => MessageFault::Missing,
            (true, true, false) | (true, false, true) | (false, false, false) => return None,
        };
        Some(SnapshotViolation::Cut(message, fault))
    };
    sides.into_values().filter_map(judge).collect()
}
