//! Sentences for what each operator did with a row, and for the comparison that decided it.

use super::operator_events;
use super::wording::row_count;
use crate::base::units::counted;
use crate::data::{RowKind, Value};
use crate::engine::wording::and_list;
use crate::expr::{Attribute, Expr, Naming};
use crate::flink::audit::row_trace::{Lateness, Retention, RowOutcome, RowTrace};
use crate::flink::runtime::Job;
use crate::flink::time::{Clock, EventTime, Window};
use crate::flink::view::extension::ViewExtension;
use crate::flink::view::names::Names;
use crate::protocol::{Note, RowId, Subject, Tone};

/// Everything that has happened to a row so far, and to the rows that its arrival caused.
pub fn story(job: &Job, row: RowId, extension: &dyn ViewExtension) -> impl Iterator<Item = Note> {
    let traces = job.observers().row_traces.iter();
    let of_row = traces.filter(move |timed| timed.event.origin == Some(row));
    of_row.map(|timed| Note {
        at: timed.at,
        ..note(&timed.event, Names(job.plan()), extension)
    })
}

pub fn note(trace: &RowTrace, names: Names<'_>, extension: &dyn ViewExtension) -> Note {
    let row = RowWords::new(trace, names);
    let RowWords {
        place,
        of_key,
        time,
        ..
    } = &row;
    let note = match trace.outcome {
        RowOutcome::Read(kind) => row.read(kind),
        RowOutcome::Filtered(ref objection) => {
            let (test, values) = &**objection;
            filtered(test, values, names)
        }
        RowOutcome::Passed => Tone::Quiet.note(
            "Passed.",
            format!("There was nothing for {place} to decide."),
        ),
        RowOutcome::Reported(ref event) => {
            operator_events::note(event, trace.task, names, extension)
        }
        RowOutcome::Written(kind) => {
            let why = format!(
                "It gave {} {}.",
                kind.short_string(),
                names.sink_row(trace.task.vertex, &trace.key)
            );
            let title = format!("Reached {}.", names.describe_sink(trace.task.vertex));
            Tone::Progress.note(title, why)
        }

        RowOutcome::Late(lateness) => {
            Tone::Trouble.note("Dropped as late.", row.why_late(lateness))
        }
        RowOutcome::SetAside(window) => {
            let why = row.why_late(Lateness::WindowFired(window));
            Tone::Decision.note("Sent to the side output for late rows.", why)
        }
        RowOutcome::InNoWindow => {
            Tone::Decision.note("In no window.", format!("{time} falls between two hops."))
        }
        RowOutcome::InWindow(window) => row.in_window(window),
        RowOutcome::Refired(window, until) => row.refired(window, until),
        RowOutcome::HeldUntil(until) => {
            let why = format!(
                "It waits on {place} for a watermark of {}, since an earlier row can come until \
                 then.",
                names.clock(until)
            );
            Tone::Progress.note("Held back.", why)
        }

        RowOutcome::Aggregated { changes: true } => Tone::Progress.note(
            "Aggregated.",
            format!("It changed the result{of_key} on {place}."),
        ),
        RowOutcome::Aggregated { changes: false } => Tone::Quiet.note(
            "Aggregated.",
            format!("The result{of_key} on {place} stayed the same."),
        ),
        RowOutcome::Joined { partners, kept } => row.joined(partners, kept),
        RowOutcome::Version => Tone::Progress.note(
            "New version.",
            format!("It is now the table's row{of_key} on {place}."),
        ),
        RowOutcome::Ranked(rank) => row.ranked(rank),
        RowOutcome::Outranked(rows) => Tone::Decision.note(
            "Outranked.",
            format!("On {place} it sorts after {}{of_key}.", row_count(rows)),
        ),
        RowOutcome::Retracted => Tone::Quiet.note(
            "Retraction.",
            format!("It took a row{of_key} back on {place}."),
        ),
        RowOutcome::Kept => Tone::Progress.note(
            "Kept.",
            format!("It is now the one row{of_key} on {place}."),
        ),
        RowOutcome::Duplicate(kept_time) => row.duplicate(kept_time),
    };
    note.about(Subject::Task(trace.task))
}

/// `values` are those of the columns that the failed `test` reads.
fn filtered(test: &Expr, values: &[(Attribute, Value)], names: Names<'_>) -> Note {
    let test = Naming::for_names(names.plan().dialect).expr(test);
    let equation = |(column, value): &(Attribute, Value)| {
        format!(
            "{} is {}",
            column.name,
            names.values([(value, column.data_type)])
        )
    };
    let why = match values {
        [] => format!("It fails {test}."),
        _ => format!(
            "It fails {test}: {}.",
            and_list(values.iter().map(equation))
        ),
    };
    Tone::Decision.note("Filtered out.", why)
}

