//! The power spectrum of each atom's neighbourhood:
//! `c[n,l,m] = sum over neighbours of g[n](r) Y[l,m](u)`, and `P[n,l] = 4 pi / (2l + 1) sum over m of |c[n,l,m]|^2`.
//!
//! `Y[l,m]` is `(ux + i uy)^m` times a polynomial in `uz`, so it needs no angles. The loop over neighbours sums only
//! the moments `g (ux + i uy)^m uz^k`, at one `mul_add` each, and the polynomials are applied afterwards. Negative `m`
//! add nothing new. The even degrees need only the moments with `m + k` even, and the odd ones the rest. So an iteration
//! takes one width and one parity: 55 sums, which fit in registers because every inner loop has constant bounds.
#![allow(clippy::needless_range_loop, reason = "the subscripts follow the formulae")]

use super::neighbours::{Basis, Neighbours, Point, WIDTHS};
use num_complex::Complex64;
use offload::{Array, offload};
use std::f64::consts::PI;

/// The number of degrees `l`, which is even.
pub const L: usize = 10;
/// The most terms in a polynomial, whose powers are all even or all odd.
const TERMS: usize = L / 2;

/// The moments of one parity. Each has two parts, but for those with `m = 0`, which are real.
pub const MOMENTS: usize = 2 * TERMS * (TERMS + 1) - TERMS;

/// The power spectra of a batch of structures, and the working storage, which can be used again as atoms move.
pub struct Descriptor {
    neighbours: Neighbours,
    polynomials: Array<f64, 3>,
    /// By structure, atom, width and degree.
    pub power: Array<f64, 4>,
}

/// Element `[l, m, j]` is the coefficient of `uz^(2j)` or `uz^(2j + 1)` in the orthonormal `Y[l,m]`, with the
/// Condon-Shortley sign.
pub fn polynomials() -> Array<f64, 3> {
    let mut table = Array::zeros([L, L, TERMS]);
    for m in 0..L {
        let mut leading = (1..=m).map(|k| -(1.0 + 0.5 / k as f64).sqrt()).product::<f64>() / (4.0 * PI).sqrt();
        for l in m..L {
            if l > m {
                leading *= ((4 * l * l - 1) as f64 / (l * l - m * m) as f64).sqrt();
            }
            table[[l, m, (l - m) / 2]] = leading;
            for j in 1..=(l - m) / 2 {
                let power = l - m - 2 * j;
                let ratio = ((power + 2) * (power + 1)) as f64 / (2 * j * (2 * (l - j) + 1)) as f64;
                table[[l, m, power / 2]] = -ratio * table[[l, m, power / 2 + 1]];
            }
        }
    }
    table
}

/// Where the real (`part` 0) or imaginary part of a moment is kept, whose power of `uz` is `2j` or `2j + 1`.
#[offload(routine)]
fn moment(m: usize, j: usize, part: usize) -> usize {
    let before = m / 2 * (2 * TERMS + 1 - m / 2) + m % 2 * (TERMS - m / 2);
    part * TERMS * TERMS + before + j
}

/// A neighbour in the direction `u` adds the product of these to each moment of this parity.
#[offload(routine)]
pub fn factors(u: Point, g: f64, parity: usize) -> [[f64; MOMENTS]; 2] {
    let (mut around, mut along) = ([0.0; MOMENTS], [0.0; MOMENTS]);
    let (even, odd) = if parity == 0 { (g, g * u[2]) } else { (g * u[2], g) };
    let (mut this, mut next) = ([even, 0.0], [odd * u[0], odd * u[1]]);
    let square = [u[0].mul_add(u[0], -u[1] * u[1]), 2.0 * u[0] * u[1]];
    for m in 0..L {
        let mut power = 1.0;
        for j in 0..TERMS {
            for part in 0..2 {
                if m + 2 * j < L && part <= m {
                    around[moment(m, j, part)] = this[part];
                    along[moment(m, j, part)] = power;
                }
            }
            power *= u[2] * u[2];
        }
        let [re, im] = this;
        (this, next) = (next, [re.mul_add(square[0], -im * square[1]), re.mul_add(square[1], im * square[0])]);
    }
    [around, along]
}

/// `c[l,m]` for `l = 2 pair + parity`, from the moments of that parity.
#[offload(routine)]
pub fn coefficient(table: &Array<f64, 3>, moments: &[f64; MOMENTS], pair: usize, parity: usize, m: usize) -> Complex64 {
    let mut c = [0.0; 2];
    for j in 0..TERMS {
        for part in 0..2 {
            if m / 2 + j <= pair && part <= m {
                c[part] = table[[2 * pair + parity, m, j]].mul_add(moments[moment(m, j, part)], c[part]);
            }
        }
    }
    Complex64::new(c[0], c[1])
}

/// `P[l]` for `l = 2 pair + parity`.
#[offload(routine)]
pub fn power(table: &Array<f64, 3>, moments: &[f64; MOMENTS], pair: usize, parity: usize) -> f64 {
    let mut sum = 0.0;
    for m in 0..L {
        if m / 2 <= pair {
            sum += if m == 0 { 1.0 } else { 2.0 } * coefficient(table, moments, pair, parity, m).norm_sqr();
        }
    }
    4.0 * PI / (2 * (2 * pair + parity) + 1) as f64 * sum
}

impl Descriptor {
    /// Storage for `structures` structures of `atoms` atoms each.
    pub fn new(basis: Basis, structures: usize, atoms: usize) -> Self {
        Self {
            neighbours: Neighbours::new(basis, structures, atoms),
            polynomials: polynomials(),
            power: Array::zeros([structures, atoms, WIDTHS, L]),
        }
    }

    /// Fills `power` for `positions`, given by structure and atom. Nothing waits for the device.
    #[offload]
    pub fn compute(&mut self, positions: &Array<Point, 2>) {
        self.neighbours.update(positions);
        let Neighbours { counts, directions, radial, .. } = &self.neighbours;
        let [structures, atoms] = counts.shape();
        #[offload]
        for s in 0..structures {
            for h in 0..atoms {
                for n in 0..WIDTHS {
                    for parity in 0..2 {
                        let mut moments = [0.0; MOMENTS];
                        #[offload(reduce(+: moments))]
                        for slot in 0..counts[[s, h]] {
                            let u = |axis: usize| directions[[s, h, axis, slot]];
                            let [around, along] = factors([u(0), u(1), u(2)], radial[[s, h, n, slot]], parity);
                            for at in 0..MOMENTS {
                                moments[at] = around[at].mul_add(along[at], moments[at]);
                            }
                        }
                        for pair in 0..TERMS {
                            self.power[[s, h, n, 2 * pair + parity]] = power(&self.polynomials, &moments, pair, parity);
                        }
                    }
                }
            }
        }
    }

    /// One of the coefficients behind the latest power spectra, for the structure, atom and width `[s, h, n]`.
    pub fn coefficient(&self, [s, h, n]: [usize; 3], l: usize, m: usize) -> Complex64 {
        let Neighbours { counts, directions, radial, .. } = &self.neighbours;
        let mut moments = [0.0; MOMENTS];
        for slot in 0..counts[[s, h]] {
            let u = [0, 1, 2].map(|axis| directions[[s, h, axis, slot]]);
            let [around, along] = factors(u, radial[[s, h, n, slot]], l % 2);
            moments = std::array::from_fn(|at| moments[at] + around[at] * along[at]);
        }
        coefficient(&self.polynomials, &moments, l / 2, l % 2, m)
    }
}
