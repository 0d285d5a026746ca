//! Sea-ice compaction: 61 short loops, whose trip count is found on the device, in one launch.

mod ice;

use clap::Parser;
use ice::Ocean;
use offload::{Device, ops};
use std::time::Instant;

const TIMED_CYCLES: u32 = 10;

/// Selects the cells with ice, packs their fields, computes and unpacks.
#[derive(Parser)]
struct Options {
    /// Cells in a row
    #[arg(long, default_value_t = 524)]
    ni: usize,
    /// Rows
    #[arg(long, default_value_t = 704)]
    nj: usize,
}

fn main() {
    let Options { ni, nj } = Options::parse();
    println!("device: {}", Device::current());
    let (x, y) = ice::generate(ni, nj);
    let mut ocean = Ocean::new(x, y);
    let npti = ocean.cycle();
    println!("npti = {npti}, checksums = {:?}, sum of y = {}", ocean.checksums(npti), ops::sum(&ocean.y));

    let start = Instant::now();
    for _ in 0..TIMED_CYCLES {
        ocean.cycle();
    }
    println!("{:.1?} per cycle", start.elapsed() / TIMED_CYCLES);
}
