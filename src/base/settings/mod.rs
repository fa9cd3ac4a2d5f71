//! Settings: one registry describes those that Weir implements, and the parser, the page's knobs
//! and the reference page all come from it.
//!
//! Spark and Flink have some 2,700 more. `real.rs` lists them, `verdicts.rs` classifies them, and
//! `unimplemented.rs` lets one through only if it cannot make Weir's answer wrong. Nothing that a
//! user sets is ignored in silence: `real_values.rs` warns of a value that the real engine rejects,
//! and `overrides.rs` of one that loses to another.

mod choices;
mod duration;
mod overrides;
mod parse;
mod real;
mod real_values;
mod registry;
mod typed;
mod unimplemented;
mod verdicts;

use std::collections::BTreeMap;

pub use choices::*;
pub use duration::{is_flinks as is_flink_duration, millis};
use parse::Parsed;
pub use real_values::Substitute;
pub use registry::*;
pub use typed::{ByOperator, Names, Setting, SettingValue, SizeLimit};
pub use unimplemented::Passed;
pub use verdicts::KeyVerdict;

use super::error::Result;
use super::small_map::SmallMap;
use super::zone::Zone;

/// The real engine that a scenario follows, in its SQL and in its settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    Spark,
    Flink,
    /// Plain processes, which follow a paper and have no SQL.
    Processes,
}

impl Engine {
    /// The release that Weir follows.
    fn release(self) -> &'static str {
        match self {
            Engine::Spark => "Spark 4.3.0",
            Engine::Flink => "Flink 2.3.0",
            Engine::Processes => "Weir",
        }
    }
}

/// The values that a setting takes.
#[derive(Clone, Copy, Debug)]
pub enum SettingKind {
    Flag,
    Count {
        least: u64,
        most: u64,
    },
    Fraction,
    Factor,
    /// Bytes with a binary suffix. A negative size turns the feature off.
    Size,
    Duration {
        least_ms: u64,
    },
    /// A duration that keeps fractions of a millisecond.
    Cost,
    /// One of `known`. The real engine, or Weir's contract, also has the values in `unsupported`.
    Choice {
        known: &'static [&'static str],
        unsupported: &'static [&'static str],
    },
    Zone,
    /// Any names, with commas between them.
    Names,
    /// A value for each of some operators, as in `a: 1, b: 2`.
    ByOperator(&'static SettingKind),
}

/// What is known of a setting, whatever its type.
#[derive(Debug)]
pub struct SettingInfo {
    pub key: &'static str,
    /// What a knob calls it.
    pub label: &'static str,
    pub engine: Engine,
    pub kind: SettingKind,
    /// As a user would write it. `None` leaves the setting unset, and `help` says what that means.
    pub default: Option<&'static str>,
    pub help: &'static str,
}

impl SettingInfo {
    pub fn find(key: &str) -> Option<&'static SettingInfo> {
        REGISTRY.iter().copied().find(|setting| setting.key == key)
    }

    /// The implemented setting that `key` names in an engine, which may be by one of its older
    /// names.
    pub fn named(engine: Engine, key: &str) -> Option<&'static SettingInfo> {
        let own = || {
            REGISTRY
                .iter()
                .copied()
                .filter(move |setting| setting.engine == engine)
        };
        let was_called_so = |setting: &&SettingInfo| {
            real::with_key(engine, setting.key)
                .is_some_and(|real| real.other_names().any(|name| name == key))
        };
        own()
            .find(|setting| setting.key == key)
            .or_else(|| own().find(was_called_so))
    }
}

/// Where a value comes from. Each wins over those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SettingSource {
    Default,
    /// A `SET` statement.
    Script,
    /// The scenario's `settings`, a knob or `--set`.
    Scenario,
}

/// Decides between two values of one setting: the greater wins, and of equals the later.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Precedence {
    source: SettingSource,
    /// Both engines look at an older name only if the present one is not set.
    has_present_name: bool,
}

impl Precedence {
    pub fn new(source: SettingSource, key: &str, setting: &SettingInfo) -> Precedence {
        Precedence {
            source,
            has_present_name: key == setting.key,
        }
    }
}

#[derive(Clone)]
struct Value {
    text: String,
    parsed: Parsed,
    precedence: Precedence,
}

/// The settings of one run, each as it was written and as it was understood.
#[derive(Clone)]
pub struct Settings {
    engine: Engine,
    values: SmallMap<&'static str, Value>,
    /// The keys that Weir lets through without implementing them.
    passed: BTreeMap<String, Passed>,
    /// The settings to which one source gives different values.
    contested: SmallMap<&'static str, SettingSource>,
}

impl Settings {
    pub fn new(engine: Engine) -> Settings {
        let mut settings = Settings {
            engine,
            values: SmallMap::default(),
            passed: BTreeMap::new(),
            contested: SmallMap::default(),
        };
        for setting in REGISTRY.iter().filter(|setting| setting.engine == engine) {
            if let Some(default) = setting.default {
                settings
                    .assign(setting, setting.key, default, SettingSource::Default)
                    .expect("defaults are valid");
            }
        }
        settings
    }

    /// Sets a key as a `SET` statement does.
    pub fn set(&mut self, key: &str, text: &str) -> Result<()> {
        self.set_from(SettingSource::Script, key, text)
    }

    pub fn set_from(&mut self, source: SettingSource, key: &str, text: &str) -> Result<()> {
        let text = text.trim();
        if let Some(setting) = SettingInfo::named(self.engine, key) {
            return self.assign(setting, key, text, source);
        }
        self.passed.insert(
            key.to_owned(),
            unimplemented::judge(self.engine, key, text)?,
        );
        Ok(())
    }

