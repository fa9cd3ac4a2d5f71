//! Checks a snapshot against the trace of sends, receives and recordings. The checker knows nothing
//! of markers, and so cannot share a mistake with the algorithm.
//!
//! A send is before the cut if its process had not recorded yet, and so is a receive. Those two
//! facts decide where the snapshot must hold each message:
//!
//! | Sent | Received | The message belongs |
//! |---|---|---|
//! | before | before | in the receiver's state, and not in the channel's |
//! | before | after, or never | in the channel's state |
//! | after | after, or never | nowhere: the sender's state has not sent it yet |
//! | after | before | nowhere that could be right: the cut is inconsistent |

use std::collections::{BTreeMap, BTreeSet};

use super::event::ProcessEvent;
use super::message::ProcessMessage;
use super::snapshot::GlobalSnapshot;
use super::system::System;
use super::violation::{MessageFault, SnapshotViolation};
use crate::base::invariant::Invariant;
use crate::base::sorting;
use crate::protocol::{ChannelId, MessageId};
use crate::sim::Trace;

/// Checks each channel as soon as it and both its ends are saved, so that a violation is reported
/// once, and as early as it is certain.
#[derive(Clone, Default)]
pub struct SnapshotChecker {
    checked: BTreeSet<ChannelId>,
    pub violations: Vec<SnapshotViolation>,
}

impl SnapshotChecker {
    /// Checks what has been saved since the last call, and returns the new violations. It must be
    /// called only when more has been saved.
    pub fn review(
        &mut self,
        system: &System,
        trace: &Trace<ProcessEvent>,
        snapshot: &GlobalSnapshot,
    ) -> &[SnapshotViolation] {
        let known = self.violations.len();
        for channel in system.channel_ids() {
            if let Some(saved) = snapshot.channel(channel)
                && snapshot.process(system[channel].from).is_some()
                && snapshot.process(system[channel].to).is_some()
                && self.checked.insert(channel)
            {
                self.check_channel(crossings(system, trace, channel), &saved.state);
            }
        }
        if snapshot.completed().is_some() {
            self.check_total(snapshot.total(), system.total());
        }
        &self.violations[known..]
    }

    fn check_channel(&mut self, crossings: Vec<CutCrossing>, saved: &[ProcessMessage]) {
        use CutSide::{After, Before};

        let saved: BTreeSet<MessageId> = sorting::tree(saved.iter().map(|message| message.id));
        for CutCrossing {
            message,
            sent,
            received,
        } in crossings
        {
            let is_saved = saved.contains(&message.id);
            let fault = match (sent, received) {
                (Before, Before) if is_saved => MessageFault::SavedReceived,
                (Before, After) if !is_saved => MessageFault::Missing,
                (After, After) if is_saved => MessageFault::SavedUnsent,
                (After, Before) => MessageFault::Orphan,
                _ => continue,
            };
            self.violations.push(SnapshotViolation::Cut(message, fault));
        }
    }

    /// No move creates or destroys a token, so every true global state has the same total.
    fn check_total(&mut self, found: u64, expected: u64) {
        if found == expected {
            return;
        }
        // A missing message lowers the total, and every other fault raises it.
        let is_too_low = found < expected;
        let explains = |fault: MessageFault| (fault == MessageFault::Missing) == is_too_low;
        let culprit = self
            .faults()
            .find_map(|(message, fault)| explains(fault).then_some(message));
        self.violations.push(SnapshotViolation::Total {
            found,
            expected,
            culprit,
        });
    }

    /// Lists each message that the snapshot gets wrong, and how.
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

#[derive(Clone, Copy)]
enum CutSide {
    Before,
    After,
}

/// Where the two ends of one message lie, relative to the cut.
struct CutCrossing {
    message: ProcessMessage,
    sent: CutSide,
    received: CutSide,
}

/// Places every message of a channel, other than its marker. Both ends must have recorded.
fn crossings(system: &System, trace: &Trace<ProcessEvent>, channel: ChannelId) -> Vec<CutCrossing> {
    let mut sender = CutSide::Before;
    let mut receiver = CutSide::Before;
    let mut crossings = BTreeMap::new();
    for timed in trace.iter() {
        match timed.event {
            ProcessEvent::Recorded { process, .. } => {
                // A channel may lead from a process to itself.
                if process == system[channel].from {
                    sender = CutSide::After;
                }
                if process == system[channel].to {
                    receiver = CutSide::After;
                }
            }
            ProcessEvent::Sent { message, .. }
                if message.channel == channel && !message.is_marker() =>
            {
                // A message that is still in flight can only be received after the cut.
                let crossing = CutCrossing {
                    message,
                    sent: sender,
                    received: CutSide::After,
                };
                crossings.insert(message.id, crossing);
            }
            ProcessEvent::Received { message, .. } => {
                if let Some(crossing) = crossings.get_mut(&message.id) {
                    crossing.received = receiver;
                }
            }
            _ => {}
        }
    }
    crossings.into_values().collect()
}
