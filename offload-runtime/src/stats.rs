//! Counters of what each thread has done.

use std::cell::RefCell;
use std::ops::Sub;

/// What one thread has done since it started. Subtract two readings to see what happened between them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    /// Offloaded loops run. A region counts as one, and so does a tiny loop that was kept on one thread.
    pub parallel_loops: u64,
    /// Loops that ran serially because their independence test failed.
    pub serial_loops: u64,
    /// Kernels launched.
    pub launches: u64,
    /// Kernels compiled by NVRTC; one found in a cache does not count.
    pub compiles: u64,
    /// Bytes copied from the host to a GPU.
    pub bytes_to_device: u64,
    /// Bytes copied from a GPU to the host.
    pub bytes_to_host: u64,
}

thread_local! {
    static STATS: RefCell<Stats> = const {
        RefCell::new(Stats {
            parallel_loops: 0,
            serial_loops: 0,
            launches: 0,
            compiles: 0,
            bytes_to_device: 0,
            bytes_to_host: 0,
        })
    };
}

/// This thread's counters.
pub fn stats() -> Stats {
    STATS.with_borrow(|stats| *stats)
}

#[inline]
pub(crate) fn record(update: impl FnOnce(&mut Stats)) {
    STATS.with_borrow_mut(update);
}

impl Sub for Stats {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        Self {
            parallel_loops: self.parallel_loops - earlier.parallel_loops,
            serial_loops: self.serial_loops - earlier.serial_loops,
            launches: self.launches - earlier.launches,
            compiles: self.compiles - earlier.compiles,
            bytes_to_device: self.bytes_to_device - earlier.bytes_to_device,
            bytes_to_host: self.bytes_to_host - earlier.bytes_to_host,
        }
    }
}
