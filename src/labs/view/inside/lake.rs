//! A lake table: its files, the changes that readers cannot yet see, and what each commit cost.

use super::Sight;
use crate::base::units::counted;
use crate::engine::sheet::{LEFT, LIT, RIGHT, Sheet, WARNED, figures};
use crate::flink::operators::event::OperatorEvent;
use crate::flink::state::KeyNamespace;
use crate::labs::LabOperatorEvent;
use crate::labs::lake::{LakeFile, LakeWriter, PreparedCommit, files};
use crate::protocol::scene::point;
use crate::sim::Time;

const FILES_MAX: usize = 8;
const PITCH: f64 = (RIGHT - LEFT + 6.0) / FILES_MAX as f64;
const COMMITS_MAX: usize = 5;

pub(super) fn draw(sight: Sight<'_>, sheet: &mut Sheet) -> Option<()> {
    let maps = sight.states().next()?.1.get(&KeyNamespace::singleton())?;
    let files: Vec<LakeFile> = files::files(&maps).collect();
    let (rows, deletes) = files.iter().fold((0, 0), |(rows, deletes), it| {
        (
            rows + it.rows,
            deletes + it.equality_deletes + it.position_deletes,
        )
    });
    let prepared: Vec<&PreparedCommit> = sight
        .job
        .prepared_commits
        .iter()
        .filter(|prepared| sight.includes(prepared.task))
        .collect();
    let scan = match prepared.first() {
        Some(oldest) => format!(
            "Commit #{} is written, and waits for its checkpoint.",
            oldest.commit.number
        ),
        None => format!(
            "A scan reads {} and {}, from {}.",
            counted(rows, "row"),
            counted(deletes, "delete"),
            counted(files.len() as u64, "file")
        ),
    };
    sheet.strong(point(LEFT, 18.0), 420.0, "", &scan);
    let (unwritten, since) = LakeWriter::pending(&maps);
    let unseen = unwritten
        + prepared
            .iter()
            .map(|prepared| prepared.commit.changes)
            .sum::<u64>();
    if unseen > 0 {
        let age = match prepared.first() {
            Some(oldest) => oldest.commit.staleness + (sight.now - oldest.written),
            None => sight.now - Time::at_wall_clock(since.0),
        };
        let words = format!("{} unseen, the oldest for {age}", counted(unseen, "change"));
        sheet.small(point(RIGHT - 290.0, 18.0), 290.0, "trouble toned", &words);
    }
    let (hidden, newest) = (
        files.len().saturating_sub(FILES_MAX),
        files.iter().map(|file| file.commit).max(),
    );
    for (place, file) in files[hidden..].iter().enumerate() {
        let at = point(LEFT + PITCH * place as f64, 30.0);
        if place == 0 && hidden > 0 {
            sheet.card(
                at,
                (PITCH - 6.0, 76.0),
                None,
                &format!("{} older", hidden + 1),
            );
            continue;
        }
        let (kind, tone) = if file.rows == 0 {
            ("deletes", Some(WARNED))
        } else {
            (
                "data",
                Some(LIT).filter(|_| Some(file.commit) == newest && file.commit > 0),
            )
        };
        sheet.card(
            at,
            (PITCH - 6.0, 76.0),
            tone,
            &format!("{kind} {}", file.number),
        );
        let counts = [
            (file.rows, counted(file.rows, "row")),
            (
                file.equality_deletes,
                format!("{} by key", file.equality_deletes),
            ),
            (
                file.position_deletes,
                format!("{} by position", file.position_deletes),
            ),
        ];
        let is_visible = prepared
            .iter()
            .all(|prepared| prepared.commit.number != file.commit);
        let origin = if is_visible {
            format!("commit {}", file.commit)
        } else {
            "not committed".into()
        };
        let lines = counts
            .into_iter()
            .filter(|(count, _)| *count > 0)
            .map(|(_, words)| ("", words))
            .chain([("muted", origin)]);
        for (line, (class, words)) in (0..).zip(lines) {
            sheet.small(
                at.plus(9.0, 35.0 + 16.0 * f64::from(line)),
                PITCH - 16.0,
                class,
                &words,
            );
        }
    }
    let line = |(.., remark): (_, _, &OperatorEvent)| {
        let OperatorEvent::Extension(LabOperatorEvent::Commit(it, _)) = remark else {
            return None;
        };
        let name = if it.is_compaction {
            format!("{}, compaction", it.number)
        } else {
            it.number.to_string()
        };
        let counts = figures([
            it.changes,
            it.rows_read,
            it.rows_written,
            it.deletes_written,
        ]);
        Some((
            if it.is_compaction {
                "decision toned"
            } else {
                ""
            },
            [
                vec![name],
                counts,
                vec![
                    format!("{} + {}", it.scan_rows, it.scan_deletes),
                    it.staleness.to_string(),
                ],
            ]
            .concat(),
        ))
    };
    let mut lines: Vec<_> = sight.remarks().filter_map(line).take(COMMITS_MAX).collect();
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
    Some(())
}
