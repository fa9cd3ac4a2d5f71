//! Settings: what a `SET` statement, a scenario's `[settings]`, a knob and `--set` all change.
//!
//! A setting is declared once, in `registry/`, with its real key, its type, its default and its
//! help text. Spark's `SQLConf` and Flink's `ConfigOptions` work in the same way. The parser, the
//! page's knobs and `docs/reference.md` all come from that one declaration:
//!
//! ```text
//! SHUFFLE_PARTITIONS: u32 =
//!     "spark.sql.shuffle.partitions",
//!     "Shuffle partitions",
//!     TASKS.or("200"),
//!     "How many partitions a shuffle writes.";
//! ```
//!
//! Text is checked when it is set, and an engine only ever reads typed values:
//! `settings.get(&SHUFFLE_PARTITIONS)` is a `u32`, and cannot fail.
//!
//! # Nothing is ignored in silence
//!
//! Spark and Flink have some 2,700 settings that Weir does not implement, and people paste scripts
//! that set them. A setting that was dropped without a word could make Weir's answer differ from
//! the real one. So everything that a user sets has one of these outcomes:
//!
//! | What is set | Outcome | Decided in |
//! |---|---|---|
//! | An implemented setting | It takes effect | `store.rs`, `parse.rs` |
//! | The same, at a value that the real engine rejects | A warning too | `real_values.rs` |
//! | The same, but another setting overrides it | A warning | `overrides.rs` |
//! | A real key that changes neither rows nor plans | A warning | `unimplemented.rs` |
//! | Any other real key | An error, unless the value changes nothing | `unimplemented.rs` |
//! | An unknown key | An error, which suggests a near key | `unimplemented.rs` |
//!
//! `real.rs` lists the real keys, and `verdicts.rs` classifies them. Read `typed.rs` first, and
//! then `store.rs`.

mod choices;
mod duration;
mod info;
mod overrides;
mod parse;
mod real;
mod real_values;
mod registry;
mod store;
mod synonyms;
mod typed;
mod unimplemented;
mod verdicts;

pub use choices::*;
pub use duration::{is_flink_duration, millis};
pub use info::{Engine, SettingInfo, SettingKind};
pub use parse::SizeLimit;
pub use real_values::Substitute;
pub use registry::*;
pub use store::{SettingPrecedence, SettingSource, Settings};
pub use typed::{ByOperator, Setting};
pub use verdicts::KeyVerdict;
