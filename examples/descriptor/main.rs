//! A spherical-harmonic descriptor of atomic environments, as used by neural-network potentials.

mod cluster;
mod neighbours;
mod spectrum;

use clap::Parser;
use neighbours::Basis;
use offload::{Array, Device, ops};
use spectrum::{Descriptor, L};
use std::{num::NonZeroUsize, time::Instant};

/// Computes the power spectrum of every atom in a batch of structures.
#[derive(Parser)]
struct Options {
    /// Atoms in each structure
    #[arg(long, default_value = "147")]
    atoms: NonZeroUsize,
    /// Structures in the batch
    #[arg(long, default_value = "1")]
    structures: NonZeroUsize,
}

fn main() {
    let options = Options::parse();
    let (structures, atoms) = (options.structures.get(), options.atoms.get());
    println!("device: {}", Device::current());
    let positions: Vec<_> = (0..structures).flat_map(|structure| cluster::lattice(structure, atoms)).collect();
    let positions = Array::from(positions).reshape([structures, atoms]);
    let mut descriptor = Descriptor::new(Basis::GOLD, structures, atoms);
    // The first call compiles the kernels.
    descriptor.compute(&positions);
    println!("sum of P = {:.9}", ops::sum(&descriptor.power));

    let start = Instant::now();
    descriptor.compute(&positions);
    offload::sync();
    println!("{structures} x {atoms} atoms in {:.1?}", start.elapsed());

    println!("atom 0, first width: c[1,1] = {:.6}", descriptor.coefficient([0, 0, 0], 1, 1));
    let power = descriptor.power.as_slice();
    for (width, row) in Basis::GOLD.widths.iter().zip(power.chunks(L)) {
        println!("atom 0, width {width:4}: {row:.4?}");
    }
    let deviation = cluster::deviation(Basis::GOLD, &cluster::lattice(0, atoms), 0, power);
    assert!(deviation < 1e-12, "atom 0 differs from the sum over pairs of neighbours by {deviation:e}");
    println!("atom 0 agrees with the sum over pairs of neighbours to {deviation:.1e}");
}
