//! What has happened up to the playhead, newest first. Clicking a line goes to its moment.

use yew::prelude::*;

use super::view::{PageMessage, PageView};
use crate::host::player::LoadedRun;
use crate::protocol::Note;

const LINES_MAX: usize = 40;

pub fn view(view: &PageView<'_>, loaded: &LoadedRun) -> Html {
    let run = loaded.timeline.current();
    let start = run.note_count().saturating_sub(LINES_MAX);
    let planning = if start == 0 {
        run.planning_notes()
    } else {
        Vec::new()
    };
    // Numbered from the first event, so that a line keeps its element as newer ones push it down.
    let numbered = (-(planning.len() as i64)..)
        .zip(planning)
        .chain((start as i64..).zip(run.notes_since(start).chain(run.failure_note())));
    let selected = view.focus.selected;
    let mut notes: Vec<(i64, Note)> = numbered
        .filter(|(_, note)| {
            note.breaks.is_some()
                || selected
                    .zip(note.subject)
                    .is_none_or(|(selected, subject)| selected.includes(subject))
        })
        .collect();
    notes.reverse();
    html! { <Log {notes} send={view.send.clone()} /> }
}

#[derive(Properties, PartialEq)]
struct LogProps {
    notes: Vec<(i64, Note)>,
    send: Callback<PageMessage>,
}

#[component]
fn Log(LogProps { notes, send }: &LogProps) -> Html {
    let line = |(number, note): &(i64, Note)| {
        let (at_ms, culprit, send) = (
            note.at.millis(),
            note.breaks.and(note.subject),
            send.clone(),
        );
        let onclick = move |_| {
            send.emit(PageMessage::Seek(at_ms));
            culprit
                .into_iter()
                .for_each(|culprit| send.emit(PageMessage::Select(Some(culprit))));
        };
        html! {
            <li key={*number} class={note.tone.name()}>
                <button {onclick}>
                    <time>{note.at.to_string()}</time>
                    <strong>{&note.title}</strong>{" "}{unbroken(&note.why)}
                </button>
            </li>
        }
    };
    html! { <ol class="log">{for notes.iter().map(line)}</ol> }
}

/// Keeps each unit on the same line as its number.
pub fn unbroken(text: &str) -> String {
    let mut words = text.split(' ');
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |text, word| {
        let is_unit = ["B", "KiB", "MiB", "GiB", "ms", "s"]
            .contains(&word.trim_end_matches(['.', ',', ';', ':', ')']));
        text + if is_unit { "\u{a0}" } else { " " } + word
    })
}
