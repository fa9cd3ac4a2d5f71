//! One subtask's LSM tree, with the path of a read.
//!
//! Each sorted run is a card: the memtable on the left, and then the files from newest to oldest. A
//! read visits them in that order, and the cards are lit as far as it has to go for the latest key.
//! Below them are the files in checkpoint storage, which incremental checkpoints share.

use super::focus::OperatorFocus;
use crate::base::error::comma_list;
use crate::base::units::counted;
use crate::data::{DataType, Row, Value};
use crate::engine::marks;
use crate::engine::sheet::{CARD_ACTIVE, CARD_DONE, LEFT, LINE, RIGHT, Sheet};
use crate::flink::checkpoint::{CheckpointStorage, StoredFile};
use crate::flink::runtime::Task;
use crate::flink::state::lsm::{LsmEntry, LsmItem, LsmKey, LsmTree};
use crate::labs::view::drawing::trouble_if;
use crate::protocol::scene::point;
use crate::protocol::{Anchor, Font, Point, Subtask};

const RUNS_MAX: usize = 7;
const ENTRIES_MAX: usize = 5;
const VALUES_MAX: usize = 4;
const CHECKPOINTS_MAX: usize = 6;
/// From the left of one card to the left of the next.
const PITCH: f64 = (RIGHT - LEFT + 8.0) / RUNS_MAX as f64;
const CARD_TOP: f64 = 30.0;
const CARD_HEIGHT: f64 = 126.0;
const CARD_SIZE: (f64, f64) = (PITCH - 8.0, CARD_HEIGHT);

struct TreePicture<'a> {
    focus: OperatorFocus<'a>,
    tree: &'a LsmTree,
    /// The key whose read is shown. `None` until the tree has been used.
    sought: Option<&'a LsmKey>,
    /// For each run that the read visits, what it finds there.
    path: Vec<Option<&'a LsmEntry>>,
}

pub(super) fn draw(focus: OperatorFocus<'_>) -> Option<Sheet> {
    let has_entries = |task: &&Task| {
        task.keyed_state()
            .is_some_and(|state| state.entry_count() > 0)
    };
    let task = focus.tasks().find(has_entries).or(focus.tasks().next())?;
    let tree = task.keyed_state()?.lsm_tree()?;
    let sought = tree.last_key();
    let path = sought.map_or(Vec::new(), |key| tree.read_path(key));
    let picture = TreePicture {
        focus,
        tree,
        sought,
        path,
    };

    let mut sheet = Sheet::default();
    let (class, heading) = match sought {
        Some(key) => ("decision toned", picture.story_of_read(key)),
        None => (
            "muted",
            format!(
                "The tree of {}, newest first.",
                focus.plan().task_name(task.subtask())
            ),
        ),
    };
    sheet.strong(point(LEFT, 18.0), RIGHT - LEFT, class, &heading);
    picture.draw_runs(&mut sheet);
    draw_storage(&mut sheet, &focus.job.external().storage, task.subtask());
    Some(sheet)
}

