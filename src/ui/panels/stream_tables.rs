//! The tables of a streaming job: its changelog, its keyed state, what became of each input row,
//! and how its result differs from the batch answer.

use std::rc::Rc;

use yew::prelude::*;

use super::result_table::materialized_table;
use crate::base::settings::FIRST_TRACED;
use crate::engine::wording::capitalised;
use crate::flink::runtime::Job;
use crate::flink::view::tables::{self, ChangeLine, RowLine};
use crate::host::LoadedRun;
use crate::labs::StreamRun;
use crate::protocol::Subject;
use crate::run::TextRow;
use crate::scenario::Scenario;
use crate::ui::message::{PageMessage, PageSender};
use crate::ui::view::PageView;
use crate::ui::widgets::table::{self, ROWS_SHOWN_MAX};
use crate::ui::widgets::text::{placeholder, verdict_classes};

const TRACED_ROWS_SHOWN_MAX: usize = 2_000;

/// Shows the sink's changes, newest first like the log, beside the table that they add up to.
pub fn changelog(loaded: &LoadedRun, job: &Job) -> Html {
    let mut headings = vec!["Shown".to_owned(), "Kind".to_owned()];
    headings.extend(table::column_names(loaded.current()));
    let changes = tables::changes(job, ROWS_SHOWN_MAX);
    html! {
        <div class="beside">
            <div>
                <p class="caption">{"The changes, newest first"}</p>
                <table>
                    {table::head(headings)}
                    <tbody>{for changes.into_iter().map(change_row)}</tbody>
                </table>
            </div>
            {materialized_table(loaded)}
        </div>
    }
}

fn change_row(change: ChangeLine) -> Html {
    let tone = if change.kind.is_accumulate() {
        "progress"
    } else {
        "trouble"
    };
    html! {
        <tr class={classes!(tone, (!change.is_shown).then_some("unseen"))}>
            <td class="null">{change.state}</td>
            <td><b class="kind">{change.kind.short_string()}</b></td>
            {for change.values.into_iter().map(table::cell)}
            if change.is_replay {
                <td class="replayed">{"replayed"}</td>
            }
        </tr>
    }
}

/// Shows the keyed state of the selected subtask, or else of all subtasks.
pub fn state(view: &PageView<'_>, job: &Job) -> Html {
    let lines = tables::state(job, view.focus.selected, ROWS_SHOWN_MAX);
    if lines.is_empty() {
        return placeholder("No state is held at this moment.");
    }
    table::of_lines(["Task", "Key", "Window", "Holds", "Timers"], lines)
}

/// Shows what became of each input row that the job traces.
pub fn traced_rows(view: &PageView<'_>, loaded: &LoadedRun, stream: &StreamRun) -> Html {
    html! {
        <TracedRows scenario={loaded.scenario.clone()} stream={Rc::new(stream.clone())}
            selected={view.focus.selected} send={view.send.clone()} />
    }
}

#[derive(Properties)]
struct TracedRowsProps {
    scenario: Rc<Scenario>,
    stream: Rc<StreamRun>,
    selected: Option<Subject>,
    send: PageSender,
}

/// A scenario always runs the same way, so its number of traces says how far its rows have got.
impl PartialEq for TracedRowsProps {
    fn eq(&self, other: &TracedRowsProps) -> bool {
        let traces = |props: &TracedRowsProps| props.stream.job().observers().row_traces.len();
        Rc::ptr_eq(&self.scenario, &other.scenario)
            && traces(self) == traces(other)
            && self.selected == other.selected
    }
}

#[component]
fn TracedRows(props: &TracedRowsProps) -> Html {
    let lines = tables::rows(props.stream.job(), props.stream.labs());
    let newest = lines.into_iter().rev().take(TRACED_ROWS_SHOWN_MAX);
    html! {
        <>
            if let Some(caption) = tracing_caption(props.stream.job()) {
                <p class="caption">{caption}</p>
            }
            <table>
                {table::head(["Row", "Values", "What became of it"])}
                <tbody>{for newest.map(|line| traced_row(line, props))}</tbody>
            </table>
        </>
    }
}

/// Says which rows are traced, unless all rows are.
fn tracing_caption(job: &Job) -> Option<String> {
    let traced = &job.plan().followed;
    let offsets = job.execution_graph().offsets();
    let has_read_further = offsets.iter().any(|offset| *offset > traced.end);
    if traced.start == 0 && !has_read_further {
        return None;
    }
    Some(format!(
        "Rows {} to {} of each partition are followed; '{}' moves that.",
        traced.start + 1,
        traced.end,
        FIRST_TRACED.key
    ))
}

fn traced_row(line: RowLine, props: &TracedRowsProps) -> Html {
    let subject = Some(Subject::Row(line.id));
    let tone = line.outcome.as_ref().map(|note| note.tone.name());
    let onclick = props.send.on(PageMessage::Select(subject));
    html! {
        <tr class={classes!(tone, (subject == props.selected).then_some("differs"))}>
            <td><button class="link" {onclick}>{capitalised(&line.name)}</button></td>
            <td>{line.values}</td>
            <td class="outcome">
                if let Some(note) = line.outcome {
                    <b>{note.title}</b>{" "}{note.why}
                } else {
                    <span class="null">{"On its way."}</span>
                }
            </td>
        </tr>
    }
}

/// Shows how the job's final result differs from that of a batch job over the same rows.
pub fn against_batch(loaded: &LoadedRun) -> Html {
    let Some(verdict) = loaded.batch_verdict() else {
        if loaded.has_work() {
            return placeholder("Still working it out…");
        }
        return placeholder(
            "There is no batch answer to hold this against: the run failed, is large, or has \
             windows of processing time.",
        );
    };
    let side = |caption: &'static str, rows: &[TextRow]| {
        html! {
            <div>
                <p class="caption">{caption}</p>
                {table::excerpt(loaded.current(), rows)}
            </div>
        }
    };
    html! {
        <>
            <p class={verdict_classes(verdict)}>{&verdict.sentence}</p>
            if !verdict.is_same {
                <div class="beside">
                    {side("Only this run ends with", &verdict.extra)}
                    {side("Only the other answer has", &verdict.missing)}
                </div>
            }
        </>
    }
}
