//! Every setting of real Spark and Flink, as the engines themselves list them.
//!
//! `scripts/dev list-settings` writes `keys/spark.tsv` and `keys/flink.tsv`. Each line has a key,
//! its type, its default, and the other names under which the engine looks for its value. In a key,
//! `<name>` stands for a name of the user's. A setting of the type `map` also takes its entries one
//! by one, each under `KEY.ENTRY`.

use std::sync::LazyLock;

use super::info::Engine;
use super::{duration, parse};

static SPARK: LazyLock<Vec<RealSetting>> = LazyLock::new(|| read(include_str!("keys/spark.tsv")));
static FLINK: LazyLock<Vec<RealSetting>> = LazyLock::new(|| read(include_str!("keys/flink.tsv")));

/// The type that the real engine gives a setting.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RealType {
    Boolean,
    Integer,
    Double,
    Size,
    Duration,
    /// One of these values, which have `|` between them.
    Enum(&'static str),
    Map,
    /// Spark has removed the setting, and takes it only at its last default.
    Removed,
    Text,
}

pub struct RealSetting {
    pub key: &'static str,
    pub value_type: RealType,
    /// The default, unless there is none or it depends on the machine.
    pub default: Option<&'static str>,
    /// The older and fallback keys, with spaces between them.
    other_names: &'static str,
}

/// Lists an engine's settings, in the order of their keys.
pub fn all(engine: Engine) -> &'static [RealSetting] {
    match engine {
        Engine::Spark => &SPARK,
        Engine::Flink => &FLINK,
        Engine::Processes => &[],
    }
}

/// Finds a setting by its own current key.
pub fn with_key(engine: Engine, key: &str) -> Option<&'static RealSetting> {
    let settings = all(engine);
    settings
        .binary_search_by(|setting| setting.key.cmp(key))
        .ok()
        .map(|position| &settings[position])
}

/// Finds the setting that the real engine sets when it is given `key`.
pub fn find(engine: Engine, key: &str) -> Option<&'static RealSetting> {
    let settings = all(engine);
    with_key(engine, key)
        .or_else(|| settings.iter().find(|setting| setting.is_also_called(key)))
        .or_else(|| settings.iter().find(|setting| setting.has_member(key)))
}

impl RealSetting {
    pub fn other_names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.other_names.split_whitespace()
    }

    pub fn is_also_called(&self, key: &str) -> bool {
        self.other_names().any(|name| name == key)
    }

    /// Whether `key` is an entry of this map, or fills in the placeholders of this key.
    fn has_member(&self, key: &str) -> bool {
        let entry = key.strip_prefix(self.key);
        if self.value_type == RealType::Map && entry.is_some_and(|entry| entry.starts_with('.')) {
            return true;
        }
        if !self.key.contains('<') {
            return false;
        }
        let mut parts = key.split('.');
        for pattern in self.key.split('.') {
            match parts.next() {
                Some(part) if part == pattern || pattern.starts_with('<') => {}
                _ => return false,
            }
        }
        // A placeholder at the end takes all that is left, dots included.
        parts.next().is_none() || self.key.ends_with('>')
    }
}

impl RealType {
    /// Maps all the ways to write one value to one spelling, so that two values can be compared.
    /// Returns `None` if the real engine cannot read `text` as this type.
    pub fn normalized(self, engine: Engine, text: &str) -> Option<String> {
        let text = text.trim().to_lowercase();
        match self {
            RealType::Boolean => text.parse::<bool>().ok().map(|flag| flag.to_string()),
            RealType::Integer => text.parse::<i64>().ok().map(|number| number.to_string()),
            RealType::Double => parse::java_double(&text).map(|number| number.to_string()),
            RealType::Size if engine == Engine::Spark => {
                spark_bytes(&text).map(|bytes| bytes.to_string())
            }
            RealType::Size => flink_bytes(&text).map(|bytes| bytes.to_string()),
            RealType::Duration if engine == Engine::Spark => spark_duration(&text),
            RealType::Duration if duration::is_flink_duration(&text) => {
                duration::millis(&text).map(|millis| millis.to_string())
            }
            RealType::Duration => None,
            RealType::Enum(values) => values
                .split('|')
                .any(|value| value.eq_ignore_ascii_case(&text))
                .then_some(text),
            RealType::Map | RealType::Removed | RealType::Text => Some(text),
        }
    }

    /// Says what to write, for a message.
    pub fn expected(self) -> String {
        match self {
            RealType::Boolean => "true or false".into(),
            RealType::Integer => "a whole number".into(),
            RealType::Double => "a number".into(),
            RealType::Size => "a size such as 64k or 10mb".into(),
            RealType::Duration => "a duration such as 500ms or 2s".into(),
            RealType::Enum(values) => format!("one of {}", values.replace('|', ", ")),
            RealType::Map | RealType::Removed | RealType::Text => "text".into(),
        }
    }
}

