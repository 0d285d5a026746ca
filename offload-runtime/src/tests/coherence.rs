//! What moves, and that nothing is ever stale.

use super::*;
use crate::memory::{Array, Data, Growable};

fn numbers(len: usize) -> Vec<u32> {
    (0..len as u32).collect()
}

fn apply(model: &mut [u32], scale: u32, offset: u32) {
    model.iter_mut().for_each(|x| *x = x.wrapping_mul(scale).wrapping_add(offset));
}

fn push_from_device(gpu: &'static Gpu, to: &mut impl Growable<Element = u32>, count: usize, value: u32) {
    let items = gpu.alloc(4 * count, "items").unwrap();
    launch_affine(gpu, items.address(), 0..count, 0, value);
    // SAFETY: the kernel writes `count` elements.
    unsafe { to.extend_from_device(gpu, items, count) }.unwrap();
}

struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }

    fn range(&mut self, len: usize) -> Range<usize> {
        let start = self.below(len + 1);
        if self.below(3) == 0 { 0..len } else { start..start + self.below(len - start + 1) }
    }
}

/// Both of the emulator's cards, or a real one twice.
fn cards(first: &'static Gpu) -> [&'static Gpu; 4] {
    [first, first, first, Gpu::get(1).unwrap_or(first)]
}

#[test]
fn an_array_agrees_with_a_vector_through_random_steps() {
    on_gpu(|gpu| {
        let mut dice = Dice(1);
        for round in 0..150 {
            let (len, value) = (1 + dice.below(30_000), [0, 7, u32::MAX][round % 3]);
            let mut model = vec![value; len];
            let mut array = if round % 4 == 0 { Array::from(model.clone()) } else { Array::filled([len], value) };
            for step in 0..25 {
                let (gpu, range, at) = (cards(gpu)[dice.below(4)], dice.range(model.len()), dice.below(model.len()));
                match dice.below(14) {
                    0..4 => {
                        let scale = dice.below(3) as u32;
                        affine(gpu, &mut array, range.clone(), scale, step);
                        apply(&mut model[range], scale, step);
                    }
                    4 | 5 => assert!(seen_on(gpu, &array, range.clone()) == model[range], "{round}.{step}"),
                    6 => assert_eq!(array[at], model[at], "{round}.{step}"),
                    7 => [&mut array[at], &mut model[at]].into_iter().for_each(|x| *x ^= 5),
                    8 => [&mut array[range.clone()], &mut model[range]].into_iter().for_each(|x| apply(x, 3, 1)),
                    9 => array = array.clone(),
                    10 => {
                        array.set_row(at, &[step]);
                        model[at] = step;
                        array.push(step);
                        model.push(step);
                    }
                    11 => {
                        array.truncate(range.end);
                        model.truncate(range.end);
                        push_from_device(gpu, &mut array, at + 1, step);
                        model.resize(range.end + at + 1, step);
                    }
                    12 => assert!(array[range.clone()] == model[range], "{round}.{step}"),
                    _ => [array.as_mut_slice(), &mut model].into_iter().for_each(|x| x[at] = step),
                }
            }
            assert!(array.into_vec() == model, "{round}");
        }
    });
}

#[test]
fn a_guard_agrees_with_a_vector_through_random_steps() {
    on_gpu(|gpu| {
        let mut dice = Dice(2);
        for round in 0..80 {
            let (mut u, mut v) = (numbers(1 + dice.below(30_000)), numbers(1 + dice.below(100)));
            let (mut model, mut other) = (u.clone(), v.clone());
            let (mut g, mut h) = (Data::exclusive(&mut u), Data::exclusive(&mut v));
            for step in 0..25 {
                let (gpu, range, at) = (cards(gpu)[dice.below(4)], dice.range(model.len()), dice.below(model.len()));
                match dice.below(12) {
                    0..4 => {
                        let scale = dice.below(3) as u32;
                        affine(gpu, &mut g, range.clone(), scale, step);
                        apply(&mut model[range], scale, step);
                    }
                    4 => assert!(seen_on(gpu, &g, range.clone()) == model[range], "{round}.{step}"),
                    5 => assert_eq!(Data::at(&g, &at)[at], model[at], "{round}.{step}"),
                    6 => [&mut Data::at_mut(&mut g, &at)[at], &mut model[at]].into_iter().for_each(|x| *x ^= 5),
                    7 => assert!(*g == model, "{round}.{step}"),
                    8 => [&mut *g, &mut model].into_iter().for_each(|x| x.resize(2 * at + 1, step)),
                    9 => {
                        push_from_device(gpu, &mut g, at, step);
                        model.resize(model.len() + at, step);
                    }
                    10 => {
                        affine(gpu, &mut Data::exclusive(&mut g), range.clone(), 1, 1);
                        apply(&mut model[range], 1, 1);
                    }
                    _ => {
                        Data::swap_by(&mut g, &mut h, std::mem::swap);
                        std::mem::swap(&mut model, &mut other);
                    }
                }
            }
            drop((g, h));
            assert!(u == model && v == other, "{round}");
        }
    });
}

