//! Decides what becomes of a key that is not in the registry.
//!
//! A setting that Weir ignored in silence could make its answer differ from the real engine's. So a
//! key is accepted only if `verdicts.rs` knows that it changes neither rows nor plans, or if it is
//! set to a value that changes nothing. Everything else is refused, and the message says whether
//! the key is real.

use super::info::{Engine, SettingInfo};
use super::real::{self, RealSetting, RealType};
use super::registry;
use super::verdicts::{self, KeyVerdict, Ruling};
use crate::base::error::{Class, Error, Result, did_you_mean};

/// A key that differs from a real one by no more edits than this is taken for a typo.
const TYPO_EDITS_MAX: usize = 2;
/// A typo is looked for only among keys that share this many first bytes, or their last part.
const SHARED_START_BYTES: usize = 12;

/// Only Flink itself defines keys that start in these ways.
const FLINK_NAMESPACES: [&str; 6] = [
    "execution.",
    "heartbeat.",
    "parallelism.",
    "pipeline.",
    "restart-strategy.",
    "table.",
];

/// A key that Weir has accepted, and does not implement.
#[derive(Clone)]
pub struct IgnoredSetting {
    /// What to tell the user. There is nothing to tell if the value is one that Weir behaves as.
    pub warning: Option<String>,
    pub verdict: KeyVerdict,
    /// Whether the real engine lists the key and can read the value.
    pub is_valid: bool,
}

/// Accepts or refuses a key that is not in the registry.
pub fn admit(engine: Engine, key: &str, text: &str) -> Result<IgnoredSetting> {
    let Some(setting) = real::find(engine, key) else {
        return admit_unlisted(engine, key);
    };
    let Some(ruling) = verdicts::of_listed(engine, setting.key) else {
        let feature = format!("the {engine:?} setting `{key}`");
        return Err(Error::unsupported(feature));
    };
    let is_valid = setting.value_type.normalized(engine, text).is_some();
    let warning = if ruling.verdict == KeyVerdict::Fixed {
        check_changes_nothing(engine, setting, ruling, key, text)?;
        None
    } else if is_valid {
        Some(no_effect(engine, key, ruling))
    } else {
        let no_effect = no_effect(engine, key, ruling);
        let expected = setting.value_type.expected();
        Some(format!(
            "{no_effect} {engine:?} would reject the value, which has to be {expected}."
        ))
    };
    Ok(IgnoredSetting {
        warning,
        verdict: ruling.verdict,
        is_valid,
    })
}

fn no_effect(engine: Engine, key: &str, ruling: &Ruling) -> String {
    let reason = ruling.reason;
    format!("`{key}` is a {engine:?} setting that has no effect in Weir. {reason}")
}

/// Checks the value of a setting that can change rows or plans. The real default is always
/// accepted, since the real engine then does what it does without the `SET`.
fn check_changes_nothing(
    engine: Engine,
    setting: &RealSetting,
    ruling: &Ruling,
    key: &str,
    text: &str,
) -> Result<()> {
    let normalized = |text: &str| setting.value_type.normalized(engine, text);
    let value = normalized(text);
    if value.is_none() {
        let expected = setting.value_type.expected();
        let message = format!("`{key}` must be {expected}, not `{text}`.");
        return Err(Class::InvalidConfValue.error(message));
    }
    let mut harmless = setting.default.into_iter().chain(ruling.also_accepted);
    if harmless.any(|harmless| normalized(harmless) == value) {
        return Ok(());
    }
    if setting.value_type == RealType::Removed {
        let message = format!("`{key}` has been removed from {}.", engine.release());
        return Err(Class::InvalidConfValue.error(message));
    }
    let advice = match ruling.also_accepted.or(setting.default) {
        Some(behaviour) => format!("Leave it out, or set it to `{behaviour}`."),
        None => "Leave it out.".into(),
    };
    let reason = ruling.reason;
    let message = format!("Weir does not support `{key}` = `{text}` yet. {reason} {advice}");
    Err(Class::WeirUnsupported.error(message))
}

