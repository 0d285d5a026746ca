//! Loops and examples on CPU threads, beside the same jobs written by hand with rayon.

pub mod dda;
pub mod loops;
pub mod programs;

use crate::harness::{Cell, Timing};
use offload::Device;
use rayon::prelude::*;

const REAL: usize = size_of::<f64>();
/// Elements that are worth a task of rayon's.
const TASK: usize = 4096;

/// Times this library on CPU threads, and `peer`. They take turns on the same `state`, since the machine's load and the
/// placement of pages each change a time by more than the code does.
fn duel<S>(
    cell: &Cell,
    bytes: usize,
    mut state: S,
    ours: impl Fn(&mut S) -> Timing,
    (peer, theirs): (&str, impl Fn(&mut S) -> Timing),
) {
    const TURNS: usize = 5;
    let (mut our_times, mut their_times) = (Vec::new(), Vec::new());
    for _ in 0..TURNS {
        our_times.extend(offload::on(Device::Cpu, || ours(&mut state)).0);
        their_times.extend(theirs(&mut state).0);
    }
    cell.contend("offload", bytes, || Timing(our_times));
    cell.contend(peer, bytes, || Timing(their_times));
}

fn parallel_dot(a: &[f64], b: &[f64]) -> f64 {
    a.par_iter().zip(b).with_min_len(TASK).map(|(a, b)| a * b).sum()
}

/// `to` in consecutive pieces of these lengths.
fn split_into<T>(mut to: &mut [T], lengths: impl Iterator<Item = usize>) -> Vec<&mut [T]> {
    lengths.map(|len| to.split_off_mut(..len).expect("the pieces fit")).collect()
}

/// Stores what `item` makes of each element of `from` that `keeps` accepts, in order, and returns their number.
fn parallel_pack<T: Sync, U: Send>(
    from: &[T],
    to: &mut [U],
    keeps: impl Fn(&T) -> bool + Sync,
    item: impl Fn(usize, &T) -> U + Sync,
) -> usize {
    const CHUNK: usize = 4 * TASK;
    let counts: Vec<_> = from.par_chunks(CHUNK).map(|chunk| chunk.iter().filter(|x| keeps(x)).count()).collect();
    let pieces = split_into(to, counts.iter().copied());
    from.par_chunks(CHUNK).zip(pieces).enumerate().for_each(|(number, (chunk, piece))| {
        let kept = (number * CHUNK..).zip(chunk).filter(|(_, x)| keeps(x));
        piece.iter_mut().zip(kept).for_each(|(to, (at, x))| *to = item(at, x));
    });
    counts.iter().sum()
}

/// A slice that threads write at positions which the program knows to differ.
#[derive(Clone, Copy)]
struct Scattered<T>(*mut [T]);

// SAFETY: `store` is the only access, and its callers keep to different elements.
unsafe impl<T: Send> Sync for Scattered<T> {}

impl<T> Scattered<T> {
    /// # Safety
    /// The slice is still borrowed, and no other thread touches element `at`.
    unsafe fn store(&self, at: usize, value: T) {
        // SAFETY: the caller's. The index is checked.
        unsafe { (*self.0)[at] = value }
    }
}
