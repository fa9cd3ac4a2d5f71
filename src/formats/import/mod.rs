//! Turns a user's own file into a clean CSV and the statement that reads it. Neither Spark nor
//! Flink has such a step: their connectors expect clean files.
//!
//! A spreadsheet saves what is on its screen: titles, units, totals, `$1,200.50` and `1/15/24`. An
//! import undoes that in four steps, which `draft.rs` runs. Start reading there.
//!
//! 1. `delimited` or `json_lines` finds the cells, and produces a `sheet`.
//! 2. `stray_rows` and `totals` find the rows that are not data.
//! 3. `columns` infers the types of the rest. It reads cells with `numbers`, `amounts` and `dates`.
//! 4. `output` writes the result.
//!
//! Where a file can mean two things, no step guesses in silence. It asks a question (`findings`),
//! whose answers are `choices`, and the file is read again with the answer.

mod amounts;
mod choices;
mod columns;
mod dates;
mod delimited;
mod draft;
mod findings;
mod headings;
mod json_lines;
mod layout;
mod numbers;
mod output;
mod preview;
mod quoting;
mod sheet;
mod stray_rows;
#[cfg(test)]
mod tests;
mod totals;

pub use choices::{
    Choices, ColumnKind, DateOrder, DecimalMark, Delimiter, HeaderChoice, ImportChoice,
    RowInclusion, RowRole,
};
pub use columns::TypedColumn;
pub use draft::{ImportDraft, import, wrong_encoding};
pub use findings::{Answer, Question};
pub use output::Import;
pub use preview::PreviewRow;
