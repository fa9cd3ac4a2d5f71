//! What a snapshot protocol promises. Each invariant is checked while a run goes on, by code that
//! knows nothing of the protocol. `weir find-failure` searches for a run that breaks one.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(not(target_arch = "wasm32"), derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Invariant {
    /// A snapshot holds all that was sent before it, and nothing that was sent after.
    ConsistentCut,
    /// A snapshot of processes holds as many tokens as they began with.
    TokensConserved,
    /// Each row of a stream counts once, and is shown once.
    ExactlyOnce,
}

impl Invariant {
    /// States the invariant as a short claim, for the page to put a tick or a cross beside.
    pub fn claim(self) -> &'static str {
        match self {
            Invariant::ConsistentCut => "the cut is consistent",
            Invariant::TokensConserved => "tokens are conserved",
            Invariant::ExactlyOnce => "each row counts once",
        }
    }
}
