//! Every setting that Weir implements. Real ones keep their real keys, and what only a simulator
//! needs is under `weir.*`.
//!
//! To add a setting, add an entry to its engine's file, and run
//! `UPDATE_DOCS=1 cargo test reference`.

/// Declares a typed static for each setting, and lists them all in `ALL`. An entry has the name and
/// the type of the static, then the key, the label of its knob, its values, and its help text.
macro_rules! settings {
    (for $engine:ident; $(
        $name:ident: $type:ty = $key:literal, $label:literal, $values:expr, $help:literal;
    )*) => {
        use crate::base::settings::info::{Engine, SettingInfo};
        use crate::base::settings::typed::Setting;

        $(pub static $name: Setting<$type> =
            Setting::new(Engine::$engine, $key, $label, $values, $help);)*

        pub(super) static ALL: &[&SettingInfo] = &[$($name.info()),*];

        #[test]
        fn each_default_reads_as_the_declared_type() {
            use crate::base::settings::registry::tests::ReadsAsDeclared;

            $(assert!(<$type>::reads_default_of(&$name), "`{}`", $key);)*
        }
    };
}

mod flink;
mod labs;
mod processes;
mod spark;

use std::sync::LazyLock;

pub use flink::*;
pub use labs::*;
pub use processes::*;
pub use spark::*;

use super::info::{Engine, SettingInfo};
use super::real;

/// All the implemented settings, in the order of the reference page.
pub static REGISTRY: LazyLock<Vec<&SettingInfo>> =
    LazyLock::new(|| [spark::ALL, flink::ALL, labs::ALL, processes::ALL].concat());

pub fn implemented_for(engine: Engine) -> impl Iterator<Item = &'static SettingInfo> {
    let all = REGISTRY.iter().copied();
    all.filter(move |setting| setting.engine == engine)
}

impl SettingInfo {
    /// Finds an implemented setting of any engine by its current key.
    pub fn find(key: &str) -> Option<&'static SettingInfo> {
        REGISTRY.iter().copied().find(|setting| setting.key == key)
    }

    /// Finds an implemented setting of one engine, by its current key or by an older name.
    pub fn named(engine: Engine, key: &str) -> Option<&'static SettingInfo> {
        let by_key = implemented_for(engine).find(|setting| setting.key == key);
        by_key.or_else(|| implemented_for(engine).find(|setting| setting.has_older_name(key)))
    }

    fn has_older_name(&self, name: &str) -> bool {
        real::with_key(self.engine, self.key).is_some_and(|real| real.is_also_called(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::settings::typed::{ByOperator, NameList, SettingValue};
    use crate::base::settings::{Setting, Settings};

    /// A type that a setting can be declared with. Each is read by its own method of [`Settings`].
    pub trait ReadsAsDeclared: Sized {
        fn reads_default_of(setting: &Setting<Self>) -> bool;
    }

    impl<T: SettingValue> ReadsAsDeclared for T {
        fn reads_default_of(setting: &Setting<T>) -> bool {
            T::from_parsed(Settings::new(setting.engine).parsed(setting)).is_some()
        }
    }

    impl ReadsAsDeclared for NameList {
        fn reads_default_of(setting: &Setting<NameList>) -> bool {
            let count = Settings::new(setting.engine).names(setting).count();
            (count > 0) == setting.default.is_some()
        }
    }

    impl<T: SettingValue> ReadsAsDeclared for ByOperator<T> {
        fn reads_default_of(setting: &Setting<ByOperator<T>>) -> bool {
            let count = Settings::new(setting.engine).by_operator(setting).len();
            (count > 0) == setting.default.is_some()
        }
    }

    #[test]
    fn no_two_settings_share_a_key() {
        for (position, setting) in REGISTRY.iter().enumerate() {
            assert!(!REGISTRY[..position].contains(setting), "`{}`", setting.key);
        }
    }
}
