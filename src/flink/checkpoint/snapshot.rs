//! What a task saves. Recovery sees only these bytes, never the task that wrote them.

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::base::units::Bytes;
use crate::data::{Batch, DataType, Row};
use crate::flink::connectors::source::SplitPosition;
use crate::flink::connectors::{PartFile, Transaction};
use crate::flink::graph::EdgeId;
use crate::flink::network::{Change, Changes, RowMeta};
use crate::flink::state::{
    FileName, KeyGroup, KeyGroupState, KeyedStateSnapshot, LsmTree, SstFile, size,
};
use crate::flink::time::EventTime;
use crate::protocol::{RowId, Subtask};

/// Nothing in it names a subtask, so a job can be restored at any parallelism.
#[derive(Serialize, Deserialize)]
pub enum OperatorSnapshot {
    /// Each partition and its position. Watermarks are not saved: the rows that are read again make
    /// new ones.
    Source(Vec<(u32, SplitPosition)>),
    /// Only the operators that save their watermark in Flink read it back.
    Keyed {
        groups: Vec<(KeyGroup, KeyGroupState)>,
        watermark: EventTime,
        late_rows: u64,
    },
    Sink(Vec<Transaction>),
    Stateless,
    /// A sink with a file in progress, and the rows that this has so far.
    FileSink {
        prepared: Vec<Transaction>,
        file: PartFile,
        changes: Vec<Change>,
    },
}

impl OperatorSnapshot {
    /// The logical size, which decides how long it takes to write.
    fn size(&self) -> Bytes {
        let of_changes = |changes: &[Change]| -> Bytes {
            changes.iter().map(|change| size::of_row(&change.row)).sum()
        };
        let of_transactions = |transactions: &[Transaction]| -> Bytes {
            transactions
                .iter()
                .map(|transaction| size::HANDLE + of_changes(&transaction.changes))
                .sum()
        };
        match self {
            OperatorSnapshot::Source(positions) => {
                positions.iter().map(|_| size::SOURCE_POSITION).sum()
            }
            OperatorSnapshot::Keyed { groups, .. } => {
                size::TIMESTAMP + groups.iter().map(|(_, group)| group.size()).sum()
            }
            OperatorSnapshot::Sink(prepared) => of_transactions(prepared),
            OperatorSnapshot::Stateless => Bytes(0),
            OperatorSnapshot::FileSink {
                prepared, changes, ..
            } => of_transactions(prepared) + size::HANDLE + of_changes(changes),
        }
    }
}

/// Rows that were sent before the cut and not handled until after it. The watermarks between them
/// are dropped.
#[derive(Clone)]
pub struct InFlight {
    pub edge: EdgeId,
    /// Which subtask sent them.
    pub sender: u32,
    pub changes: Changes,
}

type StoredRows = (EdgeId, u32, Vec<DataType>, Vec<RowMeta>, Vec<Row>);

/// One task's files in durable storage.
#[derive(Clone)]
pub struct SubtaskState {
    pub task: Subtask,
    state: Rc<[u8]>,
    state_size: Bytes,
    in_flight_size: Bytes,
    /// One [`StoredRows`] after another, in the order of each channel.
    in_flight: Rc<[u8]>,
    /// Where each of those rows came from. It is for the page alone, and takes no room.
    origins: Rc<[Option<RowId>]>,
    /// Those of an LSM tree, oldest first. They hold the entries, and `state` only the timers.
    pub files: Rc<[StoredFile]>,
}

#[derive(Clone)]
pub struct StoredFile {
    pub name: FileName,
    pub bytes: Rc<[u8]>,
    pub size: Bytes,
    /// Whether an earlier checkpoint had uploaded it.
    pub is_shared: bool,
}

impl StoredFile {
    pub fn is(&self, other: &StoredFile) -> bool {
        Rc::ptr_eq(&self.bytes, &other.bytes)
    }
}

impl SubtaskState {
    pub fn write(task: Subtask, snapshot: &OperatorSnapshot) -> SubtaskState {
        let state = postcard::to_allocvec(snapshot)
            .expect("state is plain data")
            .into();
        SubtaskState {
            task,
            state,
            state_size: snapshot.size(),
            in_flight_size: Bytes(0),
            in_flight: Rc::default(),
            origins: Rc::default(),
            files: Rc::default(),
        }
    }

