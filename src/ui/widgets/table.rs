//! Plain tables of text.
//!
//! A cell is an `Option<String>`, so that a SQL NULL looks different from the text "NULL".

use yew::prelude::*;

use crate::run::{Run, TextRow};

/// A table that is drawn whole shows no more rows than this.
pub const ROWS_SHOWN_MAX: usize = 200;

/// A table whose cells are never NULL.
pub fn of_lines<const N: usize>(
    headings: [&str; N],
    lines: impl IntoIterator<Item = [String; N]>,
) -> Html {
    let rows = lines.into_iter().map(|line| line.map(Some).into());
    table(headings.map(String::from), rows, &[])
}

/// The first of some rows that have the columns of a run's result.
pub fn excerpt(run: &Run, rows: &[TextRow]) -> Html {
    let shown = rows.iter().take(ROWS_SHOWN_MAX).cloned();
    table(column_names(run), shown, &[])
}

/// A table in which the rows that are among `marked` stand out.
pub fn table(
    headings: impl IntoIterator<Item = String>,
    rows: impl IntoIterator<Item = TextRow>,
    marked: &[TextRow],
) -> Html {
    let row = |row: TextRow| {
        let class = marked.contains(&row).then_some("differs");
        html! { <tr {class}>{for row.into_iter().map(cell)}</tr> }
    };
    html! {
        <table>
            {head(headings)}
            <tbody>{for rows.into_iter().map(row)}</tbody>
        </table>
    }
}

pub fn head(headings: impl IntoIterator<Item = impl Into<String>>) -> Html {
    let heading = |name: String| html! { <th>{name}</th> };
    html! {
        <thead>
            <tr>{for headings.into_iter().map(Into::into).map(heading)}</tr>
        </thead>
    }
}

pub fn cell(value: Option<String>) -> Html {
    match value {
        Some(text) => html! { <td>{text}</td> },
        None => html! { <td class="null">{"NULL"}</td> },
    }
}

pub fn column_names(run: &Run) -> impl Iterator<Item = String> {
    run.columns().into_iter().map(|column| column.name)
}
