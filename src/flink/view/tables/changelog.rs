//! The changes that have reached the sink of a job's result, committed or not.

use crate::data::{RowKind, Value};
use crate::flink::network::Change;
use crate::flink::runtime::{Job, Task};

pub struct ChangeLine {
    /// When the change was shown, or else how far its commit has got.
    pub state: String,
    pub is_shown: bool,
    pub is_replay: bool,
    pub kind: RowKind,
    /// `None` stands for NULL.
    pub values: Vec<Option<String>>,
}

/// Newest first: the open changes, then the prepared ones, and then those that readers can see.
pub fn changes(job: &Job, most: usize) -> Vec<ChangeLine> {
    let line = |state: String, change: &Change| ChangeLine {
        state,
        is_shown: false,
        is_replay: change.is_replay,
        kind: change.kind,
        values: job
            .plan()
            .script
            .print_row(change.row.iter().map(Value::cell)),
    };
    let sink = job.plan().graph.result_sink();
    let writers = job
        .execution_graph()
        .subtasks(sink)
        .iter()
        .filter_map(Task::sink_writer);

    let open = writers
        .clone()
        .flat_map(|writer| writer.open().iter().rev())
        .map(|change| line("open".into(), change));
    let transactions = writers.flat_map(|writer| writer.prepared().iter().rev());
    let prepared = transactions.flat_map(|transaction| {
        let changes = transaction.changes.iter().rev();
        changes.map(|change| line(format!("prepared for {}", transaction.checkpoint), change))
    });
    let changelog = job.external().sinks.get(sink).changelog().iter().rev();
    let shown = changelog.map(|timed| ChangeLine {
        is_shown: true,
        ..line(timed.at.to_string(), &timed.event)
    });
    open.chain(prepared).chain(shown).take(most).collect()
}
