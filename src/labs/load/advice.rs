//! Tells the user where a policy that they have switched on can do nothing, so that its silence is
//! not taken for approval.

use super::declines::{Declines, WHOLE_JOB};
use super::event::{LoadPolicy, PolicyObstacle};
use super::meter::{Meter, MeterSample};
use super::model::LoadModel;
use super::policies::{Autoscaler, Policies};
use crate::base::settings::{self, Partitioner, SheddingMode};
use crate::flink::graph::{Exchange, JobGraph, JobPlan};
use crate::flink::runtime::{Environment, Job, JobControl};
use crate::labs::planner::LabPlan;
use crate::protocol::VertexId;

/// For how many periods a lag has to grow before its cause is looked for.
const PATIENCE: usize = 5;

/// A job falls behind if it reads less than this share of what it is offered.
const KEEPING_UP: f64 = 0.8;

/// A task that is busy for less than this share of its time is not what holds a job back.
const RELAXED: f64 = 0.7;

/// A task that is busy for more than this share of its time can do no more.
const SATURATED: f64 = 0.95;

/// A subtask with more than this many times its even share of the work is a sign of a hot key.
const SKEWED: f64 = 1.25;

/// Logs what the planner has made of the load settings, and which policies do not suit the graph.
pub fn give(
    policies: Policies,
    plan: &JobPlan,
    lab_plan: &LabPlan,
    declines: &mut Declines,
    env: &mut Environment,
) {
    for event in lab_plan.advice() {
        env.record(event.clone());
    }
    let graph = &plan.graph;
    if policies.partitioner.is_some_and(Partitioner::spreads) {
        for vertex in graph.ids() {
            if let Some(why) = why_not_spread(vertex, graph) {
                declines.say(
                    LoadPolicy::Partitioner,
                    graph.operator_name(vertex),
                    why,
                    env,
                );
            }
        }
    }

    if graph.has_loop() && plan.script.settings.get(&settings::SHEDDING) != SheddingMode::Off {
        declines.say(LoadPolicy::Shedding, WHOLE_JOB, PolicyObstacle::Loop, env);
    }
    if graph.has_loop() && policies.autoscaler == Some(Autoscaler::Ds2) {
        declines.say(LoadPolicy::Autoscaler, WHOLE_JOB, PolicyObstacle::Loop, env);
    }
    if !policies.is_plain && policies.scheme.is_some() {
        declines.say(
            LoadPolicy::Standby,
            WHOLE_JOB,
            PolicyObstacle::NotPlain,
            env,
        );
    }
}

/// Why the rows for a keyed operator are hashed as usual. `None` if they are spread, or have no
/// keys.
fn why_not_spread(vertex: VertexId, graph: &JobGraph) -> Option<PolicyObstacle> {
    let operator = graph.keyed_operator(vertex)?;
    let is_first_phase = |sender: VertexId| {
        graph
            .edges_to(sender)
            .any(|edge| matches!(edge.exchange, Exchange::Custom(_)))
    };
    let is_merge = graph.edges_to(vertex).any(|edge| is_first_phase(edge.from));
    if is_merge || !operator.layout().has_keys() {
        return None;
    }
    Some(if operator.logic().accumulators().is_none() {
        PolicyObstacle::NoAggregate
    } else if graph.edges_to(vertex).any(|edge| edge.has_updates) {
        PolicyObstacle::Updates
    } else {
        PolicyObstacle::NoMerge
    })
}

/// Says so if the lag keeps growing for a cause that neither shedding nor scaling goes by.
pub fn explain_lag(
    policies: Policies,
    lab_plan: &LabPlan,
    meter: &Meter,
    declines: &mut Declines,
    control: &mut JobControl<'_>,
) {
    let is_scaled = policies.autoscaler.is_some();
    if !is_scaled && lab_plan.drop_places().is_empty() {
        return;
    }
    let job = control.job();
    let newest_first: Vec<&MeterSample> = meter.samples().iter().rev().take(PATIENCE + 1).collect();
    if !is_falling_behind(&newest_first) || !is_steady(job, policies) {
        return;
    }

    if newest_first.iter().all(|sample| sample.busiest < RELAXED) {
        declines.say(
            LoadPolicy::Model,
            "",
            PolicyObstacle::NoCoreIsBusy,
            control.env(),
        );
    } else if is_scaled && let Some(vertex) = find_skewed_bottleneck(job, meter) {
        let name = job.plan().graph.operator_name(vertex).to_owned();
        declines.say(
            LoadPolicy::Autoscaler,
            &name,
            PolicyObstacle::Skew,
            control.env(),
        );
    }
}

fn is_falling_behind(newest_first: &[&MeterSample]) -> bool {
    let has_lost_ground = |later: &MeterSample, earlier: &MeterSample| {
        later.lag > earlier.lag && later.read < KEEPING_UP * later.offered
    };
    newest_first.len() > PATIENCE
        && newest_first
            .windows(2)
            .all(|pair| has_lost_ground(pair[0], pair[1]))
}

/// Whether the job has run unchanged for all the periods that are looked at, and is not about to
/// change.
fn is_steady(job: &Job, policies: Policies) -> bool {
    let looked_at = policies.period * PATIENCE as u64;
    let mut tasks = job.execution_graph().tasks().iter();
    !job.failover().is_redeployment_planned()
        && tasks.all(|task| task.up_since() + looked_at <= job.now())
}

/// A vertex of which one subtask is saturated while others are not. More subtasks would not help
/// it.
fn find_skewed_bottleneck(job: &Job, meter: &Meter) -> Option<VertexId> {
    let model = LoadModel::new(job, meter);
    job.plan().graph.ids().find(|&vertex| {
        let mut busy = job
            .execution_graph()
            .subtasks(vertex)
            .iter()
            .filter_map(|task| meter.busy(task));
        busy.any(|share| share > SATURATED) && model.skew(vertex) > SKEWED
    })
}
