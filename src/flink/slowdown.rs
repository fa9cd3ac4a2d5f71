//! Making a part of a job slow on purpose, to show backpressure, a stuck watermark or a checkpoint
//! that expires.

use crate::protocol::{Subtask, VertexId};
use crate::sim::Duration;

/// Something that can be slowed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum JobComponent {
    Task(Subtask),
    /// From a sender to a receiver.
    Channel(Subtask, Subtask),
    /// A partition of the table that a source reads.
    Partition(VertexId, usize),
    /// Checkpoint storage.
    Storage,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Slowdown {
    /// Everything takes this many times as long.
    Slowed(u32),
    /// Nothing happens until it is set going again.
    Stalled,
}

impl Slowdown {
    pub const NONE: Slowdown = Slowdown::Slowed(1);

    /// How long something takes that would usually take `duration`.
    pub fn stretch(self, duration: Duration) -> Duration {
        match self {
            Slowdown::Slowed(factor) => duration * factor.into(),
            Slowdown::Stalled => duration,
        }
    }
}

/// What is slow in a job. It stays so through a restart, as a slow machine would.
#[derive(Clone, Default)]
pub struct Slowdowns(Vec<(JobComponent, Slowdown)>);

impl Slowdowns {
    pub fn of(&self, component: JobComponent) -> Slowdown {
        let found = self.0.iter().find(|(slowed, _)| *slowed == component);
        found.map_or(Slowdown::NONE, |(_, slowdown)| *slowdown)
    }

    pub fn set(&mut self, component: JobComponent, slowdown: Slowdown) {
        self.0.retain(|(slowed, _)| *slowed != component);
        self.0.push((component, slowdown));
    }

    /// In the order in which they were stalled.
    pub fn stalled(&self) -> impl Iterator<Item = JobComponent> {
        let stalled = self
            .0
            .iter()
            .filter(|(_, slowdown)| *slowdown == Slowdown::Stalled);
        stalled.map(|(component, _)| *component)
    }
}
