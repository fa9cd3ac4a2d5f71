//! Gives each operator what the settings state for it: a cost, a weight, a slot or a parallelism.
//!
//! These are the knobs of the textbook optimizations of a stream graph. Chaining costly operators
//! is *fusion*, giving one several subtasks is *fission*, and sharing a slot is *placement*. Each
//! that is found goes in the plan's advice, for the log to explain.

use super::lab_plan::LabPlan;
use super::placements::OperatorPlacements;
use crate::base::error::{Class, Error, Result, comma_list};
use crate::base::settings::{self, SettingInfo, Settings};
use crate::base::sorting;
use crate::flink::graph::{Exchange, JobGraph, OperatorId, OperatorInfo, Parallelism};
use crate::flink::operators::StatelessOperator;
use crate::labs::load::LoadEvent;
use crate::protocol::VertexId;
use crate::sim::Duration;

/// The graph's operators have to have been numbered.
pub(super) fn tune(
    graph: &mut JobGraph,
    lab_plan: &mut LabPlan,
    placements: &OperatorPlacements,
    settings: &Settings,
) -> Result<()> {
    set_costs(graph, settings)?;
    for (name, weight) in settings.by_operator(&settings::SHEDDING_WEIGHTS) {
        for operator in operators_named(graph, &settings::SHEDDING_WEIGHTS, name)? {
            lab_plan.weights.insert(operator, weight);
        }
    }
    set_slots(graph, placements, settings)?;
    set_parallelism(graph, placements, settings, &mut lab_plan.advice)?;

    let job_parallelism = settings.get(&settings::PARALLELISM);
    for vertex in graph.ids() {
        lab_plan.advice.extend(fusion_at(graph, vertex));
        lab_plan.advice.extend(placement_from(graph, vertex));
        for (operator, info) in operators_at(graph, vertex) {
            if placements.is_dissolved(&info.name) {
                let is_direct = sends_straight_on(graph, vertex, job_parallelism);
                lab_plan.advice.push(LoadEvent::Dissolved {
                    station: operator,
                    is_direct,
                });
            }
        }
    }
    Ok(())
}

fn set_costs(graph: &mut JobGraph, settings: &Settings) -> Result<()> {
    let in_vertices = graph.vertices.iter().flat_map(|vertex| &vertex.chain);
    let on_edges = graph.edges.iter().flat_map(|edge| &edge.chain);
    for chained in in_vertices.chain(on_edges) {
        if let (StatelessOperator::ExtensionFilter(_), Some(id)) = (&chained.operator, chained.id) {
            graph.operators[id.0].row_time = settings.get(&settings::DROP_TIME);
        }
    }
    for (name, row_time) in settings.by_operator(&settings::OPERATOR_TIME) {
        for operator in operators_named(graph, &settings::OPERATOR_TIME, name)? {
            let info = &mut graph.operators[operator.0];
            info.row_time = row_time;
            graph.vertices[info.vertex.0].has_stated_cost = true;
        }
    }
    Ok(())
}

/// A merge that has been dissolved is in its senders' vertices, so it has no slot or parallelism of
/// its own.
fn set_slots(
    graph: &mut JobGraph,
    placements: &OperatorPlacements,
    settings: &Settings,
) -> Result<()> {
    for (name, slot) in settings.by_operator(&settings::OPERATOR_SLOT) {
        for operator in operators_named(graph, &settings::OPERATOR_SLOT, name)? {
            let info = &graph.operators[operator.0];
            if !placements.is_dissolved(&info.name) {
                graph.vertices[info.vertex.0].slot = Some(slot);
            }
        }
    }
    Ok(())
}

fn set_parallelism(
    graph: &mut JobGraph,
    placements: &OperatorPlacements,
    settings: &Settings,
    advice: &mut Vec<LoadEvent>,
) -> Result<()> {
    let setting = &settings::OPERATOR_PARALLELISM;
    for (name, subtasks) in settings.by_operator(setting) {
        for operator in operators_named(graph, setting, name)? {
            if placements.is_dissolved(&graph.operator_info(operator).name) {
                continue;
            }
            let vertex = graph.operator_info(operator).vertex;
            state_parallelism(graph, vertex, subtasks)
                .map_err(|problem| refusal(setting, name, problem))?;

            let is_stated = graph.vertex(vertex).parallelism == Parallelism::Job;
            // A first phase has the name of its aggregate, which is reported once.
            let is_first_phase = graph
                .edges_to(vertex)
                .any(|edge| matches!(edge.exchange, Exchange::Custom(_)));
            if is_stated && subtasks > 1 && !is_first_phase {
                advice.push(LoadEvent::Split {
                    station: operator,
                    subtasks,
                });
            }
        }
    }
    Ok(())
}

