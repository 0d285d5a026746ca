//! The examples' loops on CPU threads, beside the same jobs written by hand with rayon.

use crate::{
    examples::{
        deviates::{self, CHUNK, state_after},
        inverse_iteration::{CG_STEPS, InverseIteration},
        matrix::{Class, Matrix, Problem},
        nests,
        npb_random::draw,
        plate::Plate,
        stream::Kernel,
    },
    harness::{Cell, Row, Timing, assert_close, measure, measure_queued, measure_with},
    permutations::are_pairs_swapped,
    primitives::queued_triad,
    programs::time_stream_kernel,
};
use offload::{Array, Device};
use rayon::prelude::*;
use std::hint::black_box;

const STREAM_LEN: usize = 1 << 25;
const REAL: usize = size_of::<f64>();

fn contend_on_threads(cell: &Cell, bytes: usize, checked: impl FnOnce() -> Timing) {
    cell.contend("offload", bytes, || offload::on(Device::Cpu, checked));
}

pub fn tiny(row: &Row) {
    const DEPTH: usize = 500;
    row.sizes([100, 1000], |cell, len| {
        contend_on_threads(cell, 0, || queued_triad(len, DEPTH));
        cell.contend("serial", 0, || {
            let (mut a, b, c) = (vec![0.0f32; len], vec![1.0; len], vec![2.0; len]);
            let timing = measure_queued(DEPTH, || {
                black_box(&mut a).iter_mut().zip(&b).zip(&c).for_each(|((a, b), c)| *a = b + 3.0 * c);
            });
            assert_eq!(a, vec![7.0; len]);
            timing
        });
    });
}

pub fn triad(row: &Row) {
    row.sizes([STREAM_LEN], |cell, len| {
        contend_on_threads(cell, 3 * len * REAL, || time_stream_kernel(len, Kernel::Triad));
        cell.contend("rayon", 3 * len * REAL, || {
            let (mut a, b, c) = (vec![0.1; len], vec![0.2; len], vec![0.3; len]);
            let (timing, ()) = measure(|| (&mut a, &b, &c).into_par_iter().for_each(|(a, b, c)| *a = b + 0.4 * c));
            assert!(a.iter().all(|&a| a == 0.2 + 0.4 * 0.3), "an element is wrong");
            timing
        });
    });
}

fn parallel_dot(a: &[f64], b: &[f64]) -> f64 {
    a.par_iter().zip(b).with_min_len(4096).map(|(a, b)| a * b).sum()
}

pub fn dot(row: &Row) {
    row.sizes([STREAM_LEN], |cell, len| {
        contend_on_threads(cell, 2 * len * REAL, || time_stream_kernel(len, Kernel::Dot));
        cell.contend("rayon", 2 * len * REAL, || {
            let (a, b) = (vec![0.1; len], vec![0.2; len]);
            let (timing, dot) = measure(|| parallel_dot(&a, &b));
            assert_close(dot, 0.02 * len as f64, 1e-8);
            timing
        });
    });
}

pub fn permute(row: &Row) {
    row.sizes([45usize], |cell, side| {
        let (order, bytes) = (side * side, 2 * side.pow(4) * REAL);
        contend_on_threads(cell, bytes, || {
            let (tensor, mut swapped) = (nests::counting([side; 4]), Array::zeros([side; 4]));
            let (timing, ()) = measure(|| nests::swap_pairs(&tensor, &mut swapped));
            assert!(are_pairs_swapped(&swapped), "an element is out of place");
            timing
        });
        cell.contend("rayon", bytes, || {
            let (from, mut to) = (nests::counting([side; 4]).to_vec(), vec![0.0; order * order]);
            let gather = |(cd, row): (usize, &mut [f64])| {
                row.iter_mut().zip(from[cd..].iter().step_by(order)).for_each(|(to, from)| *to = *from);
            };
            let (timing, ()) = measure(|| to.par_chunks_mut(order).enumerate().for_each(gather));
            assert!(are_pairs_swapped(&Array::from(to).reshape([side; 4])), "an element is out of place");
            timing
        });
    });
}

fn parallel_sweep(u: &[f64], next: &mut [f64], side: usize) -> f64 {
    let sweep_row = |(j, out): (usize, &mut [f64])| {
        let [above, here, below] = [j, j + 1, j + 2].map(|row| &u[row * side..][..side]);
        (1..side - 1).fold(0.0f64, |change, i| {
            out[i] = 0.25 * (here[i + 1] + here[i - 1] + above[i] + below[i]);
            change.max((out[i] - here[i]).abs())
        })
    };
    next[side..side * (side - 1)].par_chunks_exact_mut(side).enumerate().map(sweep_row).reduce(|| 0.0, f64::max)
}

