//! What a mapper tells the driver about the sizes of its blocks. Spark's `MapStatus`.
//!
//! The driver holds one size for every pair of mapper and reducer, so Spark keeps them small at the
//! cost of accuracy. Adaptive execution sees only these reported sizes, and never the true ones.

use crate::base::units::Bytes;

/// The default of `spark.shuffle.minNumPartitionsToHighlyCompress`.
const COMPRESSED_REDUCERS_MAX: usize = 2000;
/// The default of `spark.shuffle.accurateBlockThreshold`.
const ACCURATE_BLOCK_THRESHOLD: Bytes = Bytes(100 << 20);
/// A compressed size is stored as its logarithm to this base, in one byte.
const LOG_BASE: f64 = 1.1;

/// How one mapper rounds the sizes that it reports.
#[derive(Clone, Copy)]
pub enum MapStatus {
    /// Each size is one byte, as a power of 1.1, so the driver sees it up to 10% too large. Spark's
    /// `CompressedMapStatus`.
    Compressed,
    /// With many reducers, only empty and huge blocks are told apart, and all others are reported
    /// as their average. The driver therefore cannot see skew among blocks under the threshold.
    /// Spark's `HighlyCompressedMapStatus`.
    HighlyCompressed { average: Bytes },
}

impl MapStatus {
    /// `blocks` has the exact size of the mapper's block for each reducer.
    pub fn of(blocks: &[Bytes]) -> MapStatus {
        if blocks.len() <= COMPRESSED_REDUCERS_MAX {
            return MapStatus::Compressed;
        }
        let averaged = blocks.iter().copied().filter(|block| is_averaged(*block));
        let count = averaged.clone().count() as u64;
        MapStatus::HighlyCompressed {
            average: Bytes(averaged.sum::<Bytes>().0 / count.max(1)),
        }
    }

    /// The size that the driver sees for a block of this exact size.
    pub fn reported(self, block: Bytes) -> Bytes {
        match self {
            MapStatus::HighlyCompressed { average } if is_averaged(block) => average,
            _ => compressed(block),
        }
    }
}

fn is_averaged(block: Bytes) -> bool {
    block.0 > 0 && block < ACCURATE_BLOCK_THRESHOLD
}

/// Rounds a size up to the next power of [`LOG_BASE`].
fn compressed(block: Bytes) -> Bytes {
    if block.0 == 0 {
        return block;
    }
    let exponent = (libm::log(block.0 as f64) / libm::log(LOG_BASE))
        .ceil()
        .min(f64::from(u8::MAX));
    Bytes(libm::pow(LOG_BASE, exponent) as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_huge_block_keeps_its_size_and_stays_out_of_the_average() {
        let huge = ACCURATE_BLOCK_THRESHOLD;
        let mut blocks = vec![Bytes(0); 2001];
        blocks[..3].copy_from_slice(&[Bytes(10), Bytes(91), huge]);
        let status = MapStatus::of(&blocks);
        let reported: Vec<Bytes> = blocks[..4]
            .iter()
            .map(|block| status.reported(*block))
            .collect();
        assert_eq!(reported, [Bytes(50), Bytes(50), compressed(huge), Bytes(0)]);
    }
}
