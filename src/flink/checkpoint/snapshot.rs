//! What one task saves in a checkpoint: Flink's `OperatorSubtaskState`.
//!
//! A snapshot is written as bytes, and a restore reads only those bytes. It never sees the task
//! that wrote them, so nothing can survive a crash by accident.
//!
//! | Task | Saves |
//! |---|---|
//! | Source | How far it has read each partition |
//! | Stateful operator | Its entries and timers, by key group |
//! | Transactional sink | The transactions that it has prepared and not yet committed |
//! | Any, if it records its inputs | The rows that were in flight at the cut |

use std::collections::BTreeMap;
use std::rc::Rc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::base::units::Bytes;
use crate::data::{Batch, DataType, Row};
use crate::flink::connectors::SinkSnapshot;
use crate::flink::connectors::source::SplitPosition;
use crate::flink::graph::EdgeId;
use crate::flink::network::{Changes, RowMeta};
use crate::flink::state::lsm::{FileName, SstFile};
use crate::flink::state::{KeyGroup, KeyGroupState, KeyedStateSnapshot, size};
use crate::flink::time::EventTime;
use crate::protocol::{RowId, Subtask};

/// The state of a task's operator. Nothing in it names a subtask, so a job can be restored at any
/// parallelism.
#[derive(Serialize, Deserialize)]
pub enum OperatorSnapshot {
    /// The position in each partition. Watermarks are not saved, because the rows that are read
    /// again make new ones.
    Source(Vec<(u32, SplitPosition)>),
    Keyed {
        groups: BTreeMap<KeyGroup, KeyGroupState>,
        /// Only the operators that restore their watermark in Flink read this back.
        watermark: EventTime,
        late_rows: u64,
    },
    Sink(SinkSnapshot),
    Stateless,
}

impl OperatorSnapshot {
    /// The logical size, which decides how long the snapshot takes to write.
    fn size(&self) -> Bytes {
        match self {
            OperatorSnapshot::Source(positions) => {
                positions.iter().map(|_| size::SOURCE_POSITION).sum()
            }
            OperatorSnapshot::Keyed { groups, .. } => {
                size::TIMESTAMP + groups.values().map(KeyGroupState::size).sum()
            }
            OperatorSnapshot::Sink(sink) => sink.size(),
            OperatorSnapshot::Stateless => Bytes(0),
        }
    }
}

/// Rows that were sent before the cut and not handled until after it: Flink's *channel state*. The
/// watermarks between them are dropped.
#[derive(Clone)]
pub struct InFlightRows {
    pub edge: EdgeId,
    /// The index of the subtask that sent them.
    pub sender: u32,
    pub changes: Changes,
}

/// [`InFlightRows`] in the form in which they are written.
#[derive(Serialize, Deserialize)]
struct StoredRows {
    edge: EdgeId,
    sender: u32,
    types: Vec<DataType>,
    meta: Vec<RowMeta>,
    rows: Vec<Row>,
}

/// A file of an LSM tree, in checkpoint storage.
#[derive(Clone)]
pub struct StoredFile {
    pub name: FileName,
    pub size: Bytes,
    /// Whether an earlier checkpoint had uploaded it, so that this one only refers to it.
    pub is_shared: bool,
    bytes: Rc<[u8]>,
}

impl StoredFile {
    /// Whether both are one file in storage, and not two copies of the same content.
    pub fn is_same_file(&self, other: &StoredFile) -> bool {
        Rc::ptr_eq(&self.bytes, &other.bytes)
    }
}

/// Serialised bytes, and the logical size that they are charged as.
#[derive(Clone)]
struct Blob {
    bytes: Rc<[u8]>,
    size: Bytes,
}

impl Blob {
    fn write(value: &impl Serialize, size: Bytes) -> Blob {
        let bytes = postcard::to_allocvec(value).expect("state is plain data");
        Blob {
            bytes: bytes.into(),
            size,
        }
    }

    fn read<T: DeserializeOwned>(&self) -> T {
        postcard::from_bytes(&self.bytes).expect("storage returns what was written")
    }
}

/// All that one task has put in storage for one checkpoint.
#[derive(Clone)]
pub struct SubtaskState {
    subtask: Subtask,
    operator: Blob,
    /// The files of an LSM tree, oldest first. They hold its entries, and `operator` only its
    /// timers.
    files: Rc<[StoredFile]>,
    /// A list of [`StoredRows`], in the order of each channel.
    in_flight: Option<Blob>,
    /// Where each row in flight came from. It is for the page alone, and takes no room.
    in_flight_origins: Rc<[Option<RowId>]>,
}

/// Writing.
impl SubtaskState {
    pub fn new(subtask: Subtask, snapshot: &OperatorSnapshot) -> SubtaskState {
        SubtaskState {
            subtask,
            operator: Blob::write(snapshot, snapshot.size()),
            files: Rc::default(),
            in_flight: None,
            in_flight_origins: Rc::default(),
        }
    }

