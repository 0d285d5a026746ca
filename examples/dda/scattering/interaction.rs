//! The field that the dipoles make at each other: a convolution, done by FFT on a grid twice the size of their box.
//!
//! Seven eighths of that grid are padding, so a large one is never built. The transform along z runs only on the columns
//! of the box, a quarter of them. The planes of constant kz are then independent, so they go a slab at a time through
//! padding, transform, product, inverse transform and cropping. A slab is small enough to stay in the cache.
//!
//! If the whole grid fits there, launches cost more than passes over it. It is then built whole, and each plane is
//! transformed as one long row, which the padding makes an equally good convolution. That leaves two axes, as in a slab.

use super::{Vector, green};
use num_complex::Complex64;
use offload::{Array, fft, offload};

/// About half the level-2 cache of a large GPU.
const SLAB_BYTES: usize = 24 << 20;

/// In `owners`, a place that has no dipole.
const VACANT: u32 = u32::MAX;

type Grid = Array<Complex64, 4>;

/// `alpha G` for dipoles in a box of `n` cells a side, and its working storage.
pub struct Interaction {
    n: usize,
    /// The length of the field's axes y and x: `2n` if it is the whole grid, and otherwise `n`.
    pub width: usize,
    /// Each unknown's flat position in the field.
    pub sites: Array<u32>,
    /// The inverse of `sites`, for the planes of the box.
    owners: Array<u32>,
    spectrum: Grid,
    /// By z, the component, y and x. It is padded along z.
    field: Vector,
    /// A few planes of a field that is not the whole grid: by y, the plane, the component and x.
    slab: Grid,
}

/// The component, and the cell as `[x, y, z]`, at a flat position in a field.
#[offload(routine)]
pub fn locate(site: usize, width: usize) -> (usize, [usize; 3]) {
    (site / (width * width) % 3, [site % width, site / width % width, site / (3 * width * width)])
}

impl Interaction {
    /// Puts a dipole of polarizability `alpha` in each `occupied` cell.
    #[offload]
    pub fn new(n: usize, spacing: f64, alpha: Complex64, occupied: impl Fn([usize; 3]) -> bool) -> Self {
        let m = 2 * n;
        let fits =
            |planes: &usize| m.is_multiple_of(*planes) && planes * 3 * m * m * size_of::<Complex64>() <= SLAB_BYTES;
        let (width, planes) = if fits(&m) { (m, 0) } else { (n, (1..m).rfind(fits).unwrap_or(1)) };
        let unpadded = n * 3 * width * width;
        let has_dipole = |cell: [usize; 3]| cell.iter().all(|&along| along < n) && occupied(cell);
        let sites = (0..unpadded).filter(|&site| has_dipole(locate(site, width).1)).map(|site| site as u32);
        let (sites, mut owners) = (Array::from(sites.collect::<Vec<_>>()), Array::filled([unpadded], VACANT));
        // SAFETY: the sites ascend, so no two are equal.
        #[offload(unsafe(independent))]
        for i in 0..sites.len() {
            owners[sites[i] as usize] = i as u32;
        }
        Self {
            n,
            width,
            sites,
            owners,
            spectrum: green::spectrum(n, spacing, alpha, width == m),
            field: Array::zeros([m * 3 * width * width]),
            slab: Array::zeros([m, planes, 3, m]),
        }
    }

