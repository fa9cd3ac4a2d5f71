//! The built-in lessons. Each is an ordinary scenario file; nothing in the engine or the page knows
//! one from another.

use super::{Mode, Scenario};
use crate::base::error::{Class, Result, comma_list};

/// What a new visitor sees.
pub const OPENING: &str = "adaptive-join";

macro_rules! lessons {
    ($($id:literal),*) => {
        &[$(($id, include_str!(concat!("../../www/lessons/", $id, ".toml")))),*]
    };
}

/// In the order of a course, which is that of the gallery.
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
    LESSONS.iter().map(|&(id, text)| {
        (
            id,
            Scenario::from_toml(text).expect("the tests read every lesson"),
        )
    })
}

/// The file of a lesson, with its comments, if `scenario` is one.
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
    let starters = [
        (
            Mode::Batch,
            "Your own Spark SQL",
            "SELECT id % 3 AS k, COUNT(*) AS n\nFROM range(10000)\nGROUP BY k",
        ),
        (
            Mode::Stream,
            "Your own Flink SQL",
            "SELECT word, COUNT(*) AS n\nFROM (VALUES ('a'), ('b'), ('a'))\n  AS \
             words(word)\nGROUP BY word",
        ),
        (
            Mode::Dataflow,
            "Your own boxes and arrows",
            "words = (VALUES ('to be or'), ('not to be'))\n    AS lines(line)\n  -> FLAT MAP word \
             IN SPLIT(line, ' ')\n  -> KEY BY word\n  -> AGGREGATE COUNT(*) AS n",
        ),
        (
            Mode::Processes,
            "Your own processes",
            "process a has 2 tokens\nprocess b has 1 token\nprocess c\nprocess d\n\nchannel a -> \
             b -> c -> d -> a\nchannel a <-> c",
        ),
    ];
    starters.into_iter().map(|(mode, title, sql)| Scenario {
        title: Some(title.into()),
        ..Scenario::new(mode, sql.into())
    })
}

pub fn find(id: &str) -> Result<Scenario> {
    let (_, text) = LESSONS
        .iter()
        .find(|(known, _)| *known == id)
        .ok_or_else(|| {
            Class::WeirInvalidLink.error(format!(
                "There is no lesson `{id}`. The lessons are {}.",
                comma_list(LESSONS.iter().map(|(id, _)| id))
            ))
        })?;
    Scenario::from_toml(text)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::run::Run;

    #[test]
    fn every_combination_of_a_lesson_s_choices_is_accepted() {
        for (id, lesson) in all() {
            let mut combinations = vec![lesson.clone()];
            for choice in &lesson.choices {
                let chosen = |(mut scenario, name): (Scenario, &str)| {
                    scenario.choose(&choice.label, name);
                    scenario
                };
                let each = |so_far: Scenario| {
                    choice
                        .options
                        .iter()
                        .map(move |it| (so_far.clone(), it.name.as_str()))
                };
                combinations = combinations
                    .into_iter()
                    .flat_map(each)
                    .map(chosen)
                    .collect();
            }
            for scenario in combinations {
                assert_eq!(
                    Run::start(&scenario).err().map(|error| error.to_string()),
                    None,
                    "{id}"
                );
            }
        }
    }
}
