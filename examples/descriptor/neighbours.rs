//! Each atom's neighbours, with their directions and radial functions. The list keeps the cutoff test out of the
//! expensive loop that follows.
#![allow(clippy::needless_range_loop, reason = "the subscripts follow the formulae")]

use offload::{Array, offload};
use std::f64::consts::PI;

/// The number of radial functions.
pub const WIDTHS: usize = 5;
/// Candidate neighbours tested by one iteration: one for each bit of a word.
const GROUP: usize = 32;

/// Cartesian coordinates.
pub type Point = [f64; 3];

/// The radial functions `g[n](r) = exp(-widths[n] r^2) (1 + cos(pi r / cutoff)) / 2`.
#[derive(Clone, Copy)]
pub struct Basis {
    /// The Gaussians' exponents.
    pub widths: [f64; WIDTHS],
    /// Atoms further apart than this are not neighbours.
    pub cutoff: f64,
    /// The room in each atom's neighbour list.
    pub most_neighbours: usize,
}

impl Basis {
    /// A basis that suits gold clusters, in ångströms.
    pub const GOLD: Self = Self { widths: [0.02, 0.05, 0.1, 0.2, 0.5], cutoff: 8.0, most_neighbours: 112 };
}

/// Neighbour lists for a batch of structures.
pub struct Neighbours {
    basis: Basis,
    /// By structure, group of candidates and atom: a bit for each candidate within the cutoff.
    near: Array<u32, 3>,
    lists: Array<u32, 3>,
    /// By structure and atom: how many slots are in use.
    pub counts: Array<usize, 2>,
    /// By structure, atom, axis and slot: the unit vector from the neighbour to the atom.
    pub directions: Array<f64, 4>,
    /// By structure, atom, width and slot.
    pub radial: Array<f64, 4>,
}

#[offload(routine)]
fn separation(a: Point, b: Point) -> (Point, f64) {
    let d = [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
    (d, d[0].mul_add(d[0], d[1].mul_add(d[1], d[2] * d[2])))
}

impl Neighbours {
    /// Storage for `structures` structures of `atoms` atoms each.
    pub fn new(basis: Basis, structures: usize, atoms: usize) -> Self {
        let room = basis.most_neighbours.min(atoms);
        Self {
            basis,
            near: Array::zeros([structures, atoms.div_ceil(GROUP), atoms]),
            lists: Array::zeros([structures, atoms, room]),
            counts: Array::zeros([structures, atoms]),
            directions: Array::zeros([structures, atoms, 3, room]),
            radial: Array::zeros([structures, atoms, WIDTHS, room]),
        }
    }

    /// Rebuilds the lists for `positions`, given by structure and atom.
    pub fn update(&mut self, positions: &Array<Point, 2>) {
        assert_eq!(positions.shape(), self.counts.shape(), "the positions are not of the planned shape");
        self.mark(positions);
        self.list(positions);
    }

    #[offload]
    fn mark(&mut self, positions: &Array<Point, 2>) {
        let [structures, groups, atoms] = self.near.shape();
        let cutoff_sqr = self.basis.cutoff * self.basis.cutoff;
        #[offload]
        for s in 0..structures {
            for group in 0..groups {
                for h in 0..atoms {
                    let (centre, mut bits) = (positions[[s, h]], 0u32);
                    #[offload(reduce(|: bits))]
                    for bit in 0..GROUP {
                        let j = group * GROUP + bit;
                        if j < atoms && j != h && separation(centre, positions[[s, j]]).1 <= cutoff_sqr {
                            bits |= 1 << bit;
                        }
                    }
                    self.near[[s, group, h]] = bits;
                }
            }
        }
    }

    #[offload]
    fn list(&mut self, positions: &Array<Point, 2>) {
        let ([structures, groups, atoms], [_, _, room]) = (self.near.shape(), self.lists.shape());
        let wavenumber = PI / self.basis.cutoff;
        // SAFETY: iteration (s, h) writes only at [s, h, ..], and each axis is bounds-checked.
        #[offload(collapse(2), unsafe(independent))]
        for s in 0..structures {
            for h in 0..atoms {
                let mut count = 0;
                // SAFETY: a group fills as many slots as it adds to `count`.
                #[offload(scan(+: count), unsafe(independent))]
                for group in 0..groups {
                    let (mut bits, mut slot) = (self.near[[s, group, h]], count);
                    count += bits.count_ones() as usize;
                    while bits != 0 {
                        assert!(slot < room, "atom {h} of structure {s} has more than {room} neighbours");
                        self.lists[[s, h, slot]] = (group * GROUP) as u32 + bits.trailing_zeros();
                        bits &= bits - 1;
                        slot += 1;
                    }
                }
                self.counts[[s, h]] = count;
                #[offload]
                for slot in 0..count {
                    let j = self.lists[[s, h, slot]] as usize;
                    let (d, r_sqr) = separation(positions[[s, h]], positions[[s, j]]);
                    let r = r_sqr.sqrt();
                    let (inverse, taper) = (1.0 / r, 0.5 + 0.5 * (wavenumber * r).cos());
                    for axis in 0..3 {
                        self.directions[[s, h, axis, slot]] = d[axis] * inverse;
                    }
                    for n in 0..WIDTHS {
                        self.radial[[s, h, n, slot]] = taper * (-self.basis.widths[n] * r_sqr).exp();
                    }
                }
            }
        }
    }
}
