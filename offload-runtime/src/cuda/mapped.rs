//! Pinned host memory, which a card reads and writes directly.

use std::ptr;

use cudarc::driver::sys::{CU_MEMHOSTALLOC_DEVICEMAP, CU_MEMHOSTALLOC_PORTABLE};

use super::driver::{output, refuse_after_fork};
use super::{Gpu, lock};
use crate::error::Result;

const PAGE: usize = 4096;

/// A block that is never freed: pinning takes a millisecond, so its users keep it for reuse.
#[derive(Clone, Copy)]
pub(super) struct Pinned {
    pub host: *mut u8,
    address: u64,
    bytes: usize,
}

impl Pinned {
    pub(super) fn new(gpu: &Gpu, bytes: usize) -> Result<Self> {
        let (driver, flags) = (gpu.bind()?, CU_MEMHOSTALLOC_DEVICEMAP | CU_MEMHOSTALLOC_PORTABLE);
        // SAFETY: the pointers are to locals, and `host` is mapped.
        unsafe {
            let host = output(ptr::null_mut(), |host| driver.alloc_pinned(host, bytes, flags))?;
            Ok(Self { host, address: output(0, |address| driver.mapped_address(address, host, 0))?, bytes })
        }
    }
}

/// Host memory that kernels can write while the host watches.
pub(crate) struct Mapped {
    gpu: &'static Gpu,
    block: Pinned,
}

// SAFETY: this only hands out addresses.
unsafe impl Send for Mapped {}
// SAFETY: as above.
unsafe impl Sync for Mapped {}

impl Mapped {
    #[inline]
    pub(crate) fn host(&self) -> *mut u8 {
        self.block.host
    }

    #[inline]
    pub(crate) fn address(&self) -> u64 {
        self.block.address
    }
}

impl Drop for Mapped {
    fn drop(&mut self) {
        if refuse_after_fork().is_ok() {
            lock(&self.gpu.spare_mapped).push(self.block);
        }
    }
}

impl Gpu {
    /// Zeroed mapped memory. This may wait for the stream, so keep the result rather than ask at each launch.
    pub(crate) fn mapped(&'static self, bytes: usize) -> Result<Mapped> {
        refuse_after_fork()?;
        let capacity = bytes.max(PAGE).next_power_of_two();
        let spare = {
            let mut spares = lock(&self.spare_mapped);
            spares.iter().position(|block| block.bytes == capacity).map(|at| spares.swap_remove(at))
        };
        let block = match spare {
            // A kernel of its last owner may still be writing it.
            Some(block) => self.synchronize().map(|()| block)?,
            None => Pinned::new(self, capacity)?,
        };
        // SAFETY: the block is ours alone, and at least this long.
        unsafe { block.host.write_bytes(0, bytes) };
        Ok(Mapped { gpu: self, block })
    }
}
