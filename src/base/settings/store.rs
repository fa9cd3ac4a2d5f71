//! The values of a run's settings, like Spark's `SQLConf` or Flink's `Configuration`.
//!
//! Unlike the real engines, Weir runs a whole script with one value for each setting. If a setting
//! is given several values, their [`SettingPrecedence`] decides, so that a knob can override a
//! `SET`.

use std::collections::BTreeMap;

use super::info::{Engine, SettingInfo, SettingKind};
use super::parse::{self, Parsed};
use super::registry::{self, FLINK_TIME_ZONE, SPARK_TIME_ZONE};
use super::synonyms;
use super::typed::{ByOperator, NameList, Setting, SettingValue};
use super::unimplemented::{self, IgnoredSetting};
use crate::base::error::Result;
use crate::base::small_map::SmallMap;
use crate::base::zone::Zone;

/// Where a value comes from. Each source wins over those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SettingSource {
    Default,
    /// A `SET` statement.
    Script,
    /// The scenario's `settings`, a knob or `--set`.
    Scenario,
}

/// Decides between two values of one setting. The greater wins, and of two equals the later.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SettingPrecedence {
    source: SettingSource,
    /// Both engines look at an older name only if the current one is not set.
    has_current_name: bool,
}

impl SettingPrecedence {
    /// The precedence of a value that `source` gives to `setting` under the name `key`.
    pub fn new(source: SettingSource, key: &str, setting: &SettingInfo) -> SettingPrecedence {
        SettingPrecedence {
            source,
            has_current_name: key == setting.key,
        }
    }
}

/// A value as it was written, and as it was understood.
#[derive(Clone)]
struct AssignedValue {
    text: String,
    parsed: Parsed,
    precedence: SettingPrecedence,
}

impl AssignedValue {
    /// Whether two values mean the same, as `1 s` and `1000 ms` do. Lists are compared as text.
    fn means_the_same_as(&self, other: &AssignedValue) -> bool {
        match self.parsed {
            Parsed::List => self.text == other.text,
            _ => self.parsed == other.parsed,
        }
    }
}

/// The settings of one run.
#[derive(Clone)]
pub struct Settings {
    engine: Engine,
    /// The winning value of each setting that has one, by its current key.
    values: SmallMap<&'static str, AssignedValue>,
    /// The keys that Weir accepts without implementing them.
    ignored: BTreeMap<String, IgnoredSetting>,
    /// The settings to which a single source has given different values, and that source.
    contested: SmallMap<&'static str, SettingSource>,
}

impl Settings {
    /// Starts with every setting of `engine` at its default.
    pub fn new(engine: Engine) -> Settings {
        let mut settings = Settings {
            engine,
            values: SmallMap::default(),
            ignored: BTreeMap::new(),
            contested: SmallMap::default(),
        };
        for setting in registry::implemented_for(engine) {
            if let Some(default) = setting.default {
                settings
                    .assign(setting, setting.key, default, SettingSource::Default)
                    .expect("defaults are valid");
            }
        }
        settings
    }

    pub fn engine(&self) -> Engine {
        self.engine
    }

    /// Sets a key as a `SET` statement does.
    pub fn set(&mut self, key: &str, text: &str) -> Result<()> {
        self.set_from(SettingSource::Script, key, text)
    }

    /// Sets a key, unless it already has a value of higher precedence. A bad value is an error
    /// either way.
    pub fn set_from(&mut self, source: SettingSource, key: &str, text: &str) -> Result<()> {
        let text = text.trim();
        if let Some(setting) = SettingInfo::named(self.engine, key) {
            return self.assign(setting, key, text, source);
        }
        let ignored = unimplemented::admit(self.engine, key, text)?;
        self.ignored.insert(key.to_owned(), ignored);
        Ok(())
    }

    fn assign(
        &mut self,
        setting: &'static SettingInfo,
        key: &str,
        text: &str,
        source: SettingSource,
    ) -> Result<()> {
        let text = synonyms::usual_name(setting, text);
        if synonyms::is_beyond_weir(setting, text) {
            return Err(parse::unsupported_value(setting, text));
        }
        let value = AssignedValue {
            text: text.to_owned(),
            parsed: parse::value(setting, text)?,
            precedence: SettingPrecedence::new(source, key, setting),
        };
        if let Some(earlier) = self.values.get(setting.key) {
            if earlier.precedence.source == source && !value.means_the_same_as(earlier) {
                self.contested.insert(setting.key, source);
            }
            if earlier.precedence > value.precedence {
                return Ok(());
            }
        }
        self.values.insert(setting.key, value);
        Ok(())
    }

    /// Reads a setting of this run's engine.
    pub fn get<T: SettingValue>(&self, setting: &Setting<T>) -> T {
        debug_assert_eq!(setting.engine, self.engine, "`{}` is read", setting.key);
        T::from_parsed(self.parsed(setting)).expect("a setting has a default or an optional type")
    }

