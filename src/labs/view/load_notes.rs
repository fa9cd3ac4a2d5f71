//! Sentences for what the policies of a job under pressure decide, and for why they sometimes do
//! not.

use crate::base::settings;
use crate::base::units::{cost, counted, figure, percent, thousands};
use crate::data::Row;
use crate::engine::wording::and_list;
use crate::flink::graph::{EdgeId, Exchange, JobPlan, OperatorId};
use crate::labs::load::{
    Autoscaler, FlowCount, LoadEvent as Event, LoadPolicy, MigrationStrategy, Partitioner,
    PolicyObstacle, Rereading, RoadRow, Sizing, StandbyScheme,
};
use crate::protocol::{Moment, Note, Subject, Tone};

impl JobPlan {
    /// A key as it is sent along an edge.
    pub fn key_on(&self, edge: EdgeId, key: &Row) -> String {
        let (Exchange::Spread(types) | Exchange::Hash(types)) = &self.graph.edge(edge).exchange
        else {
            return String::new();
        };
        self.values(key.iter().zip(types.iter().copied()))
    }

    /// "50% before a and 10% at clicks".
    pub fn drops(&self, row: &RoadRow) -> String {
        let places = row
            .shares
            .iter()
            .zip(&self.graph.drop_places)
            .filter(|(share, _)| **share > 0.0);
        Some(and_list(places.map(|(share, place)| {
            format!("{} {}", percent(*share), place.name)
        })))
        .filter(|it| !it.is_empty())
        .unwrap_or("nothing".into())
    }
}

