//! One task and its secondary, under the rows that would have to be replayed to that.

use super::ROOM;
use crate::base::units::counted;
use crate::engine::marks;
use crate::engine::sheet::{LEFT, LIT, Sheet, WARNED};
use crate::flink::runtime::{Job, Task, TaskRole};
use crate::flink::state::{KeyNamespace, KeyedState};
use crate::flink::view::task_cards;
use crate::labs::load::LoadEvent;
use crate::protocol::Subtask;
use crate::protocol::scene::{layer, point};
use crate::sim::Time;

const DOTS_MAX: usize = 20;
const HALF: (f64, f64) = (ROOM / 2.0 - 10.0, 88.0);
const KEYS_MAX: usize = 3;

pub(super) fn draw(job: &Job, chosen: Option<Subtask>, now: Time, sheet: &mut Sheet) -> Option<()> {
    let protected = job
        .deployment
        .tasks
        .iter()
        .filter(|task| task.standby.is_some());
    let task =
        protected.min_by_key(|task| (Some(task.subtask) != chosen, task.replay().is_none()))?;
    let Task {
        role: TaskRole::Keyed(operator, state),
        standby: Some(standby),
        ..
    } = task
    else {
        return None;
    };

    let heading = format!(
        "Its senders keep {} for {}",
        counted(standby.logged_rows, "row"),
        job.blueprint.task_name(task.subtask)
    );
    sheet.card(
        point(LEFT, 6.0),
        (ROOM - 10.0, 64.0),
        standby.replay.map(|_| LIT),
        &heading,
    );
    let rows = standby
        .logged()
        .flat_map(|run| (0..run.len()).rev().map(move |row| (run, row)));
    let firsts = rows.take(DOTS_MAX).map(|(run, row)| {
        run.rows
            .columns()
            .first()
            .and_then(|it| job.blueprint.dialect.print(it.get(row), it.data_type()))
    });
    let firsts: Vec<Option<String>> = firsts.collect();
    let left = standby.logged_rows - standby.replay.map_or(0, |replay| replay.rows_done);
    let dot = |(age, first): (usize, &Option<String>)| {
        marks::dot(
            point(LEFT + 19.0 + 23.0 * (firsts.len() - 1 - age) as f64, 48.0),
            first.as_deref().unwrap_or_default(),
            age as u64 >= left,
        )
    };
    sheet.add(layer(firsts.iter().enumerate().map(dot)));

    let (tone, primary) = match standby.replay {
        Some(replay) if now < replay.begins => {
            (Some(WARNED), "Crashed. The secondary is on its way")
        }
        Some(_) => (Some(LIT), "Replaying the log"),
        None => (None, "Primary"),
    };
    let cards: [(f64, _, &str, &KeyedState); 2] = [
        (LEFT, tone, primary, state),
        (LEFT + ROOM / 2.0, None, "Secondary", &standby.secondary),
    ];
    for (x, tone, heading, state) in cards {
        sheet.card(point(x, 80.0), HALF, tone, heading);
        let line = |(scope, maps): (KeyNamespace, std::borrow::Cow<'_, _>)| {
            format!(
                "{} {}",
                job.blueprint.key(task.subtask.vertex, scope.key().values()),
                task_cards::held(job, operator, &maps)
            )
        };
        let lines: Vec<String> = state.namespaces().take(KEYS_MAX).map(line).collect();
        for place in 0..KEYS_MAX {
            let words = lines
                .get(place)
                .map_or(if place == 0 { "no state" } else { "" }, |line| line.trim());
            sheet.small(
                point(x + 9.0, 118.0 + 19.0 * place as f64),
                HALF.0 - 18.0,
                "",
                words,
            );
        }
    }
    let cost = format!(
        "Standing by has cost {} sent, {} of work, and a log of up to {}.",
        standby.sent,
        standby.worked,
        counted(standby.most_logged_rows, "row")
    );
    sheet.small(point(LEFT, 196.0), ROOM, "", &cost);
    let recovery = super::deeds(job).find_map(|event| match *event {
        LoadEvent::TookOver {
            task: own,
            rows,
            took,
        } if own == task.subtask => Some(format!(
            "Taking over took {took}, with {} replayed.",
            counted(rows, "row")
        )),
        _ => None,
    });
    sheet.strong(point(LEFT, 216.0), ROOM, "", &recovery.unwrap_or_default());
    Some(())
}
