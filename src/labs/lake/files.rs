//! The files of a lake table, which are never changed once written. A change is paid for in one of
//! two places.
//!
//! *Copy-on-write* writes each file that holds a changed row again, so readers see plain data.
//! *Merge-on-read* writes only the new rows and a file of deletes, which every reader has to apply
//! until a compaction. As in Iceberg, there are two kinds of delete:
//!
//! - An *equality* delete names a key, and hides its rows in strictly older commits.
//! - A *position* delete names a file and a position. A row that is replaced within its own commit
//!   needs one, since an equality delete would not reach it.
//!
//! The files are kept in the writer's state, so that a checkpoint covers them.

use std::collections::BTreeMap;

use crate::base::sorting::Sorting;
use crate::data::{Row, Value};
use crate::flink::state::{MapState, StateEntries, StateId, ValueState, state_value};
use crate::labs::operator_event::Commit;

/// A file has rows or deletes, and never both.
#[derive(Clone, Copy, Default)]
pub struct LakeFile {
    pub number: i64,
    /// The commit that wrote it.
    pub commit: i64,
    pub rows: u64,
    pub equality_deletes: u64,
    pub position_deletes: u64,
}

state_value!(LakeFile {
    number,
    commit,
    rows,
    equality_deletes,
    position_deletes
});

impl LakeFile {
    fn deletes(self) -> u64 {
        self.equality_deletes + self.position_deletes
    }
}

/// Where one version of a key's row is.
#[derive(Clone)]
struct RowAddress<R = Row> {
    key: R,
    commit: i64,
    file: i64,
    position: i64,
}

state_value!(RowAddress { ..key, commit, file, position });

impl RowAddress<&[Value]> {
    fn into_owned(self) -> RowAddress {
        let RowAddress {
            key,
            commit,
            file,
            position,
        } = self;
        RowAddress {
            key: key.to_vec(),
            commit,
            file,
            position,
        }
    }
}

struct EqualityDelete<R = Row> {
    key: R,
    commit: i64,
}

state_value!(EqualityDelete { ..key, commit });

pub(super) struct FilePosition {
    file: i64,
    position: i64,
}

state_value!(FilePosition { file, position });

/// The table's files, by number.
const FILES: MapState<i64, LakeFile> = MapState::new(StateId::Operator(0));
/// The rows of all data files, visible or not.
const ROWS: MapState<RowAddress, Row> = MapState::new(StateId::Operator(1));
const EQUALITY_DELETES: MapState<EqualityDelete, ()> = MapState::new(StateId::Operator(2));
const POSITION_DELETES: MapState<FilePosition, ()> = MapState::new(StateId::Operator(3));
const FILES_WRITTEN: ValueState<i64> = ValueState::new(StateId::Operator(4));

/// What is to become of one key.
pub(super) struct LakeChange {
    pub key: Row,
    /// `None` to delete it.
    pub row: Option<Row>,
}

/// The table's files, oldest first.
pub fn files(state: &StateEntries) -> impl Iterator<Item = LakeFile> {
    FILES.values(state)
}

/// The row that a reader sees for a key.
pub(super) fn visible_row<'a>(state: &'a StateEntries, key: &[Value]) -> Option<&'a [Value]> {
    visible_version(state, key).map(|(_, row)| row)
}

fn visible_version<'a>(
    state: &'a StateEntries,
    key: &[Value],
) -> Option<(RowAddress<&'a [Value]>, &'a [Value])> {
    ROWS.iter_under(state, key.to_vec())
        .find(|(address, _)| is_visible(state, address))
}

/// Whether no delete of either kind hides a row.
fn is_visible(state: &StateEntries, address: &RowAddress<&[Value]>) -> bool {
    let just_after = EqualityDelete {
        key: address.key.to_vec(),
        commit: address.commit + 1,
    };
    let next_delete = EQUALITY_DELETES.iter_from(state, just_after).next();
    if next_delete.is_some_and(|(delete, ())| delete.key == address.key) {
        return false;
    }
    let position = FilePosition {
        file: address.file,
        position: address.position,
    };
    POSITION_DELETES.get(state, position).is_none()
}

/// The last change of each key, in the order of the keys.
pub(super) fn last_change_of_each_key(log: &[LakeChange]) -> Vec<&LakeChange> {
    let mut changes: Vec<&LakeChange> = log.iter().rev().collect();
    // The sort is stable, so each key's last change stays ahead of its others.
    changes.order_by_key(|change| &change.key);
    changes.dedup_by(|a, b| a.key == b.key);
    changes
}

/// The rows that some changes put in the table.
fn new_rows<'a>(changes: impl IntoIterator<Item = &'a LakeChange>) -> Vec<Row> {
    changes
        .into_iter()
        .filter_map(|change| change.row.clone())
        .collect()
}

/// Writes the files of one commit, and counts what that costs.
pub(super) struct CommitWriter<'a> {
    pub state: &'a mut StateEntries,
    /// Where the table's key is among its columns.
    pub key_columns: &'a [usize],
    /// The most rows that a data file has.
    pub file_rows: usize,
    pub commit: Commit,
}

