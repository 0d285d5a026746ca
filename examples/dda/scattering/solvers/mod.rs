//! Seven Krylov methods for the complex symmetric system `A x = b`, all starting from `x = 0`.
//!
//! Everything between two products is one `region`, so it costs one launch, and only scalars reach the host.
//! In the names of sums, `pq` stands for the product of the vectors `p` and `q`.

mod conjugate_gradient;
mod minimal_residual;
mod stabilised;

use super::{Vector, interaction::Interaction};
use offload::offload;
use std::fmt;

/// An iterative method.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Solver {
    /// Quasi-minimal residual, with three-term recurrences
    Qmr,
    /// Quasi-minimal residual, with two-term recurrences
    Qmr2,
    /// Biconjugate gradients for symmetric systems
    Bicg,
    /// Stabilised biconjugate gradients
    Bicgstab,
    /// BiCGStab(2)
    Bcgs2,
    /// Conjugate gradients on the normal equations
    Cgnr,
    /// The method of Bunse-Gerstner and Stöver for complex symmetric systems
    Csym,
}

impl Solver {
    #[offload]
    pub(super) fn solve(
        self,
        a: &mut Interaction,
        b: &Vector,
        tolerance: f64,
        report: &mut dyn FnMut(usize, f64),
    ) -> Result<Vector, NoConvergence> {
        let method = match self {
            Self::Qmr => minimal_residual::qmr,
            Self::Qmr2 => minimal_residual::qmr2,
            Self::Csym => minimal_residual::csym,
            Self::Bicg => conjugate_gradient::bicg,
            Self::Cgnr => conjugate_gradient::cgnr,
            Self::Bicgstab => stabilised::bicgstab,
            Self::Bcgs2 => stabilised::bcgs2,
        };
        let mut bb = 0.0f64;
        #[offload(reduce(+: bb))]
        for i in 0..b.len() {
            bb += b[i].norm_sqr();
        }
        method(a, b, &mut Progress { b_norm: bb.sqrt(), tolerance, iterations: 0, limit: 10 * b.len(), report })
    }
}

/// The solver broke down, or ran out of iterations.
#[derive(Debug)]
pub struct NoConvergence {
    iterations: usize,
    residual: f64,
}

impl fmt::Display for NoConvergence {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { iterations, residual } = self;
        write!(f, "the residual is {residual:e} after {iterations} iterations; try another solver or tolerance")
    }
}

/// The stopping test.
struct Progress<'a> {
    b_norm: f64,
    tolerance: f64,
    iterations: usize,
    limit: usize,
    report: &'a mut dyn FnMut(usize, f64),
}

impl Progress<'_> {
    /// The squared norm of a residual that is just good enough.
    fn goal(&self) -> f64 {
        (self.tolerance * self.b_norm).powi(2)
    }

    /// Ends an iteration whose residual has the squared norm `rr`.
    fn converged(&mut self, rr: f64) -> Result<bool, NoConvergence> {
        let residual = rr.sqrt() / self.b_norm;
        self.iterations += 1;
        (self.report)(self.iterations, residual);
        if !residual.is_finite() || self.iterations > self.limit {
            return Err(NoConvergence { iterations: self.iterations, residual });
        }
        Ok(rr <= self.goal())
    }
}

fn zeros_like<const COUNT: usize>(b: &Vector) -> [Vector; COUNT] {
    std::array::from_fn(|_| Vector::zeros([b.len()]))
}
