//! One leg of a move: some key groups on their way from their old owners to the new one.
//!
//! The new owner has to wait for two things. One is the state. The other is that the old owners'
//! last results for those keys have been handled downstream, because its own results go by other
//! channels and could overtake them. The leg's *fence* stands behind those last results.

use crate::base::settings;
use crate::flink::graph::{JobGraph, JobPlan};
use crate::flink::network::{ChannelIndex, Network};
use crate::flink::runtime::{Environment, ExecutionGraph, Task};
use crate::flink::state::{KeyGroup, KeyGroupState, KeyedState, Owners};
use crate::sim::{Duration, Time};

#[derive(Clone)]
pub struct Leg {
    /// Each with the index of its old owner.
    groups: Vec<(KeyGroup, u32)>,
    /// One for each group that its old owner has let go.
    parcels: Vec<Parcel>,
    fence: Vec<FencePost>,
}

/// The state and the timers of one key group, on their way.
#[derive(Clone)]
pub struct Parcel {
    pub group: KeyGroup,
    /// The index of the old owner.
    pub from: u32,
    pub leaves: Time,
    pub arrives: Time,
    state: KeyGroupState,
}

/// A channel from which this many rows have to be read before the leg can end.
#[derive(Clone, Copy)]
struct FencePost {
    channel: ChannelIndex,
    rows: u64,
}

/// How state gets to its new owner.
#[derive(Clone, Copy)]
pub(super) enum Transport {
    /// One group after another crosses the link.
    Link,
    /// A replica at the new owner rebuilds all the groups together, in this time.
    Replay(Duration),
}

impl Leg {
    pub(super) fn new(groups: &[KeyGroup], old_owners: &Owners) -> Leg {
        let groups = groups
            .iter()
            .map(|group| (*group, old_owners.of(*group)))
            .collect();
        Leg {
            groups,
            parcels: Vec::new(),
            fence: Vec::new(),
        }
    }

    /// The groups that one subtask gives up in this leg.
    pub(super) fn groups_leaving(&self, subtask: u32) -> Vec<KeyGroup> {
        let leaving = self
            .groups
            .iter()
            .filter(|(_, old_owner)| *old_owner == subtask);
        leaving.map(|(group, _)| *group).collect()
    }

    /// Sends off the states of all the groups that leave a task, in their order.
    pub(super) fn ship(
        &mut self,
        task: &Task,
        states: Vec<KeyGroupState>,
        transport: Transport,
        plan: &JobPlan,
        env: &mut Environment,
    ) {
        let now = env.now();
        let from = task.subtask().index;
        for (group, state) in self.groups_leaving(from).into_iter().zip(states) {
            let link_is_free = self
                .parcels
                .last()
                .map_or(now, |last| last.arrives.max(now));
            let (leaves, takes) = match transport {
                Transport::Link => (link_is_free, shipping_time(&state, plan)),
                Transport::Replay(replaying) => (now, replaying),
            };
            let arrives = leaves + takes;
            self.parcels.push(Parcel {
                group,
                from,
                leaves,
                arrives,
                state,
            });
            // The leg is looked at after each event, so its arrival needs one.
            env.wake(task.id(), arrives);
        }
    }

    /// Puts the fence behind all that a task has written so far.
    pub(super) fn fence_outputs(&mut self, task: &Task, network: &Network) {
        for &channel in task.outputs() {
            self.fence.push(FencePost {
                channel,
                rows: network[channel].rows_written(),
            });
        }
    }

    /// Takes down each post whose rows have been handled. Behind a tie the rows of a key are still
    /// on a way of their own, so there the fence moves on with them.
    pub(super) fn advance_fence(&mut self, job_graph: &JobGraph, graph: &ExecutionGraph) {
        let network = graph.network();
        let receiver_of = |post: &FencePost| graph.task(network[post.channel].receiver().task);
        let is_passed = |post: &FencePost| {
            network[post.channel].rows_read() >= post.rows
                && receiver_of(post)
                    .mailbox()
                    .unhandled_rows()
                    .next()
                    .is_none()
        };
        while let Some(position) = self.fence.iter().position(is_passed) {
            let post = self.fence.remove(position);
            if job_graph.is_tie(job_graph.edge(network[post.channel].edge())) {
                self.fence_outputs(receiver_of(&post), network);
            }
        }
    }

    /// Whether all the state has arrived, and the fence is down.
    pub(super) fn is_delivered(&self, now: Time) -> bool {
        let has_all_left = self.parcels.len() == self.groups.len();
        has_all_left
            && self.parcels.iter().all(|parcel| parcel.arrives <= now)
            && self.fence.is_empty()
    }

    pub(super) fn unpack_into(self, state: &mut KeyedState) {
        for parcel in self.parcels {
            state.import(parcel.group, parcel.state);
        }
    }

    pub fn group_count(&self) -> usize {
        self.groups.len()
    }

    pub fn includes(&self, group: KeyGroup) -> bool {
        self.groups.iter().any(|(moving, _)| *moving == group)
    }

    /// The groups that their old owners have let go, in the order in which they did.
    pub fn parcels(&self) -> &[Parcel] {
        &self.parcels
    }
}

impl Parcel {
    /// How much of its way it has behind it, from 0 to 1.
    pub fn progress(&self, now: Time) -> f64 {
        (now - self.leaves)
            .ratio(self.arrives - self.leaves)
            .min(1.0)
    }
}

/// How long one key group takes to cross the link.
pub(super) fn shipping_time(state: &KeyGroupState, plan: &JobPlan) -> Duration {
    plan.script.settings.get(&settings::GROUP_TIME) + plan.checkpoints.transfer_time(state.size())
}
