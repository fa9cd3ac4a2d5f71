//! All the channels of a job, and which senders they hold up.
//!
//! Tasks change a channel only through the [`Network`], so that it always knows who has a backlog.

use std::ops::Index;

use super::channel::{Channel, ChannelMessage, PriorityBarrier, TaskId};
use super::element::Changes;
use super::payload::Payload;
use crate::flink::slowdown::{JobComponent, Slowdowns};
use crate::protocol::{CheckpointId, Subtask};
use crate::sim::{Duration, Time};

/// A channel, by its position in the network.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ChannelIndex(usize);

/// Something will be there for a task to read, which has to be woken for it.
#[must_use]
#[derive(Clone, Copy)]
pub struct Delivery {
    pub receiver: TaskId,
    pub at: Time,
}

#[derive(Clone)]
pub struct Network {
    channels: Vec<Channel>,
    /// By sending task.
    pressures: Vec<Backpressure>,
}

/// How much one sender has been held up.
#[derive(Clone, Copy, Default)]
struct Backpressure {
    channels_with_backlog: usize,
    since: Option<Time>,
    /// Before `since`.
    total: Duration,
}

impl Index<ChannelIndex> for Network {
    type Output = Channel;

    fn index(&self, index: ChannelIndex) -> &Channel {
        &self.channels[index.0]
    }
}

impl Network {
    pub fn new(tasks: usize) -> Network {
        Network {
            channels: Vec::new(),
            pressures: vec![Backpressure::default(); tasks],
        }
    }

    pub fn add(&mut self, channel: Channel) -> ChannelIndex {
        self.channels.push(channel);
        ChannelIndex(self.channels.len() - 1)
    }

    pub fn channels(&self) -> &[Channel] {
        &self.channels
    }

    pub fn indexes(&self) -> impl Iterator<Item = ChannelIndex> + use<> {
        (0..self.channels.len()).map(ChannelIndex)
    }

    pub fn rows_in_flight(&self) -> u64 {
        self.channels.iter().map(Channel::rows_in_flight).sum()
    }

    /// Adds a message to a channel's backlog. Nothing leaves before the next flush.
    pub fn write(&mut self, index: ChannelIndex, payload: Payload, now: Time) {
        self.change_backlog(index, |channel| channel.write(payload, now));
    }

    /// Sends what a channel has credit for, no earlier than `leaves`.
    pub fn flush(&mut self, index: ChannelIndex, leaves: Time) -> Option<Delivery> {
        let at = self.change_backlog(index, |channel| channel.flush(leaves))?;
        Some(Delivery {
            receiver: self[index].receiver().task,
            at,
        })
    }

    /// Lets the barrier of a checkpoint overtake the rows ahead of it in a channel.
    pub fn overtake(
        &mut self,
        index: ChannelIndex,
        id: CheckpointId,
        now: Time,
    ) -> Option<Delivery> {
        let at = self.change_backlog(index, |channel| channel.overtake(id, now))?;
        Some(Delivery {
            receiver: self[index].receiver().task,
            at,
        })
    }

    pub fn receive(&mut self, index: ChannelIndex) -> Option<ChannelMessage> {
        self.channels[index.0].receive()
    }

    /// Takes a priority barrier that has arrived, with a copy of the rows that it has overtaken.
    pub fn receive_priority(
        &mut self,
        index: ChannelIndex,
        now: Time,
    ) -> Option<(PriorityBarrier, Vec<Changes>)> {
        self.channels[index.0].receive_priority(now)
    }

    /// Whether any of a task's output waits for credit.
    pub fn is_backpressured(&self, sender: TaskId) -> bool {
        self.pressures[sender.0].channels_with_backlog > 0
    }

    /// Starts or stops the clock of a task's backpressure, after a flush that took effect `at`.
    pub fn measure_backpressure(&mut self, sender: TaskId, at: Time) {
        let pressure = &mut self.pressures[sender.0];
        if pressure.channels_with_backlog > 0 {
            pressure.since.get_or_insert(at);
        } else if let Some(since) = pressure.since.take() {
            pressure.total += at - since;
        }
    }

    /// Flink's `backPressuredTimeMsPerSecond`, as a total since the task started.
    pub fn backpressured_time(&self, sender: TaskId, now: Time) -> Duration {
        let pressure = self.pressures[sender.0];
        pressure.total + pressure.since.map_or(Duration::ZERO, |since| now - since)
    }

    pub fn note_sender_exited(&mut self, index: ChannelIndex) {
        self.channels[index.0].note_sender_exited();
    }

    pub fn apply_slowdowns(&mut self, slowdowns: &Slowdowns) {
        for channel in &mut self.channels {
            let component =
                JobComponent::Channel(channel.sender().subtask, channel.receiver().subtask);
            channel.set_slowdown(slowdowns.of(component));
        }
    }

    /// Takes the channels of one failover region from a fresh network of the same shape.
    pub fn replace_region(&mut self, fresh: Network, is_in_region: impl Fn(Subtask) -> bool) {
        for (old, new) in self.channels.iter_mut().zip(fresh.channels) {
            if is_in_region(old.receiver().subtask) {
                self.pressures[old.sender().task.0] = Backpressure::default();
                *old = new;
            }
        }
    }

    fn change_backlog<T>(
        &mut self,
        index: ChannelIndex,
        change: impl FnOnce(&mut Channel) -> T,
    ) -> T {
        let channel = &mut self.channels[index.0];
        let pressure = &mut self.pressures[channel.sender().task.0];
        pressure.channels_with_backlog -= usize::from(!channel.backlog().is_empty());
        let result = change(channel);
        pressure.channels_with_backlog += usize::from(!channel.backlog().is_empty());
        result
    }
}
