//! Reorders the axes of an array.
//!
//! Axes that stay neighbours are merged and axes of extent 1 are dropped. What remains is copied by one plain nest
//! with run-time strides, which gets the same tiling as a user's nest.

use super::assert_same_shape;
use crate::{Array, Offload, offload};

/// The depth of the nest. No `Array` has more axes.
const LEVELS: usize = 8;

/// An axis of the output, with its stride in the input.
#[derive(Clone, Copy)]
struct Axis {
    extent: usize,
    stride: usize,
}

/// A copy of `array` whose axis `k` is the input's axis `axes[k]`, as in NumPy's `transpose`.
///
/// ```
/// use offload::{Array, ops};
///
/// let matrix = Array::from(vec![1, 2, 3, 4, 5, 6]).reshape([2, 3]);
/// assert_eq!(ops::permute(&matrix, [1, 0]).to_vec(), [1, 4, 2, 5, 3, 6]);
/// ```
///
/// # Panics
/// Unless `axes` names each axis once.
#[track_caller]
pub fn permute<T: Offload + Default, const RANK: usize>(array: &Array<T, RANK>, axes: [usize; RANK]) -> Array<T, RANK> {
    let mut permuted = Array::zeros(permuted_shape(array.shape(), axes));
    permute_into(array, axes, &mut permuted);
    permuted
}

/// Like [`permute`], but overwrites `permuted`, and so needs no default element.
///
/// # Panics
/// Unless `axes` names each axis once and `permuted` has the permuted shape.
#[track_caller]
pub fn permute_into<T: Offload, const RANK: usize>(
    array: &Array<T, RANK>,
    axes: [usize; RANK],
    permuted: &mut Array<T, RANK>,
) {
    let shape = permuted_shape(array.shape(), axes);
    assert_same_shape(("the permuted array", shape), ("the output", permuted.shape()));
    if !shape.contains(&0) {
        copy(array, &merged_axes(array.shape(), axes), permuted);
    }
}

#[track_caller]
fn permuted_shape<const RANK: usize>(shape: [usize; RANK], axes: [usize; RANK]) -> [usize; RANK] {
    assert!((0..RANK).all(|axis| axes.contains(&axis)), "the axes {axes:?} must name each of 0..{RANK} once");
    axes.map(|axis| shape[axis])
}

fn merged_axes<const RANK: usize>(shape: [usize; RANK], axes: [usize; RANK]) -> Vec<Axis> {
    let mut merged: Vec<Axis> = Vec::with_capacity(RANK);
    for axis in axes.into_iter().filter(|&axis| shape[axis] > 1) {
        let (extent, stride) = (shape[axis], shape[axis + 1..].iter().product());
        match merged.last_mut() {
            Some(outer) if outer.stride == extent * stride => *outer = Axis { extent: outer.extent * extent, stride },
            _ => merged.push(Axis { extent, stride }),
        }
    }
    merged
}

/// Walks `axes` through `from`, and writes consecutive elements of `to`.
#[offload]
fn copy<T: Offload, const RANK: usize>(from: &Array<T, RANK>, axes: &[Axis], to: &mut Array<T, RANK>) {
    let mut levels = [Axis { extent: 1, stride: 0 }; LEVELS];
    levels[LEVELS - axes.len()..].copy_from_slice(axes);
    let [n0, n1, n2, n3, n4, n5, n6, n7] = levels.map(|level| level.extent);
    let [f0, f1, f2, f3, f4, f5, f6, f7] = levels.map(|level| level.stride);
    let volume_within = |level: usize| levels[level + 1..].iter().map(|axis| axis.extent).product::<usize>();
    let [t0, t1, t2, t3, t4, t5, t6] = std::array::from_fn(volume_within);
    #[offload]
    for a in 0..n0 {
        for b in 0..n1 {
            for c in 0..n2 {
                for d in 0..n3 {
                    for e in 0..n4 {
                        for f in 0..n5 {
                            for g in 0..n6 {
                                for h in 0..n7 {
                                    let read = a * f0 + b * f1 + c * f2 + d * f3 + e * f4 + f * f5 + g * f6 + h * f7;
                                    let write = a * t0 + b * t1 + c * t2 + d * t3 + e * t4 + f * t5 + g * t6 + h;
                                    to.as_mut_slice()[write] = from.as_slice()[read];
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}
