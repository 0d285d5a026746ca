//! Conjugate gradients, in the two forms that suit a complex symmetric matrix.

use super::{Interaction, NoConvergence, Progress, Vector, zeros_like};
use num_complex::Complex64;
use offload::{offload, ops};

/// Biconjugate gradients. By symmetry, it is plain CG with products that do not conjugate.
#[offload]
pub fn bicg(a: &mut Interaction, b: &Vector, progress: &mut Progress) -> Result<Vector, NoConvergence> {
    let ([mut x, mut q], mut r, mut p) = (zeros_like(b), b.clone(), b.clone());
    let (n, mut rho) = (b.len(), ops::dot(b, b));
    loop {
        let (field, sites) = a.radiate(&p);
        let mut rr = 0.0;
        #[offload(region)]
        {
            let mut pq = Complex64::ZERO;
            #[offload(reduce(+: pq))]
            for i in 0..n {
                q[i] = p[i] - field[sites[i] as usize];
                pq += p[i] * q[i];
            }
            let (alpha, mut next_rho) = (rho / pq, Complex64::ZERO);
            #[offload(reduce(+: next_rho, rr))]
            for i in 0..n {
                r[i] -= alpha * q[i];
                next_rho += r[i] * r[i];
                rr += r[i].norm_sqr();
            }
            let beta = next_rho / rho;
            #[offload]
            for i in 0..n {
                x[i] += alpha * p[i];
                p[i] = r[i] + beta * p[i];
            }
            rho = next_rho;
        }
        if progress.converged(rr)? {
            return Ok(x);
        }
    }
}

/// CG on the normal equations. The adjoint's product is `conj(A conj(r))`, so it is `conj(r)` that is stored.
#[offload]
pub fn cgnr(a: &mut Interaction, b: &Vector, progress: &mut Progress) -> Result<Vector, NoConvergence> {
    let [mut x, mut p, mut q, mut r_conj] = zeros_like(b);
    let (n, mut rho) = (b.len(), 1.0);
    #[offload]
    for i in 0..n {
        r_conj[i] = b[i].conj();
    }
    loop {
        let (field, sites) = a.radiate(&r_conj);
        #[offload(region)]
        {
            let mut qq = 0.0;
            #[offload(reduce(+: qq))]
            for i in 0..n {
                q[i] = (r_conj[i] - field[sites[i] as usize]).conj();
                qq += q[i].norm_sqr();
            }
            let beta: f64 = qq / rho;
            #[offload]
            for i in 0..n {
                p[i] = q[i] + p[i] * beta;
            }
            rho = qq;
        }

        let (field, sites) = a.radiate(&p);
        let mut rr = 0.0;
        #[offload(region)]
        {
            let mut qq = 0.0;
            #[offload(reduce(+: qq))]
            for i in 0..n {
                q[i] = p[i] - field[sites[i] as usize];
                qq += q[i].norm_sqr();
            }
            let alpha: f64 = rho / qq;
            #[offload(reduce(+: rr))]
            for i in 0..n {
                x[i] += p[i] * alpha;
                r_conj[i] -= q[i].conj() * alpha;
                rr += r_conj[i].norm_sqr();
            }
        }
        if progress.converged(rr)? {
            return Ok(x);
        }
    }
}
