//! Finds the rows that sum up other rows, and would be counted twice.
//!
//! No one sign is proof. Total is also a company, and 1, 2 and 3 add up. So three signs are weighed
//! together: the row's label, its arithmetic, and its place. The weaker the label, the more the
//! numbers have to show. What is found is only ever a question for the user, so a false alarm costs
//! a click, and a miss costs a wrong sum.

use std::collections::BTreeMap;
use std::ops::Range;

use super::outlines::{self, GroupOutline};
use super::sheet::{ImportSheet, TextColumn};
use super::tally::Tally;
use super::{DecimalMark, amounts};
use crate::formats::records::shown;

/// What spreadsheets and their users call a sum.
const SUM_WORDS: &str = "total totals subtotal subtotals sum summe gesamt gesamtsumme \
                         gesamtergebnis insgesamt zwischensumme ergebnis totaal subtotaal \
                         eindtotaal totale subtotale totaux totales totais somme somma suma soma \
                         summa totalt razem celkem összesen yhteensä toplam итого итог всего \
                         σύνολο المجموع कुल 合计 总计 小计 合計 総計 總計 小計 합계 총계 소계";
/// Other summaries. These words are also names and categories, so they count for less.
const STATISTIC_WORDS: &str = "average avg mean median min max minimum maximum count mittelwert \
                               durchschnitt anzahl moyenne promedio media média gemiddelde \
                               średnia среднее 平均 평균";
/// What a row that stands for the whole table is called. These words count only together with the
/// arithmetic.
const WHOLE_WORDS: &str = "all overall world worldwide global combined alle tous tout todos tutti";
/// How many of the columns with gaps are tried as the one whose gaps mark the subtotals.
const MARKING_COLUMNS_MAX: usize = 4;
/// Whole numbers below this have too few digits to prove a sum.
const SMALL_COUNT_LIMIT: f64 = 100.0;
/// How many cells decide what a column holds.
const SAMPLE_CELLS: usize = 200;

/// The rows that look like totals, each with the reason. `rows` are the positions of those that may
/// be data.
pub fn find(sheet: &ImportSheet, rows: &[usize]) -> BTreeMap<usize, String> {
    let mut search = Search {
        sheet,
        rows,
        series: Vec::new(),
        labels: Vec::new(),
        found: BTreeMap::new(),
    };
    for column in &sheet.columns {
        let series = Series::of(column, rows);
        if series.is_empty() && mostly(rows.iter().map(|&row| !column.text(row).is_empty())) {
            search.labels.push(column);
        }
        search.series.extend(series);
    }
    if search.series.is_empty() {
        return BTreeMap::new();
    }
    let labels = search.row_labels();
    let is_outline = search.by_marks(&labels) || search.by_groups();
    // An outline that reaches an end of the table has already been searched for its grand total.
    let is_explained = is_outline
        && [0, rows.len() - 1]
            .iter()
            .any(|at| search.found.contains_key(at));
    search.by_label(&labels);
    if !is_outline {
        // Rows such as `Average` may have hidden the groups, and are now out of the way.
        search.by_groups();
    }
    if !is_explained {
        search.by_last_rows();
        search.by_first_row();
    }
    search.by_bare_last_row(&labels);
    search
        .found
        .into_iter()
        .map(|(at, reason)| (rows[at], reason))
        .collect()
}

fn mostly(verdicts: impl Iterator<Item = bool>) -> bool {
    let sample: Vec<bool> = verdicts.take(SAMPLE_CELLS).collect();
    !sample.is_empty() && 2 * sample.iter().filter(|verdict| **verdict).count() >= sample.len()
}

/// The numbers of a column under one decimal mark. Types come later, since a total's label would
/// spoil them.
struct Series<'a> {
    heading: &'a str,
    numbers: Vec<Option<f64>>,
    has_fractions: bool,
}

