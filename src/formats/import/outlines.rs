//! Recognises a table that is laid out in groups, each with a subtotal above or below it, and
//! perhaps a grand total.
//!
//! One subtotal may prove nothing: that of a group of one row only repeats the row. The evidence is
//! the pattern, in which group after group adds up. So an outline is accepted or rejected as a
//! whole, with all of its totals.
//!
//! Rows go by their position in `numbers`, which is one column of the table.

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

/// Each outline in which the totals are the rows that `marks` singles out. `keys` are the cells
/// that the rows may be grouped by.
pub fn marked(numbers: &[Option<f64>], marks: &[bool], keys: &[&str]) -> Vec<GroupOutline> {
    let downwards: Vec<usize> = (0..numbers.len())
        .filter(|&at| numbers[at].is_some())
        .collect();
    let upwards: Vec<usize> = downwards.iter().rev().copied().collect();
    let read = |leading: &[usize], rows: &[usize], misfit: Misfit| {
        let mut walk = Walk::default();
        for &at in rows {
            let number = numbers[at]?;
            let is_total = match marks[at] {
                true => walk.try_total(at, number, misfit),
                false => rows.last() == Some(&at) && walk.try_grand_total(at, number),
            };
            if !is_total {
                walk.add_data(number, keys[at]);
            }
            if walk.misfits() > walk.outline.totals.len() + MISFIT_LEAD_MAX {
                return None;
            }
        }
        for &at in leading {
            walk.try_grand_total(at, numbers[at]?);
        }
        walk.is_convincing().then_some(walk.outline)
    };
    let mut outlines = Vec::new();
    // Subtotals above their groups are subtotals below them, when the table is read upwards.
    for order in [downwards, upwards] {
        // The grand total may stand at the other end, where it belongs to no group.
        for start in 0..order.len().min(2) {
            let (leading, rows) = order.split_at(start);
            outlines.extend(read(leading, rows, Misfit::Data));
            outlines.extend(read(leading, rows, Misfit::StaleTotal));
        }
    }
    outlines
}

/// One pass over the rows, which expects each total after the rows that it sums up.
#[derive(Default)]
struct Walk<'a> {
    /// The groups that a total has closed. A total of several groups makes them one.
    closed: Vec<Tally>,
    /// The data since the last total.
    open: Tally,
    /// The end of `open` that has the same `key`. Some reports give a single row no subtotal, which
    /// then stays open.
    run: Tally,
    key: &'a str,
    all: Tally,
    outline: GroupOutline,
    /// How many marked rows were taken as data.
    misses: usize,
    has_telling_total: bool,
}

impl<'a> Walk<'a> {
    fn add_data(&mut self, number: f64, key: &'a str) {
        if key != self.key {
            self.key = key;
            self.run = Tally::default();
        }
        for tally in [&mut self.open, &mut self.run, &mut self.all] {
            tally.add(Some(number));
        }
    }

    /// Takes a marked row as a total, if it is one.
    fn try_total(&mut self, at: usize, number: f64, misfit: Misfit) -> bool {
        let is_run = self.run.is_telling(number) && self.run.sums_to(number);
        let summed = if self.open.sums_to(number) || (self.open.is_zeros() && number == 0.0) {
            Some(self.close(self.open))
        } else if is_run {
            Some(self.close(self.run))
        } else {
            self.merge_groups(number)
        };
        match summed {
            Some(tally) => self.accept(at, tally.is_telling(number)),
            None if self.try_grand_total(at, number) => self.open = Tally::default(),
            None if misfit == Misfit::StaleTotal => self.accept_stale(at, number),
            None => {
                self.misses += 1;
                return false;
            }
        }
        true
    }

    /// Takes a row as the total of all the data so far, if it is that and a subtotal came before.
    fn try_grand_total(&mut self, at: usize, number: f64) -> bool {
        let is_total = !self.outline.totals.is_empty() && self.all.sums_to(number);
        if is_total {
            self.accept(at, self.all.is_telling(number));
        }
        is_total
    }

    fn accept(&mut self, at: usize, is_telling: bool) {
        self.outline.totals.push(at);
        self.has_telling_total |= is_telling;
    }

    /// A total further on may well have been computed from the stale number, so that number stands
    /// for the group.
    fn accept_stale(&mut self, at: usize, number: f64) {
        self.outline.stale.push(at);
        if !self.open.is_empty() {
            self.open = Tally::default();
            self.open.add(Some(number));
            self.close(self.open);
        }
    }

    /// Closes the open group, and hands back the part of it that was `summed`.
    fn close(&mut self, summed: Tally) -> Tally {
        self.closed.push(std::mem::take(&mut self.open));
        self.run = Tally::default();
        summed
    }

    /// Makes one group of the last few, if they add up to a `total` that follows their subtotals
    /// directly.
    fn merge_groups(&mut self, total: f64) -> Option<Tally> {
        if !self.open.is_empty() {
            return None;
        }
        let mut merged = Tally::default();
        let further_back = self
            .closed
            .iter()
            .rev()
            .take(MERGED_GROUPS_MAX)
            .position(|group| {
                merged.merge(*group);
                merged.sums_to(total)
            })?;
        self.closed.truncate(self.closed.len() - 1 - further_back);
        self.closed.push(merged);
        Some(merged)
    }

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

/// The totals, if all of `rows` fall into groups by their numbers alone, but for a grand total at
/// either end.
pub fn unmarked_totals(numbers: &[Option<f64>], rows: &[usize]) -> Option<Vec<usize>> {
    let (&first, all_but_first) = rows.split_first()?;
    let (&last, all_but_last) = rows.split_last()?;
    let readings = |rows: &[usize]| {
        let heads_above = Groups::of(numbers, rows.iter().copied());
        let heads_below = Groups::of(numbers, rows.iter().rev().copied());
        heads_above.into_iter().chain(heads_below)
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
        .find(Groups::is_convincing)?;
    Some(groups.heads)
}

/// Rows that fall into groups of one head and then the rows that add up to it.
#[derive(Default)]
struct Groups {
    heads: Vec<usize>,
    /// Every row that is not a head.
    data: Tally,
    groups_of_several: usize,
    has_telling_head: bool,
}

impl Groups {
    fn of(numbers: &[Option<f64>], mut rows: impl Iterator<Item = usize>) -> Option<Groups> {
        let mut groups = Groups::default();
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
