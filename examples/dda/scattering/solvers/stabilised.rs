//! Biconjugate gradients, smoothed by minimal-residual steps of degree one or two.

use super::{Interaction, NoConvergence, Progress, Vector, zeros_like};
use num_complex::Complex64;
use offload::offload;

/// Van der Vorst's BiCGStab. `r` also holds the residual of the half step.
#[offload]
pub fn bicgstab(a: &mut Interaction, b: &Vector, progress: &mut Progress) -> Result<Vector, NoConvergence> {
    let ([mut x, mut v, mut t], mut r, mut p) = (zeros_like(b), b.clone(), b.clone());
    let (n, mut rho) = (b.len(), Complex64::from(progress.b_norm.powi(2)));
    loop {
        let (field, sites) = a.radiate(&p);
        let (mut bv, mut rr) = (Complex64::ZERO, 0.0);
        #[offload(region)]
        {
            #[offload(reduce(+: bv))]
            for i in 0..n {
                v[i] = p[i] - field[sites[i] as usize];
                bv += b[i].conj() * v[i];
            }
            let alpha = rho / bv;
            #[offload(reduce(+: rr))]
            for i in 0..n {
                x[i] += alpha * p[i];
                r[i] -= alpha * v[i];
                rr += r[i].norm_sqr();
            }
        }

        if rr > progress.goal() {
            let (field, sites) = a.radiate(&r);
            rr = 0.0;
            #[offload(region)]
            {
                let (mut tr, mut tt) = (Complex64::ZERO, 0.0f64);
                #[offload(reduce(+: tr, tt))]
                for i in 0..n {
                    t[i] = r[i] - field[sites[i] as usize];
                    tr += t[i].conj() * r[i];
                    tt += t[i].norm_sqr();
                }
                let (omega, mut br) = (tr / tt, Complex64::ZERO);
                #[offload(reduce(+: br, rr))]
                for i in 0..n {
                    x[i] += omega * r[i];
                    r[i] -= omega * t[i];
                    br += b[i].conj() * r[i];
                    rr += r[i].norm_sqr();
                }
                let beta = br / (bv * omega);
                #[offload]
                for i in 0..n {
                    p[i] = r[i] + beta * (p[i] - omega * v[i]);
                }
                rho = br;
            }
        }
        if progress.converged(rr)? {
            return Ok(x);
        }
    }
}

/// The least cosine that the minimal-residual step accepts. Smaller ones would spoil the next BiCG coefficients.
const LEAST_COSINE: f64 = 0.7;

/// BiCGStab(2), with the safeguard of Sleijpen and van der Vorst. `r1 = A r0`, `r2 = A r1`, and likewise for `u`.
/// Each region ends by preparing the vector of the next product.
#[offload]
pub fn bcgs2(a: &mut Interaction, b: &Vector, progress: &mut Progress) -> Result<Vector, NoConvergence> {
    let ([mut x, mut r1, mut r2, mut u1, mut u2], mut r0, mut u0) = (zeros_like(b), b.clone(), b.clone());
    let (n, mut rho) = (b.len(), Complex64::from(progress.b_norm.powi(2)));
    loop {
        let (field, sites) = a.radiate(&u0);
        let mut bu = Complex64::ZERO;
        #[offload(region)]
        {
            #[offload(reduce(+: bu))]
            for i in 0..n {
                u1[i] = u0[i] - field[sites[i] as usize];
                bu += b[i].conj() * u1[i];
            }
            let alpha = rho / bu;
            #[offload]
            for i in 0..n {
                x[i] += alpha * u0[i];
                r0[i] -= alpha * u1[i];
            }
        }

        let (field, sites) = a.radiate(&r0);
        #[offload(region)]
        {
            let mut br = Complex64::ZERO;
            #[offload(reduce(+: br))]
            for i in 0..n {
                r1[i] = r0[i] - field[sites[i] as usize];
                br += b[i].conj() * r1[i];
            }
            let beta = br / bu;
            #[offload]
            for i in 0..n {
                u0[i] = r0[i] - beta * u0[i];
                u1[i] = r1[i] - beta * u1[i];
            }
            rho = br;
        }

        let (field, sites) = a.radiate(&u1);
        let mut bu = Complex64::ZERO;
        #[offload(region)]
        {
            #[offload(reduce(+: bu))]
            for i in 0..n {
                u2[i] = u1[i] - field[sites[i] as usize];
                bu += b[i].conj() * u2[i];
            }
            let alpha = rho / bu;
            #[offload]
            for i in 0..n {
                x[i] += alpha * u0[i];
                r0[i] -= alpha * u1[i];
                r1[i] -= alpha * u2[i];
            }
        }

        let (field, sites) = a.radiate(&r1);
        let mut rr = 0.0;
        #[offload(region)]
        {
            let (mut r1r0, mut r1r2, mut r1r1) = (Complex64::ZERO, Complex64::ZERO, 0.0f64);
            #[offload(reduce(+: r1r0, r1r2, r1r1))]
            for i in 0..n {
                r2[i] = r1[i] - field[sites[i] as usize];
                r1r0 += r1[i].conj() * r0[i];
                r1r2 += r1[i].conj() * r2[i];
                r1r1 += r1[i].norm_sqr();
            }
            let (g0, g2) = (r1r0 / r1r1, r1r2 / r1r1);
            let (mut e2e0, mut e0e0, mut e2e2) = (Complex64::ZERO, 0.0f64, 0.0f64);
            #[offload(reduce(+: e2e0, e0e0, e2e2))]
            for i in 0..n {
                let (e0, e2) = (r0[i] - g0 * r1[i], r2[i] - g2 * r1[i]);
                e2e0 += e2.conj() * e0;
                e0e0 += e0.norm_sqr();
                e2e2 += e2.norm_sqr();
            }
            let cosine = e2e0.norm() / (e0e0 * e2e2).sqrt();
            let omega = e2e0 * (cosine.max(LEAST_COSINE) * (e0e0 / e2e2).sqrt() / e2e0.norm());
            let (gamma, mut br) = (g0 - omega * g2, Complex64::ZERO);
            #[offload(reduce(+: br, rr))]
            for i in 0..n {
                x[i] += gamma * r0[i] + omega * r1[i];
                r0[i] -= gamma * r1[i] + omega * r2[i];
                br += b[i].conj() * r0[i];
                rr += r0[i].norm_sqr();
            }
            let beta = -br / (omega * bu);
            #[offload]
            for i in 0..n {
                u0[i] = r0[i] - beta * (u0[i] - gamma * u1[i] - omega * u2[i]);
            }
            rho = br;
        }
        if progress.converged(rr)? {
            return Ok(x);
        }
    }
}
