//! The Fourier transform of the field of a point dipole.
//!
//! The tensor is symmetric, and each component is even or odd along each axis. So six components on one octant of
//! the frequencies hold all of it.

use num_complex::Complex64;
use offload::{Array, fft, offload};

/// The stored components: xx, yy, zz, xy, xz, yz.
const COMPONENTS: [(usize, usize); 6] = [(0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2)];

/// Component `(a, b)` of the field at `r` of a dipole at the origin.
#[offload(routine)]
fn dipole_field(r: [f64; 3], a: usize, b: usize) -> Complex64 {
    let r_sqr = r[0] * r[0] + r[1] * r[1] + r[2] * r[2];
    let distance = r_sqr.sqrt();
    let isotropic = if a == b { Complex64::new(r_sqr - 1.0, distance) } else { Complex64::ZERO };
    let radial = Complex64::new(r_sqr - 3.0, 3.0 * distance) * (r[a] * r[b] / r_sqr);
    Complex64::new(distance.cos(), distance.sin()) * (isotropic - radial) / (r_sqr * distance)
}

/// The transform of `alpha G` on a grid of `2n` points a side, divided by the number of points so that an inverse
/// transform needs no scaling. The axes are kz, the component, ky and kx, each frequency up to its middle one. With
/// `long_rows`, each plane is one row, and the axes are a single plane, the component, kz and that row's frequency.
#[offload]
pub fn spectrum(n: usize, spacing: f64, alpha: Complex64, long_rows: bool) -> Array<Complex64, 4> {
    let m = 2 * n;
    let scale = alpha / m.pow(3) as f64;
    let shape = if long_rows { [1, m, m * m] } else { [m, m, m] };
    let [planes, rows, columns] = shape.map(|len| len / 2 + 1);
    let mut octant = Array::<Complex64, 4>::zeros([planes, COMPONENTS.len(), rows, columns]);
    let mut grid = Array::<Complex64, 3>::zeros(shape);
    for (component, (a, b)) in COMPONENTS.into_iter().enumerate() {
        #[offload]
        for (at, value) in grid.as_mut_slice().iter_mut().enumerate() {
            let (x, z) = (at % m, at / (m * m));
            // In a long row, a negative offset along x borrows from y.
            let y = (at / m + usize::from(long_rows && x > n)) % m;
            let offset = |t: usize| spacing * if t < n { t as f64 } else { t as f64 - m as f64 };
            let between_dipoles = x + y + z > 0 && x != n && y != n && z != n;
            let r = [offset(x), offset(y), offset(z)];
            *value = if between_dipoles { scale * dipole_field(r, a, b) } else { Complex64::ZERO };
        }
        fft::forward(&mut grid, &[0, 1, 2]);
        #[offload]
        for z in 0..planes {
            for y in 0..rows {
                for x in 0..columns {
                    octant[[z, component, y, x]] = grid[[z, y, x]];
                }
            }
        }
    }
    octant
}
