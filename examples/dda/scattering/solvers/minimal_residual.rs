//! Methods that minimise the residual, or nearly, over a basis built by a short recurrence.
//!
//! `c1, s1` and `c2, s2` are the last two Givens rotations. A new vector overwrites the oldest of its kind, and a
//! swap puts the names right.

use super::{Interaction, NoConvergence, Progress, Vector, zeros_like};
use num_complex::Complex64;
use offload::{offload, ops};
use std::mem::swap;

/// Freund's quasi-minimal residual method for complex symmetric matrices.
#[offload]
pub fn qmr(a: &mut Interaction, b: &Vector, progress: &mut Progress) -> Result<Vector, NoConvergence> {
    let ([mut x, mut v, mut v0, mut p1, mut p2], mut r) = (zeros_like(b), b.clone());
    let (n, mut beta) = (b.len(), ops::dot(b, b).sqrt());
    let (mut w, mut w0) = (progress.b_norm / beta.norm(), 0.0f64);
    let (mut c1, mut c2, mut s1, mut s2) = (1.0f64, 1.0f64, Complex64::ZERO, Complex64::ZERO);
    let (mut tau, scale) = (beta * w, beta.inv());
    #[offload]
    for i in 0..n {
        v[i] = b[i] * scale;
    }
    loop {
        let (field, sites) = a.radiate(&v);
        let mut rr = 0.0;
        #[offload(region)]
        {
            // The next basis vector, `u`, is built in `v0`.
            let mut alpha = Complex64::ZERO;
            #[offload(reduce(+: alpha))]
            for i in 0..n {
                let product = v[i] - field[sites[i] as usize];
                alpha += v[i] * product;
                v0[i] = product - beta * v0[i];
            }
            let (mut uu, mut u_norm_sqr) = (Complex64::ZERO, 0.0f64);
            #[offload(reduce(+: uu, u_norm_sqr))]
            for i in 0..n {
                let u = v0[i] - alpha * v[i];
                uu += u * u;
                u_norm_sqr += u.norm_sqr();
                v0[i] = u;
            }

            let theta = s2.conj() * beta * w0;
            let eta = beta * (c1 * c2 * w0) + s1.conj() * alpha * w;
            let z = alpha * (c1 * w) - s1 * beta * (c2 * w0);
            let (z_norm, h) = (z.norm(), (z.norm_sqr() + u_norm_sqr).sqrt());
            let inverse_zeta = z.conj() / (h * z_norm);
            beta = uu.sqrt();
            w0 = w;
            w = u_norm_sqr.sqrt() / beta.norm();
            c2 = c1;
            c1 = z_norm / h;
            s2 = s1;
            s1 = beta * inverse_zeta * w;
            let step = tau * c1;
            tau = -s1 * tau;

            let (inverse_beta, decay, gain) = (beta.inv(), s1.norm_sqr(), tau * (c1 / w));
            #[offload(reduce(+: rr))]
            for i in 0..n {
                let p = (v[i] - eta * p1[i] - theta * p2[i]) * inverse_zeta;
                let next_v = v0[i] * inverse_beta;
                let residual = r[i] * decay + gain * next_v;
                x[i] += step * p;
                rr += residual.norm_sqr();
                p2[i] = p;
                v0[i] = next_v;
                r[i] = residual;
            }
        }
        swap(&mut v, &mut v0);
        swap(&mut p1, &mut p2);
        if progress.converged(rr)? {
            return Ok(x);
        }
    }
}

