//! What the inspector shows about the selected task, stage or join.

use super::note::{Note, Subject};

#[derive(Clone, Debug, PartialEq)]
pub struct Facts {
    pub subject: Subject,
    pub title: String,
    pub lines: Vec<(String, String)>,
    /// For a join: each algorithm, and why it won or lost.
    pub considered: Vec<Note>,
    /// For a row: what happened to it. For a task: what it waits for.
    pub story: Vec<Note>,
}