impl CommitWriter<'_> {
    /// Writes each file that holds a changed row again, and then files for the new keys.
    pub fn copy_on_write(&mut self, log: &[LakeChange]) {
        let mut to_old_keys: Vec<&LakeChange> = Vec::new();
        let mut to_new_keys: Vec<&LakeChange> = Vec::new();
        let mut touched_files = Vec::new();
        for change in last_change_of_each_key(log) {
            match visible_version(self.state, &change.key) {
                Some((address, _)) => {
                    touched_files.push(address.file);
                    to_old_keys.push(change);
                }
                None => to_new_keys.push(change),
            }
        }
        touched_files.order();

        let mut old_rows = self.remove_files(|file| touched_files.binary_search(&file).is_ok());
        old_rows.order_by_key(|(address, _)| address.file);
        let after_change = |(address, row): &(RowAddress, Row)| match to_old_keys
            .binary_search_by(|change| change.key.cmp(&address.key))
        {
            Ok(found) => to_old_keys[found].row.clone(),
            Err(_) => Some(row.clone()),
        };
        for of_file in old_rows.chunk_by(|(a, _), (b, _)| a.file == b.file) {
            let rows: Vec<Row> = of_file.iter().filter_map(after_change).collect();
            self.write_rows(&rows);
        }
        self.write_rows(&new_rows(to_new_keys));
    }

    /// Writes the new rows, and a file of deletes for the rows that they replace.
    pub fn merge_on_read(&mut self, log: &[LakeChange]) {
        let changed_keys = last_change_of_each_key(log)
            .into_iter()
            .map(|change| &change.key);
        let old_keys: Vec<&Row> = changed_keys
            .filter(|key| visible_row(self.state, key).is_some())
            .collect();

        // A real writer streams each row out as it comes, and so cannot leave out one that a later
        // change of the same commit replaces.
        let mut positions = self.write_rows(&new_rows(log)).into_iter();
        let mut written: BTreeMap<&Row, FilePosition> = BTreeMap::new();
        let mut replaced = Vec::new();
        for change in log {
            replaced.extend(written.remove(&change.key));
            if change.row.is_some() {
                written.insert(
                    &change.key,
                    positions.next().expect("each new row was written"),
                );
            }
        }

        let deletes = LakeFile {
            equality_deletes: old_keys.len() as u64,
            position_deletes: replaced.len() as u64,
            ..LakeFile::default()
        };
        for key in old_keys {
            EQUALITY_DELETES.put(
                self.state,
                EqualityDelete {
                    key: key.clone(),
                    commit: self.commit.number,
                },
                (),
            );
        }
        for position in replaced {
            POSITION_DELETES.put(self.state, position, ());
        }
        self.commit.deletes_written = deletes.deletes();
        if deletes.deletes() > 0 {
            self.add_file(deletes);
        }
    }

    /// Writes the whole table again as a reader sees it, which leaves no deletes.
    pub fn compact(&mut self) {
        let rows: Vec<Row> = self
            .remove_files(|_| true)
            .into_iter()
            .map(|(_, row)| row)
            .collect();
        EQUALITY_DELETES.clear(self.state);
        POSITION_DELETES.clear(self.state);
        self.write_rows(&rows);
    }

    pub fn finish(self) -> Commit {
        Commit {
            scan_rows: files(self.state).map(|file| file.rows).sum(),
            scan_deletes: files(self.state).map(LakeFile::deletes).sum(),
            ..self.commit
        }
    }

    /// Writes rows to as many new data files as they need, and returns where each row is.
    pub fn write_rows(&mut self, rows: &[Row]) -> Vec<FilePosition> {
        let mut positions = Vec::with_capacity(rows.len());
        for of_file in rows.chunks(self.file_rows) {
            let file = self.add_file(LakeFile {
                rows: of_file.len() as u64,
                ..LakeFile::default()
            });
            for (position, row) in (0..).zip(of_file) {
                let key = self
                    .key_columns
                    .iter()
                    .map(|&column| row[column].clone())
                    .collect();
                ROWS.put(
                    self.state,
                    RowAddress {
                        key,
                        commit: self.commit.number,
                        file,
                        position,
                    },
                    row.clone(),
                );
                positions.push(FilePosition { file, position });
            }
        }
        self.commit.rows_written += rows.len() as u64;
        positions
    }

    /// Lists a new file that has the counts of `contents`, and returns its number.
    fn add_file(&mut self, contents: LakeFile) -> i64 {
        let number = FILES_WRITTEN.get(self.state).unwrap_or(0) + 1;
        FILES_WRITTEN.set(self.state, number);
        FILES.put(
            self.state,
            number,
            LakeFile {
                number,
                commit: self.commit.number,
                ..contents
            },
        );
        number
    }

    /// Reads the chosen files and takes them out of the table. Returns their visible rows, by key.
    fn remove_files(&mut self, is_chosen: impl Fn(i64) -> bool) -> Vec<(RowAddress, Row)> {
        let chosen: Vec<LakeFile> = files(self.state)
            .filter(|file| is_chosen(file.number))
            .collect();
        for file in chosen {
            FILES.remove(self.state, file.number);
            self.commit.files_replaced += 1;
            self.commit.rows_read += file.rows + file.deletes();
        }

        let mut addresses = Vec::new();
        let mut visible = Vec::new();
        for (address, row) in ROWS
            .iter(self.state)
            .filter(|(address, _)| is_chosen(address.file))
        {
            if is_visible(self.state, &address) {
                visible.push((address.clone().into_owned(), row.to_vec()));
            }
            addresses.push(address.into_owned());
        }
        for address in addresses {
            ROWS.remove(self.state, address);
        }
        visible
    }
}
