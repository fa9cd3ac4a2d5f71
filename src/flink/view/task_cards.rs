//! The card of one streaming task: a source's offsets, an operator's state, or the sink's
//! transactions.

use super::dataflow_layout::CardFrame;
use super::notes::checkpoints::barrier_noun;
use crate::base::error::comma_list;
use crate::base::sorting::Sorting;
use crate::base::units::{counted, percent, thousands};
use crate::engine::marks;
use crate::flink::checkpoint::Handling;
use crate::flink::connectors::{SinkWriter, Source};
use crate::flink::graph::Head;
use crate::flink::operators::{KeyedOperator, StateDistribution};
use crate::flink::runtime::{ExecutionState, Holdup, Job, Slowdown, Task, TaskRole};
use crate::flink::state::{KeyGroup, KeyNamespace, KeyedState, StateEntries};
use crate::flink::time::EventTime;
use crate::protocol::scene::{point, rect};
use crate::protocol::{Anchor, Font, Point, Shape, Subject};
use crate::sim::Time;

const PAD: f64 = 12.0;
const LINE: f64 = 22.0;
const FIRST_LINE: f64 = 46.0;

/// The width and height of a card in a column of `crowd` cards.
pub fn size(head: &Head, crowd: u32) -> (f64, f64) {
    match (head, crowd) {
        (Head::Source(_), ..=3) => (136.0, 112.0),
        (Head::Source(_), _) => (136.0, 60.0),
        (Head::Keyed(_), ..=2) => (188.0, 162.0),
        (Head::Keyed(_), 3) => (188.0, 118.0),
        (Head::Keyed(_), _) => (188.0, 76.0),
        (Head::Relay | Head::Loop, ..=3) => (124.0, 84.0),
        (Head::Relay | Head::Loop, _) => (124.0, 60.0),
        (Head::Sink(_), ..=3) => (124.0, 126.0),
        (Head::Sink(_), _) => (124.0, 76.0),
    }
}

/// `holdups` are what the job's timers wait for.
pub fn card(job: &Job, task: &Task, frame: CardFrame, holdups: &[Holdup], now: Time) -> Shape {
    let (title, class) = (
        title(job, task),
        if is_deadlocked(job, task) {
            "task outlined trouble"
        } else {
            state_class(task)
        },
    );
    let mut shapes = vec![rect(
        Point::default(),
        frame.width,
        frame.height,
        9.0,
        "card",
    )];
    let mut title_room = frame.width - 2.0 * PAD;
    match (&task.role, task.life) {
        (TaskRole::Sink(writer), _) => {
            sink(job, task, writer, frame, &mut shapes);
            footer(job, task, frame, now, &mut shapes);
        }
        (_, ExecutionState::Down { has_crashed, .. }) => {
            let (tone, text) = if has_crashed {
                ("trouble toned", "crashed")
            } else {
                ("muted", "stopped")
            };
            shapes.push(Font::Strong.at(point(PAD, FIRST_LINE), Anchor::Start, tone, text));
        }
        (TaskRole::Source(rows, _), _) => source(job, (task, rows), frame, holdups, &mut shapes),
        (TaskRole::Relay, _) => {
            let passed = format!(
                "{} → {}",
                thousands(task.rows_in),
                counted(task.rows_out, "row")
            );
            shapes.push(Font::Body.within(point(PAD, FIRST_LINE), title_room, "muted", &passed));
            if frame.height > 70.0 {
                footer(job, task, frame, now, &mut shapes);
            }
        }
        (TaskRole::Keyed(operator, state), _) => {
            if task.watermark.time != EventTime::NONE {
                let time = Font::Strong.fit(&job.blueprint.brief_clock(task.watermark.time), 72.0);
                let width = Font::Strong.width(&time);
                shapes.push(marks::diamond(point(
                    frame.width - PAD - width - 12.0,
                    18.5,
                )));
                shapes.push(Font::Strong.at(
                    point(frame.width - PAD, 23.0),
                    Anchor::End,
                    "progress toned",
                    time,
                ));
                title_room -= width + 22.0;
            }
            state_lines(job, task, operator, state, frame, &mut shapes);
            footer(job, task, frame, now, &mut shapes);
        }
    }
    shapes.push(Font::Strong.within(point(PAD, 23.0), title_room, "", &title));
    let (name, label) = (
        job.blueprint.task_name(task.subtask),
        job.blueprint.describe(task.subtask),
    );
    Shape::Group {
        at: frame.at,
        class,
        key: Some(name),
        subject: Some(Subject::Task(task.subtask)),
        label: Some(label),
        shapes,
    }
}

