//! What each operator did with a row, and the comparison that decided it.

use crate::base::error::comma_list;
use crate::base::units::counted;
use crate::data::{DataType, Value};
use crate::engine::wording::and_list;
use crate::expr::{Attribute, Naming};
use crate::flink::audit::row_trace::{Lateness, Retention, RowOutcome, RowTrace};
use crate::flink::graph::JobPlan;
use crate::flink::runtime::Job;
use crate::flink::time::{Clock, EventTime};
use crate::protocol::{Note, RowId, Subject, Tone, VertexId};

const LETTERS_MAX: usize = 60;

/// Everything that has happened to a row so far, and to the rows that its arrival gave.
pub fn of_row(job: &Job, row: RowId) -> impl Iterator<Item = Note> {
    let own = job
        .fates
        .iter()
        .filter(move |timed| timed.event.origin == Some(row));
    own.map(|timed| Note {
        at: timed.at,
        ..note(&timed.event, &job.blueprint)
    })
}

impl JobPlan {
    /// A row as the source at `vertex` gave it.
    pub fn source_row(&self, vertex: VertexId, row: &[Value]) -> String {
        let types = self
            .graph
            .source(vertex)
            .map(|source| source.output_types())
            .unwrap_or_default();
        self.brief(row, types)
    }

    /// Timestamps are cut short. A processing time has no value yet, and is left out.
    pub fn brief(&self, row: &[Value], types: impl IntoIterator<Item = DataType>) -> String {
        let short = |(value, data_type): (&Value, DataType)| match data_type {
            DataType::Instant(_) if value.is_null() => None,
            _ if data_type.is_timestamp() && !value.is_null() => {
                Some(self.reading(EventTime::of(value).reading(self.dialect.zone_of(data_type))))
            }
            _ => Some(shortened(self.values([(value, data_type)]))),
        };
        comma_list(row.iter().zip(types).filter_map(short))
    }
}

/// A sketch, for one, is thousands of letters long.
fn shortened(text: String) -> String {
    text.char_indices()
        .nth(LETTERS_MAX)
        .map_or(text.clone(), |(end, _)| format!("{}…", &text[..end]))
}

