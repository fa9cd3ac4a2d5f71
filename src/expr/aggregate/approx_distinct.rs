//! `approx_count_distinct`: counts distinct values to within about 5%, in 416 bytes.
//!
//! The bits of a good hash are like coin tosses. One hash in two starts with a zero, and one in
//! 2^n starts with n zeros. So if the longest run of zeros seen is n, about 2^n distinct values
//! have gone by. A value that comes again has the same hash, and changes nothing.
//!
//! One such observation is very noisy. HyperLogLog (Flajolet, Fusy, Gandouet and Meunier, 2007)
//! splits the values over many *registers* by the first bits of the hash, and averages them:
//!
//! ```text
//! hash   000000101 0001011010...
//!        ^^^^^^^^^ ^^^^
//!        register  three zeros, so the first one has rank 4: register 5 becomes at least 4
//! ```
//!
//! The standard error is `1.04 / sqrt(registers)`, which for 512 registers is 4.6%. Two
//! accumulators merge by taking the larger of each pair of registers, which loses nothing.
//!
//! This is HyperLogLog++ (Heule, Nunkesser and Hall, 2013), which adds 64-bit hashes and a measured
//! correction for small counts. It follows Spark's `HyperLogLogPlusPlusHelper` at its default
//! precision, down to packing ten registers into each long. `sketches.rs` has the plain algorithm.

use super::cells::Cells;
use crate::base::sorting::Sorting;
use crate::data::Value;

/// How many of a hash's first bits choose its register.
const INDEX_BITS: u32 = 9;
const REGISTERS: usize = 1 << INDEX_BITS;
/// A rank is below 64, so six bits hold it.
const REGISTER_BITS: usize = 6;
const REGISTERS_PER_WORD: usize = 10;
/// The number of longs in the accumulator.
pub const WORDS: usize = REGISTERS / REGISTERS_PER_WORD + 1;

/// Up to this many values, the share of empty registers is the better guide.
const LINEAR_COUNTING_MAX: f64 = 400.0;
/// Above five times the number of registers, the raw estimate has no bias worth correcting.
const BIASED_ESTIMATE_MAX: usize = 5 * REGISTERS;
/// The bias of an estimate is the mean of this many of the nearest measurements.
const NEIGHBOURS: usize = 6;

/// How far the raw estimate overshoots at evenly spaced true counts from 1 to
/// [`BIASED_ESTIMATE_MAX`], as the appendix of the 2013 paper measured it.
#[rustfmt::skip]
const BIAS: [f64; 201] = [
    368.0, 361.8294, 355.2452, 348.6698, 342.1464, 336.2024, 329.8782, 323.6598, 317.462, 311.2826,
    305.7102, 299.7416, 293.9366, 288.1046, 282.285, 277.0668, 271.306, 265.8448, 260.301, 254.9886,
    250.2422, 244.8138, 239.7074, 234.7428, 229.8402, 225.1664, 220.3534, 215.594, 210.6886,
    205.7876, 201.65, 197.228, 192.8036, 188.1666, 184.0818, 180.0824, 176.2574, 172.302, 168.1644,
    164.0056, 160.3802, 156.7192, 152.5234, 149.2084, 145.831, 142.485, 139.1112, 135.4764, 131.76,
    129.3368, 126.5538, 122.5058, 119.2646, 116.5902, 113.3818, 110.8998, 107.9532, 105.2062,
    102.2798, 99.4728, 96.9582, 94.3292, 92.171, 89.781, 87.5716, 84.7048, 82.5322, 79.875, 78.3972,
    75.3464, 73.7274, 71.2834, 70.1444, 68.4264, 66.0166, 64.018, 62.0438, 60.34, 58.6856, 57.9836,
    55.0312, 54.677, 52.3188, 51.4846, 49.4424, 47.739, 46.1488, 44.9202, 43.406, 42.5342, 41.2834,
    38.8954, 38.3286, 36.2146, 36.6684, 35.9946, 33.123, 33.4338, 31.7378, 29.076, 28.9692, 27.4964,
    27.0998, 25.9864, 26.7754, 24.3208, 23.4838, 22.7388, 24.0758, 21.9098, 20.9728, 19.9228,
    19.9292, 16.617, 17.05, 18.2996, 15.6128, 15.7392, 14.5174, 13.6322, 12.2584, 13.3766, 11.423,
    13.1232, 9.5164, 10.5938, 9.5972, 8.1222, 9.7674, 7.5044, 7.57, 6.7044, 6.4142, 6.7102, 5.6094,
    4.6522, 6.841, 3.4072, 3.9786, 3.3276, 5.5216, 3.3186, 2.0694, 4.354, 1.575, 0.2808, 2.1288,
    -0.2148, -0.0378, -0.6582, 0.6548, -0.0698, 0.8584, -2.527, -2.1752, -3.3554, -1.0402, -0.651,
    -2.1444, -1.9666, -3.9794, -0.6044, -3.0826, -3.3916, -5.2964, -5.3892, -5.0876, -4.699,
    -5.2372, -3.1578, -4.9788, -4.899, -7.4888, -5.948, -5.6806, -6.6718, -4.705, -7.2778, -4.658,
    -4.4362, -4.3214, -5.1886, -6.6688, -6.484, -5.126, -4.4032, -6.135, -5.8082, -4.1672, -4.1504,
    -7.456, -7.2408, -9.8318, -5.8042, -8.6562, -6.9994, -10.5474, -7.3414, -6.81, -6.2972, -6.232,
];

