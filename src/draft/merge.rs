//! A three-way merge of two scenarios that were edited from the same base, as Git merges branches.
//!
//! One was `typed` into the file while it had a mistake, and the other was edited in the `page`
//! meanwhile. Whatever only one of them changed is kept. Where both changed the same value, or
//! lines that touch, the file wins, as it was edited last. The page's version of a text is then not
//! thrown away, but handed back to be written into the file as a comment.

use std::collections::{BTreeMap, BTreeSet};

use crate::scenario::{LessonStep, Scenario};

/// Settings, choices or data files, each by its name.
type NamedTexts = BTreeMap<String, String>;

#[derive(Default)]
pub struct ThreeWayMerge {
    overruled: Vec<OverruledEdit>,
}

/// An edit in the page that the file has won over.
struct OverruledEdit {
    /// What was edited: `sql`, a setting's key or a file's name.
    name: String,
    text: String,
}

impl ThreeWayMerge {
    pub fn scenarios(&mut self, base: &Scenario, typed: Scenario, page: &Scenario) -> Scenario {
        if base == page {
            return typed;
        }
        Scenario {
            seed: whole_value(&base.seed, typed.seed, &page.seed),
            sql: self.text("sql", &base.sql, typed.sql, &page.sql),
            system: self.text("system", &base.system, typed.system, &page.system),
            settings: self.entries(&base.settings, typed.settings, &page.settings),
            files: self.entries(&base.files, typed.files, &page.files),
            actions: whole_value(&base.actions, typed.actions, &page.actions),
            steps: self.steps(&base.steps, typed.steps, &page.steps),
            // The page cannot edit anything else.
            ..typed
        }
    }

    /// The overruled edits, as comments for the end of the file.
    pub fn comments(&self) -> String {
        let mut comments = String::new();
        for OverruledEdit { name, text } in &self.overruled {
            let heading =
                format!("While this file had a mistake, `{name}` was also edited in the page, to:");
            comments.push('\n');
            for line in std::iter::once(heading.as_str()).chain(text.lines()) {
                // TOML allows no control character in a comment.
                comments += &format!("\n# {}", line.replace(char::is_control, " "));
            }
        }
        comments
    }

    /// Merges a text line by line.
    fn text(&mut self, name: &str, base: &str, typed: String, page: &str) -> String {
        match diffy::merge(base, &typed, page) {
            Ok(merged) => merged,
            Err(_conflict) => {
                self.overruled.push(OverruledEdit {
                    name: name.into(),
                    text: page.into(),
                });
                typed
            }
        }
    }

    fn entries(
        &mut self,
        base: &NamedTexts,
        mut typed: NamedTexts,
        page: &NamedTexts,
    ) -> NamedTexts {
        let keys = base.keys().chain(page.keys());
        let changed_in_page: BTreeSet<&String> = keys
            .filter(|key| base.get(*key) != page.get(*key))
            .collect();
        for key in changed_in_page {
            let base = base.get(key).map_or("", String::as_str);
            let merged = match (typed.remove(key), page.get(key)) {
                (Some(typed), Some(page)) => self.text(key, base, typed, page),
                // One side has removed the entry. That holds unless the other side has edited it.
                (Some(typed), None) if typed != base => typed,
                (None, Some(page)) => page.clone(),
                (_, None) => continue,
            };
            typed.insert(key.clone(), merged);
        }
        typed
    }

    /// The page changes what steps set, but adds none while the file has a mistake. So `base` and
    /// `page` have the same steps.
    fn steps(
        &mut self,
        base: &[LessonStep],
        mut typed: Vec<LessonStep>,
        page: &[LessonStep],
    ) -> Vec<LessonStep> {
        let has_same_steps = typed.len() == base.len();
        for (position, (base, page)) in base.iter().zip(page).enumerate() {
            // If the file has gained or lost steps, a step is known by its title.
            let step = if has_same_steps {
                typed.get_mut(position)
            } else {
                typed.iter_mut().find(|step| step.title == base.title)
            };
            let Some(step) = step else { continue };
            step.settings = self.entries(&base.settings, step.settings.clone(), &page.settings);
            step.choose = self.entries(&base.choose, step.choose.clone(), &page.choose);
            step.actions = whole_value(&base.actions, step.actions.clone(), &page.actions);
        }
        typed
    }
}

/// Merges a value that has no parts: the file's, unless the file has left it alone.
fn whole_value<T: Clone + PartialEq>(base: &T, typed: T, page: &T) -> T {
    if typed == *base { page.clone() } else { typed }
}
