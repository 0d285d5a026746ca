//! The rows that time whole examples on CPU threads.

use super::{REAL, Scattered, TASK, duel, parallel_dot, parallel_pack};
use crate::{
    examples::{
        cluster,
        deviates::{self, CHUNK, state_after},
        helmholtz::System,
        ice::{self, REPEATS, THRESHOLD},
        inverse_iteration::{CG_STEPS, InverseIteration},
        matrix::{Class, Matrix, Problem},
        neighbours::{Basis, Point, WIDTHS},
        npb_random::draw,
        plate::Plate,
        spectrum::{self, Descriptor, L, MOMENTS},
    },
    harness::{Row, Timing, assert_close, measure, measure_with},
};
use num_complex::Complex64;
use offload::Array;
use rayon::prelude::*;
use std::f64::consts::PI;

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
        // As in the example, the zeros of one plate are not touched until the sweeps begin.
        let plates = || {
            let mut u = vec![0.0; side * side];
            u[..side].fill(1.0);
            (u.clone(), u)
        };
        let relax = |(mut u, mut next): (Vec<f64>, Vec<f64>)| {
            (0..SWEEPS).fold(0.0, |_, _| {
                std::mem::swap(&mut u, &mut next);
                parallel_sweep(&next, &mut u, side)
            })
        };
        let ours = |_: &mut ()| check(measure_with(|| Plate::new(side), |mut plate| plate.relax(SWEEPS, 0.0).1));
        let by_hand = |_: &mut ()| check(measure_with(plates, relax));
        duel(cell, 2 * side * side * REAL, (), ours, ("rayon", by_hand));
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
        let rr: f64 = (&mut y, &mut r, &p, &q).into_par_iter().with_min_len(TASK).map(update).sum();
        let beta = rr / std::mem::replace(&mut rho, rr);
        (&mut p, &r).into_par_iter().with_min_len(TASK).for_each(|(p, r)| *p = r + beta * *p);
    }
    1.0 / y.iter().sum::<f64>()
}

pub fn cg(row: &Row) {
    row.cases([("A", Class::A)], |cell, class| {
        let problem = Problem::new(class);
        let matrix = problem.matrix();
        let first_step = || InverseIteration::new(&problem).step(&matrix);
        let expected = offload::on(offload::Device::Serial, first_step);
        let check = |(timing, zeta): (Timing, f64)| {
            assert_close(zeta, expected, 1e-10);
            timing
        };
        let by_hand = |_: &mut ()| check(measure(|| problem.shift + parallel_first_step(&matrix, problem.rows)));
        duel(cell, 0, (), |_| check(measure(first_step)), ("rayon", by_hand));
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
        let merge = |a: Tally, b: Tally| ([a.0[0] + b.0[0], a.0[1] + b.0[1]], std::array::from_fn(|k| a.1[k] + b.1[k]));
        let chunks = || (0..class.published().0 / CHUNK).into_par_iter();
        let by_hand = || chunks().fold(Tally::default, tally_chunk).reduce(Tally::default, merge);
        duel(cell, 0, (), |_| check(measure(|| deviates::tally(class))), ("rayon", |_| check(measure(by_hand))));
    });
}

/// One cycle of the sea-ice model, stage by stage.
fn parallel_cycle(x: &[f64], y: &mut [f64], cells: &mut [u32], packed: &mut [Vec<f64>; 10]) {
    const SHORT_TASK: usize = TASK / 4;
    let npti = parallel_pack(x, cells, |&x| x > THRESHOLD, |p, _| p as u32);
    let cells = &cells[..npti];
    for _ in 0..REPEATS {
        let [z1, z2, z3, z4, z5, z6, z7, z8, z9, z10] = packed.each_mut().map(|z| &mut z[..npti]);
        let fields = (z1, z2, z3, z4, z5, z6, z7, z8, z9, z10).into_par_iter();
        fields.zip(cells).with_min_len(SHORT_TASK).for_each(|(fields, &p)| {
            <[&mut f64; 10]>::from(fields).into_iter().for_each(|z| *z = y[p as usize]);
        });
    }
    let [z1, z2, z3, z4, z5, z6, z7, z8, z9, z10] = packed.each_mut().map(|z| &mut z[..npti]);
    for _ in 0..REPEATS {
        z10.par_iter_mut().enumerate().with_min_len(SHORT_TASK).for_each(|(k, z10)| {
            let (t1, t2, t3) =
                if k == 0 { (1.0, 2.0, 3.0) } else { (z4[k] / z5[k - 1], z6[k] / z7[k - 1], 3.0 * z8[k] / z9[k - 1]) };
            let (decay1, decay2) = ((-t1 / 10.0).exp(), (-t2 / 10.0).exp());
            *z10 = (*z10 + *z10 / z2[k] + z3[k] * decay1 + z1[k] * decay2 * t3.sqrt()).trunc();
        });
    }
    let scattered = Scattered(y);
    for _ in 0..REPEATS {
        cells.par_iter().enumerate().with_min_len(SHORT_TASK).for_each(|(k, &p)| {
            for z in [&z1, &z2, &z3, &z4, &z5, &z6, &z7, &z8, &z9, &z10] {
                // SAFETY: the cells ascend strictly.
                unsafe { scattered.store(p as usize, z[k]) }
            }
        });
    }
}

