//! Test structures, and a route to their power spectra that uses no harmonics.

use super::{
    neighbours::{Basis, Point, WIDTHS},
    spectrum::L,
};
use std::f64::consts::PI;

/// Structure number `structure`: a cubic lattice at about gold's spacing, with every atom displaced.
pub fn lattice(structure: usize, atoms: usize) -> Vec<Point> {
    let side = (1..).find(|side| side * side * side >= atoms).expect("some cube is large enough");
    let place = |atom: usize| {
        let cell = [atom % side, atom / side % side, atom / side / side];
        let t = (1 + atom) as f64 + 0.37 * structure as f64;
        [0, 1, 2].map(|axis| 2.9 * cell[axis] as f64 + 0.5 * ((axis + 1) as f64 * t).sin())
    };
    (0..atoms).map(place).collect()
}

/// How far `power`, the spectrum of atom `h`, is from the addition theorem's sum over pairs of neighbours,
/// `P[n,l] = sum of g[n](r) g[n](r') Legendre[l](u . u')`, relative to `P[n,0]`.
pub fn deviation(basis: Basis, atoms: &[Point], h: usize, power: &[f64]) -> f64 {
    let dot = |a: Point, b: Point| a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
    let offsets = (0..atoms.len()).filter(|&j| j != h).map(|j| [0, 1, 2].map(|axis| atoms[h][axis] - atoms[j][axis]));
    let radial =
        |r: f64| basis.widths.map(|width| (-width * r * r).exp() * (1.0 + (PI * r / basis.cutoff).cos()) / 2.0);
    let neighbours: Vec<_> = offsets
        .map(|d| (d, dot(d, d).sqrt()))
        .filter(|&(_, r)| r <= basis.cutoff)
        .map(|(d, r)| (d.map(|x| x / r), radial(r)))
        .collect();

    let mut expected = [0.0; WIDTHS * L];
    for &(u, g) in &neighbours {
        for &(other_u, other_g) in &neighbours {
            let (cosine, mut previous, mut legendre) = (dot(u, other_u), 0.0, 1.0);
            for l in 0..L {
                for n in 0..WIDTHS {
                    expected[n * L + l] += g[n] * other_g[n] * legendre;
                }
                let next = ((2 * l + 1) as f64 * cosine * legendre - l as f64 * previous) / (l + 1) as f64;
                (previous, legendre) = (legendre, next);
            }
        }
    }
    let error = |at: usize| (power[at] - expected[at]).abs() / expected[at / L * L].max(f64::MIN_POSITIVE);
    (0..WIDTHS * L).map(error).max_by(f64::total_cmp).unwrap_or(0.0)
}
