//! Lays out a result, an error or a log for a terminal.

use annotate_snippets::{Level, Renderer, Snippet};
use comfy_table::{Table, presets};

use super::terminal::{self, one_line};
use crate::base::error::Error;
use crate::base::units::counted;
use crate::run::{Report, Run};
use crate::scenario::Scenario;
use crate::sim::Time;

/// Draws the result's rows in a frame, with a line that counts them.
pub fn table(report: &Report) -> String {
    let mut table = Table::new();
    table
        .load_preset(presets::ASCII_FULL_CONDENSED)
        .set_header(report.columns.iter().map(|column| one_line(&column.name)));
    // A value keeps its lines, so that the text of EXPLAIN can be read.
    let lines = |text: &str| {
        text.split('\n')
            .map(one_line)
            .collect::<Vec<_>>()
            .join("\n")
    };
    for row in &report.rows {
        table.add_row(
            row.iter()
                .map(|cell| lines(cell.as_deref().unwrap_or("NULL"))),
        );
    }
    let rows = counted(report.rows.len() as u64, "row");
    let duration = Time::from_millis(report.duration_ms);
    format!("{table}\n{rows} in {duration} of simulated time")
}

/// Writes an error as a compiler would, with its place in the source underlined.
pub fn diagnostic(error: &Error, scenario: Option<&Scenario>) -> String {
    let Some((span, scenario)) = error.span.zip(scenario) else {
        return format!("error: {}", one_line(&error.to_string()));
    };
    let class = error.class.to_string();
    let message = one_line(&error.message);
    // Spelling out a control character makes the line longer, so the underline is placed
    // afterwards.
    let source = scenario.source();
    let before = terminal::lines(&source[..span.start]);
    let underlined = terminal::lines(span.of(source));
    let after = terminal::lines(&source[span.end..]);
    let source = format!("{before}{underlined}{after}");
    let snippet = Snippet::source(&source)
        .origin(scenario.source_field())
        .fold(true)
        .annotation(Level::Error.span(before.len()..before.len() + underlined.len()));
    Renderer::plain()
        .render(Level::Error.title(&message).id(&class).snippet(snippet))
        .to_string()
}

/// Writes a line for each note of the run, with its simulated time.
pub fn log(run: &Run) -> String {
    let notes = run.planning_notes().into_iter().chain(run.notes_since(0));
    notes
        .map(|note| format!("{:>9}  {}", note.at.to_string(), one_line(&note.sentence())))
        .collect::<Vec<_>>()
        .join("\n")
}
