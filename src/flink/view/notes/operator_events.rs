//! Sentences for what boxes and state backends say of their own work.

use crate::base::units::{counted, thousands};
use crate::data::{DataType, Row, Value};
use crate::engine::wording::{and_list, capitalised};
use crate::flink::graph::JobPlan;
use crate::flink::operators::event::{OperatorEvent, Pane, Timing};
use crate::flink::state::LsmEvent;
use crate::flink::time::EventTime;
use crate::labs::iteration::Deadlock;
use crate::labs::operator_event::{BatchRun, Commit, EdgeOutcome, MergeOutcome};
use crate::labs::{LabOperator, LabOperatorEvent};
use crate::plan::dataflow::{Cadence, GraphAlgorithm};
use crate::plan::program::Block;
use crate::protocol::{CheckpointId, Moment, Note, Subject, Subtask, Tone, VertexId};
use crate::sim::Duration;

impl JobPlan {
    /// What a pane's row says, without its key, window and timing.
    pub fn pane_result(&self, vertex: VertexId, pane: &Pane, row: &Row) -> String {
        let types = self
            .graph
            .operator(vertex)
            .map(|operator| operator.output_types().to_vec())
            .unwrap_or_default();
        let skipped = pane.key.len() + 1 + if pane.window.is_some() { 3 } else { 0 };
        self.brief(&row[skipped..], types.into_iter().skip(skipped))
    }

    /// A vertex of the graph that the operator at `vertex` sums up.
    pub fn graph_vertex(&self, vertex: VertexId, value: &Value) -> String {
        self.values([(
            value,
            self.graph
                .operator(vertex)
                .map_or(DataType::Null, |operator| operator.output_types()[0]),
        )])
    }
}

