//! Tensor permutations: one as a plain nest, the 57 published cases, and shapes that nothing was tuned to.

use crate::{
    examples::nests,
    harness::{Cell, Row, measure},
    inputs::below,
};
use num_complex::Complex64;
use offload::{Array, Offload, offload, ops};

/// Lower ranks get leading axes of extent 1.
const RANK: usize = 6;

/// The cases of TTC, as HPTT lists them (Springer, Su and Bientinesi). Axis 0 is the fastest.
#[rustfmt::skip]
const PUBLISHED: [(&[usize], [&[usize]; 3]); 19] = [
    (&[1, 0], [&[7264, 7264], &[43408, 1216], &[1216, 43408]]),
    (&[0, 2, 1], [&[368, 384, 384], &[2144, 64, 384], &[368, 64, 2307]]),
    (&[1, 0, 2], [&[384, 384, 355], &[2320, 384, 59], &[384, 2320, 59]]),
    (&[2, 1, 0], [&[384, 355, 384], &[2320, 59, 384], &[384, 59, 2320]]),
    (&[0, 3, 2, 1], [&[80, 96, 75, 96], &[464, 16, 75, 96], &[80, 16, 75, 582]]),
    (&[2, 1, 3, 0], [&[96, 75, 96, 75], &[608, 12, 96, 75], &[96, 12, 608, 75]]),
    (&[2, 0, 3, 1], [&[96, 75, 96, 75], &[608, 12, 96, 75], &[96, 12, 608, 75]]),
    (&[1, 0, 3, 2], [&[96, 96, 75, 75], &[608, 96, 12, 75], &[96, 608, 12, 75]]),
    (&[3, 2, 1, 0], [&[96, 75, 75, 96], &[608, 12, 75, 96], &[96, 12, 75, 608]]),
    (&[0, 4, 2, 1, 3], [&[32, 48, 28, 28, 48], &[176, 8, 28, 28, 48], &[32, 8, 28, 28, 298]]),
    (&[3, 2, 1, 4, 0], [&[48, 28, 28, 48, 28], &[352, 4, 28, 48, 28], &[48, 4, 28, 352, 28]]),
    (&[2, 0, 4, 1, 3], [&[48, 28, 48, 28, 28], &[352, 4, 48, 28, 28], &[48, 4, 352, 28, 28]]),
    (&[1, 3, 0, 4, 2], [&[48, 48, 28, 28, 28], &[352, 48, 4, 28, 28], &[48, 352, 4, 28, 28]]),
    (&[4, 3, 2, 1, 0], [&[48, 28, 28, 28, 48], &[352, 4, 28, 28, 48], &[48, 4, 28, 28, 352]]),
    (&[0, 3, 2, 5, 4, 1], [&[16, 32, 15, 32, 15, 15], &[48, 10, 15, 32, 15, 15], &[16, 10, 15, 103, 15, 15]]),
    (&[3, 2, 0, 5, 1, 4], [&[32, 15, 15, 32, 15, 15], &[112, 5, 15, 32, 15, 15], &[32, 5, 15, 112, 15, 15]]),
    (&[2, 0, 4, 1, 5, 3], [&[32, 15, 32, 15, 15, 15], &[112, 5, 32, 15, 15, 15], &[32, 5, 112, 15, 15, 15]]),
    (&[3, 2, 5, 1, 0, 4], [&[32, 15, 15, 32, 15, 15], &[112, 5, 15, 32, 15, 15], &[32, 5, 15, 112, 15, 15]]),
    (&[5, 4, 3, 2, 1, 0], [&[32, 15, 15, 15, 15, 32], &[112, 5, 15, 15, 15, 32], &[32, 5, 15, 15, 15, 112]]),
];

/// A row-major permutation.
#[derive(Clone, Copy)]
struct Case {
    shape: [usize; RANK],
    axes: [usize; RANK],
}

impl Case {
    fn from_column_major(extents: &[usize], order: &[usize]) -> Self {
        Self {
            shape: std::array::from_fn(|axis| extents.get(RANK - 1 - axis).copied().unwrap_or(1)),
            axes: std::array::from_fn(|axis| order.get(RANK - 1 - axis).map_or(axis, |from| RANK - 1 - from)),
        }
    }

    /// About `len` elements. A third of the extents are 2 or 3, and the others are odd.
    fn random(seed: usize, len: usize) -> Self {
        let mut draws = 1000 * (seed + 1)..;
        let mut draw = |limit| below(limit, draws.next().expect("the range has no end")) as usize;
        let rank = 2 + draw(RANK - 1);
        let surely_long = draw(rank);
        let weights: Vec<_> =
            (0..rank).map(|axis| if axis != surely_long && draw(3) == 0 { 0 } else { 2 + draw(4) }).collect();
        let mut extents: Vec<_> = weights.iter().map(|&weight| if weight == 0 { 2 + draw(2) } else { 1 }).collect();
        let left = (len / extents.iter().product::<usize>()) as f64;
        let total_weight = weights.iter().sum::<usize>() as f64;
        for (extent, &weight) in extents.iter_mut().zip(&weights).filter(|(_, weight)| **weight > 0) {
            *extent = left.powf(weight as f64 / total_weight) as usize | 1;
        }
        let mut order: Vec<_> = (0..rank).collect();
        while order.is_sorted() {
            (1..rank).for_each(|axis| order.swap(axis, draw(axis + 1)));
        }
        Self::from_column_major(&extents, &order)
    }