    /// Returns the field of the dipoles `x`, and where to find each unknown in it: element `i` of the system's
    /// product `A x` is `x[i] - field[sites[i]]`. The solvers form that in the loop which needs it, to save a pass.
    #[offload]
    pub fn radiate(&mut self, x: &Vector) -> (&Vector, &Array<u32>) {
        let (n, width, unpadded) = (self.n, self.width, self.owners.len());
        let mut field = std::mem::take(&mut self.field);
        #[offload]
        for site in 0..2 * unpadded {
            let owner = if site < unpadded { self.owners[site] } else { VACANT };
            field[site] = if owner == VACANT { Complex64::ZERO } else { x[owner as usize] };
        }
        let field = if self.slab.is_empty() {
            let mut grid = field.reshape([2 * n, 1, 3, width * width]);
            convolve(&self.spectrum, &mut grid, 0);
            grid
        } else {
            let mut columns = field.reshape([2 * n, 3, n, n]);
            fft::forward(&mut columns, &[0]);
            for first in (0..2 * n).step_by(self.slab.shape()[1]) {
                self.convolve_planes(&mut columns, first);
            }
            fft::inverse(&mut columns, &[0]);
            columns
        };
        self.field = field.reshape([2 * unpadded]);
        (&self.field, &self.sites)
    }

    /// Convolves one slab of `field`, from the plane `first` on, along y and x.
    #[offload]
    fn convolve_planes(&mut self, field: &mut Grid, first: usize) {
        let (n, [m, planes, ..]) = (self.n, self.slab.shape());
        #[offload]
        for plane in 0..planes {
            for c in 0..3 {
                for y in 0..m {
                    for x in 0..m {
                        let value = if y < n && x < n { field[[first + plane, c, y, x]] } else { Complex64::ZERO };
                        self.slab[[y, plane, c, x]] = value;
                    }
                }
            }
        }
        convolve(&self.spectrum, &mut self.slab, first);
        #[offload]
        for plane in 0..planes {
            for c in 0..3 {
                for y in 0..n {
                    for x in 0..n {
                        field[[first + plane, c, y, x]] = self.slab[[y, plane, c, x]];
                    }
                }
            }
        }
    }
}

/// Convolves the planes from `first` on. `grid` is by row, plane, component and column, and half of its rows are padding.
#[offload]
fn convolve(spectrum: &Grid, grid: &mut Grid, first: usize) {
    let [rows, planes, _, columns] = grid.shape();
    let (n, rows_are_z) = (rows / 2, columns > rows);
    fft::forward_rows(grid, n, &[3]);
    fft::forward(grid, &[0]);
    // One reading of the tensor serves four mirror images.
    // SAFETY: iteration (plane, ka, kb) touches only that plane, in row ka or rows - ka and column kb or columns - kb.
    // As ka and kb go only halfway, no other iteration does.
    #[offload(collapse(3), unsafe(independent))]
    for plane in 0..planes {
        for ka in 0..n + 1 {
            for kb in 0..columns / 2 + 1 {
                let z = first + plane;
                let (kz, plane_sign) = if z <= n { (z, 1.0) } else { (rows - z, -1.0) };
                let g = |component: usize| spectrum[[kz, component, ka, kb]];
                let (xx, yy, zz, xy, xz, yz) = (g(0), g(1), g(2), g(3), g(4), g(5));
                for image in 0..4 {
                    let (flip_a, flip_b) = (image >= 2, image % 2 == 1);
                    // The first and the middle frequencies are their own images.
                    if (flip_a && (ka == 0 || ka == n)) || (flip_b && (kb == 0 || 2 * kb == columns)) {
                        continue;
                    }
                    let (a, row_sign) = if flip_a { (rows - ka, -1.0) } else { (ka, 1.0) };
                    let (b, sx) = if flip_b { (columns - kb, -1.0) } else { (kb, 1.0) };
                    let (sy, sz) = if rows_are_z { (sx, row_sign) } else { (row_sign, plane_sign) };
                    let p = |c: usize| grid[[a, plane, c, b]];
                    let (px, py, pz) = (p(0) * sx, p(1) * sy, p(2) * sz);
                    grid[[a, plane, 0, b]] = (xx * px + xy * py + xz * pz) * sx;
                    grid[[a, plane, 1, b]] = (xy * px + yy * py + yz * pz) * sy;
                    grid[[a, plane, 2, b]] = (xz * px + yz * py + zz * pz) * sz;
                }
            }
        }
    }
    fft::inverse(grid, &[0]);
    fft::inverse_rows(grid, n, &[3]);
}
