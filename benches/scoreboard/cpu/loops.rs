//! The rows that time one loop on CPU threads.

use super::{REAL, Scattered, TASK, duel, parallel_dot, parallel_pack};
use crate::{
    examples::nests,
    harness::{Row, assert_close, measure, measure_queued},
    inputs::below,
    permutations::are_pairs_swapped,
    primitives::queued_triad,
};
use offload::{Array, offload};
use rayon::prelude::*;
use std::hint::black_box;

const STREAM_LEN: usize = 1 << 25;
const SIZES: [usize; 2] = [100_000, 10_000_000];
const WORD: usize = size_of::<u32>();

#[offload]
#[inline(never)]
fn offloaded_triad<T: offload::Offload + num_traits::Float>(a: &mut [T], b: &[T], c: &[T], scalar: T) {
    #[offload]
    for i in 0..a.len() {
        a[i] = b[i] + scalar * c[i];
    }
}

#[inline(never)]
fn serial_triad(a: &mut [f32], b: &[f32], c: &[f32], scalar: f32) {
    for i in 0..a.len() {
        a[i] = b[i] + scalar * c[i];
    }
}

pub fn tiny(row: &Row) {
    row.sizes([100, 1000], |cell, len| {
        let (b, c) = (vec![1.0; len], vec![2.0; len]);
        let time = |triad: fn(&mut [f32], &[f32], &[f32], f32), a: &mut Vec<f32>| {
            a.fill(0.0);
            let timing = measure_queued(500, || triad(black_box(a), &b, &c, 3.0));
            assert_eq!(*a, vec![7.0; len]);
            timing
        };
        duel(cell, 0, vec![0.0; len], |a| time(offloaded_triad, a), ("serial", |a| time(serial_triad, a)));
        cell.contend("offload-array", 0, || offload::on(offload::Device::Cpu, || queued_triad(len, 500)));
    });
}

pub fn triad(row: &Row) {
    row.sizes([STREAM_LEN], |cell, len| {
        let (b, c) = (vec![0.2; len], vec![0.3; len]);
        let time = |triad: fn(&mut [f64], &[f64], &[f64], f64), a: &mut Vec<f64>| {
            a.fill(0.1);
            let (timing, ()) = measure(|| triad(a, &b, &c, 0.4));
            assert!(a.iter().all(|&a| a == 0.2 + 0.4 * 0.3), "an element is wrong");
            timing
        };
        let by_hand = |a: &mut [f64], b: &[f64], c: &[f64], scalar: f64| {
            (a, b, c).into_par_iter().for_each(|(a, b, c)| *a = b + scalar * c)
        };
        duel(cell, 3 * len * REAL, vec![0.1; len], |a| time(offloaded_triad, a), ("rayon", |a| time(by_hand, a)));
    });
}

#[offload]
fn offloaded_dot(a: &[f64], b: &[f64]) -> f64 {
    let mut sum = 0.0;
    #[offload(reduce(+: sum))]
    for i in 0..a.len() {
        sum += a[i] * b[i];
    }
    sum
}

pub fn dot(row: &Row) {
    row.sizes([STREAM_LEN], |cell, len| {
        let (a, b) = (vec![0.1; len], vec![0.2; len]);
        let time = |dot: fn(&[f64], &[f64]) -> f64| {
            let (timing, dot) = measure(|| dot(&a, &b));
            assert_close(dot, 0.02 * len as f64, 1e-8);
            timing
        };
        duel(cell, 2 * len * REAL, (), |_| time(offloaded_dot), ("rayon", |_| time(parallel_dot)));
    });
}

/// A job from words to words, which returns how many it has written.
type Job = fn(&[u32], &mut [u32]) -> usize;

/// Times both forms of a job on `input(len)`, and checks them against `expected` of that.
fn duel_on_words(row: &Row, input: fn(usize) -> Vec<u32>, expected: fn(&[u32]) -> Vec<u32>, [ours, theirs]: [Job; 2]) {
    row.sizes(SIZES, |cell, len| {
        let from = input(len);
        let expected = expected(&from);
        let time = |job: Job, to: &mut Vec<u32>| {
            to.fill(u32::MAX);
            let (timing, written) = measure(|| job(&from, to));
            assert!(to[..written] == expected, "an element is wrong");
            timing
        };
        let bytes = (len + expected.len()) * WORD;
        duel(cell, bytes, vec![0; len], |to| time(ours, to), ("rayon", |to| time(theirs, to)));
    });
}