pub fn note(remark: &OperatorEvent, task: Subtask, job: &JobPlan) -> Note {
    let (place, rows) = (job.describe(task), |count: &u64| counted(*count, "row"));
    let of_key = |key: &Row| {
        if key.is_empty() {
            String::new()
        } else {
            format!(" for {}", job.key(task.vertex, key))
        }
    };
    let note = match remark {
        OperatorEvent::Pane(pane) => of_pane(pane, task.vertex, job),
        OperatorEvent::Ran {
            key,
            block,
            emitted,
        } => {
            let cause = match block {
                Block::Initialize => "the group's first row came",
                Block::Row | Block::Iterate => "a row came",
                Block::Broadcast => "a row was broadcast",
                Block::Timer => "the watermark reached its timer",
                Block::ProcessingTimer => "the clock reached its timer",
                _ => "the input ended",
            };
            let (tone, gave) = if *emitted == 0 {
                (Tone::Quiet, "nothing".into())
            } else {
                (Tone::Progress, rows(emitted))
            };
            let why = format!("On {place} {cause}, and the block gave {gave}.");
            tone.note(format!("{} ran{}.", block.words(), of_key(key)), why)
                .being(Moment::BlockRan)
        }
        OperatorEvent::Extension(LabOperatorEvent::InBatch(batch)) => Tone::Progress.note(
            format!("In batch {batch}."),
            format!("It waits on {place} for that batch to run."),
        ),
        OperatorEvent::Folded { rows } => Tone::Progress.note(
            "In the global window.",
            format!("On {place} it is row {rows} since the window's last pane."),
        ),
        OperatorEvent::Extension(LabOperatorEvent::Merged(merged)) => match merged {
            MergeOutcome::Inserted => Tone::Progress.note(
                "Inserted.",
                "The table had no row of its key. Readers see it from the next commit.",
            ),
            MergeOutcome::Updated => Tone::Progress.note(
                "Updated.",
                "It replaces the row of its key at the next commit.",
            ),
            MergeOutcome::Deleted => {
                Tone::Progress.note("Deleted.", "The row of its key goes at the next commit.")
            }
            MergeOutcome::Ignored { is_matched: true } => Tone::Decision.note(
                "Ignored.",
                "Its key has a row, and no WHEN MATCHED applies.",
            ),
            MergeOutcome::Ignored { .. } => Tone::Decision.note(
                "Ignored.",
                "Its key has no row, and nothing says to insert one.",
            ),
        },
        OperatorEvent::Extension(LabOperatorEvent::BatchCut {
            batch,
            rows: count,
            behind,
        }) => {
            let turn = if *behind == 0 {
                "starts at once".into()
            } else {
                format!("waits behind {} more", thousands(*behind))
            };
            let tone = if *behind == 0 {
                Tone::Quiet
            } else {
                Tone::Trouble
            };
            tone.note(
                format!("Batch {batch} cut."),
                format!("Its interval brought {}, and its job {turn}.", rows(count)),
            )
            .being(Moment::BatchCut)
        }
        OperatorEvent::Extension(LabOperatorEvent::BatchDone(BatchRun {
            batch,
            delay,
            took,
            is_checkpointed,
        })) => {
            let with = if *is_checkpointed {
                ", with its checkpoint"
            } else {
                ""
            };
            let why = format!("It took {took}{with}, after a scheduling delay of {delay}.");
            Tone::Progress
                .note(format!("Batch {batch} finished."), why)
                .being(Moment::BatchFinished)
        }
        OperatorEvent::Extension(LabOperatorEvent::StageRan {
            batch,
            rows: count,
            calls,
            timed_out,
        }) => {
            let gone = if *timed_out == 0 {
                String::new()
            } else {
                format!(" {} timed out.", counted(*timed_out, "key"))
            };
            let why = format!(
                "With all its senders done, {place} made {} for {}.{gone}",
                counted(*calls, "call"),
                rows(count)
            );
            Tone::Quiet.note(format!("A stage ran batch {batch}."), why)
        }
        OperatorEvent::Lsm(LsmEvent::Flushed {
            file,
            entries,
            is_full,
        }) => {
            let cause = if *is_full {
                "was full"
            } else {
                "is in no checkpoint, and so had to be emptied"
            };
            let why = format!(
                "The memtable of {place} {cause}. The file has {}.",
                entry_count(*entries)
            );
            Tone::Quiet
                .note(format!("File {file} written."), why)
                .being(Moment::Flushed)
        }
        OperatorEvent::Lsm(LsmEvent::Compacted {
            file,
            files,
            before,
            after,
        }) => {
            let why = format!(
                "On {place}, {files} files with {} became one with {}.",
                entry_count(*before),
                thousands(*after)
            );
            Tone::Decision
                .note(format!("Compacted into file {file}."), why)
                .being(Moment::Compacted)
                .marked("compacted")
        }
        OperatorEvent::Stored {
            id,
            uploaded,
            shared,
            deleted,
        } => {
            let clause = |verb: &str, files: &[_]| {
                Some(format!("{verb} {}", and_list(files))).filter(|_| !files.is_empty())
            };
            let clauses = [
                clause("uploaded", uploaded),
                clause("only refers to", shared),
            ];
            let gone = clause(
                " No checkpoint refers any more to what is now deleted:",
                deleted,
            )
            .map_or(String::new(), |it| it + ".");
            let why = format!(
                "Of the files of {place} it {}.{gone}",
                clauses
                    .into_iter()
                    .flatten()
                    .collect::<Vec<_>>()
                    .join(", and ")
            );
            Tone::Barrier.note(
                format!(
                    "Checkpoint {id} uploaded {}.",
                    counted(uploaded.len() as u64, "file")
                ),
                why,
            )
        }
        OperatorEvent::Extension(LabOperatorEvent::Edge { ends, outcome }) => {
            of_edge(ends, outcome, task, job)
        }
        OperatorEvent::Extension(LabOperatorEvent::HandedOver { key, edges }) => {
            let why = format!(
                "{} sends {} to be merged, and starts afresh.",
                capitalised(&place),
                counted(*edges, "pair")
            );
            Tone::Decision
                .note(format!("Summary handed over{}.", of_key(key)), why)
                .being(Moment::HandedOver)
        }
        OperatorEvent::Extension(LabOperatorEvent::Round { round, changed: 0 }) => Tone::Progress
            .note(
                format!("Round {round} changed nothing."),
                "No vertex has a neighbour with a lower label, so the labels are final.",
            )
            .being(Moment::Round),
        OperatorEvent::Extension(LabOperatorEvent::Round { round, changed }) => {
            let why = "Each vertex took the least label among its own and its neighbours'.";
            Tone::Decision
                .note(
                    format!("Round {round} changed {}.", counted(*changed, "label")),
                    why,
                )
                .being(Moment::Round)
        }
        OperatorEvent::Extension(LabOperatorEvent::FilesWritten(commit)) => {
            of_files_written(commit)
        }
        OperatorEvent::Extension(LabOperatorEvent::Commit(commit, checkpoint)) => {
            of_commit(commit, *checkpoint)
        }
        OperatorEvent::Extension(LabOperatorEvent::LoopSaved {
            id,
            entered,
            exited,
            logged,
        }) => {
            let why = format!(
                "By its cut, {} had entered the loop and {} had left it.",
                rows(entered),
                thousands(*exited)
            );
            Tone::Barrier.note(
                format!("Checkpoint {id} holds {} of the loop.", rows(logged)),
                why,
            )
        }
    };
    note.about(Subject::Task(task))
}

