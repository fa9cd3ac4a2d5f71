//! Two autoscalers.
//!
//! An operator behind a bottleneck is starved, and one before it is blocked, so the rates that they
//! show say little. DS2 (Kalavri and others, 2018) goes by each one's *true* rate: rows over the
//! time that it was at work. From the rate that the sources are offered it then sizes the whole
//! graph in one pass. A threshold sees only who is busy now, so it finds one bottleneck at a time,
//! and pays a restart for each.

use super::{HAIR, LoadEvent, LoadPolicy, PolicyObstacle};
use crate::base::{limits, settings};
use crate::flink::graph::Parallelism;
use crate::flink::runtime::Job;
use crate::protocol::VertexId;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Autoscaler {
    Ds2,
    Threshold,
}

/// Rates are in rows a second.
#[derive(Clone, Copy, Debug)]
pub struct Sizing {
    pub vertex: VertexId,
    /// What would come to it if nothing held the sources back.
    pub demand: f64,
    /// What one subtask handles while it is at work.
    pub true_rate: f64,
    /// Its subtasks' mean, over the last period.
    pub busy: f64,
    pub from: u32,
    pub to: u32,
}

/// DS2 takes subtasks away only if fewer would still do for this many times the work. Measures are
/// noisy.
const MARGIN: f64 = 1.25;

impl Job {
    /// Each vertex, with the width that DS2 would give it if it stood alone.
    pub fn sizings(&self) -> Vec<Sizing> {
        let (graph, aim) = (
            &self.blueprint.graph,
            self.blueprint.script.settings.get(&settings::UTILIZATION),
        );
        let flows = self.flows(&self.meter.offered, &[]);
        let sizing = |vertex: VertexId| {
            let (demand, work, from) = (
                flows.demand[vertex.0],
                flows.work[vertex.0],
                self.deployment.layout.width(vertex),
            );
            let busy = self
                .deployment
                .tasks_of(vertex)
                .filter_map(|(id, _)| self.meter.busy.get(id.0))
                .sum::<f64>()
                / f64::from(from);
            let needed = |work: f64| (libm::ceil(work / aim - HAIR) as u32).max(1);
            let to = if needed(work * MARGIN) < from {
                needed(work)
            } else {
                needed(work).max(from)
            };
            Sizing {
                vertex,
                demand,
                true_rate: if work > 0.0 { demand / work } else { 0.0 },
                busy,
                from,
                to,
            }
        };
        graph.ids().map(sizing).collect()
    }

    pub(super) fn autoscale(&mut self) {
        let blueprint = self.blueprint.clone();
        let (graph, settings, Some(policy)) = (
            &blueprint.graph,
            &blueprint.script.settings,
            blueprint.policies.autoscaler,
        ) else {
            return;
        };
        // A period in which the job was partly down would make it look idle.
        let settled = settings
            .get(&settings::SCALING_INTERVAL)
            .max(blueprint.policies.period);
        let is_steady = self
            .deployment
            .tasks
            .iter()
            .all(|task| task.up_since + settled <= self.now());
        let is_hindered = policy == Autoscaler::Ds2 && !graph.loops.is_empty();
        if !is_steady
            || is_hindered
            || self.planned.is_some()
            || self.migration.is_some()
            || self.is_winding_down
            || self.is_input_over()
        {
            return;
        }
        let mut sizings = self.sizings();
        if policy == Autoscaler::Threshold {
            self.by_threshold(&mut sizings, settings.get(&settings::UTILIZATION));
        }
        let wanted: Vec<u32> = sizings.iter().map(|sizing| sizing.to).collect();
        for sizing in &mut sizings {
            let tied = graph.tied_to(sizing.vertex);
            let (wanted, most) = (
                tied.iter().map(|id| wanted[id.0]).max().unwrap_or(1),
                self.most_subtasks(sizing.vertex),
            );
            if sizing.to > most {
                self.decline(
                    LoadPolicy::Autoscaler,
                    graph.operator_name(sizing.vertex),
                    PolicyObstacle::FixedWidth,
                );
            }
            sizing.to = if graph.vertex(sizing.vertex).width == Parallelism::Job {
                wanted.min(most)
            } else {
                sizing.from
            };
        }
        if sizings.iter().all(|sizing| sizing.to == sizing.from) {
            return;
        }
        match self.deployment.layout.resized(
            &blueprint,
            &sizings.iter().map(|sizing| sizing.to).collect::<Vec<_>>(),
        ) {
            Ok(layout) => {
                sizings.retain(|sizing| sizing.to != sizing.from);
                self.record(LoadEvent::Scaled(sizings));
                self.plan(layout);
            }
            Err(_) => self.decline(
                LoadPolicy::Autoscaler,
                "this job",
                PolicyObstacle::TooManyChannels,
            ),
        }
    }

    /// The first vertex that is too busy grows by half. If none is, the first that is half idle
    /// shrinks by a quarter.
    fn by_threshold(&self, sizings: &mut [Sizing], limit: f64) {
        sizings
            .iter_mut()
            .for_each(|sizing| sizing.to = sizing.from);
        let is_free =
            |sizing: &Sizing| self.blueprint.graph.vertex(sizing.vertex).width == Parallelism::Job;
        let is_too_busy = |sizing: &Sizing| sizing.busy > limit + HAIR;
        if let Some(at) = sizings
            .iter()
            .position(|it| is_too_busy(it) && it.from < self.most_subtasks(it.vertex))
            .or(sizings.iter().position(is_too_busy))
        {
            sizings[at].to += sizings[at].from.div_ceil(2);
        } else if let Some(idle) = sizings
            .iter_mut()
            .find(|it| is_free(it) && it.from > 1 && it.busy < limit / 2.0)
        {
            idle.to -= idle.from.div_ceil(4);
        }
    }

    /// A subtask of a source that has no partition would only hold the watermark back.
    fn most_subtasks(&self, vertex: VertexId) -> u32 {
        let graph = &self.blueprint.graph;
        let own = |id: VertexId| match graph.vertex(id).width {
            Parallelism::Fixed(subtasks) => subtasks,
            Parallelism::Job => graph
                .source(id)
                .map_or(u32::MAX, |source| source.partitions.len().max(1) as u32),
        };
        graph.tied_to(vertex).into_iter().map(own).fold(
            self.blueprint
                .ownership
                .groups()
                .min(limits::PARALLELISM.most as u32),
            u32::min,
        )
    }
}
