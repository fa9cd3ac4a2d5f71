//! The table as it reads so far. Its head renames and retypes columns, and a tick keeps or drops a
//! row.

use web_sys::HtmlInputElement;
use yew::prelude::*;

use crate::base::units::counted;
use crate::data::Dialect;
use crate::formats::import::{
    Choices, ColumnKind, ImportChoice, ImportDraft, PreviewRow, Question, RowInclusion, RowRole,
    TypedColumn,
};
use crate::ui::choice::Select;

pub struct Preview<'a> {
    pub draft: &'a ImportDraft,
    pub dialect: Dialect,
    pub choices: &'a Choices,
    pub choose: &'a Callback<ImportChoice>,
}

impl Preview<'_> {
    pub fn html(&self) -> Html {
        let columns = self.draft.columns();
        html! {
            <div class="preview" role="region" aria-label="Preview" tabindex="0">
                <table>
                    <thead><tr><th class="line">{"Line"}</th>{for columns.iter().map(|column| self.heading(column))}</tr></thead>
                    <tbody>{for self.draft.preview().iter().map(|row| self.row(row))}</tbody>
                </table>
            </div>
        }
    }

    fn question_about(&self, column: &TypedColumn) -> Option<&Question> {
        self.draft
            .settled()
            .err()
            .filter(|question| question.column.as_ref() == Some(&column.heading))
    }

    fn heading(&self, typed: &TypedColumn) -> Html {
        let heading = &typed.heading;
        let column = heading.clone();
        let rename = self.choose.reform(move |event: Event| ImportChoice::Name {
            column: column.clone(),
            name: event.target_unchecked_into::<HtmlInputElement>().value(),
        });
        let column = heading.clone();
        let retype = self
            .choose
            .reform(move |position: usize| ImportChoice::Kind {
                column: column.clone(),
                kind: position.checked_sub(1).map(|at| ColumnKind::ALL[at]),
            });
        let kind = self.choices.kinds.get(heading);
        let inferred = if kind.is_some() {
            "as found".into()
        } else {
            self.dialect.sql_type(typed.data_type)
        };
        let options: Vec<String> = [inferred]
            .into_iter()
            .chain(ColumnKind::ALL.map(ColumnKind::name))
            .collect();
        let chosen = kind.map_or(0, |kind| *kind as usize + 1);
        html! {
            <th class={self.question_about(typed).map(|_| "asked")}>
                <input aria-label={format!("Name of {heading}")} value={typed.name.clone()} onchange={rename} spellcheck="false" />
                <Select label={format!("Type of {heading}")} {options} {chosen} onchange={retype} />
            </th>
        }
    }

    fn row(&self, row: &PreviewRow) -> Html {
        let line = row.line;
        let is_kept = row.fate == Some(RowInclusion::Keep);
        let toggle = self.choose.reform(move |_| {
            ImportChoice::Line(
                line,
                if is_kept {
                    RowInclusion::Drop
                } else {
                    RowInclusion::Keep
                },
            )
        });
        let class = match row.fate {
            None => Some("asked"),
            Some(RowInclusion::Drop) => Some("dropped"),
            Some(RowInclusion::Keep) => None,
        };
        let cell = |(cell, column): (&Option<String>, &TypedColumn)| {
            let is_asked = self
                .question_about(column)
                .is_some_and(|question| question.line == Some(line));
            let class = classes!(
                is_asked.then_some("asked"),
                column.data_type.is_numeric().then_some("numeric")
            );
            match cell {
                None if is_kept => html! { <td class={classes!(class, "null")}>{"NULL"}</td> },
                _ => html! { <td {class}>{cell.as_deref().unwrap_or_default()}</td> },
            }
        };
        html! {
            <>
                if row.hidden_above > 0 {
                    <tr class="gap">
                        <td />
                        <td colspan={row.cells.len().to_string()}>{counted(row.hidden_above as u64, "more row")}</td>
                    </tr>
                }
                <tr {class}>
                    <td class="line">
                        <label>
                            <input type="checkbox" aria-label={format!("Keep line {line}")} checked={is_kept} onchange={toggle} />
                            {line}
                            if let Some(role) = row.role {
                                <small>{tag(role)}</small>
                            }
                        </label>
                    </td>
                    {for row.cells.iter().zip(self.draft.columns()).map(cell)}
                </tr>
            </>
        }
    }
}

fn tag(role: RowRole) -> &'static str {
    match role {
        RowRole::Header => "header",
        RowRole::Total => "total",
        RowRole::Note => "note",
        RowRole::Short => "too short",
        RowRole::Long => "too long",
    }
}
