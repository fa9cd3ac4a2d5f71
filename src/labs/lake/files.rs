//! The files of a lake table, which are never changed once written. A change is paid for in one of
//! two places.
//!
//! *Copy-on-write* writes each file that holds a changed row again, so readers see plain data.
//! *Merge-on-read* writes only the new rows and a file of deletes, which every reader has to apply
//! until a compaction. As in Iceberg, an *equality* delete hides the rows of its key from strictly
//! older commits. So a row that is replaced within its own commit takes a *position* delete.

use crate::base::sorting::Sorting;
use crate::data::{Row, Value};
use crate::flink::operators::event::Commit;
use crate::flink::state::{MapId, Maps};

/// By number: that number, the commit, the rows, and the two kinds of delete.
const FILES: MapId = MapId(0);
/// Each row of a data file, by its key, commit, file and position.
const ROWS: MapId = MapId(1);
/// By key and commit.
const EQUALITY_DELETES: MapId = MapId(2);
/// By file and position.
const POSITION_DELETES: MapId = MapId(3);
const FILES_WRITTEN: MapId = MapId(4);

/// A key, and its new row unless it is deleted.
pub type LakeChange = (Row, Option<Row>);

/// It has rows or deletes, never both.
#[derive(Clone, Copy)]
pub struct LakeFile {
    pub number: i64,
    pub commit: i64,
    pub rows: u64,
    pub equality_deletes: u64,
    pub position_deletes: u64,
}

/// One commit, as it is written.
pub struct Writing<'a> {
    pub maps: &'a mut Maps,
    pub key: &'a [usize],
    pub file_rows: usize,
    pub commit: Commit,
}

pub fn files(maps: &Maps) -> impl Iterator<Item = LakeFile> {
    maps.entries(FILES).map(|(_, row)| {
        let [number, commit, rows, equality, position] =
            std::array::from_fn(|at| row[at].cell().int());
        LakeFile {
            number,
            commit,
            rows: rows as u64,
            equality_deletes: equality as u64,
            position_deletes: position as u64,
        }
    })
}

fn file_of(entry: &Row) -> i64 {
    entry[entry.len() - 2].cell().int()
}

fn is_visible(maps: &Maps, entry: &Row) -> bool {
    let (key, [commit, place @ ..]) = entry
        .split_last_chunk::<3>()
        .expect("an entry ends with its place");
    let later = [key, &[Value::Int(commit.cell().int() + 1)]].concat();
    let is_deleted = maps
        .entries_from(EQUALITY_DELETES, later)
        .next()
        .is_some_and(|(deleted, _)| deleted.starts_with(key));
    !is_deleted && maps.get(POSITION_DELETES, place.to_vec()).is_none()
}

/// The row that a reader sees for a key, with its entry.
pub fn find<'a>(maps: &'a Maps, key: &[Value]) -> Option<(&'a Row, &'a Row)> {
    let mut versions = maps
        .entries_from(ROWS, key.to_vec())
        .take_while(|(entry, _)| entry.starts_with(key));
    versions.find(|(entry, _)| is_visible(maps, entry))
}

/// The last change of each key, in the order of the keys.
pub fn latest(log: &[LakeChange]) -> Vec<&LakeChange> {
    let mut changes: Vec<&LakeChange> = log.iter().rev().collect();
    changes.order_by_key(|(key, _)| key);
    changes.dedup_by(|a, b| a.0 == b.0);
    changes
}

