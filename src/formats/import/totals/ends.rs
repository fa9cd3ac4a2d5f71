//! Checks the first and the last rows of a table, where a grand total may stand under a label in
//! any language, or under none. Without a word to go by, the numbers have to show more.

use super::evidence::{Evidence, FoundTotals, NumberSeries, mostly};
use super::labels::RowLabel;
use super::tally::Tally;
use crate::formats::import::sheet::TextColumn;

/// Finds a total at the top, where statistics put `World` or `All regions`.
pub fn find_at_top(table: &Evidence<'_>, found: &mut FoundTotals) {
    if found.contains_key(&0) {
        return;
    }
    let below = table.tallies(1..table.rows().end, found);
    let heading = if table.names_the_whole(0) || table.lacks_a_label(0) {
        table.matches(0, &below, Tally::sums_to).pop()
    } else {
        table.mostly_matches(0, &below, Tally::sums_tellingly_to)
    };
    if let Some(heading) = heading {
        found.insert(0, format!("its `{heading}` is the sum of the rows below"));
    }
}

/// Finds a total in the last row, or in the one before if the last is the average.
pub fn find_at_bottom(table: &Evidence<'_>, found: &mut FoundTotals) {
    let data_rows = table.data_rows(found);
    let Some(&last) = data_rows.last() else {
        return;
    };
    for &row in data_rows.iter().rev().take(2) {
        let above = table.tallies(0..row, found);
        let stands_out =
            table.lacks_a_label(row) || table.names_the_whole(row) || table.follows_gap(row);
        let heading = if stands_out {
            table.matches(row, &above, Tally::sums_several_to).pop()
        } else {
            table.mostly_matches(row, &above, Tally::sums_tellingly_to)
        };
        let Some(heading) = heading else {
            continue;
        };
        if row != last {
            if table.matches(last, &above, Tally::averages_to).is_empty() {
                return;
            }
            found.insert(last, "it is the average of the rows above".to_owned());
        }
        found.insert(row, format!("its `{heading}` is the sum of the rows above"));
        return;
    }
}

/// Finds a last row of numbers alone, even if it does not add up. A spreadsheet's SUM does not,
/// once rows have been added outside its range.
pub fn find_bare_last_row(table: &Evidence<'_>, found: &mut FoundTotals) {
    let data_rows = table.data_rows(found);
    let Some((&last, above)) = data_rows.split_last() else {
        return;
    };
    let is_bare = |row: usize| table.labels[row] == RowLabel::Blank;
    if above.is_empty() || !is_bare(last) {
        return;
    }
    let is_only_bare_row = !above.iter().any(|&row| is_bare(row));
    let is_missing = |column: &&TextColumn| {
        table.is_blank(column, last)
            && mostly(above.iter().map(|&row| !table.is_blank(column, row)))
    };
    // One empty cell is an ordinary gap, so then the number has to look like a sum as well.
    let lacks_several_cells = table.columns().iter().filter(is_missing).count() > 1;

    let looks_like_total = |series: &&NumberSeries<'_>| {
        let Some(total) = series.numbers[last] else {
            return false;
        };
        if table.is_id(series, last) {
            return false;
        }
        let numbers = || above.iter().filter_map(|&row| series.numbers[row]);
        let may_be_id = table.is_first_column(series) && total.fract() == 0.0;
        let is_largest = numbers().all(|number| number.abs() < total.abs());
        let repeats_only_row = numbers().eq([total]);
        let stands_out = lacks_several_cells || is_largest || repeats_only_row;
        (is_only_bare_row && stands_out && !may_be_id) || starts_with_sum(numbers(), total)
    };
    let Some(series) = table.series.iter().find(looks_like_total) else {
        return;
    };

    let heading = series.heading;
    let tallies = table.tallies(0..last, found);
    let reason = if table.matches(last, &tallies, Tally::sums_to).is_empty() {
        format!("it has no label, although the rows above do not add up to its `{heading}`")
    } else {
        format!("it has no label, and its `{heading}` is the sum of other rows")
    };
    found.insert(last, reason);
}

/// Whether the first few of `numbers` add up to `total`. Whole numbers do so by chance too often to
/// count.
fn starts_with_sum(numbers: impl Iterator<Item = f64>, total: f64) -> bool {
    if total.fract() == 0.0 {
        return false;
    }
    let mut tally = Tally::default();
    for number in numbers {
        tally.add(Some(number));
        if tally.sums_tellingly_to(total) {
            return true;
        }
    }
    false
}
