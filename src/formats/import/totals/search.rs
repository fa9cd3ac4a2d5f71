//! Runs the tests for totals, from the strongest evidence to the weakest. The order matters,
//! because a row that one test has found no longer counts as data for the next.

use std::collections::BTreeMap;

use super::evidence::{Evidence, FoundTotals};
use super::{ends, labelled, subtotals};
use crate::formats::import::sheet::ImportSheet;

/// Finds the totals among `rows`, which are positions in the sheet. Each comes with the reason, as
/// a clause that can follow a colon.
pub fn find(sheet: &ImportSheet, rows: &[usize]) -> BTreeMap<usize, String> {
    let Some(table) = Evidence::gather(sheet, rows) else {
        return BTreeMap::new();
    };
    let mut found = FoundTotals::new();

    subtotals::find_marked(&table, &mut found);
    if found.is_empty() {
        subtotals::find_unmarked(&table, &mut found);
    }
    let has_subtotals = !found.is_empty();
    // An outline that reaches an end of the table has already been searched for its grand total.
    let reaches_an_end = found.contains_key(&0) || found.contains_key(&(rows.len() - 1));

    labelled::find(&table, &mut found);
    if !has_subtotals {
        // Rows such as `Average` may have hidden the groups, and are out of the way by this point.
        subtotals::find_unmarked(&table, &mut found);
    }
    if !reaches_an_end {
        ends::find_at_bottom(&table, &mut found);
        ends::find_at_top(&table, &mut found);
    }
    ends::find_bare_last_row(&table, &mut found);

    found
        .into_iter()
        .map(|(row, reason)| (rows[row], reason))
        .collect()
}
