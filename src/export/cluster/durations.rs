//! Durations in table options and hints. As in settings, Weir reads a fraction such as `1.5 s`, and
//! Flink rejects it.

use super::builder::FolderBuilder;
use super::omission::OmissionReason;
use crate::base::error::Span;
use crate::base::settings;

/// How the names of the options that hold a duration end.
const OPTION_ENDINGS: [&str; 3] = ["interval", "max-past", "timeout"];

/// Returns an option's value in a form that Flink accepts. A change is noted as an omission.
pub fn option_value(folder: &mut FolderBuilder, table: &str, key: &str, value: &str) -> String {
    let is_duration = OPTION_ENDINGS.iter().any(|ending| key.ends_with(ending));
    let Some(valid) = respelt(value).filter(|_| is_duration) else {
        return value.to_owned();
    };
    folder.omit(
        OmissionReason::RejectedValue,
        format!("{key} = {value} of {table} (now {valid})"),
    );
    valid
}

/// Rewrites the lengths in the `STATE_TTL('table' = 'length')` hints of a statement.
pub fn mend_hints(folder: &mut FolderBuilder, statement: Span) {
    for token in folder.script.tokens_in(statement) {
        let hint = folder.script.text(token).to_owned();
        if !hint.starts_with("/*+") || !hint.to_uppercase().contains("STATE_TTL") {
            continue;
        }
        // Every second piece is the inside of a string.
        let mut pieces: Vec<String> = hint.split('\'').map(str::to_owned).collect();
        for position in (1..pieces.len()).step_by(2) {
            let is_value = pieces[position - 1].trim() == "=";
            if let Some(valid) = respelt(&pieces[position]).filter(|_| is_value) {
                folder.omit(
                    OmissionReason::RejectedValue,
                    format!("{} in a STATE_TTL hint (now {valid})", pieces[position]),
                );
                pieces[position] = valid;
            }
        }
        let mended = pieces.join("'");
        if mended != hint {
            folder.script.replace(token, mended);
        }
    }
}

/// Rewrites a duration in whole milliseconds. Returns `None` if Flink accepts `text` as it is, or
/// if it is no duration at all.
fn respelt(text: &str) -> Option<String> {
    if settings::is_flink_duration(text) {
        return None;
    }
    settings::millis(text).map(|millis| format!("{millis} ms"))
}
