#[path = "../../../examples/bicgstab/helmholtz.rs"]
mod helmholtz;
#[path = "../../../examples/jacobi/plate.rs"]
mod plate;

use super::{assert_close, at_full_size};
use helmholtz::System;
use plate::Plate;

#[test]
fn jacobi_prints_the_tutorials_errors() {
    // In 100 sweeps, the side walls are not yet felt in the middle of even a small plate.
    let mut plate = Plate::new(96);
    assert_eq!(plate.relax(1, 1e-6), (1, 0.25));
    assert_close(plate.relax(100, 1e-6).1, 2.397062376472e-3, 1e-9);
    if at_full_size() {
        let mut plate = Plate::new(512);
        for (sweeps, change) in [(101, 2.397062376472e-3), (800, 2.685514561578e-4), (99, 2.419262862734e-4)] {
            assert_close(plate.relax(sweeps, 1e-6).1, change, 1e-10);
        }
    }
}

#[test]
fn jacobi_stops_at_the_first_sweep_within_tolerance() {
    let (sweeps, change) = Plate::new(12).relax(1000, 1e-3);
    assert!(change <= 1e-3 && Plate::new(12).relax(sweeps - 1, 0.0).1 > 1e-3, "{change} after {sweeps} sweeps");
}

#[test]
fn bicgstab_solves_its_system() {
    for side in [1, 2, if at_full_size() { 128 } else { 16 }] {
        let solution = System::new(side).solve(100, 1e-10);
        assert!(solution.iterations < 40 && solution.residual <= 1e-10, "{} iterations", solution.iterations);
        assert!(solution.true_residual() < 1.1e-10, "the residual is {}", solution.true_residual());
    }
}
