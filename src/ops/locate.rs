//! Where the least and the greatest elements are.
//!
//! The loops run backwards and let a tie win. That finds the first extreme even when it equals the starting bound.

use crate::{Array, Offload, offload};

/// An element type with a least and a greatest value, from which [`minloc`] and [`maxloc`] start.
pub trait Ordered: Offload + PartialOrd {
    /// No value is less than this.
    const LEAST: Self;
    /// No value is greater than this.
    const GREATEST: Self;
}

macro_rules! ordered {
    ($least:ident, $greatest:ident: $($type:ty),+) => {$(
        impl Ordered for $type {
            const LEAST: Self = Self::$least;
            const GREATEST: Self = Self::$greatest;
        }
    )+};
}
ordered!(MIN, MAX: i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);
ordered!(NEG_INFINITY, INFINITY: f32, f64);

impl Ordered for bool {
    const LEAST: Self = false;
    const GREATEST: Self = true;
}

const NOWHERE: usize = usize::MAX;

/// The index of the first least element. NaNs are ignored, and `None` means that there is nothing else.
#[offload]
pub fn minloc<T: Ordered, const RANK: usize>(array: &Array<T, RANK>) -> Option<[usize; RANK]> {
    let (mut least, mut position) = (T::GREATEST, NOWHERE);
    #[offload(reduce(min: least))]
    for i in (0..array.len()).rev() {
        let value = array.as_slice()[i];
        if value <= least {
            least = value;
            position = i;
        }
    }
    index_of(position, array.shape())
}

/// The index of the first greatest element. NaNs are ignored, and `None` means that there is nothing else.
#[offload]
pub fn maxloc<T: Ordered, const RANK: usize>(array: &Array<T, RANK>) -> Option<[usize; RANK]> {
    let (mut greatest, mut position) = (T::LEAST, NOWHERE);
    #[offload(reduce(max: greatest))]
    for i in (0..array.len()).rev() {
        let value = array.as_slice()[i];
        if value >= greatest {
            greatest = value;
            position = i;
        }
    }
    index_of(position, array.shape())
}

fn index_of<const RANK: usize>(mut position: usize, shape: [usize; RANK]) -> Option<[usize; RANK]> {
    if position == NOWHERE {
        return None;
    }
    let mut index = [0; RANK];
    for axis in (0..RANK).rev() {
        index[axis] = position % shape[axis];
        position /= shape[axis];
    }
    Some(index)
}
