//! A table as the tests for totals see it: series of numbers, and a label for each row.
//!
//! The columns have no types yet, since a total's label would spoil them. So any column that mostly
//! holds numbers becomes a series, with a gap wherever it holds something else.
//!
//! The tests see only the rows that may be data, and a `row` in this folder is a position among
//! those.

use std::collections::BTreeMap;
use std::ops::Range;

use super::labels::{self, RowLabel, Vocabulary};
use super::tally::Tally;
use crate::formats::import::amounts;
use crate::formats::import::choices::DecimalMark;
use crate::formats::import::sheet::{ImportSheet, TextColumn};

/// How many cells decide what a column holds.
pub const SAMPLE_CELLS: usize = 200;
/// Whole numbers below this have too few digits to prove a sum.
const SMALL_COUNT_LIMIT: f64 = 100.0;

/// The rows that have been found to be totals, each with the reason.
pub type FoundTotals = BTreeMap<usize, String>;

/// A test of whether a number summarizes a tally, such as [`Tally::sums_to`].
pub type TallyTest = fn(Tally, f64) -> bool;

/// The numbers of one column under one decimal mark.
pub struct NumberSeries<'a> {
    pub heading: &'a str,
    /// One entry for each row.
    pub numbers: Vec<Option<f64>>,
    has_fractions: bool,
}

impl<'a> NumberSeries<'a> {
    /// One series for each mark that reads the column best, since the file may leave the mark in
    /// doubt. There is none unless that is most of the column.
    fn of(column: &'a TextColumn, sheet_rows: &[usize]) -> Vec<NumberSeries<'a>> {
        let values = || sheet_rows.iter().filter_map(|&row| column.value(row));
        let readable = |mark| {
            let sample = values().take(SAMPLE_CELLS);
            sample.filter_map(|text| finite_number(text, mark)).count()
        };
        let best = DecimalMark::ALL.map(readable).into_iter().max();

        let mut all_series: Vec<NumberSeries<'a>> = Vec::new();
        for mark in DecimalMark::ALL {
            let reads_most = mostly(values().map(|text| finite_number(text, mark).is_some()));
            if !reads_most || Some(readable(mark)) != best {
                continue;
            }
            let number_in = |&row: &usize| finite_number(column.value(row)?, mark);
            let numbers: Vec<Option<f64>> = sheet_rows.iter().map(number_in).collect();
            if all_series.iter().any(|earlier| earlier.numbers == numbers) {
                continue;
            }
            let has_fractions = numbers.iter().flatten().any(|number| number.fract() != 0.0);
            all_series.push(NumberSeries {
                heading: &column.heading,
                numbers,
                has_fractions,
            });
        }
        all_series
    }
}

fn finite_number(text: &str, mark: DecimalMark) -> Option<f64> {
    let number: f64 = amounts::parse(text, mark)?.number.parse().ok()?;
    number.is_finite().then_some(number)
}

/// Whether at least half of a sample of the answers are yes.
pub fn mostly(answers: impl Iterator<Item = bool>) -> bool {
    let sample: Vec<bool> = answers.take(SAMPLE_CELLS).collect();
    let yes_count = sample.iter().filter(|&&answer| answer).count();
    !sample.is_empty() && 2 * yes_count >= sample.len()
}

pub struct Evidence<'a> {
    sheet: &'a ImportSheet,
    /// The position in the sheet of each row.
    sheet_rows: &'a [usize],
    pub series: Vec<NumberSeries<'a>>,
    /// The columns that hold no numbers, and that most rows fill.
    label_columns: Vec<&'a TextColumn>,
    /// One label for each row.
    pub labels: Vec<RowLabel<'a>>,
}

