//! Sentences for what the user has done to a running job.

use super::wording::warning;
use crate::flink::connectors::source::Addition;
use crate::flink::runtime::MissedAction;
use crate::flink::slowdown::{JobComponent, Slowdown};
use crate::flink::view::names::Names;
use crate::protocol::{Moment, Note, Subject, Tone, VertexId};

pub(super) fn fed(
    source: VertexId,
    partition: Option<usize>,
    addition: &Addition,
    names: Names<'_>,
) -> Note {
    let place = match partition {
        Some(partition) => names.partition_name(source, partition),
        None => names.table_name(source).into(),
    };
    let note = match addition {
        Addition::Row(_, batch) => {
            let values = names.values(batch.row(0).iter().zip(batch.types()));
            Tone::Decision
                .note("Row added.", format!("{values} goes into {place}."))
                .marked("row")
        }
        Addition::Watermark(time) => {
            let why = format!(
                "The watermark of {place} is at least {}.",
                names.clock(*time)
            );
            Tone::Decision
                .note("Watermark sent.", why)
                .marked("watermark")
        }
        Addition::Close => {
            let why = format!(
                "No more rows come from {place}, so its watermark goes to the end of time."
            );
            Tone::Decision.note("Source closed.", why).marked("closed")
        }
    };
    note.being(Moment::Acted)
}

pub(super) fn slowed_down(component: JobComponent, slowdown: Slowdown, names: Names<'_>) -> Note {
    let (verb, effect) = match slowdown {
        Slowdown::Stalled => {
            let effect = match component {
                JobComponent::Task(_) => "handles no rows",
                JobComponent::Channel(..) | JobComponent::Partition(..) => "passes nothing on",
                JobComponent::Storage => "accepts no writes",
            };
            ("Stalled", format!("{effect} until it is resumed"))
        }
        Slowdown::NONE => ("Resumed", "is back at its usual speed".into()),
        Slowdown::Slowed(factor) => ("Slowed", format!("takes {factor} times as long")),
    };
    let why = format!("From now on {} {effect}.", names.part_name(component));
    let note = Tone::Decision
        .note(format!("{verb}."), why)
        .being(Moment::Acted)
        .marked(verb.to_lowercase());
    match component {
        JobComponent::Task(task) => note.about(Subject::Task(task)),
        JobComponent::Channel(from, to) => note.about(Subject::Channel(from, to)),
        JobComponent::Partition(..) | JobComponent::Storage => note,
    }
}

pub(super) fn missed(at_ms: u64, why: MissedAction, names: Names<'_>) -> Note {
    let why = match why {
        MissedAction::JobOver => "The run was over by then.".into(),
        MissedAction::NoSuchSubtask(task) => {
            format!("The job had no task {} then.", names.task_name(task))
        }
        MissedAction::TaskExited(task) => format!(
            "The task {} had finished its work and exited.",
            names.task_name(task)
        ),
        MissedAction::SourceEnded(source) => format!(
            "The table {} had ended. With the option 'weir.stay-open' = 'true' it would stay open.",
            names.table_name(source)
        ),
        MissedAction::NothingPending => "No checkpoint was pending.".into(),
        MissedAction::BatchMode(trigger) => {
            format!("Flink takes no {} of a job in batch mode.", trigger.noun())
        }
        MissedAction::RequestLost(trigger) => format!(
            "Its {} still waited when the coordinator was lost.",
            trigger.noun()
        ),
    };
    warning(Tone::Quiet.note(format!("The action at {at_ms} ms did nothing."), why))
}
