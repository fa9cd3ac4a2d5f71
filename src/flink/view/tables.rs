//! The lines of a stream's tables: its state, its sink's changes, and what became of its rows.

use super::notes::row_traces;
use crate::base::error::comma_list;
use crate::base::small_map::SmallMap;
use crate::base::sorting::{Sorting, tree};
use crate::data::{Row, RowKind, Value};
use crate::flink::audit::row_trace::{RowOutcome, RowTrace};
use crate::flink::connectors::Source;
use crate::flink::graph::JobPlan;
use crate::flink::network::Change;
use crate::flink::runtime::Job;
use crate::flink::state::{KeyNamespace, KeyedState, TimeDomain};
use crate::flink::time::EventTime;
use crate::protocol::{Note, RowId, Subject, Subtask};
use crate::run::TextRow;
use crate::sim::Time;

const HOLDINGS_SHOWN: usize = 6;
const TIMERS_SEARCHED: usize = 5_000;

/// For each key and window: its task, its key, its window, what is held, and its timers. Of the
/// `selected` task, or of all.
pub fn state(job: &Job, selected: Option<Subject>, most: usize) -> Vec<[String; 5]> {
    let tasks = &job.deployment.tasks;
    let chosen = tasks
        .iter()
        .find(|task| task.state().is_some() && selected == Some(Subject::Task(task.subtask)));
    let shown = tasks
        .iter()
        .filter(|task| chosen.is_none_or(|chosen| chosen.subtask == task.subtask));
    state_lines(
        &job.blueprint,
        shown.filter_map(|task| Some((task.subtask, task.state()?))),
        most,
    )
}

pub fn state_lines<'a>(
    blueprint: &JobPlan,
    states: impl Iterator<Item = (Subtask, &'a KeyedState)>,
    most: usize,
) -> Vec<[String; 5]> {
    let mut lines = Vec::new();
    for (task, state) in states {
        let Some(operator) = blueprint.graph.operator(task.vertex) else {
            continue;
        };
        let mut scopes: SmallMap<KeyNamespace, Vec<String>> = tree(
            state
                .namespaces()
                .take(most - lines.len())
                .map(|(scope, _)| (scope, Vec::new())),
        );
        for (purpose, time, scope) in state.timers().iter().take(TIMERS_SEARCHED) {
            let by_machine = Time::at_wall_clock(time.0);
            if scopes.contains_key(scope)
                || (scopes.len() + lines.len() < most && purpose != TimeDomain::Expiry)
            {
                scopes
                    .get_or(scope.clone(), Default::default)
                    .push(match purpose {
                        TimeDomain::Expiry => format!("expires at {by_machine}"),
                        TimeDomain::ProcessingTime => format!("at {by_machine} by the clock"),
                        TimeDomain::Operator => blueprint.clock(time),
                    });
            }
        }
        let mut scopes: Vec<(KeyNamespace, Vec<String>)> = scopes.into_iter().collect();
        scopes.order_by_key(|(scope, _)| (scope.key().values().to_vec(), scope.window()));
        for (scope, timers) in scopes {
            let maps = state.get(&scope);
            let mut holdings = maps
                .iter()
                .flat_map(|maps| operator.describe_state(maps, blueprint.dialect));
            let mut held: Vec<String> = (holdings.by_ref().take(HOLDINGS_SHOWN))
                .map(|holding| {
                    let (values, types): (Row, Vec<_>) = holding.values.into_iter().unzip();
                    if values.is_empty() {
                        holding.role
                    } else {
                        format!("{}: {}", holding.role, blueprint.brief(&values, types))
                    }
                })
                .collect();
            held.extend(holdings.next().map(|_| "…".into()));
            let window = scope
                .window()
                .map_or(String::new(), |window| blueprint.span(window));
            let key = blueprint.key(task.vertex, scope.key().values());
            lines.push([
                blueprint.task_name(task),
                key,
                window,
                held.join("\n"),
                comma_list(timers.iter().take(3)),
            ]);
        }
    }
    lines
}

