//! What has been saved so far.

use super::{ProcessMessage, ProcessValue, RecordingCause, System, SystemPart};
use crate::protocol::{ChannelId, ProcessId};
use crate::sim::Time;

#[derive(Clone)]
pub struct GlobalSnapshot {
    pub processes: Vec<Option<Recorded<ProcessValue>>>,
    pub channels: Vec<Option<Recorded<Vec<ProcessMessage>>>>,
}

#[derive(Clone)]
pub struct Recorded<T> {
    pub state: T,
    pub at: Time,
    pub cause: RecordingCause,
}

impl GlobalSnapshot {
    pub fn empty(system: &System) -> GlobalSnapshot {
        GlobalSnapshot {
            processes: vec![None; system.processes.len()],
            channels: vec![None; system.channels.len()],
        }
    }

    pub fn process(&self, process: ProcessId) -> Option<&Recorded<ProcessValue>> {
        self.processes[process.0].as_ref()
    }

    pub fn channel(&self, channel: ChannelId) -> Option<&Recorded<Vec<ProcessMessage>>> {
        self.channels[channel.0].as_ref()
    }

    /// When and why the part was saved, if it has been.
    pub fn saving(&self, part: SystemPart) -> Option<(Time, RecordingCause)> {
        match part {
            SystemPart::Process(process) => {
                self.process(process).map(|saved| (saved.at, saved.cause))
            }
            SystemPart::Channel(channel) => {
                self.channel(channel).map(|saved| (saved.at, saved.cause))
            }
        }
    }

    /// The part's saved state, in words.
    pub fn show(&self, system: &System, part: SystemPart) -> Option<String> {
        match part {
            SystemPart::Process(process) => {
                self.process(process).map(|saved| system.show(saved.state))
            }
            SystemPart::Channel(channel) => self
                .channel(channel)
                .map(|saved| system.show_messages(&saved.state)),
        }
    }

    fn times(&self) -> impl Iterator<Item = Time> {
        let processes = self.processes.iter().flatten().map(|saved| saved.at);
        processes.chain(self.channels.iter().flatten().map(|saved| saved.at))
    }

    pub fn parts_saved(&self) -> usize {
        self.times().count()
    }

    pub fn started(&self) -> Option<Time> {
        self.times().min()
    }

    pub fn completed(&self) -> Option<Time> {
        self.times()
            .max()
            .filter(|_| self.parts_saved() == self.processes.len() + self.channels.len())
    }

    pub fn starters(&self) -> impl Iterator<Item = ProcessId> {
        let has_started = |process: &ProcessId| {
            self.process(*process)
                .is_some_and(|it| it.cause == RecordingCause::Started)
        };
        (0..self.processes.len()).map(ProcessId).filter(has_started)
    }

    pub fn in_channels(&self) -> impl Iterator<Item = &ProcessMessage> {
        self.channels
            .iter()
            .flatten()
            .flat_map(|saved| &saved.state)
    }

    /// The tokens or money in it.
    pub fn total(&self) -> u64 {
        let held = self.processes.iter().flatten().map(|saved| saved.state);
        held.chain(self.in_channels().filter_map(ProcessMessage::value))
            .map(ProcessValue::amount)
            .sum()
    }
}
