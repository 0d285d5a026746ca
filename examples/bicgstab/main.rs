//! A whole Krylov solve in one launch: five loops and the scalar recurrences between them, in a `region`.

mod helmholtz;

use clap::Parser;
use helmholtz::System;
use offload::Device;
use std::time::Instant;

/// Solves a complex seven-point system on a periodic cube with BiCGStab.
#[derive(Parser)]
struct Options {
    /// Points along each axis, a power of two
    #[arg(long, default_value_t = 64)]
    side: usize,
    /// The most iterations to make
    #[arg(long, default_value_t = 100)]
    iterations: usize,
    /// The relative residual to reach
    #[arg(long, default_value_t = 1e-10)]
    tolerance: f64,
}

fn main() {
    let Options { side, iterations, tolerance } = Options::parse();
    println!("device: {}", Device::current());
    // The first solve compiles the kernel.
    System::new(side).solve(1, tolerance);

    let system = System::new(side);
    let start = Instant::now();
    let solution = system.solve(iterations, tolerance);
    println!("{} iterations in {:.1?}", solution.iterations, start.elapsed());
    println!("residual = {:.3e}, recomputed = {:.3e}", solution.residual, solution.true_residual());
}
