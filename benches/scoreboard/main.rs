//! This library's side of the scoreboard. The other contenders are in `benches/peers`.
//!
//! Each result is checked, then printed as one tab-separated line: the row, the size, the contender, the median,
//! least and greatest wall-clock microseconds, and the job's least memory traffic in bytes. Comments start with `#`.

mod cpu;
mod examples;
mod first_call;
mod growth;
mod harness;
mod inputs;
mod permutations;
mod ports;
mod primitives;
mod programs;
mod transfers;
mod untuned;

use clap::Parser;
use examples::stream::Kernel;
use harness::Row;
use num_complex::Complex64;
use std::process::ExitCode;

type Benchmark = fn(&Row);

const ROWS: &[(&str, Benchmark)] = &[
    ("tiny", primitives::tiny),
    ("max", primitives::max),
    ("stream-copy", |row| programs::stream(row, Kernel::Copy)),
    ("stream-mul", |row| programs::stream(row, Kernel::Mul)),
    ("stream-add", |row| programs::stream(row, Kernel::Add)),
    ("stream-triad", |row| programs::stream(row, Kernel::Triad)),
    ("stream-dot", |row| programs::stream(row, Kernel::Dot)),
    ("scan", primitives::scan),
    ("pack", primitives::pack),
    ("pack-masked", primitives::pack_masked),
    ("histogram", primitives::histogram),
    ("transfer-up", transfers::up),
    ("transfer-down", transfers::down),
    ("first-call", first_call::compiled),
    ("cached-call", first_call::cached),
    ("permute", permutations::swapped_pairs),
    ("permute57", permutations::published),
    ("permute-random", permutations::random),
    ("sea-ice", programs::sea_ice),
    ("bicgstab", programs::bicgstab),
    ("dda", programs::dda),
    ("descriptor", programs::descriptor),
    ("jacobi", programs::jacobi),
    ("cg", programs::cg),
    ("ep", programs::ep),
    ("untuned-u8", untuned::triad::<u8>),
    ("untuned-f32", untuned::triad::<f32>),
    ("untuned-f64", untuned::triad::<f64>),
    ("untuned-complex", untuned::triad::<Complex64>),
    ("untuned-struct", untuned::particles),
    ("untuned-unaligned", untuned::unaligned),
    ("untuned-iterator", untuned::iterator),
    ("untuned-gather", untuned::gather),
    ("untuned-compute", untuned::compute_bound),
    ("untuned-row-sums", untuned::row_sums),
    ("untuned-column-sums", untuned::column_sums),
    ("untuned-stencil", untuned::stencil),
    ("untuned-residence", untuned::residence),
    ("untuned-n-body", ports::bodies),
    ("untuned-shallow-water", ports::water),
    ("untuned-k-means", ports::clusters),
    ("cpu-tiny", cpu::loops::tiny),
    ("cpu-triad", cpu::loops::triad),
    ("cpu-dot", cpu::loops::dot),
    ("cpu-scan", cpu::loops::scan),
    ("cpu-pack", cpu::loops::pack),
    ("cpu-scatter", cpu::loops::scatter),
    ("cpu-permute", cpu::loops::permute),
    ("cpu-sea-ice", cpu::programs::sea_ice),
    ("cpu-bicgstab", cpu::programs::bicgstab),
    ("cpu-dda", cpu::dda::product),
    ("cpu-descriptor", cpu::programs::descriptor),
    ("cpu-jacobi", cpu::programs::jacobi),
    ("cpu-cg", cpu::programs::cg),
    ("cpu-ep", cpu::programs::ep),
];

/// Times this library on the rows of the scoreboard.
#[derive(Parser)]
struct Options {
    /// The rows to run, or the families stream, transfer, untuned and cpu [default: all]
    #[arg(value_parser = known_row)]
    rows: Vec<String>,
    /// Run only the first size of each row
    #[arg(long)]
    quick: bool,
    /// Instead of the rows, show how time and memory grow with the problem
    #[arg(long)]
    growth: bool,
    /// Act as the child process of --growth
    #[arg(long, hide = true)]
    grow: Option<usize>,
    /// Passed by `cargo bench`
    #[arg(long, hide = true)]
    bench: bool,
    /// Act as the child process of the rows first-call and cached-call
    #[arg(long, hide = true)]
    time_one_call: bool,
}

fn selects(argument: &str, row: &str) -> bool {
    let is_row = ROWS.iter().any(|row| row.0 == argument);
    if is_row { row == argument } else { row.split('-').next() == Some(argument) }
}

fn known_row(argument: &str) -> Result<String, String> {
    let names: Vec<&str> = ROWS.iter().map(|row| row.0).collect();
    let known = names.iter().any(|row| selects(argument, row));
    if known { Ok(argument.to_owned()) } else { Err(format!("the rows are {}", names.join(", "))) }
}

fn main() -> ExitCode {
    let options = Options::parse();
    if options.time_one_call {
        first_call::time_one_call();
        return ExitCode::SUCCESS;
    }
    if let Some(case) = options.grow {
        growth::run_one(case);
        return ExitCode::SUCCESS;
    }
    if options.growth {
        return ExitCode::from(u8::from(!growth::run_all()));
    }
    println!("# device: {}", offload::Device::current());
    let mut failed = false;
    for &(name, benchmark) in ROWS {
        if options.rows.is_empty() || options.rows.iter().any(|argument| selects(argument, name)) {
            let row = Row::new(name, options.quick);
            benchmark(&row);
            failed |= row.failed();
        }
    }
    ExitCode::from(u8::from(failed))
}
