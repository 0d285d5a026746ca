//! NAS Parallel Benchmarks CG: a sparse product with a team for each row, and 25 solver steps in one launch.

mod inverse_iteration;
mod matrix;
#[path = "../common/npb_random.rs"]
mod npb_random;

use clap::Parser;
use inverse_iteration::InverseIteration;
use matrix::{Class, Problem};
use offload::Device;
use std::time::Instant;

/// Runs the CG kernel of the NAS Parallel Benchmarks, and verifies it.
#[derive(Parser)]
struct Options {
    /// The problem size
    #[arg(long, value_enum, ignore_case = true, default_value_t = Class::A)]
    class: Class,
}

fn main() {
    let Options { class } = Options::parse();
    println!("device: {}", Device::current());
    let problem = Problem::new(class);
    let matrix = problem.matrix();
    println!("{} rows, {} non-zeros", problem.rows, matrix.values.len());
    // The benchmark prescribes one untimed step, which here compiles the kernel and moves the matrix.
    InverseIteration::new(&problem).step(&matrix);

    let (mut iteration, mut zeta) = (InverseIteration::new(&problem), f64::NAN);
    let start = Instant::now();
    for step in 1..=problem.iterations {
        zeta = iteration.step(&matrix);
        println!("{step:3}  zeta = {zeta:.13}");
    }
    let time = start.elapsed();
    assert!(problem.accepts(zeta), "zeta differs from the published value");
    println!("class {class:?} verified, in {time:.1?}");
}