/// Accepts or refuses a key that the real engine does not list, such as one of `spark.hadoop.*`.
fn admit_unlisted(engine: Engine, key: &str) -> Result<IgnoredSetting> {
    let ruling = verdicts::of_unlisted(engine, key).ok_or_else(|| unknown(engine, key))?;
    if ruling.verdict == KeyVerdict::Fixed {
        let reason = ruling.reason;
        let message =
            format!("Weir does not support the setting `{key}` yet. {reason} Leave it out.");
        return Err(Class::WeirUnsupported.error(message));
    }
    let warning = if ruling.is_family() {
        let release = engine.release();
        let hint = typo_hint(engine, key);
        format!("`{key}` has no effect in Weir, and {release} does not list it.{hint}")
    } else {
        no_effect(engine, key, ruling)
    };
    Ok(IgnoredSetting {
        warning: Some(warning),
        verdict: ruling.verdict,
        is_valid: false,
    })
}

/// Refuses a key that nothing is known about, with the likeliest explanation.
fn unknown(engine: Engine, key: &str) -> Error {
    let release = engine.release();
    let typo_hint = typo_hint(engine, key);
    let message = if let Some(owner) = engine_with_key(key) {
        format!("`{key}` is not a setting of this mode. It belongs to {owner:?} scenarios.")
    } else if is_in_closed_namespace(engine, key) {
        let hint = did_you_mean(key, keys_of_similar_length(engine, key, key.len()));
        format!("There is no setting `{key}`.{hint}")
    } else if !typo_hint.is_empty() {
        format!("{release} does not list a setting `{key}`.{typo_hint}")
    } else {
        // Both engines store any key that they are given.
        let readers = match engine {
            Engine::Spark => "a vendor's platform or a `${...}` variable",
            Engine::Flink | Engine::Processes => "user code",
        };
        format!(
            "{release} does not list a setting `{key}`. It would keep the value for a plugin, or \
             for {readers}, and Weir has none of these."
        )
    };
    Class::WeirUnknownSetting.error(message)
}

fn engine_with_key(key: &str) -> Option<Engine> {
    if let Some(implemented) = SettingInfo::find(key) {
        return Some(implemented.engine);
    }
    [Engine::Spark, Engine::Flink]
        .into_iter()
        .find(|engine| real::find(*engine, key).is_some())
}

/// Whether only Weir or the engine itself defines keys that start as this one does. Such a key
/// cannot be meant for a plugin, so it must be a mistake.
fn is_in_closed_namespace(engine: Engine, key: &str) -> bool {
    if key.starts_with("weir.") {
        return true;
    }
    match engine {
        Engine::Processes => true,
        Engine::Flink => FLINK_NAMESPACES.iter().any(|start| key.starts_with(start)),
        Engine::Spark => {
            // Vendors and table formats add keys of their own under `spark.sql.`, so only its known
            // branches are closed.
            let Some(rest) = key.strip_prefix("spark.sql.") else {
                return false;
            };
            let branch = format!("spark.sql.{}.", rest.split('.').next().unwrap_or_default());
            let is_known = real::all(engine)
                .iter()
                .any(|setting| setting.key.starts_with(&branch));
            is_known || !typo_hint(engine, key).is_empty()
        }
    }
}

/// Suggests a real key, but only one that is nearly the same.
fn typo_hint(engine: Engine, key: &str) -> String {
    let lower = key.to_lowercase();
    let is_near = |name: &&str| {
        // The cheap tests come first, since a script can hold thousands of keys.
        let starts_alike = name.get(..SHARED_START_BYTES) == key.get(..SHARED_START_BYTES);
        let ends_alike = || name.rsplit('.').next() == key.rsplit('.').next();
        (starts_alike || ends_alike())
            && strsim::damerau_levenshtein(&lower, &name.to_lowercase()) <= TYPO_EDITS_MAX
    };
    let candidates = keys_of_similar_length(engine, key, TYPO_EDITS_MAX);
    did_you_mean(key, candidates.filter(is_near))
}

/// Lists the real keys and Weir's own whose length is within `slack` of the length of `key`, and at
/// least half of it.
fn keys_of_similar_length(
    engine: Engine,
    key: &str,
    slack: usize,
) -> impl Iterator<Item = &'static str> {
    let listed = real::all(engine)
        .iter()
        .flat_map(|setting| setting.other_names().chain([setting.key]));
    // The implemented keys come last, and so win a tie.
    let implemented = registry::implemented_for(engine).map(|setting| setting.key);
    let length = key.len();
    listed
        .chain(implemented)
        .filter(move |name| name.len().abs_diff(length) <= slack && 2 * name.len() >= length)
}
