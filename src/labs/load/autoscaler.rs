//! Two autoscalers, which choose the parallelism of each vertex.
//!
//! The rates that operators show say little of what they could do. One behind a bottleneck is
//! starved, and one before it is blocked. *DS2* (Kalavri and others, 2018) therefore goes by each
//! operator's *true rate*: its rows, over only the time for which it was at work. From the rate
//! that the sources are offered it then sizes the whole graph in one pass:
//!
//! ```text
//!   source ──10 lines/s──► split ──80 words/s──► filter
//!              true rate:  5 lines/s             10 words/s
//!               subtasks:  10 / 5 = 2            80 / 10 = 8
//! ```
//!
//! A *threshold* sees only who is busy now. It finds one bottleneck at a time, and pays for a
//! restart with each.

use super::declines::{Declines, WHOLE_JOB};
use super::event::{LoadEvent, LoadPolicy, PolicyObstacle, Sizing};
use super::meter::Meter;
use super::model::{LoadModel, is_input_over, ratio};
use super::policies::{Autoscaler, Policies, ROUNDING_SLACK};
use crate::base::{limits, settings};
use crate::flink::graph::{JobPlan, Parallelism, Placement};
use crate::flink::runtime::{Environment, Job, JobControl};
use crate::protocol::VertexId;

/// Measurements are noisy, so DS2 takes subtasks away only if fewer would still do for this many
/// times the work.
const SCALE_DOWN_MARGIN: f64 = 1.25;

/// Returns the placement in which the job should restart, if it should.
pub fn decide(
    policies: Policies,
    meter: &Meter,
    declines: &mut Declines,
    control: &mut JobControl<'_>,
) -> Option<Placement> {
    let autoscaler = policies.autoscaler?;
    let job = control.job();
    // The model does not follow rows round a loop.
    let lacks_model = autoscaler == Autoscaler::Ds2 && job.plan().graph.has_loop();
    if lacks_model || !is_ready_to_scale(job, policies) {
        return None;
    }

    let plan = job.plan().clone();
    let mut sizings = ds2_sizings(job, meter);
    if autoscaler == Autoscaler::Threshold {
        size_by_threshold(&mut sizings, &plan);
    }
    let (graph, env) = control.graph_and_env();
    fit_to_graph(&mut sizings, &plan, declines, env);

    let subtasks: Vec<u32> = sizings.iter().map(|sizing| sizing.to).collect();
    sizings.retain(|sizing| sizing.to != sizing.from);
    if sizings.is_empty() {
        return None;
    }
    let Ok(placement) = graph.placement().resized(&plan, &subtasks) else {
        declines.say(
            LoadPolicy::Autoscaler,
            WHOLE_JOB,
            PolicyObstacle::TooManyChannels,
            env,
        );
        return None;
    };
    env.record(LoadEvent::Scaled(sizings));
    Some(placement)
}

/// For each vertex, the parallelism that DS2 would give it if it stood alone.
pub fn ds2_sizings(job: &Job, meter: &Meter) -> Vec<Sizing> {
    let graph = job.execution_graph();
    let target_utilization = job.plan().script.settings.get(&settings::UTILIZATION);
    let subtasks_for =
        |work: f64| (libm::ceil(work / target_utilization - ROUNDING_SLACK) as u32).max(1);
    let flows = LoadModel::new(job, meter).offered_flows();

    let mut sizings = Vec::new();
    for vertex in job.plan().graph.ids() {
        let demand = flows.demand[vertex.0];
        let work = flows.work[vertex.0];
        let from = graph.placement().parallelism_of(vertex);
        let may_shrink = subtasks_for(work * SCALE_DOWN_MARGIN) < from;
        let to = if may_shrink {
            subtasks_for(work)
        } else {
            subtasks_for(work).max(from)
        };
        let busy: f64 = graph
            .subtasks(vertex)
            .iter()
            .filter_map(|task| meter.busy(task))
            .sum();
        sizings.push(Sizing {
            vertex,
            demand,
            true_rate: ratio(demand, work),
            busy: busy / f64::from(from),
            from,
            to,
        });
    }
    sizings
}

