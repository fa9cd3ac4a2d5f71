//! A lake table: a card for each of its files, and a table of what its latest commits cost.
//!
//! The table shows the trade between the two ways to update a row. Copy-on-write reads and writes
//! many rows in each commit. Merge-on-read writes few, and leaves deletes that every later scan has
//! to apply.

use super::focus::OperatorFocus;
use crate::base::units::counted;
use crate::engine::sheet::{CARD_ACTIVE, CARD_TROUBLED, LEFT, RIGHT, Sheet, figures};
use crate::flink::state::{KeyNamespace, StateEntries};
use crate::labs::LabOperatorEvent;
use crate::labs::lake::{self, LakeFile, LakeWriter, PreparedCommit};
use crate::labs::operator_event::Commit;
use crate::labs::view::drawing::SheetLine;
use crate::protocol::Point;
use crate::protocol::scene::point;
use crate::sim::Time;

const FILES_MAX: usize = 8;
const COMMITS_MAX: usize = 5;
/// From the left of one card to the left of the next.
const PITCH: f64 = (RIGHT - LEFT + 6.0) / FILES_MAX as f64;
const CARD_SIZE: (f64, f64) = (PITCH - 6.0, 76.0);

pub(super) fn draw(focus: OperatorFocus<'_>) -> Option<Sheet> {
    let entries = focus.states().next()?.get(&KeyNamespace::singleton())?;
    let files: Vec<LakeFile> = lake::files::files(&entries).collect();
    let all_prepared = focus.labs.prepared_commits().iter();
    let prepared: Vec<&PreparedCommit> = all_prepared
        .filter(|prepared| focus.includes(prepared.task))
        .collect();

    let mut sheet = Sheet::default();
    sheet.strong(point(LEFT, 18.0), 420.0, "", &headline(&files, &prepared));
    if let Some(warning) = staleness(&entries, &prepared, focus.now) {
        sheet.small(point(RIGHT - 290.0, 18.0), 290.0, "trouble toned", &warning);
    }
    draw_files(&mut sheet, &files, &prepared);
    draw_commits(&mut sheet, focus);
    Some(sheet)
}

fn headline(files: &[LakeFile], prepared: &[&PreparedCommit]) -> String {
    if let Some(oldest) = prepared.first() {
        let number = oldest.commit.number;
        return format!("Commit #{number} is written, and waits for its checkpoint.");
    }
    let rows = files.iter().map(|file| file.rows).sum();
    let deletes = files
        .iter()
        .map(|file| file.equality_deletes + file.position_deletes)
        .sum();
    format!(
        "A scan reads {} and {}, from {}.",
        counted(rows, "row"),
        counted(deletes, "delete"),
        counted(files.len() as u64, "file")
    )
}

/// Says how many changes readers cannot see yet, whether those are still buffered or are written
/// and not committed. `None` if the table is up to date.
fn staleness(entries: &StateEntries, prepared: &[&PreparedCommit], now: Time) -> Option<String> {
    let (buffered, buffered_since) = LakeWriter::pending(entries);
    let written: u64 = prepared
        .iter()
        .map(|prepared| prepared.commit.changes)
        .sum();
    let unseen = buffered + written;
    if unseen == 0 {
        return None;
    }
    let age = match prepared.first() {
        Some(oldest) => oldest.commit.staleness + (now - oldest.written),
        None => now - Time::at_wall_clock(buffered_since.0),
    };
    Some(format!(
        "{} unseen, the oldest for {age}",
        counted(unseen, "change")
    ))
}

/// The newest files, oldest first. If there are too many, the first card stands for all the rest.
fn draw_files(sheet: &mut Sheet, files: &[LakeFile], prepared: &[&PreparedCommit]) {
    let hidden = files.len().saturating_sub(FILES_MAX);
    let newest_commit = files.iter().map(|file| file.commit).max();
    for (column, file) in files[hidden..].iter().enumerate() {
        let at = point(LEFT + PITCH * column as f64, 30.0);
        if column == 0 && hidden > 0 {
            sheet.card(at, CARD_SIZE, None, &format!("{} older", hidden + 1));
            continue;
        }
        if file.rows == 0 {
            sheet.card(
                at,
                CARD_SIZE,
                Some(CARD_TROUBLED),
                &format!("deletes {}", file.number),
            );
        } else {
            // Commit 0 stands for the rows that the table began with.
            let is_new = Some(file.commit) == newest_commit && file.commit > 0;
            sheet.card(
                at,
                CARD_SIZE,
                is_new.then_some(CARD_ACTIVE),
                &format!("data {}", file.number),
            );
        }
        draw_contents(sheet, at, file, prepared);
    }
}

fn draw_contents(sheet: &mut Sheet, card: Point, file: &LakeFile, prepared: &[&PreparedCommit]) {
    let mut lines = Vec::new();
    if file.rows > 0 {
        lines.push(("", counted(file.rows, "row")));
    }
    if file.equality_deletes > 0 {
        lines.push(("", format!("{} by key", file.equality_deletes)));
    }
    if file.position_deletes > 0 {
        lines.push(("", format!("{} by position", file.position_deletes)));
    }
    if prepared
        .iter()
        .any(|prepared| prepared.commit.number == file.commit)
    {
        lines.push(("muted", "not committed".into()));
    } else {
        lines.push(("muted", format!("commit {}", file.commit)));
    }
    for (line, (class, text)) in (0..).zip(lines) {
        sheet.small(
            card.plus(9.0, 35.0 + 16.0 * f64::from(line)),
            PITCH - 16.0,
            class,
            &text,
        );
    }
}

fn draw_commits(sheet: &mut Sheet, focus: OperatorFocus<'_>) {
    let newest_first = focus.lab_events().filter_map(|event| match event {
        LabOperatorEvent::Commit(commit, _) => Some(commit_line(commit)),
        _ => None,
    });
    let mut lines: Vec<SheetLine> = newest_first.take(COMMITS_MAX).collect();
    lines.reverse();
    let columns = [
        ("commit", 116.0),
        ("changes", 84.0),
        ("rows read", 96.0),
        ("rows written", 108.0),
        ("deletes written", 120.0),
        ("then a scan reads", 136.0),
        ("stale for", 96.0),
    ];
    sheet.table(point(LEFT, 132.0), &columns, &lines);
}

fn commit_line(commit: &Commit) -> SheetLine {
    let (class, name) = if commit.is_compaction {
        ("decision toned", format!("{}, compaction", commit.number))
    } else {
        ("", commit.number.to_string())
    };
    let mut cells = vec![name];
    cells.extend(figures([
        commit.changes,
        commit.rows_read,
        commit.rows_written,
        commit.deletes_written,
    ]));
    cells.push(format!("{} + {}", commit.scan_rows, commit.scan_deletes));
    cells.push(commit.staleness.to_string());
    (class, cells)
}