impl Series<'_> {
    /// One for each mark that reads most of the column, since the file may leave the mark in doubt.
    fn of<'a>(column: &'a TextColumn, rows: &[usize]) -> Vec<Series<'a>> {
        let values = || rows.iter().filter_map(|&row| column.value(row));
        let read = |text: &str, mark| {
            amounts::parse(text, mark)?
                .number
                .parse()
                .ok()
                .filter(|it: &f64| it.is_finite())
        };
        let readable = |mark| {
            values()
                .take(SAMPLE_CELLS)
                .filter(|text| read(text, mark).is_some())
                .count()
        };
        let best = DecimalMark::ALL.map(readable).into_iter().max();
        let mut series: Vec<Series<'a>> = DecimalMark::ALL
            .into_iter()
            .filter(|&mark| {
                Some(readable(mark)) == best
                    && mostly(values().map(|text| read(text, mark).is_some()))
            })
            .map(|mark| {
                rows.iter()
                    .map(|&row| read(column.value(row)?, mark))
                    .collect()
            })
            .map(|numbers: Vec<Option<f64>>| {
                let has_fractions = numbers.iter().flatten().any(|number| number.fract() != 0.0);
                Series {
                    heading: &column.heading,
                    numbers,
                    has_fractions,
                }
            })
            .collect();
        series.dedup_by(|a, b| a.numbers == b.numbers);
        series
    }

    /// Whether the number at `at` just counts on from the two above, as the ids in a first column
    /// do.
    fn is_id(&self, at: usize, sheet: &ImportSheet) -> bool {
        self.heading == sheet.columns[0].heading
            && matches!(self.numbers[..=at], [.., Some(a), Some(b), Some(c)] if b == a + 1.0 && c == b + 1.0)
    }
}

/// What a row's words say about it.
#[derive(Clone, Copy)]
enum Label<'a> {
    /// `Total`, `Grand Total` or `North total`.
    Sum(&'a str),
    /// `Average` or `Max`.
    Statistic(&'a str),
    /// The row has no words, where other rows do.
    Blank,
    Other,
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|next: char| next.is_whitespace() || next.is_ascii_punctuation())
        .filter(|word| !word.is_empty())
}

/// Rows go by their position in `rows`.
struct Search<'a> {
    sheet: &'a ImportSheet,
    rows: &'a [usize],
    series: Vec<Series<'a>>,
    /// The columns that hold no numbers, and that most rows fill.
    labels: Vec<&'a TextColumn>,
    found: BTreeMap<usize, String>,
}

