//! What every other module needs: errors, limits, units, time zones and settings.

pub mod error;
pub mod files;
pub mod invariant;
pub mod limits;
pub mod settings;
pub mod small_map;
pub mod sorting;
pub mod time;
pub mod units;
pub mod zone;