    /// Adds a copy of each of a tree's files, as a full checkpoint or a savepoint does.
    pub fn with_copies_of(self, files: &[Rc<SstFile>]) -> SubtaskState {
        let copy = |file: &Rc<SstFile>| StoredFile {
            name: file.name(),
            size: file.size(),
            is_shared: false,
            bytes: file.bytes().to_vec().into(),
        };
        SubtaskState {
            files: files.iter().map(copy).collect(),
            ..self
        }
    }

    /// Adds a tree's files as an incremental checkpoint does. A file never changes, so one that is
    /// among those `uploaded` already is only referred to.
    pub fn with_references_to(
        self,
        files: &[Rc<SstFile>],
        uploaded: &[&StoredFile],
    ) -> SubtaskState {
        let refer = |file: &Rc<SstFile>| StoredFile {
            name: file.name(),
            size: file.size(),
            is_shared: uploaded
                .iter()
                .any(|stored| Rc::ptr_eq(&stored.bytes, file.bytes())),
            bytes: file.bytes().clone(),
        };
        SubtaskState {
            files: files.iter().map(refer).collect(),
            ..self
        }
    }

    pub fn with_in_flight(self, in_flight: &[InFlightRows]) -> SubtaskState {
        let store = |rows: &InFlightRows| {
            let batch = &rows.changes.rows;
            StoredRows {
                edge: rows.edge,
                sender: rows.sender,
                types: batch.types().collect(),
                meta: rows.changes.meta.clone(),
                rows: (0..rows.changes.len()).map(|row| batch.row(row)).collect(),
            }
        };
        let stored: Vec<StoredRows> = in_flight.iter().map(store).collect();
        let size = stored
            .iter()
            .flat_map(|run| &run.rows)
            .map(|row| size::of_row(row))
            .sum();
        let origins = stored
            .iter()
            .flat_map(|run| &run.meta)
            .map(|meta| meta.origin);
        SubtaskState {
            in_flight: Some(Blob::write(&stored, size)),
            in_flight_origins: origins.collect(),
            ..self
        }
    }

    /// What later checkpoints keep of a task that has exited. Flink never runs a finished task's
    /// operator again, so the processing-time timers that had not fired by the end of its input
    /// must not fire after a restore.
    pub fn without_timers(&self) -> SubtaskState {
        let mut snapshot: OperatorSnapshot = self.operator.read();
        if let OperatorSnapshot::Keyed { groups, .. } = &mut snapshot {
            for group in groups.values_mut() {
                *group = group.without_timers();
            }
        }
        SubtaskState {
            operator: Blob::write(&snapshot, snapshot.size()),
            ..self.clone()
        }
    }
}

/// Reading.
impl SubtaskState {
    /// The task that wrote it.
    pub fn subtask(&self) -> Subtask {
        self.subtask
    }

    /// The operator's state, with the entries of any files put in their key groups.
    pub fn read(&self) -> OperatorSnapshot {
        let mut snapshot: OperatorSnapshot = self.operator.read();
        if let OperatorSnapshot::Keyed { groups, .. } = &mut snapshot {
            let saved = KeyedStateSnapshot {
                groups: std::mem::take(groups),
                files: self.read_files(),
            };
            *groups = saved.into_key_groups();
        }
        snapshot
    }

    pub fn files(&self) -> &[StoredFile] {
        &self.files
    }

    pub fn read_files(&self) -> Vec<Rc<SstFile>> {
        self.files
            .iter()
            .map(|file| SstFile::read(&file.bytes))
            .collect()
    }

    pub fn read_in_flight(&self) -> Vec<InFlightRows> {
        let stored: Vec<StoredRows> = self.in_flight.as_ref().map(Blob::read).unwrap_or_default();
        let mut origins = self.in_flight_origins.iter();
        let mut in_flight = Vec::new();
        for StoredRows {
            edge,
            sender,
            types,
            mut meta,
            rows,
        } in stored
        {
            for (meta, origin) in meta.iter_mut().zip(&mut origins) {
                meta.origin = *origin;
            }
            let changes = Changes {
                rows: Batch::from_rows(types, &rows),
                meta,
            };
            in_flight.push(InFlightRows {
                edge,
                sender,
                changes,
            });
        }
        in_flight
    }

    /// The size of what was uploaded for it, which leaves out the files that it shares.
    pub fn size(&self) -> Bytes {
        let uploaded = self.files.iter().filter(|file| !file.is_shared);
        self.operator.size + self.in_flight_size() + uploaded.map(|file| file.size).sum()
    }

    pub fn in_flight_size(&self) -> Bytes {
        self.in_flight.as_ref().map_or(Bytes(0), |blob| blob.size)
    }

    pub fn in_flight_rows(&self) -> u64 {
        self.in_flight_origins.len() as u64
    }
}
