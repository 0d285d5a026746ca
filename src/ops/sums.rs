//! Totals and running totals. As in any `reduce` or `scan`, float additions are regrouped.

use super::assert_same_shape;
use crate::{Array, Offload, offload};
use num_traits::Zero;
use std::ops::Mul;

/// Whether an element counts towards its own running total.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prefix {
    /// It does: `[1, 2, 3]` gives `[1, 3, 6]`.
    Inclusive,
    /// It does not: `[1, 2, 3]` gives `[0, 1, 3]`.
    Exclusive,
}

/// The sum of all elements.
#[offload]
pub fn sum<T: Offload + Zero, const RANK: usize>(array: &Array<T, RANK>) -> T {
    let mut total = T::zero();
    #[offload(reduce(+: total))]
    for i in 0..array.len() {
        total = total + array.as_slice()[i];
    }
    total
}

/// The sum of the products of corresponding elements. Complex elements are not conjugated.
///
/// # Panics
/// If the shapes differ.
#[offload]
#[track_caller]
pub fn dot<T: Offload + Zero + Mul<Output = T>, const RANK: usize>(a: &Array<T, RANK>, b: &Array<T, RANK>) -> T {
    assert_same_shape(("the first array", a.shape()), ("the second", b.shape()));
    let mut total = T::zero();
    #[offload(reduce(+: total))]
    for i in 0..a.len() {
        total = total + a.as_slice()[i] * b.as_slice()[i];
    }
    total
}

/// The running totals of `array`, in an array of the same shape.
pub fn sum_prefix<T: Offload + Zero, const RANK: usize>(array: &Array<T, RANK>, prefix: Prefix) -> Array<T, RANK> {
    let mut totals = Array::filled(array.shape(), T::zero());
    sum_prefix_into(array, prefix, &mut totals);
    totals
}

/// Like [`sum_prefix`], but overwrites `totals`.
///
/// # Panics
/// If the shapes differ.
#[offload]
#[track_caller]
pub fn sum_prefix_into<T: Offload + Zero, const RANK: usize>(
    array: &Array<T, RANK>,
    prefix: Prefix,
    totals: &mut Array<T, RANK>,
) {
    assert_same_shape(("the array", array.shape()), ("the output", totals.shape()));
    let (inclusive, mut total) = (prefix == Prefix::Inclusive, T::zero());
    #[offload(scan(+: total))]
    for i in 0..array.len() {
        let before = total;
        total = total + array.as_slice()[i];
        totals.as_mut_slice()[i] = if inclusive { total } else { before };
    }
}