fn title(job: &Job, task: &Task) -> String {
    match (&task.role, task.cursors()) {
        (TaskRole::Sink(_), _) if job.deployment.sinks().len() == 1 => "output".into(),
        (_, [only]) => format!("partition {}", only.partition),
        (_, several @ [_, ..]) => format!("{} partitions", several.len()),
        _ => format!("subtask {}", task.subtask.index),
    }
}

fn is_deadlocked(job: &Job, task: &Task) -> bool {
    job.deadlock
        .as_ref()
        .is_some_and(|deadlock| deadlock.tasks().contains(&task.subtask))
}

fn state_class(task: &Task) -> &'static str {
    match task.life {
        ExecutionState::Down {
            has_crashed: true, ..
        } => "task outlined trouble",
        ExecutionState::Down { .. } | ExecutionState::Exited => "task stopped",
        _ if task.drag != Slowdown::NONE || task.replay().is_some() => "task outlined trouble",
        _ if task.handover.is_some() => "task outlined decision",
        _ if task.gate.round().is_some() => "task outlined barrier",
        _ if task.watermarks().is_idle() => "task stopped",
        _ => "task",
    }
}

fn source(
    job: &Job,
    (task, source): (&Task, &Source),
    frame: CardFrame,
    holdups: &[Holdup],
    shapes: &mut Vec<Shape>,
) {
    let room = frame.width - 2.0 * PAD;
    let offsets = match task.cursors() {
        [] => "no partition".into(),
        [only] => {
            let (position, total) = (
                only.position,
                source.partitions[only.partition]
                    .len()
                    .filter(|_| !source.stays_open),
            );
            let offset = format!("offset {}", thousands(position.offset));
            total
                .map(|rows| format!("{offset} of {}", thousands(rows)))
                .filter(|both| Font::Body.width(both) <= room)
                .unwrap_or(offset)
        }
        several => {
            format!(
                "offsets {}",
                comma_list(several.iter().take(8).map(|cursor| cursor.position.offset))
            )
        }
    };
    let is_silent = task.watermark.time == EventTime::NONE && !task.watermarks().is_idle();
    let is_holdup = |holdup: &Holdup| match *holdup {
        Holdup::NoPartition(holder)
        | Holdup::Partition {
            task: holder,
            is_behind: true,
            watermark: EventTime::NONE,
            ..
        } => is_silent && holder.vertex == task.subtask.vertex,
        _ => false,
    };
    let badge = match task.saved {
        _ if let Some(drag) = task
            .cursors()
            .iter()
            .map(|it| it.drag)
            .chain([task.drag])
            .find_map(drag_words) =>
        {
            Some(("trouble", drag))
        }
        _ if task.life == ExecutionState::Exited => Some(("quiet", "exited".into())),
        _ if job.halt.is_some() => Some(("trouble", "halted".into())),
        _ if job.deployment.is_backpressured(task) => Some(("trouble", "backpressured".into())),
        _ if holdups.iter().any(is_holdup) => Some(("trouble", "holds time back".into())),
        _ if task.watermarks().is_idle() => Some(("decision", "idle".into())),
        Some((id, _)) => Some(("barrier", format!("✓ saved {id}"))),
        None if let Some(id) = task.restored => Some(("decision", format!("restored {id}"))),
        None => (source.stays_open && !task.is_drained).then(|| ("quiet", "stays open".into())),
    };
    if frame.height < 100.0 {
        let trouble = badge
            .filter(|(tone, _)| *tone == "trouble")
            .map(|(_, text)| ("trouble toned", text));
        let (class, text) = trouble.unwrap_or(("muted", offsets));
        return shapes.push(Font::Body.within(point(PAD, FIRST_LINE), room, class, &text));
    }
    shapes.push(Font::Body.within(point(PAD, FIRST_LINE), room, "muted", &offsets));
    if task.watermark.time != EventTime::NONE && !source.is_passive {
        let time = job.blueprint.brief_clock(task.watermark.time);
        shapes.push(marks::diamond(point(PAD + 8.0, FIRST_LINE + LINE - 4.5)));
        shapes.push(Font::Strong.within(
            point(PAD + 22.0, FIRST_LINE + LINE),
            room - 22.0,
            "progress toned",
            &time,
        ));
    }
    shapes.extend(badge.map(|(tone, text): (_, String)| {
        marks::pill(point(PAD, frame.height - 20.0), tone, &text).0
    }));
}

