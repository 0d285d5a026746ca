//! Tensor permutation and contraction, each as a plain nest and as a library call.

mod nests;

use clap::Parser;
use offload::{Array, Device, blas, ops};
use std::{error::Error, time::Instant};

/// Permutes and contracts rank-4 tensors in two ways each, and compares the results.
#[derive(Parser)]
struct Options {
    /// The least extent. The others are a little greater, since equal extents hide index errors
    #[arg(long, default_value_t = 30)]
    extent: usize,
}

/// Times a second call, because the first compiles the kernel.
fn timed<T>(label: &str, mut job: impl FnMut() -> T) -> T {
    job();
    offload::sync();
    let start = Instant::now();
    let result = job();
    offload::sync();
    println!("{label:20}{:.1?}", start.elapsed());
    result
}

fn main() -> Result<(), Box<dyn Error>> {
    let Options { extent } = Options::parse();
    println!("device: {}", Device::current());
    let [a, b, c, d, i, j] = std::array::from_fn(|axis| extent + axis);

    let tensor = nests::counting([a, b, c, d]);
    let (mut by_nest, mut by_call) = (Array::zeros([c, d, a, b]), Array::zeros([c, d, a, b]));
    timed("permutation nest", || nests::swap_pairs(&tensor, &mut by_nest));
    timed("ops::permute_into", || ops::permute_into(&tensor, [2, 3, 0, 1], &mut by_call));
    assert!(nests::agree(&by_nest, &by_call, 0.0), "the permutations differ");
    println!("the permutations are equal, with checksum {}", nests::checksum(&by_nest));

    let (x1, x2) = (nests::counting([a, i, c, j]), nests::counting([b, j, i, d]));
    let by_nest = timed("contraction nest", || nests::contract(&x1, &x2));
    let by_call = timed("blas::contract", || blas::contract("aicj,bjid->abcd", &x1, &x2))?;
    assert!(nests::agree(&by_nest, &by_call, 1e-12), "the contractions differ");
    println!("the contractions agree");
    Ok(())
}