impl<'a> Evidence<'a> {
    /// Returns `None` if the table has no numbers, and so no totals.
    pub fn gather(sheet: &'a ImportSheet, sheet_rows: &'a [usize]) -> Option<Evidence<'a>> {
        let mut table = Evidence {
            sheet,
            sheet_rows,
            series: Vec::new(),
            label_columns: Vec::new(),
            labels: Vec::new(),
        };
        for column in &sheet.columns {
            let series = NumberSeries::of(column, sheet_rows);
            if series.is_empty() && mostly(sheet_rows.iter().map(|&row| !column.is_blank(row))) {
                table.label_columns.push(column);
            }
            table.series.extend(series);
        }
        if table.series.is_empty() {
            return None;
        }
        let vocabulary = Vocabulary::new();
        table.labels = table
            .rows()
            .map(|row| table.label(row, &vocabulary))
            .collect();
        Some(table)
    }

    fn label(&self, row: usize, vocabulary: &Vocabulary) -> RowLabel<'a> {
        let is_unnamed = if self.label_columns.is_empty() {
            // In a table of numbers alone, the first column is what names a row.
            self.is_blank(&self.columns()[0], row)
        } else {
            self.label_columns
                .iter()
                .all(|column| self.is_blank(column, row))
        };
        match vocabulary.label(self.cells(row)) {
            RowLabel::Ordinary if is_unnamed => RowLabel::Blank,
            label => label,
        }
    }

    pub fn rows(&self) -> Range<usize> {
        0..self.sheet_rows.len()
    }

    /// The rows that have not been found to be totals.
    pub fn data_rows(&self, found: &FoundTotals) -> Vec<usize> {
        self.rows().filter(|row| !found.contains_key(row)).collect()
    }

    pub fn columns(&self) -> &'a [TextColumn] {
        &self.sheet.columns
    }

    pub fn text(&self, column: &'a TextColumn, row: usize) -> &'a str {
        column.text(self.sheet_rows[row])
    }

    pub fn cells(&self, row: usize) -> impl Iterator<Item = &'a str> {
        self.columns()
            .iter()
            .map(move |column| self.text(column, row))
    }

    pub fn is_blank(&self, column: &TextColumn, row: usize) -> bool {
        column.is_blank(self.sheet_rows[row])
    }

    /// Whether an empty row sets this one off from the row above.
    pub fn follows_gap(&self, row: usize) -> bool {
        self.sheet.rows[self.sheet_rows[row]].follows_gap
    }

    /// Whether the row leaves any of the label columns empty.
    pub fn lacks_a_label(&self, row: usize) -> bool {
        self.label_columns
            .iter()
            .any(|column| self.is_blank(column, row))
    }

    /// Whether the row has a label such as `All regions`.
    pub fn names_the_whole(&self, row: usize) -> bool {
        let mut texts = self
            .label_columns
            .iter()
            .map(|column| self.text(column, row));
        texts.any(labels::names_the_whole)
    }

    pub fn is_first_column(&self, series: &NumberSeries<'_>) -> bool {
        series.heading == self.columns()[0].heading
    }

    /// Whether the number in `row` just counts on from the two above, as the ids in a first column
    /// do.
    pub fn is_id(&self, series: &NumberSeries<'_>, row: usize) -> bool {
        let [.., Some(first), Some(second), Some(third)] = series.numbers[..=row] else {
            return false;
        };
        self.is_first_column(series) && second == first + 1.0 && third == second + 1.0
    }

    /// For each series, the tally of those `rows` that have not been found to be totals.
    pub fn tallies(&self, rows: Range<usize>, found: &FoundTotals) -> Vec<Tally> {
        let mut tallies = vec![Tally::default(); self.series.len()];
        for row in rows.filter(|row| !found.contains_key(row)) {
            self.add_row(&mut tallies, row);
        }
        tallies
    }

    /// Adds a row's numbers to the tally of each series.
    pub fn add_row(&self, tallies: &mut [Tally], row: usize) {
        for (tally, series) in tallies.iter_mut().zip(&self.series) {
            tally.add(series.numbers[row]);
        }
    }

    /// The headings of the series in which the row's number passes `test` against that series'
    /// tally.
    pub fn matches(&self, row: usize, tallies: &[Tally], test: TallyTest) -> Vec<&'a str> {
        let mut headings = Vec::new();
        for (series, &tally) in self.series.iter().zip(tallies) {
            let passes = series.numbers[row].is_some_and(|number| test(tally, number));
            if passes && !self.is_id(series, row) {
                headings.push(series.heading);
            }
        }
        headings
    }

    /// A stricter form of [`Self::matches`], for a row with nothing else to show. At least half of
    /// its numbers have to match, and one of those must be unlikely to do so by chance. Returns
    /// that one's heading.
    pub fn mostly_matches(
        &self,
        row: usize,
        tallies: &[Tally],
        test: TallyTest,
    ) -> Option<&'a str> {
        let filled_series = self
            .series
            .iter()
            .filter(|series| series.numbers[row].is_some());
        let mut filled_columns: Vec<&str> = filled_series.map(|series| series.heading).collect();
        filled_columns.dedup();
        let matches = self.matches(row, tallies, test);
        if 2 * matches.len() < filled_columns.len() {
            return None;
        }
        let is_convincing = |series: &&NumberSeries<'_>| {
            matches.contains(&series.heading) && !self.may_be_chance(series, &[row])
        };
        Some(self.series.iter().find(is_convincing)?.heading)
    }

    /// Whether `totals` may add up in this series by chance, as small counts do all the time. That
    /// is assumed only if those rows have amounts too, in which a real total would show.
    pub fn may_be_chance(&self, series: &NumberSeries<'_>, totals: &[usize]) -> bool {
        let is_small_count =
            |number: f64| number.fract() == 0.0 && number.abs() < SMALL_COUNT_LIMIT;
        let has_amount = |row: usize| {
            let mut others = self
                .series
                .iter()
                .filter(|other| other.heading != series.heading);
            others.any(|other| other.has_fractions && other.numbers[row].is_some())
        };
        let is_weak =
            |&row: &usize| series.numbers[row].is_some_and(is_small_count) && has_amount(row);
        !series.has_fractions && totals.iter().all(is_weak)
    }
}
