//! Jacobi sweeps over MPI ranks. Each rank keeps a strip of the plate on its own card, and only halo rows leave it.

mod strip;

use mpi::collective::SystemOperation;
use mpi::traits::{Communicator, CommunicatorCollectives, Equivalence};
use offload::{Device, devices, on, stats};
use std::error::Error;
use std::time::Instant;
use strip::Strip;

const USAGE: &str = "usage: mpirun -n RANKS mpi-jacobi [--size 4096] [--sweeps 1000] [--tolerance 1e-6]";

struct Options {
    size: usize,
    sweeps: u64,
    tolerance: f64,
}

fn main() -> Result<(), Box<dyn Error>> {
    let options = parse_options()?;
    // The loops use threads of their own, which never call MPI.
    let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).ok_or("MPI has already started")?;
    let world = universe.world();
    if options.size < world.size() as usize + 2 {
        return Err(format!("--size must be at least {}, to give each rank a row", world.size() + 2).into());
    }
    let device = device_for(world.split_shared(world.rank()).rank())?;
    on(device, || solve(&options, &world));
    Ok(())
}

fn parse_options() -> Result<Options, Box<dyn Error>> {
    let mut arguments = pico_args::Arguments::from_env();
    let options = Options {
        size: arguments.opt_value_from_str("--size")?.unwrap_or(4096),
        sweeps: arguments.opt_value_from_str("--sweeps")?.unwrap_or(1000),
        tolerance: arguments.opt_value_from_str("--tolerance")?.unwrap_or(1e-6),
    };
    if arguments.finish().is_empty() { Ok(options) } else { Err(USAGE.into()) }
}

/// Deals a machine's cards out to its ranks. Asking for the default device would start card 0 in every rank.
fn device_for(local_rank: i32) -> offload::Result<Device> {
    let chosen = std::env::var("OFFLOAD_DEVICE").ok().and_then(|setting| setting.parse().ok());
    let cards: Vec<_> = devices().into_iter().filter(|device| matches!(device, Device::Cuda(_))).collect();
    if cards.is_empty() || matches!(chosen, Some(Device::Cpu | Device::Serial)) {
        return Device::try_current();
    }
    Ok(cards[local_rank as usize % cards.len()])
}

fn solve(options: &Options, world: &impl Communicator) {
    let mut strip = Strip::new(options.size, world);
    let (before, start) = (stats(), Instant::now());
    let (mut sweeps, mut change) = (0, f64::INFINITY);
    while change > options.tolerance && sweeps < options.sweeps {
        strip.exchange_halos(world);
        change = all_reduce(world, strip.sweep(), SystemOperation::max());
        sweeps += 1;
    }
    let (moved, time) = (stats() - before, start.elapsed());

    let (sent, received, halos) = (moved.bytes_to_device, moved.bytes_to_host, sweeps * strip.halo_bytes());
    // One write, so that the ranks' lines do not mix.
    let line = format!("rank {} on {}: {time:.1?}, {sent} bytes in, {received} out\n", world.rank(), Device::current());
    eprint!("{line}");
    assert!(sent.max(received) <= halos, "more crossed the bus than the {halos} bytes of the halo rows");

    let checksum = all_reduce(world, strip.checksum(), SystemOperation::bitwise_xor());
    if world.rank() == 0 {
        println!("{sweeps} sweeps, last change {change:e}, checksum {checksum:016x}");
    }
}

fn all_reduce<T: Equivalence + Copy>(world: &impl Communicator, own: T, operation: SystemOperation) -> T {
    let mut all = own;
    world.all_reduce_into(&own, &mut all, operation);
    all
}
