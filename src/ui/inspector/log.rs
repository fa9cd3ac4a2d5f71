//! The log: what has happened up to the playhead, newest first.
//!
//! A click on a line goes to its moment. With something selected, the log leaves out the lines
//! about other things.

use yew::prelude::*;

use crate::protocol::{Note, Subject};
use crate::run::Run;
use crate::ui::message::{PageMessage, PageSender, Playback};
use crate::ui::view::PageView;
use crate::ui::widgets::text::unbroken;

const LINES_MAX: usize = 40;

#[derive(Clone, PartialEq)]
struct LogLine {
    /// Lines are numbered from the run's first event, so that a line keeps its element while newer
    /// lines push it down. The planner's notes come before that event, and so are negative.
    number: i64,
    note: Note,
}

pub fn view(view: &PageView<'_>, run: &Run) -> Html {
    let first_event = run.note_count().saturating_sub(LINES_MAX);
    let planning = if first_event == 0 {
        run.planning_notes()
    } else {
        Vec::new()
    };
    let first_number = first_event as i64 - planning.len() as i64;
    let notes = planning
        .into_iter()
        .chain(run.notes_since(first_event))
        .chain(run.failure_note());

    let mut lines: Vec<LogLine> = (first_number..)
        .zip(notes)
        .filter(|(_, note)| is_relevant(note, view.focus.selected))
        .map(|(number, note)| LogLine { number, note })
        .collect();
    lines.reverse();
    html! { <EventLog {lines} send={view.send.clone()} /> }
}

/// A broken invariant is relevant whatever is selected.
fn is_relevant(note: &Note, selected: Option<Subject>) -> bool {
    match (selected, note.subject) {
        (Some(selected), Some(subject)) => note.breaks.is_some() || selected.includes(subject),
        _ => true,
    }
}

#[derive(Properties, PartialEq)]
struct EventLogProps {
    lines: Vec<LogLine>,
    send: PageSender,
}

#[component]
fn EventLog(EventLogProps { lines, send }: &EventLogProps) -> Html {
    html! { <ol class="log">{for lines.iter().map(|line| entry(line, send))}</ol> }
}

fn entry(LogLine { number, note }: &LogLine, send: &PageSender) -> Html {
    let at_ms = note.at.millis();
    let culprit = note.breaks.and(note.subject);
    let send = send.clone();
    let onclick = move |_| {
        send.emit(Playback::Seek(at_ms));
        if culprit.is_some() {
            send.emit(PageMessage::Select(culprit));
        }
    };
    html! {
        <li key={*number} class={note.tone.name()}>
            <button {onclick}>
                <time>{note.at.to_string()}</time>
                <strong>{&note.title}</strong>{" "}{unbroken(&note.why)}
            </button>
        </li>
    }
}
