//! Collects the facts of one subject, line by line.

use crate::protocol::{Facts, Note, Subject};

pub(super) struct FactSheet(Facts);

impl FactSheet {
    pub fn new(subject: Subject, title: String) -> FactSheet {
        FactSheet(Facts {
            subject,
            title,
            lines: Vec::new(),
            considered: Vec::new(),
            story: Vec::new(),
        })
    }

    pub fn add(&mut self, name: &str, value: impl Into<String>) {
        self.0.lines.push((name.to_owned(), value.into()));
    }

    /// Adds a line that lists some things, or says "none" if the list is empty.
    pub fn add_list(&mut self, name: &str, list: String) {
        self.add(name, or_none(list));
    }

    /// Adds a note to the subject's story.
    pub fn tell(&mut self, note: Note) {
        self.0.story.push(note);
    }

    pub fn finish(self) -> Facts {
        self.0
    }
}

pub(super) fn or_none(list: String) -> String {
    if list.is_empty() { "none".into() } else { list }
}
