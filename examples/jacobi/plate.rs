//! Laplace's equation on a square plate, by Jacobi sweeps.

use offload::{Array, offload};

/// Temperatures, with one edge held at 1 and the others at 0.
pub struct Plate {
    u: Array<f64, 2>,
    next: Array<f64, 2>,
}

impl Plate {
    /// A cold plate of `n` by `n` points, edges included.
    #[offload]
    pub fn new(n: usize) -> Self {
        assert!(n >= 3, "a plate of {n} by {n} points has no interior");
        let mut u = Array::<f64, 2>::zeros([n, n]);
        #[offload]
        for i in 0..n {
            u[[0, i]] = 1.0;
        }
        Self { next: u.clone(), u }
    }

    /// Sweeps until no point changes by more than `tolerance`, at most `limit` times. Returns the number of sweeps
    /// and the greatest change in the last.
    #[offload]
    pub fn relax(&mut self, limit: usize, tolerance: f64) -> (usize, f64) {
        let [n, _] = self.u.shape();
        let (mut sweeps, mut change) = (0, f64::INFINITY);
        #[offload(region)]
        while change > tolerance && sweeps < limit {
            change = 0.0;
            #[offload(reduce(max: change))]
            for j in 1..n - 1 {
                for i in 1..n - 1 {
                    let sum = self.u[[j, i + 1]] + self.u[[j, i - 1]] + self.u[[j - 1, i]] + self.u[[j + 1, i]];
                    let mean = 0.25 * sum;
                    change = change.max((mean - self.u[[j, i]]).abs());
                    self.next[[j, i]] = mean;
                }
            }
            std::mem::swap(&mut self.u, &mut self.next);
            sweeps += 1;
        }
        (sweeps, change)
    }
}
