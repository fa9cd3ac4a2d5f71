//! Keeps compiled patterns between calls.
//!
//! Compiling a regular expression or a date pattern costs far more than using it, and a query
//! mostly passes the same one for every row. A stream may evaluate one row at a time, so a cache
//! that lived only for a batch would not help. Each family keeps its own in a `thread_local!`.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use crate::base::error::Result;

const CAPACITY: usize = 64;

/// The outcomes of compiling the latest few patterns, failures included. Compiling is pure, so what
/// is kept never changes a result.
pub struct PatternCache<T> {
    /// The most recently compiled comes first.
    entries: RefCell<VecDeque<CachedPattern<T>>>,
}

struct CachedPattern<T> {
    source: String,
    outcome: Result<Rc<T>>,
}

impl<T> PatternCache<T> {
    pub const fn new() -> PatternCache<T> {
        PatternCache {
            entries: RefCell::new(VecDeque::new()),
        }
    }

    /// The outcome of `compile(source)`. Every use of one cache has to pass the same `compile`.
    pub fn get(&self, source: &str, compile: fn(&str) -> Result<T>) -> Result<Rc<T>> {
        let mut entries = self.entries.borrow_mut();
        if let Some(entry) = entries.iter().find(|entry| entry.source == source) {
            return entry.outcome.clone();
        }
        let outcome = compile(source).map(Rc::new);
        entries.truncate(CAPACITY - 1);
        entries.push_front(CachedPattern {
            source: source.to_owned(),
            outcome: outcome.clone(),
        });
        outcome
    }
}
