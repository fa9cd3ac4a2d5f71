//! Every setting that Weir implements. Real ones keep their real names, and what only a simulator
//! needs is under `weir.*`.

/// Declares a typed static for each setting, and lists them all in `ALL`. An entry has the name and
/// the type of the static, then the key, the label of its knob, its values, and its help text.
macro_rules! settings {
    (for $engine:ident; $(
        $name:ident: $type:ty = $key:literal, $label:literal, $values:expr, $help:literal;
    )*) => {
        use crate::base::settings::{Engine, Setting, SettingInfo};

        $(pub static $name: Setting<$type> =
            Setting::new(Engine::$engine, $key, $label, $values, $help);)*

        pub(super) static ALL: &[&SettingInfo] = &[$($name.info()),*];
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

use super::SettingInfo;

/// In the order of the reference page.
pub static REGISTRY: LazyLock<Vec<&SettingInfo>> =
    LazyLock::new(|| [spark::ALL, flink::ALL, labs::ALL, processes::ALL].concat());
