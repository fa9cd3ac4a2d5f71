//! Sentences for a loop: what a checkpoint holds of it, and why it has become stuck.

use crate::base::units::{counted, thousands};
use crate::engine::wording::and_list;
use crate::flink::view::Names;
use crate::labs::iteration::Deadlock;
use crate::protocol::{CheckpointId, Moment, Note, Subject, Tone};

pub(super) fn saved(id: CheckpointId, entered: u64, exited: u64, logged: u64) -> Note {
    let title = format!(
        "Checkpoint {id} holds {} of the loop.",
        counted(logged, "row")
    );
    let entered = counted(entered, "row");
    let exited = thousands(exited);
    let why = format!("By its cut, {entered} had entered the loop and {exited} had left it.");
    Tone::Barrier.note(title, why)
}

pub(super) fn deadlock(deadlock: &Deadlock, names: Names<'_>) -> Note {
    let why = match deadlock {
        Deadlock::Alignment { head, id } => format!(
            "To align checkpoint {id}, {} waits for the barrier of its back edge. That is the one \
             that it would send once it had aligned.",
            names.describe(*head)
        ),
        Deadlock::FullBuffers(tasks) => format!(
            "The channels between {} are all full. Each task waits for the next to read, and \
             reads nothing meanwhile.",
            and_list(tasks.iter().map(|&task| names.task_name(task)))
        ),
    };
    let note = Tone::Trouble
        .note("Deadlock.", why)
        .being(Moment::Deadlock)
        .marked("deadlock")
        .about(Subject::Task(deadlock.tasks()[0]));
    Note {
        is_warning: true,
        ..note
    }
}
