//! Keyed state in words: a line for each key and window, with what is held for it and its timers.

use crate::base::error::comma_list;
use crate::base::small_map::SmallMap;
use crate::base::sorting::Sorting;
use crate::base::units::counted;
use crate::data::{DataType, Row};
use crate::flink::graph::JobPlan;
use crate::flink::operators::{KeyedOperator, StateLine};
use crate::flink::runtime::{Job, Task};
use crate::flink::state::{KeyNamespace, KeyedState, StateEntries, TimeDomain};
use crate::flink::time::EventTime;
use crate::flink::view::names::Names;
use crate::protocol::{Subject, Subtask};
use crate::sim::Time;

/// Of one key and window.
const HOLDINGS_SHOWN: usize = 6;
const TIMERS_SHOWN: usize = 3;
/// Timers are ordered by time and not by key, so finding a key's means reading through all of them.
const TIMERS_SEARCHED: usize = 5_000;

/// A summary counts no more rows than this.
const ROWS_COUNTED: usize = 999;

/// The state of one key and window. A field that does not apply is empty.
pub(super) struct NamespaceLine {
    pub key: String,
    pub window: String,
    pub held: String,
    pub timers: String,
}

/// The state of the `selected` task, or if that has none, of all tasks. The cells of a line are its
/// task, its key, its window, what is held, and its timers.
pub fn state(job: &Job, selected: Option<Subject>, most: usize) -> Vec<[String; 5]> {
    let names = Names(job.plan());
    let all = job.execution_graph().tasks();
    let is_selected = |task: &&Task| {
        task.keyed_state().is_some() && selected == Some(Subject::Task(task.subtask()))
    };
    let tasks = all
        .iter()
        .find(is_selected)
        .map_or(all, std::slice::from_ref);

    let mut lines = Vec::new();
    for task in tasks {
        let Some(state) = task.keyed_state() else {
            continue;
        };
        for line in namespace_lines(names, task.subtask(), state, most - lines.len()) {
            lines.push([
                names.task_name(task.subtask()),
                line.key,
                line.window,
                line.held,
                line.timers,
            ]);
        }
    }
    lines
}

/// At most `most` lines, by key and then by window.
pub(super) fn namespace_lines(
    names: Names<'_>,
    task: Subtask,
    state: &KeyedState,
    most: usize,
) -> Vec<NamespaceLine> {
    let Some(operator) = names.plan().graph.keyed_operator(task.vertex) else {
        return Vec::new();
    };
    let mut namespaces: Vec<_> = timers_by_namespace(names, state, most)
        .into_iter()
        .collect();
    namespaces
        .order_by_key(|(namespace, _)| (namespace.key().values().to_vec(), namespace.window()));

    let line = |(namespace, timers): (KeyNamespace, Vec<String>)| NamespaceLine {
        key: names.key(task.vertex, namespace.key().values()),
        window: namespace
            .window()
            .map(|window| names.span(window))
            .unwrap_or_default(),
        held: state
            .get(&namespace)
            .map(|entries| holdings(names, operator, &entries))
            .unwrap_or_default(),
        timers: comma_list(timers.iter().take(TIMERS_SHOWN)),
    };
    namespaces.into_iter().map(line).collect()
}

/// The first namespaces that have entries, and then, while there is room, those that have only a
/// timer.
fn timers_by_namespace(
    names: Names<'_>,
    state: &KeyedState,
    most: usize,
) -> SmallMap<KeyNamespace, Vec<String>> {
    let mut found = SmallMap::default();
    for (namespace, _) in state.namespaces().take(most) {
        found.insert(namespace, Vec::new());
    }
    for (domain, time, namespace) in state.timers().iter().take(TIMERS_SEARCHED) {
        let earns_a_line = found.len() < most && domain != TimeDomain::Expiry;
        if earns_a_line || found.contains_key(namespace) {
            found
                .get_or(namespace.clone(), Vec::new)
                .push(timer_words(names, domain, time));
        }
    }
    found
}

fn timer_words(names: Names<'_>, domain: TimeDomain, time: EventTime) -> String {
    match domain {
        TimeDomain::Expiry => format!("expires at {}", Time::at_wall_clock(time.0)),
        TimeDomain::ProcessingTime => format!("at {} by the clock", Time::at_wall_clock(time.0)),
        TimeDomain::Operator => names.clock(time),
    }
}

/// The first few things that are held for one key, each on a line of its own.
fn holdings(names: Names<'_>, operator: &KeyedOperator, entries: &StateEntries) -> String {
    let mut lines = Vec::new();
    for StateLine { role, values } in operator.describe_state(entries, names.plan().dialect) {
        if lines.len() == HOLDINGS_SHOWN {
            lines.push("…".into());
            break;
        }
        if values.is_empty() {
            lines.push(role);
        } else {
            let (row, types): (Row, Vec<DataType>) = values.into_iter().unzip();
            lines.push(format!("{role}: {}", names.brief(&row, types)));
        }
    }
    lines.join("\n")
}

/// What an operator holds for one key, in a word or two for a card: the results so far, the one
/// row, or the number of rows.
pub fn state_summary(plan: &JobPlan, operator: &KeyedOperator, entries: &StateEntries) -> String {
    let values = |line: &StateLine| {
        Names(plan).values(
            line.values
                .iter()
                .map(|(value, data_type)| (value, *data_type)),
        )
    };

    let own_summary = operator.logic().summarize_state(entries);
    if let Some(first) = own_summary.first() {
        return match own_summary
            .iter()
            .filter(|line| line.role == first.role)
            .count()
        {
            _ if first.values.is_empty() => first.role.clone(),
            1 => values(first),
            // An operator lists only its first few rows, so there may be more.
            rows @ StateLine::ROWS_MAX.. => format!("{rows}+ rows"),
            rows => format!("{rows} rows"),
        };
    }

    let inputs = operator.layout().columns.len();
    let rows = kept_rows(operator, entries, 0);
    let more = if entries.len() > ROWS_COUNTED {
        "+"
    } else {
        ""
    };
    if inputs == 2 {
        return format!("{rows} × {}{more}", kept_rows(operator, entries, 1));
    }
    if rows > 0 {
        return counted(rows, "row") + more;
    }
    let is_aggregate = inputs == 1 && operator.logic().accumulators().is_some();
    match operator.describe_state(entries, plan.dialect).next() {
        Some(results) if is_aggregate => values(&results),
        _ => String::new(),
    }
}

/// How many rows of one input the operator keeps.
fn kept_rows(operator: &KeyedOperator, entries: &StateEntries, port: usize) -> u64 {
    let of_port = operator
        .logic()
        .kept_rows(entries)
        .into_iter()
        .filter(|kept| kept.port == port);
    of_port
        .flat_map(|kept| kept.rows)
        .take(ROWS_COUNTED)
        .count() as u64
}