/// A change that has reached the sink.
pub struct ChangeLine {
    /// When it was shown, or else how far it has got.
    pub state: String,
    pub is_shown: bool,
    pub is_replay: bool,
    pub kind: RowKind,
    pub values: TextRow,
}

/// Newest first.
pub fn changes(job: &Job, most: usize) -> Vec<ChangeLine> {
    let writers = || job.deployment.writers();
    let open = writers()
        .flat_map(|writer| writer.open.iter().rev())
        .map(|change| ("open".into(), false, change));
    let prepared = writers()
        .flat_map(|writer| writer.prepared.iter().rev())
        .flat_map(|held| {
            held.changes
                .iter()
                .rev()
                .map(|change| (format!("prepared for {}", held.checkpoint), false, change))
        });
    let shown = job
        .outside
        .changelog
        .iter()
        .rev()
        .map(|shown| (shown.at.to_string(), true, &shown.event));
    let line = |(state, is_shown, change): (String, bool, &Change)| {
        let values = job
            .blueprint
            .script
            .print_row(change.row.iter().map(Value::cell));
        ChangeLine {
            state,
            is_shown,
            is_replay: change.is_replay,
            kind: change.kind,
            values,
        }
    };
    open.chain(prepared)
        .chain(shown)
        .take(most)
        .map(line)
        .collect()
}

/// A row that a source has read, and the last thing that decided about it.
#[derive(Clone, PartialEq)]
pub struct RowLine {
    pub id: RowId,
    pub name: String,
    pub values: String,
    pub outcome: Option<Note>,
}

/// Every row that is followed, in the order in which they were first read.
pub fn rows(job: &Job) -> Vec<RowLine> {
    let mut order: Vec<RowId> = Vec::new();
    let mut found: SmallMap<RowId, (&RowTrace, Option<&RowTrace>)> = SmallMap::default();
    for (id, fate) in job
        .fates
        .iter()
        .filter_map(|timed| Some((timed.event.origin?, &timed.event)))
    {
        match (&fate.verdict, found.get_mut(&id)) {
            // After a crash it is read again, and its story starts anew.
            (RowOutcome::Read(_), _) => {
                order.extend((!found.contains_key(&id)).then_some(id));
                found.insert(id, (fate, None));
            }
            // What the rows that it gave went on to do matters less than what was done with it.
            (_, Some((_, outcome))) if outcome.is_none() || fate.verdict.is_late() => {
                *outcome = Some(fate)
            }
            _ => {}
        }
    }
    let line = |id: RowId| {
        let (read, outcome) = found[&id];
        let name = job.blueprint.row_name(id) + if read.is_replay { ", replayed" } else { "" };
        let values = job.blueprint.source_row(id.source, &read.key);
        RowLine {
            id,
            name,
            values,
            outcome: outcome.map(|fate| row_traces::note(fate, &job.blueprint)),
        }
    };
    order.into_iter().map(line).collect()
}

/// An example of a row for the form that adds one, and a time for the form that sends a watermark.
pub fn examples(job: &Job, source: &Source, watermark: EventTime) -> (String, String) {
    let columns = source
        .table
        .iter()
        .flat_map(|table| &table.fields)
        .map(|field| field.name.as_str());
    let is_csv = source
        .table
        .as_ref()
        .is_none_or(|table| table.feed().format.is_csv());
    let row = if is_csv {
        columns.collect::<Vec<_>>().join(",")
    } else {
        format!(
            "{{{}}}",
            comma_list(columns.map(|name| format!("\"{name}\": …")))
        )
    };
    let time = if watermark.is_finite() {
        watermark
    } else {
        job.blueprint.first_time
    };
    let data_type = source.watermark.as_ref().map(|rule| rule.time.data_type);
    (
        row,
        data_type
            .and_then(|data_type| job.blueprint.dialect.print(time.value().cell(), data_type))
            .unwrap_or_default(),
    )
}
