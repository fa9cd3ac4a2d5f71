//! One task beside its secondary, below the log of the rows that a takeover would replay.
//!
//! The schemes trade the one against the other. The closer the secondary's state is kept to the
//! primary's, the more that costs while all is well, and the shorter is the log.

use super::common::{ROOM, load_events};
use crate::base::units::counted;
use crate::engine::marks;
use crate::engine::sheet::{CARD_ACTIVE, CARD_TROUBLED, LEFT, LINE, Sheet};
use crate::flink::graph::JobPlan;
use crate::flink::operators::KeyedOperator;
use crate::flink::runtime::{Job, Task};
use crate::flink::state::KeyedState;
use crate::flink::view::Names;
use crate::flink::view::tables::state_summary;
use crate::labs::StreamRun;
use crate::labs::load::{LoadEvent, Standby};
use crate::labs::view::drawing::dot_label;
use crate::protocol::Subtask;
use crate::protocol::scene::{layer, point};
use crate::sim::Time;

const DOTS_MAX: usize = 20;
const KEYS_MAX: usize = 3;
const STATE_CARD_WIDTH: f64 = ROOM / 2.0 - 10.0;
const STATE_CARD_HEIGHT: f64 = 88.0;

pub(super) fn draw(stream: &StreamRun, selected: Option<Subtask>, now: Time) -> Option<Sheet> {
    let plan = stream.job().plan();
    let (task, standby) = task_to_show(stream, selected)?;
    let subtask = task.subtask();
    let operator = task.head().keyed_operator()?;

    let mut sheet = Sheet::default();
    draw_log(&mut sheet, standby, subtask, plan);

    let (tone, heading) = match standby.replay() {
        Some(replay) if now < replay.begins => {
            (Some(CARD_TROUBLED), "Crashed. The secondary is on its way")
        }
        Some(_) => (Some(CARD_ACTIVE), "Replaying the log"),
        None => (None, "Primary"),
    };
    let primary = state_lines(task.keyed_state()?, operator, subtask, plan);
    draw_state(&mut sheet, LEFT, tone, heading, &primary);
    let secondary = state_lines(standby.secondary(), operator, subtask, plan);
    draw_state(&mut sheet, LEFT + ROOM / 2.0, None, "Secondary", &secondary);

    let longest_log = counted(standby.most_logged_rows(), "row");
    let cost = format!(
        "Standing by has cost {} sent, {} of work, and a log of up to {longest_log}.",
        standby.sent(),
        standby.worked()
    );
    sheet.small(point(LEFT, 196.0), ROOM, "", &cost);
    let takeover = latest_takeover(stream.job(), subtask).unwrap_or_default();
    sheet.strong(point(LEFT, 216.0), ROOM, "", &takeover);
    Some(sheet)
}

/// Of the tasks that have a standby: the selected one, or else one that is replaying, or else the
/// first.
fn task_to_show(stream: &StreamRun, selected: Option<Subtask>) -> Option<(&Task, &Standby)> {
    let tasks = stream.job().execution_graph().tasks().iter();
    let protected = tasks.filter_map(|task| Some((task, stream.labs().standby(task.subtask())?)));
    protected.min_by_key(|(task, standby)| {
        (Some(task.subtask()) != selected, standby.replay().is_none())
    })
}

/// A dot for each of the newest rows in the log. Those that have been replayed are hollow.
fn draw_log(sheet: &mut Sheet, standby: &Standby, task: Subtask, plan: &JobPlan) {
    let logged = counted(standby.logged_rows(), "row");
    let heading = format!("Its senders keep {logged} for {}", plan.task_name(task));
    sheet.card(
        point(LEFT, 6.0),
        (ROOM - 10.0, 64.0),
        standby.replay().map(|_| CARD_ACTIVE),
        &heading,
    );

    let newest_first = standby.logged().flat_map(|changes| {
        (0..changes.len())
            .rev()
            .map(move |row| dot_label(changes, row, plan.dialect))
    });
    let labels: Vec<String> = newest_first.take(DOTS_MAX).collect();
    let replayed = standby.replay().map_or(0, |replay| replay.rows_done);
    let still_to_replay = standby.logged_rows() - replayed;
    let mut dots = Vec::new();
    for (age, label) in labels.iter().enumerate() {
        let column = labels.len() - 1 - age;
        let at = point(LEFT + 19.0 + 23.0 * column as f64, 48.0);
        let is_replayed = age as u64 >= still_to_replay;
        dots.push(marks::dot(at, label, is_replayed));
    }
    sheet.add(layer(dots));
}

/// The first few keys, each with a summary of what is held for it.
fn state_lines(
    state: &KeyedState,
    operator: &KeyedOperator,
    task: Subtask,
    plan: &JobPlan,
) -> Vec<String> {
    let mut lines = Vec::new();
    for (namespace, entries) in state.namespaces().take(KEYS_MAX) {
        let key = Names(plan).key(task.vertex, namespace.key().values());
        lines.push(format!("{key} {}", state_summary(plan, operator, &entries)));
    }
    if lines.is_empty() {
        lines.push("no state".into());
    }
    lines
}

fn draw_state(
    sheet: &mut Sheet,
    left: f64,
    tone: Option<&'static str>,
    heading: &str,
    lines: &[String],
) {
    sheet.card(
        point(left, 80.0),
        (STATE_CARD_WIDTH, STATE_CARD_HEIGHT),
        tone,
        heading,
    );
    // Empty lines are drawn too, so that the number of shapes is the same in every frame.
    for line in 0..KEYS_MAX {
        let text = lines.get(line).map_or("", |text| text.trim());
        let at = point(left + 9.0, 118.0 + LINE * line as f64);
        sheet.small(at, STATE_CARD_WIDTH - 18.0, "", text);
    }
}

fn latest_takeover(job: &Job, primary: Subtask) -> Option<String> {
    load_events(job).find_map(|event| match *event {
        LoadEvent::TookOver { task, rows, took } if task == primary => Some(format!(
            "Taking over took {took}, with {} replayed.",
            counted(rows, "row")
        )),
        _ => None,
    })
}
