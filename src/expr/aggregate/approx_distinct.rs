//! HyperLogLog++ (Heule, Nunkesser and Hall, 2013) with 512 registers, which is Spark's default of
//! a 5% error.
//!
//! A hash picks a register by its first bits. The register keeps the longest run of zeros seen
//! after them, and a run of n zeros takes about 2^n distinct values to turn up.

use super::Cells;
use crate::base::sorting::Sorting;
use crate::data::Value;

const INDEX_BITS: u32 = 9;
const REGISTERS: usize = 1 << INDEX_BITS;
const REGISTER_BITS: usize = 6;
const PER_WORD: usize = 10;
pub const WORDS: usize = REGISTERS / PER_WORD + 1;

/// Up to this many values, the share of empty registers is the better guide.
const LINEAR_COUNTING_MAX: f64 = 400.0;
const NEIGHBOURS: usize = 6;

/// How far the raw estimate overshoots at 201 evenly spaced true counts, as the paper's appendix
/// measured it.
#[rustfmt::skip]
const BIAS: [f64; 201] = [
    368.0, 361.8294, 355.2452, 348.6698, 342.1464, 336.2024, 329.8782, 323.6598, 317.462, 311.2826, 305.7102,
    299.7416, 293.9366, 288.1046, 282.285, 277.0668, 271.306, 265.8448, 260.301, 254.9886, 250.2422, 244.8138,
    239.7074, 234.7428, 229.8402, 225.1664, 220.3534, 215.594, 210.6886, 205.7876, 201.65, 197.228, 192.8036,
    188.1666, 184.0818, 180.0824, 176.2574, 172.302, 168.1644, 164.0056, 160.3802, 156.7192, 152.5234, 149.2084,
    145.831, 142.485, 139.1112, 135.4764, 131.76, 129.3368, 126.5538, 122.5058, 119.2646, 116.5902, 113.3818,
    110.8998, 107.9532, 105.2062, 102.2798, 99.4728, 96.9582, 94.3292, 92.171, 89.781, 87.5716, 84.7048, 82.5322,
    79.875, 78.3972, 75.3464, 73.7274, 71.2834, 70.1444, 68.4264, 66.0166, 64.018, 62.0438, 60.34, 58.6856, 57.9836,
    55.0312, 54.677, 52.3188, 51.4846, 49.4424, 47.739, 46.1488, 44.9202, 43.406, 42.5342, 41.2834, 38.8954, 38.3286,
    36.2146, 36.6684, 35.9946, 33.123, 33.4338, 31.7378, 29.076, 28.9692, 27.4964, 27.0998, 25.9864, 26.7754, 24.3208,
    23.4838, 22.7388, 24.0758, 21.9098, 20.9728, 19.9228, 19.9292, 16.617, 17.05, 18.2996, 15.6128, 15.7392, 14.5174,
    13.6322, 12.2584, 13.3766, 11.423, 13.1232, 9.5164, 10.5938, 9.5972, 8.1222, 9.7674, 7.5044, 7.57, 6.7044, 6.4142,
    6.7102, 5.6094, 4.6522, 6.841, 3.4072, 3.9786, 3.3276, 5.5216, 3.3186, 2.0694, 4.354, 1.575, 0.2808, 2.1288,
    -0.2148, -0.0378, -0.6582, 0.6548, -0.0698, 0.8584, -2.527, -2.1752, -3.3554, -1.0402, -0.651, -2.1444, -1.9666,
    -3.9794, -0.6044, -3.0826, -3.3916, -5.2964, -5.3892, -5.0876, -4.699, -5.2372, -3.1578, -4.9788, -4.899, -7.4888,
    -5.948, -5.6806, -6.6718, -4.705, -7.2778, -4.658, -4.4362, -4.3214, -5.1886, -6.6688, -6.484, -5.126, -4.4032,
    -6.135, -5.8082, -4.1672, -4.1504, -7.456, -7.2408, -9.8318, -5.8042, -8.6562, -6.9994, -10.5474, -7.3414, -6.81,
    -6.2972, -6.232,
];

fn place(register: usize) -> (usize, usize) {
    (register / PER_WORD, register % PER_WORD * REGISTER_BITS)
}

fn read<'a>(words: impl Cells<'a>, register: usize) -> i64 {
    let (word, shift) = place(register);
    (words(word).int() >> shift) & ((1 << REGISTER_BITS) - 1)
}

fn raise(state: &mut [Value], register: usize, to: i64) {
    let ((word, shift), held) = (place(register), read(|word| state[word].cell(), register));
    state[word] = Value::Int(state[word].cell().int() + ((to.max(held) - held) << shift));
}

pub fn add(state: &mut [Value], hash: u64) {
    let zeros = ((hash << INDEX_BITS) | (1 << (INDEX_BITS - 1))).leading_zeros();
    raise(
        state,
        (hash >> (64 - INDEX_BITS)) as usize,
        i64::from(zeros) + 1,
    );
}

pub fn merge<'a>(state: &mut [Value], other: impl Cells<'a>) {
    (0..REGISTERS).for_each(|register| raise(state, register, read(&other, register)));
}

pub fn estimate(state: &[Value]) -> i64 {
    let (registers, size) = (
        (0..REGISTERS).map(|register| read(|word| state[word].cell(), register)),
        REGISTERS as f64,
    );
    let linear =
        size * libm::log(size / registers.clone().filter(|zeros| *zeros == 0).count() as f64);
    let harmonic: f64 = registers.map(|zeros| 1.0 / (1_u64 << zeros) as f64).sum();
    let raw = 0.7213 / (1.0 + 1.079 / size) * size * size / harmonic;
    let estimate = if linear <= LINEAR_COUNTING_MAX || (raw <= 2.5 * size && linear.is_finite()) {
        linear
    } else if raw < 5.0 * size {
        raw - bias_near(raw)
    } else {
        raw
    };
    estimate.round() as i64
}

fn bias_near(raw: f64) -> f64 {
    let measured = |(point, bias): (usize, f64)| {
        (
            ((1 + point * (5 * REGISTERS - 1) / 200) as f64 + bias - raw).abs(),
            bias,
        )
    };
    let mut points: Vec<(f64, f64)> = BIAS.into_iter().enumerate().map(measured).collect();
    points.order_by(|a, b| a.0.total_cmp(&b.0));
    points[..NEIGHBOURS]
        .iter()
        .map(|(_, bias)| bias)
        .sum::<f64>()
        / NEIGHBOURS as f64
}
