//! Sentences for what the policies of a job under pressure decide. Each gives the figures that the
//! policy decided by.

use super::declined::{self, rule_name};
use crate::base::settings;
use crate::base::units::{Bytes, cost, counted, figure, percent, thousands};
use crate::data::Row;
use crate::engine::wording::and_list;
use crate::flink::graph::{EdgeId, JobPlan, OperatorId};
use crate::flink::view::Names;
use crate::labs::Labs;
use crate::labs::load::{
    Autoscaler, FlowCount, LoadEvent, LoadPolicy, MigrationStrategy, Partitioner, Rereading,
    RoadRow, Sizing, StandbyScheme,
};
use crate::labs::planner::DropPlace;
use crate::labs::view::names::{drops, key_on_edge};
use crate::protocol::{Moment, Note, Subject, Subtask, Tone, VertexId};
use crate::sim::Duration;

pub(super) fn note(event: &LoadEvent, plan: &JobPlan, labs: &Labs) -> Note {
    let narrator = LoadNarrator { plan, labs };
    match *event {
        LoadEvent::Declined {
            rule,
            ref subject,
            why,
        } => declined::note(rule, subject, why),

        LoadEvent::Fused(ref operators) => narrator.fused(operators),
        LoadEvent::Split { station, subtasks } => narrator.split(station, subtasks),
        LoadEvent::Placed(ref vertices) => narrator.placed(vertices),
        LoadEvent::Dissolved {
            station,
            is_direct: true,
        } => narrator.dissolved(station, "The widths agree, so rows go straight on."),
        LoadEvent::Dissolved {
            station,
            is_direct: false,
        } => narrator.dissolved(station, "The widths differ, so rows go on by a shuffle."),
        LoadEvent::Spread => narrator.spread(),

        LoadEvent::Reordered(pair) => narrator.reordered(pair),
        LoadEvent::HeavyKeys {
            task,
            edge,
            ref keys,
            rows,
        } => narrator.heavy_keys(task, edge, keys, rows),
        LoadEvent::Shedding {
            number,
            ref row,
            load,
        } => narrator.shedding(number, row, load),
        LoadEvent::Scaled(ref sizings) => narrator.scaled(sizings),

        LoadEvent::Reread(ref rereading) => narrator.reread(rereading),
        LoadEvent::MoveBegan { ref plan, groups } => narrator.move_began(plan.to, groups),
        LoadEvent::Moved {
            to,
            groups,
            left,
            by_crash: true,
            ..
        } => moved(to, groups, left, "The restart saw the move through."),
        LoadEvent::Moved {
            to,
            groups,
            left,
            pause,
            held_rows,
            ..
        } => moved(to, groups, left, &narrator.cost_of_move(pause, held_rows)),
        LoadEvent::Copied { task, size } => narrator.copied(task, size),
        LoadEvent::FailedOver { task, rows } => narrator.failed_over(task, rows),
        LoadEvent::TookOver { task, rows, took } => took_over(task, rows, took),
    }
}

/// What became of a row that was dropped at a place.
pub(super) fn row_shed(place: &DropPlace) -> Note {
    let why = format!(
        "The job was overloaded, and its road map dropped rows {}.",
        place.name
    );
    Tone::Trouble.note("Shed.", why)
}

/// What the sentences need besides their event: the names of things, and the policies' settings.
struct LoadNarrator<'a> {
    plan: &'a JobPlan,
    labs: &'a Labs,
}

/// What the planner made of the settings.
impl LoadNarrator<'_> {
    fn fused(&self, operators: &[OperatorId]) -> Note {
        let names = and_list(operators.iter().map(|&operator| self.name(operator)));
        let why = "They run in one task, so a row pays no hop between them, and they never work \
                   at the same time.";
        applied("fusion", format!("Fused: {names}."), why)
    }

    fn split(&self, operator: OperatorId, subtasks: u32) -> Note {
        let graph = &self.plan.graph;
        let vertex = graph.operator_info(operator).vertex;
        let why = if graph.tied_to(vertex).len() > 1 {
            "Its neighbour gets as many, so that no retraction overtakes its row."
        } else if graph.keyed_operator(vertex).is_some() {
            "Its state is shared out with its keys, and each key keeps its order."
        } else {
            "It has no state, so any copy can take any row. Rows may overtake each other: nothing \
             numbers them."
        };
        let name = match self.name(operator) {
            "" => graph.operator_name(vertex),
            name => name,
        };
        applied(
            "fission",
            format!("Split: {name} runs {subtasks} times."),
            why,
        )
    }

    fn placed(&self, vertices: &[VertexId]) -> Note {
        let names = and_list(
            vertices
                .iter()
                .map(|&vertex| self.plan.graph.operator_name(vertex)),
        );
        let why = "They pass rows for free, and take turns on one core.";
        applied("placement", format!("In one slot: {names}."), why)
    }

    fn dissolved(&self, merge: OperatorId, onward_route: &str) -> Note {
        let why =
            format!("It has no state, so each sender runs it for its own rows. {onward_route}");
        applied(
            "split-merge",
            format!("No merge at {}.", self.name(merge)),
            why,
        )
    }

    fn spread(&self) -> Note {
        let routing = match self.labs.policies().partitioner {
            Some(Partitioner::RoundRobin) => {
                "Rows go to the subtasks in turn, so each may hold every key."
            }
            Some(Partitioner::TwoChoices) => {
                "A key has two subtasks, and a sender picks the one that it has sent less."
            }
            Some(Partitioner::HybridWhole) => {
                "A heavy key goes whole to the lightest subtask, and the rest are hashed."
            }
            _ => "A heavy key goes to whichever subtask has had least, and the rest are hashed.",
        };
        let why = format!("{routing} A second step merges their partial results.");
        applied(
            rule_name(LoadPolicy::Partitioner),
            "An aggregate runs in two steps.",
            why,
        )
    }

    fn name(&self, operator: OperatorId) -> &str {
        &self.plan.graph.operator_info(operator).name
    }
}

