//! The power spectrum of each atom's neighbourhood:
//! `c[n,l,m] = sum over neighbours of g[n](r) Y[l,m](u)`, and `P[n,l] = 4 pi / (2l + 1) sum over m of |c[n,l,m]|^2`.
//!
//! `Y[l,m]` is `(ux + i uy)^m` times a polynomial in `uz`, so it needs no angles. The loop over neighbours sums only
//! the moments `g (ux + i uy)^m uz^k`, at a product and a sum each, and the polynomials are applied afterwards. Negative
//! `m` add nothing new. An iteration takes one width and either the real or the imaginary parts: 55 sums, which fit
//! in registers because every inner loop has constant bounds.
#![allow(clippy::needless_range_loop, reason = "the subscripts follow the formulae")]

use super::neighbours::{Basis, Neighbours, Point, WIDTHS};
use offload::{Array, offload};
use std::f64::consts::PI;

/// The number of degrees `l`.
pub const L: usize = 10;
/// The most terms in a polynomial, whose powers are all even or all odd.
const TERMS: usize = L.div_ceil(2);

/// The number of moments of one part.
pub const MOMENTS: usize = L * (L + 1) / 2;

/// The power spectra of a batch of structures, and the working storage, which can be used again as atoms move.
pub struct Descriptor {
    neighbours: Neighbours,
    polynomials: Array<f64, 3>,
    /// By structure, atom, width, part and degree: what the real and the imaginary parts add to the power.
    shares: Array<f64, 5>,
    /// By structure, atom, width and degree.
    pub power: Array<f64, 4>,
}

/// Element `[l, m, j]` is the coefficient of `uz^(l - m - 2j)` in the orthonormal `Y[l,m]`, with the Condon-Shortley
/// sign.
pub fn polynomials() -> Array<f64, 3> {
    let mut table = Array::zeros([L, L, TERMS]);
    for m in 0..L {
        let mut leading = (1..=m).map(|k| -(1.0 + 0.5 / k as f64).sqrt()).product::<f64>() / (4.0 * PI).sqrt();
        for l in m..L {
            if l > m {
                leading *= ((4 * l * l - 1) as f64 / (l * l - m * m) as f64).sqrt();
            }
            table[[l, m, 0]] = leading;
            for j in 1..=(l - m) / 2 {
                let power = l - m - 2 * j;
                let ratio = ((power + 2) * (power + 1)) as f64 / (2 * j * (2 * (l - j) + 1)) as f64;
                table[[l, m, j]] = -ratio * table[[l, m, j - 1]];
            }
        }
    }
    table
}

/// Where the moment of `(ux + i uy)^m uz^k` is kept.
#[offload(routine)]
fn moment(m: usize, k: usize) -> usize {
    m * (2 * L + 1 - m) / 2 + k
}

/// What a neighbour in the direction `u` adds to the real (`part` 0) or the imaginary moments.
#[offload(routine)]
pub fn moments_of(u: Point, g: f64, part: usize) -> [f64; MOMENTS] {
    let mut moments = [0.0; MOMENTS];
    // Both parts of (ux + i uy)^m obey Chebyshev's recurrence.
    let (twice_x, modulus_sqr) = (2.0 * u[0], u[0] * u[0] + u[1] * u[1]);
    let (mut this, mut next) = if part == 0 { (g, g * u[0]) } else { (0.0, g * u[1]) };
    for m in 0..L {
        let mut term = this;
        for k in 0..L {
            if m + k < L {
                moments[moment(m, k)] = term;
                term *= u[2];
            }
        }
        (this, next) = (next, twice_x.mul_add(next, -modulus_sqr * this));
    }
    moments
}

/// One part of `c[l,m]`, from the same part of the moments.
#[offload(routine)]
pub fn coefficient(polynomials: &Array<f64, 3>, moments: &[f64; MOMENTS], l: usize, m: usize) -> f64 {
    let mut sum = 0.0;
    for j in 0..TERMS {
        if m + 2 * j <= l {
            sum = polynomials[[l, m, j]].mul_add(moments[moment(m, l - m - 2 * j)], sum);
        }
    }
    sum
}

impl Descriptor {
    /// Storage for `structures` structures of `atoms` atoms each.
    pub fn new(basis: Basis, structures: usize, atoms: usize) -> Self {
        Self {
            neighbours: Neighbours::new(basis, structures, atoms),
            polynomials: polynomials(),
            shares: Array::zeros([structures, atoms, WIDTHS, 2, L]),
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
                    for part in 0..2 {
                        let mut moments = [0.0; MOMENTS];
                        #[offload(reduce(+: moments))]
                        for slot in 0..counts[[s, h]] {
                            let u = |axis: usize| directions[[s, h, axis, slot]];
                            let terms = moments_of([u(0), u(1), u(2)], radial[[s, h, n, slot]], part);
                            for at in 0..MOMENTS {
                                moments[at] += terms[at];
                            }
                        }
                        for l in 0..L {
                            let mut sum = 0.0;
                            for m in 0..L {
                                if m <= l {
                                    let c = coefficient(&self.polynomials, &moments, l, m);
                                    sum += if m == 0 { c * c } else { 2.0 * c * c };
                                }
                            }
                            self.shares[[s, h, n, part, l]] = 4.0 * PI / (2 * l + 1) as f64 * sum;
                        }
                    }
                }
            }
        }
        #[offload]
        for s in 0..structures {
            for h in 0..atoms {
                for n in 0..WIDTHS {
                    for l in 0..L {
                        self.power[[s, h, n, l]] = self.shares[[s, h, n, 0, l]] + self.shares[[s, h, n, 1, l]];
                    }
                }
            }
        }
    }

    /// The coefficients behind the latest power spectra of structure `s`: by atom, width, `l`, `m >= 0` and part.
    #[offload]
    pub fn coefficients(&self, s: usize) -> Array<f64, 5> {
        let Neighbours { counts, directions, radial, .. } = &self.neighbours;
        let [_, atoms] = counts.shape();
        let mut c = Array::<f64, 5>::zeros([atoms, WIDTHS, L, L, 2]);
        #[offload]
        for h in 0..atoms {
            for n in 0..WIDTHS {
                for part in 0..2 {
                    let mut moments = [0.0; MOMENTS];
                    #[offload(reduce(+: moments))]
                    for slot in 0..counts[[s, h]] {
                        let u = |axis: usize| directions[[s, h, axis, slot]];
                        let terms = moments_of([u(0), u(1), u(2)], radial[[s, h, n, slot]], part);
                        for at in 0..MOMENTS {
                            moments[at] += terms[at];
                        }
                    }
                    for l in 0..L {
                        for m in 0..L {
                            c[[h, n, l, m, part]] = coefficient(&self.polynomials, &moments, l, m);
                        }
                    }
                }
            }
        }
        c
    }
}
