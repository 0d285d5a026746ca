//! A permutation and a contraction of rank-4 tensors, as the obvious loop nests.

use offload::{Array, offload};

/// A tensor whose elements count up from zero, so that any misplaced one shows.
#[offload]
pub fn counting(shape: [usize; 4]) -> Array<f64, 4> {
    let mut tensor = Array::<f64>::zeros([shape.iter().product()]);
    #[offload]
    for i in 0..tensor.len() {
        tensor[i] = i as f64;
    }
    tensor.reshape(shape)
}

/// ABCD to CDAB. Reads run along `d` and writes along `b`, so the nest is tiled.
#[offload]
pub fn swap_pairs(from: &Array<f64, 4>, to: &mut Array<f64, 4>) {
    let [na, nb, nc, nd] = from.shape();
    #[offload]
    for a in 0..na {
        for b in 0..nb {
            for c in 0..nc {
                for d in 0..nd {
                    to[[c, d, a, b]] = from[[a, b, c, d]];
                }
            }
        }
    }
}

/// The contraction `aicj,bjid->abcd`.
#[offload]
pub fn contract(x1: &Array<f64, 4>, x2: &Array<f64, 4>) -> Array<f64, 4> {
    let ([na, ni, nc, nj], [nb, _, _, nd]) = (x1.shape(), x2.shape());
    let mut result = Array::<f64, 4>::zeros([na, nb, nc, nd]);
    #[offload]
    for a in 0..na {
        for b in 0..nb {
            for c in 0..nc {
                for d in 0..nd {
                    let mut sum = 0.0;
                    for i in 0..ni {
                        for j in 0..nj {
                            sum += x1[[a, i, c, j]] * x2[[b, j, i, d]];
                        }
                    }
                    result[[a, b, c, d]] = sum;
                }
            }
        }
    }
    result
}

/// The sum of each element times its position, modulo 2^64.
#[offload]
pub fn checksum(tensor: &Array<f64, 4>) -> u64 {
    let mut sum = 0u64;
    #[offload(reduce(+: sum))]
    for i in 0..tensor.len() {
        sum = sum.wrapping_add((i as u64).wrapping_mul(tensor.as_slice()[i] as u64));
    }
    sum
}

/// Whether corresponding elements agree to the relative `tolerance`.
#[offload]
pub fn agree(a: &Array<f64, 4>, b: &Array<f64, 4>, tolerance: f64) -> bool {
    assert_eq!(a.shape(), b.shape());
    let mut close = true;
    #[offload(reduce(&&: close))]
    for (x, y) in a.iter().zip(b.iter()) {
        close &= (*x - *y).abs() <= tolerance * y.abs();
    }
    close
}
