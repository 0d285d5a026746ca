//! BabelStream: the memory bandwidth that five simple loops reach.

mod stream;

use clap::Parser;
use num_traits::Float;
use offload::{Device, Offload};
use std::{fmt::Display, num::NonZeroUsize, time::Instant};
use stream::{Kernel, Stream};

/// Measures memory bandwidth with the BabelStream kernels.
#[derive(Parser)]
struct Options {
    /// Elements in each array
    #[arg(long, default_value_t = 1 << 25)]
    size: usize,
    /// Times to run each kernel
    #[arg(long, default_value = "100")]
    rounds: NonZeroUsize,
    /// Use f32 in place of f64
    #[arg(long)]
    single: bool,
}

fn measure<T: Offload + Float + Display>(size: usize, rounds: usize) {
    let mut stream = Stream::<T>::new(size);
    let mut best_seconds = [f64::INFINITY; Kernel::ROUND.len()];
    for _ in 0..rounds {
        for (kernel, best) in Kernel::ROUND.into_iter().zip(&mut best_seconds) {
            let start = Instant::now();
            stream.run(kernel);
            offload::sync();
            *best = best.min(start.elapsed().as_secs_f64());
        }
    }
    println!("dot = {}, verified", stream.verify(rounds));
    for (kernel, seconds) in Kernel::ROUND.into_iter().zip(best_seconds) {
        let bytes = kernel.arrays() * size * size_of::<T>();
        println!("{:6}{:9.1} GB/s", format!("{kernel:?}"), bytes as f64 / seconds / 1e9);
    }
}

fn main() {
    let Options { size, rounds, single } = Options::parse();
    println!("device: {}", Device::current());
    if single { measure::<f32>(size, rounds.get()) } else { measure::<f64>(size, rounds.get()) }
}
