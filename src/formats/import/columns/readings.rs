//! Chooses between rival conventions, such as day first and month first, by evidence alone.
//!
//! A column is read under each convention. One that fails on any cell is out: `13/02/2024` rules
//! out month first. If those that remain disagree, the file's other columns may rule out more,
//! since one program wrote them all. What is still in doubt after that is a question for the user.
//!
//! Throughout, `C` is the type of the conventions, and `T` is what a cell is read as.

use crate::formats::import::sheet::TextColumn;

/// A column's cells, with `None` for NULL.
pub type ColumnCells<T> = Vec<Option<T>>;

/// A column's cells under one convention.
struct ConventionReading<C, T> {
    convention: C,
    cells: ColumnCells<T>,
}

/// The conventions that read every cell of a column, each with what it reads.
pub struct ColumnReadings<C, T> {
    readings: Vec<ConventionReading<C, T>>,
}

/// What is left of a column's readings once all the evidence is in.
pub enum Settled<C, T> {
    /// All conventions that remain read the column alike.
    Agreed(ColumnCells<T>),
    /// They disagree, first on `row`. The `rivals` are what each convention makes of that cell.
    Ambiguous { row: usize, rivals: Vec<(C, T)> },
}

impl<C: Copy + PartialEq, T: Clone + PartialEq> ColumnReadings<C, T> {
    /// Reads a column under each of the `conventions`.
    pub fn of(
        column: &TextColumn,
        conventions: &[C],
        parse: impl Fn(&str, C) -> Option<T>,
    ) -> Self {
        let mut readings = Vec::new();
        for &convention in conventions {
            if let Some(cells) = read_all(column, |text| parse(text, convention)) {
                readings.push(ConventionReading { convention, cells });
            }
        }
        ColumnReadings { readings }
    }

    /// Like [`Self::of`], for a column that every convention is known to read alike, so that
    /// reading it once will do.
    pub fn alike(
        column: &TextColumn,
        conventions: &[C],
        parse: impl Fn(&str, C) -> Option<T>,
    ) -> Self {
        let Some(cells) = read_all(column, |text| parse(text, conventions[0])) else {
            return Self::none();
        };
        let reading = |&convention: &C| ConventionReading {
            convention,
            cells: cells.clone(),
        };
        ColumnReadings {
            readings: conventions.iter().map(reading).collect(),
        }
    }

    /// The readings of a column that is not of this kind at all.
    pub fn none() -> Self {
        ColumnReadings {
            readings: Vec::new(),
        }
    }

    pub fn conventions(&self) -> Vec<C> {
        self.readings
            .iter()
            .map(|reading| reading.convention)
            .collect()
    }

    /// The values under the first of the conventions.
    pub fn values(&self) -> impl Iterator<Item = &T> {
        let first = self.readings.iter().take(1);
        first.flat_map(|reading| reading.cells.iter().flatten())
    }

    /// Those of `conventions` that no column rules out. A column that none of them reads has no
    /// say.
    pub fn shared(columns: &[Self], conventions: &[C]) -> Vec<C> {
        let mut shared = conventions.to_vec();
        for column in columns {
            let possible = column.conventions();
            if !possible.is_empty() {
                shared.retain(|convention| possible.contains(convention));
            }
        }
        shared
    }

    /// Narrows the conventions to the `preferred` ones, if any of those reads the column, and
    /// compares the rest. Returns `None` if no convention reads the column.
    pub fn settle(self, preferred: &[C]) -> Option<Settled<C, T>> {
        let mut readings = self.readings;
        let is_preferred =
            |reading: &ConventionReading<C, T>| preferred.contains(&reading.convention);
        if readings.iter().any(is_preferred) {
            readings.retain(is_preferred);
        }

        let first = &readings.first()?.cells;
        let is_disputed =
            |&row: &usize| readings.iter().any(|other| other.cells[row] != first[row]);
        let Some(row) = (0..first.len()).find(is_disputed) else {
            return Some(Settled::Agreed(readings.swap_remove(0).cells));
        };
        let rivals = readings
            .iter()
            .filter_map(|reading| Some((reading.convention, reading.cells[row].clone()?)))
            .collect();
        Some(Settled::Ambiguous { row, rivals })
    }
}

/// Parses every cell that is not missing. Returns `None` if one of them fails, or if there is none.
pub fn read_all<T>(
    column: &TextColumn,
    parse: impl Fn(&str) -> Option<T>,
) -> Option<ColumnCells<T>> {
    let mut cells = Vec::new();
    for row in 0..column.cells.len() {
        match column.value(row) {
            Some(text) => cells.push(Some(parse(text)?)),
            None => cells.push(None),
        }
    }
    cells.iter().any(Option::is_some).then_some(cells)
}