/// Sets the parallelism of a vertex and of those that are tied to it. An error ends a sentence
/// about the operator.
fn state_parallelism(
    graph: &mut JobGraph,
    vertex: VertexId,
    subtasks: u32,
) -> Result<(), &'static str> {
    match graph.vertex(vertex).parallelism {
        Parallelism::Job => {}
        Parallelism::Fixed(fixed) if fixed == subtasks => return Ok(()),
        Parallelism::Fixed(_) => {
            return Err(
                "whose subtasks are fixed. An operator without a key is one task, and so is a \
                 stateless one that takes its updates. A source follows `scan.parallelism`, and \
                 the sink `weir.sink.parallel`",
            );
        }
    }
    for tied in graph.tied_to(vertex) {
        let stated = &mut graph.vertices[tied.0].stated_parallelism;
        if stated.is_some_and(|earlier| earlier != subtasks) {
            return Err(
                "which has to be as wide as the operator next to it. Dealt out in turn, a row and \
                 its retraction could overtake each other",
            );
        }
        *stated = Some(subtasks);
    }
    Ok(())
}

/// The operators that a setting means by a name. There are several after a union, or with a first
/// phase. Failing those, the name may be that of a vertex, and then means its head.
fn operators_named(graph: &JobGraph, setting: &SettingInfo, name: &str) -> Result<Vec<OperatorId>> {
    let named = || all_operators(graph).filter(|(_, info)| !info.name.is_empty());
    let matching = named().filter(|(_, info)| info.name.eq_ignore_ascii_case(name));
    let found: Vec<OperatorId> = matching.map(|(id, _)| id).collect();
    if !found.is_empty() {
        return Ok(found);
    }
    if let Some(vertex) = graph
        .ids()
        .find(|id| graph.vertex(*id).name.eq_ignore_ascii_case(name))
    {
        return Ok(vec![graph.operator_of_head(vertex)]);
    }
    let known = sorting::distinct(named().map(|(_, info)| &*info.name));
    let problem = format!("and the job's operators are {}", comma_list(known));
    Err(refusal(setting, name, &problem))
}

fn refusal(setting: &SettingInfo, name: &str, problem: &str) -> Error {
    Class::InvalidConfValue.error(format!("`{}` names `{name}`, {problem}.", setting.key))
}

fn all_operators(graph: &JobGraph) -> impl Iterator<Item = (OperatorId, &OperatorInfo)> {
    (0..).map(OperatorId).zip(&graph.operators)
}

fn operators_at(
    graph: &JobGraph,
    vertex: VertexId,
) -> impl Iterator<Item = (OperatorId, &OperatorInfo)> {
    all_operators(graph).filter(move |(_, info)| info.vertex == vertex)
}

/// Says so if a vertex has several operators with a stated cost.
fn fusion_at(graph: &JobGraph, vertex: VertexId) -> Option<LoadEvent> {
    let is_costly = |info: &OperatorInfo| info.row_time > Duration::ZERO && !info.name.is_empty();
    let costly = operators_at(graph, vertex).filter(|(_, info)| is_costly(info));
    let costly: Vec<OperatorId> = costly.map(|(id, _)| id).collect();
    (costly.len() > 1).then_some(LoadEvent::Fused(costly))
}

/// Says so if a vertex is the first of several that share a slot.
fn placement_from(graph: &JobGraph, vertex: VertexId) -> Option<LoadEvent> {
    let slot = graph.vertex(vertex).slot?;
    let sharing: Vec<VertexId> = graph
        .ids()
        .filter(|id| graph.vertex(*id).slot == Some(slot))
        .collect();
    (sharing.len() > 1 && sharing[0] == vertex).then_some(LoadEvent::Placed(sharing))
}

/// Whether each subtask of a vertex sends only to the subtask with its own index.
fn sends_straight_on(graph: &JobGraph, vertex: VertexId, job_parallelism: u32) -> bool {
    let subtasks = |id: VertexId| graph.vertex(id).subtasks(job_parallelism);
    graph.edges_from(vertex).all(|(_, edge)| {
        edge.exchange == Exchange::Forward && subtasks(edge.to) == subtasks(vertex)
    })
}
