//! The forms with which the user feeds a source by hand: adding a row, sending a watermark, and
//! closing the source.

use yew::prelude::*;

use crate::flink::connectors::source::Source;
use crate::flink::runtime::{Job, Task};
use crate::flink::view::{Names, forms};
use crate::scenario::Action;
use crate::ui::message::{PageSender, RunChange};
use crate::ui::view::PageView;
use crate::ui::widgets::controls::value_in;

/// Draws the forms for the selected source, or else for the first source that stays open.
pub fn view(view: &PageView<'_>, job: &Job, selected: &Task, disabled: bool) -> Html {
    let Some((task, source)) = with_table_source(selected).or_else(|| first_open_source(job))
    else {
        return Html::default();
    };
    // Only a selected source task says which partition is meant.
    let partition = match task.splits().first() {
        Some(split) if task.subtask() == selected.subtask() => Some(split.partition() as u32),
        _ => None,
    };
    let name = match partition {
        Some(number) => Names(job.plan()).partition_name(task.subtask().vertex, number as usize),
        None => source.name().into(),
    };
    let examples = forms::examples(job.plan(), source, task.watermark().time);
    let example_time = source.watermark.is_some().then_some(examples.time);
    html! {
        <SourceForms table={source.name().to_owned()} {partition} {name} example_row={examples.row}
            {example_time} disabled={disabled || task.is_drained()} send={view.send.clone()} />
    }
}

/// Pairs a task with its source, if the task reads a table.
fn with_table_source(task: &Task) -> Option<(&Task, &Source)> {
    let source = task.head().source()?;
    source.table.is_some().then_some((task, source))
}

fn first_open_source(job: &Job) -> Option<(&Task, &Source)> {
    let mut sources = job
        .execution_graph()
        .tasks()
        .iter()
        .filter_map(with_table_source);
    sources.find(|(_, source)| source.stays_open)
}

#[derive(Properties, PartialEq)]
struct SourceFormsProps {
    table: String,
    partition: Option<u32>,
    /// The name of the partition, or else of the table.
    name: String,
    example_row: String,
    /// `None` if the table declares no watermark.
    example_time: Option<String>,
    disabled: bool,
    send: PageSender,
}

/// This is a component of its own, so that what is typed into it outlasts the frames of the run.
#[component]
fn SourceForms(props: &SourceFormsProps) -> Html {
    let row_field = use_node_ref();
    let time_field = use_node_ref();

    let row_form = SourceForm {
        field: row_field,
        label: "A row to add",
        example: &props.example_row,
        button: "Add row",
        action: |table, partition, row| Action::AddRow {
            at_ms: 0,
            table,
            partition,
            row,
        },
    };
    let watermark_form = props.example_time.as_deref().map(|example| SourceForm {
        field: time_field,
        label: "A watermark to send",
        example,
        button: "Watermark",
        action: |table, partition, time| Action::Watermark {
            at_ms: 0,
            table,
            partition,
            time,
        },
    });
    let close = props.send.on(RunChange::Act(Action::Close {
        at_ms: 0,
        table: props.table.clone(),
        partition: props.partition,
    }));
    html! {
        <div class="feed">
            <h2>
                {format!("Feed {}", props.name)}
                <button class="link" disabled={props.disabled}
                    title="End it, which fires every window that waits for it" onclick={close}>
                    {"Close"}
                </button>
            </h2>
            {row_form.html(props)}
            if let Some(form) = watermark_form {
                {form.html(props)}
            }
        </div>
    }
}

/// A text field with a button that makes an action of the text.
struct SourceForm<'a> {
    field: NodeRef,
    label: &'static str,
    example: &'a str,
    button: &'static str,
    action: fn(table: String, partition: Option<u32>, text: String) -> Action,
}

impl SourceForm<'_> {
    fn html(self, props: &SourceFormsProps) -> Html {
        let action = self.action;
        let field = self.field.clone();
        let table = props.table.clone();
        let partition = props.partition;
        let onsubmit = props.send.reform(move |event: SubmitEvent| {
            event.prevent_default();
            RunChange::Act(action(table.clone(), partition, value_in(&field)))
        });
        html! {
            <form {onsubmit}>
                <input ref={self.field} aria-label={self.label}
                    placeholder={self.example.to_owned()} spellcheck="false" required=true />
                <button class="button" disabled={props.disabled}>{self.button}</button>
            </form>
        }
    }
}
