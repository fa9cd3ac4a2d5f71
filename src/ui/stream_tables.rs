//! The lower panel's tables for a stream.

use std::rc::Rc;

use yew::prelude::*;

use super::result_table::table_so_far;
use super::tables::{ROWS_SHOWN_MAX, field_names, table};
use super::view::{PageMessage, PageView};
use crate::base::settings::FIRST_TRACED;
use crate::engine::wording::capitalised;
use crate::flink::runtime::Job;
use crate::flink::view::tables::{self, ChangeLine, RowLine};
use crate::host::player::LoadedRun;
use crate::protocol::Subject;
use crate::run::TextRow;
use crate::scenario::Scenario;

/// Newest first, like the log, beside the table that the changes leave.
pub fn changelog(loaded: &LoadedRun, job: &Job) -> Html {
    let line = |ChangeLine {
                    state,
                    is_shown,
                    is_replay,
                    kind,
                    values,
                }: ChangeLine| {
        let cell = |value: Option<String>| html! { <td class={value.is_none().then_some("null")}>{value.unwrap_or("NULL".into())}</td> };
        html! {
            <tr class={classes!(if kind.adds() { "progress" } else { "trouble" }, (!is_shown).then_some("unseen"))}>
                <td class="null">{state}</td><td><b class="kind">{kind.symbol()}</b></td>{for values.into_iter().map(cell)}
                if is_replay { <td class="replayed">{"replayed"}</td> }
            </tr>
        }
    };
    let head = ["Shown".into(), "Kind".into()]
        .into_iter()
        .chain(field_names(loaded.timeline.current()));
    html! {
        <div class="beside">
            <div>
                <p class="caption">{"The changes, newest first"}</p>
                <table>
                    <thead><tr>{for head.map(|name| html! { <th>{name}</th> })}</tr></thead>
                    <tbody>{for tables::changes(job, ROWS_SHOWN_MAX).into_iter().map(line)}</tbody>
                </table>
            </div>
            {table_so_far(loaded)}
        </div>
    }
}

pub fn state(view: &PageView<'_>, job: &Job) -> Html {
    let lines = tables::state(job, view.focus.selected, ROWS_SHOWN_MAX);
    if lines.is_empty() {
        return html! { <p class="empty">{"No state is held at this moment."}</p> };
    }
    table(
        ["Task", "Key", "Window", "Holds", "Timers"].map(String::from),
        lines.into_iter().map(|line| line.map(Some).into()),
    )
}

pub fn rows(view: &PageView<'_>, loaded: &LoadedRun, job: &Job) -> Html {
    let fates = Fates {
        scenario: loaded.scenario.clone(),
        job: Rc::new(job.clone()),
    };
    html! { <Rows {fates} selected={view.focus.selected} send={view.send.clone()} /> }
}

/// A job, equal to another as long as no more has happened to its rows.
struct Fates {
    scenario: Rc<Scenario>,
    job: Rc<Job>,
}

impl PartialEq for Fates {
    fn eq(&self, other: &Fates) -> bool {
        Rc::ptr_eq(&self.scenario, &other.scenario) && self.job.fates.len() == other.job.fates.len()
    }
}

#[derive(Properties, PartialEq)]
struct RowsProps {
    fates: Fates,
    selected: Option<Subject>,
    send: Callback<PageMessage>,
}

#[component]
fn Rows(
    RowsProps {
        fates,
        selected,
        send,
    }: &RowsProps,
) -> Html {
    let line = |RowLine {
                    id,
                    name,
                    values,
                    outcome,
                }: RowLine| {
        let subject = Some(Subject::Row(id));
        html! {
            <tr class={classes!(outcome.as_ref().map(|note| note.tone.name()), (subject == *selected).then_some("differs"))}>
                <td><button class="link" onclick={send.reform(move |_| PageMessage::Select(subject))}>{capitalised(&name)}</button></td>
                <td>{values}</td>
                <td class="outcome">
                    if let Some(note) = outcome { <b>{note.title}</b>{" "}{note.why} } else { <span class="null">{"On its way."}</span> }
                </td>
            </tr>
        }
    };
    let followed = &fates.job.blueprint.followed;
    let is_cut = fates
        .job
        .deployment
        .offsets()
        .iter()
        .any(|offset| *offset > followed.end)
        || followed.start > 0;
    let cut = format!(
        "Rows {} to {} of each partition are followed; '{}' moves that.",
        followed.start + 1,
        followed.end,
        FIRST_TRACED.key
    );
    html! {
        <>
            if is_cut { <p class="caption">{cut}</p> }
            <table>
                <thead><tr><th>{"Row"}</th><th>{"Values"}</th><th>{"What became of it"}</th></tr></thead>
                <tbody>{for tables::rows(&fates.job).into_iter().rev().take(2_000).map(line)}</tbody>
            </table>
        </>
    }
}

pub fn against_batch(loaded: &LoadedRun) -> Html {
    let Some(verdict) = loaded.batch_verdict() else {
        let reason = "There is no batch answer to hold this against: the run failed, is large, or \
                      has windows of processing time.";
        return html! { <p class="empty">{if loaded.has_work() { "Still working it out…" } else { reason }}</p> };
    };
    let side = |caption: &'static str, rows: &[TextRow]| {
        html! {
            <div><p class="caption">{caption}</p>{table(field_names(loaded.timeline.current()), rows.iter().take(ROWS_SHOWN_MAX).cloned())}</div>
        }
    };
    html! {
        <>
            <p class={classes!("verdict", if verdict.is_same { "progress" } else { "trouble" })}>{&verdict.sentence}</p>
            if !verdict.is_same {
                <div class="beside">{side("Only this run ends with", &verdict.extra)}{side("Only the other answer has", &verdict.missing)}</div>
            }
        </>
    }
}
