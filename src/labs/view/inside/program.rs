//! A user's program at work.
//!
//! On the left is a card for each of its blocks, and the one that ran last is lit. On the right are
//! the state and the timers of the key that the program last ran for.

use super::focus::OperatorFocus;
use crate::base::error::comma_list;
use crate::base::units::{counted, thousands};
use crate::data::{Row, Value};
use crate::engine::sheet::{CARD_ACTIVE, CARD_DONE, LEFT, LINE, RIGHT, Sheet};
use crate::expr::types_of;
use crate::flink::operators::{OperatorEvent, program_state};
use crate::flink::state::{KeyGroup, KeyNamespace, KeyedState, StateEntries, TimeDomain};
use crate::flink::time::EventTime;
use crate::flink::view::Names;
use crate::labs::LabOperator;
use crate::labs::view::drawing::SheetLine;
use crate::plan::program::{Block, Program, ProgramState, StateKind};
use crate::protocol::scene::point;
use crate::protocol::{Anchor, Font, Point, Subtask};
use crate::sim::Time;

const STATES_MAX: usize = 3;
const ROWS_MAX: usize = 6;
const COLUMNS_MAX: usize = 4;
const TIMERS_MAX: usize = 6;
const STATES_LEFT: f64 = 290.0;
/// Cards that are no further apart than this have no room for a second line.
const SECOND_LINE_ROOM: f64 = 44.0;

/// One run of one block.
struct BlockRun<'a> {
    task: Subtask,
    key: &'a Row,
    block: Block,
    emitted: u64,
}

pub(super) fn draw(focus: OperatorFocus<'_>) -> Option<Sheet> {
    let LabOperator::Program(program) = focus.labs.plan().operator(focus.vertex)? else {
        return None;
    };
    let runs = block_runs(focus);
    let mut sheet = Sheet::default();
    draw_blocks(&mut sheet, program, &runs);

    // The block for a broadcast row runs for no key.
    let latest = runs.iter().find(|run| run.block != Block::Broadcast);
    let task = focus
        .tasks()
        .find(|task| latest.is_none_or(|run| run.task == task.subtask()))?;
    let state = task.keyed_state()?;
    let key = latest.map(|run| run.key);

    let heading = match key {
        Some(key) if !key.is_empty() => {
            format!("the state of {}", focus.names().key(focus.vertex, key))
        }
        _ => "the state".into(),
    };
    sheet.small(point(STATES_LEFT, 18.0), 400.0, "muted", &heading);
    draw_states(&mut sheet, program, state, key, focus.names());
    let timers = timers_of(state, key, focus.names());
    sheet.small(
        point(STATES_LEFT, 222.0),
        RIGHT - STATES_LEFT,
        "progress toned",
        &timers,
    );
    Some(sheet)
}