pub fn note(event: &Event, job: &JobPlan) -> Note {
    let (name, rows) = (
        |station: &OperatorId| &job.graph.station(*station).name,
        |count: &u64| counted(*count, "row"),
    );
    let decided = |rule: &'static str, title: String, why: String| {
        Tone::Decision.note(title, why).by(rule, true)
    };
    match event {
        Event::Declined { rule, subject, why } => declined(*rule, subject, *why),
        Event::Fused(stations) => {
            let why = "They run in one task, so a row pays no hop between them, and they never \
                       work at the same time.";
            decided(
                "fusion",
                format!("Fused: {}.", and_list(stations.iter().map(name))),
                why.into(),
            )
        }
        Event::Split { station, subtasks } => {
            let vertex = job.graph.station(*station).vertex;
            let why = match (job.graph.operator(vertex), job.graph.tied_to(vertex).len()) {
                (Some(_), 1) => {
                    "Its state is shared out with its keys, and each key keeps its order."
                }
                (None, 1) => {
                    "It has no state, so any copy can take any row. Rows may overtake each other: \
                     nothing numbers them."
                }
                _ => "Its neighbour gets as many, so that no retraction overtakes its row.",
            };
            let name = Some(&**name(station))
                .filter(|it| !it.is_empty())
                .unwrap_or(job.graph.operator_name(vertex));
            decided(
                "fission",
                format!("Split: {name} runs {subtasks} times."),
                why.into(),
            )
        }
        Event::Placed(vertices) => {
            let names = and_list(
                vertices
                    .iter()
                    .map(|vertex| job.graph.operator_name(*vertex)),
            );
            decided(
                "placement",
                format!("In one slot: {names}."),
                "They pass rows for free, and take turns on one core.".into(),
            )
        }
        Event::Dissolved { station, is_direct } => {
            let then = if *is_direct {
                "The widths agree, so rows go straight on."
            } else {
                "The widths differ, so rows go on by a shuffle."
            };
            decided(
                "split-merge",
                format!("No merge at {}.", name(station)),
                format!("It has no state, so each sender runs it for its own rows. {then}"),
            )
        }
        Event::Reordered([(first, a), (second, b)]) => {
            let (facts, both) = (
                |it: &FlowCount| {
                    format!(
                        "{} a row and keeps {}",
                        cost(it.cost()),
                        percent(it.selectivity())
                    )
                },
                |a: &FlowCount, b: &FlowCount| cost(a.cost() + a.selectivity() * b.cost()),
            );
            let (first, second) = (name(first), name(second));
            let why = format!(
                "As measured, {first} takes {}, and {second} takes {}. Together that is {} in \
                 place of {}.",
                facts(a),
                facts(b),
                both(a, b),
                both(b, a)
            );
            decided("reorder", format!("Now {first} runs before {second}."), why)
                .being(Moment::Reordered)
                .marked("reordered")
        }
        Event::Spread => {
            let why = match job.policies.partitioner {
                Some(Partitioner::RoundRobin) => {
                    "Rows go to the subtasks in turn, so each may hold every key."
                }
                Some(Partitioner::TwoChoices) => {
                    "A key has two subtasks, and a sender picks the one that it has sent less."
                }
                Some(Partitioner::HybridWhole) => {
                    "A heavy key goes whole to the lightest subtask, and the rest are hashed."
                }
                _ => {
                    "A heavy key goes to whichever subtask has had least, and the rest are hashed."
                }
            };
            decided(
                "partitioner",
                "An aggregate runs in two steps.".into(),
                format!("{why} A second step merges their partial results."),
            )
        }
        Event::HeavyKeys {
            task,
            edge,
            keys,
            rows: all,
        } => {
            let (least, found) = (
                job.policies.support - job.policies.counting_error,
                keys.iter().map(|(key, count)| {
                    format!("{} with {}", job.key_on(*edge, key), thousands(*count))
                }),
            );
            let why = format!(
                "Of {} from {}, a heavy key has at least {} counted. {}",
                rows(all),
                job.describe(*task),
                percent(least),
                if keys.is_empty() {
                    String::new()
                } else {
                    format!("Here: {}.", and_list(found))
                }
            );
            decided(
                "partitioner",
                format!("{}.", counted(keys.len() as u64, "heavy key")),
                why,
            )
            .being(Moment::HeavyKeys)
        }
        Event::Shedding { number, row, load } => {
            let usable = percent(job.script.settings.get(&settings::HEADROOM));
            let why = format!(
                "With nothing dropped the busiest core has a load of {}, and {usable} is usable. \
                 Row {number} of the road map leaves {}, and {} of the utility.",
                percent(*load),
                percent(row.load),
                percent(row.utility)
            );
            let is_total = row.utility == 0.0 && *number > 0;
            let hint = if is_total {
                format!(" More `{}` may keep some.", settings::SHEDDING_STEPS.key)
            } else {
                String::new()
            };
            let note = decided(
                "shedding",
                format!("Dropping {}.", job.drops(row)),
                why + &hint,
            );
            Note {
                is_warning: is_total,
                ..note.being(Moment::Shed).marked(format!("row {number}"))
            }
        }
        Event::Scaled(sizings) => {
            let name = |it: &Sizing| job.graph.operator_name(it.vertex);
            let reason = |it: &Sizing| match job.policies.autoscaler {
                Some(Autoscaler::Ds2) => format!(
                    "{} has {} rows a second coming, and one subtask handles {}",
                    name(it),
                    figure(it.demand),
                    figure(it.true_rate)
                ),
                _ => format!("{} was busy {} of the time", name(it), percent(it.busy)),
            };
            let (changes, aim) = (
                sizings
                    .iter()
                    .map(|it| format!("{} from {} to {}", name(it), it.from, it.to)),
                percent(job.script.settings.get(&settings::UTILIZATION)),
            );
            let why = format!(
                "The aim is to be busy {aim} of the time: {}.",
                sizings.iter().map(reason).collect::<Vec<_>>().join("; ")
            );
            decided("autoscaler", format!("Scaling {}.", and_list(changes)), why)
                .being(Moment::Scaled)
        }
        Event::Reread(found) => reread(found, job),
        Event::MoveBegan { plan, groups } => {
            let why = match job.policies.strategy {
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
            decided(
                "migration",
                format!(
                    "Moving {} to {}.",
                    counted(*groups as u64, "key group"),
                    job.task_name(plan.to)
                ),
                why.into(),
            )
            .being(Moment::MoveBegan)
            .marked("move")
            .about(Subject::Task(plan.to))
        }
        Event::Moved {
            to,
            groups,
            left,
            pause,
            held_rows,
            by_crash,
        } => {
            let how = if *by_crash {
                "The restart saw the move through.".into()
            } else {
                format!(
                    "That took {pause}, and {} waited.",
                    if *held_rows == 0 && job.policies.strategy == MigrationStrategy::StopAndRestart
                    {
                        "all rows".into()
                    } else {
                        rows(held_rows)
                    }
                )
            };
            let (tone, rest) = if *left == 0 {
                (Tone::Progress, String::new())
            } else {
                (Tone::Quiet, format!(" {left} to go."))
            };
            tone.note(
                format!("{} moved.", counted(*groups as u64, "key group")),
                format!("{how}{rest}"),
            )
            .being(Moment::Moved)
            .about(Subject::Task(*to))
        }
        Event::Copied { task, size } => {
            let why = format!(
                "The secondary of {} has its {size}, so the senders trim their logs.",
                job.describe(*task)
            );
            Tone::Quiet
                .note("State copied.", why)
                .being(Moment::Copied)
                .about(Subject::Task(*task))
        }
        Event::FailedOver { task, rows: count } => {
            let plan = match job.policies.scheme {
                Some(StandbyScheme::Active) => "Its secondary has handled every row too.".into(),
                Some(StandbyScheme::Passive) => {
                    format!(
                        "Its secondary has the last copy, and the senders have the {} since.",
                        rows(count)
                    )
                }
                _ => format!(
                    "An empty one is started, and the senders have the {} that its state depended \
                     on.",
                    rows(count)
                ),
            };
            Tone::Trouble
                .note(
                    "Task crashed.",
                    format!(
                        "It was {}, and the others run on. {plan}",
                        job.describe(*task)
                    ),
                )
                .being(Moment::Crashed)
                .marked("crash")
                .about(Subject::Task(*task))
        }
        Event::TookOver {
            task,
            rows: count,
            took,
        } => {
            let why = format!(
                "It replayed {}, and dropped what those gave, which had been sent before. It was \
                 {took} since the crash.",
                rows(count)
            );
            decided("standby", "The standby has taken over.".into(), why)
                .being(Moment::TookOver)
                .marked("taken over")
                .about(Subject::Task(*task))
        }
    }
}