/// What the policies decided from their measurements.
impl LoadNarrator<'_> {
    fn reordered(&self, pair: [(OperatorId, FlowCount); 2]) -> Note {
        let [(first, first_flow), (second, second_flow)] = pair;
        let first = self.name(first);
        let second = self.name(second);
        let measured = |flow: FlowCount| {
            format!(
                "{} a row and keeps {}",
                cost(flow.cost()),
                percent(flow.selectivity())
            )
        };
        // The later operator gets only the rows that the earlier one keeps.
        let cost_in_order = |earlier: FlowCount, later: FlowCount| {
            cost(earlier.cost() + earlier.selectivity() * later.cost())
        };
        let why = format!(
            "As measured, {first} takes {}, and {second} takes {}. Together that is {} in place \
             of {}.",
            measured(first_flow),
            measured(second_flow),
            cost_in_order(first_flow, second_flow),
            cost_in_order(second_flow, first_flow)
        );
        let title = format!("Now {first} runs before {second}.");
        applied(rule_name(LoadPolicy::Reorder), title, why)
            .being(Moment::Reordered)
            .marked("reordered")
    }

    fn heavy_keys(&self, sender: Subtask, edge: EdgeId, keys: &[(Row, u64)], rows: u64) -> Note {
        let policies = self.labs.policies();
        // Lossy counting may undercount, so its threshold is lower than the support by that error.
        let threshold = percent(policies.support - policies.counting_error);
        let rows = counted(rows, "row");
        let sender = Names(self.plan).describe(sender);
        let mut why =
            format!("Of {rows} from {sender}, a heavy key has at least {threshold} counted. ");
        if !keys.is_empty() {
            let with_count = |(key, count): &(Row, u64)| {
                format!(
                    "{} with {}",
                    key_on_edge(self.plan, edge, key),
                    thousands(*count)
                )
            };
            why += &format!("Here: {}.", and_list(keys.iter().map(with_count)));
        }
        let title = format!("{}.", counted(keys.len() as u64, "heavy key"));
        applied(rule_name(LoadPolicy::Partitioner), title, why).being(Moment::HeavyKeys)
    }

    fn shedding(&self, number: usize, row: &RoadRow, full_load: f64) -> Note {
        let usable = percent(self.plan.script.settings.get(&settings::HEADROOM));
        let mut why = format!(
            "With nothing dropped the busiest core has a load of {}, and {usable} is usable. Row \
             {number} of the road map leaves {}, and {} of the utility.",
            percent(full_load),
            percent(row.load),
            percent(row.utility)
        );
        let drops_everything = row.utility == 0.0 && number > 0;
        if drops_everything {
            why += &format!(" More `{}` may keep some.", settings::SHEDDING_STEPS.key);
        }
        let title = format!("Dropping {}.", drops(self.labs.plan(), row));
        let note = applied(rule_name(LoadPolicy::Shedding), title, why)
            .being(Moment::Shed)
            .marked(format!("row {number}"));
        Note {
            is_warning: drops_everything,
            ..note
        }
    }

    fn scaled(&self, sizings: &[Sizing]) -> Note {
        let mut changes = Vec::new();
        let mut reasons = Vec::new();
        for sizing in sizings {
            let name = self.plan.graph.operator_name(sizing.vertex);
            changes.push(format!("{name} from {} to {}", sizing.from, sizing.to));
            reasons.push(match self.labs.policies().autoscaler {
                Some(Autoscaler::Ds2) => format!(
                    "{name} has {} rows a second coming, and one subtask handles {}",
                    figure(sizing.demand),
                    figure(sizing.true_rate)
                ),
                _ => format!("{name} was busy {} of the time", percent(sizing.busy)),
            });
        }
        let target = percent(self.plan.script.settings.get(&settings::UTILIZATION));
        let why = format!(
            "The aim is to be busy {target} of the time: {}.",
            reasons.join("; ")
        );
        let title = format!("Scaling {}.", and_list(changes));
        applied(rule_name(LoadPolicy::Autoscaler), title, why).being(Moment::Scaled)
    }
}

