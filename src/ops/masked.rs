//! Counting, packing and unpacking the elements that a mask selects.

use super::assert_same_shape;
use crate::{Array, Offload, offload};

/// The number of true elements.
#[offload]
pub fn count<const RANK: usize>(mask: &Array<bool, RANK>) -> usize {
    let mut selected = 0;
    #[offload(reduce(+: selected))]
    for i in 0..mask.len() {
        selected += mask.as_slice()[i] as usize;
    }
    selected
}

/// The elements of `array` where `mask` is true, in order.
///
/// # Panics
/// If the shapes differ.
#[offload]
#[track_caller]
pub fn pack<T: Offload, const RANK: usize>(array: &Array<T, RANK>, mask: &Array<bool, RANK>) -> Array<T> {
    assert_same_shape(("the array", array.shape()), ("the mask", mask.shape()));
    let mut packed = Array::<T>::new();
    #[offload]
    for i in 0..mask.len() {
        if mask.as_slice()[i] {
            packed.push(array.as_slice()[i]);
        }
    }
    packed
}

/// The row-major positions of the true elements, in ascending order.
#[offload]
pub fn packloc<const RANK: usize>(mask: &Array<bool, RANK>) -> Array<usize> {
    let mut positions = Array::<usize>::new();
    #[offload]
    for i in 0..mask.len() {
        if mask.as_slice()[i] {
            positions.push(i);
        }
    }
    positions
}

/// The inverse of [`pack`]: deals `packed` out to the elements of `field` where `mask` is true. The other elements
/// keep their values. Returns how many were dealt.
///
/// # Panics
/// If the shapes of `field` and `mask` differ, or `packed` runs out.
#[offload]
#[track_caller]
pub fn unpack<T: Offload, const RANK: usize>(
    packed: &Array<T>,
    mask: &Array<bool, RANK>,
    field: &mut Array<T, RANK>,
) -> usize {
    assert_same_shape(("the field", field.shape()), ("the mask", mask.shape()));
    let (available, mut next) = (packed.len(), 0);
    #[offload(scan(+: next))]
    for i in 0..mask.len() {
        if mask.as_slice()[i] {
            if next < available {
                field.as_mut_slice()[i] = packed[next];
            }
            next += 1;
        }
    }
    assert!(next <= available, "the mask selects {next} elements, but the packed array has only {available}");
    next
}
