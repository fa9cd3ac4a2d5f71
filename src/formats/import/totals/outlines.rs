//! Recognizes a table that is laid out in groups, each with a subtotal above or below it, and
//! perhaps a grand total.
//!
//! One subtotal may prove nothing: that of a group of one row only repeats the row. The evidence is
//! the pattern, in which group after group adds up. So an outline is accepted or rejected as a
//! whole, with all of its totals.
//!
//! ```text
//! north   10
//! north   20
//!         30    closes the open group
//! south    5
//!          5    closes a group of one row
//!         35    merges the two closed groups
//! ```
//!
//! Each function works on `numbers`, which is one column of the table.

use super::tally::Tally;

/// A reading is given up once its misfits outnumber its totals by this many, which keeps long
/// ledgers quick.
const MISFIT_LEAD_MAX: usize = 20;
/// How many groups a total of groups may span. A grand total may span any number.
const MERGED_GROUPS_MAX: usize = 500;

/// One way to read a table as groups.
#[derive(Default)]
pub struct GroupOutline {
    /// The rows that add up.
    pub totals: Vec<usize>,
    /// The rows that stand where a total belongs, and do not add up.
    pub stale: Vec<usize>,
}

/// What a marked row that does not add up is taken for.
#[derive(Clone, Copy, PartialEq)]
enum Misfit {
    Data,
    StaleTotal,
}

/// Every outline in which the totals are the rows that `marks` singles out. `keys` are the cells
/// that the rows may be grouped by.
pub fn marked(numbers: &[Option<f64>], marks: &[bool], keys: &[&str]) -> Vec<GroupOutline> {
    let mut downwards = Vec::new();
    for (row, number) in numbers.iter().enumerate() {
        if let &Some(number) = number {
            downwards.push(NumberedRow {
                row,
                number,
                is_marked: marks[row],
                key: keys[row],
            });
        }
    }
    // Subtotals above their groups are subtotals below them, when the table is read upwards.
    let upwards = downwards.iter().rev().copied().collect();

    let mut outlines = Vec::new();
    for order in [downwards, upwards] {
        // The grand total may stand at the other end, where it belongs to no group.
        for start in 0..order.len().min(2) {
            let (leading, rows) = order.split_at(start);
            for misfit in [Misfit::Data, Misfit::StaleTotal] {
                if let Some(outline) = read_outline(rows, leading.first(), misfit) {
                    outlines.push(outline);
                }
            }
        }
    }
    outlines
}

/// A row that has a number in the column under test.
#[derive(Clone, Copy)]
struct NumberedRow<'a> {
    row: usize,
    number: f64,
    /// Whether the row looks like a subtotal.
    is_marked: bool,
    key: &'a str,
}

/// Reads `rows` as groups that each end with their subtotal, and returns the outline if it is
/// convincing. `leading` is a row before them that may be their grand total.
fn read_outline(
    rows: &[NumberedRow<'_>],
    leading: Option<&NumberedRow<'_>>,
    misfit: Misfit,
) -> Option<GroupOutline> {
    let mut walk = OutlineWalk::default();
    for (index, next) in rows.iter().enumerate() {
        let is_total = if next.is_marked {
            walk.try_total(next.row, next.number, misfit)
        } else {
            // The last row may be the grand total even without a mark.
            index == rows.len() - 1 && walk.try_grand_total(next.row, next.number)
        };
        if !is_total {
            walk.add_data(next.number, next.key);
        }
        if walk.misfits() > walk.outline.totals.len() + MISFIT_LEAD_MAX {
            return None;
        }
    }
    if let Some(leading) = leading {
        walk.try_grand_total(leading.row, leading.number);
    }
    walk.is_convincing().then_some(walk.outline)
}

/// One pass over the rows, which expects each total after the rows that it sums up.
#[derive(Default)]
struct OutlineWalk<'a> {
    /// The groups that a total has closed. A total of several groups makes them one.
    closed: Vec<Tally>,
    /// The data since the last total.
    open: Tally,
    /// The end of `open` that has the same `key`. Some reports give a single row no subtotal, which
    /// then stays open.
    run: Tally,
    key: &'a str,
    /// All the data so far.
    all: Tally,
    outline: GroupOutline,
    /// How many marked rows were taken as data.
    misses: usize,
    has_telling_total: bool,
}

impl<'a> OutlineWalk<'a> {
    fn add_data(&mut self, number: f64, key: &'a str) {
        if key != self.key {
            self.key = key;
            self.run = Tally::default();
        }
        for tally in [&mut self.open, &mut self.run, &mut self.all] {
            tally.add(Some(number));
        }
    }

    /// Takes a marked row as a total if it can, and returns whether it did.
    fn try_total(&mut self, row: usize, number: f64, misfit: Misfit) -> bool {
        if let Some(summed) = self.close_what_sums_to(number) {
            self.accept(row, number, summed);
        } else if self.try_grand_total(row, number) {
            self.open = Tally::default();
        } else if misfit == Misfit::StaleTotal {
            self.accept_stale(row, number);
        } else {
            self.misses += 1;
            return false;
        }
        true
    }