/// Where a register lies in the accumulator.
struct RegisterPlace {
    word: usize,
    /// The position of the register's lowest bit in that word.
    shift: usize,
}

impl RegisterPlace {
    fn of(register: usize) -> RegisterPlace {
        RegisterPlace {
            word: register / REGISTERS_PER_WORD,
            shift: register % REGISTERS_PER_WORD * REGISTER_BITS,
        }
    }
}

fn read_register<'a>(words: impl Cells<'a>, register: usize) -> i64 {
    let place = RegisterPlace::of(register);
    (words(place.word).int() >> place.shift) & ((1 << REGISTER_BITS) - 1)
}

/// Sets a register to `rank`, unless it already holds more.
fn raise_register(state: &mut [Value], register: usize, rank: i64) {
    let place = RegisterPlace::of(register);
    let held = read_register(|word| state[word].cell(), register);
    let increase = rank.max(held) - held;
    state[place.word] = Value::Int(state[place.word].cell().int() + (increase << place.shift));
}

/// Records one value by its hash.
pub fn add(state: &mut [Value], hash: u64) {
    let register = (hash >> (u64::BITS - INDEX_BITS)) as usize;
    // A one just past the end of the remaining bits ends the run even if they are all zeros.
    let remaining_bits = (hash << INDEX_BITS) | (1 << (INDEX_BITS - 1));
    let rank = remaining_bits.leading_zeros() + 1;
    raise_register(state, register, rank.into());
}

pub fn merge<'a>(state: &mut [Value], other: impl Cells<'a>) {
    for register in 0..REGISTERS {
        raise_register(state, register, read_register(&other, register));
    }
}

/// The estimated number of distinct values.
pub fn estimate(state: &[Value]) -> i64 {
    let mut empty_registers = 0.0;
    let mut inverse_sum = 0.0;
    for register in 0..REGISTERS {
        let rank = read_register(|word| state[word].cell(), register);
        inverse_sum += 1.0 / (1_u64 << rank) as f64;
        if rank == 0 {
            empty_registers += 1.0;
        }
    }
    let registers = REGISTERS as f64;

    // Each register guesses 2^rank for its share of the values. Their harmonic mean keeps one lucky
    // hash from dominating, and alpha corrects that mean's known bias.
    let alpha = 0.7213 / (1.0 + 1.079 / registers);
    let raw = alpha * registers * registers / inverse_sum;

    // Linear counting asks how many values it takes to leave this many registers untouched. It is
    // infinite once none is empty.
    let linear = registers * libm::log(registers / empty_registers);
    let is_small = linear <= LINEAR_COUNTING_MAX || (raw <= 2.5 * registers && linear.is_finite());

    let estimate = if is_small {
        linear
    } else if raw < BIASED_ESTIMATE_MAX as f64 {
        raw - bias_near(raw)
    } else {
        raw
    };
    estimate.round() as i64
}

/// The mean bias of the measurements whose raw estimates were nearest to `raw`.
fn bias_near(raw: f64) -> f64 {
    let distance = |point: usize| {
        let true_count = 1 + point * (BIASED_ESTIMATE_MAX - 1) / (BIAS.len() - 1);
        (true_count as f64 + BIAS[point] - raw).abs()
    };
    let distances: Vec<f64> = (0..BIAS.len()).map(distance).collect();
    let mut points: Vec<usize> = (0..BIAS.len()).collect();
    points.order_by(|&a, &b| distances[a].total_cmp(&distances[b]));
    let total: f64 = points[..NEIGHBOURS].iter().map(|&point| BIAS[point]).sum();
    total / NEIGHBOURS as f64
}
