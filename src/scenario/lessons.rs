//! The built-in lessons. Each is an ordinary scenario file; nothing in the engine or the page knows
//! one from another.

use super::definition::{Mode, Scenario};
use crate::base::error::{Class, Result, comma_list};

/// The lesson that a new visitor sees.
pub const OPENING: &str = "adaptive-join";

/// Pairs each id with the text of its file in `www/lessons/`, which is compiled in.
macro_rules! lessons {
    ($($id:literal),*) => {
        &[$(($id, include_str!(concat!("../../www/lessons/", $id, ".toml")))),*]
    };
}

/// The lessons in the order of a course, which is also that of the gallery.
const LESSONS: &[(&str, &str)] = lessons![
    "sql-to-stages",
    "adaptive-join",
    "coalescing",
    "skewed-join",
    "stream-as-table",
    "user-aggregates",
    "changelog",
    "watermarks",
    "triggers",
    "stream-joins",
    "micro-batches",
    "keyed-state",
    "lsm-state",
    "chandy-lamport",
    "stop-the-world",
    "barriers",
    "exactly-once",
    "standbys",
    "coordinator-dies",
    "loops",
    "optimisations",
    "load-shedding",
    "autoscaling",
    "key-ownership",
    "state-migration",
    "hot-keys",
    "sketches",
    "connected-components",
    "spanners",
    "cdc-merge",
    "tiny-table-not-broadcast",
    "skew-not-split",
    "one-task",
    "window-never-fires",
    "idle-partition",
    "late-or-not",
    "bad-clock",
    "duplicates",
    "checkpoint-timeout",
    "empty-table"
];

pub fn all() -> impl Iterator<Item = (&'static str, Scenario)> {
    let read = |text| Scenario::from_toml(text).expect("the tests read every lesson");
    LESSONS.iter().map(move |&(id, text)| (id, read(text)))
}

/// If `scenario` is a built-in lesson, returns its file, with the comments.
pub fn text_of(scenario: &Scenario) -> Option<&'static str> {
    // Reading every lesson would hold up the page's start, and most can be ruled out by their
    // title.
    let title = scenario.title.as_deref()?;
    let mut candidates = LESSONS
        .iter()
        .map(|(_, text)| *text)
        .filter(|text| text.contains(title));
    candidates.find(|text| Scenario::from_toml(text).as_ref() == Ok(scenario))
}

/// A smallest scenario in each mode, with nothing set up that a pasted script could clash with.
pub fn starters() -> impl Iterator<Item = Scenario> {
    let starter = |mode, title: &str, lines: &[&str]| Scenario {
        title: Some(title.into()),
        ..Scenario::new(mode, lines.join("\n"))
    };
    let batch = [
        "SELECT id % 3 AS k, COUNT(*) AS n",
        "FROM range(10000)",
        "GROUP BY k",
    ];
    let stream = [
        "SELECT word, COUNT(*) AS n",
        "FROM (VALUES ('a'), ('b'), ('a'))",
        "  AS words(word)",
        "GROUP BY word",
    ];
    let dataflow = [
        "words = (VALUES ('to be or'), ('not to be'))",
        "    AS lines(line)",
        "  -> FLAT MAP word IN SPLIT(line, ' ')",
        "  -> KEY BY word",
        "  -> AGGREGATE COUNT(*) AS n",
    ];
    let processes = [
        "process a has 2 tokens",
        "process b has 1 token",
        "process c",
        "process d",
        "",
        "channel a -> b -> c -> d -> a",
        "channel a <-> c",
    ];
    [
        starter(Mode::Batch, "Your own Spark SQL", &batch),
        starter(Mode::Stream, "Your own Flink SQL", &stream),
        starter(Mode::Dataflow, "Your own boxes and arrows", &dataflow),
        starter(Mode::Processes, "Your own processes", &processes),
    ]
    .into_iter()
}

pub fn find(id: &str) -> Result<Scenario> {
    let Some((_, text)) = LESSONS.iter().find(|(known, _)| *known == id) else {
        let known = comma_list(LESSONS.iter().map(|(id, _)| id));
        let message = format!("There is no lesson `{id}`. The lessons are {known}.");
        return Err(Class::WeirInvalidLink.error(message));
    };
    Scenario::from_toml(text)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::run::Run;

    fn every_combination_of_choices(lesson: &Scenario) -> Vec<Scenario> {
        let mut combinations = vec![lesson.clone()];
        for choice in &lesson.choices {
            for so_far in std::mem::take(&mut combinations) {
                for option in &choice.options {
                    let mut scenario = so_far.clone();
                    scenario.choose(&choice.label, &option.name);
                    combinations.push(scenario);
                }
            }
        }
        combinations
    }

    #[test]
    fn every_combination_of_a_lesson_s_choices_is_accepted() {
        for (id, lesson) in all() {
            for scenario in every_combination_of_choices(&lesson) {
                let refusal = Run::start(&scenario).err().map(|error| error.to_string());
                assert_eq!(refusal, None, "{id}");
            }
        }
    }
}