    /// Finds the rows that add up to `total`, and closes them as a group. They are the open group,
    /// the end of it, or the last few closed groups. Returns their tally.
    fn close_what_sums_to(&mut self, total: f64) -> Option<Tally> {
        let summed = if self.open.sums_to(total) || (self.open.is_zeros() && total == 0.0) {
            self.open
        } else if self.run.sums_tellingly_to(total) {
            self.run
        } else {
            return self.merge_groups(total);
        };
        self.close_open_group();
        Some(summed)
    }

    /// Takes a row as the total of all the data so far, if it is that and a subtotal came before.
    fn try_grand_total(&mut self, row: usize, number: f64) -> bool {
        let is_total = !self.outline.totals.is_empty() && self.all.sums_to(number);
        if is_total {
            self.accept(row, number, self.all);
        }
        is_total
    }

    fn accept(&mut self, row: usize, total: f64, summed: Tally) {
        self.outline.totals.push(row);
        self.has_telling_total |= summed.is_telling(total);
    }

    /// Takes a row as a total that is out of date. A total further on may well have been computed
    /// from the stale number, so that number stands for the group.
    fn accept_stale(&mut self, row: usize, number: f64) {
        self.outline.stale.push(row);
        if !self.open.is_empty() {
            self.open = Tally::default();
            self.open.add(Some(number));
            self.close_open_group();
        }
    }

    fn close_open_group(&mut self) {
        self.closed.push(std::mem::take(&mut self.open));
        self.run = Tally::default();
    }

    /// Makes one group of the last few, if they add up to a `total` that follows their subtotals
    /// directly.
    fn merge_groups(&mut self, total: f64) -> Option<Tally> {
        if !self.open.is_empty() {
            return None;
        }
        let mut merged = Tally::default();
        for first in (0..self.closed.len()).rev().take(MERGED_GROUPS_MAX) {
            merged.merge(self.closed[first]);
            if merged.sums_to(total) {
                self.closed.truncate(first);
                self.closed.push(merged);
                return Some(merged);
            }
        }
        None
    }

    /// How many marked rows have not added up.
    fn misfits(&self) -> usize {
        self.misses + self.outline.stale.len()
    }

    /// Most marked rows have to add up. If each could do so by chance, no row may be left outside
    /// the groups.
    fn is_convincing(&self) -> bool {
        let is_complete = self.misses == 0 && self.open.is_empty() && !self.all.is_zeros();
        self.outline.totals.len() > self.misfits().max(1) && (self.has_telling_total || is_complete)
    }
}

/// The totals, if all of `rows` fall into groups by their numbers alone, apart from a grand total
/// at either end.
pub fn unmarked_totals(numbers: &[Option<f64>], rows: &[usize]) -> Option<Vec<usize>> {
    let (&first, all_but_first) = rows.split_first()?;
    let (&last, all_but_last) = rows.split_last()?;
    let readings = |rows: &[usize]| {
        let heads_above = UnmarkedGroups::of(numbers, rows.iter().copied());
        let heads_below = UnmarkedGroups::of(numbers, rows.iter().rev().copied());
        [heads_above, heads_below].into_iter().flatten()
    };
    for (end, rest) in [(last, all_but_last), (first, all_but_first)] {
        let Some(total) = numbers[end] else { continue };
        if let Some(mut groups) = readings(rest).find(|groups| groups.is_confirmed_by(total)) {
            groups.heads.push(end);
            return Some(groups.heads);
        }
    }
    // The row at an end may also be a grand total that is out of date.
    let groups = [rows, all_but_last, all_but_first]
        .into_iter()
        .flat_map(readings)
        .find(UnmarkedGroups::is_convincing)?;
    Some(groups.heads)
}

/// Rows that fall into groups of one head and then the rows that add up to it.
#[derive(Default)]
struct UnmarkedGroups {
    heads: Vec<usize>,
    /// Every row that is not a head.
    data: Tally,
    groups_of_several: usize,
    has_telling_head: bool,
}

impl UnmarkedGroups {
    /// Cuts `rows` into groups, each of which ends as soon as it adds up to its head. Returns
    /// `None` if the last group never does.
    fn of(
        numbers: &[Option<f64>],
        mut rows: impl Iterator<Item = usize>,
    ) -> Option<UnmarkedGroups> {
        let mut groups = UnmarkedGroups::default();
        while let Some(head) = rows.next() {
            let total = numbers[head]?;
            let mut tally = Tally::default();
            while !tally.sums_to(total) {
                tally.add(numbers[rows.next()?]);
            }
            groups.heads.push(head);
            groups.data.merge(tally);
            groups.groups_of_several += usize::from(tally.has_several());
            groups.has_telling_head |= tally.is_telling(total);
        }
        Some(groups)
    }

    fn is_convincing(&self) -> bool {
        self.heads.len() > 1 && (self.has_telling_head || self.groups_of_several > 1)
    }

    fn is_confirmed_by(&self, grand_total: f64) -> bool {
        self.data.sums_to(grand_total) && (self.heads.len() > 1 || self.has_telling_head)
    }
}
