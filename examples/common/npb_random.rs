//! The generator of the NAS Parallel Benchmarks: `x = 5^13 x mod 2^46`.

use offload::offload;

/// What each draw multiplies the state by.
pub const MULTIPLIER: u64 = 5u64.pow(13);
const MODULUS: u64 = 1 << 46;

/// The product modulo 2^46. That divides 2^64, so wrapping loses nothing.
#[offload(routine)]
pub fn multiply(a: u64, b: u64) -> u64 {
    a.wrapping_mul(b) & (MODULUS - 1)
}

/// Advances `state`, and returns a number between 0 and 1.
#[offload(routine)]
pub fn draw(state: &mut u64) -> f64 {
    *state = multiply(*state, MULTIPLIER);
    *state as f64 * (1.0 / MODULUS as f64)
}
