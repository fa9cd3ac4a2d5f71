//! Checks each row that has a telling label, or no label at all, against the rows around it.
//!
//! The *footer* is the run of such rows at the end of the table. Totals are expected there, so a
//! row in the footer needs less proof than one in the middle.

use super::evidence::{Evidence, FoundTotals, SAMPLE_CELLS, TallyTest};
use super::labels::RowLabel;
use super::tally::Tally;
use crate::formats::text::shown;

/// Goes down the rows, with running tallies of the data so far.
pub fn find(table: &Evidence<'_>, found: &mut FoundTotals) {
    let last_ordinary_row = table
        .labels
        .iter()
        .rposition(|&label| label == RowLabel::Ordinary);
    let mut all_above = vec![Tally::default(); table.series.len()];
    let mut since_last_total = all_above.clone();
    for row in table.rows() {
        if table.labels[row] != RowLabel::Ordinary && !found.contains_key(&row) {
            // The first row can only summarize the rows below it.
            let below;
            let spans: &[&[Tally]] = if row == 0 {
                below = table.tallies(1..table.rows().end, found);
                &[&below]
            } else {
                &[&since_last_total, &all_above]
            };
            let is_in_footer = last_ordinary_row.is_some_and(|last| row > last);
            let candidate = LabelledRow {
                table,
                found,
                row,
                spans,
                is_in_footer,
            };
            if let Some(reason) = candidate.reason() {
                found.insert(row, reason);
            }
        }

        if found.contains_key(&row) {
            since_last_total.fill(Tally::default());
        } else {
            table.add_row(&mut all_above, row);
            table.add_row(&mut since_last_total, row);
        }
    }
}

/// A row that may be a total.
struct LabelledRow<'a> {
    table: &'a Evidence<'a>,
    found: &'a FoundTotals,
    row: usize,
    /// The stretches of rows that this row may summarize, each as a tally for every series.
    spans: &'a [&'a [Tally]],
    is_in_footer: bool,
}

impl LabelledRow<'_> {
    /// Why the row looks like a total, if it does.
    fn reason(&self) -> Option<String> {
        let has_number = self
            .table
            .series
            .iter()
            .any(|series| series.numbers[self.row].is_some());
        if !has_number {
            return None;
        }
        match self.table.labels[self.row] {
            RowLabel::Sum(text) => self.reason_for_sum(text),
            RowLabel::Statistic(text) => self.reason_for_statistic(text),
            RowLabel::Blank if self.is_in_footer => self.reason_for_blank_in_footer(),
            RowLabel::Blank => self.reason_for_blank_inside(),
            RowLabel::Ordinary => None,
        }
    }

    /// A word such as `Total` is strong evidence. It needs either the arithmetic or the place.
    fn reason_for_sum(&self, text: &str) -> Option<String> {
        let labelled = format!("it is labelled {}", shown(text));
        if let Some(heading) = self.column_where(Tally::sums_to) {
            return Some(format!(
                "{labelled}, and its `{heading}` is the sum of other rows"
            ));
        }
        if let Some(heading) = self.column_where(Tally::averages_to) {
            return Some(format!(
                "{labelled}, and its `{heading}` is the average of other rows"
            ));
        }
        let stands_out = self.is_set_off()
            || self.table.lacks_a_label(self.row)
            || (self.is_in_footer && !self.is_category(text));
        stands_out.then(|| format!("{labelled}, although the rows above do not add up to it"))
    }

    /// A word such as `Max` may be a name, so it counts only in the footer.
    fn reason_for_statistic(&self, text: &str) -> Option<String> {
        if !self.is_in_footer {
            return None;
        }
        let labelled = format!("it is labelled {}", shown(text));
        if let Some(heading) = self.column_where(Tally::averages_to) {
            return Some(format!(
                "{labelled}, and its `{heading}` is the average of other rows"
            ));
        }
        self.is_set_off().then_some(labelled)
    }

    fn reason_for_blank_in_footer(&self) -> Option<String> {
        let relations: [(TallyTest, &str); 3] = [
            (Tally::sums_several_to, "the sum"),
            (Tally::averages_tellingly_to, "the average"),
            (Tally::sums_to_roughly, "close to the sum"),
        ];
        for (test, relation) in relations {
            if let Some(heading) = self.column_where(test) {
                return Some(format!(
                    "it has no label, and its `{heading}` is {relation} of other rows"
                ));
            }
        }
        let reason = "it has no label, and stands apart below the table";
        self.is_set_off().then(|| reason.to_owned())
    }

    /// Inside the table, a missing label is common enough that most of the row has to add up.
    fn reason_for_blank_inside(&self) -> Option<String> {
        let heading = self.spans.iter().find_map(|tallies| {
            self.table
                .mostly_matches(self.row, tallies, Tally::sums_several_to)
        })?;
        Some(format!(
            "it has no label, and its `{heading}` is the sum of other rows"
        ))
    }

    /// The heading of the first column in which the row passes `test` for one of the spans.
    fn column_where(&self, test: TallyTest) -> Option<&str> {
        self.spans.iter().find_map(|tallies| {
            let headings = self.table.matches(self.row, tallies, test);
            headings.first().copied()
        })
    }

    /// Whether the row is in the footer, below an empty row or another total.
    fn is_set_off(&self) -> bool {
        let follows_total = self.row > 0 && self.found.contains_key(&(self.row - 1));
        self.is_in_footer && (follows_total || self.table.follows_gap(self.row))
    }

    /// Whether one of the first rows of data has this label too. Then it is a category, such as
    /// Total Energies.
    fn is_category(&self, label: &str) -> bool {
        let has_label = |row: usize| self.table.cells(row).any(|text| text == label);
        let mut sample = 0..self.row.min(SAMPLE_CELLS);
        sample.any(|row| !self.found.contains_key(&row) && has_label(row))
    }
}
