#[path = "../../../examples/sea_ice/ice.rs"]
mod ice;

use super::{assert_close, at_full_size};
use ice::{Ocean, REPEATS, THRESHOLD};

fn check_selection(ni: usize, nj: usize, npti: usize, checksums: (u64, u64), selected_y: f64) {
    let (x, y) = ice::generate(ni, nj);
    assert_eq!(x.iter().zip(&y).filter(|(x, _)| **x > THRESHOLD).map(|(_, y)| y).sum::<f64>(), selected_y);
    let mut ocean = Ocean::new(x, y);
    assert_eq!(ocean.cycle(), npti);
    assert_eq!(ocean.checksums(npti), checksums);
    assert_eq!(ocean.checksums(3).0, 46390 + 46415 + 46440);
}

#[test]
fn the_selection_has_the_reference_checksums() {
    check_selection(524, 704, 39191, (9225771068, 218679590042125), 17626051.0);
    if at_full_size() {
        check_selection(999, 1899, 381629, (412856398133, 99815970312037333), 413460559.0);
    }
}

#[test]
fn a_cycle_matches_the_sequential_formula_for_no_ice_some_and_all() {
    for icy_in_seven in [0, 3, 7] {
        let x: Vec<f64> = (0..1500).map(|p| THRESHOLD + (p % 7 < icy_in_seven) as u8 as f64).collect();
        let mut y: Vec<f64> = (0..1500).map(|p| 1.0 + (p % 13) as f64).collect();
        let mut ocean = Ocean::new(x.clone(), y.clone());
        ocean.truncate = false;
        assert_eq!(ocean.cycle(), x.iter().filter(|&&x| x > THRESHOLD).count());

        // All ten packed fields start as copies of `y`.
        let mut previous = None;
        for (y, _) in y.iter_mut().zip(x).filter(|&(_, x)| x > THRESHOLD) {
            let z = *y;
            let (t1, t2, t3) = previous.replace(z).map_or((1.0, 2.0, 3.0), |p| (z / p, z / p, 3.0 * z / p));
            for _ in 0..REPEATS {
                *y += *y / z + z * (-t1 / 10.0).exp() + z * (-t2 / 10.0).exp() * t3.sqrt();
            }
        }
        ocean.y.to_vec().into_iter().zip(y).for_each(|(actual, expected)| assert_close(actual, expected, 1e-12));
    }
}
