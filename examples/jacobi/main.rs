//! The Jacobi iteration of the OpenACC tutorials. The convergence test runs on the device, inside a `region`.

mod plate;

use clap::Parser;
use offload::Device;
use plate::Plate;
use std::time::Instant;

/// Solves Laplace's equation on a square by Jacobi sweeps.
#[derive(Parser)]
struct Options {
    /// Points along each side
    #[arg(long, default_value_t = 4096)]
    size: usize,
    /// The most sweeps to make
    #[arg(long, default_value_t = 1000)]
    sweeps: usize,
    /// Stop when no point changes by more than this
    #[arg(long, default_value_t = 1e-6)]
    tolerance: f64,
}

fn main() {
    let Options { size, sweeps, tolerance } = Options::parse();
    println!("device: {}", Device::current());
    let mut plate = Plate::new(size);
    let start = Instant::now();
    let mut done = 0;
    while done < sweeps {
        // The tutorials print sweeps 0, 100, 200 and so on.
        let batch = if done == 0 { 1 } else { 100.min(sweeps - done) };
        let (made, change) = plate.relax(batch, tolerance);
        done += made;
        println!("{:5}, {change:.6}", done - 1);
        if change <= tolerance {
            break;
        }
    }
    println!("{done} sweeps in {:.1?}", start.elapsed());
}
