//! Settings with types, like Spark's `ConfigEntry[T]` and Flink's `ConfigOption<T>`.
//!
//! A user types text, so parsing, knobs and the reference page all work with an untyped
//! [`SettingInfo`]. The engines read through a [`Setting<T>`], which can only give a `T`. A setting
//! with no default has the type `Option<T>`, so its reader has to say what an unset value means.
//!
//! A declaration ties the text's syntax to the type, so the compiler rejects a mismatch:
//!
//! ```text
//! FLAG              ValueSyntax<bool>
//! FLAG.or("true")   Accepted<bool>           declares a Setting<bool>
//! FLAG.optional()   Accepted<Option<bool>>   declares a Setting<Option<bool>>
//! ```

use std::marker::PhantomData;
use std::ops::Deref;

use super::info::{Engine, SettingInfo, SettingKind};
use super::parse::{Parsed, SizeLimit};
use crate::base::limits;
use crate::base::time::Duration;
use crate::base::zone::Zone;

/// A setting whose value is a `T`.
pub struct Setting<T> {
    info: SettingInfo,
    value: PhantomData<fn() -> T>,
}

impl<T> Setting<T> {
    pub(super) const fn new(
        engine: Engine,
        key: &'static str,
        label: &'static str,
        values: Accepted<T>,
        help: &'static str,
    ) -> Setting<T> {
        let info = SettingInfo {
            key,
            label,
            engine,
            kind: values.kind,
            default: values.default,
            help,
        };
        Setting {
            info,
            value: PhantomData,
        }
    }

    pub const fn info(&self) -> &SettingInfo {
        &self.info
    }
}

impl<T> Deref for Setting<T> {
    type Target = SettingInfo;

    fn deref(&self) -> &SettingInfo {
        &self.info
    }
}

/// A type that the value of a setting can have.
pub trait SettingValue: Sized {
    /// Converts a parsed value, which is `None` if the setting is unset. Only an optional type can
    /// be made from that.
    fn from_parsed(parsed: Option<Parsed>) -> Option<Self>;
}

/// An enum with a variant for each word that a setting takes.
pub trait SettingChoice: Copy + PartialEq + 'static {
    const VARIANTS: &[Self];
    /// How a user writes each of the variants.
    const SPELLINGS: &[&str];
    /// The words that the real engine also takes, and that Weir refuses.
    const UNSUPPORTED: &[&str] = &[];

    fn from_spelling(word: &str) -> Option<Self> {
        let position = Self::SPELLINGS.iter().position(|known| *known == word)?;
        Some(Self::VARIANTS[position])
    }

    /// How a user writes this variant.
    fn spelling(self) -> &'static str {
        let position = Self::VARIANTS.iter().position(|variant| *variant == self);
        Self::SPELLINGS[position.expect("every variant is listed")]
    }
}

/// The type of a setting that lists names. `Settings::names` reads one.
pub enum NameList {}

/// The type of a setting that gives a `T` for each of some operators. `Settings::by_operator`
/// reads one.
pub struct ByOperator<T>(PhantomData<T>);

macro_rules! setting_values {
    ($($type:ty: $variant:ident,)*) => {$(
        impl SettingValue for $type {
            fn from_parsed(parsed: Option<Parsed>) -> Option<$type> {
                match parsed? {
                    Parsed::$variant(value) => Some(value),
                    other => unreachable!("{other:?} was parsed for a setting of another type"),
                }
            }
        }
    )*};
}

setting_values! {
    bool: Flag,
    u32: Count,
    f64: Number,
    Duration: Duration,
    Zone: Zone,
    SizeLimit: Size,
}

impl<T: SettingChoice> SettingValue for T {
    fn from_parsed(parsed: Option<Parsed>) -> Option<T> {
        match parsed? {
            Parsed::Choice(word) => T::from_spelling(word),
            other => unreachable!("{other:?} was parsed for a choice"),
        }
    }
}

impl<T: SettingValue> SettingValue for Option<T> {
    fn from_parsed(parsed: Option<Parsed>) -> Option<Option<T>> {
        Some(T::from_parsed(parsed))
    }
}

/// A syntax whose values are of type `T`. Only this module makes one, so the two always agree.
pub struct ValueSyntax<T>(SettingKind, PhantomData<fn() -> T>);

/// A syntax, and what holds when the user writes nothing.
pub struct Accepted<T> {
    kind: SettingKind,
    default: Option<&'static str>,
    value: PhantomData<fn() -> T>,
}

impl<T> ValueSyntax<T> {
    const fn new(kind: SettingKind) -> ValueSyntax<T> {
        ValueSyntax(kind, PhantomData)
    }

    const fn with_default<U>(self, default: Option<&'static str>) -> Accepted<U> {
        Accepted {
            kind: self.0,
            default,
            value: PhantomData,
        }
    }

    /// Gives the setting a default, which is written as a user would write it.
    pub const fn or(self, default: &'static str) -> Accepted<T> {
        self.with_default(Some(default))
    }

    /// Leaves the setting unset by default.
    pub const fn optional(self) -> Accepted<Option<T>> {
        self.with_default(None)
    }
}

impl ValueSyntax<NameList> {
    pub const fn or_empty(self) -> Accepted<NameList> {
        self.with_default(None)
    }
}

impl<T> ValueSyntax<ByOperator<T>> {
    pub const fn or_empty(self) -> Accepted<ByOperator<T>> {
        self.with_default(None)
    }
}

pub const FLAG: ValueSyntax<bool> = ValueSyntax::new(SettingKind::Flag);
pub const FRACTION: ValueSyntax<f64> = ValueSyntax::new(SettingKind::Fraction);
pub const FACTOR: ValueSyntax<f64> = ValueSyntax::new(SettingKind::Factor);
pub const SIZE: ValueSyntax<SizeLimit> = ValueSyntax::new(SettingKind::Size);
pub const COST: ValueSyntax<Duration> = ValueSyntax::new(SettingKind::Cost);
pub const ZONE: ValueSyntax<Zone> = ValueSyntax::new(SettingKind::Zone);
pub const NAMES: ValueSyntax<NameList> = ValueSyntax::new(SettingKind::Names);
pub const ANY_TIME: ValueSyntax<Duration> = duration_from_ms(0);
pub const ANY_COUNT: ValueSyntax<u32> = count(0, i32::MAX as u64);
pub const TASKS: ValueSyntax<u32> = count(1, limits::TASKS.max);
pub const SUBTASKS: ValueSyntax<u32> = count(1, limits::PARALLELISM.max);

pub const fn count(least: u64, most: u64) -> ValueSyntax<u32> {
    ValueSyntax::new(SettingKind::Count { least, most })
}

/// A duration that is either zero or at least `least_ms`.
pub const fn duration_from_ms(least_ms: u64) -> ValueSyntax<Duration> {
    ValueSyntax::new(SettingKind::Duration { least_ms })
}

pub const fn one_of<T: SettingChoice>() -> ValueSyntax<T> {
    ValueSyntax::new(SettingKind::Choice {
        known: T::SPELLINGS,
        unsupported: T::UNSUPPORTED,
    })
}

pub const fn by_operator<T>(each: &'static ValueSyntax<T>) -> ValueSyntax<ByOperator<T>> {
    ValueSyntax::new(SettingKind::ByOperator(&each.0))
}