/// The phrases from which the sentences about one trace are made.
struct RowWords<'a> {
    trace: &'a RowTrace,
    names: Names<'a>,
    /// The task that handled the row.
    place: String,
    /// The row at the start of a sentence: its key, or "A row".
    name: String,
    /// " of" and its key, or nothing.
    of_key: String,
    /// The time by which it was judged.
    time: String,
}

impl<'a> RowWords<'a> {
    fn new(trace: &'a RowTrace, names: Names<'a>) -> RowWords<'a> {
        let key = names.key(trace.task.vertex, &trace.key);
        RowWords {
            trace,
            names,
            place: names.describe(trace.task),
            of_key: if key.is_empty() {
                String::new()
            } else {
                format!(" of {key}")
            },
            name: if key.is_empty() { "A row".into() } else { key },
            time: names.clock(trace.time.unwrap_or(EventTime::NONE)),
        }
    }

    fn read(&self, kind: RowKind) -> Note {
        let title = if self.trace.is_replay {
            "Read again."
        } else {
            "Read."
        };
        let values = self
            .names
            .source_row(self.trace.task.vertex, &self.trace.key);
        Tone::Quiet.note(
            title,
            format!("{} {values} by {}.", kind.short_string(), self.place),
        )
    }

    fn why_late(&self, lateness: Lateness) -> String {
        let RowWords {
            names, name, time, ..
        } = self;
        let watermark = names.watermark(self.trace.watermark);
        match lateness {
            Lateness::WindowFired(window) => format!(
                "{name} at {time} belongs to {}, and the watermark was already {watermark}.",
                names.span(window)
            ),
            Lateness::BehindWatermark => format!(
                "{name} at {time} can no longer be taken in order: the watermark was already \
                 {watermark}."
            ),
            Lateness::BehindEmitted(emitted) => format!(
                "{name} at {time} can no longer be taken in order: rows up to {} have gone out.",
                names.clock(emitted)
            ),
        }
    }

    fn in_window(&self, window: Window) -> Note {
        let RowWords {
            trace,
            names,
            place,
            time,
            ..
        } = self;
        let watermark = names.clock(trace.watermark.time);
        let last = names.clock(window.last());
        let why = if names.plan().graph.clock(trace.task.vertex) == Some(Clock::Processing) {
            format!("It arrived on {place} at {time}.")
        } else if trace.time.is_some_and(|time| time <= trace.watermark.time) {
            format!(
                "{time} is behind the watermark, {watermark}, but the window stays open on \
                 {place} until {last}."
            )
        } else {
            format!(
                "The window stays open on {place} until {last}, and the watermark was {watermark}."
            )
        };
        Tone::Progress.note(format!("In window {}.", names.span(window)), why)
    }

    fn refired(&self, window: Window, until: EventTime) -> Note {
        let why = format!(
            "The watermark was {}, but the allowed lateness keeps the window until {}.",
            self.names.clock(self.trace.watermark.time),
            self.names.clock(until)
        );
        Tone::Decision.note(
            format!("Window {} fired again.", self.names.span(window)),
            why,
        )
    }

    fn joined(&self, partners: u64, retention: Retention) -> Note {
        let title = match partners {
            0 => "No partner yet.".into(),
            _ => format!("Met {}.", counted(partners, "partner")),
        };
        let kept = match retention {
            Retention::No => "It is not kept.".into(),
            Retention::Until(last) => format!(
                "It is kept until {}, the last time that a partner can have.",
                self.names.clock(last)
            ),
            Retention::Expiring(ttl) => format!("It is kept for {ttl}, its time to live."),
            Retention::ForEver => {
                "It is kept for ever, since a partner can come at any time.".into()
            }
        };
        Tone::Progress.note(
            title,
            format!(
                "The rows{} on {} were tried. {kept}",
                self.of_key, self.place
            ),
        )
    }

    fn ranked(&self, rank: Option<u64>) -> Note {
        let title = match rank {
            Some(rank) => format!("Ranked {rank}."),
            None => "Ranked.".into(),
        };
        Tone::Progress.note(
            title,
            format!(
                "It is among the best rows{} on {}.",
                self.of_key, self.place
            ),
        )
    }

    fn duplicate(&self, kept_time: Option<EventTime>) -> Note {
        let RowWords {
            names,
            place,
            of_key,
            time,
            ..
        } = self;
        let against = match kept_time {
            Some(kept) => format!(
                " with the time {}, against this one's {time}",
                names.clock(kept)
            ),
            None => String::new(),
        };
        Tone::Decision.note(
            "A duplicate.",
            format!("There is already a row{of_key} on {place}{against}."),
        )
    }
}
