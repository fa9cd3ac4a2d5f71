//! A program: its blocks, with the one that ran last lit, and the state of that key as tables.

use super::Sight;
use crate::base::error::comma_list;
use crate::base::units::{counted, thousands};
use crate::data::Value;
use crate::engine::sheet::{DONE, LEFT, LINE, LIT, RIGHT, Sheet};
use crate::expr::types_of;
use crate::flink::operators::event::OperatorEvent;
use crate::flink::operators::program_state;
use crate::flink::state::{KeyGroup, KeyNamespace, TimeDomain};
use crate::flink::time::EventTime;
use crate::labs::LabOperator;
use crate::plan::program::{Block, StateKind};
use crate::protocol::scene::point;
use crate::protocol::{Anchor, Font};
use crate::sim::Time;

const STATES_MAX: usize = 3;
const ROWS_MAX: usize = 6;
const STATES_LEFT: f64 = 290.0;

pub(super) fn draw(sight: Sight<'_>, sheet: &mut Sheet) -> Option<()> {
    let job = &sight.job.blueprint;
    let LabOperator::Program(program) = job.graph.lab_operators.get(&sight.vertex)? else {
        return None;
    };
    let runs = || {
        sight.remarks().filter_map(|(_, task, it)| {
            if let OperatorEvent::Ran {
                key,
                block,
                emitted,
            } = it
            {
                Some((task, key, *block, *emitted))
            } else {
                None
            }
        })
    };
    let last = runs().next();
    sheet.small(
        point(LEFT, 18.0),
        240.0,
        "muted",
        "blocks, and what each has done",
    );
    let pitch = (200.0 / program.blocks.len() as f64).min(54.0);
    for (line, (block, _)) in program.blocks.iter().enumerate() {
        let (at, own) = (
            point(LEFT, 30.0 + pitch * line as f64),
            runs().filter(|run| run.2 == *block),
        );
        let (count, emitted) = own.fold((0, 0), |(count, rows), run| (count + 1, rows + run.3));
        let tone = last
            .filter(|run| run.2 == *block)
            .map(|run| if run.3 > 0 { DONE } else { LIT });
        sheet.card(at, (246.0, pitch - 8.0), tone, block.words());
        let story = match count {
            0 if *block == Block::Merge => "is not needed without a window".into(),
            0 => "has not run".into(),
            _ => format!(
                "ran {}×, and gave {}",
                thousands(count),
                counted(emitted, "row")
            ),
        };
        if pitch > 44.0 {
            sheet.small(at.plus(9.0, 35.0), 228.0, "muted", &story);
        } else {
            sheet.text(
                Font::Small,
                at.plus(238.0, 17.0),
                Anchor::End,
                "muted",
                &format!("{}×", thousands(count)),
            );
        }
    }

    let keyed = runs().find(|run| run.2 != Block::Broadcast);
    let state = sight
        .states()
        .find(|(task, _)| keyed.is_none_or(|run| run.0 == *task))?
        .1;
    let is_own = |scope: &KeyNamespace| {
        scope.group() != KeyGroup::BROADCAST_STATE
            && keyed.is_some_and(|run| *run.1 == scope.key().values())
    };
    let (own, shared) = (
        state
            .namespaces()
            .find(|(scope, _)| is_own(scope))
            .map(|(_, maps)| maps),
        state.get(&KeyNamespace::of_group(KeyGroup::BROADCAST_STATE)),
    );
    let whose = keyed
        .filter(|run| !run.1.is_empty())
        .map_or(String::new(), |run| {
            format!(" of {}", job.key(sight.vertex, run.1))
        });
    sheet.small(
        point(STATES_LEFT, 18.0),
        400.0,
        "muted",
        &format!("the state{whose}"),
    );
    let states = &program.states[..program.states.len()
        / if program.block(Block::Merge).is_some() {
            2
        } else {
            1
        }];
    let width = ((RIGHT - STATES_LEFT + 10.0) / states.len().min(STATES_MAX) as f64).min(300.0);
    for (position, declared) in states.iter().enumerate().take(STATES_MAX) {
        let (at, maps) = (
            point(STATES_LEFT + width * position as f64, 30.0),
            if declared.is_broadcast { &shared } else { &own },
        );
        let rows = || {
            maps.iter()
                .flat_map(|maps| program_state::rows_of(program, position, maps))
        };
        let kind = match declared.kind {
            StateKind::Value => "value".into(),
            _ => counted(rows().count() as u64, "row"),
        };
        sheet.card(
            at,
            (width - 10.0, 172.0),
            None,
            &format!(
                "{} · {}{kind}",
                declared.name,
                if declared.is_broadcast {
                    "broadcast, "
                } else {
                    ""
                }
            ),
        );
        let shown = &declared.columns[..declared.columns.len().min(4)];
        let columns: Vec<(&str, f64)> = shown
            .iter()
            .map(|column| (&*column.name, (width - 24.0) / shown.len() as f64))
            .collect();
        let cells = |row: &[Value]| {
            row.iter()
                .zip(types_of(shown))
                .map(|(value, of)| job.brief(std::slice::from_ref(value), [of]))
                .collect()
        };
        sheet.table(
            at.plus(9.0, 22.0 + LINE),
            &columns,
            &rows()
                .take(ROWS_MAX)
                .map(|row| ("", cells(row)))
                .collect::<Vec<_>>(),
        );
    }
    let timer = |(purpose, time, _): (TimeDomain, EventTime, &KeyNamespace)| match purpose {
        TimeDomain::ProcessingTime => format!("{} by the clock", Time::at_wall_clock(time.0)),
        _ if time.is_finite() => job.clock(time),
        _ => "the end of the input".into(),
    };
    let timers = comma_list(
        state
            .timers()
            .iter()
            .filter(|(.., scope)| is_own(scope))
            .take(6)
            .map(timer),
    );
    sheet.small(
        point(STATES_LEFT, 222.0),
        RIGHT - STATES_LEFT,
        "progress toned",
        &if timers.is_empty() {
            timers
        } else {
            format!("waits for {timers}")
        },
    );
    Some(())
}
