//! Pictures and sentences for the labs.

pub mod inside;
pub mod load_notes;
pub mod policy;
pub mod rates;
