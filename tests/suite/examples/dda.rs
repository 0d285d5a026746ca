//! The reference values are ADDA's.

#[path = "../../../examples/dda/scattering/mod.rs"]
mod scattering;

use super::{assert_close, at_full_size};
use clap::ValueEnum;
use num_complex::Complex64;
use scattering::{Scatterer, Solver, Sphere};

fn sphere(size: usize, index: impl Into<Complex64>) -> Scatterer {
    Scatterer::new(Sphere { size, index: index.into(), dipoles_per_wavelength: 15.0 })
}

#[test]
fn the_sample_run_is_reproduced() {
    let (mut sphere, mut residuals) = (sphere(16, 1.5), Vec::new());
    assert_eq!(sphere.dipoles(), 2176);
    assert_close(sphere.radius(), 3.367275909, 1e-9);
    assert!((sphere.alpha / Complex64::new(0.005259037197, 1.843854148e-5) - 1.0).norm() < 1e-9);

    let x = sphere.solve(Solver::Qmr, 1e-5, |_, residual| residuals.push(residual)).unwrap();
    assert_eq!(residuals.len(), 22);
    for (iteration, residual, tolerance) in [
        (1, 0.84752662637, 1e-8),
        (2, 0.82113292044, 1e-8),
        (3, 0.42639057157, 1e-8),
        (10, 2.9898244023e-2, 1e-7),
        (22, 3.1680564851e-6, 1e-2),
    ] {
        assert_close(residuals[iteration - 1], residual, tolerance);
    }
    let (extinction, absorption) = sphere.efficiencies(&x);
    assert_close(extinction, 3.791149596, 1e-7);
    assert!(absorption.abs() < 1e-12, "Qabs = {absorption}");
    for (degrees, s11) in [(0.0f64, 141.54797683), (30.0, 53.449717726), (90.0, 1.7023731099), (180.0, 2.9143741833)] {
        assert_close(sphere.s11(&x, degrees.to_radians()), s11, 1e-6);
    }
}

#[test]
fn every_solver_converges_on_a_small_sphere() {
    let mut sphere = sphere(4, 1.5);
    for &solver in Solver::value_variants() {
        let x = sphere.solve(solver, 1e-10, |_, _| {}).unwrap();
        assert_close(sphere.efficiencies(&x).0, 0.1090374656, 1e-8);
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow without --release")]
fn every_solver_takes_the_reference_iterations() {
    let mut sphere = sphere(16, 1.5);
    for (solver, iterations, first_residual) in [
        (Solver::Qmr, 22, 0.8475266264),
        (Solver::Qmr2, 22, 0.8475266264),
        (Solver::Bicg, 22, 0.7662737906),
        (Solver::Bicgstab, 13, 0.4210252425),
        (Solver::Bcgs2, 6, 0.3050654460),
        (Solver::Cgnr, 39, 0.6435922684),
        (Solver::Csym, 63, 0.9853223113),
    ] {
        let mut residuals = Vec::new();
        let x = sphere.solve(solver, 1e-5, |_, residual| residuals.push(residual)).unwrap();
        assert!(residuals.len().abs_diff(iterations) <= 1, "{solver:?} took {} iterations", residuals.len());
        assert_close(residuals[0], first_residual, 1e-8);
        assert_close(sphere.efficiencies(&x).0, 3.791148367, 1e-5);
    }
}

fn check_converged(mut sphere: Scatterer, dipoles: usize, expected: (f64, f64), tolerance: f64) {
    assert_eq!(sphere.dipoles(), dipoles);
    let x = sphere.solve(Solver::Qmr, tolerance / 100.0, |_, _| {}).unwrap();
    let (extinction, absorption) = sphere.efficiencies(&x);
    assert_close(extinction, expected.0, tolerance);
    assert!((absorption - expected.1).abs() < tolerance, "Qabs = {absorption}");
}

#[test]
fn converged_efficiencies_match() {
    check_converged(sphere(8, 1.5), 280, (1.078845028, 0.0), 1e-8);
    if at_full_size() {
        check_converged(sphere(16, 1.5), 2176, (3.791148367, 0.0), 1e-8);
        check_converged(sphere(16, Complex64::new(1.5, 0.1)), 2176, (3.303913194, 0.982813491), 1e-8);
        check_converged(sphere(32, 1.5), 17256, (2.324346627, 0.0), 1e-8);
        check_converged(sphere(128, 1.05), 1099136, (2.500269275, 0.0), 1e-6);
    }
}

#[test]
fn no_vector_crosses_the_bus_during_a_solve() {
    let mut sphere = sphere(8, 1.5);
    let bytes_moved = || offload::stats().bytes_to_device + offload::stats().bytes_to_host;
    let before = bytes_moved();
    let mut iterations = 0;
    sphere.solve(Solver::Qmr, 1e-2, |_, _| iterations += 1).unwrap();
    let moved = bytes_moved() - before;
    assert!(iterations > 2 && (moved as usize) < 3 * sphere.dipoles() * size_of::<Complex64>(), "{moved} bytes moved");
}

#[test]
fn a_breakdown_is_an_error() {
    let failure = sphere(2, f64::NAN).solve(Solver::Qmr, 1e-5, |_, _| {}).err().unwrap();
    assert!(failure.to_string().starts_with("the residual is NaN after 1 iterations"), "{failure}");
}
