//! Keeps compiled patterns between calls. A stream evaluates one row at a time, so a batch is too
//! short a life.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use crate::base::error::Result;

const CAPACITY: usize = 64;

/// The outcomes of compiling the latest few texts. Compiling is pure, so what is kept never changes
/// a result.
pub struct Recent<T>(RefCell<VecDeque<Compiled<T>>>);

struct Compiled<T> {
    source: String,
    outcome: Result<Rc<T>>,
}

impl<T> Recent<T> {
    pub const fn new() -> Recent<T> {
        Recent(RefCell::new(VecDeque::new()))
    }

    pub fn get(&self, source: &str, compile: fn(&str) -> Result<T>) -> Result<Rc<T>> {
        let mut kept = self.0.borrow_mut();
        if let Some(found) = kept.iter().find(|compiled| compiled.source == source) {
            return found.outcome.clone();
        }
        let outcome = compile(source).map(Rc::new);
        kept.truncate(CAPACITY - 1);
        kept.push_front(Compiled {
            source: source.to_owned(),
            outcome: outcome.clone(),
        });
        outcome
    }
}
