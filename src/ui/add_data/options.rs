//! The menus that say how a file is written.

use yew::prelude::*;

use crate::formats::import::{
    Choices, DateOrder, DecimalMark, Delimiter, HeaderChoice, ImportChoice,
};
use crate::ui::choice::Select;

const AS_FOUND: &str = "as found";
/// How far down the menu offers a header.
const HEADER_LINES: u64 = 20;

pub fn menu(
    label: &'static str,
    options: Vec<String>,
    chosen: usize,
    onchange: Callback<usize>,
) -> Html {
    html! { <label>{label}<Select {label} {options} {chosen} {onchange} /></label> }
}

pub fn of_file(choices: &Choices, choose: &Callback<ImportChoice>) -> Html {
    let delimiters = [
        ("comma", Delimiter::Comma),
        ("semicolon", Delimiter::Semicolon),
        ("tab", Delimiter::Tab),
        ("pipe", Delimiter::Pipe),
        ("none", Delimiter::None),
    ];
    let lines = (1..=HEADER_LINES).map(|line| (format!("line {line}"), HeaderChoice::Line(line)));
    let headers = [("none".to_owned(), HeaderChoice::Absent)]
        .into_iter()
        .chain(lines);
    let orders = [
        ("day-first", DateOrder::DayFirst),
        ("month-first", DateOrder::MonthFirst),
        ("year-first", DateOrder::YearFirst),
    ];
    let marks = [("point", DecimalMark::Point), ("comma", DecimalMark::Comma)];
    html! {
        <>
            {optional("Delimiter", delimiters, choices.delimiter, choose.reform(ImportChoice::Delimiter))}
            {optional("Header", headers, choices.header, choose.reform(ImportChoice::Header))}
            {optional("Dates", orders, choices.dates, choose.reform(ImportChoice::Dates))}
            {optional("Decimal", marks, choices.decimal, choose.reform(ImportChoice::Decimal))}
        </>
    }
}

/// A menu whose first option leaves the matter to the file.
fn optional<T: Copy + PartialEq + 'static>(
    label: &'static str,
    values: impl IntoIterator<Item = (impl Into<String>, T)>,
    current: Option<T>,
    onchange: Callback<Option<T>>,
) -> Html {
    let named = values
        .into_iter()
        .map(|(name, value)| (name.into(), Some(value)));
    let (names, values): (Vec<String>, Vec<Option<T>>) = [(AS_FOUND.to_owned(), None)]
        .into_iter()
        .chain(named)
        .unzip();
    let chosen = values
        .iter()
        .position(|value| *value == current)
        .unwrap_or(0);
    menu(
        label,
        names,
        chosen,
        onchange.reform(move |position: usize| values[position]),
    )
}