    /// An incremental checkpoint has the files of the last completed one to go by. Any other
    /// uploads its own copies.
    pub fn with_files(self, tree: &LsmTree, uploaded: Option<&[&StoredFile]>) -> SubtaskState {
        let stored = |file: &Rc<SstFile>| {
            let bytes = if uploaded.is_some() {
                file.bytes().clone()
            } else {
                file.bytes().to_vec().into()
            };
            let own = StoredFile {
                name: file.name(),
                bytes,
                size: file.size(),
                is_shared: false,
            };
            StoredFile {
                is_shared: uploaded
                    .unwrap_or_default()
                    .iter()
                    .any(|other| other.is(&own)),
                ..own
            }
        };
        SubtaskState {
            files: tree.files().iter().map(stored).collect(),
            ..self
        }
    }

    /// What later checkpoints keep of a task that has exited. Flink never runs a finished task's
    /// operator again, so the processing-time timers that had not fired by the end of its input
    /// must not fire after a restore.
    pub fn without_timers(&self) -> SubtaskState {
        let mut snapshot =
            postcard::from_bytes(&self.state).expect("storage gives back what was written");
        if let OperatorSnapshot::Keyed { groups, .. } = &mut snapshot {
            for (_, group) in groups {
                *group = group.without_timers();
            }
        }
        let SubtaskState {
            state, state_size, ..
        } = SubtaskState::write(self.task, &snapshot);
        SubtaskState {
            state,
            state_size,
            ..self.clone()
        }
    }

    pub fn read_files(&self) -> Vec<Rc<SstFile>> {
        self.files
            .iter()
            .map(|file| SstFile::read(&file.bytes))
            .collect()
    }

    pub fn with_in_flight(self, runs: &[InFlight]) -> SubtaskState {
        let append = |bytes: Vec<u8>,
                      InFlight {
                          edge,
                          sender,
                          changes,
                      }: &InFlight| {
            let rows = (0..changes.len())
                .map(|row| changes.rows.row(row))
                .collect();
            let stored: StoredRows = (
                *edge,
                *sender,
                changes.rows.types().collect(),
                changes.meta.clone(),
                rows,
            );
            postcard::to_extend(&stored, bytes).expect("rows are plain data")
        };
        let origins = runs
            .iter()
            .flat_map(|run| &run.changes.meta)
            .map(|meta| meta.origin)
            .collect();
        let rows = runs
            .iter()
            .flat_map(|run| (0..run.changes.len()).map(|row| run.changes.rows.row(row)));
        let in_flight_size = rows.map(|row| size::of_row(&row)).sum();
        SubtaskState {
            in_flight: runs.iter().fold(Vec::new(), append).into(),
            in_flight_size,
            origins,
            ..self
        }
    }

    /// With the entries of any files in their key groups, so that it is the same whichever backend
    /// wrote it.
    pub fn read(&self) -> OperatorSnapshot {
        let (mut snapshot, files) = (
            postcard::from_bytes(&self.state).expect("storage gives back what was written"),
            self.read_files(),
        );
        if let OperatorSnapshot::Keyed { groups, .. } = &mut snapshot {
            let saved = KeyedStateSnapshot {
                groups: std::mem::take(groups).into_iter().collect(),
                files,
            };
            *groups = Vec::from_iter(saved.into_key_groups());
        }
        snapshot
    }

    pub fn read_in_flight(&self) -> Vec<InFlight> {
        let (mut bytes, mut origins, mut runs) =
            (&*self.in_flight, self.origins.iter(), Vec::new());
        while !bytes.is_empty() {
            let ((edge, sender, types, mut meta, rows), rest): (StoredRows, _) =
                postcard::take_from_bytes(bytes).expect("storage gives back what was written");
            meta.iter_mut()
                .zip(origins.by_ref())
                .for_each(|(meta, origin)| meta.origin = *origin);
            runs.push(InFlight {
                edge,
                sender,
                changes: Changes {
                    rows: Batch::from_rows(types, &rows),
                    meta,
                },
            });
            bytes = rest;
        }
        runs
    }

    /// Of what was uploaded for it.
    pub fn size(&self) -> Bytes {
        let files: Bytes = self
            .files
            .iter()
            .filter(|file| !file.is_shared)
            .map(|file| file.size)
            .sum();
        self.state_size + self.in_flight_size + files
    }

    pub fn in_flight_size(&self) -> Bytes {
        self.in_flight_size
    }

    pub fn in_flight_rows(&self) -> u64 {
        self.origins.len() as u64
    }
}
