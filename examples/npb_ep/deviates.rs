//! The EP kernel of the NAS Parallel Benchmarks: Gaussian deviates by the polar method, summed and binned.

use super::npb_random::{MULTIPLIER, draw, multiply};
use offload::offload;

const SEED: u64 = 271_828_183;

/// Pairs drawn in sequence by one iteration: enough to repay the jump to its place in the stream.
pub const CHUNK: u64 = 512;

/// A problem size.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Class {
    /// 2^24 pairs
    S,
    /// 2^25 pairs
    W,
    /// 2^28 pairs
    A,
    /// 2^30 pairs
    B,
    /// 2^32 pairs
    C,
}

impl Class {
    /// The number of pairs, and the published sums of their deviates.
    pub fn published(self) -> (u64, [f64; 2]) {
        match self {
            Self::S => (1 << 24, [-3247.83465203474, -6958.407078382297]),
            Self::W => (1 << 25, [-2863.319731645753, -6320.053679109499]),
            Self::A => (1 << 28, [-4295.875165629892, -15807.32573678431]),
            Self::B => (1 << 30, [40338.15542441498, -26606.69192809235]),
            Self::C => (1 << 32, [47643.67927995374, -80840.72988043731]),
        }
    }

    /// Whether `sums` are the published ones, to the benchmark's tolerance.
    pub fn accepts(self, sums: [f64; 2]) -> bool {
        sums.iter().zip(self.published().1).all(|(sum, expected)| (sum / expected - 1.0).abs() <= 1e-8)
    }
}

/// The generator's state after `draws` draws, by repeated squaring.
#[offload(routine)]
pub fn state_after(draws: u64) -> u64 {
    let (mut state, mut power, mut left) = (SEED, MULTIPLIER, draws);
    while left > 0 {
        if left & 1 == 1 {
            state = multiply(state, power);
        }
        power = multiply(power, power);
        left >>= 1;
    }
    state
}

/// The sums of the two deviates, and how many pairs fall in each square ring of unit width.
#[offload]
pub fn tally(class: Class) -> ([f64; 2], [u32; 10]) {
    let (pairs, _) = class.published();
    let (mut sx, mut sy, mut rings) = (0.0, 0.0, [0u32; 10]);
    #[offload(reduce(+: sx, sy, rings))]
    for chunk in 0..pairs / CHUNK {
        let mut state = state_after(2 * CHUNK * chunk);
        for _ in 0..CHUNK {
            let p = 2.0 * draw(&mut state) - 1.0;
            let q = 2.0 * draw(&mut state) - 1.0;
            let t = p * p + q * q;
            if t <= 1.0 {
                let scale = (-2.0 * t.ln() / t).sqrt();
                let (x, y) = (p * scale, q * scale);
                sx += x;
                sy += y;
                rings[x.abs().max(y.abs()) as usize] += 1;
            }
        }
    }
    ([sx, sy], rings)
}
