//! The description of a setting: its key, the values that it takes, and its default. The page's
//! knobs and the reference page are made from these descriptions.

use crate::base::error::comma_list;

/// The real engine that a scenario follows, in its SQL and in its settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    Spark,
    Flink,
    /// Plain processes, which follow the paper of Chandy and Lamport and have no SQL.
    Processes,
}

impl Engine {
    /// The release that Weir follows.
    pub(super) fn release(self) -> &'static str {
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
    /// A number from 0 to 1.
    Fraction,
    /// A number from 0 up.
    Factor,
    /// Bytes with a binary suffix. A negative size turns the feature off.
    Size,
    /// Whole milliseconds. Zero is always allowed, and usually turns the feature off.
    Duration {
        least_ms: u64,
    },
    /// A duration that keeps fractions of a millisecond.
    Cost,
    /// One of the `known` words. Those in `unsupported` are valid too, but Weir refuses them.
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

/// Everything about a setting except the Rust type of its value.
#[derive(Debug)]
pub struct SettingInfo {
    pub key: &'static str,
    /// The label of the setting's knob.
    pub label: &'static str,
    pub engine: Engine,
    pub kind: SettingKind,
    /// The default, as a user would write it. `None` leaves the setting unset, and `help` says what
    /// that means.
    pub default: Option<&'static str>,
    pub help: &'static str,
}

/// A key identifies its setting.
impl PartialEq for SettingInfo {
    fn eq(&self, other: &SettingInfo) -> bool {
        self.key == other.key
    }
}

impl SettingInfo {
    /// Whether this is a setting of the simulator, which no real engine has.
    pub fn is_weirs_own(&self) -> bool {
        self.key.starts_with("weir.")
    }
}

impl SettingKind {
    /// Says what to write, for a message or the reference page.
    pub fn expected(self) -> String {
        match self {
            SettingKind::Flag => "true or false".into(),
            SettingKind::Count { least, most } => format!("a whole number from {least} to {most}"),
            SettingKind::Fraction => "a number from 0 to 1".into(),
            SettingKind::Factor => "a number from 0 up".into(),
            SettingKind::Size => "a size such as 64k or 10MB".into(),
            SettingKind::Duration { least_ms: 0 } => {
                "a duration such as 500 ms, 2 s or PT2S".into()
            }
            SettingKind::Duration { least_ms } => {
                format!("a duration such as 500 ms, 2 s or PT2S, at least {least_ms} ms")
            }
            SettingKind::Choice { known, .. } => format!("one of {}", comma_list(known)),
            SettingKind::Names => "names with commas between them".into(),
            SettingKind::Cost => "a duration such as 0.5 ms or 2 s".into(),
            SettingKind::ByOperator(each) => {
                format!(
                    "a list like `name: value, name: value`, each value {}",
                    each.expected()
                )
            }
            SettingKind::Zone => {
                "UTC, a region such as Europe/Paris, or an offset such as GMT+09:00".into()
            }
        }
    }
}