    /// Reads a setting in code that the engines share. Returns `None` if the setting belongs to
    /// another engine.
    pub fn get_if_applicable<T: SettingValue>(&self, setting: &Setting<T>) -> Option<T> {
        (setting.engine == self.engine).then(|| self.get(setting))
    }

    /// Reads a list of names. A Java class's name is returned without its package.
    pub fn names(&self, setting: &Setting<NameList>) -> impl Iterator<Item = &str> {
        let names = self.text(setting).unwrap_or_default().split(',');
        names
            .filter_map(|name| name.trim().rsplit('.').next())
            .filter(|name| !name.is_empty())
    }

    /// Reads a list such as `a: 1, b: 2`, as each operator's name and its value.
    pub fn by_operator<T: SettingValue>(&self, setting: &Setting<ByOperator<T>>) -> Vec<(&str, T)> {
        let (SettingKind::ByOperator(kind), Some(text)) = (setting.kind, self.text(setting)) else {
            return Vec::new();
        };
        let entries = parse::by_operator(setting, *kind, text).expect("it was checked when set");
        entries
            .into_iter()
            .filter_map(|(name, value)| Some((name, T::from_parsed(Some(value))?)))
            .collect()
    }

    /// The session's time zone.
    pub fn zone(&self) -> Zone {
        match self.engine {
            Engine::Spark => self.get(&SPARK_TIME_ZONE),
            Engine::Flink | Engine::Processes => self.get(&FLINK_TIME_ZONE),
        }
    }

    /// A setting's value as it was written.
    pub fn text(&self, setting: &SettingInfo) -> Option<&str> {
        Some(&self.values.get(setting.key)?.text)
    }

    pub(super) fn parsed(&self, setting: &SettingInfo) -> Option<Parsed> {
        Some(self.values.get(setting.key)?.parsed)
    }

    /// Says on what terms a key was accepted, if it has been set and Weir does not implement it.
    pub fn ignored(&self, key: &str) -> Option<&IgnoredSetting> {
        self.ignored.get(key)
    }

    /// Lists everything that was set and does not act as it reads. The page shows only the first
    /// few, so the most serious come first.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = self.overrides();
        for (key, source) in self.contested.iter() {
            let winner = &self.values[key];
            // If a knob has overridden both values, it no longer matters which of them won.
            if winner.precedence.source == *source {
                let text = &winner.text;
                warnings.push(format!(
                    "`{key}` is set more than once. The whole script runs with `{text}`."
                ));
            }
        }
        warnings.extend(self.rejections());
        warnings.extend(
            self.ignored
                .values()
                .filter_map(|ignored| ignored.warning.clone()),
        );
        warnings
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::error::Class;
    use crate::base::settings::{BROADCAST_THRESHOLD, CHECKPOINT_INTERVAL, SHUFFLE_PARTITIONS};
    use crate::base::time::Duration;
    use crate::base::units::Bytes;

    #[test]
    fn sizes_are_read_as_spark_writes_them() {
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
    }

    #[test]
    fn durations_and_zones_are_read_as_flink_writes_them() {
        let mut flink = Settings::new(Engine::Flink);
        for (text, millis) in [
            ("2 s", 2000),
            ("1min", 60_000),
            ("250", 250),
            ("1.5 s", 1500),
        ] {
            flink.set(CHECKPOINT_INTERVAL.key, text).unwrap();
            assert_eq!(
                flink.get(&CHECKPOINT_INTERVAL),
                Some(Duration::millis(millis))
            );
        }
        flink.set(FLINK_TIME_ZONE.key, "GMT-03:30").unwrap();
        assert_eq!(flink.zone(), Zone::Fixed(-12_600_000_000));
    }

    #[test]
    fn a_misspelt_key_names_its_neighbour() {
        let mut settings = Settings::new(Engine::Spark);
        let error = settings
            .set("spark.sql.shufle.partitions", "8")
            .unwrap_err();
        let hint = "Did you mean `spark.sql.shuffle.partitions`?";
        assert!(error.message.ends_with(hint), "{error}");
    }

    #[test]
    fn a_real_key_without_effect_gives_a_warning() {
        let mut settings = Settings::new(Engine::Spark);
        settings.set("spark.executor.memory", "4g").unwrap();
        assert_eq!(settings.warnings().len(), 1);
    }

    #[test]
    fn too_low_a_count_is_invalid_and_too_high_a_count_is_past_a_limit() {
        let mut settings = Settings::new(Engine::Spark);
        let mut refusal = |text| settings.set(SHUFFLE_PARTITIONS.key, text).unwrap_err();
        assert_eq!(refusal("0").class, Class::InvalidConfValue);
        assert_eq!(refusal("99999999").class, Class::WeirLimit);
    }
}
