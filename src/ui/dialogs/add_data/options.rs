//! The fields and menus of the Add data dialog: the table's name and destination, and the
//! conventions by which the file is written.

use yew::prelude::*;

use super::destination::{Destination, OpenScenario};
use super::form::ImportFormHandle;
use crate::formats::import::{DateOrder, DecimalMark, Delimiter, HeaderChoice, ImportChoice};
use crate::ui::browser::upload::UTF_8;
use crate::ui::widgets::controls::input_value;
use crate::ui::widgets::select::SelectMenu;

/// The option that leaves a matter to inference.
pub const AS_FOUND: &str = "as found";

/// Encodings by the labels that the browser's `TextDecoder` knows.
pub const ENCODINGS: [&str; 10] = [
    UTF_8,
    "windows-1252",
    "utf-16le",
    "macintosh",
    "windows-1250",
    "windows-1251",
    "shift_jis",
    "gbk",
    "big5",
    "euc-kr",
];
const DELIMITERS: [(&str, Delimiter); 5] = [
    ("comma", Delimiter::Comma),
    ("semicolon", Delimiter::Semicolon),
    ("tab", Delimiter::Tab),
    ("pipe", Delimiter::Pipe),
    ("none", Delimiter::None),
];
const DATE_ORDERS: [(&str, DateOrder); 3] = [
    ("day-first", DateOrder::DayFirst),
    ("month-first", DateOrder::MonthFirst),
    ("year-first", DateOrder::YearFirst),
];
const DECIMAL_MARKS: [(&str, DecimalMark); 2] =
    [("point", DecimalMark::Point), ("comma", DecimalMark::Comma)];
/// The last line that the menu offers as the header.
const HEADER_LINE_MAX: u64 = 20;

pub fn table_name(form: &ImportFormHandle, name: &str) -> Html {
    let onchange = form.callback(|form, event: Event| form.table_name = Some(input_value(&event)));
    html! {
        <label class="whole">
            {"Table"}
            <input value={name.to_owned()} {onchange} spellcheck="false" />
        </label>
    }
}

pub fn destination(
    form: &ImportFormHandle,
    chosen: Destination<'_>,
    open: Option<&OpenScenario>,
) -> Html {
    let all = Destination::all(open);
    let labels = all
        .iter()
        .map(|destination| destination.label().into())
        .collect();
    let position = all
        .iter()
        .position(|destination| *destination == chosen)
        .unwrap_or(0);
    let onchange = form.callback(|form, position| form.destination = Some(position));
    html! { <div class="whole">{menu("Goes into", labels, position, onchange)}</div> }
}

pub fn encoding(form: &ImportFormHandle) -> Html {
    let labels = ENCODINGS.map(String::from).into();
    let onchange = form.callback(|form, position| {
        form.encoding = position;
        form.choices.forget_cells();
    });
    html! { <div class="whole">{menu("Encoding", labels, form.encoding, onchange)}</div> }
}

pub fn conventions(form: &ImportFormHandle) -> Html {
    let mut headers = vec![("none".to_owned(), HeaderChoice::Absent)];
    for line in 1..=HEADER_LINE_MAX {
        headers.push((format!("line {line}"), HeaderChoice::Line(line)));
    }
    let choices = &form.choices;
    html! {
        <>
            {convention(form, "Delimiter", DELIMITERS, choices.delimiter, ImportChoice::Delimiter)}
            {convention(form, "Header", headers, choices.header, ImportChoice::Header)}
            {convention(form, "Dates", DATE_ORDERS, choices.dates, ImportChoice::Dates)}
            {convention(form, "Decimal", DECIMAL_MARKS, choices.decimal, ImportChoice::Decimal)}
        </>
    }
}

/// A menu of `options`, after a first option that leaves the matter to inference.
fn convention<T: Copy + PartialEq + 'static>(
    form: &ImportFormHandle,
    label: &'static str,
    options: impl IntoIterator<Item = (impl Into<String>, T)>,
    current: Option<T>,
    correction: fn(Option<T>) -> ImportChoice,
) -> Html {
    let mut labels = vec![AS_FOUND.to_owned()];
    let mut values = vec![None];
    for (label, value) in options {
        labels.push(label.into());
        values.push(Some(value));
    }
    let chosen = values
        .iter()
        .position(|value| *value == current)
        .unwrap_or(0);
    let onchange = form.correcting(move |position: usize| correction(values[position]));
    menu(label, labels, chosen, onchange)
}

fn menu(
    label: &'static str,
    options: Vec<String>,
    chosen: usize,
    onchange: Callback<usize>,
) -> Html {
    html! {
        <label>
            {label}
            <SelectMenu {label} {options} {chosen} {onchange} />
        </label>
    }
}
