//! NAS Parallel Benchmarks EP: two sums and a small histogram from one compute-bound loop.

mod deviates;
#[path = "../common/npb_random.rs"]
mod npb_random;

use clap::Parser;
use deviates::Class;
use offload::Device;
use std::time::Instant;

/// Runs the EP kernel of the NAS Parallel Benchmarks, and verifies it.
#[derive(Parser)]
struct Options {
    /// The problem size
    #[arg(long, value_enum, ignore_case = true, default_value_t = Class::S)]
    class: Class,
}

fn main() {
    let Options { class } = Options::parse();
    println!("device: {}", Device::current());
    let start = Instant::now();
    let (sums, rings) = deviates::tally(class);
    let time = start.elapsed();
    println!("sums = {sums:?}\ncounts = {rings:?}");
    assert!(class.accepts(sums), "the sums differ from the published ones");
    println!("class {class:?} verified, in {time:.1?}");
}
