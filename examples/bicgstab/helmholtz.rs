//! BiCGStab on a complex seven-point operator over a periodic cube.

use num_complex::Complex64;
use offload::{Array, offload};

type Vector = Array<Complex64>;

/// Element `i` of `A u`, where A is 8 + i on the diagonal and -1 for each neighbour. A coordinate has `bits` bits.
#[offload(routine)]
fn apply(u: &Vector, i: usize, bits: u32) -> Complex64 {
    let mut sum = Complex64::new(8.0, 1.0) * u[i];
    for axis in 0..3 {
        let step = 1usize << (axis * bits);
        let coordinate = (step << bits) - step;
        let rest = i & !coordinate;
        sum -= u[rest | ((i + step) & coordinate)] + u[rest | (i.wrapping_sub(step) & coordinate)];
    }
    sum
}

/// The system `A x = b`, and the solver's vectors.
pub struct System {
    bits: u32,
    b_norm_sqr: f64,
    b: Vector,
    x: Vector,
    r: Vector,
    p: Vector,
    v: Vector,
    s: Vector,
    t: Vector,
}

impl System {
    /// A cube with `side` points along each axis, a rough right-hand side, and `x = 0`.
    #[offload]
    pub fn new(side: usize) -> Self {
        assert!(side.is_power_of_two(), "the side must be a power of two, but it is {side}");
        let [mut b, mut x, mut r, mut p, mut v, mut s, mut t] = std::array::from_fn(|_| Vector::zeros([side.pow(3)]));
        let mut b_norm_sqr = 0.0;
        #[offload(reduce(+: b_norm_sqr))]
        for i in 0..b.len() {
            let at = i as f64;
            let value = Complex64::new((1e-3 * at * at).sin(), (3.0 * at).cos());
            b_norm_sqr += value.norm_sqr();
            b[i] = value;
            r[i] = value;
            p[i] = value;
            x[i] = Complex64::ZERO;
            v[i] = Complex64::ZERO;
            s[i] = Complex64::ZERO;
            t[i] = Complex64::ZERO;
        }
        Self { bits: side.ilog2(), b_norm_sqr, b, x, r, p, v, s, t }
    }

    /// Iterates until the relative residual is at most `tolerance`, or `limit` times.
    #[offload]
    pub fn solve(self, limit: usize, tolerance: f64) -> Solution {
        let Self { bits, b_norm_sqr, b, mut x, mut r, mut p, mut v, mut s, mut t } = self;
        let (n, goal) = (b.len(), tolerance * tolerance * b_norm_sqr);
        let (mut rho, mut rr, mut iterations) = (Complex64::new(b_norm_sqr, 0.0), b_norm_sqr, 0);
        #[offload(region)]
        while rr > goal && iterations < limit {
            let mut bv = Complex64::ZERO;
            #[offload(reduce(+: bv))]
            for i in 0..n {
                let product = apply(&p, i, bits);
                bv += b[i].conj() * product;
                v[i] = product;
            }
            let alpha = rho / bv;
            #[offload]
            for i in 0..n {
                s[i] = r[i] - alpha * v[i];
            }

            let (mut ts, mut tt) = (Complex64::ZERO, 0.0);
            #[offload(reduce(+: ts, tt))]
            for i in 0..n {
                let product = apply(&s, i, bits);
                ts += product.conj() * s[i];
                tt += product.norm_sqr();
                t[i] = product;
            }
            let omega = if tt > 0.0 { ts / tt } else { Complex64::ZERO };

            let mut br = Complex64::ZERO;
            rr = 0.0;
            #[offload(reduce(+: br, rr))]
            for i in 0..n {
                let residual = s[i] - omega * t[i];
                x[i] += alpha * p[i] + omega * s[i];
                br += b[i].conj() * residual;
                rr += residual.norm_sqr();
                r[i] = residual;
            }
            let beta = br / rho * (alpha / omega);
            #[offload]
            for i in 0..n {
                p[i] = r[i] + beta * (p[i] - omega * v[i]);
            }
            rho = br;
            iterations += 1;
        }
        Solution { iterations, residual: (rr / b_norm_sqr).sqrt(), bits, b, x }
    }
}

/// What the solver found.
pub struct Solution {
    /// The iterations that it took.
    pub iterations: usize,
    /// The relative residual, according to the solver's recurrence.
    pub residual: f64,
    bits: u32,
    b: Vector,
    x: Vector,
}

impl Solution {
    /// The relative residual, computed afresh from `x`.
    #[offload]
    pub fn true_residual(&self) -> f64 {
        let (mut rr, mut bb) = (0.0, 0.0);
        #[offload(reduce(+: rr, bb))]
        for i in 0..self.b.len() {
            rr += (self.b[i] - apply(&self.x, i, self.bits)).norm_sqr();
            bb += self.b[i].norm_sqr();
        }
        f64::sqrt(rr / bb)
    }
}
