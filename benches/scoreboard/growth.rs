//! How time and GPU memory grow with the problem. Each job has a process to itself, so that its memory can be told.

use crate::{
    examples::{
        cluster, helmholtz, ice,
        neighbours::Basis,
        plate::Plate,
        scattering::{Scatterer, Solver, Sphere},
        spectrum::Descriptor,
    },
    harness::{Timing, measure, measure_with},
};
use cudarc::driver::CudaContext;
use offload::Array;
use std::{env, process::Command};

/// A name, the usual size and one with 8 or 10 times the elements, and what times it.
type Job = (&'static str, [usize; 2], fn(usize) -> Timing);

const JOBS: [Job; 5] = [
    ("sea ice, rows of 999 cells", [1899, 18_990], |rows| {
        let (x, y) = ice::generate(999, rows);
        let mut ocean = ice::Ocean::new(x, y);
        measure(|| ocean.cycle()).0
    }),
    ("BiCGStab, side", [256, 512], |side| {
        measure_with(|| helmholtz::System::new(side), |system| system.solve(5, 0.0).iterations).0.per(5)
    }),
    ("DDA iteration, side", [128, 256], |size| {
        let mut sphere = Scatterer::new(Sphere { size, index: 1.05.into(), dipoles_per_wavelength: 15.0 });
        let mut iterations = 0;
        let mut solve = || drop(sphere.solve(Solver::Qmr, 1e-2, |done, _| iterations = done).expect("QMR converges"));
        measure(&mut solve).0.per(iterations)
    }),
    ("descriptor, structures", [1000, 10_000], |structures| {
        let points = Array::from_iter((0..structures).flat_map(|structure| cluster::lattice(structure, 147)));
        let (positions, mut descriptor) =
            (points.reshape([structures, 147]), Descriptor::new(Basis::GOLD, structures, 147));
        measure(|| descriptor.compute(&positions)).0
    }),
    ("Jacobi sweep, side", [4096, 12_952], |side| {
        let mut plate = Plate::new(side);
        measure(|| plate.relax(20, 0.0)).0.per(20)
    }),
];

/// The child's side: prints one line of the table. Dropped memory stays in the pool, so what is in use at the end is the peak.
pub fn run_one(case: usize) {
    let ((name, sizes, job), context) = (JOBS[case / 2], CudaContext::new(0).expect("this needs a GPU"));
    let free = || context.mem_get_info().expect("the driver answers").0;
    let (before, size) = (free(), sizes[case % 2]);
    let time = job(size).median();
    println!("| {name} | {size} | {time:.0} | {:.0} |", (before - free()) as f64 / 1e6);
}

/// Prints the table, and returns whether every job ran.
pub fn run_all() -> bool {
    println!("| job | size | us | GPU memory, MB |\n|---|--:|--:|--:|");
    let program = env::current_exe().expect("this program has a path");
    let runs = |case: usize| {
        Command::new(&program).args(["--grow", &case.to_string()]).status().is_ok_and(|status| status.success())
    };
    (0..2 * JOBS.len()).all(runs)
}
