//! The shallow-water equations on a periodic square, by the Lax-Friedrichs scheme. A cell is `[h, hu, hv]`.

use offload::{Array, offload};

pub fn dam(n: usize) -> Vec<[f64; 3]> {
    (0..n * n).map(|i| [if i / n < n / 2 && i % n < n / 3 { 2.0 } else { 1.0 }, 0.0, 0.0]).collect()
}

#[offload(routine)]
fn flux(cell: [f64; 3], axis: usize) -> [f64; 3] {
    let speed = cell[axis] / cell[0];
    let mut carried = cell.map(|q| q * speed);
    carried[axis] += 0.5 * 9.81 * cell[0] * cell[0];
    carried
}

#[offload]
pub fn step(old: &Array<[f64; 3]>, new: &mut Array<[f64; 3]>, n: usize, ratio: f64) {
    #[offload]
    for y in 0..n {
        for x in 0..n {
            let (west, east) = (old[y * n + (x + n - 1) % n], old[y * n + (x + 1) % n]);
            let (south, north) = (old[(y + n - 1) % n * n + x], old[(y + 1) % n * n + x]);
            let (w, e, s, t) = (flux(west, 1), flux(east, 1), flux(south, 2), flux(north, 2));
            new[y * n + x] = std::array::from_fn(|k| {
                0.25 * (west[k] + east[k] + south[k] + north[k]) - 0.5 * ratio * (e[k] - w[k] + t[k] - s[k])
            });
        }
    }
}

fn plain_step(old: &[[f64; 3]], new: &mut [[f64; 3]], n: usize, ratio: f64) {
    for y in 0..n {
        for x in 0..n {
            let (west, east) = (old[y * n + (x + n - 1) % n], old[y * n + (x + 1) % n]);
            let (south, north) = (old[(y + n - 1) % n * n + x], old[(y + 1) % n * n + x]);
            let (w, e, s, t) = (flux(west, 1), flux(east, 1), flux(south, 2), flux(north, 2));
            new[y * n + x] = std::array::from_fn(|k| {
                0.25 * (west[k] + east[k] + south[k] + north[k]) - 0.5 * ratio * (e[k] - w[k] + t[k] - s[k])
            });
        }
    }
}

#[test]
fn a_dam_breaks_as_in_the_serial_program() {
    let (mut expected, mut spare) = (dam(13), dam(13));
    let (mut water, mut next) = (Array::from(dam(13)), Array::from(dam(13)));
    for _ in 0..4 {
        plain_step(&expected, &mut spare, 13, 0.05);
        std::mem::swap(&mut expected, &mut spare);
        super::on_device(1, || step(&water, &mut next, 13, 0.05));
        std::mem::swap(&mut water, &mut next);
    }
    assert_ne!(expected, dam(13));
    assert_eq!(water.to_vec(), expected);
}
