//! A maximum and an error flag from one loop, then a large reduction timed against the serial loop.

use offload::{Array, Device, offload};
use std::time::{Duration, Instant};

/// The greatest of `1..=10` that is at most `limit`, and whether any was above it.
#[offload]
fn deepest_level(limit: i32) -> (i32, i32) {
    let (mut nmax, mut ierr) = (0, 0);
    #[offload(reduce(max: nmax, ierr))]
    for i in 1..=10 {
        if i > limit {
            ierr = 1;
            continue;
        }
        nmax = nmax.max(i);
    }
    (nmax, ierr)
}

#[offload]
fn total_and_peak(depth: &Array<u32>) -> (u64, u32) {
    let (mut total, mut peak) = (0, 0);
    #[offload(reduce(+: total), reduce(max: peak))]
    for i in 0..depth.len() {
        total += depth[i] as u64;
        peak = peak.max(depth[i]);
    }
    (total, peak)
}

fn serial_total_and_peak(depth: &[u32]) -> (u64, u32) {
    depth.iter().fold((0, 0), |(total, peak), &d| (total + d as u64, peak.max(d)))
}

/// Times a second call, because the first compiles the kernel and moves the data.
fn timed<T>(job: impl Fn() -> T) -> (T, Duration) {
    std::hint::black_box(job());
    let start = Instant::now();
    (std::hint::black_box(job()), start.elapsed())
}

fn main() {
    println!("device: {}", Device::current());
    for limit in [10, 8] {
        let (nmax, ierr) = deepest_level(limit);
        println!("nmax = {nmax}, ierr = {ierr}");
    }

    let depth: Vec<u32> = (0..50_000_000u32).map(|i| i.wrapping_mul(2_654_435_761) >> 12).collect();
    let (expected, serial_time) = timed(|| serial_total_and_peak(&depth));
    let depth = Array::from(depth);
    let ((total, peak), time) = timed(|| total_and_peak(&depth));
    assert_eq!((total, peak), expected, "the offloaded loop differs from the serial one");
    println!("{} values: total = {total}, peak = {peak}, the same as the serial loop", depth.len());
    println!("offloaded {time:.1?}, serial {serial_time:.1?}: {:.1}x", serial_time.div_duration_f64(time));
}
