//! What becomes of a key that is not in the registry.
//!
//! A setting that Weir ignored in silence would make its answer differ from the real engine's. So a
//! key passes only if `verdicts.rs` knows that it changes neither rows nor plans, or if it is set
//! to a value that changes nothing. Everything else is refused, and the message says whether the
//! key is real.

use super::real::{self, RealSetting, Type};
use super::verdicts::{self, KeyVerdict, Ruling};
use super::{Engine, REGISTRY, SettingInfo};
use crate::base::error::{Class, Error, Result, did_you_mean};

/// A key that differs from a real one by no more edits than this is taken for a slip.
const SLIP_EDITS_MAX: usize = 2;

/// How a key that Weir does not implement was let through.
#[derive(Clone)]
pub struct Passed {
    /// `None` if the value is the one that Weir behaves as.
    pub warning: Option<String>,
    pub verdict: KeyVerdict,
    /// Whether the real engine lists the key and can read the value.
    pub is_valid: bool,
}

pub fn judge(engine: Engine, key: &str, text: &str) -> Result<Passed> {
    let Some(setting) = real::find(engine, key) else {
        return judge_unlisted(engine, key);
    };
    let Some(ruling) = verdicts::of_listed(engine, setting.key) else {
        return Err(Error::unsupported(format!(
            "the {engine:?} setting `{key}`"
        )));
    };
    let is_valid = setting.value_type.normalized(engine, text).is_some();
    if ruling.verdict == KeyVerdict::Fixed {
        check_fixed(engine, setting, ruling, key, text)?;
        return Ok(Passed {
            warning: None,
            verdict: ruling.verdict,
            is_valid,
        });
    }
    let mut warning = no_effect(engine, key, ruling);
    if !is_valid {
        warning += &format!(
            " {engine:?} would reject the value, which has to be {}.",
            setting.value_type.expected()
        );
    }
    Ok(Passed {
        warning: Some(warning),
        verdict: ruling.verdict,
        is_valid,
    })
}

fn no_effect(engine: Engine, key: &str, ruling: &Ruling) -> String {
    format!(
        "`{key}` is a {engine:?} setting that has no effect in Weir. {}",
        ruling.reason
    )
}

/// The default is always accepted, since the real engine then does what it does without the `SET`.
fn check_fixed(
    engine: Engine,
    setting: &RealSetting,
    ruling: &Ruling,
    key: &str,
    text: &str,
) -> Result<()> {
    let normalized = |text: &str| setting.value_type.normalized(engine, text);
    let Some(value) = normalized(text) else {
        let expected = setting.value_type.expected();
        return Err(
            Class::InvalidConfValue.error(format!("`{key}` must be {expected}, not `{text}`."))
        );
    };
    let accepted: Vec<&str> = setting
        .default
        .into_iter()
        .chain(ruling.also_accepted)
        .collect();
    if accepted
        .iter()
        .any(|accepted| normalized(accepted).as_ref() == Some(&value))
    {
        return Ok(());
    }
    if setting.value_type == Type::Removed {
        return Err(Class::InvalidConfValue.error(format!(
            "`{key}` has been removed from {}.",
            engine.release()
        )));
    }
    let advice = match accepted.last() {
        Some(behaviour) => format!("Leave it out, or set it to `{behaviour}`."),
        None => "Leave it out.".into(),
    };
    let message = format!(
        "Weir does not support `{key}` = `{text}` yet. {} {advice}",
        ruling.reason
    );
    Err(Class::WeirUnsupported.error(message))
}

fn judge_unlisted(engine: Engine, key: &str) -> Result<Passed> {
    let ruling = verdicts::of_unlisted(engine, key).ok_or_else(|| unknown(engine, key))?;
    if ruling.verdict == KeyVerdict::Fixed {
        let message = format!(
            "Weir does not support the setting `{key}` yet. {} Leave it out.",
            ruling.reason
        );
        return Err(Class::WeirUnsupported.error(message));
    }
    let warning = if ruling.is_family() {
        format!(
            "`{key}` has no effect in Weir, and {} does not list it.{}",
            engine.release(),
            slip_hint(engine, key)
        )
    } else {
        no_effect(engine, key, ruling)
    };
    Ok(Passed {
        warning: Some(warning),
        verdict: ruling.verdict,
        is_valid: false,
    })
}

