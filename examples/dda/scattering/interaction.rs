//! The field that the dipoles make at each other: a convolution, done by FFT on a grid twice the size of their box.
//!
//! Seven eighths of that grid are padding, and it is never built. The transform along z runs only on the columns of
//! the box, a quarter of them. The planes of constant kz are then independent, so they go a slab at a time through
//! padding, transform, product, inverse transform and cropping. A slab is small enough to stay in the cache. If there
//! are several, the transform along x skips the half that is padding in y. With only one, calls cost more than that half.

use super::{Vector, green};
use num_complex::Complex64;
use offload::{Array, fft, offload};

/// About half the level-2 cache of a large GPU.
const SLAB_BYTES: usize = 24 << 20;

/// In `owners`, a place that has no dipole.
const VACANT: u32 = u32::MAX;

/// `alpha G` for dipoles in a box of `n` cells a side, and its working storage.
pub struct Interaction {
    n: usize,
    /// Each unknown's flat position in the box, whose axes are z, the component, y and x.
    pub sites: Array<u32>,
    /// The inverse of `sites`.
    owners: Array<u32>,
    spectrum: Array<Complex64, 4>,
    /// The box, padded along z.
    field: Vector,
    /// A few planes of `field`, padded along y and x.
    slab: Array<Complex64, 4>,
    planes: usize,
    /// The slab's, along the plane, the component and y. That along x is 1.
    strides: [usize; 3],
}

/// The component, and the cell as `[x, y, z]`, at a flat position in the box.
#[offload(routine)]
pub fn locate(site: usize, n: usize) -> (usize, [usize; 3]) {
    (site / (n * n) % 3, [site % n, site / n % n, site / (3 * n * n)])
}

impl Interaction {
    /// Puts a dipole of polarizability `alpha` in each `occupied` cell.
    pub fn new(n: usize, spacing: f64, alpha: Complex64, occupied: impl Fn([usize; 3]) -> bool) -> Self {
        let (mut sites, mut owners) = (Vec::new(), vec![VACANT; 3 * n.pow(3)]);
        for (site, owner) in owners.iter_mut().enumerate().filter(|&(site, _)| occupied(locate(site, n).1)) {
            *owner = sites.len() as u32;
            sites.push(site as u32);
        }
        let m = 2 * n;
        let fits =
            |planes: &usize| m.is_multiple_of(*planes) && planes * 3 * m * m * size_of::<Complex64>() <= SLAB_BYTES;
        let planes = (1..=m).rfind(fits).unwrap_or(1);
        let (shape, strides) = match planes < m {
            true => ([m, planes, 3, m], [3 * m, m, planes * 3 * m]),
            false => ([planes, 3, m, m], [3 * m * m, m * m, m]),
        };
        Self {
            n,
            sites: sites.into(),
            owners: owners.into(),
            spectrum: green::spectrum(n, spacing, alpha),
            field: Array::zeros([m * 3 * n * n]),
            slab: Array::zeros(shape),
            planes,
            strides,
        }
    }

    /// Returns the field of the dipoles `x`, and where to find each unknown in it: element `i` of the system's
    /// product `A x` is `x[i] - field[sites[i]]`. The solvers form that in the loop which needs it, to save a pass.
    #[offload]
    pub fn radiate(&mut self, x: &Vector) -> (&Vector, &Array<u32>) {
        let (n, in_box) = (self.n, self.owners.len());
        let mut field = std::mem::take(&mut self.field);
        #[offload]
        for site in 0..2 * in_box {
            let owner = if site < in_box { self.owners[site] } else { VACANT };
            field[site] = if owner == VACANT { Complex64::ZERO } else { x[owner as usize] };
        }
        let mut field = field.reshape([2 * n, 3, n, n]);
        fft::forward(&mut field, &[0]);
        for first in (0..2 * n).step_by(self.planes) {
            self.convolve_planes(&mut field, first);
        }
        fft::inverse(&mut field, &[0]);
        self.field = field.reshape([2 * in_box]);
        (&self.field, &self.sites)
    }

    /// Convolves one slab of `field`, from the plane `first` on, along y and x.
    #[offload]
    fn convolve_planes(&mut self, field: &mut Array<Complex64, 4>, first: usize) {
        let (n, m, planes, [plane_stride, c_stride, y_stride]) = (self.n, 2 * self.n, self.planes, self.strides);
        #[offload]
        for plane in 0..planes {
            for c in 0..3 {
                for y in 0..m {
                    for x in 0..m {
                        let value = if y < n && x < n { field[[first + plane, c, y, x]] } else { Complex64::ZERO };
                        self.slab.as_mut_slice()[plane * plane_stride + c * c_stride + y * y_stride + x] = value;
                    }
                }
            }
        }
        if planes < m {
            fft::forward_rows(&mut self.slab, n, &[3]);
            fft::forward(&mut self.slab, &[0]);
            self.multiply(first);
            fft::inverse(&mut self.slab, &[0]);
            fft::inverse_rows(&mut self.slab, n, &[3]);
        } else {
            fft::forward(&mut self.slab, &[2, 3]);
            self.multiply(first);
            fft::inverse(&mut self.slab, &[2, 3]);
        }
        #[offload]
        for plane in 0..planes {
            for c in 0..3 {
                for y in 0..n {
                    for x in 0..n {
                        field[[first + plane, c, y, x]] =
                            self.slab.as_slice()[plane * plane_stride + c * c_stride + y * y_stride + x];
                    }
                }
            }
        }
    }

    /// Applies the tensor at each frequency of the slab. One reading of it serves four mirror images.
    #[offload]
    fn multiply(&mut self, first: usize) {
        let (n, m, planes, [plane_stride, c_stride, y_stride]) = (self.n, 2 * self.n, self.planes, self.strides);
        // SAFETY: iteration (plane, ky, kx) touches only that plane, at y = ky or m - ky and x = kx or m - kx. As
        // ky and kx are at most m / 2, no other iteration does.
        #[offload(collapse(3), unsafe(independent))]
        for plane in 0..planes {
            for ky in 0..n + 1 {
                for kx in 0..n + 1 {
                    let z = first + plane;
                    let (kz, sz) = if z <= n { (z, 1.0) } else { (m - z, -1.0) };
                    let g = |component: usize| self.spectrum[[kz, component, ky, kx]];
                    let (xx, yy, zz, xy, xz, yz) = (g(0), g(1), g(2), g(3), g(4), g(5));
                    for image in 0..4 {
                        let (flip_y, flip_x) = (image >= 2, image % 2 == 1);
                        // The frequencies 0 and n are their own images.
                        if (flip_y && (ky == 0 || ky == n)) || (flip_x && (kx == 0 || kx == n)) {
                            continue;
                        }
                        let (y, sy) = if flip_y { (m - ky, -1.0) } else { (ky, 1.0) };
                        let (x, sx) = if flip_x { (m - kx, -1.0) } else { (kx, 1.0) };
                        let at = |c: usize| plane * plane_stride + c * c_stride + y * y_stride + x;
                        let px = self.slab.as_slice()[at(0)] * sx;
                        let py = self.slab.as_slice()[at(1)] * sy;
                        let pz = self.slab.as_slice()[at(2)] * sz;
                        self.slab.as_mut_slice()[at(0)] = (xx * px + xy * py + xz * pz) * sx;
                        self.slab.as_mut_slice()[at(1)] = (xy * px + yy * py + yz * pz) * sy;
                        self.slab.as_mut_slice()[at(2)] = (xz * px + yz * py + zz * pz) * sz;
                    }
                }
            }
        }
    }
}
