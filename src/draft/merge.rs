//! A three-way merge of two scenarios that were edited from the same base.
//!
//! One was typed into the file while it had a mistake, and the other was edited in the page
//! meanwhile. Whatever only one of them changed is kept. Where both changed the same value, or
//! lines that touch, the file wins, as it was mended last. The page's version is then not thrown
//! away, but handed back to be written into the file as a comment.

use std::collections::{BTreeMap, BTreeSet};

use crate::scenario::{LessonStep, Scenario};

type Entries = BTreeMap<String, String>;

#[derive(Default)]
pub struct ThreeWayMerge {
    /// Each edit of the page's that the file has won over: what it is of, and its text.
    overruled: Vec<(String, String)>,
}

impl ThreeWayMerge {
    pub fn scenarios(&mut self, base: &Scenario, typed: Scenario, page: &Scenario) -> Scenario {
        if base == page {
            return typed;
        }
        Scenario {
            seed: value(&base.seed, typed.seed, &page.seed),
            sql: self.text("sql", &base.sql, typed.sql, &page.sql),
            system: self.text("system", &base.system, typed.system, &page.system),
            settings: self.entries(&base.settings, typed.settings, &page.settings),
            files: self.entries(&base.files, typed.files, &page.files),
            actions: value(&base.actions, typed.actions, &page.actions),
            steps: self.steps(&base.steps, typed.steps, &page.steps),
            ..typed
        }
    }

    /// The overruled edits, as comments for the end of the file.
    pub fn comments(&self) -> String {
        let mut comments = String::new();
        for (name, text) in &self.overruled {
            let heading =
                format!("While this file had a mistake, `{name}` was also edited in the page, to:");
            comments.push('\n');
            for line in [heading.as_str()].into_iter().chain(text.lines()) {
                // TOML allows no control character in a comment.
                comments += &format!("\n# {}", line.replace(char::is_control, " "));
            }
        }
        comments
    }

    fn text(&mut self, name: &str, base: &str, typed: String, page: &str) -> String {
        diffy::merge(base, &typed, page).unwrap_or_else(|_| {
            self.overruled.push((name.to_owned(), page.to_owned()));
            typed
        })
    }

    fn entries(&mut self, base: &Entries, mut typed: Entries, page: &Entries) -> Entries {
        let keys = base.keys().chain(page.keys());
        let changed_in_page: BTreeSet<&String> = keys
            .filter(|key| base.get(*key) != page.get(*key))
            .collect();
        for key in changed_in_page {
            let base = base.get(key).map_or("", String::as_str);
            let merged = match (typed.remove(key), page.get(key)) {
                (Some(typed), Some(page)) => Some(self.text(key, base, typed, page)),
                // One side has removed the entry. That holds unless the other side has edited it.
                (Some(typed), None) => Some(typed).filter(|typed| typed != base),
                (None, page) => page.cloned(),
            };
            typed.extend(merged.map(|merged| (key.clone(), merged)));
        }
        typed
    }

    /// The page changes what steps set, but adds none while the file has a mistake.
    fn steps(
        &mut self,
        base: &[LessonStep],
        mut typed: Vec<LessonStep>,
        page: &[LessonStep],
    ) -> Vec<LessonStep> {
        let has_same_steps = typed.len() == base.len();
        for (position, (base, page)) in base.iter().zip(page).enumerate() {
            // If the file has gained or lost steps, a step is known by its title.
            let by_title = || typed.iter().position(|step| step.title == base.title);
            let Some(position) = has_same_steps.then_some(position).or_else(by_title) else {
                continue;
            };
            let step = &mut typed[position];
            step.settings = self.entries(&base.settings, step.settings.clone(), &page.settings);
            step.choose = self.entries(&base.choose, step.choose.clone(), &page.choose);
            step.actions = value(&base.actions, step.actions.clone(), &page.actions);
        }
        typed
    }
}

fn value<T: Clone + PartialEq>(base: &T, typed: T, page: &T) -> T {
    if typed == *base { page.clone() } else { typed }
}
