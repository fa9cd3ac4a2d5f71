//! The classification of the real settings that Weir does not implement.
//!
//! `keys/spark-verdicts.txt` and `keys/flink-verdicts.txt` are kept by hand. A heading gives a
//! [`KeyVerdict`] and the reason that a user is told, and the lines below it name the settings:
//!
//! | Line | Covers |
//! |---|---|
//! | `spark.plugins` | That setting |
//! | `spark.ui.* 1a2b3c4d` | A family: the listed keys that start so, and their checksum |
//! | `+spark.master`, `+spark.hadoop.*` | Keys that the engine accepts but does not list |
//!
//! The longest line that covers a key decides. `also=VALUE` after a fixed key names the value that
//! Weir behaves as, where that is not the default. A key that is in the registry is implemented,
//! whatever these files say.
//!
//! The checksum is what keeps a family from passing a setting that nobody has read. When a new list
//! adds a member, the checksum no longer fits, the whole family is refused, and a test says which
//! line to look at.

use std::sync::LazyLock;

use super::info::Engine;
use super::real;

static SPARK: LazyLock<Vec<Ruling>> =
    LazyLock::new(|| read(Engine::Spark, include_str!("keys/spark-verdicts.txt")));
static FLINK: LazyLock<Vec<Ruling>> =
    LazyLock::new(|| read(Engine::Flink, include_str!("keys/flink-verdicts.txt")));

/// What Weir does with a real setting that it does not implement.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KeyVerdict {
    /// The setting can change rows or plans, so it is accepted only at a value that changes
    /// nothing.
    Fixed,
    /// The setting tunes the query, and changes neither rows nor plans in Weir. It gives a warning,
    /// and an export keeps it.
    Tuning,
    /// The setting describes the cluster or the client. It gives a warning, and an export leaves it
    /// out.
    Cluster,
}

/// One line of a file of verdicts.
pub struct Ruling {
    /// A key, or for a family the start of one.
    name: &'static str,
    is_family: bool,
    /// Whether the line is for keys that the engine accepts without listing them.
    is_unlisted: bool,
    /// Whether it is a family whose members have changed since it was classified.
    is_stale: bool,
    pub verdict: KeyVerdict,
    pub reason: &'static str,
    /// The value that Weir behaves as, if that is not the real default.
    pub also_accepted: Option<&'static str>,
}

/// Finds the ruling on a setting that the engine lists, or `None` if it has not been classified.
pub fn of_listed(engine: Engine, key: &str) -> Option<&'static Ruling> {
    deciding(all(engine).iter().filter(|ruling| !ruling.is_unlisted), key)
}

/// Finds the ruling on a key that the engine does not list.
pub fn of_unlisted(engine: Engine, key: &str) -> Option<&'static Ruling> {
    deciding(all(engine).iter().filter(|ruling| ruling.is_unlisted), key)
}

fn all(engine: Engine) -> &'static [Ruling] {
    match engine {
        Engine::Spark => &SPARK,
        Engine::Flink => &FLINK,
        Engine::Processes => &[],
    }
}

/// Picks the most specific ruling that covers `key`. If that one is stale, no wider one stands in.
fn deciding<'r>(rulings: impl Iterator<Item = &'r Ruling>, key: &str) -> Option<&'r Ruling> {
    let covering = rulings.filter(|ruling| ruling.covers(key));
    covering
        .max_by_key(|ruling| (ruling.name.len(), !ruling.is_family))
        .filter(|ruling| !ruling.is_stale)
}

impl Ruling {
    fn covers(&self, key: &str) -> bool {
        if self.is_family {
            key.starts_with(self.name)
        } else {
            key == self.name
        }
    }

    pub fn is_family(&self) -> bool {
        self.is_family
    }
}

/// The checksum of the listed keys that start with `prefix`.
fn checksum(engine: Engine, prefix: &str) -> String {
    let keys = real::all(engine).iter().map(|setting| setting.key);
    let members: Vec<&str> = keys.filter(|key| key.starts_with(prefix)).collect();
    format!("{:08x}", crc32fast::hash(members.join(" ").as_bytes()))
}

fn read(engine: Engine, file: &'static str) -> Vec<Ruling> {
    let mut rulings = Vec::new();
    let mut heading = None;
    for line in file
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        match line
            .strip_prefix('[')
            .and_then(|rest| rest.split_once("] "))
        {
            Some(("fixed", reason)) => heading = Some((KeyVerdict::Fixed, reason)),
            Some(("tuning", reason)) => heading = Some((KeyVerdict::Tuning, reason)),
            Some(("cluster", reason)) => heading = Some((KeyVerdict::Cluster, reason)),
            Some((other, _)) => unreachable!("no verdict is called {other}"),
            None => {
                let (verdict, reason) = heading.expect("a file starts with a heading");
                rulings.push(read_line(engine, line, verdict, reason));
            }
        }
    }
    rulings
}

fn read_line(
    engine: Engine,
    line: &'static str,
    verdict: KeyVerdict,
    reason: &'static str,
) -> Ruling {
    let (pattern, note) = line.split_once(' ').unwrap_or((line, ""));
    let name = pattern.trim_start_matches('+').trim_end_matches('*');
    let is_family = pattern.ends_with('*');
    let is_unlisted = pattern.starts_with('+');
    let is_stale = is_family && !is_unlisted && note != checksum(engine, name);
    Ruling {
        name,
        is_family,
        is_unlisted,
        is_stale,
        verdict,
        reason,
        also_accepted: note.strip_prefix("also="),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::settings::SettingInfo;

    const ENGINES: [Engine; 2] = [Engine::Spark, Engine::Flink];

    #[test]
    fn every_classified_key_is_real() {
        for engine in ENGINES {
            for ruling in all(engine) {
                let is_listed = real::all(engine)
                    .iter()
                    .any(|setting| ruling.covers(setting.key));
                if !ruling.is_unlisted {
                    assert!(is_listed, "{engine:?} has no `{}`", ruling.name);
                } else if !ruling.is_family {
                    assert!(
                        !is_listed,
                        "{engine:?} now lists `{}`, so drop its `+`",
                        ruling.name
                    );
                }
            }
        }
    }

    #[test]
    fn every_real_key_is_implemented_or_classified() {
        for engine in ENGINES {
            let stale = all(engine).iter().filter(|ruling| ruling.is_stale);
            let line =
                |family: &Ruling| format!("{}* {}", family.name, checksum(engine, family.name));
            let lines: Vec<String> = stale.map(line).collect();
            assert!(
                lines.is_empty(),
                "Read what the new members of these families do, and then write: {lines:#?}"
            );

            let keys = real::all(engine).iter().map(|setting| setting.key);
            let unclassified: Vec<&str> = keys
                .filter(|key| SettingInfo::find(key).is_none() && of_listed(engine, key).is_none())
                .collect();
            assert!(unclassified.is_empty(), "Classify these: {unclassified:#?}");
        }
    }

    #[test]
    fn a_family_whose_members_have_changed_passes_nothing() {
        let file = format!(
            "[cluster] Why.\nspark.* {}\nspark.ui.* 00000000",
            checksum(Engine::Spark, "spark.")
        );
        let rulings = read(Engine::Spark, file.leak());
        assert!(deciding(rulings.iter(), "spark.jars").is_some());
        assert!(deciding(rulings.iter(), "spark.ui.port").is_none());
    }
}