    fn len(&self) -> usize {
        self.shape.iter().product()
    }
}

/// Element `i` of every input is a pseudo-random entry of the palette.
#[offload]
fn paint<T: Offload>(tensor: &mut Array<T, RANK>, palette: &Array<T>) {
    #[offload]
    for i in 0..tensor.len() {
        tensor.as_mut_slice()[i] = palette[below(palette.len(), i) as usize];
    }
}

#[offload]
fn is_permuted<T: Offload + PartialEq>(permuted: &Array<T, RANK>, case: Case, palette: &Array<T>) -> bool {
    let strides = case.axes.map(|axis| case.shape[axis + 1..].iter().product::<usize>());
    let (extents, mut right) = (permuted.shape(), true);
    #[offload(reduce(&&: right))]
    for i in 0..permuted.len() {
        let (mut rest, mut source) = (i, 0);
        for axis in (0..RANK).rev() {
            source += rest % extents[axis] * strides[axis];
            rest /= extents[axis];
        }
        right &= permuted.as_slice()[i] == palette[below(palette.len(), source) as usize];
    }
    right
}

/// Enters `ops::permute_into`, and returns its input.
fn contend<T: Offload + PartialEq>(cell: &Cell, case: Case, element: fn(u8) -> T) -> Array<T, RANK> {
    let palette = Array::from_iter((1..=u8::MAX).map(element));
    let mut tensor = Array::filled(case.shape, element(0));
    paint(&mut tensor, &palette);
    cell.contend("offload-ops", 2 * case.len() * size_of::<T>(), || {
        let mut permuted = Array::filled(case.axes.map(|axis| case.shape[axis]), element(0));
        let (timing, ()) = measure(|| ops::permute_into(&tensor, case.axes, &mut permuted));
        assert!(is_permuted(&permuted, case, &palette), "an element is out of place");
        timing
    });
    tensor
}

fn contend_beside_a_copy<T: Offload + PartialEq>(cell: &Cell, case: Case, element: fn(u8) -> T) {
    let tensor = contend(cell, case, element);
    cell.contend("memcpy", 2 * case.len() * size_of::<T>(), || measure(|| tensor.clone()).0);
}

#[offload]
pub fn are_pairs_swapped(swapped: &Array<f64, 4>) -> bool {
    let (order, mut right) = (swapped.len().isqrt(), true);
    #[offload(reduce(&&: right))]
    for i in 0..swapped.len() {
        right &= swapped.as_slice()[i] == (i % order * order + i / order) as f64;
    }
    right
}

pub fn swapped_pairs(row: &Row) {
    row.sizes([45, 100], |cell, side| {
        let tensor = nests::counting([side; 4]);
        let contend = |contender, permute: fn(&Array<f64, 4>, &mut Array<f64, 4>)| {
            cell.contend(contender, 2 * tensor.len() * size_of::<f64>(), || {
                let mut swapped = Array::zeros([side; 4]);
                let (timing, ()) = measure(|| permute(&tensor, &mut swapped));
                assert!(are_pairs_swapped(&swapped), "an element is out of place");
                timing
            });
        };
        contend("offload", nests::swap_pairs);
        contend("offload-ops", |from, to| ops::permute_into(from, [2, 3, 0, 1], to));
    });
}

pub fn published(row: &Row) {
    let cases = PUBLISHED.iter().flat_map(|(order, shapes)| shapes.map(|shape| Case::from_column_major(shape, order)));
    row.cases(cases.enumerate(), |cell, case| drop(contend(cell, case, f32::from)));
}

/// The size column holds the element's bytes, the shape and the axes.
pub fn random(row: &Row) {
    const TENSOR_BYTES: usize = 128 << 20;
    let join = |numbers: [usize; RANK], separator| numbers.map(|number| number.to_string()).join(separator);
    let cases = (0..30).map(|seed| {
        let element_bytes = 1 << (seed % 5);
        let case = Case::random(seed, TENSOR_BYTES / element_bytes);
        (format!("{element_bytes}B:{}:{}", join(case.shape, "x"), join(case.axes, "")), (element_bytes, case))
    });
    row.cases(cases, |cell, (element_bytes, case)| match element_bytes {
        1 => contend_beside_a_copy(cell, case, u8::from),
        2 => contend_beside_a_copy(cell, case, u16::from),
        4 => contend_beside_a_copy(cell, case, f32::from),
        8 => contend_beside_a_copy(cell, case, f64::from),
        _ => contend_beside_a_copy(cell, case, |value| Complex64::new(value.into(), -f64::from(value))),
    });
}