fn entry_count(entries: u64) -> String {
    format!(
        "{} {}",
        thousands(entries),
        if entries == 1 { "entry" } else { "entries" }
    )
}

fn of_pane(pane: &Pane, vertex: VertexId, job: &JobPlan) -> Note {
    let results =
        |rows: &[Row]| and_list(rows.iter().map(|row| job.pane_result(vertex, pane, row)));
    let cause = match (pane.cadence, pane.window) {
        (Some(Cadence::Rows(1)), _) => "Its trigger fires for each row".into(),
        (Some(Cadence::Rows(rows)), _) => format!("It has had {rows} rows since its last pane"),
        (Some(Cadence::Period(period)), _) => {
            format!(
                "It has changed, and its trigger fires every {}",
                Duration::millis(period as u64)
            )
        }
        _ if pane.progress == EventTime::END => "Its input ended".into(),
        (_, Some(window)) if pane.timing == Timing::OnTime => {
            format!(
                "Time, at {}, reached {}",
                job.clock(pane.progress),
                job.clock(window.last())
            )
        }
        _ => "Its allowed lateness ran out".into(),
    };
    let whose = [
        job.key(vertex, &pane.key),
        pane.window
            .map(|window| job.span(window))
            .unwrap_or_default(),
    ];
    let whose = whose
        .into_iter()
        .filter(|part| !part.is_empty())
        .map(|part| format!(" of {part}"))
        .collect::<String>();
    let back = if pane.retracted.is_empty() {
        String::new()
    } else {
        format!(" It takes back {}.", results(&pane.retracted))
    };
    let title = match pane.window {
        Some(_) => format!(
            "{} pane{whose}: {}.",
            capitalised(pane.timing.name()),
            results(&pane.emitted)
        ),
        None => format!("Pane{whose}: {}.", results(&pane.emitted)),
    };
    let why = format!(
        "{cause}. It sums up {}, held in {}.{back}",
        counted(pane.rows, "row"),
        entry_count(pane.entries)
    );
    (if pane.timing == Timing::Late {
        Tone::Decision
    } else {
        Tone::Progress
    })
    .note(title, why)
    .being(Moment::Pane)
}

