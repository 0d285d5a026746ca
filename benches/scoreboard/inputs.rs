//! Pseudo-random inputs that the host and the device can both make.

use offload::{Array, offload};

/// A well-mixed function of `i`.
#[offload(routine)]
pub fn noise(i: usize) -> u32 {
    let bits = i as u32;
    let bits = (bits ^ (bits >> 16)).wrapping_mul(0x7feb_352d);
    let bits = (bits ^ (bits >> 15)).wrapping_mul(0x846c_a68b);
    bits ^ (bits >> 16)
}

/// Element `i` of a uniformly random sequence of values below `limit`.
#[offload(routine)]
pub fn below(limit: usize, i: usize) -> u32 {
    ((noise(i) as u64 * limit as u64) >> 32) as u32
}

/// The first `len` elements of that sequence, made on the device.
#[offload]
pub fn uniform(len: usize, limit: usize) -> Array<u32> {
    let mut values = Array::<u32>::zeros([len]);
    #[offload]
    for i in 0..len {
        values[i] = below(limit, i);
    }
    values
}

/// Small whole numbers, whose sums are exact in any order.
pub fn whole_numbers(len: usize) -> Vec<f64> {
    (0..len).map(|i| below(100, i).into()).collect()
}
