//! Growing lists that keyframes can share.

use std::rc::Rc;

use super::Time;

const PAGE_ITEMS: usize = 256;

/// A list held in shared pages: a clone copies no item, and a write copies at most one page.
#[derive(Clone)]
pub struct Log<T> {
    pages: Vec<Rc<Vec<T>>>,
}

impl<T> Default for Log<T> {
    fn default() -> Self {
        Log { pages: Vec::new() }
    }
}

impl<T: Clone> Log<T> {
    pub fn push(&mut self, item: T) {
        match self.pages.last_mut() {
            Some(page) if page.len() < PAGE_ITEMS => Rc::make_mut(page).push(item),
            _ => self.pages.push(Rc::new(vec![item])),
        }
    }

    pub fn len(&self) -> usize {
        self.pages
            .last()
            .map_or(0, |last| (self.pages.len() - 1) * PAGE_ITEMS + last.len())
    }

    /// Forgets the oldest items, a page at a time, while at least `count` are left. Positions move
    /// with them.
    pub fn keep_last(&mut self, count: usize) {
        if self.len() >= count + PAGE_ITEMS {
            self.pages.remove(0);
        }
    }

    pub fn get_mut(&mut self, index: usize) -> Option<&mut T> {
        Rc::make_mut(self.pages.get_mut(index / PAGE_ITEMS)?).get_mut(index % PAGE_ITEMS)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> {
        self.pages.iter().flat_map(|page| page.iter())
    }

    /// The items from position `start` on.
    pub fn since(&self, start: usize) -> impl Iterator<Item = &T> {
        self.pages
            .iter()
            .skip(start / PAGE_ITEMS)
            .flat_map(|page| page.iter())
            .skip(start % PAGE_ITEMS)
    }
}

#[derive(Clone, Debug)]
pub struct Timed<E> {
    pub at: Time,
    pub event: E,
}

/// What happened in a run, in order, as typed events that hold the numbers behind each decision.
pub type Trace<E> = Log<Timed<E>>;

impl<E: Clone> Trace<E> {
    pub fn record(&mut self, at: Time, event: E) {
        self.push(Timed { at, event });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clone_does_not_see_later_writes() {
        let mut log = Log::default();
        (0..300).for_each(|item| log.push(item));
        let keyframe = log.clone();
        log.push(300);
        *log.get_mut(0).unwrap() = -1;
        assert!(keyframe.iter().copied().eq(0..300));
        assert!(log.since(257).copied().eq(257..301));
        assert_eq!((log.len(), log.iter().next()), (301, Some(&-1)));
    }
}
