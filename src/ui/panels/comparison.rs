//! Two runs side by side: their pictures in the upper panel, and how they end in the lower one.
//!
//! The run on screen is called A, and the run that it is compared with is called B.

use yew::prelude::*;

use crate::base::error::Error;
use crate::host::LoadedRun;
use crate::host::comparison::{ComparedFigure, ComparedRun, ComparisonVerdict};
use crate::host::pictures::main_view;
use crate::protocol::Note;
use crate::run::{Run, TextRow, Timeline};
use crate::ui::view::PageView;
use crate::ui::widgets::text::{placeholder, unbroken, verdict_classes};
use crate::ui::widgets::{picture, table};

pub fn pictures(view: &PageView<'_>, loaded: &LoadedRun, compared: &ComparedRun) -> Html {
    html! {
        <div class="rivals">
            {figure(view, "A", &compared.names.own, Ok(&loaded.timeline))}
            {figure(view, "B", &compared.names.other, compared.timeline.as_ref())}
        </div>
    }
}

fn figure(
    view: &PageView<'_>,
    letter: &'static str,
    name: &str,
    timeline: Result<&Timeline, &Error>,
) -> Html {
    let body = match timeline {
        Ok(timeline) => {
            let now = view.player.now_in(timeline);
            picture::view(view, &main_view(timeline.current(), now))
        }
        Err(refusal) => html! { <p class="problem" role="alert">{&refusal.message}</p> },
    };
    let latest = timeline.ok().map(Timeline::current).and_then(latest_note);
    html! {
        <figure>
            <figcaption><b>{letter}</b>{name.to_owned()}</figcaption>
            {body}
            if let Some(note) = latest {
                <p class={classes!("latest", note.tone.name())}>
                    <strong>{&note.title}</strong>{" "}{unbroken(&note.why)}
                </p>
            }
        </figure>
    }
}

fn latest_note(run: &Run) -> Option<Note> {
    let last = run.note_count().saturating_sub(1);
    run.failure_note().or_else(|| run.notes_since(last).last())
}

pub fn differences(loaded: &LoadedRun, compared: &ComparedRun) -> Html {
    let Some(outcome) = &compared.outcome else {
        return placeholder(match compared.timeline {
            Ok(_) => "Both runs have to end first…",
            Err(_) => "B cannot run.",
        });
    };
    html! {
        <div class="beside">
            <div>
                <table>
                    {table::head(["At the end", "A", "B"])}
                    <tbody>{for outcome.figures.iter().map(figure_row)}</tbody>
                </table>
            </div>
            if let Some(verdict) = &outcome.verdict {
                {differing_rows(loaded.current(), verdict)}
            }
        </div>
    }
}

fn figure_row(figure: &ComparedFigure) -> Html {
    html! {
        <tr class={figure.differs().then_some("differs")}>
            <td>{figure.name}</td>
            <td>{&figure.own}</td>
            <td>{&figure.other}</td>
        </tr>
    }
}

fn differing_rows(run: &Run, verdict: &ComparisonVerdict) -> Html {
    let summary = if verdict.is_same {
        "Both end with the same rows."
    } else {
        "Their results differ."
    };
    let side = |caption: &'static str, rows: &[TextRow]| {
        html! {
            if !rows.is_empty() {
                <p class="caption">{caption}</p>
                {table::excerpt(run, rows)}
            }
        }
    };
    html! {
        <div class="rows">
            <p class={verdict_classes(verdict)}>{summary}</p>
            {side("Only A has", &verdict.extra)}
            {side("Only B has", &verdict.missing)}
        </div>
    }
}