fn of_edge(ends: &[Value; 2], outcome: &EdgeOutcome, task: Subtask, job: &JobPlan) -> Note {
    let (name, place) = (
        |value: &Value| job.graph_vertex(task.vertex, value),
        job.describe(task),
    );
    let edge = format!("Edge {}–{}", name(&ends[0]), name(&ends[1]));
    let algorithm = match job.graph.lab_operators.get(&task.vertex) {
        Some(LabOperator::GraphSummary(summary)) => Some(summary.algorithm),
        _ => None,
    };
    match (outcome, algorithm) {
        (EdgeOutcome::United([least, other]), _) => {
            let why = format!(
                "On {place}, component {} takes the lower label, {}. The edge is not kept.",
                name(other),
                name(least)
            );
            Tone::Progress.note(format!("{edge} unites two components."), why)
        }
        (EdgeOutcome::Within(label), _) => Tone::Quiet.note(
            format!("{edge} changes nothing."),
            format!("On {place} both its ends have the label {}.", name(label)),
        ),
        (EdgeOutcome::Kept, Some(GraphAlgorithm::Spanner { stretch, .. })) => {
            let why = format!(
                "On {place} no path of up to {} joins its ends.",
                counted(stretch.into(), "kept edge")
            );
            Tone::Progress.note(format!("{edge} kept."), why)
        }
        (EdgeOutcome::Kept, _) => Tone::Quiet.note(
            format!("{edge} stored."),
            "The rounds need every edge, and begin when the input ends.",
        ),
        (EdgeOutcome::Excused(path), _) => {
            let why = format!(
                "On {place} its ends are {} apart already: {}.",
                counted(path.len() as u64 - 1, "hop"),
                path.iter().map(name).collect::<Vec<_>>().join("–")
            );
            Tone::Decision
                .note(format!("{edge} dropped."), why)
                .being(Moment::EdgeDropped)
        }
    }
}

fn rows_and_deletes(rows: u64, deletes: u64) -> String {
    match deletes {
        0 => counted(rows, "row"),
        _ => format!(
            "{} and {}",
            counted(rows, "row"),
            counted(deletes, "delete")
        ),
    }
}

fn commit_name(commit: &Commit) -> String {
    format!(
        "{} #{}",
        if commit.is_compaction {
            "Compaction"
        } else {
            "Commit"
        },
        commit.number
    )
}

fn of_files_written(commit: &Commit) -> Note {
    let title = format!(
        "{} wrote {}.",
        commit_name(commit),
        rows_and_deletes(commit.rows_written, commit.deletes_written)
    );
    let cause = match commit.is_compaction {
        true => "Delete files had piled up.".into(),
        false => format!("It has {}.", counted(commit.changes, "change")),
    };
    let read = match commit.files_replaced {
        0 => String::new(),
        files => format!(
            " It read {} to replace {}.",
            counted(commit.rows_read, "row"),
            counted(files, "file")
        ),
    };
    Tone::Decision.note(
        title,
        format!("{cause}{read} Readers cannot see the new files yet."),
    )
}

fn of_commit(commit: &Commit, checkpoint: Option<CheckpointId>) -> Note {
    let cause = match checkpoint {
        Some(id) => format!("Checkpoint #{id} is complete."),
        None => "The input has ended.".into(),
    };
    let age = match commit.is_compaction {
        true => String::new(),
        false => format!(" The oldest change was unseen for {}.", commit.staleness),
    };
    let scan = rows_and_deletes(commit.scan_rows, commit.scan_deletes);
    let note = Tone::Progress.note(
        format!("{} is visible.", commit_name(commit)),
        format!("{cause}{age} A scan now reads {scan}."),
    );
    if commit.is_compaction {
        note.being(Moment::Compacted).marked("compacted")
    } else {
        note.being(Moment::TableCommitted)
    }
}

pub fn deadlock(deadlock: &Deadlock, job: &JobPlan) -> Note {
    let why = match deadlock {
        Deadlock::Alignment { head, id } => format!(
            "To align checkpoint {id}, {} waits for the barrier of its back edge. That is the one \
             that it would send once it had aligned.",
            job.describe(*head)
        ),
        Deadlock::FullBuffers(tasks) => format!(
            "The channels between {} are all full. Each task waits for the next to read, and \
             reads nothing meanwhile.",
            and_list(tasks.iter().map(|task| job.task_name(*task)))
        ),
    };
    let note = Tone::Trouble
        .note("Deadlock.", why)
        .being(Moment::Deadlock)
        .marked("deadlock");
    Note {
        is_warning: true,
        ..note.about(Subject::Task(deadlock.tasks()[0]))
    }
}
