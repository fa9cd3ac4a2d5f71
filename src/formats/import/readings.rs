//! Chooses between rival conventions, such as day first and month first, by evidence alone.
//!
//! A column is read under each convention. One that fails on any cell is out: `13/02/2024` rules
//! out month first. If those that remain disagree, the file's other columns may rule out more,
//! since one program wrote them all. What is still in doubt after that is a question for the user.

use super::sheet::TextColumn;

/// A column's cells under one convention, with `None` for NULL.
pub type ColumnCells<T> = Vec<Option<T>>;

/// The conventions that read every cell of a column, each with what it reads.
pub struct ColumnReadings<C, T>(Vec<(C, ColumnCells<T>)>);

pub struct Settled<C, T> {
    /// If there is a doubt, these are a guess.
    pub cells: ColumnCells<T>,
    pub doubt: Option<Ambiguity<C, T>>,
}

/// The first row on which conventions disagree, and what each makes of it.
pub struct Ambiguity<C, T> {
    pub row: usize,
    pub rivals: Vec<(C, T)>,
}

impl<C: Copy + PartialEq, T: Clone + PartialEq> ColumnReadings<C, T> {
    pub fn of(
        column: &TextColumn,
        conventions: &[C],
        parse: impl Fn(&str, C) -> Option<T>,
    ) -> Self {
        let read = |&convention: &C| {
            Some((
                convention,
                read_all(column, |text| parse(text, convention))?,
            ))
        };
        ColumnReadings(conventions.iter().filter_map(read).collect())
    }

    /// For a column that every convention reads alike, so that reading it once will do.
    pub fn alike(
        column: &TextColumn,
        conventions: &[C],
        parse: impl Fn(&str, C) -> Option<T>,
    ) -> Self {
        let cells = read_all(column, |text| parse(text, conventions[0]));
        ColumnReadings(
            conventions
                .iter()
                .filter_map(|&convention| Some((convention, cells.clone()?)))
                .collect(),
        )
    }

    pub fn none() -> Self {
        ColumnReadings(Vec::new())
    }

    pub fn conventions(&self) -> Vec<C> {
        self.0.iter().map(|(convention, _)| *convention).collect()
    }

    /// The values under any one of the conventions.
    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.0
            .iter()
            .take(1)
            .flat_map(|(_, cells)| cells.iter().flatten())
    }

    /// Those of `conventions` that no column rules out.
    pub fn shared(columns: &[Self], conventions: &[C]) -> Vec<C> {
        let allows = |column: &Self, convention: &C| {
            column.0.is_empty() || column.conventions().contains(convention)
        };
        conventions
            .iter()
            .copied()
            .filter(|it| columns.iter().all(|column| allows(column, it)))
            .collect()
    }

    /// `None` if no convention reads the column.
    pub fn settle(mut self, preferred: &[C]) -> Option<Settled<C, T>> {
        if self
            .0
            .iter()
            .any(|(convention, _)| preferred.contains(convention))
        {
            self.0
                .retain(|(convention, _)| preferred.contains(convention));
        }
        let (_, first) = self.0.first()?;
        let disputed =
            (0..first.len()).find(|&row| self.0.iter().any(|(_, cells)| cells[row] != first[row]));
        let doubt = disputed.map(|row| {
            let rivals = self
                .0
                .iter()
                .filter_map(|(convention, cells)| Some((*convention, cells[row].clone()?)));
            Ambiguity {
                row,
                rivals: rivals.collect(),
            }
        });
        Some(Settled {
            cells: self.0.swap_remove(0).1,
            doubt,
        })
    }
}

/// `None` unless `parse` reads every cell that is not missing, and there is such a cell.
pub fn read_all<T>(
    column: &TextColumn,
    parse: impl Fn(&str) -> Option<T>,
) -> Option<ColumnCells<T>> {
    let cell = |row: usize| match column.value(row) {
        Some(text) => parse(text).map(Some),
        None => Some(None),
    };
    let cells: ColumnCells<T> = (0..column.cells.len()).map(cell).collect::<Option<_>>()?;
    cells.iter().any(Option::is_some).then_some(cells)
}
