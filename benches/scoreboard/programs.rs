//! The rows that time whole examples.

use crate::{
    examples::{
        cluster, ice,
        matrix::{Class, Problem},
        neighbours::{Basis, WIDTHS},
        scattering::{Scatterer, Solver, Sphere},
        spectrum::L,
        stream::{Kernel, Stream},
    },
    harness::{Row, Timing, assert_close, clock, measure, measure_with, repeat},
};
use offload::{Array, Device};

/// Enters `$body` as the contender `offload`, then again for each variant. `$form` names the examples to use.
macro_rules! contend_as_each {
    ($cell:expr, $bytes:expr, [$($variant:ident),*], |$form:ident| $body:block) => {{
        $cell.contend("offload", $bytes, || {
            use crate::examples as $form;
            $body
        });
        $($cell.contend(concat!("offload-", stringify!($variant)), $bytes, || {
            use crate::examples::$variant as $form;
            $body
        });)*
    }};
}

/// Repeating a kernel changes nothing, so this is one round in which `timed` is repeated.
fn time_stream_kernel(len: usize, timed: Kernel) -> Timing {
    let mut stream = Stream::<f64>::new(len);
    let (before, after) = Kernel::ROUND.split_at(timed as usize);
    before.iter().for_each(|&kernel| stream.run(kernel));
    let (timing, ()) = measure(|| stream.run(timed));
    after.iter().for_each(|&kernel| stream.run(kernel));
    stream.verify(1);
    timing
}

pub fn stream(row: &Row, kernel: Kernel) {
    row.sizes([1 << 25, 1 << 28], |cell, len| {
        cell.contend("offload", kernel.arrays() * len * size_of::<f64>(), || time_stream_kernel(len, kernel));
    });
}

pub fn sea_ice(row: &Row) {
    const CYCLES: usize = 10;
    let grids = [(364, 526, 12497), (524, 704, 39191), (999, 1899, 381629)];
    row.cases(grids.map(|grid| (format!("{}x{}", grid.0, grid.1), grid)), |cell, (ni, nj, npti)| {
        let (x, y) = ice::generate(ni, nj);
        let expected = offload::on(Device::Cpu, || {
            let mut ocean = ice::Ocean::new(x.clone(), y.clone());
            ocean.cycle();
            ocean.y.to_vec()
        });
        contend_as_each!(cell, 0, [loops, fast_math], |form| {
            let mut ocean = form::ice::Ocean::new(x.clone(), y.clone());
            assert_eq!(ocean.cycle(), npti);
            // A last-place difference in `exp` can move a truncation by one.
            ocean.y.to_vec().into_iter().zip(&expected).for_each(|(y, &expected)| assert_close(y, expected, 1e-3));
            let (timing, counted) = repeat(|| {
                // Each cycle multiplies `y` by about 50, so every run starts afresh, with a cycle that uploads it.
                ocean.y = Array::from(y.clone());
                ocean.cycle();
                clock(|| (0..CYCLES).map(|_| ocean.cycle()).sum::<usize>())
            });
            assert_eq!(counted, CYCLES * npti);
            timing.per(CYCLES)
        });
    });
}

pub fn bicgstab(row: &Row) {
    const ITERATIONS: usize = 20;
    row.sizes([16, 64, 256], |cell, side| {
        contend_as_each!(cell, 0, [loops, fast_math], |form| {
            let (timing, solution) =
                measure_with(|| form::helmholtz::System::new(side), |system| system.solve(ITERATIONS, 0.0));
            assert_eq!(solution.iterations, ITERATIONS);
            assert!(solution.true_residual() < 1e-8, "the residual is {:e}", solution.true_residual());
            timing.per(ITERATIONS)
        });
    });
}

pub fn dda(row: &Row) {
    // Converged extinction efficiencies: ADDA's, but for 64, which is that of the NumPy peer.
    let spheres = [(16, 1.5, 3.791148367), (32, 1.5, 2.324346627), (64, 1.05, 0.8405696177), (128, 1.05, 2.500269275)];
    row.cases(spheres.map(|sphere| (sphere.0, sphere)), |cell, (size, index, extinction): (_, f64, _)| {
        cell.contend("offload", 0, || {
            let mut sphere = Scatterer::new(Sphere { size, index: index.into(), dipoles_per_wavelength: 15.0 });
            let (timing, x) = measure(|| sphere.solve(Solver::Qmr, 1e-5, |_, _| {}).expect("QMR converges"));
            assert_close(sphere.efficiencies(&x).0, extinction, 1e-4);
            timing
        });
    });
}

pub fn descriptor(row: &Row) {
    let batches = [("147", (1, 147)), ("147x1000", (1000, 147)), ("10000", (1, 10_000))];
    row.cases(batches, |cell, (structures, atoms)| {
        let points: Vec<_> = (0..structures).flat_map(|structure| cluster::lattice(structure, atoms)).collect();
        let positions = Array::from(points.clone()).reshape([structures, atoms]);
        contend_as_each!(cell, 0, [fast_math], |form| {
            let mut descriptor = form::spectrum::Descriptor::new(form::neighbours::Basis::GOLD, structures, atoms);
            let (timing, ()) = measure(|| descriptor.compute(&positions));
            for atom in [0, points.len() / 2 + atoms / 3, points.len() - 1] {
                let structure = &points[atom - atom % atoms..][..atoms];
                let power = &descriptor.power.as_slice()[atom * WIDTHS * L..];
                let deviation = cluster::deviation(Basis::GOLD, structure, atom % atoms, power);
                assert!(deviation < 1e-10, "atom {atom} is off by {deviation:e}");
            }
            timing
        });
    });
}

pub fn jacobi(row: &Row) {
    const SWEEPS: usize = 1000;
    row.sizes([512, 4096], |cell, side| {
        contend_as_each!(cell, 2 * side * side * size_of::<f64>(), [loops], |form| {
            let (timing, (_, (sweeps, change))) = measure_with(
                || form::plate::Plate::new(side),
                |mut plate| {
                    let outcome = plate.relax(SWEEPS, 1e-6);
                    (plate, outcome)
                },
            );
            assert_eq!(sweeps, SWEEPS);
            assert_close(change, 2.419262862734e-4, 1e-10);
            timing.per(SWEEPS)
        });
    });
}

pub fn cg(row: &Row) {
    row.cases([("A", Class::A), ("C", Class::C)], |cell, class| {
        let problem = Problem::new(class);
        let matrix = problem.matrix();
        contend_as_each!(cell, 0, [loops, fast_math], |form| {
            let mut iteration = form::inverse_iteration::InverseIteration::new(&problem);
            let steps: Vec<_> = (0..problem.iterations).map(|_| clock(|| iteration.step(&matrix))).collect();
            let (_, zeta) = steps[steps.len() - 1];
            assert!(problem.accepts(zeta), "zeta is {zeta}");
            Timing(steps[1..].iter().map(|&(time, _)| time).collect())
        });
    });
}

pub fn ep(row: &Row) {
    row.sizes(["B"], |cell, _| {
        contend_as_each!(cell, 0, [fast_math], |form| {
            let class = form::deviates::Class::B;
            let (timing, (sums, _)) = measure(|| form::deviates::tally(class));
            assert!(class.accepts(sums), "the sums are {sums:?}");
            timing
        });
    });
}
