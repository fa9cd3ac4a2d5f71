//! One subtask's LSM tree, newest first, with the path of a read. Below it are the files in
//! checkpoint storage.

use super::Sight;
use crate::base::error::comma_list;
use crate::base::units::counted;
use crate::data::{DataType, Row, Value};
use crate::engine::marks;
use crate::engine::sheet::{DONE, LEFT, LINE, LIT, RIGHT, Sheet};
use crate::flink::checkpoint::StoredFile;
use crate::flink::state::lsm::{LsmEntry, LsmItem};
use crate::protocol::scene::point;
use crate::protocol::{Anchor, Font};

const RUNS_MAX: usize = 7;
const ENTRIES_MAX: usize = 5;
const PITCH: f64 = (RIGHT - LEFT + 8.0) / RUNS_MAX as f64;
const CARD_TOP: f64 = 30.0;
const CARD_HEIGHT: f64 = 126.0;

/// A tree knows no types. These are good enough to tell entries apart.
fn words(sight: Sight<'_>, row: &Row) -> String {
    let guess = |value: &Value| match value {
        Value::Bool(_) => DataType::Boolean,
        Value::Float(_) => DataType::Double,
        Value::Text(_) => DataType::String,
        _ => DataType::BigInt,
    };
    let printed = |value: &Value| {
        if let Value::Decimal(digits) = value {
            digits.to_string()
        } else {
            sight.job.blueprint.values([(value, guess(value))])
        }
    };
    comma_list(row.iter().take(4).map(printed))
}

fn entry_words(sight: Sight<'_>, entry: &LsmEntry) -> String {
    match entry {
        LsmEntry::Put(row) => words(sight, row),
        LsmEntry::Delete => "deleted".into(),
        LsmEntry::Merge(amount) => format!("{amount:+}"),
    }
}

pub(super) fn draw(sight: Sight<'_>, sheet: &mut Sheet) -> Option<()> {
    let job = &sight.job.blueprint;
    let (task, state) = sight
        .states()
        .find(|(_, state)| state.entry_count() > 0)
        .or(sight.states().next())?;
    let (tree, name_of) = (state.lsm_tree()?, |key: &[Value]| {
        Some(job.key(sight.vertex, key))
            .filter(|it| !it.is_empty())
            .unwrap_or("all".into())
    });
    let (sought, files) = (tree.last_key(), tree.files().len());
    let path = sought.map(|key| tree.read_path(key)).unwrap_or_default();
    let story = sought.map_or(
        format!("The tree of {}, newest first.", job.task_name(task)),
        |key| {
            let found = path
                .iter()
                .flatten()
                .map(|entry| entry_words(sight, entry))
                .collect::<Vec<_>>();
            let answer = tree
                .get(key)
                .map_or("nothing".into(), |row| words(sight, &row));
            let finds = if found.len() > 1 {
                format!(" finds {}, and", found.join(" then "))
            } else {
                String::new()
            };
            format!(
                "A read of {} looks in {} of {},{finds} gives {answer}.",
                name_of(key.namespace.key().values()),
                path.len(),
                counted(files as u64 + 1, "place")
            )
        },
    );
    sheet.strong(
        point(LEFT, 18.0),
        RIGHT - LEFT,
        if sought.is_some() {
            "decision toned"
        } else {
            "muted"
        },
        &story,
    );

    for (place, run) in tree.runs().enumerate().take(RUNS_MAX) {
        let at = point(LEFT + PITCH * place as f64, CARD_TOP);
        if place + 1 == RUNS_MAX && files >= RUNS_MAX {
            sheet.card(
                at,
                (PITCH - 8.0, CARD_HEIGHT),
                None,
                &format!("{} older", files - place + 1),
            );
            break;
        }
        let is_compacting = place > 0 && tree.is_compacting(files - place);
        let heading = if place == 0 {
            "memtable".into()
        } else {
            format!("file {}", tree.files()[files - place].name())
        };
        sheet.card(
            at,
            (PITCH - 8.0, CARD_HEIGHT),
            path.get(place)
                .map(|found| if found.is_some() { DONE } else { LIT }),
            &heading,
        );
        let is_sought = |item: &LsmItem| Some(&item.key) == sought;
        let skipped = run
            .iter()
            .position(is_sought)
            .unwrap_or(0)
            .saturating_sub(ENTRIES_MAX - 1);
        for (line, item) in (2..).zip(run.iter().skip(skipped).take(ENTRIES_MAX)) {
            let (at, font) = (
                at.plus(9.0, LINE * f64::from(line) - 1.0),
                if is_sought(item) {
                    Font::SmallStrong
                } else {
                    Font::Small
                },
            );
            let value = font.fit(&entry_words(sight, &item.entry), 52.0);
            sheet.add(font.within(
                at,
                PITCH - 32.0 - font.width(&value),
                "",
                &name_of(item.key.namespace.key().values()),
            ));
            sheet.text(
                font,
                at.plus(PITCH - 26.0, 0.0),
                Anchor::End,
                if item.entry == LsmEntry::Delete {
                    "trouble toned"
                } else {
                    ""
                },
                &value,
            );
        }
        let (class, note) = match place {
            0 => (
                "muted",
                format!("{} of {}", run.len(), tree.memtable_capacity()),
            ),
            _ if is_compacting => ("trouble toned", "compacting".into()),
            _ => (
                "muted",
                format!(
                    "{} · tier {}",
                    tree.files()[files - place].size(),
                    tree.files()[files - place].tier()
                ),
            ),
        };
        sheet.small(at.plus(9.0, CARD_HEIGHT + 14.0), PITCH - 12.0, class, &note);
    }

    let held = &sight.job.storage.held;
    let mut stored: Vec<&StoredFile> = Vec::new();
    for file in held
        .iter()
        .rev()
        .flat_map(|it| it.parts.iter())
        .filter(|part| part.task == task)
        .flat_map(|part| part.files.iter().rev())
    {
        stored.extend(stored.iter().all(|known| !known.is(file)).then_some(file));
    }
    let heading = match &held[..] {
        [] => "In storage: nothing, since no checkpoint has completed".into(),
        _ => format!(
            "In storage for checkpoint {}: each file, and how many refer to it",
            comma_list(held.iter().rev().take(6).rev().map(|it| it.id))
        ),
    };
    sheet.small(point(LEFT, 196.0), RIGHT - LEFT, "muted", &heading);
    let mut x = LEFT;
    for file in stored {
        let is_new = held
            .last()
            .is_some_and(|latest| latest.files().any(|it| it.is(file) && !it.is_shared));
        let words = format!(
            "{}{} × {}",
            if is_new { "↑ " } else { "" },
            file.name,
            sight.job.storage.references(file)
        );
        let (pill, width) = marks::pill(
            point(x, 218.0),
            if is_new { "barrier" } else { "quiet" },
            &words,
        );
        x += width + 6.0;
        sheet.shapes.extend((x < RIGHT).then_some(pill));
    }
    Some(())
}