fn is_ready_to_scale(job: &Job, policies: Policies) -> bool {
    // A period in which the job was partly down would make it look idle.
    let settling = job
        .plan()
        .script
        .settings
        .get(&settings::SCALING_INTERVAL)
        .max(policies.period);
    let has_settled = job
        .execution_graph()
        .tasks()
        .iter()
        .all(|task| task.up_since() + settling <= job.now());
    has_settled
        && !job.failover().is_redeployment_planned()
        && !job.is_winding_down()
        && !is_input_over(job)
}

/// The first vertex that is too busy grows by half. If none is, the first that is less than half as
/// busy as it may be shrinks by a quarter.
fn size_by_threshold(sizings: &mut [Sizing], plan: &JobPlan) {
    for sizing in sizings.iter_mut() {
        sizing.to = sizing.from;
    }
    let limit = plan.script.settings.get(&settings::UTILIZATION);
    let is_too_busy = |sizing: &Sizing| sizing.busy > limit + ROUNDING_SLACK;
    let can_grow = |sizing: &Sizing| sizing.from < max_parallelism(sizing.vertex, plan);
    let can_shrink = |sizing: &Sizing| sizing.from > 1 && can_rescale(sizing.vertex, plan);

    // A vertex that cannot grow is still chosen if no other is too busy, so that the log says why
    // nothing happens.
    let growable = sizings
        .iter()
        .position(|sizing| is_too_busy(sizing) && can_grow(sizing));
    if let Some(position) = growable.or(sizings.iter().position(is_too_busy)) {
        let busy = &mut sizings[position];
        busy.to += busy.from.div_ceil(2);
    } else if let Some(idle) = sizings
        .iter_mut()
        .find(|sizing| can_shrink(sizing) && sizing.busy < limit / 2.0)
    {
        idle.to -= idle.from.div_ceil(4);
    }
}

/// Turns wishes into what the graph allows. Vertices that are tied to each other all get the most
/// that any of them wants.
fn fit_to_graph(
    sizings: &mut [Sizing],
    plan: &JobPlan,
    declines: &mut Declines,
    env: &mut Environment,
) {
    let wishes: Vec<u32> = sizings.iter().map(|sizing| sizing.to).collect();
    for sizing in sizings {
        let vertex = sizing.vertex;
        let most = max_parallelism(vertex, plan);
        if sizing.to > most {
            declines.say(
                LoadPolicy::Autoscaler,
                plan.graph.operator_name(vertex),
                PolicyObstacle::FixedParallelism,
                env,
            );
        }
        let wanted = plan
            .graph
            .tied_to(vertex)
            .iter()
            .map(|tied| wishes[tied.0])
            .max()
            .unwrap_or(1);
        sizing.to = if can_rescale(vertex, plan) {
            wanted.min(most)
        } else {
            sizing.from
        };
    }
}

fn can_rescale(vertex: VertexId, plan: &JobPlan) -> bool {
    plan.graph.vertex(vertex).parallelism == Parallelism::Job
}

/// The most subtasks that a vertex, and all that are tied to it, can put to use.
fn max_parallelism(vertex: VertexId, plan: &JobPlan) -> u32 {
    let mut most = plan.ownership.groups().min(limits::PARALLELISM.max as u32);
    for tied in plan.graph.tied_to(vertex) {
        if let Parallelism::Fixed(subtasks) = plan.graph.vertex(tied).parallelism {
            most = most.min(subtasks);
        } else if let Some(source) = plan.graph.source(tied) {
            // A subtask that has no partition would only hold the watermark back.
            most = most.min(source.partitions.len().max(1) as u32);
        }
    }
    most
}
