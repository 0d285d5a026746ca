//! The row that times the DDA example's FFT product on CPU threads.

use super::duel;
use crate::{
    examples::scattering::{green, interaction::Interaction},
    harness::{Row, measure},
};
use num_complex::Complex64;
use offload::{Array, Device};
use rayon::prelude::*;
use rustfft::{Fft, FftPlanner};
use std::sync::Arc;

const SPACING: f64 = 0.4;
const ALPHA: Complex64 = Complex64::new(5e-3, 2e-5);

/// The product by hand, for a full box of `n` cells a side. Like the example, it skips the transforms of the padding.
struct Product {
    n: usize,
    spectrum: Array<Complex64, 4>,
    transforms: [Arc<dyn Fft<f64>>; 2],
    /// By z, the component, kx and ky.
    planes: Vec<Complex64>,
}

impl Product {
    /// `dipoles` and `field` are by z, the component, y and x.
    fn apply(&mut self, dipoles: &[Complex64], field: &mut [Complex64]) {
        let Self { n, ref spectrum, transforms: [ref forward, ref inverse], ref mut planes } = *self;
        let (m, spectrum) = (2 * n, spectrum.as_slice());
        let rows = || vec![Complex64::ZERO; n * m];
        planes.par_chunks_mut(m * m).zip(dipoles.par_chunks(n * n)).for_each_init(rows, |rows, (plane, from)| {
            for (row, from) in rows.chunks_mut(m).zip(from.chunks(n)) {
                row[..n].copy_from_slice(from);
                row[n..].fill(Complex64::ZERO);
            }
            forward.process(rows);
            for (kx, column) in plane.chunks_mut(m).enumerate() {
                column.iter_mut().zip(rows[kx..].iter().step_by(m)).for_each(|(to, from)| *to = *from);
                column[n..].fill(Complex64::ZERO);
            }
            forward.process(plane);
        });

        let mut by_kx = Vec::from_iter((0..m).map(|_| Vec::with_capacity(3 * n)));
        planes.chunks_mut(m).enumerate().for_each(|(at, column)| by_kx[at % m].push(column));
        let mirrored = |k: usize| if k <= n { (k, 1.0) } else { (m - k, -1.0) };
        let pencils = || vec![Complex64::ZERO; 3 * m * m];
        by_kx.into_par_iter().enumerate().for_each_init(pencils, |pencils, (kx, mut columns)| {
            let position = |column: usize, ky: usize| (3 * ky + column % 3) * m + column / 3;
            pencils.fill(Complex64::ZERO);
            for (at, column) in columns.iter().enumerate() {
                column.iter().enumerate().for_each(|(ky, value)| pencils[position(at, ky)] = *value);
            }
            forward.process(pencils);
            for (ky, p) in pencils.chunks_mut(3 * m).enumerate() {
                for kz in 0..m {
                    let ((x, sx), (y, sy), (z, sz)) = (mirrored(kx), mirrored(ky), mirrored(kz));
                    // The box is a cube, so exchanging x and z in the tensor makes its last axis kz.
                    let g = |component: usize| spectrum[((6 * x + component) * (n + 1) + y) * (n + 1) + z];
                    let (xx, yy, zz, xy, xz, yz) = (g(2), g(1), g(0), g(5), g(4), g(3));
                    let (px, py, pz) = (p[kz] * sx, p[m + kz] * sy, p[2 * m + kz] * sz);
                    p[kz] = (xx * px + xy * py + xz * pz) * sx;
                    p[m + kz] = (xy * px + yy * py + yz * pz) * sy;
                    p[2 * m + kz] = (xz * px + yz * py + zz * pz) * sz;
                }
            }
            inverse.process(pencils);
            for (at, column) in columns.iter_mut().enumerate() {
                column.iter_mut().enumerate().for_each(|(ky, value)| *value = pencils[position(at, ky)]);
            }
        });

        planes.par_chunks_mut(m * m).zip(field.par_chunks_mut(n * n)).for_each_init(rows, |rows, (plane, to)| {
            inverse.process(plane);
            for (kx, column) in plane.chunks(m).enumerate() {
                rows[kx..].iter_mut().step_by(m).zip(column).for_each(|(to, from)| *to = *from);
            }
            inverse.process(rows);
            to.chunks_mut(n).zip(rows.chunks(m)).for_each(|(to, row)| to.copy_from_slice(&row[..n]));
        });
    }
}

pub fn product(row: &Row) {
    row.sizes([16usize, 64], |cell, n| {
        let dipoles = Array::from_iter((0..3 * n.pow(3)).map(|at| Complex64::cis(at as f64)));
        let (mut planner, mut expected) = (FftPlanner::new(), vec![Complex64::ZERO; dipoles.len()]);
        let (interaction, spectrum) = offload::on(Device::Cpu, || {
            (Interaction::new(n, SPACING, ALPHA, |_| true), green::spectrum(n, SPACING, ALPHA, false))
        });
        let transforms = [planner.plan_fft_forward(2 * n), planner.plan_fft_inverse(2 * n)];
        let mut by_hand = Product { n, spectrum, transforms, planes: vec![Complex64::ZERO; 12 * n.pow(3)] };
        by_hand.apply(dipoles.as_slice(), &mut expected);
        let ours = |(interaction, _): &mut (Interaction, Product)| {
            let (timing, ()) = measure(|| _ = interaction.radiate(&dipoles));
            let (field, sites) = interaction.radiate(&dipoles);
            let errors = sites.iter().zip(&expected).map(|(&site, expected)| (field[site as usize] - expected).norm());
            assert!(errors.into_iter().all(|error| error < 1e-12), "the two fields differ");
            timing
        };
        let theirs = |(_, by_hand): &mut (Interaction, Product)| {
            let mut field = expected.clone();
            measure(|| by_hand.apply(dipoles.as_slice(), &mut field)).0
        };
        duel(cell, 0, (interaction, by_hand), ours, ("rayon", theirs));
    });
}
