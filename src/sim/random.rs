//! Seeded random streams.

use rand_core::{RngCore, SeedableRng};
use rand_pcg::Pcg32;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// The random stream for one purpose. Each purpose has its own, so that turning one knob reshuffles
/// nothing else.
#[derive(Clone)]
pub struct Random(Pcg32);

impl Random {
    pub fn new(seed: u64, purpose: &str) -> Random {
        Random(Pcg32::seed_from_u64(xxh3_64_with_seed(
            purpose.as_bytes(),
            seed,
        )))
    }

    /// A number in `0..bound`.
    pub fn below(&mut self, bound: u32) -> u32 {
        ((u64::from(self.0.next_u32()) * u64::from(bound)) >> 32) as u32
    }

    /// A factor within `spread` of 1.
    pub fn around_one(&mut self, spread: f64) -> f64 {
        1.0 + spread * (f64::from(self.0.next_u32()) / f64::from(u32::MAX) * 2.0 - 1.0)
    }
}