fn digits(len: usize) -> Vec<u32> {
    (0..len).map(|i| below(10, i)).collect()
}

#[offload]
fn offloaded_scan(from: &[u32], to: &mut [u32]) -> usize {
    let mut total = 0;
    #[offload(scan(+: total))]
    for i in 0..from.len() {
        total += from[i];
        to[i] = total;
    }
    from.len()
}

fn running_totals(from: &[u32], start: u32) -> impl Iterator<Item = u32> {
    from.iter().scan(start, |total, x| {
        *total += x;
        Some(*total)
    })
}

fn parallel_scan(from: &[u32], to: &mut [u32]) -> usize {
    const CHUNK: usize = 4 * TASK;
    let sums: Vec<u32> = from.par_chunks(CHUNK).map(|chunk| chunk.iter().sum()).collect();
    let starts: Vec<_> = [0].into_iter().chain(running_totals(&sums, 0)).collect();
    from.par_chunks(CHUNK).zip(to.par_chunks_mut(CHUNK)).zip(starts).for_each(|((from, to), mut total)| {
        for (to, x) in to.iter_mut().zip(from) {
            total += x;
            *to = total;
        }
    });
    from.len()
}

pub fn scan(row: &Row) {
    duel_on_words(row, digits, |from| running_totals(from, 0).collect(), [offloaded_scan, parallel_scan]);
}

#[offload]
fn offloaded_pack(from: &[u32], to: &mut [u32]) -> usize {
    let mut kept = 0;
    #[offload(scan(+: kept))]
    for i in 0..from.len() {
        if from[i] < 3 {
            to[kept] = from[i];
            kept += 1;
        }
    }
    kept
}

pub fn pack(row: &Row) {
    let by_hand: Job = |from, to| parallel_pack(from, to, |&x| x < 3, |_, &x| x);
    duel_on_words(row, digits, |from| from.iter().copied().filter(|&x| x < 3).collect(), [offloaded_pack, by_hand]);
}

/// # Safety
/// No two of `positions` are equal.
#[offload]
unsafe fn offloaded_inverse(positions: &[u32], to: &mut [u32]) {
    #[offload(unsafe(independent))]
    for i in 0..positions.len() {
        to[positions[i] as usize] = i as u32;
    }
}

pub fn scatter(row: &Row) {
    // Reverses each group of eight, which is its own inverse.
    let permutation = |len| (0..len as u32).map(|i| i ^ 7).collect();
    let ours: Job = |positions, to| {
        // SAFETY: they are a permutation.
        unsafe { offloaded_inverse(positions, to) };
        to.len()
    };
    let by_hand: Job = |positions, to| {
        let scattered = Scattered(to);
        // SAFETY: as above.
        let store = |(i, &at): (usize, &u32)| unsafe { scattered.store(at as usize, i as u32) };
        positions.par_iter().enumerate().with_min_len(TASK).for_each(store);
        to.len()
    };
    duel_on_words(row, permutation, <[u32]>::to_vec, [ours, by_hand]);
}

pub fn permute(row: &Row) {
    row.sizes([45usize], |cell, side| {
        let (order, tensor) = (side * side, offload::on(offload::Device::Cpu, || nests::counting([side; 4])));
        let time = |permute: &dyn Fn(&mut Array<f64, 4>), to: &mut Array<f64, 4>| {
            to.as_mut_slice().fill(0.0);
            let (timing, ()) = measure(|| permute(to));
            assert!(offload::on(offload::Device::Cpu, || are_pairs_swapped(to)), "an element is out of place");
            timing
        };
        let from = tensor.as_slice();
        let gather = |(cd, row): (usize, &mut [f64])| {
            row.iter_mut().zip(from[cd..].iter().step_by(order)).for_each(|(to, from)| *to = *from);
        };
        let by_hand = |to: &mut Array<f64, 4>| to.as_mut_slice().par_chunks_mut(order).enumerate().for_each(gather);
        let ours = |to: &mut _| time(&|to| nests::swap_pairs(&tensor, to), to);
        duel(cell, 2 * from.len() * REAL, Array::zeros([side; 4]), ours, ("rayon", |to| time(&by_hand, to)));
    });
}