impl Writing<'_> {
    fn new_file(&mut self, counts: [usize; 3]) -> i64 {
        let number = self.maps.numbers::<1>(FILES_WRITTEN)[0] + 1;
        self.maps.set_numbers(FILES_WRITTEN, &[number]);
        let facts = [number, self.commit.number]
            .into_iter()
            .chain(counts.map(|count| count as i64));
        self.maps.put(
            FILES,
            vec![Value::Int(number)],
            facts.map(Value::Int).collect(),
        );
        number
    }

    /// Gives the file and the position of each row.
    pub fn write_rows(&mut self, rows: &[Row]) -> Vec<Row> {
        let mut places = Vec::new();
        for rows in rows.chunks(self.file_rows) {
            let file = self.new_file([rows.len(), 0, 0]);
            for (position, row) in (0..).zip(rows) {
                let place = [self.commit.number, file, position].map(Value::Int);
                self.maps.put(
                    ROWS,
                    self.key
                        .iter()
                        .map(|at| row[*at].clone())
                        .chain(place.clone())
                        .collect(),
                    row.clone(),
                );
                places.push(place[1..].to_vec());
            }
        }
        self.commit.rows_written += rows.len() as u64;
        places
    }

    /// Reads the chosen data files, and takes them out of the table. Gives their visible rows, each
    /// with its entry.
    fn replace(&mut self, is_chosen: &dyn Fn(i64) -> bool) -> Vec<(Row, Row)> {
        let chosen = self
            .maps
            .entries(ROWS)
            .filter(|(entry, _)| is_chosen(file_of(entry)));
        let read: Vec<(Row, bool)> = chosen
            .map(|(entry, _)| (entry.clone(), is_visible(self.maps, entry)))
            .collect();
        for file in files(self.maps)
            .filter(|file| is_chosen(file.number))
            .collect::<Vec<_>>()
        {
            self.maps.remove(FILES, vec![Value::Int(file.number)]);
            self.commit.files_replaced += 1;
            self.commit.rows_read += file.rows + file.equality_deletes + file.position_deletes;
        }
        let take = |(entry, is_visible): (Row, bool)| {
            self.maps
                .remove(ROWS, entry.clone())
                .filter(|_| is_visible)
                .map(|row| (entry, row))
        };
        read.into_iter().filter_map(take).collect()
    }

    pub fn copy_on_write(&mut self, log: &[LakeChange]) {
        let (changes, width) = (latest(log), self.key.len());
        let (old, new): (Vec<&LakeChange>, Vec<&LakeChange>) = changes
            .iter()
            .partition(|(key, _)| find(self.maps, key).is_some());
        let mut touched: Vec<i64> = old
            .iter()
            .filter_map(|(key, _)| find(self.maps, key))
            .map(|(entry, _)| file_of(entry))
            .collect();
        touched.order();
        let mut read = self.replace(&|file| touched.binary_search(&file).is_ok());
        read.order_by_key(|(entry, _)| file_of(entry));
        for file in read.chunk_by(|a, b| file_of(&a.0) == file_of(&b.0)) {
            let updated = |(entry, row): &(Row, Row)| match old
                .binary_search_by(|(key, _)| key[..].cmp(&entry[..width]))
            {
                Ok(at) => old[at].1.clone(),
                Err(_) => Some(row.clone()),
            };
            self.write_rows(&file.iter().filter_map(updated).collect::<Vec<Row>>());
        }
        self.write_rows(
            &new.into_iter()
                .filter_map(|(_, row)| row.clone())
                .collect::<Vec<Row>>(),
        );
    }

    /// The writer streams each row out as it comes, and so cannot leave out one that a later change
    /// replaces.
    pub fn merge_on_read(&mut self, log: &[LakeChange]) {
        let older: Vec<&Row> = latest(log)
            .into_iter()
            .map(|(key, _)| key)
            .filter(|key| find(self.maps, key).is_some())
            .collect();
        let mut places = self
            .write_rows(
                &log.iter()
                    .filter_map(|(_, row)| row.clone())
                    .collect::<Vec<Row>>(),
            )
            .into_iter();
        let (mut written, mut replaced) = (Maps::default(), Vec::new());
        for (key, row) in log {
            replaced.extend(written.remove(ROWS, key.clone()));
            row.as_ref()
                .and_then(|_| places.next())
                .map(|place| written.put(ROWS, key.clone(), place));
        }
        let counts = [0, older.len(), replaced.len()];
        for key in older {
            self.maps.put(
                EQUALITY_DELETES,
                [&key[..], &[Value::Int(self.commit.number)]].concat(),
                Row::new(),
            );
        }
        replaced
            .into_iter()
            .for_each(|place| drop(self.maps.put(POSITION_DELETES, place, Row::new())));
        self.commit.deletes_written = (counts[1] + counts[2]) as u64;
        if self.commit.deletes_written > 0 {
            self.new_file(counts);
        }
    }

    /// Writes the whole table again, as a reader sees it.
    pub fn compact(&mut self) {
        let rows: Vec<Row> = self
            .replace(&|_| true)
            .into_iter()
            .map(|(_, row)| row)
            .collect();
        [EQUALITY_DELETES, POSITION_DELETES]
            .into_iter()
            .for_each(|deletes| self.maps.set_rows(deletes, Vec::new()));
        self.write_rows(&rows);
    }

    pub fn finish(self) -> Commit {
        let scan_rows = files(self.maps).map(|file| file.rows).sum();
        let scan_deletes = files(self.maps)
            .map(|file| file.equality_deletes + file.position_deletes)
            .sum();
        Commit {
            scan_rows,
            scan_deletes,
            ..self.commit
        }
    }
}
