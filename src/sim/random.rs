//! Random numbers that are the same in every run with the same seed.
//!
//! One generator for the whole run would be repeatable, but brittle: a single extra draw would
//! shift every later one, so that turning one knob changed everything. Instead each purpose, such
//! as "message latencies", has a stream of its own. Two runs that differ in one setting then still
//! agree on whatever that setting does not touch, and can be compared.
//!
//! The generator and the arithmetic here are part of the scenario format. Changing either would
//! change what every shared link shows.

use rand_core::{RngCore, SeedableRng};
use rand_pcg::Pcg32;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// The random stream for one purpose. PCG yields the same numbers on 32-bit and 64-bit machines.
#[derive(Clone)]
pub struct Random(Pcg32);

impl Random {
    /// Derives a stream from the scenario's seed and the name of a purpose.
    pub fn new(seed: u64, purpose: &str) -> Random {
        let stream_seed = xxh3_64_with_seed(purpose.as_bytes(), seed);
        Random(Pcg32::seed_from_u64(stream_seed))
    }

    /// Draws a number in `0..bound`.
    pub fn below(&mut self, bound: u32) -> u32 {
        // The draw is read as a fraction of 2^32, and multiplied by the bound.
        let scaled = u64::from(self.0.next_u32()) * u64::from(bound);
        (scaled >> 32) as u32
    }

    /// Draws a factor between `1 - spread` and `1 + spread`, for jitter.
    pub fn around_one(&mut self, spread: f64) -> f64 {
        let fraction = f64::from(self.0.next_u32()) / f64::from(u32::MAX);
        1.0 + spread * (fraction * 2.0 - 1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn draws(seed: u64, purpose: &str) -> [u32; 8] {
        let mut random = Random::new(seed, purpose);
        std::array::from_fn(|_| random.below(1_000))
    }

    #[test]
    fn a_stream_depends_on_its_seed_and_its_purpose_alone() {
        assert_eq!(draws(1, "latencies"), draws(1, "latencies"));
        assert_ne!(draws(1, "latencies"), draws(2, "latencies"));
        assert_ne!(draws(1, "latencies"), draws(1, "keys"));
    }
}
