//! The physics: a sphere of dipoles in a plane wave that travels along z and is polarised along y.
//!
//! Lengths are in units that make the wavenumber 1. The unknowns are `x = P / sqrt(alpha)`, which makes the system
//! `x - alpha G x = sqrt(alpha) E` complex symmetric.

pub mod green;
pub mod interaction;
mod solvers;

pub use solvers::Solver;

use interaction::{Interaction, locate};
use num_complex::Complex64;
use offload::{Array, offload};
use solvers::NoConvergence;
use std::f64::consts::{PI, TAU};

/// Three components for each dipole, in the order of [`Interaction::sites`].
type Vector = Array<Complex64>;

/// The particle.
#[derive(Clone, Copy)]
pub struct Sphere {
    /// Dipoles along a diameter.
    pub size: usize,
    /// The refractive index.
    pub index: Complex64,
    /// The fineness of the lattice.
    pub dipoles_per_wavelength: f64,
}

impl Sphere {
    fn spacing(&self) -> f64 {
        TAU / self.dipoles_per_wavelength
    }

    fn holds(&self, cell: [usize; 3]) -> bool {
        cell.iter().map(|c| (2 * c + 1).abs_diff(self.size).pow(2)).sum::<usize>() <= self.size.pow(2)
    }

    /// The lattice dispersion relation of Draine and Goodman (1993), for a wave along an axis.
    fn polarizability(&self) -> Complex64 {
        const B1: f64 = 1.8915316529870797;
        const B2: f64 = -0.16484691508771947;
        let (d, permittivity) = (self.spacing(), self.index * self.index);
        let per_volume = 3.0 / (4.0 * PI) * (permittivity - 1.0) / (permittivity + 2.0);
        let correction = (B1 + B2 * permittivity) * d * d + Complex64::I * (2.0 / 3.0) * d.powi(3);
        per_volume * d.powi(3) / (1.0 - per_volume * correction)
    }
}

/// A sphere's linear system, resident on the device.
pub struct Scatterer {
    sphere: Sphere,
    /// The polarizability of each dipole.
    pub alpha: Complex64,
    interaction: Interaction,
    incident: Vector,
}

/// The component, and the position relative to the centre, of the unknown at `site`.
#[offload(routine)]
fn place(site: u32, width: usize, n: usize, spacing: f64) -> (usize, [f64; 3]) {
    let ((component, cell), centre) = (locate(site as usize, width), (n - 1) as f64 / 2.0);
    let along = |axis: usize| spacing * (cell[axis] as f64 - centre);
    (component, [along(0), along(1), along(2)])
}

impl Scatterer {
    /// Lays out the dipoles and transforms their interaction.
    #[offload]
    pub fn new(sphere: Sphere) -> Self {
        assert!(sphere.dipoles_per_wavelength > 0.0, "the number of dipoles per wavelength must be positive");
        let (n, spacing, alpha) = (sphere.size, sphere.spacing(), sphere.polarizability());
        let interaction = Interaction::new(n, spacing, alpha, |cell| sphere.holds(cell));
        let (mut incident, scale) = (Vector::zeros([interaction.sites.len()]), alpha.sqrt());
        #[offload]
        for i in 0..incident.len() {
            let (component, r) = place(interaction.sites[i], interaction.width, n, spacing);
            incident[i] = if component == 1 { scale * Complex64::new(r[2].cos(), r[2].sin()) } else { Complex64::ZERO };
        }
        Self { sphere, alpha, interaction, incident }
    }

    /// The number of occupied cells.
    pub fn dipoles(&self) -> usize {
        self.incident.len() / 3
    }

    /// The radius of a sphere with the dipoles' volume.
    pub fn radius(&self) -> f64 {
        self.sphere.spacing() * (3.0 * self.dipoles() as f64 / (4.0 * PI)).cbrt()
    }

    /// Solves for the dipoles. `report` is told each iteration's number and relative residual.
    pub fn solve(
        &mut self,
        solver: Solver,
        tolerance: f64,
        mut report: impl FnMut(usize, f64),
    ) -> Result<Vector, NoConvergence> {
        solver.solve(&mut self.interaction, &self.incident, tolerance, &mut report)
    }

    /// The extinction and absorption efficiencies of the solution `x`.
    #[offload]
    pub fn efficiencies(&self, x: &Vector) -> (f64, f64) {
        let (mut overlap, mut norm_sqr) = (Complex64::ZERO, 0.0);
        #[offload(reduce(+: overlap, norm_sqr))]
        for i in 0..x.len() {
            overlap += self.incident[i].conj() * x[i];
            norm_sqr += x[i].norm_sqr();
        }
        let extinction = (overlap * self.alpha / self.alpha.norm()).im;
        let absorption = norm_sqr * self.alpha.norm() * (-self.alpha.inv().im - 2.0 / 3.0);
        let to_efficiency = 4.0 / self.radius().powi(2);
        (extinction * to_efficiency, absorption * to_efficiency)
    }

    /// The Mueller matrix's first element at the scattering angle `theta`. By the sphere's symmetry, turning the
    /// scattering plane stands in for a solve with the other polarisation.
    pub fn s11(&self, x: &Vector, theta: f64) -> f64 {
        let (sin, cos) = theta.sin_cos();
        (self.intensity(x, [0.0, sin, cos]) + self.intensity(x, [sin, 0.0, cos])) / 2.0
    }

    /// The squared far-field amplitude in the unit direction `w`.
    #[offload]
    fn intensity(&self, x: &Vector, w: [f64; 3]) -> f64 {
        let (n, spacing) = (self.sphere.size, self.sphere.spacing());
        let mut moment = [Complex64::ZERO; 3];
        #[offload(reduce(+: moment))]
        for i in 0..x.len() {
            let (component, r) = place(self.interaction.sites[i], self.interaction.width, n, spacing);
            let phase = w[0] * r[0] + w[1] * r[1] + w[2] * r[2];
            moment[component] += x[i] * Complex64::new(phase.cos(), -phase.sin());
        }
        let along: Complex64 = moment.iter().zip(w).map(|(p, w)| p * w).sum();
        self.alpha.norm() * moment.iter().zip(w).map(|(p, w)| (p - along * w).norm_sqr()).sum::<f64>()
    }
}
