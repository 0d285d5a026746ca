//! The CG kernel of the NAS Parallel Benchmarks: inverse iteration, with conjugate gradients for each solve.

use super::matrix::{Matrix, Problem};
use offload::{Array, offload};

/// The steps of conjugate gradients in each solve.
pub const CG_STEPS: usize = 25;

/// The current eigenvector estimate, and the vectors of the inner solver.
pub struct InverseIteration {
    shift: f64,
    x: Array<f64>,
    y: Array<f64>,
    r: Array<f64>,
    p: Array<f64>,
    q: Array<f64>,
}

impl InverseIteration {
    /// Starts from a vector of ones.
    pub fn new(problem: &Problem) -> Self {
        let [x, y, r, p, q] = [1.0, 0.0, 0.0, 0.0, 0.0].map(|value| Array::filled([problem.rows], value));
        Self { shift: problem.shift, x, y, r, p, q }
    }

    /// Solves `a y = x` approximately, sets `x` to the normalised `y`, and returns the eigenvalue estimate.
    #[offload]
    pub fn step(&mut self, a: &Matrix) -> f64 {
        let Self { x, y, r, p, q, .. } = self;
        let (n, mut xy) = (x.len(), 0.0);
        #[offload(region)]
        {
            let mut rho = 0.0;
            #[offload(reduce(+: rho))]
            for i in 0..n {
                y[i] = 0.0;
                r[i] = x[i];
                p[i] = x[i];
                rho += x[i] * x[i];
            }
            for _ in 0..CG_STEPS {
                let mut pq = 0.0;
                #[offload(reduce(+: pq))]
                for row in 0..n {
                    let mut sum = 0.0;
                    #[offload(reduce(+: sum))]
                    for k in a.starts[row]..a.starts[row + 1] {
                        sum += a.values[k] * p[a.columns[k] as usize];
                    }
                    q[row] = sum;
                    pq += p[row] * sum;
                }
                let (alpha, mut rr) = (rho / pq, 0.0);
                #[offload(reduce(+: rr))]
                for i in 0..n {
                    y[i] += alpha * p[i];
                    r[i] -= alpha * q[i];
                    rr += r[i] * r[i];
                }
                let beta = rr / rho;
                #[offload]
                for i in 0..n {
                    p[i] = r[i] + beta * p[i];
                }
                rho = rr;
            }
            let mut yy = 0.0f64;
            #[offload(reduce(+: xy, yy))]
            for i in 0..n {
                xy += x[i] * y[i];
                yy += y[i] * y[i];
            }
            let scale = 1.0 / yy.sqrt();
            #[offload]
            for i in 0..n {
                x[i] = scale * y[i];
            }
        }
        self.shift + 1.0 / xy
    }
}
