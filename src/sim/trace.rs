//! The record of what happened in a run.
//!
//! To go back in time, the page keeps clones of the whole run, called keyframes, and replays from
//! the nearest one. A trace grows all the time, so copying it into each keyframe would take
//! quadratic memory. A [`Log`] therefore keeps its items in pages that its clones share:
//!
//! ```text
//! keyframe:  [page 0] [page 1] [page 2, as it was]
//!                |        |
//! live run:  [page 0] [page 1] [page 2, copied on the first write] [page 3]
//! ```

use std::rc::Rc;

use crate::base::time::Time;

const PAGE_ITEMS: usize = 256;

/// A list held in shared pages: a clone copies no item, and a write copies at most one page.
#[derive(Clone)]
pub struct Log<T> {
    /// Every page but the last is full.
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
        match self.pages.split_last() {
            Some((last, full)) => full.len() * PAGE_ITEMS + last.len(),
            None => 0,
        }
    }

    /// Forgets the oldest page, if at least `count` items are left without it. The positions of the
    /// remaining items move down.
    pub fn keep_last(&mut self, count: usize) {
        if self.len() >= count + PAGE_ITEMS {
            self.pages.remove(0);
        }
    }

    pub fn get_mut(&mut self, index: usize) -> Option<&mut T> {
        let page = self.pages.get_mut(index / PAGE_ITEMS)?;
        Rc::make_mut(page).get_mut(index % PAGE_ITEMS)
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

/// An event, and the simulated time at which it happened.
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
        for item in 0..300 {
            log.push(item);
        }
        let keyframe = log.clone();
        log.push(300);
        *log.get_mut(0).unwrap() = -1;
        assert!(keyframe.iter().copied().eq(0..300));
        assert!(log.since(257).copied().eq(257..301));
        assert_eq!(log.len(), 301);
        assert_eq!(log.iter().next(), Some(&-1));
    }
}