pub fn note(fate: &RowTrace, job: &JobPlan) -> Note {
    let RowTrace {
        task,
        key,
        time,
        watermark,
        verdict,
        ..
    } = fate;
    let (at, place) = (
        job.clock(time.unwrap_or(EventTime::NONE)),
        job.describe(*task),
    );
    let keyed = Some(job.key(task.vertex, key)).filter(|key| !key.is_empty());
    let (row, of_key) = (
        keyed.clone().unwrap_or("A row".into()),
        keyed.map_or(String::new(), |key| format!(" of {key}")),
    );
    let by_machine = job.graph.clock(task.vertex) == Some(Clock::Processing);
    let (tone, title, why) = match verdict {
        RowOutcome::Read(kind) => (
            Tone::Quiet,
            if fate.is_replay {
                "Read again."
            } else {
                "Read."
            }
            .into(),
            format!(
                "{} {} by {place}.",
                kind.symbol(),
                job.source_row(task.vertex, key)
            ),
        ),
        RowOutcome::Filtered(objection) => {
            let (test, values) = &**objection;
            let said = |(column, value): &(Attribute, Value)| {
                format!(
                    "{} is {}",
                    column.name,
                    job.values([(value, column.data_type)])
                )
            };
            let values = if values.is_empty() {
                String::new()
            } else {
                format!(": {}", and_list(values.iter().map(said)))
            };
            (
                Tone::Decision,
                "Filtered out.".into(),
                format!(
                    "It fails {}{values}.",
                    Naming::for_names(job.dialect).expr(test)
                ),
            )
        }
        RowOutcome::Late(lateness) => {
            let reached = job.watermark(*watermark);
            let why = match lateness {
                Lateness::WindowFired(window) => {
                    format!(
                        "{row} at {at} belongs to {}, and the watermark was already {reached}.",
                        job.span(*window)
                    )
                }
                Lateness::BehindWatermark => {
                    format!(
                        "{row} at {at} can no longer be taken in order: the watermark was already \
                         {reached}."
                    )
                }
                Lateness::BehindEmitted(time) => format!(
                    "{row} at {at} can no longer be taken in order: rows up to {} have gone out.",
                    job.clock(*time)
                ),
            };
            (Tone::Trouble, "Dropped as late.".into(), why)
        }
        RowOutcome::InNoWindow => (
            Tone::Decision,
            "In no window.".into(),
            format!("{at} falls between two hops."),
        ),
        RowOutcome::InWindow(window) => {
            let state = match time.is_some_and(|time| time <= watermark.time) {
                _ if by_machine => format!("It arrived on {place} at {at}."),
                true => format!(
                    "{at} is behind the watermark, {}, but the window stays open on {place} until \
                     {}.",
                    job.clock(watermark.time),
                    job.clock(window.last())
                ),
                false => format!(
                    "The window stays open on {place} until {}, and the watermark was {}.",
                    job.clock(window.last()),
                    job.clock(watermark.time)
                ),
            };
            (
                Tone::Progress,
                format!("In window {}.", job.span(*window)),
                state,
            )
        }
        RowOutcome::Refired(window, until) => {
            let why = format!(
                "The watermark was {}, but the allowed lateness keeps the window until {}.",
                job.clock(watermark.time),
                job.clock(*until)
            );
            (
                Tone::Decision,
                format!("Window {} fired again.", job.span(*window)),
                why,
            )
        }
        RowOutcome::SetAside(window) => {
            let why = format!(
                "{row} at {at} belongs to {}, and the watermark was already {}.",
                job.span(*window),
                job.watermark(*watermark)
            );
            (
                Tone::Decision,
                "Sent to the side output for late rows.".into(),
                why,
            )
        }
        RowOutcome::Remarked(remark) => return super::operator_events::note(remark, *task, job),
        RowOutcome::HeldUntil(time) => {
            let why = format!(
                "It waits on {place} for a watermark of {}, since an earlier row can come until \
                 then.",
                job.clock(*time)
            );
            (Tone::Progress, "Held back.".into(), why)
        }
        RowOutcome::Shed(at) => (
            Tone::Trouble,
            "Shed.".into(),
            format!(
                "The job was overloaded, and its road map dropped rows {}.",
                job.graph.drop_places[at.0].name
            ),
        ),
        RowOutcome::Passed => (
            Tone::Quiet,
            "Passed.".into(),
            format!("There was nothing for {place} to decide."),
        ),
        RowOutcome::Aggregated { changes: true } => (
            Tone::Progress,
            "Aggregated.".into(),
            format!("It changed the result{of_key} on {place}."),
        ),
        RowOutcome::Aggregated { .. } => (
            Tone::Quiet,
            "Aggregated.".into(),
            format!("The result{of_key} on {place} stayed the same."),
        ),
        RowOutcome::Joined { partners, kept } => {
            let kept = match kept {
                Retention::No => "It is not kept.".into(),
                Retention::Until(time) => {
                    format!(
                        "It is kept until {}, the last time that a partner can have.",
                        job.clock(*time)
                    )
                }
                Retention::Expiring(ttl) => format!("It is kept for {ttl}, its time to live."),
                Retention::ForEver => {
                    "It is kept for ever, since a partner can come at any time.".into()
                }
            };
            let title = if *partners == 0 {
                "No partner yet.".into()
            } else {
                format!("Met {}.", counted(*partners, "partner"))
            };
            (
                Tone::Progress,
                title,
                format!("The rows{of_key} on {place} were tried. {kept}"),
            )
        }
        RowOutcome::Version => (
            Tone::Progress,
            "New version.".into(),
            format!("It is now the table's row{of_key} on {place}."),
        ),
        RowOutcome::Ranked(rank) => {
            let title = rank.map_or("Ranked.".into(), |rank| format!("Ranked {rank}."));
            (
                Tone::Progress,
                title,
                format!("It is among the best rows{of_key} on {place}."),
            )
        }
        RowOutcome::Outranked(rows) => (
            Tone::Decision,
            "Outranked.".into(),
            format!(
                "On {place} it sorts after {}{of_key}.",
                counted(*rows, "row")
            ),
        ),
        RowOutcome::Retracted => (
            Tone::Quiet,
            "Retraction.".into(),
            format!("It took a row{of_key} back on {place}."),
        ),
        RowOutcome::Kept => (
            Tone::Progress,
            "Kept.".into(),
            format!("It is now the one row{of_key} on {place}."),
        ),
        RowOutcome::Duplicate(held) => {
            let against = held.map_or(String::new(), |held| {
                format!(
                    " with the time {}, against this one's {at}",
                    job.clock(held)
                )
            });
            (
                Tone::Decision,
                "A duplicate.".into(),
                format!("There is already a row{of_key} on {place}{against}."),
            )
        }
        RowOutcome::Written(kind) => {
            let types = job.script.fields.iter().map(|field| field.data_type);
            (
                Tone::Progress,
                "Reached the sink.".into(),
                format!("It gave {} {}.", kind.symbol(), job.brief(key, types)),
            )
        }
    };
    tone.note(title, why).about(Subject::Task(*task))
}