pub fn sea_ice(row: &Row) {
    row.cases([(364, 526), (999, 1899)].map(|grid| (format!("{}x{}", grid.0, grid.1), grid)), |cell, (ni, nj)| {
        let (x, y) = ice::generate(ni, nj);
        let mut ocean = ice::Ocean::new(x.clone(), y.clone());
        offload::on(offload::Device::Serial, || ocean.cycle());
        let expected = ocean.y.to_vec();
        let ours = |(ocean, ..): &mut (ice::Ocean, _, _)| {
            let (timing, _) = measure_with(
                || Array::from(y.clone()),
                |fresh| {
                    // Freeing the old field is no part of the cycle.
                    let old = std::mem::replace(&mut ocean.y, fresh);
                    ocean.cycle();
                    old
                },
            );
            assert!(ocean.y.as_slice() == expected, "a cell is wrong");
            timing
        };
        let by_hand = |(_, cells, packed): &mut (_, Vec<u32>, _)| {
            let (timing, y) = measure_with(
                || y.clone(),
                |mut y| {
                    parallel_cycle(&x, &mut y, cells, packed);
                    y
                },
            );
            assert!(y == expected, "a cell is wrong");
            timing
        };
        let state = (ocean, vec![0; x.len()], std::array::from_fn(|_| vec![0.0; x.len()]));
        duel(cell, 0, state, ours, ("rayon", by_hand));
    });
}

/// Stores `A u` for the operator of the BiCGStab example, and returns the two sums of `terms` over its elements.
fn parallel_product(
    u: &[Complex64],
    to: &mut [Complex64],
    bits: u32,
    terms: impl Fn(usize, Complex64) -> (Complex64, f64) + Sync,
) -> (Complex64, f64) {
    let element = |(i, to): (usize, &mut Complex64)| {
        *to = (0..3).fold(Complex64::new(8.0, 1.0) * u[i], |sum, axis| {
            let step = 1usize << (axis * bits);
            let coordinate = (step << bits) - step;
            let rest = i & !coordinate;
            sum - (u[rest | ((i + step) & coordinate)] + u[rest | (i.wrapping_sub(step) & coordinate)])
        });
        terms(i, *to)
    };
    sum_pairs(to.par_iter_mut().enumerate().with_min_len(TASK / 4).map(element))
}

fn sum_pairs(pairs: impl ParallelIterator<Item = (Complex64, f64)>) -> (Complex64, f64) {
    pairs.reduce(Default::default, |a, b| (a.0 + b.0, a.1 + b.1))
}

/// The relative residual after `iterations`.
fn parallel_bicgstab(b: &[Complex64], work: [Vec<Complex64>; 6], bits: u32, iterations: usize) -> f64 {
    let [mut r, mut p, mut x, mut v, mut s, mut t] = work;
    let b_norm_sqr: f64 = b.par_iter().with_min_len(TASK).map(Complex64::norm_sqr).sum();
    let (mut rho, mut rr) = (Complex64::from(b_norm_sqr), b_norm_sqr);
    for _ in 0..iterations {
        let alpha = rho / parallel_product(&p, &mut v, bits, |i, v| (b[i].conj() * v, 0.0)).0;
        (&mut s, &r, &v).into_par_iter().with_min_len(TASK).for_each(|(s, r, v)| *s = r - alpha * v);
        let (ts, tt) = parallel_product(&s, &mut t, bits, |i, t| (t.conj() * s[i], t.norm_sqr()));
        let (omega, old_rho) = (ts / tt, rho);
        let rows = (&mut x, &mut r, &p, &s, &t, b).into_par_iter().with_min_len(TASK / 4);
        (rho, rr) = sum_pairs(rows.map(|(x, r, p, s, t, b)| {
            (*r, *x) = (s - omega * t, *x + (alpha * p + omega * s));
            (b.conj() * *r, r.norm_sqr())
        }));
        let beta = rho / old_rho * (alpha / omega);
        (&mut p, &r, &v).into_par_iter().with_min_len(TASK).for_each(|(p, r, v)| *p = r + beta * (*p - omega * v));
    }
    (rr / b_norm_sqr).sqrt()
}