/// `None` at the usual speed.
pub(crate) fn drag_words(drag: Slowdown) -> Option<String> {
    match drag {
        Slowdown::NONE => None,
        Slowdown::Stalled => Some("stalled".into()),
        Slowdown::Slowed(factor) => Some(format!("slowed {}×", thousands(factor.into()))),
    }
}

/// One line for each key and window, oldest window first.
fn state_lines(
    job: &Job,
    task: &Task,
    operator: &KeyedOperator,
    state: &KeyedState,
    frame: CardFrame,
    shapes: &mut Vec<Shape>,
) {
    const SORTED_MAX: usize = 200;
    let (lines, total) = (
        ((frame.height - FIRST_LINE - 6.0) / LINE) as usize,
        state.namespace_count(),
    );
    let mut scopes: Vec<(KeyNamespace, _)> = state.namespaces().take(SORTED_MAX).collect();
    scopes.order_by_key(|(scope, _)| (scope.window(), scope.key().values().to_vec()));
    for (line, (scope, maps)) in scopes.into_iter().take(lines).enumerate() {
        let at = point(PAD, FIRST_LINE + LINE * line as f64 + 2.0);
        if line + 1 == lines && total > lines {
            let count = if line == 0 {
                format!("{} entries", thousands(total as u64))
            } else {
                format!("and {} more", thousands((total - line) as u64))
            };
            shapes.push(Font::Small.at(at.plus(0.0, -1.0), Anchor::Start, "muted", count));
            break;
        }
        let key = job.blueprint.key(task.subtask.vertex, scope.key().values());
        let value = Font::Strong.fit(
            &held(job, operator, &maps),
            if scope.window().is_some() { 64.0 } else { 96.0 },
        );
        let whose = match scope.group() {
            KeyGroup::BROADCAST_STATE
                if operator.layout().distributions[0] != StateDistribution::Broadcast =>
            {
                "broadcast".into()
            }
            KeyGroup::OPERATOR_STATE => "its own".into(),
            _ if key.is_empty() => "all rows".into(),
            _ => key,
        };
        let name = scope
            .window()
            .map_or(whose, |window| job.blueprint.span(window));
        let first_key = job.blueprint.key(
            task.subtask.vertex,
            &scope.key().values()[..scope.key().values().len().min(1)],
        );
        shapes.push(marks::dot(at.plus(9.0, -4.5), &first_key, false));
        shapes.push(Font::Body.within(
            at.plus(26.0, 0.0),
            frame.width - 2.0 * PAD - 32.0 - Font::Strong.width(&value),
            "muted",
            &name,
        ));
        shapes.push(Font::Strong.at(point(frame.width - PAD, at.y), Anchor::End, "", value));
    }
}

/// What an operator holds for one key: the results so far, the one row, or the number of rows.
pub(crate) fn held(job: &Job, operator: &KeyedOperator, maps: &StateEntries) -> String {
    const COUNTED_MAX: usize = 999;
    let count = |port: usize| {
        let kept = operator.logic().kept_rows(maps).into_iter();
        kept.filter(|kept| kept.port == port)
            .flat_map(|kept| kept.rows)
            .take(COUNTED_MAX)
            .count() as u64
    };
    let more = if maps.len() > COUNTED_MAX { "+" } else { "" };
    let own = operator.logic().summarize_state(maps);
    match (
        operator.describe_state(maps, job.blueprint.dialect).next(),
        operator.layout().columns.len(),
    ) {
        _ if let [first, rest @ ..] = &own[..] => {
            match rest.iter().filter(|other| other.role == first.role).count() {
                _ if first.values.is_empty() => first.role.clone(),
                0 => job
                    .blueprint
                    .values(first.values.iter().map(|(value, of)| (value, *of))),
                others => format!("{}{} rows", others + 1, if others >= 7 { "+" } else { "" }),
            }
        }
        (Some(results), 1) if count(0) == 0 && operator.logic().accumulators().is_some() => job
            .blueprint
            .values(results.values.iter().map(|(value, of)| (value, *of))),
        (_, 2) => format!("{} × {}{more}", count(0), count(1)),
        _ if count(0) == 0 => String::new(),
        _ => counted(count(0), "row") + more,
    }
}

