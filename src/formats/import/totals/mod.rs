//! Finds the rows that sum up other rows, and that a query would therefore count twice.
//!
//! No one sign is proof. Total is also a company, and 1, 2 and 3 add up. So three signs are weighed
//! together: the row's label, its arithmetic, and its place. The weaker the label, the more the
//! numbers have to show. What is found is only ever a question for the user, so a false alarm costs
//! a click, and a miss costs a wrong sum.
//!
//! Start with `search.rs`, which runs three kinds of test over the table of `evidence.rs`:
//!
//! - `subtotals.rs` looks for a table in groups, with the patterns of `outlines.rs`.
//! - `labelled.rs` checks each row that has a telling label, by the words of `labels.rs`.
//! - `ends.rs` checks the first and the last rows, whatever their labels.
//!
//! `tally.rs` decides whether numbers add up.

mod ends;
mod evidence;
mod labelled;
mod labels;
mod outlines;
mod search;
mod subtotals;
mod tally;

pub use search::find;