pub fn bicgstab(row: &Row) {
    const ITERATIONS: usize = 20;
    row.sizes([16usize, 64], |cell, side| {
        let check = |(timing, residual): (Timing, f64)| {
            assert!(residual < 1e-8, "the residual is {residual:e}");
            timing.per(ITERATIONS)
        };
        let at = (0..side.pow(3)).map(|i| i as f64);
        let b: Vec<_> = at.map(|at| Complex64::new((1e-3 * at * at).sin(), (3.0 * at).cos())).collect();
        let work = || std::array::from_fn(|k| b.par_iter().map(|&b| if k < 2 { b } else { Complex64::ZERO }).collect());
        let ours = |_: &mut ()| check(measure_with(|| System::new(side), |it| it.solve(ITERATIONS, 0.0).residual));
        let by_hand =
            |_: &mut ()| check(measure_with(work, |work| parallel_bicgstab(&b, work, side.ilog2(), ITERATIONS)));
        duel(cell, 0, (), ours, ("rayon", by_hand));
    });
}

/// The power spectrum of atom `h`. A neighbour's moments are found once, and serve every width.
fn spectrum_of(atoms: &[Point], h: usize, polynomials: &Array<f64, 3>, power: &mut [f64]) {
    let Basis { widths, cutoff, .. } = Basis::GOLD;
    let mut moments = [[[0.0; MOMENTS]; 2]; WIDTHS];
    for (j, other) in atoms.iter().enumerate() {
        let d = [0, 1, 2].map(|axis| atoms[h][axis] - other[axis]);
        let r_sqr = d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
        if j == h || r_sqr > cutoff * cutoff {
            continue;
        }
        let r = r_sqr.sqrt();
        let (u, taper) = (d.map(|x| x / r), 0.5 + 0.5 * (PI * r / cutoff).cos());
        let terms = [0, 1].map(|parity| -> [f64; MOMENTS] {
            let [around, along] = spectrum::factors(u, taper, parity);
            std::array::from_fn(|at| around[at] * along[at])
        });
        for (sums, width) in moments.iter_mut().zip(widths) {
            let g = (-width * r_sqr).exp();
            sums.as_flattened_mut().iter_mut().zip(terms.as_flattened()).for_each(|(sum, term)| *sum += g * term);
        }
    }
    for (at, power) in power.iter_mut().enumerate() {
        *power = spectrum::power(polynomials, &moments[at / L][at % 2], at % L / 2, at % 2);
    }
}

pub fn descriptor(row: &Row) {
    row.sizes([147, 10_000], |cell, atoms| {
        let (points, polynomials) = (cluster::lattice(0, atoms), spectrum::polynomials());
        let positions = Array::from(points.clone()).reshape([1, atoms]);
        let check = |timing: Timing, power: &[f64]| {
            let deviation = cluster::deviation(Basis::GOLD, &points, atoms / 3, &power[atoms / 3 * WIDTHS * L..]);
            assert!(deviation < 1e-10, "the spectrum is off by {deviation:e}");
            timing
        };
        let ours = |(descriptor, _): &mut (Descriptor, _)| {
            check(measure(|| descriptor.compute(&positions)).0, descriptor.power.as_slice())
        };
        let by_hand = |(_, power): &mut (_, Vec<f64>)| {
            let (timing, ()) = measure(|| {
                let spectra = power.par_chunks_mut(WIDTHS * L).enumerate();
                spectra.for_each(|(h, power)| spectrum_of(&points, h, &polynomials, power))
            });
            check(timing, power)
        };
        let state = (Descriptor::new(Basis::GOLD, 1, atoms), vec![0.0; atoms * WIDTHS * L]);
        duel(cell, 0, state, ours, ("rayon", by_hand));
    });
}