/// Newest first.
fn block_runs(focus: OperatorFocus<'_>) -> Vec<BlockRun<'_>> {
    let runs = focus.events().filter_map(|logged| match *logged.event {
        OperatorEvent::Ran {
            ref key,
            block,
            emitted,
        } => Some(BlockRun {
            task: logged.task,
            key,
            block,
            emitted,
        }),
        _ => None,
    });
    runs.collect()
}

fn draw_blocks(sheet: &mut Sheet, program: &Program, runs: &[BlockRun<'_>]) {
    sheet.small(
        point(LEFT, 18.0),
        240.0,
        "muted",
        "blocks, and what each has done",
    );
    let pitch = (200.0 / program.blocks.len() as f64).min(54.0);
    for (line, &(block, _)) in program.blocks.iter().enumerate() {
        let at = point(LEFT, 30.0 + pitch * line as f64);
        let tone = match runs.first() {
            Some(latest) if latest.block == block => Some(if latest.emitted > 0 {
                CARD_DONE
            } else {
                CARD_ACTIVE
            }),
            _ => None,
        };
        sheet.card(at, (246.0, pitch - 8.0), tone, block.words());

        let own_runs = || runs.iter().filter(|run| run.block == block);
        let count = own_runs().count() as u64;
        if pitch <= SECOND_LINE_ROOM {
            let times = format!("{}×", thousands(count));
            sheet.text(
                Font::Small,
                at.plus(238.0, 17.0),
                Anchor::End,
                "muted",
                &times,
            );
            continue;
        }
        let emitted = own_runs().map(|run| run.emitted).sum();
        let story = match count {
            0 if block == Block::Merge => "is not needed without a window".into(),
            0 => "has not run".into(),
            _ => format!(
                "ran {}×, and gave {}",
                thousands(count),
                counted(emitted, "row")
            ),
        };
        sheet.small(at.plus(9.0, 35.0), 228.0, "muted", &story);
    }
}

/// A card for each state that the program declares.
fn draw_states(
    sheet: &mut Sheet,
    program: &Program,
    state: &KeyedState,
    key: Option<&Row>,
    names: Names<'_>,
) {
    let keyed = state
        .namespaces()
        .find(|(namespace, _)| is_of_key(namespace, key));
    let keyed = keyed.map(|(_, entries)| entries);
    let broadcast = state.get(&KeyNamespace::of_group(KeyGroup::BROADCAST_STATE));

    // With a MERGE block, the second half of the states are those of the other accumulator.
    let has_merge = program.block(Block::Merge).is_some();
    let own_states = program.states.len() / if has_merge { 2 } else { 1 };
    let shown = own_states.min(STATES_MAX);
    let pitch = ((RIGHT - STATES_LEFT + 10.0) / shown as f64).min(300.0);
    for (position, declared) in program.states[..shown].iter().enumerate() {
        let entries: Option<&StateEntries> = if declared.is_broadcast {
            broadcast.as_deref()
        } else {
            keyed.as_deref()
        };
        let rows = entries
            .into_iter()
            .flat_map(|entries| program_state::rows_of(program, position, entries));
        let at = point(STATES_LEFT + pitch * position as f64, 30.0);
        draw_state(sheet, at, pitch, declared, &rows.collect::<Vec<_>>(), names);
    }
}

fn draw_state(
    sheet: &mut Sheet,
    at: Point,
    pitch: f64,
    declared: &ProgramState,
    rows: &[&[Value]],
    names: Names<'_>,
) {
    let scope = if declared.is_broadcast {
        "broadcast, "
    } else {
        ""
    };
    let size = match declared.kind {
        StateKind::Value => "value".into(),
        _ => counted(rows.len() as u64, "row"),
    };
    sheet.card(
        at,
        (pitch - 10.0, 172.0),
        None,
        &format!("{} · {scope}{size}", declared.name),
    );

    let shown = &declared.columns[..declared.columns.len().min(COLUMNS_MAX)];
    let width = (pitch - 24.0) / shown.len() as f64;
    let columns: Vec<(&str, f64)> = shown.iter().map(|column| (&*column.name, width)).collect();
    let mut lines: Vec<SheetLine> = Vec::new();
    for row in rows.iter().take(ROWS_MAX) {
        let values = row.iter().zip(types_of(shown));
        let cells =
            values.map(|(value, data_type)| names.brief(std::slice::from_ref(value), [data_type]));
        lines.push(("", cells.collect()));
    }
    sheet.table(at.plus(9.0, 22.0 + LINE), &columns, &lines);
}

/// Says what a key's timers wait for. Empty if the key has none.
fn timers_of(state: &KeyedState, key: Option<&Row>, names: Names<'_>) -> String {
    let awaited = |domain: TimeDomain, time: EventTime| match domain {
        TimeDomain::ProcessingTime => format!("{} by the clock", Time::at_wall_clock(time.0)),
        _ if time.is_finite() => names.clock(time),
        _ => "the end of the input".into(),
    };
    let timers = state
        .timers()
        .iter()
        .filter(|(.., namespace)| is_of_key(namespace, key));
    let list = comma_list(
        timers
            .take(TIMERS_MAX)
            .map(|(domain, time, _)| awaited(domain, time)),
    );
    if list.is_empty() {
        list
    } else {
        format!("waits for {list}")
    }
}

/// Broadcast state has the empty key, and must not be taken for the state of a program without one.
fn is_of_key(namespace: &KeyNamespace, key: Option<&Row>) -> bool {
    namespace.group() != KeyGroup::BROADCAST_STATE
        && key.is_some_and(|key| *key == namespace.key().values())
}
