//! Device memory. A dropped buffer is kept for the next request of about its size, so that a program's steady state
//! never asks the driver. Work that still uses the buffer is ahead of its next user in the one stream.

use std::collections::BTreeMap;

use super::driver::{output, refuse_after_fork};
use super::{Gpu, lock};
use crate::error::{Error, Result};

/// The driver aligns every allocation to this.
const ALIGNMENT: usize = 256;
/// The driver maps large allocations in pages of this size.
const LARGE_PAGE: usize = 2 << 20;

/// The idle blocks of one card.
#[derive(Default)]
pub(super) struct Pool {
    by_capacity: BTreeMap<usize, Vec<u64>>,
    bytes: usize,
}

impl Pool {
    /// The smallest idle block that is large enough, if it wastes no more than a quarter.
    fn take(&mut self, capacity: usize) -> Option<(u64, usize)> {
        let mut fitting = self.by_capacity.range_mut(capacity..=capacity.saturating_add(capacity / 4));
        let (address, capacity) = fitting.find_map(|(&capacity, blocks)| Some((blocks.pop()?, capacity)))?;
        self.bytes -= capacity;
        Some((address, capacity))
    }

    fn put(&mut self, address: u64, capacity: usize) {
        self.by_capacity.entry(capacity).or_default().push(address);
        self.bytes += capacity;
    }
}

/// Rounds a request up to one of few sizes, so that blocks fit later requests.
fn capacity_for(bytes: usize) -> Option<usize> {
    let step = (bytes.checked_next_power_of_two()? / 8).clamp(ALIGNMENT, LARGE_PAGE);
    bytes.max(1).checked_next_multiple_of(step)
}

/// Memory on a card, with unspecified contents.
pub struct DeviceBuffer {
    gpu: &'static Gpu,
    address: u64,
    len: usize,
    capacity: usize,
}

impl DeviceBuffer {
    pub(crate) const ALIGNMENT: usize = ALIGNMENT;

    #[inline]
    pub(crate) fn address(&self) -> u64 {
        self.address
    }

    /// The bytes that were asked for.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(crate) fn gpu(&self) -> &'static Gpu {
        self.gpu
    }
}

impl Drop for DeviceBuffer {
    fn drop(&mut self) {
        // In a forked child the lock may belong to a thread that no longer exists.
        if refuse_after_fork().is_ok() {
            lock(&self.gpu.pool).put(self.address, self.capacity);
        }
    }
}

impl Gpu {
    /// Allocates `bytes` for the variable or purpose `what`.
    pub(crate) fn alloc(&'static self, bytes: usize, what: &str) -> Result<DeviceBuffer> {
        refuse_after_fork()?;
        let capacity = capacity_for(bytes).ok_or_else(|| self.exhausted(bytes, what))?;
        let idle = lock(&self.pool).take(capacity);
        let (address, capacity) = match idle {
            Some(block) => block,
            None => match self.alloc_from_driver(capacity) {
                Ok(address) => (address, capacity),
                Err(error) if error.is_out_of_memory() => return Err(self.exhausted(bytes, what)),
                Err(error) => return Err(error),
            },
        };
        Ok(DeviceBuffer { gpu: self, address, len: bytes, capacity })
    }

    fn alloc_from_driver(&self, bytes: usize) -> Result<u64> {
        let driver = self.bind()?;
        // Other libraries and processes cannot ask us for idle memory, so do not sit on most of the card.
        if lock(&self.pool).bytes > self.properties().memory_bytes / 2 {
            self.trim()?;
        }
        // SAFETY: the pointer is to a local.
        self.retry_after_trim(|| output(0, |address| unsafe { driver.alloc(address, bytes) }))
    }

    /// Tries `allocate` again, with the idle blocks given back, if it runs out of memory.
    pub(super) fn retry_after_trim<T>(&self, mut allocate: impl FnMut() -> Result<T>) -> Result<T> {
        match allocate() {
            Err(error) if error.is_out_of_memory() => self.trim().and_then(|()| allocate()),
            result => result,
        }
    }

    /// Gives the idle blocks back to the driver.
    pub(crate) fn trim(&self) -> Result<()> {
        let idle = std::mem::take(&mut *lock(&self.pool));
        self.synchronize()?;
        // SAFETY: no buffer owns these blocks, and the work that used them has ended.
        idle.by_capacity.into_values().flatten().try_for_each(|address| unsafe { self.driver.free(address) })
    }

    /// The bytes that `alloc` could still get: those the driver has, and our idle blocks.
    pub(crate) fn free_bytes(&self) -> Result<usize> {
        let (driver, mut total) = (self.bind()?, 0);
        // SAFETY: the pointers are to locals.
        let free = output(0, |free| unsafe { driver.memory_info(free, &mut total) })?;
        Ok(free + lock(&self.pool).bytes)
    }

    #[cold]
    fn exhausted(&self, bytes: usize, what: &str) -> Error {
        let (ordinal, total) = (self.ordinal(), self.properties().memory_bytes);
        match self.free_bytes() {
            Ok(free) => Error::out_of_memory(format!(
                "out of memory on cuda:{ordinal}: `{what}` needs {bytes} bytes, and {free} of {total} bytes are free"
            )),
            Err(error) => error,
        }
    }
}