#[test]
fn a_bare_slice_moves_only_its_range_in_the_needed_directions() {
    on_gpu(|gpu| {
        let (mut x, mut model) = (numbers(5000), numbers(5000));
        assert_eq!(moved(|| affine(gpu, &mut x[1..], 1001..1101, 2, 1)), (400, 400));
        assert_eq!(moved(|| affine(gpu, &mut x, 3..13, 0, 9)), (0, 40));
        apply(&mut model[1002..1102], 2, 1);
        apply(&mut model[3..13], 0, 9);
        assert_eq!(x, model);
    });
}

#[test]
fn sweeps_under_a_guard_move_each_vector_once() {
    on_gpu(|gpu| {
        let (mut u, mut v) = (vec![1; 1000], vec![2; 1000]);
        let sweeps = || {
            let (mut u, mut v) = (Data::exclusive(&mut u), Data::exclusive(&mut v));
            for _ in 0..101 {
                let len = Data::len(&u);
                affine(gpu, &mut u, 0..len, 1, 1);
                Data::swap_by(&mut u, &mut v, std::mem::swap);
            }
        };
        assert_eq!(moved(sweeps), (8000, 8000));
        assert_eq!((u, v), (vec![52; 1000], vec![52; 1000]));
    });
}

#[test]
fn a_guard_writes_back_while_unwinding() {
    on_gpu(|gpu| {
        let mut x = [1; 4];
        panic_message(|| {
            let mut guard = Data::exclusive(&mut x);
            affine(gpu, &mut guard, 1..3, 5, 0);
            panic!("leaving early");
        });
        assert_eq!(x, [1, 5, 5, 1]);
    });
}

#[test]
fn atomics_under_a_guard_are_never_stale() {
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
    on_gpu(|gpu| {
        let counts = [AtomicU32::new(1)];
        let guard = Data::shared(&counts);
        let held = &guard[0];
        for expected in [2, 6] {
            // SAFETY: the element is an atomic, and the kernel writes it.
            unsafe {
                let lease =
                    guard.buffer().on_device(gpu, Need { range: 0..1, upload: true, write: true }, "x").unwrap();
                assert!(lease.borrows_host());
                launch_affine(gpu, lease.address(), 0..1, 2, 0);
                lease.finish(0..1).unwrap();
            }
            assert_eq!(held.fetch_add(1, Relaxed), expected);
        }
    });
}

#[test]
fn an_unfinished_lease_loses_nothing() {
    on_gpu(|gpu| {
        let mut array = Array::from(numbers(100));
        // SAFETY: the buffer is exclusive.
        drop(unsafe { array.buffer_mut().on_device(gpu, Need { range: 0..100, upload: false, write: true }, "x") });
        assert_eq!(seen_on(gpu, &array, 0..100), numbers(100));
        assert_eq!(array.to_vec(), numbers(100));
    });
}

#[test]
fn an_empty_array_adopts_pushed_elements() {
    on_gpu(|gpu| {
        let mut array = Array::new();
        assert_eq!(moved(|| push_from_device(gpu, &mut array, 3, 4)), (0, 0));
        assert_eq!(moved(|| push_from_device(gpu, &mut array, 1, 5)), (0, 0));
        assert_eq!(array.as_slice(), [4, 4, 4, 5]);
    });
}

#[cfg(feature = "ndarray")]
#[test]
fn a_strided_view_is_packed_and_keeps_to_its_own_elements() {
    use ndarray::{Array3, s};
    on_gpu(|gpu| {
        let cuts = [s![..;-1, 1..;2, ..], s![.., .., ..;-3], s![1..2, .., 5..90], s![.., .., ..]];
        for (cut, transposed) in cuts.into_iter().flat_map(|cut| [(cut, false), (cut, true)]) {
            let mut whole = Array3::from_shape_vec((30, 41, 97), numbers(30 * 41 * 97)).unwrap();
            let mut model = whole.clone();
            let [mut view, mut expected] = [&mut whole, &mut model]
                .map(|array| if transposed { array.slice_mut(cut).reversed_axes() } else { array.slice_mut(cut) });
            let range = 5..view.len() - 3;
            assert!(seen_on(gpu, &view, 0..view.len()).iter().eq(&expected));
            affine(gpu, &mut view, range.clone(), 2, 1);
            expected.iter_mut().take(range.end).skip(range.start).for_each(|x| *x = *x * 2 + 1);
            // SAFETY: this only reads.
            let strides = unsafe { Container::buffer(&view).on_host(false) }.unwrap().strides;
            assert_eq!(strides[1..3], expected.strides()[1..]);
            assert!(whole == model);
        }
    });
}

#[test]
fn a_cudarc_slice_is_used_in_place() {
    on_gpu(|gpu| {
        let stream = cudarc::driver::CudaContext::new(gpu.ordinal()).unwrap().new_stream().unwrap();
        let mut slice = stream.clone_htod(&[1u32, 2, 3]).unwrap();
        assert_eq!(moved(|| affine(gpu, crate::OnDevice::of_mut(&mut slice), 0..3, 10, 0)), (0, 0));
        assert_eq!(stream.clone_dtoh(&slice).unwrap(), [10, 20, 30]);
        // SAFETY: this only reads.
        let refusal = unsafe { crate::OnDevice::of(&slice).buffer().on_host(false) }.map(drop);
        assert!(refusal.is_err_and(|error| error.to_string().contains("CudaSlice")));
    });
}