fn unknown(engine: Engine, key: &str) -> Error {
    let real_owner = [Engine::Spark, Engine::Flink]
        .into_iter()
        .find(|other| real::find(*other, key).is_some());
    let owner = SettingInfo::find(key)
        .map(|setting| setting.engine)
        .or(real_owner);
    let release = engine.release();
    let hint = slip_hint(engine, key);
    let message = if let Some(owner) = owner {
        format!("`{key}` is not a setting of this mode. It belongs to {owner:?} scenarios.")
    } else if engine == Engine::Processes || is_in_closed_namespace(engine, key) {
        format!(
            "There is no setting `{key}`.{}",
            did_you_mean(key, names_of_like_length(engine, key, key.len()))
        )
    } else if !hint.is_empty() {
        format!("{release} does not list a setting `{key}`.{hint}")
    } else {
        // Both engines store any key that they are given.
        let readers = if engine == Engine::Spark {
            "a vendor's platform or a `${...}` variable"
        } else {
            "user code"
        };
        format!(
            "{release} does not list a setting `{key}`. It would keep the value for a plugin, or \
             for {readers}, and Weir has none of these."
        )
    };
    Class::WeirUnknownSetting.error(message)
}

/// Whether only Weir or the engine itself gives out keys that start as this one does.
fn is_in_closed_namespace(engine: Engine, key: &str) -> bool {
    // Vendors and table formats add keys of their own under `spark.sql.`, so only its known
    // branches are closed.
    if let Some(branch) = key
        .strip_prefix("spark.sql.")
        .filter(|_| engine == Engine::Spark)
    {
        let branch = format!(
            "spark.sql.{}.",
            branch.split('.').next().unwrap_or_default()
        );
        let is_known = real::all(engine)
            .iter()
            .any(|setting| setting.key.starts_with(&branch));
        return is_known || !slip_hint(engine, key).is_empty();
    }
    let closed: &[&str] = match engine {
        Engine::Flink => &[
            "weir.",
            "execution.",
            "heartbeat.",
            "parallelism.",
            "pipeline.",
            "restart-strategy.",
            "table.",
        ],
        Engine::Spark | Engine::Processes => &["weir."],
    };
    closed.iter().any(|prefix| key.starts_with(prefix))
}

/// A suggestion, but only of a key that is nearly the same.
fn slip_hint(engine: Engine, key: &str) -> String {
    let lower = key.to_lowercase();
    let is_near = |name: &&str| {
        // The cheap test comes first, since a script can hold thousands of keys.
        let shares_an_end =
            name.get(..12) == key.get(..12) || name.rsplit('.').next() == key.rsplit('.').next();
        shares_an_end && strsim::damerau_levenshtein(&lower, &name.to_lowercase()) <= SLIP_EDITS_MAX
    };
    did_you_mean(
        key,
        names_of_like_length(engine, key, SLIP_EDITS_MAX).filter(is_near),
    )
}

/// The real keys and Weir's own whose length is within `slack` of the length of `key`, and at least
/// half of it.
fn names_of_like_length(
    engine: Engine,
    key: &str,
    slack: usize,
) -> impl Iterator<Item = &'static str> {
    let listed = real::all(engine)
        .iter()
        .flat_map(|setting| setting.other_names().chain([setting.key]));
    // The implemented ones come last, and so win a tie.
    let implemented = REGISTRY
        .iter()
        .filter(move |setting| setting.engine == engine)
        .map(|setting| setting.key);
    let length = key.len();
    listed
        .chain(implemented)
        .filter(move |name| name.len().abs_diff(length) <= slack && 2 * name.len() >= length)
}
