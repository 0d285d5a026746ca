//! Light scattering by a sphere, in the discrete dipole approximation. With no options it repeats the sample run
//! of ADDA (adda-team/adda), whose formulation and solvers it follows.

mod scattering;

use clap::Parser;
use num_complex::Complex64;
use offload::Device;
use scattering::{Scatterer, Solver, Sphere};
use std::{process::ExitCode, time::Instant};

/// Computes how a sphere scatters light, by the discrete dipole approximation.
#[derive(Parser)]
struct Options {
    /// Dipoles across the sphere
    #[arg(long, default_value_t = 16, value_parser = clap::value_parser!(u16).range(1..=1024))]
    size: u16,
    /// The refractive index, such as 1.5+0.1i
    #[arg(long, default_value = "1.5")]
    index: Complex64,
    /// Dipoles per wavelength
    #[arg(long, default_value_t = 15.0)]
    dpl: f64,
    /// The iterative method
    #[arg(long, value_enum, ignore_case = true, default_value_t = Solver::Qmr)]
    solver: Solver,
    /// The relative residual to reach
    #[arg(long, default_value_t = 1e-5)]
    tolerance: f64,
}

fn main() -> ExitCode {
    let Options { size, index, dpl, solver, tolerance } = Options::parse();
    println!("device: {}", Device::current());
    let mut scatterer = Scatterer::new(Sphere { size: size.into(), index, dipoles_per_wavelength: dpl });
    println!(
        "{} dipoles, radius {:.9}, polarizability {:.9e}",
        scatterer.dipoles(),
        scatterer.radius(),
        scatterer.alpha
    );

    let start = Instant::now();
    let report = |iteration, residual| println!("iteration {iteration:4}: residual {residual:.10e}");
    let solution = match scatterer.solve(solver, tolerance, report) {
        Ok(solution) => solution,
        Err(failure) => {
            eprintln!("error: {failure}");
            return ExitCode::FAILURE;
        }
    };
    println!("solved in {:.1?}", start.elapsed());

    let (extinction, absorption) = scatterer.efficiencies(&solution);
    println!("Qext = {extinction:.9}\nQabs = {absorption:.9}");
    for degrees in [0.0f64, 30.0, 90.0, 180.0] {
        println!("S11({degrees}) = {:.8}", scatterer.s11(&solution, degrees.to_radians()));
    }
    ExitCode::SUCCESS
}