/// Cuts a whole number, which may be negative, from the unit that follows it.
fn number_and_unit(text: &str) -> Option<(i64, &str)> {
    let number_end = text.find(|next: char| !next.is_ascii_digit() && next != '-');
    let (number, unit) = text.split_at(number_end.unwrap_or(text.len()));
    Some((number.parse().ok()?, unit))
}

/// Spark allows no space before the unit.
fn spark_bytes(text: &str) -> Option<i64> {
    let (number, unit) = number_and_unit(text)?;
    let power = match unit {
        "" | "b" => 0,
        "k" | "kb" | "ki" | "kib" => 1,
        "m" | "mb" | "mi" | "mib" => 2,
        "g" | "gb" | "gi" | "gib" => 3,
        "t" | "tb" | "ti" | "tib" => 4,
        "p" | "pb" | "pi" | "pib" => 5,
        _ => return None,
    };
    number.checked_mul(1 << (10 * power))
}

fn flink_bytes(text: &str) -> Option<i64> {
    let (number, unit) = number_and_unit(text).filter(|(number, _)| *number >= 0)?;
    let power = match unit.trim() {
        "" | "b" | "bytes" => 0,
        "k" | "kb" | "kibibytes" => 1,
        "m" | "mb" | "mebibytes" => 2,
        "g" | "gb" | "gibibytes" => 3,
        "t" | "tb" | "tebibytes" => 4,
        _ => return None,
    };
    number.checked_mul(1 << (10 * power))
}

/// A bare number stays as it is, since each of Spark's settings has a unit of its own.
fn spark_duration(text: &str) -> Option<String> {
    let (number, unit) = number_and_unit(text)?;
    let unit_micros: i128 = match unit {
        "" => return Some(number.to_string()),
        "us" => 1,
        "ms" => 1_000,
        "s" => 1_000_000,
        "m" | "min" => 60_000_000,
        "h" => 3_600_000_000,
        "d" => 86_400_000_000,
        _ => return None,
    };
    Some(format!("{}us", i128::from(number) * unit_micros))
}

fn read(list: &'static str) -> Vec<RealSetting> {
    list.lines()
        .filter(|line| !line.starts_with('#'))
        .map(read_line)
        .collect()
}

fn read_line(line: &'static str) -> RealSetting {
    let mut fields = line.split('\t');
    let mut field = || fields.next().unwrap_or_default();
    let key = field();
    let value_type = match field() {
        "boolean" => RealType::Boolean,
        "int" | "long" => RealType::Integer,
        "double" => RealType::Double,
        "size" => RealType::Size,
        "duration" => RealType::Duration,
        "map" => RealType::Map,
        "removed" => RealType::Removed,
        other => other
            .strip_prefix("enum ")
            .map_or(RealType::Text, RealType::Enum),
    };
    let default = Some(field()).filter(|default| !default.is_empty());
    RealSetting {
        key,
        value_type,
        default,
        other_names: field(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::settings::REGISTRY;

    #[test]
    fn the_lists_are_sorted_and_each_default_is_of_its_type() {
        for engine in [Engine::Spark, Engine::Flink] {
            assert!(all(engine).is_sorted_by_key(|setting| setting.key));
            for setting in all(engine) {
                let is_read = |default| setting.value_type.normalized(engine, default).is_some();
                assert!(setting.default.is_none_or(is_read), "{}", setting.key);
            }
        }
    }

    #[test]
    fn every_implemented_setting_is_real_or_weirs_own() {
        for setting in REGISTRY.iter().filter(|setting| !setting.is_weirs_own()) {
            let is_real = with_key(setting.engine, setting.key).is_some();
            assert!(is_real, "{}", setting.key);
        }
    }

    #[test]
    fn a_setting_is_found_by_an_older_name_a_map_entry_or_a_placeholder() {
        let found = |key| find(Engine::Flink, key).map(|setting| setting.key);
        assert_eq!(
            found("state.checkpoints.dir"),
            Some("execution.checkpointing.dir")
        );
        assert_eq!(
            found("pipeline.global-job-parameters.a.b"),
            Some("pipeline.global-job-parameters")
        );
        assert_eq!(
            found("flink.hadoop.dfs.replication"),
            Some("flink.hadoop.<key>")
        );
        assert_eq!(
            found("external-resource.gpu.amount"),
            Some("external-resource.<resource_name>.amount")
        );
        assert_eq!(found("external-resource.gpu.amount.more"), None);
        assert_eq!(found("pipeline.name.more"), None);
    }
}