impl TreePicture<'_> {
    fn story_of_read(&self, key: &LsmKey) -> String {
        let places = counted(self.tree.files().len() as u64 + 1, "place");
        let mut story = format!(
            "A read of {} looks in {} of {places},",
            self.key_text(key),
            self.path.len()
        );
        // A read finds several entries if it has merge operands to add up.
        let found: Vec<String> = self
            .path
            .iter()
            .flatten()
            .map(|entry| self.entry_text(entry))
            .collect();
        if found.len() > 1 {
            story += &format!(" finds {}, and", found.join(" then "));
        }
        let answer = self
            .tree
            .get(key)
            .map_or("nothing".into(), |row| self.row_text(&row));
        format!("{story} gives {answer}.")
    }

    /// If there are too many runs, the last card stands for all the rest.
    fn draw_runs(&self, sheet: &mut Sheet) {
        let files = self.tree.files();
        for (column, run) in self.tree.runs().enumerate() {
            let at = point(LEFT + PITCH * column as f64, CARD_TOP);
            if column + 1 == RUNS_MAX && files.len() >= RUNS_MAX {
                sheet.card(
                    at,
                    CARD_SIZE,
                    None,
                    &format!("{} older", files.len() - column + 1),
                );
                return;
            }

            let heading;
            let mut footer_class = "muted";
            let footer;
            if column == 0 {
                heading = "memtable".into();
                footer = format!("{} of {}", run.len(), self.tree.memtable_capacity());
            } else {
                // The tree lists its files from oldest to newest.
                let position = files.len() - column;
                let file = &files[position];
                heading = format!("file {}", file.name());
                if self.tree.is_compacting(position) {
                    footer_class = "trouble toned";
                    footer = "compacting".into();
                } else {
                    footer = format!("{} · tier {}", file.size(), file.tier());
                }
            }
            let tone = self.path.get(column).map(|found| {
                if found.is_some() {
                    CARD_DONE
                } else {
                    CARD_ACTIVE
                }
            });
            sheet.card(at, CARD_SIZE, tone, &heading);
            self.draw_entries(sheet, at, run);
            sheet.small(
                at.plus(9.0, CARD_HEIGHT + 14.0),
                PITCH - 12.0,
                footer_class,
                &footer,
            );
        }
    }

    /// A few entries of a run, scrolled so that the one that is sought is among them.
    fn draw_entries(&self, sheet: &mut Sheet, card: Point, run: &[LsmItem]) {
        let is_sought = |item: &LsmItem| Some(&item.key) == self.sought;
        let position = run.iter().position(is_sought).unwrap_or(0);
        let skipped = position.saturating_sub(ENTRIES_MAX - 1);
        for (line, item) in (2..).zip(run.iter().skip(skipped).take(ENTRIES_MAX)) {
            let at = card.plus(9.0, LINE * f64::from(line) - 1.0);
            let font = if is_sought(item) {
                Font::SmallStrong
            } else {
                Font::Small
            };
            let value = font.fit(&self.entry_text(&item.entry), 52.0);
            let key_room = PITCH - 32.0 - font.width(&value);
            sheet.add(font.within(at, key_room, "", &self.key_text(&item.key)));
            let class = trouble_if(item.entry == LsmEntry::Delete);
            sheet.text(font, at.plus(PITCH - 26.0, 0.0), Anchor::End, class, &value);
        }
    }

    /// An operator without a key has one entry for "all" its rows.
    fn key_text(&self, key: &LsmKey) -> String {
        let text = self
            .focus
            .names()
            .key(self.focus.vertex, key.namespace.key().values());
        if text.is_empty() { "all".into() } else { text }
    }

    fn entry_text(&self, entry: &LsmEntry) -> String {
        match entry {
            LsmEntry::Put(row) => self.row_text(row),
            LsmEntry::Delete => "deleted".into(),
            LsmEntry::Merge(amount) => format!("{amount:+}"),
        }
    }

    fn row_text(&self, row: &Row) -> String {
        comma_list(
            row.iter()
                .take(VALUES_MAX)
                .map(|value| self.value_text(value)),
        )
    }

    /// A tree knows no types, so they are guessed. That is good enough to tell entries apart.
    fn value_text(&self, value: &Value) -> String {
        let data_type = match value {
            Value::Decimal(digits) => return digits.to_string(),
            Value::Bool(_) => DataType::Boolean,
            Value::Float(_) => DataType::Double,
            Value::Text(_) => DataType::String,
            _ => DataType::BigInt,
        };
        self.focus.names().values([(value, data_type)])
    }
}

/// A pill for each of a task's files in storage, with its count of references. Those that the
/// latest checkpoint has uploaded stand out.
fn draw_storage(sheet: &mut Sheet, storage: &CheckpointStorage, task: Subtask) {
    let checkpoints = storage.checkpoints();
    let heading = if checkpoints.is_empty() {
        "In storage: nothing, since no checkpoint has completed".into()
    } else {
        let newest = &checkpoints[checkpoints.len().saturating_sub(CHECKPOINTS_MAX)..];
        let ids = comma_list(newest.iter().map(|checkpoint| checkpoint.id));
        format!("In storage for checkpoint {ids}: each file, and how many refer to it")
    };
    sheet.small(point(LEFT, 196.0), RIGHT - LEFT, "muted", &heading);

    let mut x = LEFT;
    for file in stored_files(storage, task) {
        let is_its_upload = |other: &StoredFile| other.is_same_file(file) && !other.is_shared;
        let is_new = checkpoints
            .last()
            .is_some_and(|latest| latest.files().any(is_its_upload));
        let (arrow, tone) = if is_new {
            ("↑ ", "barrier")
        } else {
            ("", "quiet")
        };
        let text = format!("{arrow}{} × {}", file.name, storage.references(file));
        let (pill, width) = marks::pill(point(x, 218.0), tone, &text);
        x += width + 6.0;
        if x >= RIGHT {
            return;
        }
        sheet.add(pill);
    }
}

/// Each of a task's files once, newest first.
fn stored_files(storage: &CheckpointStorage, task: Subtask) -> Vec<&StoredFile> {
    let states = storage
        .checkpoints()
        .iter()
        .rev()
        .flat_map(|checkpoint| checkpoint.states.iter());
    let mut files: Vec<&StoredFile> = Vec::new();
    for state in states.filter(|state| state.subtask() == task) {
        for file in state.files().iter().rev() {
            if !files.iter().any(|known| known.is_same_file(file)) {
                files.push(file);
            }
        }
    }
    files
}