    fn assign(
        &mut self,
        setting: &'static SettingInfo,
        key: &str,
        text: &str,
        source: SettingSource,
    ) -> Result<()> {
        let text = real_values::usual_name(setting, text);
        let parsed = parse::value(setting, text)?;
        let precedence = Precedence::new(source, key, setting);
        if let Some(earlier) = self.values.get(setting.key) {
            let differs = if parsed == Parsed::Names {
                earlier.text != text
            } else {
                earlier.parsed != parsed
            };
            if differs && earlier.precedence.source == source {
                self.contested.insert(setting.key, source);
            }
            if earlier.precedence > precedence {
                return Ok(());
            }
        }
        self.values.insert(
            setting.key,
            Value {
                text: text.to_owned(),
                parsed,
                precedence,
            },
        );
        Ok(())
    }

    pub fn engine(&self) -> Engine {
        self.engine
    }

    /// All that was set and does not act as it reads. The page shows only the first few, so the
    /// gravest lead.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = self.overrides();
        for (key, source) in self.contested.iter() {
            // A knob that wins over both values leaves nothing to tell.
            if let Some(value) = self
                .values
                .get(key)
                .filter(|value| value.precedence.source == *source)
            {
                warnings.push(format!(
                    "`{key}` is set more than once. The whole script runs with `{}`.",
                    value.text
                ));
            }
        }
        warnings.extend(self.rejections());
        warnings.extend(
            self.passed
                .values()
                .filter_map(|passed| passed.warning.clone()),
        );
        warnings
    }

    /// How a key that Weir does not implement was let through.
    pub fn passed(&self, key: &str) -> Option<&Passed> {
        self.passed.get(key)
    }

    /// The value as it was written.
    pub fn text(&self, setting: &SettingInfo) -> Option<&str> {
        self.values
            .get(setting.key)
            .map(|value| value.text.as_str())
    }

    pub fn get<T: SettingValue>(&self, setting: &Setting<T>) -> T {
        debug_assert_eq!(setting.engine, self.engine, "`{}` is read", setting.key);
        T::from_parsed(self.parsed(setting)).expect("a setting has a default or an optional type")
    }

    /// For code that the engines share. `None` if the setting belongs to another engine.
    pub fn get_if_applicable<T: SettingValue>(&self, setting: &Setting<T>) -> Option<T> {
        (setting.engine == self.engine).then(|| self.get(setting))
    }

    /// Each name of a list, without its package.
    pub fn names(&self, setting: &Setting<Names>) -> impl Iterator<Item = &str> {
        let names = self.text(setting).unwrap_or_default().split(',');
        names
            .filter_map(|name| name.trim().rsplit('.').next())
            .filter(|name| !name.is_empty())
    }

    /// Each operator that a setting names, with its value.
    pub fn by_operator<T: SettingValue>(&self, setting: &Setting<ByOperator<T>>) -> Vec<(&str, T)> {
        let (SettingKind::ByOperator(kind), Some(text)) = (setting.kind, self.text(setting)) else {
            return Vec::new();
        };
        let entries = parse::by_operator(setting, *kind, text)
            .into_iter()
            .flatten();
        entries
            .filter_map(|(name, value)| Some((name, T::from_parsed(Some(value))?)))
            .collect()
    }

    fn parsed(&self, setting: &SettingInfo) -> Option<Parsed> {
        self.values.get(setting.key).map(|value| value.parsed)
    }

    pub fn zone(&self) -> Zone {
        let setting = match self.engine {
            Engine::Spark => &SPARK_TIME_ZONE,
            Engine::Flink | Engine::Processes => &FLINK_TIME_ZONE,
        };
        self.get(setting)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::error::Class;
    use crate::base::time::Duration;
    use crate::base::units::Bytes;

    #[test]
    fn values_are_read_as_the_real_engines_write_them() {
        let mut spark = Settings::new(Engine::Spark);
        assert_eq!(spark.get(&BROADCAST_THRESHOLD).0, Some(Bytes(10 << 20)));
        for (text, size) in [
            ("20k", Some(20_480)),
            ("1 MiB", Some(1 << 20)),
            ("50000", Some(50_000)),
            ("-1", None),
        ] {
            spark.set(BROADCAST_THRESHOLD.key, text).unwrap();
            assert_eq!(spark.get(&BROADCAST_THRESHOLD).0, size.map(Bytes));
        }
        let mut flink = Settings::new(Engine::Flink);
        for (text, millis) in [
            ("2 s", 2000),
            ("1min", 60_000),
            ("250", 250),
            ("1.5 s", 1500),
        ] {
            flink.set(CHECKPOINT_INTERVAL.key, text).unwrap();
            assert_eq!(
                flink.get(&CHECKPOINT_INTERVAL).unwrap_or_default(),
                Duration::millis(millis)
            );
        }
        flink.set(FLINK_TIME_ZONE.key, "GMT-03:30").unwrap();
        assert_eq!(flink.zone(), Zone::Fixed(-12_600_000_000));
    }

    #[test]
    fn a_misspelt_key_names_its_neighbour_and_an_inert_one_warns() {
        let mut settings = Settings::new(Engine::Spark);
        let error = settings
            .set("spark.sql.shufle.partitions", "8")
            .unwrap_err();
        assert!(
            error
                .message
                .ends_with("Did you mean `spark.sql.shuffle.partitions`?")
        );
        settings.set("spark.executor.memory", "4g").unwrap();
        assert_eq!(settings.warnings().len(), 1);
        assert_eq!(
            settings.set(SHUFFLE_PARTITIONS.key, "0").unwrap_err().class,
            Class::InvalidConfValue
        );
        assert_eq!(
            settings
                .set(SHUFFLE_PARTITIONS.key, "99999999")
                .unwrap_err()
                .class,
            Class::WeirLimit
        );
    }
}