fn footer(job: &Job, task: &Task, frame: CardFrame, now: Time, shapes: &mut Vec<Shape>) {
    let (busy, inputs) = (
        task.load(now).busy.ratio(now - task.up_since),
        task.inputs.len(),
    );
    let (class, text) = match (task.gate.round(), task.saved) {
        _ if let Some(drag) = drag_words(task.drag) => ("trouble toned", drag),
        _ if is_deadlocked(job, task) => ("trouble toned", "deadlock".into()),
        _ if task.life == ExecutionState::Exited => ("muted", "exited".into()),
        _ if let Some(replay) = task.replay() => (
            "trouble toned",
            if now < replay.begins {
                "crashed"
            } else {
                "replaying"
            }
            .into(),
        ),
        _ if let Some(handover) = &task.handover => match handover.held_rows() {
            _ if handover.pauses => ("trouble toned", "paused for a move".into()),
            0 => ("decision toned", "in a move".into()),
            rows => (
                "trouble toned",
                format!("{} held for state", counted(rows, "row")),
            ),
        },
        (Some(round), _) => {
            let (id, noun) = (round.barrier.id, barrier_noun(round.barrier.protocol));
            let seen = format!("{} of {inputs} {noun}s", inputs - round.awaited().count());
            let (verb, progress) = match (round.handling, &task.saving) {
                (Handling::Record, Some(saving)) => (
                    "recording",
                    counted(
                        saving
                            .in_flight
                            .iter()
                            .map(|run| run.changes.len() as u64)
                            .sum(),
                        "row",
                    ),
                ),
                (Handling::Count, _) => ("counting", seen),
                _ => ("aligning", seen),
            };
            (
                "barrier toned",
                if frame.width < 150.0 {
                    format!("{verb} {id}")
                } else {
                    format!("{verb} {id} · {progress}")
                },
            )
        }
        _ if let rows @ 1.. = task.stored_rows() => {
            ("decision toned", format!("{} to replay", thousands(rows)))
        }
        _ if job.deployment.is_backpressured(task) => ("trouble toned", "backpressured".into()),
        (None, Some((id, size))) => ("muted", format!("saved {id} · {size}")),
        (None, None) if let Some(id) = task.restored => {
            ("decision toned", format!("restored {id}"))
        }
        (None, None) if busy >= 0.01 => ("muted", format!("busy {}", percent(busy.min(1.0)))),
        (None, None) if task.late_rows > 0 => (
            "trouble toned",
            format!("{} dropped", counted(task.late_rows, "late row")),
        ),
        (None, None) => return,
    };
    shapes.push(Font::SmallStrong.within(
        point(PAD, frame.height - 11.0),
        frame.width - 2.0 * PAD + 6.0,
        class,
        &text,
    ));
}

fn sink(job: &Job, task: &Task, writer: &SinkWriter, frame: CardFrame, shapes: &mut Vec<Shape>) {
    let is_own =
        |(index, _): &(u32, u64)| *index == writer.index || job.deployment.sinks().len() == 1;
    let shown = job
        .outside
        .rows_shown()
        .filter(is_own)
        .map(|(_, rows)| rows as usize)
        .sum();
    let count = |rows: usize, state: &str| format!("{} {state}", thousands(rows as u64));
    let mut lines = vec![(
        Font::Strong,
        "progress toned",
        match (writer.sink.keeps_rows, writer.sink.is_transactional) {
            (false, _) => count(task.rows_in as usize, "discarded"),
            (_, true) => count(shown, "committed"),
            (_, false) => count(shown, "written"),
        },
    )];
    if writer.sink.is_transactional && frame.height > 100.0 {
        let class = |rows: usize| if rows > 0 { "" } else { "muted" };
        lines.push((
            Font::Body,
            class(writer.prepared_rows()),
            count(writer.prepared_rows(), "prepared"),
        ));
        lines.push((
            Font::Body,
            class(writer.open.len()),
            count(writer.open.len(), "open"),
        ));
    }
    for (line, (font, class, text)) in lines.into_iter().enumerate() {
        shapes.push(font.within(
            point(PAD, FIRST_LINE + 21.0 * line as f64 + 2.0),
            frame.width - PAD - 4.0,
            class,
            &text,
        ));
    }
}