impl<'a> Search<'a> {
    fn row_labels(&self) -> Vec<Label<'a>> {
        let vocabulary: BTreeMap<&str, bool> = (SUM_WORDS.split(' ').map(|word| (word, true)))
            .chain(STATISTIC_WORDS.split(' ').map(|word| (word, false)))
            .collect();
        (0..self.rows.len())
            .map(|at| self.label(at, &vocabulary))
            .collect()
    }

    /// Subtotals that a word such as `Total` marks, or a gap in one column. Returns whether there
    /// are any.
    fn by_marks(&mut self, labels: &[Label<'_>]) -> bool {
        let marks_with = |gaps: Option<&TextColumn>| -> Vec<bool> {
            let has_gap = |row: usize| gaps.is_some_and(|column| column.text(row).is_empty());
            labels
                .iter()
                .zip(self.rows)
                .map(|(label, &row)| matches!(label, Label::Sum(_)) || has_gap(row))
                .collect()
        };
        let is_numeric = |column: &TextColumn| {
            self.series
                .iter()
                .any(|series| series.heading == column.heading)
        };
        let naming_columns = self
            .sheet
            .columns
            .iter()
            .enumerate()
            .filter(|(at, it)| *at == 0 || !is_numeric(it));
        let markings = naming_columns
            .map(|(_, column)| column)
            .filter(|column| self.rows.iter().any(|&row| column.text(row).is_empty()))
            .take(MARKING_COLUMNS_MAX)
            .map(Some)
            .chain([None])
            .map(marks_with)
            .filter(|marks| marks.contains(&true));
        let keys: Vec<&str> = self
            .rows
            .iter()
            .map(|&row| self.sheet.columns[0].text(row))
            .collect();
        let mut candidates = Vec::new();
        for marks in markings {
            for series in &self.series {
                for outline in outlines::marked(&series.numbers, &marks, &keys) {
                    let has_word = outline
                        .totals
                        .iter()
                        .any(|&at| matches!(labels[at], Label::Sum(_)));
                    if has_word || !self.may_be_chance(series, &outline.totals) {
                        candidates.push((outline, series.heading));
                    }
                }
            }
        }
        // If a single row equals the grand total, only the labels tell which of the two is data.
        let is_named =
            |at: &&usize| !matches!(labels[**at], Label::Other) || self.names_the_whole(**at);
        let merit = |it: &GroupOutline| {
            (
                it.totals.len(),
                it.totals.iter().filter(is_named).count(),
                it.stale.len(),
            )
        };
        let Some((outline, heading)) = candidates
            .into_iter()
            .max_by_key(|(outline, _)| merit(outline))
        else {
            return false;
        };
        for at in outline.totals {
            self.found
                .insert(at, format!("its `{heading}` is the sum of other rows"));
        }
        for at in outline.stale {
            self.found.insert(
                at,
                format!(
                    "it is laid out like the other totals, although its `{heading}` does not add \
                     up"
                ),
            );
        }
        true
    }

    /// Goes down the rows, and holds each that has a telling label against the rows around it.
    fn by_label(&mut self, labels: &[Label<'_>]) {
        let footer = labels
            .iter()
            .rposition(|label| matches!(label, Label::Other))
            .map_or(0, |at| at + 1);
        // For each series: all the data so far, and the data since the last total.
        let mut above = vec![Tally::default(); self.series.len()];
        let mut group = above.clone();
        for (at, &label) in labels.iter().enumerate() {
            let reason = match label {
                _ if self.found.contains_key(&at) => self.found.get(&at).cloned(),
                Label::Other => None,
                _ if at == 0 => self.judge(at, label, &[&self.tallies(1..self.rows.len())], false),
                _ => self.judge(at, label, &[&group, &above], at >= footer && footer > 0),
            };
            if let Some(reason) = reason {
                self.found.insert(at, reason);
                group.fill(Tally::default());
                continue;
            }
            for (index, series) in self.series.iter().enumerate() {
                above[index].add(series.numbers[at]);
                group[index].add(series.numbers[at]);
            }
        }
    }

    /// `vocabulary` tells of each word whether it means a sum.
    fn label(&self, at: usize, vocabulary: &BTreeMap<&str, bool>) -> Label<'a> {
        let mut label = Label::Other;
        for text in self
            .sheet
            .columns
            .iter()
            .map(|column| column.text(self.rows[at]))
        {
            let ends = [words(text).next(), words(text).next_back()]
                .into_iter()
                .flatten();
            let ends = ends.filter(|word| word.starts_with(char::is_alphabetic));
            match ends
                .filter_map(|word| vocabulary.get(word.to_lowercase().as_str()))
                .max()
            {
                Some(true) => return Label::Sum(text),
                Some(false) => label = Label::Statistic(text),
                None => {}
            }
        }
        // In a table of numbers alone, the first column is what names a row.
        let is_blank = match self.labels.len() {
            0 => self.sheet.columns[0].text(self.rows[at]).is_empty(),
            labels => self.blank_labels(at) == labels,
        };
        if is_blank && matches!(label, Label::Other) {
            Label::Blank
        } else {
            label
        }
    }

    /// Whether the row is data with this label.
    fn has_label(&self, at: usize, label: &str) -> bool {
        !self.found.contains_key(&at)
            && self
                .sheet
                .columns
                .iter()
                .any(|column| column.text(self.rows[at]) == label)
    }

    fn blank_labels(&self, at: usize) -> usize {
        self.labels
            .iter()
            .filter(|column| column.text(self.rows[at]).is_empty())
            .count()
    }

    /// Why the row looks like a total of one of `spans`, each of which has a tally for every
    /// series.
    fn judge(
        &self,
        at: usize,
        label: Label<'_>,
        spans: &[&[Tally]],
        is_in_footer: bool,
    ) -> Option<String> {
        let column_where = |test: fn(Tally, f64) -> bool| {
            spans
                .iter()
                .find_map(|tallies| self.matches(at, tallies, test).first().copied())
        };
        let has_number = self
            .series
            .iter()
            .any(|series| series.numbers[at].is_some());
        let follows_total = at > 0 && self.found.contains_key(&(at - 1));
        let is_set_off =
            is_in_footer && (follows_total || self.sheet.rows[self.rows[at]].follows_gap);
        match label {
            _ if !has_number => None,
            Label::Sum(text) | Label::Statistic(text) => {
                let is_sum = matches!(label, Label::Sum(_));
                let labelled = format!("it is labelled {}", shown(text));
                // A label that the first rows have too is a category, such as Total Energies.
                let is_new = || (0..at.min(SAMPLE_CELLS)).all(|above| !self.has_label(above, text));
                if is_sum && let Some(heading) = column_where(Tally::sums_to) {
                    Some(format!(
                        "{labelled}, and its `{heading}` is the sum of other rows"
                    ))
                } else if (is_sum || is_in_footer)
                    && let Some(heading) = column_where(Tally::averages_to)
                {
                    Some(format!(
                        "{labelled}, and its `{heading}` is the average of other rows"
                    ))
                } else if is_sum
                    && (is_set_off || self.blank_labels(at) > 0 || (is_in_footer && is_new()))
                {
                    Some(format!(
                        "{labelled}, although the rows above do not add up to it"
                    ))
                } else {
                    is_set_off.then_some(labelled)
                }
            }
            Label::Blank => {
                let adds_up = |tally: Tally, total| tally.has_several() && tally.sums_to(total);
                // Inside the table, a missing label is common enough that most of the row has to
                // add up.
                let heading = match is_in_footer {
                    true => column_where(adds_up),
                    false => spans
                        .iter()
                        .find_map(|tallies| self.mostly_matches(at, tallies, adds_up)),
                };
                if let Some(heading) = heading {
                    Some(format!(
                        "it has no label, and its `{heading}` is the sum of other rows"
                    ))
                } else if is_in_footer
                    && let Some(heading) = column_where(|tally, mean| {
                        tally.is_telling(mean) && tally.averages_to(mean)
                    })
                {
                    Some(format!(
                        "it has no label, and its `{heading}` is the average of other rows"
                    ))
                } else if is_in_footer && let Some(heading) = column_where(Tally::sums_to_roughly) {
                    Some(format!(
                        "it has no label, and its `{heading}` is close to the sum of other rows"
                    ))
                } else {
                    is_set_off
                        .then(|| "it has no label, and stands apart below the table".to_owned())
                }
            }
            Label::Other => None,
        }
    }

    /// Subtotals in any language, as a pivot table has them. Returns whether there are any.
    fn by_groups(&mut self) -> bool {
        let data: Vec<usize> = (0..self.rows.len())
            .filter(|at| !self.found.contains_key(at))
            .collect();
        for series in &self.series {
            if let Some(totals) = outlines::unmarked_totals(&series.numbers, &data)
                && !self.may_be_chance(series, &totals)
            {
                let reason = format!(
                    "its `{}` is the sum of the group of rows next to it",
                    series.heading
                );
                self.found
                    .extend(totals.into_iter().map(|at| (at, reason.clone())));
                return true;
            }
        }
        false
    }

    /// A total at the top, where statistics put `World` or `All regions`.
    fn by_first_row(&mut self) {
        if self.found.contains_key(&0) {
            return;
        }
        let below = self.tallies(1..self.rows.len());
        let heading = match self.names_the_whole(0) || self.blank_labels(0) > 0 {
            true => self.matches(0, &below, Tally::sums_to).pop(),
            false => self.mostly_matches(0, &below, |tally, total| {
                tally.is_telling(total) && tally.sums_to(total)
            }),
        };
        if let Some(heading) = heading {
            self.found
                .insert(0, format!("its `{heading}` is the sum of the rows below"));
        }
    }

    fn names_the_whole(&self, at: usize) -> bool {
        let mut words = self
            .labels
            .iter()
            .flat_map(|column| words(column.text(self.rows[at])));
        words.any(|word| {
            WHOLE_WORDS
                .split(' ')
                .any(|whole| whole.eq_ignore_ascii_case(word))
        })
    }

    /// A last row of numbers alone that does not add up, as a SUM does whose range misses rows that
    /// were added later.
    fn by_bare_last_row(&mut self, labels: &[Label<'_>]) {
        let data: Vec<usize> = (0..self.rows.len())
            .filter(|at| !self.found.contains_key(at))
            .collect();
        let Some((&last, above)) = data.split_last() else {
            return;
        };
        let is_bare = |at: usize| matches!(labels[at], Label::Blank);
        if above.is_empty() || !is_bare(last) {
            return;
        }
        let is_only_bare_row = !above.iter().any(|&at| is_bare(at));
        let is_missing = |column: &&TextColumn| {
            column.text(self.rows[last]).is_empty()
                && mostly(
                    above
                        .iter()
                        .map(|&at| !column.text(self.rows[at]).is_empty()),
                )
        };
        // One empty cell is an ordinary gap, so then the number has to look like a sum as well.
        let lacks_several_cells = self.sheet.columns.iter().filter(is_missing).count() > 1;
        let looks_like_total = |series: &&Series<'_>| {
            let Some(total) = series.numbers[last].filter(|_| !series.is_id(last, self.sheet))
            else {
                return false;
            };
            let numbers = || above.iter().filter_map(|&at| series.numbers[at]);
            let may_be_id = series.heading == self.sheet.columns[0].heading && total.fract() == 0.0;
            let is_largest = numbers().all(|number| number.abs() < total.abs());
            let repeats_only_row = numbers().eq([total]);
            let stands_out = lacks_several_cells || is_largest || repeats_only_row;
            (is_only_bare_row && stands_out && !may_be_id) || starts_with_sum(numbers(), total)
        };
        if let Some(series) = self.series.iter().find(looks_like_total) {
            let reason = format!(
                "it has no label, although the rows above do not add up to its `{}`",
                series.heading
            );
            let adds_up = !self
                .matches(last, &self.tallies(0..last), Tally::sums_to)
                .is_empty();
            let exact = || {
                format!(
                    "it has no label, and its `{}` is the sum of other rows",
                    series.heading
                )
            };
            self.found
                .insert(last, if adds_up { exact() } else { reason });
        }
    }

    /// A total at the end whose label is in no known language, or that has no column for one. An
    /// average may follow.
    fn by_last_rows(&mut self) {
        let data = (0..self.rows.len())
            .rev()
            .filter(|at| !self.found.contains_key(at));
        let last_two: Vec<usize> = data.take(2).collect();
        for &at in &last_two {
            let above = self.tallies(0..at);
            let stands_out = self.blank_labels(at) > 0
                || self.names_the_whole(at)
                || self.sheet.rows[self.rows[at]].follows_gap;
            let heading = match stands_out {
                true => self
                    .matches(at, &above, |tally, total| {
                        tally.has_several() && tally.sums_to(total)
                    })
                    .pop(),
                false => self.mostly_matches(at, &above, |tally, total| {
                    tally.is_telling(total) && tally.sums_to(total)
                }),
            };
            let Some(heading) = heading else { continue };
            let last = last_two[0];
            if at == last || !self.matches(last, &above, Tally::averages_to).is_empty() {
                self.found
                    .insert(at, format!("its `{heading}` is the sum of the rows above"));
                self.found
                    .entry(last)
                    .or_insert("it is the average of the rows above".to_owned());
                return;
            }
        }
    }

    /// For each series, the rows in `range` that have not been found to be totals.
    fn tallies(&self, range: Range<usize>) -> Vec<Tally> {
        let tally = |series: &Series<'_>| {
            let mut tally = Tally::default();
            range
                .clone()
                .filter(|at| !self.found.contains_key(at))
                .for_each(|at| tally.add(series.numbers[at]));
            tally
        };
        self.series.iter().map(tally).collect()
    }

    /// The headings of the columns in which the row's number passes `test`.
    fn matches(&self, at: usize, tallies: &[Tally], test: fn(Tally, f64) -> bool) -> Vec<&'a str> {
        let passes = |(series, tally): &(&Series<'a>, &Tally)| {
            !series.is_id(at, self.sheet)
                && series.numbers[at].is_some_and(|number| test(**tally, number))
        };
        self.series
            .iter()
            .zip(tallies)
            .filter(passes)
            .map(|(series, _)| series.heading)
            .collect()
    }

    /// The first of [`Self::matches`] that is hardly chance, if they are at least half of the row's
    /// numbers.
    fn mostly_matches(
        &self,
        at: usize,
        tallies: &[Tally],
        test: fn(Tally, f64) -> bool,
    ) -> Option<&'a str> {
        let filled = self
            .series
            .iter()
            .filter(|series| series.numbers[at].is_some());
        let mut filled: Vec<&str> = filled.map(|series| series.heading).collect();
        filled.dedup();
        let matches = self.matches(at, tallies, test);
        let is_evidence = |series: &Series<'_>| {
            matches.contains(&series.heading) && !self.may_be_chance(series, &[at])
        };
        let evidence = self.series.iter().find(|series| is_evidence(series))?;
        (2 * matches.len() >= filled.len()).then_some(evidence.heading)
    }

    /// Small counts add up by chance all the time. If the rows have amounts too, a real total shows
    /// in those.
    fn may_be_chance(&self, series: &Series<'_>, totals: &[usize]) -> bool {
        let is_small_count =
            |number: f64| number.fract() == 0.0 && number.abs() < SMALL_COUNT_LIMIT;
        let has_amount = |at: usize| {
            let mut others = self
                .series
                .iter()
                .filter(|other| other.heading != series.heading);
            others.any(|other| other.has_fractions && other.numbers[at].is_some())
        };
        !series.has_fractions
            && totals
                .iter()
                .all(|&at| series.numbers[at].is_some_and(is_small_count) && has_amount(at))
    }
}

/// Whether the first few of `numbers` add up to `total`. Whole numbers do so by chance too often to
/// count.
fn starts_with_sum(numbers: impl Iterator<Item = f64>, total: f64) -> bool {
    let mut tally = Tally::default();
    for number in numbers {
        tally.add(Some(number));
        if tally.sums_to(total) && tally.is_telling(total) && total.fract() != 0.0 {
            return true;
        }
    }
    false
}
