//! Ordinary programs, ported by adding attributes and choosing containers.

pub mod k_means;
pub mod n_body;
pub mod shallow_water;

use offload::{Device, stats};

/// Fails unless `work` runs `loops` loops in parallel, and on the GPU if that is the current device.
#[track_caller]
fn on_device<R>(loops: u64, work: impl FnOnce() -> R) -> R {
    let before = stats();
    let result = work();
    let done = stats() - before;
    if !matches!(Device::current(), Device::Serial) {
        assert_eq!((done.parallel_loops, done.serial_loops), (loops, 0));
    }
    assert!(!crate::support::on_gpu() || done.launches >= loops, "{done:?}");
    result
}
