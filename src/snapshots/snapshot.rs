//! The snapshot itself: a saved state for each process and each channel.
//!
//! The parts are filled in one at a time. In a real system each would stay with the process that
//! saved it until somebody collected them.

use super::message::ProcessMessage;
use super::system::{ProcessValue, System, SystemPart};
use crate::protocol::{ChannelId, ProcessId};
use crate::sim::Time;

/// Both lists are indexed by id, and hold `None` for a part that has not been saved yet.
#[derive(Clone)]
pub struct GlobalSnapshot {
    pub processes: Vec<Option<SavedPart<ProcessValue>>>,
    pub channels: Vec<Option<SavedPart<Vec<ProcessMessage>>>>,
}

/// The saved state of a process or a channel, with when and why it was saved.
#[derive(Clone)]
pub struct SavedPart<T> {
    pub state: T,
    pub at: Time,
    pub cause: RecordingCause,
}

/// Why a part was saved when it was.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RecordingCause {
    /// The process started the snapshot of its own accord.
    Started,
    /// The first marker to reach the process came on this channel.
    FirstMarker(ChannelId),
    /// The channel's marker came after its receiver had recorded.
    LaterMarker,
    /// Markers are off, and the part was saved as it stood, without telling any other.
    Uncoordinated,
}

impl GlobalSnapshot {
    pub fn empty(system: &System) -> GlobalSnapshot {
        GlobalSnapshot {
            processes: vec![None; system.processes.len()],
            channels: vec![None; system.channels.len()],
        }
    }

    pub fn process(&self, process: ProcessId) -> Option<&SavedPart<ProcessValue>> {
        self.processes[process.0].as_ref()
    }

    pub fn channel(&self, channel: ChannelId) -> Option<&SavedPart<Vec<ProcessMessage>>> {
        self.channels[channel.0].as_ref()
    }

    pub fn is_saved(&self, part: SystemPart) -> bool {
        match part {
            SystemPart::Process(process) => self.process(process).is_some(),
            SystemPart::Channel(channel) => self.channel(channel).is_some(),
        }
    }

    /// Returns what was saved of either kind of part, with its state in words.
    pub fn describe(&self, system: &System, part: SystemPart) -> Option<SavedPart<String>> {
        Some(match part {
            SystemPart::Process(process) => {
                let saved = self.process(process)?;
                SavedPart {
                    state: system.show(saved.state),
                    at: saved.at,
                    cause: saved.cause,
                }
            }
            SystemPart::Channel(channel) => {
                let saved = self.channel(channel)?;
                SavedPart {
                    state: system.show_messages(&saved.state),
                    at: saved.at,
                    cause: saved.cause,
                }
            }
        })
    }

    /// The part's saved state, in words.
    pub fn show(&self, system: &System, part: SystemPart) -> Option<String> {
        self.describe(system, part).map(|saved| saved.state)
    }

    fn save_times(&self) -> impl Iterator<Item = Time> {
        let processes = self.processes.iter().flatten().map(|saved| saved.at);
        let channels = self.channels.iter().flatten().map(|saved| saved.at);
        processes.chain(channels)
    }

    pub fn parts_saved(&self) -> usize {
        self.save_times().count()
    }

    /// When the first part was saved.
    pub fn started(&self) -> Option<Time> {
        self.save_times().min()
    }

    /// When the last part was saved, or `None` while any is missing.
    pub fn completed(&self) -> Option<Time> {
        if self.parts_saved() < self.processes.len() + self.channels.len() {
            return None;
        }
        self.save_times().max()
    }

    /// The processes that recorded without having received a marker.
    pub fn starters(&self) -> impl Iterator<Item = ProcessId> {
        let is_starter = |process: &ProcessId| {
            self.process(*process)
                .is_some_and(|saved| saved.cause == RecordingCause::Started)
        };
        (0..self.processes.len()).map(ProcessId).filter(is_starter)
    }

    /// The messages that are saved as in flight.
    pub fn in_channels(&self) -> impl Iterator<Item = &ProcessMessage> {
        self.channels
            .iter()
            .flatten()
            .flat_map(|saved| &saved.state)
    }

    /// Adds up the tokens or dollars in the parts saved so far.
    pub fn total(&self) -> u64 {
        let held = self.processes.iter().flatten().map(|saved| saved.state);
        let in_flight = self.in_channels().filter_map(ProcessMessage::value);
        held.chain(in_flight).map(ProcessValue::amount).sum()
    }
}
