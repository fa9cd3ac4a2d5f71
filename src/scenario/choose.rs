//! Makes and undoes a lesson's choices, by replacing one option's text in the script with
//! another's. A label or an option that does not exist changes nothing.

use super::choice::Choice;
use super::definition::Scenario;

impl Scenario {
    fn choice(&self, label: &str) -> Option<&Choice> {
        self.choices.iter().find(|choice| choice.label == label)
    }

    /// The name of the option that the script holds. `None` once that part of the script has been
    /// edited.
    pub(crate) fn chosen(&self, label: &str) -> Option<&str> {
        Some(&self.choice(label)?.chosen(self.source())?.name)
    }

    pub(super) fn first_option(&self, label: &str) -> Option<&str> {
        Some(&self.choice(label)?.options.first()?.name)
    }

    /// Swaps the part of the script that a choice is about.
    pub(crate) fn choose(&mut self, label: &str, name: &str) {
        let Some(choice) = self.choice(label) else {
            return;
        };
        let Some(from) = choice.chosen(self.source()) else {
            return;
        };
        let Some(to) = choice.options.iter().find(|option| option.name == name) else {
            return;
        };
        *self.source_mut() = self.source().replacen(from.sql.trim(), to.sql.trim(), 1);
    }

    /// Takes a choice back to an earlier option, or with `None` to its first. The script stays as
    /// it is unless choosing again would restore it exactly, which can fail if the user has typed
    /// an option's text somewhere else too.
    pub(crate) fn unchoose(&mut self, label: &str, earlier: Option<&str>) {
        let Some(present) = self.chosen(label).map(str::to_owned) else {
            return;
        };
        let Some(earlier) = earlier.or(self.first_option(label)).map(str::to_owned) else {
            return;
        };
        let with_present = self.source().to_owned();
        self.choose(label, &earlier);
        let with_earlier = self.source().to_owned();
        self.choose(label, &present);
        let is_reversible = self.source() == with_present;
        *self.source_mut() = if is_reversible {
            with_earlier
        } else {
            with_present
        };
    }
}
