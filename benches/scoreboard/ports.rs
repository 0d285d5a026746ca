//! The programs that the tests port from serial code, each checked against a run on the CPU.
#![allow(dead_code, reason = "the plain twins serve the tests")]

#[path = "../../tests/suite/ports/k_means.rs"]
mod k_means;
#[path = "../../tests/suite/ports/n_body.rs"]
mod n_body;
#[path = "../../tests/suite/ports/shallow_water.rs"]
mod shallow_water;

use crate::harness::{Cell, Row, measure};
use offload::{Array, Device, on};

/// Times `step` on the state that `start` makes, once its first step agrees with the CPU's.
fn contend<S: PartialEq>(cell: &Cell, bytes: usize, start: impl Fn() -> S, step: impl Fn(&mut S)) {
    cell.contend("offload", bytes, || {
        let (mut state, mut expected) = (start(), start());
        on(Device::Cpu, || step(&mut expected));
        step(&mut state);
        assert!(state == expected, "the first step differs from the CPU's");
        measure(|| step(&mut state)).0
    });
}

pub fn bodies(row: &Row) {
    row.sizes([1001, 30_001], |cell, n| {
        let start = || (Array::from(n_body::cloud(n)), Array::zeros([n]));
        contend(cell, 0, start, |(bodies, accelerations)| n_body::step(bodies, accelerations, 0.01));
    });
}

pub fn water(row: &Row) {
    row.sizes([129, 3001], |cell, n| {
        let start = || (Array::from(shallow_water::dam(n)), Array::zeros([n * n]));
        contend(cell, 2 * n * n * size_of::<[f64; 3]>(), start, |(old, new)| shallow_water::step(old, new, n, 0.05));
    });
}

/// The size is points by dimensions by clusters.
pub fn clusters(row: &Row) {
    let cases = [[10_001, 3, 5], [3_000_001, 3, 16], [1_000_001, 16, 100]];
    row.cases(cases.map(|[n, dim, k]| (format!("{n}x{dim}x{k}"), [n, dim, k])), |cell, [n, dim, k]| {
        let points = Array::from(k_means::blobs(n, dim));
        let start = || (Array::from(k_means::blobs(k, dim)), Array::filled([n], usize::MAX));
        contend(cell, n * (dim + 1) * size_of::<f64>(), start, |(centres, labels)| {
            _ = k_means::step(&points, centres, labels, dim)
        });
    });
}
