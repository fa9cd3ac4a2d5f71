//! The table as it has been read so far. Its head renames and retypes columns, and a checkbox keeps
//! or drops each row. Whatever the open question is about has the class `asked`.

use yew::prelude::*;

use super::form::ImportFormHandle;
use super::options::AS_FOUND;
use crate::base::units::counted;
use crate::data::Dialect;
use crate::formats::import::{
    ColumnKind, ImportChoice, ImportDraft, PreviewRow, Question, RowInclusion, RowRole, TypedColumn,
};
use crate::ui::widgets::controls::input_value;
use crate::ui::widgets::select::SelectMenu;

pub struct Preview<'a> {
    draft: &'a ImportDraft,
    dialect: Dialect,
    form: &'a ImportFormHandle,
}

impl<'a> Preview<'a> {
    pub fn new(draft: &'a ImportDraft, dialect: Dialect, form: &'a ImportFormHandle) -> Self {
        Preview {
            draft,
            dialect,
            form,
        }
    }

    pub fn html(&self) -> Html {
        html! {
            <div class="preview" role="region" aria-label="Preview" tabindex="0">
                <table>
                    <thead>
                        <tr>
                            <th class="line">{"Line"}</th>
                            {for self.draft.columns().iter().map(|column| self.heading(column))}
                        </tr>
                    </thead>
                    <tbody>{for self.draft.preview().iter().map(|row| self.row(row))}</tbody>
                </table>
            </div>
        }
    }

    fn question_about(&self, column: &TypedColumn) -> Option<&Question> {
        let question = self.draft.settled().err()?;
        (question.column.as_ref() == Some(&column.heading)).then_some(question)
    }

    fn heading(&self, column: &TypedColumn) -> Html {
        let heading = column.heading.clone();
        let rename = self
            .form
            .correcting(move |event: Event| ImportChoice::Name {
                column: heading.clone(),
                name: input_value(&event),
            });
        html! {
            <th class={self.question_about(column).map(|_| "asked")}>
                <input aria-label={format!("Name of {}", column.heading)}
                    value={column.name.clone()} onchange={rename} spellcheck="false" />
                {self.type_menu(column)}
            </th>
        }
    }

    /// The first option leaves the type to inference. It names the inferred type while that is in
    /// use.
    fn type_menu(&self, column: &TypedColumn) -> Html {
        let chosen_kind = self.form.choices.kinds.get(&column.heading);
        let mut options = vec![match chosen_kind {
            Some(_) => AS_FOUND.into(),
            None => self.dialect.sql_type(column.data_type),
        }];
        options.extend(ColumnKind::ALL.map(ColumnKind::name));
        let chosen = chosen_kind.map_or(0, |kind| *kind as usize + 1);

        let heading = column.heading.clone();
        let onchange = self
            .form
            .correcting(move |position: usize| ImportChoice::Kind {
                column: heading.clone(),
                kind: position.checked_sub(1).map(|index| ColumnKind::ALL[index]),
            });
        let label = format!("Type of {}", column.heading);
        html! { <SelectMenu {label} {options} {chosen} {onchange} /> }
    }

    fn row(&self, row: &PreviewRow) -> Html {
        let class = match row.inclusion {
            None => Some("asked"),
            Some(RowInclusion::Drop) => Some("dropped"),
            Some(RowInclusion::Keep) => None,
        };
        let cells = row.cells.iter().zip(self.draft.columns());
        html! {
            <>
                if row.hidden_above > 0 {
                    {gap_above(row)}
                }
                <tr {class}>
                    {self.line_number(row)}
                    {for cells.map(|(text, column)| self.cell(row, column, text.as_deref()))}
                </tr>
            </>
        }
    }

    fn line_number(&self, row: &PreviewRow) -> Html {
        let line = row.line;
        let toggled = if is_kept(row) {
            RowInclusion::Drop
        } else {
            RowInclusion::Keep
        };
        let onchange = self
            .form
            .correcting(move |_| ImportChoice::Line(line, toggled));
        html! {
            <td class="line">
                <label>
                    <input type="checkbox" aria-label={format!("Keep line {line}")}
                        checked={is_kept(row)} {onchange} />
                    {line}
                    if let Some(role) = row.role {
                        <small>{role_name(role)}</small>
                    }
                </label>
            </td>
        }
    }

    fn cell(&self, row: &PreviewRow, column: &TypedColumn, text: Option<&str>) -> Html {
        let question = self.question_about(column);
        let is_asked = question.is_some_and(|question| question.line == Some(row.line));
        let is_numeric = column.data_type.is_numeric();
        let class = classes!(is_asked.then_some("asked"), is_numeric.then_some("numeric"));
        match text {
            // A row that is not kept is shown as the file has it, and a file has no NULLs.
            None if is_kept(row) => html! { <td class={classes!(class, "null")}>{"NULL"}</td> },
            _ => html! { <td {class}>{text.unwrap_or_default()}</td> },
        }
    }
}

fn is_kept(row: &PreviewRow) -> bool {
    row.inclusion == Some(RowInclusion::Keep)
}

fn gap_above(row: &PreviewRow) -> Html {
    html! {
        <tr class="gap">
            <td />
            <td colspan={row.cells.len().to_string()}>
                {counted(row.hidden_above as u64, "more row")}
            </td>
        </tr>
    }
}

fn role_name(role: RowRole) -> &'static str {
    match role {
        RowRole::Header => "header",
        RowRole::Total => "total",
        RowRole::Note => "note",
        RowRole::Short => "too short",
        RowRole::Long => "too long",
    }
}
