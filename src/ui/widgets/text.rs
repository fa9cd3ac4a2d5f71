//! Typesetting for the engine's sentences.
//!
//! The engine writes plain text, which the command line prints too. The page dresses it up here.

use yew::prelude::*;

use crate::host::comparison::ComparisonVerdict;

const UNITS: [&str; 6] = ["B", "KiB", "MiB", "GiB", "ms", "s"];
const NO_BREAK_SPACE: char = '\u{a0}';

/// Keeps each unit on the same line as its number.
pub fn unbroken(sentence: &str) -> String {
    let mut words = sentence.split(' ');
    let mut joined = words.next().unwrap_or_default().to_owned();
    for word in words {
        let is_unit = UNITS.contains(&word.trim_end_matches(['.', ',', ';', ':', ')']));
        joined.push(if is_unit { NO_BREAK_SPACE } else { ' ' });
        joined.push_str(word);
    }
    joined
}

/// Sets the names that a message puts between backticks as code.
pub fn with_code(sentence: &str) -> Html {
    let part = |(position, text): (usize, &str)| {
        let is_quoted = position % 2 == 1;
        if is_quoted {
            html! { <code>{text}</code> }
        } else {
            html! { {text} }
        }
    };
    sentence.split('`').enumerate().map(part).collect()
}

/// What a panel says when it has nothing to show.
pub fn placeholder(reason: &'static str) -> Html {
    html! { <p class="empty">{reason}</p> }
}

/// The classes of a paragraph that says whether two runs agree.
pub fn verdict_classes(verdict: &ComparisonVerdict) -> Classes {
    let tone = if verdict.is_same {
        "progress"
    } else {
        "trouble"
    };
    classes!("verdict", tone)
}