pub fn jacobi(row: &Row) {
    const SWEEPS: usize = 101;
    const LAST_CHANGE: f64 = 2.397062376472e-3;
    row.sizes([512, 2048], |cell, side| {
        let check = |(timing, change): (Timing, f64)| {
            assert_close(change, LAST_CHANGE, 1e-10);
            timing.per(SWEEPS)
        };
        let bytes = 2 * side * side * REAL;
        contend_on_threads(cell, bytes, || {
            check(measure_with(|| Plate::new(side), |mut plate| plate.relax(SWEEPS, 0.0).1))
        });
        cell.contend("rayon", bytes, || {
            let plate = || (0..side * side).map(|p| f64::from(p < side)).collect::<Vec<_>>();
            let relax = |(mut u, mut next): (Vec<f64>, Vec<f64>)| {
                (0..SWEEPS).fold(0.0, |_, _| {
                    std::mem::swap(&mut u, &mut next);
                    parallel_sweep(&next, &mut u, side)
                })
            };
            check(measure_with(|| (plate(), plate()), relax))
        });
    });
}

/// The first step of the inverse iteration, less the shift.
fn parallel_first_step(matrix: &Matrix, rows: usize) -> f64 {
    let (starts, columns, values) = (matrix.starts.as_slice(), matrix.columns.as_slice(), matrix.values.as_slice());
    let [mut y, mut r, mut p, mut q] = [0.0, 1.0, 1.0, 0.0].map(|value| vec![value; rows]);
    let mut rho = parallel_dot(&r, &r);
    for _ in 0..CG_STEPS {
        let product = |(row, q): (usize, &mut f64)| {
            let entries = starts[row]..starts[row + 1];
            *q = values[entries.clone()].iter().zip(&columns[entries]).map(|(a, &column)| a * p[column as usize]).sum();
            *q * p[row]
        };
        let alpha = rho / q.par_iter_mut().enumerate().map(product).sum::<f64>();
        let update = |(y, r, p, q): (&mut f64, &mut f64, &f64, &f64)| {
            *y += alpha * p;
            *r -= alpha * q;
            *r * *r
        };
        let rr: f64 = (&mut y, &mut r, &p, &q).into_par_iter().with_min_len(4096).map(update).sum();
        let beta = rr / std::mem::replace(&mut rho, rr);
        (&mut p, &r).into_par_iter().with_min_len(4096).for_each(|(p, r)| *p = r + beta * *p);
    }
    1.0 / y.iter().sum::<f64>()
}

pub fn cg(row: &Row) {
    row.cases([("A", Class::A)], |cell, class| {
        let problem = Problem::new(class);
        let matrix = problem.matrix();
        let (by_hand, unshifted) = measure(|| parallel_first_step(&matrix, problem.rows));
        contend_on_threads(cell, 0, || {
            let (timing, zeta) = measure(|| InverseIteration::new(&problem).step(&matrix));
            assert_close(zeta, problem.shift + unshifted, 1e-10);
            timing
        });
        cell.contend("rayon", 0, || by_hand);
    });
}

type Tally = ([f64; 2], [u32; 10]);

fn tally_chunk((mut sums, mut rings): Tally, chunk: u64) -> Tally {
    let mut state = state_after(2 * CHUNK * chunk);
    for _ in 0..CHUNK {
        let (p, q) = (2.0 * draw(&mut state) - 1.0, 2.0 * draw(&mut state) - 1.0);
        let t = p * p + q * q;
        if t <= 1.0 {
            let scale = (-2.0 * t.ln() / t).sqrt();
            sums = [sums[0] + p * scale, sums[1] + q * scale];
            rings[(p.abs().max(q.abs()) * scale) as usize] += 1;
        }
    }
    (sums, rings)
}

pub fn ep(row: &Row) {
    row.cases([("S", deviates::Class::S)], |cell, class| {
        let check = |(timing, (sums, _)): (Timing, Tally)| {
            assert!(class.accepts(sums), "the sums are {sums:?}");
            timing
        };
        contend_on_threads(cell, 0, || check(measure(|| deviates::tally(class))));
        let merge = |a: Tally, b: Tally| ([a.0[0] + b.0[0], a.0[1] + b.0[1]], std::array::from_fn(|k| a.1[k] + b.1[k]));
        let chunks = || (0..class.published().0 / CHUNK).into_par_iter();
        cell.contend("rayon", 0, || {
            check(measure(|| chunks().fold(Tally::default, tally_chunk).reduce(Tally::default, merge)))
        });
    });
}
