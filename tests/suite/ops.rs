//! `offload::ops` against the standard library's iterators.

use num_complex::Complex64;
use offload::{
    Array, Offload,
    ops::{self, Prefix},
};
use std::fmt::Debug;

/// Both sides of a warp, a block and a scan's tile.
const LENGTHS: [usize; 9] = [0, 1, 31, 33, 256, 257, 4095, 4097, 20_011];

#[derive(Clone, Copy, Debug, PartialEq, Offload)]
struct Cell {
    depth: f32,
    kind: u8,
}

fn scrambled(len: usize) -> Vec<u32> {
    (1..=len as u32).map(|i| (i.wrapping_mul(2_654_435_761) >> 8) % 1000).collect()
}

fn counting<const RANK: usize>(shape: [usize; RANK]) -> Array<usize, RANK> {
    Array::from_iter(0..shape.iter().product()).reshape(shape)
}

#[test]
fn masks_select_none_some_and_all() {
    for len in LENGTHS {
        for threshold in [0, 300, 1000] {
            let values = scrambled(len);
            let positions: Vec<usize> = (0..len).filter(|&i| values[i] < threshold).collect();
            let mask = Array::from_iter(values.iter().map(|&value| value < threshold));
            assert_eq!(ops::count(&mask), positions.len());
            assert_eq!(ops::packloc(&mask).to_vec(), positions);

            let packed = ops::pack(&Array::from(values.clone()), &mask);
            assert_eq!(packed.to_vec(), positions.iter().map(|&i| values[i]).collect::<Vec<_>>());
            let mut field = Array::filled([len], u32::MAX);
            assert_eq!(ops::unpack(&packed, &mask, &mut field), positions.len());
            let expected = values.iter().map(|&value| if value < threshold { value } else { u32::MAX });
            assert_eq!(field.to_vec(), expected.collect::<Vec<_>>());
        }
    }
}

#[test]
fn pack_takes_any_element_type_and_rank() {
    fn check<T: Offload + Debug + PartialEq>(items: [T; 4]) {
        let mask = Array::from(vec![false, true, true, false]).reshape([2, 1, 2]);
        assert_eq!(ops::pack(&Array::from(items.to_vec()).reshape([2, 1, 2]), &mask).to_vec(), items[1..3]);
    }
    check([true, false, true, true]);
    check([1.0, 2.0, 3.0, 4.0].map(|re| Complex64::new(re, -re)));
    check([1, 2, 3, 4].map(|kind| Cell { depth: kind as f32 / 2.0, kind }));
}

#[test]
fn sums_and_running_totals() {
    for len in LENGTHS {
        let values: Vec<u64> = scrambled(len).into_iter().map(u64::from).collect();
        let mut running = vec![0];
        for value in &values {
            running.push(running[running.len() - 1] + value);
        }
        let array = Array::from(values.clone()).reshape([1, len]);
        assert_eq!(ops::sum(&array), running[len]);
        assert_eq!(ops::dot(&array, &array), values.iter().map(|value| value * value).sum());
        assert_eq!(ops::sum_prefix(&array, Prefix::Inclusive).to_vec(), running[1..]);
        assert_eq!(ops::sum_prefix(&array, Prefix::Exclusive).to_vec(), running[..len]);
    }
}

#[test]
fn dot_does_not_conjugate() {
    let z = Array::from(vec![Complex64::new(1.0, 2.0), Complex64::I]);
    assert_eq!(ops::dot(&z, &z), Complex64::new(-4.0, 4.0));
}

#[test]
fn the_first_extreme_is_located() {
    let values = scrambled(70 * 90);
    let first = |extreme: Option<&u32>| values.iter().position(|v| Some(v) == extreme).map(|at| [at / 90, at % 90]);
    let array = Array::from(values.clone()).reshape([70, 90]);
    assert_eq!(ops::minloc(&array), first(values.iter().min()));
    assert_eq!(ops::maxloc(&array), first(values.iter().max()));
}

#[test]
fn extremes_at_the_limits_of_the_type() {
    assert_eq!(ops::minloc(&Array::filled([5], u32::MAX)), Some([0]));
    assert_eq!(ops::minloc(&Array::from(vec![f64::NAN, f64::INFINITY, f64::INFINITY])), Some([1]));
    assert_eq!(ops::maxloc(&Array::from(vec![f64::NAN, -1.0, 2.0, f64::NAN])), Some([2]));
    assert_eq!(ops::maxloc(&Array::filled([3], f64::NAN)), None);
    assert_eq!(ops::maxloc(&Array::filled([0], 0.0f64)), None);
}

fn check_permutation<const RANK: usize>(shape: [usize; RANK], axes: [usize; RANK]) {
    let permuted = ops::permute(&counting(shape), axes);
    assert_eq!(permuted.shape(), axes.map(|axis| shape[axis]));
    for (position, mut source) in permuted.to_vec().into_iter().enumerate() {
        let mut index = [0; RANK];
        for axis in (0..RANK).rev() {
            (index[axis], source) = (source % shape[axis], source / shape[axis]);
        }
        let expected = axes.iter().fold(0, |flat, &axis| flat * shape[axis] + index[axis]);
        assert_eq!(position, expected, "{shape:?} by {axes:?}");
    }
}

#[test]
fn permutations_of_every_kind() {
    for axes in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        for shape in [[33, 5, 70], [3, 1, 65], [1, 1, 1], [4, 0, 2]] {
            check_permutation(shape, axes);
        }
    }
    check_permutation([3, 5, 2, 7, 4, 3], [3, 2, 0, 5, 1, 4]);
    check_permutation([2, 3, 2, 5, 3, 2, 2, 3], [7, 6, 5, 4, 3, 2, 1, 0]);
}

#[test]
#[should_panic(expected = "the array has shape [2, 3], but the mask has shape [3, 2]")]
fn a_mismatched_mask_shows_both_shapes() {
    ops::pack(&counting([2, 3]), &Array::filled([3, 2], true));
}

#[test]
#[should_panic(expected = "the permuted array has shape [3, 2], but the output has shape [2, 3]")]
fn a_mismatched_output_shows_both_shapes() {
    ops::permute_into(&counting([2, 3]), [1, 0], &mut counting([2, 3]));
}

#[test]
#[should_panic(expected = "the mask selects 4 elements, but the packed array has only 3")]
fn unpacking_too_few_shows_both_counts() {
    ops::unpack(&counting([3]), &Array::filled([4], true), &mut counting([4]));
}

#[test]
#[should_panic(expected = "the axes [1, 1] must name each of 0..2 once")]
fn a_repeated_axis_is_refused() {
    ops::permute(&counting([2, 3]), [1, 1]);
}