/// State that is moved or copied.
impl LoadNarrator<'_> {
    fn reread(&self, rereading: &Rereading) -> Note {
        let read = rereading.total();
        let title = format!(
            "{} of {} moved.",
            thousands(rereading.moved),
            counted(rereading.keys, "key")
        );
        let why = format!(
            "{} of them went to a new subtask. Of the {} that {} had stored, its subtasks read \
             {}, in {}.",
            thousands(rereading.to_newcomers),
            rereading.stored,
            self.plan.graph.operator_name(rereading.vertex),
            read.bytes,
            counted(read.seeks, "seek")
        );
        applied("ownership", title, why)
    }

    fn move_began(&self, to: Subtask, groups: usize) -> Note {
        let why = match self.labs.policies().strategy {
            MigrationStrategy::StopAndRestart => {
                "The whole job stops at a savepoint, and starts again under the new owners."
            }
            MigrationStrategy::PartialPause => {
                "The operator reads nothing until all of them have crossed."
            }
            MigrationStrategy::ProActive => {
                "It has a replica of them, and only replays what that has missed."
            }
            MigrationStrategy::Fluid => {
                "They go a few at a time, and only the rows of those few wait."
            }
        };
        let groups = counted(groups as u64, "key group");
        let title = format!("Moving {groups} to {}.", self.plan.task_name(to));
        applied(rule_name(LoadPolicy::Migration), title, why)
            .being(Moment::MoveBegan)
            .marked("move")
            .about(Subject::Task(to))
    }

    fn cost_of_move(&self, pause: Duration, held_rows: u64) -> String {
        // A job that stops holds no rows back: they all wait at its sources.
        let has_stopped = self.labs.policies().strategy == MigrationStrategy::StopAndRestart;
        let waiting = if has_stopped && held_rows == 0 {
            "all rows".into()
        } else {
            counted(held_rows, "row")
        };
        format!("That took {pause}, and {waiting} waited.")
    }

    fn copied(&self, task: Subtask, size: Bytes) -> Note {
        let primary = Names(self.plan).describe(task);
        let why =
            format!("The secondary of {primary} has its {size}, so the senders trim their logs.");
        Tone::Quiet
            .note("State copied.", why)
            .being(Moment::Copied)
            .about(Subject::Task(task))
    }

    fn failed_over(&self, task: Subtask, rows: u64) -> Note {
        let rows = counted(rows, "row");
        let remedy = match self.labs.policies().scheme {
            Some(StandbyScheme::Active) => "Its secondary has handled every row too.".into(),
            Some(StandbyScheme::Passive) => {
                format!("Its secondary has the last copy, and the senders have the {rows} since.")
            }
            _ => format!(
                "An empty one is started, and the senders have the {rows} that its state depended \
                 on."
            ),
        };
        let crashed = Names(self.plan).describe(task);
        let why = format!("It was {crashed}, and the others run on. {remedy}");
        Tone::Trouble
            .note("Task crashed.", why)
            .being(Moment::Crashed)
            .marked("crash")
            .about(Subject::Task(task))
    }
}

fn moved(to: Subtask, groups: usize, groups_left: usize, how: &str) -> Note {
    let title = format!("{} moved.", counted(groups as u64, "key group"));
    let note = match groups_left {
        0 => Tone::Progress.note(title, how),
        _ => Tone::Quiet.note(title, format!("{how} {groups_left} to go.")),
    };
    note.being(Moment::Moved).about(Subject::Task(to))
}

fn took_over(task: Subtask, rows: u64, took: Duration) -> Note {
    let rows = counted(rows, "row");
    let why = format!(
        "It replayed {rows}, and dropped what those gave, which had been sent before. It was \
         {took} since the crash."
    );
    applied(
        rule_name(LoadPolicy::Standby),
        "The standby has taken over.",
        why,
    )
    .being(Moment::TookOver)
    .marked("taken over")
    .about(Subject::Task(task))
}

/// A note that the report lists as a decision of this rule.
fn applied(rule: &'static str, title: impl Into<String>, why: impl Into<String>) -> Note {
    Tone::Decision.note(title, why).by(rule, true)
}