fn reread(found: &Rereading, job: &JobPlan) -> Note {
    let (bytes, seeks) = found.total();
    let title = format!(
        "{} of {} moved.",
        thousands(found.moved),
        counted(found.keys, "key")
    );
    let why = format!(
        "{} of them went to a new subtask. Of the {} that {} had stored, its subtasks read \
         {bytes}, in {}.",
        thousands(found.to_newcomers),
        found.stored,
        job.graph.operator_name(found.vertex),
        counted(seeks, "seek")
    );
    Tone::Decision.note(title, why).by("ownership", true)
}

fn declined(rule: LoadPolicy, subject: &str, why: PolicyObstacle) -> Note {
    let (rule, title) = match rule {
        LoadPolicy::Model => (
            "model",
            "The job falls behind, though no core is full.".into(),
        ),
        LoadPolicy::Reorder => (
            "reorder",
            format!("The filter {subject} stays where it is."),
        ),
        LoadPolicy::Partitioner => ("partitioner", format!("The keys of {subject} stay hashed.")),
        LoadPolicy::Shedding => (
            "shedding",
            format!(
                "Nothing is shed {}{subject}.",
                if why == PolicyObstacle::Loop {
                    "in "
                } else {
                    ""
                }
            ),
        ),
        LoadPolicy::Autoscaler => (
            "autoscaler",
            format!("The autoscaler cannot size {subject}."),
        ),
        LoadPolicy::Migration => ("migration", format!("The move to {subject} is given up.")),
        LoadPolicy::Standby => ("standby", format!("No standby takes over for {subject}.")),
    };
    let why = match why {
        PolicyObstacle::Updates => {
            "Rows are taken back there, and a retraction has to meet its row."
        }
        PolicyObstacle::Broadcast => {
            "Those rows are broadcast, and every later result depends on each."
        }
        PolicyObstacle::Loop => {
            "It has a loop, so its load does not follow from one pass over its graph."
        }
        PolicyObstacle::NotPlain => {
            "In a loop or a micro-batch, tasks also act on word that comes by no channel."
        }
        PolicyObstacle::NoWindows => {
            "Its rows do not all end in one kind of tumbling window of event time, fed by them \
             alone."
        }
        PolicyObstacle::NoValue => "No operator there reads the column that gives a row its value.",
        PolicyObstacle::NoAggregate => {
            "It is no aggregate, and needs all rows of a key in one place."
        }
        PolicyObstacle::NoMerge => {
            "Partial results can be merged only if they have a fixed size and need no order, and \
             if the result comes from a GROUP BY, or once from each fixed window of event time."
        }
        PolicyObstacle::ComputedColumn => {
            "It would pay to run it sooner, but it reads a column that the operator before it \
             computes."
        }
        PolicyObstacle::MayFail => {
            "It would pay to run it sooner, but it could fail on a row that the filter before it \
             keeps away."
        }
        PolicyObstacle::OtherTask => {
            "It would pay to run it sooner, but the operator before it is in another task. Chain \
             them first."
        }
        PolicyObstacle::FixedWidth => {
            "It needs more subtasks than it can have. An operator without a key and the sink have \
             one, a source one for each partition, and none more than there are key groups. What \
             is chained to it can scale alone with `pipeline.operator-chaining.enabled` off."
        }
        PolicyObstacle::Skew => {
            "One subtask gets far more than its share, and more subtasks do not split a key. \
             `weir.partitioner` can."
        }
        PolicyObstacle::NoCoreIsBusy => {
            "The policies go by the cores alone. If the channels are the limit, a larger \
             `weir.channel.buffer-rows` lets more rows through."
        }
        PolicyObstacle::TooManyChannels => "It would have more channels than Weir allows.",
        PolicyObstacle::NoKeyGroups => {
            "Only key groups are moved, and that operator has no keys, or `weir.ownership` does \
             not keep them in groups."
        }
        PolicyObstacle::NoSuchSubtask => "The job has no such task now.",
        PolicyObstacle::AlreadyOwned => "It owns those key groups already.",
        PolicyObstacle::Entangled => {
            "Its updates go on by subtask, to a transactional sink or beside another operator's, \
             where the new owner's could come before the old one's."
        }
        PolicyObstacle::InputEnded => "The operator's input has ended.",
        PolicyObstacle::Rescaled => "A rescale deals all key groups out again.",
        PolicyObstacle::NoSavepoint => "Its savepoint did not complete.",
        PolicyObstacle::RunOver => "The run was over by then.",
        PolicyObstacle::Stateless => "Only stateful operators have one, so the job restarts.",
        PolicyObstacle::MidMove => "Key groups are between two owners, so the job restarts.",
    };
    Note {
        is_warning: true,
        ..Tone::Quiet.note(title, why).by(rule, false)
    }
}