/// The same iterates from coupled two-term recurrences, after Freund and Nachtigal. `v` is stored unnormalised.
#[offload]
pub fn qmr2(a: &mut Interaction, b: &Vector, progress: &mut Progress) -> Result<Vector, NoConvergence> {
    let ([mut x, mut p, mut q, mut g, mut e], mut r, mut v) = (zeros_like(b), b.clone(), b.clone());
    let (n, mut rho) = (b.len(), progress.b_norm);
    let (mut delta, mut eta) = (ops::dot(b, b) / (rho * rho), Complex64::new(-1.0, 0.0));
    let (mut theta, mut c) = (0.0f64, 1.0f64);
    #[offload]
    for i in 0..n {
        p[i] = b[i] / rho;
    }
    loop {
        let (field, sites) = a.radiate(&p);
        let mut rr = 0.0;
        #[offload(region)]
        {
            let mut mu = Complex64::ZERO;
            #[offload(reduce(+: mu))]
            for i in 0..n {
                q[i] = p[i] - field[sites[i] as usize];
                mu += p[i] * q[i];
            }
            let beta = mu / delta;
            let (along_v, mut vv, mut v_norm_sqr) = (beta / rho, Complex64::ZERO, 0.0f64);
            #[offload(reduce(+: vv, v_norm_sqr))]
            for i in 0..n {
                v[i] = q[i] - along_v * v[i];
                vv += v[i] * v[i];
                v_norm_sqr += v[i].norm_sqr();
            }

            let next_theta = v_norm_sqr.sqrt() / (c * beta.norm());
            let next_c = 1.0 / (1.0 + next_theta * next_theta).sqrt();
            let carry = (theta * next_c) * (theta * next_c);
            eta = -eta / beta * (rho * next_c * next_c / (c * c));
            rho = v_norm_sqr.sqrt();
            theta = next_theta;
            c = next_c;
            delta = vv / v_norm_sqr;

            let (inverse_rho, along_p) = (1.0 / rho, delta / mu * rho);
            #[offload(reduce(+: rr))]
            for i in 0..n {
                g[i] = eta * p[i] + g[i] * carry;
                e[i] = eta * q[i] + e[i] * carry;
                x[i] += g[i];
                r[i] -= e[i];
                rr += r[i].norm_sqr();
                p[i] = v[i] * inverse_rho - along_p * p[i];
            }
        }
        if progress.converged(rr)? {
            return Ok(x);
        }
    }
}

/// CSYM, which reduces the matrix to tridiagonal form by a unitary congruence. `|tau|` is the residual's norm.
#[offload]
pub fn csym(a: &mut Interaction, b: &Vector, progress: &mut Progress) -> Result<Vector, NoConvergence> {
    let [mut x, mut q, mut q0, mut p1, mut p2] = zeros_like(b);
    let (n, b_norm) = (b.len(), progress.b_norm);
    let (mut tau, mut beta) = (Complex64::new(b_norm, 0.0), 0.0f64);
    let (mut c1, mut c2, mut s1, mut s2) = (1.0f64, 0.0f64, Complex64::ZERO, Complex64::ZERO);
    #[offload]
    for i in 0..n {
        q[i] = b[i].conj() / b_norm;
    }
    loop {
        let (field, sites) = a.radiate(&q);
        #[offload(region)]
        {
            let mut alpha = Complex64::ZERO;
            #[offload(reduce(+: alpha))]
            for i in 0..n {
                let product = q[i] - field[sites[i] as usize];
                alpha += q[i] * product;
                q0[i] = product.conj() - q0[i] * beta;
            }
            let mut norm_sqr = 0.0f64;
            #[offload(reduce(+: norm_sqr))]
            for i in 0..n {
                q0[i] -= alpha.conj() * q[i];
                norm_sqr += q0[i].norm_sqr();
            }

            let eta = s1.conj() * alpha + c1 * c2 * beta;
            let gamma = alpha * c1 - s1 * (c2 * beta);
            let theta = s2.conj() * beta;
            beta = norm_sqr.sqrt();
            c2 = c1;
            c1 = gamma.norm() / (gamma.norm_sqr() + norm_sqr).sqrt();
            let (scale, inverse_beta, step) = (gamma.inv() * c1, 1.0 / beta, tau * c1);
            s2 = s1;
            s1 = scale * beta;
            tau = -s1 * tau;

            #[offload]
            for i in 0..n {
                p2[i] = (q[i] - eta * p1[i] - theta * p2[i]) * scale;
                x[i] += step * p2[i];
                q0[i] *= inverse_beta;
            }
        }
        swap(&mut q, &mut q0);
        swap(&mut p1, &mut p2);
        if progress.converged(tau.norm_sqr())? {
            return Ok(x);
        }
    }
}
